"""ONNX Runtime's quantisers for weights of a few bits."""

from functools import partial
from pathlib import Path
from typing import Any

import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array
from onnxruntime.quantization import QuantFormat, matmul_nbits_quantizer
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

from suite.tools.cell import Cell, Subject
from suite.tools.subjects import ENCODER, MINILM, PERCEPTRON

INT4_OPSET, INT4_IR_VERSION = 21, 10
INT8_LEVEL = 4


def _split_gemms(graph: onnx.GraphProto) -> None:
    """Each becomes a MatMul and an Add. The subjects' have a bias, and transposed weights."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type != "Gemm":
            nodes.append(node)
            continue
        x, name, bias = node.input
        weights[name].CopyFrom(from_array(to_array(weights[name]).T, name))
        nodes.append(make_node("MatMul", [x, name], [f"{name}_product"]))
        nodes.append(make_node("Add", [f"{name}_product", bias], node.output))
    graph.ClearField("node")
    graph.node.extend(nodes)


def _prepared(source: Path, needs_int4: bool = False) -> onnx.ModelProto:
    """These quantisers pass over Gemm, and would raise the opset without converting the nodes."""
    model = onnx.load(source)
    if needs_int4:
        model = onnx.version_converter.convert_version(model, INT4_OPSET)
        model.ir_version = max(model.ir_version, INT4_IR_VERSION)
    _split_gemms(model.graph)
    return model


def quantize_blocks(_: Subject, source: Path, made: Path, **options: Any) -> None:
    model = _prepared(source, "quant_format" in options or "op_types_to_quantize" in options)
    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(model, **options)
    quantizer.process()
    quantizer.model.save_model_to_file(str(made))


def quantize_bnb4(_: Subject, source: Path, made: Path) -> None:
    quantizer = MatMulBnb4Quantizer(_prepared(source), MatMulBnb4Quantizer.NF4, block_size=64)
    quantizer.process()
    quantizer.model.save_model_to_file(str(made))


def _cells(tool: str, subjects: list[Subject], rounds: bool, **options: Any) -> list[Cell]:
    return [Cell(tool, each, partial(quantize_blocks, **options), rounds) for each in subjects]


ALL = [ENCODER, PERCEPTRON, MINILM]
WITH_TABLES = [ENCODER, MINILM]

# Weights alone are rounded in the file, so the results must agree as floats do. At level 4 each
# engine rounds the inputs too, and ONNX Runtime does so for QDQ unasked.
CELLS = [
    *_cells("4-bit", ALL, rounds=False),
    *_cells(
        "4-bit, level 4", ALL, True, block_size=32, is_symmetric=True, accuracy_level=INT8_LEVEL
    ),
    *_cells("4-bit, tables too", WITH_TABLES, False, op_types_to_quantize=("MatMul", "Gather")),
    *_cells("4-bit, QDQ", ALL, True, block_size=32, quant_format=QuantFormat.QDQ),
    *[Cell("4-bit, bnb4", each, quantize_bnb4) for each in ALL],
]
