"""Between NumPy's element types and ONNX's."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from leat._arrays import dtype_named
from leat._errors import ArgumentTypeError, UnsupportedError

# Leat's names, by their numbers in ONNX's TensorProto.DataType.
_NAMES = {
    **{1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64"},
    **{8: "string", 9: "bool", 10: "float16", 11: "float64", 12: "uint32", 13: "uint64"},
    **{16: "bfloat16", 21: "uint4", 22: "int4"},
}
_NUMBERS = {name: number for number, name in _NAMES.items()}
_ONNX_NAMES = {"float32": "float", "float64": "double"}

# Those that have passed the check, since asking NumPy for a type's name is slow.
_checked: set[np.dtype[Any]] = set()


def _name_of(dtype: np.dtype[Any]) -> str:
    return "string" if dtype.kind == "O" else dtype.name


def tensor_type(dtype: np.dtype[Any] | None) -> str:
    """Such as "tensor(float)"."""
    name = "undefined" if dtype is None else _name_of(dtype)
    return f"tensor({_ONNX_NAMES.get(name, name)})"


def number_of(dtype: np.dtype[Any]) -> int:
    return _NUMBERS[_name_of(dtype)]


def dtype_of(element_type: DTypeLike | int) -> np.dtype[Any]:
    """From one of NumPy's types, or ONNX's number for one."""
    if isinstance(element_type, int | np.integer):
        number = operator.index(element_type)
        if number not in _NAMES:
            raise UnsupportedError(f"ONNX's element type {number} is not supported")
        return dtype_named(_NAMES[number])

    try:
        dtype: np.dtype[Any] = np.dtype(element_type)
    except TypeError as error:
        raise ArgumentTypeError(
            f"the element type is {element_type!r}; expected NumPy's, or ONNX's number for one"
        ) from error
    if dtype not in _checked:
        if _name_of(dtype) not in _NUMBERS or not dtype.isnative:
            raise UnsupportedError(f"the element type {dtype} is not supported")
        _checked.add(dtype)
    return dtype
