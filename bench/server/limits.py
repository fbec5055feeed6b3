"""Times the refusal of input past each limit, and prints the server's peak memory.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/server/limits.py
"""

import tempfile
import time
from pathlib import Path

import grpc

from bench.server.load import connect
from nearbound.connection import as_request
from tests.server.limit_cases import LIMITS, SWARM, peak_memory, prepare
from tests.support.server import Server


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), "--memory-limit", "1GB") as server:
        prepare(server.start().client)
        cases = {"parsed size": ("Search", SWARM), "1.2 GB request": ("UpsertItems", bytes(1200 * 10**6))}
        for name, limit in LIMITS.items():
            server.client.call(limit.method, limit.request(limit.most), retry=False, tokens=False)
            cases[name] = limit.method, as_request(limit.method, limit.request(limit.most + 1)).SerializeToString()
        with connect(server.address) as channel:
            for name, (method, request) in cases.items():
                start = time.perf_counter()
                try:
                    channel.unary_unary(f"/nearbound.v1.Nearbound/{method}")(request)
                    outcome = "ACCEPTED"
                except grpc.RpcError as error:
                    outcome = error.code().name
                print(f"{name:<15}{1000 * (time.perf_counter() - start):8.1f} ms  {outcome}")
        print(f"peak memory {peak_memory(server) / 1e6:.0f} MB; targets: 1,000 ms and 1,000 MB")


if __name__ == "__main__":
    main()
