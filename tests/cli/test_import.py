"""A later file is read as the collection remembers, and loses nothing unasked."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from tests.cli.test_files import exported


def test_columns_are_matched_by_name(server, refusal, name):
    Path("first.csv").write_text("id,width,height,label\nwide,9,1,0\ntall,1,9,1\n")
    Path("later.csv").write_text("ID,Height,Width,LABEL\ntaller,20,1,1.0\n")
    server.cli("import", name, "first.csv")
    server.cli("import", name, "later.csv")
    assert exported(server, name)["taller"] == {"vector": [1, 20], "metadata": {"label": 1}}
    [found] = server.cli_json("search", name, "--file", "later.csv", "-k", 2)
    assert [neighbor["id"] for neighbor in found["neighbors"]] == ["taller", "tall"]
    Path("other.csv").write_text("id,price,stock\nwide,9.5,3\n")
    for command in ["import", name], ["search", name, "--file"], ["embed", name, "--file"]:
        assert '"width", which this file lacks' in refusal(*command, "other.csv")


def test_a_file_without_ids_overwrites_nothing_unasked(server, refusal, name):
    for file, values in ("first", [[1], [2]]), ("grown", [[1], [2], [3]]), ("second", [[7], [8]]):
        np.save(file, values)

    def imported(*arguments):
        [reply] = server.cli_json("import", name, *arguments)
        stored = [item["vector"][0] for item in exported(server, name).values()]
        return reply["added_count"], reply["replaced_count"], stored

    assert "2 added, 0 replaced" in server.cli("import", name, "first.npy").stdout
    message = refusal("import", name, "second.npy")
    assert "--append" in message and "--replace" in message and "nothing was written" in message
    assert imported("first.npy") == (0, 2, [1, 2])
    assert imported("grown.npy") == (1, 2, [1, 2, 3])
    server.cli("delete", name, 0)
    assert imported("second.npy", "--append") == (2, 0, [2, 3, 7, 8])
    assert imported("second.npy", "--first-id", 3) == (0, 2, [2, 3, 7, 8])
    assert "--replace" in refusal("import", name, "second.npy", "--first-id", 4)
    assert imported("second.npy", "--replace") == (1, 1, [7, 8, 3, 7, 8])


def test_new_vectors_keep_the_fields_that_their_file_lacks(server, name):
    Path("whole.csv").write_text("id,v0,brand,price\na,1,acme,9.5\n")
    Path("part.csv").write_text("id,v0,price\na,2,\n")
    server.cli("import", name, "whole.csv")
    server.cli("import", name, "part.csv")
    assert exported(server, name) == {"a": {"vector": [2], "metadata": {"brand": "acme"}}}
    server.cli("import", name, "part.csv", "--replace-metadata")
    assert exported(server, name) == {"a": {"vector": [2]}}


def test_a_later_file_takes_the_remembered_types(server, refusal, name):
    Path("first.csv").write_text("id,v0,zip,stock\na,1,00501,3\n")
    Path("later.csv").write_text("id,v0,zip,stock\nb,2,10001,4.0\n")
    Path("bad.csv").write_text("id,v0,zip,stock\nc,3,1,5\nd,4,2,many\n")
    server.cli("import", name, "first.csv")
    server.cli("import", name, "later.csv")
    assert 'line 3: "many" does not suit the field "stock"' in refusal("import", name, "bad.csv")
    assert server.cli("count", name, "--filter", "zip = '10001' AND stock = 4").stdout == "1\n"
    assert sorted(exported(server, name)) == ["a", "b"]


def test_labels_lists_and_times_from_pandas_can_be_filtered(server, name):
    pd.DataFrame({"v0": [0, 5, 6, 9], "label": [0, 1, 1, None], "tags": [["red", "new"], ["new"], [], None],
                  "at": ["2024-03-01T23:30:00-05:00", "2024-03-01T23:30:00Z", None, None]}).to_csv("items.csv")
    server.cli("import", name, "items.csv")
    for condition, count in ("label != 0", 2), ("'red' IN tags", 1), ("at >= '2024-03-02T00:00:00Z'", 1):
        assert server.cli("count", name, "--filter", condition).stdout == f"{count}\n"
    Path("queries.csv").write_text("v0,label\n5.1,1.0\n")
    [scored] = server.cli_json("evaluate", name, "--file", "queries.csv", "--label-field", "label", "-k", 2)
    assert scored["evaluation"]["precision_at_k"] == 1


def test_the_metric_may_be_dot(server, refusal, name):
    np.save("items.npy", [[1, 0], [5, 0], [0, 0]])
    server.cli("import", name, "items.npy", "--metric", "dot")
    assert server.cli_json("search", name, "--vector", "1,0")[0]["neighbors"][0]["id"] == "1"
    assert "has the metric dot" in refusal("import", name, "items.npy", "--metric", "euclidean")


def test_listed_pairs_are_added_again_after_a_deletion(server, refusal, loaded):
    Path("pairs.csv").write_text("a,b,similar\n1,2,1\n3,4,0\n")
    server.cli("pairs", "add", loaded, "pairs.csv")
    server.cli("delete", loaded, 2)
    Path("listed.csv").write_text(server.cli("pairs", "list", loaded).stdout)
    assert "--allow-missing" in refusal("pairs", "add", loaded, "pairs.csv")
    for arguments in ["listed.csv"], ["pairs.csv", "--allow-missing"]:
        server.cli("pairs", "delete", loaded, "--all")
        done = server.cli("pairs", "add", loaded, *arguments)
        assert "Added 1 judgement" in done.stdout and "Skipped 1 row" in done.stderr


def test_qrels_are_added_with_their_queries(server, loaded, data):
    Path("qrels").write_text("1 0 5 2\n1 0 6 1\n")
    Path("queries.jsonl").write_text(json.dumps({"id": 1, "vector": [0.5] * data.dimension}))
    server.cli("pairs", "add", loaded, "qrels", "--query-file", "queries.jsonl", "--threshold", 2)
    pairs = [judgement["pair"] for judgement in server.cli_json("pairs", "list", loaded)[0]["judgements"]]
    assert sorted((pair["b"]["id"], pair["similar"], "vector" in pair["a"]) for pair in pairs) == [
        ("5", True, True), ("6", False, True)]
