"""Where and how to connect. The environment's variables are the command line's."""

import os
from dataclasses import dataclass
from pathlib import Path

import grpc

from nearbound.errors import InvalidArgumentError

FilePath = str | os.PathLike[str]

MAX_MESSAGE_BYTES = 64 << 20

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Spreads calls over every address that the name resolves to.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # Notices a vanished server during a long call.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    # A web proxy in the environment is not meant for one's own database.
    ("grpc.enable_http_proxy", 0),
    # gRPC's own back-off grows to two minutes, and is shared by channels to one address.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
]


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. `ca` defaults to the public roots; `certificate` and `key` are for mutual TLS.

    `server_name` is the name to expect in the server's certificate, if not the host's.
    """

    ca: FilePath | None = None
    certificate: FilePath | None = None
    key: FilePath | None = None
    server_name: str = ""


def _variable(name: str) -> str:
    return os.environ.get(f"NEARBOUND_{name}", "")


def _default_tls() -> Tls | None:
    details = [_variable(f"TLS_{name}") for name in ("CA", "CLIENT_CERTIFICATE", "CLIENT_KEY", "SERVER_NAME")]
    wanted = _variable("TLS").strip().lower() not in ("", "0", "false", "no", "off")
    return Tls(*details) if wanted or any(details) else None


def server_address(server: str | None) -> str:
    server = server or _variable("SERVER") or "127.0.0.1:7700"
    if server.startswith(("http://", "https://")):
        raise InvalidArgumentError(f"{server!r} is a URL; give the gRPC address as HOST:PORT, and tls=Tls() to encrypt")
    return server


def headers(key: str | None) -> list[tuple[str, str]]:
    if key is None:
        file = _variable("API_KEY_FILE")
        key = _variable("API_KEY") or (Path(file).read_text() if file else "")
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise InvalidArgumentError("the key must be printable ASCII; check how it was copied")
    return [("authorization", f"Bearer {key}")] if key else []


def open_channel(server: str, tls: Tls | None) -> grpc.Channel:
    tls = tls or _default_tls()
    if tls is None:
        return grpc.insecure_channel(server, _CHANNEL_OPTIONS)
    if bool(tls.certificate) != bool(tls.key):
        raise InvalidArgumentError("give TLS both a client certificate and its key, or neither")
    texts = (Path(file).read_bytes() if file else None for file in (tls.ca, tls.key, tls.certificate))
    name = [("grpc.ssl_target_name_override", tls.server_name)] if tls.server_name else []
    return grpc.secure_channel(server, grpc.ssl_channel_credentials(*texts), _CHANNEL_OPTIONS + name)
