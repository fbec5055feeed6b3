"""Replies as numpy arrays, and as frames where pandas is installed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearbound import arrays, messages, metadata
from nearbound.arrays import Floats
from nearbound.metadata import Metadata

Objects = NDArray[np.object_]


def _column(rows: Sequence[Any], name: str, dtype: Any) -> NDArray[Any]:
    return np.fromiter(map(attrgetter(name), rows), dtype, len(rows))


def _objects(values: Sequence[Any]) -> Objects:
    return np.fromiter(values, object, len(values))


def _optional(rows: Sequence[Any], name: str) -> Floats | None:
    return _column(rows, name, np.float32) if rows and rows[0].HasField(name) else None


def _frame(columns: dict[str, Any], records: Sequence[Metadata] = ()) -> Any:
    """A metadata field named like one of `columns` gets the prefix "metadata."."""
    import pandas

    columns = {name: column for name, column in columns.items() if column is not None}
    for key in dict.fromkeys(chain.from_iterable(records)):
        name = key
        while name in columns:
            name = f"metadata.{name}"
        # Nullable types, lest one missing value turn 64-bit integers into floats.
        columns[name] = pandas.array(_objects([record.get(key) for record in records]))
    return pandas.DataFrame(columns)


class Upserted(int):
    """How many items were written, of which `added` were new and `replaced` had an id that existed."""

    added: int
    replaced: int

    @staticmethod
    def of(count: int, replaced: int) -> "Upserted":
        upserted = Upserted(count)
        upserted.added, upserted.replaced = count - replaced, replaced
        return upserted


@dataclass(frozen=True, eq=False)
class Items:
    """`vectors` has a row for each id, or is None if they were not asked for."""

    ids: Objects
    vectors: Floats | None
    metadata: list[Metadata]

    @staticmethod
    def of(items: Sequence[messages.Item], with_vectors: bool) -> "Items":
        vectors = arrays.get_floats(items, messages.Item.VECTOR_FIELD_NUMBER) if with_vectors else None
        return Items(_column(items, "id", object), vectors, [metadata.read(item.metadata) for item in items])

    def __len__(self) -> int:
        return len(self.ids)

    def to_frame(self) -> Any:
        """The columns id and vector, and one for each metadata field: what `upsert_frame` takes."""
        return _frame({"id": self.ids, "vector": None if self.vectors is None else list(self.vectors)}, self.metadata)


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Arrays of shape (queries, k), nearest first, all from one model.

    Query i has `counts[i]` neighbors; the rest of its row holds the id None, an infinite distance and probability 0.
    `probabilities` is None unless the model is calibrated, and `metadata` and `vectors` unless asked for.
    `details_missing` says that the store was out of reach, so that some metadata is empty and some vectors are NaN.

    A search with keywords ranks by `scores`, highest first. By keywords alone, its distances are NaN.

    A grouped search has k * group_size columns and lists group after group. `groups` then holds the place of each
    neighbor's group, from 0, and -1 in the rest of a row.

    `trial_tokens` has a string for each query, empty unless its row is interleaved. Such a row mixes the neighbors of
    two models, so it is not in the order of its distances, which are all the live model's.
    """

    model_version: int | None
    ids: Objects
    distances: Floats
    counts: NDArray[np.int64]
    probabilities: Floats | None
    metadata: Objects | None
    vectors: Floats | None
    details_missing: bool
    groups: NDArray[np.int64] | None = None
    trial_tokens: list[str] = field(default_factory=list)
    scores: Floats | None = None

    @staticmethod
    def of(replies: Sequence[messages.SearchResponse], width: int, with_metadata: bool, with_vectors: bool,
           grouped: bool) -> "Neighbors":
        results = [result for reply in replies for result in reply.results]
        lists = [result.neighbors[:] for result in results]
        found = list(chain.from_iterable(lists))
        counts = np.fromiter(map(len, lists), np.int64, len(lists))
        filled = np.arange(width) < counts[:, None]

        def pad(values: NDArray[Any], filler: Any) -> NDArray[Any]:
            padded = np.full(filled.shape + values.shape[1:], filler, values.dtype)
            padded[filled] = values
            return padded

        probabilities, scores = _optional(found, "match_probability"), _optional(found, "score")
        distances = _optional(found, "distance")
        return Neighbors(
            model_version=results[0].model_version if results else None,
            ids=pad(_column(found, "id", object), None),
            distances=pad(np.full(len(found), np.nan, np.float32) if distances is None else distances, np.inf),
            scores=None if scores is None else pad(scores, -np.inf),
            counts=counts,
            probabilities=None if probabilities is None else pad(probabilities, 0),
            metadata=pad(_objects([metadata.read(row.metadata) for row in found]), None) if with_metadata else None,
            vectors=(pad(arrays.get_floats(found, messages.Neighbor.VECTOR_FIELD_NUMBER), np.nan)
                     if with_vectors else None),
            details_missing=any(reply.details_missing for reply in replies),
            groups=pad(_column(found, "group", np.int64), -1) if grouped else None,
            trial_tokens=[result.trial_token for result in results])

    def __len__(self) -> int:
        return len(self.ids)

    def to_frame(self) -> Any:
        """A row for each neighbor, with its query's position and its rank, both from 0."""
        at = np.nonzero(np.arange(self.ids.shape[1]) < self.counts[:, None])
        return _frame({
            "query": at[0], "group": None if self.groups is None else self.groups[at], "rank": at[1],
            "id": self.ids[at], "score": None if self.scores is None else self.scores[at],
            "distance": self.distances[at],
            "probability": None if self.probabilities is None else self.probabilities[at],
            "vector": None if self.vectors is None else list(self.vectors[at]),
        }, () if self.metadata is None else self.metadata[at].tolist())


@dataclass(frozen=True, eq=False)
class Classifications:
    """A label for each query, and its share of the votes. They are None and 0 where no item could vote.

    `others` has, for each query, the other labels that got votes and their shares, strongest first.
    """

    model_version: int | None
    labels: Objects
    confidences: Floats
    others: list[list[tuple[metadata.Value, float]]]

    @staticmethod
    def of(replies: Sequence[messages.ClassifyResponse]) -> "Classifications":
        rows = [row for reply in replies for row in reply.results]
        return Classifications(
            model_version=rows[0].model_version if rows else None,
            labels=_objects([metadata.read_value(row.label) if row.HasField("label") else None for row in rows]),
            confidences=_column(rows, "confidence", np.float32),
            others=[[(metadata.read_value(other.label), other.confidence) for other in row.others] for row in rows])

    def __len__(self) -> int:
        return len(self.labels)

    def to_frame(self) -> Any:
        """The columns label and confidence, with a row for each query."""
        import pandas

        return _frame({"label": pandas.array(self.labels), "confidence": self.confidences})


@dataclass(frozen=True, eq=False)
class Comparisons:
    """A distance for each pair, and a probability if the model is calibrated."""

    model_version: int | None
    distances: Floats
    probabilities: Floats | None

    @staticmethod
    def of(replies: Sequence[messages.CompareResponse]) -> "Comparisons":
        rows = [row for reply in replies for row in reply.comparisons]
        return Comparisons(replies[0].model_version if replies else None, _column(rows, "distance", np.float32),
                           _optional(rows, "match_probability"))


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A row for each point, in one model's space."""

    model_version: int | None
    vectors: Floats

    @staticmethod
    def of(replies: Sequence[messages.EmbedResponse]) -> "Embeddings":
        rows = [row for reply in replies for row in reply.embeddings]
        return Embeddings(replies[0].model_version if replies else None,
                          arrays.get_floats(rows, messages.Vector.VALUES_FIELD_NUMBER))


@dataclass(frozen=True, eq=False)
class Suggestions:
    """Pairs worth labelling: row i of `a` with row i of `b`. Send the answers to `judgements.answer`.

    `model_version` is the live model, and `model_versions` has the one that brought each pair up. If `for_trial`, the
    pairs come two for each query, one from each model, so do not show the judge which is whose.
    """

    model_version: int
    a: Items
    b: Items
    distances: Floats
    model_versions: NDArray[np.int64]
    for_trial: bool

    @staticmethod
    def of(reply: messages.SuggestPairsResponse, with_vectors: bool) -> "Suggestions":
        pairs = reply.pairs[:]
        return Suggestions(reply.model_version, Items.of([pair.a for pair in pairs], with_vectors),
                           Items.of([pair.b for pair in pairs], with_vectors), _column(pairs, "distance", np.float32),
                           _column(pairs, "model_version", np.int64), reply.for_trial)

    def __len__(self) -> int:
        return len(self.distances)

    def to_frame(self) -> Any:
        """The columns a, b, distance and model_version, and each end's metadata as a.FIELD and b.FIELD."""
        records = [{f"{end}.{name}": value for end, record in zip("ab", ends) for name, value in record.items()}
                   for ends in zip(self.a.metadata, self.b.metadata)]
        return _frame({"a": self.a.ids, "b": self.b.ids, "distance": self.distances,
                       "model_version": self.model_versions}, records)


@dataclass(frozen=True, eq=False)
class Clusters:
    """The items that have a duplicate, and the number of each one's cluster. `summary` says how they were found."""

    ids: Objects
    clusters: NDArray[np.int64]
    job: int
    summary: messages.Deduplication = field(repr=False)

    @staticmethod
    def of(duplicates: Sequence[messages.Duplicate], job: messages.Job) -> "Clusters":
        return Clusters(_column(duplicates, "id", object), _column(duplicates, "cluster", np.int64), job.id,
                        job.deduplication)

    def groups(self) -> list[list[str]]:
        """The ids of each cluster."""
        return [ids.tolist() for ids in np.split(self.ids, np.flatnonzero(np.diff(self.clusters)) + 1) if len(ids)]

    def to_frame(self) -> Any:
        return _frame({"id": self.ids, "cluster": self.clusters})
