"""Embedding endpoints, with each quirk that real ones have."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from nearbound import FailedPreconditionError, InvalidArgumentError, Texts, UnavailableError

from tests.server.helpers import fails, refused
from tests.support.embedder import MockEmbedder, vector_of
from tests.support.system import free_port, wait_until

KEY = "sk-a-secret-0123456789"
TEXTS = [f"text number {number}" for number in range(100)]


@pytest.fixture
def mock():
    with closing(MockEmbedder()) as started:
        yield started


@pytest.fixture
def start(start_server, mock):
    """Starts a server that knows the mock, and returns it with a collection whose client never retries."""
    def started(*flags, **settings):
        server = start_server(*mock.flags(), *flags, **settings)
        collection = server.connect(retry_seconds=0).create_collection("texts", embedder="mock")
        mock.requests.clear()
        return server, collection

    return started


def assert_embedded(collection, texts=TEXTS):
    np.testing.assert_allclose(collection.get(range(len(texts))).vectors, list(map(vector_of, texts)), rtol=1e-6)


def test_texts_go_in_small_batches_as_they_are_and_only_once(start, mock, store):
    _, collection = start(**store)
    texts = ['a "quote" \\ {json}\n\ttab \x00 é 東京 😀', "2024-03-01", *TEXTS, TEXTS[0]]
    collection.upsert(range(len(texts)), text=texts)
    assert_embedded(collection, texts)
    assert {(each["path"], each["model"], each["key"]) for each in mock.requests} == {
        ("/v1/embeddings", "the-model", None)}
    assert max(len(each["input"]) for each in mock.requests) == 32
    assert mock.take_texts() == sorted(set(texts))

    texts[5] = "another text"
    collection.upsert(range(len(texts)), metadata={"text": texts, "price": range(len(texts))})
    assert mock.take_texts() == ["another text"]
    assert_embedded(collection, texts)


def test_a_query_is_embedded_once_and_a_restart_or_a_new_model_embeds_nothing(start, mock):
    server, collection = start()
    collection.upsert(range(100), text=TEXTS)
    mock.take_texts()
    for _ in range(3):
        assert collection.search(text="number 7", k=1).ids[0, 0] == "7"
    collection.judgements.add_pairs(Texts("number 7"), [7], True)
    assert mock.take_texts() == ["number 7"]
    collection = server.restart().client.collection("texts")
    collection.models.activate(collection.models.import_matrix(np.eye(24)).version)
    assert collection.search(text="7", mode="keywords").ids[0, 0] == "7"
    assert mock.requests == []


def test_a_collection_keeps_the_prefixes_that_it_was_made_with(start, mock):
    server, collection = start("--embedder-query-prefix", "mock=query: ", "--embedder-passage-prefix", "mock=doc: ")
    server.flags = mock.flags()
    collection = server.restart().client.collection("texts")
    collection.upsert(["a"], text="red")
    collection.search(text="red")
    assert mock.take_texts() == ["doc: red", "query: red"]


def failing(times, *reply):
    left = [times]

    def quirk(inputs, data):
        left[0] -= 1
        return reply if left[0] >= 0 else None

    return quirk


def without_indexes(inputs, data):
    for entry in data:
        del entry["index"]


PASSING_QUIRKS = {
    "out of order": lambda: lambda inputs, data: data.reverse(),
    "no indexes": lambda: without_indexes,
    "smaller batches": lambda: lambda inputs, data: len(inputs) > 4 and (413, {"error": "batch size"}),
    "rate limit": lambda: failing(2, 429, {"error": {"message": "slow down"}}, {"Retry-After": 1}),
    **{str(status): lambda status=status: failing(2, status, b"<html>") for status in (408, 409, 500, 502, 503)},
}


@pytest.mark.parametrize("name", PASSING_QUIRKS)
def test_a_passing_quirk_changes_nothing(start, mock, name):
    _, collection = start()
    mock.quirk = PASSING_QUIRKS[name]()
    collection.upsert(range(100), text=TEXTS)
    assert_embedded(collection)


def refusing(status, body):
    return lambda inputs, data: TEXTS[70] in inputs and (status, body)


def changing(change):
    def quirk(inputs, data):
        if TEXTS[70] in inputs:
            change(data, data[inputs.index(TEXTS[70])])

    return quirk


ROW = 'items[70] (id "70")'
FAULTS = {
    "too long for OpenAI": (refusing(400, {"error": {"message": "8192 tokens"}}), InvalidArgumentError, ROW, "8192"),
    "too long for TEI": (refusing(422, {"error": "256 tokens"}), InvalidArgumentError, ROW, "256 tokens"),
    "too long for llama.cpp": (refusing(500, {"error": "too large"}), InvalidArgumentError, ROW, "too large"),
    "unknown model": (lambda *_: (404, {"error": "no such model"}), FailedPreconditionError, "404", "no such model"),
    "refuses all": (lambda *_: (400, b"\xff\x1b bad"), FailedPreconditionError, "items[", "?? bad"),
    "fails on all": (lambda *_: (500, b"oops"), UnavailableError, "items[", "oops"),
    "overloaded": (lambda *_: (429, b"later", {"Retry-After": 3600}), UnavailableError, "429", "later"),
    "redirect": (lambda *_: (307, b"", {"Location": "/other"}), FailedPreconditionError, "items[", "307"),
    "a web page": (lambda *_: (200, b"<html>"), FailedPreconditionError, "items[", "not a list of vectors"),
    "endless": (lambda *_: (200, b" " * (9 << 20)), UnavailableError, "items[", "too long"),
    "too few": (changing(lambda data, _: data.pop()), FailedPreconditionError, "31 vectors for 32 texts"),
    "index twice": (changing(lambda _, own: own.update(index=0)), FailedPreconditionError, "wrong index"),
    "short": (changing(lambda _, own: own["embedding"].pop()), FailedPreconditionError, ROW, "wrong length"),
    "zeros": (changing(lambda _, own: own.update(embedding=[0] * 24)), FailedPreconditionError, ROW, "zeros"),
    "null": (changing(lambda _, own: own.update(embedding=[None] * 24)), FailedPreconditionError, "not a list"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_and_nothing_is_written(start, mock, name):
    _, collection = start()
    mock.quirk, error, *phrases = FAULTS[name]
    with fails(error, *phrases):
        collection.upsert(range(100), text=TEXTS)
    assert collection.count() == 0
    assert {request["path"] for request in mock.requests} == {"/v1/embeddings"}


@pytest.mark.parametrize("model, dimension", [("b", 24), ("a", 32)])
def test_another_model_is_noticed_at_once_and_other_searches_go_on(start, mock, model, dimension):
    _, collection = start()
    collection.upsert(range(100), text=TEXTS)
    mock.model, mock.dimension = model, dimension
    for attempt in lambda: collection.upsert(["new"], text="new"), lambda: collection.search(text="number 7"):
        with fails(FailedPreconditionError, "another model", "collections copy"):
            attempt()
    assert collection.search(ids=[1]).counts[0] == collection.search(vector_of("7")).counts[0] == 10
    assert collection.search(text="7", mode="keywords").ids[0, 0] == "7"
    mock.model, mock.dimension = "a", 24
    assert collection.search(text="number 7").ids[0, 0] == "7"


def test_a_hung_endpoint_holds_up_no_other_call(start, mock):
    with closing(MockEmbedder()) as other:
        server, collection = start(*other.flags("other"))
        collection.upsert(range(100), text=TEXTS)
        healthy = server.client.create_collection("healthy", embedder="other")
        released = threading.Event()
        mock.quirk = lambda inputs, data: "hangs" in inputs[0] and released.wait() and None
        with ThreadPoolExecutor(100) as threads:
            try:
                waiting = [threads.submit(collection.upsert, [f"x{i}"], None, {"text": [f"hangs {i}"]})
                           for i in range(60)]
                wait_until(lambda: any("hangs" in each["input"][0] for each in mock.requests))
                waiting += [threads.submit(collection.search, text=[f"hangs {i} {j}" for j in range(20)])
                            for i in range(10)]
                wait_until(lambda: any(len(each["input"]) == 21 for each in mock.requests))
                assert collection.search(text="number 7").ids[0, 0] == "7"
                waiting += [threads.submit(collection.search, text=f"hangs {i}") for i in range(30)]
                collection.upsert(["own"], vector_of("own"))
                collection.delete([3])
                assert collection.search(ids=[1], include_metadata=True).counts[0] == 10
                healthy.upsert(["a"], text="fine")
                assert healthy.search(text="fine").ids[0, 0] == "a"
                assert not any(each.done() for each in waiting)
            finally:
                released.set()
            for each in waiting:
                each.result()


def test_a_slow_or_absent_endpoint_ends_the_call(start, mock):
    _, collection = start("--embedder-timeout", 1, "--embedder", f"absent=http://127.0.0.1:{free_port()}#m")
    released = threading.Event()
    mock.quirk = lambda inputs, data: released.wait() and None
    with fails(UnavailableError, "queries[0]", '"mock"', "no answer"):
        collection.search(text="red")
    released.set()
    client = collection._connection
    with fails(UnavailableError, '"absent"', "no answer"):
        client.create_collection("other", embedder="absent")
    with fails(FailedPreconditionError, "no embedder", "letters, absent, mock", "--embedder"):
        client.create_collection("other", embedder=mock.url)


@pytest.mark.parametrize("source", ["file", "environment"])
def test_the_key_is_sent_and_never_shown(start, mock, tmp_path, source):
    (tmp_path / "key").write_text(KEY + "\n")
    flags = ["--embedder-key-file", f"mock={tmp_path / 'key'}"] if source == "file" else []
    server, collection = start("--log-level", "debug", *flags,
                               env={} if flags else {"NEARBOUND_EMBEDDER_KEY_MOCK": KEY})
    collection.search(text="red")
    assert mock.requests[0]["key"] == f"Bearer {KEY}"
    for status, quoted in (401, KEY[:12]), (404, KEY), (404, KEY[:12]):
        mock.quirk = lambda *_: (status, {"error": f"Incorrect API key: {quoted}"})
        with fails(FailedPreconditionError, str(status)) as caught:
            collection.search(text="blue")
        assert KEY[:12] not in str(caught.value)
    server.stop()
    assert "call failed" in server.log and KEY[:12] not in server.log


def test_bad_settings_are_refused_without_being_repeated(tmp_path):
    for flags, phrase in [(["--embedder", "a=127.0.0.1#m"], "NAME=BASE_URL#MODEL"),
                          (["--embedder", "a=http://127.0.0.1"], "NAME=BASE_URL#MODEL"),
                          (["--embedder", "letters=http://127.0.0.1#m"], "built in"),
                          (["--embedder", f"a=http://me:{KEY}@127.0.0.1#m"], "password"),
                          (["--embedder-key-file", KEY], "NAME=FILE"),
                          (["--embedder", "a=http://127.0.0.1#m", "--embedder-key-file", "a=/missing"], "cannot read")]:
        said = refused("--data", tmp_path, "--listen", "127.0.0.1:0", *flags)
        assert phrase in said and KEY not in said
