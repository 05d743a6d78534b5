"""Tables for jobs. pyarrow is imported only once one is met, since that takes time."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from leat import _partitions, _table_files
from leat._errors import (
    ArgumentTypeError,
    FileError,
    InvalidArgumentError,
    MalformedError,
    UnsupportedError,
)
from leat._read_ahead import ReadAhead

_OLDEST_PYARROW = 16

# With fewer, one thread decodes faster than the workers compute, and more would only compete.
_LEAST_WORKERS_FOR_THREADS = 8


def need_pyarrow() -> Any:
    advice = "pip install 'leat[parquet]'"
    try:
        import pyarrow
    except ImportError as error:
        raise UnsupportedError(f"Parquet and Arrow need pyarrow: {advice}") from error
    if _table_files.pyarrow_release() < _OLDEST_PYARROW:
        raise UnsupportedError(f"pyarrow is older than {_OLDEST_PYARROW}: {advice}")
    return pyarrow


def stream_of(table: Any) -> object:
    """A capsule of its rows."""
    if not hasattr(table, "__arrow_c_stream__"):
        raise ArgumentTypeError(
            f"the table is of type {type(table).__name__}; expected one with __arrow_c_stream__, "
            "as those of pandas, Polars, DuckDB and pyarrow have"
        )
    try:
        return table.__arrow_c_stream__()
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise InvalidArgumentError(f"the table cannot be given as Arrow: {error}") from error


class _Stream:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


def read_stream(capsule: object) -> Any:
    """A `pyarrow.RecordBatchReader`."""
    return need_pyarrow().RecordBatchReader.from_stream(_Stream(capsule))


@contextmanager
def _own_errors(blame: str) -> Iterator[None]:
    """pyarrow raises OSError for a damaged file too, but without a number."""
    try:
        yield
    except MemoryError:
        raise
    except (need_pyarrow().ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno and error.errno in errno.errorcode:
            raise FileError(os.strerror(error.errno)) from error
        raise MalformedError(f"{blame}: {' '.join(str(error).split())}") from error


class Files:
    """A job's leat_job_tables. include/leat/arrow.h says what each method does."""

    _DAMAGE = "it is truncated, damaged, or of another format"

    def __init__(self, worker_count: int) -> None:
        self._uses_threads = worker_count >= _LEAST_WORKERS_FOR_THREADS
        self._keys = _partitions.Keys(())

    def prepare(self, paths: Sequence[bytes]) -> None:
        need_pyarrow()
        self._ahead = ReadAhead()
        self._keys = _partitions.Keys(paths)

    def describe(self, path: bytes) -> tuple[Any, int, bytes]:
        with _own_errors(self._DAMAGE):
            file = _table_files.open_file(path)
            schema = _with_keys(file.schema, self._keys.absent(path, file.schema.names))
            keys = {key.name for key in self._keys.absent(path, ())}
            self._are_keys = bytes(name in keys for name in schema.names)  # which the job borrows
            return schema, file.count_rows(), self._are_keys

    def read(
        self, path: bytes, columns: Sequence[int], first_row: int
    ) -> tuple[Any, Iterator[Any]]:
        with _own_errors(self._DAMAGE):
            file = _table_files.open_file(path)
            all_keys = self._keys.absent(path, file.schema.names)
        stored = [i for i in columns if i < len(file.schema)]
        keys = [key for i, key in enumerate(all_keys, len(file.schema)) if i in columns]
        schema = _with_keys(need_pyarrow().schema(map(file.schema.field, stored)), keys)
        batches = file.batches(stored, first_row, self._uses_threads)
        return schema, self._ahead.over(self._batches(batches, schema, keys))

    def _batches(
        self, stored: Iterator[Any], schema: Any, keys: list[_partitions.Key]
    ) -> Iterator[Any]:
        """The job cannot see the sizes of buffers, nor a batch's own types, so both are checked."""
        with _own_errors(self._DAMAGE):
            for batch in stored:
                for key in keys:
                    batch = batch.append_column(key.field, key.column(batch.num_rows))
                batch.validate()
                yield batch if batch.schema.equals(schema) else batch.cast(schema)

    def write(self, path: bytes, format_number: int, capsule: object) -> None:
        with (
            _own_errors("pyarrow cannot write it"),
            read_stream(capsule) as rows,
            closing(self._ahead.over(rows)) as batches,
        ):
            _table_files.WRITERS[format_number](path, rows.schema, batches)


def _with_keys(schema: Any, keys: list[_partitions.Key]) -> Any:
    for key in keys:
        schema = schema.append(key.field)
    return schema
