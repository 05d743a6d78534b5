"""The files of a published model: a repository of the Hugging Face hub, or a folder like one."""

import mmap
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from leat._errors import FileError, InvalidArgumentError, NotFoundError

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = (".onnx", ".leat", ".json", ".txt")

# Where exporters put the model, in the order of preference.
_USUAL_MODELS = ("onnx/model.onnx", "model.onnx")

# How a tensor's external data begins in an ONNX file: the key "location", then its value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x00-\x7f])")


def is_hub_name(source: object) -> bool:
    """Whether `source` is a str of the form "owner/name" that is unlikely to be meant as a path."""
    return (
        isinstance(source, str)
        and _HUB_NAME.fullmatch(source) is not None
        and not source.endswith(_FILE_SUFFIXES)
        and not os.path.lexists(source.partition("/")[0])
    )


class Repository:
    """A folder, or a name on the hub. Where the hub cannot be reached, its cache stands in."""

    def __init__(self, source: str | os.PathLike[str], revision: str | None = None) -> None:
        self.name = os.fspath(source)
        self._folder: Path | None = None
        self._files: set[str] = set()  # on the hub
        self._is_partial = False  # the folder is the hub's cache
        self._revision = revision

        if is_hub_name(source):
            self._ask_hub()
        elif not os.path.isdir(source):
            raise NotFoundError(f'{self.name}: no such folder, nor a name such as "owner/model"')
        elif revision is not None:
            raise InvalidArgumentError(f"{self.name} is a folder, so it has no revision")
        else:
            self._folder = Path(source)

    def find(self, file: str) -> Path | None:
        """A file such as "1_Pooling/config.json", fetched if need be; None if there is none."""
        if self._folder is not None:
            return self._folder / file if os.path.isfile(self._folder / file) else None
        if file not in self._files:
            return None
        try:
            return Path(self._client().hf_hub_download(self.name, file, revision=self._revision))
        except Exception as error:
            raise FileError(f"{self.name}: cannot fetch {file}: {_cause(error)}") from error

    def model(self, file: str | None = None) -> Path:
        """The model, with its external data beside it: `file`, else the usual or the only one."""
        chosen = self._choose_model() if file is None else file
        path = self.find(chosen)
        if path is None:
            raise NotFoundError(f"{self.name} has no file {chosen!r}; {self._describe_models()}")

        if self._folder is None:
            for location in set(_external_locations(path)):
                self.find(posixpath.normpath(posixpath.join(posixpath.dirname(chosen), location)))
        return path

    def _models(self) -> list[str]:
        if self._folder is None:
            return sorted(file for file in self._files if file.endswith(".onnx"))
        paths = [*self._folder.glob("*.onnx"), *self._folder.glob("onnx/*.onnx")]
        return sorted(path.relative_to(self._folder).as_posix() for path in paths)

    def _describe_models(self) -> str:
        models = self._models()
        return f"its ONNX files are {', '.join(models)}" if models else "it has no ONNX file"

    def _choose_model(self) -> str:
        models = self._models()
        if not models:
            raise NotFoundError(f"{self.name} has no ONNX file; expected a model exported to ONNX")
        for usual in _USUAL_MODELS:
            if usual in models:
                return usual
        if len(models) > 1 or self._is_partial:
            raise InvalidArgumentError(f"{self.name}: say which file; {self._describe_models()}")
        return models[0]

    def _ask_hub(self) -> None:
        hub = self._client()
        try:
            info = hub.model_info(self.name, revision=self._revision)
        except Exception as error:  # its HTTP library's own types too
            self._folder, self._is_partial = self._cache(error), True
        else:
            self._files = {sibling.rfilename for sibling in info.siblings}

    def _cache(self, failure: Exception) -> Path:
        hub = self._client()
        try:
            snapshot = hub.snapshot_download(
                self.name, revision=self._revision, local_files_only=True
            )
        except (OSError, ValueError):
            raise NotFoundError(
                f"{self.name}: no such file or folder, nor does the Hugging Face hub "
                f"give a model of that name: {_cause(failure)}"
            ) from failure
        return Path(snapshot)

    def _client(self) -> ModuleType:
        try:
            import huggingface_hub
        except ImportError as error:
            raise NotFoundError(
                f"{self.name}: no such file or folder; "
                "to fetch it from the Hugging Face hub, pip install 'leat[hub]'"
            ) from error
        client: ModuleType = huggingface_hub
        return client


def _external_locations(model: Path) -> Iterator[str]:
    """The paths that an ONNX file gives for its data. The reader checks them when it loads."""
    if model.stat().st_size == 0:
        return
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for match in _LOCATION.finditer(data):
            yield data[match.end() : match.end() + ord(match[1])].decode(errors="replace")


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
