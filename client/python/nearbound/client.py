"""The entry point: a connection, and the calls that are not about one collection's contents."""

import os
from collections.abc import Iterable, Iterator, Mapping

from nearbound import batches, messages, metadata, options
from nearbound.collection import Collection
from nearbound.connection import Connection
from nearbound.errors import AlreadyExistsError
from nearbound.report import Training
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
        """Takes a collection's name or an alias. Makes no call, so an unknown name fails at its first use."""
        return Collection(self, name)

    def create_collection(self, name: str, dimension: int = 0, *, metric: str = "", embedder: str = "",
                          text_field: str = "", language: str = "", fields: Mapping[str, str] | None = None,
                          vector_columns: Iterable[str] = (), exist_ok: bool = False) -> Collection:
        """`metric` is "euclidean", which is the default, "cosine" or "dot". `fields` is as in `declare_fields`.

        An `embedder`, such as "letters", makes vectors of texts. It settles the dimension, and the default metric is
        then "cosine". It, `text_field` or `language` turns keyword search on.

        `vector_columns` names each dimension, for frames to be matched against. `exist_ok` accepts a collection with
        the same dimension, metric and text settings, and with no other vector columns.
        """
        metric = metric or ("cosine" if embedder else "euclidean")
        text = options.text_settings(embedder, text_field, language)
        number = options.enum_number(messages.BaseMetric.DESCRIPTOR, metric, "metric")
        columns = metadata.as_names(vector_columns)
        collection = self.collection(name)
        try:
            self.call("CreateCollection", {"collection": name, "dimension": dimension, "metric": number,
                                           "fields": options.field_declarations(fields or {}),
                                           "vector_columns": columns, "text": text})
        except AlreadyExistsError:
            if not exist_ok:
                raise
            found = collection.describe()
            if (found.dimension, found.metric) != (dimension or found.dimension, number):
                raise AlreadyExistsError(
                    f"collection {name!r} exists with dimension {found.dimension} and the "
                    f"{messages.BaseMetric.Name(found.metric).lower()} metric; choose another name") from None
            if any(getattr(found.text, key) != value for key, value in (text or {}).items()):
                raise AlreadyExistsError(f"collection {name!r} exists with other text settings; choose another name, "
                                         "or copy it") from None
            if columns and found.vector_columns and columns != found.vector_columns[:]:
                raise AlreadyExistsError(f"collection {name!r} exists with the vector columns "
                                         f"{found.vector_columns[:20]}; choose another name") from None
            if fields:
                collection.declare_fields(fields)
        return collection

    def copy_collection(self, source: str, destination: str, *, embedder: str = "", text_field: str = "",
                        language: str = "", wait: bool = True) -> Training:
        """Creates `destination`, embedding every text anew if an `embedder` is named, and returns once it is ready.

        Its job then follows the source's writes until `set_alias` moves an alias from the source to it.
        `job.copy.comparison` holds how the two compare.
        """
        job = self.call("CopyCollection", {"collection": source, "destination": destination,
                                           "text": options.text_settings(embedder, text_field, language)})
        return self.collection(destination).jobs.wait(job.id) if wait else Training(job)

    def list_collections(self) -> list[messages.Collection]:
        return [collection for page in self.pages("ListCollections", {}) for collection in page.collections]

    def delete_collection(self, name: str) -> None:
        """Its items, judgements, models and jobs go with it, for good."""
        self.call("DeleteCollection", {"collection": name})

    def set_alias(self, alias: str, collection: str | Collection) -> Collection:
        """Creates the alias or switches it at once, and returns a handle that follows it."""
        self.call("SetAlias", {"alias": alias, "collection": getattr(collection, "name", collection)})
        return self.collection(alias)

    def list_aliases(self) -> dict[str, str]:
        """Each alias, and the name of its collection."""
        return {alias.name: alias.collection for page in self.pages("ListAliases", {}) for alias in page.aliases}

    def delete_alias(self, alias: str) -> None:
        """Its collection stays."""
        self.call("DeleteAlias", {"alias": alias})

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
