"""Checks users' arrays, and moves rows between numpy and messages as whole blocks of bytes."""

import functools
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from google.protobuf import empty_pb2, unknown_fields
from numpy.typing import NDArray

from nearbound.errors import InvalidArgumentError

Floats = NDArray[np.float32]
Matrix = NDArray[Any]

INTEGERS = (int, np.integer)
MAX_ID_BYTES = 256
# What a text counts for in a batch, as the server gives it a vector.
EMBEDDED_BYTES = 4096

_WIRE_FLOAT = np.dtype("<f4")
_MAX_MAGNITUDE = 1e15
_VALUES_CHECKED_AT_ONCE = 1 << 20
_YES_OR_NO = {"true": True, "yes": True, "1": True, "1.0": True, "false": False, "no": False, "0": False, "0.0": False}


def _as_array(values: Any, name: str) -> Matrix:
    try:
        array = np.asarray(values)
        # A column of arrays or lists, or a frame of mixed or nullable types.
        return np.array(array.tolist()) if array.dtype == object else array
    except ValueError:
        raise InvalidArgumentError(f"the rows of {name} differ in length; give each one value a dimension") from None


def as_matrix(vectors: Any, name: str) -> Matrix:
    """Returns the vectors as rows that the server accepts. An array, memory-mapped or not, is not copied."""
    matrix = _as_array(vectors, name)
    if matrix.dtype.kind not in "fiub":
        raise InvalidArgumentError(f"{name} must hold real numbers and no missing values, but has type {matrix.dtype}")
    if matrix.ndim == 1:
        matrix = matrix.reshape(min(1, matrix.size), matrix.size)
    if matrix.ndim != 2:
        raise InvalidArgumentError(f"{name} has shape {matrix.shape}; reshape it to (rows, dimension)")
    if matrix.dtype.kind == "f" and matrix.size:
        limit = min(float(np.finfo(matrix.dtype).max), _MAX_MAGNITUDE)
        step = max(1, _VALUES_CHECKED_AT_ONCE // matrix.shape[1])
        for start in range(0, len(matrix), step):
            block = matrix[start:start + step]
            if not (-limit <= block.min() and block.max() <= limit):
                row, column = np.argwhere(~(np.abs(block) <= limit))[0]
                raise InvalidArgumentError(
                    f"{name}[{start + row}, {column}] is {block[row, column]}; nothing was sent. "
                    "Values must be finite and of magnitude at most 1e15.")
    return matrix


def as_ids(ids: Any, name: str) -> list[str]:
    """Takes one id or many. Integers become their decimal text."""
    if isinstance(ids, (str, bytes)) or not isinstance(ids, Iterable):
        ids = [ids]
    if getattr(ids, "ndim", 1) != 1:
        raise InvalidArgumentError(f"{name} has shape {np.shape(ids)}; give one id a row")
    texts = []
    for row, value in enumerate(ids.tolist() if hasattr(ids, "tolist") else ids):
        if isinstance(value, bool) or not isinstance(value, (str, INTEGERS)):
            raise InvalidArgumentError(f"{name}[{row}] is {value!r}; an id must be a string or an integer")
        text = str(value)
        if not 1 <= (size := len(text.encode(errors="replace"))) <= MAX_ID_BYTES:
            raise InvalidArgumentError(f"{name}[{row}] takes {size} bytes; an id must take 1 to {MAX_ID_BYTES}")
        texts.append(text)
    return texts


def as_labels(labels: Any, name: str) -> list[bool]:
    """Reads yes-or-no labels strictly, since Python takes "no" and NaN for true."""
    values = np.atleast_1d(np.asarray(labels, dtype=object)).tolist()
    try:
        return [_YES_OR_NO[str(value).strip().lower()] for value in values]
    except KeyError:
        row = next(row for row, value in enumerate(values) if str(value).strip().lower() not in _YES_OR_NO)
        raise InvalidArgumentError(f"{name}[{row}] is {values[row]!r}; use true/false, yes/no or 1/0") from None


def _one_a_row(values: Any, count: int, name: str) -> list[Any]:
    """Takes one value for all rows, or one for each. NaN, which pandas puts in a blank cell, becomes None."""
    array = np.asarray(values, dtype=object)
    if array.ndim and array.shape != (count,):
        raise InvalidArgumentError(f"{name} has shape {array.shape}; give one value, or one for each of {count} rows")
    return [None if is_missing(value) else value for value in np.broadcast_to(array, count).tolist()]


def is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return (value is None or (isinstance(value, float) and math.isnan(value))
            or (isinstance(value, np.datetime64) and bool(np.isnat(value)))
            or (pandas is not None and (value is pandas.NA or value is pandas.NaT)))


def as_versions(versions: Any, count: int) -> list[int | None]:
    """A model's version for each of `count` rows. None stands for the live model."""
    values = _one_a_row(versions, count, "model_version")
    for row, value in enumerate(values):
        if value is not None and (isinstance(value, bool) or not isinstance(value, (INTEGERS, float))
                                  or not 0 <= value < 1 << 31 or value % 1):
            raise InvalidArgumentError(f"model_version is {value!r} in row {row}; give a whole number of at least 0")
    return [None if value is None else int(value) for value in values]


def as_texts(texts: Any, count: int, name: str) -> list[str]:
    """A string for each of `count` rows, empty where it is missing."""
    values = _one_a_row(texts, count, name)
    for row, value in enumerate(values):
        if value is not None and not isinstance(value, str):
            raise InvalidArgumentError(f"{name} is {value!r} in row {row}; give a string")
    return [value or "" for value in values]


def as_filled_texts(texts: Any, name: str) -> list[str]:
    """Takes one string or many, none of them blank."""
    if getattr(texts, "ndim", 1) != 1:
        raise InvalidArgumentError(f"{name} has shape {np.shape(texts)}; give one string a row")
    values = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, (str, bytes)) else [texts]
    for row, value in enumerate(values):
        if not isinstance(value, str) or not value.strip():
            raise InvalidArgumentError(f"{name}[{row}] is {value!r}; nothing was sent. Give a string with some words.")
    return [str(value) for value in values]


def check_distinct(ids: list[str]) -> None:
    first_rows: dict[str, int] = {}
    for row, id in enumerate(ids):
        if (first := first_rows.setdefault(id, row)) != row:
            raise InvalidArgumentError(f"rows {first} and {row} share the id {id!r}; nothing was sent. Drop one.")


def check_same_length(**columns: Any) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise InvalidArgumentError(f"the inputs must have the same number of rows, but {lengths}")


@functools.cache
def _packed_header(field_number: int, size: int) -> bytes:
    header = bytearray([field_number << 3 | 2])
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes(header + bytes([size]))


def set_floats(message: Any, field_number: int, row: Matrix) -> None:
    """Fills a repeated float field, whose encoding is a header and then the array's own bytes."""
    data = row.astype(_WIRE_FLOAT, copy=False).tobytes()
    message.MergeFromString(_packed_header(field_number, len(data)) + data)


def _get_packed(message: Any, field_number: int) -> bytes:
    # To a message with no fields, every field is unknown and stays as raw bytes.
    opaque = empty_pb2.Empty.FromString(message.SerializeToString())
    fields = unknown_fields.UnknownFieldSet(opaque)
    return b"".join([field.data for field in fields if field.field_number == field_number])


def get_floats(rows: Sequence[Any], field_number: int) -> Floats:
    """Stacks a repeated float field of each message. One that lacks it gives a row of NaN."""
    packed = [_get_packed(row, field_number) for row in rows]
    width = max(map(len, packed), default=0) // _WIRE_FLOAT.itemsize
    missing = np.full(width, np.nan, _WIRE_FLOAT).tobytes()
    data = bytearray().join(row or missing for row in packed)
    return np.frombuffer(data, _WIRE_FLOAT).reshape(len(rows), width)
