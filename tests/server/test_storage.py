"""The data folder under faults, and the promise that what a release stored keeps opening."""

import json
import resource
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from nearbound import NearboundError, ResourceExhaustedError, UnavailableError, messages

from tests.server.fixtures.write_fixture import observe
from tests.server.helpers import ENDLESS, QUICK, contents, fails, random_model
from tests.support.data import labelled_data
from tests.support.system import BINARY, run, wait_until

FIXTURES = Path(__file__).parent / "fixtures"


def refused(*flags):
    """Starts a server that must not start, and returns what it said."""
    done = run(BINARY, "serve", "--http", "", *flags, check=False)
    assert done.returncode != 0 and done.stdout == ""
    return done.stderr


def sql(server, statement):
    with closing(sqlite3.connect(server.data / "nearbound.db")) as database, database:
        return database.execute(statement).fetchall()


def test_a_second_server_on_the_same_folder_or_port_is_refused(start_server, tmp_path):
    server = start_server()
    assert "in use by another server" in refused("--data", server.data, "--listen", "127.0.0.1:0")
    assert f"cannot listen on {server.address}" in refused("--data", tmp_path, "--listen", server.address)
    assert server.client.ready()


def test_a_newer_format_is_refused_untouched(start_server):
    server = start_server()
    server.stop()
    sql(server, "UPDATE meta SET format = format + 1")
    before = {path.name: path.read_bytes() for path in server.data.iterdir()}
    assert "Upgrade Nearbound" in refused("--data", server.data, "--listen", "127.0.0.1:0")
    assert {path.name: path.read_bytes() for path in server.data.iterdir()} == before


@pytest.mark.parametrize("archive", sorted(FIXTURES.glob("format-*.tar.xz")), ids=lambda path: path.name)
def test_what_each_format_stored_still_opens_whole(start_server, archive, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    client = start_server("--data", tmp_path / "data").client
    for collection in client.collection("shop"), client.restore(tmp_path / "shop.backup", "restored"):
        seen = observe(collection)
        assert seen.pop("distances") == pytest.approx(expected["distances"], rel=1e-4)
        assert seen == {name: value for name, value in expected.items() if name != "distances"}
        assert [model.version for model in collection.models.score().models] == [0, 1]
        assert collection.models.roll_back().version == 0
        assert collection.train(options=QUICK).job.report.counts.skipped_judgements > 0
    assert client.collection("shop").jobs.get(1).job.state == messages.Job.SUCCEEDED


@pytest.mark.parametrize("damage", [None, "halve", "flip"])
def test_a_restart_adopts_a_sound_graph_and_rebuilds_a_damaged_one(start_server, damage):
    server = start_server()
    data = labelled_data(items=6000)
    collection = data.create(server.client, pairs=False)
    collection.wait_until_indexed()
    server.stop()
    [graph] = (server.data / "graphs").glob("*.graph")
    saved = bytearray(graph.read_bytes())
    if damage == "flip":
        saved[len(saved) // 2] ^= 1
    graph.write_bytes(saved[:len(saved) // 2] if damage == "halve" else saved)

    server.start()
    wait_until(lambda: ("unusable and will be rebuilt" if damage else "adopted a saved graph") in server.log)
    assert collection.describe().unindexed_count == 0
    assert np.mean(collection.search(data.queries).ids == collection.search(data.queries, exact=True).ids) > 0.9


def test_a_damaged_model_holds_up_no_other_collection_and_a_rollback_cures_it(start_server, data):
    server = start_server()
    sound, damaged = (data.create(server.client, name, pairs=False) for name in ("sound", "damaged"))
    damaged.models.activate(random_model(damaged, seed=0))
    server.stop()
    sql(server, "UPDATE models SET file = substr(file, 2) WHERE version = 1")

    server.start()
    assert sound.count() == 1000
    assert "model 1" in server.client.list_collections()[0].problem
    with fails(NearboundError, "is damaged. Activate another"):
        damaged.count()
    damaged.models.roll_back()
    assert damaged.count() == 1000 and not damaged.describe().problem


def test_a_write_that_the_disk_refuses_fails_alone_and_works_later(start_server, data):
    server = start_server()
    data.create(server.client)
    collection = server.connect(retry_seconds=0).collection("items")
    before = contents(collection)
    more = [f"more-{row}" for row in range(5000)], np.ones((5000, data.dimension))

    _, hard = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, hard))
    with fails((ResourceExhaustedError, UnavailableError), "data folder"):
        collection.upsert(*more)
    assert collection.search(data.queries, include_metadata=True).counts.min() == 10
    assert contents(collection) == before

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    collection.upsert(*more)
    server.kill()
    assert server.start().client.collection("items").count() == 6000


def test_a_full_disk_fails_the_write_clearly_and_the_server_recovers(start_server, data, tmp_path):
    # A small disk of the server's own, which needs no privileges and goes with the process.
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                     'mount -t tmpfs -o size=16m none "$0" && exec "$@"', tmp_path]
    if run(*on_small_disk, "true", check=False).returncode != 0:
        pytest.skip("this machine does not allow user namespaces")
    server = start_server("--data", tmp_path / "data", program=[*on_small_disk, BINARY])
    collection = data.create(server.client)
    filler = Path(f"/proc/{server.process.pid}/root{tmp_path}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(16 << 20))

    more = [f"more-{row}" for row in range(20_000)], np.ones((20_000, data.dimension))
    with fails(ResourceExhaustedError, "disk", "is full", "nothing was written"):
        collection.upsert(*more)
    assert collection.search(data.queries, include_metadata=True).counts.min() == 10
    filler.unlink()
    assert collection.count() == 1000
    collection.upsert(*more)
    assert collection.count() == 21_000


def test_a_job_that_a_restart_interrupts_is_taken_up_again(start_server, store, data):
    server = start_server(**store)
    collection = data.create(server.client)
    endless, next_one = (collection.train(options=options, wait=False).job for options in (ENDLESS, QUICK))
    wait_until(lambda: "job started" in server.log)
    server.restart()
    wait_until(lambda: "attempt=2" in server.log)
    collection.jobs.cancel(endless.id)
    assert collection.jobs.wait(next_one.id).job.state == messages.Job.SUCCEEDED


def test_what_is_deleted_leaves_the_store(start_server, data):
    server = start_server("--retention", "0.2")
    data.create(server.client, "dropped")
    data.create(server.client, "kept", pairs=False).delete(data.ids[10:])
    server.client.delete_collection("dropped")
    tables = {"collections": 1, "items": 10, "judgements": 0, "models": 1, "versions": 1, "requests": 0}
    wait_until(lambda: {table: sql(server, f"SELECT count(*) FROM {table}")[0][0] for table in tables} == tables)
    assert server.restart().client.collection("kept").count() == 10
