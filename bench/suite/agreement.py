"""How far Leat's outputs are from ONNX Runtime's."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

import leat
from suite.rivals import load_onnxruntime
from suite.workloads import Tensors

TOLERANCE = 1e-4
SMALL_BATCH_SIZES = (1, 3)
WORKER_COUNTS = (1, 2, 7)


def relative_error(actual: Tensors, expected: Tensors) -> float:
    """The largest difference, as a share of the largest magnitude in the same output.

    It is infinite if the names, types or shapes differ, or if a NaN is among the elements.
    """
    if actual.keys() != expected.keys():
        return math.inf

    worst = 0.0
    for name, reference in expected.items():
        if (actual[name].dtype, actual[name].shape) != (reference.dtype, reference.shape):
            return math.inf
        if np.array_equal(actual[name], reference):  # which may be all zeros
            continue
        error = float(np.abs(actual[name] - reference).max() / np.abs(reference).max())
        worst = max(worst, math.inf if math.isnan(error) else error)
    return worst


def errors(
    path: Path, make_inputs: Callable[[int], Tensors], most_records: int = 32
) -> dict[tuple[int, int], float]:
    """The relative error for each batch size and worker count."""
    oracle = load_onnxruntime(path, threads=1)
    batches = {size: make_inputs(size) for size in (*SMALL_BATCH_SIZES, most_records)}
    expected = {size: oracle(batch) for size, batch in batches.items()}

    found = {}
    for workers in WORKER_COUNTS:
        model = leat.load(path, threads=workers)
        for size, batch in batches.items():
            found[size, workers] = relative_error(model.run(batch), expected[size])
    return found
