"""The base of the objects whose calls all name one collection."""

from collections.abc import Iterator
from typing import Any

from nearbound.connection import Connection


class Scope:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    def __repr__(self) -> str:
        return f"<nearbound.{type(self).__name__} {self.name!r} at {self._connection.server}>"

    def _call(self, method: str, **fields: Any) -> Any:
        return self._connection.call(method, {"collection": self.name, **fields})

    def _vector_columns(self) -> list[str]:
        """Asked anew each time, as the name may have come to mean another collection."""
        return list(self._call("GetCollection").vector_columns)

    def _pages(self, method: str, **fields: Any) -> Iterator[Any]:
        return self._connection.pages(method, {"collection": self.name, **fields})
