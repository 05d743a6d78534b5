"""Timing engines in turn, so that a change in the machine's speed falls on all of them alike."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

TURN_SECONDS = 0.4
LEAST_CALL_COUNT = 3  # the first plans, and the second warms the caches

# In a search, settings within this share of the leader after one turn get further turns.
SEARCH_TURN_SECONDS = 0.25
CLOSE_SHARE = 0.85
MOST_FINALISTS = 3
FINAL_ROUNDS = 2
LONG_PASS_SECONDS = 0.75  # a turn that long is steadier, so one final round is enough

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


def least_work(run: Callable[[], object], seconds: float) -> float:
    """The least CPU time of the calls that fill those seconds of it."""
    spent: list[float] = []
    while sum(spent) < seconds or len(spent) < LEAST_CALL_COUNT:
        start = time.process_time()
        run()
        spent.append(time.process_time() - start)
    return min(spent)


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


def ratios(figures: Sequence[float], others: Sequence[float]) -> list[float]:
    """Each within a round, so that a slow spell of the machine falls on both."""
    return [a / b for a, b in zip(figures, others, strict=True)]


def fastest(
    contenders: Sequence[Contender], turn_seconds: float = SEARCH_TURN_SECONDS
) -> Contender:
    """One round of them all; then, since a single turn is noisy, more for the best few."""
    if len(contenders) == 1:
        return contenders[0]

    for contender in contenders:
        contender.run_all()
    rates = {each: [time_turn(each, turn_seconds)] for each in contenders}
    ranking = sorted(rates, key=rates.__getitem__, reverse=True)[:MOST_FINALISTS]
    finalists = [each for each in ranking if rates[each][0] >= CLOSE_SHARE * rates[ranking[0]][0]]

    if len(finalists) > 1:
        pass_seconds = min(each.record_count / rates[each][0] for each in finalists)
        round_count = 1 if pass_seconds > LONG_PASS_SECONDS else FINAL_ROUNDS
        finals = time_rounds(finalists, round_count, turn_seconds)
        for each, more in zip(finalists, finals, strict=True):
            rates[each] += more
    return max(finalists, key=lambda each: statistics.median(rates[each]))
