"""Every search option, alone and combined, against a plain reference."""

import uuid
from collections import Counter

import numpy as np
import pytest
from nearbound import InvalidArgumentError, NotFoundError

from tests.server.helpers import QUICK, call, embeddings, fails, point

COUNT, DIMENSION = 6000, 24


class Reference:
    """A collection with a graph, dead rows, updates and a tail, beside its items in numpy."""

    def __init__(self, client, metric):
        self.metric = metric
        self.collection = client.create_collection(f"options-{uuid.uuid4().hex[:8]}", DIMENSION,
                                                   metric="euclidean" if metric == "trained" else metric)
        random = np.random.default_rng(0)
        self.ids = np.array([f"{row:04}" for row in range(COUNT)])
        documents = np.arange(COUNT) // 6
        self.vectors = embeddings(COUNT // 6, DIMENSION, 1)[documents] + 0.3 * embeddings(COUNT, DIMENSION, 2)
        self.fields = {"document": documents, "lot": random.integers(300, size=COUNT),
                       "side": (self.vectors[:, 0] > 0) + 2 * (self.vectors[:, 1] > 0)}
        self.collection.upsert(self.ids, self.vectors, {**self.fields, "lot": np.zeros(COUNT, int)})
        if metric == "trained":
            pinned = {**QUICK, "localize": False, "restriction": "sigmoid", "p": 2}
            self.collection.train(label_field="side", options=pinned, force=True)
        self.collection.wait_until_indexed()
        self.collection.update(self.ids, {"lot": self.fields["lot"]})
        self.collection.upsert(self.ids[:50], self.vectors[:50],
                               {name: each[:50] for name, each in self.fields.items()})
        # An item without the field is a group of its own.
        self.collection.update(self.ids[::40], unset="document")
        documents[::40] = -1 - np.arange(len(documents[::40]))
        self.embedded = self.embed(self.vectors)

    def embed(self, vectors):
        if self.metric == "trained":
            return self.collection.embed(vectors).vectors.astype(float)
        vectors = np.asarray(vectors, float)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if self.metric == "cosine" else vectors

    def distances(self, liked, unliked):
        query = liked.mean(0) if len(unliked) == 0 else 2 * liked.mean(0) - unliked.mean(0)
        if self.metric in ("cosine", "trained"):
            query *= np.linalg.norm(self.embedded[0]) / np.linalg.norm(query)
        if self.metric == "trained":
            return np.sqrt(np.mean(np.tanh((self.embedded - query) / 2)**2, axis=1))
        if self.metric == "euclidean":
            return np.linalg.norm(self.embedded - query, axis=1)
        return (self.metric == "cosine") - self.embedded @ query

    def select(self, distances, allowed, k, offset=0, group_by="", group_size=1):
        """The rows, and the place of each one's group."""
        groups = {}
        for row in np.argsort(distances, kind="stable"):
            if allowed[row]:
                groups.setdefault(self.fields[group_by][row] if group_by else row, []).append(row)
        chosen = list(groups.values())[offset:offset + k]
        return [(row, place) for place, rows in enumerate(chosen) for row in rows[:group_size]]

    def random_filter(self, random):
        lot, side = self.fields["lot"], self.fields["side"]
        bound = random.choice([1, 30, 200])
        return [(f"lot < {bound}", lot < bound),
                (f"side = 1 OR lot >= {300 - bound}", (side == 1) | (lot >= 300 - bound)),
                ("id BETWEEN '1000' AND '1999' AND side != 0", (np.arange(COUNT) // 1000 == 1) & (side != 0))][
                    random.integers(3)]


@pytest.fixture(scope="module", params=["euclidean", "cosine", "dot", "trained"])
def reference(request, server):
    made = Reference(server.client, request.param)
    yield made
    server.client.delete_collection(made.collection.name)


OPTIONS = ["filter", "exclude", "offset", "group_by", "like", "unlike", "max_distance", "by_id"]


def random_search(reference, random, used):
    """Arguments for `search`, the expected rows and groups, and each row's distance."""
    vector = embeddings(1, DIMENSION, random.integers(10, 10**6))
    arguments = {"vectors": vector, "k": int(random.choice([1, 10, 10, 40]))}
    allowed = np.ones(COUNT, bool)
    liked, unliked = list(reference.embed(vector)), []
    if "by_id" in used:
        row = random.integers(COUNT)
        arguments.update(vectors=None, ids=[reference.ids[row]])
        liked, allowed[row] = [reference.embedded[row]], False
    if "like" in used:
        rows = random.choice(COUNT, 3, replace=False)
        arguments["like"], allowed[rows] = list(reference.ids[rows]), False
        if "by_id" not in used and random.random() < 0.5:
            arguments["vectors"], liked = None, []
        liked += list(reference.embedded[rows])
    if "unlike" in used:
        arguments["unlike"] = embeddings(2, DIMENSION, random.integers(10, 10**6))
        unliked = reference.embed(arguments["unlike"])
    distances = reference.distances(np.array(liked), np.array(unliked))
    if "filter" in used:
        arguments["filter"], matches = reference.random_filter(random)
        allowed &= matches
    if "exclude" in used:
        rows = np.r_[np.argsort(distances)[:random.choice([5, 400])], random.integers(COUNT, size=500)]
        arguments["exclude"], allowed[rows] = [*reference.ids[rows], "unknown"], False
    if "max_distance" in used:
        limit = np.sort(distances)[random.choice([20, 500]):][:2].mean()
        arguments.update(max_distance=limit, model_version=int(reference.metric == "trained"))
        allowed &= distances <= limit
    paging = {}
    if "offset" in used:
        paging["offset"] = int(random.choice([1, 10, 150]))
    if "group_by" in used:
        paging.update(group_by=random.choice(list(reference.fields)), group_size=int(random.choice([1, 3])))
    return {**arguments, **paging}, reference.select(distances, allowed, arguments["k"], **paging), distances, allowed


def test_options_alone_and_combined_agree_with_numpy(reference):
    random = np.random.default_rng(1)
    recalls = []
    singles = [{option, *other} for option in OPTIONS for other in ([], ["filter"])] * 3
    for used in singles + [{option for option in OPTIONS if random.random() < 0.4} for _ in range(100)]:
        arguments, expected, distances, allowed = random_search(reference, random, used)
        for exact in True, False:
            found = reference.collection.search(**arguments, exact=exact)
            count = found.counts[0]
            rows = found.ids[0][:count].astype(int)
            assert allowed[rows].all() and len(set(rows)) == count, arguments
            np.testing.assert_allclose(found.distances[0][:count], distances[rows], rtol=1e-4, atol=1e-4)
            if exact:
                # By distance, as rounding may swap near ties.
                np.testing.assert_allclose(distances[rows], distances[[row for row, _ in expected]], rtol=1e-4,
                                           atol=1e-5, err_msg=str(arguments))
                assert "group_by" not in used or list(found.groups[0][:count]) == [place for _, place in expected]
            elif expected:
                if "max_distance" not in used:
                    assert (found.groups[0][count - 1] + 1 if "group_by" in used else count) == expected[-1][1] + 1
                recalls.append(len(set(rows) & {row for row, _ in expected}) / len(expected))
    assert np.mean(recalls) >= 0.98


def test_classify_agrees_with_counting_votes(reference):
    queries = embeddings(40, DIMENSION, 3)
    found = reference.collection.classify(queries, label_field="side", k=15, filter="lot < 200", exact=True)
    for i, query in enumerate(reference.embed(queries)):
        nearest = reference.select(reference.distances(query[None], []), reference.fields["lot"] < 200, 15)
        votes = Counter()
        for row, rank in nearest:
            votes[reference.fields["side"][row]] += 1 / (rank + 1)
        labels, weights = zip(*votes.most_common())
        assert [found.labels[i], *(label for label, _ in found.others[i])] == list(labels)
        assert found.confidences[i] == pytest.approx(weights[0] / sum(weights))


def test_only_labelled_items_vote_and_not_for_themselves(collection, data):
    assert collection.classify(data.vectors[:1], label_field="label").labels[0] is None
    collection.upsert(list("abcd"), data.vectors[[0, 0, 1, 2]], [{"label": 7}, {}, {"label": 1.0}, {"label": 1}])
    found = collection.classify(ids=["a"], label_field="label", k=2)
    assert (found.labels[0], found.confidences[0], found.others[0]) == (1, 1, [])


def test_bad_options_are_named(collection, data):
    collection.upsert(["a"], data.vectors[:1], [{"brand": "x", "tags": ["y"]}])
    a = [point("a")]
    for phrase, fields in [("no queries", dict(unlike=a)), ("101 examples in like", dict(like=a * 101)),
                           ("10001 ids in exclude", dict(like=a, exclude=["x"] * 10_001)),
                           ("offset", dict(like=a, offset=10_001)), ("needs group_by", dict(like=a, group_size=2)),
                           ('Did you mean "brand"', dict(like=a, group_by="Brand")),
                           ("lists of text", dict(like=a, group_by="tags")),
                           ("group_size is 0", dict(like=a, group_by="brand", group_size=0)),
                           ("k times group_size", dict(like=a, group_by="brand", group_size=100, k=101)),
                           ("min_probability cannot", dict(like=a, min_probability=0.5)),
                           ("unlike[0] has a vector of 1 values", dict(like=a, unlike=[point([1])]))]:
        with fails(InvalidArgumentError, phrase):
            call(collection, "Search", **fields)
    with fails(NotFoundError, 'like[1] names the item "b"'):
        call(collection, "Search", like=[*a, point("b")])
    for phrase, fields in [("give label_field", {}), ("lists of text", dict(label_field="tags")),
                           ("k is 1001", dict(label_field="brand", k=1001)),
                           ("Did you mean", dict(label_field="brnd"))]:
        with fails(InvalidArgumentError, phrase):
            call(collection, "Classify", queries=a, **fields)
    assert len(call(collection, "Search", like=a, exclude=["x"] * 10_000, offset=10_000).results) == 1
