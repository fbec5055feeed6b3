"""One exception for each thing a caller might do about a failure."""

import grpc


class NearboundError(Exception):
    """The base of every error that this package raises.

    `code` is the gRPC status. When a write was split into several calls, `written` counts the leading rows that are
    stored.
    """

    code: grpc.StatusCode = grpc.StatusCode.UNKNOWN
    written: int = 0


class InvalidArgumentError(NearboundError, ValueError):
    """The input is wrong, whatever the server's state."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class NotFoundError(NearboundError, LookupError):
    """There is no such collection, item, judgement, job or model."""

    code = grpc.StatusCode.NOT_FOUND


class AlreadyExistsError(NearboundError):
    """The collection's name is taken."""

    code = grpc.StatusCode.ALREADY_EXISTS


class FailedPreconditionError(NearboundError):
    """The collection must change first: it needs more judgements, say, or another model is live."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class OutOfRangeError(NearboundError):
    """The reply would be too large."""

    code = grpc.StatusCode.OUT_OF_RANGE


class ResourceExhaustedError(NearboundError):
    """The request is too large, or the server is short of memory or disk."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class UnauthenticatedError(NearboundError):
    """The key is missing or unknown."""

    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDeniedError(NearboundError):
    """The key's role does not allow the call."""

    code = grpc.StatusCode.PERMISSION_DENIED


class UnavailableError(NearboundError, ConnectionError):
    """The server or its database stayed out of reach through the retries. A write may have taken effect."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceededError(NearboundError, TimeoutError):
    """The timeout passed. A write may have taken effect."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


class TrainingError(NearboundError):
    """A job failed or was cancelled. A model that is trained and then turned down is not an error."""

    code = grpc.StatusCode.ABORTED


_BY_CODE = {kind.code: kind for kind in (
    InvalidArgumentError, NotFoundError, AlreadyExistsError, FailedPreconditionError, OutOfRangeError,
    ResourceExhaustedError, UnauthenticatedError, PermissionDeniedError, UnavailableError, DeadlineExceededError)}


def from_status(code: grpc.StatusCode, text: str) -> NearboundError:
    error = _BY_CODE.get(code, NearboundError)(text)
    error.code = code
    return error
