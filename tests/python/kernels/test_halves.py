"""Every operator that takes 16-bit floats computes them as it does float32."""

import numpy as np
import onnx
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

import leat.backend
from bodies import body, counted
from halves import HALVES, check_in_halves, recast, retyped
from harness import assert_close, graph_model, load, node, node_model, random, run_oracle
from suite.tools.subjects import SMALL_SUBJECTS
from test_onnx_nodes import case_folders, read_value  # noqa: F401 - the first is a fixture

EVERY_HALF = pytest.mark.parametrize("dtype", HALVES, ids=str)

# ONNX gives these no 16-bit floats, or has their results depend on the type.
TYPE_BOUND = {"BitCast", "DynamicQuantizeLinear", "NonMaxSuppression", "QuantizeLinear"}
RANDOM = {"Bernoulli", "RandomUniformLike", "Dropout"}


def runnable_cases(folders):
    """Those that have one node and float32 in them, and no 16-bit floats yet."""
    for folder in folders:
        model = onnx.load(folder / "model.onnx")
        ops = {each.op_type for each in model.graph.node}
        if len(model.graph.node) > 1 or ops & (TYPE_BOUND | RANDOM):
            continue
        has = [retyped(model, dtype, np.float64) != model for dtype in (np.float32, *HALVES)]
        if has != [True, False, False]:
            continue
        try:
            leat.backend.prepare(model, threads=1)
            data = folder / "test_data_set_0"
            inputs = [
                read_value(data / f"input_{i}.pb", p) for i, p in enumerate(model.graph.input)
            ]
            leat.backend.run_model(model, inputs, threads=1)
        except leat.UnsupportedError:
            continue
        yield folder.name, model, inputs


def test_onnxs_node_cases(case_folders):  # noqa: F811
    failures, ops = {}, set()
    for name, model, inputs in runnable_cases(case_folders):
        ops.add(model.graph.node[0].op_type)
        for dtype in HALVES:
            try:
                check_in_halves(model, inputs, dtype)
            except (leat.Error, AssertionError) as error:
                failures[name, dtype.name] = str(error)
    assert not failures
    assert len(ops) > 150 and {"LSTM", "GRU", "RNN", "If", "Loop", "Scan"} <= ops


X, ROW, MATRIX = random((2, 5, 8)), random(8, seed=1), random((8, 8), seed=2)
TABLES = [np.int32([[1, 7, 0]]), None, MATRIX, MATRIX, None, ROW, ROW]


@EVERY_HALF
@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("Gelu", [X], {}),
        ("BiasGelu", [X, ROW], {}),
        ("FastGelu", [X, ROW], {}),
        ("QuickGelu", [X], {}),
        ("SkipLayerNormalization", [X, X, ROW, ROW], {}),
        ("SkipSimplifiedLayerNormalization", [X, X, ROW], {}),
        ("EmbedLayerNormalization", TABLES, {}),
        ("Attention", [X, random((8, 24)), random(24)], {"num_heads": 2}),
        ("MultiHeadAttention", [X, X, X], {"num_heads": 2}),
        ("FusedMatMul", [X, MATRIX], {"alpha": 0.3}),
        ("FusedGemm", [X[0], MATRIX, ROW], {"activation": "Tanh"}),
        ("FusedConv", [X, random((4, 5, 3))], {"activation": "Relu"}),
        ("DequantizeLinear", [random(8, np.uint8), np.float32(0.3)], {}),
        ("MatMulIntegerToFloat", [*[random((8, 8), np.uint8)] * 2, ROW[:1] / 9, ROW / 9], {}),
    ],
)
def test_microsofts_operators(op, inputs, attributes, dtype):
    model = node_model(op, inputs, domain="com.microsoft", **attributes)
    check_in_halves(model, [x for x in inputs if x is not None], dtype)


@EVERY_HALF
@pytest.mark.parametrize("op", ["ScatterElements", "ScatterND"])
def test_a_scatter_sums_in_float32(op, dtype):
    indices = np.zeros(3000 if op == "ScatterElements" else (3000, 1), np.int64)
    inputs = [np.zeros(2, np.float32), indices, np.ones(3000, np.float32)]
    model = retyped(node_model(op, inputs, reduction="add"), np.float32, dtype)
    (y,) = leat.backend.run_model(model, recast(inputs, np.float32, dtype))
    assert_close(y, np.array([3000, 0], dtype), rtol=0, atol=0)


@EVERY_HALF
@pytest.mark.parametrize("op", ["Loop", "Scan"])
def test_a_recurrent_layer_in_a_loop(op, dtype):
    weights = {"w": random((1, 24, 8)) / 3, "r": random((1, 24, 8), seed=1) / 3, "n": np.int64(2)}
    layer = [node("GRU", "x w r", "all", hidden_size=8), node("Identity", "h", "kept")]
    if op == "Loop":
        loop = node(op, ["n", "", "x"], "last y", body=counted("h", layer, "kept all"))
    else:
        loop = node(op, "x x", "last y", body=body("h item", layer, "kept all"), num_scan_inputs=1)
    check_in_halves(graph_model([loop], {"x": X}, ["y"], weights), [X], dtype)


def test_a_batch_norm_joins_its_convolution():
    statistics = {name: abs(random(4, seed=i)) for i, name in enumerate("sbmv")}
    nodes = [node("Conv", "x w", "c"), node("BatchNormalization", "c s b m v", "y")]
    model = graph_model(nodes, {"x": X}, ["y"], {"w": random((4, 5, 3)), **statistics})
    check_in_halves(model, [X], np.dtype(np.float16))
    left = load(retyped(model, np.float32, np.float16)).info()["operators"]["optimised"]
    assert "BatchNormalization" not in left


@pytest.mark.parametrize("subject", SMALL_SUBJECTS, ids=lambda subject: subject.title)
def test_the_converters_files_with_narrow_ports(subject, tmp_path):
    """Those whose ports stay float32 are in the table of tools."""
    subject.save(tmp_path / "model.onnx")
    model = convert_float_to_float16(onnx.load(tmp_path / "model.onnx"), keep_io_types=False)
    inputs = {name: recast(x, np.float32, np.float16) for name, x in subject.inputs(3).items()}
    (expected,) = run_oracle(model, inputs)
    assert_close(load(model).run(inputs)["output"], expected, atol=2e-3 * abs(expected).max())
