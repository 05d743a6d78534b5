"""The JSON files that describe a published model, and the repository whose files count."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leat._errors import (
    FileError,
    InvalidArgumentError,
    MalformedError,
    NotFoundError,
    UnsupportedError,
)
from leat._hub import Repository, has_hub_form
from leat._snapshot import Snapshot

# transformers saves 1e30 for a length that it does not know.
MOST_LENGTH = 1 << 31

# The folder of a commit in the hub's cache.
_CACHED = re.compile(r"/models--([^/]+?)--([^/]+)/snapshots/[^/]+$")

# Some who publish an exported copy add this to its name.
_EXPORT_SUFFIX = re.compile(r"[-_]onnx$")


class Config:
    """A JSON object of a repository, or one within it. If there is no such file, it is empty."""

    def __init__(self, values: dict[str, Any], place: str, file: str, prefix: str = "") -> None:
        self.values = values
        self.place = place  # for messages
        self.file = file  # to say where a setting came from
        self._prefix = prefix  # the keys that lead to it

    def get(self, key: str, kind: type | tuple[type, ...]) -> Any:
        value = self.values.get(key)
        if value is not None and not isinstance(value, kind):
            raise MalformedError(
                f"{self.place} has {value!r} for {self._prefix}{key}, which is of a wrong type"
            )
        return value

    def length(self, key: str) -> int | None:
        value = self.get(key, (int, float))
        return int(value) if value is not None and 0 < value < MOST_LENGTH else None

    def part(self, *keys: str) -> "Config":
        """The object under the first of `keys` that is there."""
        key = next((key for key in keys if key in self.values), keys[0])
        return Config(self.get(key, dict) or {}, self.place, self.file, f"{self._prefix}{key}.")

    def require(self, key: str, *accepted: Any) -> None:
        """Refuses any other value, unless it is null."""
        value = self.values.get(key)
        if value is not None and value not in accepted:
            raise self.refuse(f"{self._prefix}{key} = {json.dumps(value):.80}")

    def require_known(self, keys: Collection[str], accepted: Mapping[str, tuple[Any, ...]]) -> None:
        """Refuses all but `keys`, and the `accepted` values of some others."""
        for key in self.values:
            if key not in keys:
                self.require(key, *accepted.get(key, ()))

    def refuse(self, what: str, advice: str = "") -> UnsupportedError:
        return UnsupportedError(f"{self.place} asks for {what}, which Leat does not do{advice}")


class Configs:
    """The files of one repository, each read once."""

    def __init__(self, repository: Repository, is_original: bool = False) -> None:
        self.repository = repository
        self._suffix = f" of {repository.name}" if is_original else ""
        self._documents: dict[str, Any] = {}

    def __getitem__(self, file: str) -> Config:
        return Config(self.read(file, dict) or {}, self.place(file), self.origin(file))

    def has(self, file: str) -> bool:
        return self.repository.find(file) is not None

    def place(self, file: str) -> str:
        return f"{self.repository.name}: {file}"

    def origin(self, file: str) -> str:
        return file + self._suffix

    def read(self, file: str, kind: type) -> Any:
        """None if there is no such file."""
        if file not in self._documents:
            path = self.repository.find(file)
            self._documents[file] = None if path is None else _parse(path, self.place(file), kind)
        return self._documents[file]

    @property
    def name(self) -> str:
        """As on the hub, where that is known; else the folder's own, without an owner."""
        if self.repository.snapshot is not None:
            return self.repository.name
        folder = os.path.abspath(self.repository.name)
        cached = _CACHED.search(folder)
        return "/".join(cached.groups()) if cached else os.path.basename(folder)

    @property
    def source(self) -> str | None:
        """The model on the hub that this one was made from, be it by exporting or by training."""
        name: str = self["config.json"].get("_name_or_path", str) or ""
        return name if has_hub_form(name) else None

    @property
    def original(self) -> str | None:
        """The source, if this is a copy: it has that name under another owner, and no modules."""
        source = self.source
        if source is None or _bare(source) != _bare(self.name) or self.has("modules.json"):
            return None
        spellings = self.name, "/".join(Path(self.repository.name).absolute().parts[-2:])
        return None if source.lower() in map(str.lower, spellings) else source


@contextmanager
def settings_of(model: Configs, options: Mapping[str, object]) -> Iterator[Configs]:
    """The files that have the model's settings: its original's, unless all are given."""
    name = model.original if any(value is None for value in options.values()) else None
    if name is None:
        yield model
        return
    try:
        repository = Repository(name if os.path.isdir(name) else Snapshot(name, None))
        yield Configs(repository, is_original=True)
        model.repository.found |= repository.found
    except (FileError, NotFoundError) as error:
        raise type(error)(
            f"{model.repository.name} is a copy of {name}, whose settings are needed unless you "
            f"give all of its {', '.join(options)}: {error}"
        ) from error


def check_same_model(model: Configs, export: Configs) -> None:
    """Refuses an ONNX file whose repository says that it is of another model."""
    names = {name.lower() for name in (model.name, model.original) if name}
    if "/" in export.name and export.name.lower() in names:
        return
    if (
        "/" in model.name
        and export.name.lower() == _bare(model.name)
        and export.has("modules.json")
    ):
        return  # a folder with the original itself

    # A source is the base of a model that was trained from it, and an export keeps that entry.
    declared = export.original
    if declared is None and "/" in export.name and export.has("modules.json"):
        declared = export.name
    elif declared is None and export.source != model.source:
        declared = export.source

    if declared is None or declared.lower() in names:
        return
    if "/" not in model.name and _bare(declared) == _bare(model.name):
        return
    raise InvalidArgumentError(
        f'the option "onnx" is from {export.repository.name}, which holds {declared}; '
        f"expected an export of {model.original or model.repository.name}"
    )


def _bare(name: str) -> str:
    return _EXPORT_SUFFIX.sub("", name.rpartition("/")[2].lower())


def _parse(path: Path, place: str, kind: type) -> Any:
    try:
        value = json.loads(path.read_bytes())
    except OSError as error:
        raise FileError(f"{place} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"{place} is not JSON: {error}") from error
    if not isinstance(value, kind):
        raise MalformedError(f"{place} does not hold {'a list' if kind is list else 'an object'}")
    return value
