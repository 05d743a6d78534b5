"""ONNX Runtime's options. Each is honoured, is known to change no result, or is refused."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NoReturn

from leat._errors import ArgumentTypeError, InvalidArgumentError, UnsupportedError
from leat._session.errors import ELSEWHERE, translate

_DENORMALS = "session.set_denormal_as_zero"
_NO_QDQ = "session.disable_quant_qdq"
_NO_OPTIMIZERS = "optimization.disable_specified_optimizers"
_LEVEL = "session.graph_optimization_level"
_THREADS = "session.intra_op_num_threads"

# Entries about speed, memory, logs and other providers, by the starts of their keys.
_HARMLESS_ENTRIES = (
    *("session.intra_op.", "session.inter_op.", "session.inter_op_num_threads"),
    *("session.intra_op_thread_affinities", "session.use_per_session_threads"),
    *("session.force_spinning_stop", "session.dynamic_block_base", "session.execution_mode"),
    *("session.enable_cpu_mem_arena", "session.enable_mem_pattern", "session.use_env_allocators"),
    *("session.use_device_allocator_for_initializers", "session.external_data_loader."),
    *("session.use_ort_model_bytes_", "session.use_memory_mapped_ort_model"),
    *("session.disable_prepacking", "session.prepack.", "session.disable_aot_function_inlining"),
    *("session.graph_optimizations_loop_level", "optimization.constant_folding_max_output_size"),
    *("session.log_", "mlas.disable_kleidiai", "mlas.kleidiai.", "mlas.nchwc_"),
    *("ep.cuda.", "ep.dml.", "ep.nnapi."),
    # What these ask for always holds: sums of bytes are exact, a run repeats its bytes, and a value
    # that is quantised twice is rounded twice.
    *("session.x64quantprecision", "session.qdqisint8allowed"),
    *("session.use_deterministic_compute", "session.disable_double_qdq_remover"),
)

# Entries that are accepted with one value, which asks for nothing.
_IDLE_ENTRIES = {
    "optimization.enable_gelu_approximation": "0",
    "optimization.enable_cast_chain_elimination": "0",
    "session.enable_quant_qdq_cleanup": "0",
    "session.enable_dq_matmulnbits_fusion": "0",
    "session.disable_cpu_ep_fallback": "0",
    "session.strict_shape_type_inference": "0",
    "session.allow_released_opsets_only": "0",
    "session.load_model_format": "ONNX",
    "mlas.enable_gemm_fastmath_arm64_bfloat16": "0",
    "mlas.qnbit.force_fp32": "0",
    "mlas.use_lut_gemm": "0",
    "ep.context_enable": "0",
}

_HARMLESS_CPU_OPTIONS = ("arena_extend_strategy", "enable_cpu_mem_arena", "use_arena")

# The passes that round otherwise than the file's own nodes do. ONNX Runtime fuses quantised
# operators from ORT_ENABLE_EXTENDED on.
_QUANTISED_PASSES = ("integers", "bytes")
_FLOAT_PASSES = ("norms", "activations", "attention", "epilogues", "winograd")


class GraphOptimizationLevel(IntEnum):
    """The two lowest turn off optimisations that change how results are rounded."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


_LEVELS = {level.name.removeprefix("ORT_").lower(): level for level in GraphOptimizationLevel}


class ExecutionMode(IntEnum):
    """Leat schedules in its own way under either."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """Leat orders nodes in its own way under each."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True)
class SessionOptions:
    """`intra_op_num_threads`, `graph_optimization_level`, overrides and some entries are honoured.
    The files of `optimized_model_filepath` and `enable_profiling` are refused. The other fields
    tune ONNX Runtime, and change no result."""

    intra_op_num_threads: int = 0
    optimized_model_filepath: str = ""
    enable_profiling: bool = False

    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _sizes_by_name: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _sizes_by_denotation: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """An entry that may change a result, and that Leat does not honour, is refused."""
        _check_texts(key, value)
        _check_entry(key, value)
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _find_entry(self._entries, key)

    def add_initializer(self, *_arguments: object) -> NoReturn:
        """Refused."""
        raise UnsupportedError("options cannot supply initializers; use session.model.set_weights")

    add_external_initializers = add_external_initializers_from_files_in_memory = add_initializer

    def register_custom_ops_library(self, path: str) -> NoReturn:
        """Refused."""
        raise UnsupportedError(
            f"{path!r} has operators for ONNX Runtime; leat.load takes plugins of Leat's own"
        )

    def has_providers(self) -> bool:
        return False

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        """Fixes the inputs' sizes of that name. Of two overrides, the first counts."""
        size = _checked_size(name, size)
        self._sizes_by_name.setdefault(name, size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int, /) -> None:
        """The same for a denotation, such as "DATA_BATCH", in upper or lower case."""
        size = _checked_size(denotation, size)
        self._sizes_by_denotation.setdefault(denotation.lower(), size)


@dataclass(slots=True)
class RunOptions:
    """Only `terminate` has an effect. The rest is about ONNX Runtime's log, its memory and its
    other providers."""

    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _is_terminated: bool = field(default=False, init=False, repr=False)

    # What stops each run in progress. Whoever stops a run takes it out.
    _stoppers: set[Callable[[], object]] = field(
        default_factory=set, init=False, repr=False, compare=False
    )

    @property
    def terminate(self) -> bool:
        """Setting it stops the runs that have these options, and refuses more until it is cleared.
        Any thread may set it."""
        return self._is_terminated

    @terminate.setter
    def terminate(self, is_set: bool) -> None:
        self._is_terminated = bool(is_set)
        for stop in list(self._stoppers) if is_set else ():
            self._stoppers.discard(stop)
            stop()

    def add_run_config_entry(self, key: str, value: str) -> None:
        _check_texts(key, value)
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _find_entry(self._entries, key)

    def _watch(self, stop: Callable[[], object]) -> None:
        """It is listed before the flag is read, so that it cannot miss another thread's setting."""
        self._stoppers.add(stop)
        if self._is_terminated:
            self._stoppers.discard(stop)
            stop()


def set_seed(seed: int) -> NoReturn:
    """Refused."""
    raise UnsupportedError("there is no seed for the process; give each random node a seed")


def load_arguments(
    options: SessionOptions, disabled_optimizers: Iterable[str] | None
) -> dict[str, Any]:
    """The keywords of `leat.load` that honour the options."""
    check_own(options, SessionOptions, "sess_options")
    if options.optimized_model_filepath:
        raise UnsupportedError("optimized_model_filepath is set; use session.model.pack(path)")
    if options.enable_profiling:
        raise UnsupportedError("enable_profiling is set; use leat bench for the time per operator")

    entries = options._entries
    level = _LEVELS.get(entries.get(_LEVEL, ""), options.graph_optimization_level)
    if level not in _LEVELS.values():
        raise InvalidArgumentError(
            f"graph_optimization_level is {level!r}; expected a GraphOptimizationLevel"
        )

    # ONNX Runtime's optimisers are not Leat's, so naming any one turns off all that it may mean.
    passes: tuple[str, ...] = ()
    is_named = list(disabled_optimizers or ()) or entries.get(_NO_OPTIMIZERS)
    if is_named or level == GraphOptimizationLevel.ORT_DISABLE_ALL:
        passes = _QUANTISED_PASSES + _FLOAT_PASSES
    elif level == GraphOptimizationLevel.ORT_ENABLE_BASIC or entries.get(_NO_QDQ) == "1":
        passes = _QUANTISED_PASSES

    threads = int(entries[_THREADS]) if _THREADS in entries else options.intra_op_num_threads
    return {
        "threads": threads or None,
        "keep_denormals": entries.get(_DENORMALS) != "1",
        "disable_passes": passes,
    }


def check_own(options: object, kind: type, what: str) -> None:
    """ONNX Runtime's own objects cannot be asked for all that they hold."""
    if not isinstance(options, kind):
        given = f"{type(options).__module__}.{type(options).__name__}".removeprefix("builtins.")
        raise ArgumentTypeError(
            f"{what} is of type {given}; expected a leat.{kind.__name__} or None"
        )


def check_cpu_options(options: Mapping[str, Any]) -> None:
    for key in options:
        if key not in _HARMLESS_CPU_OPTIONS:
            raise UnsupportedError(f"the CPU provider has the option {key!r}, which Leat lacks")


def _check_texts(key: str, value: str) -> None:
    if not isinstance(key, str) or not isinstance(value, str):
        raise ArgumentTypeError(f"the entry {key!r} is {value!r}; expected two of str")


def _find_entry(entries: Mapping[str, str], key: str) -> str:
    if key not in entries:
        raise translate(InvalidArgumentError(f"the options have no entry {key!r}"), ELSEWHERE)
    return entries[key]


def _checked_size(name: str, size: int) -> int:
    message = f"the override of {name!r} is {size!r}; expected a str, and a size of 0 or more"
    if not isinstance(name, str) or not hasattr(size, "__index__"):
        raise ArgumentTypeError(message)
    if size < 0:
        raise InvalidArgumentError(message)
    return operator.index(size)


def _check_entry(key: str, value: str) -> None:
    if key in (_DENORMALS, _NO_QDQ):
        is_valid, expected = value in ("0", "1"), '"0" or "1"'
    elif key == _LEVEL:
        is_valid, expected = value in _LEVELS, f"one of {', '.join(_LEVELS)}"
    elif key == _THREADS:
        is_valid, expected = value.isdecimal(), "a whole number"
    elif (
        key == _NO_OPTIMIZERS
        or key.startswith(_HARMLESS_ENTRIES)
        or _IDLE_ENTRIES.get(key) == value
    ):
        return
    else:
        raise UnsupportedError(
            f"the entry {key!r} is {value!r}, which may change results, and which Leat does not "
            "honour; leave it out"
        )
    if not is_valid:
        raise InvalidArgumentError(f"the entry {key!r} is {value!r}; expected {expected}")
