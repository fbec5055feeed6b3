"""Splits large inputs into calls, and shows their progress."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from tqdm.auto import tqdm

from nearbound import errors
from nearbound.connection import Connection

Reply = TypeVar("Reply")

# Large enough to hide a call's fixed cost, small enough to keep the progress bar and a retry prompt.
BATCH_BYTES = 8 << 20
BATCH_ROWS = 10_000
# For a change that should be applied whole if it can: about the most that the server takes in one request.
WHOLE_REQUEST = (63 << 20, 1_000_000)

_UNCERTAIN = ("UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED")


def progress_bar(connection: Connection, title: str, total: float | None, **style: Any) -> Any:
    """Appears on a terminal or in a notebook, once the work has taken half a second."""
    style["disable"] = None if connection.progress else True
    return tqdm(desc=title, total=total, delay=0.5, leave=False, **style)


def split(row_bytes: Iterable[int], limits: tuple[int, int] | None = None) -> Iterator[range]:
    """Groups consecutive rows of the given sizes into batches, within `limits` on their bytes and rows."""
    max_bytes, max_rows = limits or (BATCH_BYTES, BATCH_ROWS)
    start = stop = size = 0
    for more in row_bytes:
        if stop > start and (size + more > max_bytes or stop - start == max_rows):
            yield range(start, stop)
            start, size = stop, 0
        stop += 1
        size += more
    if stop > start:
        yield range(start, stop)


def _name_batch(error: errors.NearboundError, rows: range, outcome: str = "") -> None:
    error.args = (f"in the batch of rows {rows.start} to {rows.stop - 1}, which the server counts from 0: "
                  f"{error}{outcome}",)


def write(connection: Connection, title: str, row_bytes: list[int], send: Callable[[range], Reply],
          limits: tuple[int, int] | None = None) -> list[Reply]:
    """Sends each batch in order. An error says which rows are stored."""
    replies = []
    with progress_bar(connection, title, len(row_bytes), unit=" rows") as bar:
        for rows in split(row_bytes, limits):
            try:
                replies.append(send(rows))
            except errors.NearboundError as error:
                error.written = rows.start
                if len(rows) < len(row_bytes):
                    fate = "may be stored, as a whole" if error.code.name in _UNCERTAIN else "is not"
                    _name_batch(error, rows, f"\nThe {rows.start} rows before it are stored; this batch {fate}; "
                                             f"the {len(row_bytes) - rows.stop} after it were not sent.")
                raise
            bar.update(len(rows))
    return replies


def total(into: Reply, replies: Iterable[Reply]) -> Reply:
    """Adds up the counts of the replies to a write's batches, and keeps the last token."""
    for reply in replies:
        for field, value in cast(Any, reply).ListFields():
            setattr(into, field.name, value if isinstance(value, str) else getattr(into, field.name) + value)
    return into


def read(connection: Connection, title: str, count: int, row_bytes: int, send: Callable[[range], Reply],
         model_of: Callable[[Reply], int]) -> list[Reply]:
    """Sends each batch in order, with fewer rows if a reply would be too large.

    All the replies come from one model: if another goes live midway, the work starts again.
    """
    size = max(1, min(BATCH_ROWS, BATCH_BYTES // row_bytes))
    replies: list[Reply] = []
    done = 0
    with progress_bar(connection, title, count, unit=" rows") as bar:
        while done < count:
            rows = range(done, min(done + size, count))
            try:
                reply = send(rows)
            except errors.NearboundError as error:
                if isinstance(error, errors.OutOfRangeError) and len(rows) > 1:
                    size = len(rows) // 2
                    continue
                if rows.start:
                    _name_batch(error, rows)
                raise
            if replies and model_of(reply) != model_of(replies[0]):
                replies, done = [], 0
                bar.reset()
                continue
            replies.append(reply)
            done = rows.stop
            bar.update(len(rows))
    return replies
