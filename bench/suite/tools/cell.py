"""One cell of the table: the file that a tool makes of a model, and how far Leat is from ONNX
Runtime on it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import leat
from suite.agreement import SMALL_BATCH_SIZES, TOLERANCE, relative_error
from suite.rivals import load_onnxruntime
from suite.workloads import Tensors


@dataclass(frozen=True)
class Subject:
    """A model before any tool has had it."""

    title: str
    save: Callable[[Path], None]
    inputs: Callable[[int], Tensors]  # seeded, given a number of records
    records_per_core: int  # in one of Leat's timed runs, and in ONNX Runtime's larger batches
    small_batch: int = 1
    is_quick: bool = True  # it needs no download, and each tool takes about a second or less


@dataclass(frozen=True)
class Cell:
    tool: str
    subject: Subject
    apply: Callable[[Subject, Path, Path], None]  # from the subject's file to a new one
    rounds: bool = False  # the tool lowers the precision

    @property
    def name(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", f"{self.tool} {self.subject.title}".lower()).strip("-")

    def make(self, folder: Path) -> tuple[Path, Path]:
        """The subject's file and the tool's. Those that the folder has are kept."""
        source = folder / f"{re.sub(r'[^A-Za-z0-9]+', '-', self.subject.title)}.onnx"
        made = folder / f"{self.name}.onnx"
        if not source.exists():
            self.subject.save(source)
        if not made.exists():
            self.apply(self.subject, source, made)
        return source, made


@dataclass(frozen=True)
class Agreement:
    error: float  # from ONNX Runtime's results on the same file
    allowed: float

    @property
    def holds(self) -> bool:
        return self.error <= self.allowed


def agreement(cell: Cell, model: leat.Model, source: Path, made: Path) -> Agreement:
    """A tool that rounds is allowed what it has itself changed in ONNX Runtime's results."""
    sizes = sorted({*SMALL_BATCH_SIZES, cell.subject.small_batch})
    batches = [cell.subject.inputs(size) for size in sizes]
    expected = list(map(load_onnxruntime(made, model.threads), batches))
    error = max(map(relative_error, map(model.run, batches), expected))
    if not cell.rounds:
        return Agreement(error, TOLERANCE)

    exact = map(load_onnxruntime(source, model.threads), batches)
    rounding = max(map(relative_error, expected, exact))
    if rounding >= 1:
        raise ValueError(f"{cell.name} keeps nothing of its model's results, so it shows nothing")
    return Agreement(error, max(TOLERANCE, rounding))
