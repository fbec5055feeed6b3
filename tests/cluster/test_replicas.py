"""Replicas that share a database, each addressed directly."""

import signal

import numpy as np
import pytest

import nearbound
from tests.cluster.checks import SLOW_TRAINING, exact_results, wait_for_worker, wait_until_serving
from tests.support.data import labelled_data
from tests.support.system import wait_until


def test_replicas_follow_a_database_restored_to_an_earlier_point(start_replica, postgres, data):
    replicas = awake, asleep = start_replica(), start_replica()
    items = data.create(awake.client, pairs=False)
    earlier = postgres.copy_files()

    items.upsert("lost", data.queries[0])
    items.delete("0")
    items.models.activate(items.models.import_matrix(np.eye(data.dimension)).version)
    awake.client.create_collection("lost", 2)
    wait_until_serving(replicas, [*data.ids[1:], "lost"], [*data.vectors[1:], data.queries[0]], model_version=1)

    asleep.signal(signal.SIGSTOP)
    postgres.restore_files(earlier)
    wait_until_serving([awake], data.ids, data.vectors, model_version=0)
    # The client still holds tokens from the lost future.
    assert items.count() == len(data.ids)
    assert items.search(data.queries[0]).model_version == 0

    # The new history overtakes the lost one, so that its version numbers alone look like progress.
    new = [f"new-{row}" for row in range(10)]
    for id, vector in zip(new, data.queries[1:]):
        items.upsert(id, vector)
    asleep.signal(signal.SIGCONT)
    wait_until_serving(replicas, data.ids + new, [*data.vectors, *data.queries[1:11]], model_version=0)
    with pytest.raises(nearbound.NotFoundError):
        asleep.client.collection("lost").search([0, 0])


def test_replicas_follow_a_collection_that_is_deleted_and_created_again(start_replica, data):
    replicas = writer, awake, asleep = start_replica(), start_replica(), start_replica()
    data.create(writer.client, pairs=False)
    wait_until_serving(replicas, data.ids, data.vectors, model_version=0)
    assert awake.client.collection("items").describe().dimension == data.dimension

    asleep.signal(signal.SIGSTOP)
    writer.client.delete_collection("items")
    wait_until(lambda: exact_results(awake, data.queries) is None, "the deletion to arrive")
    other = labelled_data(items=50, dimension=8)
    other.create(writer.client, pairs=False)
    asleep.signal(signal.SIGCONT)

    for replica in replicas:
        wait_until(lambda: replica.client.collection("items").count() == 50, "the new collection to arrive")
    wait_until_serving(replicas, other.ids, other.vectors, model_version=0)


def test_another_worker_replaces_a_hung_one_which_then_cannot_publish(start_replica, data):
    front = start_replica("--role", "serve")
    workers = [start_replica("--role", "train", "--lease", 2, wait=False) for _ in range(2)]
    items = data.create(front.client)
    job = items.train(options=SLOW_TRAINING, wait=False)
    hung = wait_for_worker(workers)
    hung.signal(signal.SIGSTOP)
    assert "job ended" not in hung.log

    assert items.jobs.wait(job.id).model_version == 1
    hung.signal(signal.SIGCONT)
    wait_until(lambda: "job ended" in hung.log, "the late worker to give up")
    assert [(model.version, model.live) for model in items.models.list()] == [(0, False), (1, True)]
    assert items.jobs.get(job.id).state == "succeeded"
    assert "job started" not in front.log
    assert not any(worker.client.ready() for worker in workers)


def test_a_write_or_training_repeated_on_another_replica_has_its_effect_once(start_replica, data):
    first, second = (start_replica("--role", "serve").client for _ in range(2))
    items = data.create(first)
    old = {"collection": "items", "request_id": "old", "items": [{"id": "x", "vector": data.queries[0].tolist()}]}
    reply = first.call("UpsertItems", old)
    items.upsert("x", data.queries[1])
    assert second.call("UpsertItems", old) == reply
    np.testing.assert_array_equal(items.get("x").vectors, data.queries[1:2])

    for client in first, second:
        assert client.call("Train", {"collection": "items", "request_id": "train"}).id == 1
    assert len(list(items.jobs.list())) == 1


def test_a_replica_reloads_once_the_deletions_it_missed_are_trimmed(start_replica, postgres, database, data):
    replicas = awake, asleep = [start_replica("--retention", 1) for _ in range(2)]
    items = data.create(awake.client, pairs=False)
    wait_until_serving(replicas, data.ids, data.vectors, model_version=0)

    asleep.signal(signal.SIGSTOP)
    items.delete(data.ids[:300])
    items.upsert("later", data.queries[0])
    wait_until(lambda: postgres.sql(database, "SELECT count(*) FROM nearbound.items WHERE deleted = 1") == "0",
               "the deletions to be trimmed")
    asleep.signal(signal.SIGCONT)
    wait_until_serving(replicas, [*data.ids[300:], "later"], [*data.vectors[300:], data.queries[0]], model_version=0)
    assert "reloading the collection" in asleep.log and "reloading the collection" not in awake.log


def test_a_new_replica_is_ready_with_a_published_graph_and_the_writes_since(start_replica):
    data = labelled_data(items=12_000, anchors=0)
    first = start_replica()
    items = data.create(first.client, pairs=False)
    items.wait_until_indexed()
    wait_until(lambda: "saved the graph" in first.log, "the graph to be published")
    items.delete(data.ids[:10])
    items.upsert("later", data.queries[0])

    second = start_replica()
    copy = second.client.collection("items")
    state = copy.describe()
    assert "adopted a saved graph" in second.log
    assert state.item_count == 11_991 and state.unindexed_count <= 1 and state.HasField("measured_recall")
    found, exact = (copy.search(data.queries, exact=exact).ids for exact in (False, True))
    assert found[0, 0] == "later"
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, exact)]) >= 9.5


def test_searches_go_on_while_postgres_is_down_and_everything_resumes(start_replica, postgres, data):
    writer, reader = start_replica(), start_replica()
    items = data.create(writer.client, pairs=False)
    wait_until_serving([reader], data.ids, data.vectors, model_version=0)
    expected = exact_results(reader, data.queries)

    postgres.stop()
    latecomer = start_replica(wait=False)
    with reader.connect(retry_seconds=0) as client:
        found = client.collection("items").search(data.queries, exact=True, include_vectors=True)
        assert found.details_missing and found.ids.tolist() == expected[1]
        assert client.collection("items").count("label = 1") == np.sum(data.labels == 1)
        with pytest.raises(nearbound.UnavailableError, match="PostgreSQL"):
            client.collection("items").upsert("refused", data.queries[0])
        assert client.ready() and not latecomer.client.ready()

    postgres.start()
    items.upsert("accepted", data.queries[1])
    wait_until_serving([writer, reader, latecomer], [*data.ids, "accepted"], [*data.vectors, data.queries[1]], 0)
    assert not reader.client.collection("items").search(data.queries, include_vectors=True).details_missing
