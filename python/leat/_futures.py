"""Futures for submitted calls. One thread sets their results, so no worker waits for the GIL."""

import atexit
import logging
import os
import sys
import threading
import time
from concurrent.futures import Future
from typing import Any

from leat import _native
from leat._errors import Error, TimedOutError

Outputs = dict[str, Any]

# How often a caller looks for room, since a callback may keep the thread from telling it.
_RETRY_SECONDS = 0.01


class _Collector:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._pending: set[Future[Outputs]] = set()
        self._thread: threading.Thread | None = None

    def submit(
        self, model: _native.Model, inputs: dict[str, Any], mask: bytes | None, timeout: float
    ) -> Future[Outputs]:
        future: Future[Outputs] = Future()
        token = _native.cancel_token()
        future.add_done_callback(lambda _: _native.cancel(token))
        try:
            self._expect(future)
            self._start(model, inputs, mask, timeout, (future, token))
        except BaseException as error:
            self._settle([future])
            if not isinstance(error, Error):
                future.cancel()
                raise
            future.set_exception(error)
        return future

    def finish(self) -> None:
        """Waits for the calls that are pending now. After Ctrl-C it stops them first."""
        with self._changed:
            pending = set(self._pending)
        if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            for future in pending:
                future.cancel()
        with self._changed:
            self._changed.wait_for(lambda: self._pending.isdisjoint(pending))

    def is_own_thread(self) -> bool:
        return threading.current_thread() is self._thread

    def _start(
        self,
        model: _native.Model,
        inputs: dict[str, Any],
        mask: bytes | None,
        timeout: float,
        key: tuple[Future[Outputs], object],
    ) -> None:
        deadline = time.monotonic() + timeout
        while self._is_behind() or not model.try_submit(inputs, mask, timeout, key[1], key):
            with self._changed:
                self._changed.wait(_RETRY_SECONDS)
            if timeout and (timeout := deadline - time.monotonic()) <= 0:
                raise TimedOutError("the run's deadline passed while the model's queue was full")

    def _is_behind(self) -> bool:
        """A callback must not wait for its own thread to catch up."""
        return _native.results_are_behind() and not self.is_own_thread()

    def _expect(self, future: Future[Outputs]) -> None:
        with self._changed:
            if self._thread is None:
                thread = threading.Thread(target=self._collect, name="leat futures", daemon=True)
                thread.start()
                self._thread = thread
            self._pending.add(future)

    def _settle(self, futures: list[Future[Outputs]]) -> None:
        with self._changed:
            self._pending.difference_update(futures)
            self._changed.notify_all()

    def _collect(self) -> None:
        while True:
            self._settle([_set(future, outcome) for (future, _), outcome in _native.take_results()])


def _set(future: Future[Outputs], outcome: Outputs | BaseException) -> Future[Outputs]:
    if not future.set_running_or_notify_cancel():
        return future
    try:
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
    except BaseException:  # such as a callback's SystemExit; a Future logs only an Exception
        logging.getLogger("concurrent.futures").exception("a callback of %r failed", future)
    return future


collector = _Collector()
atexit.register(collector.finish)

# In the child of a fork, the parent's calls never end.
os.register_at_fork(after_in_child=lambda: _Collector.__init__(collector))
