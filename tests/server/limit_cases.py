"""For each stated limit, a request at it and one past it. bench/server/limits.py times them too."""

from collections.abc import Callable
from dataclasses import dataclass

from nearbound import messages

MIB = 1 << 20


@dataclass(frozen=True)
class Limit:
    method: str
    request: Callable  # From a size to a request on the collection "limits", of dimension 2.
    most: int
    phrase: str  # In the refusal of `most + 1`.


def upsert(id="a", vector=(1, 2), **metadata):
    return {"collection": "limits", "items": [{"id": id, "vector": vector, "metadata": metadata}]}


def search(**fields):
    return {"collection": "limits", "queries": [{"vector": {"values": [1, 2]}}], **fields}


def with_metadata_of(size):
    overhead = messages.Item(metadata={"f": messages.Value(string_value="x" * 60_000)}).ByteSize() - 60_000
    return upsert(f=messages.Value(string_value="x" * (size - overhead)))


def request_of(size):
    """Of exactly `size` bytes, leaving no room for a request id."""
    text = {"f": messages.Value(string_value="x" * 65_000)}
    items = [{"id": str(row), "vector": [1, 2], "metadata": text} for row in range(size // 65_030)]
    request = messages.UpsertItemsRequest(collection="limits", items=[*items, {"id": "last", "vector": [1, 2]}])
    while missing := size - request.ByteSize():
        padding = request.items[-1].metadata["f"]
        padding.string_value = "x" * (len(padding.string_value) + missing)
    return request


def judgements(count):
    pair = {"pair": {"a": {"id": "a"}, "b": {"vector": {"values": [1, 2]}}, "similar": True}}
    return messages.AddJudgementsRequest(collection="limits", judgements=[messages.Judgement(**pair)] * count)


LIMITS = {
    "dimension": Limit("CreateCollection", lambda n: {"collection": f"wide {n}", "dimension": n}, 4096, "4096"),
    "name": Limit("CreateCollection", lambda n: {"collection": "n" * n, "dimension": 1}, 128, "128 bytes"),
    "k": Limit("Search", lambda n: search(k=n), 10_000, "10000"),
    "id": Limit("UpsertItems", lambda n: upsert("i" * n), 256, "256"),
    "metadata": Limit("UpsertItems", with_metadata_of, 64 << 10, "64 KiB"),
    "magnitude": Limit("UpsertItems", lambda n: upsert(vector=[10.0**n, -10.0**n]), 15, "1e15"),
    "filter length": Limit("Search", lambda n: search(filter="f = '".ljust(n - 1, "x") + "'"), 4096, "4096"),
    "filter depth": Limit("Search", lambda n: search(filter="(" * n + "f = 'x'" + ")" * n), 32, "32"),
    "judgements": Limit("AddJudgements", judgements, 100_000, "100000"),
    "request": Limit("UpsertItems", request_of, 64 * MIB, "64 MiB"),
}

# Thirty million empty queries: within the limit in bytes, but gigabytes once parsed.
SWARM = b"\x0a\x06limits" + b"\x12\x00" * (30 * MIB)


def prepare(client):
    client.create_collection("limits", 2).upsert(["a"], [[1, 2]])


def peak_memory(server):
    with open(f"/proc/{server.process.pid}/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))
