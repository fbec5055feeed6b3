"""One table gives one collection, whichever program saved it. check_writers.py has those that Debian lacks."""

import pytest

from tests.cli import writers


@pytest.mark.parametrize("file", ["items.csv", "items.jsonl", "items.json"])
def test_pandas(server, name, file):
    writers.write_with_pandas(file)
    writers.assert_imports_as_the_table(server, name, file)


@pytest.mark.parametrize("file", ["items.csv", "items.jsonl"])
def test_psql(server, name, postgres, database, file):
    writers.write_with_psql(postgres, database, file)
    writers.assert_imports_as_the_table(server, name, file)
