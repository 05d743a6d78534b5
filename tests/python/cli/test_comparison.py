"""The table of speed and error that `leat bench --precision` prints."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import leat
from harness import random
from suite import drift

SPEED = r" +\d+\.\d  \d+\.\d\dx \(\d+\.\d\d to \d+\.\d\d\)"
LOWER = ["int16", "bf16", "int8"]


def save_model(nodes, inputs, outputs, **weights):
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), "model.onnx")


def save_layer(*more_nodes, outputs=("y",), **weights):
    """y is a product; each further node is its operator, inputs, output and attributes."""
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    nodes += [helper.make_node(op, x.split(), [y], **rest) for op, x, y, rest in more_nodes]
    inputs = {"x": (TensorProto.FLOAT, ["batch", 64])}
    save_model(nodes, inputs, outputs, w=random((64, 32)), **weights)
    np.save("x.npy", random((40, 64)))
    return {"x": np.load("x.npy")}


@pytest.fixture
def bench(folder, command, monkeypatch):
    """The portable kernels emulate bfloat16, so every CPU has the same rows."""
    monkeypatch.setenv("LEAT_ISA", "portable")
    return lambda *words: command("bench", "model.onnx", "--seconds", "0", *words).stdout


def rows_of(printed):
    """For each precision, its lines."""
    _, *lines = re.search(r"^precision .*?\n\n", printed, re.M | re.S)[0].strip().split("\n")
    rows = re.split(r"\n(?! )", "\n".join(lines))
    return {row.split()[0]: row.split("\n") for row in rows}


def errors_of(line):
    """The words of a line that come after the speed."""
    return re.sub(rf"^\w+{SPEED}", "", line).split()


def outputs_at(precision, inputs, name, mask=None, **options):
    models = (leat.load("model.onnx", precision=p, **options) for p in (precision, "f32"))
    return [model.run(inputs, mask=mask)[name] for model in models]


def expected_errors(ours, exact):
    errors = ours.astype(np.float64) - exact
    relative = np.linalg.norm(errors) / np.linalg.norm(exact.astype(np.float64))
    return [
        f"{relative:.2e}",
        f"{abs(errors).max():.2e}",
        f"{drift.cosines(ours, exact).min():.6f}",
    ]


def test_all_has_a_row_for_each_precision(bench):
    inputs = save_layer()
    printed = bench("x.npy", "--precision", "all")
    rows = rows_of(printed)
    assert list(rows) == ["f32", *LOWER]
    assert re.fullmatch(r"f32 +\d+\.\d  1\.00x", *rows["f32"])
    assert "operator" not in printed and "made up" not in printed
    for precision in ("bf16", "int8"):
        expected = expected_errors(*outputs_at(precision, inputs, "y"))
        assert errors_of(*rows[precision]) == [*expected, "y"]


def test_one_precision_has_the_same_table_after_the_usual_figures(bench):
    inputs = save_layer()
    printed = bench("x.npy", "--precision", "int8")
    rows = rows_of(printed)
    assert list(rows) == ["f32", "int8"] and "operator" in printed
    assert errors_of(*rows["int8"]) == [*expected_errors(*outputs_at("int8", inputs, "y")), "y"]
    assert "speed-up" not in bench("x.npy")


def test_a_precision_that_the_cpu_lacks_says_so(bench, monkeypatch):
    save_layer()
    monkeypatch.setenv("LEAT_ISA", "avx2")
    rows = rows_of(bench("x.npy", "--precision", "all"))
    assert rows["bf16"] == ["bf16         not available on this CPU"]
    assert re.match(f"int8{SPEED}", *rows["int8"])


def test_each_output_has_a_line(bench):
    inputs = save_layer(
        ("Greater", "y zero", "signs", {}),
        ("ReduceMax", "y axes", "most", {}),
        ("SequenceConstruct", "y", "list", {}),
        outputs=["signs", "most", "list"],
        zero=np.float32([0]),
        axes=np.array([1]),
    )
    differing = np.not_equal(*outputs_at("int8", inputs, "signs")).sum()
    signs, most, listed = rows_of(bench("x.npy", "--precision", "all"))["int8"]
    assert " ".join(errors_of(signs)) == f"{differing} of 1280 elements differ signs"
    assert errors_of(most) == [*expected_errors(*outputs_at("int8", inputs, "most"))[:2], "most"]
    assert "not compared" in listed


@pytest.mark.parametrize("to", [TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16])
def test_other_floats_are_compared_as_floats(bench, to):
    inputs = save_layer(("Cast", "y", "z", {"to": to}), outputs=["z"])
    dtype = helper.tensor_dtype_to_np_dtype(to)
    ours, exact = (
        y.astype(dtype).astype(np.float64) for y in outputs_at("int8", inputs, "y", outputs="y")
    )
    (line,) = rows_of(bench("x.npy", "--precision", "all"))["int8"]
    assert errors_of(line) == [*expected_errors(ours, exact), "z"]


def test_a_nan_that_both_have_is_no_error(bench):
    spoilt = np.float32([np.nan, np.inf, *[0] * 30])
    inputs = save_layer(("Add", "y spoilt", "z", {}), outputs=["z"], spoilt=spoilt)
    ours, exact = (z[:, 2:] for z in outputs_at("int8", inputs, "z"))
    (line,) = rows_of(bench("x.npy", "--precision", "all"))["int8"]
    assert errors_of(line) == [*expected_errors(ours, exact), "z"]


def test_masks_and_pooling_apply_to_every_precision(bench):
    axes = ["batch", "length"]
    kinds = {"x": (TensorProto.FLOAT, [*axes, 64]), "mask": (TensorProto.INT64, axes)}
    save_model([helper.make_node("MatMul", ["x", "w"], ["y"])], kinds, ["y"], w=random((64, 32)))
    inputs = {"x": random((3, 8, 64)), "mask": np.int64(np.arange(8) < [[8], [2], [5]])}
    np.savez("in.npz", **inputs)

    printed = bench("in.npz", "--precision", "all", "--mask", "mask", "--pool", "mean")
    *errors, name = errors_of(*rows_of(printed)["int8"])
    pooled = outputs_at("int8", inputs, name, "mask", pooling="mean", pooling_mask="mask")
    assert errors == expected_errors(*pooled)


@pytest.mark.parametrize("flags", [[], ["--scaling"]])
def test_made_up_inputs_are_said_to_be(bench, flags):
    save_layer()
    printed = bench("--precision", "all", *flags)
    assert list(rows_of(printed)) == ["f32", *LOWER]
    assert "The inputs are made up" in printed
    assert ("efficiency" in printed) == bool(flags)


@pytest.mark.parametrize(
    "line", ["info model.onnx", "run model.onnx x.npy -o y.npy", "pack model.onnx -o model.leat"]
)
def test_only_bench_takes_all(refused, line):
    refused(f"{line} --precision all", "--precision all is for `leat bench`", status=2)
