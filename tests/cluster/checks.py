"""What the cluster tests share."""

import numpy as np

import nearbound
from tests.support.system import wait_until

# Lasts long enough for a test to catch its worker in the act.
SLOW_TRAINING = {"steps": 3000, "head": "linear", "loss": "n_pair", "start": "whitened"}


def exact_results(replica, queries, k=10):
    """Asks without tokens, so that the replica must have caught up by itself. None if it cannot answer."""
    with replica.connect(retry_seconds=0) as client:
        try:
            found = client.collection("items").search(queries, k, exact=True)
        except (nearbound.NotFoundError, nearbound.UnavailableError):
            return None
    return found.model_version, found.ids.tolist(), found.distances.tolist()


def wait_until_serving(replicas, ids, vectors, model_version):
    """Waits until every replica's index holds just these items, then checks that they give identical results."""
    vectors = np.asarray(vectors)

    def serves(replica):
        everything = exact_results(replica, vectors[0], k=10_000)
        if not everything or everything[0] != model_version or set(everything[1][0]) - {None} != set(ids):
            return False
        _, nearest, distances = exact_results(replica, vectors, k=1)
        return [row[0] for row in nearest] == list(ids) and np.max(distances) < 1e-3

    for replica in replicas:
        wait_until(lambda: serves(replica), f"{replica.address} to serve the expected items")
    first, *others = (exact_results(replica, vectors[:100] + 0.5) for replica in replicas)
    assert first and all(other == first for other in others)


def wait_for_worker(replicas):
    """Returns the one replica that has begun a job."""
    (worker,) = wait_until(lambda: [replica for replica in replicas if "job started" in replica.log], "a worker")
    return worker
