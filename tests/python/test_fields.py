"""Metadata's types, updates and named vector columns, against a real server."""

import datetime
import random
import uuid

import numpy as np
import pandas as pd
import pytest

import nearbound
from nearbound import batches

UTC = datetime.timezone.utc


@pytest.fixture
def plane(client):
    """An empty collection of two dimensions."""
    name = f"plane-{uuid.uuid4().hex[:8]}"
    yield client.create_collection(name, 2)
    client.delete_collection(name)


def test_every_spelling_of_a_time_is_the_same_moment(plane):
    moment = datetime.datetime(2024, 3, 2, 4, 30, tzinfo=UTC)
    odd_zone = datetime.timezone(-datetime.timedelta(hours=4, minutes=56, seconds=2))
    spellings = [moment, moment.replace(tzinfo=None), moment.astimezone(odd_zone), np.datetime64("2024-03-02T04:30"),
                 np.datetime64("2024-03-02T04:30", "ns"), pd.Timestamp("2024-03-01T23:30-05:00")]
    plane.upsert(range(6), np.ones((6, 2)), [{"at": at} for at in spellings])
    assert plane.items().metadata == [{"at": moment}] * 6
    assert plane.count("at > '2024-03-02T00:00:00Z'") == 6
    assert plane.fields() == {"at": ["timestamp"]}


def test_random_times_and_lists_come_back_unchanged(plane):
    draw = random.Random(0)
    last_day = datetime.date.max.toordinal()
    records = [{
        "at": datetime.datetime.min.replace(tzinfo=UTC) + datetime.timedelta(
            draw.randrange(last_day), draw.randrange(86400), round(draw.randrange(900_000), -draw.randrange(7))),
        "day": datetime.date.fromordinal(draw.randint(1, last_day)),
        "nanos": pd.Timestamp(draw.randrange(-2**62, 2**62), tz="UTC"),
        "sizes": [draw.randrange(-2**63, 2**63) for _ in range(draw.randrange(4))],
    } for _ in range(300)]
    plane.upsert(range(300), np.ones((300, 2)), records)
    assert plane.get(range(300)).metadata == records


def through_parquet(frame, collection, folder):
    pytest.importorskip("pyarrow")
    frame.to_parquet(folder / "items.parquet")
    collection.upsert_parquet(folder / "items.parquet")


@pytest.mark.parametrize("reload", [lambda frame, collection, _: collection.upsert_frame(frame), through_parquet],
                         ids=["frame", "parquet"])
def test_a_frame_with_blanks_keeps_its_types(plane, tmp_path, reload):
    plane.upsert(["a", "b"], np.ones((2, 2)), pd.DataFrame({
        "at": pd.to_datetime(["2024-03-01 12:00", None]), "day": [datetime.date(2024, 3, 1), None],
        "label": [1, np.nan], "price": [2.5, np.nan], "rank": pd.array([3, None]), "sizes": [np.array([38, 39]), None],
        "weight": [1.0, 2.0]}))
    expected = [{"at": datetime.datetime(2024, 3, 1, 12, tzinfo=UTC), "day": datetime.date(2024, 3, 1), "label": 1,
                 "price": 2.5, "rank": 3, "sizes": [38, 39], "weight": 1.0}, {"weight": 2.0}]
    assert repr(plane.items().metadata) == repr(expected)
    frame = plane.items().to_frame()
    assert frame["at"].dtype.kind == "M"
    reload(frame, plane, tmp_path)
    assert repr(plane.items().metadata) == repr(expected)


def test_numpys_coarse_and_missing_dates(plane):
    plane.upsert(["a", "b"], np.ones((2, 2)), {"month": np.array(["2024-03", "NaT"], "M8[M]"),
                                               "hour": np.array(["NaT", "2024-03-01T07"], "M8[h]")})
    assert plane.items().metadata == [{"month": datetime.date(2024, 3, 1)},
                                      {"hour": datetime.datetime(2024, 3, 1, 7, tzinfo=UTC)}]


def test_fields_are_declared_and_forgotten(client, plane):
    client.create_collection(plane.name, 2, fields={"price": "double"}, exist_ok=True)
    plane.declare_fields({"sizes": "integer_list"})
    assert plane.fields() == {"price": ["double"], "sizes": ["integer_list"]}
    with pytest.raises(nearbound.NearboundError, match="price"):
        plane.upsert("a", [0, 0], [{"price": "low"}])
    plane.forget_fields("price")
    plane.upsert("a", [0, 0], [{"price": "low"}])
    assert plane.fields()["price"] == ["text"]


def test_an_upsert_counts_what_it_replaced_and_can_keep_metadata(plane, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 2)
    plane.upsert(["a", "c"], np.ones((2, 2)), {"brand": ["x", "y"], "price": [1, 2]})
    written = plane.upsert(["a", "b", "c"], np.zeros((3, 2)), [{"price": 5}, {}, {}], keep_fields=True)
    assert (written, written.added, written.replaced) == (3, 1, 2)
    assert plane.items().metadata == [{"brand": "x", "price": 5}, {}, {"brand": "y", "price": 2}]
    plane.upsert("a", [1, 1], keep_fields="brand")
    plane.upsert("c", [1, 1])
    assert plane.items().metadata == [{"brand": "x"}, {}, {}]


def test_random_updates_agree_with_a_dict(plane):
    draw = random.Random(1)
    model = {str(row): {"a": row % 3, "b": 0} for row in range(20)}
    plane.upsert(list(model), np.ones((20, 2)), list(model.values()))
    for _ in range(60):
        way, field = draw.choice(["set", "unset", "filter", "rows", "frame"]), draw.choice("ab")
        ids = [id for id in model if model[id].get("a") == 1] if way == "filter" else draw.sample(list(model), 5)
        values = [draw.choice([0, 1, 2, None]) for _ in range(20)]
        if way in ("set", "unset", "filter"):
            values = [None if way == "unset" else values[0]] * 20
        updated = {
            "set": lambda: plane.update(ids, set={field: values[0]}),
            "unset": lambda: plane.update(ids, unset=field),
            "filter": lambda: plane.update(filter="a = 1", set={field: values[0]}),
            "rows": lambda: plane.update(ids, [{field: value} for value in values[:5]], unset_blanks=True),
            "frame": lambda: plane.update_frame(pd.DataFrame({"id": ids, field: values[:5]}), unset_blanks=True),
        }[way]()
        for id, value in zip(ids, values):
            model[id] = {name: each for name, each in {**model[id], field: value}.items() if each is not None}
        assert updated == len(ids)
        assert plane.get(list(model)).metadata == list(model.values()), way


def test_an_update_larger_than_a_batch_is_applied_whole(plane, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 1)
    plane.upsert(["a", "b"], np.ones((2, 2)), {"n": [1, 2]})
    with pytest.raises(nearbound.NotFoundError, match="absent"):
        plane.update(["a", "b", "absent"], {"n": [7, 8, 9]})
    assert plane.count("n < 7") == 2
    assert plane.update(["a", "b", "absent"], {"n": [7, 8, 9]}, missing_ok=True) == 2


def test_named_columns_are_matched_wherever_vectors_go(plane):
    table = pd.DataFrame({"id": ["wide", "tall"], "width": [9, 1], "height": [1, 9], "shape": ["bar", "post"]})
    plane.upsert_frame(table, vector=["width", "height"])
    assert plane.describe().vector_columns == ["width", "height"]

    swapped = table[["height", "width"]].rename(columns={"width": "Width "})
    plane.upsert(table["id"], swapped, keep_fields=True)
    plane.upsert_frame(table, vector=["height", "width"])
    plane.upsert_frame(table.iloc[:, ::-1])
    np.testing.assert_array_equal(plane.get(["wide", "tall"]).vectors, [[9, 1], [1, 9]])

    for queries in swapped, table.iloc[:, ::-1]:
        assert plane.search(queries, k=1).ids.tolist() == [["wide"], ["tall"]]
        assert plane.search(queries.iloc[0], k=1).ids.tolist() == [["wide"]]
        assert plane.search(like=queries[:1], k=1).ids.tolist() == [["wide"]]
        assert plane.classify(queries, label_field="shape").labels.tolist() == ["bar", "post"]
        assert plane.compare(queries, table["id"]).distances.tolist() == [0, 0]
        assert plane.embed(queries).vectors.tolist() == [[9, 1], [1, 9]]
    plane.judgements.add_pairs(swapped[:1], ["tall"], False)
    judgement, = plane.judgements.list()
    assert [9, 1] in [point.vector.values for point in (judgement.pair.a, judgement.pair.b)]


def test_other_columns_are_refused_unless_they_come_as_an_array(client):
    sizes = client.create_collection("python-sizes", 2, vector_columns=["width", "height"])
    try:
        other = pd.DataFrame({"price": [3], "height": [4]})
        for call in sizes.search, lambda frame: sizes.upsert("a", frame):
            with pytest.raises(ValueError, match="columns width, height, but vectors has no columns named 'width'"):
                call(other)
        with pytest.raises(ValueError, match="also has the column 'price'"):
            sizes.upsert("a", other.assign(width=1))
        with pytest.raises(nearbound.AlreadyExistsError, match="vector columns"):
            client.create_collection(sizes.name, 2, vector_columns=["x", "y"], exist_ok=True)
        assert sizes.upsert("a", other.to_numpy()) == 1
    finally:
        client.delete_collection(sizes.name)
