"""Precision@10 on Banking77 before and after training, through the command line alone and with no tuning.

    /usr/bin/python3 bench/cli/banking77.py FOLDER

FOLDER holds items.npy and queries.npy, items.csv and queries.csv with the columns id and label, and pairs_5000.csv.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / "build/nearbound"
TARGET = 80.0


def labels(path: Path) -> dict[str, str]:
    with path.open(newline="", encoding="utf-8") as file:
        return {row["id"]: row["label"] for row in csv.DictReader(file)}


def measure(server: str, folder: Path) -> float:
    """Prints each step, and returns the precision after training."""
    def nearbound(*arguments: str | Path) -> str:
        start = time.monotonic()
        output = subprocess.check_output([PROGRAM, *arguments, "--server", server], text=True)
        words = (word.name if isinstance(word, Path) else word for word in arguments)
        print(f"{time.monotonic() - start:5.1f} s  nearbound", *words)
        return output

    def precision() -> float:
        lines = nearbound("search", "banking", "--file", folder / "queries.npy", "--json").splitlines()
        items, queries = labels(folder / "items.csv"), labels(folder / "queries.csv")
        hits = sum(items[neighbor["id"]] == label for line, label in zip(lines, queries.values(), strict=True)
                   for neighbor in json.loads(line)["neighbors"])
        return 100 * hits / (10 * len(queries))

    nearbound("import", "banking", folder / "items.npy")
    before = precision()
    nearbound("pairs", "add", "banking", folder / "pairs_5000.csv")
    print(nearbound("train", "banking"))
    after = precision()
    print(f"P@10: {before:.1f} before, {after:.1f} after (target {TARGET:.0f})")
    return after


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as data, subprocess.Popen(
            [PROGRAM, "serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "off", "--log-level", "warning"],
            stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            after = measure(server.stdout.readline().split()[1].removeprefix("grpc="), folder)
        finally:
            server.terminate()
    sys.exit(after < TARGET)


if __name__ == "__main__":
    main()
