import math

import numpy as np
import pytest
from nearbound import AlreadyExistsError, InvalidArgumentError, NotFoundError
from nearbound.messages import Value

from tests.server.helpers import call, contents, fails, point, searchable_ids

ONES = [1.0] * 16


def item(id, vector=ONES, **metadata):
    return {"id": id, "vector": vector, "metadata": metadata}


def test_a_collection_created_again_is_another_one(client):
    first = client.create_collection("again", 3, metric="cosine")
    first.upsert(["a"], [[1, 2, 3]])
    uid = first.describe().uid
    with fails(AlreadyExistsError, "again", "exists already"):
        client.create_collection("again", 3)
    client.delete_collection("again")
    with fails(NotFoundError, 'no collection "again"'):
        first.count()

    second = client.create_collection("again", 2).describe()
    assert (second.dimension, second.item_count, second.model_version) == (2, 0, 0)
    assert second.uid > uid


def test_collections_are_listed_in_pages(client):
    names = [f"paged-{letter}" for letter in "abcde"]
    for name in reversed(names):
        client.create_collection(name, 1)
    pages = list(client.pages("ListCollections", {"page_size": 2}))
    assert max(len(page.collections) for page in pages) == 2
    assert [each.name for page in pages for each in page.collections if each.name in names] == names


def test_names_ids_and_metadata_stay_data(client):
    awkward = ["'; DROP TABLE items; --", "../../etc", "007", "7", "a\0b", "ß\n\"$1%s", " "]
    collection = client.create_collection("../x'; --\"$1 ü%s", 1)
    metadata = [{"text": text, "big": 2**62 + 1, "half": 0.5, "flag": True, "tags": [text, ""]} for text in awkward]
    collection.upsert(awkward, np.arange(len(awkward))[:, None], metadata)
    assert contents(collection) == {id: ((row,), metadata[row]) for row, id in enumerate(awkward)}
    assert list(collection.search([0.0], len(awkward)).ids[0]) == awkward


@pytest.mark.parametrize("bad, phrases", [
    (item("x", [1.0] * 15), ['items[3] (id "x")', "15 values", "dimension 16"]),
    (item("x", ONES[:5] + [math.nan] + ONES[6:]), ["items[3]", "NaN at position 5"]),
    (item("x", [-math.inf] + ONES[1:]), ["items[3]", "-inf at position 0"]),
    (item("x", [2e15] + ONES[1:]), ["items[3]", "at most 1e15"]),
    (item(""), ["items[3]", "id of 0 bytes"]),
    (item("1"), ["items[3]", "same id as items[1]"]),
    (item("x", price=Value(double_value=math.nan)), ["items[3]", '"price"']),
    (item("x", price=Value()), ["items[3]", "no value"]),
])
def test_one_bad_item_is_named_and_nothing_is_written(collection, bad, phrases):
    collection.upsert(["0"], np.zeros((1, 16)))
    before = collection.describe()
    with fails(InvalidArgumentError, *phrases):
        call(collection, "UpsertItems", items=[item("0"), item("1"), item("2"), bad])
    assert contents(collection) == {"0": ((0,) * 16, {})}
    assert collection.describe() == before


def test_a_cosine_collection_refuses_zeros(client):
    collection = client.create_collection("zeros", 3, metric="cosine")
    with fails(InvalidArgumentError, "items[0]", "zeros"):
        collection.upsert(["a"], [[0, 0, 0]])
    with fails(InvalidArgumentError, "queries[0]", "zeros"):
        collection.search([0, 0, 0])


def test_an_unknown_collection_or_id_is_named(client, collection):
    collection.upsert(["a"], [ONES])
    for method, fields in {
        "Search": {"queries": [point("a"), point("b")]},
        "Compare": {"pairs": [{"a": point("a"), "b": point("b")}]},
        "Embed": {"points": [point("b")]},
        "GetItems": {"ids": ["a", "b"]},
        "DeleteItems": {"ids": ["a", "b"]},
    }.items():
        with fails(NotFoundError, 'item "b"', collection.name):
            call(collection, method, **fields)
        with fails(NotFoundError, 'no collection "absent"'):
            call(client.collection("absent"), method, **fields)
    assert collection.count() == 1
    assert collection.delete(["a", "b", "a"], missing_ok=True) == 1


def test_an_upsert_replaces_the_vector_and_the_metadata(collection):
    collection.upsert(["x", "y"], [[0] * 16, [5] * 16], [{"old": 1}, {}])
    assert collection.search([0] * 16, 1, include_metadata=True).metadata[0, 0] == {"old": 1}
    collection.upsert(["x"], [[9] * 16], [{"new": 2}])
    found = collection.search([0] * 16, 5, include_metadata=True)
    assert list(found.ids[0][:found.counts[0]]) == ["y", "x"]
    assert found.metadata[0, 1] == {"new": 2}
    assert found.distances[0, 1] == pytest.approx(36)
    assert (collection.count("old = 1"), collection.count("new = 2")) == (0, 1)


def test_a_filter_lists_counts_and_deletes(collection, data):
    data.load(collection, pairs=False)
    twos = sorted(id for id, label in zip(data.ids, data.labels) if label == 2)
    assert list(collection.items("label = 2").ids) == twos
    with fails(InvalidArgumentError, "either ids or a filter"):
        call(collection, "DeleteItems", filter="  ")
    assert collection.delete(filter="label = 2") == len(twos)
    assert searchable_ids(collection) == sorted(set(data.ids) - set(twos))


def test_pages_end_at_3_mib_and_miss_nothing(client):
    collection = client.create_collection("wide", 4096)
    ids = [f"{row:03}" for row in range(450)]
    collection.upsert(ids, np.random.default_rng(0).normal(size=(450, 4096)))
    for method, fields in ("ListItems", {"page_size": 10_000}), ("GetItems", {"ids": ids}):
        pages = list(client.pages(method, {"collection": "wide", **fields}))
        assert len(pages) == 3 and all(page.ByteSize() < 3.1 * 2**20 for page in pages)
        assert [each.id for page in pages for each in page.items] == ids
    client.delete_collection("wide")


def test_a_late_retry_does_not_undo_a_newer_write(collection):
    late = {"items": [item("a")], "request_id": "first"}
    reply = call(collection, "UpsertItems", **late)
    collection.delete(["a"])
    assert call(collection, "UpsertItems", **late) == reply
    assert collection.count() == 0


def test_a_failed_request_may_be_sent_again_under_its_id(collection):
    with fails(NotFoundError):
        call(collection, "DeleteItems", ids=["a"], request_id="same")
    collection.upsert(["a"], [ONES])
    assert call(collection, "DeleteItems", ids=["a"], request_id="same").deleted_count == 1
