"""Fits the gate's one constant, and writes it into training/gate/prediction_error.h.

    PYTHONPATH=.:client/python python bench/learning/fit_error.py DATA CACHE

It uses run.py's trainings, leaving out the held-out sets. Build the server again afterwards.
"""

import argparse
import re
from pathlib import Path

import numpy as np

from bench.learning import cases, report
from bench.learning.run import Bench
from tests.support.system import ROOT

HEADER = ROOT / "training/gate/prediction_error.h"
CONSTANT = re.compile(r"(?<=kErrorPerDepth = )[0-9.]+")
# Student's t for the jackknife's 25 folds.
ERRORS_IN_HALF_AN_INTERVAL = 1.711


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    arguments = parser.parse_args()
    bench = Bench.of(arguments.data, arguments.cache)
    rows = [(*outcome.gain, outcome.prediction_error, report.change(outcome))
            for case in cases.every_case() if not case.held_out and case.kind not in ("matches", "listed")
            for outcome in bench.train(case) if outcome.gain and outcome.prediction_error > 0]
    stated, low, high, predicting, true = np.array(rows).T
    # An interval may be cut at one end by what is possible.
    total = np.maximum(stated - low, high - stated) / ERRORS_IN_HALF_AN_INTERVAL
    sampling = np.sqrt(np.maximum(total**2 - predicting**2, 0))

    text = HEADER.read_text()
    # The error grows in proportion to the constant, nearly.
    per_unit = predicting / float(CONSTANT.findall(text)[0])
    for constant in np.arange(0.05, 2, 0.05):
        covered = np.mean(abs(stated - true) <= ERRORS_IN_HALF_AN_INTERVAL * np.hypot(sampling, constant * per_unit))
        print(f"{constant:.2f} covers {100 * covered:.1f}% of {len(rows)} trainings")
        if covered >= 0.9:
            HEADER.write_text(CONSTANT.sub(f"{constant:.2f}", text))
            return
    raise SystemExit("No value covers 90%.")


if __name__ == "__main__":
    main()
