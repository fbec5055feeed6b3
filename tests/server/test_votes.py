"""Judges, and what becomes of judgements when their items change."""

import random

import numpy as np
import pytest
from nearbound import InvalidArgumentError, NearboundError

from tests.server.helpers import QUICK, call, fails, pair, point


def judge(collection, name, *judgements):
    return call(collection, "AddJudgements", judgements=[{**each, "judge": name} for each in judgements])


def listed(collection, **fields):
    return call(collection, "ListJudgements", page_size=10_000, **fields).judgements


def finds_something_similar(collection):
    """Whether training takes any of the pairs to be similar."""
    try:
        return collection.train(options={**QUICK, "steps": 1}).job.HasField("report")
    except NearboundError as error:
        assert "nothing is known to be similar" in str(error)
    return False


def test_judges_vote_and_each_ones_latest_answer_stands(collection, data):
    collection.upsert(range(60), data.vectors[:60])

    def answers(similar, swapped=False):
        return [pair(*(str(2 * i), str(2 * i + 1))[::-1 if swapped else 1], similar) for i in range(30)]

    for number in range(9):
        judge(collection, f"judge {number}", *answers(True, swapped=number % 2))
    assert judge(collection, "dissenter", *answers(False)).added_count == 30
    assert collection.describe().judgement_count == 300 and finds_something_similar(collection)
    assert collection.jobs.get(1).job.report.counts.pairs == 30

    for number in range(4):
        assert judge(collection, f"judge {number}", *answers(False)).reversed_count == 30
    assert not finds_something_similar(collection)  # Five to five, and the latest says no.
    call(collection, "DeleteJudgements", judgements=[{**each, "judge": "dissenter"} for each in answers(False)])
    assert finds_something_similar(collection)


def test_judgements_are_read_back_by_their_query_or_their_judge(collection, data):
    collection.upsert(list("abc"), data.vectors[:3])
    query, other = (point(data.queries[row].tolist()) for row in (0, 1))
    judge(collection, "ann", pair("a", "b"), {"pair": {"a": query, "b": point("b"), "similar": False}})
    judge(collection, "", pair("b", "a"), {"triplet": {"anchor": other, "nearer": point("b"), "farther": point("c")}})
    counts = [len(listed(collection, **fields)) for fields in (
        {}, {"point": point("a")}, {"point": point("b")}, {"point": point("c")}, {"point": point("z")},
        {"point": query}, {"judge": "ann"}, {"judge": ""}, {"point": point("a"), "judge": "ann"})]
    assert counts == [4, 2, 4, 1, 0, 1, 2, 2, 1]
    first = call(collection, "ListJudgements", point=point("b"), page_size=3)
    assert len(listed(collection, point=point("b"), page_token=first.next_page_token)) == 1
    assert all(each.time >= collection.describe().create_time for each in first.judgements)
    with fails(InvalidArgumentError, "judge of 129 bytes"):
        judge(collection, "x" * 129, pair("a", "b"))


@pytest.mark.parametrize("change", [lambda vectors: np.nextafter(vectors, np.inf),
                                    lambda vectors: vectors.astype(np.float16)], ids=["last bit", "half floats"])
def test_judgements_survive_a_harmless_change(collection, data, change):
    data.load(collection)
    collection.upsert(data.ids, change(data.vectors.astype(np.float32)))
    assert collection.describe().void_judgement_count == 0
    assert collection.train(options={**QUICK, "steps": 1}).job.report.counts.skipped_judgements == 0


def test_a_large_value_hides_no_change_of_the_others(client):
    collection = client.create_collection("years", 3)
    collection.upsert(["a", "b"], [[2020, 1, 0], [2020, 2, 0]])
    judge(collection, "", pair("a", "b"))
    collection.upsert(["a"], [[2020, 9, 8]])
    assert collection.describe().void_judgement_count == 1


def test_void_judgements_are_counted_through_any_writes_and_a_backup(collection, client, data, tmp_path):
    chance = random.Random(0)
    ids = [str(row) for row in range(12)]
    held, judged = {}, {}

    def write(some, variant):
        rows = [int(id) + 12 * variant for id in some]
        collection.upsert(some, data.vectors[rows])
        held.update(dict.fromkeys(some, variant))

    write(ids, 0)
    for _ in range(80):
        some = chance.sample(ids, 3)
        action = chance.choice(["judge", "judge", "judge", "write", "write", "delete", "withdraw"])
        if action == "judge" and held.keys() >= set(some):
            judge(collection, "", {"triplet": dict(zip(("anchor", "nearer", "farther"), map(point, some)))})
            judged[some[0], frozenset(some)] = {id: held[id] for id in some}
        elif action == "write":
            write(some, chance.randrange(2))
        elif action == "delete":
            collection.delete(some[0], missing_ok=True)
            held.pop(some[0], None)
        elif action == "withdraw" and judged:
            triplet = (each := listed(collection)[0]).triplet
            call(collection, "DeleteJudgements", ids=[each.id])
            del judged[triplet.anchor.id, frozenset(end.id for _, end in triplet.ListFields())]
        void = sum(not then.items() <= held.items() for then in judged.values())
        assert collection.describe().void_judgement_count == sum(each.is_void for each in listed(collection)) == void
    collection.backup(tmp_path / "backup")
    restored = client.restore(tmp_path / "backup", collection.name + "-restored")
    assert restored.describe().void_judgement_count == void > 0 and listed(restored) == listed(collection)
    client.delete_collection(restored.name)
