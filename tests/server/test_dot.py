"""Collections whose base metric is the dot product, against numpy."""

import uuid

import numpy as np
import pytest
from nearbound import InvalidArgumentError

from tests.server.helpers import fails

ITEMS, USERS, DIMENSION, USEFUL = 3000, 300, 16, 8


def vectors(count, seed):
    """Their lengths vary about tenfold."""
    random = np.random.default_rng(seed)
    return (random.normal(size=(count, DIMENSION)) * random.lognormal(sigma=0.4, size=(count, 1))).astype(np.float32)


STORED, JUDGES, QUERIES = vectors(ITEMS, 1), vectors(USERS, 2), vectors(100, 3)


def best(products, k=10):
    return np.argsort(-products, axis=1)[:, :k]


def likes(users, rows):
    """A user likes the 30 items of the greatest product in the first columns. The other columns mislead."""
    liked = best(users[:, :USEFUL] @ STORED[:, :USEFUL].T, 30)
    return (rows.astype(int)[:, :, None] == liked[:, None, :]).any(axis=2)


def assert_ranks_by(found, products):
    assert (found.ids.astype(int) == best(products)).all()
    np.testing.assert_allclose(found.distances, -np.take_along_axis(products, best(products), 1), rtol=1e-4)


@pytest.fixture
def shop(client):
    collection = client.create_collection(f"dot-{uuid.uuid4().hex[:8]}", DIMENSION, metric="dot")
    collection.upsert([str(row) for row in range(ITEMS)], STORED, {"lot": np.arange(ITEMS) % 4})
    collection.wait_until_indexed()
    yield collection
    client.delete_collection(collection.name)


def judge(shop):
    results = shop.search(JUDGES, exact=True).ids
    shop.judgements.add_pairs(np.repeat(JUDGES, 10, axis=0), results.ravel(), likes(JUDGES, results).ravel())


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_model_0_ranks_by_the_dot_product_at_any_scale(shop, scale):
    queries = QUERIES * np.float32(scale)
    products = queries @ STORED.T
    assert_ranks_by(shop.search(queries, exact=True), products)
    for text, allowed in ("", products), ("lot = 0", np.where(np.arange(ITEMS) % 4 == 0, products, -np.inf)):
        found = shop.search(queries, filter=text).ids.astype(int)
        assert (found[:, :, None] == best(allowed)[:, None, :]).any(axis=2).mean() >= 0.98
    bounded = shop.search(queries, 1000, exact=True, max_distance=-25 * scale, model_version=0)
    assert (bounded.counts == np.minimum((products >= 25 * scale).sum(axis=1), 1000)).all()


def test_the_other_calls_use_the_dot_product(shop):
    assert (shop.embed(QUERIES).vectors == QUERIES).all()
    ids = [str(row) for row in range(len(QUERIES))]
    products = (QUERIES * STORED[:len(QUERIES)]).sum(axis=1)
    np.testing.assert_allclose(shop.compare(QUERIES, ids).distances, -products, atol=1e-4)
    assert shop.models.evaluate(pairs=(QUERIES, ids, products > 0)).auc == 1
    asked = shop.judgements.suggest(50, vectors=True)
    assert len(asked) == 50
    np.testing.assert_allclose(asked.distances, -(asked.a.vectors * asked.b.vectors).sum(axis=1), atol=1e-4)


def test_an_imported_matrix_keeps_the_dot_product(shop):
    matrix = np.random.default_rng(4).normal(size=(DIMENSION, 5)).astype(np.float32)
    shop.models.activate(shop.models.import_matrix(matrix).version)
    assert_ranks_by(shop.search(QUERIES, exact=True), (QUERIES @ matrix) @ (STORED @ matrix).T)


def test_a_trained_model_goes_live_round_trips_and_rolls_back(shop, tmp_path):
    raw = shop.search(QUERIES, exact=True)
    judge(shop)
    job = shop.train().job
    assert job.activated and job.report.recipe.dot_product
    assert job.report.raw.histogram.start < 0
    learned = shop.search(QUERIES, exact=True)
    liked = likes(QUERIES, learned.ids)
    assert liked.mean() > likes(QUERIES, raw.ids).mean() + 0.1
    assert abs(learned.probabilities.mean() - liked.mean()) < 0.1
    assert (np.diff(learned.probabilities, axis=1) <= 0).all()
    compared = shop.compare(QUERIES, learned.ids[:, 3])
    np.testing.assert_allclose(compared.probabilities, learned.probabilities[:, 3], atol=0.02)

    shop.models.export_file(tmp_path / "model.safetensors")
    assert shop.models.roll_back().version == 0
    assert_ranks_by(shop.search(QUERIES, exact=True), QUERIES @ STORED.T)
    shop.models.activate(shop.models.import_file(tmp_path / "model.safetensors").version)
    assert (shop.search(QUERIES, exact=True).distances == learned.distances).all()


def test_a_bounded_model_that_loses_the_lengths_stays_out(shop):
    judge(shop)
    job = shop.train(options={"restriction": "sigmoid", "steps": 100}).job
    assert not job.activated and not job.report.recipe.dot_product
    assert shop.search(QUERIES).model_version == 0
    with fails(InvalidArgumentError, "dot product has no restriction"):
        shop.train(options={"restriction": "sigmoid", "dot_product": True})
