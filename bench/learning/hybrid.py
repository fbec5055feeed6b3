"""Measures keyword and mixed search through a real server, beside bm25s. See docs/benchmarks/text.md.

    PYTHONPATH=.:client/python python bench/learning/hybrid.py DATA CACHE
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from bench.learning import tasks
from bench.learning.cases import HELD_OUT
from bench.learning.tasks import TOP, Rows, Task
from nearbound import Client, Texts
from tests.support.server import Server

SETS = ["nl2bash", "walmart_amazon", "cranfield", "amazon_google"]
JUDGEMENTS = 5000
FUSED_DEPTH, FUSION_CONSTANT = 100, 60
DEFAULT_WEIGHT, WEIGHTS = 2, [0.5, 1, 2, 4, 8]


def fused(*rankings: Rows) -> Rows:
    """Reciprocal rank fusion (Cormack, Clarke and Buettcher, 2009)."""
    best = []
    for lists in zip(*rankings):
        scores: dict[int, float] = defaultdict(float)
        for items in lists:
            for rank, item in enumerate(items[items >= 0].tolist(), 1):
                scores[item] += 1 / (FUSION_CONSTANT + rank)
        best.append(sorted(scores, key=lambda item: -scores[item])[:TOP])
    return np.array(best)


def by_bm25s(task: Task, items: Rows) -> Rows:
    """At Nearbound's settings: Lucene's formula, Snowball's stems and no stop words."""
    import bm25s
    import Stemmer

    def words(rows: Rows) -> list[list[str]]:
        return list(bm25s.tokenize([task.texts[row] for row in rows], token_pattern=r"\w+", stopwords=None,
                                   stemmer=Stemmer.Stemmer("english"), return_ids=False, show_progress=False))

    index = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    index.index(words(items), show_progress=False)
    return np.asarray(items[index.retrieve(words(task.test), k=TOP, show_progress=False).documents])


def measure(client: Client, task: Task) -> None:
    # Of a product set, one shop's items are stored and the other's are the queries.
    items = np.arange(task.item_count) if task.shop is None else np.flatnonzero(task.shop == 1)
    collection = client.create_collection(task.name, task.vectors.shape[1], metric="cosine", text_field="text")
    collection.upsert(items, task.vectors[items], {"text": [task.texts[row] for row in items]})

    def points(rows: Rows) -> Texts:
        return Texts([task.texts[row] for row in rows], task.vectors[rows])

    def search(mode: str, k: int = TOP) -> Rows:
        ids = collection.search(points(task.test), k, mode=mode).ids
        return np.where(ids.astype(bool), ids, -1).astype(np.int64)

    def score(results: Rows) -> float:
        return task.score(task.test, results)[0]

    keywords, vectors = search("keywords", FUSED_DEPTH), search("vectors", FUSED_DEPTH)
    scores = {"bm25s": score(by_bm25s(task, items)), "keywords": score(keywords), "vectors": score(vectors),
              "fused": score(fused(keywords, vectors)), "hybrid": score(search("hybrid"))}
    if task.name not in HELD_OUT:
        found = collection.search(points(task.test), FUSED_DEPTH)
        shrinking = -np.asarray(found.scores) / np.maximum(found.distances, 1e-9)
        for weight in WEIGHTS:
            order = (found.distances * shrinking ** (weight / DEFAULT_WEIGHT)).argsort(axis=1)
            scores[f"weight {weight}"] = score(np.take_along_axis(found.ids.astype(np.int64), order, 1))

    draw = tasks.listed_pairs if task.listed else tasks.known_matches
    tested = set(task.test.tolist())
    queries, results, similar = zip(*(pair for pair in draw(task, JUDGEMENTS, np.random.default_rng(0))
                                      if pair[0] not in tested))
    collection.judgements.add_pairs(points(np.array(queries)), results, similar)
    training = collection.train()
    scores["served"] = score(search("hybrid"))
    collection.models.activate(training.job.model_version)
    scores["trained vectors"], scores["trained"] = score(search("vectors")), score(search("hybrid"))
    print(f"{task.name}, {len(queries)} judgements:", ", ".join(f"{key} {value:.1f}" for key, value in scores.items()),
          f"at weight {training.job.report.keyword_weight:.1f}\n   ", training.job.report.explanation, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("cache", type=Path, help="a folder outside the project")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        connected = server.start().connect(progress=False)
        for name in SETS:
            measure(connected, tasks.load(arguments.data, arguments.cache, name, "minilm"))
