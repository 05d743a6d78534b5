"""ONNX Runtime's float16 converter, and its optimiser."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
from onnxruntime import GraphOptimizationLevel
from onnxruntime.quantization import QuantType
from onnxruntime.transformers.float16 import convert_float_to_float16

from suite.tools.cell import Cell, Subject
from suite.tools.quantisers import qdq
from suite.tools.subjects import CONVOLUTIONAL, MOBILENET, RESNET, SMALL_SUBJECTS, SUBJECTS


def halve(subject: Subject, source: Path, made: Path) -> None:
    """The ports stay float32, so that the two files take the same inputs."""
    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), made)


def optimise(subject: Subject, source: Path, made: Path, *, level: GraphOptimizationLevel) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(made)
    options.log_severity_level = 3  # it warns that the highest level's file suits one CPU
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def quantise_and_optimise(subject: Subject, source: Path, made: Path) -> None:
    """This gives the operators on bytes that have their channels last."""
    with TemporaryDirectory() as folder:
        quantised = Path(folder, "quantised.onnx")
        qdq(subject, source, quantised, activation_type=QuantType.QUInt8)
        highest(subject, quantised, made)


extended = partial(optimise, level=GraphOptimizationLevel.ORT_ENABLE_EXTENDED)
highest = partial(optimise, level=GraphOptimizationLevel.ORT_ENABLE_ALL)

# At the highest level, a convolution of floats gets weights in blocks of a size that the file does
# not record. Leat refuses those.
CONVOLVING = (CONVOLUTIONAL, RESNET, MOBILENET)

CELLS = [
    *(Cell("float16", each, halve, rounds=True) for each in SUBJECTS),
    *(Cell("Optimiser, extended", each, extended) for each in SUBJECTS),
    *(Cell("Optimiser, all", each, highest) for each in SUBJECTS if each not in CONVOLVING),
    *(
        Cell("QDQ uint8, then optimiser, all", each, quantise_and_optimise, rounds=True)
        for each in [*SMALL_SUBJECTS, RESNET, MOBILENET]
    ),
]
