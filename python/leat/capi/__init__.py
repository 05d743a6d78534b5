"""Where ONNX Runtime keeps its exception types, for scripts that `import leat as ort`."""

from leat.capi import onnxruntime_pybind11_state as onnxruntime_pybind11_state

__all__ = []  # type: list[str]
