#!/usr/bin/python3
"""Plots recall against speed from the CSV files of `index_bench speed --curves`.

Usage: plot.py OUTPUT.svg CURVES.csv...
"""
import csv
import sys
from collections import defaultdict

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

RECALL_TICKS = [0.9, 0.95, 0.98, 0.99, 0.995]


def draw(axes: Axes, path: str, colours: dict[str, str]) -> None:
    with open(path, newline="") as file:
        rows = list(csv.DictReader(file))
    curves: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for row in rows:
        curves[row["index"]].append((float(row["recall"]), float(row["queries_per_second"])))
    for name, points in curves.items():
        shown = [(recall, speed) for recall, speed in points if 0.85 <= recall < 1]
        colour = colours.setdefault(name, f"C{len(colours)}")
        if shown:
            axes.plot(*zip(*shown), marker=".", label=name, color=colour)
    axes.set(title=rows[0]["set"], xlabel="recall@10", xscale="logit", yscale="log", xlim=(0.88, 0.997))
    axes.set_xticks(RECALL_TICKS, [str(tick) for tick in RECALL_TICKS])
    axes.set_xticks([], minor=True)
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=EngFormatter(sep=""),
                   minor_formatter=NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(fontsize="x-small", loc="lower left")


def main(output: str, paths: list[str]) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nearbound"})
    figure, panels = plt.subplots(1, len(paths), figsize=(4 * len(paths), 4), squeeze=False, layout="constrained")
    colours: dict[str, str] = {}
    for axes, path in zip(panels[0], paths):
        draw(axes, path, colours)
    panels[0][0].set_ylabel("queries a second, one thread")
    figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
