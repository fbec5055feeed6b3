"""Jobs and models, as users meet them. tests/training tests the learner itself."""

import json

import numpy as np
import pytest
from nearbound import FailedPreconditionError, InvalidArgumentError, NotFoundError, TrainingError, messages

from tests.server.helpers import ENDLESS, QUICK, call, fails, random_model
from tests.support.system import wait_until

Job = messages.Job


def state_of(collection, job):
    return collection.jobs.get(job.id).job.state


def test_training_improves_search_and_rollback_undoes_it(collection, data):
    raw = data.load(collection).search(data.queries, exact=True)
    job = collection.train().job
    assert (job.state, job.activated, job.model_version) == (Job.SUCCEEDED, True, 1)
    learned = collection.search(data.queries)
    assert learned.model_version == 1
    assert data.precision(learned.ids) > data.precision(raw.ids) + 0.3
    assert 0 <= learned.distances.min() and learned.distances.max() <= 1
    assert collection.models.get().report == job.report

    wide = collection.search(data.queries, 1000)
    likely = collection.search(data.queries, 1000, min_probability=0.5)
    assert (likely.counts == (wide.probabilities >= 0.5).sum(axis=1)).all()
    assert 0 < likely.counts.mean() < 1000

    assert collection.models.roll_back().version == 0
    assert (collection.search(data.queries, exact=True).ids == raw.ids).all()


def test_too_few_pairs_are_refused_and_change_nothing(collection, data):
    data.load(collection, pairs=False).judgements.add_pairs(["1", "2"], ["3", "4"], [True, False])
    before = collection.describe()
    with fails(FailedPreconditionError, "2"):
        collection.train()
    assert collection.describe() == before
    assert list(collection.jobs.list()) == []


def test_bad_settings_are_named(collection, data):
    data.load(collection)
    with fails(InvalidArgumentError, "p"):
        call(collection, "Train", options={"p": 3})
    with fails(TrainingError, 'field "Label"'):
        collection.train(label_field="Label")


def test_a_model_without_merit_is_kept_but_goes_live_only_by_force(collection, data):
    data.load(collection, pairs=False)
    shuffled = np.random.default_rng(0).permutation(data.pairs["similar"])
    collection.judgements.add_pairs({**data.pairs, "similar": shuffled})
    job = collection.train(options=QUICK).job
    assert (job.state, job.activated, job.model_version) == (Job.SUCCEEDED, False, 1)
    assert job.report.explanation and collection.describe().model_version == 0
    assert collection.train(options=QUICK, force=True).job.activated
    assert [(model.version, model.live) for model in collection.models.list()] == [(0, False), (1, False), (2, True)]


def test_judgements_on_deleted_or_changed_items_are_skipped_and_counted(collection, data):
    data.load(collection)
    deleted, changed, retagged = list(dict.fromkeys(data.pairs["a"]))[:3]
    collection.delete([deleted])
    collection.upsert([changed, retagged], [data.vectors[int(changed)] + 1, data.vectors[int(retagged)]])
    expected = sum(bool({a, b} & {deleted, changed}) for a, b in zip(data.pairs["a"], data.pairs["b"]))
    assert collection.train(options=QUICK).job.report.counts.skipped_judgements == expected


def test_labels_and_inline_queries_are_supervision_too(collection, data):
    raw = data.load(collection, pairs=False).search(data.queries, exact=True)
    for query, label, ids in zip(data.queries, data.query_labels, raw.ids):
        collection.judgements.add_pairs(np.tile(query, (10, 1)), list(ids), data.labels[ids.astype(int)] == label)
    assert collection.train(options=QUICK).job.report.counts.pairs == 1000
    assert collection.train(label_field="label", options=QUICK).job.report.counts.labelled_items == 1000


def test_jobs_run_in_turn_and_can_be_cancelled(collection, data):
    data.load(collection)
    endless, waiting, last = (collection.train(options=options, wait=False).job for options in (ENDLESS, QUICK, QUICK))
    wait_until(lambda: state_of(collection, endless) == Job.RUNNING)
    assert state_of(collection, waiting) == Job.QUEUED
    for job in waiting, endless:
        assert collection.jobs.cancel(job.id).job.state == Job.CANCELLED
    assert collection.jobs.wait(last.id).job.model_version == 1
    assert collection.jobs.cancel(last.id).job.state == Job.SUCCEEDED
    assert [each.job.id for each in collection.jobs.list()] == [3, 2, 1]


def test_a_retried_train_starts_one_job(collection, data):
    data.load(collection)
    replies = [call(collection, "Train", options={"steps": 20}, request_id="once") for _ in range(2)]
    assert replies[0] == replies[1]
    assert len(list(collection.jobs.list())) == 1


def test_an_activation_outranks_a_job_and_pauses_automatic_training(collection, data):
    data.load(collection)
    job = collection.train(options=ENDLESS, force=True, wait=False).job
    wait_until(lambda: state_of(collection, job) == Job.RUNNING)
    collection.train_automatically(100, options=QUICK)
    collection.models.activate(random_model(collection, seed=0))
    with fails(TrainingError, "activated model 1"):
        collection.jobs.wait(job.id)

    collection.judgements.add_pairs({**data.pairs, "similar": [1 - label for label in data.pairs["similar"]]})
    collection.judgements.add_pairs(data.pairs)
    state = collection.describe()
    assert state.auto_training_paused and state.new_judgement_count > 100
    # A job on another collection shows that the trainer has looked at this one and passed.
    other = data.create(collection._connection, f"{collection.name}-other")
    other.train(options=QUICK)
    assert len(list(collection.jobs.list())) == 1

    collection.resume_automatic_training()
    wait_until(lambda: collection.describe().model_version == 2)
    assert collection.jobs.get(2).job.automatic


def test_automatic_training_waits_for_enough_new_judgements(collection, data):
    data.load(collection, pairs=False).train_automatically(1500, options=QUICK)
    for part in slice(0, 1000), slice(1000, None):
        assert list(collection.jobs.list()) == []
        collection.judgements.add_pairs({name: column[part] for name, column in data.pairs.items()})
    wait_until(lambda: collection.describe().model_version == 1)
    assert collection.describe().new_judgement_count == 0


def test_a_model_is_stale_once_the_collection_has_grown_fourfold(collection, data):
    data.load(collection).train(options=QUICK, force=True)
    more = np.random.default_rng(0).normal(size=(3000, data.dimension))
    collection.upsert([f"new-{row}" for row in range(2999)], more[:-1])
    assert not collection.describe().model_stale
    collection.upsert(["last"], more[-1:])
    assert collection.describe().model_stale


def test_old_models_are_pruned_but_never_those_for_rollback(collection):
    with fails(FailedPreconditionError, "none to roll back to"):
        collection.models.roll_back()
    for seed in range(25):
        version = random_model(collection, seed)
        if version in (2, 3):
            collection.models.activate(version)
    assert [model.version for model in collection.models.list()] == [0, 2, 3, *range(6, 26)]
    for protected in 0, 2, 3:
        with fails(FailedPreconditionError, "kept for rollback"):
            collection.models.delete(protected)
    collection.models.delete(25)
    with fails(NotFoundError, "no model 25"):
        collection.models.activate(25)
    assert random_model(collection, 0) == 26


def test_numpy_reads_an_exported_model_and_an_import_restores_it(collection, tmp_path):
    matrix = np.random.default_rng(0).normal(size=(16, 4)).astype("f4")
    collection.models.activate(collection.models.import_matrix(matrix).version)
    collection.models.export_file(tmp_path / "model")
    raw = (tmp_path / "model").read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    entry = json.loads(raw[8:start])["weights"]
    assert (np.frombuffer(raw[start:][slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"]) == matrix).all()

    collection.models.activate(collection.models.import_file(tmp_path / "model").version)
    embedded = collection.embed(np.eye(16))
    assert embedded.model_version == 2 and (embedded.vectors == matrix).all()

    with fails(InvalidArgumentError, "vectors of 3 values", "vectors of 16"):
        collection.models.import_matrix(np.ones((3, 2)))
    with fails(InvalidArgumentError, "weights"):
        call(collection, "ImportModel", matrix={"rows": [{"values": [float("nan")]}] * 16})
    with fails(InvalidArgumentError, "model"):
        call(collection, "ImportModel", file=raw[:-3])


def test_evaluation_agrees_with_searching_by_hand(collection, data):
    data.load(collection, pairs=False)
    version = collection.models.import_matrix(np.eye(16)[:, :4]).version
    for model in 0, version:
        by_hand = data.precision(collection.search(data.queries, preview_model_version=model).ids)
        scores = collection.models.evaluate(model, label_field="label", queries=data.queries, labels=data.query_labels,
                                            pairs=data.pairs)
        assert scores.precision_at_k == pytest.approx(by_hand)
    assert scores.auc > 0.9
    assert collection.models.evaluate(version, label_field="label").query_count == 1000
    with fails(FailedPreconditionError, 'field "absent"'):
        collection.models.evaluate(label_field="absent")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_an_imported_matrix_gives_its_own_neighbors_at_any_scale(client, metric):
    random = np.random.default_rng(0)
    vectors, queries = (10 * random.normal(size=(rows, 16)) for rows in (500, 20))
    collection = client.create_collection(f"own-matrix-{metric}", 16, metric=metric)
    collection.upsert(range(500), vectors)
    for matrix in np.eye(16), 100 * random.normal(size=(16, 6)):
        collection.models.activate(collection.models.import_matrix(matrix).version)
        items, asked = vectors @ matrix, queries @ matrix
        if metric == "cosine":
            items, asked = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (items, asked))
        expected = np.linalg.norm(asked[:, None] - items, axis=2).argsort(axis=1)[:, :10]
        assert (collection.search(queries, exact=True).ids.astype(int) == expected).all()


def test_a_probability_is_the_same_for_any_k_filter_or_call(collection, data):
    assert data.load(collection).train(options=QUICK).activated
    query = data.queries[0]
    found = collection.search(query, 1000, exact=True)
    chances = dict(zip(found.ids[0], found.probabilities[0]))
    assert (np.diff(found.probabilities[0]) <= 0).all() and found.probabilities[0, -1] < 0.05
    cut_off = {"max_distance": found.distances[0, 3], "model_version": 1}
    for options in {"k": 1}, {"k": 10}, {"k": 100}, {"filter": "label = 3"}, cut_off:
        narrow = collection.search(query, **options)
        ids = narrow.ids[0, :narrow.counts[0]]
        assert len(ids) == options.get("k", 4 if options is cut_off else 10)
        assert narrow.probabilities[0, :len(ids)] == pytest.approx([chances[id] for id in ids], abs=1e-4)
    ids = list(found.ids[0, ::37])
    compared = collection.compare(np.tile(query, (len(ids), 1)), ids).probabilities
    assert compared == pytest.approx([chances[id] for id in ids], abs=1e-4)
    assert collection.compare(["5"], ["5"]).probabilities[0] == 1


def test_a_job_that_is_cancelled_or_fails_leaves_the_new_judgements_counted(collection, data):
    count = data.load(collection).describe().new_judgement_count
    job = collection.train(options=ENDLESS, wait=False).job
    wait_until(lambda: state_of(collection, job) == Job.RUNNING)
    collection.jobs.cancel(job.id)
    assert collection.describe().new_judgement_count == count

    collection.train_automatically(100, label_field="absent", options=QUICK)
    wait_until(lambda: [each.state for each in collection.jobs.list()] == ["failed", "cancelled"])
    assert collection.describe().new_judgement_count == count
    # A job on another collection shows that the trainer has looked at this one, and does not repeat the failure.
    data.create(collection._connection, f"{collection.name}-other").train(options=QUICK)
    assert len(list(collection.jobs.list())) == 2

    assert collection.train_automatically(100, label_field="").auto_training.options.steps == QUICK["steps"]
    wait_until(lambda: collection.describe().model_version == 1)
    assert collection.describe().new_judgement_count == 0


def test_an_update_names_a_field_that_does_not_exist(collection):
    with fails(InvalidArgumentError, "options.speed"):
        call(collection, "UpdateCollection", auto_training_fields=["options.speed"])


def test_any_models_are_scored_on_one_held_out_set(collection, data):
    data.load(collection, pairs=False)
    with fails(FailedPreconditionError, "nothing to score"):
        collection.models.score()
    imported = collection.models.import_matrix(np.eye(16)[:, :4]).version
    trained = collection.train(label_field="label", options=QUICK).model_version
    scores = collection.models.score()
    assert (scores.measure, scores.live_version) == (messages.MEASURE_NDCG, trained)
    assert [model.version for model in scores.models] == [0, imported, trained]
    for model in scores.models:
        by_hand = data.precision(collection.search(data.queries, preview_model_version=model.version).ids)
        assert model.score.value == pytest.approx(by_hand, abs=0.07)
    assert scores.models[0].gain.high < 0
    assert list(collection.models.score([imported]).models) == [scores.models[1]]
    with fails(NotFoundError, "no model 9"):
        collection.models.score([9])


def test_a_label_field_of_distinct_values_is_refused_as_such(collection, data):
    collection.upsert(data.ids, data.vectors, {"sku": [f"sku-{id}" for id in data.ids]})
    with fails(TrainingError, "nearly all distinct"):
        collection.train(label_field="sku")
