"""Reads users' ids, vectors and texts as one collection's points."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nearbound import arrays, frames, messages
from nearbound.arrays import Matrix
from nearbound.errors import InvalidArgumentError
from nearbound.scope import Scope


def _query_matrix(scope: Scope, vectors: Any, name: str) -> Matrix:
    """Of named columns, takes those that made the collection's vectors, in that order."""
    if frames.column_names(vectors) and (wanted := scope._vector_columns()):
        vectors = frames.select(vectors, wanted, name)
    return arrays.as_matrix(vectors, name)


class Texts:
    """Marks one string or many as texts, wherever ids or vectors go.

    The collection's embedder makes their vectors, unless `vectors` has one for each.
    """

    def __init__(self, texts: str | Iterable[str], vectors: Any = None) -> None:
        self.texts = arrays.as_filled_texts(texts, "texts")
        self.vectors = vectors


class Points:
    """Stored items, inline vectors or texts, to be written into Point messages."""

    def __init__(self, rows: list[str] | Matrix | None, texts: Sequence[str] = ()) -> None:
        self._rows, self._texts = rows, texts
        # An upper bound on one encoded Point, once it has its vector.
        self.row_bytes = 16 + max((len(text.encode(errors="replace")) for text in texts), default=0)
        self.row_bytes += (arrays.EMBEDDED_BYTES if rows is None
                           else arrays.MAX_ID_BYTES if isinstance(rows, list) else 4 * rows.shape[1])

    @staticmethod
    def of_texts(scope: Scope, given: Texts, name: str) -> "Points":
        if given.vectors is None:
            return Points(None, given.texts)
        matrix = _query_matrix(scope, given.vectors, name)
        arrays.check_same_length(texts=given.texts, vectors=matrix)
        return Points(matrix, given.texts)

    @staticmethod
    def of(scope: Scope, values: Any, name: str) -> "Points":
        """Reads a flat sequence as ids, and a sequence of sequences as vectors."""
        if isinstance(values, Texts):
            return Points.of_texts(scope, values, name)
        if not hasattr(values, "__len__") and isinstance(values, Iterable):
            values = list(values)
        nested = getattr(values, "ndim", 1) > 1 or (
            isinstance(values, Iterable) and np.ndim(next(iter(values), 0)) > 0)
        return Points(_query_matrix(scope, values, name) if nested else arrays.as_ids(values, name))

    @staticmethod
    def either(scope: Scope, vectors: Any, ids: Any, text: Any = None) -> "Points":
        if (vectors is None and text is None) == (ids is None):
            raise InvalidArgumentError("give either vectors or ids= or text=")
        if text is not None or isinstance(vectors, Texts):
            return Points.of_texts(scope, vectors if text is None else Texts(text, vectors), "vectors")
        if isinstance(vectors, str):
            raise InvalidArgumentError("a string is no vector; give it as text= or ids=")
        return Points(_query_matrix(scope, vectors, "vectors") if ids is None else arrays.as_ids(ids, "ids"))

    def __len__(self) -> int:
        return len(self._texts if self._rows is None else self._rows)

    def write(self, row: int, point: messages.Point) -> None:
        if self._texts:
            point.text = self._texts[row]
        if isinstance(self._rows, list):
            point.id = self._rows[row]
        elif self._rows is not None:
            arrays.set_floats(point.vector, messages.Vector.VALUES_FIELD_NUMBER, self._rows[row])


def _single(scope: Scope, value: Any, name: str) -> Points:
    if isinstance(value, Texts):
        return Points.of_texts(scope, value, name)
    return Points(_query_matrix(scope, value, name) if np.ndim(value) else arrays.as_ids(value, name))


def one_point(scope: Scope, value: Any, name: str) -> messages.Point:
    """Reads a sequence as a vector, and anything else as an id."""
    points = _single(scope, value, name)
    if len(points) != 1:
        raise InvalidArgumentError(f"{name} has {len(points)} rows; give one id or one vector")
    point = messages.Point()
    points.write(0, point)
    return point


def examples(scope: Scope, values: Any, name: str) -> list[messages.Point]:
    """Takes what `Points.of` does, or a list that mixes ids and vectors."""
    if isinstance(values, (list, tuple, np.ndarray)) and any(isinstance(each, (float, np.floating)) for each in values):
        raise InvalidArgumentError(f"{name} holds floats, which are no ids; write one vector as {name}=[vector]")
    if isinstance(values, (list, tuple)):
        groups = [_single(scope, value, name) for value in values]
    else:
        groups = [Points.of(scope, values, name)]
    points = []
    for group in groups:
        for row in range(len(group)):
            points.append(messages.Point())
            group.write(row, points[-1])
    return points
