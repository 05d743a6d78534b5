"""Parquet files as JSON Lines, which is how a job takes a format that it cannot read itself."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from leat._errors import InvalidArgumentError, MalformedError, UnsupportedError

EXTENSION = ".parquet"

_PIECE_ROWS = 256
_READ_BYTES = 1 << 20  # at a time, so that a large row group is not read whole

# Bytes that are not UTF-8 go through as they are, for the job to fail just their record.
_AS_THEY_ARE = "surrogateescape"


def convert(columns: Sequence[str], path: bytes) -> Iterator[tuple[bytes, float]]:
    """Pieces of those columns, each with the share of the file that is done after it."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise UnsupportedError("Parquet needs pyarrow: pip install 'leat[parquet]'") from error

    spell = json.JSONEncoder(ensure_ascii=False, default=_as_text).encode
    try:
        with open(path, "rb") as source:
            file = pyarrow.parquet.ParquetFile(source, buffer_size=_READ_BYTES, pre_buffer=False)
            names = _find_columns(file.schema_arrow.names, columns)
            done = 0
            for batch in file.iter_batches(_PIECE_ROWS, columns=names, use_threads=False):
                rows = zip(*(_values(pyarrow, batch[name]) for name in names), strict=True)
                lines = "".join(f"{spell(dict(zip(names, row, strict=True)))}\n" for row in rows)
                done += batch.num_rows
                if lines:
                    yield lines.encode(errors=_AS_THEY_ARE), done / file.metadata.num_rows
    except (pyarrow.ArrowException, OSError) as error:
        raise MalformedError(f"it cannot be read as Parquet: {error}") from error


def _find_columns(present: list[str], wanted: Sequence[str]) -> list[str]:
    """All that the job might take for those that are wanted. It chooses among them itself."""

    def plain(name: str) -> str:
        return re.sub("[ -]", "_", name.strip().lower())

    for name in wanted:
        if plain(name) not in map(plain, present):
            listed = ", ".join(f'"{other}"' for other in present)
            raise InvalidArgumentError(f'it has no column "{name}"; it has {listed}')
    return [name for name in present if plain(name) in map(plain, wanted)]


def _values(pyarrow: Any, column: Any) -> Any:
    """Strings come as bytes, since pyarrow would refuse all of them for one that is not UTF-8."""
    is_text = column.type in (pyarrow.string(), pyarrow.large_string())
    return (column.cast(pyarrow.large_binary()) if is_text else column).to_pylist()


def _as_text(value: object) -> str:
    return value.decode(errors=_AS_THEY_ARE) if isinstance(value, bytes) else str(value)
