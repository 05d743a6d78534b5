"""Finding a published model's network: its own checkpoint or ONNX file, or an export elsewhere."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from leat import _native
from leat._configs import Configs, check_same_model
from leat._errors import ArgumentTypeError, InvalidArgumentError
from leat._hub import ADAPTER, Repository, is_checkpoint, is_hub_name
from leat._model import Model, load

Source = str | os.PathLike[str]


class Network(NamedTuple):
    repository: Repository  # for messages
    path: Path

    @property
    def is_checkpoint(self) -> bool:
        return is_checkpoint(self.path)

    def find_value(self, *names: str) -> str | None:
        """The first of those that it has."""
        with self.repository.named_in_errors(self.path.parent):
            index = _native.find_value(os.fsencode(self.path), tuple(map(str.encode, names)))
        return None if index is None else names[index]

    def load(self, **options: Any) -> Model:
        with self.repository.named_in_errors(self.path.parent):
            return load(self.path, **options)


class Found(os.PathLike[str]):
    """A model that has been found. It stands for its name, so the hub is asked only once."""

    def __init__(self, model: Source, onnx: Source | None, revision: str | None) -> None:
        self._name = _checked_source(model, "the model")
        self._onnx = None if onnx is None else _checked_source(onnx, "onnx")
        self._file = os.path.abspath(self._name) if os.path.isfile(self._name) else None
        if self._file and onnx is not None:
            raise InvalidArgumentError(
                f'{self._name} is a file, so it has no use for the option "onnx"'
            )

        repository = Repository(_folder_of(self._file) if self._file else self._name, revision)
        self.configs = Configs(repository)
        if self.configs.has(ADAPTER):
            raise self.configs[ADAPTER].refuse("an adapter over another model", "; merge it first")
        if repository.snapshot is None and self._file is None and onnx is None:
            repository.model()  # a wrong folder is said to be so before it is said to lack settings

        # What finds the same model from another folder or machine.
        snapshot = repository.snapshot
        self.name = self._name if snapshot else os.path.abspath(self._name)
        self.choices = {"onnx": self._onnx, "revision": snapshot and snapshot.commit}

    @classmethod
    def of(cls, model: Source, onnx: Source | None, revision: str | None) -> "Found":
        return model if isinstance(model, Found) else cls(model, onnx, revision)

    def __fspath__(self) -> str:
        return self._name

    @property
    def export_in_use(self) -> str:
        """A phrase, if the model's ONNX file is run although it has a checkpoint too."""
        repository = self.configs.repository
        if self._file or self._onnx or not repository.has_safetensors:
            return ""
        path = repository.model()
        return "" if is_checkpoint(path) else f"; it runs its {path.name}, and not its safetensors"

    def find_network(self) -> Network:
        repository, name = self.configs.repository, self._file or self._onnx
        is_inside = name is not None and name.partition("/")[0] not in ("", ".", "..")
        if name is None or (is_inside and repository.find(name) is not None):
            return Network(repository, repository.model(name))

        is_file = os.path.isfile(name)
        if not (is_file or os.path.isdir(name) or is_hub_name(name)):
            return Network(repository, repository.model(name))

        export = Repository(_folder_of(name) if is_file else name)
        check_same_model(self.configs, Configs(export))
        if self._onnx is not None and export.snapshot is None:
            self.choices["onnx"] = os.path.abspath(name)
        return Network(export, Path(name) if is_file else export.model())


def _folder_of(file: str) -> str:
    """The one that would have the model's other files."""
    folder = Path(file).absolute().parent
    return str(folder.parent if folder.name == "onnx" else folder)


def _checked_source(source: object, what: str) -> str:
    if not isinstance(source, str | os.PathLike):
        raise ArgumentTypeError(f"{what} is {source!r}; expected a name on the hub, or a path")
    return os.fsdecode(source)
