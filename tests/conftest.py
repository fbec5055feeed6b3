"""Fixtures for the tests that drive the real program. Run them with `/usr/bin/python3 -m pytest tests`.

  server, client, collection   a server that the session shares, a new client of it, and an unused collection there
  start_server                 starts private servers, on SQLite unless given postgres=URL
  store                        runs a test on both stores: start_server(**store)
  postgres, database           the session's private PostgreSQL, and the URL of a new database in it
  data                         labelled items, queries and judged pairs
"""

import os
import uuid

import pytest

from tests.support.data import labelled_data
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.system import environment

# Child processes run other programs at once, so gRPC need not prepare itself for a fork.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
# The clients read their defaults from these.
for variable in set(os.environ) - set(environment()):
    del os.environ[variable]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Tests must not stop it, nor assume that it is empty."""
    with Server(tmp_path_factory.mktemp("server")) as shared:
        yield shared.start()


@pytest.fixture
def client(server):
    with server.connect() as connected:
        yield connected


@pytest.fixture(scope="session")
def data():
    return labelled_data()


@pytest.fixture
def collection(client, data):
    """Empty, with the dimension of `data`."""
    name = f"test-{uuid.uuid4().hex[:8]}"
    yield client.create_collection(name, data.dimension)
    client.delete_collection(name)


@pytest.fixture
def start_server(tmp_path_factory):
    """Takes Server's arguments, and `wait=False` to return once it listens. The servers end with the test."""
    servers = []

    def start(*flags, wait=True, **settings):
        servers.append(Server(tmp_path_factory.mktemp("server"), *flags, **settings))
        return servers[-1].start(wait=wait)

    yield start
    for started in servers:
        started.close()
        # pytest shows this only if the test fails.
        print(f"--- log of the server at {started.address}\n{started.log}")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as instance:
        yield instance


@pytest.fixture
def database(postgres):
    url = postgres.create_database()
    yield url
    # The test may have failed while it had PostgreSQL stopped.
    postgres.start()
    postgres.drop_database(url)


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return {"postgres": request.getfixturevalue("database")} if request.param == "postgres" else {}
