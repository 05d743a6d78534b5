"""ONNX Runtime's quantisers for 8 and 16 bits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static

from suite.tools.cell import Cell, Subject
from suite.tools.subjects import BIDIRECTIONAL_LSTM, LSTM, MINILM, SMALL_SUBJECTS, SUBJECTS
from suite.workloads import Tensors

CALIBRATION_SIZES = (2, 4)


class Calibration:
    def __init__(self, subject: Subject) -> None:
        self.batches = map(subject.inputs, CALIBRATION_SIZES)

    def get_next(self) -> Tensors | None:
        return next(self.batches, None)


def statically(subject: Subject, source: Path, made: Path, **options: object) -> None:
    quantize_static(source, made, Calibration(subject), **options)


def dynamically(subject: Subject, source: Path, made: Path, **options: object) -> None:
    quantize_dynamic(source, made, **options)


operators = partial(statically, quant_format=QuantFormat.QOperator)
qdq = partial(statically, quant_format=QuantFormat.QDQ)

TOOLS: dict[str, Callable[..., None]] = {
    "QOperator uint8, per channel": partial(
        operators, activation_type=QuantType.QUInt8, per_channel=True
    ),
    "QDQ uint8": partial(qdq, activation_type=QuantType.QUInt8),
    "Dynamic": dynamically,
}
VARIANTS: dict[str, Callable[..., None]] = {
    "QOperator int8": operators,
    "QDQ int8, per channel": partial(qdq, per_channel=True),
    "QDQ uint16, com.microsoft": partial(
        qdq, activation_type=QuantType.QUInt16, extra_options={"UseQDQContribOps": True}
    ),
    "Dynamic uint8, per channel": partial(
        dynamically, weight_type=QuantType.QUInt8, per_channel=True
    ),
}


def one_record_repeated(subject: Subject, count: int) -> Tensors:
    return {name: x[:1].repeat(count, axis=0) for name, x in subject.inputs(count).items()}


def cell(tool: str, subject: Subject, apply: Callable[..., None]) -> Cell:
    if tool.startswith("Dynamic") and subject in (LSTM, BIDIRECTIONAL_LSTM):
        # ONNX Runtime's LSTM shares scales among the records that one of its threads takes, where
        # Leat gives each what it gets alone. The two can be compared only where those are the same.
        subject = replace(subject, inputs=partial(one_record_repeated, subject))
    elif subject is MINILM and not tool.startswith("Dynamic"):
        # With its norms in bytes too, its errors are as large as its results.
        apply = partial(apply, op_types_to_quantize=["MatMul"])
    return Cell(tool, subject, apply, rounds=True)


CELLS = [
    *(cell(tool, subject, apply) for tool, apply in TOOLS.items() for subject in SUBJECTS),
    *(cell(tool, subject, apply) for tool, apply in VARIANTS.items() for subject in SMALL_SUBJECTS),
]
