"""A collection's models."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np

from nearbound import arrays, messages
from nearbound.errors import FailedPreconditionError, InvalidArgumentError
from nearbound.judgements import Pairs
from nearbound.points import Points
from nearbound.report import Report
from nearbound.scope import Scope
from nearbound.settings import FilePath


def _label_text(label: Any) -> str:
    if isinstance(label, (float, np.floating)) and float(label).is_integer():
        return str(int(label))
    return str(label).lower() if isinstance(label, (bool, np.bool_)) else str(label)


class Models(Scope):
    """Where `version` is optional, it defaults to the live model."""

    def get(self, version: int | None = None) -> messages.Model:
        return cast(messages.Model, self._call("GetModel", version=version))

    def report(self, version: int | None = None) -> Report:
        model = self.get(version)
        if not model.HasField("report"):
            raise FailedPreconditionError(f"model {model.version} was not trained here, so it has no report")
        return Report(model.report)

    def evaluate(self, version: int | None = None, *, label_field: str = "", queries: Any = None, labels: Any = None,
                 k: int = 10, pairs: Any = None) -> messages.Evaluation:
        """Scores a model on `queries` (ids or vectors) whose `labels` are compared with the items' `label_field`,
        or on `pairs`, a frame or a tuple (a, b, similar). It is one call, so the input must fit in 64 MiB.
        """
        request = messages.EvaluateModelRequest(collection=self.name, version=version, label_field=label_field, k=k)
        if (queries is None) != (labels is None):
            raise InvalidArgumentError("give queries and labels together")
        if queries is not None:
            points = Points.of(self, queries, "queries")
            arrays.check_same_length(queries=points, labels=labels)
            for row, label in enumerate(labels):
                points.write(row, request.queries.add(label=_label_text(label)).point)
        if pairs is not None:
            checked = Pairs(self, *pairs) if isinstance(pairs, tuple) else Pairs(self, pairs)
            for row in range(len(checked)):
                checked.write(row, request.pairs.add())
        return cast(messages.Evaluation, self._connection.call("EvaluateModel", request).evaluation)

    def score(self, versions: Iterable[int] = (), *, label_field: str | None = None) -> messages.ScoreModelsResponse:
        """Scores models, by default all, on the same stored queries, which every training holds out.

        `label_field` defaults to the one that the newest trained model used.
        """
        return cast(messages.ScoreModelsResponse,
                    self._call("ScoreModels", versions=[*versions], label_field=label_field))

    def activate(self, version: int) -> messages.Model:
        """Returns once the model serves. Cancels unfinished jobs and pauses automatic training."""
        return cast(messages.Model, self._call("ActivateModel", version=version))

    def roll_back(self) -> messages.Model:
        """Activates the model that was live before the live one."""
        return cast(messages.Model, self._call("ActivateModel"))

    def delete(self, version: int) -> None:
        self._call("DeleteModel", version=version)

    def export_file(self, path: FilePath, version: int | None = None) -> int:
        """Writes a safetensors file, and returns the model's version."""
        reply = self._call("ExportModel", version=version)
        Path(path).write_bytes(reply.file)
        return int(reply.model_version)

    def import_file(self, path: FilePath) -> messages.Model:
        """Adds an exported model under the next version, without activating it."""
        return cast(messages.Model, self._call("ImportModel", file=Path(path).read_bytes()))

    def import_matrix(self, matrix: Any) -> messages.Model:
        """Adds the model that applies the base metric to `x @ matrix`, without activating it."""
        message = messages.ImportModelRequest.Matrix()
        for row in arrays.as_matrix(matrix, "matrix"):
            arrays.set_floats(message.rows.add(), messages.Vector.VALUES_FIELD_NUMBER, row)
        return cast(messages.Model, self._call("ImportModel", matrix=message))

    def list(self, *, reports: bool = False) -> Iterator[messages.Model]:
        """Oldest first."""
        for page in self._pages("ListModels", include_reports=reports):
            yield from page.models
