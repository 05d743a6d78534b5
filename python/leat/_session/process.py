"""ONNX Runtime's functions for the process as a whole."""

CPU_PROVIDER = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    """The CPU's. For an accelerator, use `leat.load`."""
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    """The same as those available."""
    return get_available_providers()


def get_device() -> str:
    """Where a session runs."""
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Changes nothing: Leat has no log."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Changes nothing: Leat has no log."""


def disable_telemetry_events() -> None:
    """Changes nothing: Leat has no telemetry."""


def enable_telemetry_events() -> None:
    """Changes nothing: Leat has no telemetry."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Changes nothing: a session needs none of those libraries."""
