"""Who gets in: keys, other origins' pages, and TLS."""

import ssl

import pytest

from tests.http.test_calls import METHODS
from tests.support.http import ASK_FIRST, Http, Response
from tests.support.server import Server
from tests.support.system import make_certificate, wait_until

KEYS = {role: f"{role}-0123456789abcdef0123456789" for role in ("read", "write", "admin")}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    env = {"NEARBOUND_KEYS": ",".join(f"{role}:{key}" for role, key in KEYS.items())}
    with Server(tmp_path_factory.mktemp("locked"), env=env, key=KEYS["admin"]) as server:
        yield server.start()


@pytest.mark.parametrize("key", ["", "not-a-key"])
def test_every_method_and_the_metrics_need_a_key(locked, key):
    http = Http(locked, key)
    for response in http.get("/metrics"), *map(http.post, METHODS):
        assert response.failure == (401, "UNAUTHENTICATED")
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_key_is_checked_before_the_body_arrives(locked):
    connection = Http(locked).announce("UpsertItems", 10 << 20, ASK_FIRST)
    assert Response.read(connection).failure == (401, "UNAUTHENTICATED")


def test_roles(locked):
    read, write, admin = (Http(locked, key) for key in KEYS.values())
    create = {"collection": "c", "dimension": 1}
    upsert = {"collection": "c", "items": [{"id": "a", "vector": [1]}]}
    assert write.post("CreateCollection", create).failure == (403, "PERMISSION_DENIED")
    assert write.post("Restore").failure == (403, "PERMISSION_DENIED")
    admin.call("CreateCollection", **create)
    assert read.post("UpsertItems", upsert).failure == (403, "PERMISSION_DENIED")
    write.call("UpsertItems", **upsert)
    assert read.call("CountItems", collection="c") == {"count": 1}
    assert "# TYPE nearbound_" in read.get("/metrics").text


@pytest.mark.parametrize("path", ["/livez", "/readyz", "/", "/js/main.js", "/chart.js"])
def test_the_probes_and_the_console_need_no_key(locked, path):
    response = Http(locked).get(path)
    assert response.status == 200
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_a_trainer_is_live_but_not_ready(start_server):
    http = Http(start_server("--role", "train", wait=False))
    assert (http.get("/livez").status, http.get("/readyz").status) == (200, 503)


@pytest.mark.parametrize("headers, status", [
    ({"Origin": "http://other.example"}, 403),
    ({"Origin": "http://127.0.0.1:1"}, 403),
    ({"Origin": "null"}, 403),
    ({"Sec-Fetch-Site": "same-site"}, 403),
    ({"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"}, 403),
    ({"Host": "127.0.0.1.rebound.example"}, 403),
    ({"Content-Type": "text/plain"}, 415),
    ({"Content-Type": "text/plain; application/json"}, 415),
    ({"Content-Type": ""}, 415),
])
def test_another_origin_cannot_change_anything(http, headers, status):
    assert http.post("CreateCollection", {"collection": "foreign", "dimension": 1}, headers).status == status
    assert http.post("GetCollection", {"collection": "foreign"}).status == 404


def test_a_preflight_and_a_rebound_read_are_refused(http):
    preflight = http.request("OPTIONS", "/v1/Search", headers={"Origin": "http://other.example"})
    assert preflight.status == 403 and "Access-Control-Allow-Origin" not in preflight.headers
    assert http.get("/metrics", {"Host": "rebound.example"}).status == 403


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1:8000", "[::1]:8000"])
def test_the_servers_own_pages_are_let_in(http, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Content-Type": "Application/JSON; charset=utf-8"}
    assert http.post("ListCollections", headers=headers).status == 200


def test_with_keys_any_host_name_will_do(locked):
    headers = {"Host": "search.example", "Origin": "https://search.example"}
    assert Http(locked, KEYS["read"]).post("ListCollections", headers=headers).status == 200


def test_curls_default_content_type_gets_the_cure(http):
    assert "--json" in http.post("Search", headers={"Content-Type": "application/x-www-form-urlencoded"}).message


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A folder of NAME.pem and NAME.key: `ca` signs `server` and `client`, and nobody signs `stranger`."""
    folder = tmp_path_factory.mktemp("pem")
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:false", "-addext"]
    for name, extra in {"ca": [], "stranger": [], "client": [*signed, "extendedKeyUsage=clientAuth"],
                        "server": [*signed, "extendedKeyUsage=serverAuth", "-addext", "subjectAltName=IP:127.0.0.1"]
                        }.items():
        make_certificate(name, f"{name}.pem", f"{name}.key", *extra, cwd=folder)
    return folder


def https(server, pem, identity=None):
    context = ssl.create_default_context(cafile=pem / "ca.pem")
    if identity:
        context.load_cert_chain(pem / f"{identity}.pem", pem / f"{identity}.key")
    return Http(server, context=context)


def start_tls(start_server, pem, *flags):
    server = start_server("--tls-certificate", pem / "server.pem", "--tls-key", pem / "server.key", *flags, wait=False)
    wait_until(lambda: https(server, pem).get("/readyz").status == 200)
    return server


def test_tls(start_server, pem):
    server = start_tls(start_server, pem)
    http = https(server, pem)
    http.call("CreateCollection", collection="c", dimension=100)
    items = [{"id": str(row), "vector": [row] * 100} for row in range(1000)]
    assert http.call("UpsertItems", collection="c", items=items)["upserted_count"] == 1000
    assert len(http.post("Backup", {"collection": "c"}).text) > 400_000
    with pytest.raises(ConnectionError):
        Http(server).get("/livez")


def test_mutual_tls_needs_a_client_certificate_from_the_authority(start_server, pem):
    server = start_tls(start_server, pem, "--tls-client-ca", pem / "ca.pem")
    assert https(server, pem, "client").post("ListCollections").status == 200
    for identity in None, "stranger", "server":
        http = https(server, pem, identity)
        for response in http.post("ListCollections"), http.get("/metrics"), http.get("/"):
            assert response.failure == (401, "UNAUTHENTICATED")
