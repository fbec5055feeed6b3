"""A collection's jobs, which train, find duplicates or copy."""

from collections.abc import Iterator

from nearbound import batches, messages
from nearbound.errors import TrainingError
from nearbound.report import Training
from nearbound.scope import Scope


class Jobs(Scope):
    def get(self, id: int) -> Training:
        return Training(self._call("GetJob", id=id))

    def watch(self, id: int) -> Iterator[Training]:
        """Yields the job now and as it changes, until it ends. Survives the loss of a replica."""
        return map(Training, self._call("WatchJob", id=id))

    def wait(self, id: int) -> Training:
        """Shows progress until the job has ended, or its copy is ready. Interrupting it leaves the job running."""
        with batches.progress_bar(self._connection, "Waiting", 1, bar_format="{l_bar}{bar}| {elapsed}") as bar:
            for training in self.watch(id):
                bar.set_description_str(training.job.stage, refresh=False)
                bar.update(training.job.progress - bar.n)
                if training.job.copy.ready and training.job.state == messages.Job.RUNNING:
                    return training
        if training.job.state != messages.Job.SUCCEEDED:
            raise TrainingError(str(training))
        return training

    def cancel(self, id: int) -> Training:
        return Training(self._call("CancelJob", id=id))

    def list(self) -> Iterator[Training]:
        """Newest first, without their reports."""
        for page in self._pages("ListJobs"):
            yield from map(Training, page.jobs)
