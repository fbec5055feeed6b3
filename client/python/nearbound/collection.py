"""A collection as a whole: its settings, training and backups, beside its items and queries."""

import os
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

from nearbound import batches, messages
from nearbound.connection import Backoff, Connection
from nearbound.duplicates import Duplicates
from nearbound.errors import DeadlineExceededError, FailedPreconditionError, NearboundError
from nearbound.feedback import Feedback
from nearbound.items import ItemCalls
from nearbound.jobs import Jobs
from nearbound.judgements import Judgements
from nearbound.metadata import as_names
from nearbound.models import Models
from nearbound.options import field_declarations, training_options
from nearbound.queries import QueryCalls
from nearbound.report import Training
from nearbound.settings import FilePath
from nearbound.trials import Trials

Options = messages.TrainingOptions | Mapping[str, Any] | None


class Collection(ItemCalls, QueryCalls):
    """A handle that holds only a name, from `Client.collection` or `Client.create_collection`.

    Vectors may be anything that numpy reads as a matrix of numbers, and a flat sequence is one vector. Ids are strings
    or integers, and come back as strings. A frame's named columns are matched to those that made the vectors.
    """

    def __init__(self, connection: Connection, name: str) -> None:
        super().__init__(connection, name)
        self.judgements = Judgements(connection, name)
        self.feedback = Feedback(connection, name)
        self.trials = Trials(connection, name)
        self.duplicates = Duplicates(connection, name)
        self.jobs = Jobs(connection, name)
        self.models = Models(connection, name)

    def describe(self) -> messages.Collection:
        return cast(messages.Collection, self._call("GetCollection"))

    def fields(self) -> dict[str, list[str]]:
        """The types of each metadata field, of which there is usually one."""
        return {field.name: [messages.Field.Type.Name(kind).lower() for kind in field.types]
                for field in self.describe().fields}

    def declare_fields(self, fields: Mapping[str, str]) -> None:
        """Makes fields known ahead of their items, or lets one take a further type, as in {"price": "double"}.

        The types are text, integer, double, bool, timestamp, text_list and integer_list.
        """
        if fields:
            self._call("UpdateCollection", fields=field_declarations(fields))

    def forget_fields(self, names: str | Iterable[str]) -> None:
        """Frees the names of fields that no item has any more, to take another type."""
        if names := as_names(names):
            self._call("UpdateCollection", forget_fields=names)

    def wait_until_indexed(self, timeout: float | None = None) -> None:
        """Returns once searches have reached full speed. They find every item before that, too."""
        start = time.monotonic()
        state = self.describe()
        with batches.progress_bar(self._connection, "Indexing", state.item_count, unit=" rows") as bar:
            while state.unindexed_count:
                if state.problem:
                    raise FailedPreconditionError(f"collection {self.name!r} cannot be indexed: {state.problem}")
                if timeout is not None and time.monotonic() - start > timeout:
                    raise DeadlineExceededError(f"{state.unindexed_count} items are not indexed after {timeout} s")
                bar.update(max(0, state.item_count - state.unindexed_count - bar.n))
                time.sleep(0.05)
                state = self.describe()

    def train(self, *, label_field: str = "", options: Options = None, force: bool = False,
              wait: bool = True) -> Training:
        """Learns from judgements, feedback and any `label_field`, and returns once the model has its verdict.

        `options` pins fields of TrainingOptions, as in {"loss": "contrastive", "p": 1}. `force` activates the model
        without evidence that it is better. With `wait=False` the queued job is returned at once.
        """
        job = self._call("Train", label_field=label_field, options=training_options(options), force=force)
        return self.jobs.wait(job.id) if wait else Training(job)

    def train_automatically(self, after_judgements: int, *, label_field: str | None = None,
                            options: Options = None) -> messages.Collection:
        """Has the server train whenever that many judgements have arrived. 0 turns it off.

        A setting that is left out stays as it is; `label_field=""` and `options={}` clear them.
        """
        given = dict(after_judgements=after_judgements, label_field=label_field,
                     options=None if options is None else training_options(options))
        setting = {name: value for name, value in given.items() if value is not None}
        return cast(messages.Collection,
                    self._call("UpdateCollection", auto_training=setting, auto_training_fields=list(setting)))

    def resume_automatic_training(self) -> messages.Collection:
        """Ends the pause that activating a model begins."""
        return cast(messages.Collection, self._call("UpdateCollection"))

    def backup(self, path: FilePath) -> None:
        """Writes the items, judgements and models to a file, which is replaced only once the backup is whole."""
        backoff = Backoff(self._connection.retry_seconds)
        with tempfile.TemporaryDirectory(dir=Path(path).parent, prefix=".nearbound-") as folder:
            partial = Path(folder, "backup")
            while True:
                try:
                    self._download_backup(partial)
                    break
                except NearboundError as error:
                    backoff.wait_or_raise(error)
            os.replace(partial, path)

    def _download_backup(self, path: Path) -> None:
        with path.open("wb") as file, batches.progress_bar(
                self._connection, "Backing up", None, unit="B", unit_scale=True) as bar:
            for chunk in self._call("Backup"):
                bar.update(file.write(chunk.data))
            file.flush()
            os.fsync(file.fileno())
