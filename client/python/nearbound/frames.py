"""Finds the columns of a pandas frame, and streams Parquet files as frames."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nearbound.errors import InvalidArgumentError
from nearbound.settings import FilePath

_PARQUET_ROWS = 10_000


def _key(label: Any) -> str:
    return str(label).strip().lower().replace(" ", "_")


def _matches(labels: Sequence[Any], name: Any) -> list[Any]:
    """The labels equal to `name`, or failing that, those that differ only in letter case and spaces."""
    return [label for label in labels if label == name] or [label for label in labels if _key(label) == _key(name)]


def _find(frame: Any, name: str) -> Any:
    if not hasattr(frame, "keys"):
        raise InvalidArgumentError(f"expected a frame with a column {name!r}, or a sequence for each argument")
    labels = list(frame.keys())
    if len(found := _matches(labels, name)) != 1:
        raise InvalidArgumentError(
            f"the frame needs one column named {name!r}, but has {len(found)} among {labels[:20]}; "
            "rename a column, or name the one to use")
    return found[0]


def columns(frame: Any, *names: str) -> list[Any]:
    return [frame[_find(frame, name)] for name in names]


def column_names(vectors: Any) -> list[str]:
    """The names of a frame's columns, or of the values in one of its rows. Empty for an array, or numbered columns."""
    if hasattr(vectors, "columns"):
        labels = list(vectors.columns)
    elif hasattr(vectors, "iloc") and len(vectors) and np.ndim(vectors.iloc[0]) == 0:
        labels = list(vectors.index)
    else:
        return []
    return labels if all(isinstance(label, str) for label in labels) else []


def select(vectors: Any, wanted: list[str], name: str, others_ok: bool = True) -> Any:
    """Takes the collection's vector columns from an input that has `column_names`, in the collection's order."""
    labels = column_names(vectors)
    if labels == wanted:
        return vectors
    exact = Counter(labels)
    found = [[column] if exact[column] == 1 else _matches(labels, column) for column in wanted]
    faults = [f"has {len(matches) or 'no'} columns named {column!r}"
              for column, matches in zip(wanted, found) if len(matches) != 1]
    chosen = [matches[0] for matches in found if matches]
    if not others_ok:
        faults += [f"also has the column {label!r}" for label in sorted(set(labels) - set(chosen))]
    if faults:
        listed = ", ".join(wanted if len(wanted) <= 8 else [*wanted[:6], "...", wanted[-1]])
        raise InvalidArgumentError(
            f"the collection's vectors are made of the columns {listed}, but {name} {faults[0]}; "
            "give those columns, or an array to have the values taken by position")
    return vectors[chosen]


def has_column(frame: Any, name: str) -> bool:
    return bool(_matches(list(frame.keys()), name))


def split_ids(frame: Any, id: str) -> tuple[Any, Any]:
    """Returns a frame's ids, which may be its named index, and its other columns."""
    if id in frame.index.names and id not in frame.columns:
        frame = frame.reset_index(id)
    label = _find(frame, id)
    return frame[label], frame.drop(columns=[label])


def item_columns(frame: Any, id: str, vector: str | Sequence[str]) -> tuple[Any, Any, Any]:
    """Splits a frame into ids, vectors and metadata."""
    ids, frame = split_ids(frame, id)
    vectors = [_find(frame, name) for name in ([vector] if isinstance(vector, str) else vector)]
    if isinstance(vector, str) and frame[vectors[0]].dtype.kind in "fiub":
        raise InvalidArgumentError(f"column {vector!r} holds single numbers; give a list of columns, one a dimension")
    rest = frame.drop(columns=vectors)
    return ids, frame[vectors[0] if isinstance(vector, str) else vectors], rest if rest.shape[1] else None


def read_parquet(path: FilePath) -> tuple[int, Iterator[Any]]:
    """Returns the file's number of rows, and those rows as a series of frames. Needs pyarrow."""
    import pandas
    import pyarrow
    import pyarrow.parquet

    def nullable(kind: Any) -> Any:
        # Otherwise integers and floats would look alike in those frames that have a missing value.
        if pyarrow.types.is_float32(kind) or pyarrow.types.is_float64(kind):
            return pandas.Float64Dtype()
        if pyarrow.types.is_integer(kind):
            return pandas.UInt64Dtype() if pyarrow.types.is_unsigned_integer(kind) else pandas.Int64Dtype()
        return None

    file = pyarrow.parquet.ParquetFile(path)

    def parts() -> Iterator[Any]:
        with file:
            for batch in file.iter_batches(_PARQUET_ROWS):
                frame = batch.to_pandas(ignore_metadata=True, types_mapper=nullable)
                yield frame.drop(columns=[name for name in frame.columns if name.startswith("__index_level_")])

    return file.metadata.num_rows, parts()
