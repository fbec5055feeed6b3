"""Search tasks with known answers, and the judgements that users would make on them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import numpy.typing as npt

from bench.learning import encoders
from bench.learning.encoders import Vectors, read_column

Rows = npt.NDArray[np.int64]
# A query's row, an item's row and whether they match.
Judgement = tuple[int, int, bool]

TOP = 10
MAX_TEST_QUERIES = 2000


@dataclass
class Task:
    """Items are the first rows of `vectors`, and the rest are queries that are not stored."""

    name: str
    encoder: str
    vectors: Vectors
    item_count: int
    train: Rows  # The queries that may be judged.
    test: Rows
    matches: dict[int, frozenset[int]]  # By query.
    texts: list[str]
    labels: Rows | None = None  # By row.
    shop: Rows | None = None  # By item. Searches are for the items of shop 1.
    listed: tuple[Judgement, ...] = ()  # The set's own training pairs.
    metric: str = "cosine"

    @property
    def items(self) -> Vectors:
        return self.vectors[:self.item_count]

    def search(self, queries: Rows, k: int = TOP, embedded: Vectors | None = None) -> Rows:
        """Each query's nearest items by Euclidean distance, in the raw vectors or in `embedded`."""
        vectors = self.vectors if embedded is None else embedded
        items = vectors[:self.item_count]
        scores = (items * items).sum(axis=1) / 2 - vectors[queries] @ items.T
        stored = np.flatnonzero(queries < self.item_count)
        scores[stored, queries[stored]] = np.inf
        if self.shop is not None:
            scores[:, self.shop != 1] = np.inf
        nearest = np.argpartition(scores, k, axis=1)[:, :k]
        return np.take_along_axis(nearest, np.take_along_axis(scores, nearest, 1).argsort(axis=1), 1)

    def hits(self, queries: Rows, results: Rows) -> npt.NDArray[np.bool_]:
        return np.array([[item in self.matches[query] for item in row]
                         for query, row in zip(queries.tolist(), results.tolist())])

    def score(self, queries: Rows, results: Rows) -> tuple[float, float]:
        """nDCG@10 and the share of queries whose first result matches, in points."""
        hits = self.hits(queries, results[:, :TOP])
        discounts = 1 / np.log2(np.arange(TOP) + 2)
        ideal = [discounts[:len(self.matches[query])].sum() for query in queries.tolist()]
        return 100 * float(np.mean(hits @ discounts / ideal)), 100 * float(hits[:, 0].mean())

    def judge(self, queries: Rows, results: Rows) -> list[Judgement]:
        return [(query, item, item in self.matches[query])
                for query, row in zip(queries.tolist(), results.tolist()) for item in row]


def _some(rows: Rows, count: int = MAX_TEST_QUERIES) -> Rows:
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def _numbers(path: Path) -> list[list[int]]:
    return list(np.loadtxt(path, int, delimiter=",", skiprows=1).tolist())


def read_pairs(path: Path) -> list[Judgement]:
    return [(a, b, similar == 1) for a, b, similar in _numbers(path)]


def _stacked(parts: dict[str, Vectors]) -> Vectors:
    return np.concatenate([parts["items"], parts["queries"]])


def _with_classes(name: str, encoder: str, vectors: Vectors, item_count: int, names: list[str],
                  texts: list[str]) -> Task:
    labels = np.unique(names, return_inverse=True)[1]
    members = [frozenset(np.flatnonzero(labels[:item_count] == label).tolist()) for label in range(labels.max() + 1)]
    return Task(name, encoder, vectors, item_count, np.arange(item_count), _some(np.arange(item_count, len(vectors))),
                {row: members[label] for row, label in enumerate(labels)}, texts, labels)


def _table(data: Path, name: str) -> Task:
    """A random fifth of the rows are the queries."""
    if name == "usps":
        vectors, names = np.load(data / "uci/usps.npy"), np.array(read_column(data / "uci/usps_labels.csv", "label"))
    else:
        cells = np.loadtxt(data / f"uci/{name}.csv", str, delimiter=",", skiprows=1)
        vectors, names = cells[:, :-1], cells[:, -1]
    order = np.random.default_rng(0).permutation(len(names))
    task = _with_classes(name, "table", vectors[order].astype(np.float32), len(order) * 4 // 5, list(names[order]), [])
    return replace(task, metric="euclidean")


def _retrieval(folder: Path, encoder: str, parts: dict[str, Vectors], texts: list[str]) -> Task:
    first = len(parts["items"])
    matches = defaultdict(set)
    for query, item in _numbers(folder / "relevant.csv"):
        matches[first + query].add(item)
    split = read_column(folder / "queries.csv", "split")
    train, test = (np.array([row for row in sorted(matches) if split[row - first] == part])
                   for part in ("train", "test"))
    return Task(folder.name, encoder, _stacked(parts), first, train, _some(test),
                {query: frozenset(items) for query, items in matches.items()}, texts)


def _products(folder: Path, encoder: str, vectors: Vectors, texts: list[str]) -> Task:
    """The queries are items of shop 0, and those for testing have no match among the training pairs."""
    pairs = {path.stem: read_pairs(path) for path in sorted(folder.glob("*_pairs.csv"))}
    shop = np.array(read_column(folder / "items.csv", "side"), np.int64)
    matches: dict[int, set[int]] = {row: set() for row in np.flatnonzero(shop == 0).tolist()}
    for a, b, similar in sum(pairs.values(), []):
        if similar:
            matches[a].add(b)
    taught = {a for a, _, similar in pairs["train_pairs"] if similar}
    test = np.array([row for row, items in matches.items() if items and row not in taught])
    return Task(folder.name, encoder, vectors, len(vectors), np.setdiff1d(list(matches), test), test,
                {query: frozenset(items) for query, items in matches.items()}, texts, shop=shop,
                listed=tuple(pairs["train_pairs"]))


def load(data: Path, cache: Path, name: str, encoder: str) -> Task:
    if encoder == "table":
        return _table(data, name)
    parts = encoders.vectors_of(data, cache, name, encoder)
    if encoder == "resnet":
        labels = encoders.picture_labels("items") + encoders.picture_labels("queries")
        return _with_classes(name, encoder, _stacked(parts), len(parts["items"]), labels, [])
    folder = data / name
    texts: list[str] = sum(encoders.read_texts(folder).values(), [])
    if (folder / "relevant.csv").exists():
        return _retrieval(folder, encoder, parts, texts)
    if (folder / "train_pairs.csv").exists():
        return _products(folder, encoder, parts["items"], texts)
    labels = read_column(folder / "items.csv", "label") + read_column(folder / "queries.csv", "label")
    return _with_classes(name, encoder, _stacked(parts), len(parts["items"]), labels, texts)


def beside(judged: Task, other: Task) -> tuple[Task, Rows]:
    """One collection with the items of both, in which only the first is judged, and the other's test queries."""
    items = judged.item_count + other.item_count
    starts = [(0, items), (judged.item_count, len(judged.vectors) + other.item_count)]
    places = [np.r_[item:item + task.item_count, query:query + len(task.vectors) - task.item_count]
              for task, (item, query) in zip((judged, other), starts)]
    vectors = np.empty((len(judged.vectors) + len(other.vectors), judged.vectors.shape[1]), np.float32)
    matches: dict[int, frozenset[int]] = {}
    for task, place in zip((judged, other), places):
        vectors[place] = task.vectors
        moved = {rows: frozenset(place[list(rows)].tolist()) for rows in set(task.matches.values())}
        matches |= {int(place[query]): moved[rows] for query, rows in task.matches.items()}
    task = Task(f"{judged.name}+{other.name}", judged.encoder, vectors, items, places[0][judged.train],
                places[0][judged.test], matches, [])
    return task, places[1][other.test]


def some_classes(task: Task, random: np.random.Generator) -> tuple[Task, Rows]:
    """The task with a third of its classes judged, and the test queries of the others."""
    assert task.labels is not None
    judged = np.isin(task.labels, random.permutation(task.labels.max() + 1)[:(task.labels.max() + 1) // 3])
    return (replace(task, train=task.train[judged[task.train]], test=task.test[judged[task.test]]),
            task.test[~judged[task.test]])


def judged_results(task: Task, count: int, random: np.random.Generator) -> list[Judgement]:
    """The ten raw results of random queries."""
    queries = random.permutation(task.train)[:count // TOP]
    return task.judge(queries, task.search(queries))


def known_matches(task: Task, count: int, random: np.random.Generator) -> list[Judgement]:
    """Every match of random queries, wherever a search would rank it, and nothing dissimilar."""
    pairs: list[Judgement] = []
    for query in random.permutation(task.train).tolist():
        if len(pairs) < count:
            pairs += [(query, item, True) for item in sorted(task.matches[query])]
    return pairs


def listed_pairs(task: Task, count: int, random: np.random.Generator) -> list[Judgement]:
    """A sample of the set's own training pairs."""
    return [task.listed[int(i)] for i in random.permutation(len(task.listed))[:count]]
