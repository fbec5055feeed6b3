"""SIGHUP reloads the keys and the TLS files, for both front ends."""

import signal
import ssl

import pytest
from nearbound import Tls, UnauthenticatedError, UnavailableError

from tests.server.helpers import refused
from tests.support.http import Http
from tests.support.system import make_certificate, run, wait_until

OLD, NEW = "old-secret-0123456789", "new-secret-0123456789"


def reload(server, event):
    before = server.log.count(event)
    server.signal(signal.SIGHUP)
    wait_until(lambda: server.log.count(event) > before, f"the log to say {event}")


def lets_in(server, key="", tls=None):
    """Whether a new client can make a call. The two front ends must agree."""
    with server.connect(key=key, tls=tls, retry_seconds=0) as client:
        try:
            over_grpc = client.list_collections() == []
        except (UnauthenticatedError, UnavailableError):
            over_grpc = False
    context = tls and ssl.create_default_context(cafile=tls.ca)
    if tls and tls.certificate:
        context.load_cert_chain(tls.certificate, tls.key)
    try:
        over_http = Http(server, key, context).post("ListCollections").status == 200
    except (ssl.SSLError, ConnectionError):
        over_http = False
    assert over_grpc == over_http
    return over_grpc


@pytest.fixture
def identity(tmp_path):
    """Makes NAME.pem and NAME.key, signed by `authority` or by themselves, and returns their paths."""
    def make(name, authority=None):
        signed = ["-CA", f"{authority}.pem", "-CAkey", f"{authority}.key"] if authority else []
        make_certificate(name, f"{name}.pem", f"{name}.key", "-addext", "subjectAltName=IP:127.0.0.1", *signed,
                         cwd=tmp_path)
        return tmp_path / f"{name}.pem", tmp_path / f"{name}.key"
    return make


def test_keys_reload_and_a_bad_file_keeps_the_old(start_server, tmp_path):
    keys = tmp_path / "keys"
    keys.write_text(f"admin:{OLD}")
    server = start_server("--keys-file", keys, key=OLD)
    keys.write_text(f"admin:{NEW}")
    reload(server, 'reloaded what="keys"')
    for bad in "", "# nobody", f"root:{OLD}":
        keys.write_text(bad)
        reload(server, "not reloaded")
        assert [lets_in(server, key) for key in (NEW, OLD, "")] == [True, False, False]
    with pytest.raises(UnauthenticatedError):
        server.client.list_collections()  # On a connection from before.
    server.stop()
    assert "secret" not in server.log


def test_tls_files_reload_and_a_bad_one_keeps_the_old(start_server, identity, tmp_path):
    old, new, old_client, new_client = map(identity, ["old", "new", "old-client", "new-client"])
    live = [tmp_path / name for name in ("certificate", "key", "client-ca")]

    def install(*files):
        for source, target in zip(files, live):
            target.write_bytes(source.read_bytes())

    def admitted():
        return [lets_in(server, tls=Tls(trusted[0], *client))
                for trusted in (old, new) for client in (old_client, new_client)]

    install(*old, old_client[0])
    server = start_server("--tls-certificate", live[0], "--tls-key", live[1], "--tls-client-ca", live[2],
                          tls=Tls(old[0], *old_client))
    assert admitted() == [True, False, False, False]
    install(*new, new_client[0])
    reload(server, 'reloaded what="tls"')
    assert admitted() == [False, False, False, True]
    assert server.client.list_collections() == []  # A connection from before lives on.

    for bad in (old[0], new[1], new_client[0]), (old[1], old[1], new_client[0]), (*old, old[1]):
        install(*bad)
        reload(server, "not reloaded")
        assert admitted() == [False, False, False, True]
    server.stop()


@pytest.mark.parametrize("weak_part", ["key", "chain"])
def test_tls_files_that_only_one_front_end_could_use_are_refused(start_server, identity, tmp_path, weak_part):
    certificate, key = identity("server")
    trusted = tmp_path / "trusted.pem"
    trusted.write_bytes(certificate.read_bytes())
    flags = "--tls-certificate", certificate, "--tls-key", key
    server = start_server(*flags, tls=Tls(trusted))
    run("openssl", "req", "-x509", "-newkey", "rsa:1024", "-nodes", "-subj", "/CN=weak", "-out", "weak.pem",
        "-keyout", "weak.key", cwd=tmp_path)
    if weak_part == "key":
        (tmp_path / "weak.key").replace(key)
        certificate.write_text("")
    else:
        identity("server", "weak")
    certificate.write_text(certificate.read_text() + (tmp_path / "weak.pem").read_text())
    reload(server, "not reloaded")
    assert "key too small" in server.log and lets_in(server, tls=server.tls)
    assert "key too small" in refused("--data", tmp_path / "data", "--listen", "127.0.0.1:0", *flags)


@pytest.mark.parametrize("trusted", ["root", "intermediate"])
def test_a_client_may_come_from_an_intermediate_authority(start_server, identity, tmp_path, trusted):
    own = identity("server")
    identity("root")
    intermediate = identity("intermediate", "root")
    client = identity("client", "intermediate")
    client[0].write_text(client[0].read_text() + intermediate[0].read_text())
    server = start_server("--tls-certificate", own[0], "--tls-key", own[1], "--tls-client-ca",
                          tmp_path / f"{trusted}.pem", tls=Tls(own[0], *client))
    assert lets_in(server, tls=server.tls)
    assert lets_in(server, tls=Tls(own[0], *identity("sibling", "root"))) == (trusted == "root")
