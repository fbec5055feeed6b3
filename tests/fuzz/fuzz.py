"""Runs the fuzzers of a build with NEARBOUND_FUZZ, from sound inputs: fuzz.py BUILD SECONDS [PARSER...]

Their corpora, logs and findings stay in BUILD/fuzz.
"""

import gzip
import io
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.server.helpers import call, pair
from tests.support.data import labelled_data
from tests.support.server import Server


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def write_seeds(build, folder):
    seeds = {
        "filter": [b"brand = 'it''s' AND price < 1e3",
                   b"NOT (a IN (1, 2.5, true) OR 'red' IN tags) OR \"b c\" IS NOT NULL"],
        "graph": [bytes(16)],
        "npy": [npy(np.ones((3, 2), kind, order)) for kind in ("<f4", ">f8", "<f2", "i1", ">u8") for order in "CF"],
        "request": [b'{"collection": "c", "items": [{"id": "a", "vector": [1.5, "2"], '
                    b'"metadata": {"f": 100000000000000000000, "g": {"h": ["\\u00e9"], "i": [1], "j": null}}}]}',
                    b'{"force": true, "options": {"loss": "TRIPLET", "seed": "7", "learningRate": 1e-2}}',
                    b'{"data": "AAEC"}', b"\0\0\0\0\3\n\1c", b"\1\0\0\0\x17" + gzip.compress(b"\n\1c"), b"100m"],
        "model": [],
        "backup": [],
    }
    with Server(folder, program=[build / "nearbound"]) as server:
        data = labelled_data(items=100, dimension=5, anchors=30)
        trained = data.create(server.start().client, "trained")
        small = server.client.create_collection("small", 2, metric="cosine")
        small.upsert(["a", "b"], np.eye(2), [{"s": "x", "i": 1, "d": 0.5, "b": True, "l": ["y"]}, {}])
        small.delete(["b"])
        call(small, "AddJudgements", judgements=[pair("a", [1, 2])])
        small.models.activate(small.models.import_matrix(np.eye(2)).version)
        small.backup(folder / "seed")
        seeds["backup"].append((folder / "seed").read_bytes())
        for head in "linear", "diagonal", "residual":
            sizes = {"linear": {"output_dimension": 3}, "residual": {"output_dimension": 3, "hidden_units": 2}}
            trained.train(options={"steps": 30, "head": head, **sizes.get(head, {})}, force=True)
            seeds["model"].append(call(trained, "ExportModel").file)
    for parser, inputs in seeds.items():
        (folder / parser).mkdir()
        for number, seed in enumerate(inputs):
            (folder / parser / f"seed-{number}").write_bytes(seed)


def main(build, seconds, *parsers):
    build = Path(build).resolve()
    folder = build / "fuzz"
    if not (folder / "npy").exists():
        folder.mkdir(exist_ok=True)
        write_seeds(build, folder)
    running = {}
    for parser in parsers or ("backup", "filter", "graph", "model", "npy", "request"):
        with open(folder / f"{parser}.log", "w") as log:
            running[parser] = subprocess.Popen(
                [build / f"{parser}_fuzz", parser, f"-max_total_time={seconds}", f"-artifact_prefix={parser}-"],
                cwd=folder, stderr=log)
    failed = [parser for parser, process in running.items() if process.wait() != 0]
    for parser in running:
        print(parser, (folder / f"{parser}.log").read_text(errors="replace").splitlines()[-1])
    return f"findings in {', '.join(failed)}; see {folder}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
