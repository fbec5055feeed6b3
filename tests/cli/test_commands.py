"""The client commands against a real server."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

from nearbound import messages
from tests.cli.terminal import on_terminal
from tests.support.manual import examples, run_against


def neighbor_ids(results):
    return [[neighbor["id"] for neighbor in result["neighbors"]] for result in results]


def test_the_main_job(server, loaded, data):
    def search():
        results = server.cli_json("search", loaded, "--file", "queries.npy")
        return {result["model_version"] for result in results}, data.precision(neighbor_ids(results))

    [state] = server.cli_json("describe", loaded)
    assert (state["item_count"], state["unindexed_count"], state["model_version"]) == (1000, 0, 0)
    before = search()
    server.cli("pairs", "add", loaded, "pairs.csv")
    trained = server.cli("train", loaded)
    assert "model 1 went live" in trained.stdout and trained.stderr == ""
    after = search()
    assert (before[0], after[0]) == ({0}, {1}) and after[1] > before[1] + 0.2

    Path("labels.csv").write_text("label\n" + "\n".join(map(str, data.query_labels)))
    [scored] = server.cli_json("evaluate", loaded, "--file", "queries.npy", "--metadata", "labels.csv",
                               "--label-field", "label", "--pairs", "pairs.csv")
    assert scored["evaluation"]["precision_at_k"] == pytest.approx(after[1], abs=0.02)
    assert scored["evaluation"]["auc"] > 0.8

    # The report's recipe is a valid command line. It cannot beat itself, which is no error.
    recipe = re.search(r"^Recipe +(.*)", trained.stdout, re.MULTILINE)[1].split()
    [again] = server.cli_json("train", loaded, *recipe)
    assert (again["state"], again["activated"]) == ("SUCCEEDED", False)
    assert again["report"]["recipe"] == server.cli_json("models", "get", loaded, 1)[0]["report"]["recipe"]

    server.cli("models", "rollback", loaded)
    assert search() == before
    server.cli("models", "activate", loaded, 1)
    assert [model["live"] for model in server.cli_json("models", "list", loaded)[0]["models"]] == [False, True, False]


def test_search_agrees_with_numpy(server, loaded, data):
    distances = np.linalg.norm(data.vectors - data.vectors[7], axis=1)
    nearest = [str(row) for row in np.argsort(distances)]
    vector = ",".join(map(str, data.vectors[7]))
    [by_vector] = server.cli_json("search", loaded, "--vector", vector, "-k", 4, "--exact")
    assert neighbor_ids([by_vector]) == [nearest[:4]]
    assert [neighbor["distance"] for neighbor in by_vector["neighbors"]] == pytest.approx(np.sort(distances)[:4])
    [filtered] = server.cli_json("search", loaded, "--id", 7, "--filter", "label = 2", "--recall", 1)
    assert neighbor_ids([filtered]) == [[id for id in nearest[1:] if data.labels[int(id)] == 2][:10]]
    [compared] = server.cli_json("compare", loaded, 7, 9)
    assert compared["comparisons"][0]["distance"] == pytest.approx(distances[9])

    np.save("many.npy", np.tile(data.vectors, (3, 1))[:2500])
    assert neighbor_ids(server.cli_json("search", loaded, "--file", "many.npy", "-k", 1, "--exact")) == \
        [[str(row % 1000)] for row in range(2500)]


@pytest.fixture
def line(client, name):
    """The name of a collection whose item i lies at i on a line, and has the brand a, a, a, b, b, b and so on."""
    client.create_collection(name, 1).upsert(range(12), np.arange(12)[:, None], {"brand": list("aaabbbcccddd")})
    return name


def test_search_takes_examples_exclusions_offsets_and_groups(server, line):
    def search(*arguments, **options):
        return " ".join(*neighbor_ids(server.cli_json("search", line, *arguments, **options)))

    assert search("--like", 2, "--like", 6, "-k", 1) == "4"
    assert search("--vector", 8, "--like", 2, "--unlike", 3, "-k", 1) == "7"
    assert search("--id", 0, "--exclude", 1, "--exclude", 3, "--offset", 1, "-k", 2) == "4 5"
    assert search("--vector", 0, "--group-by", "brand", "--group-size", 2, "-k", 2) == "0 1 3 4"
    table = server.cli("search", line, "--vector", 0, "--group-by", "brand", "--offset", 1, "-k", 1).stdout
    assert dict(zip(*map(str.split, table.splitlines()))).items() >= {"GROUP": "2", "ID": "3"}.items()

    Path("seen.txt").write_bytes(b"\xef\xbb\xbf0\r\n\r\n2")
    Path("seen.csv").write_text("user,id\nann,0\nann,2\n")
    for file in "seen.txt", "seen.csv", "-":
        assert search("--vector", 0, "--exclude-file", file, "--exclude", 1, "-k", 1, input="0\n2\n") == "3"


def test_a_table_to_exclude_needs_its_ids(refusal, line):
    Path("seen.csv").write_text("user,item\nann,0\n")
    assert re.search("--exclude-file: .*column", refusal("search", line, "--vector", 0, "--exclude-file", "seen.csv"))


def test_classify_prints_the_votes_for_each_query(server, line):
    np.save("queries.npy", [[2.4], [11]])
    arguments = ["classify", line, "--label-field", "brand", "--file", "queries.npy", "-k", 2]
    near, far = server.cli_json(*arguments)
    assert (near["label"], near["confidence"], near["others"][0]["label"]) == ("a", pytest.approx(2 / 3), "b")
    assert (far["label"], far["others"]) == ("d", [])
    assert server.cli(*arguments).stdout.splitlines()[1].split() == ["0", "0", "a", "0.667", "b", "(0.333)"]


def test_an_alias_names_its_collection_until_it_is_deleted(server, refusal, line):
    server.cli("aliases", "set", "cli-live", line)
    assert server.cli("count", "cli-live").stdout == "12\n"
    assert ["cli-live", line] in map(str.split, server.cli("aliases", "list").stdout.splitlines())
    server.cli("aliases", "delete", "cli-live")
    assert "NOT_FOUND" in refusal("count", "cli-live")


def test_fields_are_declared_described_and_forgotten(server, refusal, name):
    server.cli("collections", "create", name, "--dimension", 2, "--metric", "dot", "--vector-columns", "x,y",
               "--field", "dc:date:timestamp", "--field", "sizes:text")
    server.cli("collections", "update", name, "--forget-field", "sizes", "--field", "sizes:integer-list")
    rows = [re.split("  +", row) for row in server.cli("describe", name).stdout.splitlines()]
    assert ["Metric", "dot"] in rows and ["Vector columns", "x, y"] in rows
    assert rows[-2:] == [["dc:date", "timestamp"], ["sizes", "integer-list"]]
    assert "NAME:TYPE" in refusal("collections", "update", name, "--field", "price")
    assert "text, integer, double" in refusal("collections", "update", name, "--field", "price:float")


def test_plain_results_have_the_form_that_protobuf_gives(server, scripted):
    # An id that needs escaping sends its result through protobuf's printer.
    results = [{"neighbors": [{"id": "a", "distance": 0.25, "match_probability": 0}, {"id": last}]} for last in 'b"']
    scripted.script = {"Search": [{"results": [*results, {"model_version": 2}]}]}
    done = server.cli("search", "c", "--id", "a", "--json", "--server", scripted.address)
    plain, escaped, empty = done.stdout.splitlines()
    assert json.loads(plain.replace('"b"', r'"\""')) == json.loads(escaped)
    assert json.loads(empty) == {"model_version": 2, "neighbors": [], "trial_token": ""}


def test_mistakes_get_a_clear_error(server, refusal, loaded):
    for arguments, message in [
        (["search", "absent", "--id", 1], "NOT_FOUND"),
        (["search", loaded, "--id", "absent"], "absent"),
        (["search", loaded, "--vector", "1,2"], "16"),
        (["search", loaded, "--vector", "1,nan"], "NaN"),
        (["search", loaded, "--id", 1, "--vector", "1,2"], "exactly one of"),
        (["search", loaded, "--unlike", 1], "or --like"),
        (["classify", loaded, "--id", 1], "--label-field"),
        (["search", loaded, "--id", 1, "-k", 0], "INVALID_ARGUMENT"),
        (["search", loaded, "--id", 1, "-k", "1.5"], "whole number"),
        (["search", loaded, "--id", b"\xff".decode(errors="surrogateescape")], "UTF-8"),
        (["delete", loaded, 1, "absent"], "absent"),
        (["delete", loaded], "INVALID_ARGUMENT"),
        (["train", loaded], "FAILED_PRECONDITION"),
        (["train", loaded, "--loss", "hinge"], "n-pair"),
        (["models", "activate", loaded, 9], "NOT_FOUND"),
        (["models", "list", loaded, 9], "no model 9"),
        (["pairs"], "nearbound pairs --help"),
        (["describe", loaded, "--jsno"], "--jsno"),
    ]:
        assert message in refusal(*arguments), arguments
    assert server.cli("count", loaded).stdout == "1000\n"


def test_train_takes_every_option_and_fails_with_its_job(server, refusal, scripted):
    described = server.cli("train", "--help").stdout
    for field in messages.TrainingOptions.DESCRIPTOR.fields:
        assert f"--{field.name.replace('_', '-')} " in described
    assert "The sigmoid if unset" in described
    scripted.script = {"Train": [{"id": 4}], "WatchJob": [{"id": 4, "state": "FAILED", "error": "no room"}]}
    assert "job 4 failed: no room" in refusal("train", "c", "--server", scripted.address, "--force", "--p", 1,
                                              "--steps", 0, "--restriction", "soft-sign", "--no-normalize",
                                              "--omega", 0.5)
    [request] = scripted.requests["Train"]
    assert request.force and request.options == messages.TrainingOptions(
        p=1, steps=0, restriction="RESTRICTION_SOFT_SIGN", normalize=False, omega=0.5)


def test_suggested_pairs_come_back_with_their_provenance(server, refusal, loaded):
    server.cli("pairs", "suggest", loaded, "todo.csv", "--count", 20)
    assert "exists" in refusal("pairs", "suggest", loaded, "todo.csv")
    assert "no labels" in refusal("pairs", "add", loaded, "todo.csv")
    with open("todo.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows[:15]:
        row["similar"] = "yes" if row["a.label"] == row["b.label"] else "No"
    with open("todo.csv", "w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    added = server.cli("pairs", "add", loaded, "todo.csv")
    assert "Added 15" in added.stdout and "Skipped 5" in added.stderr
    [listed] = server.cli_json("pairs", "list", loaded)
    assert [(each["source"], each["model_version"]) for each in listed["judgements"]] == [("SUGGESTED", 0)] * 15


def test_listed_judgements_can_be_added_again(server, loaded, data):
    server.cli("triplets", "add", loaded, "-", input="anchor,nearer,farther\n1,2,3\n")
    server.cli("pairs", "add", loaded, "-", input=json.dumps({"a": data.queries[0].tolist(), "b": 4, "similar": False}))
    listings = {kind: server.cli(kind, "list", loaded).stdout for kind in ("pairs", "triplets")}
    for kind, listing in listings.items():
        [row] = csv.DictReader(listing.splitlines())
        server.cli(kind, "delete", loaded, row["id"])
        assert server.cli_json("describe", loaded)[0]["judgement_count"] == 1
        server.cli(kind, "add", loaded, "-", input=listing)
        [again] = csv.DictReader(server.cli(kind, "list", loaded).stdout.splitlines())
        assert again | {"time": row["time"]} == row


def test_a_matrix_becomes_a_model(server, loaded, data):
    matrix = np.random.default_rng(1).normal(size=(16, 3))
    np.save("matrix.npy", matrix)
    server.cli("models", "import", loaded, "matrix.npy")
    server.cli("models", "export", loaded, "model.safetensors", "--model", 1)
    assert server.cli_json("models", "import", loaded, "model.safetensors")[0]["version"] == 2
    server.cli("models", "activate", loaded, 2)
    assert [model["live"] for model in server.cli_json("models", "list", loaded, 2)[0]["models"]] == [True]
    server.cli("models", "delete", loaded, 1)
    server.cli("embed", loaded, "--file", "queries.npy", "--output", "embedded.npy")
    np.testing.assert_allclose(np.load("embedded.npy"), data.queries @ matrix, atol=1e-4)


def test_backup_and_restore(server, refusal, loaded):
    before = server.cli("export", loaded, "-").stdout
    server.cli("backup", loaded, "saved")
    server.cli("collections", "delete", loaded)
    Path("cut").write_bytes(Path("saved").read_bytes()[:-9])
    assert "INVALID_ARGUMENT" in refusal("restore", loaded, "cut")
    assert "NOT_FOUND" in refusal("backup", loaded, "saved")
    server.cli("restore", loaded, "saved")
    assert server.cli("export", loaded, "-").stdout == before


def test_automatic_training_is_changed_only_when_asked(server, refusal, name):
    server.cli("collections", "create", name, "--dimension", 4, "--auto-train", 50, "--head", "linear")
    assert "need --auto-train" in refusal("collections", "create", "other", "--dimension", 4, "--head", "diagonal")
    setting = server.cli_json("collections", "update", name)[0]["auto_training"]
    assert (setting["after_judgements"], setting["options"]["head"]) == (50, "HEAD_LINEAR")


def test_bench_measures_recall_against_exact_search(server, scripted):
    def answer(request):
        distances = [1, 2, 2, 3] if request.exact else [1, 2, 3, 4]
        return {"results": [{"neighbors": [{"distance": each} for each in distances]}] * len(request.queries)}

    scripted.script = {"GetCollection": [{"dimension": 2}], "Search": [answer]}
    np.save("queries.npy", np.ones((5, 2)))
    [figures] = server.cli_json("bench", "c", "--file", "queries.npy", "--server", scripted.address, "--seconds", 0.05,
                                "--batch-size", 3, "--concurrency", 2)
    assert (figures["recall"], figures["query_count"]) == (0.75, 5)
    assert [len(request.queries) for request in scripted.requests["Search"][2:]] == [3] * figures["call_count"]
    assert 0 < figures["latency_ms"]["p50"] <= figures["latency_ms"]["p99"] <= figures["latency_ms"]["max"]


def test_users_text_cannot_steer_a_terminal(server, name):
    attack = "\x1b]0;x\x07\x9b2J"
    Path("items.jsonl").write_text("".join(
        json.dumps({"id": attack + str(row), "vector": [row], attack: attack}) + "\n" for row in range(30)))
    env = {"NEARBOUND_SERVER": server.address}
    assert "checking" not in server.cli("import", name, "items.jsonl").stderr
    assert "] " in on_terminal("import", name, "items.jsonl", env=env)
    for command in (["search", name, "--vector", "0", "--include-metadata"], ["list", name],
                    ["search", name, "--vector", "0", "--json"], ["export", name, "-", "--format", "csv"],
                    ["pairs", "suggest", name]):
        shown = on_terminal(*command, env=env)
        assert "]0;x" in shown and not set(shown) & set("\x1b\x07\x9b"), command
    assert "\x1b" not in server.cli("get", name, attack, check=False).stderr


@pytest.mark.parametrize("page", ["command-line.md", "files.md"])
def test_the_manuals_examples(start_server, data, tmp_path, page):
    data.save(tmp_path)
    np.save("matrix.npy", np.eye(16)[:, :4])
    Path("queries.csv").write_text("label\n" + "\n".join(map(str, data.query_labels)))
    run_against(start_server(), "".join(examples(f"docs/{page}", "sh")))


def test_an_update_changes_only_the_settings_that_it_names(server, collection):
    name = collection.name

    def update(*arguments):
        setting = server.cli_json("collections", "update", name, *arguments)[0]["auto_training"]
        return setting["after_judgements"], setting["label_field"], setting["options"].get("steps"), \
            setting["options"].get("p")

    assert update("--auto-train", 50, "--label-field", "kind", "--steps", 7) == (50, "kind", 7, None)
    assert update("--auto-train", 100) == (100, "kind", 7, None)
    assert update("--p", 1) == (100, "kind", 7, 1)
    assert update() == (100, "kind", 7, 1)
    assert update("--unpin", "--p", 2) == (100, "kind", None, 2)
    assert update("--label-field", "") == (100, "", None, 2)
    for seed in 5, 0:
        update("--seed", seed)
        assert collection.describe().auto_training.options.seed == seed


def test_the_list_of_models_scores_them_on_one_set_beside_their_verdicts(server, collection, data):
    name = data.load(collection, pairs=False).name
    assert "SCORE" not in server.cli("models", "list", name).stdout
    collection.judgements.add_pairs(data.pairs)
    for _ in range(2):
        server.cli("train", name, "--steps", 200, check=False)

    rows = server.cli("models", "list", name).stdout.splitlines()
    base, first, second = (re.search(r"[\d.]+%", row)[0] for row in rows[1:4])
    assert float(first[:-1]) == pytest.approx(float(second[:-1]), abs=1) and base not in (first, second)
    assert " better " in rows[2] and " not-" in rows[3] and "the same" in rows[-1]
    assert "%" not in server.cli("models", "list", name, "--no-scores").stdout
    scored = server.cli_json("models", "score", name, 2, 0)[0]["models"]
    assert [(model["version"], f"{model['score']['value']:.1%}") for model in scored] == [(2, second), (0, base)]
