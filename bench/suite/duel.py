"""Leat against ONNX Runtime alone, which gets the best of two batch sizes and two ways to use the
cores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import leat
from suite import timing
from suite.rivals import onnxruntime_settings
from suite.timing import Contender
from suite.workloads import Tensors


@dataclass(frozen=True)
class Score:
    rates: list[float]  # records a second, in each round
    rival_rates: list[float]
    rival_setting: str

    @property
    def ratios(self) -> list[float]:
        return timing.ratios(self.rates, self.rival_rates)


@dataclass(frozen=True)
class Duel:
    inputs: Sequence[Callable[[int], Tensors]]  # one for each shape, given a number of records
    records_per_core: int
    small_batch: int
    turn_seconds: float

    def run(self, model: leat.Model, path: Path, rounds: int) -> Score:
        count = self.records_per_core * model.threads
        runs = [make(count) for make in self.inputs]
        ours = Contender("Leat", lambda: [model.run(each) for each in runs], count * len(runs))
        ours.run_all()

        by_size = {
            size: [batch for make in self.inputs for batch in [make(size)] * (count // size)]
            for size in (self.small_batch, self.records_per_core)
        }
        settings = onnxruntime_settings(path, by_size, model.threads, "f32")
        rival = timing.fastest([build() for build in settings.values()], self.turn_seconds)
        rates, rival_rates = timing.time_rounds([ours, rival], rounds, self.turn_seconds)
        return Score(rates, rival_rates, rival.setting)
