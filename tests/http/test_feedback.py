"""Clicks and trials as JSON."""

from tests.python.trials import import_better_model, wait_for_interleaving


def test_a_token_goes_from_a_search_to_its_trial(http, collection, data):
    name = data.load(collection, pairs=False).name
    trial = http.call("StartTrial", collection=name, version=import_better_model(collection, data))
    assert trial["state"] == "RUNNING"
    wait_for_interleaving(collection)
    query = {"vector": data.queries[0].tolist()}
    [result] = http.call("Search", collection=name, queries=[query], interleave=True)["results"]
    shown = [neighbor["id"] for neighbor in result["neighbors"]]
    search = {"query": query, "shown": shown, "clicked": shown[:1], "trial_token": result["trial_token"]}
    assert http.call("AddFeedback", collection=name, feedback=[search])["trial_count"] == 1
    stopped = http.call("StopTrial", collection=name)
    assert stopped["id"] == trial["id"] and sum(stopped["clicked"].values()) == 1
    assert http.post("StopTrial", {"collection": name}).failure == (400, "FAILED_PRECONDITION")
    assert http.call("DeleteFeedback", collection=name)["deleted_count"] == 1
