"""Kills a busy server at random moments. KILLS=1000 makes the long run; SEED picks other moments."""

import os
import random
import time

import numpy as np
from nearbound import ResourceExhaustedError, UnavailableError, messages

from tests.server.helpers import QUICK, repeating, searchable_ids
from tests.support.data import labelled_data
from tests.support.system import wait_until

KILLS = int(os.environ.get("KILLS", 10))
SEED = int(os.environ.get("SEED", 0))


class Writer:
    """Writes batches to ids of its own, and knows every state that the store may be in."""

    def __init__(self, prefix, batch, seed):
        self.prefix = prefix
        self.batch = batch
        self.random = random.Random(seed)
        self.acknowledged = {}  # From each id to the write that it holds.
        self.unanswered = None  # The state if the last call took effect.
        self.writes = 0

    def write(self, collection):
        self.writes += 1
        if len(self.acknowledged) > self.batch and self.random.random() < 0.3:
            ids = set(self.random.sample(sorted(self.acknowledged), self.batch))
            self.unanswered = {id: write for id, write in self.acknowledged.items() if id not in ids}
            collection.delete(list(ids))
        else:
            ids = [f"{self.prefix}{row}" for row in self.random.sample(range(min(10 * self.batch, 4000)), self.batch)]
            self.unanswered = self.acknowledged | dict.fromkeys(ids, self.writes)
            vectors = np.random.default_rng(self.writes).normal(size=(len(ids), 16))
            vectors[:, 0] = self.writes
            collection.upsert(ids, vectors, {"write": [self.writes] * len(ids)})
        self.acknowledged, self.unanswered = self.unanswered, None

    def check(self, items):
        stored = {}
        for id, vector, metadata in zip(items.ids, items.vectors, items.metadata):
            if id.startswith(self.prefix):
                assert vector[0] == metadata["write"]
                stored[id] = metadata["write"]
        assert stored in (self.acknowledged, self.unanswered), "a write was lost, or only part of one was kept"
        self.acknowledged, self.unanswered = stored, None


def test_no_kill_loses_an_acknowledged_write_or_leaves_half_a_batch(start_server):
    # The short retention has segments rewritten all the time, and the small limit has large writes seal the tail.
    server = start_server("--retention", "0.5", "--memory-limit", "256MiB")
    data = labelled_data()
    data.create(server.client)
    moments = random.Random(SEED)
    writers = [Writer("small-", 3, SEED), Writer("large-", 200, SEED + 1), Writer("huge-", 1500, SEED + 2)]
    served = [0]
    unfinished_segments = 0

    for _ in range(KILLS):
        with server.connect(retry_seconds=0) as client:
            collection = client.collection("items")

            def train():
                try:
                    job = collection.train(options={**QUICK, "steps": 20, "seed": len(served)}, force=True).job
                    served.append(job.model_version)
                except ResourceExhaustedError:  # Earlier lives have left the queue full.
                    time.sleep(0.05)

            steps = [lambda writer=writer: writer.write(collection) for writer in writers]
            with repeating(*steps, train, lambda: collection.search(data.queries[:5]), tolerate=UnavailableError):
                time.sleep(moments.expovariate(1 / 0.25))
                server.kill()

        checkpoints = b"".join(path.read_bytes() for path in server.data.glob("segments/*/checkpoint"))
        unfinished_segments += any(path.name.encode() not in checkpoints and b"NBSEGMT" not in path.read_bytes()[-24:]
                                   for path in server.data.glob("segments/*/*.segment"))

        # One kill in four strikes again while the server starts.
        if moments.random() < 0.25:
            server.start(wait=False).kill()
        collection = server.start().client.collection("items")
        items = collection.items()
        for writer in writers:
            writer.check(items)
        assert searchable_ids(collection) == list(items.ids)
        state = collection.describe()
        assert state.model_version >= served[-1] and state.judgement_count == len(data.pairs["a"])

    wait_until(lambda: all(each.job.end_time for each in collection.jobs.list()), "interrupted jobs to end")
    jobs = [each.job for each in collection.jobs.list()]
    assert all(job.state == messages.Job.SUCCEEDED or "interrupted" in job.error for job in jobs)
    trained = [job.model_version for job in jobs if job.HasField("model_version")]
    assert trained == list(range(trained[0], trained[0] - len(trained), -1)), "a job took effect twice"
    assert "damaged" not in server.log and "checksum" not in server.log
    print(f"{KILLS} kills, {unfinished_segments} of them while a segment was being written; "
          f"{sum(writer.writes for writer in writers)} writes, {trained[0]} models, "
          f"{server.log.count('mapped the saved segments')} starts from a checkpoint")
