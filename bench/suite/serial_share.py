"""The share of a job's CPU time that only one worker can spend at a time.

It counts the stages that the job runs in order; its writes, since a file system locks a file for
each; and, for texts, all of the parsing but the tokenizer's own call, which lets go of the GIL.
Opening and finishing a job are left out, since they take as long for any number of records.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import leat
import leat.text

ORDERED_STAGES = ("read", "place", "checkpoint")
MICROSECOND = 1e-6


@dataclass(frozen=True)
class SerialShare:
    cpu_seconds: float
    ordered_seconds: float
    write_seconds: float
    gil_seconds: float

    @property
    def share(self) -> float:
        return (self.ordered_seconds + self.write_seconds + self.gil_seconds) / self.cpu_seconds


@contextmanager
def _tokenizing_times() -> Iterator[list[float]]:
    times: list[float] = []
    tokenizer = leat.text._tokens.Tokenizer
    tokenize = tokenizer._tokenize

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        encodings = tokenize(*arguments)
        times.append(time.perf_counter() - start)
        return encodings

    with mock.patch.object(tokenizer, "_tokenize", timed):
        yield times


def measure(run_job: Callable[..., leat.JobSummary], trace: Path) -> SerialShare:
    start = time.process_time()
    with _tokenizing_times() as tokenizing:
        summary = run_job(trace=trace)
    cpu_seconds = time.process_time() - start

    recorded = json.loads(trace.read_bytes())
    if recorded["otherData"]["lost_events"]:
        raise RuntimeError("the job is too long for its trace")
    stages: Counter[str] = Counter()
    for event in recorded["traceEvents"]:
        stages[event["name"]] += event.get("dur", 0)

    return SerialShare(
        min(cpu_seconds, summary.read_seconds + summary.compute_seconds + summary.write_seconds),
        sum(stages[name] for name in ORDERED_STAGES) * MICROSECOND,
        stages["write"] * MICROSECOND,
        # The first record is parsed before the stream starts.
        stages["parse"] * MICROSECOND - sum(tokenizing[1:]) if tokenizing else 0,
    )
