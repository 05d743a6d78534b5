"""NumPy's columns, which have a record in each row, to Arrow's and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leat._errors import ArgumentTypeError, InvalidArgumentError
from leat._tables import need_pyarrow


def to_arrow(name: str, values: ArrayLike) -> Any:
    """Rows that differ in shape are an array of arrays."""
    column = np.asarray(values)
    if column.ndim == 0:
        raise InvalidArgumentError(f'column "{name}" is one value; expected one for each row')
    if column.dtype != object or column.size == 0 or np.ndim(column.flat[0]) == 0:
        shapes = np.broadcast_to(column.shape[1:], (len(column), column.ndim - 1))
        return _nested(name, column.ravel(), shapes)

    rows = [np.asarray(row) for row in column]
    if len({row.ndim for row in rows}) > 1:
        raise InvalidArgumentError(f'the rows of column "{name}" differ in their numbers of axes')
    filled = [row.ravel() for row in rows if row.size > 0]  # an empty list would be of floats
    elements = np.concatenate(filled) if filled else rows[0].ravel()
    return _nested(name, elements, np.array([row.shape for row in rows]))


def _nested(name: str, elements: NDArray[Any], shapes: NDArray[Any]) -> Any:
    pa = need_pyarrow()
    if elements.dtype.kind in "Mmc":
        raise ArgumentTypeError(f'column "{name}" holds {elements.dtype}; expected real numbers')
    if elements.dtype.name == "bfloat16":
        elements = elements.astype(np.float32)
    if elements.dtype.kind in "iuf":
        elements = elements.astype(elements.dtype.newbyteorder("="), copy=False)

    try:
        lists = pa.array(elements)
    except (pa.ArrowException, OverflowError) as error:
        raise ArgumentTypeError(f'column "{name}" is of no one type: {error}') from error
    for axis in reversed(range(shapes.shape[1])):
        lengths = np.repeat(shapes[:, axis], shapes[:, :axis].prod(axis=1))
        lists = pa.LargeListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]), lists)
    return lists


def to_numpy(column: Any) -> NDArray[Any]:
    """Of an array without nulls. Rows that differ in shape become an array of arrays."""
    if column.type.num_fields == 0:
        elements: NDArray[Any] = column.to_numpy(zero_copy_only=False, writable=True)
        return elements

    if need_pyarrow().types.is_struct(column.type.value_type):  # a list of dicts for each row
        return np.fromiter(column.to_pylist(), object, len(column))

    items = to_numpy(column.flatten())
    if hasattr(column.type, "list_size"):
        lengths = np.full(max(len(column), 1), column.type.list_size)
    else:
        lengths = np.diff(column.offsets) if len(column) > 0 else np.zeros(1, int)

    are_ragged = items.dtype == object and items.size > 0 and np.ndim(items.flat[0]) > 0
    if not are_ragged and (lengths == lengths[0]).all():
        return items.reshape(len(column), lengths[0], *items.shape[1:])
    rows: Sequence[NDArray[Any]] = np.split(items, np.cumsum(lengths)[:-1])
    if are_ragged:
        rows = [np.array(list(row)) for row in rows]
    return np.fromiter(rows, object, len(rows))
