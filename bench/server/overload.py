"""Offers a server up to ten times the searches that it can answer.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/server/overload.py

The server has one core and the client another. Each search is an exact batch of some milliseconds, so that one client
can offer that much.
"""

import os
import tempfile
from pathlib import Path

import numpy as np

from bench.server.load import closed_loop_rate, offer, resident_megabytes
from nearbound import messages
from tests.support.server import Server
from tests.support.system import BINARY

SECONDS = 10


def main() -> None:
    server_core, client_core, *_ = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {client_core})
    random = np.random.default_rng(0)
    with (tempfile.TemporaryDirectory() as folder,
          Server(Path(folder), program=["taskset", "--cpu-list", server_core, BINARY]) as server):
        collection = server.start().client.create_collection("items", 64)
        collection.upsert(range(50_000), random.normal(size=(50_000, 64)))
        collection.wait_until_indexed()
        requests = [messages.SearchRequest(collection="items", exact=True, queries=[
            messages.Point(id=str(row)) for row in random.integers(50_000, size=40)]).SerializeToString()
            for _ in range(50)]
        capacity = closed_loop_rate(server.address, requests, 3)

        print("offered/s  answered/s  share of peak  refused  memory MB (middle, end)")
        peak = capacity
        for factor in 0.5, 1, 2, 10, 10:
            memory: list[float] = []

            def finished(seconds: float) -> bool:
                if seconds > (len(memory) + 1) * SECONDS / 2:
                    memory.append(resident_megabytes(server.process.pid))
                return len(memory) == 2

            outcomes = offer(server.address, requests, factor * capacity, finished, connections=8)
            peak = max(peak, outcomes.throughput)
            print(f"{outcomes.codes['sent'] / outcomes.seconds:9.0f}{outcomes.throughput:12.0f}"
                  f"{outcomes.throughput / peak:15.0%}{outcomes.codes['RESOURCE_EXHAUSTED']:9}"
                  f"{memory[0]:11.0f}{memory[1]:6.0f}")
        print(f"capacity {capacity:.0f}/s; target: at least 80% of the peak at ten times that, with flat memory")


if __name__ == "__main__":
    main()
