"""Client of Nearbound, the similarity-search server that learns its distance. Start with `Client`."""

from nearbound import messages
from nearbound.client import Client
from nearbound.collection import Collection
from nearbound.errors import (
    AlreadyExistsError, DeadlineExceededError, FailedPreconditionError, InvalidArgumentError, NearboundError,
    NotFoundError, OutOfRangeError, PermissionDeniedError, ResourceExhaustedError, TrainingError,
    UnauthenticatedError, UnavailableError)
from nearbound.points import Texts
from nearbound.report import Report, Training
from nearbound.results import (
    Classifications, Clusters, Comparisons, Embeddings, Items, Neighbors, Suggestions, Upserted)
from nearbound.settings import Tls

__all__ = [
    "AlreadyExistsError", "Classifications", "Client", "Clusters", "Collection", "Comparisons", "DeadlineExceededError",
    "Embeddings", "FailedPreconditionError", "InvalidArgumentError", "Items", "NearboundError", "Neighbors",
    "NotFoundError", "OutOfRangeError", "PermissionDeniedError", "Report", "ResourceExhaustedError", "Suggestions",
    "Texts", "Tls", "Training", "TrainingError", "UnauthenticatedError", "UnavailableError", "Upserted", "messages",
]
