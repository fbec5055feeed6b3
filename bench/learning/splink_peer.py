"""Splink on the product sets, with the same training pairs and the same one column of text."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.learning.tasks import Task

# Pairs are compared if they share a word that at most this many items have.
MAX_BLOCK = 100
SHARES = [0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1]


def _records(task: Task) -> list[dict[str, Any]]:
    words = [sorted(set(re.findall(r"\w[\w.-]*", text))) for text in task.texts]
    counts = Counter(word for each in words for word in each)
    return [{"unique_id": row, "words": each, "rare": [word for word in each if counts[word] <= MAX_BLOCK],
             "codes": [word.replace("-", "") for word in each if re.fullmatch(r"(?=.*\d)[\w-]{4,}", word)]}
            for row, each in enumerate(words)]


def _overlap(column: str) -> Any:
    from splink import comparison_library

    share = f"len(list_intersect({column}_l, {column}_r)) / len(list_distinct(list_concat({column}_l, {column}_r)))"
    return comparison_library.CustomComparison(
        [{"sql_condition": f"len({column}_l) = 0 OR len({column}_r) = 0", "is_null_level": True},
         *({"sql_condition": f"{share} >= {least}"} for least in SHARES), {"sql_condition": "ELSE"}], column)


def match_weights(task: Task) -> dict[tuple[int, int], float]:
    import pandas
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    database, records = DuckDBAPI(), pandas.DataFrame(_records(task))
    shops = [database.register(records[task.shop == shop], dataset_display_name=f"shop{shop}") for shop in (0, 1)]
    linker = Linker(shops, SettingsCreator(
        link_type="link_only", comparisons=[_overlap(column) for column in ("words", "rare", "codes")],
        blocking_rules_to_generate_predictions=[block_on("rare", arrays_to_explode=["rare"])]), log_level="ERROR")
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    linker.training.estimate_m_from_pairwise_labels(database.register(pandas.DataFrame(
        {"source_dataset_l": "shop0", "unique_id_l": a, "source_dataset_r": "shop1", "unique_id_r": b}
        for a, b, similar in task.listed if similar)))
    return {(pair["unique_id_l"], pair["unique_id_r"]): pair["match_weight"]
            for pair in linker.inference.predict().as_record_list()}


def matcher(task: Task) -> Callable[[int, int], bool]:
    """Its threshold is the one with the best F1 on the training pairs."""
    weights = match_weights(task)
    scores, similar = np.array([(weights.get((a, b), -np.inf), similar) for a, b, similar in task.listed]).T
    threshold = max(np.unique(scores),
                    key=lambda least: float(similar[scores >= least].sum() / (similar.sum() + (scores >= least).sum())))
    return lambda a, b: bool(weights.get((a, b), -np.inf) >= threshold)
