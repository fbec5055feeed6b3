"""Times keyword search beside bm25s and SQLite's FTS5, and mixed search beside its halves. See docs/benchmarks/text.md.

    PYTHONPATH=.:client/python python bench/server/text.py DATA [--items N]

Each text is two halves of real ones, from the data sets in DATA. Queries are real, and no text is made from them.
"""

import argparse
import json
import sqlite3
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import grpc
import numpy as np

from bench.learning.encoders import read_column
from nearbound import messages
from tests.server.helpers import embeddings
from tests.support.embedder import MockEmbedder
from tests.support.server import Server

ITEM_SETS = ["banking77", "clinc150", "nl2bash", "cranfield", "walmart_amazon", "amazon_google"]
QUERY_SETS = ["banking77", "clinc150", "nl2bash", "cranfield"]
QUERIES_A_SET, DIMENSION, BATCH = 100, 32, 20_000


def made_texts(data: Path, count: int) -> list[str]:
    real = [text.split()[:60] for name in ITEM_SETS for text in read_column(data / name / "items.csv", "text")]
    return [" ".join(real[a][:(len(real[a]) + 1) // 2] + real[b][len(real[b]) // 2:]) or "empty"
            for a, b in np.random.default_rng(0).integers(len(real), size=(count, 2))]


def milliseconds(search: Callable[[Any], Any], queries: Sequence[Any], rounds: int = 3) -> float:
    """The mean for a query, in the median round."""
    def timed() -> float:
        start = time.perf_counter()
        for query in queries:
            search(query)
        return 1000 * (time.perf_counter() - start) / len(queries)

    return median(timed() for _ in range(rounds))


def time_nearbound(texts: list[str], queries: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        collection = server.start().connect(progress=False).create_collection("texts", DIMENSION, text_field="text")
        for first in range(0, len(texts), BATCH):
            part = texts[first:first + BATCH]
            collection.upsert(range(first, first + len(part)), embeddings(len(part), DIMENSION, first), text=part)
        collection.wait_until_indexed()
        send = grpc.insecure_channel(server.address).unary_unary("/nearbound.v1.Nearbound/Search")
        points = [{"text": text, "vector": {"values": vector.tolist()}}
                  for text, vector in zip(queries, embeddings(len(queries), DIMENSION, len(texts)))]
        times = {mode: milliseconds(send, [messages.SearchRequest(collection="texts", queries=[point], mode=mode)
                                           .SerializeToString() for point in points], 5)
                 for mode in ("KEYWORDS", "VECTORS", "HYBRID")}
        print(f"Nearbound over gRPC, {collection.describe().memory_bytes / len(texts):.0f} bytes an item:",
              ", ".join(f"{mode.lower()} {value:.3f} ms" for mode, value in times.items()),
              f"({times['HYBRID'] / (times['KEYWORDS'] + times['VECTORS']):.2f} times its halves)", flush=True)
        return times["KEYWORDS"]


def time_bm25s(texts: list[str], queries: list[str]) -> float:
    """With its compiled back end, in this process, on one thread, and without the time to split the queries."""
    import bm25s
    import Stemmer

    def words(given: list[str], **options: Any) -> Any:
        return bm25s.tokenize(given, token_pattern=r"\w+", stopwords=None, stemmer=Stemmer.Stemmer("english"),
                              show_progress=False, **options)

    index = bm25s.BM25(k1=1.2, b=0.75, method="lucene", backend="numba")
    index.index(words(texts), show_progress=False)
    return milliseconds(lambda batch: index.retrieve(batch, k=10, n_threads=1, show_progress=False),
                        [words(queries, return_ids=False)]) / len(queries)


def time_fts5(texts: list[str], queries: list[str]) -> float:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize=porter, content='')")
        database.executemany("INSERT INTO texts VALUES (?)", ([text] for text in texts))
        any_word = [" OR ".join(f'"{word}"' for word in query.replace('"', " ").split()) for query in queries[::20]]
        return milliseconds(
            lambda query: database.execute("SELECT rowid FROM texts(?) ORDER BY rank LIMIT 10", [query]).fetchall(),
            any_word, 1)


def busy_share(count: int, seconds_a_text: float) -> float:
    """Of an import's time, at an endpoint that works on one request at a time."""
    # Or the mock's threads would wait 5 ms for each other between two requests.
    sys.setswitchinterval(1e-4)
    working, busy = threading.Lock(), [0.0]

    def work(inputs: list[str], data: Any) -> tuple[int, bytes]:
        with working:
            start = time.perf_counter()
            time.sleep(seconds_a_text * len(inputs))
            # Its own work too, and no other request could start meanwhile, as this holds Python's lock.
            reply = json.dumps({"data": data}).encode()
            busy[0] += time.perf_counter() - start
        return 200, reply

    with tempfile.TemporaryDirectory() as folder, closing(MockEmbedder(dimension=384)) as mock:
        mock.quirk = work
        file = Path(folder, "texts.csv")
        file.write_text("text\n" + "".join(f"t{number}\n" for number in range(count)))
        with Server(Path(folder), *mock.flags()) as server:
            server.start()
            start = time.perf_counter()
            server.cli("import", "texts", file, "--embedder", "mock", "--no-wait")
            return busy[0] / (time.perf_counter() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--items", type=int, default=1_000_000)
    arguments = parser.parse_args()
    print(f"An endpoint that takes 1 ms a text is {busy_share(20_000, 0.001):.1%} busy during an import", flush=True)
    corpus = made_texts(arguments.data, arguments.items)
    asked = [str(text) for name in QUERY_SETS for text in np.random.default_rng(0).choice(
        read_column(arguments.data / name / "queries.csv", "text"), QUERIES_A_SET, replace=False)]
    ours = time_nearbound(corpus, asked)
    for peer, measure in ("bm25s", time_bm25s), ("FTS5", time_fts5):
        theirs = measure(corpus, asked)
        print(f"{peer}: {theirs:.3f} ms, {theirs / ours:.1f} times Nearbound's", flush=True)
