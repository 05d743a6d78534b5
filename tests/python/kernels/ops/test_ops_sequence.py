"""Sequences and optionals."""

import numpy as np
import pytest
from onnx import helper

import leat
from bodies import (
    FLOAT,
    assert_same,
    body,
    branch,
    check_model,
    check_nodes,
    counted,
    operators,
    sequence_model,
    text,
)
from harness import graph_model, ints, load, node, random

X = random((3, 4))
ITEMS = [random((n, 4), seed=n) for n in (2, 0, 1)]


@pytest.mark.parametrize("position", [None, 0, 1, 2, -1, -3])
def test_insert_erase_and_at(position):
    where = "" if position is None else "at"
    nodes = [
        node("SequenceInsert", f"s x {where}", "longer"),
        node("SequenceErase", f"s {where}", "shorter"),
        node("SequenceAt", "longer at", "item"),
        node("SequenceLength", "shorter", "length"),
    ]
    feed = {"x": X, "at": np.array(position or 0, np.int32)}
    model = sequence_model(nodes, "s", feed, ["longer", "shorter", "item", "length"])
    check_model(model, feed | {"s": ITEMS})


def test_sequences_that_share_items_grow_apart():
    nodes = [
        node("SequenceInsert", "s x", "base"),
        node("Neg", "x", "other"),
        node("SequenceInsert", "base x", "first"),
        node("SequenceInsert", "base other", "second"),
        node("SequenceErase", "first", "popped"),
        node("SequenceInsert", "popped other", "third"),
    ]
    model = sequence_model(nodes, "s", {"x": X}, ["base", "first", "second", "third"])
    check_model(model, {"x": X, "s": ITEMS}, {"x": X, "s": ITEMS[:1]})


@pytest.mark.parametrize(
    "x", [random((3, 5, 2)), text(*"abcdef").reshape(3, 2, 1).repeat([2, 3], 1)]
)
@pytest.mark.parametrize(
    ("sizes", "keepdims"), [(None, 1), (None, 0), (np.int64(2), 1), (ints(1, 0, 4), 1)]
)
def test_split_and_concat(x, sizes, keepdims):
    constants = {} if sizes is None else {"sizes": sizes}
    nodes = [
        node("SplitToSequence", ["x", *constants], "parts", axis=-2, keepdims=keepdims),
        node("ConcatFromSequence", "parts", "y", axis=1, new_axis=1 - keepdims),
    ]

    def expected(*_):
        cuts = 5 if sizes is None else [2, 4] if sizes.ndim == 0 else [1, 1]
        return [[part if keepdims else part[:, 0] for part in np.split(x, cuts, 1)], x]

    check_nodes(nodes, [{"x": x}], "parts y", constants, expected=expected)


@pytest.mark.parametrize("position", [0, 1, -1])
@pytest.mark.parametrize(
    ("sizes", "keepdims"),
    [(None, 1), (None, 0), (np.int64(1), 0), (np.int64(3), 1), (ints(1, 0, 3), 1)],
)
def test_an_item_at_a_known_position_needs_no_sequence(position, sizes, keepdims):
    given = {} if sizes is None else {"sizes": sizes}
    nodes = [
        node("SplitToSequence", ["x", *given], "parts", axis=-1, keepdims=keepdims),
        node("SequenceAt", "parts at", "part"),
        node("SequenceConstruct", "x part part", "three"),
        node("SequenceAt", "three at", "y"),
    ]
    model = check_nodes(nodes, [{"x": X}], "part y", given | {"at": np.int64(position)})
    assert set(operators(model)) <= {"Gather", "Slice"}


def test_sequence_map_takes_items_of_any_shapes_beside_tensors():
    nodes = [
        node("Sum", "a b whole", "sum"),
        node("MatMul", "sum w", "product"),
        node("Shape", "a", "size"),
    ]
    mapping = node(
        "SequenceMap", "s s row", "products sizes", body=body("a b whole", nodes, "product size")
    )
    model = sequence_model([mapping], "s", {"row": X[0]}, ["products", "sizes"], {"w": X.T})

    def expected(_, feed):
        items = feed["s"]
        return [[(2 * a + X[0]) @ X.T for a in items], [ints(*a.shape) for a in items]]

    feeds = [{"row": X[0], "s": items} for items in (ITEMS, [], [X[0], X])]
    check_model(model, *feeds, expected=expected)


def test_a_loop_that_appends_takes_linear_memory():
    appending = counted("s", [node("SequenceInsert", "s i", "next")], "next")
    nodes = [
        node("SequenceEmpty", "", "none", dtype=7),
        node("Loop", ["n", "", "none"], "all", body=appending),
        node("ConcatFromSequence", "all", "y", axis=0, new_axis=1),
    ]
    model = load(graph_model(nodes, {"n": np.int64(0)}, ["y"]), memory="4M")
    assert model.run({"n": 10_000})["y"].tolist() == list(range(10_000))  # 400 MB if quadratic
    with pytest.raises(MemoryError):
        model.run({"n": 1 << 40})


@pytest.mark.parametrize("item", [X, ITEMS, text("a", "b")])
def test_optionals_go_in_and_out_and_through_branches(item):
    nothing = node("Optional", "", "e", type=helper.make_tensor_type_proto(FLOAT, None))
    nodes = [
        node("OptionalHasElement", "o", "has"),
        branch("has", "value", node("OptionalGetElement", "o", "t"), node("Identity", "x", "e")),
        branch("has", "again", node("Optional", "value", "t"), nothing),
    ]
    model = graph_model(nodes, {"x": X[0]}, ["value", "again"])
    model.graph.input.add(name="o").type.optional_type.SetInParent()

    def expected(_, feed):
        given = feed.get("o")
        return [X[0] if given is None else given, given]

    feeds = [{"x": X[0]} | more for more in ({"o": item}, {"o": None}, {})]
    check_model(model, *feeds, expected=expected)


def test_results_are_the_callers_own():
    model = load(sequence_model([node("Identity", "s", "y")], "s", {}, ["y"]))
    result = model.run({"s": ITEMS})["y"]
    del model
    assert not np.shares_memory(result[0], ITEMS[0])
    assert_same(result, ITEMS)


@pytest.mark.parametrize(
    ("bad", "items", "words"),
    [
        (node("SequenceAt", "s three", "y"), ITEMS, "position 3 is outside a sequence of length 3"),
        (node("SequenceErase", "s", "y"), [], "position -1 is outside"),
        (node("SequenceInsert", "s x three", "y"), [X], "position 3 is outside"),
        (node("SequenceInsert", "s three", "y"), ITEMS, "is int64; expected float32"),
        (node("SequenceInsert", "s s", "y"), ITEMS, "input 1 is of type sequence"),
        (node("SequenceLength", "x", "y"), [], "is float32; expected a sequence"),
        (node("ConcatFromSequence", "s", "y", axis=1), ITEMS, r"item 1 has shape \[0, 4\]"),
        (node("ConcatFromSequence", "s", "y", axis=0), [], "the sequence is empty"),
        (node("SplitToSequence", "x sizes", "y"), [], "do not add up to 3"),
        (node("Shape", "s", "y"), ITEMS, "input 0 is of type sequence; expected a tensor"),
        (node("Identity", "s", "y"), X, 'input "s": it is a sequence; expected a list'),
        (node("Identity", "s", "y"), [X, ints(1)], "item 1 is int64; expected float32"),
        (node("Identity", "s", "y"), [X, None], r'input "s\[1\]"'),
    ],
)
def test_refusals(bad, items, words):
    constants = {"x": X, "three": np.int64(3), "sizes": ints(4, -1)}
    with pytest.raises(leat.Error, match=words):
        load(sequence_model([bad], "s", {}, ["y"], constants)).run({"s": items})


def test_an_empty_optional_has_no_element():
    nodes = [node("Optional", "", "o"), node("OptionalGetElement", "o", "y")]
    with pytest.raises(ValueError, match="the optional is empty"):
        load(graph_model(nodes, {}, ["y"])).run({})


def test_files_refuse_sequences_by_name(tmp_path):
    np.save(tmp_path / "x.npy", X)
    giving = load(graph_model([node("SplitToSequence", "x", "y")], {"x": X}, ["y"]))
    with pytest.raises(NotImplementedError, match=r'output "y" .* of type sequence'):
        giving.run_files(tmp_path / "x.npy", tmp_path / "y.jsonl")
    taking = load(sequence_model([node("SequenceLength", "s", "y")], "s", {}, ["y"]))
    with pytest.raises(NotImplementedError, match='input "s" is of type sequence'):
        taking.run_files(tmp_path / "x.npy", tmp_path / "y.jsonl")
