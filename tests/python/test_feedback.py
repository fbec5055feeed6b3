"""Clicks, judges and trials through the client, against a real server."""

import numpy as np
import pandas as pd
import pytest

import nearbound
from nearbound import batches, messages
from tests.python.trials import (
    import_better_model, judge_too_few_queries, same_class, wait_for_interleaving, wait_for_winner)


@pytest.fixture
def items(collection, data):
    return data.load(collection, pairs=False)


@pytest.fixture
def sent(items, monkeypatch):
    """Every Feedback that goes to the server, as (query, shown, clicked, model version or None)."""
    searches = []
    call = items._connection.call

    def record(method, request):
        if method == "AddFeedback":
            searches.extend((each.query.id or each.query.vector.values[:], each.shown[:], each.clicked[:],
                             each.model_version if each.HasField("model_version") else None)
                            for each in request.feedback)
        return call(method, request)

    monkeypatch.setattr(items._connection, "call", record)
    return searches


@pytest.mark.parametrize("shown, clicked", [
    ([["7", "3"], ["4"]], [["3"], []]),
    ([(7, 3), (4,)], [{3}, ()]),
    (np.array([["7", "3"], ["4", None]]), np.array([[False, True], [False, False]])),
    (pd.Series([np.array([7, 3]), np.array([4])], index=[9, 8]), pd.Series([[3, 3], None], index=[9, 8])),
    (pd.DataFrame({"first": ["7", "4"], "second": ["3", np.nan]}), pd.Series(["3", np.nan])),
])
def test_every_form_of_results_and_clicks_means_the_same(items, sent, shown, clicked):
    assert items.feedback.add([1, "2"], shown, clicked).added_count == 2
    assert sent == [("1", ["7", "3"], ["3"], None), ("2", ["4"], [], None)]


def test_one_search_needs_no_nesting(items, sent):
    items.feedback.add("1", ["7", "3"], "3")
    items.feedback.add("1", ["7", "3"], [], model_version=0)
    assert sent == [("1", ["7", "3"], ["3"], None), ("1", ["7", "3"], [], 0)]


def test_a_result_brings_its_model_and_drops_its_padding(items, sent, data):
    found = items.search(data.queries[:1], filter="id IN ('5', '6')")
    items.models.activate(import_better_model(items, data))
    items.feedback.add(data.queries[:1], found, found.ids == "6")
    assert sent == [(data.queries[0].tolist(), found.ids[0, :2].tolist(), ["6"], 0)]
    assert items.feedback.add([1], items.search(ids=1, filter="label = 99"), [[]]).added_count == 0


@pytest.mark.parametrize("arguments, message", [
    (dict(shown=[[1], [2, 2]]), r"shown\[1\] has '2' twice"),
    (dict(shown=[[1], range(101)]), r"shown\[1\] has 101 ids"),
    (dict(shown=[[1], [2.0]]), r"shown\[1\]\[0\] is 2.0"),
    (dict(shown=[[1]]), "queries has 2, shown has 1"),
    (dict(clicked=[[], [0]]), r"clicked\[1\] has '0', which that search did not show"),
    (dict(clicked=[[], [True]]), r"clicked\[1\] has 1 flags for 2 results"),
    (dict(model_version=[0, 0.5]), "model_version is 0.5 in row 1"),
    (dict(trial_tokens="abc"), "one token for 2 searches"),
    (dict(trial_tokens=["abc"]), "one for each of 2 rows"),
])
def test_a_fault_in_any_search_sends_none(items, sent, arguments, message):
    with pytest.raises(nearbound.InvalidArgumentError, match=message):
        items.feedback.add([1, 2], **{"shown": [[1], [2, 3]], "clicked": [[], []], **arguments})
    assert sent == []


def test_many_searches_go_in_batches_and_can_be_cleared(items):
    count = batches.BATCH_ROWS + 1
    shown = np.tile(np.arange(10), (count, 1))
    assert items.feedback.add(np.arange(count) % 1000, shown, shown == 3).added_count == count
    assert items.describe().feedback_count == count
    assert items.feedback.clear() == count and items.describe().feedback_count == 0


def test_judgements_are_kept_listed_and_deleted_by_judge(items, data):
    def listed(**options):
        return sorted((each.judge, each.pair.b.id) for each in items.judgements.list(**options))

    items.judgements.add_pairs([1, 1, 3], [2, 2, 4], [True, False, True], judge=["kim", "lee", None])
    items.judgements.add_pairs(data.queries[:1], [5], True, judge="kim")
    assert listed(point=2) == [("kim", "2"), ("lee", "2")]
    assert listed(point=data.queries[0]) == [("kim", "5")]
    assert listed(judge="") == [("", "4")]
    with pytest.raises(nearbound.NotFoundError):
        items.judgements.delete_pairs([1], [2])
    assert items.judgements.delete_pairs([1], [2], judge="kim") == 1
    assert listed(point="1") == [("lee", "2")]
    items.judgements.add_triplets([1], [2], [3], judge="max")
    assert [each.triplet.farther.id for each in items.judgements.list(judge="max")] == ["3"]


def test_a_trial_starts_and_stops(items, data):
    assert items.trials.get() is None and not items.judgements.suggest(2).for_trial
    assert items.search(ids=[1, 2], interleave=True).trial_tokens == ["", ""]
    items.models.activate(import_better_model(items, data))
    trial = items.trials.start()
    assert (trial.candidate_version, trial.live_version, items.trials.get().state) == (0, 1, trial.RUNNING)
    ordinary = items.judgements.suggest(4, ignore_trial=True)
    assert not ordinary.for_trial and ordinary.model_versions.tolist() == [1] * 4
    assert items.trials.stop().state == items.trials.get().state == trial.STOPPED


def test_answers_to_suggestions_settle_a_trial(items, data):
    items.trials.start(import_better_model(items, data))
    queue = items.judgements.suggest(200)
    assert queue.for_trial and sorted(queue.to_frame().model_version) == [0] * 100 + [1] * 100
    answers = [same_class(data, a, b) for a, b in zip(queue.a.ids, queue.b.ids)]
    assert items.judgements.answer(queue, [None, np.nan, *answers[2:]], judge="kim").added_count == 198
    trial = items.trials.get()
    assert trial.state == messages.ModelTrial.WON
    assert trial.judged.wins + trial.judged.losses + trial.judged.ties == 99

    job = wait_for_winner(items)
    assert job.activated and job.report is None
    for shown in repr(job), job._repr_html_():
        assert "model 1 won its trial and went live" in shown and trial.explanation in shown


def test_clicks_on_interleaved_results_settle_a_trial(items, data):
    items.trials.start(import_better_model(items, data))
    wait_for_interleaving(items)
    found = items.search(ids=range(300), interleave=True)
    assert len(set(found.trial_tokens)) == 300 and not any(items.search(ids=[1]).trial_tokens)
    clicked = data.labels[found.ids.astype(int)] == data.labels[:300, None]
    assert items.feedback.add(range(300), found, clicked).trial_count == 300
    assert wait_for_winner(items).model_version == items.describe().model_version == 1
    assert items.feedback.add(range(300), found, clicked).replaced_count == 300


def test_a_training_says_that_its_model_went_on_trial(items, data):
    judge_too_few_queries(items, data)
    training = items.train(options={"steps": 50})
    assert training.on_trial and not training.activated and "model 1 went on trial" in repr(training)
