"""Large requests, and clients that hold on to the server."""

import json
import random
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from tests.support.http import ASK_FIRST, JSON, Http, Response
from tests.support.system import BINARY, run, wait_until

LIMIT = 64 << 20


def test_a_request_at_the_limit_is_served(http):
    assert http.post("ListCollections", b"{}".ljust(LIMIT)).status == 200


def test_a_larger_one_is_refused_before_it_is_sent(http):
    response = Response.read(http.announce("UpsertItems", LIMIT + 1, ASK_FIRST))
    assert response.failure == (413, "RESOURCE_EXHAUSTED")
    assert "64 MiB" in response.message


def test_a_client_that_sends_a_refused_body_anyway_gets_the_error(http):
    assert http.post("UpsertItems", bytes(LIMIT + 1)).failure == (413, "RESOURCE_EXHAUSTED")
    assert http.post("Nothing", bytes(5_000_000)).failure == (404, "NOT_FOUND")


def test_a_request_of_very_many_tiny_values_is_refused(http):
    response = http.post("UpsertItems", '{"items": [{"vector": [' + "0," * 8_000_000 + "0]}]}")
    assert response.failure == (400, "INVALID_ARGUMENT")
    assert "8000000 values" in response.message


def test_a_body_of_undeclared_length_has_the_same_limit(http):
    for method in "UpsertItems", "Restore":
        assert http.post(method, (b" " * (1 << 20) for _ in range(65))).failure == (413, "RESOURCE_EXHAUSTED")


def test_stalled_uploads_hold_bounded_memory_and_spare_small_calls(start_server):
    http = Http(start_server("--memory-limit", "2GiB"))
    large = b"{}".ljust(5 << 20)
    with ExitStack() as stack:
        for _ in range(20):  # Three fill the budget, unless one is refused while the probe holds some of it.
            stack.enter_context(closing(http.announce("UpsertItems", LIMIT)))
            if (probe := http.post("ListCollections", large)).status != 200:
                break
        assert probe.failure == (429, "RESOURCE_EXHAUSTED")
        assert http.post("ListCollections", b"{}".ljust(1 << 20)).status == 200
    wait_until(lambda: http.post("ListCollections", large).status == 200, "the budget to return")


def test_idle_connections_do_not_stall_health_checks(start_server):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    http = Http(start_server(limits={"nofile": 1024}))
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(http.connect())) for _ in range(1100)]
        for connection in connections:
            connection.connect()
        for connection in connections[::2]:
            connection.send(b"GET /livez HTTP/1.1\r\nHo")
        assert http.get("/livez").status == http.get("/readyz").status == 200
        # Had the server waited for the idle ones to time out, they would be gone.
        for connection in connections[1::100]:
            connection.request("GET", "/livez")
            assert Response.read(connection).status == 200


def test_clients_that_hang_up_free_their_streams(start_server, data):
    server = start_server("--role", "serve")  # Runs no jobs, so a watch ends only when its client goes.
    data.create(server.client)
    http = Http(server)
    request = json.dumps({"collection": "items", "id": http.call("Train", collection="items")["id"]})
    for _ in range(5):
        with closing(http.connect()) as connection:
            connection.request("POST", "/v1/WatchJob", request, JSON)
            assert b"QUEUED" in connection.getresponse().readline()

    def cancelled():
        lines = http.get("/metrics").text.splitlines()
        return [line.split()[-1] for line in lines if "WatchJob" in line and "CANCELLED" in line]

    wait_until(lambda: cancelled() == ["5"], "the watches to be cancelled")


def test_clients_that_vanish_at_any_point_leave_nothing_behind(start_server, data):
    server = start_server()
    data.create(server.client, pairs=False)
    http = Http(server)
    queries = [{"id": id} for id in data.ids[:50]]
    bodies = {"Search": json.dumps({"collection": "items", "queries": queries}).ljust(50_000),
              "ListItems": '{"collection": "items", "page_size": 1000}',
              "Backup": '{"collection": "items"}',
              "Restore": '{"collection": "copy"}\n' + http.post("Backup", {"collection": "items"}).text}

    def vanish(seed):
        chance = random.Random(seed)
        method, body = chance.choice(list(bodies.items()))
        with closing(http.announce(method, len(body))) as connection:
            if method == "Restore" or chance.random() < 0.3:
                connection.send(body[:chance.randrange(len(body))].encode())
            else:
                connection.send(body.encode())
                connection.sock.recv(chance.choice([0, 1]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(vanish, range(200)))
    assert http.call("CountItems", collection="items") == {"count": 1000}
    server.stop()  # Waits for every call, so it would hang on one that was lost.


def test_a_port_in_use_is_refused(server, tmp_path):
    done = run(BINARY, "serve", "--data", tmp_path, "--listen", "127.0.0.1:0", "--http", server.http_address,
               check=False)
    assert done.returncode != 0
    assert f"cannot serve HTTP on {server.http_address}" in done.stderr and "in use" in done.stderr
