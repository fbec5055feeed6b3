"""Trials whose outcome is known, for the tests of the clients and the console."""

import numpy as np

from tests.support.system import wait_until


def import_better_model(collection, data):
    """The model keeps the dimensions in which the classes of `data` differ. Returns its version."""
    return collection.models.import_matrix(np.eye(data.dimension)[:, :4]).version


def wait_for_interleaving(collection):
    wait_until(lambda: collection.search(ids=0, interleave=True).trial_tokens[0], "the candidate's index")


def wait_for_winner(collection):
    """Returns the job that made it live."""
    return collection.jobs.wait(collection.trials.get().job)


def same_class(data, a, b):
    return bool(data.labels[int(a)] == data.labels[int(b)])


def judge_too_few_queries(collection, data):
    """Enough to train on, but not to prove a gain, so that the next model goes on trial."""
    collection.judgements.add_pairs({name: column[:120] for name, column in data.pairs.items()})
