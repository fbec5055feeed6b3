"""What the client makes of users' arrays, before any call."""

import datetime

import numpy as np
import pandas as pd
import pytest

import nearbound
from nearbound import arrays, batches, messages
from tests.support.system import free_port

METADATA = {"a": messages.Value(int_value=1)}


@pytest.fixture(scope="module")
def offline():
    """A collection on which any call would raise UnavailableError."""
    with nearbound.Client(f"127.0.0.1:{free_port()}", retry_seconds=0) as client:
        yield client.collection("items")


@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f4", "<f8", ">f8", "u1", ">i2", "<i8", "?"])
@pytest.mark.parametrize("dimension", [1, 31, 32, 4095, 4096])
def test_packed_rows_equal_protobufs_own_encoding(dtype, dimension):
    matrix = np.asfortranarray(np.random.default_rng(dimension).uniform(0, 100, (3, dimension)).astype(dtype))
    items = [messages.Item(id="x", metadata=METADATA) for _ in matrix]
    for item, row in zip(items, arrays.as_matrix(matrix, "vectors")):
        arrays.set_floats(item, item.VECTOR_FIELD_NUMBER, row)
        assert item == messages.Item(id="x", metadata=METADATA, vector=row.astype(float).tolist())
    np.testing.assert_array_equal(arrays.get_floats(items, item.VECTOR_FIELD_NUMBER), matrix.astype(np.float32))


def test_batches_cover_every_row_once_within_the_limit():
    sizes = np.random.default_rng(0).integers(1, batches.BATCH_BYTES // 2, 200).tolist()
    sizes[50] = 2 * batches.BATCH_BYTES
    parts = list(batches.split(sizes))
    assert [row for rows in parts for row in rows] == list(range(200))
    assert all(len(rows) == 1 or sum(sizes[row] for row in rows) <= batches.BATCH_BYTES for rows in parts)


def test_labels_are_read_as_people_write_them():
    assert arrays.as_labels([" Yes", "FALSE", 1, 0.0, np.True_, "no"], "similar") == [True, False] * 3


@pytest.mark.parametrize("arguments, cause", [
    (([1, 2], [[0, 1], [2, np.nan]]), r"vectors\[1, 1\] is nan"),
    (([1], np.array([[0, np.inf]], "f2")), r"vectors\[0, 1\] is inf"),
    (([1], [[-1e300]]), r"vectors\[0, 0\] is -1e\+300"),
    (([1, 2], [[0, 1], [2]]), "differ in length"),
    (([1], [["0.5"]]), "real numbers"),
    (([1], [[1j]]), "real numbers"),
    (([1], [[1, None]]), "no missing values"),
    (([1], np.ones((1, 2, 2))), "reshape"),
    (([1, 2], [[0]]), "ids has 2, vectors has 1"),
    (([7, "7"], [[0], [1]]), "rows 0 and 1 share the id '7'"),
    (([1.0], [[0]]), "a string or an integer"),
    (([None], [[0]]), "a string or an integer"),
    (([""], [[0]]), "takes 0 bytes"),
    ((["é" * 129], [[0]]), "takes 258 bytes"),
    (([1], [[0]], [{}, {}]), "metadata has 2"),
    (([1], [[0]], {"brand": "acme"}), "is one value"),
    (([1], [[0]], {"a": [1], "b": [1, 2]}), "differ in length"),
    (([1], [[0]], ["acme"]), "a dict for each row"),
    (([1], [[0]], [{"n": 2**63}]), "64-bit integer"),
    (([1], [[0]], [{"n": np.inf}]), "finite float"),
    (([1], [[0]], [{"tags": [1, "a"]}]), "list of strings or of integers"),
    (([1], [[0]], [{"tags": [True]}]), "list of strings or of integers"),
    (([1], [[0]], [{"tags": np.array([2**63], "u8")}]), "list of strings or of integers"),
    (([1], [[0]], [{"wait": datetime.timedelta(1)}]), r"metadata\[0\]\['wait'\]"),
    (([1], [[0]], {"wait": np.array([1], "m8[ns]")}), "convert it"),
    (([1], [[0]], {"day": np.array(["12024-01-01"], "M8[D]")}), "years 1 to 9999"),
    (([1], [[0]], pd.DataFrame([[1, 2]], columns=["a", "a"])), "two columns named 'a'"),
])
def test_bad_items_are_refused_before_any_is_sent(offline, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        offline.upsert(*arguments)


@pytest.mark.parametrize("action, cause", [
    (lambda items: items.judgements.add_pairs([1, 2], [3, 4], [True, np.nan]), r"similar\[1\] is nan"),
    (lambda items: items.judgements.add_pairs([1], [3], [-1]), r"similar\[0\] is -1"),
    (lambda items: items.judgements.add_pairs([1], [3]), r"similar\[0\] is None"),
    (lambda items: items.judgements.add_pairs([1, 2], [3, 4], [True]), "similar has 1"),
    (lambda items: items.judgements.add_pairs(pd.DataFrame({"a": [1], "b": [2]})), "column named 'similar'"),
    (lambda items: items.judgements.add_pairs([1], [2], True, source="guess"), "uploaded, search_feedback"),
    (lambda items: items.upsert_frame(pd.DataFrame({"vector": [[1]]})), "column named 'id'"),
    (lambda items: items.search(), "either vectors or ids"),
    (lambda items: items.search([1], k=0), "k is 0"),
    (lambda items: items.search([1], recall="high"), "cannot build a SearchRequest"),
    (lambda items: items.search([1], group_by="a", group_size=0), "group_size is 0"),
    (lambda items: items.search(like=[0.5, 1.5]), r"like=\[vector\]"),
    (lambda items: items.update(set={"a": 1}), "either ids or filter"),
    (lambda items: items.update(None, [{"a": 1}], filter="b = 1"), "give the values as set="),
    (lambda items: items.update([1], set={"a": {}}), r"set\['a'\] is \{\}"),
    (lambda items: items.update([1, 1], {"a": [1, 2]}), "share the id"),
    (lambda items: items.update_frame(pd.DataFrame({"id": [1]})), "only ids"),
    (lambda items: items.declare_fields({"a": "float"}), "text, integer, double"),
    (lambda items: items.delete(), "either ids or filter"),
    (lambda items: items.train(options={"los": "n_pair"}), "no training option 'los'"),
    (lambda items: items.train(options={"loss": "hinge"}), "contrastive, triplet, n_pair"),
    (lambda items: items.train(options={"p": 1.5}), "p cannot be 1.5"),
    (lambda items: nearbound.Client("http://127.0.0.1:1"), "HOST:PORT"),
])
def test_other_mistakes_name_their_cause(offline, action, cause):
    with pytest.raises(nearbound.InvalidArgumentError, match=cause):
        action(offline)


def test_empty_inputs_make_no_call(offline):
    assert offline.upsert([], np.empty((0, 4))) == offline.delete([]) == offline.judgements.delete([]) == 0
    assert offline.search(np.empty((0, 4)), k=3).ids.shape == (0, 3)
    assert len(offline.get([])) == offline.judgements.add_pairs([], [], []).added_count == 0
