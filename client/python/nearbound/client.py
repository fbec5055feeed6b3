"""The entry point: a connection, and the calls that are not about one collection's contents."""

import os
from collections.abc import Iterator

from nearbound import batches, messages, options
from nearbound.collection import Collection
from nearbound.connection import Connection
from nearbound.errors import AlreadyExistsError
from nearbound.settings import FilePath

_RESTORE_CHUNK_BYTES = 1 << 20


class Client(Connection):
    """A connection to a server or balancer. Threads may share it, and it reads its own writes on any replica.

    server: HOST:PORT; by default $NEARBOUND_SERVER, else 127.0.0.1:7700.
    key: by default $NEARBOUND_API_KEY, else the text of the file $NEARBOUND_API_KEY_FILE.
    tls: encrypts the connection; by default as $NEARBOUND_TLS, $NEARBOUND_TLS_CA and their kin say.
    timeout: seconds allowed for each call; none by default.
    retry_seconds: how long a call is retried while the server is unavailable.
    progress: whether long operations show a bar on a terminal or in a notebook.
    """

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"nearbound.Client({self.server!r})"

    def collection(self, name: str) -> Collection:
        """Makes no call, so an unknown name fails at its first use."""
        return Collection(self, name)

    def create_collection(self, name: str, dimension: int, *, metric: str = "euclidean",
                          exist_ok: bool = False) -> Collection:
        """`metric` is "euclidean" or "cosine". `exist_ok` accepts a collection with the same dimension and metric."""
        number = options.enum_number(messages.BaseMetric.DESCRIPTOR, metric, "metric")
        collection = self.collection(name)
        try:
            self.call("CreateCollection", {"collection": name, "dimension": dimension, "metric": number})
        except AlreadyExistsError:
            if not exist_ok:
                raise
            found = collection.describe()
            if (found.dimension, found.metric) != (dimension, number):
                raise AlreadyExistsError(
                    f"collection {name!r} exists with dimension {found.dimension} and the "
                    f"{messages.BaseMetric.Name(found.metric).lower()} metric; choose another name") from None
        return collection

    def list_collections(self) -> list[messages.Collection]:
        return [collection for page in self.pages("ListCollections", {}) for collection in page.collections]

    def delete_collection(self, name: str) -> None:
        """Its items, judgements, models and jobs go with it, for good."""
        self.call("DeleteCollection", {"collection": name})

    def restore(self, path: FilePath, name: str = "") -> Collection:
        """Creates a collection from a backup, under `name` or the name that the backup holds. It is not retried."""
        with open(path, "rb") as file, batches.progress_bar(
                self, "Restoring", os.fstat(file.fileno()).st_size, unit="B", unit_scale=True) as bar:

            def chunks() -> Iterator[messages.RestoreRequest]:
                yield messages.RestoreRequest(collection=name)
                while data := file.read(_RESTORE_CHUNK_BYTES):
                    yield messages.RestoreRequest(data=data)
                    bar.update(len(data))

            return self.collection(self.call("Restore", chunks()).name)
