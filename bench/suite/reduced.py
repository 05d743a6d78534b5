"""Reduced precision: which kinds this CPU has, and the files that are quantised already."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import leat
from suite import files, workloads
from suite.workloads import WORKLOADS, Tensors, Workload

CALIBRATION_BATCHES = 4


def is_available(precision: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", leat.ModelWarning)
        return leat.load(files.DIGITS, precision=precision).precision == precision


def has_bf16() -> bool:
    return is_available("bf16")


class Calibration:
    """Batches for ONNX Runtime's quantiser, like those that are timed."""

    def __init__(self) -> None:
        self.batches = iter(workloads.cut(workloads.images(2 * CALIBRATION_BATCHES), 2))

    def get_next(self) -> Tensors | None:
        return next(self.batches, None)


def save_qdq(name: str, path: Path) -> None:
    """With unsigned activations, which both rivals run fastest on x86."""
    from onnxruntime.quantization import QuantType, quantize_static

    quantize_static(
        files.exported(name),
        path,
        Calibration(),
        per_channel=True,
        activation_type=QuantType.QUInt8,
    )


def qdq(name: str, records_per_core: int) -> Workload:
    return replace(
        WORKLOADS[name],
        title=f"QDQ {WORKLOADS[name].title}",
        fetch=partial(files.made_once, f"{name}-qdq", partial(save_qdq, name)),
        records_per_core=records_per_core,
        is_quantised=True,
    )


QUANTISED = {
    "minilm-quantised": replace(
        WORKLOADS["minilm"],
        title=f"Quantised {WORKLOADS['minilm'].title}",
        fetch=partial(files.published, files.MINILM, "onnx/model_quantized.onnx"),
        mask="attention_mask",
        is_quantised=True,
    ),
    "resnet50-qdq": qdq("resnet50", 16),
    "mobilenetv2-qdq": qdq("mobilenetv2", 32),
}
