"""Calls that wait for the database leave threads for those that do not need it."""

import subprocess

import grpc
import numpy as np
from nearbound import messages

from tests.support.http2 import API
from tests.support.system import wait_until

WAITING = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def test_calls_that_need_only_memory_go_on_while_the_database_hangs(start_server, postgres, database, data):
    server = start_server("--threads", 1, postgres=database)
    collection = data.create(server.client, pairs=False)
    small = {"collection": "items", "queries": [{"id": data.ids[0]}] * 2, "include_vectors": True}
    large = {**small, "queries": [{"id": data.ids[0]}] * 30_000, "k": 1, "max_reply_bytes": 64 << 20}
    with (subprocess.Popen(["psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", database], text=True,
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE) as locker,
          grpc.insecure_channel(server.address) as channel):
        print("BEGIN; LOCK TABLE nearbound.items; SELECT 'locked';", file=locker.stdin, flush=True)
        assert locker.stdout.readline() == "locked\n"
        search = channel.unary_unary(API + "Search")
        stuck = [search.future(messages.SearchRequest(**fields).SerializeToString())
                 for fields in [large] * 4 + [small] * 100]
        wait_until(lambda: int(postgres.sql(database, WAITING)) >= 3, "the read lane to fill")

        for queries in 2, 5000:
            assert len(collection.search(np.ones((queries, data.dimension)), 1).ids) == queries
        assert collection.count() == collection.describe().item_count == len(data.ids)
        ends = {"a": {"id": data.ids[0]}, "b": {"id": data.ids[1]}}
        assert server.client.call("Compare", {"collection": "items", "pairs": [ends]}).comparisons
        assert server.client.call("Embed", {"collection": "items", "points": [ends["a"]]}).embeddings
        assert not stuck[-1].done()
