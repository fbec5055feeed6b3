"""Finding the items of a collection that match each other."""

from nearbound import messages
from nearbound.jobs import Jobs
from nearbound.report import Training
from nearbound.results import Clusters
from nearbound.scope import Scope

_PAGE_SIZE = 10_000


class Duplicates(Scope):
    def start(self, *, across: str = "", min_probability: float | None = None, max_distance: float | None = None,
              model_version: int | None = None) -> Training:
        """Queues a job that clusters the items that match, and returns it at once.

        `across` names a field in which the two items of a pair must differ. A match needs `min_probability`, by default
        0.5. A model without probabilities takes `max_distance` instead, with the `model_version` it was chosen for.
        """
        return Training(self._call("FindDuplicates", across=across, min_probability=min_probability,
                                   max_distance=max_distance, model_version=model_version))

    def find(self, *, across: str = "", min_probability: float | None = None, max_distance: float | None = None,
             model_version: int | None = None) -> Clusters:
        """Like `start`, but waits for the clusters. Interrupting it leaves the job running."""
        started = self.start(across=across, min_probability=min_probability, max_distance=max_distance,
                             model_version=model_version)
        return self.get(Jobs(self._connection, self.name).wait(started.id).id)

    def get(self, job: int = 0) -> Clusters:
        """What that job found, or by default the newest that has ended."""
        pages = list(self._pages("ListDuplicates", job=job, page_size=_PAGE_SIZE))
        ended: messages.Job = self._call("GetJob", id=pages[0].job)
        return Clusters.of([each for page in pages for each in page.duplicates], ended)
