"""Writing and reading a collection's items."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nearbound import arrays, batches, frames, messages
from nearbound import metadata as metadata_module
from nearbound.connection import as_request
from nearbound.errors import InvalidArgumentError, NearboundError
from nearbound.results import Items, Upserted
from nearbound.scope import Scope
from nearbound.settings import FilePath

KeptFields = bool | str | Iterable[str]

# A row's tag and length in its request, and those of its vector.
_FRAMING_BYTES = 8
# The server parses about a million ids and values in a request, however short they are.
_ENTRY_BYTES = 64


def _records(ids: list[str], metadata: Any) -> list[Mapping[str, Any]]:
    records = metadata_module.as_records(metadata)
    arrays.check_same_length(ids=ids, metadata=records)
    return records


class ItemCalls(Scope):
    """The part of `Collection` that is about items."""

    def upsert(self, ids: Any, vectors: Any = None, metadata: Any = None, *, text: Any = None,
               keep_fields: KeptFields = False) -> Upserted:
        """Adds or replaces items, and returns how many. `metadata` is a frame, a dict of columns or a list of dicts.

        `text` goes into the collection's text field. Without `vectors`, its embedder makes them from that field.
        A replaced item loses its metadata, except for the `keep_fields` that it is given no new value of; True keeps
        all. Types, values and ids are checked before anything is sent. A large input goes in batches, each applied
        whole.
        """
        if vectors is None and metadata is None and text is None:
            raise InvalidArgumentError("give vectors, or text= for a collection that has an embedder")
        names = arrays.as_ids(ids, "ids")
        if (columns := frames.column_names(vectors)) and (remembered := self._vector_columns()):
            vectors, columns = frames.select(vectors, remembered, "vectors", others_ok=False), remembered
        matrix = np.empty((len(names), 0)) if vectors is None else arrays.as_matrix(vectors, "vectors")
        arrays.check_same_length(ids=names, vectors=matrix)
        arrays.check_distinct(names)
        heads = [messages.Item(id=name) for name in names]
        if metadata is not None:
            for row, (record, head) in enumerate(zip(_records(names, metadata), heads)):
                metadata_module.write(record, head.metadata, row)
        if text is not None:
            self._add_texts(arrays.as_filled_texts(text, "text"), heads)
        settings = dict(collection=self.name, keep_fields=self._kept(keep_fields), vector_columns=columns)

        def send(rows: range) -> Any:
            request = as_request("UpsertItems", {**settings, "items": heads[rows.start:rows.stop]})
            for item, vector in zip(request.items, matrix[rows.start:rows.stop]):
                arrays.set_floats(item, messages.Item.VECTOR_FIELD_NUMBER, vector)
            return self._connection.call("UpsertItems", request)

        row_bytes = [head.ByteSize() + (4 * matrix.shape[1] or arrays.EMBEDDED_BYTES) + _FRAMING_BYTES
                     for head in heads]
        replies = batches.write(self._connection, "Upserting", row_bytes, send)
        return Upserted.of(sum(reply.upserted_count for reply in replies),
                           sum(reply.replaced_count for reply in replies))

    def _add_texts(self, texts: list[str], items: list[messages.Item]) -> None:
        arrays.check_same_length(ids=items, text=texts)
        if not (field := self._call("GetCollection").text.field):
            raise InvalidArgumentError(f"collection {self.name!r} has no text field; create one with embedder= or "
                                       "text_field=, or give the texts as metadata")
        for item, text in zip(items, texts):
            item.metadata[field].string_value = text

    def _kept(self, keep_fields: KeptFields) -> list[str]:
        if not isinstance(keep_fields, bool):
            return metadata_module.as_names(keep_fields)
        return [field.name for field in self._call("GetCollection").fields] if keep_fields else []

    def upsert_frame(self, frame: Any, *, id: str = "id", vector: str | Sequence[str] | None = None,
                     keep_fields: KeptFields = False) -> Upserted:
        """`vector` is a column of arrays, or a list of columns with one for each dimension. The rest is metadata.

        By default it is the column "vector", or without one, the columns that made the collection's vectors. In a
        collection with an embedder there is none by default, and the text field is embedded.
        """
        ids, fields = frames.split_ids(frame, id)
        if vector is None and self._call("GetCollection").text.embedder:
            return self.upsert(ids, None, fields.drop(columns="vector", errors="ignore"), keep_fields=keep_fields)
        if vector is None:
            vector = "vector" if frames.has_column(frame, "vector") else self._vector_columns() or "vector"
        return self.upsert(*frames.item_columns(frame, id, vector), keep_fields=keep_fields)

    def upsert_parquet(self, path: FilePath, *, id: str = "id", vector: str | Sequence[str] | None = None,
                       keep_fields: KeptFields = False) -> Upserted:
        """Like `upsert_frame`, a part of the file at a time. Of an id in two parts, the later row stays."""
        total, parts = frames.read_parquet(path)
        kept = self._kept(keep_fields)
        written = replaced = 0
        with batches.progress_bar(self._connection, Path(path).name, total, unit=" rows") as bar:
            for frame in parts:
                try:
                    part = self.upsert_frame(frame, id=id, vector=vector, keep_fields=kept)
                except NearboundError as error:
                    error.written += written
                    error.args = (f"{os.fspath(path)}, counting rows from row {written}: {error}\n"
                                  f"The file's first {error.written} rows are stored.",)
                    raise
                written, replaced = written + part, replaced + part.replaced
                bar.update(len(frame))
        return Upserted.of(written, replaced)

    def update(self, ids: Any = None, metadata: Any = None, *, filter: str | None = None,
               set: Mapping[str, Any] | None = None, unset: str | Iterable[str] = (), missing_ok: bool = False,
               unset_blanks: bool = False) -> int:
        """Changes the named fields of the given items or of those that match, and returns how many items that is.

        `metadata` has values for each id, as in `upsert`. A blank there, such as None, leaves its field as it is, or
        with `unset_blanks` removes it. `set` and `unset` apply to every item, and None in `set` removes the field.
        The change is applied whole, up to 63 MiB or about a million ids and values.
        """
        if (ids is None) == (filter is None) or (ids is None and metadata is not None):
            raise InvalidArgumentError("give either ids or filter=; with a filter, give the values as set=")
        if not isinstance(set or {}, Mapping):
            raise InvalidArgumentError(f"set is a {type(set).__name__}; give a dict of fields and their values")
        shared = as_request("UpdateItems", dict(collection=self.name, filter=filter, allow_missing=missing_ok,
                                                unset=metadata_module.as_names(unset)))
        shared.unset.extend(metadata_module.write(set or {}, shared.set))
        if ids is None:
            return int(self._connection.call("UpdateItems", shared).updated_count)

        texts = arrays.as_ids(ids, "ids")
        changes: list[Any] = texts
        if metadata is None:
            field, sizes = "ids", [len(text.encode(errors="replace")) for text in texts]
        else:
            arrays.check_distinct(texts)
            changes = [messages.ItemUpdate(id=text) for text in texts]
            for row, (record, change) in enumerate(zip(_records(texts, metadata), changes)):
                if (missing := metadata_module.write(record, change.set, row)) and unset_blanks:
                    change.unset.extend(missing)
            field = "updates"
            sizes = [max(change.ByteSize(), _ENTRY_BYTES * (1 + len(change.set))) for change in changes]

        def send(rows: range) -> int:
            request = as_request("UpdateItems", {field: changes[rows.start:rows.stop]})
            request.MergeFrom(shared)
            return int(self._connection.call("UpdateItems", request).updated_count)

        return sum(batches.write(self._connection, "Updating", [size + _FRAMING_BYTES for size in sizes], send,
                                 batches.WHOLE_REQUEST))

    def update_frame(self, frame: Any, *, id: str = "id", missing_ok: bool = False, unset_blanks: bool = False) -> int:
        """Like `update`, from a column of ids and a column for each field to change."""
        ids, fields = frames.split_ids(frame, id)
        if not fields.shape[1]:
            raise InvalidArgumentError("the frame has only ids; add a column for each field to change")
        return self.update(ids, fields, missing_ok=missing_ok, unset_blanks=unset_blanks)

    def get(self, ids: Any, *, vectors: bool = True, missing_ok: bool = False) -> Items:
        """In the order of `ids`. With `missing_ok`, unknown ids are left out."""
        wanted = arrays.as_ids(ids, "ids")
        items = [
            item for rows in batches.split(map(len, wanted))
            for page in self._pages("GetItems", ids=wanted[rows.start:rows.stop], allow_missing=missing_ok,
                                    omit_vectors=not vectors)
            for item in page.items]
        return Items.of(items, vectors)

    def items(self, filter: str = "", *, vectors: bool = True) -> Items:
        """Every item that matches, in the byte order of their ids."""
        return Items.of([item for page in self._item_pages(filter, vectors) for item in page.items], vectors)

    def scan(self, filter: str = "", *, vectors: bool = True) -> Iterator[Items]:
        """Like `items`, a page at a time, for collections larger than memory."""
        return (Items.of(page.items[:], vectors) for page in self._item_pages(filter, vectors) if page.items)

    def _item_pages(self, filter: str, vectors: bool) -> Iterator[Any]:
        return self._pages("ListItems", filter=filter, page_size=10_000, omit_vectors=not vectors)

    def count(self, filter: str = "") -> int:
        return int(self._call("CountItems", filter=filter).count)

    def delete(self, ids: Any = None, *, filter: str | None = None, missing_ok: bool = False) -> int:
        """Deletes the given items or those that match, and returns how many."""
        if (ids is None) == (filter is None):
            raise InvalidArgumentError("give either ids or filter=")
        if ids is None:
            return int(self._call("DeleteItems", filter=filter).deleted_count)
        wanted = arrays.as_ids(ids, "ids")

        def send(rows: range) -> int:
            reply = self._call("DeleteItems", ids=wanted[rows.start:rows.stop], allow_missing=missing_ok)
            return int(reply.deleted_count)

        return sum(batches.write(self._connection, "Deleting", list(map(len, wanted)), send))
