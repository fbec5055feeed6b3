"""As test_writers.py, for polars and DuckDB. It fetches them, so pytest runs this file only when it is named."""

import sys

import pytest

from tests.cli import writers
from tests.support.system import run


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """The interpreter of a new virtual environment that has both."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "polars==2.2.0", "duckdb==2.0.1",
        timeout=900)
    return folder / "bin/python"


@pytest.mark.parametrize("file", ["items.csv", "items.jsonl", "items.json"])
@pytest.mark.parametrize("writer", ["polars", "duckdb"])
def test_the_table_gives_the_same_collection(server, name, python, writer, file):
    run(python, writers.__file__, writer, file)
    writers.assert_imports_as_the_table(server, name, file)
