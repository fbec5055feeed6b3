"""Nearbound, pgvector and Redis vector sets behind one interface. All rank by cosine, from Python, on loopback."""

import io
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import psycopg2
import redis
from numpy.typing import NDArray

from bench.server.load import cpu_seconds
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.system import free_port

Floats = NDArray[np.float32]
K = 10
BEAMS = (10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 100, 128, 160, 200, 256, 320, 400, 512, 700, 1000)


class Contender(Protocol):
    name: str
    efforts: Sequence[float]  # From the cheapest up.

    def load(self, vectors: Floats) -> None:
        """Returns once row i is stored and indexed under the id i."""

    def searcher(self, effort: float) -> Callable[[Floats], list[list[int]]]:
        """A function that sends its queries in one round trip."""

    def cpu_seconds(self) -> float:
        """Of the server, so far."""


class Nearbound:
    name = "Nearbound"
    efforts: Sequence[float] = [step / 200 for step in range(180, 199)]

    def __init__(self, stack: ExitStack, folder: Path, threads: int) -> None:
        self.server = stack.enter_context(Server(folder, "--threads", threads, "--log-format", "json")).start()

    def load(self, vectors: Floats) -> None:
        client = self.server.connect(progress=False)
        self.collection = client.create_collection("items", vectors.shape[1], metric="cosine")
        self.collection.upsert(range(len(vectors)), vectors)
        self.collection.wait_until_indexed()

    def searcher(self, effort: float) -> Callable[[Floats], list[list[int]]]:
        return lambda queries: list(self.collection.search(queries, K, recall=effort).ids.astype(int).tolist())

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.server.process.pid)


def copy_layout(dimension: int) -> np.dtype[Any]:
    """A row of (integer, vector) in PostgreSQL's binary COPY."""
    return np.dtype([("fields", ">i2"), ("id_bytes", ">i4"), ("id", ">i4"), ("vector_bytes", ">i4"),
                     ("dimension", ">i2"), ("unused", ">i2"), ("vector", ">f4", dimension)])


class Pgvector:
    """With its default HNSW parameters, and memory enough for the whole index."""

    name = "pgvector"
    efforts: Sequence[float] = BEAMS
    SIGNATURE = b"PGCOPY\n\xff\r\n\0" + bytes(8)

    def __init__(self, stack: ExitStack, programs: Path, threads: int) -> None:
        postgres = stack.enter_context(Postgres(
            programs=programs, fsync="on", shared_buffers="3GB", maintenance_work_mem="3GB", max_wal_size="8GB",
            jit="off", max_parallel_maintenance_workers=threads - 1, min_parallel_table_scan_size=0))
        connection = psycopg2.connect(postgres.url())
        stack.callback(connection.close)
        connection.autocommit = True
        self.pid = connection.get_backend_pid()
        self.cursor = connection.cursor()
        self.cursor.execute("CREATE EXTENSION vector; SELECT extversion FROM pg_extension WHERE extname = 'vector'")
        self.name = f"pgvector {self.cursor.fetchall()[0][0]}"

    def load(self, vectors: Floats, table: str = "items", operators: str = "vector_ip_ops") -> None:
        self.dimension = vectors.shape[1]
        rows = np.zeros(len(vectors), copy_layout(self.dimension))
        rows["fields"], rows["id_bytes"], rows["id"] = 2, 4, np.arange(len(vectors))
        rows["vector_bytes"], rows["dimension"], rows["vector"] = 4 + 4 * self.dimension, self.dimension, vectors
        self.cursor.execute(f"CREATE TABLE {table} (id integer PRIMARY KEY, embedding vector({self.dimension}));"
                            f"ALTER TABLE {table} ALTER embedding SET STORAGE PLAIN")
        self.cursor.copy_expert(f"COPY {table} FROM STDIN (FORMAT binary)",
                                io.BytesIO(self.SIGNATURE + rows.tobytes() + b"\xff\xff"), size=1 << 20)
        self.cursor.execute(f"CREATE INDEX ON {table} USING hnsw (embedding {operators})")

    def change_model(self, embed: Callable[[Floats], Floats]) -> None:
        """What a user does by hand: reads the vectors, embeds them, and indexes them in a new table."""
        file = io.BytesIO()
        self.cursor.copy_expert("COPY items TO STDOUT (FORMAT binary)", file, size=1 << 20)
        rows = np.frombuffer(file.getbuffer()[len(self.SIGNATURE):-2], copy_layout(self.dimension))
        self.load(embed(rows["vector"].astype(np.float32)), "learned", "vector_l2_ops")

    def searcher(self, effort: float) -> Callable[[Floats], list[list[int]]]:
        self.cursor.execute(f"""DEALLOCATE ALL; SET hnsw.ef_search = {effort}; SET plan_cache_mode = force_generic_plan;
            PREPARE nearest(vector[]) AS SELECT ARRAY(SELECT id FROM items ORDER BY embedding <#> query LIMIT {K})
            FROM unnest($1) AS query""")

        def search(queries: Floats) -> list[list[int]]:
            texts = ",".join('"[' + ",".join(f"{value:.6g}" for value in query) + ']"' for query in queries.tolist())
            self.cursor.execute("EXECUTE nearest(%s)", ["{" + texts + "}"])
            return [row[0] for row in self.cursor.fetchall()]

        return search

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid)


class Redis:
    """With its default 8-bit codes, and searching on its main thread, which spares it a thread for each query."""

    name = "Redis"
    efforts: Sequence[float] = BEAMS

    def __init__(self, stack: ExitStack, programs: Path, folder: Path) -> None:
        port = free_port()
        self.process = subprocess.Popen(
            [programs / "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder],
            stdout=subprocess.PIPE, text=True)
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)
        next(line for line in self.process.stdout or () if "Ready to accept" in line)
        self.client = redis.Redis("127.0.0.1", port)
        self.name = f"Redis {self.client.info()['redis_version']}"

    def _pipeline(self, commands: list[tuple[Any, ...]]) -> Any:
        pipeline: Any = self.client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return pipeline.execute()

    def load(self, vectors: Floats) -> None:
        for start in range(0, len(vectors), 1000):
            self._pipeline([("VADD", "items", "FP32", vector.tobytes(), start + row)
                            for row, vector in enumerate(vectors[start:start + 1000])])

    def searcher(self, effort: float) -> Callable[[Floats], list[list[int]]]:
        return lambda queries: [[int(id) for id in ids] for ids in self._pipeline(
            [("VSIM", "items", "FP32", query.tobytes(), "COUNT", K, "EF", effort, "NOTHREAD") for query in queries])]

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.process.pid)
