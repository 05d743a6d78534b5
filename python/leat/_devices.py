"""Devices, their memory, and tensors on them."""

import math
import operator
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from leat import _native, _options
from leat._arrays import dtype_named
from leat._errors import ArgumentTypeError, InvalidArgumentError, OutOfMemoryError

DeviceLike: TypeAlias = "Device | str | int | None"

# In the order of leat_device_figure.
_ALLOCATED, _RESERVED, _PEAK_ALLOCATED, _PEAK_RESERVED = range(4)


@dataclass(frozen=True, init=False)
class Device:
    """The CPU or an accelerator.

    Wherever one is wanted, so will do a name such as "cpu" or "opencl:0"; an index in the current
    device's back end; or None for the current device, which starts as the first accelerator.
    """

    name: str
    description: str

    def __init__(self, device: DeviceLike = None) -> None:
        name, description = _native.find_device(_encode(device))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "description", description)

    def __str__(self) -> str:
        return self.name


def _encode(device: object) -> bytes | int | None:
    if device is None:
        return None
    if isinstance(device, Device | str):
        return _options.encode_text(str(device), "the device")
    if isinstance(device, bool) or not isinstance(device, SupportsIndex):
        raise InvalidArgumentError(
            f'the device is {device!r}; expected a leat.Device, a name such as "opencl:0", '
            "or a whole number"
        )
    return max(min(operator.index(device), sys.maxsize), -sys.maxsize)


def device_count(backend: str | None = None) -> int:
    """The devices of "cuda" or "opencl"; by default, of the current device's back end."""
    if backend not in (None, "cuda", "opencl"):
        raise InvalidArgumentError(f'the back end is {backend!r}; expected "cuda" or "opencl"')
    return _native.device_count(backend.encode() if backend else None)


def set_device(device: DeviceLike) -> None:
    """Makes an accelerator the current device, for all threads."""
    _native.set_device(_encode(device))


# ---- Memory ----


def memory_allocated(device: DeviceLike = None) -> int:
    """The bytes of an accelerator's tensors, weights and arenas, each rounded up to 256."""
    return _native.device_memory(_encode(device), _ALLOCATED)


def memory_reserved(device: DeviceLike = None) -> int:
    """The bytes taken from its driver: those that are allocated, and the cache."""
    return _native.device_memory(_encode(device), _RESERVED)


def max_memory_allocated(device: DeviceLike = None) -> int:
    """The peak of `memory_allocated`."""
    return _native.device_memory(_encode(device), _PEAK_ALLOCATED)


def max_memory_reserved(device: DeviceLike = None) -> int:
    """The peak of `memory_reserved`."""
    return _native.device_memory(_encode(device), _PEAK_RESERVED)


def reset_peak_memory(device: DeviceLike = None) -> None:
    """Sets both peaks to the present figures."""
    _native.reset_peaks(_encode(device))


def empty_cache(device: DeviceLike = None) -> None:
    """Gives the cached blocks back to the driver."""
    _native.empty_cache(_encode(device))


# ---- Tensors ----


def flat_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view of a contiguous array."""
    return array.reshape(-1).view(np.uint8)


class DeviceTensor:
    """Elements in an accelerator's memory. `leat.empty` makes one; NumPy reads it as a copy."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], device: Device) -> None:
        self.shape, self.dtype, self.device = shape, dtype, device
        self.nbytes = math.prod(shape) * dtype.itemsize
        self._memory = _native.allocate(_encode(device), min(self.nbytes, sys.maxsize))

    def copy_from(self, values: ArrayLike) -> None:
        """Sets its elements from an array of the same type and shape."""
        array = np.asarray(values, order="C")
        if (array.dtype, array.shape) != (self.dtype, self.shape):
            raise InvalidArgumentError(
                f"the array is {array.dtype} {array.shape}; expected {self.dtype} {self.shape}"
            )
        _native.upload(self._memory, flat_bytes(array))

    def numpy(self) -> NDArray[Any]:
        """A copy in host memory."""
        array = np.empty(self.shape, self.dtype)
        _native.download(self._memory, flat_bytes(array))
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidArgumentError(f"the tensor is on {self.device}, so it must be copied")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<leat.DeviceTensor {self.dtype}{list(self.shape)} on {self.device}>"

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError("a device's tensor cannot be pickled or copied; use its numpy()")


def empty(
    shape: int | Iterable[int], dtype: DTypeLike = "float32", device: DeviceLike = None
) -> DeviceTensor | NDArray[Any]:
    """A tensor whose elements are not set yet. On "cpu" it is a NumPy array."""
    try:
        sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
        kind = dtype_named(dtype) if isinstance(dtype, str) else np.dtype(dtype)
    except TypeError as error:
        raise ArgumentTypeError(f"expected whole sizes and an element type: {error}") from error
    if min(sizes, default=0) < 0 or kind.hasobject or kind.kind in "SU":
        raise InvalidArgumentError(
            f"{kind} {sizes} is no tensor; expected numbers, in sizes from 0"
        )

    where = Device(device)
    if where.name != "cpu":
        return DeviceTensor(sizes, kind, where)
    try:
        return np.empty(sizes, kind)
    except (MemoryError, ValueError) as error:
        raise OutOfMemoryError(f"out of memory for {kind} {sizes}") from error
