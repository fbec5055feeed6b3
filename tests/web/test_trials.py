"""Trials in the console, in headless Chromium against a real server."""

from tests.python.trials import import_better_model, judge_too_few_queries, same_class, wait_for_winner


def test_labelling_counts_for_a_trial_that_starts_while_the_tab_is_open(console, server, collection, data):
    data.load(collection, pairs=False)
    console.open(server, collection.name, "/label")
    console.expect("#purpose", "learn most from")
    console.expect(".pair")
    collection.trials.start(import_better_model(collection, data))
    console.expect("#trial", "Model 1 is on trial against model 0")
    console.press("s")
    console.expect("#purpose", "settle the trial")
    for _ in range(6):
        assert "odel" not in console.read("#stage", "innerHTML")[0]
        console.press("ny"[same_class(data, *console.read(".pair .id"))])
    assert sorted(each.model_version for each in collection.judgements.list()) == [0, 0, 0, 1, 1, 1]
    tally = collection.trials.get().judged
    assert tally.wins + tally.losses + tally.ties == 3
    console.expect("#trial", f"{tally.wins} won, {tally.losses} lost, {tally.ties} tied")
    console.screenshot("label-trial")

    collection.trials.stop()
    console.expect("#trial", "Trial stopped")
    console.press("s")
    console.expect("#purpose", "learn most from")


def test_the_models_and_train_tabs_follow_a_trial_to_its_winner(console, server, collection, data):
    data.load(collection, pairs=False)
    collection.trials.start(import_better_model(collection, data))
    console.open(server, collection.name, "/train")
    console.expect("#trial", "On trial")
    console.click("#tab-models")
    console.expect("td .badge", "On trial")

    queue = collection.judgements.suggest(200)
    collection.judgements.answer(queue, [same_class(data, a, b) for a, b in zip(queue.a.ids, queue.b.ids)])
    wait_for_winner(collection)
    console.expect("#live-model", "Model 1")
    console.expect("td .badge", "Won its trial")
    console.expect("#trial", "Model 1 beat model 0")
    console.screenshot("models-trial")

    console.click("#tab-train")
    console.expect("#job-state", "Went live")
    console.expect(".notice.good", "Model 1 beat model 0")
    console.expect("td", "1 (trial)")
    assert console.read(".notice.bad") == []


def test_a_trained_model_is_shown_as_on_trial(console, server, collection, data):
    judge_too_few_queries(data.load(collection, pairs=False), data)
    collection.train(options={"steps": 50})
    console.open(server, collection.name, "/train")
    console.expect("#job-state", "Went on trial")
    console.expect("#trial", "Model 1 is on trial")
    console.screenshot("train-trial")

    collection.trials.start(import_better_model(collection, data))
    console.click("#see-report")
    console.expect("#trial", "Model 2 is on trial")
    console.expect(".notice", collection.models.get(1).trial.explanation)
