"""An embedding endpoint on loopback, which speaks OpenAI's protocol and can be given the quirks of real ones."""

import json
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np


def vector_of(text, model="a", dimension=24):
    """The mean of a random vector for each word."""
    return np.mean([np.random.default_rng(zlib.crc32(f"{model} {word}".encode())).normal(size=dimension)
                    for word in text.split()], axis=0)


class MockEmbedder:
    """`quirk(inputs, data)` may change `data`, wait, or return a reply of its own as (status, body[, headers])."""

    def __init__(self, model="a", dimension=24):
        self.model, self.dimension = model, dimension
        self.quirk = lambda inputs, data: None
        self.requests = []
        mock = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.requests.append({**request, "path": self.path, "key": self.headers["Authorization"]})
                status, body, *headers = mock._answer(request["input"])
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.request_queue_size = 64
        self._server.server_bind()
        self._server.server_activate()
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def _answer(self, inputs):
        data = [{"index": index, "embedding": vector_of(text, self.model, self.dimension).tolist()}
                for index, text in enumerate(inputs)]
        return self.quirk(inputs, data) or (200, {"object": "list", "data": data})

    def flags(self, name="mock"):
        return ["--embedder", f"{name}={self.url}#the-model"]

    def take_texts(self):
        """Those embedded since the last call, without the server's own sentence that ends each request."""
        requests, self.requests = self.requests, []
        return sorted(text for request in requests for text in request["input"][:-1])

    def close(self):
        self._server.shutdown()
        self._server.server_close()
