"""Long background work on one collection: what may overtake it, and what it must not hold up."""

import signal

import grpc
import numpy as np
import pytest
from nearbound import messages

from tests.server.helpers import QUICK, embeddings, random_model, repeating, sql
from tests.support.system import wait_until

COUNT = 60_000
BUILDING = 1


def large(server):
    """Takes seconds to index under a model of 256 outputs."""
    collection = server.client.create_collection("large", 16)
    collection.upsert(range(COUNT), embeddings(COUNT, 16, 0), {"label": np.arange(COUNT) % 5})
    collection.wait_until_indexed()
    return collection


def wait_until_building(server):
    wait_until(lambda: server.metrics()['nearbound_model_stage{collection="large"}'] == BUILDING)


def train_wide(collection):
    return collection.train(label_field="label", options={**QUICK, "steps": 2, "output_dimension": 256}, force=True,
                            wait=False).job


@pytest.mark.parametrize("rival", ["job", "user"])
def test_a_rollback_overtakes_a_model_that_is_being_indexed(start_server, rival):
    server = start_server()
    collection = large(server)
    collection.models.activate(random_model(collection, seed=0))
    if rival == "job":
        job = train_wide(collection)
    else:
        request = messages.ActivateModelRequest(collection="large", version=random_model(collection, 1, outputs=256))
        channel = grpc.insecure_channel(server.address)
        call = channel.unary_unary("/nearbound.v1.Nearbound/ActivateModel").future(request.SerializeToString())
    wait_until_building(server)

    assert collection.models.roll_back().version == 0
    assert 'model_version=2' not in server.log
    if rival == "job":
        job = collection.jobs.get(job.id).job
        assert (job.state, job.model_version) == (messages.Job.CANCELLED, 2) and job.HasField("report")
    else:
        assert "another model" in call.details()
        channel.close()
    assert [model.live for model in collection.models.list()] == [True, False, False]


def test_a_build_that_outlasts_the_retention_under_writes_finishes(start_server):
    server = start_server("--retention", "0.4")
    collection = large(server)
    ids = iter(range(COUNT))
    with repeating(lambda: collection.delete([next(ids)])) as deletes:
        assert collection.models.activate(random_model(collection, seed=0, outputs=256)).live
    assert collection.count() == COUNT - deletes[0] and "reloading" not in server.log


def test_a_job_that_is_killed_while_indexing_goes_on_from_its_stored_model(start_server):
    server = start_server()
    collection = large(server)
    job = train_wide(collection)
    wait_until_building(server)
    server.kill()
    server.start()
    job = wait_until(lambda: (state := collection.jobs.get(job.id).job).end_time and state)
    assert (job.activated, job.model_version) == (True, 1) and server.log.count("model trained") == 1


def test_a_replica_that_loads_a_large_collection_keeps_up_with_the_others(start_server, database, tmp_path):
    writer, reader = start_server(postgres=database), start_server(postgres=database)
    small = writer.client.create_collection("small", 1)
    large(writer).backup(tmp_path / "backup")
    writer.client.delete_collection("large")
    wait_until(lambda: 'nearbound_items{collection="large"}' not in reader.metrics())
    reader.signal(signal.SIGSTOP)
    writer.client.restore(tmp_path / "backup", "large")
    small.upsert(["a"], [[1]])
    reader.signal(signal.SIGCONT)

    # In the order of their names, the large one would come first.
    seen = wait_until(lambda: (metrics := reader.metrics()).get('nearbound_items{collection="small"}') and metrics)
    assert 'nearbound_items{collection="large"}' not in seen
    wait_until(lambda: reader.metrics().get('nearbound_items{collection="large"}') == COUNT)


def test_a_failure_to_catch_up_shows_until_it_is_cured(start_server):
    server = start_server()
    collection = server.client.create_collection("items", 2)
    collection.upsert(["a", "b"], [[1, 2], [3, 4]])
    # A write that this server has yet to see, with a damaged vector.
    sql(server, "UPDATE items SET version = version + 1, vector = zeroblob(8) WHERE id = ?", b"b")
    sql(server, "UPDATE collections SET version = version + 1, stamp = 7")
    sql(server, "INSERT INTO versions SELECT uid, version, stamp, 0 FROM collections")

    problem = 'nearbound_collection_problem{collection="items"}'
    wait_until(lambda: server.metrics()[problem] == 1)
    assert '"b"' in collection.describe().problem and collection.count() == 2
    collection.upsert(["b"], [[5, 6]])
    assert collection.describe().problem == "" and server.metrics()[problem] == 0
