"""Makes `import onnxruntime` give Leat."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING, Any

from leat._errors import Error

if TYPE_CHECKING:
    from importlib.metadata import Distribution, DistributionFinder

_NAME = "onnxruntime"
_RELEASE = "1.32.0"  # whose interface this follows

# It has a module of that name, which repeats the call in a new process.
_CHILDREN_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "path")

# ONNX Runtime spreads its classes and functions over these. Here each has them all.
_CAPI = f"{_NAME}.capi"
_CAPI_MODULES = ("onnxruntime_pybind11_state", "_pybind_state", "onnxruntime_inference_collection")
_INTERFACE = (
    *("ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "IOBinding", "InferenceSession"),
    *("ModelMetadata", "NodeArg", "OrtValue", "RunOptions", "SessionOptions"),
    *("disable_telemetry_events", "enable_telemetry_events", "get_all_providers"),
    *("get_available_providers", "get_device", "preload_dlls", "set_default_logger_severity"),
    *("set_default_logger_verbosity", "set_seed"),
)


def replace_onnxruntime() -> None:
    """Makes `import onnxruntime` give Leat, in this process and in those that it starts.

    Call it before anything imports `onnxruntime`; a second call does nothing. The real package need
    not be installed. If it is, its tools such as `onnxruntime.quantization` can still be imported,
    and their sessions are Leat's too.
    """
    loaded = sys.modules.get(_NAME)
    if loaded is not None and not isinstance(getattr(loaded, "__loader__", None), _Importer):
        raise Error(
            "onnxruntime has been imported already, so some code may hold on to its engine; "
            "call leat.replace_onnxruntime() before importing it, or any library that uses it"
        )
    if loaded is None:
        sys.modules.pop(_NAME, None)
    if not any(isinstance(finder, _Importer) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Importer())

    # multiprocessing hands its children the first path, and subprocess the second.
    sys.path[:] = _with_children_folder(sys.path)
    inherited = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    os.environ["PYTHONPATH"] = os.pathsep.join(_with_children_folder(inherited))


def _with_children_folder(path: list[str]) -> list[str]:
    return [_CHILDREN_FOLDER, *(entry for entry in path if entry != _CHILDREN_FOLDER)]


class _Importer:
    """Finds and loads the package and its `capi`, and finds the package's metadata."""

    def __init__(self) -> None:
        from importlib import metadata  # it is slow to import

        try:
            self._version, self._is_installed = metadata.version(_NAME), True
        except metadata.PackageNotFoundError:
            self._version, self._is_installed = _RELEASE, False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """`capi` has no folder to search, so nothing of the real engine can be found through it."""
        parent, _, last = name.rpartition(".")
        if name not in (_NAME, _CAPI) and not (parent == _CAPI and last in _CAPI_MODULES):
            return None

        loader: Any = self
        spec = ModuleSpec(name, loader, origin=__file__, is_package=parent != _CAPI)
        spec.has_location = True
        if name == _NAME:
            spec.submodule_search_locations = [_CHILDREN_FOLDER, *_real_folders()]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary one."""

    def exec_module(self, module: ModuleType) -> None:
        name, members = module.__name__, vars(module)
        if name == _CAPI:
            for child in _CAPI_MODULES:
                import_module(f"{name}.{child}")
            return

        leat = import_module("leat")
        members.update({each: getattr(leat, each) for each in _INTERFACE})
        members.update(get_version_string=lambda: self._version)
        if name == _NAME:
            members.update(__version__=self._version, __doc__="Leat, standing in for ONNX Runtime.")
            import_module(_CAPI)
        else:
            errors = leat.capi.onnxruntime_pybind11_state
            members.update({each: getattr(errors, each) for each in errors.__all__})

    def find_distributions(
        self, context: "DistributionFinder.Context | None" = None
    ) -> list["Distribution"]:
        """Libraries look for the package's metadata to tell whether it is installed."""
        name = context.name if context else None
        is_wanted = name is None or name.lower() == _NAME
        return [_distribution()] if is_wanted and not self._is_installed else []


def _real_folders() -> list[str]:
    """Where the real package has its tools; none if it is not installed."""
    for entry in sys.path:
        spec = PathFinder.find_spec(_NAME, [entry])
        if spec and spec.loader and spec.submodule_search_locations:
            return list(spec.submodule_search_locations)
    return []


def _distribution() -> "Distribution":
    from importlib.metadata import Distribution
    from pathlib import Path

    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {_NAME}\nVersion: {_RELEASE}\n",
        "top_level.txt": f"{_NAME}\n",
    }

    class StandIn(Distribution):
        def read_text(self, filename: str) -> str | None:
            return files.get(filename)

        def locate_file(self, path: "str | os.PathLike[str]") -> Path:
            return Path(_CHILDREN_FOLDER, path)

    return StandIn()
