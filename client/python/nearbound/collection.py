"""A collection's items and queries."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

from nearbound import arrays, batches, frames, messages
from nearbound import metadata as metadata_module
from nearbound.arrays import Points
from nearbound.connection import Backoff, Connection, as_request
from nearbound.errors import DeadlineExceededError, FailedPreconditionError, InvalidArgumentError, NearboundError
from nearbound.jobs import Jobs
from nearbound.judgements import Judgements
from nearbound.models import Models
from nearbound.options import training_options
from nearbound.report import Training
from nearbound.results import Comparisons, Embeddings, Items, Neighbors
from nearbound.scope import Scope
from nearbound.settings import MAX_MESSAGE_BYTES, FilePath

Options = messages.TrainingOptions | Mapping[str, Any] | None

_NEIGHBOR_BYTES = 32


def _check_distinct(ids: list[str]) -> None:
    first_rows: dict[str, int] = {}
    for row, id in enumerate(ids):
        if (first := first_rows.setdefault(id, row)) != row:
            raise InvalidArgumentError(f"rows {first} and {row} share the id {id!r}; nothing was sent. Drop one.")


class Collection(Scope):
    """A handle that holds only a name, from `Client.collection` or `Client.create_collection`.

    Vectors may be anything that numpy reads as a matrix of numbers, and a flat sequence is one vector. Ids are strings
    or integers, and come back as strings.
    """

    def __init__(self, connection: Connection, name: str) -> None:
        super().__init__(connection, name)
        self.judgements = Judgements(connection, name)
        self.jobs = Jobs(connection, name)
        self.models = Models(connection, name)

    def describe(self) -> messages.Collection:
        return cast(messages.Collection, self._call("GetCollection"))

    def upsert(self, ids: Any, vectors: Any, metadata: Any = None) -> int:
        """Adds or replaces items, and returns how many. `metadata` is a frame, a dict of columns or a list of dicts.

        Types, values and ids are checked before anything is sent. A large input goes in batches, each applied whole.
        """
        texts, matrix = arrays.as_ids(ids, "ids"), arrays.as_matrix(vectors, "vectors")
        arrays.check_same_length(ids=texts, vectors=matrix)
        _check_distinct(texts)
        heads = [messages.Item(id=text) for text in texts]
        if metadata is not None:
            records = metadata_module.as_records(metadata)
            arrays.check_same_length(ids=texts, metadata=records)
            for row, (record, head) in enumerate(zip(records, heads)):
                metadata_module.write(record, row, head)

        def send(rows: range) -> int:
            request = messages.UpsertItemsRequest(collection=self.name, items=heads[rows.start:rows.stop])
            for item, vector in zip(request.items, matrix[rows.start:rows.stop]):
                arrays.set_floats(item, messages.Item.VECTOR_FIELD_NUMBER, vector)
            return int(self._connection.call("UpsertItems", request).upserted_count)

        row_bytes = [head.ByteSize() + 4 * matrix.shape[1] + 8 for head in heads]
        return sum(batches.write(self._connection, "Upserting", row_bytes, send))

    def upsert_frame(self, frame: Any, *, id: str = "id", vector: str | Sequence[str] = "vector") -> int:
        """`vector` is a column of arrays, or a list of columns with one for each dimension. The rest is metadata."""
        return self.upsert(*frames.item_columns(frame, id, vector))

    def upsert_parquet(self, path: FilePath, *, id: str = "id", vector: str | Sequence[str] = "vector") -> int:
        """Like `upsert_frame`, a part of the file at a time. Of an id in two parts, the later row stays."""
        total, parts = frames.read_parquet(path)
        written = 0
        with batches.progress_bar(self._connection, Path(path).name, total, unit=" rows") as bar:
            for frame in parts:
                try:
                    written += self.upsert_frame(frame, id=id, vector=vector)
                except NearboundError as error:
                    error.written += written
                    error.args = (f"{os.fspath(path)}, counting rows from row {written}: {error}\n"
                                  f"The file's first {error.written} rows are stored.",)
                    raise
                bar.update(len(frame))
        return written

    def wait_until_indexed(self, timeout: float | None = None) -> None:
        """Returns once searches have reached full speed. They find every item before that, too."""
        start = time.monotonic()
        state = self.describe()
        with batches.progress_bar(self._connection, "Indexing", state.item_count, unit=" rows") as bar:
            while state.unindexed_count:
                if state.problem:
                    raise FailedPreconditionError(f"collection {self.name!r} cannot be indexed: {state.problem}")
                if timeout is not None and time.monotonic() - start > timeout:
                    raise DeadlineExceededError(f"{state.unindexed_count} items are not indexed after {timeout} s")
                bar.update(max(0, state.item_count - state.unindexed_count - bar.n))
                time.sleep(0.05)
                state = self.describe()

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

    def search(self, vectors: Any = None, k: int = 10, *, ids: Any = None, filter: str = "", exact: bool = False,
               recall: float | None = None, max_distance: float | None = None, model_version: int | None = None,
               min_probability: float | None = None, preview_model_version: int | None = None,
               include_metadata: bool = False, include_vectors: bool = False) -> Neighbors:
        """Finds the k nearest items to each vector, or to each stored item in `ids`.

        The options are the fields of SearchRequest, which proto/nearbound/v1/search.proto describes.
        """
        queries = Points.either(vectors, ids)
        if not isinstance(k, arrays.INTEGERS) or k < 1:
            raise InvalidArgumentError(f"k is {k!r}; give a whole number of at least 1")
        settings = dict(
            collection=self.name, k=k, filter=filter, exact=exact, recall=recall, max_distance=max_distance,
            model_version=model_version, min_probability=min_probability, preview_model_version=preview_model_version,
            include_metadata=include_metadata, include_vectors=include_vectors, max_reply_bytes=MAX_MESSAGE_BYTES)

        def send(rows: range) -> messages.SearchResponse:
            request = as_request("Search", settings)
            for row in rows:
                queries.write(row, request.queries.add())
            return cast(messages.SearchResponse, self._connection.call("Search", request))

        def model_of(reply: messages.SearchResponse) -> int:
            return int(reply.results[0].model_version)

        replies = batches.read(self._connection, "Searching", len(queries), queries.row_bytes + k * _NEIGHBOR_BYTES,
                               send, model_of)
        return Neighbors.of(replies, k, include_metadata, include_vectors)

    def compare(self, a: Any, b: Any) -> Comparisons:
        """Measures row i of `a` against row i of `b`. Each is a sequence of ids or a matrix of vectors."""
        left, right = Points.of(a, "a"), Points.of(b, "b")
        arrays.check_same_length(a=left, b=right)

        def send(rows: range) -> messages.CompareResponse:
            request = messages.CompareRequest(collection=self.name)
            for row in rows:
                pair = request.pairs.add()
                left.write(row, pair.a)
                right.write(row, pair.b)
            return cast(messages.CompareResponse, self._connection.call("Compare", request))

        return Comparisons.of(batches.read(self._connection, "Comparing", len(left), left.row_bytes + right.row_bytes,
                                           send, attrgetter("model_version")))

    def embed(self, vectors: Any = None, *, ids: Any = None) -> Embeddings:
        """Maps vectors or stored items into the live model's space."""
        points = Points.either(vectors, ids)

        def send(rows: range) -> messages.EmbedResponse:
            request = messages.EmbedRequest(collection=self.name, max_reply_bytes=MAX_MESSAGE_BYTES)
            for row in rows:
                points.write(row, request.points.add())
            return cast(messages.EmbedResponse, self._connection.call("Embed", request))

        return Embeddings.of(batches.read(self._connection, "Embedding", len(points), points.row_bytes, send,
                                          attrgetter("model_version")))

    def train(self, *, label_field: str = "", options: Options = None, force: bool = False,
              wait: bool = True) -> Training:
        """Learns from the judgements and any `label_field`, and returns once the model serves or is turned down.

        `options` pins fields of TrainingOptions, as in {"loss": "contrastive", "p": 1}. `force` activates the model
        without evidence that it is better. With `wait=False` the queued job is returned at once.
        """
        job = self._call("Train", label_field=label_field, options=training_options(options), force=force)
        return self.jobs.wait(job.id) if wait else Training(job)

    def train_automatically(self, after_judgements: int, *, label_field: str | None = None,
                            options: Options = None) -> messages.Collection:
        """Has the server train whenever that many judgements have arrived. 0 turns it off.

        A setting that is left out stays as it is; `label_field=""` and `options={}` clear them.
        """
        given = dict(after_judgements=after_judgements, label_field=label_field,
                     options=None if options is None else training_options(options))
        setting = {name: value for name, value in given.items() if value is not None}
        return cast(messages.Collection,
                    self._call("UpdateCollection", auto_training=setting, auto_training_fields=list(setting)))

    def resume_automatic_training(self) -> messages.Collection:
        """Ends the pause that activating a model begins."""
        return cast(messages.Collection, self._call("UpdateCollection"))

    def backup(self, path: FilePath) -> None:
        """Writes the items, judgements and models to a file, which is replaced only once the backup is whole."""
        backoff = Backoff(self._connection.retry_seconds)
        with tempfile.TemporaryDirectory(dir=Path(path).parent, prefix=".nearbound-") as folder:
            partial = Path(folder, "backup")
            while True:
                try:
                    self._download_backup(partial)
                    break
                except NearboundError as error:
                    backoff.wait_or_raise(error)
            os.replace(partial, path)

    def _download_backup(self, path: Path) -> None:
        with path.open("wb") as file, batches.progress_bar(
                self._connection, "Backing up", None, unit="B", unit_scale=True) as bar:
            for chunk in self._call("Backup"):
                bar.update(file.write(chunk.data))
            file.flush()
            os.fsync(file.fileno())
