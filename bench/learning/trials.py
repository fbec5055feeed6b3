"""Simulates trials through a real server, and times interleaved searches. See docs/benchmarks/learning.md.

    PYTHONPATH=.:client/python python bench/learning/trials.py DATA CACHE

Each set gets a ladder of models, trained on ever more judgements. Trials are between two of them: either the candidate
is truly about 3 points better, or it is level or up to a point worse.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from bench.learning import tasks
from bench.learning.tasks import TOP, Rows, Task
from nearbound import Collection, messages
from tests.support.server import Server
from tests.support.system import wait_until

SETS = [("banking77", "words"), ("clinc150", "words"), ("clinc150", "minilm")]
LADDER = [50, 80, 100, 150, 200, 400, 400, 1000, 3000]
JUDGEMENTS, SEARCHES = 300, 10_000
# The evidence is looked at after each of these.
JUDGEMENTS_A_STEP, SEARCHES_A_STEP = 10, 250
PAIRS_A_SET = 2


class Arena:
    def __init__(self, collection: Collection, task: Task) -> None:
        assert task.labels is not None
        self.collection, self.task, self.labels = collection, task, task.labels
        self.random = np.random.default_rng(0)
        self.points = [messages.Point(vector={"values": task.vectors[row].tolist()}) for row in task.test]

    def call(self, method: str, **fields: Any) -> Any:
        return self.collection._connection.call(method, {"collection": self.collection.name, **fields})

    def train_ladder(self) -> None:
        for seed, count in enumerate(LADDER):
            queries, items, similar = zip(*tasks.judged_results(self.task, count, np.random.default_rng(seed)))
            self.collection.judgements.add_pairs(queries, items, similar)
            self.collection.train(force=True)
            self.collection.models.activate(0)
            self.collection.judgements.clear()

    def true_scores(self, queries: Rows) -> list[float]:
        given: dict[str, Any] = ({"ids": queries} if queries[0] < self.task.item_count
                                 else {"vectors": self.task.vectors[queries]})
        found = (self.collection.search(**given, preview_model_version=version) for version in range(len(LADDER) + 1))
        return [self.task.score(queries, each.ids.astype(np.int64))[0] for each in found]

    def has_won(self) -> bool | None:
        state = self.collection.describe().trial.state
        return None if state == messages.ModelTrial.RUNNING else state == messages.ModelTrial.WON

    def by_judgements(self) -> bool:
        self.collection.judgements.clear()
        pairs = self.call("SuggestPairs", count=JUDGEMENTS, seed=int(self.random.integers(2**32))).pairs
        answers = [{"pair": {"a": {"id": each.a.id}, "b": {"id": each.b.id},
                             "similar": bool(self.labels[int(each.a.id)] == self.labels[int(each.b.id)])},
                    "source": "TRIAL", "model_version": each.model_version} for each in pairs]
        for first in range(0, len(answers), JUDGEMENTS_A_STEP):
            self.call("AddJudgements", judgements=answers[first:first + JUDGEMENTS_A_STEP])
            if (won := self.has_won()) is not None:
                return won
        return False

    def interleave(self, picks: Rows) -> Any:
        queries = [self.points[pick] for pick in picks]
        return wait_until(lambda: (results := self.call("Search", queries=queries, interleave=True).results)[0]
                          .trial_token and results)

    def by_clicks(self) -> bool:
        """A result is examined with chance 1 / rank, and then clicked with chance 0.8 if it matches and 0.1 if not."""
        for _ in range(SEARCHES // SEARCHES_A_STEP):
            picks = self.random.integers(len(self.points), size=SEARCHES_A_STEP)
            results = self.interleave(picks)
            shown = np.array([[each.id for each in result.neighbors] for result in results])
            matches = self.labels[shown.astype(np.int64)] == self.labels[self.task.test[picks], None]
            clicked = self.random.random(shown.shape) < np.where(matches, 0.8, 0.1) / np.arange(1, TOP + 1)
            # A trial makes no use of the query.
            self.call("AddFeedback", feedback=[
                messages.Feedback(query={"id": "query"}, shown=ids.tolist(), clicked=ids[clicks].tolist(),
                                  trial_token=result.trial_token)
                for ids, clicks, result in zip(shown, clicked, results)])
            if (won := self.has_won()) is not None:
                return won
        return False

    def count_wins(self, live: int, candidate: int, settle: Callable[[], bool], trials: int) -> int:
        self.collection.models.activate(live)
        wins = 0
        for _ in range(trials):
            self.call("StartTrial", version=candidate)
            wins += settle()
        return wins

    def time_searches(self) -> tuple[float, float]:
        """Interleaved over plain: single searches, and batches of 100."""
        self.collection.models.activate(len(LADDER))
        self.call("StartTrial", version=len(LADDER) - 1)
        self.interleave(np.arange(1))

        def seconds(batch: int, interleave: bool) -> float:
            requests = [messages.SearchRequest(collection=self.collection.name, interleave=interleave,
                                               queries=self.points[first:first + batch])
                        for first in range(0, 1000, batch)]
            start = time.perf_counter()
            for request in requests:
                self.collection._connection.call("Search", request)
            return time.perf_counter() - start

        single, batched = (median(seconds(batch, True) / seconds(batch, False) for _ in range(5)) for batch in (1, 100))
        return single, batched


def chosen_pairs(scores: list[float], low: float, high: float, aim: float) -> list[tuple[int, int, float]]:
    """The live model, the candidate and its gain, for the gains between the bounds that are nearest to `aim`."""
    gains = [(a, b, scores[b] - scores[a]) for a, b in itertools.permutations(range(len(scores)), 2)]
    return sorted((pair for pair in gains if low <= pair[2] <= high), key=lambda pair: abs(pair[2] - aim))[:PAIRS_A_SET]


def run_set(task: Task, trials: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), "--threads", "1") as server:
        collection = server.start().connect(progress=False).create_collection("items", task.vectors.shape[1],
                                                                              metric=task.metric)
        collection.upsert(range(task.item_count), task.items)
        arena = Arena(collection, task)
        arena.train_ladder()
        # Without a trainer, a winner waits for ever, and the same trial can be run again.
        server.flags = [*server.flags, "--role", "serve"]
        server.restart()
        # Suggested pairs take stored items as their queries.
        for way, settle, queries in [("judgements", arena.by_judgements, arena.random.permutation(task.train)[:4000]),
                                     ("clicks", arena.by_clicks, task.test)]:
            scores = arena.true_scores(queries)
            for live, candidate, gain in chosen_pairs(scores, 2.5, 4, 3) + chosen_pairs(scores, -1, 0, 0):
                wins = arena.count_wins(live, candidate, settle, trials)
                print(f"{task.name:10} {task.encoder:7} {way:11} model {candidate} against {live}, "
                      f"true gain {gain:+.1f}: {wins} of {trials} won", flush=True)
        print("{:10} {:7} an interleaved search takes {:.2f} times a plain one, and {:.2f} in batches".format(
            task.name, task.encoder, *arena.time_searches()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("cache", type=Path, help="a folder outside the project")
    parser.add_argument("--trials", type=int, default=20, help="for each pair of models and each way of settling")
    arguments = parser.parse_args()
    for name, encoder in SETS:
        run_set(tasks.load(arguments.data, arguments.cache, name, encoder), arguments.trials)
