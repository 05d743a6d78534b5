"""Inputs and outputs that stay bound to a session from run to run."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from leat._errors import Error, InvalidArgumentError
from leat._session.errors import ELSEWHERE, translate, translated
from leat._session.options import RunOptions
from leat._session.values import OrtValue, array_at, check_device, check_value

if TYPE_CHECKING:
    from leat._session.session import InferenceSession


class IOBinding:
    """What `InferenceSession.run_with_iobinding` reads and writes. It is for one thread at a time.

    A bound buffer is read or written by each run, so it must outlive its binding.
    """

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._input_names = {port.name for port in session.get_inputs()}
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue] = {}  # in the order in which they were first bound
        self._targets: dict[str, NDArray[Any]] = {}  # of those that have the caller's memory

    def bind_cpu_input(self, name: str, arr_on_cpu: ArrayLike) -> None:
        """Anything that `run` takes."""
        if name not in self._input_names:
            names = ", ".join(port.name for port in self._session.get_inputs())
            message = f"the model has no input {name!r}; it has {names}"
            raise translate(InvalidArgumentError(message), ELSEWHERE)
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Dense elements at an address. The type is NumPy's, or ONNX's number for one."""
        self.bind_cpu_input(name, _array(device_type, element_type, shape, buffer_ptr))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        with translated(ELSEWHERE):
            check_value(ortvalue, f"input {name!r}")
        self.bind_cpu_input(name, ortvalue._contents)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without an address, the first run makes the output's value. Later runs write over that,
        or make another if the shape has changed."""
        if buffer_ptr is None:
            with translated(ELSEWHERE):
                check_device(device_type)
            self._outputs[name] = OrtValue(None)
            self._targets.pop(name, None)
        elif element_type is None or shape is None:
            raise InvalidArgumentError(f"output {name!r} has an address, but no type and shape")
        else:
            self._targets[name] = _array(device_type, element_type, shape, buffer_ptr)
            self._outputs[name] = OrtValue(self._targets[name])

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        with translated(ELSEWHERE):
            check_value(ortvalue, f"output {name!r}")
            self._targets[name] = ortvalue._writable()
        self._outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        return list(self._outputs.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [copy.deepcopy(value._contents) for value in self._outputs.values()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._targets.clear()

    def synchronize_inputs(self) -> None:
        """Host memory needs no waiting for."""

    def synchronize_outputs(self) -> None:
        """Host memory needs no waiting for."""

    def _run(self, options: RunOptions | None) -> None:
        """The engine writes straight into a target, unless that is also an input's or an earlier
        output's memory. Any other result is copied, once the run has read all that it needs."""
        if not self._outputs:
            raise InvalidArgumentError("no output is bound; expected at least one")
        names = list(self._outputs)
        targets = tuple(map(self._targets.get, names))
        results = self._session._compute(names, self._inputs, options, targets)

        for name, target, result in zip(names, targets, results, strict=True):
            if result is not target or target is None:
                self._deliver(name, result)

    def _deliver(self, name: str, result: Any) -> None:
        held = self._outputs[name]._contents
        are_arrays = isinstance(held, np.ndarray) and isinstance(result, np.ndarray)
        if are_arrays and (held.dtype, held.shape) == (result.dtype, result.shape):
            np.copyto(held, result)
        elif name not in self._targets:
            self._outputs[name] = self._session._value_of(name, result)
        else:
            raise InvalidArgumentError(
                f'the tensor for output "{name}" is {_describe(held)}; expected {_describe(result)}'
            )


def _array(
    device_type: str, element_type: DTypeLike | int, shape: Sequence[int], address: int
) -> NDArray[Any]:
    try:
        check_device(device_type)
        return array_at(address, element_type, shape)
    except Error as error:
        raise translate(error, ELSEWHERE) from error.__cause__


def _describe(value: Any) -> str:
    is_array = isinstance(value, np.ndarray)
    return f"{value.dtype} {list(value.shape)}" if is_array else f"a {type(value).__name__}"
