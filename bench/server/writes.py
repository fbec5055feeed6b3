"""Measures durable upserts of single items, from one client and from many.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/server/writes.py [--postgres] [--clients 1 32]

Needs the target write_bench. Each row is the median of three runs, each on a new collection.
"""

import argparse
import os
import re
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bench.server.calls import disk_sync_seconds
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.system import BINARY, run

RUNS = 3


def usage(server: Server) -> tuple[float, int]:
    """The server's seconds of CPU, and the bytes that it has written."""
    process = Path(f"/proc/{server.process.pid}")
    ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13]))
    return ticks / os.sysconf("SC_CLK_TCK"), int(re.findall(r"wchar: (\d+)", (process / "io").read_text())[0])


def measure(server: Server, dimension: int, clients: int, seconds: int) -> tuple[float, float, float]:
    """Writes a second, and the server's microseconds of CPU and KiB written for each."""
    collection = server.client.create_collection(uuid.uuid4().hex, dimension)
    before = usage(server)
    writes = int(run(BINARY.with_name("write_bench"), server.address, collection.name, dimension, clients,
                     seconds).stdout)
    cpu, written = (after - earlier for after, earlier in zip(usage(server), before))
    assert collection.count() == writes
    collection.wait_until_indexed()
    return writes / seconds, 1e6 * cpu / writes, written / 1024 / writes


def main(on_postgres: bool, dimension: int, counts: list[int], seconds: int) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres(fsync="on")).create_database() if on_postgres else None
        server = stack.enter_context(Server(folder, postgres=url)).start()
        print(f"{dimension} dimensions on {'PostgreSQL' if url else 'SQLite'}; "
              f"the disk syncs in {1000 * disk_sync_seconds(folder):.2f} ms")
        print("clients  writes/s  speed-up  server µs/write  KiB/write")
        rounds = [[measure(server, dimension, clients, seconds) for clients in counts] for _ in range(RUNS)]
        rows = [[median(figures) for figures in zip(*runs)] for runs in zip(*rounds)]
        for clients, (rate, cpu, written) in zip(counts, rows):
            print(f"{clients:7}{rate:10.0f}{rate / rows[0][0]:10.1f}{cpu:17.0f}{written:11.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--dimension", type=int, default=32)
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--seconds", type=int, default=3)
    arguments = parser.parse_args()
    main(arguments.postgres, arguments.dimension, arguments.clients, arguments.seconds)
