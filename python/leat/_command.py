"""The `leat` command. Its flags and what it prints are in cli/; this is its host."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from leat import _native, _tables
from leat._errors import ModelWarning
from leat._job import Encoder
from leat._source import source_of


@contextmanager
def _using_sockets() -> Iterator[None]:
    """A connection to the hub that closes must be an error, and not the end of the process."""
    earlier = signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGPIPE, earlier)


class _Host:
    find_tables = _tables.Files

    def find_model(self, model: str, file: str | None, revision: str | None) -> bytes:
        with _using_sockets(), source_of(model, file, revision).opened() as path:
            return path

    def load_task(
        self, verb: str, model: str, inputs: tuple[str, ...], flags: dict[str, Any]
    ) -> tuple[_native.Model, Encoder, bytes]:
        # Each worker tokenises its own records, so more threads would only compete.
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        from leat import _verbs

        given = {name: value for name, value in flags.items() if value is not None}
        with _using_sockets():
            task, encoder = _verbs.load(verb, model, inputs, given)
            settings = task._describe() + task._found.export_in_use
        return task.model._native, encoder, settings.encode(errors="backslashreplace")


def main() -> int:
    """Python's handlers would not run until the command had ended, so its signals are C's."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    warnings.simplefilter("ignore", ModelWarning)  # the command prints them itself
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of tags that it passes over

    words = b"".join(os.fsencode(word) + b"\0" for word in sys.argv[1:])
    return _native.main(bytearray(words), _Host())
