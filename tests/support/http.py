"""Plain HTTP requests to a server's JSON API."""

import http.client
import json
from dataclasses import dataclass

from tests.support.system import PATIENCE

JSON = {"Content-Type": "application/json"}
ASK_FIRST = {"Expect": "100-continue"}


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @classmethod
    def read(cls, connection):
        response = connection.getresponse()
        return cls(response.status, response.headers, response.read().decode())

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def lines(self):
        return [json.loads(line) for line in self.text.splitlines()]

    @property
    def failure(self):
        """The HTTP status and the error's code."""
        return self.status, self.json["error"]["code"]

    @property
    def message(self):
        return self.json["error"]["message"]


class Http:
    """Makes a new connection for each request. `context` is an ssl.SSLContext."""

    def __init__(self, server, key="", context=None):
        self.address = server.http_address
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.context = context

    def connect(self):
        if self.context:
            return http.client.HTTPSConnection(self.address, timeout=PATIENCE, context=self.context)
        return http.client.HTTPConnection(self.address, timeout=PATIENCE)

    def request(self, verb, path, body=None, headers=None):
        """A body that is an iterator goes in chunks."""
        connection = self.connect()
        try:
            connection.request(verb, path, body, self.headers | (headers or {}))
            return Response.read(connection)
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, method, body="{}", headers=None):
        body = json.dumps(body) if isinstance(body, dict) else body
        return self.request("POST", f"/v1/{method}", body, JSON | (headers or {}))

    def call(self, method, /, **fields):
        """Returns the reply of a call that must succeed."""
        response = self.post(method, fields)
        assert response.status == 200, response.text
        return response.json

    def announce(self, method, length, headers=None):
        """Sends only the headers of a request, and returns the connection."""
        connection = self.connect()
        connection.request("POST", f"/v1/{method}",
                           headers=self.headers | JSON | {"Content-Length": str(length)} | (headers or {}))
        return connection
