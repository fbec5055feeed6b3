"""Measures the search options against a plain search, and an update against an upsert of the same items.

    PYTHONPATH=.:client/python /usr/bin/python3 bench/server/options.py [--items N] [--dimension D] [--postgres]

Requests are encoded beforehand and sent one at a time, so each time is the server's and the network's. The items are
chunks of documents, ten to each, which lie close together.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import grpc
import numpy as np
from nearbound import Collection, messages

from tests.server.helpers import embeddings
from tests.support.postgres import Postgres
from tests.support.server import Server

BATCH, QUERIES, ROUNDS, CHANGED = 20_000, 300, 5, 100_000
Send = Callable[[str, bytes], bytes]


def batch(first: int, dimension: int, price: int = 0) -> tuple[range, Any, dict[str, Any]]:
    rows = np.arange(first, first + BATCH)
    documents = embeddings(BATCH // 10, dimension, first)
    vectors = np.repeat(documents, 10, axis=0) + 0.3 * embeddings(BATCH, dimension, first + 1)
    return range(first, first + BATCH), vectors, {"document": rows // 10, "brand": rows * 7919 % 5000,
                                                  "price": (rows + price) % 1000, "row": rows}


def searches(collection: Collection, send: Send, count: int, dimension: int) -> None:
    random = np.random.default_rng(0)
    vectors = embeddings(QUERIES, dimension, count + 7)
    nearest = collection.search(vectors, 1000).ids

    def like(ids: Any) -> dict[str, Any]:
        return {"queries": [], "like": [{"id": str(id)} for id in ids]}

    def request_with(i: int, options: dict[str, Any]) -> messages.SearchRequest:
        options.setdefault("queries", [{"vector": {"values": vectors[i].tolist()}}])
        return messages.SearchRequest(collection=collection.name, **options)

    cases: dict[str, Callable[[int], dict[str, Any]]] = {
        "plain": lambda i: {},
        "exclude 1,000 ids at random": lambda i: {"exclude": map(str, random.integers(count, size=1000))},
        "exclude the 1,000 nearest": lambda i: {"exclude": nearest[i]},
        "like three items near each other": lambda i: like(nearest[i][:90:30]),
        "like three at random": lambda i: like(random.integers(count, size=3)),
        "group by brand": lambda i: {"group_by": "brand"},
        "group by document": lambda i: {"group_by": "document"},
        "group by document, three each": lambda i: {"group_by": "document", "group_size": 3},
        "offset 90": lambda i: {"offset": 90}}
    requests = {name: [request_with(i, options(i)) for i in range(QUERIES)] for name, options in cases.items()}

    def seconds_each(encoded: list[bytes]) -> float:
        start = time.perf_counter()
        for request in encoded:
            send("Search", request)
        return (time.perf_counter() - start) / len(encoded)

    def found(request: messages.SearchRequest, exact: bool) -> set[str]:
        request.exact = exact
        reply = messages.SearchResponse.FromString(send("Search", request.SerializeToString()))
        return {neighbor.id for neighbor in reply.results[0].neighbors}

    encoded = {name: [request.SerializeToString() for request in each] for name, each in requests.items()}
    rounds = [{name: seconds_each(each) for name, each in encoded.items()} for _ in range(ROUNDS)]
    print(f"{'search':36}{'µs':>7}{'× plain':>9}{'recall':>8}")
    for name, each in requests.items():
        recall = np.mean([len((truth := found(request, True)) & found(request, False)) / len(truth)
                          for request in each[:100]])
        print(f"{name:36}{1e6 * median(times[name] for times in rounds):7.0f}"
              f"{median(times[name] / times['plain'] for times in rounds):9.2f}{recall:8.3f}")


def changes(collection: Collection, send: Send, dimension: int) -> None:
    def timed(method: str, requests: list[Any]) -> tuple[float, float]:
        encoded = [request.SerializeToString() for request in requests]
        start = time.perf_counter()
        for request in encoded:
            send(method, request)
        acknowledged = time.perf_counter() - start
        collection.wait_until_indexed()
        return acknowledged, time.perf_counter() - start

    def upserts(price: int) -> list[Any]:
        requests = []
        for first in range(0, CHANGED, BATCH):
            ids, vectors, fields = batch(first, dimension, price)
            items = [{"id": str(id), "vector": vectors[i].tolist(),
                      "metadata": {name: messages.Value(int_value=column[i]) for name, column in fields.items()}}
                     for i, id in enumerate(ids)]
            requests += [messages.UpsertItemsRequest(collection=collection.name, items=items[part:part + 2000])
                         for part in range(0, BATCH, 2000)]
        return requests

    def update(**fields: Any) -> list[Any]:
        return [messages.UpdateItemsRequest(collection=collection.name, **fields)]

    def price(value: int) -> dict[str, messages.Value]:
        return {"price": messages.Value(int_value=value)}

    rounds = [{
        "upsert": timed("UpsertItems", upserts(turn)),
        "update by filter": timed("UpdateItems", update(filter=f"row < {CHANGED}", set=price(turn))),
        "update by ids": timed("UpdateItems", update(ids=map(str, range(CHANGED)), set=price(turn + 10))),
        "update, a value for each": timed("UpdateItems", update(
            updates=[{"id": str(id), "set": price((id + turn) % 1000)} for id in range(CHANGED)]))}
        for turn in range(1, 4)]
    print(f"{'one field of 100,000 items':28}{'s to reply':>12}{'speed-up':>10}{'s until indexed':>17}{'speed-up':>10}")
    times = {name: np.median([each[name] for each in rounds], axis=0) for name in rounds[0]}
    for name, (replied, indexed) in times.items():
        print(f"{name:28}{replied:12.2f}{times['upsert'][0] / replied:10.1f}"
              f"{indexed:17.2f}{times['upsert'][1] / indexed:10.1f}")


def main(count: int, dimension: int, on_postgres: bool) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres(fsync="on")).create_database() if on_postgres else None
        server = stack.enter_context(Server(folder, postgres=url)).start()
        channel = stack.enter_context(grpc.insecure_channel(server.address))
        stubs = {name: channel.unary_unary(f"/nearbound.v1.Nearbound/{name}")
                 for name in ("Search", "UpsertItems", "UpdateItems")}

        def send(method: str, request: bytes) -> bytes:
            return bytes(stubs[method](request))

        collection = server.client.create_collection("items", dimension)
        for first in range(0, count, BATCH):
            collection.upsert(*batch(first, dimension))
        collection.wait_until_indexed()
        print(f"{count:,} items of {dimension} dimensions on {'PostgreSQL' if url else 'SQLite'}")
        searches(collection, send, count, dimension)
        changes(collection, send, dimension)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--dimension", type=int, default=384)
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    main(arguments.items, arguments.dimension, arguments.postgres)
