"""Retries, request ids, tokens and batches, against a scripted server."""

import numpy as np
import pytest
from grpc import StatusCode

import nearbound
from nearbound import batches, messages
from tests.python.scripted import Scripted

UNAVAILABLE = StatusCode.UNAVAILABLE


@pytest.fixture
def peer():
    scripted = Scripted()
    yield scripted
    scripted.close()


@pytest.fixture
def client(peer):
    with nearbound.Client(peer.address, key="") as connected:
        yield connected


@pytest.fixture
def items(client):
    return client.collection("items")


def results(model_version):
    """Answers each query with one neighbor, whose id is the query's first value."""
    return lambda request: {"results": [
        {"model_version": model_version, "neighbors": [{"id": f"{query.vector.values[0]:.0f}"}]}
        for query in request.queries]}


def test_a_retry_keeps_its_request_id_and_a_new_write_gets_another(peer, items):
    peer.script["UpsertItems"] = [UNAVAILABLE, UNAVAILABLE, {"upserted_count": 1}]
    assert items.upsert("a", [1, 2]) == items.upsert("a", [1, 2]) == 1
    first, second, third, fourth = (request.request_id for request in peer.requests["UpsertItems"])
    assert first and first == second == third != fourth


def test_retries_end(peer, client, items):
    peer.script["CountItems"] = [UNAVAILABLE]
    client.retry_seconds = 0.1
    with pytest.raises(ConnectionError, match=peer.address):
        items.count()
    assert len(peer.requests["CountItems"]) > 1


@pytest.mark.parametrize("code", sorted(set(StatusCode) - {StatusCode.OK, UNAVAILABLE}, key=str))
def test_other_errors_keep_their_code_and_are_not_retried(peer, items, code):
    peer.script["CountItems"] = [code]
    with pytest.raises(nearbound.NearboundError, match="^as scripted$") as raised:
        items.count()
    assert raised.value.code == code
    assert len(peer.requests["CountItems"]) == 1


def test_each_collection_sends_its_greatest_tokens_until_it_is_deleted(peer, client, items):
    peer.script = {"UpsertItems": [{"consistency_token": "b"}, {"consistency_token": "a"}], "DeleteCollection": [{}],
                   "Search": [{"model_token": "n"}, {"model_token": "m"}]}
    items.upsert("x", [1])
    items.upsert("x", [1])
    for name in "items", "items", "items", "other":
        client.call("Search", {"collection": name})
    client.delete_collection("items")
    client.call("Search", {"collection": "items"})
    assert [(request.consistency_token, request.model_token) for request in peer.requests["Search"]] == [
        ("b", ""), ("b", "n"), ("b", "n"), ("", ""), ("", "")]


def test_the_token_of_a_switch_is_kept_under_the_alias(peer, client):
    peer.script = {"SetAlias": [{"consistency_token": "s"}], "DeleteAlias": [{}], "CountItems": [{}]}
    live = client.set_alias("live", "items")
    live.count()
    client.collection("items").count()
    client.delete_alias("live")
    live.count()
    assert [request.consistency_token for request in peer.requests["CountItems"]] == ["s", "", ""]


def test_call_can_send_a_request_exactly_as_given(peer, client):
    peer.script = {"UpsertItems": [UNAVAILABLE, {"consistency_token": "b"}], "CountItems": [{}]}
    request = messages.UpsertItemsRequest(collection="items")
    with pytest.raises(nearbound.UnavailableError):
        client.call("UpsertItems", request, retry=False)
    assert peer.requests["UpsertItems"] == [request]

    client.call("UpsertItems", request)
    assert not request.request_id
    client.call("CountItems", {"collection": "items"}, tokens=False)
    client.call("CountItems", {"collection": "items", "consistency_token": "a"})
    assert [request.consistency_token for request in peer.requests["CountItems"]] == ["", "a"]


def test_the_address_and_key_come_from_the_environment(peer, monkeypatch):
    peer.script["ListCollections"] = [{}]
    monkeypatch.setenv("NEARBOUND_SERVER", peer.address)
    monkeypatch.setenv("NEARBOUND_API_KEY", "secret\n")
    with nearbound.Client() as client:
        client.list_collections()
    assert peer.headers["authorization"] == "Bearer secret"


def test_a_broken_watch_resumes(peer, items):
    peer.script = {"Train": [{"id": 3}], "WatchJob": [
        [{"state": "RUNNING"}, UNAVAILABLE], [{"state": "SUCCEEDED", "model_version": 1, "activated": True}]]}
    assert items.train().model_version == 1
    assert len(peer.requests["Train"]) == 1
    assert [request.id for request in peer.requests["WatchJob"]] == [3, 3]


def test_a_failed_job_raises_its_reason(peer, items):
    peer.script = {"Train": [{}], "WatchJob": [[{"state": "FAILED", "error": "out of memory"}]]}
    with pytest.raises(nearbound.TrainingError, match="failed: out of memory"):
        items.train()


def test_a_broken_backup_starts_again_and_a_failed_one_keeps_the_old_file(peer, items, tmp_path):
    peer.script["Backup"] = [[{"data": b"half"}, UNAVAILABLE], [{"data": b"who"}, {"data": b"le"}],
                             [{"data": b"half"}, StatusCode.NOT_FOUND]]
    items.backup(tmp_path / "backup")
    with pytest.raises(nearbound.NotFoundError):
        items.backup(tmp_path / "backup")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("backup", b"whole")]


@pytest.mark.parametrize("code, fate", [(StatusCode.RESOURCE_EXHAUSTED, "is not"), (UNAVAILABLE, "may be stored")])
def test_a_split_write_says_what_was_stored(peer, client, items, monkeypatch, code, fate):
    monkeypatch.setattr(batches, "BATCH_ROWS", 4)
    client.retry_seconds = 0
    peer.script["UpsertItems"] = [{}, code]
    with pytest.raises(nearbound.NearboundError, match="rows 4 to 7") as raised:
        items.upsert(range(10), np.ones((10, 2)))
    assert raised.value.written == 4
    assert f"The 4 rows before it are stored; this batch {fate}" in str(raised.value)
    assert "the 2 after it were not sent" in str(raised.value)


def test_a_split_search_starts_again_when_the_model_changes(peer, items, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 2)
    peer.script["Search"] = [results(1), results(2)]
    found = items.search(np.arange(5)[:, None], k=1)
    assert found.model_version == 2
    assert found.ids.ravel().tolist() == list("01234")
    assert [request.queries[0].vector.values[0] for request in peer.requests["Search"]] == [0, 2, 0, 2, 4]


def test_a_search_with_too_large_a_reply_is_halved(peer, items):
    peer.script["Search"] = [lambda request: results(0)(request) if len(request.queries) < 3
                             else StatusCode.OUT_OF_RANGE]
    assert items.search(np.arange(9)[:, None], k=1).ids.ravel().tolist() == list("012345678")
    peer.script["Search"] = [StatusCode.OUT_OF_RANGE]
    with pytest.raises(nearbound.OutOfRangeError):
        items.search(np.arange(9)[:, None], k=1)


def test_missing_details_are_flagged(peer, items):
    peer.script["Search"] = [{"details_missing": True, "results": [
        {"neighbors": [{"id": "a"}, {"id": "b", "vector": [1, 2]}]}]}]
    found = items.search([0, 0], k=2, include_vectors=True)
    assert found.details_missing
    np.testing.assert_equal(found.vectors, [[[np.nan, np.nan], [1, 2]]])
