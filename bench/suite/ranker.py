"""A ranker with random weights: a tower for each of 26 categories, and one for 13 numbers."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CATEGORY_COUNT = 26
VOCABULARY_SIZE = 10_000
EMBEDDING_WIDTH = 32
NUMBER_COUNT = 13
TOWER_WIDTHS = (64, 16)
TOP_WIDTH = 256


class Builder:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def node(self, op: str, *inputs: str, **attributes: object) -> str:
        name = f"{op.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def constant(self, array: np.ndarray) -> str:
        name = f"weight_{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(array, name))
        return name

    def normal(self, *shape: int, scale: float = 1) -> str:
        return self.constant(self.random.normal(0, scale, shape).astype(np.float32))

    def linear(self, x: str, depth: int, width: int) -> str:
        weights, bias = self.normal(width, depth, scale=depth**-0.5), self.normal(width, scale=0.1)
        return self.node("Gemm", x, weights, bias, transB=1)

    def tower(self, x: str, depth: int) -> str:
        for width in TOWER_WIDTHS:
            x, depth = self.node("Relu", self.linear(x, depth, width)), width
        return x


def save(path: Path) -> None:
    """The nodes are those that torch exports for such a model."""
    graph = Builder()
    towers = []
    for category in range(CATEGORY_COUNT):
        ids = graph.node("Gather", "categories", graph.constant(np.array(category)), axis=1)
        rows = graph.node("Gather", graph.normal(VOCABULARY_SIZE, EMBEDDING_WIDTH), ids)
        towers.append(graph.tower(rows, EMBEDDING_WIDTH))
    towers.append(graph.tower("numbers", NUMBER_COUNT))

    joined = graph.node("Concat", *towers, axis=1)
    hidden = graph.node("Relu", graph.linear(joined, len(towers) * TOWER_WIDTHS[-1], TOP_WIDTH))
    graph.linear(hidden, TOP_WIDTH, 1)
    graph.nodes[-1].output[0] = "score"

    inputs = [
        helper.make_tensor_value_info("categories", TensorProto.INT64, ["batch", CATEGORY_COUNT]),
        helper.make_tensor_value_info("numbers", TensorProto.FLOAT, ["batch", NUMBER_COUNT]),
    ]
    output = helper.make_tensor_value_info("score", TensorProto.FLOAT, ["batch", 1])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "ranker", inputs, [output], graph.weights),
        opset_imports=[helper.make_opsetid("", 18)],
        ir_version=8,
    )
    onnx.save(model, path)
