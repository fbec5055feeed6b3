"""A small data set on which a learned metric clearly beats the raw one."""

import csv
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LabelledData:
    """Item i has the id str(i). `pairs` maps a, b and similar to columns, as `add_pairs` takes them."""

    vectors: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    query_labels: np.ndarray
    pairs: dict

    @property
    def dimension(self):
        return self.vectors.shape[1]

    @property
    def ids(self):
        return [str(row) for row in range(len(self.vectors))]

    def load(self, collection, pairs=True):
        """Upserts the items with the metadata field `label`, adds the pairs, and returns the collection."""
        collection.upsert(self.ids, self.vectors, {"label": self.labels})
        if pairs:
            collection.judgements.add_pairs(self.pairs)
        return collection

    def create(self, client, name="items", pairs=True):
        return self.load(client.create_collection(name, self.dimension), pairs)

    def precision(self, neighbor_ids):
        """The share of the queries' neighbors, given as a row of ids for each query, that have the query's label."""
        return float(np.mean(self.labels[np.asarray(neighbor_ids).astype(int)] == self.query_labels[:, None]))

    def save(self, folder):
        """Writes items.npy, items.csv (id, label), queries.npy and pairs.csv, and returns the folder."""
        np.save(folder / "items.npy", self.vectors)
        np.save(folder / "queries.npy", self.queries)
        for name, columns in ("items", {"id": self.ids, "label": self.labels}), ("pairs", self.pairs):
            with open(folder / f"{name}.csv", "w", newline="") as file:
                csv.writer(file).writerows([columns, *zip(*columns.values())])
        return folder


def labelled_data(items=1000, dimension=16, classes=5, queries=100, anchors=200, seed=0):
    """Classes differ in the first four dimensions, and louder noise fills the rest.

    The pairs are what search feedback gives: `anchors` items, each judged against its ten nearest raw neighbors.
    """
    random = np.random.default_rng(seed)
    centres = random.normal(size=(classes, 4))
    centres *= 2 / np.linalg.norm(centres, axis=1, keepdims=True)
    labels = random.integers(classes, size=items + queries)
    signal = centres[labels] + 0.25 * random.normal(size=(len(labels), 4))
    vectors = np.hstack([signal, 3 * random.normal(size=(len(labels), dimension - 4))]).astype(np.float32)

    judged = {}
    for a in random.choice(items, min(anchors, items), replace=False).tolist():
        for b in np.argsort(np.linalg.norm(vectors[:items] - vectors[a], axis=1))[1:11].tolist():
            judged.setdefault(frozenset((a, b)), (str(a), str(b), int(labels[a] == labels[b])))
    pairs = {name: [row[at] for row in judged.values()] for at, name in enumerate(("a", "b", "similar"))}
    return LabelledData(vectors[:items], labels[:items], vectors[items:], labels[items:], pairs)
