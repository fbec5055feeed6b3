"""Times in PyTorch, on one thread, the step that `training_bench step` times.

A linear head, normalisation, the bounded distance between every anchor and candidate by broadcasting, the N-pair loss,
the pull to the start and Adam. Drawing the batch, which the other figure includes, is left out.
"""
import statistics
import time

import torch

INPUTS = 300
OUTPUTS = 128
STEPS = 10


def milliseconds_a_step(anchors: int) -> float:
    start = torch.randn(INPUTS, OUTPUTS) * 0.5 / INPUTS**0.5
    weights = start.clone().requires_grad_()
    optimizer = torch.optim.Adam([weights], lr=1e-3)
    batch = torch.randn(3 * anchors, INPUTS)
    similar = torch.arange(anchors)

    def step() -> None:
        embedded = torch.nn.functional.normalize(batch @ weights) * (0.5 * OUTPUTS**0.5)
        differences = embedded[:anchors, None] - embedded[None, anchors:]
        distances = torch.tanh(differences / 2).square().mean(-1).sqrt()
        loss = torch.nn.functional.cross_entropy(-36 * distances, similar)
        loss = loss + (weights - start).square().sum() / (2 * start.square().sum())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    times = []
    for _ in range(5):
        began = time.process_time()
        for _ in range(STEPS):
            step()
        times.append(time.process_time() - began)
    return 1000 * statistics.median(times) / STEPS


if __name__ == "__main__":
    torch.set_num_threads(1)
    for size in (64, 128):
        print(f"PyTorch {torch.__version__}, {size} anchors: {milliseconds_a_step(size):.1f} ms a step")
