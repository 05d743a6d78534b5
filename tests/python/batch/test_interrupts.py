"""Ctrl-C in `Model.run`, and other threads meanwhile."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import leat
from harness import assert_close, graph_model, load, node

IDENTITY = np.eye(2, dtype=np.float32)[None]


def powers(step_count):
    nodes = [node("MatMul", f"x{i} x0", f"x{i + 1}") for i in range(step_count)]
    shapes = {"x0": ["batch", "n", "n"]}
    return graph_model(nodes, {"x0": IDENTITY}, [f"x{step_count}"], guise=shapes)


def eye(size):
    return {"x0": np.eye(size, dtype=np.float32)[None]}


def handler_address():
    """That of SIGINT, as the system has it."""
    action = (ctypes.c_void_p * 32)()
    ctypes.CDLL(None).sigaction(signal.SIGINT, None, action)
    return action[0]


@pytest.fixture
def press_in_next_run():
    """Sets a handler, and sends SIGINT from a thread, which only runs if the GIL is released."""
    before = signal.getsignal(signal.SIGINT)
    has_ended = threading.Event()

    def press(idle):
        while handler_address() == idle:
            if has_ended.wait(0.001):
                return
        os.kill(os.getpid(), signal.SIGINT)

    with ThreadPoolExecutor(1) as pool:

        def start(handler):
            signal.signal(signal.SIGINT, handler)
            pool.submit(press, handler_address())

        yield start
        has_ended.set()
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_run_and_spoils_no_later_one(threads, press_in_next_run):
    model = load(powers(4000), threads)
    press_in_next_run(signal.default_int_handler)
    idle = handler_address()
    with pytest.raises(KeyboardInterrupt) as caught:
        model.run(eye(1024), timeout=20)

    assert caught.traceback[-1].name == "run"  # and not where the timeout is made an exception
    assert handler_address() == idle
    assert_close(model.run({"x0": IDENTITY})["x4000"], IDENTITY)


def test_a_run_ends_as_usual_if_the_handler_raises_nothing(press_in_next_run):
    model, calls = load(powers(50)), []
    press_in_next_run(lambda *_: calls.append(1))
    while not calls:
        assert_close(model.run(eye(256))["x50"], eye(256)["x0"])


def test_a_run_on_another_thread_is_left_alone():
    """Its timeout, and no cancelling, ends it."""
    model, before = load(powers(4000)), signal.signal(signal.SIGINT, lambda *_: None)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(model.run, eye(768), timeout=0.2)
        while not run.done():
            signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)
    assert isinstance(run.exception(), leat.TimedOutError)


def test_an_ignored_ctrl_c_stays_ignored(folder):
    (folder / "powers.onnx").write_bytes(powers(4000).SerializeToString())
    script = """
import leat, numpy, os, signal, threading
signal.signal(signal.SIGINT, signal.SIG_IGN)
model = leat.load("powers.onnx")
threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
model.run({"x0": numpy.zeros((1, 768, 768), "float32")}, timeout=0.3)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "TimedOutError" in process.stderr
