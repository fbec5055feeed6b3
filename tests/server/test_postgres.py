"""A PostgreSQL that hangs, is locked, takes no writes, sits behind a pooler, or holds many collections."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from nearbound import UnavailableError

from tests.server.helpers import fails, refused
from tests.support.postgres import AS_OWNER, Postgres
from tests.support.system import ROOT, make_certificate, run, wait_until


def impatient(server):
    """A call that hangs ends with another error than UNAVAILABLE."""
    return server.connect(retry_seconds=0, timeout=45).collection("items")


def all_are_unavailable(collection, data):
    """Sends far more reads and writes at once than the server has threads or connections."""
    calls = [lambda: collection.get(["1"]), lambda: collection.upsert(["new"], data.queries[:1]),
             lambda: collection.upsert(range(50), data.vectors[:50])] * 30
    with ThreadPoolExecutor(len(calls)) as pool:
        errors = [future.exception() for future in list(map(pool.submit, calls))]
    return {type(error) for error in errors} == {UnavailableError}


def test_a_frozen_database_fails_calls_and_does_not_hold_up_a_stop(start_server, postgres, database, data):
    server = start_server(postgres=database)
    data.create(server.client, pairs=False)
    other = start_server(postgres=database)
    collection = impatient(server)
    with postgres.frozen():
        assert all_are_unavailable(collection, data)
        assert collection.search(data.queries[0]).counts.min() == 10
        assert "the store is unavailable" in server.log
        other.stop()
    server.client.collection("items").upsert(["new"], data.queries[:1])
    assert server.client.collection("items").count() == 1001


def test_a_locked_table_fails_calls_and_does_not_hold_up_a_stop(start_server, postgres, database, data):
    server = start_server(postgres=database)
    data.create(server.client, pairs=False)
    collection = impatient(server)
    with postgres.holding(database, "LOCK nearbound.items"):
        assert all_are_unavailable(collection, data)
        assert collection.search(data.queries).counts.min() == 10
        assert "holds a lock" in server.log
        server.stop()
    assert server.start().client.collection("items").count() == 1000


def test_a_locked_collection_holds_up_no_other(start_server, postgres, database, data):
    server = start_server(postgres=database)
    locked, free = (data.create(server.client, name, pairs=False) for name in ("locked", "free"))
    with ThreadPoolExecutor() as pool:
        with postgres.holding(database, "UPDATE nearbound.collections SET name = name WHERE name = 'locked'"):
            waiting = pool.submit(locked.upsert, ["new"], data.queries[:1])
            wait_until(lambda: postgres.sql(database, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            free.upsert(["new"], data.queries[:1])
            assert not waiting.done() and "unavailable" not in server.log
        waiting.result()
    assert locked.count() == free.count() == 1001


def test_a_replica_starts_and_serves_while_the_synchronous_standby_is_down(start_server, data):
    with Postgres(synchronous_standby_names="*") as primary, Postgres(primary, synchronous_standby_names="") as standby:
        first = start_server(postgres=primary.url())
        data.create(first.client, pairs=False)
        assert impatient(start_server(postgres=standby.url())).search(data.queries).counts.min() == 10
        standby.stop()
        with fails(UnavailableError, "synchronous standby"):
            impatient(first).upsert(["new"], data.queries[:1])
        second = start_server(postgres=primary.url())
        assert impatient(second).search(data.queries, include_metadata=True).counts.min() == 10
        standby.start()
        second.client.collection("items").upsert(["new"], data.queries[:1])
        assert second.client.collection("items").count() == 1001


def test_a_committed_write_succeeds_though_its_notification_fails(start_server, data):
    with Postgres(synchronous_standby_names="absent", synchronous_commit="local") as postgres:
        url = postgres.url()
        server = start_server(postgres=url)
        data.create(server.client, pairs=False)
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        with ThreadPoolExecutor() as pool:
            # While this waits for the standby, it holds the lock that each NOTIFY needs.
            pool.submit(postgres.sql, url, "SET synchronous_commit = on; CREATE TABLE other (); NOTIFY other")
            try:
                wait_until(lambda: postgres.sql(url, f"SELECT 1 {waiting}"))
                assert impatient(server).upsert(["new"], data.queries[:1]) == 1
            finally:
                postgres.sql(url, f"SELECT pg_cancel_backend(pid) {waiting}")
        assert server.client.collection("items").get(["new"]).ids == ["new"]


def test_a_replica_serves_a_read_only_database_and_writes_once_it_can(start_server, postgres, database, data):
    first = start_server(postgres=database)
    data.create(first.client, pairs=False)
    first.stop()
    setting = f"ALTER DATABASE {database.rpartition('/')[2]} SET default_transaction_read_only ="
    postgres.sql(postgres.url(), f"{setting} on")
    server = start_server(postgres=database)
    assert impatient(server).get(["1"]).ids == ["1"]
    assert impatient(server).search(data.queries).counts.min() == 10
    with fails(UnavailableError, "read-only"):
        impatient(server).upsert(["new"], data.queries[:1])
    postgres.sql(postgres.url(), f"{setting} off")
    server.client.collection("items").upsert(["new"], data.queries[:1])
    assert server.client.collection("items").count() == 1001


@pytest.mark.parametrize("round_robin", [0, 1])
def test_a_pooler_in_transaction_mode_is_refused_and_left_clean(postgres, database, round_robin):
    with postgres.pooler(database, pool_mode="transaction", server_round_robin=round_robin) as url:
        with ThreadPoolExecutor() as pool:
            list(pool.map(postgres.sql, [url] * 2, ["SELECT pg_sleep(0.5)"] * 2))
        assert "pool_mode = session" in refused("--postgres", url, "--listen", "127.0.0.1:0")
        assert {postgres.sql(url, "SHOW enable_seqscan") for _ in range(3)} == {"on"}


def test_a_pooler_in_session_mode_works(start_server, postgres, database, data):
    with postgres.pooler(database, pool_mode="session") as url:
        writer, reader = start_server(postgres=url), start_server(postgres=url)
        data.create(writer.client)
        wait_until(lambda: reader.client.collection("items").count() == 1000)


def test_large_rows_pass_over_tls(start_server):
    with tempfile.TemporaryDirectory() as folder:
        certificate, key = Path(folder, "certificate"), Path(folder, "key")
        make_certificate("localhost", certificate, key)
        if AS_OWNER:
            run("chown", "--recursive", "postgres", folder)
        with Postgres(ssl="on", ssl_cert_file=certificate, ssl_key_file=key) as postgres:
            server = start_server(postgres=f"{postgres.url()}?sslmode=require")
            collection = server.client.create_collection("items", 4096)
            vectors = np.random.default_rng(0).random((600, 4096), np.float32)
            collection.upsert(range(600), vectors, [{"text": "x" * 40_000}] * 600)
            assert (collection.get(range(600)).vectors == vectors).all()
            assert "unavailable" not in server.log


@pytest.fixture(scope="module")
def crowded():
    """A PostgreSQL that counts statements."""
    with Postgres(shared_preload_libraries="pg_stat_statements") as instance:
        instance.sql(instance.url(), "CREATE EXTENSION pg_stat_statements")
        yield instance


def start_with_idle_collections(start_server, postgres, count, *flags):
    url = postgres.create_database()
    server = start_server(*flags, postgres=url)
    server.client.create_collection("items", 4)
    server.stop()
    for table in "collections", "versions", "models":
        rename = ", name = convert_to(n::text, 'UTF8')" if table == "collections" else ""
        postgres.sql(url, f"""
            CREATE TEMP TABLE copies AS SELECT * FROM nearbound.{table}, generate_series(1, {count}) n;
            UPDATE copies SET uid = n {rename}; ALTER TABLE copies DROP n;
            INSERT INTO nearbound.{table} SELECT * FROM copies""")
    server.start()
    postgres.sql(postgres.url(), "SELECT pg_stat_statements_reset()")
    return server


def total(postgres, column, query="%"):
    return int(postgres.sql(postgres.url(), f"SELECT coalesce(sum({column}), 0) FROM pg_stat_statements "
                                            f"WHERE query LIKE '{query}'"))


def test_a_sweep_spends_no_statement_on_an_idle_collection(start_server, crowded):
    server = start_with_idle_collections(start_server, crowded, 2000, "--retention", 0.5)
    wait_until(lambda: total(crowded, "calls", "SELECT % FROM requests WHERE create_time%") >= 3, "three sweeps")
    assert total(crowded, "calls") < 2000
    server.stop()


def test_a_write_reads_no_rows_of_2000_other_collections(start_server, crowded):
    server = start_with_idle_collections(start_server, crowded, 2000)
    collection = server.client.collection("items")
    for row in range(300):
        collection.upsert([row], np.ones((1, 4)))
    # That leaves room for an occasional look at all of them.
    assert total(crowded, "rows") / 300 < 200
    server.stop()


def test_the_harness_never_forks():
    """gRPC's handlers for a fork can hang while its threads run. This one aborts instead."""
    done = run(sys.executable, "-c", """
import ctypes
from tests.support.postgres import Postgres
libc = ctypes.CDLL(None)
libc.__register_atfork(libc.abort, None, None, None)
with Postgres() as postgres:
    print(postgres.sql(postgres.url(), "SELECT 1"))""", cwd=ROOT)
    assert done.stdout == "1\n"
