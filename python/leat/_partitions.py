"""The columns that a file has from its path, as day=2/part-0.parquet has `day`."""

import datetime
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

import numpy as np

_NULL = b"__HIVE_DEFAULT_PARTITION__"
_EPOCH = datetime.date(1970, 1, 1)


def _read_integer(text: bytes) -> int:
    """Only as an integer is written, so that "007" stays text."""
    if not re.fullmatch(rb"0|-?[1-9][0-9]{0,18}", text) or not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def _read_date(text: bytes) -> int:
    if not re.fullmatch(rb"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        raise ValueError(text)
    return (datetime.date.fromisoformat(text.decode()) - _EPOCH).days


# By Arrow's name for the type: how a value is read, and how it is stored.
_TYPES: dict[str, tuple[Callable[[bytes], int], type]] = {
    "int64": (_read_integer, np.int64),
    "date32": (_read_date, np.int32),
}


class Key(NamedTuple):
    name: str
    type_name: str
    text: bytes

    @property
    def field(self) -> Any:
        import pyarrow as pa

        return pa.field(self.name, self.type_name)

    def column(self, length: int) -> Any:
        """Not by `pyarrow.repeat`, which imports pandas."""
        import pyarrow as pa

        if self.text == _NULL:
            return pa.nulls(length, self.field.type)
        if self.type_name in _TYPES:
            read, dtype = _TYPES[self.type_name]
            parts: list[Any] = [np.full(length, read(self.text), dtype)]
        else:
            parts = [np.arange(length + 1, dtype=np.int32) * len(self.text), self.text * length]
        return pa.Array.from_buffers(self.field.type, length, [None, *map(pa.py_buffer, parts)])


class Keys:
    """A key has one type in all of a job's files: the first that suits every value, else string."""

    def __init__(self, paths: Iterable[bytes]) -> None:
        values: dict[str, set[bytes]] = {}
        for folder in set(map(os.path.dirname, paths)):
            for name, text in _pairs(folder).items():
                values.setdefault(name, set()).add(text)
        self._types = {name: _type_of(texts - {_NULL}) for name, texts in values.items()}

    def absent(self, path: bytes, stored: Sequence[str]) -> list[Key]:
        """Those of the path that are not `stored`: some writers put them in the files too."""
        pairs = _pairs(os.path.dirname(path)).items()
        return [Key(name, self._types[name], text) for name, text in pairs if name not in stored]


def _pairs(folder: bytes) -> dict[str, bytes]:
    parts = (part.partition(b"=") for part in folder.split(b"/"))
    return {
        unquote_to_bytes(name).decode(errors="replace"): unquote_to_bytes(text)
        for name, equals, text in parts
        if name and equals
    }


def _type_of(texts: set[bytes]) -> str:
    for name, (read, _) in _TYPES.items():
        try:
            for text in texts:
                read(text)
        except ValueError:
            continue
        return name
    return "string"
