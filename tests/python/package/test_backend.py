"""leat.backend."""

import subprocess
import sys

import numpy as np
import pytest

import leat
from harness import assert_close, graph_model, node, random
from leat import backend

X = random((2, 3))


def test_a_prepared_model_takes_a_list_a_mapping_or_an_array():
    nodes = [node("Neg", "x", "y"), node("Add", "x w", "out/0")]
    model = graph_model(nodes, {"x": X}, ["y", "out/0"], {"w": X})
    prepared = backend.prepare(model, threads=1)
    for inputs in ([X], {"x": X}, X):
        outputs = prepared.run(inputs)
        assert_close(outputs[0], -X)
        assert_close(outputs["out/0"], 2 * X)
    assert_close(backend.run_model(model, [X])[1], 2 * X)
    with pytest.raises(leat.InvalidArgumentError, match="2 inputs are given; expected 1: x"):
        prepared.run([X, X])


def test_one_node():
    top = np.float32(0)
    assert_close(
        backend.run_node(node("Clip", ["x", "", "top"], "y"), [X, top])[0], X.clip(None, 0)
    )
    assert (
        backend.run_node(node("Unsqueeze", "x", "y", axes=[0]), [X], opset_version=11)[0].ndim == 3
    )
    assert backend.run_node(node("SequenceLength", "s", "y"), [[X, X]]) == (2,)
    assert backend.run_node(node("OptionalHasElement", "o", "y"), {"o": None}) == (False,)


def test_devices():
    assert backend.supports_device("CPU")
    assert not backend.supports_device("CUDA:0")
    with pytest.raises(leat.UnsupportedError, match="CUDA"):
        backend.run_node(node("Neg", "x", "y"), [X], "CUDA")


def test_the_package_itself_does_not_import_onnx():
    subprocess.run(
        [sys.executable, "-c", "import leat, sys; assert 'onnx' not in sys.modules"], check=True
    )
