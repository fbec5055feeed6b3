"""Times every call through every interface, and holds each against its floor.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/server/calls.py [--heavy | --cpu] [--postgres] ITEMS DIMENSION

Needs the target call_bench. Cells give a median in milliseconds, and its ratio to the floor: an empty call through that
interface, plus the time inside the server. A call that takes seconds is made once, from C++.

--cpu holds the server's CPU time for one search over gRPC against an empty call plus 1.3 times the search in process.
"""

import argparse
import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bench.server import cases
from bench.server.cases import Case, Scene
from bench.server.interfaces import INTERFACES, Call, through_cpp
from bench.server.load import cpu_seconds, timed
from tests.server.helpers import point
from tests.support.postgres import Postgres
from tests.support.server import Server

CELL_SECONDS = 0.2
LONG_SECONDS = 2
COMMAND_CALLS = 3
CPU_QUERIES = 5000
CPU_ROUNDS = 7


def disk_sync_seconds(folder: Path) -> float:
    with (folder / "synced").open("wb", buffering=0) as file:
        def append() -> None:
            file.write(bytes(4096))
            os.fdatasync(file.fileno())

        return median(timed(append) for _ in range(50))


class Table:
    def __init__(self, server: Server) -> None:
        self.server = server
        print(f"{'':32}{'in server':>10}" + "".join(f"{name:>17}" for name in INTERFACES))
        self.empty = {name: median(send(server, "Health", [Call([{}], ["health"])] * (9 if name == "command" else 500)))
                      for name, send in INTERFACES.items()}
        print(f"{'an empty call':42}" + "".join(f"{1000 * seconds:10.3f}{'':7}" for seconds in self.empty.values()))

    def seconds_inside(self, method: str) -> float:
        return float(self.server.metrics()[f'nearbound_call_seconds_sum{{method="{method}"}}'])

    def time(self, case: Case, interface: str, count: int) -> tuple[float, float]:
        """A call's median as its caller sees it, and its mean inside the server."""
        calls = [case.make() for _ in range(count)]
        before = self.seconds_inside(case.method)
        seconds = median(INTERFACES[interface](self.server, case.method, calls))
        return seconds, (self.seconds_inside(case.method) - before) / count

    def add(self, rows: Iterable[Case]) -> None:
        for case in rows:
            first, inside = self.time(case, "C++", 1)
            cells = {"C++": first}
            for name in INTERFACES if first < LONG_SECONDS else ():
                most = min(case.most, COMMAND_CALLS if name == "command" else case.most)
                cells[name], within = self.time(case, name, max(1, min(most, int(CELL_SECONDS / first))))
                inside = within if name == "C++" else inside
            print(f"{case.method + (case.detail and ', ' + case.detail):32}{1000 * inside:10.3f}" + "".join(
                f"{1000 * seconds:10.3f} ({seconds / (self.empty[name] + inside):4.1f})"
                for name, seconds in cells.items()), flush=True)


def compare_cpu(server: Server, scene: Scene) -> None:
    """The search in process is a query's share of large batches, which embed, search and fill the reply as it does."""
    def microseconds(method: str, calls: list[Call]) -> float:
        before = cpu_seconds(server.process.pid)
        through_cpp(server, method, calls)
        return 1e6 * (cpu_seconds(server.process.pid) - before) / CPU_QUERIES

    def searches(size: int) -> list[Call]:
        points = [point(query) for query in scene.draw(CPU_QUERIES)[0].tolist()]
        return [cases.on_items(queries=points[first:first + size]) for first in range(0, CPU_QUERIES, size)]

    scene.collection.wait_until_indexed()
    rounds = [(microseconds("Health", [Call([{}], [])] * CPU_QUERIES), microseconds("Search", searches(1000)),
               microseconds("Search", searches(1))) for _ in range(CPU_ROUNDS)]
    empty, in_process, search = (median(each[at] for each in rounds) for at in range(3))
    print(f"server CPU, µs: an empty gRPC call {empty:.1f}, a search in process {in_process:.1f}, "
          f"a search over gRPC {search:.1f}, against {empty:.1f} + 1.3 × {in_process:.1f} = "
          f"{empty + 1.3 * in_process:.1f}")


def main(size: int, dimension: int, on_postgres: bool, heavy: bool, cpu: bool) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres(fsync="on")).create_database() if on_postgres else None
        server = stack.enter_context(Server(folder, postgres=url)).start()
        scene = Scene(server.connect(progress=False, timeout=3600), folder, size, dimension)
        print(f"{size:,} × {dimension} on {'PostgreSQL' if url else 'SQLite'}; "
              f"the disk syncs in {1000 * disk_sync_seconds(folder):.2f} ms")
        print(f"import until indexed, from Python: {timed(scene.load):.2f} s", flush=True)
        scene.judge()
        print(f"training until it serves: {timed(lambda: scene.collection.train(force=True)):.2f} s", flush=True)
        if cpu:
            return compare_cpu(server, scene)
        table = Table(server)
        others = [cases.judgement_cases, cases.model_cases, cases.item_cases, cases.job_cases,
                  cases.collection_cases, cases.backup_cases]
        for area in [cases.search_cases, cases.upsert_cases, *([] if heavy else others)]:
            table.add(area(scene))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("items", type=int)
    parser.add_argument("dimension", type=int)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--heavy", action="store_true", help="only import, training, Search and UpsertItems")
    parser.add_argument("--cpu", action="store_true", help="only the CPU time of a search")
    arguments = parser.parse_args()
    main(arguments.items, arguments.dimension, arguments.postgres, arguments.heavy, arguments.cpu)
