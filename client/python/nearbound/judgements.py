"""A collection's judged pairs and triplets."""

from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from nearbound import arrays, batches, frames, messages, options
from nearbound.points import Points, one_point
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
    """Each end of a judgement is given as a sequence of ids, as a matrix of vectors, or as Texts.

    `source` says how the points came to be judged: "uploaded", "search_feedback", "suggested" or "trial".
    `model_version` is the model that brought them up, the live one by default. `judge` names who judged: judges vote,
    and each one's latest answer stands. Both take one value, or one for each row.
    """

    def add_pairs(self, a: Any, b: Any = None, similar: Any = None, *, source: str = "uploaded",
                  model_version: Any = None, judge: Any = "") -> messages.AddJudgementsResponse:
        """Takes three sequences, or one frame with the columns a, b and similar. One bool labels every pair."""
        pairs = Pairs(self, a, b, similar)
        return self._add(len(pairs), pairs.row_bytes, lambda row, judgement: pairs.write(row, judgement.pair),
                         source, model_version, judge)

    def add_triplets(self, anchor: Any, nearer: Any = None, farther: Any = None, *, source: str = "uploaded",
                     model_version: Any = None, judge: Any = "") -> messages.AddJudgementsResponse:
        """Takes three sequences, or one frame with the columns anchor, nearer and farther."""
        names = ("anchor", "nearer", "farther")
        columns = frames.columns(anchor, *names) if nearer is None else [anchor, nearer, farther]
        ends = {name: Points.of(self, column, name) for name, column in zip(names, columns)}
        arrays.check_same_length(**ends)

        def write(row: int, judgement: messages.Judgement) -> None:
            for name, points in ends.items():
                points.write(row, getattr(judgement.triplet, name))

        row_bytes = sum(points.row_bytes for points in ends.values())
        return self._add(len(ends["anchor"]), row_bytes, write, source, model_version, judge)

    def suggest(self, count: int = 100, *, seed: int = 0, vectors: bool = False,
                ignore_trial: bool = False) -> Suggestions:
        """The unjudged pairs most worth labelling next: while a trial runs, those that settle it."""
        reply = self._call("SuggestPairs", count=count, seed=seed, include_vectors=vectors, ignore_trial=ignore_trial)
        return Suggestions.of(reply, vectors)

    def answer(self, suggestions: Suggestions, similar: Any, *, judge: str = "") -> messages.AddJudgementsResponse:
        """Stores an answer for each suggested pair, in the form that a trial counts. None or NaN skips a pair."""
        answers = np.atleast_1d(np.asarray(similar, dtype=object))
        arrays.check_same_length(suggestions=suggestions, similar=answers)
        given = np.array([not arrays.is_missing(answer) for answer in answers], bool)
        labels = np.array(arrays.as_labels(np.where(given, answers, False), "similar"), bool)
        return self.add_pairs(suggestions.a.ids[given], suggestions.b.ids[given], labels[given],
                              source="trial" if suggestions.for_trial else "suggested",
                              model_version=suggestions.model_versions[given], judge=judge)

    def delete(self, ids: Any) -> int:
        """Takes the ids that `list` gives. If one is unknown, none is deleted."""
        wanted = arrays.as_ids(ids, "ids")
        return int(self._call("DeleteJudgements", ids=wanted).deleted_count) if wanted else 0

    def delete_pairs(self, a: Any, b: Any, *, judge: Any = "") -> int:
        """Withdraws that judge's answers on these pairs, whatever they are. If one has none, none is deleted."""
        pairs = Pairs(self, a, b, True)
        request = messages.DeleteJudgementsRequest(collection=self.name)
        for row, name in enumerate(arrays.as_texts(judge, len(pairs), "judge")):
            pairs.write(row, request.judgements.add(judge=name).pair)
        return int(self._connection.call("DeleteJudgements", request).deleted_count) if len(pairs) else 0

    def clear(self) -> int:
        """Deletes them all, and returns how many there were."""
        return int(self._call("DeleteJudgements", all=True).deleted_count)

    def _add(self, count: int, row_bytes: int, write: Callable[[int, messages.Judgement], None], source: str,
             model_version: Any, judge: Any) -> messages.AddJudgementsResponse:
        number: Any = options.enum_number(messages.Judgement.Source.DESCRIPTOR, source, "source")
        versions, judges = arrays.as_versions(model_version, count), arrays.as_texts(judge, count, "judge")

        def send(rows: range) -> messages.AddJudgementsResponse:
            request = messages.AddJudgementsRequest(collection=self.name)
            for row in rows:
                write(row, request.judgements.add(source=number, model_version=versions[row], judge=judges[row]))
            return cast(messages.AddJudgementsResponse, self._connection.call("AddJudgements", request))

        sizes = [row_bytes + len(name) for name in judges]
        return batches.total(messages.AddJudgementsResponse(),
                             batches.write(self._connection, "Adding judgements", sizes, send))

    def list(self, *, point: Any = None, judge: str | None = None) -> Iterator[messages.Judgement]:
        """All of them, or those that name `point`, an id or a vector, or are by `judge`; "" is the unnamed judge."""
        named = None if point is None else one_point(self, point, "point")
        pages = self._pages("ListJudgements", page_size=10_000, point=named, judge=judge)
        return (judgement for page in pages for judgement in page.judgements)
