"""Runs Nearbound beside pgvector and Redis vector sets, and prints each ratio beside its target.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/server/peers.py PROGRAMS SET...

PROGRAMS is a folder with PostgreSQL's programs (with pgvector installed) and redis-server. Each SET is a folder with
items.npy and queries.npy. If it has items.csv with a column `label`, a model is also trained and swapped in. Needs
python3-psycopg2 and python3-redis.
"""

import argparse
import json
import os
import tempfile
import threading
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas

from bench.server.contenders import K, Contender, Floats, Nearbound, Pgvector, Redis
from bench.server.load import closed_loop_rate, offer, timed
from bench.server.soak import soak
from nearbound import messages
from tests.support.system import wait_until

RECALL = 0.95
QUERIES = 1000
ROUNDS = 3


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


def query_costs(contenders: list[Contender], items: Floats, queries: Floats) -> dict[int, list[float]]:
    """For each batch size, each contender's server CPU a query, in microseconds, at its least effort for RECALL."""
    # By score, so that an item that ties with the tenth counts as found.
    tenth = [np.partition(items @ query, -K)[-K] - 1e-6 for query in queries]
    searchers = []
    for contender in contenders:
        for effort in contender.efforts:
            search = contender.searcher(effort)
            found = [ids for start in range(0, QUERIES, 100) for ids in search(queries[start:start + 100])]
            recall = sum((items[ids] @ query >= least).sum() for ids, query, least in zip(found, queries, tenth))
            if recall >= RECALL * K * QUERIES:
                break
        print(f"  {contender.name}: recall@{K} {recall / K / QUERIES:.3f} at effort {effort}", flush=True)
        searchers.append(search)

    costs = {batch: [np.inf] * len(contenders) for batch in (1, 100)}
    for _ in range(ROUNDS):
        for batch, best in costs.items():
            for index, (contender, search) in enumerate(zip(contenders, searchers)):
                before = contender.cpu_seconds()
                for start in range(0, QUERIES, batch):
                    search(queries[start:start + batch])
                best[index] = min(best[index], (contender.cpu_seconds() - before) / QUERIES * 1e6)
    return costs


def swap(ours: Nearbound, pgvector: Pgvector, items: Floats, queries: Floats, labels: pandas.Series) -> None:
    anchors = np.random.default_rng(0).choice(len(items), 500, replace=False)
    neighbors = ours.collection.search(ids=anchors, k=K).ids.astype(int).ravel()
    anchors = np.repeat(anchors, K)
    ours.collection.judgements.add_pairs(anchors, neighbors, labels.values[anchors] == labels.values[neighbors])

    address = ours.server.address
    requests = [messages.SearchRequest(collection="items", queries=[{"vector": {"values": query}}]).SerializeToString()
                for query in queries.tolist()]
    half_load = closed_loop_rate(address, requests, 2) / 2
    idle = offer(address, requests, half_load, lambda seconds: seconds > 5)

    def logged(event: str) -> list[datetime]:
        lines = [json.loads(line) for line in ours.server.log.splitlines()]
        return [datetime.fromisoformat(line["time"]) for line in lines if line["event"] == event]

    def retrain(loaded: bool) -> float:
        trainings = len(logged("model trained"))
        job = threading.Thread(target=ours.collection.train, kwargs={"force": True, "options": {"seed": trainings}})
        job.start()
        if loaded:
            wait_until(lambda: len(logged("model trained")) > trainings, timeout=3600)
            busy = offer(address, requests, half_load, lambda _: not job.is_alive())
            print(f"  search p99 at {half_load:.0f}/s: {idle.p99_ms:.2f} ms idle, {busy.p99_ms:.2f} ms during a swap: "
                  f"{busy.p99_ms / idle.p99_ms:.1f} times (target: at most 3)")
        job.join()
        wait_until(lambda: len(logged("job ended")) > trainings)
        return (logged("serving")[-1] - logged("model trained")[-1]).total_seconds()

    seconds = [retrain(loaded=False), retrain(loaded=False)]
    # A linear map of the same size stands in for the model, and costs pgvector's user no more than it would.
    raw = items[:5000]
    weights = np.linalg.lstsq(raw, ours.collection.embed(raw).vectors, rcond=1e-3)[0].astype(np.float32)
    theirs = timed(lambda: pgvector.change_model(lambda vectors: np.asarray(vectors @ weights)))
    for before, taken in zip(("model 0", "a trained model"), seconds):
        print(f"  from the end of training to serving, after {before}: {taken:.1f} s against {theirs:.1f} s: "
              f"{theirs / taken:.1f} times as fast (target: at least 5)")
    retrain(loaded=True)


def compare(programs: Path, folder: Path, threads: int) -> None:
    items, queries = unit(np.load(folder / "items.npy")), unit(np.load(folder / "queries.npy")[:QUERIES])
    print(f"{folder.name}: {len(items):,} × {items.shape[1]}, {threads} threads", flush=True)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours, pgvector = Nearbound(stack, scratch, threads), Pgvector(stack, programs, threads)
        contenders: list[Contender] = [ours, pgvector, Redis(stack, programs, scratch)]
        seconds = [timed(lambda: contender.load(items)) for contender in contenders]
        print(f"  import until indexed: {seconds[0]:.1f} s against pgvector's {seconds[1]:.1f} s: "
              f"{seconds[1] / seconds[0]:.1f} times as fast (target: at least 2)", flush=True)
        for (batch, costs), target in zip(query_costs(contenders, items, queries).items(), (0.5, 0.2)):
            each = ", ".join(f"{contender.name} {cost:.0f}" for contender, cost in zip(contenders, costs))
            print(f"  server µs a query, in batches of {batch}: {each}: {costs[0] / min(costs[1:]):.2f} of the best "
                  f"peer's (target: at most {target})", flush=True)
        if (folder / "items.csv").exists():
            swap(ours, pgvector, items, queries, pandas.read_csv(folder / "items.csv")["label"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--soak-minutes", type=float, default=30)
    arguments = parser.parse_args()
    if arguments.soak_minutes:
        soak(arguments.soak_minutes, on_postgres=False)
    for each in arguments.sets:
        compare(arguments.programs, each, len(os.sched_getaffinity(0)))
