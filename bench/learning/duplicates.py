"""Measures finding duplicates through a real server, beside Splink. See docs/benchmarks/learning.md.

    PYTHONPATH=.:client/python python bench/learning/duplicates.py DATA CACHE
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.learning import tasks
from bench.learning.tasks import Judgement, Task
from nearbound import Client
from tests.support.server import Server

SETS = ["walmart_amazon", "amazon_google"]
ENCODERS = ["letters", "minilm", "e5", "mpnet"]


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("cache", type=Path, help="a folder outside the project")
    arguments = parser.parse_args()
    for name in SETS:
        test = tasks.read_pairs(arguments.data / name / "test_pairs.csv")
        for encoder in ENCODERS:
            print_accuracy(tasks.load(arguments.data, arguments.cache, name, encoder), test)
