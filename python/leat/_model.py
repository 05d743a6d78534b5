"""Loading and running models."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leat import _native, _options
from leat._arrays import dtype_named
from leat._errors import ArgumentTypeError
from leat._options import Path

Shape = tuple[int | str | None, ...]


@dataclass(frozen=True)
class Port:
    """An input or output of a model.

    In `shape` a free dimension is its name, or None if it has none. `dtype` and `shape` are None
    where the model does not declare them.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: Shape | None


class Model:
    """A model that is ready to run, from any number of threads at once. `leat.load` makes one."""

    def __init__(self, native: _native.Model, path: str) -> None:
        self._native = native
        self._path = path

    @cached_property
    def inputs(self) -> tuple[Port, ...]:
        """What `run` takes, in the model's order."""
        return tuple(_port(*fields) for fields in self._native.inputs())

    @cached_property
    def outputs(self) -> tuple[Port, ...]:
        """What `run` gives, in the model's order."""
        return tuple(_port(*fields) for fields in self._native.outputs())

    @property
    def threads(self) -> int:
        """The number of workers that a run may use."""
        return self._native.worker_count()

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """Computes every output for `inputs`, without holding the GIL.

        Arrays must have the element types that the model declares. Dense ones are read in place,
        and must not change during the call. The results are the caller's to keep and to write to.
        """
        return self._native.run(inputs if type(inputs) is dict else self._as_dict(inputs))

    @property
    def weight_version(self) -> int:
        """0 for the weights that were loaded, and one more after each `set_weights`."""
        return self._native.weight_version()

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        """Replaces some weights, all or none, with copies of arrays of the same types and shapes.

        Other threads may run the model meanwhile; each run sees one version, whole.
        """
        if not isinstance(weights, Mapping):
            raise ArgumentTypeError(
                f"the weights are of type {type(weights).__name__}; "
                "expected a mapping of names to arrays"
            )
        self._native.set_weights(dict(weights))

    def trim(self) -> None:
        """Frees the memory that is kept from earlier runs for later ones."""
        self._native.trim()

    def info(self, inputs: Mapping[str, ArrayLike] | None = None) -> dict[str, Any]:
        """What `leat info --json` prints. `inputs` add the memory plan for their shapes."""
        report = self._native.report(None if inputs is None else self._as_dict(inputs))
        info: dict[str, Any] = json.loads(report.decode(errors="replace"))
        return info

    def __repr__(self) -> str:
        inputs = ", ".join(_describe(*fields) for fields in self._native.inputs())
        outputs = ", ".join(_describe(*fields) for fields in self._native.outputs())
        return f"<leat.Model {self._path!r}: ({inputs}) -> ({outputs})>"

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError("a model cannot be pickled or copied; load it where it is needed")

    def _as_dict(self, inputs: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
        if not isinstance(inputs, Mapping):
            example = ", ".join(f"{name!r}: array" for name, _, _ in self._native.inputs())
            raise ArgumentTypeError(
                f"the inputs are of type {type(inputs).__name__}; expected a mapping: {{{example}}}"
            )
        return dict(inputs)


def load(
    path: Path,
    threads: int | None = None,
    memory: int | str | None = None,
    *,
    outputs: str | Iterable[str] | None = None,
    weights: Path | Iterable[Path] | None = None,
    plugins: Path | Iterable[Path] | None = None,
) -> Model:
    """Reads, optimises and packs an ONNX model or a text graph, without holding the GIL.

    With `threads` the model gets that many workers of its own. Without, it shares the process's
    pool, which has a worker for each CPU that the process may use.

    `memory` is a budget for weights and runs: bytes, or a size such as "1.5G". `outputs` names the
    values to compute in place of the model's outputs, inner ones too. `weights` are .safetensors
    files, and `plugins` are shared libraries of operators, whose code runs as they load.
    """
    encoded = _options.encode_path(path, "the model", "an ONNX file or a text graph")
    native = _native.Model(
        encoded,
        _options.worker_count(threads),
        _options.memory_bytes(memory),
        _options.output_names(outputs),
        _options.encode_paths(weights, "weights", "a .safetensors file"),
        _options.encode_paths(plugins, "plugins", "a shared library"),
    )
    return Model(native, os.fsdecode(encoded))


def _port(name: str, dtype: str | None, shape: Shape | None) -> Port:
    return Port(name, dtype_named(dtype) if dtype else None, shape)


def _describe(name: str, dtype: str | None, shape: Shape | None) -> str:
    dims = "..." if shape is None else ", ".join("?" if d is None else str(d) for d in shape)
    text = f"{name}: {dtype or '?'}[{dims}]"
    return text if text.isprintable() else repr(text)[1:-1]
