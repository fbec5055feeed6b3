import pytest

from tests.support.manual import examples


@pytest.mark.parametrize("parquet", [False, True])
def test_the_manuals_examples_run_in_order(start_server, monkeypatch, tmp_path, parquet):
    if parquet:
        pytest.importorskip("pyarrow")
    monkeypatch.setenv("NEARBOUND_SERVER", start_server().address)
    monkeypatch.chdir(tmp_path)
    first, *others = examples("docs/python.md", "python")
    names = {}
    exec(first, names)
    assert len(first.splitlines()) <= 10 and names["items"].describe().model_version == 1
    for example in others:
        if parquet or "parquet" not in example:
            exec(example, names)
    names["client"].close()
