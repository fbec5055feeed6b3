"""Converts metadata between Python's types and the API's."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from nearbound import messages
from nearbound.errors import InvalidArgumentError

Metadata = dict[str, str | int | float | bool | list[str]]


def as_records(metadata: Any) -> list[Mapping[str, Any]]:
    """Takes a frame, a dict of columns or a dict for each row, and returns the last."""
    if not hasattr(metadata, "items"):
        return [{} if record is None else record for record in metadata]
    columns = {}
    for name, column in metadata.items():
        if isinstance(column, (str, bytes)) or not hasattr(column, "__len__"):
            raise InvalidArgumentError(
                f"metadata[{name!r}] is one value; give a column with a value for each row, or a list of dicts")
        if name in columns:
            raise InvalidArgumentError(f"metadata has two columns named {name!r}; rename one")
        # numpy would turn its dates into plain integers.
        plain = hasattr(column, "tolist") and column.dtype.kind not in "mM"
        columns[name] = column.tolist() if plain else column
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InvalidArgumentError(f"the columns of metadata differ in length: {sorted(lengths)}")
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return (value is None or (isinstance(value, float) and math.isnan(value))
            or (pandas is not None and (value is pandas.NA or value is pandas.NaT)))


def write(record: Any, row: int, item: messages.Item) -> None:
    """Leaves out None and NaN, which filters then see as NULL."""
    if not isinstance(record, Mapping):
        raise InvalidArgumentError(f"metadata[{row}] is a {type(record).__name__}; give a dict for each row")
    for name, value in record.items():
        if not isinstance(name, str):
            raise InvalidArgumentError(f"metadata[{row}] has a field named {name!r}; names must be strings")
        if isinstance(value, np.generic) and value.dtype.kind not in "mM":
            value = value.item()
        if isinstance(value, str):
            item.metadata[name].string_value = value
        elif isinstance(value, bool):
            item.metadata[name].bool_value = value
        elif isinstance(value, int) and -2**63 <= value < 2**63:
            item.metadata[name].int_value = value
        elif isinstance(value, float) and math.isfinite(value):
            item.metadata[name].double_value = value
        elif isinstance(value, (list, tuple, np.ndarray)) and all(isinstance(text, str) for text in value):
            item.metadata[name].list_value.CopyFrom(messages.StringList(values=list(value)))
        elif not _is_missing(value):
            raise InvalidArgumentError(
                f"metadata[{row}][{name!r}] is {repr(value)[:60]}; convert it to a string, a 64-bit integer, "
                "a finite float, a bool or a list of strings")


def read(fields: Mapping[str, messages.Value]) -> Metadata:
    record: Metadata = {}
    for name in sorted(fields):
        value = fields[name]
        kind = str(value.WhichOneof("kind"))
        record[name] = list(value.list_value.values) if kind == "list_value" else getattr(value, kind)
    return record
