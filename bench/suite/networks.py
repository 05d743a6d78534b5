"""Two networks with seeded weights, in forms that torch's exporters do not write."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from suite.ranker import Builder

LINE_HEIGHT = 48
ALPHABET_SIZE = 97
STEM_CHANNELS = 16
SQUEEZE_RATIO = 4

# The window's side, its strides, the channels out, and whether it has squeeze and excitation.
OCR_BLOCKS = [
    (3, (1, 1), 32, False),
    (3, (1, 1), 64, False),
    (3, (2, 1), 128, False),
    (3, (1, 1), 128, False),
    (3, (1, 2), 240, False),
    (5, (1, 1), 240, False),
    (5, (1, 1), 240, False),
    (5, (2, 1), 480, True),
    (5, (1, 1), 480, True),
    (5, (2, 1), 480, False),
]

FRAME_WIDTH = 64
STATE_WIDTH = 128
HIGH_RATE = 16_000


def _floats(name: str, shape: list[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _save(graph: onnx.GraphProto, opset: int, path: Path) -> None:
    opsets = [helper.make_opsetid("", opset)]
    ir_version = helper.find_min_ir_version_for(opsets)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=ir_version), path)


class Recogniser(Builder):
    def scalar(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def hard_swish(self, x: str) -> str:
        """Opset 11 has no operator for it."""
        gate = self.node("Clip", self.node("Add", x, self.scalar(3)), *map(self.scalar, (0, 6)))
        return self.node("Div", self.node("Mul", x, gate), self.scalar(6))

    def convolve(
        self, x: str, shape: tuple[int, int, int], strides: tuple[int, int] = (1, 1), group: int = 1
    ) -> str:
        """`shape` is the channels out, those in for each group, and the window's side."""
        width, depth, side = shape
        weights = self.normal(width, depth, side, side, scale=(2 / depth) ** 0.5 / side)
        return self.node("Conv", x, weights, strides=strides, pads=[side // 2] * 4, group=group)

    def activate(self, x: str, width: int) -> str:
        scale, variance = self.random.uniform(0.8, 1.2, (2, width)).astype(np.float32)
        bias, mean = self.normal(width, scale=0.2), self.normal(width, scale=0.2)
        statistics = self.constant(scale), bias, mean, self.constant(variance)
        return self.hard_swish(self.node("BatchNormalization", x, *statistics))

    def excite(self, x: str, width: int) -> str:
        narrow = width // SQUEEZE_RATIO
        squeezed = self.convolve(self.node("GlobalAveragePool", x), (narrow, width, 1))
        gates = self.convolve(self.node("Relu", squeezed), (width, narrow, 1))
        return self.node("Mul", x, self.node("HardSigmoid", gates, alpha=1 / 6, beta=0.5))


def save_recogniser(path: Path) -> None:
    """From a line of text of any width, to the likely characters in each stretch of it."""
    graph, depth = Recogniser(), STEM_CHANNELS
    x = graph.activate(graph.convolve("lines", (depth, 3, 3), (2, 2)), depth)
    for side, strides, width, excites in OCR_BLOCKS:
        x = graph.activate(graph.convolve(x, (depth, 1, side), strides, depth), depth)
        x = graph.excite(x, depth) if excites else x
        x, depth = graph.activate(graph.convolve(x, (width, depth, 1)), width), width

    x = graph.node("AveragePool", x, kernel_shape=[3, 2], strides=[3, 2])
    x = graph.node("Transpose", graph.node("Squeeze", x, axes=[2]), perm=[0, 2, 1])
    x = graph.node("MatMul", x, graph.normal(depth, ALPHABET_SIZE, scale=depth**-0.5))
    x = graph.node("Softmax", graph.node("Add", x, graph.normal(ALPHABET_SIZE)), axis=2)

    inputs = [_floats("lines", ["batch", 3, LINE_HEIGHT, "width"])]
    outputs = [_floats(x, ["batch", "steps", ALPHABET_SIZE])]
    _save(helper.make_graph(graph.nodes, "ocr", inputs, outputs, graph.weights), 11, path)


def _detector_branch(graph: Builder, name: str) -> onnx.GraphProto:
    """It reads the frames and its weights from the graph around it."""
    first_node, gates = len(graph.nodes), 4 * STATE_WIDTH
    weights = [
        graph.normal(1, gates, FRAME_WIDTH, scale=FRAME_WIDTH**-0.5),
        graph.normal(1, gates, STATE_WIDTH, scale=STATE_WIDTH**-0.5),
        graph.normal(1, 2 * gates, scale=0.1),
    ]
    x = graph.node("Transpose", "frames", perm=[1, 0, 2])
    x = graph.node("LSTM", x, *weights, hidden_size=STATE_WIDTH)
    x = graph.node("Squeeze", x, graph.constant(np.array([1])))
    x = graph.node("Transpose", x, perm=[1, 0, 2])
    x = graph.node("Sigmoid", graph.node("MatMul", x, graph.normal(STATE_WIDTH, 1, scale=0.5)))
    return helper.make_graph(graph.nodes[first_node:], name, [], [_floats(x)])


def save_detector(path: Path) -> None:
    """How likely each frame is to be speech, by one of two LSTMs that the sample rate chooses."""
    graph = Builder()
    is_high = graph.node("Equal", "rate", graph.constant(np.array(HIGH_RATE)))
    nodes = graph.nodes.copy()
    branches = {name: _detector_branch(graph, name) for name in ("then_branch", "else_branch")}
    nodes.append(helper.make_node("If", [is_high], ["speech"], **branches))

    inputs = [
        _floats("frames", ["batch", "length", FRAME_WIDTH]),
        helper.make_tensor_value_info("rate", TensorProto.INT64, []),
    ]
    outputs = [_floats("speech", ["batch", "length", 1])]
    _save(helper.make_graph(nodes, "detector", inputs, outputs, graph.weights), 16, path)
