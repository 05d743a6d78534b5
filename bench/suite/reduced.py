"""The workloads at a reduced precision: float models in bfloat16, and quantised files."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import leat
from suite import drift, files, workloads
from suite.workloads import WORKLOADS, Tensors, Workload

CALIBRATION_BATCHES = 4
CHECKED_RECORDS = 16


def has_bf16() -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", leat.ModelWarning)
        return leat.load(files.DIGITS, precision="bf16").precision == "bf16"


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


def lowered(workload: Workload, precision: str = "f32", **changes: Any) -> Workload:
    """A rival may use bfloat16 wherever the CPU has it, for a quantised file's floats too."""
    best = "bf16" if has_bf16() else "f32"
    changes.setdefault("title", f"{precision} {workload.title}")
    return replace(workload, precision=precision, rival_precision=best, is_reduced=True, **changes)


QUANTISED = {
    "minilm-quantised": lowered(
        WORKLOADS["minilm"],
        title=f"Quantised {WORKLOADS['minilm'].title}",
        fetch=partial(files.published, files.MINILM, "onnx/model_quantized.onnx"),
        mask="attention_mask",
    ),
    "resnet50-qdq": lowered(
        WORKLOADS["resnet50"],
        title="QDQ ResNet-50",
        fetch=partial(files.made_once, "resnet50-qdq", partial(save_qdq, "resnet50")),
    ),
}
REDUCED = {
    **{f"{n}-bf16": lowered(WORKLOADS[n], "bf16") for n in ("minilm", "resnet50", "mobilenetv2")},
    "minilm-int8": lowered(WORKLOADS["minilm"], "int8"),
    **QUANTISED,
}


def check(name: str) -> bool:
    """Prints how far its results drift, and says whether that is within what the docs promise."""
    workload = REDUCED[name]
    if name in QUANTISED:
        found = drift.of_file(workload.fetch(), workload.checked_inputs(CHECKED_RECORDS))
        print(f"{workload.title}: {found}")
        return found.agrees

    if workload.fetch is WORKLOADS["minilm"].fetch:
        cosines = drift.of_minilm(workload.precision)
    else:
        cosines = drift.of_model(
            workload.fetch(), workload.precision, workload.checked_inputs(CHECKED_RECORDS)
        )
    print(
        f"{workload.title}: cosine to float32 over {len(cosines)} records, "
        f"mean {cosines.mean():.6f}, worst {cosines.min():.6f}"
    )
    return drift.is_small(cosines, workload.precision)
