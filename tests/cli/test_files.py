"""Files go in and out unchanged, and a bad one changes nothing."""

import csv
import gzip
import json
from pathlib import Path

import grpc
import numpy as np
import pandas as pd
import pytest

TABLE = np.array([[0, 1, 2], [3, 4, 5], [60, 7, 8], [9, 100, 11]])


def exported(server, name):
    return {item.pop("id"): item for item in map(json.loads, server.cli("export", name, "-").stdout.splitlines())}


def vectors(server, name):
    return np.array([item["vector"] for _, item in sorted(exported(server, name).items(), key=lambda x: int(x[0]))])


def names(server):
    return [collection["name"] for collection in server.cli_json("collections", "list")[0]["collections"]]


@pytest.mark.parametrize("kind", "<f2 >f2 <f4 >f4 <f8 >f8 longdouble i1 <i2 >i4 <i8 u1 >u2 <u4 >u8 ?".split())
def test_npy_of_every_type_and_order(server, name, kind):
    table = (TABLE if "u" in kind[:2] else TABLE - 4.25).astype(kind)
    for order in "CF":
        np.save("table.npy", table.copy(order))
        server.cli("import", name, "table.npy", "--replace")
        np.testing.assert_array_equal(vectors(server, name), table.astype(float))
        table = table[::-1]


def test_npy_in_column_order_over_several_blocks(server, name):
    table = np.random.default_rng(0).integers(100, size=(300, 4096))
    np.save("table.npy", np.asfortranarray(table, dtype="f8"))
    server.cli("import", name, "table.npy")
    for item in server.cli_json("get", name, 0, 255, 256, 299)[0]["items"]:
        assert item["vector"] == table[int(item["id"])].tolist()


@pytest.mark.parametrize("save", [
    lambda table: np.savetxt("table", table),
    lambda table: np.savetxt("table", table, delimiter=",", header="x,y,z"),
    lambda table: pd.DataFrame(table).to_csv("table"),
    lambda table: pd.DataFrame(table).to_csv("table", index=False, compression="gzip"),
    lambda table: pd.DataFrame(table).to_csv("table", sep=";", decimal=",", encoding="utf-8-sig"),
    lambda table: pd.DataFrame(table).to_csv("table", sep="\t", encoding="utf-16", header=False, index=False),
    lambda table: pd.DataFrame({"embedding": list(table)}).to_csv("table"),
    lambda table: pd.DataFrame({"vector": table.tolist()}).to_json("table", orient="records", lines=True),
])
def test_tables_as_numpy_and_pandas_write_them(server, name, save):
    save(TABLE / 4)
    server.cli("import", name, "-", input=Path("table").read_bytes(), text=False)
    np.testing.assert_array_equal(vectors(server, name), TABLE / 4)


@pytest.mark.parametrize("array, message", [
    (np.where(TABLE == 100, 1e300, TABLE), "row 3: the vector holds 1e+300 at position 1"),
    (np.where(TABLE == 7, np.inf, TABLE).astype("f2"), "row 2: the vector holds inf"),
    (TABLE.astype(complex), '"<c16", but only floats'),
    (TABLE.astype(object), '"|O", but only floats'),
    (np.zeros((2, 3, 4)), "(2, 3, 4)"),
    (np.zeros((1, 4097)), "from 1 to 4096"),
    (np.zeros((0, 3)), "has no rows"),
])
def test_a_bad_array_creates_nothing(server, refusal, name, array, message):
    np.save("bad.npy", array)
    assert message in refusal("import", name, "bad.npy")
    assert name not in names(server)


def test_a_bad_last_row_writes_no_earlier_batch(server, refusal, name):
    np.save("good.npy", np.ones((1, 2)))
    server.cli("import", name, "good.npy")
    rows = "".join(f"{row}.5,1\n" for row in range(50_000))
    for last, cause in ("nan,1", "NaN"), ("1", "length"):
        Path("bad.csv").write_text(rows + last)
        message = refusal("import", name, "bad.csv")
        assert "line 50001" in message and cause in message and "nothing was written" in message
    Path("cut.gz").write_bytes(gzip.compress(rows.encode())[:-100])
    assert "cut short" in refusal("import", name, "cut.gz")
    assert exported(server, name) == {"0": {"vector": [1, 1]}}


def test_a_file_must_suit_the_collection(server, refusal, name):
    Path("zero.csv").write_text("x,y\n1,2\n0,0\n")
    assert "line 3: the vector is all zeros" in refusal("import", name, "zero.csv", "--metric", "cosine")
    server.cli("import", name, "zero.csv")
    assert "has the metric euclidean" in refusal("import", name, "zero.csv", "--metric", "cosine")
    np.save("wide.npy", TABLE)
    for command in ["import", name, "wide.npy"], ["search", name, "--file", "wide.npy"]:
        assert f'3 values, but collection "{name}" has dimension 2' in refusal(*command)
    assert "cannot open absent.npy" in refusal("import", name, "absent.npy")


def test_ids_are_kept_byte_for_byte(server, name):
    ids = ["007", "07", "7", "7e0", " 7", "[7]", "-x", "++", "demo"]
    Path("items.csv").write_text("id,x\n" + "".join(f"{id},{row}\n" for row, id in enumerate(ids)))
    Path("pairs.csv").write_text("a,b,similar\n007,7,1\n07,7e0,0\n")
    server.cli("import", name, "items.csv")
    server.cli("pairs", "add", name, "pairs.csv")
    assert exported(server, name) == {id: {"vector": [row]} for row, id in enumerate(ids)}
    listed = csv.DictReader(server.cli("pairs", "list", name).stdout.splitlines())
    assert sorted((row["a"], row["b"], row["similar"]) for row in listed) == [("007", "7", "1"), ("07", "7e0", "0")]
    server.cli("delete", name, " 7", "[7]", "++", "demo", "--", "-x")
    assert sorted(exported(server, name)) == ids[:4]


def test_a_bad_pair_adds_none(server, refusal, loaded):
    good = "a,b,similar\n1,2,1\n"
    for last, cause in ("1,nobody,0", '"nobody"'), ("1,3,perhaps", '"perhaps"'):
        Path("bad.csv").write_text(good + last)
        message = refusal("pairs", "add", loaded, "bad.csv")
        assert "bad.csv, line 3" in message and cause in message and "nothing was added" in message
    assert server.cli_json("describe", loaded)[0]["judgement_count"] == 0
    np.save("pairs.npy", [[1, 2, 1], [1, 3, 0]])
    assert server.cli_json("pairs", "add", loaded, "pairs.npy")[0]["added_count"] == 2


@pytest.mark.parametrize("files", [["out.csv"], ["out.tsv"], ["out.jsonl"], ["out.npy", "--metadata", "out.csv"]])
def test_an_export_imports_as_it_was(server, name, files):
    items = {"=1+1": {"vector": [0.1, -2e-7], "metadata": {"text": "@cmd, \"é\"\n", "n": 2**62, "tags": ["a", "b"]}},
             "x": {"vector": [1, 2], "metadata": {"at": "2024-03-01T10:00:00.5Z", "sizes": [-1, 2**62]}},
             "007": {"vector": [3, 4], "metadata": {"text": "-x", "price": 2.0, "new": True}}}
    server.cli("import", name, "-", input="".join(json.dumps({"id": id} | item) + "\n" for id, item in items.items()))
    server.cli("export", name, *files)
    server.cli("collections", "delete", name)
    server.cli("import", name, *files)
    assert exported(server, name) == items
    if files[0] == "out.npy":
        np.testing.assert_array_equal(np.load("out.npy"), np.float32([[3, 4], [0.1, -2e-7], [1, 2]]))
    if "out.csv" in files:
        table = pd.read_csv("out.csv", dtype=str, nrows=2)
        assert list(table["id"]) == ["007", "'=1+1"] and [text[0] for text in table["text"]] == ["'", "'"]


def test_export_refuses_to_lose_ids_or_bytes(refusal, loaded):
    assert "--metadata" in refusal("export", loaded, "out.npy")
    assert "No space left" in refusal("export", loaded, "/dev/full", "--format", "csv")
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize("code, account", [
    (grpc.StatusCode.RESOURCE_EXHAUSTED, "the first 20000 were written, and the other 30000 were not"),
    (grpc.StatusCode.UNAVAILABLE, "the first 20000 were written, the next 20000 were either all written or not at "
                                  "all, and the other 10000 were not"),
])
def test_a_failed_import_accounts_for_every_row(refusal, scripted, code, account):
    scripted.script = {"GetCollection": [{"dimension": 1}], "UpsertItems": [{"upserted_count": 20000}, code]}
    np.save("items.npy", np.ones((50_000, 1)))
    message = refusal("import", "c", "items.npy", "--server", scripted.address, "--retry", 0.2)
    assert code.name in message and account in message
    first, *attempts = [request.request_id for request in scripted.requests["UpsertItems"]]
    assert (len(attempts) > 1) == (code == grpc.StatusCode.UNAVAILABLE)
    assert len(set(attempts)) == 1 and first not in attempts


def test_import_waits_for_the_index(server, scripted):
    scripted.script = {"GetCollection": [{"dimension": 3, "unindexed_count": left} for left in (0, 4, 2, 0)],
                       "UpsertItems": [{"upserted_count": 4, "consistency_token": "t"}]}
    np.save("items.npy", TABLE)
    server.cli("import", "c", "items.npy", "--server", scripted.address)
    assert [request.consistency_token for request in scripted.requests["GetCollection"]] == ["", "t", "t", "t"]
