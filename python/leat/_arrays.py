"""Between Python's values and dense arrays. The extension calls these off its fast path."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import leat
from leat._errors import (
    ArgumentTypeError,
    Error,
    InvalidArgumentError,
    OutOfMemoryError,
    UnsupportedError,
)

# The types that NumPy gets from ml_dtypes, and their numbers in leat_dtype.
_ADDED_DTYPES = {"bfloat16": 16, "uint4": 21, "int4": 22}
_DTYPE_NAMES = frozenset(
    [*_ADDED_DTYPES, "bool", "float16", "float32", "float64"]
    + [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
)
_TEXT_KINDS = "OUT"  # objects, and NumPy's two types of str
_NOWHERE = 64  # an address for a tensor without elements: NumPy takes 0 for no interface


def dtype_named(name: str) -> np.dtype[Any]:
    """NumPy's type for one of Leat's."""
    if name in ("string", "sequence", "optional"):
        return np.dtype(object)
    if name not in _ADDED_DTYPES:
        return np.dtype(name)
    try:
        added: np.dtype[Any] = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except ImportError as error:
        raise UnsupportedError(f"{name} arrays need ml_dtypes: pip install ml_dtypes") from error
    return added


def from_bits(bits: object, name: str) -> NDArray[Any]:
    """A view of unsigned integers as the values of that type that they spell."""
    return np.asarray(bits).view(dtype_named(name))


def as_strings(strings: list[str], shape: list[int]) -> NDArray[Any]:
    """An array of objects."""
    return np.array(strings, object).reshape(shape)


def prepare_input(
    role: str, name: str, value: ArrayLike, declared: str | None
) -> tuple[NDArray[Any], int] | tuple[list[str], tuple[int, ...]]:
    """A dense, aligned array in native byte order, and the number of the type whose bits it holds,
    or 0; or for strings, a list of them and their shape.

    Arrays keep their element type. Python's own numbers and lists have none, and take the one that
    the model declares. `role` is "input" or "weight", for messages.
    """
    what = f'{role} "{name}"'
    try:
        array = _as_array(what, value, declared)
        if array.dtype.kind in _TEXT_KINDS:
            return _checked_strings(what, array.ravel().tolist()), array.shape
        if declared and _is_untyped(value):
            array = convert(what, array, dtype_named(declared))
        if array.dtype.name in _ADDED_DTYPES:
            return _dense(array.view(f"u{array.itemsize}")), _ADDED_DTYPES[array.dtype.name]
        if array.dtype == np.bool_:
            array = np.asarray(array.view(np.uint8) != 0)
        return _dense(array), 0
    except MemoryError as error:
        raise OutOfMemoryError(f"out of memory for a copy of {what}") from error


def _is_untyped(value: object) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic)


def _is_text(items: list[Any]) -> bool:
    try:
        return b"\0" not in "".join(items).encode()
    except (TypeError, UnicodeEncodeError):
        return False


def _checked_strings(what: str, items: list[Any]) -> list[str]:
    """They are checked all at once, since a call for each would outlast a model of tables."""
    if _is_text(items):
        return items
    item = next(item for item in items if not _is_text([item]))
    if not isinstance(item, str):
        raise ArgumentTypeError(
            f"{what} holds {item!r:.40} ({type(item).__name__}); expected a str"
        )
    raise InvalidArgumentError(
        f"{what} holds {item!r:.40}; expected text without a null or a lone surrogate"
    )


class Loan:
    """A tensor lent by DLPack, as NumPy's array interface. An array over it keeps it alive."""

    def __init__(self, value: Any, is_writable: bool = False) -> None:
        self.capsule = _export(value, is_writable)
        layout = leat._native.describe_dlpack(self.capsule)
        address, kind, item_bytes, shape, strides, self.is_copy = layout
        self.is_bfloat16 = kind == "E"
        self.__array_interface__ = {
            "version": 3,
            "data": (address or _NOWHERE, not is_writable),
            "typestr": np.dtype(f"{'u' if self.is_bfloat16 else kind}{item_bytes}").str,
            "shape": shape,
            "strides": strides and tuple(stride * item_bytes for stride in strides),
        }


def _from_dlpack(what: str, value: Any) -> Any:
    """An array over the memory of a tensor that DLPack can lend; any other value as it is."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return value
    try:
        loan = Loan(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        if hasattr(value, "__array__"):  # Arrow lends no strings, for one, but converts them
            return value
        raise ArgumentTypeError(f"{what} cannot be read by DLPack: {error}") from error
    return from_bits(loan, "bfloat16") if loan.is_bfloat16 else loan


def borrow_writable(value: Any) -> NDArray[Any]:
    """An array over the memory of a tensor that DLPack can lend for writing, or of its capsule."""
    try:
        loan = Loan(value, is_writable=True)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ArgumentTypeError(f"the tensor cannot be shared by DLPack: {error}") from error
    return from_bits(loan, "bfloat16") if loan.is_bfloat16 else np.asarray(loan)


def _export(value: Any, is_writable: bool) -> object:
    if is_writable:  # before DLPack 1.0 no tensor is read-only, so such a one is refused
        return value.__dlpack__() if hasattr(value, "__dlpack__") else value
    try:
        return value.__dlpack__(max_version=(1, 0))
    except TypeError:  # it is from before DLPack 1.0
        return value.__dlpack__()


def _as_array(what: str, value: ArrayLike, declared: str | None) -> NDArray[Any]:
    try:
        array = np.asarray(_from_dlpack(what, value), object if declared == "string" else None)
    except Error:
        raise
    except ValueError as error:
        raise InvalidArgumentError(f"{what} is not a regular array: {error}") from error
    except (TypeError, RuntimeError) as error:
        raise ArgumentTypeError(f"{what} does not convert to an array: {error}") from error

    if array.dtype.name in _DTYPE_NAMES or declared == "string":
        return array
    if (
        not declared
        and array.dtype.kind in _TEXT_KINDS
        and all(isinstance(x, str) for x in array.flat)
    ):
        return array
    raise ArgumentTypeError(
        f"{what} ({type(value).__name__}) has elements of type {array.dtype}; "
        "expected bools, integers, or floats of up to 64 bits"
    )


def convert(what: str, array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Floats may be rounded; no other value may change."""
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
        if dtype.kind in "biu":
            changed = converted != array
        elif dtype.name in ("int4", "uint4"):
            changed = converted.astype(np.int8) != array
        else:
            changed = np.isfinite(array) & ~np.isfinite(converted)
    if changed.any():
        raise InvalidArgumentError(
            f"{what} holds {array[changed].flat[0]}; expected values that fit {dtype}"
        )
    return converted


def _dense(array: NDArray[Any]) -> NDArray[Any]:
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])
