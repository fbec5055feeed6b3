"""Runs the examples of the README and of the pages that belong to no one interface, and follows every link."""

import re

import numpy as np
import pytest

from tests.support.manual import examples, run_against
from tests.support.system import ROOT


@pytest.mark.parametrize("pages", [["docs/tutorial.md"], ["README.md", "docs/operations.md"]], ids=str)
def test_the_shell_examples_work(start_server, data, tmp_path, pages):
    server = start_server()
    # ./run is what runs this test.
    script = "".join(each for page in pages for each in examples(page, "sh") if not each.startswith("./run"))
    run_against(server, script, cwd=data.save(tmp_path))
    assert all(len(list(server.client.collection(each.name).models.list())) == 2
               for each in server.client.list_collections())
    if "docs/operations.md" in pages:
        key = (tmp_path / "keys").read_text().split()[1].removeprefix("read:")
        assert start_server("--keys-file", tmp_path / "keys", key=key).client.list_collections() == []


@pytest.mark.parametrize("localize", [False, True])
@pytest.mark.parametrize("head", ["diagonal", "linear", "residual"])
def test_the_numpy_reader_embeds_as_the_server_does(client, data, tmp_path, monkeypatch, head, localize):
    monkeypatch.chdir(tmp_path)
    collection = data.load(client.create_collection(f"manual-{head}-{localize}", data.dimension, metric="cosine"))
    collection.train(options={"steps": 30, "head": head, "localize": localize}, force=True)
    collection.models.export_file("model.safetensors")
    names = {}
    exec(*examples("docs/concepts.md", "python"), names)
    assert ("region" in names["model"]) == localize
    np.testing.assert_allclose(names["embed"](data.vectors), collection.embed(data.vectors).vectors, atol=1e-4)


def test_the_examples_with_text_work(start_server, tmp_path):
    server = start_server()
    run_against(server, "".join(examples("docs/text.md", "sh")), cwd=tmp_path)
    assert server.client.collection("catalogue").describe().text.language == "none"


def test_the_declarations_of_fields_work(start_server):
    server = start_server()
    run_against(server, *examples("docs/fields.md", "sh"))
    assert server.client.collection("shop").fields() == {"size": ["text", "integer"]}


def test_the_filters_and_the_json_line_are_accepted(server, client, tmp_path):
    (tmp_path / "items.jsonl").write_text(examples("docs/files.md", "json")[0])
    server.cli("import", "manual-filters", tmp_path / "items.jsonl")
    collection = client.collection("manual-filters")
    collection.upsert(["sale"], [[1, 2]], [{"brand": "acme", "price": 12, "tags": ["sale"]}])
    collection.declare_fields({"discontinued": "bool", "new": "bool", "sold": "timestamp", "size": "integer",
                               "year": "integer", "sizes": "integer_list"})
    assert collection.items(*examples("docs/fields.md", "sql")).ids.tolist() == ["sale"]
    rows = re.findall(r"^\|.*\| (`.*`) \|$", (ROOT / "docs/fields.md").read_text().partition("## Filters")[2], re.M)
    counts = {text: collection.count(text) for text in re.findall(r"`(.*?)`", "".join(rows))}
    assert len(counts) > 10 and counts["'red' IN tags"] == counts["price IS NULL"] == 1


def test_every_script_that_the_manual_names_exists():
    text = "".join(page.read_text() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    scripts = set(re.findall(r"\b(?:bench|client|tests)/[\w/]+\.(?:py|sh)\b", text))
    assert scripts and [script for script in scripts if not (ROOT / script).exists()] == []


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or anchor not in ["", *anchors]:
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
