"""Clients that stop reading or sending hold bounded memory for a bounded time, and hold up nobody else."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import h2.events
import numpy as np
import pytest
from nearbound import ResourceExhaustedError, messages

from tests.server.helpers import fails, random_model
from tests.server.limit_cases import MIB, peak_memory
from tests.support.http import JSON, Http, Response
from tests.support.http2 import API, Http2, framed
from tests.support.system import wait_until


def fill(server, items, dimension):
    collection = server.client.create_collection("items", dimension)
    collection.upsert(range(items), np.random.default_rng(0).normal(size=(items, dimension)))
    return collection


def ended(server, method, code=""):
    """How many calls have ended, with that code if one is given."""
    return sum(count for name, count in server.metrics().items()
               if name.startswith("nearbound_calls_total") and f'"{method}"' in name and code in name)


def reserved(server):
    return server.metrics()["nearbound_memory_reserved_bytes"]


def large_search(queries):
    """The reply takes a megabyte for each query, on 256 dimensions."""
    return {"collection": "items", "queries": [{"id": "0"}] * queries, "k": 1000, "include_vectors": True,
            "max_reply_bytes": 64 * MIB}


def unread_grpc_call(server, method, fields):
    http2 = Http2(server)
    http2.open(API + method, framed(getattr(messages, f"{method}Request")(**fields).SerializeToString()))
    return http2


def unread_http_call(server, method, fields):
    connection = Http(server).connect()
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
    connection.request("POST", f"/v1/{method}", json.dumps(fields), JSON)
    return closing(connection)


BOTH = pytest.mark.parametrize("unread_call", [unread_grpc_call, unread_http_call])


@pytest.mark.parametrize("unread_call, queries", [(unread_grpc_call, 30), (unread_http_call, 10)])
def test_unread_replies_of_30_megabytes_take_a_quarter_of_the_memory(start_server, unread_call, queries):
    server = start_server("--memory-limit", "512MiB", "--threads", 2)
    collection = fill(server, 1000, 256)
    before = reserved(server)
    with ExitStack() as stack:
        for _ in range(24):
            stack.enter_context(unread_call(server, "Search", large_search(queries)))
        wait_until(lambda: ended(server, "Search") == 24)
        assert 1 <= ended(server, "Search", "OK") == 24 - ended(server, "Search", "RESOURCE_EXHAUSTED") <= 4
        wait_until(lambda: 25 * MIB < reserved(server) - before < 128 * MIB)
        assert len(server.client.call("Search", large_search(3)).results) == 3
        assert len(Http(server).call("Search", **large_search(1))["results"]) == 1
        assert collection.upsert(["more"], np.ones(256)) == 1
    wait_until(lambda: reserved(server) - before < 10 * MIB, "the memory to return")
    assert server.sanitized or peak_memory(server) < 512 * MIB


def test_a_small_server_takes_imports_and_one_reply_of_the_largest_size(start_server, tmp_path):
    server = start_server("--memory-limit", "256MiB")
    fill(server, 1000, 256)
    assert server.client.call("Search", large_search(62)).ByteSize() > 60 * MIB

    text = {"f": messages.Value(string_value="x" * 60_000)}
    items = [{"id": str(row), "vector": [1] * 256, "metadata": text} for row in range(600)]
    with fails(ResourceExhaustedError, "32 MiB", "--memory-limit"):
        server.client.call("UpsertItems", {"collection": "items", "items": items})
    # Megabytes on the wire, and far more than the limit once parsed.
    with fails(ResourceExhaustedError, "85 MiB"):
        server.client.call("Search", messages.SearchRequest.FromString(b"\x0a\x05items" + b"\x12\x00" * 7_000_000))
    assert Http(server).post("Search", '{"queries": [' + "{}," * 7_000_000 + "{}]}").status == 429

    vectors = np.random.default_rng(1).normal(size=(15_000, 256)).astype(np.float32)
    np.save(tmp_path / "items.npy", vectors)
    server.cli("import", "other", tmp_path / "items.npy")
    assert server.client.collection("other").upsert(range(15_000, 30_000), -vectors) == 15_000
    assert server.client.collection("other").count() == 30_000
    assert server.sanitized or peak_memory(server) < 256 * MIB


@pytest.mark.parametrize("details", ["include_vectors", "include_metadata"])
def test_replies_count_while_they_are_built(start_server, store, details):
    server = start_server("--memory-limit", "256MiB", "--threads", 8, **store)
    collection = server.client.create_collection("items", 256)
    collection.upsert(range(1000), np.random.default_rng(0).normal(size=(1000, 256)), {"text": ["x" * 1000] * 1000})
    request = {**large_search(55), "include_vectors": False, details: True}
    with ExitStack() as stack:
        for _ in range(18):
            stack.enter_context(unread_grpc_call(server, "Search", request))
        wait_until(lambda: ended(server, "Search") == 18)
        assert ended(server, "Search", "RESOURCE_EXHAUSTED") >= 17
    wait_until(lambda: reserved(server) < 100 * MIB, "the memory to return")
    # The reads of the store that were interrupted have left it usable.
    assert collection.upsert(["more"], np.ones(256)) == 1
    assert len(server.client.call("Search", request).results) == 55
    assert server.sanitized or peak_memory(server) < 256 * MIB


@BOTH
def test_an_unread_reply_is_dropped(start_server, unread_call):
    server = start_server("--stall-timeout", 2)
    fill(server, 1000, 256)
    before = reserved(server)
    with unread_call(server, "Search", large_search(12)):
        wait_until(lambda: ended(server, "Search", "OK"))
        wait_until(lambda: reserved(server) - before < 5 * MIB, "the reply to be dropped")


@BOTH
def test_stalled_backups_hold_up_no_rollback(start_server, unread_call):
    server = start_server("--stall-timeout", 3600)
    collection = fill(server, 3000, 1024)
    collection.models.activate(random_model(collection, seed=0))
    with ExitStack() as stack:
        # More than can run at once.
        for _ in range(12):
            stack.enter_context(unread_call(server, "Backup", {"collection": "items"}))
        assert server.client.call("ActivateModel", {"collection": "items"}).version == 0
        assert ended(server, "Backup") == 0
    wait_until(lambda: ended(server, "Backup", "CANCELLED") == 12)


@BOTH
def test_stalled_backups_end(start_server, unread_call):
    server = start_server("--stall-timeout", 1)
    fill(server, 3000, 1024)
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(unread_call(server, "Backup", {"collection": "items"}))
        wait_until(lambda: ended(server, "Backup") == 4)
        assert ended(server, "Backup", "OK") == 0


def test_stalled_uploads_end_and_are_told_why(start_server):
    server = start_server("--stall-timeout", 1)
    with Http2(server) as http2:
        for stream in [http2.open(API + method, b"\0\0", end=False) for method in ("UpsertItems", "Restore")]:
            outcome = http2.outcome(stream)
            assert outcome["grpc-status"] == "4" and "--stall-timeout" in outcome["grpc-message"]
            assert http2.await_event(h2.events.StreamReset, stream).error_code == 0
    for method in "UpsertItems", "Restore":
        with closing(Http(server).announce(method, 1000)) as connection, pytest.raises(ConnectionError):
            Response.read(connection)
    wait_until(lambda: ended(server, "Restore") == 2)


@pytest.mark.parametrize("clients, mebibytes, has_key", [(8, 12, True), (24, 8, True), (24, 12, False)])
def test_a_crowd_of_uploads_spares_bystanders_and_the_memory_limit(start_server, clients, mebibytes, has_key):
    key = "a-key-that-is-long-enough"
    headers = [("authorization", f"Bearer {key}")]
    server = start_server("--memory-limit", "256MiB", env={"NEARBOUND_KEYS": f"admin:{key}"}, key=key)
    collection = fill(server, 3000, 1024)
    server.client.create_collection("uploads", 1024)
    items = [{"id": str(row), "vector": [row + 1] * 1024} for row in range(256 * mebibytes)]
    request = messages.UpsertItemsRequest(collection="uploads", items=items).SerializeToString()

    def connect():
        # Without the probe, a backup that is not read stays unfinished.
        return grpc.insecure_channel(server.address, [("grpc.use_local_subchannel_pool", 1),
                                                      ("grpc.http2.bdp_probe", 0)])

    def upload():
        with connect() as channel:
            upsert = channel.unary_unary(API + "UpsertItems")
            calls = (upsert.future(request, metadata=headers if has_key else None) for _ in range(4))
            # A refusal by the server has this phrase, and a reset by gRPC does not.
            return {"refused" if "nothing was changed" in call.details() else call.code().name for call in calls}

    with connect() as bystander, server.watching_memory() as peak, ThreadPoolExecutor(clients) as pool:
        watch = bystander.unary_stream("/grpc.health.v1.Health/Watch")(b"")
        backup = bystander.unary_stream(API + "Backup")(messages.BackupRequest(collection="items").SerializeToString(),
                                                        metadata=headers)
        next(watch), next(backup)
        uploads = [pool.submit(upload) for _ in range(clients)]
        assert collection.count() == 3000
        codes = set().union(*(each.result() for each in uploads))
        assert sum(map(len, backup)) > 10 * MIB and watch.is_active()
    assert codes - {"refused"} == {"OK" if has_key else "UNAUTHENTICATED"}
    print(f"peak of {peak[0] / MIB:.0f} MiB; outcomes: {codes}")
    assert server.sanitized or peak[0] < 256 * MIB


def test_uploads_that_wait_for_their_turn_let_others_pass_and_end_with_their_client(start_server):
    server = start_server("--memory-limit", "256MiB")
    collection = fill(server, 10, 8)
    with Http2(server) as http2:
        for _ in range(120):
            http2.open(API + "UpsertItems", b"\0\1\0\0\0", end=False)
        # This one is last in the queue.
        http2.open(API + "UpsertItems", framed(b""))
        search = messages.SearchRequest(collection="items", queries=[{"id": "0"}]).SerializeToString()
        assert http2.outcome(http2.open(API + "Search", framed(search)))["grpc-status"] == "0"
        assert collection.upsert(["more"], np.ones(8)) == 1
        assert ended(server, "UpsertItems") == ended(server, "UpsertItems", "OK") == 2
    wait_until(lambda: ended(server, "UpsertItems") == 123)
    server.stop()


def test_uploads_that_are_slow_to_arrive_are_counted_and_spare_other_calls(start_server):
    server = start_server("--memory-limit", "256MiB")
    collection = fill(server, 10, 1000)
    before = reserved(server)
    with Http2(server) as http2:
        for _ in range(20):
            http2.open(API + "UpsertItems", b"\0\1\0\0\0", end=False)
        wait_until(lambda: reserved(server) - before > 60 * MIB)
        assert reserved(server) - before < 70 * MIB
        assert collection.upsert(range(2000), np.ones((2000, 1000))) == 2000
    wait_until(lambda: reserved(server) - before < 50 * MIB, "the memory to return")
