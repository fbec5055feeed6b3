"""A collection's trials, in which live traffic decides between two models."""

from typing import cast

from nearbound import messages
from nearbound.scope import Scope


class Trials(Scope):
    """One trial runs at a time. Answers to suggested pairs and clicks on interleaved searches settle it."""

    def start(self, version: int | None = None) -> messages.ModelTrial:
        """Tries a model, by default the one that was live before, against the live one. Stops a running trial."""
        return cast(messages.ModelTrial, self._call("StartTrial", version=version))

    def stop(self) -> messages.ModelTrial:
        """Ends the running trial and leaves the live model as it is."""
        return cast(messages.ModelTrial, self._call("StopTrial"))

    def get(self) -> messages.ModelTrial | None:
        """The running trial, or else the last one. None if there has been none."""
        collection: messages.Collection = self._call("GetCollection")
        return collection.trial if collection.HasField("trial") else None
