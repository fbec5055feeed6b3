"""Searching a collection, and the other questions about points."""

from operator import attrgetter
from typing import Any, cast

from nearbound import arrays, batches, messages, options
from nearbound.connection import as_request
from nearbound.errors import InvalidArgumentError
from nearbound.points import Points, examples
from nearbound.results import Classifications, Comparisons, Embeddings, Neighbors
from nearbound.scope import Scope
from nearbound.settings import MAX_MESSAGE_BYTES

_NEIGHBOR_BYTES = 32


def _check_count(value: Any, name: str) -> None:
    if not isinstance(value, arrays.INTEGERS) or value < 1:
        raise InvalidArgumentError(f"{name} is {value!r}; give a whole number of at least 1")


class QueryCalls(Scope):
    """The part of `Collection` that is about queries."""

    def search(self, vectors: Any = None, k: int = 10, *, ids: Any = None, text: Any = None, mode: str = "hybrid",
               filter: str = "", like: Any = None, unlike: Any = None, exclude: Any = None, offset: int = 0,
               group_by: str = "", group_size: int | None = None, exact: bool = False, recall: float | None = None,
               max_distance: float | None = None, model_version: int | None = None,
               min_probability: float | None = None, preview_model_version: int | None = None,
               include_metadata: bool = False, include_vectors: bool = False, interleave: bool = False) -> Neighbors:
        """Finds the k nearest items to each vector, or to each stored item in `ids`, or the best for each `text`.

        A text is searched for by its vector and its keywords together, or with `mode` by "vectors" or "keywords" alone.
        `like` and `unlike` are examples, as ids or as a list of vectors, which move every query; `like` needs none.
        `exclude` is ids to leave out. With `group_by`, k and `offset` count groups of up to `group_size` neighbors.
        With `interleave`, a running trial may mix both models' results; pass the result on to `feedback.add`.
        The options are the fields of SearchRequest, which proto/nearbound/v1/search.proto describes.
        """
        _check_count(k, "k")
        if group_size is not None:
            _check_count(group_size, "group_size")
        width = k * (group_size or 1)
        settings = dict(
            k=k, filter=filter, offset=offset, group_by=group_by, group_size=group_size, exact=exact, recall=recall,
            like=None if like is None else examples(self, like, "like"),
            unlike=None if unlike is None else examples(self, unlike, "unlike"),
            exclude=None if exclude is None else arrays.as_ids(exclude, "exclude"),
            max_distance=max_distance, model_version=model_version, min_probability=min_probability,
            preview_model_version=preview_model_version, include_metadata=include_metadata,
            mode=options.enum_number(messages.SearchRequest.Mode.DESCRIPTOR, mode, "mode"),
            include_vectors=include_vectors, interleave=interleave, max_reply_bytes=MAX_MESSAGE_BYTES)
        if vectors is None and ids is None and text is None and like is not None:
            replies = [self._call("Search", **settings)]
        else:
            replies = self._ask("Search", "Searching", Points.either(self, vectors, ids, text), width, settings)
        return Neighbors.of(replies, width, include_metadata, include_vectors, bool(group_by))

    def classify(self, vectors: Any = None, *, label_field: str, ids: Any = None, text: Any = None, k: int = 10,
                 filter: str = "", exact: bool = False) -> Classifications:
        """Labels each vector, stored item or text by the votes of its k nearest items that have a label."""
        _check_count(k, "k")
        settings = dict(label_field=label_field, k=k, filter=filter, exact=exact, max_reply_bytes=MAX_MESSAGE_BYTES)
        queries = Points.either(self, vectors, ids, text)
        return Classifications.of(self._ask("Classify", "Classifying", queries, k, settings))

    def _ask(self, method: str, title: str, queries: Points, neighbors: int, settings: dict[str, Any]) -> list[Any]:
        """Makes a call that has a result for each query, in batches."""
        def send(rows: range) -> Any:
            request = as_request(method, {"collection": self.name, **settings})
            for row in rows:
                queries.write(row, request.queries.add())
            return self._connection.call(method, request)

        return batches.read(self._connection, title, len(queries), queries.row_bytes + neighbors * _NEIGHBOR_BYTES,
                            send, lambda reply: int(reply.results[0].model_version))

    def compare(self, a: Any, b: Any) -> Comparisons:
        """Measures row i of `a` against row i of `b`. Each is a sequence of ids, a matrix of vectors or Texts."""
        left, right = Points.of(self, a, "a"), Points.of(self, b, "b")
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

    def embed(self, vectors: Any = None, *, ids: Any = None, text: Any = None) -> Embeddings:
        """Maps vectors, stored items or texts into the live model's space."""
        points = Points.either(self, vectors, ids, text)

        def send(rows: range) -> messages.EmbedResponse:
            request = messages.EmbedRequest(collection=self.name, max_reply_bytes=MAX_MESSAGE_BYTES)
            for row in rows:
                points.write(row, request.points.add())
            return cast(messages.EmbedResponse, self._connection.call("Embed", request))

        return Embeddings.of(batches.read(self._connection, "Embedding", len(points), points.row_bytes, send,
                                          attrgetter("model_version")))
