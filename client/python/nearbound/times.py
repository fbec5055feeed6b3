"""Converts dates and times between Python's types and the API's text."""

import contextlib
import datetime

import numpy as np

_DATE_LENGTH = len("2024-01-31")
_MICROSECOND_DIGITS = 6
# The API takes a whole date, and a time with at least its minutes.
_SENT_UNITS = {"Y": "D", "M": "D", "W": "D", "h": "m"}


def as_text(value: datetime.date | np.datetime64) -> str | None:
    """A naive time goes without an offset, which means UTC. None if the year is not from 1 to 9999."""
    if isinstance(value, np.datetime64):
        unit, _ = np.datetime_data(value.dtype)
        text = str(value.astype(f"M8[{_SENT_UNITS.get(unit, unit)}]"))
        return text if text[:4].isdigit() and text[4] == "-" and text[:4] != "0000" else None
    if isinstance(value, datetime.datetime) and value.utcoffset():
        # The offset of an old local time can have seconds, which RFC 3339 cannot write.
        try:
            value = value.astimezone(datetime.timezone.utc)
        except OverflowError:
            return None
    return value.isoformat()


def from_text(text: str) -> datetime.date:
    """Reads the server's form: a date, or a time in UTC. Nanoseconds need pandas, and are dropped without it."""
    if len(text) == _DATE_LENGTH:
        return datetime.date.fromisoformat(text)
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    if len(fraction) > _MICROSECOND_DIGITS:
        with contextlib.suppress(ImportError, ValueError):
            import pandas

            exact: datetime.datetime = pandas.Timestamp(text).tz_convert(datetime.timezone.utc)
            return exact
    return datetime.datetime.fromisoformat(f"{seconds}.{fraction[:_MICROSECOND_DIGITS]:0<6}+00:00")
