"""Calls as JSON: the forms of requests, replies, errors and streams."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from nearbound.v1 import nearbound_pb2
from tests.support.http import JSON, Http, Response

METHODS = [method.name for method in nearbound_pb2.DESCRIPTOR.services_by_name["Nearbound"].methods]


def backup_of(http, name):
    return b"".join(base64.b64decode(chunk["data"]) for chunk in http.post("Backup", {"collection": name}).lines)


def restore_lines(name, file, piece):
    yield json.dumps({"collection": name}).encode() + b"\r\n\n"
    for start in range(0, len(file), piece):
        yield json.dumps({"data": base64.b64encode(file[start:start + piece]).decode()}).encode() + b"\n"


@pytest.mark.parametrize("method", METHODS)
def test_every_method_reads_its_own_request_type(http, method):
    request_type = nearbound_pb2.DESCRIPTOR.services_by_name["Nearbound"].methods_by_name[method].input_type
    response = http.post(method, {"misspelt": 1})
    assert response.failure == (400, "INVALID_ARGUMENT")
    assert "misspelt is not a field" in response.message
    assert ", ".join(request_type.fields_by_name) in response.message


def test_search_agrees_with_grpc(http, collection, data):
    data.load(collection, pairs=False)
    queries = [{"vector": query.tolist()} for query in data.queries]
    results = http.call("Search", collection=collection.name, queries=queries, k=5)["results"]
    assert [[neighbor["id"] for neighbor in result["neighbors"]] for result in results] == \
        collection.search(data.queries, k=5).ids.tolist()


def test_replies_have_proto_names_and_zero_values(http, collection):
    reply = http.call("GetCollection", collection=collection.name)
    assert (reply["item_count"], reply["model_version"], reply["model_stale"]) == (0, 0, False)


def test_items_come_back_unchanged(http, collection, data):
    item = {"id": 'é"<\n😀', "vector": [0.1] * data.dimension,
            "metadata": {"Mixed_caseName": "", "big": 2**63 - 1, "no": False, "small": -2**63, "tags": ["a", ""],
                         "zero": 0.0}}
    http.call("UpsertItems", collection=collection.name, items=[item])
    read, = http.call("GetItems", collection=collection.name, ids=[item["id"]])["items"]
    assert json.dumps(read, sort_keys=True) == json.dumps(item, sort_keys=True)
    assert repr(collection.get(item["id"]).metadata) == repr([item["metadata"]])


def test_metadata_is_flattened_and_read_as_javascript_writes_it(http, collection, data):
    metadata = {"size": {"width": 2, "unit": {"name": "cm"}, "height": None}, "gone": None, "empty": {},
                "large": 10**19, "larger": -10**20}
    http.call("UpsertItems", collection=collection.name,
              items=[{"id": "a", "vector": data.vectors[0].tolist(), "metadata": metadata}])
    assert repr(collection.get("a").metadata) == repr(
        [{"large": 1e19, "larger": -1e20, "size.unit.name": "cm", "size.width": 2}])


def test_times_and_lists_of_integers_get_their_types(http, collection, data):
    collection.declare_fields({"code": "text"})
    metadata = {"at": "2024-03-01T23:30:00-05:00", "code": "2024-03-01 23:30", "day": "2024-03-01",
                "sizes": [2**63 - 1, -1]}
    http.call("UpsertItems", collection=collection.name,
              items=[{"id": "a", "vector": data.vectors[0].tolist(), "metadata": metadata}])
    item, = http.call("GetItems", collection=collection.name, ids=["a"])["items"]
    assert item["metadata"] == metadata | {"at": "2024-03-02T04:30:00Z"}
    assert collection.fields() == {"at": ["timestamp"], "code": ["text"], "day": ["timestamp"],
                                   "sizes": ["integer_list"]}


def test_a_null_in_an_update_removes_its_field(http, collection, data):
    collection.upsert(["a", "b"], data.vectors[:2], {"price": [1, 2], "size.width": [3, 4], "tag": ["x", "y"]})
    http.call("UpdateItems", collection=collection.name, set={"tag": None, "size": {"width": 5}},
              updates=[{"id": "a", "set": {"price": None}}, {"id": "b", "set": {"price": 7}}])
    assert collection.items().metadata == [{"size.width": 5}, {"price": 7, "size.width": 5}]


def test_every_vector_is_a_plain_list(http, collection, data):
    vector = list(range(data.dimension))
    assert http.call("Embed", collection=collection.name, points=[{"vector": vector}])["embeddings"] == [vector]
    model = http.call("ImportModel", collection=collection.name, matrix={"rows": [[1, 0]] * data.dimension})
    assert model["summary"]["output_dimension"] == 2
    response = http.post("Search", {"collection": collection.name, "queries": [{"vector": {"values": vector}}]})
    assert response.failure == (400, "INVALID_ARGUMENT")
    assert "queries[0].vector must be a plain list, as in [1, 2]" in response.message


@pytest.mark.parametrize("body", ["", "{}", '{"pageSize": 1}', '{"page_size": null}'])
def test_other_spellings_of_a_request(http, body):
    assert "collections" in http.post("ListCollections", body).json


@pytest.mark.parametrize("item, complaint", [
    ('{"id": "a", "vector": [1, null, 2]}', "items[1].vector[1] is null"),
    ('{"id": "a", "vector": [[1], [2]]}', "items[1].vector[0] must be a single float"),
    ('{"id": "a", "vector": [1], "vector": [2]}', "items[1].vector is given twice"),
    ('{"id": "a", "vector": 1}', "items[1].vector is 1, but must be a list"),
    ('{"id": "a", "vector": [1, "NaN"]}', "items[1]"),
    ('{"id": "a", "vector": [1, 1e300]}', "vector"),
    ('{"id": "a", "vector": [1, "two"]}', "two"),
    *[(f'{{"id": "a", "vector": [1, 2], "metadata": {metadata}}}', complaint) for metadata, complaint in [
        ('{"price": {"int_value": 90}}', 'items[1].metadata.price has the old form {"int_value": ...}; write the'),
        ('{"price": {"intValue": "90", "stringValue": null}}', '{"price": 90'),
        ('{"tags": {"list_value": {"values": ["a"]}}}', '"tags": ["red"]'),
        ('{"tags": ["a", 1]}', "items[1].metadata.tags[1] is 1, but must be a string"),
        ('{"sizes": [1, null]}', "items[1].metadata.sizes[1] is null, but must be a 64-bit integer"),
        ('{"sizes": [1.5]}', "either strings or integers"),
        ('{"size.width": 1, "size": {"width": 2}}', "items[1].metadata.size.width is given twice"),
        ('{"hash": 18446744073709551615}', "items[1].metadata.hash is 18446744073709551615, which passes"),
        ('{"hash": 123456789012345678901234567890}', "put it in quotes"),
        ('{"a": ' * 20 + "1" + "}" * 20, "nested more than 16 deep"),
    ]],
    ('{"id": "a", "vector": [1, 2,]}', "not valid JSON"),
    ('{"id": "\udcff", "vector": [1, 2]}', "not valid JSON"),
    ('{"id": "a", "vector": [1, 100000000000000000000]}', "items[1]"),
    ("null", "items[1] is null"),
    pytest.param("[" * 100_000, "not valid JSON", id="deep"),
    pytest.param('{"' + "x" * 100_000 + '": 1}', "is not a field", id="long name"),
])
def test_a_malformed_item_is_refused_by_place(http, client, item, complaint):
    http.call("CreateCollection", collection="plane", dimension=2)
    body = f'{{"collection": "plane", "items": [{{"id": "sound", "vector": [1, 2]}}, {item}]}}'
    response = http.post("UpsertItems", body.encode(errors="surrogateescape"))
    written = client.collection("plane").count()
    client.delete_collection("plane")
    assert response.failure == (400, "INVALID_ARGUMENT")
    assert complaint in response.message and len(response.message) < 500
    assert written == 0


def test_codes_map_to_http_statuses(http, collection):
    name = {"collection": collection.name}
    assert http.post("GetCollection", {"collection": "absent"}).failure == (404, "NOT_FOUND")
    assert http.post("CreateCollection", name | {"dimension": 2}).failure == (409, "ALREADY_EXISTS")
    assert http.post("Train", name).failure == (400, "FAILED_PRECONDITION")


def test_a_wrong_address_or_verb_says_what_is_right(http):
    assert "Search" in http.post("search").message
    assert "/v1/" in http.request("POST", "/Search").message
    response = http.get("/v1/ListCollections")
    assert (response.status, response.headers["Allow"]) == (405, "POST")


def test_one_connection_serves_replies_errors_and_streams_in_turn(http, collection):
    connection = http.connect()
    connection.connect()
    socket = connection.sock
    for method, status in [("GetCollection", 200), ("Absent", 404), ("Backup", 200), ("GetJob", 404)] * 5:
        connection.request("POST", f"/v1/{method}", json.dumps({"collection": collection.name}).encode(), JSON)
        assert Response.read(connection).status == status
    assert connection.sock is socket
    connection.close()


def test_concurrent_callers_get_their_own_replies(http, collection, data):
    data.load(collection, pairs=False)

    def round_trip(row):
        item, = http.call("GetItems", collection=collection.name, ids=[str(row)])["items"]
        result, = http.call("Search", collection=collection.name, queries=[{"vector": item["vector"]}], k=1)["results"]
        return result["neighbors"][0]["id"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(round_trip, range(200))) == data.ids[:200]


def test_watch_job_streams_until_the_job_ends(http, collection, data):
    data.load(collection)
    job = http.call("Train", collection=collection.name)
    response = http.post("WatchJob", {"collection": collection.name, "id": job["id"]})
    assert response.headers["Content-Type"] == "application/x-ndjson"
    assert response.lines[-1]["state"] == "SUCCEEDED"
    assert response.lines[-1]["report"]["verdict"] == "VERDICT_BETTER"


def test_a_stream_that_fails_at_once_has_an_error_status(http, collection):
    assert http.post("WatchJob", {"collection": collection.name, "id": 9}).failure == (404, "NOT_FOUND")


@pytest.mark.parametrize("piece, chunked", [(100, True), (100, False), (1 << 20, True), (1 << 20, False)])
def test_a_backup_restores_from_json_lines(http, client, collection, data, piece, chunked):
    data.load(collection)
    lines = restore_lines("restored", backup_of(http, collection.name), piece)
    response = http.post("Restore", lines if chunked else b"".join(lines).rstrip())
    assert response.status == 200, response.text
    assert client.collection("restored").get(data.ids).vectors.tolist() == data.vectors.tolist()
    client.delete_collection("restored")


def test_a_restore_that_fails_midway_still_answers(http):
    assert http.post("Restore", restore_lines("broken", bytes(1 << 20), 1000)).failure == (400, "INVALID_ARGUMENT")
    assert http.post("GetCollection", {"collection": "broken"}).status == 404


def test_stopping_ends_open_streams(start_server, data):
    server = start_server("--role", "serve")  # Runs no jobs, so the watch never ends by itself.
    data.create(server.client)
    http = Http(server)
    job = http.call("Train", collection="items")
    watch = http.connect()
    watch.request("POST", "/v1/WatchJob", json.dumps({"collection": "items", "id": job["id"]}), JSON)
    stream = watch.getresponse()
    assert json.loads(stream.readline())["state"] == "QUEUED"
    stalled = [http.announce("Restore", 1000), http.announce("UpsertItems", 1000)]
    server.stop()
    assert json.loads(stream.readlines()[-1])["error"]["code"] == "UNAVAILABLE"
    for connection in watch, *stalled:
        connection.close()
