"""Makes any call of the service by name, with retries, request ids and tokens."""

import os
import random
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import wrappers_pb2

from nearbound import errors, messages
from nearbound.v1 import nearbound_pb2

SERVICE = nearbound_pb2.DESCRIPTOR.services_by_name["Nearbound"]
MAX_MESSAGE_BYTES = 64 << 20

FilePath = str | os.PathLike[str]

_TOKENS = ("consistency_token", "model_token")
# After these, the name stands for another collection or for none.
_RENAMING_CALLS = ("CreateCollection", "DeleteCollection", "Restore")
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Spreads calls over every address that the name resolves to.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # Notices a vanished server during a long call. The server hangs up on clients that ping more often.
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

    def open_channel(self, server: str) -> grpc.Channel:
        if bool(self.certificate) != bool(self.key):
            raise errors.InvalidArgumentError("give Tls both a certificate and its key, or neither")
        texts = (Path(file).read_bytes() if file else None for file in (self.ca, self.key, self.certificate))
        name = [("grpc.ssl_target_name_override", self.server_name)] if self.server_name else []
        return grpc.secure_channel(server, grpc.ssl_channel_credentials(*texts), _CHANNEL_OPTIONS + name)


class Backoff:
    """Spaces out the attempts at one call, until `patience` seconds after its first failure."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._pause = 0.02
        self._give_up: float | None = None

    def wait_or_raise(self, error: errors.NearboundError) -> None:
        if self._give_up is None:
            self._give_up = time.monotonic() + self._patience
        left = self._give_up - time.monotonic()
        if not isinstance(error, errors.UnavailableError) or left <= 0:
            raise error from None
        time.sleep(min(left, self._pause * random.uniform(0.5, 1.5)))
        self._pause = min(2 * self._pause, 1.0)


class Connection:
    """A channel to one server or balancer. Thread-safe. `Client` documents the arguments."""

    def __init__(self, server: str | None = None, *, key: str | None = None, tls: Tls | None = None,
                 timeout: float | None = None, retry_seconds: float = 30, progress: bool = True) -> None:
        self.server = server or os.environ.get("NEARBOUND_SERVER") or "127.0.0.1:7700"
        self.timeout = timeout
        self.retry_seconds = retry_seconds
        self.progress = progress
        if self.server.startswith(("http://", "https://")):
            raise errors.InvalidArgumentError(
                f"{self.server!r} is a URL; give the gRPC address as HOST:PORT, and tls=Tls() to encrypt")
        key = (os.environ.get("NEARBOUND_KEY", "") if key is None else key).strip()
        if not (key.isascii() and key.isprintable()):
            raise errors.InvalidArgumentError("the key must be printable ASCII; check how it was copied")
        self._headers = [("authorization", f"Bearer {key}")] if key else []
        self._channel = tls.open_channel(self.server) if tls else grpc.insecure_channel(self.server, _CHANNEL_OPTIONS)
        self._tokens: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        self._channel.close()

    def ready(self, timeout: float = 5) -> bool:
        """Whether the server's health check says that it takes calls. Asks once."""
        # The health messages are one string and one enum, which these wrappers encode alike.
        check = self._channel.unary_unary("/grpc.health.v1.Health/Check", None, wrappers_pb2.Int32Value.FromString)
        try:
            reply = check(wrappers_pb2.StringValue(value=SERVICE.full_name).SerializeToString(), timeout=timeout)
        except grpc.RpcError:
            return False
        return bool(reply.value == 1)

    def call(self, method: str, request: Any, *, retry: bool = True, tokens: bool = True,
             timeout: float | None = None) -> Any:
        """Makes the call named `method`, such as "Search", and returns its reply.

        `request` is a message or a dict of its fields, and is not changed. For Restore it is an iterable of them, and
        is sent once; for WatchJob and Backup the result is an iterator. `retry=False` makes one attempt and adds no
        request id. `tokens=False` neither adds nor remembers tokens. Fields that the request sets are always kept.
        """
        if method not in SERVICE.methods_by_name:
            raise errors.InvalidArgumentError(f"there is no call {method!r}; see proto/nearbound/v1/nearbound.proto")
        timeout = self.timeout if timeout is None else timeout
        if method == "Restore":
            return self._upload(method, request, tokens, timeout)
        request = as_request(method, request)
        patience = self.retry_seconds if retry else 0
        if method in ("WatchJob", "Backup"):
            # A watch begins with the job's present state, so it can resume; half a backup cannot.
            return self._download(method, request, tokens, timeout, patience if method == "WatchJob" else 0)

        data = self._encode(request, retry, tokens)
        stub = self._stub(self._channel.unary_unary, method)
        backoff = Backoff(patience)
        while True:
            try:
                reply = stub(data, timeout=timeout, metadata=self._headers)
            except grpc.RpcError as error:
                backoff.wait_or_raise(self._translate(error))
                continue
            if tokens:
                self._remember(method, getattr(request, "collection", ""), reply)
            return reply

    def pages(self, method: str, request: Any) -> Iterator[Any]:
        """Yields each page of a listing."""
        token = ""
        while True:
            paged = _request_type(method)()
            paged.CopyFrom(as_request(method, request))
            paged.page_token = token or paged.page_token
            page = self.call(method, paged)
            yield page
            if not (token := page.next_page_token):
                return

    def _download(self, method: str, request: Any, tokens: bool, timeout: float | None,
                  patience: float) -> Iterator[Any]:
        stub = self._stub(self._channel.unary_stream, method)
        backoff = Backoff(patience)
        while True:
            replies = stub(request.SerializeToString(), timeout=timeout, metadata=self._headers)
            try:
                for reply in replies:
                    if tokens:
                        self._remember(method, request.collection, reply)
                    backoff = Backoff(patience)
                    yield reply
                return
            except grpc.RpcError as error:
                backoff.wait_or_raise(self._translate(error))
            finally:
                replies.cancel()

    def _upload(self, method: str, requests: Iterable[Any], tokens: bool, timeout: float | None) -> Any:
        data = (as_request(method, request).SerializeToString() for request in requests)
        try:
            reply = self._stub(self._channel.stream_unary, method)(data, timeout=timeout, metadata=self._headers)
        except grpc.RpcError as error:
            raise self._translate(error) from None
        if tokens:
            self._remember(method, reply.name, reply)
        return reply

    @staticmethod
    def _stub(kind: Any, method: str) -> Any:
        reply_type = getattr(messages, SERVICE.methods_by_name[method].output_type.name)
        return kind(f"/{SERVICE.full_name}/{method}", None, reply_type.FromString)

    def _encode(self, request: Any, retry: bool, tokens: bool) -> bytes:
        added = {"request_id": uuid.uuid4().hex} if retry else {}
        if tokens:
            with self._lock:
                collection = getattr(request, "collection", "")
                added |= {name: self._tokens.get((collection, name), "") for name in _TOKENS}
        unset = {name: value for name, value in added.items() if getattr(request, name, None) == ""}
        # Joined encodings parse as one merged message, which spares copying a large request.
        data: bytes = request.SerializeToString() + type(request)(**unset).SerializeToString()
        return data

    def _remember(self, method: str, collection: str, reply: Any) -> None:
        with self._lock:
            for name in _TOKENS:
                known = "" if method in _RENAMING_CALLS else self._tokens.get((collection, name), "")
                if greatest := max(known, getattr(reply, name, "")):
                    self._tokens[collection, name] = greatest
                else:
                    self._tokens.pop((collection, name), None)

    def _translate(self, error: Any) -> errors.NearboundError:
        code, text = error.code(), error.details() or error.code().name
        # A balancer resets the stream when its replica dies in mid-reply, and gRPC reports that under these codes.
        if code in (grpc.StatusCode.CANCELLED, grpc.StatusCode.INTERNAL) and "RST_STREAM" in text:
            code = grpc.StatusCode.UNAVAILABLE
        if code == grpc.StatusCode.UNAVAILABLE:
            text = f"the server at {self.server} is unavailable: {text}"
        return errors.from_status(code, text)


def _request_type(method: str) -> Any:
    return getattr(messages, SERVICE.methods_by_name[method].input_type.name)


def as_request(method: str, request: Any) -> Any:
    """Takes the request of the call, or a dict of its fields."""
    kind = _request_type(method)
    if isinstance(request, kind):
        return request
    if not isinstance(request, dict):
        raise errors.InvalidArgumentError(f"{method} takes a {kind.__name__} or a dict, not {type(request).__name__}")
    try:
        return kind(**request)
    except (TypeError, ValueError) as error:
        raise errors.InvalidArgumentError(f"cannot build a {kind.__name__}: {error}") from None
