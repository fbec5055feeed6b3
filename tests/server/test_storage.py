"""The data folder under faults, and the promise that what a release stored keeps opening."""

import itertools
import json
import re
import resource
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from nearbound import NearboundError, ResourceExhaustedError, UnavailableError, messages

from tests.server.fixtures.write_fixture import observe, observe_texts
from tests.server.helpers import ENDLESS, QUICK, call, contents, fails, pair, random_model, refused, repeating, sql
from tests.support.system import BINARY, wait_until

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_second_server_on_the_same_folder_or_port_is_refused(start_server, tmp_path):
    server = start_server()
    assert "in use by another server" in refused("--data", server.data, "--listen", "127.0.0.1:0")
    assert f"cannot listen on {server.address}" in refused("--data", tmp_path, "--listen", server.address)
    assert server.client.ready()


def test_a_newer_format_is_refused_untouched(start_server):
    server = start_server()
    server.stop()
    sql(server, "UPDATE meta SET format = format + 1")
    before = {path: path.read_bytes() for path in server.data.rglob("*") if path.is_file()}
    assert "Upgrade Nearbound" in refused("--data", server.data, "--listen", "127.0.0.1:0")
    assert {path: path.read_bytes() for path in server.data.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("archive", sorted(FIXTURES.glob("format-*.tar.xz")), ids=lambda path: path.name)
def test_what_each_format_stored_still_opens_whole(start_server, archive, tmp_path, request):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    if (tmp_path / "dump.sql").exists():
        url = request.getfixturevalue("database")
        request.getfixturevalue("postgres").load(url, tmp_path / "dump.sql")
        client = start_server(postgres=url).client
    else:
        client = start_server("--data", tmp_path / "data").client
    for collection in client.collection("shop"), client.restore(tmp_path / "shop.backup", "restored"):
        seen = observe(collection)
        assert seen.pop("distances") == pytest.approx(expected["distances"], rel=1e-4)
        assert seen == {name: value for name, value in expected.items() if name != "distances"}
        assert [model.version for model in collection.models.score().models] == [0, 1]
        assert collection.models.roll_back().version == 0
        assert collection.train(options=QUICK).job.report.counts.skipped_judgements > 0
    assert client.collection("shop").jobs.get(1).job.state == messages.Job.SUCCEEDED
    if (tmp_path / "texts.json").exists():
        for texts in client.collection("alias"), client.restore(tmp_path / "texts.backup", "restored-texts"):
            assert observe_texts(texts) == json.loads((tmp_path / "texts.json").read_text())
    if (tmp_path / "shop.model").exists():
        collection.models.activate(collection.models.import_file(tmp_path / "shop.model").version)
        assert observe(collection)["distances"] == pytest.approx(expected["distances"], rel=1e-4)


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


@pytest.mark.parametrize("damage, cure", [("flip", "upsert"), ("nan", "delete")])
def test_a_damaged_vector_is_named_and_never_served_or_backed_up(start_server, data, tmp_path, damage, cure):
    server = start_server()
    collection = data.create(server.client, pairs=False)
    [(vector,)] = sql(server, "SELECT vector FROM items WHERE id = ?", b"7")
    start = bytes([vector[0] ^ 1]) if damage == "flip" else np.float32("nan").tobytes()
    sql(server, "UPDATE items SET vector = ? WHERE id = ?", start + vector[len(start):], b"7")

    def named():
        return fails(NearboundError, 'item "7" is damaged', "Upsert the item again or delete it")

    with named():
        collection.get(["7"])
    with named():
        collection.backup(tmp_path / "backup")
    server.stop()
    for derived in "graphs", "segments":
        shutil.rmtree(server.data / derived, ignore_errors=True)
    server.start()
    with named():
        collection.search(data.queries)

    if cure == "upsert":
        collection.upsert(["7"], data.queries[:1])
    else:
        collection.delete(["7"])
    wait_until(lambda: not server.client.list_collections()[0].problem)
    assert collection.count() == (1000 if cure == "upsert" else 999)


def test_a_damaged_vector_of_a_judgement_is_named(start_server, data):
    server = start_server()
    collection = data.create(server.client, pairs=False)
    call(collection, "AddJudgements", judgements=[pair([0.5] * data.dimension, "3")])
    [judgement] = collection.judgements.list()
    sql(server, "UPDATE query_vectors SET vector = zeroblob(length(vector))")
    with fails(NearboundError, f"judgement {judgement.id} is damaged", "Delete the judgement"):
        list(collection.judgements.list())
    call(collection, "DeleteJudgements", ids=[judgement.id])
    assert list(collection.judgements.list()) == []


@pytest.mark.parametrize("derived, lose", [("graphs", Path.unlink), ("segments", lambda file: file.write_bytes(b""))])
def test_a_folder_that_has_lost_its_database_is_refused(start_server, derived, lose):
    server = start_server()
    server.stop()
    (server.data / derived).mkdir(exist_ok=True)
    (server.data / derived / "saved").write_bytes(b"of some collection")
    lose(server.data / "nearbound.db")
    for _ in range(2):
        assert re.search(f'missing or empty.*"{derived}".*delete that folder',
                         refused("--data", server.data, "--listen", "127.0.0.1:0"))
    shutil.rmtree(server.data / derived)
    assert server.start().client.list_collections() == []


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


@pytest.fixture
def small_disk(tmp_path):
    """Mounts 16 MiB at `tmp_path`. Yields the command that runs the program there, and the disk's path from here."""
    # This needs no privileges, and goes with the processes.
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c",
               'mount -t tmpfs -o size=16m none "$0" && echo && exec cat', tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine does not allow user namespaces")
        yield (["nsenter", "--target", holder.pid, "--user", "--mount", "--preserve-credentials", BINARY],
               Path(f"/proc/{holder.pid}/root{tmp_path}"))


@pytest.fixture
def on_small_disk(start_server, small_disk, tmp_path):
    """A server on a small disk, and a function that fills the disk and returns the file it used."""
    program, disk = small_disk
    server = start_server("--data", tmp_path / "data", "--retention", 4, program=program)
    filler = disk / "filler"

    def fill():
        with pytest.raises(OSError, match="No space"), filler.open("ab") as file:
            file.write(bytes(16 << 20))
        return filler

    return server, fill


@pytest.mark.parametrize("delete", ["items", "collection"])
def test_a_user_can_delete_their_way_out_of_a_full_disk(on_small_disk, delete):
    server, fill = on_small_disk
    kept, large = (server.client.create_collection(name, 8) for name in ("kept", "large"))
    vectors, texts = np.ones((100, 8)), [{"text": "x" * 4000}] * 100
    batches = 0
    with fails(ResourceExhaustedError, "is full", "delete a collection"):
        for batches in range(100):
            large.upsert(range(100 * batches, 100 * batches + 100), vectors, texts)
    disk = fill().parent
    assert large.count() == 100 * batches > 1500

    if delete == "items":
        for batch in range(batches):
            large.delete(range(100 * batch, 100 * batch + 100))
    else:
        server.client.delete_collection("large")
    wait_until(lambda: shutil.disk_usage(disk).free > 5 << 20, "the space to come back")
    kept.upsert(range(100), vectors, texts)
    assert kept.count() == 100


def test_deletes_make_room_in_an_old_database_that_cannot_be_rewritten(start_server, small_disk, tmp_path):
    def upsert(name, count):
        return server.client.collection(name).upsert(range(count), np.ones((count, 8)), [{"text": "x" * 4000}] * count)

    server = start_server()
    for name, count in ("kept", 200), ("large", 1500):
        server.client.create_collection(name, 8)
        upsert(name, count)
    server.stop()
    with closing(sqlite3.connect(server.data / "nearbound.db")) as database:
        database.executescript("PRAGMA auto_vacuum = NONE; VACUUM; PRAGMA user_version = 0")
    program, disk = small_disk
    (disk / "data").mkdir()
    shutil.copy(server.data / "nearbound.db", disk / "data")
    size = (disk / "data/nearbound.db").stat().st_size
    # Less than the reserve wants.
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - (1900 << 10)))

    server = start_server("--data", tmp_path / "data", "--retention", 4, program=program)
    assert re.search("cannot rewrite.*the copy needs", server.log)
    with fails(ResourceExhaustedError, "is full"):
        upsert("kept", 240)
    server.client.delete_collection("large")

    def fits():
        with suppress(ResourceExhaustedError):
            return upsert("kept", 240)

    wait_until(fits, "the free pages to take a write")
    wait_until(lambda: (disk / "data/nearbound.db").read_bytes().count(b"x" * 3000) <= 240, "the rest to be cleared")
    assert (disk / "data/nearbound.db").stat().st_size < size + (100 << 10)
    server.restart()
    assert server.log.count("cannot rewrite") == 1 and (disk / "data/nearbound.db").stat().st_size < size / 4
    assert upsert("kept", 500) == 500


def test_a_full_disk_fails_the_write_clearly_and_the_server_recovers(on_small_disk, data):
    server, fill = on_small_disk
    collection = data.create(server.client)
    filler = fill()
    more = [f"more-{row}" for row in range(20_000)], np.ones((20_000, data.dimension))
    with fails(ResourceExhaustedError, "disk", "is full", "nothing was written"):
        collection.upsert(*more)
    assert collection.search(data.queries, include_metadata=True).counts.min() == 10
    filler.unlink()
    assert collection.count() == 1000
    collection.upsert(*more)
    assert collection.count() == 21_000


def test_no_kill_loses_a_write_that_shared_its_commit(start_server, store):
    server = start_server(**store)
    server.client.create_collection("items", 4)
    numbers, acknowledged = itertools.count(), set()
    for _ in range(5):
        with server.connect(retry_seconds=0) as client:
            def write(collection=client.collection("items")):
                id = str(next(numbers))
                collection.upsert([id], np.ones((1, 4)))
                acknowledged.add(id)

            with repeating(*[write] * 16, tolerate=NearboundError) as counts:
                wait_until(lambda: sum(counts) > 200)
                server.kill()
        assert acknowledged <= set(contents(server.start().client.collection("items")))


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
    assert re.search("deleted the collection.*dropped", server.log)
    assert server.restart().client.collection("kept").count() == 10
