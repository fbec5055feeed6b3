"""A collection's log of searches and their clicks."""

from collections.abc import Iterable
from itertools import compress
from typing import Any, cast

import numpy as np

from nearbound import arrays, batches, messages
from nearbound.errors import InvalidArgumentError
from nearbound.points import Points
from nearbound.results import Neighbors
from nearbound.scope import Scope

_MAX_SHOWN = 100
# An upper bound on a Feedback message without its query, ids and token, and on the framing of one id.
_FIXED_BYTES = 32
_ID_FRAMING_BYTES = 4


def _is_one_value(value: Any) -> bool:
    return isinstance(value, (str, bytes)) or not isinstance(value, Iterable)


def _as_list(values: Any) -> list[Any]:
    if _is_one_value(values):
        return [] if arrays.is_missing(values) else [values]
    # Iterating over a frame would give its column names.
    values = values.to_numpy() if hasattr(values, "to_numpy") else values
    return list(values.tolist() if isinstance(values, np.ndarray) else values)


def _rows(values: Any, searches: int) -> list[list[Any]]:
    """A list for each search. A single search may give its list alone."""
    rows = _as_list(values)
    return [rows] if searches == 1 and all(map(_is_one_value, rows)) else [_as_list(row) for row in rows]


def _ids(row: list[Any], name: str) -> list[str]:
    """Drops the None or NaN that pads a short row of results."""
    return arrays.as_ids([id for id in row if not arrays.is_missing(id)], name)


def _shown_ids(row: list[Any], name: str) -> list[str]:
    ids = _ids(row, name)
    if len(ids) > _MAX_SHOWN:
        raise InvalidArgumentError(f"{name} has {len(ids)} ids; nothing was sent. Give the first {_MAX_SHOWN} at most.")
    if len(set(ids)) < len(ids):
        repeated = next(id for id in ids if ids.count(id) > 1)
        raise InvalidArgumentError(f"{name} has {repeated!r} twice; nothing was sent. Give each result once.")
    return ids


def _clicked_ids(row: list[Any], shown: list[str], name: str) -> list[str]:
    if row and all(isinstance(value, (bool, np.bool_)) for value in row):
        if len(row) < len(shown) or any(row[len(shown):]):
            raise InvalidArgumentError(f"{name} has {len(row)} flags for {len(shown)} results; nothing was sent. "
                                       "Give a flag for each result shown, or the ids that were clicked.")
        return list(compress(shown, row))
    ids = list(dict.fromkeys(_ids(row, name)))
    for id in ids:
        if id not in shown:
            raise InvalidArgumentError(f"{name} has {id!r}, which that search did not show; nothing was sent. "
                                       "Give the ids that were clicked, or True or False for each result.")
    return ids


class Feedback(Scope):
    def add(self, queries: Any, shown: Any, clicked: Any, *, model_version: Any = None,
            trial_tokens: Any = None) -> messages.AddFeedbackResponse:
        """Logs a search for each query, which is a stored item's id, a row of a matrix or one of some Texts.

        `shown` has each search's ids in the order shown. It may be what `search` returned, which then supplies
        `model_version` and `trial_tokens` too. `clicked` has each search's clicked ids, or a bool for each result.
        A search that showed nothing is left out. Everything is checked before the first batch is sent.
        """
        if isinstance(shown, Neighbors):
            model_version = shown.model_version if model_version is None else model_version
            trial_tokens = shown.trial_tokens if trial_tokens is None else trial_tokens
            shown = shown.ids
        points = Points.of(self, queries, "queries")
        count = len(points)
        shown, clicked = _rows(shown, count), _rows(clicked, count)
        arrays.check_same_length(queries=points, shown=shown, clicked=clicked)
        shown = [_shown_ids(ids, f"shown[{row}]") for row, ids in enumerate(shown)]
        clicked = [_clicked_ids(ids, shown[row], f"clicked[{row}]") for row, ids in enumerate(clicked)]
        versions = arrays.as_versions(model_version, count)
        tokens = arrays.as_texts(trial_tokens, count, "trial_tokens")
        if count > 1 and isinstance(trial_tokens, str) and trial_tokens:
            raise InvalidArgumentError(f"trial_tokens is one token for {count} searches; give each search its own")

        def send(rows: range) -> messages.AddFeedbackResponse:
            request = messages.AddFeedbackRequest(collection=self.name)
            for row in rows:
                if shown[row]:
                    points.write(row, request.feedback.add(shown=shown[row], clicked=clicked[row],
                                                           model_version=versions[row], trial_token=tokens[row]).query)
            if not request.feedback:
                return messages.AddFeedbackResponse()
            return cast(messages.AddFeedbackResponse, self._connection.call("AddFeedback", request))

        row_bytes = [_FIXED_BYTES + points.row_bytes + len("".join(texts).encode(errors="replace"))
                     + _ID_FRAMING_BYTES * len(texts)
                     for texts in ([*ids, *clicks, token] for ids, clicks, token in zip(shown, clicked, tokens))]
        return batches.total(messages.AddFeedbackResponse(),
                             batches.write(self._connection, "Adding feedback", row_bytes, send))

    def clear(self) -> int:
        """Empties the log, and returns how many searches it held."""
        return int(self._call("DeleteFeedback").deleted_count)
