"""The job that finds duplicates, and its stored results."""

import numpy as np
import pytest
from nearbound import FailedPreconditionError, InvalidArgumentError, NotFoundError, TrainingError

from tests.server.helpers import call, fails, random_model, sql
from tests.support.system import wait_until

TWINS = 300


def catalogue(collection):
    """Items 2i and 2i + 1 are of two shops. Below 2 * TWINS they are one product, and the rest have no duplicate."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(4 * TWINS, 16))
    vectors[1:2 * TWINS:2] = vectors[:2 * TWINS:2] + 0.2 * random.normal(size=(TWINS, 16))
    collection.upsert(range(len(vectors)), vectors, {"shop": np.arange(len(vectors)) % 2})
    return collection


def judge_results(collection, items):
    found = collection.search(ids=items, k=3).ids.astype(int).ravel()
    queries = np.repeat(items, 3)
    collection.judgements.add_pairs(queries, found, (queries // 2 == found // 2) & (found < 2 * TWINS))


def on_line(collection, places, **fields):
    """Returns a function that finds the items at most about 1 apart."""
    vectors = np.zeros((len(places) + 2, 16))
    vectors[:, 0] = [*places.values(), 0, 1]
    collection.upsert(list(places), vectors[:-2], fields or None)
    distance = float(collection.compare(vectors[-2:-1], vectors[-1:]).distances[0])
    return lambda **options: collection.duplicates.find(max_distance=distance, model_version=0, **options)


def share_right(found):
    groups = {frozenset(map(int, group)) for group in found.groups()}
    twins = {frozenset((2 * i, 2 * i + 1)) for i in range(TWINS)}
    return len(groups & twins) / len(groups | twins)


@pytest.mark.parametrize("across", ["", "shop"])
def test_a_few_judged_results_are_enough_to_find_the_rest(collection, across):
    judge_results(catalogue(collection), np.arange(0, 4 * TWINS, 10))
    found = collection.duplicates.find(across=across)
    assert share_right(found) > 0.97
    assert (found.summary.item_count, found.summary.duplicate_count) == (4 * TWINS, len(found.ids))
    assert found.summary.fitted_pair_count > 100
    assert len(collection.duplicates.find(across=across, min_probability=0.001).ids) > len(found.ids)


def test_a_trained_model_brings_its_own_probabilities(collection):
    judge_results(catalogue(collection), np.arange(0, 4 * TWINS, 2))
    collection.train(force=True)
    found = collection.duplicates.find()
    assert share_right(found) > 0.9
    assert found.summary.fitted_pair_count == 0


def test_another_model_is_judged_only_by_pairs_that_it_cannot_have_learned(collection):
    judge_results(catalogue(collection), np.arange(0, 4 * TWINS, 2))
    judged = collection.describe().judgement_count
    collection.models.activate(collection.models.import_matrix(np.eye(16)).version)
    found = collection.duplicates.find()
    assert share_right(found) > 0.9
    assert 0.1 * judged < found.summary.fitted_pair_count < 0.3 * judged


def test_without_probabilities_it_says_what_it_needs(collection):
    with fails(FailedPreconditionError, "no probabilities", "Judge the nearest results", "max_distance"):
        catalogue(collection).duplicates.find()
    collection.judgements.add_pairs(range(0, 200, 2), range(1, 200, 2), [True] * 100)
    with fails(TrainingError, "no probabilities", "25 answers of each kind"):
        collection.duplicates.find()


def test_matches_neither_chain_nor_join_what_was_judged_dissimilar(collection):
    find = on_line(collection, {"a": 0, "b": 0.8, "c": 1.7, "d": 2.5, "x": 10, "y": 10.1, "z": 10.3, "lone": 20})
    assert find().groups() == [["a", "b"], ["c", "d"], ["x", "y", "z"]]
    collection.judgements.add_pairs(["x", "lone"], ["z", "z"], [False, True])
    assert find().groups() == [["a", "b"], ["c", "d"], ["lone", "z"], ["x", "y"]]


def test_across_pairs_only_items_that_differ_in_the_field(collection):
    find = on_line(collection, {"a": 0, "b": 0.1, "c": 5, "d": 5.1, "e": 5.2}, shop=["x", "x", "x", "y", None])
    assert find(across="shop").groups() == [["c", "d"]]
    with fails(InvalidArgumentError, "Shop", "shop"):
        find(across="Shop")


@pytest.mark.parametrize("copies, crowded", [(1, 0), (2, 0), (12, 0), (60, 0), (300, 300)])
def test_many_copies_make_one_cluster(collection, copies, crowded):
    found = on_line(collection, {f"{id:03}": 0 for id in range(copies)} | {"other": 9})()
    assert [len(group) for group in found.groups()] == [copies] * (copies > 1)
    assert found.summary.crowded_count == crowded


def test_an_empty_collection_has_none(collection):
    assert collection.duplicates.find(max_distance=1, model_version=0).groups() == []


def test_results_come_in_pages_without_deleted_items_and_the_newest_three_stay(collection):
    with fails(NotFoundError, "no stored duplicates"):
        collection.duplicates.get()
    find = on_line(collection, {"a": 0, "b": 0, "c": 0, "x": 5, "y": 5})
    first = find()
    pages = collection._pages("ListDuplicates", page_size=2)
    assert ["".join(each.id for each in page.duplicates) for page in pages] == ["ab", "cx", "y"]
    collection.delete(["b", "x"])
    assert collection.duplicates.get().groups() == [["a", "c"]]
    assert "2 clusters" in repr(collection.jobs.get(first.job))

    newest = [find().job for _ in range(3)]
    assert [collection.duplicates.get(job).job for job in (*newest, 0)] == [*newest, newest[-1]]
    with fails(NotFoundError, "newest 3"):
        collection.duplicates.get(first.job)


def test_bad_requests_are_refused_by_name(collection):
    for fields, phrase in [({"min_probability": 0}, "above 0"), ({"min_probability": float("nan")}, "above 0"),
                           ({"max_distance": 1}, "model_version"),
                           ({"max_distance": -1, "model_version": 0}, "0 or more"),
                           ({"max_distance": 1, "min_probability": 1}, "Give one")]:
        with fails(InvalidArgumentError, phrase):
            call(collection, "FindDuplicates", **fields)
    with fails(InvalidArgumentError, "page_token"):
        call(collection, "ListDuplicates", page_token="7")
    catalogue(collection).models.activate(random_model(collection, seed=0))
    with fails(FailedPreconditionError, "model 0", "serves model 1"):
        collection.duplicates.find(max_distance=1, model_version=0)


def test_a_job_waits_through_a_restart_for_a_server_that_runs_jobs(start_server, store):
    server = start_server("--role", "serve", **store)
    collection = server.client.create_collection("items", 16)
    collection.upsert(["a", "b"], np.ones((2, 16)))
    job = collection.duplicates.start(max_distance=0, model_version=0)
    with fails(FailedPreconditionError, "has not ended"):
        collection.duplicates.get(job.id)
    server.flags = []
    collection = server.restart().client.collection("items")
    collection.jobs.wait(job.id)
    assert server.restart().client.collection("items").duplicates.get().groups() == [["a", "b"]]


def test_deleted_items_and_collections_leave_the_stored_results(start_server):
    server = start_server("--retention", 1)
    collection = server.client.create_collection("items", 16)
    on_line(collection, {"a": 0, "b": 0, "c": 0})()
    collection.delete(["a"])
    wait_until(lambda: sql(server, "SELECT count(*) FROM duplicates") == [(2,)])
    server.client.delete_collection("items")
    wait_until(lambda: sql(server, "SELECT 1 FROM duplicates UNION SELECT 1 FROM duplicate_results") == [])
