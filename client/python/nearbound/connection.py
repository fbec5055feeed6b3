"""Makes any call of the service by name, with retries, request ids and tokens."""

import random
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

import grpc
from google.protobuf import wrappers_pb2

from nearbound import errors, messages, settings
from nearbound.v1 import nearbound_pb2

SERVICE = nearbound_pb2.DESCRIPTOR.services_by_name["Nearbound"]

_TOKENS = ("consistency_token", "model_token")
# After these, the name stands for another collection or for none.
_RENAMING_CALLS = ("CreateCollection", "DeleteCollection", "DeleteAlias", "Restore")


class Backoff:
    """Spaces out the attempts at one call, until `patience` seconds after its first failure."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._pause = 0.02
        self._give_up: float | None = None

    def wait_or_raise(self, error: errors.NearboundError) -> None:
        if self._give_up is None:
            self._give_up = time.monotonic() + self._patience
        left = self._give_up - time.monotonic()
        if not isinstance(error, errors.UnavailableError) or left <= 0:
            raise error from None
        time.sleep(min(left, self._pause * random.uniform(0.5, 1.5)))
        self._pause = min(2 * self._pause, 1.0)


class Connection:
    """A channel to one server or balancer. Thread-safe. `Client` documents the arguments."""

    def __init__(self, server: str | None = None, *, key: str | None = None, tls: settings.Tls | None = None,
                 timeout: float | None = None, retry_seconds: float = 30, progress: bool = True) -> None:
        self.server = settings.server_address(server)
        self.timeout = timeout
        self.retry_seconds = retry_seconds
        self.progress = progress
        self._headers = settings.headers(key)
        self._channel = settings.open_channel(self.server, tls)
        self._tokens: dict[tuple[str, str], str] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        self._channel.close()

    def ready(self, timeout: float = 5) -> bool:
        """Whether the server's health check says that it takes calls. Asks once."""
        # The health messages are one string and one enum, which these wrappers encode alike.
        check = self._channel.unary_unary("/grpc.health.v1.Health/Check", None, wrappers_pb2.Int32Value.FromString)
        try:
            reply = check(wrappers_pb2.StringValue(value=SERVICE.full_name).SerializeToString(), timeout=timeout)
        except grpc.RpcError:
            return False
        return bool(reply.value == 1)

    def call(self, method: str, request: Any, *, retry: bool = True, tokens: bool = True,
             timeout: float | None = None) -> Any:
        """Makes the call named `method`, such as "Search", and returns its reply.

        `request` is a message or a dict of its fields, and is not changed. For Restore it is an iterable of them, and
        is sent once; for WatchJob and Backup the result is an iterator. `retry=False` makes one attempt and adds no
        request id. `tokens=False` neither adds nor remembers tokens. Fields that the request sets are always kept.
        """
        if method not in SERVICE.methods_by_name:
            raise errors.InvalidArgumentError(f"there is no call {method!r}; see proto/nearbound/v1/nearbound.proto")
        timeout = self.timeout if timeout is None else timeout
        if method == "Restore":
            return self._upload(method, request, tokens, timeout)
        request = as_request(method, request)
        patience = self.retry_seconds if retry else 0
        if method in ("WatchJob", "Backup"):
            # A watch begins with the job's present state, so it can resume; half a backup cannot.
            return self._download(method, request, tokens, timeout, patience if method == "WatchJob" else 0)

        data = self._encode(request, retry, tokens)
        stub = self._stub(self._channel.unary_unary, method)
        backoff = Backoff(patience)
        while True:
            try:
                reply = stub(data, timeout=timeout, metadata=self._headers)
            except grpc.RpcError as error:
                backoff.wait_or_raise(self._translate(error))
                continue
            if tokens:
                self._remember(method, _name_in(request), reply)
            return reply

    def pages(self, method: str, request: Any) -> Iterator[Any]:
        """Yields each page of a listing."""
        token = ""
        while True:
            paged = _request_type(method)()
            paged.CopyFrom(as_request(method, request))
            paged.page_token = token or paged.page_token
            page = self.call(method, paged)
            yield page
            if not (token := page.next_page_token):
                return

    def _download(self, method: str, request: Any, tokens: bool, timeout: float | None,
                  patience: float) -> Iterator[Any]:
        stub = self._stub(self._channel.unary_stream, method)
        backoff = Backoff(patience)
        while True:
            replies = stub(request.SerializeToString(), timeout=timeout, metadata=self._headers)
            try:
                for reply in replies:
                    if tokens:
                        self._remember(method, request.collection, reply)
                    backoff = Backoff(patience)
                    yield reply
                return
            except grpc.RpcError as error:
                backoff.wait_or_raise(self._translate(error))
            finally:
                replies.cancel()

    def _upload(self, method: str, requests: Iterable[Any], tokens: bool, timeout: float | None) -> Any:
        data = (as_request(method, request).SerializeToString() for request in requests)
        try:
            reply = self._stub(self._channel.stream_unary, method)(data, timeout=timeout, metadata=self._headers)
        except grpc.RpcError as error:
            raise self._translate(error) from None
        if tokens:
            self._remember(method, reply.name, reply)
        return reply

    @staticmethod
    def _stub(kind: Any, method: str) -> Any:
        reply_type = getattr(messages, SERVICE.methods_by_name[method].output_type.name)
        return kind(f"/{SERVICE.full_name}/{method}", None, reply_type.FromString)

    def _encode(self, request: Any, retry: bool, tokens: bool) -> bytes:
        added = {"request_id": uuid.uuid4().hex} if retry else {}
        if tokens:
            with self._lock:
                collection = _name_in(request)
                added |= {name: self._tokens.get((collection, name), "") for name in _TOKENS}
        unset = {name: value for name, value in added.items() if getattr(request, name, None) == ""}
        # Joined encodings parse as one merged message, which spares copying a large request.
        data: bytes = request.SerializeToString() + type(request)(**unset).SerializeToString()
        return data

    def _remember(self, method: str, collection: str, reply: Any) -> None:
        with self._lock:
            for name in _TOKENS:
                known = "" if method in _RENAMING_CALLS else self._tokens.get((collection, name), "")
                if greatest := max(known, getattr(reply, name, "")):
                    self._tokens[collection, name] = greatest
                else:
                    self._tokens.pop((collection, name), None)

    def _translate(self, error: Any) -> errors.NearboundError:
        code, text = error.code(), error.details() or error.code().name
        # A balancer cuts the stream short when its replica dies in mid-reply, which gRPC reports as UNKNOWN,
        # CANCELLED or INTERNAL.
        if text.startswith(("Stream removed", "Received RST_STREAM")):
            code = grpc.StatusCode.UNAVAILABLE
        if code == grpc.StatusCode.UNAVAILABLE:
            text = f"the server at {self.server} is unavailable: {text}"
        return errors.from_status(code, text)


def _name_in(request: Any) -> str:
    """The name that a request's tokens are kept under."""
    return str(getattr(request, "alias", "") or getattr(request, "collection", ""))


def _request_type(method: str) -> Any:
    return getattr(messages, SERVICE.methods_by_name[method].input_type.name)


def as_request(method: str, request: Any) -> Any:
    """Takes the request of the call, or a dict of its fields."""
    kind = _request_type(method)
    if isinstance(request, kind):
        return request
    if not isinstance(request, dict):
        raise errors.InvalidArgumentError(f"{method} takes a {kind.__name__} or a dict, not {type(request).__name__}")
    try:
        return kind(**request)
    except (TypeError, ValueError) as error:
        raise errors.InvalidArgumentError(f"cannot build a {kind.__name__}: {error}") from None
