"""A thread that makes the next batch of a table while the last is in use."""

import threading
import weakref
from collections.abc import Generator, Iterator
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any

_Requests = SimpleQueue[tuple[Iterator[Any], Future[Any]] | None]


class ReadAhead:
    """Not an executor, which takes no more work once the main thread has ended.

    Make it on a thread that is tied to no core: its own, and pyarrow's, would inherit that.
    """

    def __init__(self) -> None:
        self._requests: _Requests = SimpleQueue()
        threading.Thread(
            target=_serve, args=[self._requests], name="leat tables", daemon=True
        ).start()
        weakref.finalize(self, self._requests.put, None).atexit = False

    def over(self, batches: Iterator[Any]) -> Generator[Any, None, None]:
        """Once it is closed, nothing is using `batches`."""
        coming = self._ask(batches)
        try:
            while (batch := coming.result()) is not None:
                coming = self._ask(batches)
                yield batch
        finally:
            wait([coming])

    def _ask(self, batches: Iterator[Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._requests.put((batches, future))
        return future


def _serve(requests: _Requests) -> None:
    for batches, future in iter(requests.get, None):
        try:
            future.set_result(next(batches, None))
        except BaseException as error:
            future.set_exception(error)
        del batches, future  # which may hold a file, or this thread's owner
