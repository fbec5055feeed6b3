"""A PostgreSQL failover, set up as docs/deployment.md asks."""

import numpy as np

from tests.cluster.checks import wait_until_serving
from tests.cluster.traffic import Searcher, Traffic, Writer
from tests.support.postgres import Postgres
from tests.support.system import wait_until


def test_no_write_is_lost_when_a_synchronous_standby_is_promoted(start_server, data):
    with Postgres(synchronous_standby_names="*") as primary, Postgres(primary, synchronous_standby_names="") as standby:
        wait_until(lambda: primary.sql(primary.url(), "SELECT sync_state FROM pg_stat_replication") == "sync")
        # The standby comes first, so the replicas must pass over it until it is promoted.
        url = primary.url().replace("@", f"@127.0.0.1:{standby.port},")
        replicas = [start_server("--threads", 1, postgres=url) for _ in range(2)]
        writer = Writer(data.create(replicas[0].client, pairs=False), data.dimension)
        wait_until_serving(replicas, data.ids, data.vectors, model_version=0)

        with replicas[1].connect(retry_seconds=0) as impatient, Traffic(
                writer, Searcher(impatient.collection("items"), data.queries)) as traffic:
            traffic.flow()
            primary.stop("immediate")
            standby.promote()
            traffic.flow()

        ids, vectors = [*data.ids, *writer.items], np.vstack([data.vectors, *writer.items.values()])
        wait_until_serving([*replicas, start_server(postgres=url)], ids, vectors, model_version=0)
