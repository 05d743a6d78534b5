"""The models that the tools are run over: small seeded ones whose layers have the sizes of real
ones, and a few that are real."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from suite import workloads
from suite.ranker import Builder
from suite.tools.cell import Subject
from suite.workloads import Tensors

OPSET = 18
CLASS_COUNT = 16
IMAGE_SHAPE = (3, 64, 64)
FRAMES_SHAPE = (32, 64)  # steps and features
STATE_WIDTH = 128
VOCABULARY_SIZE = 2000
TOKEN_COUNT = 64
MODEL_WIDTH = 256
HEAD_COUNT = 4
LAYER_COUNT = 2
FEATURE_COUNT = 128


class Network(Builder):
    def scalar(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def project(self, x: str, depth: int, width: int) -> str:
        """A linear layer, as torch writes one whose input has three axes."""
        product = self.node("MatMul", x, self.normal(depth, width, scale=depth**-0.5))
        return self.node("Add", self.normal(width, scale=0.1), product)

    def save(self, path: Path, inputs: Tensors, output_shape: list[int | str]) -> None:
        """`inputs` are like those that it will take, and the last node gives the output."""
        self.nodes[-1].output[0] = "output"
        for index, node in enumerate(self.nodes):
            node.name = f"{node.op_type}_{index}"

        ports = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), ["batch", *array.shape[1:]]
            )
            for name, array in inputs.items()
        ]
        output = helper.make_tensor_value_info("output", TensorProto.FLOAT, output_shape)
        graph = helper.make_graph(self.nodes, path.stem, ports, [output], self.weights)
        opsets = [helper.make_opsetid("", OPSET)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def _normal_inputs(name: str, shape: tuple[int, ...], count: int) -> Tensors:
    return {name: np.random.default_rng(count).standard_normal((count, *shape), dtype=np.float32)}


images = partial(_normal_inputs, "images", IMAGE_SHAPE)
frames = partial(_normal_inputs, "frames", FRAMES_SHAPE)
features = partial(_normal_inputs, "features", (FEATURE_COUNT,))


def tokens(count: int) -> Tensors:
    random = np.random.default_rng(count)
    mask = np.arange(TOKEN_COUNT) < random.integers(TOKEN_COUNT // 2, TOKEN_COUNT + 1, (count, 1))
    ids = random.integers(1, VOCABULARY_SIZE, mask.shape)
    return {"input_ids": ids * mask, "attention_mask": mask.astype(np.int64)}


class Convolutional(Network):
    def convolve(
        self, x: str, depth: int, width: int, side: int = 1, **attributes: int | list[int]
    ) -> str:
        """`depth` is the channels in for each group."""
        weights = self.normal(width, depth, side, side, scale=(1.5 / depth) ** 0.5 / side)
        attributes = {"kernel_shape": [side, side], "pads": [side // 2] * 4, **attributes}
        return self.node("Conv", x, weights, self.normal(width, scale=0.1), **attributes)

    def residual(self, x: str, width: int) -> str:
        y = self.node("Relu", self.convolve(x, width, width, 3))
        return self.node("Relu", self.node("Add", self.convolve(y, width, width, 3), x))

    def excite(self, x: str, width: int) -> str:
        squeezed = self.convolve(self.node("GlobalAveragePool", x), width, width // 4)
        gates = self.convolve(self.node("Relu", squeezed), width // 4, width)
        return self.node("Mul", x, self.node("Sigmoid", gates))

    def inverted_residual(self, x: str, width: int) -> str:
        wide = 4 * width
        y = self.node("HardSwish", self.convolve(x, width, wide))
        y = self.convolve(y, 1, wide, 3, group=wide)
        y = self.excite(self.node("Mul", y, self.node("Sigmoid", y)), wide)
        return self.node("Add", self.convolve(y, wide, width), x)

    def pyramid(self, x: str, width: int) -> str:
        """Joins the image with a coarser view of itself."""
        y = self.node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
        y = self.node("LeakyRelu", self.convolve(y, width, width, 3), alpha=0.1)
        scales = self.constant(np.array([1, 1, 2, 2], np.float32))
        y = self.node(
            "Resize",
            y,
            "",
            scales,
            coordinate_transformation_mode="asymmetric",
            nearest_mode="floor",
        )
        return self.node("Concat", x, y, axis=1)


def save_convolutional(path: Path) -> None:
    graph = Convolutional()
    x = graph.node("Relu", graph.convolve("images", 3, 64, 3, strides=[2, 2]))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = graph.pyramid(graph.inverted_residual(graph.residual(x, 64), 64), 64)
    x = graph.node("Pad", x, graph.integers(0, 0, 0, 0, 0, 0, 1, 1))
    x = graph.convolve(x, 128, 256, 3, strides=[2, 2], pads=[0] * 4)
    x = graph.node("Clip", x, graph.scalar(0), graph.scalar(6))
    x = graph.node("Flatten", graph.node("GlobalAveragePool", x))
    graph.node("Softmax", graph.linear(x, 256, CLASS_COUNT), axis=1)
    graph.save(path, images(1), ["batch", CLASS_COUNT])


def save_recurrent(op: str, direction_count: int, path: Path) -> None:
    """Two layers, and a label for each step."""
    graph = Network()
    steps, depth = FRAMES_SHAPE
    gates = {"LSTM": 4, "GRU": 3}[op] * STATE_WIDTH
    attributes: dict[str, object] = {"linear_before_reset": 1} if op == "GRU" else {}
    if direction_count == 2:
        attributes["direction"] = "bidirectional"

    x = graph.node("Transpose", "frames", perm=[1, 0, 2])
    for _ in range(LAYER_COUNT):
        weights = [
            graph.normal(direction_count, gates, depth, scale=depth**-0.5),
            graph.normal(direction_count, gates, STATE_WIDTH, scale=STATE_WIDTH**-0.5),
            graph.normal(direction_count, 2 * gates, scale=0.1),
        ]
        x = graph.node(op, x, *weights, hidden_size=STATE_WIDTH, **attributes)
        if direction_count == 1:
            x = graph.node("Squeeze", x, graph.integers(1))
        else:
            x = graph.node("Transpose", x, perm=[0, 2, 1, 3])
            x = graph.node("Reshape", x, graph.integers(0, 0, -1))
        depth = direction_count * STATE_WIDTH

    # In the other order, ONNX Runtime 1.32 crashes as it loads the model in float16.
    graph.node("Transpose", graph.project(x, depth, CLASS_COUNT), perm=[1, 0, 2])
    graph.save(path, frames(1), ["batch", steps, CLASS_COUNT])


class Encoder(Network):
    def normalise(self, x: str) -> str:
        scale = self.constant(self.random.uniform(0.8, 1.2, MODEL_WIDTH).astype(np.float32))
        bias = self.normal(MODEL_WIDTH, scale=0.1)
        return self.node("LayerNormalization", x, scale, bias, axis=-1, epsilon=1e-5)

    def heads(self, x: str, perm: list[int]) -> str:
        shape = self.integers(0, 0, HEAD_COUNT, MODEL_WIDTH // HEAD_COUNT)
        x = self.node("Reshape", self.project(x, MODEL_WIDTH, MODEL_WIDTH), shape)
        return self.node("Transpose", x, perm=perm)

    def attend(self, x: str, mask: str) -> str:
        scores = self.node("MatMul", self.heads(x, [0, 2, 1, 3]), self.heads(x, [0, 2, 3, 1]))
        scores = self.node("Div", scores, self.scalar((MODEL_WIDTH / HEAD_COUNT) ** 0.5))
        shares = self.node("Softmax", self.node("Add", scores, mask), axis=-1)
        y = self.node("MatMul", shares, self.heads(x, [0, 2, 1, 3]))
        y = self.node("Transpose", y, perm=[0, 2, 1, 3])
        y = self.node("Reshape", y, self.integers(0, 0, MODEL_WIDTH))
        return self.project(y, MODEL_WIDTH, MODEL_WIDTH)

    def gelu(self, x: str) -> str:
        gate = self.node("Erf", self.node("Div", x, self.scalar(2**0.5)))
        product = self.node("Mul", x, self.node("Add", gate, self.scalar(1)))
        return self.node("Mul", product, self.scalar(0.5))

    def layer(self, x: str, mask: str) -> str:
        x = self.normalise(self.node("Add", self.attend(x, mask), x))
        y = self.gelu(self.project(x, MODEL_WIDTH, 4 * MODEL_WIDTH))
        return self.normalise(self.node("Add", self.project(y, 4 * MODEL_WIDTH, MODEL_WIDTH), x))


def save_encoder(path: Path) -> None:
    """The mask's penalty is small, so that a static quantiser leaves the scores some digits."""
    graph = Encoder()
    mask = graph.node("Unsqueeze", "attention_mask", graph.integers(1, 2))
    mask = graph.node("Sub", graph.scalar(1), graph.node("Cast", mask, to=TensorProto.FLOAT))
    mask = graph.node("Mul", mask, graph.scalar(-20))

    x = graph.node("Gather", graph.normal(VOCABULARY_SIZE, MODEL_WIDTH), "input_ids")
    x = graph.normalise(graph.node("Add", x, graph.normal(1, TOKEN_COUNT, MODEL_WIDTH)))
    for _ in range(LAYER_COUNT):
        x = graph.layer(x, mask)
    graph.save(path, tokens(1), ["batch", TOKEN_COUNT, MODEL_WIDTH])


def save_perceptron(path: Path) -> None:
    graph = Network()
    x, depth = "features", FEATURE_COUNT
    for activation, width in [("Relu", 512), ("LeakyRelu", 256), ("Tanh", 256), ("Elu", 128)]:
        x, depth = graph.node(activation, graph.linear(x, depth, width)), width
    graph.node("Sigmoid", graph.linear(x, depth, CLASS_COUNT))
    graph.save(path, features(1), ["batch", CLASS_COUNT])


def _save_whole(fetch: Callable[[], Path], path: Path) -> None:
    """With its weights in the one file."""
    onnx.save(onnx.load(fetch()), path)


def real(name: str, records_per_core: int) -> Subject:
    """One of the benchmark's models."""
    workload = workloads.WORKLOADS[name]
    save = partial(_save_whole, workload.fetch)
    return Subject(workload.name, save, workload.timed_inputs, records_per_core, is_quick=False)


CONVOLUTIONAL = Subject("CNN", save_convolutional, images, 64)
LSTM = Subject("LSTM", partial(save_recurrent, "LSTM", 1), frames, 64, 8)
BIDIRECTIONAL_LSTM = Subject("BiLSTM", partial(save_recurrent, "LSTM", 2), frames, 64, 8)
GRU = Subject("GRU", partial(save_recurrent, "GRU", 1), frames, 64, 8)
ENCODER = Subject("Encoder", save_encoder, tokens, 32)
PERCEPTRON = Subject("MLP", save_perceptron, features, 4096, 256)

RESNET = real("resnet18", 8)
MOBILENET = real("mobilenetv2", 8)
MINILM = real("minilm", 8)

SMALL_SUBJECTS = [CONVOLUTIONAL, LSTM, BIDIRECTIONAL_LSTM, GRU, ENCODER, PERCEPTRON]
SUBJECTS = [*SMALL_SUBJECTS, RESNET, MOBILENET, MINILM]
