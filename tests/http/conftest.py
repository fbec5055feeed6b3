import pytest

from tests.support.http import Http


@pytest.fixture
def http(server):
    return Http(server)
