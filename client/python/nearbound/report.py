"""Jobs and training reports, as text and as HTML for notebooks."""

from dataclasses import dataclass
from html import escape

from nearbound import messages, plots

_CELL = "text-align: left; padding-right: 1.5em"
_MEASURES = {
    messages.MEASURE_NDCG: "nDCG@10",
    messages.MEASURE_ESTIMATED_NDCG: "Estimated nDCG@10",
    messages.MEASURE_PRECISION: "Precision at 10",
    messages.MEASURE_ESTIMATED_PRECISION: "Estimated precision at 10",
    messages.MEASURE_SIMILAR_RANK: "Rank score of similar items",
}


def _interval(interval: messages.Interval, sign: str = "") -> str:
    return f"{100 * interval.value:{sign}.1f} ({100 * interval.low:{sign}.1f} to {100 * interval.high:{sign}.1f})"


@dataclass(frozen=True, repr=False)
class Report:
    """How a model compares with the one that was live, on held-out data. `message` holds every figure."""

    message: messages.TrainingReport

    def _models(self) -> dict[str, messages.ModelScore]:
        report = self.message
        live = {f"Model {report.live_version}": report.live} if report.live_version else {}
        return {"Raw vectors": report.raw, **live, "New model": report.candidate}

    def _table(self) -> list[tuple[str, str, str]]:
        if not self.message.HasField("gain"):
            return []
        measure = _MEASURES.get(self.message.measure, "Score")
        return [
            ("", f"{measure}, % (90% interval)", "ROC AUC"),
            *((name, _interval(model.score), f"{model.auc:.3f}" if model.HasField("auc") else "")
              for name, model in self._models().items()),
            ("Gain", _interval(self.message.gain, "+"), ""),
        ]

    def _counts(self) -> str:
        return ", ".join(f"{field.name.replace('_', ' ')}: {count:,}"
                         for field, count in self.message.counts.ListFields()).capitalize()

    def __repr__(self) -> str:
        rows = [f"{name:<13}{score:<46}{auc}".rstrip() for name, score, auc in self._table()]
        return "\n".join([self.message.explanation, *rows, self._counts()])

    def _plots(self) -> list[str]:
        report = self.message
        drawn = [plots.histogram(f"Held-out distances {when}", model.histogram)
                 for when, model in (("before", report.live), ("after", report.candidate)) if model.histogram.bin_width]
        curves = {name: [(point.false_positive_rate, point.true_positive_rate) for point in model.roc]
                  for name, model in self._models().items() if model.roc}
        if curves:
            drawn.append(plots.lines("ROC", "false positive rate", curves))
        if len(report.loss_curve) > 1:
            drawn.append(plots.lines("Loss", "step", {"": [(point.step, point.loss) for point in report.loss_curve]}))
        return drawn

    def _repr_html_(self) -> str:
        rows = "".join(
            "<tr>" + "".join(f'<{tag} style="{_CELL}">{escape(cell)}</{tag}>' for cell in row) + "</tr>"
            for number, row in enumerate(self._table()) for tag in ["td" if number else "th"])
        return (f"<p>{escape(self.message.explanation)}</p><table>{rows}</table><div>{''.join(self._plots())}</div>"
                f"<p><small>{escape(self._counts())}</small></p>"
                f"<details><summary>Recipe</summary><pre>{escape(str(self.message.recipe))}</pre></details>")


@dataclass(frozen=True, repr=False)
class Training:
    """A job as it was when last read. `job` holds every field."""

    job: messages.Job

    @property
    def id(self) -> int:
        return self.job.id

    @property
    def state(self) -> str:
        """One of queued, running, succeeded, failed and cancelled."""
        return str(messages.Job.State.Name(self.job.state)).lower()

    @property
    def activated(self) -> bool:
        return self.job.activated

    @property
    def on_trial(self) -> bool:
        """Whether its model went on trial. `collection.trials.get()` says how that stands."""
        return self.job.on_trial

    @property
    def model_version(self) -> int | None:
        return self.job.model_version if self.job.HasField("model_version") else None

    @property
    def report(self) -> Report | None:
        return Report(self.job.report) if self.job.HasField("report") else None

    def _headline(self) -> str:
        if self.job.state == messages.Job.SUCCEEDED and self.job.HasField("deduplication"):
            found = self.job.deduplication
            detail = f"{found.duplicate_count:,} duplicates in {found.cluster_count:,} clusters"
        elif self.job.state == messages.Job.SUCCEEDED and self.job.HasField("copy"):
            detail = f"took over from {self.job.copy.source!r}"
        elif self.job.state == messages.Job.SUCCEEDED:
            fate = ("went live" if self.activated else "went on trial" if self.on_trial
                    else "was kept, but not activated")
            won = "won its trial and " if self.job.HasField("won_trial") else ""
            detail = f"model {self.model_version} {won}{fate}"
        else:
            detail = self.job.error or f"{self.job.progress:.0%} {self.job.stage}".strip()
        return f"Job {self.id} of {self.job.collection!r} {self.state}: {detail}"

    def __repr__(self) -> str:
        detail = self.report or self.job.won_trial.explanation
        return self._headline() + (f"\n{detail}" if detail else "")

    def _repr_html_(self) -> str:
        detail = self.report._repr_html_() if self.report else escape(self.job.won_trial.explanation)
        return f"<p><b>{escape(self._headline())}</b></p>{detail}"
