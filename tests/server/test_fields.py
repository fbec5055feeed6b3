"""A collection remembers its fields, and holds filters and writes against them."""

import datetime
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from nearbound import FailedPreconditionError, InvalidArgumentError, messages

from tests.server.helpers import call, fails, point

UTC = datetime.timezone.utc


def add(collection, **records):
    vectors = np.ones((len(records), collection.describe().dimension))
    return collection.upsert(list(records), vectors, list(records.values()))


def add_value(collection, id, field, **kind):
    item = messages.Item(id=id, vector=[1] * collection.describe().dimension)
    item.metadata[field].CopyFrom(messages.Value(**kind))
    call(collection, "UpsertItems", items=[item])
    return call(collection, "GetItems", ids=[id]).items[0].metadata[field]


def matching(collection, filter):
    return list(collection.items(filter, vectors=False).ids)


def test_every_call_refuses_a_filter_on_an_unknown_field(collection):
    assert collection.count("Price IS NULL") == 0 == collection.delete(filter="Price IS NULL")
    add(collection, a={"price": 1}, b={"price": 2}, c={})
    for filter in "Price IS NULL", "NOT (price = 7 OR Price IS NOT NULL)", "price = 1 OR prize = 2":
        for use in (lambda: collection.delete(filter=filter), lambda: collection.count(filter),
                    lambda: collection.items(filter), lambda: collection.search(ids=["a"], filter=filter),
                    lambda: collection.update(filter=filter, set={"price": 0}),
                    lambda: collection.classify(ids=["a"], label_field="price", filter=filter)):
            with fails(InvalidArgumentError, 'Did you mean "price"?'):
                use()
    assert collection.delete(filter="price IS NULL") == 1 and collection.count() == 2


def test_a_value_of_the_wrong_type_is_refused_and_ids_can_be_filtered(collection):
    add(collection, a={"label": 3}, b={"label": 4}, c={"label": 3})
    with fails(InvalidArgumentError, "holds integers", "Write 3 without quotes"):
        collection.count("label = '3'")
    assert matching(collection, "id IN ('a', 'b')") == ["a", "b"]
    assert list(collection.search(ids=["a"], filter="id != 'b' AND label = 3").ids[0][:2]) == ["c", None]
    assert collection.delete(filter="id >= 'c'") == 1
    collection.update("a", set={"id": "b"})
    assert (matching(collection, "id = 'b'"), matching(collection, "_id = 'b'")) == (["a"], ["b"])


def test_a_label_matches_however_it_is_spelled(collection, data):
    add(collection, a={"n": 1, "x": 1e6, "at": datetime.datetime(2024, 3, 1, 12), "code": "1"})
    for field, label, hit in [("n", "1.0", 1), ("x", "1000000", 1), ("at", "2024-03-01 13:00+01", 1),
                              ("code", "1.0", 0)]:
        query = {"point": point(data.vectors[0].tolist()), "label": label}
        evaluation = call(collection, "EvaluateModel", label_field=field, queries=[query], k=1).evaluation
        assert evaluation.precision_at_k == hit


def test_fields_take_their_types_from_the_first_values(collection):
    add(collection, a={"n": 1, "x": 1, "ok": True, "tags": [], "sizes": [], "words": "one", "later": [],
                       "at": datetime.datetime(2024, 3, 1, tzinfo=UTC)})
    add(collection, b={"n": 2, "x": 0.5, "tags": ["red"], "sizes": [38, 2**62], "words": ["two"]})
    add(collection, c={"x": 2, "sizes": []})
    assert collection.fields() == {"at": ["timestamp"], "later": [], "n": ["integer"], "ok": ["bool"], "x": ["double"],
                                   "sizes": ["integer_list"], "tags": ["text_list"], "words": ["text", "text_list"]}
    with fails(InvalidArgumentError, "holds lists"):
        add(collection, d={"later": True})
    assert matching(collection, f"{2**62} IN sizes") == ["b"]


@pytest.mark.parametrize("first, second", [(1, "1"), ("a", 1), (True, 1), (["a"], [1]), (1, []), ([1], 1),
                                           (datetime.date(2024, 3, 1), "soon")])
def test_another_type_is_refused_until_it_is_declared(collection, first, second):
    with fails(InvalidArgumentError, 'items[1] (id "b")', '"size"', "nothing was written"):
        if isinstance(first, datetime.date):
            add(collection, a={"size": first})
        add(collection, a={"size": first}, b={"size": second, "new": 1})
    add(collection, a={"size": first})
    assert list(collection.fields()) == ["size"]
    with fails(InvalidArgumentError, '"size"', "declaring it as"):
        collection.update("a", set={"size": second})
    declared = {str: "text", int: "integer", list: "integer_list"}[type(second)]
    collection.declare_fields({"size": declared})
    add(collection, b={"size": second})
    assert collection.items().metadata == [{"size": first}, {"size": second}]


def test_times_compare_as_times_and_text_stays_text(collection):
    late = "2024-03-01T23:30:00-05:00"
    assert add_value(collection, "a", "at", timestamp_value=late).timestamp_value == "2024-03-02T04:30:00Z"
    assert add_value(collection, "b", "at", string_value="2024-03-01 12:00:00.25+00").timestamp_value == (
        "2024-03-01T12:00:00.25Z")
    assert add_value(collection, "c", "at", timestamp_value="2024-03-02").timestamp_value == "2024-03-02"
    assert matching(collection, "at >= '2024-03-02T00:00:00Z'") == ["a", "c"]

    assert add_value(collection, "d", "note", string_value=late).string_value == late
    assert add_value(collection, "e", "note", timestamp_value=late).string_value == late
    for wrong in "2024-02-30", "01/02/2024", "2024-03-01T25:00:00Z", "infinite-future", "2024-03-01 ":
        with fails(InvalidArgumentError, wrong, "Write it as"):
            add_value(collection, "f", "at", timestamp_value=wrong)


def test_a_field_can_be_declared_ahead_and_forgotten_once_unused(collection):
    add(collection, a={"zip": 1234})
    collection.declare_fields({"archived": "bool"})
    assert matching(collection, "archived IS NULL") == ["a"]
    with fails(InvalidArgumentError, "holds bools"):
        add(collection, b={"archived": "yes"})
    with fails(FailedPreconditionError, '1 items have the field "zip"'):
        collection.forget_fields("zip")
    collection.update("a", unset="zip")
    collection.forget_fields("zip")
    add(collection, a={"zip": "01234"})
    assert collection.fields() == {"archived": ["bool"], "zip": ["text"]}


def test_the_names_of_fields_are_limited(collection):
    for number in range(4):
        add(collection, a={f"{number}{name:0990}": 1 for name in range(60)})
    with fails(InvalidArgumentError, "300 fields", "256 KiB"):
        add(collection, a={f"4{name:0990}": 1 for name in range(60)})


def test_vector_columns_are_remembered_and_others_are_refused(collection, data):
    names = [f"c{i}" for i in range(data.dimension)]
    items = [{"id": "a", "vector": data.vectors[0].tolist()}]
    with fails(InvalidArgumentError, "one for each dimension"):
        call(collection, "UpsertItems", items=items, vector_columns=names[1:])
    for columns in [], names, names, []:
        call(collection, "UpsertItems", items=items, vector_columns=columns)
    assert collection.describe().vector_columns == names
    with fails(FailedPreconditionError, 'vector_columns[0] is "c1"', 'has "c0"'):
        call(collection, "UpsertItems", items=items, vector_columns=[names[1], names[0], *names[2:]])


def test_an_upsert_counts_and_keeps_the_fields_that_it_is_asked_to(collection, data):
    add(collection, a={"x": 1, "y": 1, "z": 1}, gone={"x": 9})
    collection.delete("gone")
    collection.update("a", set={"x": 2})
    done = collection.upsert(["a", "b", "gone"], data.vectors[:3], [{"y": 3}, {}, {}], keep_fields=["x", "y"])
    assert (done.added, done.replaced) == (2, 1)
    assert collection.items().metadata == [{"x": 2, "y": 3}, {}, {}]
    with fails(InvalidArgumentError, "keep_fields", 'Did you mean "x"'):
        collection.upsert(["a"], data.vectors[:1], keep_fields=["X"])


def test_format_1_may_have_more_fields_than_are_remembered(start_server, tmp_path):
    with tarfile.open(Path(__file__).parent / "fixtures/mixed-1.tar.xz") as files:
        files.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "data/nearbound.db")) as database, database:
        for id in range(10):
            item = messages.Item(metadata={f"{id}-{name:040}": messages.Value(int_value=1) for name in range(1000)})
            database.execute("UPDATE items SET metadata = ? WHERE id = ?", (item.SerializeToString(), b"%d" % id))
    server = start_server("--data", tmp_path / "data")
    server.client.collection("mixed").backup(tmp_path / "again")
    assert "too many fields" in server.log
    for collection in server.client.collection("mixed"), server.client.restore(tmp_path / "again", "restored"):
        remembered = collection.fields()
        add(collection, more={"another": 1})
        assert 4000 < len(remembered) < 6000 and "" not in remembered and collection.fields() == remembered
        assert matching(collection, f'"9-{7:040}" = 1 OR another = 1') == ["9", "more"]


@pytest.mark.parametrize("kept_in", ["data", "dump.sql"])
def test_mixed_types_of_format_1_answer_their_filters_as_they_did(start_server, tmp_path, request, kept_in):
    name = "mixed-1.tar.xz" if kept_in == "data" else "mixed-1-postgres.tar.xz"
    with tarfile.open(Path(__file__).parent / "fixtures" / name) as files:
        files.extractall(tmp_path)
    if kept_in == "data":
        client = start_server("--data", tmp_path / "data").client
    else:
        url = request.getfixturevalue("database")
        request.getfixturevalue("postgres").load(url, tmp_path / kept_in)
        client = start_server(postgres=url).client
    answers = [line.split("\t") for line in (tmp_path / "answers.tsv").read_text().splitlines()]
    assert len(answers) > 20
    for collection in client.collection("mixed"), client.restore(tmp_path / "mixed.backup", "restored"):
        assert [[filter, " ".join(matching(collection, filter))] for filter, _ in answers] == answers
        assert collection.fields()["size"] == ["text", "double", "bool", "text_list"]
        add(collection, more={"size": "XL"}, most={"size": 50, "at": datetime.date(2024, 3, 1)})
        assert collection.get("most").metadata == [{"size": 50, "at": "2024-03-01"}]
