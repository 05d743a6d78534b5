"""Jobs from files to a file. Each runs on a thread of its own, so that its caller sees signals."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from leat import _native

Limit = Literal["computing", "input", "output"]

# In the order of leat_job_limit.
_LIMITS: tuple[Limit, ...] = ("computing", "input", "output")

# A signal that another thread receives does not end a wait.
_SIGNAL_CHECK_SECONDS = 0.05


@dataclass(frozen=True)
class JobSummary:
    """What `Model.run_files` did. The counts include what was done before a resumed job began."""

    records: int  # in the output, failed ones too
    failed: int
    resumed: int
    seconds: float
    read_seconds: float  # these three are summed over workers
    compute_seconds: float
    write_seconds: float
    limit: Limit


def run(job: Callable[[object], tuple[Any, ...]]) -> JobSummary:
    """Calls `job` with a cancel token. An exception from a signal handler waits for it to stop."""
    token = _native.cancel_token()
    has_ended = threading.Event()
    outcomes: list[JobSummary | Exception] = []

    def work() -> None:
        try:
            fields = list(job(token))
            fields[-1] = _LIMITS[fields[-1]]
            outcomes.append(JobSummary(*fields))
        except Exception as error:
            outcomes.append(error)
        finally:
            has_ended.set()

    thread = threading.Thread(target=work, name="leat job")
    try:
        thread.start()
        while not has_ended.wait(_SIGNAL_CHECK_SECONDS):
            pass
    finally:
        _native.cancel(token)
        if thread.is_alive():
            thread.join()

    outcome = outcomes.pop()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
