"""Checks the arguments of `leat.load`, and puts them as the extension takes them."""

import operator
import os
from collections.abc import Iterable, Mapping

from leat import _native
from leat._errors import ArgumentTypeError, InvalidArgumentError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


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


def worker_count(threads: int | None) -> int:
    if threads is None:
        return 0
    expected = f"expected None or a whole number from 1 to {_native.MAX_THREADS}"
    try:
        count = operator.index(threads)
    except TypeError as error:
        raise ArgumentTypeError(f"threads is {threads!r}; {expected}") from error
    if not 1 <= count <= _native.MAX_THREADS:
        raise InvalidArgumentError(f"threads is {count}; {expected}")
    return count


def memory_bytes(memory: int | str | None) -> int:
    if memory is None:
        return 0
    if isinstance(memory, str):
        return _native.parse_size("memory", _encode_text(memory, "memory"))

    expected = 'expected None, whole bytes, or a size such as "1.5G"'
    try:
        count = operator.index(memory)
    except TypeError as error:
        raise ArgumentTypeError(f"memory is {memory!r}; {expected}") from error
    return _native.parse_size("memory", b"%d" % count)


def output_names(outputs: str | Iterable[str] | None) -> tuple[bytes, ...]:
    if outputs is None:
        return ()
    is_several = isinstance(outputs, Iterable) and not isinstance(outputs, str | bytes)
    names = list(outputs) if is_several else [outputs]
    if not names:
        raise InvalidArgumentError("outputs is empty; expected None, or at least one name")
    return tuple(_encode_text(name, "the name of an output") for name in names)


def _encode_text(text: object, what: str) -> bytes:
    if not isinstance(text, str):
        raise ArgumentTypeError(f"{what} is {text!r}; expected a str")
    if "\0" in text:
        raise InvalidArgumentError(f"{what} is {text!r}; expected no null character")
    return text.encode(errors="backslashreplace")
