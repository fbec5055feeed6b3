"""The examples in the manual."""

import re

from tests.support.system import ROOT, run


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found
    return found


def run_shell(script, *arguments, **options):
    """Stops at the first command that fails."""
    return run("bash", "-euo", "pipefail", "-c", script, *arguments, **options)


def run_against(server, script, **options):
    return run_shell(f'nearbound() {{ "$0" "$@"; }}\n{script}', *server.program,
                     env={"NEARBOUND_SERVER": server.address}, **options)
