"""The gRPC front end, through gRPC's own client and, for what that never sends, through plain HTTP/2."""

import gzip
import itertools
import random
import signal
import socket
import struct

import grpc
import h2.connection
import h2.errors
import h2.events
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, wrappers_pb2
from nearbound import messages
from nearbound.connection import SERVICE

from tests.server.helpers import point
from tests.support.system import BINARY, PATIENCE, make_certificate, run, wait_until

API = f"/{SERVICE.full_name}/"
HEALTH = "/grpc.health.v1.Health/"
SERVING, NOT_SERVING, SERVICE_UNKNOWN = b"\x08\x01", b"\x08\x02", b"\x08\x03"


def framed(message, compressed=False):
    return struct.pack(">?I", compressed, len(message)) + message


def field(number, text):
    return bytes([number << 3 | 2]) + wrappers_pb2.StringValue(value=text).SerializeToString()[1:]


class Http2:
    def __init__(self, server):
        host, port = server.address.split(":")
        self.socket = socket.create_connection((host, int(port)), PATIENCE)
        self.state = h2.connection.H2Connection()
        self.state.initiate_connection()
        self.events = []
        self.await_event(h2.events.RemoteSettingsChanged)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def open(self, path, *pieces, end=True, headers=None):
        stream = self.state.get_next_available_stream_id()
        self.state.send_headers(stream, {":method": "POST", ":scheme": "http", ":authority": "test", ":path": path,
                                         "content-type": "application/grpc", **(headers or {})}.items())
        for piece in pieces:
            self.state.send_data(stream, piece)
        if end:
            self.state.end_stream(stream)
        return stream

    def await_event(self, kind, stream=None):
        while True:
            for event in self.events:
                if isinstance(event, kind) and (stream is None or event.stream_id == stream):
                    return event
            self.socket.sendall(self.state.data_to_send())
            assert (received := self.socket.recv(1 << 16)), "the server hung up"
            self.events += self.state.receive_data(received)

    def outcome(self, stream):
        """The headers and trailers, with the body under "body"."""
        self.await_event(h2.events.StreamEnded, stream)
        own = [event for event in self.events if getattr(event, "stream_id", None) == stream]
        fields = {name.decode(): value.decode() for event in own for name, value in getattr(event, "headers", [])}
        return fields | {"body": b"".join(getattr(event, "data", b"") for event in own)}


def test_a_request_may_be_cut_anywhere(server, collection):
    collection.upsert(["a"], np.ones(collection.describe().dimension))
    request = framed(messages.CountItemsRequest(collection=collection.name).SerializeToString())
    with Http2(server) as http2:
        for cut in range(len(request)):
            outcome = http2.outcome(http2.open(API + "CountItems", request[:cut], request[cut:]))
            assert (outcome["grpc-status"], outcome["body"]) == ("0", framed(b"\x08\x01"))


@pytest.mark.parametrize("path, body, code, phrase", [
    (API + "Nothing", framed(b""), "12", "no such method"),
    (API + "ListCollections", b"", "3", "whole request"),
    (API + "ListCollections", framed(b"\x08\x01")[:-1], "3", "whole request"),
    (API + "ListCollections", framed(b"") * 2, "3", "more requests"),
    (API + "ListCollections", framed(b"not gzip", True), "12", "gzip or deflate"),
    (API + "ListCollections", framed(gzip.compress(b"\x08\x01", mtime=0)[:-1], True), "12", "gzip or deflate"),
    (API + "Restore", framed(b"")[:3], "3", "whole request"),
    (HEALTH + "Check", framed(bytes(2000)), "8", "1024 bytes"),
    (HEALTH + "Check", framed(gzip.compress(bytes(2000), mtime=0), True), "8", "1024 bytes"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_malformed_call_is_told_why_and_the_connection_lives_on(server, path, body, code, phrase):
    with Http2(server) as http2:
        outcome = http2.outcome(http2.open(path, body))
        assert outcome["grpc-status"] == code and phrase in outcome["grpc-message"]
        assert http2.outcome(http2.open(HEALTH + "Check", framed(b"")))["body"] == framed(SERVING)


def test_what_is_not_grpc_gets_an_http_error(server):
    with Http2(server) as http2:
        for headers, status in ({"content-type": "text/plain"}, "415"), ({":method": "GET"}, "405"):
            assert http2.outcome(http2.open(API + "ListCollections", framed(b""), headers=headers))[":status"] == status


def test_an_upload_is_refused_by_its_announced_size_or_its_missing_key(start_server):
    key = "a-key-that-is-long-enough"
    server = start_server(env={"NEARBOUND_KEYS": f"admin:{key}"}, key=key)
    with Http2(server) as http2:
        for size, headers, code in (2**32 - 1, {"authorization": f"Bearer {key}"}, "8"), (100, {}, "16"), (0, {}, "16"):
            stream = http2.open(API + "UpsertItems", struct.pack(">?I", False, size), end=False, headers=headers)
            assert http2.outcome(stream)["grpc-status"] == code
            assert http2.await_event(h2.events.StreamReset, stream).error_code == 0


def test_stalled_uploads_are_bounded_and_give_their_room_back(start_server):
    server = start_server("--memory-limit", "1GB")
    collection = server.client.create_collection("items", 1000)
    with Http2(server) as http2:
        streams = [http2.open(API + "UpsertItems", struct.pack(">?I", False, 64 << 20), end=False) for _ in range(5)]
        assert "too many large requests" in http2.outcome(streams[-1])["grpc-message"]
        assert collection.upsert(["small"], np.ones(1000)) == 1
    with Http2(server) as http2:
        def admitted():
            # Being admitted, a request that never arrives is found wanting.
            stream = http2.open(API + "UpsertItems", struct.pack(">?I", False, 64 << 20))
            return "whole request" in http2.outcome(stream)["grpc-message"]

        wait_until(admitted)


def test_a_stalled_call_ends_at_its_deadline(server):
    with Http2(server) as http2:
        for method in "Search", "Restore":
            stream = http2.open(API + method, end=False, headers={"grpc-timeout": "1m"})
            assert http2.await_event((h2.events.StreamReset, h2.events.StreamEnded), stream)


def test_a_call_with_oversized_headers_is_reset_alone(server):
    with Http2(server) as http2:
        stream = http2.open(HEALTH + "Check", framed(b""), headers={f"x-{i}": "x" * 4000 for i in range(5)})
        assert http2.await_event(h2.events.StreamReset, stream).error_code == h2.errors.ErrorCodes.ENHANCE_YOUR_CALM
        assert http2.outcome(http2.open(HEALTH + "Check", framed(b"")))["body"] == framed(SERVING)


def test_a_client_that_asks_on_and_reads_nothing_is_hung_up_on(server):
    # POST http / with the authority "a", on ever new streams.
    calls = (b"\0\0\6\1\5" + struct.pack(">I", stream) + b"\x83\x86\x84\1\1a" for stream in range(1, 10**7, 2))
    host, port = server.address.split(":")
    with socket.create_connection((host, int(port)), PATIENCE) as client, pytest.raises(ConnectionError):
        client.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0")
        while some := b"".join(itertools.islice(calls, 10_000)):
            client.sendall(some)
    assert server.client.ready()


def test_noise_ends_only_its_own_connection(server):
    draw = random.Random(0)
    for _ in range(100):
        with Http2(server) as http2:
            http2.open(API + "Restore", framed(b"\x12\x03abc"), end=False)
            http2.open(HEALTH + "Watch", framed(b""))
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


def test_a_stopping_server_finishes_the_calls_that_it_has_taken_and_runs_no_other(start_server):
    server = start_server()
    with Http2(server) as http2:
        taken = http2.open(API + "ListCollections", end=False)
        http2.outcome(http2.open(HEALTH + "Check", framed(b"")))
        server.signal(signal.SIGTERM)
        # h2 refuses to go on after GOAWAY, so the rest is read by hand.
        with http2.socket.makefile("rb") as replies:
            def frames():
                while head := replies.read(9):
                    yield head[3], int.from_bytes(head[5:]), replies.read(int.from_bytes(head[:3]))

            ping = next(payload for kind, _, payload in frames() if kind == 6)
            http2.state.send_data(taken, framed(b""), end_stream=True)
            http2.open(API + "CreateCollection",
                       framed(messages.CreateCollectionRequest(collection="late", dimension=1).SerializeToString()))
            http2.socket.sendall(b"\0\0\x08\6\1\0\0\0\0" + ping + http2.state.data_to_send())
            assert (0, taken, framed(b"")) in list(frames())
    assert server.wait() == 0
    assert server.start().client.list_collections() == []


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_describes_the_service(server, version):
    with grpc.insecure_channel(server.address) as channel:
        ask = channel.stream_stream(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
        services, files, missing = ask(iter([b"\x3a\x00", field(4, SERVICE.full_name + ".Search"), field(3, "none")]))
    assert SERVICE.full_name.encode() in services and b"no such file" in missing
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
