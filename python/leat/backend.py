"""ONNX's standard backend interface. This module alone needs the package `onnx`.

outputs = leat.backend.prepare(onnx.load("model.onnx")).run([x])
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import leat

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class BackendRep(base.BackendRep):  # type: ignore[misc]  # onnx is left unread
    """A loaded model. `model` is the `leat.Model` behind it."""

    def __init__(self, model: leat.Model, output_names: Sequence[str]) -> None:
        self.model = model
        self._names = list(output_names)
        self._outputs = base.namedtupledict("Outputs", self._names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a mapping, a list in the model's order, or one array; and `Model.run`'s keywords.

        The outputs come in the model's order, and can be indexed by name too.
        """
        results = self.model.run(self._by_name(inputs), **kwargs)
        outputs: tuple[Any, ...] = self._outputs(*(results[name] for name in self._names))
        return outputs

    def _by_name(self, inputs: Any) -> Mapping[str, Any]:
        if isinstance(inputs, Mapping):
            return inputs
        values = inputs if isinstance(inputs, list | tuple) else [inputs]
        names = [port.name for port in self.model.inputs]
        if len(values) != len(names):
            raise leat.InvalidArgumentError(
                f"{len(values)} inputs are given; expected {len(names)}: {', '.join(names)}"
            )
        return dict(zip(names, values, strict=True))


class Backend(base.Backend):  # type: ignore[misc]
    """Keywords are those of `leat.load`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """True for "CPU". For an accelerator, use `leat.load`."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Loads a model whose weights are all in memory."""
        if not cls.supports_device(device):
            raise leat.UnsupportedError(f'the backend has no device "{device}"; expected "CPU"')
        options = {k: v for k, v in kwargs.items() if k not in ("rtol", "atol")}  # of ONNX's tests

        loaded = leat.load(bytearray(model.SerializeToString()), **options)
        ports = loaded.outputs if "outputs" in options else model.graph.output
        return BackendRep(loaded, [port.name for port in ports])

    @classmethod
    def run_model(
        cls, model: onnx.ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        """`prepare`, and one run."""
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, in the newest opset or in `opset_version`.

        `inputs` is a mapping, or has a value for each input that the node names.
        """
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping) and len(inputs) != len(names):
            raise leat.InvalidArgumentError(
                f"{len(inputs)} inputs are given; expected {len(names)}"
            )
        named = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))

        graph = helper.make_graph(
            [node],
            node.op_type,
            [helper.make_value_info(name, _type_of(value)) for name, value in named.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        version = kwargs.pop("opset_version", None) or _newest_opset(node.domain)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid(node.domain, version)])
        return cls.run_model(model, named, device, **kwargs)


def _type_of(value: object) -> onnx.TypeProto:
    """A tensor's is left for the run to tell."""
    tensor = onnx.TypeProto()
    if value is None:
        return helper.make_optional_type_proto(tensor)
    return helper.make_sequence_type_proto(tensor) if isinstance(value, list) else tensor


def _newest_opset(domain: str) -> int:
    schemas = onnx.defs.get_all_schemas()
    return max((schema.since_version for schema in schemas if schema.domain == domain), default=1)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
