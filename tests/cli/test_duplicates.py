"""`nearbound duplicates`, against a real server."""

import json
from pathlib import Path

import numpy as np
import pytest

COPIES = ("--max-distance", 0, "--model-version", 0)


@pytest.fixture
def items(collection):
    collection.upsert(["a,1", "=b", "c", "d", "lone"], np.eye(16)[[0, 0, 1, 1, 2]], {"shop": [1, 2, 1, 1, 2]})
    return collection.name


def test_it_writes_the_items_that_have_a_duplicate(server, items):
    done = server.cli("duplicates", items, *COPIES)
    assert done.stdout.splitlines() == ["id,cluster", "'=b,1", '"a,1",1', "c,2", "d,2"]
    assert "2 clusters" in done.stderr
    server.cli("duplicates", items, *COPIES, "--across", "shop", "--output", "found.csv")
    assert Path("found.csv").read_text().splitlines() == done.stdout.splitlines()[:3]


def test_a_job_can_be_started_now_and_read_later(server, items):
    job = json.loads(server.cli("duplicates", items, *COPIES, "--no-wait", "--json").stdout)["id"]
    lines = server.cli("duplicates", items, "--job", job, "--json").stdout.splitlines()
    assert [json.loads(line) for line in lines][-1] == {"id": "d", "cluster": 2}
    assert "2 clusters" in server.cli("jobs", "list", items).stdout


def test_a_refusal_leaves_the_output_file_alone(server, items):
    Path("found.csv").write_text("earlier")
    done = server.cli("duplicates", items, "--output", "found.csv", check=False)
    assert done.returncode != 0 and "no probabilities" in done.stderr
    assert Path("found.csv").read_text() == "earlier"
