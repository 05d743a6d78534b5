from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeAlias, final

from numpy.typing import ArrayLike, NDArray

# Name, element type, shape.
_Port: TypeAlias = tuple[
    str, str | None, tuple[int | str | None, ...] | None, tuple[int | str, ...] | None
]

# Pooling, normalize, softmax, sigmoid, squeeze, top-k, float16; image means and deviations
# (float32); channels last; the pooling mask; dimensions.
_Steps: TypeAlias = tuple[
    int, bool, bool, bool, bool, int, bool, bytes, bytes, bool, bytes | None, int
]

# Records, failed and resumed, with the seconds in all, of reading, of computing and of writing;
# the limit; guarded cells, whether builds and instruction sets are mixed, and incomplete records;
# cut records; the findings as JSON; the results as a capsule, if they went to no file; then the
# status and its message.
_Outcome: TypeAlias = tuple[
    tuple[int, int, int, float, float, float, float],
    int,
    tuple[int, bool, bool, int],
    int,
    str | None,
    object,
    int,
    str,
]

# For each list of columns, its input and its names.
_Columns: TypeAlias = tuple[tuple[bytes | None, tuple[bytes, ...]], ...]

# Outputs, weight files, plugins and TVM libraries; then placements, kernels, TVM functions and
# layers, in each of which names and values alternate.
_Lists: TypeAlias = tuple[tuple[bytes, ...], ...]

# Address; NumPy's letter for the kind, or "E" for bfloat16; an element's bytes; shape; strides in
# elements.
_Layout: TypeAlias = tuple[int, str, int, tuple[int, ...], tuple[int, ...] | None, bool]

# Name and type; then for each axis its size or name, and its denotation.
_Declaration: TypeAlias = tuple[str, str, tuple[int | str | None, ...], tuple[str | None, ...]]

# Producer, graph name, domain, description and the graph's; version; entries; inputs and outputs.
_Metadata: TypeAlias = tuple[
    tuple[str, str, str, str, str],
    int | None,
    tuple[tuple[str, str], ...],
    tuple[_Declaration, ...],
    tuple[_Declaration, ...],
]

# A name, an index, or the current one.
_Device: TypeAlias = bytes | int | None

MAX_THREADS: int

def version() -> str: ...
def instruction_set() -> str: ...
def precision_kernels(precision: int, /) -> str | None: ...
def parse_size(name: str, text: bytes, /) -> int: ...
def find_value(path: bytes, names: tuple[bytes, ...], /) -> int | None: ...  # in its graph
def worker_counts() -> tuple[int, int]: ...  # what the process may use now; its shared pool's
def memory_at(address: int, size_bytes: int, /) -> memoryview: ...
def describe_dlpack(capsule: object, /) -> _Layout: ...
def cancel_token() -> object: ...
def cancel(token: object, /) -> None: ...
def main(words: bytearray, host: object, /) -> int: ...  # a null ends each word
def results_are_behind() -> bool: ...
def take_results() -> list[tuple[Any, dict[str, Any] | BaseException]]: ...
def find_device(device: _Device, /) -> tuple[str, str]: ...
def device_count(backend: bytes | None, /) -> int: ...
def set_device(device: _Device, /) -> None: ...
def reset_peaks(device: _Device, /) -> None: ...
def empty_cache(device: _Device, /) -> None: ...
def device_memory(device: _Device, figure: int, /) -> int: ...
def allocate(device: _Device, size_bytes: int, /) -> object: ...
def upload(tensor: object, source: NDArray[Any], /) -> None: ...
def download(tensor: object, target: NDArray[Any], /) -> None: ...
def pin(flat_bytes: NDArray[Any], /) -> object: ...
def is_pinned(flat_bytes: NDArray[Any], /) -> bool: ...

@final
class Map:
    def __iter__(self) -> Self: ...
    def __next__(self) -> dict[str, NDArray[Any]]: ...
    def close(self) -> None: ...

@final
class Model:
    def __new__(
        cls,
        path: bytes,
        threads: int,
        memory_bytes: int,
        device: bytes,
        lists: _Lists,
        keep_denormals: bool,
        disabled_passes: bytes,
        steps: _Steps,
        precision: int,
        /,
    ) -> Self: ...
    def run(self, inputs: dict[str, Any], /) -> dict[str, Any]: ...
    def run_with(
        self, inputs: dict[str, Any], mask: bytes | None, timeout: float, /
    ) -> dict[str, Any]: ...

    # Gives the outputs at those positions. `targets` has an array or None for each. Where the
    # engine can write a result into its target, it does, and gives the target itself.
    def run_chosen(
        self,
        inputs: dict[str, Any],
        positions: tuple[int, ...],
        targets: tuple[object, ...] | None,
        token: object,
        /,
    ) -> list[Any]: ...
    def try_submit(
        self,
        inputs: dict[str, Any],
        mask: bytes | None,
        timeout: float,
        token: object,
        key: object,
        /,
    ) -> bool: ...  # False if the queue is full; `take_results` gives the key back
    def map(
        self,
        records: Iterator[Mapping[str, ArrayLike]],
        as_dict: Callable[[Mapping[str, ArrayLike]], dict[str, ArrayLike]],
        on_result: Callable[[], object] | None,
        mask: bytes | None,
        timeout: float,
        /,
    ) -> Map: ...
    def run_files(self, job: tuple[Any, ...], files: object, token: object, /) -> _Outcome: ...
    def set_weights(self, weights: dict[str, ArrayLike], /) -> tuple[tuple[str, Any], ...]: ...
    def weight_version(self) -> int: ...
    def digest(self) -> int: ...
    def trim(self) -> None: ...
    def pack(self, path: bytes, columns: _Columns, /) -> None: ...
    def report(self, inputs: dict[str, ArrayLike] | None, /) -> bytes: ...
    def inputs(self) -> tuple[_Port, ...]: ...
    def outputs(self) -> tuple[_Port, ...]: ...
    def metadata(self) -> _Metadata | None: ...
    def precision(self) -> str: ...
    def worker_count(self) -> int: ...
