"""Converts metadata between Python's types and the API's."""

import datetime
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from nearbound import arrays, messages, times
from nearbound.errors import InvalidArgumentError

Value = str | int | float | bool | datetime.date | list[str] | list[int]
Metadata = dict[str, Value]


def _cells(column: Any) -> Any:
    # numpy would turn its dates into plain integers.
    if not hasattr(column, "tolist") or column.dtype.kind in "mM":
        return column
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f" and column.ndim == 1:
        # One blank makes pandas hold a column of integers as floats.
        numbers = np.asarray(column, float)
        blank = np.isnan(numbers)
        if blank.any() and np.all(blank | ((numbers == np.trunc(numbers)) & (np.abs(numbers) < 2**53))):
            return [None if math.isnan(number) else int(number) for number in numbers.tolist()]
    return column.tolist()


def as_records(metadata: Any) -> list[Mapping[str, Any]]:
    """Takes a frame, a dict of columns or a dict for each row, and returns the last."""
    if not hasattr(metadata, "items"):
        records = [{} if record is None else record for record in metadata]
        for row, record in enumerate(records):
            if not isinstance(record, Mapping):
                raise InvalidArgumentError(f"metadata[{row}] is a {type(record).__name__}; give a dict for each row")
        return records
    columns = {}
    for name, column in metadata.items():
        if isinstance(column, (str, bytes)) or not hasattr(column, "__len__"):
            raise InvalidArgumentError(
                f"metadata[{name!r}] is one value; give a column with a value for each row, or a list of dicts")
        if name in columns:
            raise InvalidArgumentError(f"metadata has two columns named {name!r}; rename one")
        columns[name] = _cells(column)
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InvalidArgumentError(f"the columns of metadata differ in length: {sorted(lengths)}")
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


def as_names(names: str | Iterable[str]) -> list[str]:
    """Takes one field's name or many."""
    return [names] if isinstance(names, str) else list(names)


def _is_integer(value: Any) -> bool:
    return (isinstance(value, (int, np.integer)) and not isinstance(value, (bool, np.timedelta64))
            and -2**63 <= int(value) < 2**63)


def write(record: Mapping[str, Any], fields: Any, row: int | None = None) -> list[str]:
    """Fills a message's map from a row of `metadata`, or without `row` from `set`.

    Returns the names whose values are missing (None, NaN, NaT or NA), which it leaves out.
    """
    def place() -> str:
        return "set" if row is None else f"metadata[{row}]"

    missing = []
    for name, value in record.items():
        if not isinstance(name, str):
            raise InvalidArgumentError(f"{place()} has a field named {name!r}; names must be strings")
        if isinstance(value, np.generic) and value.dtype.kind not in "mM":
            value = value.item()
        if isinstance(value, str):
            fields[name].string_value = value
        elif isinstance(value, bool):
            fields[name].bool_value = value
        elif isinstance(value, int) and -2**63 <= value < 2**63:
            fields[name].int_value = value
        elif isinstance(value, float) and math.isfinite(value):
            fields[name].double_value = value
        elif arrays.is_missing(value):
            missing.append(name)
        elif isinstance(value, (list, tuple, np.ndarray)) and all(isinstance(text, str) for text in value):
            fields[name].list_value.CopyFrom(messages.StringList(values=list(value)))
        elif isinstance(value, (list, tuple, np.ndarray)) and all(map(_is_integer, value)):
            fields[name].int_list_value.values.extend(map(int, value))
        elif isinstance(value, (datetime.date, np.datetime64)) and (text := times.as_text(value)):
            fields[name].timestamp_value = text
        else:
            raise InvalidArgumentError(
                f"{place()}[{name!r}] is {repr(value)[:60]}; convert it to a string, a 64-bit integer, a finite float, "
                "a bool, a date or time in the years 1 to 9999, or a list of strings or of integers")
    return missing


def _read_list(held: messages.StringList | messages.IntegerList) -> Value:
    values: list[Any] = list(held.values)
    return values


# For the kinds of value that are not Python's own already.
_READERS: dict[str, Callable[[Any], Value]] = {
    "list_value": _read_list, "int_list_value": _read_list, "timestamp_value": times.from_text}


def read_value(value: messages.Value) -> Value:
    kind: Any = value.WhichOneof("kind")
    held: Value = getattr(value, kind)
    return _READERS[kind](held) if kind in _READERS else held


def read(fields: Mapping[str, messages.Value]) -> Metadata:
    return {name: read_value(fields[name]) for name in sorted(fields)}
