"""The indexes' files: restarts, damage, erasure, and the recall that real queries get."""

import shutil
from contextlib import suppress

import numpy as np
import pytest

from tests.server.helpers import embeddings, recall, refused, searchable_ids
from tests.support.system import wait_until

QUERIES = embeddings(100, 16, 99)


def indexed(server, count=6000, name="items"):
    collection = server.client.create_collection(name, 16)
    collection.upsert(range(count), embeddings(count, 16, 0))
    collection.wait_until_indexed()
    return collection


def segment_bytes(server):
    while True:
        with suppress(FileNotFoundError):  # A file was replaced meanwhile.
            return b"".join(path.read_bytes() for path in server.data.glob("segments/*/*"))


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_restart_maps_the_segments_and_catches_up(start_server, store, tmp_path, end):
    server = start_server(*(["--scratch", tmp_path] if store else []), **store)
    collection = indexed(server)
    wait_until(lambda: list((tmp_path if store else server.data).glob("segments/*/checkpoint")))
    collection.upsert(["5", "later"], QUERIES[:2])
    collection.delete(["6"])
    getattr(server, end)()

    server.start()
    assert "mapped the saved segments" in server.log and "adopted a saved graph" not in server.log
    assert searchable_ids(collection) == sorted({*map(str, range(6000)), "later"} - {"6"})
    assert collection.search(QUERIES[:2], 1).ids.tolist() == [["5"], ["later"]]
    assert recall(collection, QUERIES) >= 0.97


@pytest.mark.parametrize("damaged", ["segments/*/*.segment", "segments/*/checkpoint", "graphs/*.graph"])
def test_damaged_files_are_noticed_and_built_again(start_server, damaged):
    server = start_server()
    collection = indexed(server)
    expected = collection.search(QUERIES, exact=True).ids
    server.stop()
    [path] = server.data.glob(damaged)
    flip_a_bit(path)
    if damaged.startswith("graphs"):
        shutil.rmtree(server.data / "segments")

    server.start()
    assert "unusable and will be rebuilt" in server.log
    assert ("adopted a saved graph" in server.log) == damaged.startswith("segments")
    assert collection.describe().unindexed_count == 0
    assert (collection.search(QUERIES, exact=True).ids == expected).all()


def test_damage_that_a_merge_finds_has_the_collection_reloaded(start_server):
    server = start_server()
    collection = indexed(server)
    [path] = server.data.glob("segments/*/*.segment")
    with path.open("r+b") as file:
        file.write(b"rot!")
    collection.upsert(range(6000, 9000), embeddings(3000, 16, 1))
    wait_until(lambda: "reloading the collection" in server.log)
    found = collection.search(embeddings(6000, 16, 0)[0], 1, exact=True)
    assert (found.ids[0, 0], found.distances[0, 0], collection.count()) == ("0", 0, 9000)


def test_deleted_items_and_collections_leave_the_segments_after_the_retention(start_server):
    server = start_server("--retention", "1")
    kept, dropped = indexed(server), indexed(server, name="dropped")
    secrets = embeddings(2, 16, 7)
    for collection, vector in zip((kept, dropped), secrets):
        collection.upsert([f"secret-of-{collection.name}", *range(6000, 8000)], [vector, *embeddings(2000, 16, 1)])
        collection.wait_until_indexed()

    def traces():
        held = segment_bytes(server)
        return [trace in held for trace in (b"secret-of-items", b"secret-of-dropped", *map(bytes, secrets))]

    wait_until(lambda: traces() == [True] * 4)
    kept.delete(["secret-of-items"])
    server.client.delete_collection("dropped")
    wait_until(lambda: traces() == [False] * 4, "the traces to go")
    assert kept.count() == 8000


def test_a_replica_leaves_no_files_unless_it_has_a_scratch_folder_of_its_own(start_server, database, tmp_path):
    server = start_server(postgres=database, env={"TMPDIR": tmp_path})
    indexed(server)
    assert server.metrics()['nearbound_index_disk_bytes{collection="items"}'] > 0
    server.kill()
    assert not list(tmp_path.iterdir())

    start_server("--scratch", tmp_path, postgres=database)
    assert "another server is using it" in refused("--postgres", database, "--scratch", tmp_path)


def test_queries_from_another_distribution_reach_the_target_by_themselves(start_server):
    server = start_server()
    random = np.random.default_rng(0)
    topics = np.repeat(random.normal(size=(300, 64)), 100, axis=0)
    collection = server.client.create_collection("items", 64)
    collection.upsert(range(30_000), topics + 0.3 * embeddings(30_000, 64, 0))
    collection.wait_until_indexed()
    effort = 'nearbound_search_effort{collection="items"}'
    assert server.metrics()[effort] == 1

    wait_until(lambda: recall(collection, random.normal(size=(300, 64))) >= 0.985 and server.metrics()[effort] > 1,
               "the effort to rise")
    state = collection.describe()
    assert not state.HasField("measured_recall") or state.measured_recall >= 0.97


def test_a_replaced_value_is_erased_though_the_segment_keeps_its_size(start_server):
    server = start_server("--retention", "1")
    collection = server.client.create_collection("items", 16)
    vectors = embeddings(3000, 16, 0)
    collection.upsert(range(3000), vectors, {"note": [f"secret{row:05}" for row in range(3000)]})
    collection.wait_until_indexed()
    wait_until(lambda: b"secret00000" in segment_bytes(server) and list(server.data.glob("segments/*/checkpoint")))
    collection.upsert([0], vectors[:1], {"note": ["redact00000"]})
    wait_until(lambda: b"redact00000" in (held := segment_bytes(server)) and b"secret00000" not in held)
