"""The console in headless Chromium, against a real server."""

import base64
import datetime

from selenium.webdriver import Keys

from tests.support.system import wait_until

MARKUP = '<img src=x onerror="document.title=1"></td><b>bold</b> &amp; #?/%'
SQUARE = "data:image/svg+xml;base64," + base64.b64encode(
    b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect width="9" height="9" fill="teal"/></svg>'
).decode()


def suggested_judgements(collection):
    return {frozenset((judgement.pair.a.id, judgement.pair.b.id)): judgement.pair.similar
            for judgement in collection.judgements.list() if judgement.source == judgement.SUGGESTED}


def results(console, version):
    console.expect(f"[data-model='{version}'] .id")
    return console.read(f"[data-model='{version}'] .id")


def test_label_train_compare_and_roll_back(console, start_server, data):
    server = start_server()
    console.open(server)
    console.expect(".empty", "No collections yet")
    collection = data.create(server.client)
    console.expect("td", "1,000")
    console.screenshot("collections")
    console.click("a.name")

    console.click("#tab-label")
    answers = {}
    for turn in range(30):  # More than one batch of suggestions.
        console.expect(".pair")
        a, b = console.read(".pair .id")
        answers[frozenset((a, b))] = similar = bool(data.labels[int(a)] == data.labels[int(b)])
        console.press([("n", "y"), (Keys.LEFT, Keys.RIGHT)][turn % 2][similar])
    assert len(answers) == 30 and suggested_judgements(collection) == answers
    console.screenshot("label")

    console.click("#tab-train")
    console.click("#train")
    console.expect("#job-state", "Went live")
    console.expect("#live-model", "Model 1")
    console.screenshot("train")

    console.click("#see-report")
    console.expect("h2", "Report on model 1")
    assert len(console.read("canvas[role=img]")) >= 4
    console.screenshot("report")
    console.browser.execute_script("document.querySelector('.grid').scrollIntoView()")
    console.screenshot("plots")

    console.click("#tab-search")
    console.type("#q", "7\n")
    trained = collection.search(ids=["7"]).ids[0].tolist()
    assert results(console, 1) == trained
    raw = results(console, 0)
    matches = [sum(data.labels[int(id)] == data.labels[7] for id in ids) for ids in (raw, trained)]
    assert console.read(".tally strong") == [f"{count} of 10" for count in matches]
    assert matches[0] < matches[1]
    console.screenshot("compare")

    console.click("#tab-models")
    for model in collection.models.score().models:
        console.expect(f"#score-{model.version}", f"{model.score.value:.1%}")
    console.click("#roll-back")
    console.click("dialog button[type=button]")
    assert collection.describe().model_version == 1
    console.click("#roll-back")
    console.click("dialog .primary")
    console.expect("#live-model", "Model 0")
    assert collection.search(ids=["7"]).ids[0].tolist() == raw

    console.click("#activate-1")
    console.click("dialog .primary")
    console.expect("#live-model", "Model 1")


def test_undo_deletes_answers_and_skip_stores_none(console, server, collection, data):
    data.load(collection, pairs=False)
    console.open(server, collection.name, "/label")
    console.expect(".pair")
    first = console.read(".pair .id")
    for key in "y", "s", "n", Keys.LEFT:
        console.press(key)
    assert sorted(suggested_judgements(collection).values()) == [False, False, True]
    for key in "zzzzz":
        console.press(key)
    assert suggested_judgements(collection) == {}
    assert console.read(".pair .id") == first
    console.click("#dissimilar")
    console.settle()
    assert suggested_judgements(collection) == {frozenset(first): False}


def test_search_by_vector_with_a_filter_and_judge_a_result(console, server, collection, data):
    data.load(collection, pairs=False)
    console.open(server, collection.name, "?by=vector")
    console.type("#filter", "label = 2")
    console.type("#q", f"{data.queries[0].tolist()}\n")
    expected = collection.search(data.queries[:1], filter="label = 2").ids[0].tolist()
    assert results(console, 0) == expected

    console.click(".feedback button")
    console.expect(".feedback [aria-pressed=true]")
    judgement, = collection.judgements.list()
    assert (judgement.pair.b.id, judgement.pair.similar) == (expected[0], True)
    assert judgement.source == judgement.SEARCH_FEEDBACK

    console.type("#q", "1, two\n")
    console.expect("[role=alert]", 'Value 2 of the vector, "two", is not a number')


def test_users_text_stays_text_and_only_inline_pictures_load(console, start_server):
    server = start_server()
    link = f"{server.url}/icon.svg"
    server.client.create_collection(MARKUP, 2).upsert(
        [MARKUP, "b"], [[0, 0], [1, 1]], [{"text": MARKUP, MARKUP: MARKUP, "thumbnail": SQUARE}, {"thumbnail": link}])
    console.open(server)
    console.click("a.name")
    console.expect("h1", MARKUP)
    console.click(".item a")
    assert results(console, 0) == ["b"]
    assert console.read(".query :is(.id, .text, bdi)") == [MARKUP] * 3
    assert console.read("main img", "src") == [SQUARE]
    wait_until(lambda: console.read("main img", "naturalWidth") == [9])
    assert console.read("main b") == []
    console.screenshot("text")


def test_every_kind_of_value_is_shown_exactly(console, start_server):
    server = start_server()
    fields = {"big": 2**63 - 1, "digits": 'a ":9007199254740993\\', "no": False, "price": 0.1234567890123456,
              "small": -2**53 - 1, "tags": ["a", "b"], "when": datetime.date(2024, 3, 1), "wide": [2**53 + 1, 2]}
    server.client.create_collection("kinds", 2, metric="dot").upsert(["a", "b"], [[0, 1], [1, 3]], [fields, {}])
    console.open(server, "kinds")
    console.expect(".item bdi")
    assert console.read(".item bdi") == [
        "9223372036854775807", fields["digits"], "false", "0.1234567890123456", "-9007199254740993", "a, b",
        "2024-03-01", "9007199254740993, 2"]
    console.click(".item a")
    console.expect(".score [title='Negative dot product']", "-3.00")


def test_vectors_are_drawn_in_grey_on_request(console, start_server):
    server = start_server()
    server.client.create_collection("pictures", 4).upsert(["a"], [[0, 1, 0.2, 0]])
    console.open(server, "pictures", "?images=1")
    console.expect("canvas.picture")
    pixels = console.browser.execute_script(
        "return [...document.querySelector('canvas').getContext('2d').getImageData(0, 0, 2, 2).data]")
    assert pixels[::4] == [0, 255, 51, 0]
    console.click("#images")
    wait_until(lambda: console.read(".item") and not console.read("canvas"))


def test_a_key_is_asked_for_and_a_refused_answer_is_not_lost(console, start_server, data):
    keys = {role: f"{role}-0123456789abcdef0123456789" for role in ("read", "admin")}
    server = start_server(env={"NEARBOUND_KEYS": f"read:{keys['read']},admin:{keys['admin']}"}, key=keys["admin"])
    data.create(server.client, pairs=False)
    console.open(server, "items", "/label")
    console.type("#api-key", "wrong\n")
    console.expect("dialog [role=alert]", "does not know that key")
    console.screenshot("key")
    console.type("#api-key", keys["read"] + "\n")
    console.expect(".pair")
    pair = console.read(".pair .id")
    console.press("y")
    console.expect("[role=alert]", "write")
    assert console.read(".pair .id") == pair


def test_a_job_is_followed_across_a_restart_and_cancelled(console, start_server, data):
    server = start_server("--role", "serve")  # Runs no jobs, so this one stays queued.
    data.create(server.client)
    console.open(server, "items", "/train")
    console.click("#train")
    console.expect("#job-state", "Queued")
    console.screenshot("progress")
    server.stop()
    console.expect(".notice.warn", "out of date")
    server.start()
    console.click("#cancel")
    console.expect("#job-state", "Cancelled")

    console.open(server, "absent")
    console.expect(".empty", "absent")
