"""The commands for clicks, judges and trials, against a real server."""

import csv
import json
import re
from pathlib import Path

import pytest

from tests.python.trials import (
    import_better_model, judge_too_few_queries, same_class, wait_for_interleaving, wait_for_winner)

GOOD = {"id": "5", "shown": ["7", "3"], "clicked": ["3"]}


def lines(*searches):
    return "".join(json.dumps(search) + "\n" for search in searches)


def rows(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture
def items(collection, data):
    return data.load(collection, pairs=False)


def test_feedback_is_added_counted_and_cleared(server, items, data):
    Path("clicks.jsonl").write_text(lines(
        {"vector": data.queries[0].tolist(), "shown": ["7"], "user": "kim"}, GOOD,
        {"id": 5, "vector": None, "shown": [7, "3"], "clicked": ["7", 3], "model_version": 0, "trial_token": None},
        {"id": "5", "shown": [], "clicked": []}))
    added = server.cli("feedback", "add", items.name, "clicks.jsonl")
    assert (added.stdout, added.stderr) == ("Added 3 searches.\n", "Skipped 1 search that showed nothing.\n")
    described = server.cli("describe", items.name).stdout
    assert re.search(r"Feedback +3 searches\nNew since training +2 ", described)
    assert server.cli("feedback", "clear", items.name).stdout == "Deleted 3 searches.\n"


def test_a_fault_names_its_line_and_adds_nothing(refusal, collection):
    for change, cause in [
        ({"id": None}, "neither id nor vector"),
        ({"vector": [1] * 16}, "both id and vector"),
        ({"id": None, "vector": [1, 2]}, "16"),
        ({"id": 5.0}, "a string or a whole number"),
        ({"shown": None}, "shown is missing"),
        ({"shown": [7.0, 3]}, 'in shown: the id "7.0"'),
        ({"shown": ["3", ""]}, "0 bytes"),
        ({"shown": ["3", 3]}, "twice"),
        ({"shown": list(range(101))}, "101 ids"),
        ({"clicked": "3"}, "give a list of ids"),
        ({"clicked": [1]}, "not in shown"),
        ({"model_version": "new"}, "not a model's number"),
        ({"trial_token": "mine"}, "trial_token"),
    ]:
        Path("bad.jsonl").write_text(lines(GOOD, GOOD | change))
        message = refusal("feedback", "add", collection.name, "bad.jsonl")
        assert "bad.jsonl, line 2" in message and cause in message and "nothing was added" in message
    for text, cause in [("id,shown\n1,2\n", "not JSON Lines"), ("[]", "no search"),
                        (lines({"id": 1, "shown": [2], "clicks": [2]}), "has the member clicked")]:
        assert cause in refusal("feedback", "add", collection.name, "-", input=text)
    assert collection.describe().feedback_count == 0


def test_a_failure_in_a_later_batch_says_where_to_go_on(refusal, collection):
    long = {"id": 1, "shown": list(range(100)), "clicked": []}
    Path("long.jsonl").write_text(lines(long) * 10_000 + lines(GOOD | {"trial_token": "mine"}))
    message = refusal("feedback", "add", collection.name, "long.jsonl")
    added = collection.describe().feedback_count
    assert "long.jsonl, line 10001: the search has a trial_token" in message
    assert f"the first {added} searches were added, so go on from long.jsonl, line {added + 1}" in message


def test_judges_are_listed_and_come_back(server, refusal, items):
    def listed(*options):
        return sorted((row["a"], row["judge"], row["void"])
                      for row in rows(server.cli("pairs", "list", items.name, *options).stdout))

    server.cli("pairs", "add", items.name, "-", "--judge", "kim", input="a,b,similar,Judge\n1,2,1,=lee\n1,2,0,\n")
    server.cli("pairs", "add", items.name, "-", input="3,4,1\n")
    listing = server.cli("pairs", "list", items.name).stdout
    assert all(row["time"].endswith("Z") for row in rows(listing))
    items.judgements.clear()
    server.cli("pairs", "add", items.name, "-", input=listing)
    assert sorted(each.judge for each in items.judgements.list()) == ["", "=lee", "kim"]

    items.delete(4)
    assert listed("--query", 1) == [("1", "'=lee", "0"), ("1", "kim", "0")]
    assert listed("--query", 1, "--judge", "kim") == [("1", "kim", "0")]
    assert listed("--judge", "") == [("3", "", "1")]
    assert "3 (1 void)" in server.cli("describe", items.name).stdout
    too_long = "a,b,similar,judge\n1,2,1," + "x" * 129
    assert "line 2: the judge" in refusal("pairs", "add", items.name, "-", input=too_long)


def test_a_trial_is_started_shown_and_stopped(server, refusal, items, data):
    name = items.name
    assert server.cli("trials", "show", name).stdout == "There has been no trial.\n"
    assert "no running trial" in refusal("trials", "stop", name)
    assert "Nothing was interleaved" in server.cli("search", name, "--id", 1, "--interleave").stderr
    import_better_model(items, data)
    for command in ["trials", "start", name, 1], ["trials", "show", name], ["describe", name], \
            ["models", "get", name, 1]:
        assert "Model 1 is on trial against model 0" in server.cli(*command).stdout
    assert "running against 0 (0 to 0)" in server.cli("models", "list", name, "--no-scores").stdout
    ordinary = server.cli("pairs", "suggest", name, "--count", 4, "--ignore-trial")
    assert ordinary.stderr == "" and [row["model_version"] for row in rows(ordinary.stdout)] == ["0"] * 4
    assert re.search(r"Trial +stopped", server.cli("trials", "stop", name).stdout)
    assert server.cli_json("trials", "show", name)[0]["state"] == "STOPPED"


def test_a_file_of_suggestions_settles_a_trial(server, items, data):
    items.trials.start(import_better_model(items, data))
    suggested = server.cli("pairs", "suggest", items.name, "--count", 200)
    assert "for the running trial" in suggested.stderr
    pairs = [row | {"similar": same_class(data, row["a"], row["b"])} for row in rows(suggested.stdout)]
    with open("answers.csv", "w", newline="") as file:
        csv.writer(file).writerows([pairs[0], *(row.values() for row in pairs)])
    server.cli("pairs", "add", items.name, "answers.csv")

    tally = items.trials.get().judged
    for command in ["jobs", "watch", items.name, 1], ["models", "get", items.name]:
        assert f"{tally.wins} won, {tally.losses} lost, {tally.ties} tied" in server.cli(*command).stdout
    assert re.search(r"succeeded +trial .* model 1 won its trial and went live",
                     server.cli("jobs", "list", items.name).stdout)


def test_clicks_on_interleaved_searches_settle_a_trial(server, items, data, tmp_path):
    items.trials.start(import_better_model(items, data))
    wait_for_interleaving(items)
    table = server.cli("search", items.name, "--id", 1, "--interleave")
    assert "TRIAL TOKEN" in table.stdout and table.stderr == ""

    data.save(tmp_path)
    results = server.cli_json("search", items.name, "--file", "queries.npy", "--interleave")
    searches = []
    for vector, label, result in zip(data.queries.tolist(), data.query_labels, results):
        shown = [neighbor["id"] for neighbor in result["neighbors"]]
        searches.append({"vector": vector, "shown": shown, "trial_token": result["trial_token"],
                         "clicked": [id for id in shown if data.labels[int(id)] == label]})
    added = server.cli("feedback", "add", items.name, "-", input=lines(*searches))
    assert added.stdout == "Added 100 searches; the trial counted 100.\n"
    assert wait_for_winner(items).activated


def test_train_says_that_its_model_went_on_trial(server, items, data):
    judge_too_few_queries(items, data)
    trained = server.cli("train", items.name, "--steps", 50).stdout
    assert "model 1 went on trial" in trained and "nearbound trials show" in trained
    assert "model 1 went on trial" in server.cli("jobs", "list", items.name).stdout
