"""The `leat` command. Its flags and what it prints are in cli/; this is its host."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from leat import _native, _options, _tables
from leat._errors import ModelWarning
from leat._job import Encoder
from leat._source import source_of


class TextRequest(NamedTuple):
    """In the extension's order. A number is 0 where its flag is not given."""

    verb: str
    model: str
    onnx: str | None
    revision: str | None
    max_length: int
    prompt: str | None
    pooling: int
    normalize: bool | None
    sigmoid: bool | None
    threads: int
    memory_bytes: int
    precision: str
    column: str | None
    query: str | None
    query_column: str | None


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

    def load_text_model(
        self, fields: tuple[Any, ...]
    ) -> tuple[_native.Model, Encoder, bytes, bytes]:
        # Each worker tokenises its own records, so more threads would only compete.
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        from leat.text import Embedder, Reranker

        request = TextRequest(*fields)
        options: dict[str, Any] = {
            "onnx": request.onnx,
            "revision": request.revision,
            "max_length": request.max_length or None,
            "prompt": request.prompt,
            "threads": request.threads or None,
            "memory": request.memory_bytes or None,
            "precision": request.precision,
        }
        loaded: Embedder | Reranker
        with _using_sockets():
            if request.verb == "embed":
                pooling = _options.POOLINGS[request.pooling]
                loaded = Embedder(
                    request.model, pooling=pooling, normalize=request.normalize, **options
                )
                encoder = loaded._text_encoder(request.column)
            else:
                loaded = Reranker(request.model, sigmoid=request.sigmoid, **options)
                encoder = loaded._pair_encoder(request.query, request.query_column, request.column)
        settings = str(loaded.settings).encode(errors="backslashreplace")
        return loaded.model._native, encoder, loaded._OUTPUT_NAME, settings


def main() -> int:
    """Python's handlers would not run until the command had ended, so its signals are C's."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    warnings.simplefilter("ignore", ModelWarning)  # the command prints them itself

    words = b"".join(os.fsencode(word) + b"\0" for word in sys.argv[1:])
    return _native.main(bytearray(words), _Host())
