"""Runs the examples of docs/http.md in order, and compares what they print with the page."""

import json
import re

from tests.support.system import ROOT, run


def test_the_examples_print_what_the_page_shows(start_server, tmp_path):
    server = start_server()
    page = (ROOT / "docs/http.md").read_text()
    examples = re.findall(r"```sh\n(.*?)```(?:\n\n```json\n(.*?)```)?", page, re.DOTALL)
    assert examples
    for script, shown in examples:
        script = script.replace("localhost:7701", server.http_address)
        printed = run("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path).stdout
        if shown:
            assert json.loads(printed) == json.loads(shown), script
        else:
            assert printed and '"code"' not in printed, script
