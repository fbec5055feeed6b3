import itertools
import re
from pathlib import Path

import grpc
import numpy as np
import pytest
from nearbound import AlreadyExistsError, InvalidArgumentError, messages

from tests.server.helpers import QUICK, call, contents, fails, pair, random_model, repeating, sql
from tests.support.http2 import API
from tests.support.system import wait_until


def without_name(models):
    return [{field.name: value for field, value in model.ListFields() if field.name != "collection"}
            for model in models]


def test_a_backup_moves_everything_from_one_store_to_the_other_and_back(start_server, database, data, tmp_path):
    original = data.create(start_server().client)
    call(original, "AddJudgements", judgements=[pair([0.5] * 16, "3")])
    original.train(options=QUICK, force=True)
    original.models.activate(random_model(original, seed=0))
    original.train_automatically(10_000)
    original.upsert([data.pairs["a"][0]], data.queries[:1])
    original.delete(["5"])

    copy = original
    for server in start_server(postgres=database), start_server():
        copy.backup(tmp_path / "backup")
        copy = server.client.restore(tmp_path / "backup")
        assert contents(copy) == contents(original)
        assert list(copy.judgements.list()) == list(original.judgements.list())
        assert without_name(copy.models.list(reports=True)) == without_name(original.models.list(reports=True))
        assert copy.describe().auto_training.after_judgements == 10_000
        assert (copy.search(data.queries, exact=True).ids == original.search(data.queries, exact=True).ids).all()
    assert copy.models.roll_back().version == 1
    skipped = [each.train(options=QUICK).job.report.counts.skipped_judgements for each in (original, copy)]
    assert skipped[0] == skipped[1] > 0


def test_a_backup_taken_under_writes_holds_whole_batches(client, tmp_path):
    collection = client.create_collection("busy", 2048)
    collection.upsert(range(3000), np.ones((3000, 2048)))
    marked = ["0", "1500", "2999"]
    rounds = itertools.count(2)

    def rewrite():
        collection.upsert(marked, np.full((3, 2048), next(rounds)))

    with repeating(rewrite) as counts:
        wait_until(lambda: counts[0])
        collection.backup(tmp_path / "backup")
    copy = client.restore(tmp_path / "backup", "busy copy")
    assert copy.count() == 3000
    assert len(np.unique(copy.get(marked).vectors)) == 1
    for name in "busy", "busy copy":
        client.delete_collection(name)


@pytest.mark.parametrize("deleted", ["judgements", "model", "collection"])
def test_a_backup_fails_if_it_loses_something_that_it_has_yet_to_read(start_server, deleted):
    server = start_server("--retention", 4)
    collection = server.client.create_collection("items", 2048)
    collection.upsert(["a"], np.ones((1, 2048)))
    if deleted == "judgements":
        rows = np.random.default_rng(0).random((1500, 2048)).tolist()
        call(collection, "AddJudgements", judgements=[pair(row, "a") for row in rows])
    else:
        last = [random_model(collection, seed, outputs=256) for seed in range(8)][-1]
    # Without the probe, the server gets only a little ahead of its reader.
    with grpc.insecure_channel(server.address, [("grpc.http2.bdp_probe", 0)]) as channel:
        chunks = channel.unary_stream(API + "Backup")(messages.BackupRequest(collection="items").SerializeToString())
        received = 0
        while received < 1 << 20:
            received += len(next(chunks))
        if deleted == "judgements":
            call(collection, "DeleteJudgements", all=True)
        elif deleted == "model":
            call(collection, "DeleteModel", version=last)
        else:
            server.client.delete_collection("items")
            wait_until(lambda: sql(server, "SELECT count(*) FROM models") == [(0,)])
        with pytest.raises(grpc.RpcError, match="(?s)ABORTED.*deleted during the backup.*Try again"):
            list(chunks)


def test_a_backup_holds_no_more_than_its_budget_of_what_is_large(start_server, tmp_path):
    server = start_server("--memory-limit", "256MiB")
    collection = server.client.create_collection("wide", 2048)
    collection.upsert(["a"], np.ones((1, 2048)))
    random = np.random.default_rng(0)
    for _ in range(12):
        call(collection, "AddJudgements", judgements=[pair(row, "a") for row in random.random((400, 2048)).tolist()])
        collection.models.import_matrix(random.random((2048, 400)))
    server.restart()
    status = Path(f"/proc/{server.process.pid}/status")

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) << 10

    before = peak()
    collection.backup(tmp_path / "backup")
    copy = server.client.restore(tmp_path / "backup", "copy")
    assert (tmp_path / "backup").stat().st_size > 70 << 20
    assert server.sanitized or peak() - before < 60 << 20
    assert copy.describe().judgement_count == 4800 and len(list(copy.models.list())) == 13


def test_a_damaged_backup_is_named_as_such_and_leaves_no_collection(client, collection, data, tmp_path):
    data.load(collection).backup(tmp_path / "backup")
    sound = (tmp_path / "backup").read_bytes()
    with fails(AlreadyExistsError, collection.name):
        client.restore(tmp_path / "backup")

    middle = len(sound) // 2
    for damaged, phrase in [
        (sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1:], "damaged in the record at byte"),
        (sound[:middle], "incomplete"),
        (sound[:-14], "incomplete"),
        (sound + b"\n", "bytes after its end"),
        (b"", "incomplete"),
        (b"id,label\n1,2\n", "not a Nearbound backup"),
        (sound.replace(b"BACKUP 2", b"BACKUP 3"), "Upgrade Nearbound"),
    ]:
        (tmp_path / "damaged").write_bytes(damaged)
        with fails(InvalidArgumentError, phrase):
            client.restore(tmp_path / "damaged", "never")
        assert "never" not in [each.name for each in client.list_collections()]
