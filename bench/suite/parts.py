"""The parts of the benchmark. In each, one model's precisions and its rivals race together."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import leat
from suite import contests, reduced
from suite.contests import Contest
from suite.reduced import QUANTISED
from suite.workloads import WORKLOADS, Workload

MODELS = WORKLOADS | QUANTISED


@dataclass(frozen=True)
class Variant:
    """A way for Leat to load a model."""

    precision: str = "f32"
    disabled_pass: str | None = None

    def load(self, path: Path) -> leat.Model:
        return leat.load(path, precision=self.precision, disable_passes=self.disabled_pass)

    def __str__(self) -> str:
        return f"without `{self.disabled_pass}`" if self.disabled_pass else self.precision


DEFAULT, INT16, BF16, INT8 = map(Variant, ["f32", "int16", "bf16", "int8"])
WITHOUT_ROWS = Variant(disabled_pass="rows")


@dataclass(frozen=True)
class Part:
    model: str
    others: tuple[Variant, ...] = ()  # besides the default
    contest: Callable[[Workload, Path, int], Contest] = contests.throughput
    most_rounds: int | None = None

    @property
    def workload(self) -> Workload:
        return MODELS[self.model]

    @property
    def variants(self) -> list[Variant]:
        """Those that this CPU can run."""
        return [DEFAULT, *(each for each in self.others if reduced.is_available(each.precision))]

    def rival_precision(self, variant: Variant) -> str:
        """What a rival may use against it. int16 stands in for float32, and so it faces float32."""
        is_coarse = variant in (BF16, INT8) or self.workload.is_quantised
        return "bf16" if is_coarse and reduced.has_bf16() else "f32"


# Float32's geometric mean is over these.
BATCH_PARTS = {
    "resnet18": Part("resnet18"),
    "resnet50": Part("resnet50", (INT16, BF16)),
    "mobilenetv2": Part("mobilenetv2", (BF16,)),
    "minilm": Part("minilm", (INT16, BF16, INT8)),
    "bert": Part("bert", (INT16,)),
    "vit": Part("vit"),
    "ranker": Part("ranker"),
    "msmarco": Part("msmarco", (WITHOUT_ROWS,)),
    "sst2": Part("sst2", (WITHOUT_ROWS,)),
    "dinov2": Part("dinov2", (INT16,)),
}
PARTS = BATCH_PARTS | {
    "ragged": Part("minilm", (INT16, BF16, INT8), contests.ragged),
    "ragged-unsorted": Part("minilm", contest=contests.unsorted, most_rounds=1),
    **{
        f"{name}-one": Part(name, contest=contests.one_at_a_time)
        for name in ("ranker", "minilm", "resnet50")
    },
    "minilm-quantised": Part("minilm-quantised"),
    "ragged-quantised": Part("minilm-quantised", contest=contests.ragged),
    "resnet50-qdq": Part("resnet50-qdq"),
    "mobilenetv2-qdq": Part("mobilenetv2-qdq"),
}
