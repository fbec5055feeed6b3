"""Changes of metadata alone."""

import random
import re

import numpy as np
import pytest
from nearbound import InvalidArgumentError, NotFoundError, messages

from tests.server.helpers import call, contents, embeddings, fails, random_model, repeating, sql
from tests.support.system import wait_until


@pytest.fixture
def shop(collection, data):
    collection.upsert(["a", "b", "c"], data.vectors[:3], [{"price": 1, "brand": "x"}, {"price": 2}, {"price": 3}])
    return collection


def test_an_update_changes_only_what_it_names(shop, data):
    assert shop.search(ids=["b"], k=2, include_metadata=True).counts[0] == 2
    assert shop.update(["a", "b", "a"], set={"sale": True}) == 2
    assert shop.update(filter="price >= 2", set={"tags": ["new"]}, unset="price") == 2
    assert shop.update(["a", "c"], [{"price": 1.5, "brand": None}, {"brand": "y"}]) == 2
    assert shop.update(["c"], [{"tags": None}], unset_blanks=True) == 1
    expected = [{"price": 1.5, "brand": "x", "sale": True}, {"sale": True, "tags": ["new"]}, {"brand": "y"}]
    assert shop.items().metadata == expected
    np.testing.assert_array_equal(shop.items().vectors, data.vectors[:3])
    found = shop.search(ids=["b"], filter="sale = TRUE", include_metadata=True)
    assert (found.counts[0], found.metadata[0][0]) == (1, expected[0])
    assert shop.update(filter="price > 9", set={"unused": 1}) == 0 and "unused" not in shop.fields()


def test_a_refused_update_changes_nothing(shop):
    value = {"price": messages.Value(int_value=0)}
    shop.update("c", set={"text": "." * 40_000})
    before = contents(shop)
    for error, phrase, fields in [
            (NotFoundError, 'ids[1] names the item "z"', dict(ids=["a", "z"], set=value)),
            (InvalidArgumentError, "one of ids, a filter and updates", dict(ids=["a"], filter="price = 1", set=value)),
            (InvalidArgumentError, "one of ids, a filter and updates", dict(filter=" ", set=value)),
            (InvalidArgumentError, "neither sets nor unsets", dict(ids=["a"])),
            (InvalidArgumentError, "both sets and unsets", dict(ids=["a"], set=value, unset=["price"])),
            (InvalidArgumentError, 'Did you mean "brand"', dict(ids=["a"], set=value, unset=["Brand"])),
            (InvalidArgumentError, "same id as updates[0]", dict(updates=[{"id": "a"}, {"id": "a"}], set=value)),
            (InvalidArgumentError, "no value", dict(ids=["a"], set={"price": messages.Value()})),
            (InvalidArgumentError, '(id "c") has 70', dict(filter="price > 0",
                                                           set={"more": messages.Value(string_value="." * 30_000)}))]:
        with fails(error, phrase):
            call(shop, "UpdateItems", **fields)
    assert contents(shop) == before and "more" not in shop.fields()
    assert shop.update(["a", "z"], set={"price": 0}, missing_ok=True) == 1


def test_updates_by_filter_lose_nothing_and_claim_an_item_once(collection, client, data):
    collection.upsert(range(600), data.vectors[np.arange(600) % 50], [{"free": True}] * 600)
    claimed = [0, 0, 0]

    def worker(number):
        turns = iter(range(10**6))

        def step():
            turn = next(turns)
            claimed[number] += collection.update(filter=f"free = TRUE AND id = '{turn}'", set={"free": False})
            assert collection.update(filter="id < '11'", set={f"turn{number}": turn}) == 13
        return step

    with repeating(*map(worker, range(3))) as counts:
        wait_until(lambda: min(counts) >= 40)
    assert sum(claimed) == collection.count("free = FALSE") == min(max(counts), 600)
    assert collection.count(" AND ".join(f"turn{i} = {count - 1}" for i, count in enumerate(counts))) == 13


def test_a_delete_by_filter_takes_items_that_are_being_updated(collection, data):
    collection.upsert(range(3000), data.vectors[np.arange(3000) % 50], [{"user": "x"}] * 3000)
    with repeating(lambda: collection.update(range(3000), set={"seen": 1}, missing_ok=True)) as counts:
        wait_until(lambda: counts[0] > 2)
        assert collection.delete(filter="user = 'x'") == 3000


def test_lookups_by_id_stay_on_the_key_after_empty_tables_were_analysed(start_server, postgres, database):
    collection = start_server(postgres=database).client.create_collection("items", 2)
    postgres.sql(database, "VACUUM ANALYZE")
    collection.upsert(range(2000), np.ones((2000, 2)), [{"n": 0}] * 2000)
    collection.update(range(2000), set={"n": 1})
    collection.judgements.add_pairs(range(1999), range(1, 2000), [True] * 1999)
    collection.upsert(range(2000), np.zeros((2000, 2)))

    def rows_read():
        collection.get("0")  # A backend reports when it next goes idle.
        scans, rows = map(int, re.findall(r"\d+", postgres.sql(
            database, "SELECT sum(idx_scan), sum(idx_tup_read) FROM pg_stat_user_indexes"))[:2])
        return scans > 16_000 and rows

    assert wait_until(rows_read) < 200_000


def test_random_writes_agree_with_a_dict_through_restarts_swaps_and_backups(start_server, store, tmp_path):
    server = start_server("--retention", 1, **store)
    others = [start_server("--retention", 1, **store)] if store else []
    collection = server.client.create_collection("items", 16)
    chance = random.Random(0)
    truth = {}

    def check(copy):
        items = copy.items(vectors=False)
        assert dict(zip(items.ids, items.metadata)) == truth
        bound = chance.randrange(10)
        assert set(copy.items(f"a < {bound} OR b IS NULL", vectors=False).ids) == {
            id for id, record in truth.items() if record.get("a", bound) < bound or "b" not in record}

    for step in range(60):
        ids = [str(id) for id in chance.sample(range(4000), 3000 if step == 0 else chance.choice([1, 30, 700]))]
        action = chance.choice(["upsert", "delete", "each", "each", "filter", "unset"]) if step else "upsert"
        values = [{"a": chance.randrange(10), "b": f"{step}"} for _ in ids]
        if action == "upsert":
            collection.upsert(ids, embeddings(len(ids), 16, step), values)
            truth.update(zip(ids, values))
        elif action == "delete":
            collection.delete(ids[:100], missing_ok=True)
            truth = {id: record for id, record in truth.items() if id not in ids[:100]}
        elif action == "each":
            collection.update(ids, values, missing_ok=True)
            truth.update((id, record) for id, record in zip(ids, values) if id in truth)
        elif action == "filter":
            collection.update(filter=f"a = {step % 10}", set={"b": "matched"})
            for record in truth.values():
                record.update({"b": "matched"} if record["a"] == step % 10 else {})
        else:
            collection.update(ids, unset="b", missing_ok=True)
            for id in ids:
                truth.get(id, {}).pop("b", None)
        if step % 20 == 9:
            collection.wait_until_indexed()
        if step % 20 == 14:
            server.restart()
        if step == 35:
            collection.models.activate(random_model(collection, 0))
        check(collection)
    for other in others:
        replica = other.client.collection("items")
        replica.update(next(iter(truth)), set={"a": truth[next(iter(truth))]["a"]})
        check(replica)
    collection.backup(tmp_path / "backup")
    check(server.client.restore(tmp_path / "backup", "restored"))


def test_a_backup_taken_during_updates_is_of_one_moment(start_server, tmp_path):
    client = start_server().client
    collection = client.create_collection("items", 512)
    collection.upsert(range(6000), embeddings(6000, 512, 0), [{"turn": 0}] * 6000)
    collection.declare_fields({"declared": "bool"})
    turns = iter(range(1, 10**6))
    with repeating(lambda: collection.update(range(0, 6000, 20), set={"turn": next(turns)})) as counts:
        wait_until(lambda: counts[0] > 2)
        collection.backup(tmp_path / "backup")
    restored = client.restore(tmp_path / "backup", "restored")
    turn = restored.get("0").metadata[0]["turn"]
    assert turn > 0 and restored.count(f"turn = {turn}") == 300 and restored.count("turn = 0") == 5700
    assert restored.fields() == collection.fields()


def test_an_update_does_no_index_work_and_its_old_values_are_erased(start_server):
    server = start_server("--retention", 2)
    collection = server.client.create_collection("items", 16)
    collection.upsert(range(3000), embeddings(3000, 16, 0), {"note": [f"secret{row:05}" for row in range(3000)]})
    collection.wait_until_indexed()
    collection.update(range(2000), set={"note": "public"})
    assert collection.describe().unindexed_count == 0

    def secrets():
        files = [path for path in server.data.rglob("*") if path.is_file() and path.name != "reserve"]
        try:
            return set(map(int, re.findall(rb"secret(\d{5})", b"".join(path.read_bytes() for path in files))))
        except FileNotFoundError:
            return None

    wait_until(lambda: secrets() == set(range(2000, 3000)), "the old values to go")
    assert sql(server, "SELECT count(*) FROM updates") == [(0,)]
    server.restart()
    assert collection.count("note = 'public'") == 2000
