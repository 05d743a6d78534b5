"""Element-wise operators on the elements of shapes, which are followed before any size is known.

A formula is a number, the size "n" or "m", or a tuple: an operator, its operands, and perhaps a
dictionary of attributes.
"""

import random

import numpy as np
import pytest
from onnx import TensorProto

from harness import check_graph, graph_model, ints, load, node

SIZES = [(1, 1), (2, 7), (5, 3), (300, 2), (0, 4)]
GUISE = {"x": ["n", "m"]}


def cast(formula, to):
    return ("Cast", formula, {"to": to})


def through(formula, narrow):
    return cast(cast(formula, narrow), TensorProto.INT64)


def choice(condition):
    return ("Where", condition, 1, 0)


def graph_of(formula):
    """Its outputs are the formula's value, and a tensor with as many elements as its magnitude."""
    nodes = [node("Shape", "x", "n", end=1), node("Shape", "x", "m", start=1)]
    constants = {}

    def emit(term):
        if isinstance(term, str):
            return term
        if isinstance(term, int):
            constants[f"c{term}"] = ints(term)
            return f"c{term}"
        op, *operands = term
        attributes = operands.pop() if isinstance(operands[-1], dict) else {}
        inputs = [emit(operand) for operand in operands]
        nodes.append(node(op, inputs, f"t{len(nodes)}", **attributes))
        return nodes[-1].output[0]

    value = emit(("Identity", formula))
    nodes += [node("Abs", value, "size"), node("ConstantOfShape", "size", "y")]
    return nodes, [value, "y"], constants


def check_formula(formula, sizes=SIZES):
    """Checks it at each size, and returns what is known of its magnitude at load."""
    nodes, outputs, constants = graph_of(formula)
    for size in sizes:
        inputs = {"x": np.zeros(size, np.float32)}
        check_graph(nodes, inputs, outputs, constants, guises=["static", GUISE])
    model = load(graph_model(nodes, inputs, outputs, constants, guise=GUISE))
    return model.outputs[1].shape[0]


N_PLUS_1 = ("Add", "n", 1)
ODD = ("Add", ("Mul", "n", 2), 1)


@pytest.mark.parametrize(
    ("formula", "known"),
    [
        (("Sub", ("Add", "n", "m"), "m"), "n"),
        (("Div", ("Mul", "n", 12), 12), "n"),
        (("Div", ODD, 2), "n"),
        (("Div", ("Neg", ODD), 2), "n"),
        (("Div", ODD, -2), "n"),
        (("Mod", ODD, 2), 1),
        (("Mod", ("Neg", ("Add", ("Mul", "n", 3), 1)), 3), 2),
        (("Mod", ("Neg", ("Add", ("Mul", "n", 3), 1)), 3, {"fmod": 1}), 1),
        (("Max", "n", 0, -5), "n"),
        (("Min", "n", N_PLUS_1), "n"),
        (("Where", ("Equal", "n", -1), 1, "n"), "n"),
        (("Where", ("Less", "n", "m"), "m", "m"), "m"),
        (choice(("Less", "n", N_PLUS_1)), 1),
        (choice(("Greater", "n", "n")), 0),
        (choice(("LessOrEqual", N_PLUS_1, 0)), 0),
        (choice(("GreaterOrEqual", "n", 0)), 1),
        (choice(("And", ("Less", "n", "m"), ("Less", "n", 0))), 0),
        (choice(("Or", ("Less", "n", "m"), ("Not", ("Less", "n", 0)))), 1),
        (choice(("Xor", ("Equal", "n", "n"), ("Less", "n", 0))), 1),
        (choice(cast(N_PLUS_1, TensorProto.BOOL)), 1),
        (through("n", TensorProto.UINT64), "n"),
    ],
    ids=str,
)
def test_what_is_certain_is_known_at_load(formula, known):
    assert check_formula(formula) == known


@pytest.mark.parametrize(
    "formula",
    [
        ("Div", ("Sub", "n", 4), 3),
        ("Mod", ("Sub", "n", 4), 3, {"fmod": 1}),
        choice(("Equal", "n", "m")),
        choice(("Greater", "n", 0)),
        choice(("Xor", ("Less", "n", 2), ("Less", "m", 2))),
        choice(cast("n", TensorProto.BOOL)),
        through("n", TensorProto.INT8),
        through(
            ("Div", cast("n", TensorProto.FLOAT), cast(2, TensorProto.FLOAT)), TensorProto.INT32
        ),
    ],
    ids=str,
)
def test_what_depends_on_the_sizes_waits_for_them(formula):
    assert check_formula(formula) not in (0, 1, "n")


def random_formula(generator, depth):
    if depth == 0:
        return generator.choice(["n", "m", "n", "m", generator.randint(-4, 4)])

    a, b = (random_formula(generator, generator.randrange(depth)) for _ in range(2))
    divisor = generator.choice([2, 3, -2, N_PLUS_1, ("Neg", N_PLUS_1)])
    comparison = generator.choice(["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"])
    return generator.choice(
        [
            *((op, a, b) for op in ["Add", "Sub", "Mul", "Min", "Max"]),
            ("Div", a, divisor),
            ("Mod", a, divisor, {"fmod": generator.randrange(2)}),
            (generator.choice(["Neg", "Abs"]), a),
            ("Where", (comparison, a, b), a, divisor),
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas(seed):
    check_formula(random_formula(random.Random(seed), 4), [(0, 3), (2, 2), (5, 1)])
