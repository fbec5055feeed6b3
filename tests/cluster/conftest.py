import pytest

import nearbound
from tests.cluster.balancer import Balancer
from tests.support.system import PATIENCE, free_port


class Cluster:
    """Three replicas on one database, each at a loopback address of its own as containers are, and a balancer."""

    def __init__(self, start_server, database, folder):
        hosts = [f"127.0.0.{number}" for number in (2, 3, 4)]
        grpc_port, http_port = free_port(), free_port()
        self.replicas = [
            start_server("--listen", f"{host}:{grpc_port}", "--http", f"{host}:{http_port}", "--drain", 3,
                         "--lease", 2, "--threads", 1, postgres=database, wait=False)
            for host in hosts]
        for replica in self.replicas:
            replica.wait_until_ready()
        self.balancer = Balancer(folder, hosts, grpc_port, http_port)
        self._clients = []

    def connect(self, **settings):
        self._clients.append(
            nearbound.Client(self.balancer.address, **{"key": "", "timeout": PATIENCE, **settings}))
        return self._clients[-1]

    def close(self):
        for client in self._clients:
            client.close()
        self.balancer.close()
        print(f"--- log of the balancer\n{self.balancer.log}")


@pytest.fixture
def cluster(database, start_server, tmp_path):
    started = Cluster(start_server, database, tmp_path)
    try:
        started.balancer.wait_until_using(3)
        yield started
    finally:
        started.close()


@pytest.fixture
def start_replica(database, start_server):
    """Starts one more replica on the test's database, with no balancer."""
    return lambda *flags, **settings: start_server("--threads", 1, *flags, postgres=database, **settings)
