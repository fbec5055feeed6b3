"""A collection's judged pairs and triplets."""

from collections.abc import Callable, Iterator
from typing import Any

from nearbound import arrays, batches, frames, messages, options
from nearbound.points import Points
from nearbound.results import Suggestions
from nearbound.scope import Scope


class Pairs:
    """Labelled pairs, checked and ready to be written into Pair messages."""

    def __init__(self, scope: Scope, a: Any, b: Any = None, similar: Any = None) -> None:
        if b is None:
            a, b, similar = frames.columns(a, "a", "b", "similar")
        self._a, self._b = Points.of(scope, a, "a"), Points.of(scope, b, "b")
        self._similar = arrays.as_labels(similar, "similar")
        if not hasattr(similar, "__len__"):
            self._similar *= len(self._a)
        arrays.check_same_length(a=self._a, b=self._b, similar=self._similar)
        self.row_bytes = self._a.row_bytes + self._b.row_bytes

    def __len__(self) -> int:
        return len(self._a)

    def write(self, row: int, pair: messages.Pair) -> None:
        self._a.write(row, pair.a)
        self._b.write(row, pair.b)
        pair.similar = self._similar[row]


class Judgements(Scope):
    """Each end of a judgement is given as a sequence of ids, or as a matrix of vectors that need not be stored.

    `source` says how the points came to be judged: "uploaded", "search_feedback" or "suggested". `model_version` is
    the model that brought them up, the live one by default.
    """

    def add_pairs(self, a: Any, b: Any = None, similar: Any = None, *, source: str = "uploaded",
                  model_version: int | None = None) -> messages.AddJudgementsResponse:
        """Takes three sequences, or one frame with the columns a, b and similar. One bool labels every pair."""
        pairs = Pairs(self, a, b, similar)
        return self._add([pairs.row_bytes] * len(pairs), lambda row, judgement: pairs.write(row, judgement.pair),
                         source, model_version)

    def add_triplets(self, anchor: Any, nearer: Any = None, farther: Any = None, *, source: str = "uploaded",
                     model_version: int | None = None) -> messages.AddJudgementsResponse:
        """Takes three sequences, or one frame with the columns anchor, nearer and farther."""
        names = ("anchor", "nearer", "farther")
        columns = frames.columns(anchor, *names) if nearer is None else [anchor, nearer, farther]
        ends = {name: Points.of(self, column, name) for name, column in zip(names, columns)}
        arrays.check_same_length(**ends)

        def write(row: int, judgement: messages.Judgement) -> None:
            for name, points in ends.items():
                points.write(row, getattr(judgement.triplet, name))

        row_bytes = sum(points.row_bytes for points in ends.values())
        return self._add([row_bytes] * len(ends["anchor"]), write, source, model_version)

    def suggest(self, count: int = 100, *, seed: int = 0, vectors: bool = False) -> Suggestions:
        """The unjudged pairs most worth labelling next."""
        return Suggestions.of(self._call("SuggestPairs", count=count, seed=seed, include_vectors=vectors), vectors)

    def delete(self, ids: Any) -> int:
        """Takes the ids that `list` gives. If one is unknown, none is deleted."""
        wanted = arrays.as_ids(ids, "ids")
        return int(self._call("DeleteJudgements", ids=wanted).deleted_count) if wanted else 0

    def delete_pairs(self, a: Any, b: Any) -> int:
        """Withdraws the judgements on these pairs, whatever their labels. If one has none, none is deleted."""
        pairs = Pairs(self, a, b, True)
        request = messages.DeleteJudgementsRequest(collection=self.name)
        for row in range(len(pairs)):
            pairs.write(row, request.judgements.add().pair)
        return int(self._connection.call("DeleteJudgements", request).deleted_count) if len(pairs) else 0

    def clear(self) -> int:
        """Deletes them all, and returns how many there were."""
        return int(self._call("DeleteJudgements", all=True).deleted_count)

    def _add(self, row_bytes: list[int], write: Callable[[int, messages.Judgement], None], source: str,
             model_version: int | None) -> messages.AddJudgementsResponse:
        number: Any = options.enum_number(messages.Judgement.Source.DESCRIPTOR, source, "source")

        def send(rows: range) -> Any:
            request = messages.AddJudgementsRequest(collection=self.name)
            for row in rows:
                write(row, request.judgements.add(source=number, model_version=model_version))
            return self._connection.call("AddJudgements", request)

        total = messages.AddJudgementsResponse()
        for reply in batches.write(self._connection, "Adding judgements", row_bytes, send):
            total.added_count += reply.added_count
            total.replaced_count += reply.replaced_count
            total.reversed_count += reply.reversed_count
            total.consistency_token = reply.consistency_token
        return total

    def list(self) -> Iterator[messages.Judgement]:
        for page in self._pages("ListJudgements", page_size=10_000):
            yield from page.judgements
