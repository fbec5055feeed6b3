"""What a user could do in PyTorch with the same judgements: fit a linear head, or fine-tune the encoder."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy import sparse

from bench.learning import encoders
from bench.learning.encoders import Vectors
from bench.learning.tasks import Judgement, Rows, Task

LEARNING_RATES = (3e-4, 2e-3)
TEMPERATURE = 0.05
CHECKPOINTS = (0, 25, 50, 100, 200, 400)


class Batches:
    """Queries, a match for each and a judged mismatch where there is one. Chains of matches count as matches."""

    def __init__(self, task: Task, judgements: list[Judgement]) -> None:
        self.similar = np.array([(a, b) for a, b, similar in judgements if similar])
        size = len(task.vectors)
        links = sparse.coo_matrix((np.ones(len(self.similar)), tuple(self.similar.T)), shape=(size, size))
        self.groups = torch.tensor(sparse.csgraph.connected_components(links, directed=False)[1])
        self.dissimilar = defaultdict(list)
        for a, b, similar in judgements:
            if not similar:
                self.dissimilar[a].append(b)
        self.random = np.random.default_rng(0)

    def draw(self, size: int) -> tuple[Rows, Rows]:
        queries, matches = self.random.permutation(self.similar)[:size].T
        mismatches = [self.random.choice(self.dissimilar[query]) for query in queries if query in self.dissimilar]
        return queries, np.concatenate([matches, mismatches]).astype(np.int64)

    def loss(self, queries: Rows, candidates: Rows, embedded: Any) -> Any:
        """The supervised contrastive loss (Khosla et al., 2020), given the embeddings of both lists in turn."""
        left, right = torch.nn.functional.normalize(embedded.float()).split([len(queries), len(candidates)])
        same = self.groups[queries, None] == self.groups[candidates]
        return -(((left @ right.T / TEMPERATURE).log_softmax(1) * same).sum(1) / same.sum(1)).mean()


def _fit_head(inputs: Any, batches: Batches, rate: float) -> Iterator[Vectors]:
    """Yields every row's embedding at each checkpoint."""
    weights = torch.eye(inputs.shape[1], requires_grad=True)
    optimizer = torch.optim.AdamW([weights], rate, fused=True)
    for begin, end in itertools.pairwise((0, *CHECKPOINTS)):
        for _ in range(begin, end):
            queries, candidates = batches.draw(128)
            optimizer.zero_grad()
            batches.loss(queries, candidates, inputs[np.concatenate([queries, candidates])] @ weights).backward()
            optimizer.step()
        yield encoders.unit((inputs @ weights.detach()).numpy())


def linear_head(task: Task, judgements: list[Judgement]) -> Vectors:
    """Chooses the start, the rate and the length by the true answers to queries that the fit does not see.

    Those are a fifth of the judged queries and up to 300 more, which is more than a user would know. The best setting
    is then fitted to all of the judgements.
    """
    random = np.random.default_rng(0)
    judged = np.unique([query for query, _, _ in judgements])
    withheld = set(random.permutation(judged)[:len(judged) // 5].tolist())
    spare = random.permutation(np.setdiff1d(task.train, judged))[:300].tolist()
    validation = np.array([query for query in sorted(withheld) + spare if task.matches[query]])

    raw = torch.tensor(task.vectors)
    centered = raw - raw[:task.item_count].mean(0)
    variances, axes = torch.linalg.eigh(centered[:task.item_count].T.cov())
    starts = [raw, centered @ (axes * (variances + variances.mean()) ** -0.25)]
    kept = Batches(task, [judgement for judgement in judgements if judgement[0] not in withheld])
    scores = {(start, rate, checkpoint): task.score(validation, task.search(validation, embedded=embedded))[0]
              for start, rate in itertools.product(range(len(starts)), LEARNING_RATES)
              for checkpoint, embedded in enumerate(_fit_head(starts[start], kept, rate))}
    start, rate, checkpoint = max(scores, key=scores.__getitem__)
    return next(itertools.islice(_fit_head(starts[start], Batches(task, judgements), rate), checkpoint, None))


def fine_tuned(task: Task, judgements: list[Judgement]) -> Vectors:
    """Trains every weight of the encoder for two passes over the matches, or 150 steps at most, and embeds again."""
    torch.manual_seed(0)
    model = encoders.load_text_model(task.encoder).train()
    batches = Batches(task, judgements)
    steps = min(150, max(10, 2 * len(batches.similar) // 32))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-4, total_steps=steps + 1, pct_start=0.15,
                                                   anneal_strategy="linear", cycle_momentum=False)
    for _ in range(steps):
        queries, candidates = batches.draw(32)
        rows = np.concatenate([queries, candidates])
        # Texts of like length go together, so that little time is spent on padding.
        order = np.argsort([len(task.texts[row]) for row in rows])
        with encoders.half_precision():
            parts = [model(model.preprocess([task.texts[row] for row in part]))["sentence_embedding"]
                     for part in np.array_split(rows[order], 3)]
        optimizer.zero_grad()
        batches.loss(queries, candidates, torch.cat(parts)[order.argsort()]).backward()
        optimizer.step()
        schedule.step()
    embedded = np.zeros_like(task.vectors)
    needed = np.union1d(np.arange(task.item_count), task.test)
    embedded[needed] = encoders.encode(model.eval(), [task.texts[row] for row in needed])
    return embedded
