"""ONNX Runtime's operators from bytes to bytes, and its LSTM of bytes, against it."""

import numpy as np
import pytest
from onnx import helper

import leat
from bodies import through_a_pack
from harness import check, check_exact, load, node_model, random, run, run_oracle
from quantised import BYTES, F, assert_nearly_all_equal, integers, scales

MICROSOFT = {"domain": "com.microsoft"}
EVERY_SIGN = pytest.mark.parametrize("dtype", BYTES)


def zero(dtype, above_least):
    return dtype(np.iinfo(dtype).min + above_least)


def operand(shape, dtype, seed=0):
    return [integers(shape, dtype, seed), F(0.0213 + seed / 107), zero(dtype, 99 + 7 * seed)]


def check_bytes(op, inputs, variables=(0,), **attributes):
    """With constant scales, and with scales that are fed. Gives the operators of the first."""
    attributes = MICROSOFT | attributes
    for constants in (), set(range(len(inputs))) - set(variables):
        model = node_model(op, inputs, constants=constants, **attributes)
        given = {f"x{i}": x for i, x in enumerate(inputs) if i not in constants and x is not None}
        given = {name: np.asarray(x) for name, x in given.items()}
        actual = load(model).run(given)["y0"]
        assert_nearly_all_equal(actual, run_oracle(model, given)[0])
    check(op, inputs, constants=constants, expected=actual, **attributes)
    return set(load(model).info()["operators"]["optimised"]) - {"FlipSign", "Transpose", "Reshape"}


@pytest.mark.usefixtures("every_isa")
@EVERY_SIGN
@pytest.mark.parametrize(
    ("op", "y_scale", "attributes"),
    [("QLinearSigmoid", 1 / 256, {}), ("QLinearLeakyRelu", 0.0177, {"alpha": 0.3})],
)
def test_activations_are_tables(op, y_scale, attributes, dtype):
    x = np.resize(np.arange(256).astype(dtype), (3, 211))
    inputs = [x, F(0.0313), zero(dtype, 99), F(y_scale), zero(dtype, 20)]
    assert check_bytes(op, inputs, **attributes) == {"Lookup"}
    check_bytes(op, [x, F(0.0313), None, F(2 * y_scale), None], **attributes)


@EVERY_SIGN
@pytest.mark.parametrize(("axis", "opset"), [(-1, 13), (1, 13), (1, 11), (None, 11), (None, 18)])
def test_softmax(axis, opset, dtype):
    x = integers((40, 3, 4), dtype)
    inputs = [x, F(0.0213), zero(dtype, 99), F(1 / 256), zero(dtype, 0)]
    model = node_model("QLinearSoftmax", inputs, constants=range(1, 5), axis=axis, **MICROSOFT)
    model.graph.node[0].attribute.append(helper.make_attribute("opset", opset))
    assert_nearly_all_equal(load(model).run({"x0": x})["y0"], run_oracle(model, {"x0": x})[0])


@EVERY_SIGN
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_concat(axis, dtype):
    parts = [operand((3, 4, 20), dtype, seed) for seed in range(3)]
    inputs = [*parts[1][1:], *parts[0], *parts[1], *parts[2]]
    assert check_bytes("QLinearConcat", inputs, [2, 5, 8], axis=axis) == {"Lookup", "Concat"}


@EVERY_SIGN
def test_where(dtype):
    inputs = [random((5, 1, 9), bool), *operand((4, 9), dtype), *operand((5, 4, 1), dtype, 1)]
    check_bytes("QLinearWhere", [*inputs, F(0.0377), zero(dtype, 110)], [0, 1, 4])


WINDOWS = [
    {"kernel_shape": [3, 3], "pads": [1, 0, 1, 2]},
    {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1},
    {"kernel_shape": [3, 3], "strides": [2, 1], "auto_pad": "SAME_UPPER"},
]


@EVERY_SIGN
@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize("window", [*WINDOWS, WINDOWS[0] | {"count_include_pad": 1}])
def test_average_pool(window, channels_last, dtype):
    inputs = [*operand((2, 8, 9, 10), dtype), F(0.0177), zero(dtype, 80)]
    check_bytes("QLinearAveragePool", inputs, channels_last=channels_last, **window)


@EVERY_SIGN
@pytest.mark.parametrize("window", WINDOWS)
def test_max_pool_with_channels_last(window, dtype):
    check_exact("NhwcMaxPool", [integers((2, 8, 9, 20), dtype)], **window, **MICROSOFT)


@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize("group", [1, 2, 8])
def test_convolution(group, channels_last):
    weights = [integers((8, 8 // group, 3, 2), np.int8) // 2, scales(8), np.zeros(8, np.int8)]
    bias = integers(8, np.int8).astype(np.int32)
    inputs = [*operand((2, 8, 7, 8), np.uint8), *weights, F(0.17), np.uint8(120), bias]
    inputs[0] = inputs[0] if channels_last else inputs[0][..., :6].copy()
    how = {"channels_last": channels_last, "group": group, "pads": [1, 0, 0, 1], "strides": [2, 1]}
    assert check_bytes("QLinearConv", inputs, **how) == {"IntegerConv"}


@pytest.mark.parametrize("dtype", [*BYTES, np.uint16, np.int16])
@pytest.mark.parametrize("shape", [(), (4,)])
def test_quantize_and_dequantize(shape, dtype):
    x, quantization = random((3, 4, 5)), [scales(shape), integers(shape, dtype) // 2]
    for constants in (), (1, 2):
        (y,) = check_exact("QuantizeLinear", [x, *quantization], constants=constants, **MICROSOFT)
        check_exact("DequantizeLinear", [y, *quantization], constants=constants, **MICROSOFT)


PART = operand((2, 3), np.uint8)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "words"),
    [
        ("QLinearSigmoid", PART, {}, "input 3 is left out"),
        ("QLinearSigmoid", [*PART, F([1, 2])], {}, "input 3 has shape"),
        ("QLinearSigmoid", [*PART, F(1), np.int8(0)], {}, "input 4 is int8"),
        ("QLinearSoftmax", [*PART, *PART[1:]], {}, '"opset" is 0'),
        ("QLinearConcat", [*PART[1:], *PART, PART[0]], {"axis": 0}, "it has 6 inputs"),
        ("QLinearConcat", [*PART[1:], *PART], {"axis": 2}, "axis 2"),
        ("QLinearConcat", [*PART[1:], *PART, *operand((2, 4), np.uint8)], {"axis": 0}, "size 3"),
        ("NhwcMaxPool", [integers((1, 3, 3, 3), np.uint8)], {}, '"kernel_shape" is missing'),
    ],
)
def test_refusals(op, inputs, attributes, words):
    with pytest.raises(leat.Error, match=words):
        run(op, inputs, **attributes, **MICROSOFT)


# ---- DynamicQuantizeLSTM ----

WEIGHTS = (1, 2, 3, 8, 9, 10, 11)
PER_RECORD = {0: 1, 4: 0, 5: 1, 6: 1}  # the axis of records in those inputs


def lstm(dtype=np.int8, ways=1, batch=7, depth=12, hidden=8, per_gate=False):
    """On AVX2 ONNX Runtime's products saturate, so signed weights are small."""
    gates = 4 * hidden
    shape = (ways, gates) if per_gate else ways
    w, r = (integers((ways, size, gates), dtype, size) // 2 for size in (depth, hidden))
    zeros = np.full(shape, 0 if dtype == np.int8 else 61, dtype)
    states = [random((ways, batch, hidden), seed=seed) for seed in (1, 2)]
    inputs = [random((5, batch, depth)), w, r, random((ways, 2 * gates), seed=3)]
    inputs += [np.resize(np.int32([5, 1, 3, 4]), batch), *states, random((ways, 3 * hidden))]
    return [*inputs, scales(shape) / F(depth**0.5 * 2), zeros, scales(shape) / F(hidden), zeros]


def record_by_record(inputs, **attributes):
    """ONNX Runtime's results for each record alone."""
    results = []
    for record in range(inputs[0].shape[1]):
        own = [
            x.take([record], PER_RECORD[i]) if i in PER_RECORD and x is not None else x
            for i, x in enumerate(inputs)
        ]
        model = node_model("DynamicQuantizeLSTM", own, constants=range(12), outputs=3, **attributes)
        results.append(run_oracle(model, {}))
    return [np.concatenate(parts, -2) for parts in zip(*results, strict=True)]


def check_lstm(inputs, **attributes):
    attributes |= {"hidden_size": inputs[2].shape[1], **MICROSOFT}
    expected = record_by_record(inputs, **attributes)
    how = {"constants": WEIGHTS, "outputs": 3, "guises": ["static", "symbolic"]}
    actual = check("DynamicQuantizeLSTM", inputs, expected=expected, atol=5e-3, **how, **attributes)

    # A state that is near a tie may round to the other byte, but few are.
    assert np.mean(abs(actual[0] - expected[0]) < 1e-5) > 0.97


@pytest.mark.usefixtures("every_isa")
@EVERY_SIGN
@pytest.mark.parametrize("per_gate", [False, True])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_lstm(direction, per_gate, dtype):
    ways = 1 + (direction == "bidirectional")
    check_lstm(lstm(dtype, ways, per_gate=per_gate), direction=direction)


@pytest.mark.parametrize(("batch", "depth", "hidden"), [(1, 7, 33), (200, 8, 5), (3, 70, 64)])
def test_lstm_sizes_without_the_optional_inputs(batch, depth, hidden):
    inputs = lstm(batch=batch, depth=depth, hidden=hidden)
    check_lstm([*inputs[:3], *[None] * 5, *inputs[8:]], clip=2.0, input_forget=1)


def test_lstm_is_on_bytes_and_splits_and_packs():
    inputs = lstm(batch=40)
    inputs[4:7] = [None] * 3
    how = {"constants": range(1, 12), "guise": {"x0": [5, "batch", 12]}, "hidden_size": 8}
    model = load(node_model("DynamicQuantizeLSTM", inputs, **how, **MICROSOFT))
    assert model.info()["operators"]["optimised"] == {"IntegerLSTM": 1}
    given = {"x0": inputs[0]}
    assert through_a_pack(model).run(given)["y0"].tobytes() == model.run(given)["y0"].tobytes()
    assert np.array_equal(
        model.run({"x0": inputs[0][:, 3:4]})["y0"], model.run(given)["y0"][:, :, 3:4]
    )


@EVERY_SIGN
@pytest.mark.parametrize("per_gate", [False, True])
def test_lstm_whose_weights_are_fed_is_computed_in_floats(per_gate, dtype):
    inputs = lstm(dtype, 2, per_gate=per_gate)
    floats = inputs[:8]
    for i, (scale, zeros) in (1, inputs[8:10]), (2, inputs[10:]):
        weights = (inputs[i].astype(F) - zeros.reshape(2, 1, -1)) * scale.reshape(2, 1, -1)
        floats[i] = weights.transpose(0, 2, 1).copy()

    how = {"outputs": 3, "direction": "bidirectional", "hidden_size": 8}
    expected = run_oracle(node_model("LSTM", floats, constants=range(8), **how), {})
    check("DynamicQuantizeLSTM", inputs, expected=expected, guises=["static"], **how, **MICROSOFT)


@pytest.mark.parametrize(
    ("index", "value", "words"),
    [
        (11, None, "input 11 is left out"),
        (8, scales((1, 31)), "input 8 has shape"),
        (9, np.uint8([0]), "input 9 is uint8"),
        (2, integers((1, 32, 8), np.int8), "input 2 has shape"),
        (4, np.int32([9] * 7), "a sequence has length 9"),
    ],
)
def test_lstm_refusals(index, value, words):
    inputs = lstm()
    inputs[index] = value
    with pytest.raises(leat.Error, match=words):
        run("DynamicQuantizeLSTM", inputs, constants=WEIGHTS, hidden_size=8, **MICROSOFT)
