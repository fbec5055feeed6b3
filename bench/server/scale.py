"""Imports, trains, swaps, searches and restarts a large collection under a memory limit.

The vectors are of rank 24 plus noise. Their class shows in eight of those directions, which training must find.
Dropping the page cache uses posix_fadvise on the server's own files, and needs no privilege.
"""

import argparse
import ctypes
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nearbound
import numpy as np
from numpy.typing import NDArray

from tests.support.server import Server

RANK = 24
CLASSES = 100
BATCH = 5000
LABEL = '{collection="items"}'


def draw(count: int, dimension: int, seed: int) -> tuple[NDArray[Any], NDArray[Any]]:
    fixed = np.random.default_rng(0)
    lift = (fixed.normal(size=(RANK, dimension)) / RANK**0.5).astype("f4")
    centres = fixed.normal(size=(CLASSES, 8))
    random = np.random.default_rng(seed + 1)
    labels = random.integers(CLASSES, size=count)
    latent = random.normal(size=(count, RANK)).astype("f4")
    latent[:, :8] = 0.6 * centres[labels] + 0.25 * latent[:, :8]
    return latent @ lift + np.float32(0.1) * random.standard_normal((count, dimension), "f4"), labels


@contextmanager
def stage(server: Server, name: str) -> Iterator[None]:
    start = time.monotonic()
    with server.watching_memory() as peak:
        yield
    print(f"{name}: {time.monotonic() - start:.0f} s, peak {peak[0] / 2**20:.0f} MiB", flush=True)


def describe_rest(server: Server, collection: nearbound.Collection, items: int) -> None:
    """Waits until the server is idle, so that its segments are all in memory."""
    def ticks() -> int:
        return sum(map(int, Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]))

    before = -100
    while (now := ticks()) - before > 5:
        before = now
        time.sleep(3)
    metrics = server.metrics()
    print(f"  at rest: {server.anonymous_bytes() / items:.0f} bytes an item in memory, "
          f"{collection.describe().memory_bytes / items:.0f} of them the index's; "
          f"{metrics['nearbound_index_disk_bytes' + LABEL] / items:.0f} on disk, "
          f"in {metrics['nearbound_segments' + LABEL]:.0f} segments", flush=True)


def drop_page_cache(server: Server) -> None:
    """The kernel keeps mapped pages, so the server must not be running."""
    os.sync()
    for path in server.data.rglob("*"):
        if path.is_file():
            with path.open() as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def evict_vectors(server: Server) -> None:
    """Has the kernel reclaim the running server's mapped segment files, as it does under memory pressure."""
    process_madvise, page_out = 440, 21
    process = os.pidfd_open(server.process.pid)
    for line in Path(f"/proc/{server.process.pid}/maps").read_text().splitlines():
        if line.endswith(".segment"):
            begin, end = (int(part, 16) for part in line.split()[0].split("-"))
            for start in range(begin, end, 1 << 30):
                span = (ctypes.c_size_t * 2)(start, min(1 << 30, end - start))
                if ctypes.CDLL(None).syscall(process_madvise, process, span, 1, page_out, 0) < 0:
                    raise SystemExit("cannot page the server's files out; run as root")
    os.close(process)
    drop_page_cache(server)


def time_searches(collection: nearbound.Collection, queries: NDArray[Any], name: str) -> None:
    seconds = []
    for query in queries:
        start = time.perf_counter()
        collection.search(query)
        seconds.append(time.perf_counter() - start)
    median, p99 = np.percentile(seconds, [50, 99]) * 1e3
    print(f"  search, {name}: median {median:.2f} ms, p99 {p99:.2f} ms", flush=True)


def measure(server: Server, collection: nearbound.Collection, items: int, dimension: int) -> None:
    describe_rest(server, collection, items)
    queries = draw(1200, dimension, items)[0]
    time_searches(collection, queries[:500], "warm")
    found, exact = (collection.search(queries[1000:], exact=exact).distances for exact in (False, True))
    print(f"  recall {np.mean(found <= exact[:, -1:]):.4f}")
    describe_rest(server, collection, items)
    evict_vectors(server)
    time_searches(collection, queries[500:1000], "page cache dropped")

    for cache in "dropped", "warm", "warm", "warm":
        server.stop()
        if cache == "dropped":
            drop_page_cache(server)
        start = time.perf_counter()
        server.start(wait=False)
        with server.connect(retry_seconds=0) as client:
            while True:
                try:
                    client.collection("items").search(queries[0])
                    break
                except nearbound.UnavailableError:
                    time.sleep(0.002)
        print(f"  restart until the first answer, page cache {cache}: {time.perf_counter() - start:.3f} s", flush=True)
        if cache == "dropped":
            describe_rest(server, collection, items)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=2_000_000)
    parser.add_argument("--dimension", type=int, default=768)
    parser.add_argument("--memory-limit", default="4GiB")
    parser.add_argument("--folder", help="on a disk with room for five times the vectors")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder, \
            Server(Path(folder), "--memory-limit", options.memory_limit) as server:
        collection = server.start().connect(timeout=3600).create_collection("items", options.dimension)
        with stage(server, f"import of {options.items} items until indexed"):
            for first in range(0, options.items, BATCH):
                vectors, labels = draw(min(BATCH, options.items - first), options.dimension, first)
                collection.upsert(range(first, first + len(labels)), vectors, {"label": labels})
            collection.wait_until_indexed()
        measure(server, collection, options.items, options.dimension)

        with stage(server, "training and swap"):
            job = collection.train(label_field="label").job
        print(f"  activated: {job.activated}; {collection.models.get(1).summary.output_dimension} outputs")
        measure(server, collection, options.items, options.dimension)


if __name__ == "__main__":
    main()
