"""Simulated people who click on search results.

A click model takes which results match, as a row for each search in the order shown, and returns which were clicked.
In each of them an examined result that does not match is clicked with a chance of about NOISE.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

Flags = npt.NDArray[np.bool_]
Rows = npt.NDArray[np.int64]
ClickModel = Callable[[Flags, np.random.Generator], Flags]

APPEAL = 0.8  # The chance of a click on a match that is examined.
NOISE = 0.1
FAVORITES = 5
FAVORITE_APPEAL = 0.5


def _happens(chances: Any, like: Flags, random: np.random.Generator) -> Flags:
    return np.asarray(random.random(like.shape) < chances)


def _ranks(matches: Flags) -> Rows:
    return np.arange(1, matches.shape[1] + 1)


def position_based(matches: Flags, random: np.random.Generator) -> Flags:
    """A result is examined with a chance of 1 / rank (Craswell et al., 2008)."""
    return _happens(np.where(matches, APPEAL, NOISE) / _ranks(matches), matches, random)


def cascade(matches: Flags, random: np.random.Generator) -> Flags:
    """People read from the top. A click on a match satisfies seven in ten, and after any result one in ten gives up.

    This is the dynamic Bayesian network of Chapelle and Zhang (2009).
    """
    clicks = _happens(np.where(matches, APPEAL, NOISE), matches, random)
    leaves = clicks & matches & _happens(0.7, matches, random) | _happens(0.1, matches, random)
    return np.asarray(clicks & (leaves.cumsum(axis=1) == leaves))


def trust_biased(matches: Flags, random: np.random.Generator) -> Flags:
    """Position-based, and people believe that the first results match (Agarwal et al., 2019).

    A wrong result that they examine is clicked with a chance of 0.35 at rank 1 and 0.035 at rank 10.
    """
    ranks = _ranks(matches)
    return _happens(np.where(matches, APPEAL, 3.5 * NOISE / ranks) / ranks, matches, random)


CLICK_MODELS: dict[str, ClickModel] = {"position": position_based, "cascade": cascade, "trust": trust_biased}


def with_favorites(shown: Rows, clicks: Flags, favorites: Rows, share: float,
                   random: np.random.Generator) -> tuple[list[list[int]], list[list[bool]]]:
    """Puts one of `favorites` at a random place of some pages, where it draws `share` more clicks for any query."""
    pages, clicked = shown.tolist(), clicks.tolist()
    for search in random.permutation(len(pages))[:round(share * clicks.sum() / FAVORITE_APPEAL)]:
        item, place = int(random.choice(favorites)), int(random.integers(shown.shape[1]))
        if item not in pages[search]:
            pages[search].insert(place, item)
            clicked[search].insert(place, bool(random.random() < FAVORITE_APPEAL))
    return pages, clicked
