"""A collection of made-up items, and a use of each call on it."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.server.interfaces import Call
from nearbound import Client, messages
from tests.server.helpers import ENDLESS, pair, point

NAME = "items"
CLASSES = 20
BATCH = 100


class Scene:
    """Its items lie in clusters on a 16-dimensional sheet, under a little noise."""

    def __init__(self, client: Client, folder: Path, size: int, dimension: int) -> None:
        self.client, self.folder, self.size, self.dimension = client, folder, size, dimension
        self.random = np.random.default_rng(size + dimension)
        self.centres = self.random.normal(size=(10 * CLASSES, 16))
        self.sheet = self.random.normal(size=(16, dimension)) / 4
        self.collection = client.create_collection(NAME, dimension)
        self.vectors, self.labels = self.draw(size)
        self._serials = itertools.count()

    def draw(self, count: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        clusters = self.random.integers(len(self.centres), size=count)
        places = self.centres[clusters] + self.random.normal(size=(count, 16))
        vectors = places.astype(np.float32) @ self.sheet.astype(np.float32)
        vectors += 0.1 * self.random.standard_normal(vectors.shape, np.float32)
        return vectors, clusters % CLASSES

    def load(self) -> None:
        self.collection.upsert(range(self.size), self.vectors, {"label": self.labels})
        self.collection.wait_until_indexed()

    def judge(self) -> None:
        anchors = self.random.choice(self.size, 200, replace=False)
        found = self.collection.search(ids=anchors).ids.astype(int).ravel()
        anchors = np.repeat(anchors, 10)
        self.collection.judgements.add_pairs(anchors, found, self.labels[anchors] == self.labels[found])

    def name(self) -> str:
        return f"new-{next(self._serials)}"

    def ids(self, count: int) -> list[str]:
        return [str(row) for row in self.random.choice(self.size, count, replace=False)]

    def file(self, content: NDArray[Any] | str) -> Path:
        path = self.folder / (self.name() + (".csv" if isinstance(content, str) else ".npy"))
        with path.open("wb") as file:
            file.write(content.encode()) if isinstance(content, str) else np.save(file, content)
        return path


@dataclass
class Case:
    method: str
    make: Callable[[], Call]  # Does what the call needs done first.
    detail: str = ""
    most: int = 200  # Calls that may be made ready at once.


def on_items(*command: object, **fields: Any) -> Call:
    return Call([{"collection": NAME, **fields}], command)


def search_cases(scene: Scene) -> Iterator[Case]:
    def search(count: int, *flags: str, **fields: Any) -> Callable[[], Call]:
        def make() -> Call:
            queries = scene.draw(count)[0]
            return on_items("search", NAME, "--file", scene.file(queries), *flags,
                            queries=[point(query) for query in queries.tolist()], **fields)
        return make

    yield Case("Search", search(1))
    yield Case("Search", search(BATCH), f"{BATCH} queries", 20)
    yield Case("Search", search(1, "--include-metadata", include_metadata=True), "with metadata")
    yield Case("Search", search(1, "--filter", "label = 3", filter="label = 3"), "5% match")
    yield Case("Search", search(1, "--exact", exact=True), "exact")


def upsert_cases(scene: Scene) -> Iterator[Case]:
    def upsert(count: int) -> Callable[[], Call]:
        def make() -> Call:
            ids, (vectors, labels) = scene.ids(count), scene.draw(count)
            table = "id,label\n" + "".join(f"{id},{label}\n" for id, label in zip(ids, labels))
            return on_items(
                "import", NAME, scene.file(vectors), "--metadata", scene.file(table), "--no-wait",
                items=[{"id": id, "vector": vector, "metadata": {"label": messages.Value(int_value=label)}}
                       for id, vector, label in zip(ids, vectors.tolist(), labels.tolist())])
        return make

    yield Case("UpsertItems", upsert(1), most=30)
    yield Case("UpsertItems", upsert(BATCH), f"{BATCH} items", 10)


def item_cases(scene: Scene) -> Iterator[Case]:
    def get() -> Call:
        ids = scene.ids(10)
        return on_items("get", NAME, *ids, ids=ids)

    def delete() -> Call:
        scene.collection.upsert([id := scene.name()], scene.draw(1)[0])
        return on_items("delete", NAME, id, ids=[id])

    def compare() -> Call:
        a, b = scene.ids(2)
        return on_items("compare", NAME, a, b, pairs=[{"a": point(a), "b": point(b)}])

    def embed() -> Call:
        vector = scene.draw(1)[0]
        return on_items("embed", NAME, "--file", scene.file(vector), points=[point(vector[0].tolist())])

    scene.collection.upsert([f"listed-{row}" for row in range(BATCH)], scene.draw(BATCH)[0], {"listed": [1] * BATCH})
    yield Case("GetItems", get, "10 items")
    yield Case("ListItems", lambda: on_items("list", NAME, "--filter", "listed = 1", filter="listed = 1"),
               f"{BATCH} items")
    yield Case("CountItems", lambda: on_items("count", NAME, "--filter", "label = 3", filter="label = 3"))
    yield Case("DeleteItems", delete, most=30)
    yield Case("Compare", compare)
    yield Case("Embed", embed)


def collection_cases(scene: Scene) -> Iterator[Case]:
    def create() -> Call:
        name = scene.name()
        return Call([{"collection": name, "dimension": 8}], ["collections", "create", name, "--dimension", 8])

    def delete() -> Call:
        name = scene.client.create_collection(scene.name(), 8).name
        return Call([{"collection": name}], ["collections", "delete", name])

    yield Case("GetCollection", lambda: on_items("describe", NAME))
    yield Case("ListCollections", lambda: Call([{}], ["collections", "list"]))
    yield Case("UpdateCollection", lambda: on_items("collections", "update", NAME), most=30)
    yield Case("CreateCollection", create, most=5)
    yield Case("DeleteCollection", delete, most=5)


def judgement_cases(scene: Scene) -> Iterator[Case]:
    def add() -> Call:
        pairs = list(zip(*[iter(scene.ids(20))] * 2))
        table = "a,b,similar\n" + "".join(f"{a},{b},0\n" for a, b in pairs)
        return on_items("pairs", "add", NAME, scene.file(table), judgements=[pair(a, b, False) for a, b in pairs])

    known = iter([judgement.id for judgement in scene.collection.judgements.list()])

    def delete() -> Call:
        id = next(known)
        return on_items("pairs", "delete", NAME, id, ids=[id])

    yield Case("ListJudgements", lambda: on_items("pairs", "list", NAME, page_size=10_000), "2,000 pairs")
    yield Case("SuggestPairs", lambda: on_items("pairs", "suggest", NAME, "--count", BATCH, count=BATCH),
               f"{BATCH} pairs")
    yield Case("AddJudgements", add, "10 pairs", 30)
    yield Case("DeleteJudgements", delete, most=30)


def model_cases(scene: Scene) -> Iterator[Case]:
    """Model 1 must be live."""
    matrix = scene.random.normal(size=(scene.dimension, 8)).astype(np.float32)
    others = itertools.cycle([0, 1])

    def evaluate() -> Call:
        queries, labels = scene.draw(BATCH)
        table = "label\n" + "".join(f"{label}\n" for label in labels)
        return on_items(
            "evaluate", NAME, "--label-field", "label", "--file", scene.file(queries), "--metadata", scene.file(table),
            label_field="label",
            queries=[{"point": point(query), "label": str(label)} for query, label in zip(queries.tolist(), labels)])

    def delete() -> Call:
        version = scene.collection.models.import_matrix(matrix).version
        return on_items("models", "delete", NAME, version, version=version)

    def activate() -> Call:
        version = next(others)
        return on_items("models", "activate", NAME, version, version=version)

    yield Case("GetModel", lambda: on_items("models", "get", NAME))
    yield Case("ListModels", lambda: on_items("models", "list", NAME, "--no-scores"))
    yield Case("ScoreModels", lambda: on_items("models", "score", NAME, 0, versions=[0]), "1 model", 3)
    yield Case("ExportModel", lambda: on_items("models", "export", NAME, scene.folder / scene.name()))
    yield Case("EvaluateModel", evaluate, f"{BATCH} queries", 10)
    yield Case("ActivateModel", activate, most=4)
    yield Case("DeleteModel", delete, most=5)
    yield Case("ImportModel", lambda: on_items("models", "import", NAME, scene.file(matrix),
                                               matrix={"rows": [{"values": row} for row in matrix.tolist()]}), most=3)


def job_cases(scene: Scene) -> Iterator[Case]:
    """Job 1 must have ended."""
    def cancel_all() -> None:
        for training in scene.collection.jobs.list():
            if training.job.state in (training.job.QUEUED, training.job.RUNNING):
                scene.collection.jobs.cancel(training.job.id)

    def train() -> Call:
        cancel_all()
        return on_items("train", NAME, "--no-wait")

    def cancel() -> Call:
        id = scene.collection.train(options=ENDLESS, wait=False).job.id
        return on_items("jobs", "cancel", NAME, id, id=id)

    yield Case("GetJob", lambda: on_items("jobs", "get", NAME, 1, id=1))
    yield Case("ListJobs", lambda: on_items("jobs", "list", NAME))
    yield Case("WatchJob", lambda: on_items("jobs", "watch", NAME, 1, id=1), "ended")
    yield Case("CancelJob", cancel, most=3)
    yield Case("Train", train, "until queued", 1)
    cancel_all()


def backup_cases(scene: Scene) -> Iterator[Case]:
    path = scene.folder / "backup"

    def restore() -> Call:
        if not path.exists():
            scene.collection.backup(path)
        with path.open("rb") as file:
            pieces = [{"data": piece} for piece in iter(lambda: file.read(1 << 20), b"")]
        name = scene.name()
        return Call([{"collection": name}, *pieces], ["restore", name, path])

    yield Case("Backup", lambda: on_items("backup", NAME, path), most=5)
    yield Case("Restore", restore, most=3)
