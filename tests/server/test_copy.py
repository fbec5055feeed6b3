"""Copying a collection, and moving a live one to another encoder."""

import itertools
import threading
from contextlib import closing

import numpy as np
import pytest
from nearbound import (AlreadyExistsError, FailedPreconditionError, InvalidArgumentError, PermissionDeniedError, Texts,
                       TrainingError)

from tests.server.helpers import contents, fails, repeating
from tests.support.embedder import MockEmbedder, vector_of
from tests.support.system import wait_until
from tests.support.texts import catalogue


@pytest.fixture
def old():
    with closing(MockEmbedder("a", 4)) as mock:
        yield mock


@pytest.fixture
def new():
    with closing(MockEmbedder("b", 32)) as mock:
        yield mock


def judged(collection):
    return {(each.pair.a.text or each.pair.a.id, each.pair.b.id, each.judge): (each.pair.similar, each.is_void)
            for each in collection.judgements.list()}


class Writer:
    """Writes in every way, and remembers what must be there."""

    def __init__(self, name, collection):
        self.name, self.collection, self.numbers = name, collection, itertools.count()
        self.items, self.judgements, self.searches = {}, {}, 0

    def __call__(self):
        number = next(self.numbers)
        id, last, query = f"{self.name}-{number}", f"{self.name}-{number - 1}", f"find {self.name} {number}"
        self.collection.upsert([id], metadata=[{"text": f"new {id}"}])
        assert self.collection.search(text=f"new {id}", filter=f"id = '{id}'").ids[0, 0] == id
        self.collection.update([id], set={"number": number})
        self.items[id] = {"text": f"new {id}", "number": number}
        self.collection.judgements.add_pairs(Texts([query, query]), [id, "0"], [True, False])
        self.collection.judgements.delete_pairs(Texts(query), ["0"])
        self.judgements[query, id, ""] = True, False
        self.collection.feedback.add(Texts(query), [id], [])
        self.searches += 1
        if number % 3 == 2:
            self.collection.delete([last])
            del self.items[last]
            self.judgements[f"find {self.name} {number - 1}", last, ""] = True, True


def test_a_live_collection_moves_to_another_encoder_and_loses_nothing(start_server, store, old, new):
    flags = [*old.flags("old"), *new.flags("new")]
    servers = [start_server(*flags, **store) for _ in range(2 if store else 1)]
    client = servers[0].client
    items, queries = catalogue(600)
    source = client.create_collection("v1", embedder="old")
    source.upsert(range(600), text=items)
    source.judgements.add_pairs(Texts(queries[:400]), range(400), True, judge="kim")
    client.set_alias("shop", "v1")
    expected_items = {id: metadata for id, (_, metadata) in contents(source).items()}
    expected_judgements = judged(source)

    # No client retries, so no failure is hidden.
    handles = [servers[i % len(servers)].connect(retry_seconds=0).collection("shop") for i in range(3)]
    writers = [Writer(name, handle) for name, handle in zip("xy", handles)]

    def search():
        assert handles[2].search(text=queries[500]).counts[0] == 10

    def wait_for_more(counts):
        goal = max(counts[:2]) + 5
        wait_until(lambda: min(counts) >= goal, "more writes")

    with repeating(*writers, search) as counts:
        wait_for_more(counts)
        copy = client.copy_collection("shop", "v2", embedder="new").job.copy
        wait_for_more(counts)
        client.set_alias("shop", "v2")
        wait_for_more(counts)

    shop = client.collection("shop")
    for writer in writers:
        expected_items |= writer.items
        expected_judgements |= writer.judgements
    found = shop.items()
    assert dict(zip(found.ids, found.metadata)) == expected_items
    np.testing.assert_allclose(found.vectors, [vector_of(each["text"], "b", 32) for each in found.metadata], rtol=1e-6)
    assert judged(shop) == expected_judgements
    assert shop.describe().feedback_count == sum(writer.searches for writer in writers)
    assert shop.jobs.get(1).state == "succeeded" and shop.jobs.get(copy.training_job).state == "succeeded"
    assert copy.comparison.query_count > 50 and copy.comparison.models[0].gain.low > 0


def test_a_copy_waits_for_its_embedder_and_resumes_without_embedding_again(start_server, new):
    server = start_server(*new.flags("new"))
    source = server.client.create_collection("v1", embedder="letters")
    items, _ = catalogue(1500)
    source.upsert(range(1500), text=items)
    server.client.set_alias("shop", "v1")
    down = threading.Event()
    down.set()
    new.quirk = lambda inputs, data: down.is_set() and items[1400] in inputs and (503, b"restarting")
    job = server.client.copy_collection("v1", "v2", embedder="new", wait=False)
    copy = server.client.collection("v2")
    wait_until(lambda: "restarting" in copy.jobs.get(job.id).job.stage)
    done = set(copy.items().ids)
    assert 0 < len(done) < 1500
    with fails(FailedPreconditionError, "not ready"):
        server.client.set_alias("shop", "v2")
    with fails(FailedPreconditionError, 'follows "v1"', "cancel job 1"):
        copy.delete([0])

    server.kill()
    server.flags += ["--role", "serve"]
    server.start()
    source.delete([0])
    new.take_texts()
    down.clear()
    server.flags = new.flags("new")
    server.restart()
    copy.jobs.wait(job.id)
    assert new.take_texts() == sorted(text for id, text in enumerate(items) if str(id) not in done)
    assert copy.count() == 1499

    copy.models.activate(copy.models.import_matrix(np.eye(32)).version)
    source.feedback.add(Texts("w1"), ["1"], ["1"])
    wait_until(lambda: copy.describe().feedback_count == 1)
    source.feedback.clear()
    wait_until(lambda: copy.describe().feedback_count == 0)
    copy.jobs.cancel(job.id)
    assert copy.delete([1]) == 1


def test_own_vectors_are_copied_or_give_way_to_an_embedder(start_server):
    client = start_server().client
    source = client.create_collection("v1", 2, metric="dot", vector_columns=["x", "y"])
    source.upsert(["a", "b", "c"], [[1, 2], [3, 4], [5, 6]], {"title": ["red", "blue", "green"]})
    source.judgements.add_pairs([[1, 1]], ["a"], True)
    source.judgements.add_pairs(Texts("reddish", [[1, 3]]), ["a"], True)
    source.judgements.add_pairs(["a", "a"], ["b", "c"], False)
    source.feedback.add([[1, 1]], ["a"], ["a"])
    source.upsert(["c"], [[9, 0]], {"title": ["green"]})

    client.copy_collection("v1", "same", text_field="title")
    same = client.collection("same")
    assert contents(same) == contents(source) and judged(same) == judged(source)
    assert same.describe().vector_columns == ["x", "y"] and same.search(text="red", mode="keywords").ids[0, 0] == "a"

    copy = client.copy_collection("v1", "embedded", embedder="letters", text_field="title").job.copy
    assert (copy.stranded_judgement_count, copy.stranded_feedback_count) == (1, 1)
    assert judged(client.collection("embedded")) == {
        ("reddish", "a", ""): (True, False), ("a", "b", ""): (False, False), ("a", "c", ""): (False, True)}

    with fails(InvalidArgumentError, '"text"'):
        client.copy_collection("v1", "other", embedder="letters")
    with fails(AlreadyExistsError, "same"):
        client.copy_collection("v1", "same")
    source.upsert(["bare"], [[1, 1]])
    with fails(TrainingError, '"bare"', "blank text"):
        client.copy_collection("v1", "other", embedder="letters", text_field="title")


def test_a_collection_without_text_is_copied_with_its_feedback(start_server):
    client = start_server().client
    source = client.create_collection("v1", 2)
    source.upsert(["a", "b"], [[1, 2], [3, 4]])
    source.feedback.add([[1, 1]], ["a"], ["a"])
    client.copy_collection("v1", "v2", wait=False)
    wait_until(lambda: client.collection("v2").jobs.get(1).job.copy.ready)
    assert client.collection("v2").describe().feedback_count == 1


def test_no_alias_moves_to_a_copy_that_lacks_a_write(start_server):
    client = start_server().client
    source = client.create_collection("v1", 2)
    source.upsert(["a", "b"], [[1, 2], [3, 4]], {"text": ["red", "blue"], "size": [1, 2]})
    source.judgements.add_pairs(["a"], ["b"], True)
    source.delete(["b"])
    for alias in "read", "write":
        client.set_alias(alias, "v1")
    with fails(TrainingError, '"size" holds integers'):
        client.copy_collection("v1", "failed", text_field="size")
    with fails(FailedPreconditionError, "job 1 failed"):
        client.set_alias("read", "failed")

    client.copy_collection("v1", "v2", embedder="letters")
    client.set_alias("read", "v2")
    client.collection("write").upsert(["b"], [[3, 4]], {"text": ["blue"]})
    client.collection("write").upsert(["bare"], [[1, 1]])
    wait_until(lambda: '"bare"' in client.collection("v2").jobs.get(1).job.stage)
    source.upsert(["bare"], [[1, 1]], {"text": ["corrected"]})
    client.set_alias("write", "v2")
    assert sorted(client.collection("read").items().ids) == ["a", "b", "bare"]
    assert judged(client.collection("v2")) == {("a", "b", ""): (True, False)}


def test_a_limited_key_needs_both_collections(start_server):
    keys = {"all": "admin-key-0123456789", "one": "limited-key-0123456789"}
    server = start_server(env={"NEARBOUND_KEYS": f"admin:{keys['all']} admin@mine:{keys['one']}"}, key=keys["all"])
    for name in "mine", "secret":
        server.client.create_collection(name, 2)
    for source, destination in ("mine", "theirs"), ("secret", "mine"):
        with fails(PermissionDeniedError):
            server.connect(key=keys["one"]).copy_collection(source, destination)
