"""A model's own functions."""

import numpy as np
import pytest
from onnx import AttributeProto, helper

import leat
from bodies import branch, check_model, operators
from harness import OPSET, assert_close, graph_model, load, node, random

X = random((3, 4))
IMPORTS = [helper.make_opsetid("", OPSET), helper.make_opsetid("own", 1)]


def function(name, inputs, nodes, outputs, overload=None, required=(), **defaults):
    defaults = [helper.make_attribute(*pair) for pair in defaults.items()]
    return helper.make_function(
        "own",
        name,
        inputs.split(),
        outputs.split(),
        nodes,
        IMPORTS,
        required,
        defaults,
        overload=overload,
    )


def call(name, inputs, outputs, overload="", **attributes):
    made = node(name, inputs, outputs, domain="own", **attributes)
    made.overload = overload
    return made


def referring(plain, **references):
    for name, outer in references.items():
        plain.attribute.append(
            AttributeProto(name=name, ref_attr_name=outer, type=AttributeProto.FLOAT)
        )
    return plain


def model_of(nodes, outputs, functions, inputs=None):
    model = graph_model(nodes, inputs or {"x": X}, outputs.split(), guise="batch")
    model.functions.extend(functions)
    return model


def test_attributes_come_from_the_call_then_the_default_then_the_operator():
    leaky = [referring(node("LeakyRelu", "x", "y"), alpha="slope")]
    functions = [
        function("Leaky", "x", leaky, "y", slope=0.5),
        function("Bare", "x", leaky, "y", required=["slope"]),
        function(
            "Outer", "x", [referring(call("Leaky", "x", "y"), slope="s")], "y", required=["s"]
        ),
        function(
            "Literal", "", [referring(node("Constant", "", "y"), value_float="v")], "y", v=7.0
        ),
    ]
    calls = [
        call("Leaky", "x", "a", slope=2.0),
        call("Leaky", "x", "b"),
        call("Bare", "x", "c"),
        call("Outer", "x", "d", s=3.0),
        call("Outer", "x", "e"),
        call("Literal", "", "f"),
    ]
    *results, literal = load(model_of(calls, "a b c d e f", functions)).run({"x": X}).values()
    for result, slope in zip(results, [2, 0.5, 0.01, 3, 0.5], strict=True):
        assert_close(result, X.clip(0) + slope * X.clip(None, 0))
    assert literal == 7


def test_calls_fuse_and_split_like_their_nodes():
    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    model = model_of(
        [
            node("Constant", "", "w", value=random((4, 4))),
            call("Layer", "x w", "h"),
            call("Layer", "h w", "y"),
        ],
        "y",
        [function("Layer", "x w", nodes, "y")],
    )
    loaded = check_model(model, {"x": X})
    assert sum(operators(loaded).values()) == 2
    assert loaded.info()["batches"]["split"]


def test_overloads_and_operands_that_are_left_out():
    inner = branch("c", "y", node("Clip", "x low high", "t"), node("Neg", "x", "e"))
    functions = [
        function("F", "c x low high", [inner, node("Abs", "x", "z")], "y z"),
        function("F", "x", [node("Exp", "x", "y")], "y", "other"),
    ]
    calls = [
        call("F", ["c", "x", "", "top"], "a"),
        call("F", "c x", ["", "b"]),
        call("F", "x", "d", "other"),
    ]
    feed = {"x": X, "c": True, "top": X[0, 0]}
    results = load(model_of(calls, "a b d", functions, feed)).run(feed)
    assert_close(results["a"], X.clip(None, X[0, 0]))
    assert_close(results["b"], abs(X))
    assert_close(results["d"], 2.718281828**X)


@pytest.mark.parametrize(("opset", "axes"), [(11, (1, 2)), (13, 2), (1, 2)])
def test_a_function_has_the_opset_that_it_imports(opset, axes):
    """Unless that is older than any that Leat knows."""
    inner = function("F", "x", [node("Softmax", "x", "y")], "y")
    inner.opset_import[0].version = opset
    feed = {"x": random((2, 3, 4))}
    nodes = [node("Softmax", "x", "outer"), call("F", "x", "inner")]
    results = load(model_of(nodes, "outer inner", [inner], feed)).run(feed)

    powers = np.exp(feed["x"])
    assert_close(results["outer"], powers / powers.sum(2, keepdims=True))
    assert_close(results["inner"], powers / powers.sum(axes, keepdims=True))


def test_a_reference_outside_a_function_is_refused():
    with pytest.raises(leat.Error, match='attribute "slope", but is in no function'):
        load(model_of([referring(node("LeakyRelu", "x", "y"), alpha="slope")], "y", []))


def test_a_function_may_be_repeated_only_to_the_letter():
    negative, absolute = (function("F", "x", [node(op, "x", "y")], "y") for op in ("Neg", "Abs"))
    calls = [call("F", "x", "y")]
    assert_close(load(model_of(calls, "y", [negative, negative])).run({"x": X})["y"], -X)
    with pytest.raises(leat.Error, match='function "F" is defined twice'):
        load(model_of(calls, "y", [negative, absolute]))


def chain(length, calls_each):
    def level(index):
        nodes = [call(f"F{index + 1}", f"v{i}", f"v{i + 1}") for i in range(calls_each)]
        return function(f"F{index}", "v0", nodes, f"v{calls_each}")

    return [*map(level, range(length)), function(f"F{length}", "x", [node("Neg", "x", "y")], "y")]


@pytest.mark.parametrize(
    ("functions", "words"),
    [
        ([function("F0", "x", [call("F0", "x", "y")], "y")], 'function "F0": it calls itself'),
        ([*chain(1, 1)[:1], function("F1", "x", [call("F0", "x", "y")], "y")], "calls itself"),
        (chain(40, 1), "nested past the limit of 32"),
        pytest.param(chain(30, 2), "expand past the limit", marks=pytest.mark.full),
        ([function("F0", "x", [node("Foo", "x", "y")], "y")], r"1 unsupported operator: Foo \("),
        ([function("F0", "", [node("Neg", "x", "y")], "y")], "has 1 inputs"),
        ([function("F0", "a", [node("Neg", "x", "y")], "y")], '"x" is not defined'),
        ([function("F0", "x", [], "y")], 'output "y" is not defined'),
    ],
)
def test_bad_functions_are_refused(functions, words):
    with pytest.raises(leat.Error, match=words):
        load(model_of([call("F0", "x", "y")], "y", functions))
