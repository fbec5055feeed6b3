"""Requests, and threads that keep a server busy."""

import re
import sqlite3
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest

import nearbound
from tests.support.system import BINARY, run

# One short fit, for tests about what surrounds the learner.
QUICK = {"head": "linear", "start": "plain", "loss": "n_pair", "scale_columns": False, "normalize": True, "steps": 60}
# Runs until it is cancelled.
ENDLESS = {**QUICK, "steps": 100_000, "batch_size": 1024, "output_dimension": 512}


def fails(error, *phrases):
    """Expects `error`, with each phrase in its message, in order."""
    return pytest.raises(error, match=".*".join(map(re.escape, phrases)))


def refused(*flags):
    """Starts a server that must not start, and returns what it said."""
    done = run(BINARY, "serve", "--http", "", *flags, check=False)
    assert done.returncode != 0 and done.stdout == ""
    return done.stderr


def sql(server, statement, *parameters):
    """Runs a statement on a server's SQLite file."""
    with closing(sqlite3.connect(server.data / "nearbound.db")) as database, database:
        return database.execute(statement, parameters).fetchall()


def call(collection, method, **fields):
    """One attempt at a call on `collection`, with nothing added to the request."""
    return collection._connection.call(method, {"collection": collection.name, **fields}, retry=False, tokens=False)


def point(value):
    return {"id": value} if isinstance(value, str) else {"vector": {"values": list(value)}}


def pair(a, b, similar=True):
    return {"pair": {"a": point(a), "b": point(b), "similar": similar}}


def contents(collection):
    """Every item, as {id: (vector, metadata)}."""
    items = collection.items()
    return dict(zip(items.ids, zip(map(tuple, items.vectors.tolist()), items.metadata)))


def searchable_ids(collection):
    """What the index holds, as opposed to the store."""
    found = collection.search(np.ones(collection.describe().dimension), 10_000, exact=True)
    return sorted(found.ids[0][:found.counts[0]])


def random_model(collection, seed, outputs=8):
    """Imports a model that ranks unlike any other, and returns its version."""
    dimension = collection.describe().dimension
    matrix = np.random.default_rng(seed).normal(size=(dimension, outputs)) * 0.1
    return collection.models.import_matrix(matrix).version


@contextmanager
def repeating(*steps, tolerate=()):
    """Runs each step over and over on a thread of its own. Yields their counts, and raises the first failure.

    A step that raises one of `tolerate` ends its thread quietly.
    """
    stop = threading.Event()
    counts = [0] * len(steps)
    failures = []

    def repeat(index):
        try:
            while not stop.is_set():
                steps[index]()
                counts[index] += 1
        except tolerate:
            pass
        except (nearbound.NearboundError, AssertionError) as failure:
            failures.append(failure)
            counts[index] = float("inf")  # Ends any wait for progress.

    threads = [threading.Thread(target=repeat, args=[index]) for index in range(len(steps))]
    for thread in threads:
        thread.start()
    try:
        yield counts
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    if failures:
        raise failures[0]


def embeddings(count, dimension, seed):
    """Points near a flat of few dimensions, which is the same for every seed."""
    lift = np.random.default_rng(dimension).normal(size=(12, dimension)) / 12**0.5
    random = np.random.default_rng(seed)
    return (random.normal(size=(count, 12)) @ lift + 0.1 * random.normal(size=(count, dimension))).astype("f4")


def recall(collection, queries):
    """Of default searches. A tie with the last true result counts as found."""
    found, exact = (collection.search(queries, exact=exact).distances for exact in (False, True))
    return float(np.mean(found <= exact[:, -1:]))
