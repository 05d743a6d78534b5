"""How far results at a reduced precision are from exact ones, by their cosines."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from numpy.typing import NDArray

import leat
import leat.text
from suite import files
from suite.workloads import Tensors, Workload, cut

LEAST_COSINE = 0.999
LEAST_MEAN_AND_WORST = {"int16": (0.9999, 0.9999), "bf16": (0.999, 0.999), "int8": (0.99, 0.97)}
GAP_ALLOWANCE = 3
SENTENCES_PER_SOURCE = 100

# Everyday sentences come from every choice of these.
WHO = ["My neighbour", "The night nurse", "A tired pilot", "Nobody at the bakery", "¿Quién"]
DID = ["forgot to feed", "painted", "sold 1,200 of", "can't stop laughing at", "想买"]
WHAT = ["the orange cat.", "those old bicycles?", "our café's crêpes!", "Mars rovers 🚀"]


def cosines(ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[Any]:
    """One for each record."""
    a, b = (x.reshape(len(x), -1).astype(np.float64) for x in (ours, theirs))
    result: NDArray[Any] = (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1))
    return result


def sentences() -> list[str]:
    """Everyday ones, technical ones from Python's manual, and legal ones from NumPy's licences."""
    everyday = [f"{who} {did} {what}" for who in WHO for did in DID for what in WHAT]
    legal = Path(np.__file__).parents[1].glob("numpy-*.dist-info/**/LICENSE.txt")
    prose = [" ".join(topics.values()), " ".join(path.read_text() for path in sorted(legal))]

    found = everyday
    for text in prose:
        own = sorted(set(re.split(r"(?<=[a-z][.?!]) ", " ".join(text.split()))))
        found += own[:: max(1, len(own) // SENTENCES_PER_SOURCE)][:SENTENCES_PER_SOURCE]
    return found


def of_minilm(precision: Any) -> NDArray[Any]:
    """For each sentence, the cosine of its embedding to the one in float32."""
    ours, exact = (
        leat.text.Embedder(files.MINILM, precision=p).embed(sentences()) for p in (precision, "f32")
    )
    return cosines(ours, exact)


def of_model(path: Path, precision: Any, inputs: Tensors) -> NDArray[Any]:
    """The same for each record's only output."""
    (ours,), (exact,) = (
        leat.load(path, precision=p).run(inputs).values() for p in (precision, "f32")
    )
    return cosines(ours, exact)


def is_small(found: NDArray[Any], precision: str) -> bool:
    mean, worst = LEAST_MEAN_AND_WORST[precision]
    return bool(found.mean() >= mean and found.min() >= worst)


@dataclass(frozen=True)
class Agreement:
    """The cosines of a quantised file's first output, record by record."""

    to_optimised: NDArray[Any]
    to_unoptimised: NDArray[Any]
    between_them: NDArray[Any]

    def is_close_by(self, summary: Callable[[NDArray[Any]], Any]) -> bool:
        gap = 1 - min(summary(self.to_optimised), summary(self.to_unoptimised))
        return bool(gap <= max(1 - LEAST_COSINE, GAP_ALLOWANCE * (1 - summary(self.between_them))))

    @property
    def agrees(self) -> bool:
        return self.is_close_by(np.mean) and self.is_close_by(np.min)

    def __str__(self) -> str:
        ours, plain, theirs = (
            f"{each.mean():.5f} and {each.min():.5f}"
            for each in (self.to_optimised, self.to_unoptimised, self.between_them)
        )
        return (
            f"mean and worst cosine {ours} to ONNX Runtime, {plain} to it unoptimised; "
            f"{theirs} between those two"
        )


def of_file(workload: Workload) -> Agreement:
    """One byte that rounds the other way can move a record a long way, in any engine. That befalls
    about one text in twenty, so it takes many records to compare two engines."""
    import onnxruntime

    path, inputs = workload.fetch(), workload.checked_inputs(4 * workload.records_per_core)

    def oracle(level: Any) -> NDArray[Any]:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = level
        session = onnxruntime.InferenceSession(path, options)
        return np.concatenate([session.run(None, record)[0] for record in cut(inputs, 1)])

    levels = onnxruntime.GraphOptimizationLevel
    optimised, unoptimised = oracle(levels.ORT_ENABLE_ALL), oracle(levels.ORT_DISABLE_ALL)
    ours = np.concatenate([next(iter(y.values())) for y in leat.load(path).map(cut(inputs, 1))])
    pairs = (ours, optimised), (ours, unoptimised), (optimised, unoptimised)
    return Agreement(*(cosines(*pair) for pair in pairs))
