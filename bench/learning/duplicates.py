"""Measures finding duplicates through a real server, beside Splink. See docs/benchmarks/learning.md.

    PYTHONPATH=.:client/python python bench/learning/duplicates.py DATA CACHE [--items N]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.learning import splink_peer, tasks
from bench.learning.tasks import Judgement, Task
from nearbound import Client, messages
from tests.server.helpers import embeddings
from tests.support.server import Server

SETS = ["walmart_amazon", "amazon_google"]
ENCODERS = ["letters", "minilm", "e5"]
DIMENSION, BATCH = 128, 20_000


@contextmanager
def connected() -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        yield server.start().connect(progress=False)


def f1(pairs: list[Judgement], joined: Callable[[int, int], bool]) -> str:
    said, true = np.array([(joined(a, b), similar) for a, b, similar in pairs]).T
    hits = (said & true).sum()
    return (f"F1 {2 * hits / (said.sum() + true.sum()):.3f}, "
            f"precision {hits / max(said.sum(), 1):.3f}, recall {hits / true.sum():.3f}")


def print_accuracy(task: Task, test: list[Judgement]) -> None:
    with connected() as client:
        collection = client.create_collection("products", task.vectors.shape[1], metric=task.metric)
        collection.upsert(range(task.item_count), task.items, {"shop": task.shop})
        collection.judgements.add_pairs(*zip(*task.listed))
        training = collection.train()
        for across in "shop", "":
            found = collection.duplicates.find(across=across)
            clusters = dict(zip(map(int, found.ids), found.clusters.tolist()))
            print(f"{task.name:15} {task.encoder:8} model {int(training.activated)}, across {across or 'nothing':8}",
                  f1(test, lambda a, b: a in clusters and clusters[a] == clusters.get(b)), flush=True)


def print_speed(count: int) -> None:
    """One item in ten is a noisy copy of another."""
    with connected() as client:
        collection = client.create_collection("items", DIMENSION)
        for first in range(0, count, BATCH):
            vectors = embeddings(BATCH, DIMENSION, first)
            vectors[1::10] = vectors[::10] + 0.2 * embeddings(BATCH // 10, DIMENSION, first + 1)
            collection.upsert(range(first, first + BATCH), vectors)
        collection.wait_until_indexed()
        queries = np.arange(0, 3000, 5).repeat(3)
        results = collection.search(ids=queries[::3], k=3).ids.astype(np.int64).ravel()
        collection.judgements.add_pairs(queries, results, (queries % 10 == 0) & (results == queries + 1))
        start = time.perf_counter()
        for first in range(0, count, BATCH):
            request = messages.SearchRequest(collection="items", max_reply_bytes=2**26,
                                             queries=[{"id": str(id)} for id in range(first, first + BATCH)])
            client.call("Search", request)
        searched = time.perf_counter()
        found = collection.duplicates.find()
        seconds = time.perf_counter() - searched
        right = sum(len(ids) == 2 and sorted(int(id) % 10 for id in ids) == [0, 1] for ids in found.groups())
        print(f"{count} items: searching for each {searched - start:.1f} s, duplicates {seconds:.1f} s, "
              f"{seconds / (searched - start):.2f} times; {right} of {count // 10} pairs found, "
              f"in {found.summary.cluster_count} clusters")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("cache", type=Path, help="a folder outside the project")
    parser.add_argument("--items", type=int, default=1_000_000, help="for the speed; 0 leaves it out")
    arguments = parser.parse_args()
    for name in SETS:
        test = tasks.read_pairs(arguments.data / name / "test_pairs.csv")
        for encoder in ENCODERS:
            task = tasks.load(arguments.data, arguments.cache, name, encoder)
            print_accuracy(task, test)
        print(f"{name:15} Splink", f1(test, splink_peer.matcher(task)), flush=True)
    if arguments.items:
        print_speed(arguments.items)
