import re

from tests.support.system import ROOT, run

PACKAGE = ROOT / "client/python"


def generated_files(folder):
    return {path.name: path.read_text() for pattern in ("v1/*_pb2.py*", "messages.py")
            for path in (folder / "nearbound").glob(pattern)}


def test_generated_code_matches_the_proto_files(tmp_path):
    run(PACKAGE / "generate.sh", tmp_path)
    fresh, committed = generated_files(tmp_path), generated_files(PACKAGE)
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert fresh and not stale, "run client/python/generate.sh"


def test_version_is_the_servers():
    version = re.search(r"project\(nearbound VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert f'\nversion = "{version}"\n' in (PACKAGE / "pyproject.toml").read_text()
