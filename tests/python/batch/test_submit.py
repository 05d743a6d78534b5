"""`Model.submit`, and calls from many threads, which share slices."""

import asyncio
import os
import queue
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np
import onnx
import pytest

import leat
import small_models
from harness import assert_close, graph_model, load, node, random
from small_models import TABLE, dense_result

CALLS_PER_WORKER = 256  # docs/limits.md
LONG = 60


def powers(step_count=4000):
    nodes = [node("MatMul", f"x{i} x0", f"x{i + 1}") for i in range(step_count)]
    shapes = {"x0": ["batch", "n", "n"]}
    return graph_model(nodes, eye(2), [f"x{step_count}"], guise=shapes)


def eye(size):
    return {"x0": np.eye(size, dtype=np.float32)[None]}


def text(length, first=0):
    ids = (first + np.arange(length))[None] % len(TABLE)
    return {"ids": ids, "mask": np.ones(ids.shape, np.float32)}


def layers():
    """Enough work in a record for callers to meet, and a sum over its length."""
    nodes = [
        node("Gather", "table ids", "rows"),
        node("MatMul", "rows w", "h"),
        node("Tanh", "h", "t"),
        node("MatMul", "t w", "y"),
        node("Softmax", "y", "shares", axis=1),
    ]
    constants = {"table": random((10, 256)), "w": random((256, 256), seed=1)}
    ids = {"ids": text(2)["ids"]}
    return graph_model(nodes, ids, ["shares"], constants, guise={"ids": ["batch", "length"]})


@contextmanager
def busy(model):
    """The model's one worker has a call that would take minutes."""
    endless = model.submit(eye(1024))
    try:
        yield endless
    finally:
        endless.cancel()


@pytest.mark.parametrize("threads", [1, 3])
def test_a_future_gives_what_run_gives(threads):
    model = load(small_models.dense(), threads)
    batches = [random((count, 3), seed=count) for count in (0, 1, 5, 3000, 1)]
    futures = [model.submit({"x": x}) for x in batches]
    for x, future in zip(batches, futures, strict=True):
        assert isinstance(future, Future)
        assert_close(future.result(LONG)["y"], dense_result(x))
        assert future.result()["y"].tobytes() == model.run({"x": x})["y"].tobytes()


def test_asyncio_awaits_it():
    model, batches = load(small_models.dense(), 2), [random((2, 3), seed=i) for i in range(50)]

    async def ask():
        return await asyncio.gather(*(asyncio.wrap_future(model.submit({"x": x})) for x in batches))

    for x, result in zip(batches, asyncio.run(ask()), strict=True):
        assert_close(result["y"], dense_result(x))


def test_a_mask_drops_padding():
    inputs = {"ids": np.int64([[3, 4, 5]]), "mask": np.float32([[1, 1, 0]])}
    rows = load(small_models.lookup()).submit(inputs, mask="mask").result(LONG)["rows"]
    assert_close(rows, np.stack([TABLE[3], TABLE[4], 0 * TABLE[5]])[None])


def test_the_inputs_may_change_once_it_returns():
    model, x = load(powers(), 1), eye(2)
    with busy(model):
        future = model.submit(x)
        x["x0"][:] = 0
    assert_close(future.result(LONG)["x4000"], eye(2)["x0"])


def test_the_model_lasts_until_its_calls_end():
    futures = [load(small_models.dense(), 2).submit({"x": small_models.X}) for _ in range(5)]
    for future in futures:
        assert_close(future.result(LONG)["y"], dense_result(small_models.X))


# ---- One caller touches no other ----


@pytest.mark.parametrize("bad", [{"ids": [[99]], "mask": [[1.0]]}, {"ids": [[1]]}])
def test_a_bad_call_fails_alone_and_as_run_would(bad):
    model = load(small_models.lookup(), 1)
    with pytest.raises(leat.Error) as wanted:
        model.run(bad)

    futures = [model.submit(bad if i % 7 == 3 else text(3, i)) for i in range(200)]
    for i, future in enumerate(futures):
        if i % 7 == 3:
            found = future.exception(LONG)
            assert (type(found), str(found)) == (wanted.type, str(wanted.value))
        else:
            assert_close(future.result(LONG)["rows"], TABLE[text(3, i)["ids"]])


def test_cancelling_stops_a_call_whether_it_runs_or_waits():
    model = load(powers(), 1)
    with busy(model) as endless:
        before, unwanted, after = (model.submit(eye(size)) for size in (2, 2, 3))
        assert unwanted.cancel()

    assert_close(before.result(LONG)["x4000"], eye(2)["x0"])
    assert_close(after.result(LONG)["x4000"], eye(3)["x0"])
    for future in (endless, unwanted):
        with pytest.raises(CancelledError):
            future.result(LONG)


def test_a_deadline_is_its_own_calls():
    model = load(powers(), 1)
    slow, quick = model.submit(eye(1024), timeout=0.05), model.submit(eye(2))
    assert isinstance(slow.exception(LONG), leat.TimedOutError)
    assert_close(quick.result(LONG)["x4000"], eye(2)["x0"])


def counting():
    """It takes as many turns as its input says, which no shape shows."""
    return onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        counting (int64 turns, float[1] x) => (float[1] y) {
            y = Loop(turns, "", x) <
                body = turn (int64 i, bool on, float[1] a) => (bool again, float[1] b) {
                    again = Identity(on)
                    b = Neg(a)
                }
            >
        }""")


@pytest.mark.parametrize("door", ["run", "submit", "map"])
def test_an_endless_loop_is_stopped_alone(door):
    model = load(counting())
    slow, quick = ({"turns": np.int64(n), "x": np.float32([1])} for n in (1 << 60, 2))
    call = {
        "run": model.run,
        "submit": lambda inputs, timeout: model.submit(inputs, timeout=timeout).result(),
        "map": lambda inputs, timeout: next(model.map([inputs], timeout=timeout)),
    }[door]

    with ThreadPoolExecutor(6) as callers:
        pairs = [
            (callers.submit(call, slow, timeout=0.05), callers.submit(call, quick, timeout=LONG))
            for _ in range(3)
        ]
    for stopped, ended in pairs:
        assert isinstance(stopped.exception(), leat.TimedOutError)
        assert ended.result()["y"] == 1


# ---- A full queue ----


def test_a_full_queue_holds_the_caller_until_there_is_room():
    model = load(powers(), 1)
    with ThreadPoolExecutor(1) as thread:
        with busy(model):
            waiting = [model.submit(eye(1)) for _ in range(CALLS_PER_WORKER - 1)]
            refused = model.submit(eye(1), timeout=0.02).exception(LONG)
            assert isinstance(refused, leat.TimedOutError) and "queue was full" in str(refused)
            held = thread.submit(model.submit, eye(1))
            assert not wait([held], 0.05).done
        waiting.append(held.result(LONG))
    assert all(future.result(LONG)["x4000"] == 1 for future in waiting)


def test_a_callback_may_submit_more_than_the_queue_holds():
    model, later = load(small_models.dense(), 1), queue.Queue()
    gate = load(powers(), 1).submit(eye(1024), timeout=0.05)

    def go_on(_):
        later.put([model.submit({"x": small_models.X}) for _ in range(3 * CALLS_PER_WORKER)])

    gate.add_done_callback(go_on)
    for future in later.get(timeout=LONG):
        assert_close(future.result(LONG)["y"], dense_result(small_models.X))


def test_a_callback_that_exits_stops_no_other_future():
    model = load(powers(), 1)
    with busy(model):
        model.submit(eye(2)).add_done_callback(sys.exit)
        later = model.submit(eye(3))
    assert later.result(LONG)["x4000"].sum() == 3


# ---- Processes ----


def test_an_exit_waits_for_calls(folder):
    onnx.save(powers(50), "powers.onnx")
    script = """
import leat, numpy
future = leat.load("powers.onnx").submit({"x0": numpy.eye(256, dtype="float32")[None]})
future.add_done_callback(lambda done: print(done.result()["x50"].sum()))
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (process.stdout, process.stderr, process.returncode) == ("256.0\n", "", 0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_child_of_a_fork_submits_for_itself():
    model = load(powers(), 1)
    with busy(model):
        waiting = model.submit(eye(2))
        if (child := os.fork()) == 0:
            try:
                os._exit(int(model.submit(eye(3)).result(LONG)["x4000"].sum()))
            finally:
                os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
    assert_close(waiting.result(LONG)["x4000"], eye(2)["x0"])


# ---- Company changes no result ----


@pytest.mark.parametrize("threads", [1, 2])
def test_concurrent_callers_get_the_bytes_of_a_lone_one(threads):
    model = load(layers(), threads)
    calls = [{"ids": text(1 + i % 9, i)["ids"]} for i in range(40)]
    wanted = [model.run(inputs)["shares"].tobytes() for inputs in calls]
    doors = [
        model.run,
        lambda inputs: model.submit(inputs).result(LONG),
        lambda inputs: next(model.map([{"ids": inputs["ids"][0]}])),
    ]
    start = threading.Barrier(12)

    def ask(caller):
        start.wait()
        return [doors[caller % 3](inputs)["shares"].tobytes() for inputs in calls]

    with ThreadPoolExecutor(start.parties) as callers:
        assert all(found == wanted for found in callers.map(ask, range(start.parties)))


def test_calls_that_share_a_slice_draw_their_own_random_numbers():
    x = {"x": np.zeros((1, 4096), np.float32)}
    model = load(graph_model([node("RandomNormalLike", "x", "y")], x, ["y"], guise="batch"))
    futures = [model.submit(x) for _ in range(200)]
    assert len({future.result(LONG)["y"].tobytes() for future in futures}) == len(futures)
