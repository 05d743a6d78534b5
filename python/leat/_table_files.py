"""Parquet and Arrow files, read and written a batch at a time by pyarrow."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from leat._errors import MalformedError

# A batch of Parquet starts small, and grows to these. Less spends more time in Python; more takes
# memory, and keeps the workers waiting while it is decoded.
_FIRST_BATCH_ROWS = 16
_BATCH_GROWTH = 8
_MOST_BATCH_ROWS = 1 << 16
_BATCH_BYTES = 4 << 20
_COLUMN_BYTES = 8 << 10  # or this for each column, if there are so many

_READ_BYTES = 64 << 10  # at a time for each column, so that no row group is read whole

_DICTIONARY_BYTES = 128 << 10  # after which a column that is written, such as of ids, goes without

# An earlier pyarrow cannot take a fixed-size list that is null to Parquet and back.
_FIRST_RELEASE_WITH_NULL_VECTORS = 26

_PARQUET_START = b"PAR1"
_ARROW_START = b"ARROW1"
_STREAM_START = b"\xff\xff\xff\xff"
_STREAM_END = _STREAM_START + bytes(4)


def pyarrow_release() -> int:
    import pyarrow as pa

    return int(pa.__version__.partition(".")[0])


def _from_row(batches: Iterable[Any], first_row: int) -> Iterator[Any]:
    for batch in batches:
        if first_row < batch.num_rows:
            yield batch.slice(first_row) if first_row else batch
        first_row = max(first_row - batch.num_rows, 0)


class Parquet:
    def __init__(self, source: Any) -> None:
        import pyarrow.parquet as pq

        # Spark's own timestamps are microseconds, and may lie outside the range of nanoseconds.
        self._metadata = pq.read_metadata(source)
        is_sparks = b"org.apache.spark.version" in (self._metadata.metadata or {})
        file = pq.ParquetFile(
            source,
            metadata=self._metadata,
            buffer_size=_READ_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us" if is_sparks else "ns",
        )
        self._reader = file.reader
        self.schema = file.schema_arrow

    def count_rows(self) -> int:
        return int(self._metadata.num_rows)

    def batches(self, columns: Sequence[int], first_row: int, uses_threads: bool) -> Iterator[Any]:
        names = {self.schema.field(i).name for i in columns}
        leaves = [i for i, path in enumerate(self._reader.column_paths) if path[0] in names]
        self._batch_rows = _FIRST_BATCH_ROWS
        for index in range(self._metadata.num_row_groups):
            row_count = self._metadata.row_group(index).num_rows
            if first_row < row_count:
                yield from _from_row(self._read_group(index, leaves, uses_threads), first_row)
            first_row = max(first_row - row_count, 0)

    def _read_group(self, index: int, leaves: list[int], uses_threads: bool) -> Iterator[Any]:
        """Its stored size does not show long values that repeat, and the last batch does not show
        that longer ones are to come. So a batch's length heeds both."""
        group = self._metadata.row_group(index)
        stored_bytes = sum(group.column(i).total_uncompressed_size for i in leaves)
        most_rows = min(_rows_that_fit(group.num_rows, stored_bytes, len(leaves)), _MOST_BATCH_ROWS)

        self._batch_rows = min(self._batch_rows, most_rows)
        for batch in self._reader.iter_batches(self._batch_rows, [index], leaves, uses_threads):
            fitting = _rows_that_fit(batch.num_rows, _size_bytes(batch), len(leaves))
            self._batch_rows = min(_BATCH_GROWTH * self._batch_rows, fitting, most_rows)
            self._reader.set_batch_size(self._batch_rows)
            yield batch


def _rows_that_fit(row_count: int, size_bytes: int, column_count: int) -> int:
    room_bytes = max(_BATCH_BYTES, column_count * _COLUMN_BYTES)
    return max(row_count * room_bytes // max(size_bytes, 1), 1)


def _size_bytes(batch: Any) -> int:
    """Each batch has all of a dictionary, however few its rows."""
    return sum(
        getattr(column, "indices", column).get_total_buffer_size() for column in batch.columns
    )


class Arrow:
    """IPC, as a file or as a stream. Neither says how many rows it has but batch by batch."""

    def __init__(self, source: Any, is_stream: bool) -> None:
        self._source = source
        self._is_stream = is_stream
        self.schema = self._open(()).schema
        if (
            is_stream
            and source.read_at(len(_STREAM_END), source.size() - len(_STREAM_END)) != _STREAM_END
        ):
            raise MalformedError("it is truncated: its Arrow stream has no end")

    def _open(self, columns: Sequence[int], uses_threads: bool = False) -> Any:
        """With no columns it has them all."""
        from pyarrow import ipc

        self._source.seek(0)
        options = ipc.IpcReadOptions(included_fields=list(columns), use_threads=uses_threads)
        return (ipc.open_stream if self._is_stream else ipc.open_file)(
            self._source, options=options
        )

    def _lengths(self) -> Iterator[int]:
        """Of its batches, by a column that is quick to read."""
        from pyarrow.types import is_primitive

        narrow = [i for i, field in enumerate(self.schema) if is_primitive(field.type)]
        return (batch.num_rows for batch in self._read(self._open(narrow[:1]), 0))

    def _read(self, reader: Any, first: int) -> Iterator[Any]:
        if self._is_stream:
            yield from reader
        else:
            yield from map(reader.get_batch, range(first, reader.num_record_batches))

    def count_rows(self) -> int:
        return sum(self._lengths())

    def batches(self, columns: Sequence[int], first_row: int, uses_threads: bool) -> Iterator[Any]:
        first = 0
        for length in () if self._is_stream or not first_row else self._lengths():
            if first_row < length:
                break
            first, first_row = first + 1, first_row - length
        for batch in _from_row(self._read(self._open(columns, uses_threads), first), first_row):
            yield batch if columns else batch.select([])


def open_file(path: bytes) -> Parquet | Arrow:
    """It is closed with its last reference. A file that is named .arrow may well be a stream."""
    import pyarrow as pa

    source = pa.OSFile(path)
    start = source.read(len(_ARROW_START))
    if start.startswith((_ARROW_START, _STREAM_START)):
        return Arrow(source, is_stream=start != _ARROW_START)
    if start.startswith(_PARQUET_START):
        return Parquet(source)
    kind = "compressed, damaged, or of another format" if start else "empty"
    raise MalformedError(f"it is {kind}; expected Parquet or Arrow IPC")


def _unfixed(batch: Any) -> Any:
    """With lists in place of its fixed-size lists. A cast would leave items under their nulls."""
    import pyarrow as pa

    for index, field in enumerate(batch.schema):
        if pa.types.is_fixed_size_list(field.type):
            column, field = batch[index], field.with_type(pa.list_(field.type.value_field))
            lengths = column.value_lengths().fill_null(0)
            offsets = np.concatenate([[0], np.cumsum(lengths)], dtype=np.int32)
            lists = pa.ListArray.from_arrays(offsets, column.flatten(), mask=column.is_null())
            batch = batch.set_column(index, field, lists.cast(field.type))
    return batch


def _write_parquet(path: bytes, schema: Any, batches: Iterable[Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if pyarrow_release() < _FIRST_RELEASE_WITH_NULL_VECTORS:
        no_rows = pa.record_batch([pa.nulls(0, field.type) for field in schema], schema=schema)
        schema, batches = _unfixed(no_rows).schema, map(_unfixed, batches)

    # Floats seldom repeat, and finding that out would take longer than writing them.
    repeating = [
        field.name
        for field in schema
        if not pa.types.is_floating(field.type) and not pa.types.is_nested(field.type)
    ]
    options = {
        "use_dictionary": repeating,
        "dictionary_pagesize_limit": _DICTIONARY_BYTES,
        "write_page_checksum": True,
    }
    with pa.OSFile(path, "w") as file, pq.ParquetWriter(file, schema, **options) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _write_arrow(path: bytes, schema: Any, batches: Iterable[Any], is_stream: bool) -> None:
    import pyarrow as pa

    start = pa.ipc.new_stream if is_stream else pa.ipc.new_file
    with pa.OSFile(path, "w") as file, start(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


# In the order of leat_table_format.
WRITERS = (
    _write_parquet,
    partial(_write_arrow, is_stream=False),
    partial(_write_arrow, is_stream=True),
)
