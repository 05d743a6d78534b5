"""The kinds of work that are timed, and how Leat and each rival go about each."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import leat
from suite import workloads
from suite.rivals import Batches, Rival, Settings
from suite.timing import Contender
from suite.workloads import Workload, cut

USUAL_BATCH_SIZE = 32


@dataclass(frozen=True)
class Contest:
    gflop: float  # a record

    # Leat with its defaults, in each way that has a row. A contender's setting is the row's title.
    ours: Callable[[leat.Model], list[Contender]]

    # Given a rival, and the precision of floats that it may use.
    theirs: Callable[[Rival, str], Settings]


def in_batches(
    path: Path, by_size: dict[int, Batches], cores: int
) -> Callable[[Rival, str], Settings]:
    return lambda rival, precision: rival.batch_settings(path, by_size, cores, precision)


def throughput(workload: Workload, path: Path, cores: int) -> Contest:
    count = workload.records_per_core * cores
    records = workload.timed_inputs(count)
    by_size = {  # as many records as Leat has, or more, so that every core has as many batches
        size: cut(workload.timed_inputs(-(-workload.records_per_core // size) * size * cores), size)
        for size in workload.rival_batches
    }

    def ours(model: leat.Model) -> list[Contender]:
        return [Contender(workload.title, partial(model.run, records, mask=workload.mask), count)]

    return Contest(workload.gflop, ours, in_batches(path, by_size, cores))


def mapping(title: str, model: leat.Model) -> Contender:
    records = workloads.unpadded_batches(workloads.ragged_tokens(), 1)
    return Contender(title, lambda: deque(model.map(records), maxlen=0), len(records))


def ragged(workload: Workload, path: Path, cores: int) -> Contest:
    """Leat takes the texts as they arrive, and the rivals sorted by length."""
    padded, title = workloads.ragged_tokens(), f"{workload.name}, ragged"
    longest_first = np.argsort(-workloads.ragged_lengths(), kind="stable")
    by_length = {name: array[longest_first] for name, array in padded.items()}
    by_size = {size: workloads.unpadded_batches(by_length, size) for size in workload.rival_batches}

    def ours(model: leat.Model) -> list[Contender]:
        masked = partial(model.run, padded, mask="attention_mask")
        return [
            mapping(f"{title}, `map`", model),
            Contender(f"{title}, `mask=`", masked, workloads.RAGGED_COUNT),
        ]

    return Contest(workloads.RAGGED_GFLOP, ours, in_batches(path, by_size, cores))


def unsorted(workload: Workload, path: Path, cores: int) -> Contest:
    """All take the texts as they arrive."""
    batches = workloads.unpadded_batches(workloads.ragged_tokens(), USUAL_BATCH_SIZE)
    return Contest(
        workloads.RAGGED_GFLOP,
        lambda model: [mapping(f"{workload.name}, ragged, rivals unsorted", model)],
        in_batches(path, {USUAL_BATCH_SIZE: batches}, cores),
    )


def one_at_a_time(workload: Workload, path: Path, cores: int) -> Contest:
    """One caller, who waits for each record."""
    record, title = workload.timed_inputs(1), f"{workload.name}, one record a call"
    return Contest(
        workload.gflop,
        lambda model: [Contender(title, partial(model.run, record), 1)],
        lambda rival, _: rival.single_settings(path, record, cores),
    )
