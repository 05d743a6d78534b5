from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeAlias, final

from numpy.typing import ArrayLike, NDArray

# Name, element type, shape.
_Port: TypeAlias = tuple[
    str, str | None, tuple[int | str | None, ...] | None, tuple[int | str, ...] | None
]

# Pooling, normalize, softmax, top-k, float16; image means and deviations (float32); channels last.
_Steps: TypeAlias = tuple[int, bool, bool, int, bool, bytes, bytes, bool]

# Records, failed, resumed; seconds in all, of reading, of computing, of writing; the limit.
_Summary: TypeAlias = tuple[int, int, int, float, float, float, float, int]

MAX_THREADS: int

def version() -> str: ...
def instruction_set() -> str: ...
def parse_size(name: str, text: bytes, /) -> int: ...
def cancel_token() -> object: ...
def cancel(token: object, /) -> None: ...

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
        outputs: tuple[bytes, ...],
        weights: tuple[bytes, ...],
        plugins: tuple[bytes, ...],
        keep_denormals: bool,
        disabled_passes: bytes,
        steps: _Steps,
        /,
    ) -> Self: ...
    def run(self, inputs: dict[str, ArrayLike], /) -> dict[str, NDArray[Any]]: ...
    def run_with(
        self, inputs: dict[str, ArrayLike], mask: bytes | None, timeout: float, /
    ) -> dict[str, NDArray[Any]]: ...
    def map(
        self,
        records: Iterator[Mapping[str, ArrayLike]],
        as_dict: Callable[[Mapping[str, ArrayLike]], dict[str, ArrayLike]],
        mask: bytes | None,
        timeout: float,
        /,
    ) -> Map: ...
    def run_files(
        self,
        inputs: tuple[bytes, ...],
        output: bytes,
        records: bool,
        mask: bytes | None,
        keep: tuple[bytes, ...],
        keep_going: bool,
        max_failures: int,
        shard: tuple[int, int],
        resume: bool,
        manifest: bytes | None,
        timeout: float,
        token: object,
        /,
    ) -> _Summary: ...
    def set_weights(self, weights: dict[str, ArrayLike], /) -> None: ...
    def weight_version(self) -> int: ...
    def trim(self) -> None: ...
    def report(self, inputs: dict[str, ArrayLike] | None, /) -> bytes: ...
    def inputs(self) -> tuple[_Port, ...]: ...
    def outputs(self) -> tuple[_Port, ...]: ...
    def worker_count(self) -> int: ...
