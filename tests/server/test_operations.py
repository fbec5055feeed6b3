import json
import signal
import urllib.error
import urllib.request

import grpc
from nearbound import NotFoundError, UnavailableError

from tests.server.helpers import QUICK, fails
from tests.support.system import wait_until


def probe(server, path):
    try:
        return urllib.request.urlopen(server.url + path).status
    except urllib.error.HTTPError as error:
        return error.code


def test_metrics_follow_calls_jobs_and_models(start_server, data):
    server = start_server("--threads", "3")
    collection = data.create(server.client, 'a "b" \\')
    collection.train(options=QUICK, force=True)
    collection.search(data.queries[0])
    with fails(NotFoundError):
        collection.search(ids=["absent"])

    metrics = server.metrics()
    label = r'{collection="a \"b\" \\"}'
    assert metrics['nearbound_calls_total{code="OK",method="Search"}'] == 1
    assert metrics['nearbound_calls_total{code="NOT_FOUND",method="Search"}'] == 1
    assert metrics['nearbound_call_seconds_count{method="Search"}'] == 2
    assert metrics['nearbound_jobs_ended_total{outcome="activated"}'] == 1
    assert (metrics[f"nearbound_items{label}"], metrics[f"nearbound_model_version{label}"]) == (1000, 1)
    assert 0.9 < metrics[f"nearbound_measured_recall{label}"] <= 1
    assert metrics["nearbound_memory_resident_bytes"] > metrics[f"nearbound_index_bytes{label}"] > 0
    assert metrics["nearbound_threads"] == 3


def test_each_line_of_the_json_log_is_one_object(start_server):
    server = start_server("--log-format", "json", "--log-level", "debug")
    name = 'x" level="error'
    server.client.create_collection(name, 1)
    with fails(NotFoundError):
        server.client.collection("two\nlines").count()
    with grpc.insecure_channel(server.address) as channel, fails(grpc.RpcError, "UTF-8"):
        channel.unary_unary("/nearbound.v1.Nearbound/CountItems")(b"\x0a\x01\xff")
    server.stop()
    events = [json.loads(line) for line in server.log.splitlines()]
    assert {"level": "info", "event": "serving", "collection": name}.items() <= next(
        event for event in events if "collection" in event).items()
    assert any("two\nlines" in event.get("error", "") for event in events)


def test_a_server_is_alive_but_unavailable_until_it_has_loaded(start_server, postgres, database):
    postgres.stop()
    server = start_server(postgres=database, wait=False)
    assert (probe(server, "/livez"), probe(server, "/readyz"), server.client.ready()) == (200, 503, False)
    with fails(UnavailableError, "still loading"):
        server.connect(retry_seconds=0).list_collections()
    postgres.start()
    server.wait_until_ready()
    assert probe(server, "/readyz") == 200


def test_sigterm_reports_not_ready_serves_on_and_then_exits(start_server, data):
    server = start_server("--drain", "3")
    collection = data.create(server.client, pairs=False)
    server.signal(signal.SIGTERM)
    wait_until(lambda: probe(server, "/readyz") == 503)
    assert not server.client.ready()
    collection.delete(["0"])
    assert server.wait() == 0
    assert server.start().client.collection("items").count() == 999
