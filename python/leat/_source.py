"""Where a model comes from. A source gives the extension a file to read, and it pickles."""

import os
import re
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from leat import _hub, _options
from leat._errors import Error, FileError, InvalidArgumentError
from leat._snapshot import Snapshot

# Every model has one near its start, and no sane path does.
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x1f]")


class File:
    """A path. It pickles as the absolute one."""

    def __init__(self, path: bytes) -> None:
        self._path = _options.AnchoredPath(path)

    @contextmanager
    def opened(self) -> Iterator[bytes]:
        yield self._path

    def __str__(self) -> str:
        return repr(os.fsdecode(self._path))


class Published:
    """A name on the hub. It pickles as that and its commit, so that each machine fetches its own
    copy of the same file."""

    def __init__(self, name: str, file: str | None, revision: str | None) -> None:
        snapshot = Snapshot(name, revision)
        self._choice = name, file, snapshot.commit
        self._repository = _hub.Repository(snapshot)
        self._path = self._repository.model(file)

    @contextmanager
    def opened(self) -> Iterator[bytes]:
        with self._repository.named_in_errors(self._path.parent):
            yield os.fsencode(self._path)

    def __str__(self) -> str:
        return repr(self._choice[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return Published, self._choice


class Contents:
    """A copy of a model's bytes, as a file in memory. It pickles whole."""

    def __init__(self, contents: bytes | bytearray | memoryview) -> None:
        try:
            descriptor = os.memfd_create("leat model")
            weakref.finalize(self, os.close, descriptor)
            with open(descriptor, "wb", closefd=False) as file:
                self._size_bytes = file.write(contents)
        except (OSError, BufferError) as error:
            raise FileError(f"cannot copy the model's bytes: {error}") from error
        self._path = f"/proc/self/fd/{descriptor}"

    @contextmanager
    def opened(self) -> Iterator[bytes]:
        """A failure meanwhile is put in terms of the bytes, as the user knows of no path."""
        try:
            yield self._path.encode()
        except Error as error:
            message = str(error).replace(f'"{self._path}"', "the model's bytes")
            if "/proc/self/fd/" in message:
                message = message.replace("/proc/self/fd/", "")
                message += "; a model with external data must be loaded by its path"
            error.args = (message,)
            raise

    def __str__(self) -> str:
        return f"of {self._size_bytes:,} bytes"

    def __reduce__(self) -> tuple[Any, ...]:
        with open(self._path, "rb") as file:
            return Contents, (file.read(),)


Source: TypeAlias = File | Published | Contents


def source_of(
    path: _options.Path | bytearray | memoryview,
    file: str | None = None,
    revision: str | None = None,
) -> Source:
    """What the arguments of `leat.load` stand for."""
    for name, text in ("file", file), ("revision", revision):
        if text is not None:
            _options.encode_text(text, name)

    if isinstance(path, str) and _hub.is_hub_name(path):
        return Published(path, file, revision)

    if isinstance(path, bytearray | memoryview) or (
        isinstance(path, bytes) and _CONTROL_CHARACTER.search(path)
    ):
        if file is not None or revision is not None:
            raise InvalidArgumentError("file and revision are for a folder or a name on the hub")
        return Contents(path)

    encoded = _options.encode_path(path, "the model", "a model, its bytes or its name on the hub")
    if os.path.isdir(encoded) or file is not None or revision is not None:
        folder = _hub.Repository(os.fsdecode(encoded), revision)
        return File(os.fsencode(folder.model(file)))
    return File(encoded)
