"""Leat with its defaults against each rival at its best, in rounds of turns."""

import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import leat
from suite import machine, timing, workloads
from suite.agreement import TOLERANCE, relative_error
from suite.rivals import RIVALS, Batches, load_onnxruntime, load_openvino
from suite.timing import Contender
from suite.workloads import Workload, cut

USUAL_BATCH_SIZE = 32


@dataclass(frozen=True)
class Result:
    """Records per second in each round. The rivals come in the order of RIVALS."""

    title: str
    gflop: float
    leat_rates: list[float]
    rival_rates: list[list[float]]
    settings: list[str]
    peaks: list[float]  # GFLOP/s of all the cores

    def share_of_peak(self, rates: list[float]) -> float:
        pairs = zip(rates, self.peaks, strict=True)
        return statistics.median(rate * self.gflop / peak for rate, peak in pairs)

    @property
    def ratios(self) -> list[float]:
        """Against the best rival, each within a round."""
        best = max(self.rival_rates, key=statistics.median)
        return [ours / theirs for ours, theirs in zip(self.leat_rates, best, strict=True)]


def time_peak(cores: int) -> float:
    timing.await_rest()
    return machine.instruction_peak(cores)


def race(
    ours: Sequence[Contender], rivals: Sequence[Contender], gflop: float, cores: int, rounds: int
) -> list[Result]:
    """The setting of each of `ours` is its title."""
    for each in [*ours, *rivals]:
        each.run_all()
    turns = [partial(timing.time_turn, each) for each in [*ours, *rivals]]
    peaks, *rates = timing.take_turns([partial(time_peak, cores), *turns], rounds)
    settings = [rival.setting for rival in rivals]
    return [
        Result(each.setting, gflop, own, rates[len(ours) :], settings, peaks)
        for each, own in zip(ours, rates, strict=False)
    ]


def best_rivals(
    path: Path, by_size: dict[int, Batches], cores: int, precision: str = "f32"
) -> list[Contender]:
    return [
        timing.fastest(list(rival.settings(path, by_size, cores, precision))) for rival in RIVALS
    ]


def throughput(workload: Workload, path: Path, rounds: int) -> list[Result]:
    model = leat.load(path, precision=workload.precision)
    count = workload.records_per_core * model.threads
    by_size = {  # as many records as Leat has, or more, so that every core has as many batches
        size: cut(
            workload.timed_inputs(-(-workload.records_per_core // size) * size * model.threads),
            size,
        )
        for size in workload.rival_batches
    }
    run = partial(model.run, workload.timed_inputs(count), mask=workload.mask)
    return race(
        [Contender(workload.title, run, count)],
        best_rivals(path, by_size, model.threads, workload.rival_precision),
        workload.gflop,
        model.threads,
        rounds,
    )


def check_ragged(model: leat.Model, path: Path) -> None:
    """Each record's result, both ways, is what ONNX Runtime gives for it alone."""
    padded, oracle = workloads.ragged_tokens(), load_onnxruntime(path, model.threads)
    records = [workloads.unpadded(record) for record in cut(padded, 1)]
    masked = cut(model.run(padded, mask="attention_mask"), 1)
    for record, mapped, whole in zip(records, model.map(records), masked, strict=True):
        trimmed = {name: array[:, : record["input_ids"].shape[1]] for name, array in whole.items()}
        expected = oracle(record)
        if max(relative_error(mapped, expected), relative_error(trimmed, expected)) > TOLERANCE:
            raise SystemExit("Leat disagrees with ONNX Runtime on ragged records")


def ragged(workload: Workload, path: Path, rounds: int) -> list[Result]:
    model = leat.load(path, precision=workload.precision)
    if not workload.is_reduced:
        check_ragged(model, path)
    padded, count = workloads.ragged_tokens(), workloads.RAGGED_COUNT
    records = [workloads.unpadded(record) for record in cut(padded, 1)]
    title = f"{workload.title.split(',')[0]}, ragged"
    ours = [
        Contender(f"{title}, `map`", lambda: deque(model.map(records), maxlen=0), count),
        Contender(f"{title}, `mask=`", partial(model.run, padded, mask="attention_mask"), count),
    ]

    longest_first = np.argsort(-workloads.ragged_lengths(), kind="stable")
    by_length = {name: array[longest_first] for name, array in padded.items()}
    by_size = {
        size: list(map(workloads.unpadded, cut(by_length, size))) for size in workload.rival_batches
    }
    results = race(
        ours,
        best_rivals(path, by_size, model.threads, workload.rival_precision),
        workloads.RAGGED_GFLOP,
        model.threads,
        rounds,
    )
    if workload.is_reduced:
        return results

    unsorted = {USUAL_BATCH_SIZE: list(map(workloads.unpadded, cut(padded, USUAL_BATCH_SIZE)))}
    usual = Contender("The same, rivals unsorted", ours[0].run_all, count)
    return results + race(
        [usual],
        best_rivals(path, unsorted, model.threads),
        workloads.RAGGED_GFLOP,
        model.threads,
        1,
    )


def one_at_a_time(workload: Workload, path: Path, rounds: int) -> list[Result]:
    """One caller, who waits for each record."""
    model = leat.load(path)
    record = workload.timed_inputs(1)
    rivals = [
        timing.fastest(
            [
                Contender(
                    f"{threads} thread{'s' * (threads > 1)}",
                    partial(load(path, threads), record),
                    1,
                )
                for threads in {1, model.threads}
            ]
        )
        for load in (load_onnxruntime, partial(load_openvino, like=record))
    ]
    title = f"{workload.title.split(',')[0]}, one record a call"
    return race(
        [Contender(title, partial(model.run, record), 1)],
        rivals,
        workload.gflop,
        model.threads,
        rounds,
    )
