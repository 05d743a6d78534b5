"""What the Ray and Spark callables do with a batch. test_scaling.py has them in the real things."""

import inspect
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import leat
import leat.ray
import leat.spark
import small_models
import test_mask
from harness import assert_close, graph_model, ints, node
from small_models import IDS, MASK, TABLE, W, X, dense_result

DENSE = small_models.dense().SerializeToString()
LOOKUP = small_models.lookup().SerializeToString()


def contents(nodes, x, shape, constants=None):
    model = graph_model(nodes, {"x": x}, ["y"], constants, guise={"x": shape})
    return model.SerializeToString()


def ragged(rows):
    return np.fromiter(rows, object)


def test_outputs_replace_inputs_and_other_columns_stay():
    batch = leat.ray.Predictor(DENSE)({"id": IDS[:, 0], "x": X})
    assert list(batch) == ["id", "y"]
    assert_close(batch["id"], IDS[:, 0])
    assert_close(batch["y"], dense_result(X))


def test_an_output_does_not_replace_a_column_that_is_no_input():
    with pytest.raises(leat.InvalidArgumentError, match='output "y" would replace the column'):
        leat.ray.Predictor(DENSE)({"x": X, "y": IDS[:, 0]})


@pytest.mark.parametrize("dtype", ["datetime64[s]", "timedelta64[s]", "complex64"])
def test_a_column_that_is_not_of_real_numbers(dtype):
    with pytest.raises(leat.ArgumentTypeError, match='column "x" holds .*expected real numbers'):
        leat.ray.Predictor(DENSE)({"x": np.zeros(X.shape, dtype)})


def test_a_loaded_model_gets_its_share_of_cpus(monkeypatch):
    model = leat.load(DENSE, threads=3)
    model.set_weights({"w": -W})
    assert leat.ray.Predictor(model).model is model

    monkeypatch.setattr(leat.ray, "_cpu_share", lambda: 1)
    predict = leat.ray.Predictor(model)
    assert predict.model.threads == 1
    assert_close(predict({"x": X})["y"], dense_result(-X))
    for make in leat.ray.Predictor, leat.spark.predictor:
        with pytest.raises(leat.InvalidArgumentError, match="give softmax to leat.load"):
            make(model, softmax=True)


def test_a_spark_worker_loads_the_drivers_model_or_none(folder):
    Path("model.onnx").write_bytes(DENSE)
    pickled = pickle.dumps(leat.spark.predictor(leat.load("model.onnx")))
    assert_close(pickle.loads(pickled)()(X), dense_result(X))

    Path("model.onnx").write_bytes(small_models.identity(X).SerializeToString())
    make_predict = pickle.loads(pickled)
    with pytest.raises(leat.FileError, match="is not the one that was pickled"):
        make_predict()


@pytest.mark.parametrize("x", [np.float64(X), ragged(X), ragged(X.tolist())])
def test_columns_take_the_declared_type(x):
    assert_close(leat.ray.Predictor(DENSE)({"x": x})["y"], dense_result(X))


@pytest.mark.parametrize("shape", [["batch", 1], [1, 1]])
def test_a_number_for_each_row_feeds_a_vector_of_one(shape):
    predict = leat.ray.Predictor(contents([node("Neg", "x", "y")], X[:1, :1], shape))
    assert_close(predict({"x": X[:, 0]})["y"], -X[:, :1])


def test_strings():
    words = np.array(["mill", "race"], object)
    predict = leat.ray.Predictor(contents([node("Identity", "x", "y")], words, ["batch", 1]))
    assert predict({"x": words})["y"].tolist() == [["mill"], ["race"]]


@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_batch_that_is_fixed_at_1(count):
    model = contents([node("MatMul", "x w", "y")], X[:1], [1, 3], {"w": W})
    assert_close(leat.ray.Predictor(model)({"x": X[:count]})["y"], X[:count] @ W)


def test_rows_stay_apart_where_the_model_would_mix_them():
    model = contents([node("CumSum", "x axis", "y")], X, ["batch", 3], {"axis": ints(0)[0]})
    assert_close(leat.ray.Predictor(model)({"x": X})["y"], X)


def test_ragged_rows():
    ids = [np.arange(length) for length in (3, 1, 4)]
    batch = {"ids": ragged(ids), "mask": ragged(np.ones(len(row)) for row in ids)}
    for found, row in zip(leat.ray.Predictor(LOOKUP)(batch)["rows"], ids, strict=True):
        assert_close(found, TABLE[row])
    with pytest.raises(leat.InvalidArgumentError, match='"rows" differ in shape'):
        leat.spark.predictor(LOOKUP)()(*batch.values())


def test_a_mask_and_options():
    model = test_mask.attention().SerializeToString()
    predict = leat.ray.Predictor(model, mask="mask", threads=3)
    test_mask.assert_padded(predict(test_mask.INPUTS))
    assert predict.model.threads == 3


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        ({"ids": IDS, "other": MASK}, 'no column for input "mask"; the batch has ids, other'),
        ({"ids": IDS, "mask": MASK[1:]}, "numbers of rows"),
        ({"ids": IDS, "mask": 1}, "one for each row"),
        ({"ids": IDS + 0.5, "mask": MASK}, 'column "ids" has `0.5`'),
    ],
)
def test_wrong_columns(batch, words):
    with pytest.raises(leat.InvalidArgumentError, match=words):
        leat.ray.Predictor(LOOKUP)(batch)


def test_spark_loads_on_the_worker_and_gets_flat_rows():
    leat.spark.predictor("absent.onnx")
    predict = pickle.loads(pickle.dumps(leat.spark.predictor(LOOKUP)))()
    assert len(inspect.signature(predict).parameters) == 2
    assert_close(predict(IDS, MASK)["rows"], TABLE[IDS].reshape(5, 8))
    with pytest.raises(leat.InvalidArgumentError, match="expected 2: ids, mask"):
        predict(IDS)


def test_ragged_rows_of_several_axes():
    rows = [X[:2, :1], X[:3], X[:1, :2]]
    predict = leat.ray.Predictor(contents([node("Neg", "x", "y")], X[None], ["batch", "h", "w"]))
    for found, row in zip(predict({"x": ragged(rows)})["y"], rows, strict=True):
        assert_close(found, -row)


@pytest.mark.parametrize("make", [dict, pa.table])
def test_ray_takes_features_by_name(make):
    batch = make({"c": X[:, 2], "id": IDS[:, 0], "a": X[:, 0], "b": X[:, 1]})
    found = leat.ray.Predictor(DENSE, columns=["a", "b", "c"])(batch)
    assert type(found) is type(batch)
    assert (found.column_names if make is pa.table else list(found)) == ["id", "y"]
    assert_close(np.stack(np.asarray(found["y"])), dense_result(X))
    with pytest.raises(leat.InvalidArgumentError, match='no column "d" for input "x"'):
        leat.ray.Predictor(DENSE, columns=["a", "b", "d"])(batch)


def test_the_mapper_loads_once_and_gives_sparks_types(monkeypatch):
    loads, load_share = [], leat.spark.load_share
    monkeypatch.setattr(leat.spark, "load_share", lambda *a: loads.append(a) or load_share(*a))
    pickled = pickle.dumps(leat.spark.mapper(DENSE, keep="id", float16=True))
    batch = pa.record_batch({"id": np.uint8(IDS[:, 0]), "x": X.tolist()})
    for _ in range(2):
        found = pa.Table.from_batches(pickle.loads(pickled)([batch[:2], batch[:0], batch[2:]]))
        assert found.schema.types == [pa.int16(), pa.list_(pa.float32())]
        assert_close(np.float32(found["y"].to_pylist()), dense_result(X), 2e-3, 2e-3)
    assert len(loads) == 1
