"""Runs the examples of the README and of the pages that belong to no one interface, and follows every link."""

import re

import numpy as np
import pytest

from tests.support.system import ROOT, run


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    # ./run is what runs this test.
    found = [example for example in found if not example.startswith("./run")]
    assert found
    return "".join(found)


@pytest.mark.parametrize("pages", [["docs/tutorial.md"], ["README.md", "docs/operations.md"]], ids=str)
def test_the_shell_examples_work(start_server, data, tmp_path, pages):
    server = start_server()
    script = "".join(examples(page, "sh") for page in pages)
    run("bash", "-euo", "pipefail", "-c", f'nearbound() {{ "$0" "$@"; }}\n{script}', *server.program,
        env={"NEARBOUND_SERVER": server.address}, cwd=data.save(tmp_path))
    assert all(len(list(server.client.collection(each.name).models.list())) == 2
               for each in server.client.list_collections())
    if "docs/operations.md" in pages:
        key = (tmp_path / "keys").read_text().split()[1].removeprefix("read:")
        assert start_server("--keys-file", tmp_path / "keys", key=key).client.list_collections() == []


@pytest.mark.parametrize("head", ["diagonal", "linear", "residual"])
def test_the_numpy_reader_embeds_as_the_server_does(client, data, tmp_path, monkeypatch, head):
    monkeypatch.chdir(tmp_path)
    collection = data.load(client.create_collection(f"manual-{head}", data.dimension, metric="cosine"))
    collection.train(options={"steps": 30, "head": head}, force=True)
    collection.models.export_file("model.safetensors")
    names = {}
    exec(examples("docs/concepts.md", "python"), names)
    np.testing.assert_allclose(names["embed"](data.queries), collection.embed(data.queries).vectors, atol=1e-4)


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
