"""What `cmake --install` and the Debian packages put on a machine."""

import pytest

from tests.support.system import BINARY, ROOT, run

BUILD = BINARY.parent

pytestmark = pytest.mark.skipif(not (BUILD / "CPackConfig.cmake").exists(), reason="needs the program's build folder")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return {path.name.partition("_")[0]: path for path in folder.glob("*.deb")}


@pytest.fixture(scope="module")
def prefix(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    for package in packages.values():
        run("dpkg-deb", "--extract", package, folder)
    return folder / "usr"


def test_the_program_needs_libraries_but_no_development_packages(packages):
    needs = run("dpkg-deb", "--field", packages["nearbound"], "Depends").stdout
    assert "libpq5" in needs and "-dev" not in needs


def test_cmake_installs_the_same_files_as_the_packages(prefix, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path)
    installed, packaged = ({path.relative_to(root) for path in root.rglob("*")} for root in (tmp_path, prefix))
    assert installed == packaged
    assert not [path for path in tmp_path.rglob("*.cmake") if str(ROOT) in path.read_text()]


def test_the_packaged_program_runs_the_main_job(prefix, start_server, data, tmp_path):
    server = start_server(program=[prefix / "bin/nearbound"])
    data.save(tmp_path)

    def precision():
        results = server.cli_json("search", "items", "--file", "queries.npy", cwd=tmp_path)
        return data.precision([[neighbor["id"] for neighbor in result["neighbors"]] for result in results])

    server.cli("import", "items", "items.npy", cwd=tmp_path)
    before = precision()
    server.cli("pairs", "add", "items", "pairs.csv", cwd=tmp_path)
    server.cli("train", "items", cwd=tmp_path)
    assert precision() > before + 0.3


def test_another_project_finds_and_uses_the_client(prefix, server, collection, data, tmp_path):
    run("cmake", "-S", ROOT / "tests/packaging/consumer", "-B", tmp_path, "-G", "Ninja",
        f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    expected = data.load(collection, pairs=False).search(ids=7).ids[0].tolist()
    assert run(tmp_path / "consumer", server.address, collection.name, 7).stdout.split() == expected
