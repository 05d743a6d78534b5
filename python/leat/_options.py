"""Checks the arguments of the package's functions, and puts them as the extension takes them."""

import numbers
import operator
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from leat import _native
from leat._errors import ArgumentTypeError, InvalidArgumentError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Columns = str | Iterable[str] | Mapping[str, str | Iterable[str]]
ColumnLists = tuple[tuple[bytes | None, tuple[bytes, ...]], ...]
Pooling = Literal["mean", "first", "last", "max"]
Layer = str | tuple[str, Path]

# In the orders of leat_precision, leat_pooling and leat_header.
_PRECISIONS = ("f32", "bf16", "int8", "int16")
POOLINGS: tuple[Pooling | None, ...] = (None, "mean", "first", "last", "max")
_HEADERS = (None, True, False)


def encode_path(path: Path, what: str, kind: str) -> bytes:
    """`what` and `kind` are for messages: "the model", and "an ONNX file"."""
    expected = f"expected the path of {kind}"
    try:
        encoded = os.fsencode(path)
    except TypeError as error:
        raise ArgumentTypeError(f"{what} is of type {type(path).__name__}; {expected}") from error
    except UnicodeError as error:
        raise InvalidArgumentError(f"the path is not a valid file name: {error}") from error
    if b"\0" in encoded:
        raise InvalidArgumentError(f"the path holds a null byte; {expected}")
    return encoded


def encode_paths(paths: Path | Iterable[Path] | None, what: str, kind: str) -> tuple[bytes, ...]:
    """No path, one, or several."""
    if paths is None:
        return ()
    if isinstance(paths, str | bytes | os.PathLike):
        return (encode_path(paths, what, kind),)
    if isinstance(paths, Mapping) or not isinstance(paths, Iterable):
        raise ArgumentTypeError(
            f"{what} is of type {type(paths).__name__}; expected the path of {kind}, or a list"
        )
    return tuple(encode_path(path, f"an item of {what}", kind) for path in paths)


class AnchoredPath(bytes):
    """A path as it was given, for messages. It pickles as the absolute one that it was then."""

    def __init__(self, path: bytes) -> None:
        try:  # not os.path.abspath, which takes ".." back through a symbolic link
            self._absolute = os.path.join(os.getcwdb(), path)
        except OSError:  # the current folder is gone
            self._absolute = path

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (self._absolute,)


def anchored_paths(paths: Path | Iterable[Path] | None, what: str, kind: str) -> tuple[bytes, ...]:
    return tuple(map(AnchoredPath, encode_paths(paths, what, kind)))


def optional_count(value: int | None, what: str, most: int = sys.maxsize) -> int:
    """0 for None."""
    if value is None:
        return 0
    expected = "expected None or a whole number from 1" + (f" to {most}" * (most < sys.maxsize))
    try:
        count = operator.index(value)
    except TypeError as error:
        raise ArgumentTypeError(f"{what} is {value!r}; {expected}") from error
    if not 1 <= count <= most:
        raise InvalidArgumentError(f"{what} is {count}; {expected}")
    return count


def timeout_seconds(timeout: float | None, what: str = "timeout") -> float:
    """0 for None."""
    if timeout is None:
        return 0
    message = f"{what} is {timeout!r}; expected None or a positive number of seconds"
    if not _is_real(timeout):
        raise ArgumentTypeError(message)
    if not timeout > 0:
        raise InvalidArgumentError(message)
    return float(min(timeout, sys.maxsize))


def _is_real(value: object) -> bool:
    return isinstance(value, numbers.Real)


def memory_bytes(memory: int | str | None) -> int:
    if memory is None:
        return 0
    if isinstance(memory, str):
        return _native.parse_size("memory", encode_text(memory, "memory"))

    expected = 'expected None, whole bytes, or a size such as "1.5G"'
    try:
        count = operator.index(memory)
    except TypeError as error:
        raise ArgumentTypeError(f"memory is {memory!r}; {expected}") from error
    return _native.parse_size("memory", b"%d" % count)


def output_names(outputs: str | Iterable[str] | None) -> tuple[bytes, ...]:
    names = encode_names(outputs, "the name of an output")
    if outputs is not None and not names:
        raise InvalidArgumentError("outputs is empty; expected None, or at least one name")
    return names


def encode_names(names: str | Iterable[str] | None, what: str) -> tuple[bytes, ...]:
    """No name, one, or several."""
    if names is None:
        return ()
    is_several = isinstance(names, Iterable) and not isinstance(names, str | bytes)
    return tuple(encode_text(name, what) for name in (list(names) if is_several else [names]))


def column_lists(columns: Columns | None) -> ColumnLists:
    """Those of a lone input, or by the inputs' names."""

    def in_order(names: str | Iterable[str]) -> tuple[bytes, ...]:
        if isinstance(names, set | frozenset):
            raise ArgumentTypeError("the columns are a set, which has no order; expected a list")
        return encode_names(names, "the name of a column")

    if columns is None:
        return ()
    if not isinstance(columns, Mapping):
        return ((None, in_order(columns)),)
    return tuple(
        (encode_text(name, "the name of an input"), in_order(names))
        for name, names in columns.items()
    )


def header_number(header: bool | None) -> int:
    """pandas means the first row by a header of 0, so numbers are refused."""
    if not isinstance(header, bool | None):
        raise ArgumentTypeError(f"header is {header!r}; expected None, True or False")
    return _HEADERS.index(header)


def encode_settings(settings: Mapping[str, object] | None, what: str) -> tuple[bytes, ...]:
    """Names and values, in turn."""
    if not isinstance(settings, Mapping | None):
        raise ArgumentTypeError(f"{what} is of type {type(settings).__name__}; expected a mapping")
    pairs = (settings or {}).items()
    return tuple(encode_text(text, f"an entry of {what}") for pair in pairs for text in pair)


def mask_name(mask: object) -> bytes | None:
    if mask is None:
        return None
    if not isinstance(mask, str):
        raise ArgumentTypeError(
            f"mask is of type {type(mask).__name__}; "
            'expected the name of an input, such as "attention_mask"'
        )
    return encode_text(mask, "mask")


def precision_number(precision: str) -> int:
    if not isinstance(precision, str) or precision not in _PRECISIONS:
        raise InvalidArgumentError(
            f'precision is {precision!r}; expected "f32", "int16", "bf16" or "int8"'
        )
    return _PRECISIONS.index(precision)


def pooling_number(pooling: str | None) -> int:
    if not isinstance(pooling, str | None) or pooling not in POOLINGS:
        raise InvalidArgumentError(
            f'pooling is {pooling!r}; expected None, "mean", "first", "last" or "max"'
        )
    return POOLINGS.index(pooling)


def encode_layers(layers: Iterable[Layer] | None) -> tuple[bytes, ...]:
    """Names and paths, in turn. A layer without a file has an empty path."""
    expected = 'expected a list such as [("dense", path), "tanh"]'
    if isinstance(layers, str | Mapping | set | frozenset) or not isinstance(
        layers, Iterable | None
    ):
        raise ArgumentTypeError(f"layers is of type {type(layers).__name__}; {expected}")

    def encode(layer: Layer) -> tuple[bytes, bytes]:
        if isinstance(layer, str):
            return encode_text(layer, "a layer"), b""
        if not isinstance(layer, tuple | list) or len(layer) != 2:
            raise ArgumentTypeError(f"layers has {layer!r}; {expected}")
        path = encode_path(layer[1], "the file of a layer", "a .safetensors file")
        return encode_text(layer[0], "a layer"), AnchoredPath(path)

    return tuple(part for layer in layers or () for part in encode(layer))


def channel_values(values: ArrayLike | None, what: str) -> bytes:
    """As float32."""
    if values is None:
        return b""
    message = f"{what} is {values!r}; expected None, a number, or a number for each channel"
    try:
        array = np.asarray(values, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentTypeError(message) from error
    if array.size == 0 or array.squeeze().ndim > 1:
        raise InvalidArgumentError(message)
    return array.tobytes()


def shard_numbers(shard: tuple[int, int] | None) -> tuple[int, int]:
    if shard is None:
        return 0, 0
    message = f"shard is {shard!r}; expected None or (index, count), with 0 <= index < count"
    try:
        index, count = map(operator.index, shard)
    except (TypeError, ValueError) as error:
        raise ArgumentTypeError(message) from error
    if not 0 <= index < count <= sys.maxsize:
        raise InvalidArgumentError(message)
    return index, count


def job_inputs(inputs: Path | Iterable[Path] | Mapping[str, Path]) -> tuple[bytes, ...]:
    """Each as "FILE" or "NAME=FILE"."""
    kind = "a file or folder"
    if not isinstance(inputs, Mapping):
        return encode_paths(inputs, "inputs", kind)
    return tuple(
        encode_text(name, "the name of an input") + b"=" + encode_path(path, "an input", kind)
        for name, path in inputs.items()
    )


def encode_text(text: object, what: str) -> bytes:
    if not isinstance(text, str):
        raise ArgumentTypeError(f"{what} is {text!r}; expected a str")
    if "\0" in text:
        raise InvalidArgumentError(f"{what} is {text!r}; expected no null character")
    return text.encode(errors="backslashreplace")
