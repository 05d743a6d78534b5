"""LSTM, GRU and RNN. With constant weights, these test their packed forms."""

import numpy as np
import pytest

import leat
from harness import check, check_graph, graph_model, ints, load, node, node_model, random, run

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
EVERY_CELL = pytest.mark.parametrize("op", GATES)
WEIGHTS = (1, 2, 3)


def network(op, ways=1, steps=5, batch=3, width=7, hidden=10):
    """All inputs, with full lengths."""
    gates = GATES[op] * hidden
    inputs = [
        random((steps, batch, width)),
        random((ways, gates, width), seed=1) / np.float32(np.sqrt(width)),
        random((ways, gates, hidden), seed=2) / np.float32(np.sqrt(hidden)),
        random((ways, 2 * gates), seed=3),
        np.full(batch, steps, np.int32),
        random((ways, batch, hidden), seed=4),
    ]
    if op == "LSTM":
        inputs += [random((ways, batch, hidden), seed=5), random((ways, 3 * hidden), seed=6)]
    return inputs


def check_network(op, inputs, constants=WEIGHTS, **attributes):
    attributes |= {"hidden_size": inputs[2].shape[2], "guises": ["static", "symbolic"]}
    return check(op, inputs, constants=constants, outputs=2 + (op == "LSTM"), **attributes)


@EVERY_CELL
@pytest.mark.parametrize("constants", [(), WEIGHTS], ids=["given", "constant"])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_directions_and_lengths(op, direction, constants):
    inputs = network(op, ways=1 + (direction == "bidirectional"), batch=8)
    inputs[4] = np.array([5, 1, 3, 5, 2, 4, 4, 1], np.int32)
    check_network(op, inputs, constants, direction=direction)


@EVERY_CELL
@pytest.mark.parametrize(("batch", "hidden"), [(1, 300), (100, 33)])
def test_sizes_past_a_block(op, batch, hidden):
    check_network(op, network(op, steps=3, batch=batch, hidden=hidden)[:3], atol=3e-5)


@EVERY_CELL
def test_batch_first(op):
    inputs = network(op, ways=2)
    y, *states = check_network(op, inputs, direction="bidirectional")
    turned = [x.swapaxes(0, 1).copy() if i in (0, 5, 6) else x for i, x in enumerate(inputs)]
    expected = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    check_network(op, turned, direction="bidirectional", layout=1, expected=expected)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.4}),
        ("LSTM", {"input_forget": 1}),
        ("LSTM", {"clip": 0.4}),
        ("RNN", {"clip": 0.4, "activations": ["Relu"]}),
        ("GRU", {"activations": ["HardSigmoid", "Softsign"]}),
        ("GRU", {"activations": ["Sigmoid", "ThresholdedRelu"], "activation_alpha": [0.3]}),
        ("LSTM", {"activations": ["Sigmoid", "Elu", "Softplus"], "activation_alpha": [0.7]}),
        (
            "LSTM",
            {
                "activations": ["ScaledTanh", "LeakyRelu", "Affine"],
                "activation_alpha": [0.9, 0.1, 0.5],
                "activation_beta": [0.8, 0.2],
            },
        ),
    ],
)
def test_attributes(op, attributes):
    check_network(op, network(op), **attributes)


def test_an_empty_sequence_gives_zeros():
    inputs = network("LSTM")
    inputs[4][1] = 0
    assert not any(y[..., 1, :].any() for y in check_network("LSTM", inputs))


@EVERY_CELL
def test_a_batch_is_split_and_its_records_stay_apart(op):
    x, w, r = network(op, steps=20, batch=40, width=64, hidden=64)[:3]
    nodes = [node(op, "x w r", "y h", hidden_size=64)]
    guise = {"x": ["steps", "batch", 64]}
    model = load(graph_model(nodes, {"x": x}, ["y", "h"], {"w": w, "r": r}, guise=guise), 3)
    assert model.info()["batches"]["split"]

    whole, alone = model.run({"x": x}), model.run({"x": x[:, 7:8].copy()})
    for name in "yh":
        assert whole[name][..., 7:8, :].tobytes() == alone[name].tobytes()


def test_weights_are_checked_before_packing_though_x_has_no_type():
    x, w, r, bias = network("RNN")[:4]
    nodes = [node("Squeeze", "given axes", "x"), node("RNN", "x w r bias", "y")]
    inputs = {"given": x[None], "axes": ints(0)}
    constants = {"w": w, "r": r, "bias": bias[:, :1]}
    with pytest.raises(leat.Error, match=r"input 3 has shape \[1, 1\]"):
        load(graph_model(nodes, inputs, ["y"], constants, guise="symbolic")).run(inputs)


@pytest.mark.parametrize("length", [-1, 6])
def test_a_wrong_length_is_refused(length):
    inputs = network("GRU")
    inputs[4][2] = length
    with pytest.raises(leat.Error, match=f"length {length}; expected 0 to 5"):
        run("GRU", inputs)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"hidden_size": 9}, r"input 1 has shape \[1, 40, 7\]; expected \[1, 36, 7\]"),
        ({"direction": "bidirectional"}, r"expected \[2, 40, 7\]"),
        ({"activations": ["Tanh"]}, "1 names; expected 3"),
        ({"activations": ["Tanh", "Tanh", "Gelu"]}, '"Gelu" is not supported'),
        ({"clip": -1.0}, '"clip" is -1'),
    ],
)
def test_wrong_nodes_are_refused(attributes, words):
    with pytest.raises(leat.Error, match=words):
        load(node_model("LSTM", network("LSTM"), **attributes))


def test_as_pytorch_writes_it_with_the_batch_first():
    x, w, r, bias = network("LSTM", ways=2, steps=7, batch=5)[:4]
    nodes = [
        node("Shape", "x", "batch", end=1),
        node("Concat", "ways batch size", "shape", axis=0),
        node("ConstantOfShape", "shape", "zeros"),
        node("Transpose", "x", "steps", perm=[1, 0, 2]),
        node(
            "LSTM",
            ["steps", "w", "r", "bias", "", "zeros", "zeros"],
            "all h",
            hidden_size=10,
            direction="bidirectional",
        ),
        node("Transpose", "all", "y", perm=[2, 0, 1, 3]),
    ]
    constants = {"w": w, "r": r, "bias": bias, "ways": ints(2), "size": ints(10)}
    graph = (nodes, {"x": x}, ["y", "h"], constants)
    check_graph(*graph)
    info = load(graph_model(*graph, guise="batch")).info()
    assert info["batches"]["split"]
    assert "PackedLSTM" in info["operators"]["optimised"]
