"""The Python package."""

import array
import gc
import multiprocessing
import os
import pickle
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
import small_models
from harness import DTYPES, assert_close, graph_model, load, node, random
from small_models import IDS, MASK, X, dense_result


@pytest.fixture
def dense():
    return load(small_models.dense(), threads=3)


@pytest.fixture
def lookup():
    return load(small_models.lookup())


def assert_raises(built_in, pattern, function, *arguments, **keywords):
    with pytest.raises(built_in, match=pattern) as caught:
        function(*arguments, **keywords)
    assert isinstance(caught.value, leat.Error)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


# ---- Loading ----


@pytest.mark.parametrize("kind", [str, Path, os.fsencode])
def test_kinds_of_path(folder, kind):
    onnx.save(small_models.dense(), "modèle.onnx")
    model = leat.load(kind("modèle.onnx"))
    assert repr(model) == (
        "<leat.Model 'modèle.onnx': (x: float32[batch, 3]) -> (y: float32[batch, 4])>"
    )


def test_description(dense, lookup):
    assert dense.threads == 3
    assert lookup.inputs[0] == leat.Port("ids", np.dtype(np.int64), ("batch", "length"))
    assert lookup.outputs[0] == leat.Port("rows", np.dtype(np.float32), ("batch", "length", 4))
    assert dense.info().keys() < dense.info({"x": X}).keys()
    assert leat.instruction_set() in ("avx512", "avx2", "neon", "portable")


def test_failures_of_loading(folder):
    onnx.save(small_models.unknown_operators(), "odd.onnx")
    Path("cut.onnx").write_bytes(Path("odd.onnx").read_bytes()[:20])
    assert_raises(FileNotFoundError, "absent.onnx", leat.load, "absent.onnx")
    assert_raises(ValueError, "truncated", leat.load, "cut.onnx")
    assert_raises(NotImplementedError, "Mill.*Sluice", leat.load, "odd.onnx")
    assert_raises(TypeError, "expected the path", leat.load, small_models.dense())
    assert_raises(ValueError, "null byte", leat.load, "model\0")
    assert_raises(ValueError, "threads is 0", leat.load, "odd.onnx", threads=0)
    assert_raises(TypeError, "threads is 1.5", leat.load, "odd.onnx", threads=1.5)


# ---- Inputs ----


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 5)])
def test_every_type(dtype, shape):
    x = random(shape, dtype)
    assert_close(load(small_models.identity(x)).run({"x": x})["y"], x, rtol=0, atol=0)


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(X),
        X[::-2],
        X.astype(">f4"),
        np.broadcast_to(X[0], (5, 3)),
        np.frombuffer(X.tobytes(), np.float32).reshape(5, 3),
        np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(5, 3),
        memoryview(array.array("f", range(6))).cast("B").cast("f", (2, 3)),
        list(X),
        X.tolist(),
        [[1, 2, 3]],
    ],
)
def test_forms_of_input(dense, x):
    assert_close(dense.run({"x": x})["y"], dense_result(np.asarray(x, np.float32)))


def test_any_mapping_in_any_order(lookup):
    outputs = lookup.run(types.MappingProxyType({"mask": MASK, "ids": IDS}))
    assert list(outputs) == ["rows", "negated"]
    assert_close(outputs["rows"], small_models.lookup_result()["rows"])


def test_a_bool_is_any_byte_but_zero():
    x = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert load(small_models.identity(x)).run({"x": x})["y"].tobytes() == bytes([0, 1, 1, 1])


@pytest.mark.parametrize(
    ("inputs", "built_in", "pattern"),
    [
        (X, TypeError, r"expected a mapping: \{'x': array\}"),
        ({}, ValueError, '"x"'),
        ({"x": X, "z": X}, ValueError, '"z".*"x"'),
        ({1: X}, ValueError, "position is out of range; the model has 1"),
        ({0.5: X}, ValueError, "0.5 cannot be the name"),
        ({"x\0": X}, ValueError, "cannot be the name"),
        ({"x": X.astype(np.float64)}, ValueError, "float64.*float32"),
        ({"x": X.T}, ValueError, r"\[3, 5\].*\[batch, 3\]"),
        ({"x": None}, TypeError, "NoneType"),
        ({"x": "text"}, TypeError, "expected bools, integers, or floats"),
        ({"x": [[1, 2, 3], [4]]}, ValueError, "not a regular array"),
        ({"x": [[1e300, 0, 0]]}, ValueError, "fit float32"),
        ({"x": np.zeros((1,) * 9, np.float32)}, NotImplementedError, "more than 8 dimensions"),
    ],
)
def test_wrong_inputs(dense, inputs, built_in, pattern):
    assert_raises(built_in, pattern, dense.run, inputs)
    assert_close(dense.run({"x": X})["y"], dense_result(X))


def test_a_list_is_not_rounded_to_integers(lookup):
    assert_raises(ValueError, "holds 1.5", lookup.run, {"ids": [[1.5]], "mask": [[1]]})


def test_inputs_are_let_go_of(lookup):
    inputs = {"ids": IDS.copy(), "mask": MASK.copy()}
    before = [sys.getrefcount(x) for x in inputs.values()]
    lookup.run(inputs)
    inputs["ids"][0] = 99
    assert_raises(ValueError, "99", lookup.run, inputs)
    gc.collect()
    assert [sys.getrefcount(x) for x in inputs.values()] == before


# ---- Outputs ----


def test_outputs_are_the_callers_own():
    nodes = [node("Identity", "x", "same"), node("Identity", "c", "constant")]
    nodes += [node("Neg", "x", "negated"), node("Identity", "negated", "twin")]
    expected = {"same": X, "constant": MASK, "negated": -X, "twin": -X}
    model = load(graph_model(nodes, {"x": X}, list(expected), {"c": MASK}))

    x = X.copy()
    first, second = model.run({"x": x}), model.run({"x": x})
    for name, y in first.items():
        assert_close(y, expected[name])
        y.fill(0)
    third = model.run({"x": x})

    del model
    x.fill(0)
    for name, y in [*second.items(), *third.items()]:
        assert_close(y, expected[name])


# ---- Threads and processes ----


def test_many_threads_share_a_model(dense):
    batches = [random((37 * i + 1, 3), seed=i) for i in range(64)]
    with ThreadPoolExecutor(8) as pool:
        for x, outputs in zip(
            batches, pool.map(lambda x: dense.run({"x": x}), batches), strict=True
        ):
            assert_close(outputs["y"], dense_result(x))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_model_works_after_a_fork(dense):
    x = random((200_000, 3))
    y = dense.run({"x": x})["y"]

    def run_again():
        assert np.array_equal(dense.run({"x": x})["y"], y)

    child = multiprocessing.get_context("fork").Process(target=run_again, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


# ---- Added steps ----


def load_identity(x, **options):
    onnx.save(small_models.identity(x, "batch"), "identity.onnx")
    return leat.load("identity.onnx", **options)


@pytest.mark.parametrize("pooling", ["mean", "first"])
def test_steps_after_the_output(folder, pooling):
    x = random((2, 3, 6))
    y = x.mean(1) if pooling == "mean" else x[:, 0]
    assert_close(load_identity(x, pooling=pooling).run({"x": x})["y"], y)

    shares = np.exp(y / np.linalg.norm(y, axis=1, keepdims=True))
    shares /= shares.sum(1, keepdims=True)
    model = load_identity(x, pooling=pooling, normalize=True, softmax=True, top_k=2, float16=True)
    found = model.run({"x": x})
    assert_close(found["y"], np.float16(-np.sort(-shares)[:, :2]))
    assert_close(found["y_indices"], np.argsort(-shares)[:, :2])


def test_steps_before_an_image(folder):
    images, mean = random((2, 4, 5, 3), np.uint8), [0.1, 0.2, 0.3]
    expected = np.float32((images / 255 - mean) / 0.5).transpose(0, 3, 1, 2)
    model = load_identity(expected, image_mean=mean, image_std=0.5, channels_last=True)
    assert_close(model.run({"x": images})["y"], expected)


@pytest.mark.parametrize(
    ("options", "built_in"),
    [
        ({"pooling": "sum"}, ValueError),
        ({"top_k": 0}, ValueError),
        ({"top_k": 1.5}, TypeError),
        ({"image_mean": "grey"}, TypeError),
        ({"image_std": []}, ValueError),
    ],
)
def test_wrong_steps(folder, options, built_in):
    assert_raises(built_in, f"^{next(iter(options))} is", load_identity, X, **options)
