"""Exceptions. Each is a leat.Error, and also the built-in exception that fits."""


class Error(Exception):
    """Any failure of Leat's."""

    __module__ = "leat"


class InvalidArgumentError(Error, ValueError):
    """A wrong name, element type, shape, index or option."""

    __module__ = "leat"


class ArgumentTypeError(Error, TypeError):
    """An object of a kind that the call cannot use."""

    __module__ = "leat"


class OutOfMemoryError(Error, MemoryError):
    """An allocation was refused."""

    __module__ = "leat"


class OverBudgetError(OutOfMemoryError):
    """The work needs more than the model's memory budget, so trying again does not help."""

    __module__ = "leat"


class FileError(Error, OSError):
    """A file could not be read or written."""

    __module__ = "leat"


class NotFoundError(FileError, FileNotFoundError):
    """No such file."""

    __module__ = "leat"


class MalformedError(Error, ValueError):
    """A file or graph breaks the rules of its format."""

    __module__ = "leat"


class UnsupportedError(Error, NotImplementedError):
    """Valid, but beyond what Leat does or past a stated limit."""

    __module__ = "leat"


class CancelledError(Error):
    """The work was stopped before it ended."""

    __module__ = "leat"


class TimedOutError(Error, TimeoutError):
    """The time that `timeout` allowed has passed."""

    __module__ = "leat"


class ModelWarning(UserWarning):
    """A trouble that a model, or its pool of workers, survived."""

    __module__ = "leat"


# The numbers are those of leat_status. A class comes before its bases.
_BY_STATUS: dict[int, type[Error]] = {
    2: InvalidArgumentError,
    13: OverBudgetError,
    3: OutOfMemoryError,
    4: NotFoundError,
    5: FileError,
    6: MalformedError,
    7: UnsupportedError,
    8: CancelledError,
    9: TimedOutError,
}


def error_for(status: int, message: str) -> Error:
    """The exception for a failure of the C library."""
    return _BY_STATUS.get(status, Error)(message)


def failure_for(error: BaseException) -> tuple[int, bytes]:
    """The other way: the status and message for an exception of code that the library called."""
    statuses = (status for status, kind in _BY_STATUS.items() if isinstance(error, kind))
    return next(statuses, 1), message_for(error)


def message_for(error: BaseException) -> bytes:
    message = str(error) if isinstance(error, Error) else repr(error)
    return message.encode(errors="backslashreplace")


def at_record(error: Exception, number: int, was_drawn: bool) -> None:
    """Makes `error` name its record. One from the user's own code keeps its message."""
    if was_drawn and isinstance(error, Error):
        error.args = (f"record {number}: {error}",)
    else:
        error.add_note(f"at record {number} of a leat map")
