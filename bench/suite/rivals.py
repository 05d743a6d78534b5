"""The engines that Leat is timed against, each in all the settings that might be its best."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from suite.timing import Contender
from suite.workloads import Tensors, count_of

Run = Callable[[Tensors], Tensors]
Batches = list[Tensors]


@dataclass(frozen=True)
class Rival:
    name: str
    package: str

    # For the least latency, given a model and the number of threads.
    load: Callable[[Path, int], Run]

    # Given a model, its records cut into batches of each size, the number of cores, and the
    # precision of floats that it may use.
    settings: Callable[[Path, dict[int, Batches], int, str], Iterator[Contender]]

    @property
    def version(self) -> str:
        return version(self.package)


def contender(
    setting: str, size: int, run_all: Callable[[Batches], object], batches: Batches
) -> Contender:
    count = sum(map(count_of, batches))
    return Contender(f"{setting}, batches of {size}", partial(run_all, batches), count)


# ---- ONNX Runtime. Each rival is imported only when it is used, since one may be timed alone. ----


def load_onnxruntime(path: Path, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # errors only: a wrong annotation would warn at every run
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def onnxruntime_settings(
    path: Path, by_size: dict[int, Batches], cores: int, precision: str
) -> Iterator[Contender]:
    """On x86 it has no setting that lowers a model's precision."""
    on_all_threads = load_onnxruntime(path, cores)
    on_one_thread = load_onnxruntime(path, 1)
    callers = ThreadPoolExecutor(cores)  # its threads end when the last contender is dropped

    def from_one_caller(batches: Batches) -> list[Tensors]:
        return [on_all_threads(batch) for batch in batches]

    def from_callers(batches: Batches) -> list[Tensors]:
        return list(callers.map(on_one_thread, batches))

    for size, batches in by_size.items():
        yield contender("one caller on all threads", size, from_one_caller, batches)
        yield contender("a caller per core", size, from_callers, batches)


# ---- OpenVINO ----


def compile_openvino(
    path: Path, threads: int, streams: int, like: Tensors | None, precision: str = "f32"
) -> Any:
    """With `like`, for those shapes alone. Left to itself it would drop to bfloat16."""
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    if like:
        model.reshape({name: list(array.shape) for name, array in like.items()})
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads}
    return core.compile_model(model, "CPU", settings | {"NUM_STREAMS": streams})


def load_openvino(path: Path, threads: int, like: Tensors | None = None) -> Run:
    request = compile_openvino(path, threads, 1, like).create_infer_request()
    return partial(request.infer, share_inputs=True, share_outputs=True)


def through_queue(queue: Any, batches: Batches) -> None:
    for batch in batches:
        queue.start_async(batch, share_inputs=True)
    queue.wait_all()


def openvino_settings(
    path: Path, by_size: dict[int, Batches], cores: int, precision: str
) -> Iterator[Contender]:
    import openvino

    for size, batches in by_size.items():
        shapes = {tuple(array.shape for array in batch.values()) for batch in batches}
        like = batches[0] if len(shapes) == 1 else None
        compiled = compile_openvino(path, cores, cores, like, precision)
        queue = openvino.AsyncInferQueue(compiled, 2 * cores)
        yield contender("a stream per core", size, partial(through_queue, queue), batches)


RIVALS = [
    Rival("ONNX Runtime", "onnxruntime", load_onnxruntime, onnxruntime_settings),
    Rival("OpenVINO", "openvino", load_openvino, openvino_settings),
]
