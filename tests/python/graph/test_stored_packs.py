"""Packs of each format version open for good. The files in packs/ are never written again.

For a new version, run this file with a folder as its argument and tests/python/support on the path.
It writes these models' packs there.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import leat
from bodies import branch, text
from harness import assert_close, graph_model, ints, load, node, run_oracle

VERSIONS = sorted((Path(__file__).parents[1] / "packs").iterdir())

X = np.float32([[1, -2, 3], [0.5, 0, -1]])
FEED = {"x": X, "flag": np.array(True), "words": text("the", "café")}
TEXT_GRAPH = """graph(%a, %b):
%l[] = prim.ListPack(l0=%a, l1=%b)
%c = aten.cat(tensors=%l, dim=0)
%y = aten.add.Tensor(other=%c, self=%c, alpha=0.5)
return(%y)
"""
KERNEL = "LEAT_KERNEL { LEAT_FOR_EACH (i) LEAT_OUTPUT(0)[i] = 3 * LEAT_INPUT(0)[i]; }"


def every_kind():
    """Each kind of attribute, both kinds of weight, and an input that is left out."""
    nodes = [
        node("Gemm", "x w", "product", transB=1, alpha=0.5),
        node("Clip", ["product", "", "most"], "clipped"),
        node("Transpose", "clipped", "turned", perm=[1, 0]),
        node("Gelu", "turned", "curved", approximate="tanh"),
        node("ConstantOfShape", "shape", "sevens", value=np.float32([7])),
        branch("flag", "y", node("Add", "curved sevens", "sum"), node("Neg", "curved", "minus")),
        node("Scaler", "x", "scaled", domain="ai.onnx.ml", offset=[1.0], scale=[2.0]),
        node("StringNormalizer", "words", "kept", stopwords=["the"], is_case_sensitive=1),
        node("StringConcat", "kept ending", "said"),
    ]
    weights = {"w": X / 4, "most": np.float32(1), "shape": ints(2, 1), "ending": text("!")}
    guise = {"x": ["batch", 3], "flag": [], "words": [None]}
    model = graph_model(nodes, FEED, ["y", "scaled", "said"], weights, 20, guise=guise)
    for imported in model.opset_import:
        imported.version = 20 if imported.domain == "" else 1
    return model


def write_packs(folder):
    load(every_kind()).pack(folder / "onnx.leat")

    negation = graph_model([node("Neg", "x", "y")], {"x": X}, ["y"], guise="batch")
    load(negation).pack(folder / "columns.leat", columns=["a", "b", "café"])

    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        print(TEXT_GRAPH, file=file, flush=True)
        leat.load(file.name).pack(folder / "text.leat")

    tripling = graph_model([node("Triple", "x", "y", domain="com.example")], {"x": X}, ["y"])
    model = load(tripling, device="opencl:0", kernels={"com.example.Triple": KERNEL})
    model.pack(folder / "kernel.leat")


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def packs(request):
    return request.param


@pytest.mark.parametrize("flag", [True, False])
def test_an_onnx_model(packs, flag):
    feed = FEED | {"flag": np.array(flag)}
    model = leat.load(packs / "onnx.leat")
    assert model.inputs[0] == leat.Port("x", np.dtype(np.float32), ("batch", 3))
    for pair in zip(model.run(feed).values(), run_oracle(every_kind(), feed), strict=True):
        assert_close(*pair)


def test_a_text_graph(packs):
    y = leat.load(packs / "text.leat").run({"a": np.float64([1]), "b": np.float64([2, 4])})["y"]
    assert y.tolist() == [1.5, 3, 6]


@pytest.mark.parametrize("packs", VERSIONS[1:], ids=lambda path: path.name)
def test_columns(packs, folder):
    Path("in.csv").write_text("café,id,b,a\n3,77,2,1\n")
    leat.load(packs / "columns.leat").run_files("in.csv", "y.npy")
    assert np.load("y.npy").tolist() == [[-1, -2, -3]]


def test_a_device_kernel(packs, device):
    model = leat.load(packs / "kernel.leat", placement={"y": device})
    assert_close(model.run({"x": X})["y"], 3 * X)


if __name__ == "__main__":
    write_packs(Path(sys.argv[1]))
