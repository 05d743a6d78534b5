"""A model's inputs, outputs and metadata, as ONNX Runtime describes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from leat._errors import InvalidArgumentError
from leat._model import Model, Port
from leat._session.elements import tensor_type

Size = int | str | None

_NO_VERSION = 2**63 - 1  # what ONNX Runtime gives for a file without one


@dataclass
class NodeArg:
    """An input or output, as ONNX Runtime describes one. `type` is such as "tensor(float)"."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    """What an ONNX file says of itself. For another kind of model it is all empty."""

    producer_name: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


class FixedSize(NamedTuple):
    """A free size of an input that the options override."""

    input: str
    axis: int
    size: int


class _Declared(NamedTuple):
    name: str
    type: str
    shape: tuple[Size, ...]
    denotations: tuple[str | None, ...]


class Description:
    """The overrides go by a size's name, and by its denotation in lower case."""

    def __init__(
        self, model: Model, by_name: Mapping[str, int], by_denotation: Mapping[str, int]
    ) -> None:
        self.metadata = ModelMetadata()
        inputs: dict[str, _Declared] = {}
        outputs: dict[str, _Declared] = {}
        if found := model._native.metadata():
            texts, version, entries, *declarations = found
            version = _NO_VERSION if version is None else version
            self.metadata = ModelMetadata(*texts, version, dict(entries))
            inputs, outputs = (
                {fields[0]: _Declared(*fields) for fields in side if fields[1]}
                for side in declarations
            )

        self.inputs: list[NodeArg] = []
        self.fixed_sizes: list[FixedSize] = []
        self._known: dict[Size, int] = {}  # the fixed sizes, by name
        for port in model.inputs:
            self._add_input(port, inputs.get(port.name), by_name, by_denotation)
        self.outputs = [
            _describe(port, outputs.get(port.name), self._known) for port in model.outputs
        ]

    def _add_input(
        self,
        port: Port,
        declared: _Declared | None,
        by_name: Mapping[str, int],
        by_denotation: Mapping[str, int],
    ) -> None:
        described = _describe(port, declared, {})
        self.inputs.append(described)
        for axis, size in enumerate(described.shape):
            denotation = declared.denotations[axis] if declared and declared.shape else None
            wishes = {
                size if isinstance(size, int) else by_name.get(size or ""),
                by_denotation.get(denotation.lower()) if denotation else None,
            }
            sizes = sorted(wish for wish in wishes if wish is not None)
            if len(sizes) > 1:
                raise InvalidArgumentError(
                    f'with the overrides, axis {axis} of input "{port.name}" would be both '
                    f"{sizes[0]} and {sizes[1]}"
                )
            if sizes and not isinstance(size, int):
                described.shape[axis] = sizes[0]
                self.fixed_sizes.append(FixedSize(port.name, axis, sizes[0]))
                if size is not None:
                    self._known[size] = sizes[0]


def _describe(port: Port, declared: _Declared | None, known: Mapping[Size, int]) -> NodeArg:
    """As the file declares it, with the sizes that Leat has worked out to be fixed."""
    found = [known.get(size, size) for size in port.shape or ()]
    if declared is None:
        return NodeArg(port.name, tensor_type(port.dtype), found)

    if not declared.type.startswith("tensor"):
        found = []
    elif len(found) == len(declared.shape):
        found = [
            ours if theirs is None or isinstance(ours, int) else theirs
            for ours, theirs in zip(found, declared.shape, strict=True)
        ]
    return NodeArg(port.name, declared.type, found or list(declared.shape))
