"""`nearbound update`."""

from pathlib import Path

import pytest

from tests.cli.test_files import exported

A = {"zip": "00501", "price": 9.5, "at": "2024-03-01"}
B = {"zip": "10001", "price": 12, "at": "2024-04-01"}


@pytest.fixture
def metadata(server, name):
    """Imports the items a and b, and gives a function that returns their metadata."""
    Path("items.csv").write_text("id,v0,zip,price,at\na,1,00501,9.5,2024-03-01\nb,2,10001,12,2024-04-01\n")
    server.cli("import", name, "items.csv")

    def current():
        items = exported(server, name)
        assert [item["vector"] for item in items.values()] == [[1], [2]]
        return [item["metadata"] for item in items.values()]

    return current


def test_values_take_the_fields_types(server, name, metadata):
    done = server.cli("update", name, "a", "--set", "zip=7", "--set", "Price=3", "--set", "tags=['x', 'y=z']",
                      "--set", "note=", "--unset", "at")
    assert done.stdout == "Updated 1 item.\n"
    server.cli("update", name, "--filter", "price > 10", "--set", "at=31/12/2024")
    assert metadata() == [{"zip": "7", "price": 3, "tags": ["x", "y=z"], "note": ""}, B | {"at": "2024-12-31"}]


@pytest.mark.parametrize("text", ["ID;PRICE;zip\na;1,5;\nb;;7\n",
                                  '{"id": "a", "price": 1.5, "zip": null}\n{"id": "b", "price": NaN, "zip": 7}\n'])
def test_a_blank_removes_its_field_only_if_asked(server, name, metadata, text):
    assert "2 blank cells" in server.cli("update", name, "--file", "-", input=text).stderr
    assert metadata() == [A | {"price": 1.5}, B | {"zip": "7"}]
    server.cli("update", name, "--file", "-", "--unset-blanks", "--unset", "at", input=text)
    assert metadata() == [{"price": 1.5}, {"zip": "7"}]


@pytest.mark.parametrize("file", ["out.csv", "out.jsonl"])
def test_an_edited_export_is_an_update(server, name, metadata, file):
    server.cli("export", name, file)
    Path(file).write_text(Path(file).read_text().replace("9.5", "8.5"))
    assert "is ignored" in server.cli("update", name, "--file", file).stderr
    assert metadata() == [A | {"price": 8.5}, B]


def test_a_mistake_changes_nothing(refusal, name, metadata):
    for arguments, cause in [
        (["a", "--set", "price=dear"], '"dear" does not suit'),
        (["a", "--set", "price="], "--unset"),
        (["a", "--set", "at=01/02/2024"], "--date-format"),
        (["a", "--set", "price"], "NAME=VALUE"),
        (["a", "--set", "price=1", "--set", "PRICE=2"], "twice"),
        (["a"], "--set"),
        (["--set", "price=1"], "exactly one of"),
        (["a", "--filter", "price > 0", "--set", "price=1"], "exactly one of"),
        (["a", "nobody", "--set", "price=1"], "nobody"),
    ]:
        assert cause in refusal("update", name, *arguments)
    for text, cause in [("id,price\na,1\nb,dear\n", "line 3"), ("id,price\na,1\nnobody,2\n", "nobody"),
                        ("id,price\na,1\na,2\n", "line 3"), ("sku,price\na,1\n", "--id-column"),
                        ("id\na\n", "no metadata")]:
        assert cause in refusal("update", name, "--file", "-", input=text)
    assert metadata() == [A, B]
