"""Text in place of vectors, keyword search, and the mix of both."""

import json
import sqlite3
import urllib.request
from contextlib import closing

import numpy as np
import pytest
from nearbound import FailedPreconditionError, InvalidArgumentError, Texts

from tests.server.helpers import call, fails
from tests.support.texts import catalogue


@pytest.fixture
def create(client, request):
    def created(texts, **settings):
        collection = client.create_collection(request.node.name, **{"embedder": "letters", **settings})
        collection.upsert(range(len(texts)), text=texts)
        return collection

    yield created
    client.delete_collection(request.node.name)


def by_keywords(collection, text):
    found = collection.search(text=text, mode="keywords")
    return sorted(map(int, found.ids[0, :found.counts[0]]))


LANGUAGES = {
    "english": (["Crème Brûlée", "running shoes", "Nikon SB-600", "sb600 flash", "open file.txt", "the dog’s ﬁre"],
                {"creme brulee": [0], "CRE\u0300ME": [0], "run shoe": [1], "SB600": [2, 3], "sb-600": [2, 3],
                 "txt": [4], "dogs": [5], "fire": [5], "?!": [], "cat": []}),
    "german": (["Die Häuser der Straße", "ein Hund"], {"Haus": [0], "STRASSEN": [0], "Hunde": [1]}),
    "french": (["l'été des chevaux", "un chat"], {"ete": [0], "cheval": [0]}),
    "none": (["東京の天気は晴れです", "我喜欢吃北京烤鸭", "ｶﾒﾗを買う", "runs"],
             {"天気": [0], "北京": [1], "カメラ": [2], "run": []}),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_words_match_however_they_are_written(create, language):
    texts, expected = LANGUAGES[language]
    collection = create(texts, language=language)
    assert {query: by_keywords(collection, query) for query in expected} == expected


def test_scores_are_those_of_sqlites_bm25(create):
    """FTS5 has another idf and a constant factor, so for one word the scores are in proportion."""
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(200, size=random.integers(1, 60))) for _ in range(2000)]
    collection = create(texts, language="none")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE texts USING fts5(text)")
        database.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
        theirs = dict(database.execute("SELECT rowid, -bm25(texts) FROM texts('w7')"))
    found = collection.search(text="w7", k=len(theirs) + 1, mode="keywords")
    assert found.counts[0] == len(theirs) and np.isnan(found.distances[0, :-1]).all()
    ratios = found.scores[0, :-1] / [theirs[int(id)] for id in found.ids[0, :-1]]
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-4)


def test_a_text_search_mixes_both_and_the_distance_keeps_its_meaning(create):
    items, queries = catalogue(300)
    collection = create(items)
    mixed, vectors = (collection.search(text=queries[5], k=300, mode=mode) for mode in ("hybrid", "vectors"))
    keywords = collection.search(text=queries[5], k=300, mode="keywords")
    assert vectors.scores is None and mixed.ids[0, 0] == "5" and (np.diff(mixed.scores[0]) <= 0).all()
    assert dict(zip(mixed.ids[0], mixed.distances[0])) == dict(zip(vectors.ids[0], vectors.distances[0]))
    shrunk = {id for id, score, distance in zip(mixed.ids[0], mixed.scores[0], mixed.distances[0]) if -score < distance}
    assert shrunk == set(keywords.ids[0, :keywords.counts[0]])
    assert collection.compare(Texts(queries[5]), [5]).distances[0] == mixed.distances[0, 0]
    page = collection.search(text=queries[5], k=5, offset=5, exact=True)
    assert page.ids[0].tolist() == mixed.ids[0, 5:10].tolist()


def test_text_goes_wherever_a_vector_does(start_server, store, tmp_path):
    server = start_server(**store)
    collection = server.client.create_collection("texts", embedder="letters", text_field="title")
    collection.upsert(["abc", "d", "e"], text=["red apple", "green apple", "blue car"],
                      metadata={"kind": ["fruit", "fruit", "car"]})
    assert collection.classify(text="cars", label_field="kind", k=1).labels[0] == "car"
    assert collection.search(like=[Texts("apples"), "abc"], k=1).ids[0, 0] == "d"
    np.testing.assert_allclose(collection.embed(text="blue car").vectors, collection.get(["e"]).vectors, atol=1e-6)
    collection.judgements.add_pairs(Texts(["apples", "apples"]), ["abc", "e"], [True, False])
    collection.judgements.add_triplets(Texts("cars"), ["e"], ["d"])
    collection.feedback.add(Texts("apples"), ["abc", "d"], ["d"])

    collection.backup(tmp_path / "backup")
    restored = server.restart().client.restore(tmp_path / "backup", "restored")
    assert restored.describe().text == collection.describe().text and restored.describe().feedback_count == 1
    assert [each.pair.a.text for each in restored.judgements.list(point=Texts("apples"))] == ["apples"] * 2
    assert restored.judgements.delete_pairs(Texts("apples"), ["e"]) == 1
    assert restored.search(text="car", mode="keywords").ids[0, 0] == "e"


def test_over_http_a_text_may_look_like_a_date(server, create):
    collection = create(["one"])

    def post(method, **fields):
        request = urllib.request.Request(f"{server.url}/v1/{method}", headers={"Content-Type": "application/json"},
                                         data=json.dumps({"collection": collection.name, **fields}).encode())
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    post("UpsertItems", items=[{"id": "day", "metadata": {"text": "2024-03-01"}}])
    [result] = post("Search", queries=[{"text": "2024"}], mode="KEYWORDS", include_metadata=True)["results"]
    [neighbor] = result["neighbors"]
    assert neighbor["metadata"] == {"text": "2024-03-01"} and neighbor["score"] > 0 and "distance" not in neighbor


def test_own_vectors_can_have_keywords_too(client):
    collection = client.create_collection("own-vectors", 2, text_field="name")
    collection.upsert(["a", "b", "c"], [[0, 1], [0, 1.2], [5, 5]], [{"name": "plain"}, {"name": "rare"}, {}])
    assert collection.search([0, 0]).ids[0, :3].tolist() == ["a", "b", "c"]
    assert collection.search([0, 0], text="rare").ids[0, :3].tolist() == ["b", "a", "c"]
    with fails(FailedPreconditionError, "only a text", "no embedder"):
        collection.search(text="rare")


def test_an_update_may_repeat_the_text(create):
    texts = create(["red", "blue"])
    texts.update([0], set={"text": "red", "price": 2})
    assert texts.search(text="red", filter="price = 2").counts[0] == 1


def test_bad_input_is_refused_by_name(client, collection, create):
    texts = create(["red", "blue"])
    for attempt, *phrases in [
            (lambda: texts.upsert(["a"], metadata=[{"Text": "red"}]), "items[0]", '"text"'),
            (lambda: texts.upsert(["a"], metadata=[{"text": " \n"}]), "items[0]", "blank"),
            (lambda: texts.upsert(["a"], np.ones(1024), [{"text": ["red"]}]), "items[0]", "one text"),
            (lambda: texts.update([0], set={"text": "green"}), "text field", "upsert"),
            (lambda: texts.update([0], unset="text"), "text field"),
            (lambda: texts.declare_fields({"text": "integer"}), "text field"),
            (lambda: texts.search(text="a" * 70_000), "queries[0]", "64 KiB"),
            (lambda: texts.search(ids=[0], mode="keywords"), "no text"),
            (lambda: texts.search(text="red", mode="keywords", like=[0]), "no distances"),
            (lambda: texts.search("red"), "text="),
            (lambda: call(texts, "Search", queries=[{"id": "0", "text": "red"}]), "both"),
            (lambda: call(texts, "Search", queries=[{"text": "red"}] * 20_000), "limit is 16384"),
            (lambda: client.create_collection("x", embedder="letters", language="English"), "english", "german"),
            (lambda: client.create_collection("x", 5, embedder="letters"), "1024")]:
        with fails(InvalidArgumentError, *phrases):
            attempt()
    with fails(FailedPreconditionError, "no text field"):
        collection.search(text="red", mode="keywords")


@pytest.mark.parametrize("keywords_help", [True, False])
def test_training_learns_how_much_keywords_count(client, keywords_help):
    """Either a query's vector says nothing, or its words are those of another item."""
    items, queries = catalogue(900)
    vectors, noise = np.random.default_rng(1).normal(size=(2, 900, 24))
    collection = client.create_collection(f"weights-{keywords_help}", 24, text_field="text")
    collection.upsert(range(900), vectors, text=items)

    def given(rows):
        if keywords_help:
            return Texts([" ".join(text.split()[:6]) for text in items[rows]], noise[rows])
        return Texts(queries[::-1][rows], (vectors + 0.5 * noise)[rows])

    def first_hits():
        return np.mean(collection.search(given(slice(600, 900))).ids[:, 0].astype(int) == np.arange(600, 900))

    before = first_hits()
    collection.judgements.add_pairs(given(slice(600)), range(600), True)
    training = collection.train()
    assert training.activated, training
    assert (training.job.report.keyword_weight > 1) == keywords_help
    assert first_hits() > before + 0.05
    collection.models.roll_back()
    assert first_hits() == before
