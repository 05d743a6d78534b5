"""ONNX Runtime's session, over a `leat.Model`."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from leat import _futures, _native, _options
from leat._errors import (
    ArgumentTypeError,
    CancelledError,
    Error,
    InvalidArgumentError,
    ModelWarning,
    UnsupportedError,
)
from leat._model import Model, load
from leat._session import errors
from leat._session.binding import IOBinding
from leat._session.declared import Description, ModelMetadata, NodeArg
from leat._session.options import (
    RunOptions,
    SessionOptions,
    check_cpu_options,
    check_own,
    load_arguments,
)
from leat._session.process import CPU_PROVIDER, get_available_providers
from leat._session.values import OrtValue, check_value

Provider = str | tuple[str, Mapping[str, Any]]
Feed = Mapping[str, ArrayLike | OrtValue | None]

# The outputs, the caller's own data, and a message that is empty unless the run has failed.
Callback = Callable[[list[Any], Any, str], object]

# Programs look for ONNX Runtime's words in it.
_TERMINATED = "Exiting due to terminate flag being set to true."


class InferenceSession:
    """A model behind ONNX Runtime's interface. `model` is the `leat.Model`."""

    def __init__(
        self,
        path_or_bytes: _options.Path,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        disabled_optimizers: Iterable[str] | None = None,
        enable_fallback: bool = True,
        **keywords: Any,
    ) -> None:
        """Of other keywords, ONNX Runtime ignores all but `read_config_from_model`."""
        # Libraries read these under ONNX Runtime's names.
        is_path = isinstance(path_or_bytes, str | os.PathLike)
        self._model_path = os.fspath(path_or_bytes) if is_path else None
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._sess_options = SessionOptions() if sess_options is None else sess_options
        self._providers = self.get_providers()
        self._provider_options = self.get_provider_options()
        self._enable_fallback = bool(enable_fallback)

        _check_providers(providers, provider_options)
        is_missing = self._model_path is not None and not os.path.exists(self._model_path)
        with errors.translated(errors.LOADING_NO_FILE if is_missing else errors.LOADING):
            options = self._sess_options
            source = bytearray() if path_or_bytes == b"" else path_or_bytes  # it is no path
            self.model: Model = load(source, **load_arguments(options, disabled_optimizers))
            found = Description(self.model, options._sizes_by_name, options._sizes_by_denotation)
            _refuse_own_options(found.metadata, keywords.get("read_config_from_model"))

        self._model_meta = found.metadata
        self._inputs_meta, self._outputs_meta = found.inputs, found.outputs
        self._fixed_sizes = found.fixed_sizes

        self._engine = self.model  # a subclass may have its own use for `model`
        outputs = self.model.outputs
        self._positions = {port.name: position for position, port in enumerate(outputs)}
        self._all_positions = tuple(range(len(outputs)))
        self._has_labels = any(port.labels is not None for port in outputs)

    # ---- Running ----

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The outputs of those names, or all of them."""
        try:
            return self._compute(output_names, input_feed, run_options)
        except Error as error:
            raise errors.translate(error, errors.RUNNING) from error.__cause__

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """`run`, from values to values."""
        with errors.translated(errors.RUNNING):
            for name, value in self._engine._as_dict(input_dict_ort_values).items():
                check_value(value, f"input {name!r}")
            results = self._compute(output_names, input_dict_ort_values, run_options)
        return list(map(self._value_of, output_names or self._positions, results))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Computes the binding's outputs from its inputs."""
        try:
            if getattr(iobinding, "_session", None) is not self:
                raise InvalidArgumentError("the binding is not one that this session has made")
            iobinding._run(run_options)
        except Error as error:
            raise errors.translate(error, errors.ELSEWHERE) from error.__cause__

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        callback: Callback,
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Starts `run` on a copy of the inputs. Another thread then calls `callback(outputs,
        user_data, message)`; if the run has failed there are no outputs, but a message."""
        options = RunOptions() if run_options is None else run_options
        check_own(options, RunOptions, "run_options")
        if not callable(callback):
            raise ArgumentTypeError(f"the callback is {callback!r}; expected a function")
        self._check_complete(self._engine._as_dict(input_feed))

        positions: tuple[int, ...] = ()
        future: Future[_futures.Outputs] = Future()
        try:
            positions = self._find_outputs(output_names)
            if options.terminate:
                raise CancelledError(_TERMINATED)
            future = self._engine.submit(self._inputs_of(input_feed))
        except Error as error:
            future.set_exception(error)

        def report() -> None:
            options._stoppers.discard(future.cancel)
            failure = _TERMINATED if future.cancelled() else future.exception()
            if failure is not None:
                callback([], user_data, str(failure))
            else:
                results = list(future.result().values())
                callback(self._label(positions, [results[i] for i in positions]), user_data, "")

        options._watch(future.cancel)
        future.add_done_callback(lambda _: _call_apart(report))

    def _compute(
        self,
        names: Sequence[str] | None,
        feed: Feed,
        options: RunOptions | None,
        targets: tuple[object, ...] | None = None,
    ) -> list[Any]:
        positions, inputs = self._find_outputs(names), self._inputs_of(feed)
        if options is None:
            results = self._engine._native.run_chosen(inputs, positions, targets, None)
        else:
            run = partial(self._engine._native.run_chosen, inputs, positions, targets)
            results = _run_until_terminated(run, options)
        return self._label(positions, results) if self._has_labels else results

    def _find_outputs(self, names: Sequence[str] | None) -> tuple[int, ...]:
        if not isinstance(names, list | tuple | None):
            raise ArgumentTypeError(
                f"output_names is of type {type(names).__name__}; expected a list of names, or None"
            )
        try:
            return tuple(map(self._positions.__getitem__, names)) if names else self._all_positions
        except (KeyError, TypeError):
            name = next(name for name in names or () if name not in list(self._positions))
            raise InvalidArgumentError(
                f"the model has no output {name!r}; it has {', '.join(self._positions)}"
            ) from None

    def _inputs_of(self, feed: Feed) -> dict[str, Any]:
        inputs: dict[str, Any] = feed if type(feed) is dict else self._engine._as_dict(feed)
        if OrtValue in map(type, inputs.values()):
            inputs = {
                name: value._contents if isinstance(value, OrtValue) else value
                for name, value in inputs.items()
            }
        for name, axis, size in self._fixed_sizes:
            _check_size(name, inputs.get(name), axis, size)
        return inputs

    def _check_complete(self, inputs: Mapping[str, Any]) -> None:
        for port in self._inputs_meta:
            if port.name not in inputs and not port.type.startswith("optional"):
                raise InvalidArgumentError(f'input "{port.name}" is missing')

    def _label(self, positions: Sequence[int], results: list[Any]) -> list[Any]:
        """ZipMap's dense rows become dicts."""
        for place, position in enumerate(positions):
            if (labels := self._engine.outputs[position].labels) is not None:
                rows = results[place].reshape(-1, len(labels)).tolist()
                results[place] = [dict(zip(labels, row, strict=True)) for row in rows]
        return results

    def _value_of(self, name: str, result: Any) -> OrtValue:
        return OrtValue(result, self._outputs_meta[self._positions[name]].type)

    # ---- Describing ----

    def get_inputs(self) -> list[NodeArg]:
        return _copies(self._inputs_meta)

    def get_outputs(self) -> list[NodeArg]:
        return _copies(self._outputs_meta)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """There are none: `model.set_weights` replaces weights."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return self._model_meta

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def __repr__(self) -> str:
        return repr(self._engine).replace("Model", "InferenceSession", 1)

    # ---- Providers ----

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Warns of any but the CPU's, as the constructor does."""
        _check_providers(providers, provider_options)

    def disable_fallback(self) -> None:
        """Changes no run: there is one provider, and so none to fall back from."""
        self._enable_fallback = False

    def enable_fallback(self) -> None:
        self._enable_fallback = True


def _run_until_terminated(run: Callable[[object], list[Any]], options: RunOptions) -> list[Any]:
    """Ctrl-C cancels the same token. If its handler raises nothing, the run starts again."""
    check_own(options, RunOptions, "run_options")
    while True:
        token = _native.cancel_token()
        stop = partial(_native.cancel, token)
        try:
            options._watch(stop)
            if stop in options._stoppers:
                return run(token)
        except CancelledError:
            if stop in options._stoppers:
                continue
        finally:
            options._stoppers.discard(stop)
        raise CancelledError(_TERMINATED)


def _call_apart(function: Callable[[], None]) -> None:
    """Never on the thread that started or stopped the run, which may hold the callback's locks."""
    if _futures.collector.is_own_thread():
        function()
    else:
        threading.Thread(target=function, name="leat callback").start()


def _check_size(name: str, value: Any, axis: int, size: int) -> None:
    """What has no shape, or too few axes, is left for the engine to refuse."""
    try:
        shape = list(np.shape(value))
    except ValueError:
        return
    if axis < len(shape) and shape[axis] != size:
        raise InvalidArgumentError(
            f'input "{name}" has shape {shape}; expected {size} on axis {axis}, as overridden'
        )


def _copies(ports: list[NodeArg]) -> list[NodeArg]:
    """Callers write into shapes, as when they put in a batch's size."""
    return [NodeArg(port.name, port.type, list(port.shape)) for port in ports]


def _refuse_own_options(metadata: ModelMetadata, keyword: object) -> None:
    wish = os.environ.get("ORT_LOAD_CONFIG_FROM_MODEL") if keyword is None else keyword
    if wish in (1, "1") and "ort_config" in metadata.custom_metadata_map:
        raise UnsupportedError(
            f"{'ORT_LOAD_CONFIG_FROM_MODEL' if keyword is None else 'read_config_from_model'} asks "
            "for the options in the model's ort_config, which Leat does not read; give them as "
            "SessionOptions"
        )


def _check_providers(
    providers: Sequence[Provider] | None, options: Sequence[Mapping[str, Any]] | None
) -> None:
    if not isinstance(providers, list | tuple | None):
        raise ArgumentTypeError(f"providers is {providers!r}; expected a list of names, or None")
    if providers and options and len(options) != len(providers):
        raise InvalidArgumentError(
            f"there are {len(options)} provider_options; expected {len(providers)}, one a provider"
        )

    for index, provider in enumerate(providers or ()):
        name, own_options = provider if isinstance(provider, tuple) else (provider, {})
        if name == CPU_PROVIDER:
            check_cpu_options({**own_options, **(options[index] if options else {})})
        else:
            message = f"{name} is not available; the session runs on the CPU"
            warnings.warn(message, ModelWarning, stacklevel=3)
