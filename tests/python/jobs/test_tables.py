"""Model.run_table: how Arrow's columns feed inputs, are kept, and hold results."""

import datetime
import json
import random as seeded
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import leat
import small_models
from harness import BFLOAT16, DTYPES, assert_close, graph_model, node, random
from record_files import read_rows
from small_models import TABLE, X, dense_result

DENSE = small_models.dense().SerializeToString()
FEATURES = {name: X[:, i].copy() for i, name in enumerate("abc")}


def copier(dtype=np.float32, shape=("batch",), threads=2):
    inputs = {"x": np.zeros(1, dtype)}
    model = graph_model([node("Identity", "x", "y")], inputs, ["y"], guise={"x": list(shape)})
    return leat.load(model.SerializeToString(), threads)


def copied(column, dtype=np.float32, shape=("batch",), **options):
    table = copier(dtype, shape).run_table(pa.table({"x": column}), **options)
    table.validate(full=True)
    return table


def matrix(table, name="y"):
    return np.float32(table[name].to_pylist())


def in_pieces(column, rng):
    """The same values, from slices with offsets, among empty ones."""
    cuts = sorted(rng.choices(range(len(column) + 1), k=4))
    bounds = zip([0, *cuts], [*cuts, len(column)], strict=True)
    return pa.chunked_array([column[begin:end] for begin, end in bounds], column.type)


# ---- Frames ----

FRAMES = {
    "pyarrow": pa.table,
    "record batch": pa.record_batch,
    "reader": lambda columns: pa.table(columns).to_reader(2),
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "duckdb": lambda columns: duckdb.connect().from_arrow(pa.table(columns)),
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_frames(make):
    ids, names = np.arange(len(X)) + 2**60 + 1, ["a", "b", "a long one, past a view", "", "é"]
    frame = make({"name": names, **FEATURES, "id": ids})
    found = leat.load(DENSE).run_table(frame, keep=["id", "name"])
    assert found.column_names == ["id", "name", "y"]
    assert found.schema.field("y").type == pa.list_(pa.float32(), 4)
    assert (found["id"].to_pylist(), found["name"].to_pylist()) == (ids.tolist(), names)
    assert_close(matrix(found), dense_result(X))


def test_the_index_of_a_frame_is_no_feature_and_may_be_kept():
    frame = pd.DataFrame(FEATURES, pd.Index([9, 7, 5, 4, 0], name="customer"))
    assert_close(matrix(leat.load(DENSE).run_table(frame)), dense_result(X))
    kept = leat.load(DENSE).run_table(frame, keep="customer")["customer"]
    assert kept.to_pylist() == [9, 7, 5, 4, 0]


def test_pandas_gets_its_dtypes_back():
    frame = pd.DataFrame(
        FEATURES
        | {
            "ID": pd.array([2**60 + 1, None, 3, 4, 5], "Int64"),
            "month": pd.period_range("2020", periods=5, freq="M"),
        }
    )
    found = leat.load(DENSE).run_table(frame, keep=["id", "month"]).to_pandas()
    pd.testing.assert_frame_equal(
        found[["id", "month"]], frame[["ID", "month"]].rename(columns=str.lower)
    )
    with pytest.raises(
        leat.InvalidArgumentError, match='"month" is of type pandas.period as int64'
    ):
        leat.load(DENSE).run_table(frame, ["a", "b", "month"])


def test_columns_bind_as_those_of_csv():
    model, expected = leat.load(DENSE), dense_result(X)
    shuffled = pa.table({"C": FEATURES["c"], "other": X[:, 0] * 2, **FEATURES}).drop_columns("c")
    assert_close(matrix(model.run_table(shuffled, ["a", "b", "c"])), expected)
    assert_close(matrix(model.run_table(pa.table({"v": X.tolist(), "n": ["a"] * 5}))), expected)

    with pytest.raises(leat.InvalidArgumentError, match="4 numeric columns.* expected 3"):
        model.run_table(shuffled)
    with pytest.raises(leat.InvalidArgumentError, match='"id" is named like an identifier'):
        model.run_table(pa.table(FEATURES).rename_columns(["id", "b", "c"]))
    with pytest.raises(leat.InvalidArgumentError, match='expected 3.*"c" is not numeric'):
        model.run_table(pa.table(FEATURES | {"c": [datetime.date.min] * 5}))


@pytest.mark.parametrize(
    ("table", "error", "words"),
    [
        (FEATURES, leat.ArgumentTypeError, "of type dict; expected one with __arrow_c_stream__"),
        (pa.chunked_array([[1.0]]), leat.InvalidArgumentError, "one column of float64"),
        (pd.DataFrame({"x": [1, "a"]}), leat.InvalidArgumentError, "cannot be given as Arrow"),
        (pa.chunked_array([[{"x": [1, 2, 3]}, None]]), leat.MalformedError, "whole row is null"),
    ],
    ids=["dict", "column", "mixed", "null row"],
)
def test_what_is_no_table(table, error, words):
    with pytest.raises(error, match=words):
        leat.load(DENSE).run_table(table)


def test_run_points_to_run_table():
    with pytest.raises(leat.ArgumentTypeError, match="give a table to run_table"):
        leat.load(DENSE).run(pd.DataFrame(FEATURES))


def test_a_stream_that_fails_gives_no_results():
    def batches():
        yield pa.record_batch(FEATURES)
        raise OSError("the disk has gone")

    reader = pa.RecordBatchReader.from_batches(pa.table(FEATURES).schema, batches())
    with pytest.raises(leat.Error, match="the disk has gone"):
        leat.load(DENSE).run_table(reader)


def test_no_rows_have_the_same_schema():
    table = pa.table({"id": list("abcde"), **FEATURES})
    full, empty = (leat.load(DENSE).run_table(rows, keep="id") for rows in (table, table[:0]))
    assert (empty.schema, len(empty)) == (full.schema, 0)


# ---- Inputs ----

PLAIN = [dtype for dtype in DTYPES if dtype != BFLOAT16]


@pytest.mark.parametrize("given", PLAIN, ids=str)
def test_every_number_feeds_every_input(given):
    values = (np.arange(700) % (2 if given == np.dtype(bool) else 100)).astype(given)
    for dtype in set(DTYPES) - {np.dtype(bool)}:
        found = copied(in_pieces(pa.array(values), seeded.Random(0)), dtype)["y"]
        assert found.type == pa.from_numpy_dtype(np.float32 if dtype == BFLOAT16 else dtype)
        assert (found.to_numpy() == values).all()


@pytest.mark.parametrize(
    ("column", "dtype", "expected"),
    [
        ([2**63 - 1, -(2**63)], np.int64, None),
        (pa.array([2**64 - 1], pa.uint64()), np.uint64, None),
        ([2**24 + 1], np.float32, [2**24]),
        ([0.1], np.float32, [np.float32(0.1)]),
        ([3.0, -0.0], np.int8, [3, 0]),
        ([1, 0], bool, [True, False]),
        (["1.5", " 2e3"], np.float32, [1.5, 2000]),
        (pa.array([7, 9, 7]).dictionary_encode(), np.int32, [7, 9, 7]),
        ([Decimal("0.10"), Decimal("-12.50")], np.float64, [0.1, -12.5]),
        ([Decimal("9007199254740993.00")], np.int64, [9007199254740993]),
        (pa.array([Decimal(-(10**60))], pa.decimal256(70, 3)), np.float64, [-1e60]),
    ],
)
def test_conversions(column, dtype, expected):
    assert copied(column, dtype)["y"].to_pylist() == (expected or pa.array(column).to_pylist())


@pytest.mark.parametrize(
    ("column", "dtype", "words"),
    [
        ([1, 128], np.int8, "record 1: .*`128`; expected a value that int8 holds"),
        ([-1], np.uint64, "`-1`"),
        ([1.5], np.int64, "`1.5`"),
        ([np.nan], np.int64, "`NaN`"),
        ([1e300], np.float32, "`1e\\+300`"),
        ([2**60 + 1], np.float32, "`1152921504606846977`"),
        ([2], bool, "`2`"),
        ([Decimal("1.50")], np.int32, "1.50"),
        (["one"], np.float32, "expected a number"),
        ([1, None], np.int64, "a null; .* int64 has no NaN"),
        ([datetime.date.min], np.int64, "type date32; expected numbers"),
        ([datetime.datetime.max], np.float32, "type timestamp"),
        ([datetime.timedelta(1)], np.int64, "type duration"),
        ([{"a": 1}], np.float32, "type struct<a: int64>"),
        ([b"1"], np.float32, "type binary"),
        ([1], object, "type int64; expected strings"),
        (["a", None], object, "a null; expected a string"),
        (["a\0b"], object, "null byte"),
        ([b"\xff"], object, "not UTF-8"),
    ],
)
def test_values_that_are_refused(column, dtype, words):
    with pytest.raises(leat.Error, match=words) as caught:
        copied(column, dtype)
    assert 'column "x"' in str(caught.value)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view(), pa.binary()])
def test_strings(kind):
    words = ["", "mill", "a wheel that is longer than a view", "é"] * 100
    column = pa.array(words, kind)
    for form in column, column.dictionary_encode():
        assert copied(in_pieces(form, seeded.Random(1)), object)["y"].to_pylist() == words


@pytest.mark.parametrize("lists", [pa.list_, pa.large_list, pa.list_view, pa.large_list_view])
@pytest.mark.parametrize("element", [pa.float32(), pa.float64()])
def test_ragged_lists(lists, element):
    rng = seeded.Random(2)
    rows = [random((rng.choice([1, 1, 1, 3]), 2), seed=i).tolist() for i in range(600)] + [[]]
    column = in_pieces(pa.array(rows, lists(pa.list_(element, 2))), rng)
    found = copied(column, shape=["batch", "n", 2])["y"]
    assert found.type == pa.list_(pa.list_(pa.float32(), 2))
    assert found.to_pylist() == rows


def test_fixed_shape_tensors():
    images = random((9, 2, 3, 4))
    column = pa.FixedShapeTensorArray.from_numpy_ndarray(images)
    assert_close(matrix(copied(column[2:], shape=["batch", "c", "h", "w"])), images[2:])

    permuted = pa.fixed_shape_tensor(pa.float32(), [2, 3, 4], permutation=[2, 0, 1])
    with pytest.raises(leat.UnsupportedError, match='column "x" have their axes permuted'):
        copied(pa.ExtensionArray.from_storage(permuted, column.storage), shape=["batch", 24])


def test_elements_that_are_not_aligned():
    buffer = pa.py_buffer(b"\0" + X.tobytes())[1:]
    elements = pa.Array.from_buffers(pa.float32(), X.size, [None, buffer])
    assert_close(matrix(copied(pa.FixedSizeListArray.from_arrays(elements, 3), shape=["b", 3])), X)


def test_an_input_of_no_declared_type_takes_its_columns():
    model = leat.load(b"graph(%x):\n%y = Neg(x=%x)\nreturn(%y)")
    assert model.run_table(pa.table({"x": [2**60 + 1]}))["y"].to_pylist() == [-(2**60) - 1]


# ---- Missing values and failed records ----


def test_a_null_is_nan_to_a_model_that_has_an_answer():
    nodes = [node("IsNaN", "x", "y")]
    model = graph_model(nodes, {"x": X}, ["y"], guise={"x": ["batch", 3]}).SerializeToString()
    gaps = np.random.default_rng(0).random((1000, 3)) < 0.2
    wide = {name: pa.array(np.arange(1000), mask=gaps[:, i]) for i, name in enumerate("abc")}
    listed = {"x": [[None if gap else 1.0 for gap in row] for row in gaps]}
    for columns in wide, listed:
        assert leat.load(model).run_table(pa.table(columns))["y"].to_pylist() == gaps.tolist()


def test_failed_records_are_null_with_their_reasons():
    rows = [None, [1, 2, 3], [1, None, 3], [1, 2], [4, 5, 6]] * 200
    table = pa.table({"error": range(1000), "x": pa.array(rows, pa.list_(pa.float32()))})
    with pytest.raises(leat.InvalidArgumentError, match='^record 0: column "x" has a null'):
        leat.load(DENSE).run_table(table)

    found = leat.load(DENSE).run_table(table, keep="error", keep_going=True, max_failures=600)
    found.validate(full=True)
    assert found.column_names == ["error", "y", "_error"]
    assert found["error"].to_pylist() == list(range(1000))
    assert [row is None for row in found["y"].to_pylist()] == [True, False, True, True, False] * 200
    assert_close(
        matrix(found.filter(found["y"].is_valid())), dense_result(np.float32(rows[1:5:3] * 200))
    )
    words = ["expected a list", None, '"x" has a missing value', "[1, 2]", None] * 200
    for reason, word in zip(found["_error"].to_pylist(), words, strict=True):
        assert reason is None if word is None else word in reason


def test_a_bad_row_moves_no_other_inputs():
    """One input is borrowed, and the other converted."""
    rng = np.random.default_rng(0)
    ids = [rng.integers(0, 10, rng.integers(1, 3)).tolist() for _ in range(900)]
    is_bad = rng.random(900) < 0.1
    masks = [[1e300 if bad else 2.0] * len(row) for row, bad in zip(ids, is_bad, strict=True)]
    model = leat.load(small_models.lookup().SerializeToString())
    found = model.run_table(pa.table({"ids": ids, "mask": masks}), keep_going=True)["rows"]
    expected = [None if bad else TABLE[row].tolist() for row, bad in zip(ids, is_bad, strict=True)]
    assert found.to_pylist() == expected


# ---- Outputs ----


def test_a_row_of_one_element_is_a_number():
    assert copied(X[:, 0], shape=["batch", 1])["y"].type == pa.float32()
    assert copied(X[:, :1].tolist(), shape=["batch", "n"])["y"].type == pa.list_(pa.float32())


def test_scores_name_their_classes():
    options = {"domain": "ai.onnx.ml", "coefficients": np.eye(3).ravel().tolist()}
    nodes = [
        node("LinearClassifier", "x", "label p", classlabels_strings=['"', "b", "é"], **options)
    ]
    model = graph_model(nodes, {"x": X}, ["label", "p"], guise={"x": ["batch", 3]})
    found = leat.load(model.SerializeToString()).run_table(pa.table(FEATURES))
    classes = json.loads(found.schema.field("p").metadata[b"leat.classes"])
    assert classes == ['"', "b", "é"]
    assert found["label"].to_pylist() == [classes[i] for i in X.argmax(axis=1)]


# ---- Kept columns ----

LEAVES = {
    pa.null(): [None],
    pa.bool_(): [True, False],
    pa.int8(): [-128, 5],
    pa.uint64(): [2**64 - 1, 0],
    pa.float64(): [0.1, -np.inf],
    pa.decimal128(20, 2): [Decimal("-123456789012345678.90"), Decimal(0)],
    pa.date32(): [datetime.date.min, datetime.date(2024, 2, 29)],
    pa.time64("us"): [datetime.time(23, 59, 59, 1)],
    pa.timestamp("us", "Asia/Tokyo"): [0, 1_700_000_000_123_456],
    pa.duration("ms"): [-1, 7],
    pa.string(): ["", "é\0"],
    pa.string_view(): ["short", "too long to lie in its view"],
    pa.large_binary(): [b"\xff\0", b""],
    pa.binary(3): [b"abc", b"\0\0\0"],
}


def random_column(rng, depth):
    """A type, and what makes a value of it."""
    form = rng.choice(["leaf", "list", "view", "fixed", "struct", "map"]) if depth else "leaf"
    if form == "leaf":
        kind = rng.choice(list(LEAVES))
        return kind, lambda: rng.choice([None, *LEAVES[kind] * 3])

    (kind, item), (other, second) = random_column(rng, depth - 1), random_column(rng, depth - 1)
    kind, make = {
        "list": (pa.list_(kind), lambda: [item() for _ in range(rng.randrange(4))]),
        "view": (pa.large_list_view(kind), lambda: [item() for _ in range(rng.randrange(12))]),
        "fixed": (pa.list_(kind, 2), lambda: [item(), item()]),
        "struct": (pa.struct({"a": kind, "b": other}), lambda: {"a": item(), "b": second()}),
        "map": (pa.map_(pa.string(), kind), lambda: [("k", item())] * rng.randrange(2)),
    }[form]
    return kind, lambda: make() if rng.random() < 0.8 else None


def kept(column):
    table = pa.table({"k": column, "x": np.zeros(len(column), np.float32)})
    found = copier().run_table(table, keep="k")
    found.validate(full=True)
    return found["k"]


@pytest.mark.parametrize("seed", range(150))
def test_any_column_is_kept_as_it_is(seed):
    rng = seeded.Random(seed)
    kind, make = random_column(rng, depth=3)
    column = pa.array([make() for _ in range(rng.randrange(60))], kind)
    found = kept(in_pieces(column, rng))
    assert found.to_pylist() == column.to_pylist()
    assert found.type == kind or "view" in str(kind)


def test_categories_keep_their_order_and_those_not_in_use():
    sizes = pd.Categorical(["M", None, "S"], ["S", "M", "L"], ordered=True)
    pd.testing.assert_extension_array_equal(kept(pa.array(sizes)).to_pandas().array, sizes)


@pytest.mark.parametrize(("width", "index"), [(4, pa.int32()), (30_000, None)])
def test_a_dictionary_that_outgrows_its_type(width, index):
    words = [[f"{i}.{k}".ljust(width) for k in range(100)] for i in range(3)]
    codes = pa.array(range(100), pa.int8())
    found = kept(pa.chunked_array([pa.DictionaryArray.from_arrays(codes, each) for each in words]))
    assert found.type == (pa.dictionary(index, pa.string()) if index else pa.string())
    assert found.to_pylist() == sum(words, [])


def test_extension_types_are_kept():
    for column in (
        pa.FixedShapeTensorArray.from_numpy_ndarray(random((3, 2, 2))),
        pa.array([bytes(range(16))], pa.uuid()),
    ):
        assert kept(column).equals(pa.chunked_array([column]))


def test_a_union_is_refused_only_where_it_is_used():
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    assert copier().run_table(pa.table({"k": union, "x": [2.0]}))["y"].to_pylist() == [2]
    with pytest.raises(leat.UnsupportedError, match='"k" is of type sparse_union'):
        kept(union)


SPELT = [
    (pa.array([2**63 - 1]), 2**63 - 1),
    (pa.array([Decimal("-0.50")]), "-0.50"),
    (pa.array([datetime.date(1, 2, 3)]), "0001-02-03"),
    (pa.array([-1], pa.timestamp("ns")), "1969-12-31 23:59:59.999999999"),
    (pa.array([1500], pa.timestamp("ms", "Asia/Tokyo")), "1970-01-01 00:00:01.500000+00:00"),
    (pa.array([datetime.time(1, 2, 3)]), "01:02:03"),
    (pa.array([-1500], pa.duration("ms")), "-PT1.500000S"),
    (pa.array([b"a\\\xff\0"]), "a\\x5c\\xff\\x00"),
    (pa.array([bytes(range(16))], pa.uuid()), "00010203-0405-0607-0809-0a0b0c0d0e0f"),
    (pa.array(['"\n']).dictionary_encode(), '"\n'),
    (pa.array([{'"': [1.5, None], "b": True}]), {'"': [1.5, None], "b": True}),
]


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(("column", "expected"), SPELT, ids=[str(each.type) for each, _ in SPELT])
def test_kept_values_in_text(column, expected):
    table = pa.table({"k": column, "x": [1.0]})
    with pa.ipc.new_file("in.arrow", table.schema) as writer:
        writer.write(table)
    copier().run_files("in.arrow", "out.jsonl", keep="k")
    assert read_rows("out.jsonl") == [{"k": expected, "y": 1.0}]
