import threading
from collections import Counter

import grpc
import numpy as np
import pytest
from nearbound import DeadlineExceededError, NearboundError, ResourceExhaustedError, messages

from tests.server.helpers import QUICK, fails, point, random_model
from tests.server.limit_cases import LIMITS, SWARM, peak_memory, prepare
from tests.support.data import labelled_data
from tests.support.system import wait_until


def test_input_at_each_limit_works_and_input_past_it_is_refused_by_name(start_server):
    server = start_server("--memory-limit", "1GB")
    prepare(server.client)
    for limit in LIMITS.values():
        server.client.call(limit.method, limit.request(limit.most), retry=False, tokens=False)
        with fails(NearboundError, limit.phrase):
            server.client.call(limit.method, limit.request(limit.most + 1), retry=False, tokens=False)
    with grpc.insecure_channel(server.address) as channel:
        with pytest.raises(grpc.RpcError, match="256 MiB"):
            channel.unary_unary("/nearbound.v1.Nearbound/Search")(SWARM)
        with pytest.raises(grpc.RpcError, match="not a valid nearbound.v1.SearchRequest"):
            channel.unary_unary("/nearbound.v1.Nearbound/Search")(b"\x0a\x01\xff")
    assert np.isfinite(server.client.collection("limits").search([-1e15, 1e15]).distances).all()
    if not server.sanitized:
        assert peak_memory(server) < 10**9


def test_work_that_would_not_fit_in_memory_is_declined_and_the_rest_goes_on(start_server):
    server = start_server("--memory-limit", "64MB")
    collection = server.client.create_collection("items", 512)
    random = np.random.default_rng(0)
    with fails(ResourceExhaustedError, "memory limit", "nothing was changed"):
        for first in range(0, 100_000, 1000):
            collection.upsert(range(first, first + 1000), random.normal(size=(1000, 512)))
    assert collection.count() == first > 0
    collection.upsert(range(1000), random.normal(size=(1000, 512)))

    with fails(ResourceExhaustedError, "another model", "memory limit"):
        collection.models.activate(random_model(collection, seed=0, outputs=1024))
    assert collection.search(ids=["0"]).model_version == 0
    collection.delete(range(100, first))
    assert collection.models.activate(1).live
    assert server.restart().client.collection("items").count() == 100


def test_memory_falls_back_after_each_swap(start_server, data):
    server = start_server()
    collection = data.create(server.client)

    def reserved_after_training(seed):
        collection.train(options={**QUICK, "seed": seed, "output_dimension": 8}, force=True)
        return server.metrics()["nearbound_memory_reserved_bytes"]

    first = reserved_after_training(0)
    for seed in range(1, 4):
        reserved_after_training(seed)
    wait_until(lambda: server.metrics()["nearbound_memory_reserved_bytes"] <= first)


@pytest.fixture
def long_scan():
    """Takes a client, and returns a search that would run for many seconds."""
    def load(client):
        data = labelled_data(items=30_000, dimension=32, anchors=0)
        client.create_collection("items", 32).upsert(data.ids, data.vectors)
        return messages.SearchRequest(collection="items", queries=[point("0")] * 200_000, exact=True, k=1,
                                      max_reply_bytes=64 << 20)
    return load


def test_a_deadline_ends_a_long_scan(start_server, long_scan):
    server = start_server("--threads", "1")
    with fails(DeadlineExceededError):
        server.client.call("Search", long_scan(server.client), timeout=1)

    def outcomes():
        return {name for name, count in server.metrics().items() if count and "code=" in name and "Search" in name}

    [outcome] = wait_until(outcomes)
    assert "DEADLINE_EXCEEDED" in outcome or "CANCELLED" in outcome


def test_a_full_queue_refuses_calls_and_the_server_recovers(start_server, long_scan):
    server = start_server("--threads", "1")
    slow = long_scan(server.client)
    del slow.queries[10_000:]
    channels = [grpc.insecure_channel(server.address, [("grpc.use_local_subchannel_pool", 1)]) for _ in range(4)]
    refused = threading.Event()
    calls = []
    for channel in channels * 100:
        calls.append(channel.unary_unary("/nearbound.v1.Nearbound/Search").future(slow.SerializeToString()))
        calls[-1].add_done_callback(lambda call: call.code() == grpc.StatusCode.RESOURCE_EXHAUSTED and refused.set())
    wait_until(refused.is_set, "a call to be refused")
    # Other lanes, and searches that need no lane, are unaffected.
    server.client.create_collection("other", 1).upsert(["a"], [[1]])
    assert server.client.collection("other").search([1], 1).ids[0, 0] == "a"

    for call in calls:
        call.cancel()
    codes = Counter(call.code().name for call in calls)
    assert set(codes) <= {"OK", "CANCELLED", "RESOURCE_EXHAUSTED"}
    for channel in channels:
        channel.close()
    wait_until(lambda: sum(count for name, count in server.metrics().items()
                           if "calls_total" in name and "CANCELLED" in name) > 100)
    assert server.client.collection("items").count() == 30_000
