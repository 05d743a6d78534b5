"""Timing engines in turn, so that a change in the machine's speed falls on all of them alike."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

TURN_SECONDS = 1.0

# The process is at rest once it uses less than this share of a CPU for this long.
REST_SHARE = 0.05
REST_SECONDS = 0.05
REST_ATTEMPTS = 100


@dataclass(frozen=True)
class Contender:
    setting: str
    run_all: Callable[[], object]  # computes every record once
    record_count: int


def await_rest() -> None:
    """Waits out the threads that an engine leaves spinning, which would slow the next one."""
    for _ in range(REST_ATTEMPTS):
        start = time.process_time()
        time.sleep(REST_SECONDS)
        if time.process_time() - start < REST_SHARE * REST_SECONDS:
            return
    raise RuntimeError("an engine's threads still run after its turn, so no timing would be fair")


def time_turn(contender: Contender, turn_seconds: float = TURN_SECONDS) -> float:
    """Records per second, over as many whole passes as fill a turn."""
    await_rest()
    start = time.perf_counter()
    done = 0
    while (seconds := time.perf_counter() - start) < turn_seconds:
        contender.run_all()
        done += contender.record_count
    return done / seconds


def take_turns(measures: Sequence[Callable[[], float]], round_count: int) -> list[list[float]]:
    """Each measure in each round."""
    figures: list[list[float]] = [[] for _ in measures]
    turns = list(zip(measures, figures, strict=True))
    for _ in range(round_count):
        for measure, own_figures in turns:
            own_figures.append(measure())
        turns.reverse()
    return figures


def time_rounds(
    contenders: Sequence[Contender], round_count: int, turn_seconds: float = TURN_SECONDS
) -> list[list[float]]:
    """Each contender's records per second in each round."""
    return take_turns([partial(time_turn, each, turn_seconds) for each in contenders], round_count)


def fastest(contenders: Sequence[Contender], turn_seconds: float = TURN_SECONDS) -> Contender:
    """One round of them all; then, since a single turn is noisy, more for the best few."""
    for contender in contenders:
        contender.run_all()
    for round_count, survivor_count in [(1, 3), (2, 1)]:
        rates = time_rounds(contenders, round_count, turn_seconds)
        ranking = sorted(zip(rates, contenders, strict=True), key=lambda pair: -sum(pair[0]))
        contenders = [contender for _, contender in ranking[:survivor_count]]
    return contenders[0]
