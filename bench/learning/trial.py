"""Runs one case against a real server, and scores the outcome on queries that it never saw."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.learning.cases import Case, Setting
from bench.learning.tasks import MAX_TEST_QUERIES, TOP, Judgement, Rows, Task
from nearbound import Client, Collection, messages

BANDS = (0.2, 0.4, 0.6, 0.8)
PROBABILITY_QUERIES = 500


@dataclass
class Outcome:
    """One training. Scores are nDCG@10 and first hit, in points, on these unseen queries:

    test: the set's own test queries, on which the peers are scored too.
    judged: those and, where they are few, any others that were not judged.
    unjudged: those of the topics that nobody judged, if there are such topics.
    """

    judgements: int
    against_trained: bool
    promoted: bool
    seconds: float
    outputs: int
    before: dict[str, tuple[float, float]]
    after: dict[str, tuple[float, float]]
    gain: tuple[float, float, float] | None  # As reported: the estimate and its interval. None unless of nDCG@10.
    prediction_error: float
    explanation: str
    recipe: str
    # By way of asking, for each band: the results in it, the sum of their probabilities, and how many match.
    bands: dict[str, list[tuple[int, float, int]]] = field(default_factory=dict)


class Trial:
    def __init__(self, client: Client, case: Case, setting: Setting) -> None:
        self.case, self.setting, self.task = case, setting, setting.task
        task = self.task
        self.collection: Collection = client.create_collection(str(case), task.vectors.shape[1], metric=task.metric)
        # The seed changes the ids, and with them which queries the server holds out.
        self.first_id = case.seed * task.item_count
        shop = np.ones(task.item_count, np.int64) if task.shop is None else task.shop
        rows = np.arange(task.item_count)
        self.collection.upsert(rows + self.first_id, task.items, {"shop": shop, "lot": rows * 7919 % 20})
        self.filter = "" if task.shop is None else "shop = 1"
        self.judged: set[int] = set()

    def points(self, rows: Rows) -> Any:
        return rows + self.first_id if rows[0] < self.task.item_count else self.task.vectors[rows]

    def add(self, judgements: list[Judgement]) -> None:
        queries, items, similar = (np.array(column) for column in zip(*judgements))
        self.judged.update(queries.tolist())
        self.collection.judgements.add_pairs(self.points(queries), self.points(items), similar)

    def search(self, queries: Rows, version: int, k: int = TOP, filter: str = "") -> tuple[Rows, Any]:
        stored = queries[0] < self.task.item_count
        found = self.collection.search(k=k, filter=" AND ".join(part for part in (self.filter, filter) if part),
                                       preview_model_version=version,
                                       **{"ids" if stored else "vectors": self.points(queries)})
        return found.ids.astype(np.int64) - self.first_id, found.probabilities

    def scores(self, version: int) -> dict[str, tuple[float, float]]:
        def score(queries: Rows) -> tuple[float, float]:
            return self.task.score(queries, self.search(queries, version)[0])

        task, test = self.task, score(self.task.test)
        scores = {"test": test, "judged": test}
        spare = [query for query in task.train.tolist() if task.matches[query] and query not in self.judged]
        # In a set with classes, the queries that may be judged are items, which the start has learned from.
        if task.labels is None and len(task.test) < MAX_TEST_QUERIES and spare:
            scores["judged"] = score(np.concatenate([task.test, spare])[:MAX_TEST_QUERIES])
        if self.setting.unjudged is not None:
            scores["unjudged"] = score(self.setting.unjudged)
        return scores

    def train(self, options: dict[str, Any] | None = None) -> Outcome:
        state = self.collection.describe()
        self.collection.wait_until_indexed()
        start = time.monotonic()
        job = self.collection.train(options=options).job
        seconds = time.monotonic() - start
        report = job.report
        of_ndcg = report.HasField("gain") and report.measure in (messages.MEASURE_NDCG, messages.MEASURE_ESTIMATED_NDCG)
        gain = (100 * report.gain.value, 100 * report.gain.low, 100 * report.gain.high) if of_ndcg else None
        summary = self.collection.models.get(job.model_version).summary
        outcome = Outcome(state.judgement_count, state.model_version > 0, job.activated, seconds,
                          summary.output_dimension, self.scores(state.model_version), self.scores(job.model_version),
                          gain, 100 * report.prediction_error, report.explanation, " ".join(str(report.recipe).split()))
        if summary.calibrated:
            outcome.bands = self.check_probabilities(job.model_version, job.activated)
        return outcome

    def check_probabilities(self, version: int, live: bool) -> dict[str, list[tuple[int, float, int]]]:
        task = self.task
        # Many products have no match, which a list of test queries that all have one would hide.
        queries = task.test if task.shop is None else _unseen_products(task, self.setting.judgements)
        queries = np.random.default_rng(0).permutation(queries)[:PROBABILITY_QUERIES]
        results, probabilities = self.search(queries, version, 100)
        asked = {"k=10": (results[:, :TOP], probabilities[:, :TOP]), "k=100": (results, probabilities)}
        if task.item_count > 1000:
            asked["filter"] = self.search(queries, version, filter="lot = 0")
        if live:
            # Pairs that the raw vectors bring up, as a user who checks another system's suggestions has.
            others = task.search(queries, 30)[:, ::3]
            pairs = self.points(queries.repeat(others.shape[1])), self.points(others.ravel())
            asked["compare"] = (others, self.collection.compare(*pairs).probabilities)
        return {way: _by_band(stated.ravel(), task.hits(queries, rows).ravel())
                for way, (rows, stated) in asked.items()}

    def run(self) -> list[Outcome]:
        self.add(self.setting.judgements)
        outcomes = [self.train()]
        if self.case.kind == "rounds":
            unjudged = np.setdiff1d(self.task.train, list(self.judged))
            queries = np.random.default_rng(self.case.seed).permutation(unjudged)[:(self.case.count - 1000) // TOP]
            self.add(self.task.judge(queries, self.search(queries, self.collection.describe().model_version)[0]))
            outcomes.append(self.train())
        return outcomes


def _unseen_products(task: Task, judgements: list[Judgement]) -> Rows:
    """Products of shop 0 with no judged match, thinned so that as many have a match as in the whole shop."""
    taught = {query for query, _, similar in judgements if similar}
    unseen = [query for query in task.matches if query not in taught]
    matched, lone = ([query for query in unseen if bool(task.matches[query]) == want] for want in (True, False))
    return np.array(matched + lone[:len(lone) * len(matched) // (len(matched) + len(taught))])


def _by_band(stated: Any, hits: Any) -> list[tuple[int, float, int]]:
    bands = np.digitize(stated, BANDS)
    return [(int(inside.sum()), float(stated[inside].sum()), int(hits[inside].sum()))
            for inside in (bands == band + 1 for band in range(len(BANDS)))]
