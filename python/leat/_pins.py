"""Pinning arrays where they lie."""

import contextlib
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from leat import _native
from leat._arrays import Loan
from leat._devices import flat_bytes
from leat._errors import ArgumentTypeError, InvalidArgumentError


def _in_place(value: Any) -> NDArray[Any]:
    """An array over the value's own memory."""
    array = value if isinstance(value, np.ndarray) else None
    with contextlib.suppress(TypeError, ValueError, BufferError, RuntimeError):
        if array is None and hasattr(value, "__dlpack__"):
            loan = Loan(value)
            array = None if loan.is_copy else np.asarray(loan)
        elif array is None:
            array = np.asarray(memoryview(value))
    if array is None or array.dtype.hasobject:
        raise ArgumentTypeError(
            f"a {type(value).__name__} cannot be pinned; expected an array of numbers on the host"
        )
    return np.asarray(array)


def _starts_inside_storage(value: Any) -> bool:
    start = _in_place(value).ctypes.data
    while value is not None:
        if hasattr(value, "storage_offset") and value.storage_offset():  # torch's
            return True
        with contextlib.suppress(ArgumentTypeError):
            if _in_place(value).ctypes.data < start:
                return True
        if isinstance(value, np.memmap) and not isinstance(value.base, np.ndarray):
            break  # what its mapping has before it is the file's header
        value = value.obj if isinstance(value, memoryview) else getattr(value, "base", None)
    return False


class Pin:
    """Keeps an array pinned, and alive, until it is closed or dropped."""

    def __init__(self, value: object) -> None:
        array = _in_place(value)
        if array.size and not array.flags.c_contiguous:
            raise InvalidArgumentError("the array is not contiguous, so it cannot be pinned")
        if array.size and _starts_inside_storage(value):
            raise InvalidArgumentError(
                "the array is a view that starts inside its storage; pin the whole"
            )
        self._native = _native.pin(flat_bytes(array)) if array.size else None

    def close(self) -> None:
        """Unpins whatever no other pin needs."""
        self._native = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class PinnedArrays(MutableMapping[str, Any]):
    """Named arrays, each pinned until it is replaced or the set is closed or dropped.

    An array that is put in later is not pinned, though the set still counts as pinned.
    """

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays = dict(arrays)
        self._pins: dict[str, Pin] = {}
        self.is_pinned = True
        try:
            for name, array in self._arrays.items():
                self._pins[name] = Pin(array)
        except BaseException as error:
            self.close()
            error.add_note(f"while pinning {name!r}")
            raise

    def close(self) -> None:
        """Unpins them all."""
        self._pins.clear()
        self.is_pinned = False

    def __getitem__(self, name: str) -> Any:
        return self._arrays[name]

    def __setitem__(self, name: str, array: Any) -> None:
        self._pins.pop(name, None)
        self._arrays[name] = array

    def __delitem__(self, name: str) -> None:
        self._pins.pop(name, None)
        del self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@overload
def pin(array: Mapping[str, Any]) -> PinnedArrays: ...  # type: ignore[overload-overlap]
@overload
def pin(array: object) -> Pin: ...
def pin(array: object) -> Pin | PinnedArrays:
    """Pins a contiguous array, or each of a mapping's, for as long as the result is kept.

    With CUDA that speeds up copies to a device; without, it only keeps the array out of swap.
    """
    return PinnedArrays(array) if isinstance(array, Mapping) else Pin(array)


def is_pinned(array: object) -> bool:
    """Whether an array has elements and all are pinned; or a set from `pin` is not closed."""
    if isinstance(array, PinnedArrays):
        return array.is_pinned
    own = _in_place(array)
    if own.size == 0:
        return False

    # Its elements lie between two ends, whatever its strides.
    own = own[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in own.strides) or ...]
    span = own.itemsize + sum((n - 1) * s for n, s in zip(own.shape, own.strides, strict=True))
    first = flat_bytes(np.lib.stride_tricks.as_strided(own, (1,), (own.itemsize,)))
    return _native.is_pinned(np.lib.stride_tricks.as_strided(first, (span,), (1,)))
