"""Measures the learner, its gate and its probabilities through a real server. See docs/benchmarks/learning.md.

    PYTHONPATH=.:client/python python bench/learning/run.py DATA CACHE

It needs the packages of bench/learning/requirements.txt, and a build with the benchmarks. Vectors and results are kept
in CACHE, so a run that was stopped goes on where it was, and the vectors and the peers are computed once.
"""

import argparse
import hashlib
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import numpy as np

from bench.learning import cases, report
from bench.learning.cases import Case
from bench.learning.trial import Outcome, Trial
from tests.support.server import Server
from tests.support.system import BINARY


@dataclass(frozen=True)
class Bench:
    data: Path
    cache: Path
    build: str  # Names the server's binary, so that results never outlive it.

    @staticmethod
    def of(data: Path, cache: Path) -> "Bench":
        return Bench(data, cache, hashlib.sha256(BINARY.read_bytes()).hexdigest()[:12])

    def cached(self, folder: str, case: Case | str, measure: Callable[[], Any]) -> Any:
        path = self.cache / folder / f"{case}.json"
        if not path.exists():
            text = json.dumps(measure())
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return json.loads(path.read_text())

    def on_server(self, case: Case, work: Callable[[Trial], Any]) -> Any:
        with tempfile.TemporaryDirectory() as folder, Server(Path(folder), "--threads", "1") as server:
            client = server.start().connect(progress=False)
            return work(Trial(client, case, cases.prepare(case, self.data, self.cache)))

    def train(self, case: Case) -> list[Outcome]:
        outcomes = self.cached(self.build, case, lambda: [asdict(each) for each in self.on_server(case, Trial.run)])
        return [Outcome(**outcome) for outcome in outcomes]

    def start_alone(self, case: Case) -> float:
        """nDCG@10 of the start that needs no labels. Training asks for judgements, but this takes no step."""
        def measure(trial: Trial) -> float:
            trial.add(trial.setting.judgements)
            return trial.train({"start": "neighbors", "steps": 0, "localize": False}).after["test"][0]

        return float(self.cached(f"{self.build}/start", case, lambda: self.on_server(case, measure)))

    def peer(self, name: str, case: Case) -> tuple[float, float]:
        """nDCG@10 and seconds."""
        def measure() -> tuple[float, float]:
            import torch
            from bench.learning import peers

            torch.set_num_threads(1)
            setting = cases.prepare(case, self.data, self.cache)
            start = time.monotonic()
            embedded = getattr(peers, name)(setting.task, setting.judgements)
            seconds = time.monotonic() - start
            task = setting.task
            return task.score(task.test, task.search(task.test, embedded=embedded))[0], seconds

        score, seconds = self.cached(name, case, measure)
        return score, seconds

    def compare(self, case: Case) -> report.Rivals:
        first = Case(case.name, case.encoder, case.kind, 1000)
        tuned = self.peer("fine_tuned", case) if case.encoder == "minilm" and case.seed == 0 else None
        return report.Rivals(self.start_alone(first), self.peer("linear_head", case), tuned)


def print_words_and_tables(bench: Bench, jobs: int) -> None:
    """The measures of training_bench: precision on word vectors, and the paper's error on tables."""
    uci = bench.data / "uci"
    # training_bench reads only rows of 32-bit floats.
    np.save(bench.cache / "usps.npy", np.load(uci / "usps.npy").astype(np.float32, order="C"))
    shutil.copyfile(uci / "usps_labels.csv", bench.cache / "usps_labels.csv")
    tables = [bench.cache / "usps.npy", *sorted(set(uci.glob("*.csv")) - {uci / "usps_labels.csv"})]
    runs = [("retrieval", "5", bench.data / name) for name in ("banking77", "clinc150")]
    runs += [("matching", "5", bench.data / "amazon_google"), *(("tables", "20", path) for path in tables)]

    def run(benchmark: str, seeds: str, path: Path) -> Any:
        command = [BINARY.with_name("training_bench"), benchmark, "--seeds", seeds, path]
        name = f"{benchmark}.{path.stem}"
        return bench.cached(bench.build, name, lambda: subprocess.check_output(command, text=True))

    with ThreadPool(jobs) as pool:
        print("\n" + "".join(pool.starmap(run, runs, chunksize=1)), end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("cache", type=Path, help="a folder outside the project")
    parser.add_argument("--only", default="", help="a regular expression for the names of the cases to run")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="cases run at once, each on one thread")
    parser.add_argument("--verbose", action="store_true", help="print each training")
    arguments = parser.parse_args()
    bench = Bench.of(arguments.data, arguments.cache)
    chosen = [case for case in cases.every_case() if re.search(arguments.only, str(case))]
    compared = [case for case in cases.compared() if case in chosen and case.encoder in cases.NEURAL]
    # Before the workers start, so that no two embed the same set.
    for case in {(case.name, case.encoder, case.other): case for case in chosen}.values():
        cases.prepare(case, bench.data, bench.cache)

    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    outcomes = {}
    with multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:
        for case, trained in zip(chosen, pool.imap(bench.train, chosen)):
            outcomes[case] = trained
            if arguments.verbose:
                report.print_trainings(case, trained)
        rivals = dict(zip(compared, pool.imap(bench.compare, compared)))
    report.print_all(outcomes, rivals)
    if not arguments.only:
        print_words_and_tables(bench, arguments.jobs)


if __name__ == "__main__":
    main()
