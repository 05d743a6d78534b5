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

CALLS_PER_WORKER = 256  # docs/reference/limits.md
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


def a_loop():
    return counting(), *({"turns": np.int64(n), "x": np.float32([1])} for n in (1 << 60, 2))


def wide_windows(count=4000):
    """Their work is far more than the bytes by which it is estimated."""
    window = {"kernel_shape": [301, 301], "pads": [150] * 4}
    nodes = [node("AveragePool", f"x{i}", f"x{i + 1}", **window) for i in range(count)]
    slow, quick = ({"x0": np.ones((1, 1, size, size), np.float32)} for size in (50, 1))
    shapes = {"x0": ["batch", 1, "height", "width"]}
    return graph_model(nodes, quick, [f"x{count}"], guise=shapes), slow, quick


@pytest.mark.parametrize("door", ["run", "submit", "map"])
@pytest.mark.parametrize("case", [a_loop, wide_windows])
def test_a_call_that_looks_small_and_takes_long_is_stopped_alone(case, door):
    graph, slow, quick = case()
    model = load(graph)
    call = {
        "run": model.run,
        "submit": lambda inputs, timeout: model.submit(inputs, timeout=timeout).result(),
        "map": lambda inputs, timeout: next(model.map([inputs], timeout=timeout)),
    }[door]

    with ThreadPoolExecutor(5) as callers:
        wait([callers.submit(call, slow, timeout=0.1)], 0.02)  # the rest come while it runs
        ended = [callers.submit(call, quick, timeout=LONG / 4) for _ in range(2)]
        stopped = callers.submit(call, slow, timeout=0.2)
        ended.append(callers.submit(call, quick, timeout=LONG / 4))

    assert isinstance(stopped.exception(), leat.TimedOutError)
    for each in ended:
        assert [y.item() for y in each.result().values()] == [1]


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


@pytest.mark.parametrize("kind", [SystemExit, KeyboardInterrupt, asyncio.CancelledError])
def test_a_callback_that_raises_stops_no_other_future(kind, caplog):
    def fail(_):
        raise kind

    model = load(powers(), 1)
    with busy(model):
        model.submit(eye(2)).add_done_callback(fail)
        later = model.submit(eye(3))
    assert later.result(LONG)["x4000"].sum() == 3
    assert kind.__name__ in caplog.text


def test_results_that_a_slow_callback_holds_up_push_back():
    x = {"x": np.zeros((1, 1 << 20), np.float32)}
    model, gate = load(small_models.identity(x["x"])), threading.Barrier(2, timeout=LONG)
    with busy(slow := load(powers())):
        slow.submit(eye(1)).add_done_callback(lambda _: (gate.wait(), gate.wait()))
    gate.wait()
    try:
        futures = [model.submit(x, timeout=0.05) for _ in range(48)]
    finally:
        gate.wait()
    assert "queue was full" in str(futures[-1].exception(LONG))
    assert model.submit(x).result(LONG)["y"].shape == x["x"].shape


def test_a_call_larger_than_the_queue_gets_in_beside_others():
    x = {"x0": np.ones((10 << 20, 1, 1), np.float32)}
    model = load(powers(), 1)
    with busy(model):
        large = model.submit(x, timeout=LONG)
        assert not large.done() and large.cancel()


# ---- Processes ----


def run_script(steps, script):
    onnx.save(powers(steps), "powers.onnx")
    start = """
import leat, numpy, threading
model = leat.load("powers.onnx")
eye = lambda size: {"x0": numpy.eye(size, dtype="float32")[None]}
"""
    command = [sys.executable, "-c", start + script]
    return subprocess.run(command, capture_output=True, text=True, timeout=LONG)


def test_an_exit_waits_for_calls(folder):
    script = 'model.submit(eye(256)).add_done_callback(lambda f: print(f.result()["x50"].sum()))'
    process = run_script(50, script)
    assert (process.stdout, process.stderr, process.returncode) == ("256.0\n", "", 0)


def test_an_exit_does_not_wait_for_a_daemon_that_goes_on_submitting(folder):
    script = """
has_begun = threading.Event()
def go_on():
    while model.submit(eye(64)):
        has_begun.set()
threading.Thread(target=go_on, daemon=True).start()
has_begun.wait()
"""
    process = run_script(50, script)
    assert (process.stderr, process.returncode) == ("", 0)


def test_an_exit_after_ctrl_c_stops_calls(folder):
    script = """
model.submit(eye(2048)).add_done_callback(lambda future: print(future.cancelled()))
raise KeyboardInterrupt
"""
    assert run_script(20_000, script).stdout == "True\n"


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
