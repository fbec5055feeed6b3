"""Clients generated from proto/ in Go, Node and Java do the main job, directly and through the shipped balancer.

They fetch their libraries, so pytest runs this file only when it is named. Each program takes ADDRESS KEY COLLECTION.
It stores 200 items whose class is their id's parity, hidden under louder noise; judges 400 pairs; trains and watches
the job; and prints the neighbours of item 0, with the version of the model that found them.
"""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.cluster.balancer import Balancer
from tests.support.system import ROOT, run

KEY = "the-right-key-0123456789"
PROTO = ROOT / "proto"
FILES = sorted(str(path.relative_to(PROTO)) for path in PROTO.rglob("*.proto"))


def build_go(folder):
    run("go", "build", "-o", "bin/", "tool", cwd=folder, timeout=900)
    options = ",".join(["module=client", *(f"M{file}=client/api" for file in FILES)])
    run("protoc", f"-I{PROTO}", "--plugin=bin/protoc-gen-go", "--plugin=bin/protoc-gen-go-grpc",
        f"--go_out={options}:.", f"--go-grpc_out={options}:.", *FILES, cwd=folder)
    run("go", "build", "-o", "bin/", ".", cwd=folder, timeout=900)
    return [folder / "bin/client"]


def build_node(folder):
    run("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=folder, timeout=900)
    shutil.copytree(PROTO, folder / "proto")
    return ["node", folder / "main.js"]


def build_java(folder):
    run("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", cwd=folder, timeout=900)
    [plugin] = folder.glob("lib/protoc-gen-grpc-java*")
    plugin.chmod(0o755)
    run("protoc", f"-I{PROTO}", f"--plugin=protoc-gen-grpc-java={plugin}", "--java_out=.", "--grpc-java_out=.", *FILES,
        cwd=folder)
    run("javac", "-cp", "lib/*", "-d", "classes", *folder.rglob("*.java"), cwd=folder, timeout=900)
    return ["java", "-cp", f"{folder}/classes:{folder}/lib/*", "Main"]


LANGUAGES = {"go": (build_go, ["go"]), "node": (build_node, ["node", "npm"]), "java": (build_java, ["javac", "mvn"])}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_main_job(start_server, tmp_path, language):
    build, tools = LANGUAGES[language]
    if not all(map(shutil.which, tools)):
        pytest.skip(f"needs {' and '.join(tools)}")
    program = build(shutil.copytree(Path(__file__).with_name(language), tmp_path / language))
    server = start_server(env={"NEARBOUND_KEYS": f"admin:{KEY}"}, key=KEY)
    with closing(Balancer.before(server, tmp_path)) as balancer:
        for name, address in ("direct", server.address), ("balanced", balancer.address):
            version, *neighbors = map(int, run(*program, address, KEY, name).stdout.split())
            assert version == 1 and len(neighbors) == 10 and all(id % 2 == 0 for id in neighbors)
            assert server.client.collection(name).count() == 200
            refused = run(*program, address, "a-wrong-key-0123456789", name, check=False)
            assert refused.returncode != 0 and "does not know that API key" in refused.stderr
