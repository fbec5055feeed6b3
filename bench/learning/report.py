"""Prints the benchmark's tables."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import mean, median

import numpy as np

from bench.learning.cases import Case
from bench.learning.trial import BANDS, Outcome

Trainings = list[tuple[Case, Outcome]]

# With fewer results in a band, chance alone moves the share that match by several points.
MIN_RESULTS = 200


@dataclass
class Rivals:
    """Each peer's nDCG@10 and seconds."""

    start: float
    linear_head: tuple[float, float]
    fine_tuned: tuple[float, float] | None


def change(outcome: Outcome, topics: str = "judged", measure: int = 0) -> float:
    return outcome.after[topics][measure] - outcome.before[topics][measure]


def topics_of(outcome: Outcome) -> list[str]:
    return [topics for topics in ("judged", "unjudged") if topics in outcome.after]


def worst(outcome: Outcome, measure: int) -> float:
    return min(change(outcome, topics, measure) for topics in topics_of(outcome))


def harmful(outcome: Outcome) -> bool:
    return worst(outcome, 0) < -1 or worst(outcome, 1) < -2


def served(outcome: Outcome, measure: int = 0) -> float:
    return (outcome.after if outcome.promoted else outcome.before)["test"][measure]


def share(flags: Iterable[bool]) -> str:
    values = list(flags)
    return f"{sum(values)} of {len(values)} ({100 * mean(values):.1f}%)" if values else "none"


def print_trainings(case: Case, outcomes: list[Outcome]) -> None:
    for outcome in outcomes:
        stated = "{:+.1f} ({:+.1f} to {:+.1f})".format(*outcome.gain) if outcome.gain else "no nDCG"
        true = ", ".join(f"{topics} {outcome.before[topics][0]:.1f} {change(outcome, topics):+.1f} first "
                         f"{change(outcome, topics, 1):+.1f}" for topics in topics_of(outcome))
        print(f"{str(case):44} {'live' if outcome.promoted else '    '} {outcome.seconds:4.1f} s {outcome.outputs:4} "
              f"wide, stated {stated:22} {true}", flush=True)


def print_gate(title: str, trainings: Trainings) -> None:
    outcomes = [outcome for _, outcome in trainings]
    promoted = [outcome for outcome in outcomes if outcome.promoted]
    stated = [(outcome.gain, change(outcome)) for outcome in outcomes if outcome.gain]
    if not stated:
        return
    print(f"\nThe gate, on {title}: {len(outcomes)} trainings, {len(promoted)} promoted")
    print("  Promotions that lose over 1 point of nDCG@10 or 2 of first hit:", share(map(harmful, promoted)))
    print("  Promotions that lose 3 points of either:", share(min(worst(o, 0), worst(o, 1)) <= -3 for o in promoted))
    print("  Harmful candidates refused:", share(not o.promoted for o in outcomes if harmful(o)))
    print("  Candidates better by 3 points that are promoted, from 1,000 judgements:",
          share(o.promoted for case, o in trainings if change(o) >= 3 and case.count >= 1000))
    print("  The 90% interval covers the true gain:", share(low <= true <= high for (_, low, high), true in stated))
    print(f"  Stated less true gain: mean {mean(gain[0] - true for gain, true in stated):+.2f}, mean size "
          f"{mean(abs(gain[0] - true) for gain, true in stated):.2f}; "
          f"median width {median(gain[2] - gain[1] for gain, _ in stated):.1f}")
    for case, outcome in trainings:
        if outcome.promoted and harmful(outcome):
            print_trainings(case, [outcome])


def print_quality(trainings: Trainings, rivals: dict[Case, Rivals]) -> None:
    rows: dict[tuple[str, str, str, int], Trainings] = defaultdict(list)
    for case, outcome in trainings:
        if case.kind in ("results", "matches", "listed") and (case.seed < 2 or case.count > 5000):
            rows[case.encoder, case.name, case.kind, case.count].append((case, outcome))
    print("\nnDCG@10 on unseen queries, with seconds on one core; * marks a held-out set")
    print(f"{'':44}{'raw':>6}{'start':>7}{'trained':>15}{'served':>7}{'width':>6}{'first hit':>14}{'linear head':>15}"
          f"{'fine-tuned':>15}")
    leads = defaultdict(list)
    for (encoder, name, kind, _), row in sorted(rows.items()):
        case, outcomes = row[0][0], [outcome for _, outcome in row]
        raw, trained = (mean(getattr(o, when)["test"][0] for o in outcomes) for when in ("before", "after"))
        serving = mean(map(served, outcomes))
        start = peers = ""
        if case in rivals:
            start = f"{rivals[case].start:.1f}"
            head, seconds = np.mean([rivals[each].linear_head for each, _ in row], axis=0)
            tuned = rivals[case].fine_tuned
            peers = f"{head:8.1f} {seconds:4.0f} s" + ("{:8.1f} {:4.0f} s".format(*tuned) if tuned else "")
            leads[encoder].append((trained - head, serving - head, serving - raw))
        title = f"{encoder} {name}{'*' * case.held_out} {outcomes[0].judgements} {kind}"
        print(f"{title:44}{raw:6.1f}{start:>7}{trained:8.1f} {mean(o.seconds for o in outcomes):4.1f} s{serving:7.1f}"
              f"{outcomes[0].outputs:6}{outcomes[0].before['test'][1]:7.1f}"
              f"{mean(served(o, 1) for o in outcomes):7.1f}{peers}")
    for encoder, values in leads.items():
        means, least = np.mean(values, axis=0), np.min(values, axis=0)
        print(f"  {encoder}: " + "; ".join(
            f"{what} {means[i]:+.1f} on average, {least[i]:+.1f} at least"
            for i, what in enumerate(("trained less head", "served less head", "served less raw"))))


def print_probabilities(trainings: Trainings) -> None:
    sums: dict[tuple[str, str], list[list[tuple[int, float, int]]]] = defaultdict(list)
    for case, outcome in trainings:
        # Probabilities follow the judges, who are wrong on purpose in the noisy cases.
        for way, bands in outcome.bands.items() if case.kind != "noisy" else ():
            for name in (case.name + "*" * case.held_out, "all held out" if case.held_out else "all others"):
                sums[name, way].append(bands)
    print(f"\nProbabilities: stated and true, in %, in the bands from {', '.join(map(str, BANDS))}")
    for (name, way), parts in sorted(sums.items()):
        cells = [f"{100 * stated / count:5.0f} {100 * true / count:3.0f}" if count >= MIN_RESULTS else " " * 9
                 for count, stated, true in np.sum(parts, axis=0)]
        print(f"  {name:18}{way:9}", " |".join(cells))


def print_all(outcomes: dict[Case, list[Outcome]], rivals: dict[Case, Rivals]) -> None:
    trainings = [(case, outcome) for case, each in outcomes.items() for outcome in each]
    print_gate("held-out sets", [pair for pair in trainings if pair[0].held_out])
    print_gate("all sets", trainings)
    print_quality(trainings, rivals)
    print_probabilities(trainings)
