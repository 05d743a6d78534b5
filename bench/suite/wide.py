"""Families of graphs that grow in one way each, to show any step that takes more than linear time.

Each function adds N of something to a graph, and gives the names of the graph's outputs.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

import leat

WIDTH = 4
OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]


def floats(name: str, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.constants: list[TensorProto] = []
        self.functions: list[onnx.FunctionProto] = []
        self.feed: dict[str, NDArray[np.float32]] = {}
        self.name_count = 0
        self.is_text = False

    def name(self) -> str:
        self.name_count += 1
        return f"v{self.name_count}"

    def input(self, *shape: int | str) -> str:
        name, shape = self.name(), shape or (1, WIDTH)
        self.inputs.append(floats(name, shape))
        self.feed[name] = np.ones([1 if isinstance(n, str) else n for n in shape], np.float32)
        return name

    def constant(self, value: ArrayLike, dtype: type = np.float32) -> str:
        name = self.name()
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def add_many(self, op: str, inputs: Sequence[str], count: int, **attributes: Any) -> list[str]:
        outputs = [self.name() for _ in range(count)]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.add_many(op, inputs, 1, **attributes)[0]

    def join(self, values: Sequence[str]) -> list[str]:
        return [self.add("Concat", *values, axis=1)]

    def shifts(self, x: str, count: int) -> list[str]:
        """Values that all differ, so that no pass merges them."""
        return [self.add("Add", x, self.constant(i + 1)) for i in range(count)]

    def choose(self, condition: str, op: str, inputs: Sequence[str], count: int = 1) -> list[str]:
        """An If whose branches both apply `op` to values from outside."""
        branches = {}
        for branch in ("then_branch", "else_branch"):
            outputs = self.add_many(op, inputs, count, **({"axis": 1} if count > 1 else {}))
            branches[branch] = helper.make_graph(
                [self.nodes.pop()], branch, [], [floats(name) for name in outputs]
            )
        return self.add_many("If", [condition], count, **branches)

    def condition(self, x: str) -> str:
        return self.add("Greater", self.add("ReduceSum", x, keepdims=0), self.constant(0))

    def save(self, outputs: list[str], folder: Path) -> Path:
        if self.is_text:
            return self.save_text(outputs, folder / "wide.txt")
        graph = helper.make_graph(
            self.nodes, "wide", self.inputs, [floats(name) for name in outputs], self.constants
        )
        model = helper.make_model(graph, opset_imports=OPSETS, functions=self.functions)
        onnx.save(model, folder / "wide.onnx")
        return folder / "wide.onnx"

    def save_text(self, outputs: list[str], path: Path) -> Path:
        """For nodes without attributes, and no constants."""

        def listed(names: Sequence[str]) -> str:
            return ", ".join(f"%{name}" for name in names)

        lines = [f"graph({listed(list(self.feed))}):"]
        for node in self.nodes:
            arguments = ", ".join(f"x{i}=%{name}" for i, name in enumerate(node.input))
            lines.append(f"{listed(node.output)} = {node.op_type}({arguments})")
        path.write_text("\n".join([*lines, f"return({listed(outputs)})\n"]))
        return path


Family = Callable[[Graph, int], list[str]]
FAMILIES: dict[str, Family] = {}


def family(build: Family) -> Family:
    FAMILIES[build.__name__.replace("_", " ")] = build
    return build


@family
def nodes_into_one_concat(g: Graph, n: int) -> list[str]:
    return g.join(g.shifts(g.input("batch", WIDTH), n))


@family
def nodes_into_one_sum(g: Graph, n: int) -> list[str]:
    return [g.add("Sum", *g.shifts(g.input("batch", WIDTH), n))]


@family
def nodes_into_one_max(g: Graph, n: int) -> list[str]:
    return [g.add("Max", *g.shifts(g.input(1, 1024), n))]


@family
def nodes_into_one_sequence(g: Graph, n: int) -> list[str]:
    return [
        g.add("ConcatFromSequence", g.add("SequenceConstruct", *g.shifts(g.input(), n)), axis=1)
    ]


@family
def readers_of_one_constant(g: Graph, n: int) -> list[str]:
    x, weights = g.input("batch", WIDTH), g.constant(np.eye(WIDTH))
    return g.join([g.add("MatMul", each, weights) for each in g.shifts(x, n)])


@family
def nodes_that_fold(g: Graph, n: int) -> list[str]:
    return g.join([g.input(), *g.shifts(g.constant(np.ones((1, WIDTH))), n)])


@family
def unused_constants_and_nodes(g: Graph, n: int) -> list[str]:
    return g.shifts(g.input(), n)[:1]


@family
def inputs(g: Graph, n: int) -> list[str]:
    return g.join([g.input("batch", WIDTH) for _ in range(n)])


@family
def inputs_given_in_reverse(g: Graph, n: int) -> list[str]:
    outputs = inputs(g, n)
    g.feed = dict(reversed(g.feed.items()))
    return outputs


@family
def symbolic_sizes(g: Graph, n: int) -> list[str]:
    return [g.add("Relu", g.input(f"size{i}", WIDTH)) for i in range(n)]


@family
def symbolic_sizes_joined(g: Graph, n: int) -> list[str]:
    return g.join([g.input("batch", f"size{i}") for i in range(n)])


@family
def symbolic_sizes_broadcast(g: Graph, n: int) -> list[str]:
    return [g.add("Sum", *(g.input(f"size{i}", WIDTH) for i in range(n)))]


@family
def outputs(g: Graph, n: int) -> list[str]:
    return g.shifts(g.input("batch", WIDTH), n)


@family
def outputs_that_are_one_value(g: Graph, n: int) -> list[str]:
    y = g.add("Relu", g.input())
    return [g.add("Identity", y) for _ in range(n)]


@family
def outputs_of_one_split(g: Graph, n: int) -> list[str]:
    parts = g.add_many("Split", [g.input("batch", n)], n, axis=1, num_outputs=n)
    return g.join([g.add("Relu", part) for part in parts])


@family
def equal_nodes(g: Graph, n: int) -> list[str]:
    x = g.input()
    return g.join([g.add("Sin", x) for _ in range(n)])


@family
def products_side_by_side(g: Graph, n: int) -> list[str]:
    x = g.input("batch", WIDTH)
    return g.join([g.add("MatMul", x, g.constant(np.full((WIDTH, 16), i))) for i in range(n)])


@family
def convolutions_side_by_side(g: Graph, n: int) -> list[str]:
    x = g.input("batch", WIDTH, 3, 3)
    return g.join([g.add("Conv", x, g.constant(np.full((2, WIDTH, 1, 1), i))) for i in range(n)])


@family
def quantised_products_side_by_side(g: Graph, n: int) -> list[str]:
    x, _, zero = g.add_many("DynamicQuantizeLinear", [g.input("batch", WIDTH)], 3)
    weights = [g.constant(np.full((WIDTH, 2), i % 100), np.int8) for i in range(n)]
    sums = [g.add("MatMulInteger", x, each, zero) for each in weights]
    return g.join([g.add("Cast", each, to=TensorProto.FLOAT) for each in sums])


@family
def views_of_one_value(g: Graph, n: int) -> list[str]:
    x = g.add("Relu", g.input())
    views = [g.add("Reshape", x, g.constant([2, -1], np.int64)) for _ in range(n)]
    return g.join([g.add("Add", view, g.constant(i)) for i, view in enumerate(views)])


@family
def transposes_of_one_value(g: Graph, n: int) -> list[str]:
    x = g.add("Relu", g.input(2, WIDTH))
    return g.join([g.add("Add", g.add("Transpose", x), g.constant(i)) for i in range(n)])


@family
def columns_of_one_value(g: Graph, n: int) -> list[str]:
    x = g.add("Relu", g.input("batch", n))
    return g.join([g.add("Gather", x, g.constant([i], np.int64), axis=1) for i in range(n)])


@family
def chain_of_arithmetic(g: Graph, n: int) -> list[str]:
    y = g.input("batch", WIDTH)
    for i in range(n):
        y = g.add(("Add", "Mul")[i % 2], y, g.constant(0.5))
    return [y]


@family
def chain_of_views(g: Graph, n: int) -> list[str]:
    y, axes = g.add("Relu", g.input("batch", WIDTH)), g.constant([1], np.int64)
    for i in range(n):
        y = g.add(("Unsqueeze", "Squeeze")[i % 2], y, axes)
    return [y]


@family
def chain_of_identities_all_read(g: Graph, n: int) -> list[str]:
    chain = [g.input()]
    for _ in range(n):
        chain.append(g.add("Identity", chain[-1]))
    return g.join(chain)


@family
def chain_of_products(g: Graph, n: int) -> list[str]:
    y = g.input("batch", 3, WIDTH)
    for _ in range(n):
        y = g.add("Relu", g.add("MatMul", y, g.constant(np.eye(WIDTH))))
    return [g.add("Gather", y, g.constant(0, np.int64), axis=1)]


@family
def chain_that_reads_all_back(g: Graph, n: int) -> list[str]:
    chain = [g.input(1, 1024)]
    for _ in range(n):
        chain.append(g.add("Softmax", chain[-1]))
    y = chain[-1]
    for earlier in reversed(chain):
        y = g.add("Max", y, earlier)
    return [y]


@family
def live_values_of_many_sizes(g: Graph, n: int) -> list[str]:
    x = g.input(1, 1)
    tiled = [
        g.add("Tile", each, g.constant([1, 1 + i * 37 % 500], np.int64))
        for i, each in enumerate(g.shifts(x, n))
    ]
    return g.join([g.add("Softmax", each) for each in tiled])


@family
def values_of_a_late_shape(g: Graph, n: int) -> list[str]:
    x = g.add("Cast", g.add("NonZero", g.input()), to=TensorProto.FLOAT)
    return g.join(g.shifts(x, n))


@family
def large_values_into_one_concat(g: Graph, n: int) -> list[str]:
    return g.join([g.add("Relu", g.input(1, 1024))] * n)


@family
def small_values_into_one_large_sum(g: Graph, n: int) -> list[str]:
    return [g.add("Sum", *g.shifts(g.input(1, 1), n), g.input())]


@family
def live_values_after_one_much_read(g: Graph, n: int) -> list[str]:
    """The block of the value that is much read is offered to each later one, and is too large."""
    spares = g.shifts(g.input(1, 16), n)
    x = g.add("Concat", *[g.add("Sum", *spares)] * 2, axis=1)
    sums = [g.add("Gather", x, g.constant([i % 32] * 16, np.int64), axis=1) for i in range(n)]
    return g.join([*g.shifts(g.add("Sum", *sums, *spares), n)])


@family
def outputs_of_one_split_unused(g: Graph, n: int) -> list[str]:
    parts = g.add_many("Split", [g.input("batch", n)], n, axis=1, num_outputs=n)
    return [g.add("Relu", part) for part in parts][-1:]


@family
def one_row_of_a_split_and_concat(g: Graph, n: int) -> list[str]:
    x = g.add("MatMul", g.input("batch", 16, WIDTH), g.constant(np.ones((WIDTH, n))))
    parts = g.add_many("Split", [x], n, axis=2, num_outputs=n)
    whole = g.add("Concat", *(g.add("Sin", part) for part in parts), axis=2)
    return [g.add("Gather", whole, g.constant(0, np.int64), axis=1)]


@family
def one_row_of_each_input(g: Graph, n: int) -> list[str]:
    first = g.constant(0, np.int64)
    values = [g.add("Relu", g.input("batch", f"size{i}", WIDTH)) for i in range(n)]
    return [g.add("Gather", x, first, axis=1) for x in values]


@family
def windows_over_symbolic_sizes(g: Graph, n: int) -> list[str]:
    images = [g.input("batch", 1, f"size{i}") for i in range(n)]
    return [g.add("MaxPool", x, kernel_shape=[2], pads=[1, 0], strides=[2]) for x in images]


@family
def shapes_of_symbolic_sizes(g: Graph, n: int) -> list[str]:
    shapes = [g.add("Shape", g.input(1, f"size{i}")) for i in range(n)]
    return [g.add("Cast", g.add("Concat", *shapes, axis=0), to=TensorProto.FLOAT)]


@family
def items_of_one_sequence(g: Graph, n: int) -> list[str]:
    items = g.add("SplitToSequence", g.input("batch", n), g.constant([1] * n, np.int64), axis=1)
    return g.join([g.add("SequenceAt", items, g.constant(i, np.int64)) for i in range(n)])


@family
def readers_of_one_quantised_value(g: Graph, n: int) -> list[str]:
    def rounded(x: str, scale: float) -> str:
        quantization = g.constant(scale), g.constant(3, np.uint8)
        return g.add("DequantizeLinear", g.add("QuantizeLinear", x, *quantization), *quantization)

    (whole,) = g.join([rounded(x, 0.5) for x in g.shifts(rounded(g.input("batch", WIDTH), 1), n)])
    return [rounded(whole, 0.5)]


@family
def values_carried_by_one_loop(g: Graph, n: int) -> list[str]:
    count, goes_on = g.name(), g.name()
    carried = [g.name() for _ in range(n)]
    results = [g.add("Neg", name) for name in carried]
    flag = helper.make_tensor_value_info(goes_on, TensorProto.BOOL, [])
    body = helper.make_graph(
        g.nodes,
        "body",
        [helper.make_tensor_value_info(count, TensorProto.INT64, []), flag, *map(floats, carried)],
        [flag, *map(floats, results)],
    )
    g.nodes = []
    starts = g.shifts(g.input(), n)
    return g.join(g.add_many("Loop", [g.constant(2, np.int64), "", *starts], n, body=body))


@family
def ifs(g: Graph, n: int) -> list[str]:
    """A quarter as many, since each holds two compiled graphs."""
    x = g.input()
    condition = g.condition(x)
    return g.join([g.choose(condition, "Neg", [x])[0] for _ in range(n // 4)])


@family
def ifs_that_are_inlined(g: Graph, n: int) -> list[str]:
    condition = g.constant(True, np.bool_)
    return g.join([g.choose(condition, "Neg", [x])[0] for x in g.shifts(g.input(), n)])


@family
def outer_values_in_one_body(g: Graph, n: int) -> list[str]:
    x = g.input()
    return g.choose(g.condition(x), "Sum", g.shifts(x, n))


@family
def outputs_of_one_body(g: Graph, n: int) -> list[str]:
    x = g.input(1, n)
    return g.join(g.choose(g.condition(x), "Split", [x, g.constant([1] * n, np.int64)], n))


def define(g: Graph, name: str) -> str:
    body = [helper.make_node("Sin", ["x"], ["y"])]
    g.functions.append(helper.make_function("local", name, ["x"], ["y"], body, OPSETS))
    return name


@family
def calls_of_one_function(g: Graph, n: int) -> list[str]:
    name = define(g, "f")
    return g.join([g.add(name, x, domain="local") for x in g.shifts(g.input(), n)])


@family
def functions(g: Graph, n: int) -> list[str]:
    values = g.shifts(g.input(), n)
    return g.join([g.add(define(g, f"f{i}"), x, domain="local") for i, x in enumerate(values)])


@family
def nodes_listed_last_first(g: Graph, n: int) -> list[str]:
    outputs = chain_of_arithmetic(g, n)
    g.nodes.reverse()
    return outputs


@family
def text_inputs_and_outputs(g: Graph, n: int) -> list[str]:
    g.is_text = True
    return [g.add("Sin", g.input()) for _ in range(n)]


@family
def text_nodes_into_one_sum(g: Graph, n: int) -> list[str]:
    g.is_text = True
    chain = [g.input()]
    for _ in range(n):
        chain.append(g.add("Sin", chain[-1]))
    return [g.add("Sum", *chain)]


def seconds_by_step(path: Path, feed: dict[str, Any], threads: int) -> dict[str, float]:
    times = [time.perf_counter()]
    model = leat.load(path, threads=threads)
    times.append(time.perf_counter())

    pack = path.with_suffix(".leat")
    steps: dict[str, Callable[[], object]] = {
        "run": lambda: model.run(feed),
        "info": lambda: model.info(feed),
        "pack": lambda: model.pack(pack),
        "load the pack": lambda: leat.load(pack, threads=threads),
    }
    for step in steps.values():
        step()
        times.append(time.perf_counter())
    return dict(zip(["load", *steps], np.diff(times).tolist(), strict=True))


def measure(build: Family, count: int, folder: Path) -> dict[str, float]:
    """The sum for one worker and for two, whose plans differ."""
    graph = Graph()
    path = graph.save(build(graph, count), folder)
    serial, parallel = (seconds_by_step(path, graph.feed, threads) for threads in (1, 2))
    return {step: serial[step] + parallel[step] for step in serial}
