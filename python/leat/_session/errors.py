"""Gives an error of Leat's the types that ONNX Runtime raises in the same situation.

Which one that is often depends on where in its code it meets the fault: a bad index in Gather is an
InvalidArgument, and a bad shape in Reshape a Fail. Such an error has all the types that it may be.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from leat._errors import (
    ArgumentTypeError,
    CancelledError,
    Error,
    FileError,
    InvalidArgumentError,
    MalformedError,
    UnsupportedError,
)
from leat.capi import onnxruntime_pybind11_state as theirs

Kinds = tuple[type[Exception], ...]

# For each of Leat's types, ONNX Runtime's. The first that fits counts.
Situation = dict[type[Error], Kinds]

LOADING: Situation = {
    ArgumentTypeError: (),
    FileError: (theirs.Fail, theirs.RuntimeException, theirs.InvalidProtobuf),
    InvalidArgumentError: (theirs.InvalidArgument, theirs.InvalidGraph, theirs.Fail),
    MalformedError: (
        *(theirs.InvalidProtobuf, theirs.InvalidGraph),
        *(theirs.InvalidArgument, theirs.Fail),
    ),
    UnsupportedError: (theirs.NotImplemented, theirs.InvalidGraph, theirs.Fail),
    Error: (theirs.Fail, theirs.RuntimeException),
}

LOADING_NO_FILE: Situation = {**LOADING, FileError: (theirs.NoSuchFile,)}

RUNNING: Situation = {
    ArgumentTypeError: (theirs.InvalidArgument, theirs.Fail, RuntimeError),
    CancelledError: (theirs.Fail,),
    InvalidArgumentError: (theirs.InvalidArgument, theirs.Fail, theirs.RuntimeException),
    UnsupportedError: (theirs.NotImplemented, theirs.InvalidArgument, theirs.Fail),
    Error: (theirs.Fail, theirs.RuntimeException),
}

# Of options, values and bindings, and of a run with a binding.
ELSEWHERE: Situation = {Error: (RuntimeError,)}


def translate(error: Error, situation: Situation) -> Error:
    """The same error, with the other types too."""
    kinds = next(kinds for own, kinds in situation.items() if isinstance(error, own))
    own, earlier = getattr(error, "_kinds", (type(error), ()))
    return _make(own, tuple(dict.fromkeys(earlier + kinds)), error.args).with_traceback(
        error.__traceback__
    )


@contextmanager
def translated(situation: Situation) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise translate(error, situation) from error.__cause__


def _make(own: Any, kinds: Any, arguments: tuple[Any, ...]) -> Error:
    return _combine(own, kinds)(*arguments)


@cache
def _combine(own: type[Error], kinds: Kinds) -> type[Error]:
    """It goes by the name of Leat's type, which says more."""
    bases = [own, *kinds]
    needed = [
        base for base in bases if not any(b is not base and issubclass(b, base) for b in bases)
    ]
    members = {
        "__module__": "leat",
        "__reduce__": lambda error: (_make, (own, kinds, error.args), vars(error)),
        "_kinds": (own, kinds),
    }
    return type(own.__name__, tuple(needed), members)
