"""Measures learning from simulated clicks through a real server. See docs/benchmarks/learning.md.

    PYTHONPATH=.:client/python python bench/learning/clicks.py DATA CACHE
"""

import argparse
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.learning import tasks
from bench.learning.cases import HELD_OUT, Case, Setting
from bench.learning.click_models import CLICK_MODELS, FAVORITES, with_favorites
from bench.learning.run import Bench
from bench.learning.tasks import Rows
from bench.learning.trial import Trial
from nearbound import messages
from tests.support.server import Server
from tests.support.system import wait_until

SETS = [("banking77", "words"), ("banking77", "e5"), ("nl2bash", "minilm"),
        ("clinc150", "words"), ("clinc150", "minilm"), ("cranfield", "minilm")]
ROUNDS_SETS = [("banking77", "words"), ("clinc150", "minilm")]
QUERIES = 1000
SEARCHES = 10_000
STRAY_SHARE = 0.1
ROUNDS = 20
ROUND_SEARCHES = 300
TRIAL_BATCH = 1000


@dataclass
class Log:
    queries: Rows
    shown: list[list[int]]
    clicked: list[list[bool]]

    def preferences(self) -> Iterator[tuple[int, list[int], list[int]]]:
        """For each click: the query, the clicked item alone in a list, and the items that were skipped above it."""
        for query, items, clicks in zip(self.queries.tolist(), self.shown, self.clicked):
            for rank in np.flatnonzero(clicks):
                yield query, [items[rank]], [item for item, click in zip(items[:rank], clicks) if not click]


@dataclass
class Result:
    """Scores are nDCG@10 on unseen queries, in points."""

    raw: float
    trained: float
    served: float  # Once the gate has spoken.
    after_trial: float
    explanation: str


class Site:
    """A collection, and the people who search it."""

    def __init__(self, trial: Trial, click_model: str) -> None:
        self.trial, self.task, self.collection = trial, trial.task, trial.collection
        self.click_model = CLICK_MODELS[click_model]
        self.random = np.random.default_rng(trial.case.seed)
        self.favorites = self.random.choice(self.task.item_count, FAVORITES, replace=False)
        self.queries = self.random.permutation(self.task.train)[:trial.case.count]

    def live_version(self) -> int:
        return int(self.collection.describe().model_version)

    def score(self, version: int) -> float:
        return self.task.score(self.task.test, self.trial.search(self.task.test, version)[0])[0]

    def browse(self, queries: Rows, results: Rows, stray_share: float = STRAY_SHARE) -> Log:
        clicks = self.click_model(self.task.hits(queries, results), self.random)
        return Log(queries, *with_favorites(results, clicks, self.favorites, stray_share, self.random))

    def first_log(self, searches: int, stray_share: float = STRAY_SHARE) -> Log:
        """Of the raw vectors' results, for each query in turn."""
        turns = np.arange(searches) % len(self.queries)
        return self.browse(self.queries[turns], self.task.search(self.queries)[turns], stray_share)

    def send_feedback(self, log: Log, **options: Any) -> None:
        ids = [[str(item + self.trial.first_id) for item in page] for page in log.shown]
        self.collection.feedback.add(self.trial.points(log.queries), ids, log.clicked, **options)

    def send_pairs(self, log: Log) -> None:
        self.trial.add([(query, item, items is clicked) for query, clicked, skipped in log.preferences()
                        for items in (clicked, skipped) for item in items if item != query])

    def send_triplets(self, log: Log) -> None:
        rows = np.array([(query, clicked[0], item) for query, clicked, skipped in log.preferences() for item in skipped
                         if query not in (clicked[0], item)])
        self.collection.judgements.add_triplets(*map(self.trial.points, rows.T))

    def search_live(self, count: int) -> None:
        """Searches for random queries, which opt in to any trial, and sends their clicks."""
        queries = self.random.choice(self.task.train, count)
        key = "ids" if queries[0] < self.task.item_count else "vectors"
        found = self.collection.search(interleave=True, **{key: self.trial.points(queries)})
        log = self.browse(queries, found.ids.astype(np.int64) - self.trial.first_id)
        self.send_feedback(log, model_version=found.model_version, trial_tokens=found.trial_tokens)

    def on_trial(self) -> bool:
        return bool(self.collection.describe().trial.state == messages.ModelTrial.RUNNING)

    def settle(self) -> None:
        """Waits for the jobs, and for the index of any model on trial."""
        for job in self.collection.jobs.list():
            self.collection.jobs.wait(job.id)
        query = self.task.vectors[self.task.test[:1]]
        wait_until(lambda: not self.on_trial() or any(self.collection.search(query, interleave=True).trial_tokens),
                   "interleaved results")

    def train(self, trial_searches: int = SEARCHES) -> Result:
        raw = self.score(0)
        job = self.collection.train().job
        trained = self.score(job.model_version)
        for _ in range(trial_searches // TRIAL_BATCH):
            self.settle()
            if self.on_trial():
                self.search_live(TRIAL_BATCH)
        self.settle()
        return Result(raw, trained, trained if job.activated else raw, trained if self.live_version() else raw,
                      job.report.explanation)


def judged(site: Site) -> Result:
    site.trial.add(site.task.judge(site.queries, site.task.search(site.queries)))
    return site.train(trial_searches=0)


def clicked(send: Callable[[Site, Log], None], searches: int, stray_share: float, site: Site) -> Result:
    send(site, site.first_log(searches, stray_share))
    return site.train()


def similar_only(stray_share: float, site: Site) -> Result:
    """The clicks on matches as similar pairs, and a share more that pair random queries with the favourites."""
    log = site.first_log(len(site.queries), 0)
    pairs = [(query, item, True) for query, (item,), _ in log.preferences() if item in site.task.matches[query]]
    strays = zip(*(site.random.choice(rows, round(stray_share * len(pairs))).tolist()
                   for rows in (site.queries, site.favorites)))
    site.trial.add(pairs + [(query, item, True) for query, item in strays if query != item])
    return site.train(trial_searches=0)


def rounds(site: Site) -> list[float]:
    """The live model's score at first, and after each round of searches and the training that they set off."""
    site.collection.train_automatically(ROUND_SEARCHES // 10)
    scores, versions = {0: site.score(0)}, [0]
    for _ in range(ROUNDS):
        site.search_live(ROUND_SEARCHES)
        wait_until(lambda: site.collection.describe().new_judgement_count < ROUND_SEARCHES // 10, "a training")
        site.settle()
        versions.append(site.live_version())
        if versions[-1] not in scores:
            scores[versions[-1]] = site.score(versions[-1])
    return [scores[version] for version in versions]


Experiment = tuple[Case, str, Callable[[Site], Any]]


def experiments() -> Iterator[Experiment]:
    """Each with its click model."""
    for name, encoder in SETS:
        case = partial(Case, name, encoder, count=QUERIES)
        yield case("judged"), "position", judged
        for model in CLICK_MODELS:
            yield case(model), model, partial(clicked, Site.send_feedback, SEARCHES, STRAY_SHARE)
        yield case("once"), "position", partial(clicked, Site.send_feedback, QUERIES, STRAY_SHARE)
        yield case("pairs"), "position", partial(clicked, Site.send_pairs, SEARCHES, STRAY_SHARE)
    case = partial(Case, "banking77", "words")
    for kind, send in (("feedback", Site.send_feedback), ("pairs", Site.send_pairs), ("triplets", Site.send_triplets)):
        yield case(f"once-{kind}", 2000), "position", partial(clicked, send, 2000, 0)
    for percent in (0, 5, 10):
        yield case(f"similar-{percent}", QUERIES), "position", partial(similar_only, percent / 100)
    for name, encoder in ROUNDS_SETS:
        yield Case(name, encoder, "rounds", 0), "position", rounds


def measure(bench: Bench, case: Case, click_model: str, work: Callable[[Site], Any]) -> Any:
    task = tasks.load(bench.data, bench.cache, case.name, case.encoder)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), "--threads", "1") as server:
        outcome = work(Site(Trial(server.start().connect(progress=False), case, Setting(task, [])), click_model))
    return asdict(outcome) if isinstance(outcome, Result) else outcome


def describe(result: Result, explicit: Result | None) -> str:
    text = (f"raw {result.raw:.1f}, trained {result.trained:.1f}, served {result.served:.1f}, "
            f"after a trial {result.after_trial:.1f}")
    if explicit and explicit.trained > explicit.raw:
        text += f", {(result.after_trial - result.raw) / (explicit.trained - explicit.raw):.0%} of the judged gain"
    return f"{text}\n    {result.explanation}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("cache", type=Path, help="a folder outside the project")
    parser.add_argument("--only", default="", help="a regular expression for the names of the cases to run")
    arguments = parser.parse_args()
    bench = Bench.of(arguments.data, arguments.cache)
    explicit: dict[tuple[str, str, int], Result] = {}
    for case, click_model, work in experiments():
        if not re.search(arguments.only, str(case)):
            continue
        outcome = bench.cached(f"{bench.build}/clicks", case, partial(measure, bench, case, click_model, work))
        if case.kind == "rounds":
            loss = max(np.maximum.accumulate(outcome) - outcome)
            text = f"{' '.join(f'{score:.1f}' for score in outcome)}; at most {loss:.2f} below the best so far"
        else:
            key, result = (case.name, case.encoder, case.count), Result(**outcome)
            text = describe(result, explicit.get(key))
            if case.kind == "judged":
                explicit[key] = result
        print(f"{case}{' (held out)' * (case.name in HELD_OUT)}: {text}", flush=True)


if __name__ == "__main__":
    main()
