"""The files of a published model: a repository of the Hugging Face hub, or a folder like one."""

import errno
import json
import mmap
import os
import posixpath
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leat import _native
from leat._errors import Error, FileError, InvalidArgumentError, NotFoundError
from leat._snapshot import Snapshot

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = (".onnx", ".leat", ".json", ".txt")

# Where exporters put the model, in the order of preference.
_USUAL_MODELS = ("onnx/model.onnx", "model.onnx")

ADAPTER = "adapter_config.json"

_CONFIG = "config.json"
_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")

# How a tensor's external data begins in an ONNX file: the key "location", then its value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x00-\x7f])")


def has_hub_form(name: str) -> bool:
    """Whether it reads as "owner/name"."""
    return _HUB_NAME.fullmatch(name) is not None and not name.endswith(_FILE_SUFFIXES)


def is_hub_name(source: object) -> bool:
    """Whether `source` is a str of the form "owner/name" that is unlikely to be meant as a path."""
    return (
        isinstance(source, str)
        and has_hub_form(source)
        and not os.path.lexists(source.partition("/")[0])
    )


def is_checkpoint(path: Path) -> bool:
    """Whether the model is config.json and safetensors, going by the file that stands for it."""
    return path.name == _CONFIG or path.suffix == ".safetensors"


class Repository:
    """A folder, or one commit of a name on the hub."""

    def __init__(self, source: str | Snapshot, revision: str | None = None) -> None:
        if isinstance(source, str) and is_hub_name(source):
            source = Snapshot(source, revision)
        elif isinstance(source, str) and not os.path.isdir(source):
            raise NotFoundError(f'{source}: no such folder, nor a name such as "owner/model"')
        elif revision is not None:
            raise InvalidArgumentError(f"{source} is a folder, so it has no revision")

        self.name = source if isinstance(source, str) else source.name
        self.snapshot = None if isinstance(source, str) else source
        self.found: set[Path] = set()  # all that `find` has given
        self._model_paths: dict[str | None, Path] = {}

    def find(self, file: str) -> Path | None:
        """A file such as "1_Pooling/config.json", fetched if need be; None if there is none. One
        that may be there, but cannot be had, is an error."""
        path = self._locate(file)
        if path is not None:
            self.found.add(path.absolute())
        return path

    def _locate(self, file: str) -> Path | None:
        if self.snapshot is not None:
            return self.snapshot.fetch(file)

        path = Path(self.name, file)
        try:
            return None if stat.S_ISDIR(path.stat().st_mode) else path
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR) and not os.path.islink(path):
                return None
            raise FileError(f"{self.name}: cannot read {file}: {error.strerror}") from error

    def model(self, file: str | None = None) -> Path:
        """The model, with its weights beside it: `file`, else the usual or the only ONNX file, else
        the checkpoint."""
        if file not in self._model_paths:  # finding an ONNX file's weights reads all of it
            self._model_paths[file] = self._fetch_model(file)
        return self._model_paths[file]

    def _fetch_model(self, file: str | None) -> Path:
        chosen = self._choose_model() if file is None else file
        path = self.find(chosen)
        if path is None:
            raise NotFoundError(f"{self.name} has no file {chosen!r}; {self._describe_models()}")

        if self.snapshot is None:
            return path
        if is_checkpoint(path):
            self._fetch_checkpoint(chosen)
        else:
            for location in set(_external_locations(path)):
                self._find_beside(chosen, location)
        return path

    @property
    def has_safetensors(self) -> bool:
        """As far as is known without fetching them."""
        if self.snapshot is None:
            return any(Path(self.name, file).exists() for file in (_WEIGHTS, _INDEX))
        return bool({_WEIGHTS, _INDEX} & (self.snapshot.files or set()))

    @contextmanager
    def named_in_errors(self, folder: Path) -> Iterator[None]:
        """A refusal of the checkpoint in that folder is put in terms of the name on the hub."""
        try:
            yield
        except Error as error:
            if self.snapshot is not None:
                message = str(error).replace(f"'{folder}/'", self.name)
                error.args = (message.replace(f'"{folder}/{_CONFIG}"', f"{self.name}: {_CONFIG}"),)
            raise

    def _find_beside(self, file: str, name: str) -> Path | None:
        return self.find(posixpath.normpath(posixpath.join(posixpath.dirname(file), name)))

    def _fetch_checkpoint(self, file: str) -> None:
        config = self._find_beside(file, _CONFIG)
        if self.snapshot and ADAPTER in (self.snapshot.files or ()):
            self.find(ADAPTER)  # for the reader to refuse
        if config is None or posixpath.basename(file) != _CONFIG:
            return
        if not any((config.parent / name).exists() for name in (_WEIGHTS, _INDEX)):
            self._check_architecture(config)

        if self._find_beside(file, _WEIGHTS) is None and (index := self._find_beside(file, _INDEX)):
            for shard in _shard_names(index):
                self._find_beside(file, shard)

    def _check_architecture(self, config: Path) -> None:
        """The reader refuses what it can before it looks for weights, which spares their download.
        Empty files stand for those that it never loads."""
        files = (self.snapshot and self.snapshot.files) or set()
        with tempfile.TemporaryDirectory() as name, self.named_in_errors(folder := Path(name)):
            (folder / _CONFIG).symlink_to(config)
            for pickle in () if self.has_safetensors else files & set(_PICKLES):
                (folder / pickle).touch()
            with suppress(NotFoundError):
                _native.find_value(os.fsencode(folder / _CONFIG), ())

    def _models(self) -> list[str] | None:
        """None if they are not known."""
        if self.snapshot is None:
            folder = Path(self.name)
            paths = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
            return sorted(path.relative_to(folder).as_posix() for path in paths)
        if self.snapshot.files is None:
            return None
        return sorted(file for file in self.snapshot.files if file.endswith(".onnx"))

    def _describe_models(self) -> str:
        models = self._models()
        if models is None:
            return "the cache has no list of its files"
        return f"its ONNX files are {', '.join(models)}" if models else "it has no ONNX file"

    def _choose_model(self) -> str:
        for usual in _USUAL_MODELS:
            if self.find(usual) is not None:
                return usual
        models = self._models()
        if not models and self.find(_CONFIG) is not None:
            return _CONFIG
        if models == []:
            raise NotFoundError(f"{self.name} has no ONNX file, nor the {_CONFIG} of a checkpoint")
        if models is None or len(models) > 1:
            raise InvalidArgumentError(f"{self.name}: say which file; {self._describe_models()}")
        return models[0]


def _shard_names(index: Path) -> list[str]:
    """The files beside it that an index names. The reader says what is wrong with any others."""
    try:
        names = set(json.loads(index.read_bytes())["weight_map"].values())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
    return sorted(name for name in names if isinstance(name, str) and "/" not in name)


def _external_locations(model: Path) -> Iterator[str]:
    """The paths that an ONNX file gives for its data. The reader checks them when it loads."""
    if model.stat().st_size == 0:
        return
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for match in _LOCATION.finditer(data):
            yield data[match.end() : match.end() + ord(match[1])].decode(errors="replace")
