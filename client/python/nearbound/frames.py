"""Finds the columns of a pandas frame, and streams Parquet files as frames."""

from collections.abc import Iterator, Sequence
from typing import Any

from nearbound.errors import InvalidArgumentError
from nearbound.settings import FilePath

_PARQUET_ROWS = 10_000


def _find(frame: Any, name: str) -> Any:
    """Returns the column's label, whatever its letter case and the spaces around it."""
    if not hasattr(frame, "keys"):
        raise InvalidArgumentError(f"expected a frame with a column {name!r}, or a sequence for each argument")
    labels = list(frame.keys())
    found = ([label for label in labels if label == name]
             or [label for label in labels if str(label).strip().lower() == str(name).lower()])
    if len(found) != 1:
        raise InvalidArgumentError(
            f"the frame needs one column named {name!r}, but has {len(found)} among {labels[:20]}; "
            "rename a column, or name the one to use")
    return found[0]


def columns(frame: Any, *names: str) -> list[Any]:
    return [frame[_find(frame, name)] for name in names]


def item_columns(frame: Any, id: str, vector: str | Sequence[str]) -> tuple[Any, Any, Any]:
    """Splits a frame into ids, vectors and metadata. The ids may be its named index."""
    if id in frame.index.names and id not in frame.columns:
        frame = frame.reset_index(id)
    ids = _find(frame, id)
    vectors = [_find(frame, name) for name in ([vector] if isinstance(vector, str) else vector)]
    if isinstance(vector, str) and frame[vectors[0]].dtype.kind in "fiub":
        raise InvalidArgumentError(f"column {vector!r} holds single numbers; give a list of columns, one a dimension")
    rest = frame.drop(columns=[ids, *vectors])
    return frame[ids], frame[vectors[0] if isinstance(vector, str) else vectors], rest if rest.shape[1] else None


def read_parquet(path: FilePath) -> tuple[int, Iterator[Any]]:
    """Returns the file's number of rows, and those rows as a series of frames. Needs pyarrow."""
    import pandas
    import pyarrow
    import pyarrow.parquet

    def nullable(kind: Any) -> Any:
        # Otherwise integers would become floats in just those frames that have a missing value.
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
