"""The trainings that the benchmark runs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.learning import tasks
from bench.learning.tasks import Judgement, Rows, Task

# No recipe or constant was fitted to these. docs/benchmarks/learning.md names the few rules that they informed.
HELD_OUT = {"clinc150", "cranfield", "amazon_google", "fashion", "usps", "german", "pima"}
NEURAL = {"minilm", "e5", "mpnet", "resnet"}
ALL = 1_000_000

CLASSES = [(name, encoder) for name in ("banking77", "clinc150") for encoder in ("minilm", "e5", "letters", "words")]
CLASSES += [("banking77", "mpnet"), ("fashion", "resnet")]
RETRIEVAL = [(name, encoder) for name in ("nl2bash", "cranfield") for encoder in ("minilm", "e5", "letters")]
PRODUCTS = [(name, encoder) for name in ("walmart_amazon", "amazon_google")
            for encoder in ("minilm", "e5", "mpnet", "letters")] + [("amazon_google", "words")]
TABLES = [(name, "table") for name in ("letter", "segment", "vehicle", "usps", "german", "pima")]


@dataclass(frozen=True)
class Case:
    """`kind` says what is judged:

    results: the ten raw results of random queries.
    noisy: the same, with a tenth of the answers wrong.
    rounds: 1,000 such judgements and a training, then the rest on the results of whichever model is live.
    topics: results, for a third of the classes alone.
    beside: results or matches, in a collection that also holds the items of the set `other`, never judged.
    matches: every match of random queries, and nothing dissimilar.
    listed: the set's own training pairs.
    """

    name: str
    encoder: str
    kind: str
    count: int
    seed: int = 0
    other: str = ""

    def __str__(self) -> str:
        return f"{self.name}.{self.encoder}.{self.kind}{self.other and '-' + self.other}.{self.count}.{self.seed}"

    @property
    def held_out(self) -> bool:
        return self.name in HELD_OUT


@dataclass
class Setting:
    """A case's collection and first judgements, and the unseen queries of the topics that nobody judged."""

    task: Task
    judgements: list[Judgement]
    unjudged: Rows | None = None


def prepare(case: Case, data: Path, cache: Path) -> Setting:
    random = np.random.default_rng(case.seed)
    task = tasks.load(data, cache, case.name, case.encoder)
    judge = {"matches": tasks.known_matches, "listed": tasks.listed_pairs}.get(case.kind, tasks.judged_results)
    unjudged = None
    if case.kind == "topics":
        task, unjudged = tasks.some_classes(task, random)
    elif case.kind == "beside":
        judge = tasks.known_matches if task.labels is None else judge
        task, unjudged = tasks.beside(task, tasks.load(data, cache, case.other, case.encoder))
    judgements = judge(task, 1000 if case.kind == "rounds" else case.count, random)
    if case.kind == "noisy":
        judgements = [(query, item, similar != (random.random() < 0.1)) for query, item, similar in judgements]
    return Setting(task, judgements, unjudged)


def compared() -> list[Case]:
    """Each set under its most natural judgements. Cranfield has only 1,100 matches to train on."""
    return [Case(name, encoder, kind, count, seed)
            for sets, kind in ((CLASSES, "results"), (RETRIEVAL, "matches"), (PRODUCTS, "listed"))
            for name, encoder in sets for count in (1000, 5000) for seed in (0, 1)
            if (name, count) != ("cranfield", 5000)]


def every_case() -> list[Case]:
    cases = compared()
    for name, encoder in CLASSES:
        cases += [Case(name, encoder, kind, count, seed) for seed, (kind, count) in enumerate(
            [("results", 200), ("results", 500), ("results", 2000), ("noisy", 1000), ("noisy", 3000), ("rounds", 3000),
             ("topics", 1000), ("topics", 5000)], start=2)]
    for name, encoder in RETRIEVAL:
        cases += [Case(name, encoder, kind, count, seed) for seed, (kind, count) in enumerate(
            [("matches", 100), ("matches", 300), ("results", 500), ("results", 1000), ("results", 5000),
             ("noisy", 2000)], start=2)]
    for name, encoder in PRODUCTS:
        cases += [Case(name, encoder, kind, count, seed) for seed, (kind, count) in enumerate(
            [("listed", 300), ("listed", ALL), ("results", 1000), ("results", 5000), ("matches", 300)], start=2)]
    for name, encoder in TABLES:
        cases += [Case(name, encoder, kind, count, seed) for seed, (kind, count) in enumerate(
            [("results", 300), ("results", 1000), ("results", 3000), ("noisy", 2000), ("rounds", 3000)], start=2)]
    pairs = [("banking77", "nl2bash"), ("nl2bash", "banking77"), ("clinc150", "cranfield"), ("cranfield", "clinc150")]
    cases += [Case(name, encoder, "beside", count, seed, other) for name, other in pairs for encoder in ("minilm", "e5")
              for seed, count in enumerate((1000, 5000))]
    return cases + [Case("nl2bash", "letters", "matches", ALL)]
