import math

import numpy as np
import pytest
from nearbound import FailedPreconditionError, InvalidArgumentError, OutOfRangeError

from tests.server.helpers import QUICK, call, fails, point, random_model


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_model_0_scores_as_any_vector_database_would(client, data, metric):
    collection = data.load(client.create_collection(metric, data.dimension, metric=metric), pairs=False)
    items, queries = data.vectors.astype(float), data.queries.astype(float)
    if metric == "cosine":
        expected = 1 - queries @ items.T / np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(items, axis=1))
    else:
        expected = np.linalg.norm(queries[:, None] - items, axis=2)
    found = collection.search(data.queries, exact=True)
    assert found.model_version == 0 and found.probabilities is None
    assert (found.ids.astype(int) == np.argsort(expected, axis=1)[:, :10]).all()
    assert found.distances == pytest.approx(np.sort(expected, axis=1)[:, :10], rel=1e-4)
    collection.wait_until_indexed()
    assert np.mean(collection.search(data.queries).ids == found.ids) > 0.9


def test_search_compare_and_embed_agree_on_the_bounded_distance(collection, data):
    data.load(collection).train(options=QUICK, force=True)
    found = collection.search(ids=["0"], k=5, include_vectors=True)
    neighbors = list(found.ids[0])
    assert "0" not in neighbors
    assert (found.vectors[0] == data.vectors[found.ids[0].astype(int)]).all()

    phi = collection.embed(ids=["0", *neighbors]).vectors
    assert (phi[:1] == collection.embed(data.vectors[:1]).vectors).all()
    by_definition = np.sqrt(np.mean(np.tanh(np.abs(phi[1:] - phi[0]) / 2) ** 2, axis=1))
    assert found.distances[0] == pytest.approx(by_definition, rel=1e-4)
    assert (collection.compare(["0"] * 5, neighbors).distances == found.distances[0]).all()


def test_equal_distances_are_ordered_by_id(collection):
    ids = [f"{row:02}" for row in range(30)]
    collection.upsert(ids[::-1], np.ones((30, 16)))
    assert list(collection.search([0] * 16, 7).ids[0]) == ids[:7]


def test_a_distance_cut_off_is_tied_to_its_model(collection, data):
    data.load(collection, pairs=False)
    cut = float(collection.search(data.queries[0], exact=True).distances[0, 3])
    assert collection.search(data.queries[0], max_distance=cut, model_version=0).counts[0] == 4
    with fails(InvalidArgumentError, "max_distance needs the model_version"):
        call(collection, "Search", queries=[point("0")], max_distance=cut)
    collection.models.activate(random_model(collection, seed=1))
    with fails(FailedPreconditionError, "for model 0", "now serves model 1"):
        collection.search(data.queries[0], max_distance=cut, model_version=0)
    with fails(FailedPreconditionError, "not calibrated"):
        collection.search(data.queries[0], min_probability=0.5)


def test_a_preview_gives_what_the_model_would_and_changes_nothing(collection, data):
    version = random_model(data.load(collection, pairs=False), seed=2)
    collection.search(data.queries, preview_model_version=version)
    collection.delete(data.ids[:300])
    preview = collection.search(data.queries, preview_model_version=version)
    assert (preview.model_version, collection.search(data.queries).model_version) == (version, 0)
    collection.models.activate(version)
    assert (collection.search(data.queries, exact=True).ids == preview.ids).all()


@pytest.mark.parametrize("fields, phrase", [
    ({"k": 0}, "k is 0"),
    ({"recall": 0}, "recall is 0"),
    ({"recall": math.nan}, "recall is nan"),
    ({"min_probability": 1.5}, "min_probability is 1.5"),
    ({"max_distance": math.nan, "model_version": 0}, "max_distance is nan"),
    ({"filter": "price <"}, "filter"),
    ({"consistency_token": "stale"}, "token"),
    ({"queries": []}, "no queries"),
    ({"queries": [{}]}, "queries[0] has neither"),
    ({"queries": [point([1.0] * 16), point([1.0] * 3)]}, "queries[1] has a vector of 3 values"),
    ({"queries": [point([math.nan] * 16)]}, "queries[0] has NaN"),
])
def test_a_bad_search_names_its_fault(collection, fields, phrase):
    with fails(InvalidArgumentError, phrase):
        call(collection, "Search", **{"queries": [point([1.0] * 16)], **fields})


def test_a_reply_too_large_for_the_client_is_refused_with_the_remedy(client):
    collection = client.create_collection("large replies", 1024)
    collection.upsert(range(1500), np.random.default_rng(0).normal(size=(1500, 1024)),
                      [{"row": row, "text": "x" * 3000} for row in range(1500)])
    search = {"queries": [point("0")], "k": 1500}
    for details in {"include_vectors": True}, {"include_metadata": True}:
        with fails(OutOfRangeError, "4194304 bytes", "max_reply_bytes"):
            call(collection, "Search", **search, **details)
        assert call(collection, "Search", **search, **details, filter="row < 50").ByteSize() < 4 << 20
        [result] = call(collection, "Search", **search, **details, max_reply_bytes=8 << 20).results
        assert len(result.neighbors) == 1499
    client.delete_collection(collection.name)
