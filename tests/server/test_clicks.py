"""Training on the feedback log, with simulated clicks. tests/training tests the click model itself."""

import numpy as np
from nearbound import TrainingError

from tests.server.helpers import QUICK, fails


def click(collection, data, queries, labels, times=3):
    """Logs searches for ids or vectors, whose results are examined with a chance of 1 / rank. Returns the clicks."""
    found = collection.search(**{"ids" if isinstance(queries, list) else "vectors": queries})
    matches = data.labels[found.ids.astype(int)] == labels[:, None]
    chances = np.where(matches, 0.8, 0.1) / np.arange(1, 11)
    clicks = np.random.default_rng(0).random((times, *matches.shape)) < chances
    for clicked in clicks:
        collection.feedback.add(queries, found, clicked)
    return clicks


def test_clicks_alone_train_a_model_that_goes_live(collection, data):
    raw = data.precision(data.load(collection, pairs=False).search(data.queries).ids)
    clicks = click(collection, data, data.ids, data.labels)
    job = collection.train().job
    assert job.activated, job.report.explanation
    assert (job.report.counts.searches, job.report.counts.clicks) == (3000, clicks.sum())
    assert 0 < job.report.counts.stray_clicks < clicks.sum() / 2
    assert data.precision(collection.search(data.queries).ids) > raw + 0.3
    assert not collection.models.get().summary.calibrated

    gains = {model.version: model.gain for model in collection.models.score().models}
    assert gains[0].high < 0 == gains[1].value


def test_a_log_of_few_queries_leaves_the_verdict_to_a_trial(collection, data):
    click(data.load(collection, pairs=False), data, data.queries, data.query_labels, times=20)
    training = collection.train()
    assert training.job.report.gain.low > 0.01 and training.on_trial and not training.activated


def test_searches_mix_with_judgements_and_outlive_deleted_items(collection, data):
    data.load(collection)
    click(collection, data, data.queries, data.query_labels)
    click(collection, data, data.ids[:100], data.labels[:100], times=1)
    collection.feedback.add(["nobody", "50"], [["1"], ["nothing", "2"]], [["1"], ["nothing"]])
    collection.delete(data.ids[:10])
    counts = collection.train(options=QUICK).job.report.counts
    assert counts.searches == 300 + 90 + 1
    assert counts.pairs > 1000


def test_searches_without_clicks_are_too_little_to_train_on(collection, data):
    found = data.load(collection, pairs=False).search(data.queries)
    collection.feedback.add(data.queries, found, np.zeros(found.ids.shape, bool))
    with fails(TrainingError, "too few clicks", "100 searches"):
        collection.train()
