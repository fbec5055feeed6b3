"""Times an import and a batch search from Python and from the command line.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/python/versus_cli.py FOLDER

FOLDER holds items.npy and queries.npy. The two take turns, each importing into a new server, and each time runs from
opening the file until the items are indexed or the results are in hand. Python's start-up is not counted.
"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tests.support.server import Server

TARGET = 1.5


def import_with_python(server: Server, folder: Path) -> None:
    vectors = np.load(folder / "items.npy", mmap_mode="r")
    collection = server.client.create_collection("items", vectors.shape[1])
    collection.upsert(range(len(vectors)), vectors)
    collection.wait_until_indexed()


def import_with_cli(server: Server, folder: Path) -> None:
    server.cli("import", "items", folder / "items.npy", timeout=None)


def search_with_python(server: Server, folder: Path) -> None:
    server.client.collection("items").search(np.load(folder / "queries.npy"))


def search_with_cli(server: Server, folder: Path) -> None:
    server.cli("search", "items", "--file", folder / "queries.npy", "--json", timeout=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    seconds: dict[object, list[float]] = defaultdict(list)

    def measure(task: Callable[[Server, Path], None], server: Server) -> None:
        start = time.perf_counter()
        task(server, arguments.folder)
        seconds[task].append(time.perf_counter() - start)

    for _ in range(arguments.rounds):
        for load in import_with_cli, import_with_python:
            with tempfile.TemporaryDirectory() as data, Server(Path(data)) as server:
                measure(load, server.start())
                # Both search each server, as two builds of a graph differ in speed.
                for search in search_with_cli, search_with_python:
                    measure(search, server)

    print(f"{'median, s':<10}{'command line':>14}{'Python':>9}{'ratio':>8}   (target: at most {TARGET})")
    for name, tasks in ("import", (import_with_cli, import_with_python)), (
            "search", (search_with_cli, search_with_python)):
        cli, python = (statistics.median(seconds[task]) for task in tasks)
        print(f"{name:<10}{cli:14.2f}{python:9.2f}{python / cli:8.2f}")


if __name__ == "__main__":
    main()
