"""Keeps a server writing, searching and retraining, and prints what it occupies.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/server/soak.py [--minutes 30] [--postgres]

The collection keeps its size while its items are replaced. The store grows for the first --retention seconds and until
it holds the 20 models that it keeps, and should be flat afterwards.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bench.server.load import resident_megabytes
from tests.server.helpers import QUICK, repeating
from tests.support.data import labelled_data
from tests.support.postgres import Postgres
from tests.support.server import Server

ITEMS = 10_000
BATCH = 20


def soak(minutes: float, on_postgres: bool) -> None:
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if on_postgres else None
        url = postgres.create_database() if postgres else None
        server = stack.enter_context(Server(Path(stack.enter_context(tempfile.TemporaryDirectory())), postgres=url))
        data = labelled_data(items=ITEMS, dimension=64)
        collection = data.create(server.start().client)
        collection.upsert([f"passing-{row}" for row in range(ITEMS)], data.vectors + 0.1)
        random = np.random.default_rng(0)
        oldest = 0

        def write() -> None:
            nonlocal oldest
            rows = random.integers(ITEMS, size=BATCH)
            collection.upsert([f"passing-{oldest + ITEMS + row}" for row in range(BATCH)],
                              data.vectors[rows] + random.normal(size=(BATCH, 64)), {"label": data.labels[rows]})
            collection.delete([f"passing-{oldest + row}" for row in range(BATCH)])
            oldest += BATCH
            time.sleep(0.2)

        def search() -> None:
            collection.search(data.queries[oldest % 100], include_metadata=True, filter="label >= 1")
            time.sleep(0.05)

        def train() -> None:
            collection.train(options={**QUICK, "seed": oldest}, force=True)
            time.sleep(20)

        def store_megabytes() -> float:
            if postgres:
                return int(postgres.sql(url, "SELECT pg_database_size(current_database())")) / 1e6
            return float(sum(path.stat().st_size for path in server.data.glob("nearbound.db*")) / 1e6)

        print("minute  memory MB  database MB  graph files MB  writes  searches  trainings")
        with repeating(write, search, train) as counts:
            for tenth in range(1, 11):
                memory = []
                for _ in range(12):
                    time.sleep(minutes / 2)
                    memory.append(resident_megabytes(server.process.pid))
                graphs = sum(path.stat().st_size for path in server.data.glob("graphs/*.graph")) / 1e6
                print(f"{minutes * tenth / 10:6.0f}{np.median(memory):11.0f}{store_megabytes():13.1f}{graphs:16.1f}"
                      f"{counts[0]:8}{counts[1]:10}{counts[2]:11}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    soak(arguments.minutes, arguments.postgres)
