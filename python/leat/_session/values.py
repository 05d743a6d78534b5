"""OrtValue, which here is a NumPy array under another interface."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from leat import _arrays, _native
from leat._errors import ArgumentTypeError, InvalidArgumentError, OutOfMemoryError, UnsupportedError
from leat._session.elements import dtype_of, number_of, tensor_type
from leat._session.errors import ELSEWHERE, translated


class OrtValue:
    """A tensor in host memory; or a sequence or an empty optional that a run has given."""

    __slots__ = ("__weakref__", "_contents", "_type")

    def __init__(self, contents: Any, type_name: str | None = None) -> None:
        """Make one with the class's methods. `contents` are as `InferenceSession.run` gives them,
        and `type_name` is for those that are no array."""
        self._contents = contents
        self._type = type_name

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0
    ) -> Self:
        """It shares the memory of a dense array, and copies any other."""
        with translated(ELSEWHERE):
            check_device(device_type)
            return cls(_dense(numpy_obj))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: NDArray[Any], onnx_element_type: int) -> Self:
        """The array's bits, as elements of another type of the same size."""
        with translated(ELSEWHERE):
            array, dtype = _dense(data), _numeric(onnx_element_type)
            if array.dtype.hasobject or array.itemsize != dtype.itemsize:
                raise InvalidArgumentError(f"elements of {array.dtype} cannot be read as {dtype}")
            return cls(array.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> Self:
        """Of zeros. The type is NumPy's, or ONNX's number for one."""
        with translated(ELSEWHERE):
            check_device(device_type)
            sizes, dtype = _sizes(shape), _numeric(element_type)
            try:
                return cls(np.zeros(sizes, dtype))
            except (MemoryError, ValueError) as error:
                raise OutOfMemoryError(f"out of memory for {dtype} {sizes}") from error

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        """It shares the memory of a dense tensor, which may come as its capsule."""
        with translated(ELSEWHERE):
            array = _arrays.borrow_writable(data)
            if not array.flags.c_contiguous:
                raise InvalidArgumentError(
                    "the tensor has gaps or permuted axes; expected it dense"
                )
            return cls(array)

    def numpy(self) -> NDArray[Any]:
        """An array over the same memory."""
        return self._tensor().view()

    def shape(self) -> list[int]:
        return list(self._tensor().shape)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        return tensor_type(self._contents.dtype) if self.is_tensor() else self._type or ""

    def element_type(self) -> int:
        """ONNX's number for it."""
        return number_of(self._tensor().dtype)

    def data_ptr(self) -> int:
        return self._tensor().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._tensor().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._contents is not None

    def is_tensor(self) -> bool:
        return isinstance(self._contents, np.ndarray)

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._contents, list) and "map(" not in self.data_type()

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        """Copies in as many elements of the same type, whatever their shape."""
        with translated(ELSEWHERE):
            target = self._writable()
            source = data._tensor() if isinstance(data, OrtValue) else _dense(data)
            if (source.dtype, source.size) != (target.dtype, target.size):
                raise InvalidArgumentError(
                    f"the data has {source.size} elements of {source.dtype}; "
                    f"expected {target.size} of {target.dtype}"
                )
            np.copyto(target, source.reshape(target.shape))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.numpy()
        return np.array(array, dtype, copy=copy) if copy is not None else np.asarray(array, dtype)

    def __dlpack__(self, **keywords: Any) -> object:
        return self._tensor().__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tensor().__dlpack_device__()

    def __repr__(self) -> str:
        shape = f" {self.shape()}" if self.is_tensor() else ""
        return f"<leat.OrtValue {self.data_type()}{shape}>"

    def _tensor(self) -> NDArray[Any]:
        if isinstance(self._contents, np.ndarray):
            return self._contents
        what = f"of type {self.data_type()}" if self.has_value() else "empty"
        with translated(ELSEWHERE):
            raise InvalidArgumentError(f"the value is {what}; expected a tensor")

    def _writable(self) -> NDArray[Any]:
        if not self._tensor().flags.writeable:
            raise InvalidArgumentError("the value's array is read-only")
        return self._tensor()


def check_device(device_type: str) -> None:
    if device_type != "cpu" and str(device_type).lower() != "cpu":
        raise UnsupportedError(f'the device type is {device_type!r}; a session has only "cpu"')


def check_value(value: object, what: str) -> None:
    if not isinstance(value, OrtValue):
        raise ArgumentTypeError(f"{what} is of type {type(value).__name__}; expected an OrtValue")


def array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> NDArray[Any]:
    """Over the caller's memory, which nothing here can check or keep alive."""
    sizes, dtype = _sizes(shape), _numeric(element_type)
    size_bytes = math.prod(sizes) * dtype.itemsize
    try:
        if size_bytes == 0:
            return np.empty(sizes, dtype)
        if operator.index(address) > 0:
            return np.ndarray(sizes, dtype, _native.memory_at(int(address), size_bytes))
    except (OverflowError, TypeError, ValueError):
        pass
    raise InvalidArgumentError(f"the address {address!r} cannot be that of {dtype} {sizes}")


def _sizes(shape: Sequence[int]) -> list[int]:
    try:
        sizes = list(map(operator.index, shape))
    except TypeError as error:
        raise ArgumentTypeError(f"the shape is {shape!r}; expected whole numbers") from error
    if sizes and min(sizes) < 0:
        raise InvalidArgumentError(f"the shape is {sizes}; expected no negative size")
    return sizes


def _numeric(element_type: DTypeLike | int) -> np.dtype[Any]:
    dtype = dtype_of(element_type)
    if dtype.hasobject:
        raise UnsupportedError("strings can only come as an array of them")
    return dtype


def _dense(array: NDArray[Any]) -> NDArray[Any]:
    """A view where that serves, so that reshaping the caller's array does not reshape the value."""
    if not isinstance(array, np.ndarray):
        raise ArgumentTypeError(f"the data is of type {type(array).__name__}; expected an array")
    dtype = dtype_of(object if array.dtype.kind in "UT" else array.dtype.newbyteorder("="))
    return np.asarray(array, dtype, order="C").view()
