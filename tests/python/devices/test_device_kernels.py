"""Operators on accelerators, against ONNX Runtime; placement; and users' kernels."""

import numpy as np
import onnx
import pytest

import leat
from accelerators import operators_on
from harness import FLOAT32, assert_close, graph_model, ints, load, node, random, run_oracle

X = random((3, 5, 7))
IMAGES = random((2, 6, 9, 8))
ODD = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 30, -30, 1e-3])


def case(op, *inputs, constants=(), opset=21, **attributes):
    return pytest.param(op, inputs, constants, opset, attributes, id=op)


CASES = [
    *(case(op, X, random((5, 1), seed=1)) for op in ("Add", "Sub", "Mul", "Div")),
    case("Add", random((2, 1, 4)), random((3, 1), seed=1)),
    case("Add", random((0, 4)), random(4)),
    case("Mul", np.float32(3), np.float32(0.5)),
    case("Pow", abs(X), np.float32(2.5), constants=[1]),
    case("Sqrt", abs(X)),
    case("Neg", X),
    *(case(op, X) for op in ("LeakyRelu", "HardSigmoid", "HardSwish", "Gelu")),
    *(case(op, ODD) for op in ("Relu", "Sigmoid", "Tanh", "Exp", "Erf", "Elu", "Selu", "Softplus")),
    case("Gelu", X, approximate="tanh"),
    case("Clip", X, np.float32(-0.5), np.float32(0.25)),
    case("Where", random((5, 1), bool), X, np.float32(-1)),
    case("Cast", random(70, np.int64), to=FLOAT32),
    case("Cast", np.float32([0, 0.5, -0.0, 256]), to=onnx.TensorProto.BOOL),
    case("Expand", random((5, 1)), ints(2, 1, 3), constants=[1]),
    case("Transpose", IMAGES, perm=[2, 0, 3, 1]),
    case("Slice", X, ints(-1, 1), ints(-99, 9), ints(2, 1), ints(-2, 3), constants=[1, 2, 3, 4]),
    case("Gather", X, ints(4, -5, 0, 2).reshape(2, 2), axis=1),
    case("ReduceSum", IMAGES, ints(0, 2), constants=[1], keepdims=0),
    case("ReduceSum", random((3, 0)), ints(1), constants=[1]),
    case("ReduceMean", IMAGES, opset=17),
    case("GlobalAveragePool", IMAGES),
    case("Softmax", random((3, 130)) * 20),
    case("Softmax", X, opset=11),
    case("LayerNormalization", X + 9, random((5, 7)), random(7), axis=1, epsilon=0.1),
    case("LayerNormalization", random((2, 200)), random(200)),
    case("BatchNormalization", X, random(5), random(5, seed=1), random(5, seed=2), abs(random(5))),
    case("MatMul", random((2, 1, 33, 17)), random((3, 17, 65), seed=1)),
    case("MatMul", random((4, 0)), random((0, 3))),
    case(
        "Gemm", random((9, 34)), random((5, 9)), random(5), transA=1, transB=1, alpha=2.0, beta=0.5
    ),
    case("Conv", IMAGES, random((34, 6, 3, 2)), random(34), pads=[1, 0, 2, 1], strides=[2, 1]),
    case("Conv", IMAGES, random((4, 3, 3, 3)), group=2, dilations=[1, 2], constants=[1]),
    case("MaxPool", IMAGES, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 0], ceil_mode=1),
]


@pytest.mark.parametrize(("op", "inputs", "constants", "opset", "attributes"), CASES)
def test_operator(device, op, inputs, constants, opset, attributes):
    given = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs)}
    nodes = [node(op, list(given), "y", **attributes)]
    fixed = {f"x{i}": given.pop(f"x{i}") for i in constants}
    model = graph_model(nodes, given, ["y"], fixed, opset)
    assert_close(load(model, placement={"y": device}).run(given)["y"], *run_oracle(model, given))


# ---- Placement ----

TABLE = random((50, 8))
LAYERS = [
    node("Gather", "table ids", "embedded"),
    node("MatMul", "embedded w", "first.product"),
    node("Sin", "first.product", "first.wave"),
    node("Add", "first.wave embedded", "second.sum"),
    node("Mul", "first.wave second.sum", "y"),
]


def layers():
    constants = {"table": TABLE, "w": random((8, 8))}
    guise = {"ids": ["batch", "length"]}
    return graph_model(LAYERS, {"ids": ints(0)[None]}, ["y"], constants, guise=guise)


def test_a_device_takes_what_it_can_with_one_copy_of_each_value(device):
    model = load(layers(), 2, device=device)
    assert operators_on(model, device) == (
        {"Gather": 1, "MatMul": 1, "Add": 1, "Mul": 1, "Upload": 2, "Download": 2}
    )
    assert model.info()["batches"]["split"]
    for shape in [(1, 3), (0, 4), (700, 40)]:
        ids = {"ids": abs(random(shape, np.int64)) % 50}
        assert_close(model.run(ids)["y"], *run_oracle(layers(), ids), 1e-4, 1e-4)


def test_patterns_and_names_go_before_the_device(device):
    model = load(layers(), device=device, placement={"first.*": "cpu", "y": "cpu"})
    assert operators_on(model, device) == {"Gather": 1, "Add": 1, "Upload": 2, "Download": 2}
    assert "Dense" in model.info()["operators"]["optimised"]
    model = load(layers(), placement={"first.*": device})
    assert operators_on(model, device) == {"MatMul": 1, "Upload": 1, "Download": 1}


def test_a_node_that_is_named_must_be_able_to_run(device):
    with pytest.raises(leat.UnsupportedError, match=f'"first.wave" .Sin.: .*run on {device}'):
        load(layers(), placement={"first.wave": device})
    with pytest.raises(ValueError, match='no node is named "third"'):
        load(layers(), placement={"third": device})


def test_records_of_any_lengths_share_a_slice_and_fail_alone(device):
    records = [{"ids": np.arange(length) * 3} for length in (5, 1, 18, 9, 0, 17)]
    results = load(layers(), 2, device=device).map(records)
    for number, record in enumerate(records):
        if record["ids"].max(initial=0) < len(TABLE):
            (expected,) = run_oracle(layers(), {"ids": record["ids"][None]})
            assert_close(next(results)["y"], expected[0], 1e-4, 1e-4)
        else:
            with pytest.raises(ValueError, match=rf"record {number}: .*Gather.*index 51 "):
                next(results)


def test_what_depends_on_data_stays_on_the_cpu(device):
    nodes = [
        node("Relu", "x", "positive"),
        node("NonZero", "positive", "places"),
        node("Cast", "places", "floats", to=FLOAT32),
        node("ReduceSum", "floats", "total", keepdims=0),
        node("Mul", "total positive", "y"),
    ]
    model = graph_model(nodes, {"x": X}, ["y", "positive"])
    loaded = load(model, device=device)
    assert operators_on(loaded, device) == {"Relu": 1, "Upload": 1, "Download": 1}
    for actual, expected in zip(
        loaded.run({"x": X}).values(), run_oracle(model, {"x": X}), strict=True
    ):
        assert_close(actual, expected)


def test_weights_go_up_once_and_leave_with_their_model(device):
    before = leat.memory_allocated(device)
    model = load(layers(), 2, device=device)
    weights = 1792 + 256
    for _ in range(2):
        assert leat.memory_allocated(device) - before == weights
        ids = {"ids": np.zeros((300, 30), np.int64)}
        model.run(ids)

    model.set_weights({"table": np.zeros_like(TABLE)})
    assert not model.run(ids)["y"].any()
    assert leat.memory_allocated(device) - before == weights
    del model
    assert leat.memory_allocated(device) == before


# ---- Users' kernels ----

SCALE = """
LEAT_KERNEL {
    const int shifts[] = {attribute_shifts};
    LEAT_FOR_EACH (i)
        LEAT_OUTPUT(0)[i] = LEAT_INPUT(0)[i] * attribute_factor + LEAT_AT(1, i) +
                            shifts[i % LEAT_DIM(leat.inputs[0], -1)];
}
"""
ROWS = {"x": random((70, 2)), "b": random((70, 1), np.int32)}


def scaling():
    attributes = {"factor": 2.0, "shifts": [3, -4], "no\n#error": 1}
    return graph_model([node("Scale", "x b", "y", domain="com.example", **attributes)], ROWS, ["y"])


def test_a_kernel_becomes_an_operator_and_travels_in_its_pack(device, command):
    expected = ROWS["x"] * 2 + ROWS["b"].astype(np.float32) + np.float32([3, -4])
    model = load(scaling(), device=device, kernels={"com.example.Scale": SCALE})
    assert_close(model.run(ROWS)["y"], expected)

    onnx.save(scaling(), "scale.onnx")
    np.savez("rows.npz", **ROWS)
    with open("scale.cl", "w", encoding="utf-16", newline="\r\n") as file:
        file.write(SCALE)
    flags = ["--device", device, "--kernel", "com.example.Scale=scale.cl"]
    command("pack", "scale.onnx", *flags, "-o", "scale.leat")
    for unaware in [], ["--device", "cpu"]:
        assert "which are code" in command("info", "scale.leat", *unaware, status=1).stderr
    command("run", "scale.leat", "rows.npz", "--device", device, "-o", "y.npy")
    assert_close(np.load("y.npy"), expected)


def test_a_kernel_gives_a_built_in_operator_to_a_device(device):
    source = "LEAT_KERNEL { LEAT_FOR_EACH (i) LEAT_OUTPUT(0)[i] = ~LEAT_INPUT(0)[i]; }"
    x = random(99, np.int16)
    model = graph_model([node("BitwiseNot", "x", "y")], {"x": x}, ["y"])
    loaded = load(model, placement={"y": device}, kernels={"BitwiseNot": source})
    assert_close(loaded.run({"x": x})["y"], ~x)


@pytest.mark.parametrize(
    ("source", "words"),
    [("LEAT_KERNEL {\n nonsense; }", r"[:(]2[:)].*nonsense"), ("", "LEAT_KERNEL")],
)
def test_a_kernel_that_does_not_compile(device, source, words):
    with pytest.raises(leat.Error, match=f'node "y" .Scale.: {device}: .*{words}'):
        load(scaling(), device=device, kernels={"com.example.Scale": source})


def test_a_kernel_cannot_run_on_the_cpu():
    with pytest.raises(leat.UnsupportedError, match="only a device kernel"):
        load(scaling(), kernels={"com.example.Scale": SCALE})
