"""Times calls through each way of making them. Requests are built beforehand, and the method Health is empty."""

import http.client
import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format
from google.protobuf.internal.encoder import _VarintBytes
from google.protobuf.message import Message

from bench.server.load import timed
from nearbound import messages, metadata
from nearbound.connection import as_request
from tests.support.server import Server
from tests.support.system import BINARY


@dataclass
class Call:
    """The same call as requests (several only for Restore) and as the arguments of a command."""

    requests: Sequence[dict[str, Any]]
    command: Sequence[object]


def built(method: str, call: Call) -> list[Any]:
    return [as_request("Backup" if method == "Health" else method, request) for request in call.requests]


def as_json(message: Message) -> Any:
    """Protobuf's JSON form, with plain vectors and metadata."""
    if isinstance(message, messages.Vector):
        return message.values[:]
    form = json_format.MessageToDict(message, preserving_proto_field_name=True)
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            form[field.name] = metadata.read(value)
        elif field.message_type:
            form[field.name] = as_json(value) if isinstance(value, Message) else [as_json(each) for each in value]
    return form


def through_cpp(server: Server, method: str, calls: list[Call]) -> list[float]:
    def run(some: list[Call]) -> list[float]:
        encoded = [request.SerializeToString() for call in some for request in built(method, call)]
        printed = subprocess.run([BINARY.with_name("call_bench"), server.address, method], check=True,
                                 input=b"".join(_VarintBytes(len(each)) + each for each in encoded),
                                 stdout=subprocess.PIPE).stdout
        return [float(seconds) for seconds in printed.split()]

    return [run([call])[0] for call in calls] if method == "Restore" else run(calls)


def through_python(server: Server, method: str, calls: list[Call]) -> list[float]:
    def send(requests: list[Any]) -> None:
        if method == "Health":
            server.client.ready()
            return
        reply = server.client.call(method, requests if method == "Restore" else requests[0], timeout=3600)
        if method in ("Backup", "WatchJob"):
            list(reply)

    return [timed(lambda: send(requests)) for requests in [built(method, call) for call in calls]]


def through_http(server: Server, method: str, calls: list[Call]) -> list[float]:
    """On one connection, and without the client's own work on JSON."""
    connection = http.client.HTTPConnection(server.http_address)
    connection.connect()

    def send(body: bytes) -> None:
        if method == "Health":
            connection.request("GET", "/livez")
        else:
            connection.request("POST", f"/v1/{method}", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        text = response.read()
        assert response.status == 200, text

    bodies = ["\n".join(json.dumps(as_json(request)) for request in built(method, call)).encode()
              for call in calls]
    seconds = [timed(lambda: send(body)) for body in bodies]
    connection.close()
    return seconds


def through_command(server: Server, method: str, calls: list[Call]) -> list[float]:
    return [timed(lambda: server.cli(*call.command, timeout=3600)) for call in calls]


INTERFACES: dict[str, Callable[[Server, str, list[Call]], list[float]]] = {
    "C++": through_cpp, "Python": through_python, "HTTP": through_http, "command": through_command}
