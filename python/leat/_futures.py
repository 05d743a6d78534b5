"""Futures for submitted calls. One thread sets their results, so no worker waits for the GIL."""

import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from leat import _native
from leat._errors import Error, TimedOutError

Outputs = dict[str, Any]

# How long the thread outlasts the last call. Lower starts it more often; higher delays an exit.
_LINGER_MILLISECONDS = 50

# A callback that submits to a full queue is on that thread, so nobody can tell it of room.
_RETRY_SECONDS = 0.01


class _Collector:
    """Its thread runs while any call is pending. It is no daemon, so an exit waits for them."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._pending: set[Future[Outputs]] = set()
        self._is_running = False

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
                raise
            future.set_exception(error)
        return future

    def _start(
        self,
        model: _native.Model,
        inputs: dict[str, Any],
        mask: bytes | None,
        timeout: float,
        key: tuple[Future[Outputs], object],
    ) -> None:
        deadline = time.monotonic() + timeout
        while not model.try_submit(inputs, mask, timeout, key[1], key):
            with self._changed:
                self._changed.wait(_RETRY_SECONDS)
            if timeout and (timeout := deadline - time.monotonic()) <= 0:
                raise TimedOutError("the run's deadline passed while the model's queue was full")

    def _expect(self, future: Future[Outputs]) -> None:
        with self._changed:
            if not self._is_running:
                threading.Thread(target=self._collect, name="leat futures", daemon=False).start()
                self._is_running = True
            self._pending.add(future)

    def _settle(self, futures: list[Future[Outputs]]) -> None:
        with self._changed:
            self._pending.difference_update(futures)
            self._changed.notify_all()

    def _collect(self) -> None:
        while self._set_results() or self._goes_on():
            pass

    def _set_results(self) -> bool:
        results = _native.take_results(_LINGER_MILLISECONDS)
        self._settle([future for (future, _), _ in results])
        for (future, _), outcome in results:
            if not future.set_running_or_notify_cancel():
                continue
            with suppress(SystemExit):  # from a callback; it must not end this thread
                if isinstance(outcome, BaseException):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
        return bool(results)

    def _goes_on(self) -> bool:
        with self._changed:
            self._is_running = bool(self._pending)
            return self._is_running


collector = _Collector()

# In the child of a fork, the parent's calls never end.
os.register_at_fork(after_in_child=lambda: _Collector.__init__(collector))
