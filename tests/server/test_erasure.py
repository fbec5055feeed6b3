"""What is deleted or replaced leaves the database file, its log and new backups."""

import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from tests.server.helpers import sql
from tests.support.system import wait_until

MARKS = {"id": rb"secret-id-(\d{6})", "text": rb"secret-text-(\d{6})", "vector": rb"VECTOR(\d{6})"}


def upsert(collection, numbers, ids=None):
    """Marks each item's id, text and vector with its number."""
    vectors = np.frombuffer(b"".join(b"VECTOR%06d...." % number for number in numbers), np.float32).reshape(-1, 4)
    texts = [{"text": f"secret-text-{number:06}" + "." * (number * 7919 % 600)} for number in numbers]
    collection.upsert([f"secret-id-{number:06}" for number in ids or numbers], vectors, texts)


def marks_in(files):
    stored = b"".join(file.read_bytes() for file in files)
    return {kind: set(map(int, re.findall(pattern, stored))) for kind, pattern in MARKS.items()}


def test_a_running_server_erases_what_was_deleted_replaced_or_dropped(start_server):
    server = start_server("--retention", 0.4)
    kept, dropped = (server.client.create_collection(name, 4) for name in ("kept", "dropped"))
    random = np.random.default_rng(0)
    numbers = random.permutation(1_000_000).tolist()
    live = set()
    # So much churn that pages are rebalanced, which leaves copies of rows behind.
    for _ in range(20):
        added, others, numbers = numbers[:1000], numbers[1000:1050], numbers[1050:]
        upsert(kept, added)
        upsert(dropped, others)
        live |= set(added)
        deleted = random.choice(sorted(live), 700, replace=False).tolist()
        kept.delete([f"secret-id-{number:06}" for number in deleted])
        live -= set(deleted)
    replaced = sorted(live)[::3]
    replacements = numbers[:len(replaced)]
    upsert(kept, replacements, ids=replaced)
    server.client.delete_collection("dropped")

    contents = live - set(replaced) | set(replacements)
    wait_until(lambda: marks_in(server.data.glob("nearbound.db*")) == {"id": live, "text": contents,
                                                                       "vector": contents})
    assert sql(server, "PRAGMA integrity_check") == [("ok",)]
    assert server.restart().client.collection("kept").count() == len(live)


@pytest.mark.parametrize("linked", [False, True])
def test_what_an_earlier_release_left_in_free_pages_is_erased_at_start(start_server, tmp_path, linked):
    server = start_server()
    upsert(server.client.create_collection("kept", 4), range(2000))
    server.stop()
    with closing(sqlite3.connect(server.data / "nearbound.db")) as database:
        database.executescript("""
            PRAGMA auto_vacuum = NONE; VACUUM; PRAGMA user_version = 0; PRAGMA secure_delete = OFF;
            DELETE FROM items WHERE place >= 100""")
    assert len(marks_in([server.data / "nearbound.db"])["text"]) > 1000
    if linked:
        (server.data / "nearbound.db").symlink_to((server.data / "nearbound.db").rename(tmp_path / "elsewhere.db"))

    server.start()
    assert (server.data / "nearbound.db").is_symlink() == linked
    assert marks_in(server.data.glob("nearbound.db*")) == dict.fromkeys(MARKS, set(range(100)))
    assert sql(server, "PRAGMA auto_vacuum") == [(2,)] and sql(server, "PRAGMA integrity_check") == [("ok",)]
    assert server.restart().log.count("rewriting the database") == 1


def test_a_backup_holds_nothing_of_deleted_items(client, tmp_path):
    collection = client.create_collection("erased", 4)
    upsert(collection, range(600))
    collection.delete([f"secret-id-{number:06}" for number in range(75, 600)])
    collection.backup(tmp_path / "backup")
    assert marks_in([tmp_path / "backup"]) == dict.fromkeys(MARKS, set(range(75)))
    client.delete_collection("erased")
