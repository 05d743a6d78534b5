"""The engines that Leat is timed against, each in all the settings that might be its best."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import onnxruntime

from suite.timing import Contender
from suite.workloads import Tensors

Run = Callable[[Tensors], Tensors]


@dataclass(frozen=True)
class Rival:
    name: str
    version: str

    # Given a model, its records cut into batches of each size, and the number of cores.
    settings: Callable[[Path, dict[int, list[Tensors]], int], Iterator[Contender]]


def cut(records: Tensors, batch_size: int) -> list[Tensors]:
    count = len(next(iter(records.values())))
    return [
        {name: array[start : start + batch_size] for name, array in records.items()}
        for start in range(0, count, batch_size)
    ]


def from_one_caller(run: Run, batches: list[Tensors]) -> list[Tensors]:
    return [run(batch) for batch in batches]


def from_callers(callers: ThreadPoolExecutor, run: Run, batches: list[Tensors]) -> list[Tensors]:
    return list(callers.map(run, batches))


def load_onnxruntime(path: Path, threads: int) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def onnxruntime_settings(
    path: Path, batches_by_size: dict[int, list[Tensors]], cores: int
) -> Iterator[Contender]:
    on_all_threads = load_onnxruntime(path, cores)
    on_one_thread = load_onnxruntime(path, 1)
    callers = ThreadPoolExecutor(cores)  # its threads end when the last contender is dropped
    for size, batches in batches_by_size.items():
        yield Contender(
            f"one caller on all threads, batches of {size}",
            partial(from_one_caller, on_all_threads, batches),
        )
        yield Contender(
            f"a caller per core, batches of {size}",
            partial(from_callers, callers, on_one_thread, batches),
        )


RIVALS = [Rival("ONNX Runtime", onnxruntime.__version__, onnxruntime_settings)]
