"""Loading and running models."""

import copy
import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from leat import _futures, _job, _native, _options
from leat._arrays import dtype_named
from leat._devices import Device, DeviceLike
from leat._errors import ArgumentTypeError, FileError, UnsupportedError
from leat._options import Path
from leat._source import Source, source_of

Shape = tuple[int | str | None, ...]


@dataclass(frozen=True)
class Port:
    """An input or output of a model.

    In `shape` a free dimension is its name, or None if it has none. `dtype` and `shape` are None
    where the model does not declare them. An output that ZipMap makes is a dense array, and
    `labels` names its columns. For an input, `labels` has the columns that a pack names.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: Shape | None
    labels: tuple[int | str, ...] | None = None


class Model:
    """A model that is ready to run, from any number of threads at once. `leat.load` makes one."""

    def __init__(self, source: Source, threads: int, settings: tuple[Any, ...]) -> None:
        """`settings` are the extension's arguments after the thread count."""
        with source.opened() as path:
            self._native = _native.Model(path, threads, *settings)
        self._source = source
        self._threads = threads
        self._settings = settings
        self._new_weights: dict[str, Any] = {}  # over the native model's own copies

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

    @property
    def precision(self) -> str:
        """The one in use: "f32" where "bf16" or "int16" was asked of a CPU that lacks it."""
        return self._native.precision()

    def run(
        self,
        inputs: Mapping[Any, ArrayLike | None],
        mask: str | None = None,
        *,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Computes every output for `inputs`, without holding the GIL.

        An input goes by its name, or by its position in the model's `inputs`.
        Arrays must have the element types that the model declares. Dense ones are read in place,
        and must not change during the call. The results are the caller's to keep and to write to.
        ONNX's sequences are lists of arrays, and an empty optional is None.

        `mask` names an input of [batch, length]. It is your word that records are independent, and
        that their trailing zeros there are padding: that is not computed, and is zero in the
        outputs. `timeout` is in seconds.
        """
        named = inputs if type(inputs) is dict else self._as_dict(inputs)
        if mask is None and timeout is None:
            return self._native.run(named)
        return self._native.run_with(
            named, _options.mask_name(mask), _options.timeout_seconds(timeout)
        )

    def submit(
        self,
        inputs: Mapping[Any, ArrayLike | None],
        mask: str | None = None,
        *,
        timeout: float | None = None,
    ) -> Future[dict[str, Any]]:
        """Starts `run`, and gives a future of its result; `asyncio.wrap_future` awaits that.

        The inputs are copied. What `run` would raise for them, the future does. Cancelling the
        future stops the call. If the model's queue is full, this waits for room in it.
        """
        return _futures.collector.submit(
            self._native,
            self._as_dict(inputs),
            _options.mask_name(mask),
            _options.timeout_seconds(timeout),
        )

    def map(
        self,
        records: Iterable[Mapping[str, ArrayLike]],
        *,
        mask: str | None = None,
        timeout: float | None = None,
        progress: bool = False,
    ) -> _native.Map:
        """An iterator of what the model gives for each record alone, in order.

        Records may differ in shape, and may lack the batch axis; their outputs then lack it too.
        They are drawn on the calling thread, a bounded way ahead, and copied. A bad one raises at
        its own position, and the iterator can go on after it. `timeout` is for the whole map.
        `progress` draws a bar on standard error, with the package tqdm.
        """
        return self._native.map(
            _iterate(records),
            self._as_dict,
            _start_bar(records) if progress else None,
            _options.mask_name(mask),
            _options.timeout_seconds(timeout),
        )

    def run_files(
        self,
        inputs: Path | Iterable[Path] | Mapping[str, Path],
        output: Path,
        *,
        records: bool = False,
        mask: str | None = None,
        keep: str | Iterable[str] | None = None,
        keep_going: bool = False,
        max_failures: int | None = None,
        shard: tuple[int, int] | None = None,
        resume: bool = False,
        manifest: Path | None = None,
        timeout: float | None = None,
        restart: bool = False,
        columns: _options.Columns | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        trace: Path | None = None,
        checkpoint_seconds: float | None = None,
    ) -> _job.JobSummary:
        """Streams files through the model into `output`, as `leat run` does with these flags.

        `columns` names the features of a lone input in order, or maps inputs to such lists.
        After Ctrl-C or the timeout there is a checkpoint, from which the same call goes on.
        """
        job = _job.Job.of(
            inputs,
            output,
            records=records,
            mask=mask,
            keep=keep,
            keep_going=keep_going,
            max_failures=max_failures,
            shard=shard,
            resume=resume,
            manifest=manifest,
            timeout=timeout,
            restart=restart,
            columns=columns,
            header=header,
            encoding=encoding,
            trace=trace,
            checkpoint_seconds=checkpoint_seconds,
        )
        return job.run(self._native).summary

    def run_table(
        self,
        table: Any,
        columns: _options.Columns | None = None,
        keep: str | Iterable[str] | None = None,
        *,
        mask: str | None = None,
        keep_going: bool = False,
        max_failures: int | None = None,
        timeout: float | None = None,
    ) -> Any:
        """Gives a `pyarrow.Table` with a row for each of `table`'s: the kept columns, then outputs.

        `table` is anything with `__arrow_c_stream__`: a frame of pandas or Polars, a relation of
        DuckDB, or a table of pyarrow. The other arguments are as for `run_files`.
        """
        job = _job.Job.of(
            (),
            "",
            mask=mask,
            keep=keep,
            keep_going=keep_going,
            max_failures=max_failures,
            timeout=timeout,
            columns=columns,
        )
        return job.run_table(self._native, table)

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
        self._new_weights.update(self._native.set_weights(dict(weights)))

    def trim(self) -> None:
        """Frees the memory that is kept from earlier runs for later ones."""
        self._native.trim()

    def pack(self, path: Path, *, columns: _options.Columns | None = None) -> None:
        """Saves one .leat file, which loads quickly, and whose weights processes share.

        With `columns`, as for `run_files`, jobs on the pack always find the features by name.
        """
        encoded = _options.encode_path(path, "the pack", "a file")
        self._native.pack(encoded, _options.column_lists(columns))

    def info(self, inputs: Mapping[str, ArrayLike] | None = None) -> dict[str, Any]:
        """What `leat info --json` prints. `inputs` add the memory plan for their shapes."""
        report = self._native.report(None if inputs is None else self._as_dict(inputs))
        info: dict[str, Any] = json.loads(report.decode(errors="replace"))
        return info

    def __repr__(self) -> str:
        inputs = ", ".join(_describe(*fields[:3]) for fields in self._native.inputs())
        outputs = ", ".join(_describe(*fields[:3]) for fields in self._native.outputs())
        return f"<leat.Model {self._source}: ({inputs}) -> ({outputs})>"

    def __reduce__(self) -> tuple[Any, ...]:
        weights, digest = dict(self._new_weights), self._native.digest()
        return _arrive, (self._source, self._threads, self._settings, weights, digest)

    def __copy__(self) -> "Model":
        return copy.deepcopy(self)

    def _as_dict(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(inputs, Mapping):
            advice = ", or give a table to run_table" * hasattr(inputs, "__arrow_c_stream__")
            example = ", ".join(f"{name!r}: array" for name, *_ in self._native.inputs())
            raise ArgumentTypeError(
                f"the inputs are of type {type(inputs).__name__}; expected a mapping: {{{example}}}"
                + advice
            )
        return dict(inputs)


def load(
    path: Path | bytearray | memoryview,
    threads: int | None = None,
    memory: int | str | None = None,
    precision: str = "f32",
    device: DeviceLike = "cpu",
    *,
    file: str | None = None,
    revision: str | None = None,
    outputs: str | Iterable[str] | None = None,
    weights: Path | Iterable[Path] | None = None,
    plugins: Path | Iterable[Path] | None = None,
    placement: Mapping[str, DeviceLike] | None = None,
    kernels: Mapping[str, str] | None = None,
    tvm_library: Path | Iterable[Path] | None = None,
    tvm_functions: Mapping[str, str] | None = None,
    keep_denormals: bool = False,
    disable_passes: str | Iterable[str] | None = None,
    pooling: _options.Pooling | None = None,
    pooling_mask: str | None = None,
    layers: Iterable[_options.Layer] | None = None,
    dimensions: int | None = None,
    normalize: bool = False,
    softmax: bool = False,
    sigmoid: bool = False,
    squeeze: bool = False,
    top_k: int | None = None,
    float16: bool = False,
    image_mean: ArrayLike | None = None,
    image_std: ArrayLike | None = None,
    channels_last: bool = False,
) -> Model:
    """Loads an ONNX model, a checkpoint, a pack, a text graph or a TVM graph, without the GIL.

    `path` is a file, the bytes of one, a folder, or a name on the Hugging Face hub. In the last
    two, `file` chooses among several models; on the hub, `revision` is a branch, tag or commit.

    With `threads` the model gets that many workers of its own. Without, it shares the process's
    pool, which has a worker for each CPU that the process may use.

    `memory` is a budget for weights and runs: bytes, or a size such as "1.5G". `outputs` names the
    values to compute in place of the model's outputs, inner ones too. `weights` are .safetensors
    files, and `plugins` are shared libraries of operators, whose code runs as they load.
    `disable_passes` names optimisations to do without, such as "winograd".

    `device` gets each node that it can run, but for those that `placement` puts elsewhere by name
    or by pattern. `kernels` has the source of device kernels, by operator. `tvm_library` has a TVM
    graph's functions, and `tvm_functions` names operators to use for any that it lacks.

    The options from `pooling` to `top_k` add steps after the first output, in that order.
    `pooling_mask` names the input that is 0 at padding, unless that is "attention_mask"; ""
    says that nothing is padded. Each of `layers` is ("dense", path), with a .safetensors file, or
    "normalize", "tanh", "relu", "gelu" or "sigmoid". `dimensions` keeps a vector's first so many.
    With `image_mean` or `image_std` the model takes uint8 images, and scales them itself.
    """
    if isinstance(placement, Mapping):
        placement = {nodes: Device(where).name for nodes, where in placement.items()}

    lists = (
        _options.output_names(outputs),
        _options.anchored_paths(weights, "weights", "a .safetensors file"),
        _options.anchored_paths(plugins, "plugins", "a shared library"),
        _options.anchored_paths(tvm_library, "tvm_library", "a shared library"),
        _options.encode_settings(placement, "placement"),
        _options.encode_settings(kernels, "kernels"),
        _options.encode_settings(tvm_functions, "tvm_functions"),
        _options.encode_layers(layers),
    )
    steps = (
        _options.pooling_number(pooling),
        normalize,
        softmax,
        sigmoid,
        squeeze,
        _options.optional_count(top_k, "top_k"),
        float16,
        _options.channel_values(image_mean, "image_mean"),
        _options.channel_values(image_std, "image_std"),
        channels_last,
        _options.mask_name(pooling_mask),
        _options.optional_count(dimensions, "dimensions"),
    )
    count = _options.optional_count(threads, "threads", _native.MAX_THREADS)
    settings = (
        _options.memory_bytes(memory),
        Device(device).name.encode(),
        lists,
        keep_denormals,
        b",".join(_options.encode_names(disable_passes, "the name of a pass")),
        steps,
        _options.precision_number(precision),
    )
    return Model(source_of(path, file, revision), count, settings)


def fitting_threads(most: int | None) -> int | None:
    """`threads` for all that the process may use now, up to `most`.

    The shared pool serves if it is of that size; one that came through a fork may not be.
    """
    allowed, shared = _native.worker_counts()
    count = min(allowed, most or allowed)
    return None if count == shared else count


def with_threads_up_to(model: Model, most: int | None) -> Model:
    """The model itself, or a copy with fewer workers."""
    if most is None or model.threads <= most:
        return model
    source, _, *rest = model.__reduce__()[1]
    return _arrive(source, most, *rest)


def _arrive(
    source: Source,
    threads: int,
    settings: tuple[Any, ...],
    new_weights: dict[str, Any],
    digest: int | None = None,
) -> Model:
    """Unpickles a model."""
    if digest is None:  # stored by 0.1.0, which had no layers, pooling mask or dimensions either
        memory, device, lists, denormals, passes, steps, precision = settings
        settings = memory, device, (*lists, ()), denormals, passes, (*steps, None, 0), precision

    model = Model(source, fitting_threads(threads) or 0, settings)
    model._threads = threads
    if new_weights:
        model.set_weights(new_weights)
    if digest is not None and model._native.digest() != digest:
        raise changed_since_pickled(str(source))
    return model


def changed_since_pickled(name: str) -> FileError:
    return FileError(
        f"the model {name} is not the one that was pickled or copied: "
        "its files have changed, or differ on this machine"
    )


def _start_bar(records: object) -> Callable[[], object]:
    """What counts a record. The bar closes when the map lets go of it."""
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise UnsupportedError("a progress bar needs tqdm: pip install 'leat[progress]'") from error
    bar = tqdm(total=operator.length_hint(records) or None, unit=" records")
    update: Callable[[], object] = bar.update
    return update


def _iterate(records: Iterable[Mapping[str, ArrayLike]]) -> Iterator[Mapping[str, ArrayLike]]:
    message = (
        f"the records are of type {type(records).__name__}; "
        "expected an iterable with a mapping of names to arrays for each record"
    )
    if isinstance(records, Mapping):
        raise ArgumentTypeError(message)
    try:
        return iter(records)
    except TypeError as error:
        raise ArgumentTypeError(message) from error


def _port(
    name: str, dtype: str | None, shape: Shape | None, labels: tuple[int | str, ...] | None
) -> Port:
    return Port(name, dtype_named(dtype) if dtype else None, shape, labels)


def _describe(name: str, dtype: str | None, shape: Shape | None) -> str:
    dims = "..." if shape is None else ", ".join("?" if d is None else str(d) for d in shape)
    text = f"{name}: {dtype or '?'}[{dims}]"
    return text if text.isprintable() else repr(text)[1:-1]
