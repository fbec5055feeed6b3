import itertools

import numpy as np

from tests.server.helpers import QUICK, contents, repeating, searchable_ids
from tests.support.data import labelled_data
from tests.support.system import wait_until


def test_searches_and_writes_go_on_through_two_swaps_and_a_restart(start_server, store):
    server = start_server(**store)
    data = labelled_data(items=4000)
    data.create(server.client)
    # Without retries, so that no failed call is hidden.
    collection = server.connect(retry_seconds=0).collection("items")
    expected = contents(collection)
    random = np.random.default_rng(0)
    serial = itertools.count()
    churned = []
    replies = []

    def search():
        rows = np.random.default_rng(len(replies)).integers(len(data.vectors), size=1 + len(replies) % 3)
        found = collection.search(data.vectors[rows], 5)
        replies.append((found.model_version, rows, found.ids, found.distances))

    def churn():
        ids = [f"new-{next(serial)}" for _ in range(4)] + churned[-2:]
        vectors = (100 + random.normal(size=(len(ids), data.dimension))).astype("f4")
        collection.upsert(ids, vectors)
        expected.update({id: (tuple(vector), {}) for id, vector in zip(ids, vectors.tolist())})
        churned.extend(ids[:4])
        # However long the swaps take, one search must be able to return every item.
        gone = [churned.pop(random.integers(len(churned))) for _ in range(1 if len(churned) < 1000 else 4)]
        collection.delete(gone)
        for id in gone:
            del expected[id]

    with repeating(search, churn) as counts:
        for seed in 1, 2, None:
            wanted = [count + 10 for count in counts]
            wait_until(lambda: all(count >= least for count, least in zip(counts, wanted)))
            if seed:
                assert collection.train(options={**QUICK, "seed": seed, "output_dimension": 8 * seed},
                                        force=True).job.activated

    versions = [version for version, *_ in replies]
    assert versions == sorted(versions) and set(versions) == {0, 1, 2}

    for restart in False, True:
        if restart:
            server.kill()
            server.start()
        restarted = server.client.collection("items")
        assert restarted.describe().model_version == 2
        assert contents(restarted) == expected
        assert searchable_ids(restarted) == sorted(expected)
        assert (restarted.compare(churned, np.array([expected[id][0] for id in churned])).distances == 0).all()

    # Each reply has the distances of the one model that it names.
    for version in 0, 1, 2:
        restarted.models.activate(version)
        for _, rows, ids, distances in [reply for reply in replies if reply[0] == version][::7]:
            stable = ~np.char.startswith(ids.astype(str), "new")
            again = restarted.compare([str(row) for row in np.repeat(rows, 5)[stable.ravel()]], list(ids[stable]))
            assert (again.distances == distances[stable]).all()
