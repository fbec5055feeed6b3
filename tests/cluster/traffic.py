"""Steady calls from background threads."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.support.system import wait_until


class Traffic:
    """Repeats each step on a thread of its own. A step that raises, even once, fails the test."""

    def __init__(self, *steps):
        self._stop = threading.Event()
        self.counts = [0] * len(steps)
        self._threads = ThreadPoolExecutor(len(steps))
        self._loops = [self._threads.submit(self._repeat, number, step) for number, step in enumerate(steps)]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._threads.shutdown()
        self._check()

    def _repeat(self, number, step):
        while not self._stop.is_set():
            step()
            self.counts[number] += 1
            time.sleep(0.005)

    def _check(self):
        for loop in self._loops:
            if loop.done():
                loop.result()

    def flow(self):
        """Returns once every step has run 20 more times."""
        goals = [count + 20 for count in self.counts]

        def reached():
            self._check()
            return all(count >= goal for count, goal in zip(self.counts, goals))

        wait_until(reached, "the traffic to flow")


class Searcher:
    """Checks that each search is complete, and that the model never goes backwards."""

    def __init__(self, collection, queries):
        self._collection = collection
        self._queries = queries
        self.model_version = 0

    def __call__(self):
        found = self._collection.search(self._queries[:3])
        assert found.counts.tolist() == [10] * 3
        assert found.model_version >= self.model_version
        self.model_version = found.model_version


class Writer:
    """Adds, moves and deletes items, and reads each write back. `items` holds what was acknowledged."""

    def __init__(self, collection, dimension):
        self._collection = collection
        self._dimension = dimension
        self._random = np.random.default_rng(1)
        self.items = {}

    def __call__(self):
        id = f"written-{self._random.integers(100)}"
        if id in self.items and self._random.random() < 0.4:
            # A retry that ran twice would fail with NOT_FOUND.
            assert self._collection.delete(id) == 1
            assert self._nearest(self.items.pop(id)) != id
        else:
            self.items[id] = self._random.normal(size=self._dimension).astype(np.float32)
            self._collection.upsert(id, self.items[id])
            assert self._nearest(self.items[id]) == id

    def _nearest(self, vector):
        return self._collection.search(vector, k=1, exact=True).ids[0, 0]
