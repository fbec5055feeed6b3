import time

import pytest
from google.protobuf import descriptor_pb2
from nearbound import NearboundError, PermissionDeniedError, Tls, UnauthenticatedError, UnavailableError
from nearbound.connection import SERVICE

from tests.server.helpers import fails
from tests.support.http import Http
from tests.support.system import BINARY, ROOT, make_certificate, run

ROLES = ["read", "write", "admin"]
KEYS = {role: f"secret-{role}-0123456789abcdef" for role in ROLES}


def documented_roles(tmp_path):
    """Each method's role, as the comments of the service's definition promise it."""
    run("protoc", f"-I{ROOT / 'proto'}", "--include_source_info", f"-o{tmp_path / 'api'}",
        "nearbound/v1/nearbound.proto")
    [file] = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "api").read_bytes()).file
    comments = {tuple(place.path): place.leading_comments for place in file.source_code_info.location}
    return {method.name: comments[6, 0, 2, index].split("Role:")[1].split()[0].strip(".,")
            for index, method in enumerate(file.service[0].method)}


def outcome(client, method):
    try:
        reply = client.call(method, [{}] if method == "Restore" else {}, retry=False)
        if method in ("WatchJob", "Backup"):
            list(reply)
    except NearboundError as error:
        return type(error)


def test_every_call_refuses_a_missing_key_and_too_weak_a_role(start_server, tmp_path):
    (tmp_path / "keys").write_text(f"\ufeff# Ours\r\nread:{KEYS['read']}\r\n\r\n  Write:{KEYS['write']} \r\n")
    server = start_server("--keys-file", tmp_path / "keys", "--log-level", "debug",
                          env={"NEARBOUND_KEYS": f"admin:{KEYS['admin']}"})
    needs = documented_roles(tmp_path)
    assert list(needs) == [method.name for method in SERVICE.methods]
    for key in "", KEYS["admin"][:-1], KEYS["admin"] + "0":
        with server.connect(key=key) as client:
            assert {outcome(client, method) for method in needs} == {UnauthenticatedError}
    for role, key in KEYS.items():
        with server.connect(key=key) as client:
            for method, needed in needs.items():
                result = outcome(client, method)
                assert result != UnauthenticatedError
                assert (result == PermissionDeniedError) == (ROLES.index(role) < ROLES.index(needed)), (role, method)
    with fails(PermissionDeniedError, "admin"):
        server.connect(key=KEYS["write"]).call("Train", {"force": True})
    server.stop()
    assert "call failed" in server.log and "secret" not in server.log


def test_refused_keys_are_logged_at_a_bounded_rate(start_server):
    server = start_server(env={"NEARBOUND_KEYS": f"admin:{KEYS['admin']}"})
    start = time.monotonic()
    with server.connect(key=KEYS["read"]) as client:
        for _ in range(100):
            assert outcome(client, "ListCollections") == UnauthenticatedError
            assert Http(server, KEYS["read"]).post("ListCollections").status == 401
    server.stop()
    lines = [line for line in server.log.splitlines() if "key refused" in line]
    assert 1 <= len(lines) <= 1 + (time.monotonic() - start) / 10
    assert "127.0.0.1" in lines[0] and "secret" not in server.log


@pytest.mark.parametrize("flags, env, phrase", [
    (["--listen", "0.0.0.0:0"], {}, "needs API keys"),
    (["--listen", "127.0.0.1:0", "--http", "[::]:0"], {}, "needs API keys"),
    (["--listen", "7700"], {}, "HOST:PORT"),
    ([], {"NEARBOUND_KEYS": "root:secret-0123456789abcdef"}, "not ROLE:KEY"),
    ([], {"NEARBOUND_KEYS": "admin:secret"}, "16 or more"),
    ([], {"NEARBOUND_KEYS": " "}, "holds no keys"),
    (["--keys-file", "/dev/null"], {}, "it is empty"),
    (["--tls-key", "/dev/null"], {}, "needs both"),
    (["--postgres", "postgresql://user:secret%zz@/"], {}, "not a PostgreSQL URL"),
])
def test_an_unsafe_or_mistaken_setting_stops_the_start(tmp_path, flags, env, phrase):
    done = run(BINARY, "serve", *flags, env=env, check=False, cwd=tmp_path)
    assert done.returncode != 0 and phrase in done.stderr and "secret" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_tls_and_mutual_tls(start_server, tmp_path):
    for name in "server", "client", "stranger":
        make_certificate(name, f"{name}.pem", f"{name}.key", "-addext", "subjectAltName=IP:127.0.0.1", cwd=tmp_path)

    def presenting(name=None):
        return Tls(tmp_path / "server.pem", *([tmp_path / f"{name}.pem", tmp_path / f"{name}.key"] if name else []))

    def refuses(server, tls):
        with fails(UnavailableError):
            server.connect(tls=tls, retry_seconds=0).list_collections()

    flags = "--tls-certificate", tmp_path / "server.pem", "--tls-key", tmp_path / "server.key"
    server = start_server(*flags, tls=presenting())
    assert server.client.list_collections() == []
    refuses(server, None)

    mutual = start_server(*flags, "--tls-client-ca", tmp_path / "client.pem", tls=presenting("client"))
    assert mutual.client.list_collections() == []
    refuses(mutual, presenting())
    refuses(mutual, presenting("stranger"))
