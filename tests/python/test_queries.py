"""The options of search, classify and aliases, against a real server."""

import numpy as np
import pytest

import nearbound
from nearbound import batches


@pytest.fixture(scope="module")
def line(server):
    """Item i lies at i on a line, and has the brand i // 3."""
    collection = server.client.create_collection("python-line", 1)
    collection.upsert(range(12), np.arange(12)[:, None], {"brand": np.arange(12) // 3})
    yield collection
    server.client.delete_collection(collection.name)


def ids(found):
    return [[int(id) for id in row if id is not None] for row in found.ids]


def test_every_batch_of_a_search_gets_the_options(line, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 1)
    assert ids(line.search([[0], [11]], k=2, exclude=[0, 10, "absent"], offset=1)) == [[2, 3], [9, 8]]
    assert ids(line.search([[0.4], [10.4]], k=1, like=[[4.0]])) == [[2], [7]]


def test_examples_are_ids_or_vectors(line):
    assert ids(line.search(like=[2, 6], k=1)) == ids(line.search(like=np.array([[2.], [6.]]), k=1)) == [[4]]
    assert ids(line.search(like=["2", [8.0]], unlike=3, k=1)) == [[7]]


def test_groups_come_one_after_another(line):
    found = line.search([1.9], k=2, group_by="brand", group_size=2, filter="id NOT IN ('4', '5') AND brand < 2")
    assert (found.ids.tolist(), found.groups.tolist()) == ([["2", "1", "3", None]], [[0, 0, 1, -1]])
    assert found.to_frame()[["group", "id"]].values.tolist() == [[0, "2"], [0, "1"], [1, "3"]]
    assert line.search([0]).groups is None


def test_classify_gives_the_votes(line):
    votes = line.classify([[2.4], [11]], label_field="brand", k=2)
    assert (votes.labels.tolist(), votes.model_version) == ([0, 3], 0)
    assert votes.confidences.tolist() == pytest.approx([2 / 3, 1])
    assert votes.others == [[(1, pytest.approx(1 / 3))], []]
    assert votes.to_frame()["label"].tolist() == [0, 3]
    nobody = line.classify(ids=0, label_field="brand", filter="brand > 9")
    assert (nobody.labels.tolist(), nobody.confidences.tolist()) == ([None], [0])


def test_an_alias_is_switched_under_its_handle(client, line, collection):
    live = client.set_alias("python-live", line)
    assert live.count() == 12
    client.set_alias("python-live", collection.name)
    assert live.count() == 0 and client.list_aliases()["python-live"] == collection.name
    client.delete_alias("python-live")
    with pytest.raises(nearbound.NotFoundError):
        live.count()


def test_the_dot_metric_puts_the_largest_product_first(client):
    products = client.create_collection("python-dot", 2, metric="dot")
    try:
        products.upsert(["short", "long"], [[1, 0], [5, 5]])
        found = products.search([2, 0], k=2)
        assert (found.ids.tolist(), found.distances.tolist()) == ([["long", "short"]], [[-10, -2]])
    finally:
        client.delete_collection(products.name)
