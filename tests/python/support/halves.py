"""Turns a model of float32 into one of 16-bit floats, and compares the two."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

import leat.backend
from harness import BFLOAT16, assert_close, node

HALVES = [np.dtype(np.float16), BFLOAT16]
TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype")


def _messages(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if field.is_repeated else [value]:
                yield from _messages(part)


def recast(value, old, new):
    """An array, a sequence of them or None, with the arrays of one type in another."""
    if isinstance(value, list):
        return [recast(item, old, new) for item in value]
    with np.errstate(over="ignore"):
        return value.astype(new) if value is not None and value.dtype == old else value


def retyped(model, old, new):
    """A copy in which every tensor, port and attribute that had one type has another."""
    old_code, new_code = (helper.np_dtype_to_tensor_dtype(np.dtype(each)) for each in (old, new))
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    for part in list(_messages(copy)):
        if isinstance(part, onnx.TensorProto) and part.data_type == old_code:
            array = recast(numpy_helper.to_array(part), old, new)
            part.CopyFrom(numpy_helper.from_array(array, part.name))
        elif isinstance(part, onnx.TypeProto.Tensor) and part.elem_type == old_code:
            part.elem_type = new_code
        elif isinstance(part, onnx.AttributeProto) and part.name in TYPE_ATTRIBUTES:
            part.i = new_code if part.i == old_code else part.i
    return copy


def in_a_branch(model):
    """The same model as both branches of an If, whose condition is a last input."""
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    graph = copy.graph
    inner = helper.make_graph(graph.node, "branch", [], graph.output)
    for port in graph.output:
        port.name += " of the branch"
    names = [port.name for port in graph.output]
    del graph.node[:]
    graph.node.append(node("If", "taken", names, then_branch=inner, else_branch=inner))
    graph.input.append(helper.make_tensor_value_info("taken", onnx.TensorProto.BOOL, []))
    return copy


def _assert_rounds_to(actual, wide, dtype):
    if isinstance(wide, list):
        for pair in zip(actual, wide, strict=True):
            _assert_rounds_to(*pair, dtype)
    elif wide is None:
        assert actual is None
    else:
        assert_close(
            actual, wide if actual.dtype == wide.dtype else recast(wide, np.float32, dtype)
        )


def check_in_halves(model, inputs, dtype):
    """In `dtype`, a model gives what it does in float32 for the same numbers, but rounded. So it
    does in a body, and without the pass that widens it. `inputs` is a list."""
    narrow, inputs = retyped(model, np.float32, dtype), recast(inputs, np.float32, dtype)
    wide = leat.backend.prepare(retyped(narrow, dtype, np.float32), threads=1)
    expected = list(wide.run(recast(inputs, dtype, np.float32)))

    runs = [(narrow, inputs, ""), (narrow, inputs, "widen")]
    if any(opset.domain == "" for opset in model.opset_import):
        runs.append((in_a_branch(narrow), [*inputs, np.array(True)], ""))
    for variant, given, disabled in runs:
        loaded = leat.backend.prepare(variant, threads=1, disable_passes=disabled)
        _assert_rounds_to(list(loaded.run(given)), expected, dtype)
