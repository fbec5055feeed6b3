"""The gRPC front end, through gRPC's own client and, for what that never sends, through plain HTTP/2."""

import gzip
import queue
import random
import resource
import signal
import socket
import struct
from contextlib import ExitStack
from pathlib import Path

import grpc
import h2.events
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, wrappers_pb2
from nearbound import messages
from nearbound.connection import SERVICE

from tests.server.helpers import point
from tests.server.limit_cases import peak_memory
from tests.support.http import Http
from tests.support.http2 import API, Http2, framed
from tests.support.system import BINARY, make_certificate, run, wait_until

HEALTH = "/grpc.health.v1.Health/"
SERVING, NOT_SERVING, SERVICE_UNKNOWN = b"\x08\x01", b"\x08\x02", b"\x08\x03"


def field(number, text):
    return bytes([number << 3 | 2]) + wrappers_pb2.StringValue(value=text).SerializeToString()[1:]


def test_a_request_may_be_cut_anywhere(server, collection):
    collection.upsert(["a"], np.ones(collection.describe().dimension))
    request = framed(messages.CountItemsRequest(collection=collection.name).SerializeToString())
    with Http2(server) as http2:
        for cut in range(len(request)):
            outcome = http2.outcome(http2.open(API + "CountItems", request[:cut], request[cut:]))
            assert (outcome["grpc-status"], outcome["body"]) == ("0", framed(b"\x08\x01"))


@pytest.mark.parametrize("path, body, code, phrase", [
    (API + "Nothing", framed(b""), "12", ""),
    (API + "ListCollections", b"", "3", "whole request"),
    (API + "ListCollections", framed(b"\x08\x01")[:-1], "3", "whole request"),
    (API + "ListCollections", framed(b"not gzip", True), "13", "gzip or deflate"),
    (API + "ListCollections", framed(gzip.compress(b"\x08\x01", mtime=0)[:-1], True), "13", "gzip or deflate"),
    (API + "ListCollections", framed(gzip.compress(b"\x08\x01", mtime=0) + b"!", True), "13", "gzip or deflate"),
    (HEALTH + "Check", framed(bytes(2000)), "8", "1024 bytes"),
    (HEALTH + "Check", framed(gzip.compress(bytes(2000), mtime=0), True), "8", "1024 bytes"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_malformed_call_is_told_why_and_the_connection_lives_on(server, path, body, code, phrase):
    with Http2(server) as http2:
        outcome = http2.outcome(http2.open(path, body, headers={"grpc-encoding": "gzip"}))
        assert outcome["grpc-status"] == code and phrase in outcome.get("grpc-message", "")
        assert http2.outcome(http2.open(HEALTH + "Check", framed(b"")))["body"] == framed(SERVING)


def test_a_call_without_a_key_is_refused_though_its_request_never_arrives(start_server):
    key = "a-key-that-is-long-enough"
    server = start_server(env={"NEARBOUND_KEYS": f"admin:{key}"}, key=key)
    with Http2(server) as http2:
        streams = [http2.open(API + method, struct.pack(">?I", False, 100), end=False)
                   for method in ("UpsertItems", "Restore")]
        assert [http2.outcome(stream)["grpc-status"] for stream in streams] == ["16", "16"]
        # A header's value may end in a space.
        stream = http2.open(API + "ListCollections", framed(b""), headers={"authorization": f"Bearer {key} "})
        assert http2.outcome(stream)["grpc-status"] == "0"


def test_an_upload_that_announces_gigabytes_is_cut_off_within_the_memory_limit(start_server):
    server = start_server("--memory-limit", "256MiB")
    with Http2(server) as http2:
        stream = http2.open(API + "UpsertItems", struct.pack(">?I", False, 2**32 - 1), end=False)
        sent = 0
        while not any(isinstance(event, h2.events.StreamReset) for event in http2.events):
            while size := min(http2.state.local_flow_control_window(stream), 16384):
                http2.state.send_data(stream, bytes(size))
                sent += size
            assert sent < 256 << 20
            http2.events.clear()
            http2.await_event(h2.events.Event)
    assert server.client.list_collections() == []
    assert server.sanitized or peak_memory(server) < 256 << 20


def test_many_connections_fit_a_small_server(start_server):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    server = start_server("--memory-limit", "256MiB", "--http", "off", limits={"nofile": 256})
    with ExitStack() as stack:
        connections = [stack.enter_context(Http2(server)) for _ in range(1000)]
        for http2 in connections:
            assert http2.outcome(http2.open(HEALTH + "Check", framed(b"")))["body"] == framed(SERVING)
        assert server.client.create_collection("items", 1000).upsert(range(2000), np.ones((2000, 1000))) == 2000


def answers_a_new_connection(server):
    with Http2(server) as http2:
        return http2.outcome(http2.open(HEALTH + "Check", framed(b"")))["body"] == framed(SERVING)


def test_idle_connections_leave_the_store_its_descriptors(start_server, data):
    server = start_server(program=["prlimit", "--nofile=200:200", BINARY])
    descriptors = Path(f"/proc/{server.process.pid}/fd")
    before = len(list(descriptors.iterdir()))
    with ExitStack() as stack:
        for _ in range(250):
            stack.enter_context(socket.create_connection(server.address.split(":")))
        wait_until(lambda: len(list(descriptors.iterdir())) > before + 60)
        assert len(data.create(server.client).get(["1"]).ids) == 1
        assert len(list(descriptors.iterdir())) < before + 100
    assert answers_a_new_connection(server)
    server.stop()


def test_the_port_recovers_once_there_are_descriptors_again(start_server):
    server = start_server()
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with ExitStack() as stack:
        # A wait in accept has taken the first one's descriptor already.
        _, waiting = (stack.enter_context(socket.create_connection(server.address.split(":"), 0.5)) for _ in range(2))
        with pytest.raises(TimeoutError):
            waiting.recv(1)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
    assert answers_a_new_connection(server)


def test_a_stalled_call_ends_at_its_deadline(server):
    with Http2(server) as http2:
        for method in "Search", "Restore":
            stream = http2.open(API + method, end=False, headers={"grpc-timeout": "1m"})
            assert http2.await_event((h2.events.StreamReset, h2.events.StreamEnded), stream)


@pytest.mark.parametrize("count, size", [(5, 4000), (50, 4000), (450, 1)])
def test_a_call_with_oversized_headers_fails_alone(server, count, size):
    with grpc.insecure_channel(server.address) as channel:
        watch = channel.unary_stream(HEALTH + "Watch")(b"")
        assert next(watch) == SERVING
        check = channel.unary_unary(HEALTH + "Check")
        for _ in range(10):
            with pytest.raises(grpc.RpcError, match="(?s)RESOURCE_EXHAUSTED.*the limit is 16384"):
                check(b"", metadata=[(f"x-{i}", "x" * size) for i in range(count)])
            assert check(b"", metadata=[("x", "x" * 15_000)]) == SERVING
        assert watch.is_active()


def test_noise_ends_only_its_own_connection(server):
    draw = random.Random(0)
    for _ in range(100):
        with Http2(server) as http2:
            for path, body in (API + "Restore", b"\x12\x03abc"), (HEALTH + "Watch", b""):
                http2.queue(path, framed(body), end=not body)
            sent = bytearray(http2.state.data_to_send())
            sent[draw.randrange(len(sent))] = draw.randrange(256)
            http2.socket.sendall(sent + draw.randbytes(draw.randrange(30)))
    assert server.client.ready()


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_a_compressed_request_is_inflated_up_to_the_limit(server, compression):
    with grpc.insecure_channel(server.address, compression=compression) as channel:
        search = channel.unary_unary(API + "Search")
        with pytest.raises(grpc.RpcError, match="n" * 100):
            search(messages.SearchRequest(collection="n" * 100, queries=[point("a")] * 100).SerializeToString())
        with pytest.raises(grpc.RpcError, match="64 MiB"):
            search(bytes(65 << 20))


def test_an_error_keeps_its_text(server):
    name = " 100% é\n"
    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError) as raised:
        channel.unary_unary(API + "CountItems")(messages.CountItemsRequest(collection=name).SerializeToString())
    assert name in raised.value.details()


def test_an_error_that_quotes_a_long_name_has_only_whole_characters(server):
    with grpc.insecure_channel(server.address) as channel:
        for name in "é" * 3000, "x" + "é" * 3000, "🙂" * 999, "xx" + "€" * 999:
            with pytest.raises(grpc.RpcError) as raised:
                channel.unary_unary(API + "CountItems")(messages.CountItemsRequest(collection=name).SerializeToString())
            for text in raised.value.details(), Http(server).post("CountItems", {"collection": name}).message:
                assert name[:20] in text and "\ufffd" not in text


def test_searches_that_share_a_connection_get_their_own_replies(start_server, data):
    server = start_server("--threads", "2")
    data.create(server.client, pairs=False)
    with grpc.insecure_channel(server.address) as channel:
        search = channel.unary_unary(API + "Search", messages.SearchRequest.SerializeToString,
                                     messages.SearchResponse.FromString)
        calls = [search.future(messages.SearchRequest(collection="items", queries=[point(vector)], k=100, exact=True))
                 for vector in data.vectors.tolist()]
        assert [call.result().results[0].neighbors[0].id for call in calls] == list(data.ids)


def test_a_health_watch_follows_the_server_until_it_stops(start_server):
    server = start_server("--drain", "1")
    with grpc.insecure_channel(server.address) as channel:
        watch = channel.unary_stream(HEALTH + "Watch")
        states = watch(field(1, SERVICE.full_name))
        assert (next(states), next(watch(field(1, "other")))) == (SERVING, SERVICE_UNKNOWN)
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            channel.unary_unary(HEALTH + "Check")(field(1, "other"))
        server.signal(signal.SIGTERM)
        assert next(states) == NOT_SERVING
        with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
            next(states)
    assert server.wait() == 0


def test_a_stopping_server_finishes_the_calls_that_it_has_taken(start_server, data):
    server = start_server()
    data.create(server.client, pairs=False)
    backup = b"".join(chunk.data for chunk in server.client.call("Backup", {"collection": "items"}))
    pieces = queue.Queue()
    pieces.put(messages.RestoreRequest(collection="copy").SerializeToString())
    with grpc.insecure_channel(server.address) as channel:
        restore = channel.stream_unary(API + "Restore").future(iter(pieces.get, None))
        # On one connection, this call follows the other.
        watch = channel.unary_stream(HEALTH + "Watch")(b"")
        assert next(watch) == SERVING
        server.signal(signal.SIGTERM)
        with pytest.raises(grpc.RpcError, match="stopping"):
            list(watch)
        pieces.put(messages.RestoreRequest(data=backup).SerializeToString())
        pieces.put(None)
        assert messages.Collection.FromString(restore.result()).name == "copy"
    assert server.wait() == 0


def test_reflection_describes_the_service(server):
    with grpc.insecure_channel(server.address) as channel:
        ask = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
        services, files, missing = ask(iter([b"\x3a\x00", field(4, SERVICE.full_name + ".Search"), field(3, "none")]))
    assert SERVICE.full_name.encode() in services and b"not found" in missing
    # The reply's field 4 holds the files as its field 1, just as a FileDescriptorSet would.
    [described] = [each.data for each in wrappers_pb2.BoolValue.FromString(files).UnknownFields()
                   if each.field_number == 4]
    pool = descriptor_pool.DescriptorPool()
    waiting = {file.name: file for file in descriptor_pb2.FileDescriptorSet.FromString(described).file}

    def add(name):
        if file := waiting.pop(name, None):
            for dependency in file.dependency:
                add(dependency)
            pool.Add(file)

    add(next(iter(waiting)))
    assert pool.FindServiceByName(SERVICE.full_name).methods_by_name.keys() == SERVICE.methods_by_name.keys()


def test_a_key_of_another_certificate_stops_the_start(tmp_path):
    for name in "one", "other":
        make_certificate(name, f"{name}.pem", f"{name}.key", cwd=tmp_path)
    done = run(BINARY, "serve", "--listen", "127.0.0.1:0", "--http", "off", "--tls-certificate", "one.pem",
               "--tls-key", "other.key", check=False, cwd=tmp_path)
    assert done.returncode != 0 and "match its certificate" in done.stderr
