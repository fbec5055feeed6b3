"""Every call of the client, against a real server."""

import re
import xml.etree.ElementTree

import numpy as np
import pandas as pd
import pytest

import nearbound
from nearbound import batches, messages
from nearbound.connection import SERVICE
from tests.support.system import ROOT, make_certificate

RECORDS = [
    {"text": "naïve, \"quoted\"\n", "big": 2**63 - 1, "price": 1.0, "new": False, "tags": ["a", "b"]},
    {"text": "", "big": 0, "tags": []},
    {},
]


@pytest.fixture(scope="module")
def trained(server, data):
    """Tests leave its items, judgements and live model as they found them."""
    collection = data.create(server.client, "<python & training>")
    yield collection, collection.train()
    server.client.delete_collection(collection.name)


def test_every_call_has_a_method():
    source = "".join(path.read_text() for path in (ROOT / "client/python/nearbound").glob("*.py"))
    assert set(re.findall(r'(?:call|pages|ask)\("(\w+)"', source)) == set(SERVICE.methods_by_name)


def test_items_come_back_as_they_went_in(collection, data):
    ids = ["007", "7", "é\0 "]
    assert collection.upsert(ids, data.vectors[:3], RECORDS) == 3
    items = collection.get(ids)
    assert items.ids.tolist() == ids
    np.testing.assert_array_equal(items.vectors, data.vectors[:3])
    assert repr(items.metadata) == repr([dict(sorted(record.items())) for record in RECORDS])
    assert collection.get([7, "absent"], vectors=False, missing_ok=True).ids.tolist() == ["7"]
    with pytest.raises(nearbound.NotFoundError, match="absent"):
        collection.get("absent")


def through_parquet(frame, collection, folder):
    pytest.importorskip("pyarrow")
    frame.to_parquet(folder / "items.parquet")
    return collection.upsert_parquet(folder / "items.parquet")


@pytest.mark.parametrize("load", [lambda frame, collection, _: collection.upsert_frame(frame), through_parquet],
                         ids=["frame", "parquet"])
@pytest.mark.parametrize("arrange", [lambda frame: frame, lambda frame: frame.set_index("id"),
                                     lambda frame: frame.rename(columns={"id": " ID "}).iloc[[2, 0, 1]]],
                         ids=["plain", "indexed", "shuffled"])
def test_an_exported_frame_loads_the_same_items(collection, data, tmp_path, arrange, load):
    collection.upsert(["007", "7", "8"], data.vectors[:3], RECORDS)
    before = collection.items()
    collection.delete(before.ids)
    assert load(arrange(before.to_frame()), collection, tmp_path) == 3
    after = collection.items()
    assert (after.ids.tolist(), repr(after.metadata)) == (before.ids.tolist(), repr(before.metadata))
    np.testing.assert_array_equal(after.vectors, before.vectors)


def test_a_table_has_a_column_for_each_dimension(collection, data):
    table = pd.DataFrame(data.vectors[:3]).assign(sku=[5, 6, 7], id=["x", None, "z"], price=[1.5, np.nan, 2])
    collection.upsert_frame(table, id="sku", vector=range(data.dimension))
    assert collection.count("price IS NULL") == 1
    frame = collection.search(data.vectors[2], k=1, include_metadata=True).to_frame()
    assert frame.to_dict("records") == [
        {"query": 0, "rank": 0, "id": "7", "distance": 0, "metadata.id": "z", "price": 2}]


def test_split_calls_agree_with_numpy(collection, data, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 64)
    data.load(collection, pairs=False).wait_until_indexed()
    distances = np.linalg.norm(data.queries[:, None] - data.vectors, axis=2)

    found = collection.search(data.queries, exact=True, include_vectors=True)
    rows = found.ids.astype(int)
    np.testing.assert_array_equal(rows, np.argsort(distances)[:, :10])
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, :10], rtol=1e-5)
    np.testing.assert_array_equal(found.vectors, data.vectors[rows])
    assert (found.model_version, found.probabilities) == (0, None)

    np.testing.assert_allclose(collection.compare(data.queries, range(100)).distances, distances.diagonal(), rtol=1e-5)
    np.testing.assert_array_equal(collection.embed(ids=range(100)).vectors, data.vectors[:100])
    np.testing.assert_array_equal(collection.get(range(1000)).vectors, data.vectors)
    assert collection.delete(range(200)) == 200
    assert collection.delete(filter="label = 1") == np.sum(data.labels[200:] == 1)
    assert collection.count() == np.sum(data.labels[200:] != 1)


def test_more_than_one_request_and_one_page_can_hold(client):
    vectors = np.random.default_rng(0).random((4200, 4096), np.float32)
    collection = client.create_collection("python-wide", 4096)
    try:
        assert collection.upsert(range(len(vectors)), vectors) == len(vectors)
        pages = list(collection.scan())
    finally:
        client.delete_collection(collection.name)
    assert len(pages) > 1 and sum(map(len, pages)) == len(vectors)
    assert all(np.array_equal(page.vectors, vectors[page.ids.astype(int)]) for page in pages)


def test_short_results_are_padded(collection, data):
    collection.upsert(["a", "b"], data.vectors[:2])
    found = collection.search(ids="a", k=3)
    assert (found.ids.tolist(), found.counts.tolist()) == ([["b", None, None]], [1])
    assert np.isinf(found.distances[0, 1:]).all()
    assert len(found.to_frame()) == 1
    assert collection.search(ids="a", exclude="b", include_vectors=True, include_metadata=True).to_frame().empty


def test_collections_are_created_listed_and_configured(client, collection, data):
    assert client.create_collection(collection.name, data.dimension, exist_ok=True).name == collection.name
    with pytest.raises(nearbound.AlreadyExistsError, match="the euclidean metric"):
        client.create_collection(collection.name, data.dimension, metric="cosine", exist_ok=True)
    assert collection.name in [found.name for found in client.list_collections()]
    collection.train_automatically(500, options={"loss": "n-pair"})
    assert collection.resume_automatic_training().auto_training == messages.AutoTraining(
        after_judgements=500, options={"loss": messages.LOSS_N_PAIR})


def test_judgements_of_ids_and_of_vectors(collection, data):
    judgements = data.load(collection, pairs=False).judgements
    sheet = pd.DataFrame({"A": [1, 2], "b": ["3", "4"], "Similar ": ["yes", "no"]})
    assert judgements.add_pairs(sheet).added_count == 2
    assert judgements.add_pairs([3], [1], False).reversed_count == 1
    assert judgements.add_pairs(data.queries[:2], [5, 6], True, source="search_feedback").added_count == 2
    assert judgements.add_triplets(pd.DataFrame({"anchor": [7], "nearer": [8], "farther": [9]})).added_count == 1

    listed = list(judgements.list())
    feedback = [judgement for judgement in listed if judgement.source == messages.Judgement.SEARCH_FEEDBACK]
    assert {judgement.pair.b.id: list(judgement.pair.a.vector.values) for judgement in feedback} == {
        "5": data.queries[0].tolist(), "6": data.queries[1].tolist()}
    assert judgements.delete(judgement.id for judgement in feedback) == 2

    suggested = judgements.suggest(5).to_frame()
    assert judgements.add_pairs(suggested.assign(similar=suggested["a.label"] == suggested["b.label"])).added_count == 5
    assert judgements.delete_pairs([4], [2]) == 1
    assert judgements.clear() == 7


def test_training_improves_search(trained, data):
    collection, training = trained
    assert (training.state, training.activated, training.model_version) == ("succeeded", True, 1)
    before, after = (collection.search(data.queries, preview_model_version=version) for version in (0, None))
    assert data.precision(after.ids) > data.precision(before.ids) + 0.3
    assert after.probabilities.shape == after.ids.shape

    scores = collection.models.evaluate(label_field="label", queries=data.queries, labels=data.query_labels * 1.0,
                                        pairs=data.pairs)
    assert scores.precision_at_k == pytest.approx(data.precision(after.ids), abs=0.01)
    assert scores.similar_pair_count == sum(data.pairs["similar"])


def test_the_report_displays_in_a_notebook_with_names_as_text(trained):
    collection, training = trained
    page = xml.etree.ElementTree.fromstring(f"<div>{training._repr_html_()}</div>")
    assert collection.name in page.find("p/b").text
    assert [plot.get("aria-label") for plot in page.findall("div/{*}svg")][:3] == [
        "Held-out distances before", "Held-out distances after", "ROC"]
    score = f"{100 * training.job.report.candidate.score.value:.1f}"
    assert score in "".join(page.find("table").itertext()) and score in repr(collection.models.report())


def test_a_backup_holds_models_that_can_be_managed(client, trained, data, tmp_path):
    trained[0].backup(tmp_path / "backup")
    copy = client.restore(tmp_path / "backup", "python-copy")
    try:
        expected = trained[0].search(data.queries, exact=True).ids
        assert copy.models.export_file(tmp_path / "model") == 1
        assert copy.models.import_file(tmp_path / "model").version == 2
        assert copy.models.activate(2).live
        np.testing.assert_array_equal(copy.search(data.queries, exact=True).ids, expected)

        copy.models.activate(copy.models.import_matrix(np.eye(data.dimension)[:, :4]).version)
        np.testing.assert_allclose(copy.embed(data.queries).vectors, data.queries[:, :4], atol=1e-6)
        assert copy.models.roll_back().version == 2
        copy.models.delete(1)
        assert [model.version for model in copy.models.list()] == [0, 2, 3]
    finally:
        client.delete_collection(copy.name)


def test_a_job_can_be_cancelled(collection, data):
    job = data.load(collection).train(options={"steps": 100_000}, wait=False)
    assert collection.jobs.cancel(job.id).state == collection.jobs.get(job.id).state == "cancelled"
    assert [listed.id for listed in collection.jobs.list()] == [job.id]
    with pytest.raises(nearbound.TrainingError, match="cancelled"):
        collection.jobs.wait(job.id)


def test_the_servers_errors_become_exceptions(client, collection):
    with pytest.raises(LookupError, match="absent"):
        client.collection("absent").count()
    with pytest.raises(ValueError, match="16"):
        collection.upsert("a", [1, 2])
    with pytest.raises(nearbound.FailedPreconditionError):
        collection.train()


def test_mutual_tls_and_a_key_from_the_environment(start_server, tmp_path, monkeypatch):
    certificate, private_key, key_file = (tmp_path / name for name in ("certificate.pem", "key.pem", "api-key"))
    make_certificate("t", certificate, private_key, "-addext", "subjectAltName=DNS:nearbound.test")
    key_file.write_text("a-key-that-can-only-read\n")
    server = start_server("--tls-certificate", certificate, "--tls-key", private_key, "--tls-client-ca", certificate,
                          env={"NEARBOUND_KEYS": f"read:{key_file.read_text()}"},
                          tls=nearbound.Tls(certificate, certificate, private_key, "nearbound.test"))
    with pytest.raises(nearbound.UnauthenticatedError):
        server.client.list_collections()

    for name, value in {"TLS_CA": certificate, "TLS_CLIENT_CERTIFICATE": certificate, "TLS_CLIENT_KEY": private_key,
                        "TLS_SERVER_NAME": "nearbound.test", "API_KEY_FILE": key_file}.items():
        monkeypatch.setenv(f"NEARBOUND_{name}", str(value))
    with nearbound.Client(server.address) as client:
        assert client.list_collections() == []
        with pytest.raises(nearbound.PermissionDeniedError):
            client.create_collection("items", 2)
