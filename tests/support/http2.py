"""gRPC over plain HTTP/2, for what gRPC's own clients never do. It reads only when asked, and grants no window."""

import socket
import struct

import h2.connection
import h2.events
from nearbound.connection import SERVICE

from tests.support.system import PATIENCE

API = f"/{SERVICE.full_name}/"


def framed(message, compressed=False):
    return struct.pack(">?I", compressed, len(message)) + message


class Http2:
    def __init__(self, server):
        host, port = server.address.split(":")
        self.socket = socket.create_connection((host, int(port)), PATIENCE)
        self.state = h2.connection.H2Connection()
        self.state.config.normalize_outbound_headers = self.state.config.validate_outbound_headers = False
        self.state.initiate_connection()
        self.events = []
        self.await_event(h2.events.RemoteSettingsChanged)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.socket.close()

    def open(self, *arguments, **options):
        stream = self.queue(*arguments, **options)
        self.socket.sendall(self.state.data_to_send())
        return stream

    def queue(self, path, *pieces, end=True, headers=None):
        stream = self.state.get_next_available_stream_id()
        self.state.send_headers(stream, {":method": "POST", ":scheme": "http", ":authority": "test", ":path": path,
                                         "content-type": "application/grpc", "te": "trailers",
                                         **(headers or {})}.items())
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
