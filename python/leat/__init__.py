"""Run ONNX models on every core of a machine.

model = leat.load("model.onnx")
outputs = model.run({"x": array})
"""

from leat import _native
from leat._errors import (
    ArgumentTypeError,
    CancelledError,
    Error,
    FileError,
    InvalidArgumentError,
    MalformedError,
    ModelWarning,
    NotFoundError,
    OutOfMemoryError,
    TimedOutError,
    UnsupportedError,
)
from leat._job import JobSummary
from leat._model import Model, Port, load
from leat._native import Map

__all__ = [
    "ArgumentTypeError",
    "CancelledError",
    "Error",
    "FileError",
    "InvalidArgumentError",
    "JobSummary",
    "MalformedError",
    "Map",
    "Model",
    "ModelWarning",
    "NotFoundError",
    "OutOfMemoryError",
    "Port",
    "TimedOutError",
    "UnsupportedError",
    "__version__",
    "instruction_set",
    "load",
]

__version__: str = _native.version()


def instruction_set() -> str:
    """The instruction set that kernels use here: "avx512", "avx2", "neon" or "portable".

    The environment variable LEAT_ISA caps it.
    """
    return _native.instruction_set()
