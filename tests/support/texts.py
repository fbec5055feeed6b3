"""Made-up texts with known answers."""

import numpy as np


def catalogue(count, seed=0):
    """Items of common words and a code of their own, and for each a query with two of its words and that code."""
    random = np.random.default_rng(seed)
    words = random.integers(40, size=(count, 8))
    items = [" ".join([*(f"w{word}" for word in row), f"code{number}"]) for number, row in enumerate(words)]
    queries = [f"w{row[0]} w{row[1]} please{number % 3} code{number}" for number, row in enumerate(words)]
    return items, queries
