"""For worker processes, which should not have to import all that the tests do."""

import threading
import time
from contextlib import suppress
from pathlib import Path


def other_threads():
    """The name and the state of each."""
    for path in Path("/proc/self/task").glob("*/stat"):
        with suppress(OSError):  # the thread has ended
            number, _, rest = path.read_text().partition(" (")
            name, _, rest = rest.rpartition(") ")
            if int(number) != threading.get_native_id():
                yield name, rest[0]


def compute_threads():
    """The caller, and the threads that Leat has started. Each names itself before it sleeps."""
    while any(state == "R" for _, state in other_threads()):
        time.sleep(0.001)
    return 1 + sum(name == "leat-worker" for name, _ in other_threads())


def run_in_worker(model, inputs):
    return model.run(inputs), model.threads, compute_threads()
