"""The server stays under its memory limit, or refuses the work. SEED and STEPS vary the random mix."""

import os
import random
import signal
from contextlib import contextmanager, suppress

import grpc
import numpy as np
import pytest
from nearbound import ResourceExhaustedError, messages

from tests.server.helpers import QUICK, embeddings, fails, random_model, recall
from tests.support.system import wait_until

MIB = 1 << 20
SEED = int(os.environ.get("SEED", 0))
STEPS = int(os.environ.get("STEPS", 40))


@pytest.fixture
def server(start_server):
    return start_server("--memory-limit", "256MiB")


@contextmanager
def within_limit(server):
    with server.watching_memory() as peak:
        yield
    print(f"peak of {peak[0] / MIB:.0f} MiB")
    assert server.sanitized or peak[0] < server.metrics()["nearbound_memory_limit_bytes"]


def fill(collection, count, make, batch=2000):
    """Upserts `make(ids)` until there are `count` items or the server refuses, and returns how many it took."""
    for first in range(0, count, batch):
        ids = range(first, min(count, first + batch))
        try:
            collection.upsert(ids, *make(ids))
        except ResourceExhaustedError as refusal:
            print(refusal)
            assert "memory" in str(refusal)
            return first
    return count


def many_tags(ids, dimension=16):
    return embeddings(len(ids), dimension, ids[0]), [{"tags": [f"{id}-{i}" for i in range(100)]} for id in ids]


def test_distinct_tags_count_also_after_a_restart(server):
    collection = server.client.create_collection("items", 16)
    with within_limit(server):
        taken = fill(collection, 40_000, many_tags, batch=500)
        collection.wait_until_indexed()
    server.restart()
    with within_limit(server):
        assert collection.count() == taken >= 20_000
        assert collection.count("'777-7' IN tags") == 1


def test_importing_twice_fits_and_deleting_gives_the_memory_back(server):
    collection = server.client.create_collection("items", 256)
    idle = server.anonymous_bytes()
    with within_limit(server):
        for seed in 0, 1:
            assert fill(collection, 95_000, lambda ids: [embeddings(len(ids), 256, ids[0] + seed)]) == 95_000
        collection.wait_until_indexed()
    full = server.anonymous_bytes()

    collection.delete(range(5000, 95_000))
    wait_until(lambda: collection.describe().memory_bytes < 3 * MIB, "the dead rows to go")
    wait_until(lambda: server.sanitized or server.anonymous_bytes() < full - 30 * MIB, "the memory to go back")
    assert server.sanitized or server.anonymous_bytes() < idle + 40 * MIB


def test_fields_added_by_updates_never_leave_the_index_too_large_to_rewrite(start_server):
    server = start_server("--memory-limit", "64MiB", "--retention", 2)
    collection = server.client.create_collection("items", 2)
    collection.upsert(range(20_000), embeddings(20_000, 2, 0))
    with within_limit(server), fails(ResourceExhaustedError, "memory"):
        for field in range(40):
            for ids in np.arange(20_000).reshape(20, -1):
                collection.update(ids, {f"f{field}": [f"{id:050}" for id in ids]})
    assert field >= 3
    full = collection.describe().memory_bytes
    for ids in np.arange(20_000).reshape(20, -1):
        collection.update(ids, unset=list(collection.fields()))
    wait_until(lambda: (state := collection.describe()).memory_bytes < full / 2 and not state.problem)


def test_keeping_large_fields_takes_little_memory(start_server):
    server = start_server("--memory-limit", "128MiB")
    collection = server.client.create_collection("items", 2)
    assert fill(collection, 3000, lambda ids: [np.ones((len(ids), 2)), [{"text": "." * 60_000}] * len(ids)], 50) == 3000
    with within_limit(server):
        collection.upsert(range(3000), np.zeros((3000, 2)), keep_fields=["text"])
    assert collection.count("text IS NOT NULL") == 3000


def test_the_caches_of_many_collections_share_the_limit(server):
    vectors = embeddings(800, 8, 0)
    with within_limit(server):
        for number in range(16):
            collection = server.client.create_collection(f"texts-{number}", 8)
            assert fill(collection, 800, lambda ids: [vectors[ids], [{"text": f"{id:032000}"} for id in ids]],
                        batch=100) == 800
            for first in range(0, 800, 50):
                found = collection.search(vectors[first:first + 50], 1, include_metadata=True)
                assert found.metadata[0][0]["text"] == f"{first:032000}"


def test_a_preview_takes_no_room_from_writes(start_server):
    def capacity(preview):
        collection = start_server("--memory-limit", "64MiB").client.create_collection("items", 512)
        assert fill(collection, 8000, lambda ids: [embeddings(len(ids), 512, ids[0])], batch=500) == 8000
        if preview:
            collection.search(ids=["0"], preview_model_version=random_model(collection, seed=0, outputs=512))
        return fill(collection, 100_000, lambda ids: [embeddings(len(ids), 512, ids[0])], batch=500)

    assert 8000 < capacity(preview=False) - 500 <= capacity(preview=True) < 100_000


def test_a_model_whose_index_does_not_fit_is_kept_with_its_report(start_server):
    server = start_server("--memory-limit", "256MiB")
    collection = server.client.create_collection("items", 8)
    collection.upsert(range(500), embeddings(500, 8, 0), {"label": np.arange(500) % 5})
    ballast = server.client.create_collection("ballast", 16)
    assert fill(ballast, 10**6, many_tags, batch=100) < 10**6

    job = collection.train(label_field="label", options={**QUICK, "steps": 2, "output_dimension": 1024}, force=True,
                           wait=False)
    ended = wait_until(lambda: (state := collection.jobs.get(job.job.id).job).end_time and state)
    assert ended.state == messages.Job.FAILED and "model 1 was trained and is stored" in ended.error
    assert ended.model_version == 1 and ended.HasField("report")
    with fails(ResourceExhaustedError, "another model", "memory limit"):
        collection.models.activate(1)
    server.client.delete_collection("ballast")
    wait_until(lambda: server.metrics()["nearbound_memory_reserved_bytes"] < 80 * MIB, "its memory to go back")
    assert collection.models.activate(1).live


class Mix:
    """What users do to one collection, with the vectors that each batch's queries lie among."""

    DIMENSION = 64

    def __init__(self, server, seed):
        self.server = server
        self.random = random.Random(seed)
        self.collection = server.client.create_collection("items", self.DIMENSION)
        self.channel = grpc.insecure_channel(server.address)
        self.unread = []
        self.count = 0
        self.queries = []
        self.add(self.points(10_000))

    def points(self, count):
        return embeddings(count, self.DIMENSION, self.random.getrandbits(32))

    def add(self, vectors, metadata=None):
        vectors = np.random.default_rng(0).permutation(vectors)
        ids = range(self.count, self.count + len(vectors) - 40)
        self.count += len(ids)
        self.collection.upsert(ids, vectors[40:], metadata or {"label": [id % 7 for id in ids]})
        self.queries.append(vectors[:40])

    def ordinary_batch(self):
        self.add(self.points(self.random.choice([50, 2000, 20_000])))

    def batch_on_another_scale(self):
        self.add(self.points(3000) * self.random.choice([0.02, 0.2, 5, 50]))

    def tight_cluster(self):
        self.add(self.points(1) + self.points(3000) * self.random.choice([0.01, 0.03]))

    def near_copies(self):
        self.add(np.repeat(self.points(20), 200, axis=0) + self.points(4000) * self.random.choice([0.001, 0.02]))

    def heavy_metadata(self):
        vectors, tags = many_tags(range(self.count, self.count + 3040), self.DIMENSION)
        self.add(vectors, tags[40:])

    def replacement(self):
        ids = self.random.sample(range(self.count), 4000)
        self.collection.upsert(ids, self.points(len(ids)), {"label": [id % 7 for id in ids]})

    def preview(self):
        version = random_model(self.collection, self.random.getrandbits(32), outputs=64)
        self.collection.search(self.queries[0], preview_model_version=version)

    def training(self):
        job = self.collection.train(label_field="label", options={**QUICK, "steps": 10}, force=True, wait=False).job
        job = wait_until(lambda: (state := self.collection.jobs.get(job.id).job).end_time and state)
        assert job.activated or "memory" in job.error

    def backup(self):
        self.collection.backup(self.server.data.parent / "backup")

    def slow_reader(self):
        request = messages.BackupRequest(collection="items").SerializeToString()
        self.unread.append(self.channel.unary_stream("/nearbound.v1.Nearbound/Backup")(request))
        if len(self.unread) > 4:
            self.unread.pop(0).cancel()

    def step(self):
        action = self.random.choice([self.ordinary_batch, self.batch_on_another_scale, self.tight_cluster,
                                     self.near_copies, self.heavy_metadata, self.replacement, self.preview,
                                     self.training, self.backup, self.slow_reader])
        with suppress(ResourceExhaustedError):
            action()
        return action.__name__


def test_a_random_mix_of_work_keeps_the_limit_and_the_recall(server):
    recalls = []
    with within_limit(server):
        mix = Mix(server, SEED)
        for _ in range(STEPS):
            name = mix.step()
            if mix.random.random() < 0.5:
                mix.collection.wait_until_indexed()
            queries = np.vstack([mix.queries[-1], *mix.random.choices(mix.queries, k=6)])
            recalls.append(recall(mix.collection, queries))
            print(f"{name}: {mix.count} items, recall {recalls[-1]:.4f}")
        mix.channel.close()
    assert min(recalls) >= 0.98


def wide(ids):
    return [embeddings(len(ids), 1024, ids[0])]


def test_a_lowered_limit_has_the_index_rebuilt_to_fit_and_deleting_cures_one_that_is_too_low(start_server):
    server = start_server()
    collection = server.client.create_collection("items", 1024)
    fill(collection, 30_000, wide)
    collection.wait_until_indexed()

    server.flags = ["--memory-limit", "114MiB"]
    server.restart()
    assert server.metrics()['nearbound_segments{collection="items"}'] > 1 and collection.describe().problem == ""

    server.flags = ["--memory-limit", "48MiB"]
    server.restart()
    with fails(ResourceExhaustedError, "loading the collection"):
        collection.count()
    collection.delete(range(1000, 30_000))
    wait_until(lambda: server.metrics().get('nearbound_items{collection="items"}') == 1000)


def test_a_nearly_full_replica_catches_up_after_every_item_was_replaced(start_server, database):
    writer, reader = (start_server("--memory-limit", "128MiB", postgres=database) for _ in range(2))
    collection = writer.client.create_collection("items", 1024)
    assert fill(collection, 32_000, wide, batch=1000) == 32_000
    items = 'nearbound_items{collection="items"}'
    wait_until(lambda: reader.metrics().get(items) == 32_000)
    reader.signal(signal.SIGSTOP)
    # On a busy machine, a write can give up before a merge has made room for it.
    wait_until(lambda: fill(collection, 32_001, wide, batch=1000) == 32_001, "room", timeout=300)
    reader.signal(signal.SIGCONT)
    wait_until(lambda: reader.metrics().get(items) == 32_001, "the replica to catch up")
