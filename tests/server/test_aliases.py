"""Second names of collections, and keys that are limited to some."""

import numpy as np
import pytest
from nearbound import (AlreadyExistsError, FailedPreconditionError, InvalidArgumentError, NearboundError, NotFoundError,
                       PermissionDeniedError)
from nearbound.connection import SERVICE

from tests.server.helpers import QUICK, fails, refused, repeating
from tests.support.http import Http
from tests.support.system import wait_until


def create_pair(client):
    for name in "old", "new":
        client.create_collection(name, 2).upsert([f"{name}-1", f"{name}-2"], np.eye(2))


def test_an_alias_works_wherever_a_collection_is_named(start_server, store, data, tmp_path):
    server = start_server(**store)
    client = server.client
    real = client.create_collection("v1", data.dimension)
    live = data.load(client.set_alias("live", "v1"))
    assert live.describe().name == "v1" and live.count() == real.count() == len(data.ids)
    assert live.update("0", set={"seen": True}) == 1 and live.delete("1") == 1
    assert live.train(options=QUICK, force=True).job.activated
    assert live.search(data.queries[0]).model_version == 1 and live.models.roll_back().version == 0
    live.backup(tmp_path / "backup")
    client.restore(tmp_path / "backup", "v2")
    client.set_alias("other", "live")
    server.restart()
    assert client.list_aliases() == {"live": "v1", "other": "v1"}
    assert live.search(data.queries[0], preview_model_version=1).counts[0] == 10


def test_names_are_never_shared_and_nothing_is_deleted_by_surprise(start_server, store, tmp_path):
    client = start_server(**store).client
    create_pair(client)
    client.set_alias("live", "old").backup(tmp_path / "backup")
    for taken in (lambda: client.create_collection("live", 2), lambda: client.restore(tmp_path / "backup", "live"),
                  lambda: client.set_alias("new", "old")):
        with pytest.raises(AlreadyExistsError):
            taken()
    for name, phrase in ("live", 'alias of collection "old"'), ("old", 'alias "live" points'):
        with fails(FailedPreconditionError, phrase):
            client.delete_collection(name)
    with fails(InvalidArgumentError, "1 to 128 bytes"):
        client.set_alias("", "old")
    for unknown in lambda: client.set_alias("live", "none"), lambda: client.delete_alias("old"):
        with pytest.raises(NotFoundError):
            unknown()
    for _ in range(2):
        client.call("DeleteAlias", {"alias": "live", "request_id": "once"})
    with pytest.raises(NotFoundError):
        client.collection("live").count()
    client.delete_collection("old")
    assert client.create_collection("live", 3).count() == 0


def test_each_call_goes_wholly_to_one_collection_while_an_alias_moves(start_server):
    client = start_server().client
    create_pair(client)
    live = client.set_alias("live", "old")
    seen = set()

    def search():
        seen.add(tuple(live.search(np.eye(2), 1, include_metadata=True).ids[:, 0]))

    with repeating(search, lambda: [client.set_alias("live", name) for name in ("new", "old")]) as counts:
        wait_until(lambda: min(counts) > 50 and len(seen) > 1)
    assert seen == {("old-1", "old-2"), ("new-1", "new-2")}


def test_a_client_sees_its_switches_and_writes_on_every_replica(start_server, database):
    first, second = (start_server(postgres=database).client for _ in range(2))
    create_pair(first)
    token = ""
    for turn in range(20):
        name = ("new", "old")[turn % 2]
        switched = first.call("SetAlias", {"alias": "live", "collection": name}).consistency_token
        assert switched > token
        assert second.call("GetCollection", {"collection": "live", "consistency_token": switched}).name == name
        token = first.call("UpsertItems", {"collection": "live", "items": [{"id": f"{turn}", "vector": [1, 1]}]}
                           ).consistency_token
        assert token > switched
        assert second.call("CountItems", {"collection": "live", "consistency_token": token}).count == 3 + turn // 2
    # A write goes by the store, even without a token.
    first.set_alias("live", "new")
    second.call("DeleteItems", {"collection": "live", "ids": ["new-1"]}, tokens=False)


KEY = "limited-0123456789abcdef"
ADMIN = "unlimited-0123456789abcdef"


@pytest.fixture
def limited(start_server):
    def start(entries):
        server = start_server(env={"NEARBOUND_KEYS": f"admin:{ADMIN} " + " ".join(f"{each}:{KEY}" for each in entries)})
        admin = server.connect(key=ADMIN)
        create_pair(admin)
        return server, admin, server.connect(key=KEY)
    return start


def test_no_call_reaches_a_collection_that_the_key_is_not_for(limited, tmp_path):
    server, admin, client = limited(["admin@old"])
    admin.set_alias("secret", "new")
    for method in SERVICE.methods:
        for name in ("new", "secret", "unknown", "") if "collection" in method.input_type.fields_by_name else ():
            with pytest.raises(PermissionDeniedError):
                request = {"collection": name}
                reply = client.call(method.name, [request] if method.name == "Restore" else request, retry=False)
                if method.name in ("WatchJob", "Backup"):
                    list(reply)
    for change in lambda: client.set_alias("secret", "old"), lambda: client.delete_alias("secret"):
        with fails(PermissionDeniedError, '"secret"'):
            change()
    assert [each.name for each in client.list_collections()] == ["old"] and client.list_aliases() == {}
    assert [Http(server, key=key).get("/metrics").status for key in (KEY, ADMIN)] == [403, 200]

    client.collection("old").backup(tmp_path / "backup")
    client.delete_collection("old")
    assert client.restore(tmp_path / "backup", "old").count() == 2


def test_a_key_has_a_role_for_each_name_and_follows_aliases(limited):
    _, admin, client = limited(["read@old", "Write@live", r"admin@a\040b\072"])
    admin.set_alias("live", "new")
    admin.set_alias("before", "old")
    assert client.collection("before").count() == 2 and client.create_collection("a b:", 2).count() == 0
    assert client.collection("live").delete("new-1") == 1
    for denied in (lambda: client.collection("old").delete("old-1"), lambda: client.collection("new").count(),
                   lambda: client.call("Train", {"collection": "live", "force": True}),
                   lambda: client.set_alias("live", "a b:")):
        with pytest.raises(NearboundError) as raised:
            denied()
        assert raised.type is PermissionDeniedError


def test_a_role_on_an_alias_cannot_be_copied_to_another(limited):
    _, admin, client = limited(["admin@live", "admin@mine"])
    admin.set_alias("live", "old")
    with fails(PermissionDeniedError, '"old"'):
        client.set_alias("mine", "live")


@pytest.mark.parametrize("scope", ["read@", r"read@a\x", "@shop"])
def test_a_key_with_an_unreadable_limit_stops_the_start(tmp_path, scope):
    (tmp_path / "keys").write_text(f"{scope}:{KEY}")
    said = refused("--data", tmp_path, "--keys-file", tmp_path / "keys")
    assert "ROLE@COLLECTION:KEY" in said and KEY not in said
