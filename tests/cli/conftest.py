import uuid

import pytest

from tests.python.scripted import Scripted


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def name(server):
    """A name that no collection has."""
    unused = f"cli-{uuid.uuid4().hex[:8]}"
    yield unused
    server.cli("collections", "delete", unused, check=False)


@pytest.fixture
def loaded(server, name, data, tmp_path):
    """The name of a collection with the items of `data`, whose files are in the current folder."""
    data.save(tmp_path)
    server.cli("import", name, "items.npy", "--metadata", "items.csv")
    return name


@pytest.fixture
def refusal(server):
    """Runs a command that must fail cleanly, and returns its message."""
    def refused(*arguments, **options):
        done = server.cli(*arguments, check=False, **options)
        assert done.returncode in (1, 2) and done.stdout == "", done
        return done.stderr

    return refused


@pytest.fixture
def scripted():
    fake = Scripted()
    yield fake
    fake.close()
