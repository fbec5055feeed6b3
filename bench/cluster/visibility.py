"""Measures how soon a write through one replica can be found through another, on an otherwise idle cluster.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/cluster/visibility.py

It starts its own PostgreSQL and three replicas. The readers lack the writer's tokens, so they find a write only once
their replica has learned of it by itself. The times include the Python client's.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import nearbound
from tests.support.postgres import Postgres
from tests.support.server import Server

DIMENSION = 128
TARGET_MS = 100


def measure(writer: nearbound.Collection, readers: list[nearbound.Collection], writes: int) -> dict[str, list[float]]:
    random = np.random.default_rng(0)
    writer.upsert(range(10_000), random.normal(size=(10_000, DIMENSION)))
    for collection in writer, *readers:
        collection.wait_until_indexed()

    seconds: dict[str, list[float]] = {"write": [], "sent to visible": [], "acknowledged to visible": []}
    for number in range(writes):
        # Uneven pauses keep the writes out of step with any timer of the servers.
        time.sleep(random.uniform(0.01, 0.05))
        id, vector, reader = f"new-{number}", random.normal(size=DIMENSION), readers[number % len(readers)]
        sent = time.perf_counter()
        writer.upsert(id, vector)
        acknowledged = time.perf_counter()
        while reader.search(vector, k=1, exact=True).ids[0, 0] != id:
            time.sleep(0.0005)
        visible = time.perf_counter()
        for times, value in zip(seconds.values(), (acknowledged - sent, visible - sent, visible - acknowledged)):
            times.append(value)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--writes", type=int, default=1000)
    writes = parser.parse_args().writes

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(Postgres(fsync="on")).create_database()
        first, *others = (stack.enter_context(Server(folder, postgres=database)).start() for _ in range(3))
        writer = first.client.create_collection("items", DIMENSION)
        readers = [other.client.collection("items") for other in others]
        seconds = measure(writer, readers, writes)

    print(f"{f'{writes} writes, ms':<26}{'median':>8}{'99%':>8}{'worst':>8}")
    for name, times in seconds.items():
        print(f"{name:<26}" + "".join(f"{1000 * value:8.1f}" for value in np.percentile(times, [50, 99, 100])))
    print(f"target: visible within {TARGET_MS} ms at 99%")


if __name__ == "__main__":
    main()
