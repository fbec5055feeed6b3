"""The main job on text, against llama.cpp's server with all-MiniLM-L6-v2.

It fetches both, so pytest runs this file only when it is named.
"""

import shutil
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
from nearbound import InvalidArgumentError, Texts

from tests.server.helpers import fails
from tests.support.system import free_port, run, wait_until

THINGS = {"sofa": "couch", "laptop": "notebook computer", "sneakers": "running shoes", "kettle": "water boiler",
          "bicycle": "bike", "fridge": "refrigerator", "television": "TV set", "rug": "carpet"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    folder = tmp_path_factory.mktemp("llama")
    run("micromamba", "create", "--yes", "--prefix", folder / "env", "-c", "conda-forge", "llama.cpp=*=cpu*",
        timeout=900)
    run(sys.executable, "-m", "pip", "install", "--target", folder / "python", "gguf", "huggingface_hub", "safetensors",
        timeout=900)
    run(sys.executable, Path(__file__).with_name("to_gguf.py"), "sentence-transformers/all-MiniLM-L6-v2",
        folder / "model.gguf", env={"PYTHONPATH": folder / "python"}, timeout=900)
    port = free_port()
    process = subprocess.Popen([folder / "env/bin/llama-server", "--model", folder / "model.gguf", "--embeddings",
                                "--host", "127.0.0.1", "--port", str(port), "--threads", "1"],
                               stderr=subprocess.DEVNULL)

    def healthy():
        assert process.poll() is None
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200

    try:
        wait_until(healthy)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def test_the_main_job(start_server, url, tmp_path):
    server = start_server("--embedder", f"minilm={url}#all-MiniLM-L6-v2")
    rows = [(thing, f"QX-{100 + 7 * number}") for number in range(50) for thing in THINGS]
    (tmp_path / "products.csv").write_text(
        "id,text,thing\n" + "".join(f"{id},{thing} model {code},{thing}\n" for id, (thing, code) in enumerate(rows)))
    server.cli("import", "products", tmp_path / "products.csv", "--embedder", "minilm")
    products = server.client.collection("products")
    assert products.describe().dimension == 384
    assert products.classify(text=THINGS.values(), label_field="thing").labels.tolist() == list(THINGS)

    queries = [f"{THINGS[thing]} {code.replace('-', '')}" for thing, code in rows]

    def hits(collection, mode):
        found = collection.search(text=queries[300:], mode=mode).ids[:, 0].astype(int)
        return sum(id == row for row, id in enumerate(found, 300))

    assert hits(products, "hybrid") > max(hits(products, "vectors"), hits(products, "keywords"))
    products.judgements.add_pairs(Texts(queries[:300]), range(300), True)
    assert products.train(force=True).job.report.HasField("keyword_weight")
    assert hits(products, "hybrid") >= 80

    with fails(InvalidArgumentError, '(id "long")', "too long"):
        products.upsert(["short", "long"], text=["a lamp", "a very long story " * 400])
    copy = server.client.copy_collection("products", "by-letters", embedder="letters").job.copy
    assert server.client.collection("by-letters").describe().judgement_count == 300 and copy.comparison.query_count > 20
