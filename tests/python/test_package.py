"""The package as pip installs it. Its dependencies are the system's, so nothing is downloaded."""

import shutil
import sys

import pytest

from tests.support.system import ROOT, run

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


@pytest.fixture
def checkout(tmp_path):
    """A copy, since pip builds inside the source folder."""
    shutil.copytree(ROOT / "client/python", tmp_path / "repository/client/python")
    return tmp_path / "repository"


def wheel(checkout):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", checkout, checkout / "client/python")
    return next(checkout.glob("nearbound-*-py3-none-any.whl"))


def git_url(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in ["init"], ["add", "."], ["commit", "-m", "Add the client"]:
        run(*git, *command)
    return f"git+{checkout.as_uri()}#subdirectory=client/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_package_is_typed_and_reaches_a_server(source, checkout, tmp_path, server):
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--target", site, source(checkout))
    assert (site / "nearbound/py.typed").exists() and (site / "nearbound/v1/items_pb2.pyi").exists()

    # None in sys.modules makes an import fail, which shows that pandas is optional.
    script = ("import sys; sys.modules['pandas'] = None; import nearbound;"
              "print(nearbound.__file__, nearbound.Client().ready())")
    printed = run(sys.executable, "-c", script, cwd=tmp_path,
                  env={"PYTHONPATH": site, "NEARBOUND_SERVER": server.address}).stdout
    assert printed == f"{site}/nearbound/__init__.py True\n"
