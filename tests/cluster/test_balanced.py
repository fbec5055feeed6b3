"""Three replicas behind the shipped HAProxy configuration."""

import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nearbound
from tests.cluster.checks import SLOW_TRAINING, wait_for_worker, wait_until_serving
from tests.cluster.traffic import Searcher, Traffic, Writer
from tests.support.system import BINARY, PATIENCE, run, wait_until


def test_no_call_fails_and_no_write_is_lost_through_crashes_and_restarts(cluster, postgres, data):
    items = data.create(cluster.connect())
    wait_until_serving(cluster.replicas, data.ids, data.vectors, 0)
    searcher = Searcher(cluster.connect().collection("items"), data.queries)
    writer = Writer(cluster.connect().collection("items"), data.dimension)

    def bring_back(replica):
        cluster.balancer.wait_until_using(2)
        traffic.flow()
        replica.start()
        cluster.balancer.wait_until_using(3)

    with Traffic(searcher, writer) as traffic:
        traffic.flow()
        cluster.replicas[0].kill()
        bring_back(cluster.replicas[0])

        # Here the drain alone must hide the restarts, even from a client that never retries.
        with Traffic(Searcher(cluster.connect(retry_seconds=0).collection("items"), data.queries)):
            for replica in cluster.replicas:
                replica.stop()
                bring_back(replica)

        job = items.train(options=SLOW_TRAINING, wait=False)
        worker = wait_for_worker(cluster.replicas)
        worker.kill()
        assert "job ended" not in worker.log
        assert items.jobs.wait(job.id).activated
        bring_back(worker)

        postgres.stop("immediate")
        postgres.start()
        traffic.flow()

    assert searcher.model_version == 1
    assert [model.version for model in items.models.list()] == [0, 1]
    ids, vectors = [*data.ids, *writer.items], np.vstack([data.vectors, *writer.items.values()])
    np.testing.assert_array_equal(items.get(ids).vectors, vectors)
    wait_until_serving(cluster.replicas, ids, vectors, model_version=1)


def test_a_client_sees_each_activation_at_once_on_every_replica(cluster, data):
    items = data.create(cluster.connect(), pairs=False)
    wait_until_serving(cluster.replicas, data.ids, data.vectors, 0)
    random = np.random.default_rng(0)
    with Traffic(Searcher(cluster.connect().collection("items"), data.queries)) as traffic:
        for _ in range(5):
            version = items.models.import_matrix(random.normal(size=(data.dimension, 8))).version
            items.models.activate(version)
            assert {items.search(data.queries[0]).model_version for _ in range(6)} == {version}
        traffic.flow()
    items.models.roll_back()
    assert {items.search(data.queries[0]).model_version for _ in range(6)} == {version - 1}
    wait_until_serving(cluster.replicas, data.ids, data.vectors, version - 1)


def test_one_connections_calls_reach_every_replica_and_http_is_balanced_too(cluster, data):
    def fetch(url):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as reply:
            return reply.read().decode()

    items = data.create(cluster.connect(), pairs=False)
    for _ in range(30):
        items.count()
    for replica in cluster.replicas:
        counters = [line for line in fetch(f"{replica.url}/metrics").splitlines() if "CountItems" in line]
        assert any(float(line.split()[-1]) > 0 for line in counters)

    request = urllib.request.Request(f"http://{cluster.balancer.http_address}/v1/ListCollections", b"{}",
                                     {"Content-Type": "application/json"})
    assert [found["name"] for found in json.loads(fetch(request))["collections"]] == ["items"]


def test_both_clients_follow_a_job_through_the_death_of_every_replica(cluster, data):
    items = data.create(cluster.connect())
    job = items.train(options={"steps": 100_000}, wait=False)
    watch = items.jobs.watch(job.id)
    next(watch)
    with ThreadPoolExecutor() as threads:
        command = threads.submit(run, BINARY, "jobs", "watch", "items", job.id, "--server", cluster.balancer.address,
                                 "--retry", PATIENCE, check=False)
        wait_until(lambda: cluster.balancer.count_open_calls() == 2, "both to watch")
        for replica in cluster.replicas:
            replica.kill()
        cluster.balancer.wait_until_using(0)
        with pytest.raises(nearbound.UnavailableError, match="no replica is ready"):
            cluster.connect(retry_seconds=0).list_collections()

        cluster.replicas[0].start()
        items.jobs.cancel(job.id)
        assert list(watch)[-1].state == "cancelled"
        assert f"job {job.id} was cancelled" in command.result().stderr
