"""The calls' tests run on both stores, against one server for each."""

import pytest

from tests.support.server import Server


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def server(request, tmp_path_factory):
    postgres = request.getfixturevalue("postgres").create_database() if request.param == "postgres" else None
    with Server(tmp_path_factory.mktemp("server"), postgres=postgres) as shared:
        yield shared.start()
