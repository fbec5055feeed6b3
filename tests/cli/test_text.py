"""Texts on the command line and in files."""

import json
from pathlib import Path

import pytest

from tests.support.system import BINARY, run

PRODUCTS = ('id,Text,price\na,"Red running shoes, size 9",59.5\nb,Blue kettle,20\nc,007,7\n'
            'd,=SUM(A1),1\ne,"Two\nlines",2\n')


def write(name, text, encoding="utf-8"):
    Path(name).write_text(text, encoding)
    return name


def first_ids(server, name, *arguments):
    return [result["neighbors"][0]["id"] for result in server.cli_json("search", name, *arguments)]


@pytest.fixture
def shop(server, name):
    server.cli("import", name, write("products.csv", PRODUCTS), "--embedder", "letters")
    return name


def test_a_table_of_texts_needs_nothing_else(server, client, shop):
    assert client.collection(shop).get(["c"]).metadata == [{"text": "007", "price": 7}]
    assert first_ids(server, shop, "--text", "shoe", "--text", "ketle") == ["a", "b"]
    assert first_ids(server, shop, "--file", write("queries.csv", "id,text\n1,lines\n2,007\n")) == ["e", "c"]
    table = server.cli("search", shop, "--text", "shoe", "--mode", "keywords").stdout
    assert "SCORE" in table and "DISTANCE" not in table and len(table.splitlines()) == 2
    assert "embedder letters" in server.cli("describe", shop).stdout
    assert server.cli_json("classify", shop, "--label-field", "price", "--text", "kettle", "-k", 1)[0]["label"] == 20


def test_an_export_imports_again_and_its_vectors_are_not_trusted(server, client, shop):
    for file in "out.csv", "out.jsonl":
        server.cli("export", shop, file)
        before = client.collection(shop).items()
        assert "is ignored, and the text embedded" in server.cli("import", shop, file).stderr
        after = client.collection(shop).items()
        assert after.metadata == before.metadata and (after.vectors == before.vectors).all()


def test_judgements_and_feedback_take_texts(server, client, shop):
    server.cli("pairs", "add", shop, write("pairs.csv", "a_text,b,similar\nsneakers,a,1\n=teapot,b,1\nsneakers ,b,0\n"))
    server.cli("triplets", "add", shop, write("triplets.csv", "anchor_text,nearer,farther\nsneakers,a,b\n"))
    server.cli("pairs", "add", shop, write("qrels.txt", "1 0 a 1\n"), "--query-file",
               write("topics.jsonl", '{"id": "1", "text": "trainers"}\n'))
    listed = server.cli("pairs", "list", shop).stdout
    assert "'=teapot" in listed and "trainers" in listed
    assert "Added 0 judgements and replaced 4" in server.cli("pairs", "add", shop, write("listed.csv", listed)).stdout
    server.cli("feedback", "add", shop, write("log.jsonl", json.dumps({"text": "tea", "shown": ["b"], "clicked": []})))
    assert client.collection(shop).describe().feedback_count == 1


def test_mistakes_name_their_cure_and_write_nothing(server, client, shop):
    for text, options, phrases in [
            ("id,title\n1,red\n", [], ["no column", "id, title", "--text-field"]),
            ("id,text\n1,red\n2, \n", [], ["line 3", "no text"]),
            ("1,2\n3,4\n", [], ["not a header"]),
            ("id,text\n1,red\n", ["--language", "klingon"], ["klingon", "german"])]:
        done = server.cli("import", "refused", write("bad.csv", text), "--embedder", "letters", *options, check=False)
        assert done.returncode == 1 and all(phrase in done.stderr for phrase in [*phrases, "nothing was written"])
    assert "refused" not in [each.name for each in client.list_collections()]
    assert "collections copy" in server.cli("import", shop, "products.csv", "--embedder", "other", check=False).stderr
    assert "upsert or import" in server.cli("update", shop, "a", "--set", "text=new", check=False).stderr


def test_copy_says_how_to_switch(server, client, shop):
    server.cli("aliases", "set", f"{shop}-live", shop)
    said = server.cli("collections", "copy", shop, f"{shop}-2", "--embedder", "letters", "--language", "none").stdout
    assert f"aliases set ALIAS {shop}-2" in said
    server.cli("aliases", "set", f"{shop}-live", f"{shop}-2")
    assert f"took over from {shop}" in server.cli("jobs", "list", f"{shop}-live").stdout


def test_the_text_demo():
    said = run(BINARY, "demo", "--text", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0").stdout
    assert float(said.split("both, after training")[1].split("%")[0]) > 40
