import math

import pytest
from nearbound import InvalidArgumentError, NotFoundError, messages

from tests.server.helpers import call, fails, pair, point

QUERY = [0.5] * 16


def add(collection, *judgements):
    reply = call(collection, "AddJudgements", judgements=judgements)
    return reply.added_count, reply.replaced_count, reply.reversed_count


def triplet(anchor, nearer, farther):
    return {"triplet": {"anchor": point(anchor), "nearer": point(nearer), "farther": point(farther)}}


@pytest.fixture
def items(collection, data):
    return data.load(collection, pairs=False)


def test_the_latest_label_wins_and_the_first_anchor_stays(items):
    assert add(items, pair("1", "2", True), pair("2", "1", True)) == (1, 1, 0)
    assert add(items, pair("2", "1", False)) == (0, 1, 1)
    [stored] = items.judgements.list()
    assert (stored.pair.a.id, stored.pair.b.id, stored.pair.similar) == ("1", "2", False)
    assert items.describe().judgement_count == 1


def test_a_triplet_is_replaced_by_its_reverse_only(items):
    assert add(items, triplet("1", "2", "3"), triplet("2", "1", "3"), triplet("1", "3", "2")) == (2, 1, 1)
    assert {(j.triplet.anchor.id, j.triplet.nearer.id) for j in items.judgements.list()} == {("1", "3"), ("2", "1")}


def test_an_inline_vector_lasts_as_long_as_any_of_its_judgements(items):
    add(items, {**pair(QUERY, "1"), "source": "SEARCH_FEEDBACK", "model_version": 7}, pair(QUERY, "2"))
    by_item = {stored.pair.b.id: stored for stored in items.judgements.list()}
    assert (by_item["1"].source, by_item["1"].model_version) == (messages.Judgement.SEARCH_FEEDBACK, 7)
    assert (by_item["2"].source, by_item["2"].model_version) == (messages.Judgement.UPLOADED, 0)

    with fails(NotFoundError, "no judgement 0000000000000001", "nothing was deleted"):
        items.judgements.delete([by_item["1"].id, "0000000000000001"])
    assert items.judgements.delete([by_item["1"].id]) == 1
    assert [list(stored.pair.a.vector.values) for stored in items.judgements.list()] == [QUERY]
    assert items.judgements.clear() == 1
    assert items.describe().judgement_count == 0


@pytest.mark.parametrize("bad, error, phrase", [
    (pair("1", "absent"), NotFoundError, 'judgements[1].pair.b names the item "absent"'),
    (triplet("1", "2", [1.0]), InvalidArgumentError, "judgements[1].triplet.farther has a vector of 1 values"),
    (pair([math.nan] * 16, "1"), InvalidArgumentError, "judgements[1].pair.a has NaN"),
    ({"pair": {"a": point("1"), "b": point("3")}}, InvalidArgumentError, "judgements[1] has no label"),
    ({}, InvalidArgumentError, "judgements[1] has neither"),
])
def test_one_bad_judgement_is_named_and_nothing_is_written(items, bad, error, phrase):
    with fails(error, phrase):
        add(items, pair("1", "2"), bad)
    assert list(items.judgements.list()) == []


def test_pages_hold_each_judgement_once(client, collection, data):
    data.load(collection)
    pages = client.pages("ListJudgements", {"collection": collection.name, "page_size": 333})
    listed = [(j.pair.a.id, j.pair.b.id, j.pair.similar) for page in pages for j in page.judgements]
    assert sorted(listed) == sorted(zip(*data.pairs.values()))


def test_suggestions_are_new_pairs_with_their_metadata(collection, data):
    suggested = data.load(collection).judgements.suggest(50)
    pairs = {frozenset(ends) for ends in zip(suggested.a.ids, suggested.b.ids)}
    assert len(pairs) == 50
    assert not pairs & {frozenset(ends) for ends in zip(data.pairs["a"], data.pairs["b"])}
    assert suggested.b.metadata == [{"label": data.labels[int(id)]} for id in suggested.b.ids]


def test_an_empty_collection_has_nothing_to_suggest(collection):
    assert len(collection.judgements.suggest(5)) == 0
