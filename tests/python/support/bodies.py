"""Builds models with subgraphs, sequences and strings, and checks them against ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

import leat
from harness import OPSET, assert_close, graph_model, load, node, run_oracle

FLOAT = TensorProto.FLOAT


def text(*rows):
    return np.array(rows, object)


def body(inputs, nodes, outputs, constants=None):
    """A subgraph. Inputs and outputs are ValueInfoProtos, or names apart by spaces."""
    inputs, outputs = (
        [helper.make_empty_tensor_value_info(name) for name in ports.split()]
        if isinstance(ports, str)
        else ports
        for ports in (inputs, outputs)
    )
    weights = [
        numpy_helper.from_array(np.asarray(x), name) for name, x in (constants or {}).items()
    ]
    return helper.make_graph(nodes, "body", inputs, outputs, weights)


def loop_body(carried, nodes, outputs, constants=None):
    """Its first inputs are `i` and `going`; its first output is the next condition."""
    result = body(carried, nodes, outputs, constants)
    own = [("going", TensorProto.BOOL), ("i", TensorProto.INT64)]
    for name, dtype in own:
        result.input.insert(0, helper.make_tensor_value_info(name, dtype, []))
    return result


def counted(carried, nodes, outputs, constants=None):
    """The body of a loop that never stops by itself."""
    nodes = [*nodes, node("Identity", "going", "still")]
    return loop_body(carried, nodes, f"still {outputs}", constants)


def branch(condition, outputs, if_true, if_false):
    """An If whose branches are one node each."""
    bodies = [body("", [only], " ".join(only.output)) for only in (if_true, if_false)]
    return node("If", condition, outputs, then_branch=bodies[0], else_branch=bodies[1])


def sequence_model(nodes, sequences, inputs, outputs, constants=None):
    """As `graph_model`, with more inputs that are sequences of floats."""
    model = graph_model(nodes, inputs, outputs, constants)
    model.graph.input.extend(
        helper.make_tensor_sequence_value_info(name, FLOAT, None) for name in sequences.split()
    )
    return model


def assert_same(actual, expected):
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        assert isinstance(actual, list)
        for item, wanted in zip(actual, expected, strict=True):
            assert_same(item, wanted)
    else:
        assert_close(actual, expected)


def through_a_pack(model):
    with tempfile.TemporaryDirectory() as folder:
        model.pack(Path(folder, "model.leat"))
        return leat.load(Path(folder, "model.leat"), threads=1)


def check_model(model, *feeds, expected=run_oracle):
    """Runs each feed on one worker, on three, from a pack, and as a record of a map."""
    first = load(model)
    others = [load(model, 3, disable_passes=["fold", "branches", "items"]), through_a_pack(first)]
    mapped = list(first.map(feeds))
    for feed, as_record in zip(feeds, mapped, strict=True):
        wanted = expected(model, feed)
        for results in (as_record, *(loaded.run(feed) for loaded in (first, *others))):
            assert_same(list(results.values()), list(wanted))
            for port in first.outputs:
                _assert_as_inferred(results[port.name], port)
    return first


def _assert_as_inferred(value, port):
    if port.shape is not None and isinstance(value, np.ndarray) and port.dtype != object:
        for said, size in zip(port.shape, value.shape, strict=True):
            assert not isinstance(said, int) or said == size


def check_nodes(nodes, feeds, outputs, constants=None, opset=OPSET, **options):
    """`check_model` with fixed shapes for the first feed, and with symbols for all."""
    feeds = [{name: np.asarray(x) for name, x in feed.items()} for feed in feeds]
    fixed, free = (
        graph_model(nodes, feeds[0], outputs.split(), constants, opset, guise=guise)
        for guise in ("static", "symbolic")
    )
    check_model(free, *feeds, **options)
    return check_model(fixed, feeds[0], **options)


def operators(model):
    return model.info()["operators"]["optimised"]
