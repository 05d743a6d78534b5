"""`Model.map` gives each record what the model gives for it alone; `run_files` streams files."""

import gc
import itertools
import json
import os
import signal
import sys
import threading
import time
import types
import weakref
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
import small_models
from harness import assert_close, graph_model, ints, load, node, random, run_oracle
from small_models import TABLE, W, X, dense_result
from test_batches import CONSTANTS, MIXED, SPLIT

WORKER_COUNTS = (1, 2, 3, 8)


@pytest.fixture(params=[1, 3])
def dense(request):
    return load(small_models.dense(), request.param)


def rows(count=None):
    """Records for `dense`, without end by default."""
    return ({"x": X[i % len(X)]} for i in itertools.islice(itertools.count(), count))


def outcomes(results):
    """Each result, or the exception in its place."""
    found = []
    while True:
        try:
            found.append(next(results))
        except StopIteration:
            return found
        except Exception as error:
            found.append(error)


def assert_maps_as_oracle(model, records, worker_counts=(1, 3)):
    expected = [run_oracle(model, record) for record in records]
    for threads in worker_counts:
        results = load(model, threads).map(records)
        for result, wanted in zip(results, expected, strict=True):
            for y, y_wanted in zip(result.values(), wanted, strict=True):
                assert_close(y, y_wanted)


def endless_model(threads=2):
    """For `ENDLESS_RECORD` it takes many seconds, in short steps."""
    nodes = [node("MatMul", f"x{i} x0", f"x{i + 1}") for i in range(4000)]
    shapes = {"x0": ["batch", "n", "n"]}
    return load(graph_model(nodes, ENDLESS_RECORD, ["x4000"], guise=shapes), threads)


ENDLESS_RECORD = {"x0": np.zeros((1, 768, 768), np.float32)}


@pytest.fixture
def interrupt_soon():
    """Gives a function that has Ctrl-C arrive a moment later."""
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_REAL, 0.05)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


# ---- Values ----


def test_results_come_in_order_and_have_a_batch_axis_if_their_records_did(dense):
    x = random((3000, 3))
    records = [row if i % 7 else row[None] for i, row in enumerate(x)] + [x[:4], x[:0]]
    results = dense.map({"x": record} for record in records)
    assert isinstance(results, leat.Map)
    for record, result in zip(records, results, strict=True):
        assert_close(result["y"], dense_result(record))


def test_no_records(dense):
    assert list(dense.map([])) == []
    assert_close(dense.run({"x": X[:0]})["y"], np.zeros((0, 4), np.float32))


def test_no_records_through_the_command(command):
    onnx.save(small_models.dense(), "dense.onnx")
    np.save("x.npy", X[:0])
    for flags in ([], ["--records"]):
        command("run", "dense.onnx", "x.npy", "-o", "y.npy", *flags)
        assert_close(np.load("y.npy"), np.zeros((0, 4), np.float32))


def test_ragged_records():
    nodes = [
        node("MatMul", "x w", "h"),
        node("Transpose", "h", "t", perm=[0, 2, 1]),
        node("MatMul", "h t", "scores"),
        node("Softmax", "scores", "shares"),
        node("MatMul", "shares x", "y"),
    ]
    lengths = np.random.default_rng(0).integers(1, 9, 150)
    records = [{"x": random((1, n, 3), seed=i)} for i, n in enumerate(lengths)]
    shapes = {"x": ["batch", "length", 3]}
    model = graph_model(nodes, records[0], ["y", "shares", "h"], {"w": W / 2}, guise=shapes)
    assert_maps_as_oracle(model, records, WORKER_COUNTS)


def test_records_without_elements():
    records = [{"ids": np.arange(n)[None], "mask": random((1, n))} for n in (0, 0, 2, 0, 3, 3)]
    assert_maps_as_oracle(small_models.lookup(), records)


def test_shapes_that_depend_on_data():
    nodes = [node("Relu", "x", "r"), node("NonZero", "r", "places"), node("Neg", "places", "y")]
    records = [{"x": random((1, 2 + i % 3), seed=i)} for i in range(60)]
    model = graph_model(nodes, records[0], ["y", "r"], guise={"x": ["batch", "length"]})
    assert_maps_as_oracle(model, records)


@pytest.mark.parametrize("name", [*MIXED, *SPLIT])
def test_each_record_is_alone_whether_or_not_batches_split(name):
    records = [{"x": random((1, 2, 5), seed=i)} for i in range(9)]
    model = graph_model((MIXED | SPLIT)[name], records[0], ["y"], CONSTANTS, guise="batch")
    assert_maps_as_oracle(model, records)


def test_a_batch_on_axis_1_and_an_input_without_one():
    inputs = {"state": random((2, 1, 3)), "scale": random(3)}
    shapes = {"state": [2, "batch", 3]}
    model = load(graph_model([node("Mul", "state scale", "y")], inputs, ["y"], guise=shapes), 2)
    records = [{"state": random((2, 3), seed=i), "scale": X[i % 5]} for i in range(20)]
    for record, result in zip(records, model.map(records), strict=True):
        assert_close(result["y"], record["state"] * record["scale"])


def test_an_output_that_is_an_input_or_a_constant():
    nodes = [node("Identity", "x", "y"), node("Neg", "w", "c")]
    model = graph_model(nodes, {"x": X}, ["y", "c", "x"], {"w": W}, guise="batch")
    assert_maps_as_oracle(model, [{"x": X[i : i + 1]} for i in range(5)])


def test_a_model_without_inputs():
    model = graph_model([node("Neg", "w", "y")], {}, ["y"], {"w": W})
    assert_maps_as_oracle(model, [{}] * 5)


def test_a_batch_that_is_fixed_at_1(command):
    x = random((5, 16, 4, 4))
    model = graph_model([node("Reshape", "x s", "y")], {"x": x[:1]}, ["y"], {"s": ints(1, 256)})
    results = load(model, 2).map({"x": record} for record in x)
    assert_close(np.stack([result["y"] for result in results]), x.reshape(5, 256))

    onnx.save(model, "fixed.onnx")
    np.save("x.npy", x)
    command("run", "fixed.onnx", "x.npy", "-o", "y.npy")
    assert_close(np.load("y.npy"), x.reshape(5, 256))


def test_a_text_graph_takes_records_of_any_types_and_ranks(folder):
    Path("sum.txt").write_text(
        "graph(%x):\n  %y = aten.add.Tensor(self=%x, other=%x)\n  return(%y)\n"
    )
    kinds = [(3, np.int8), ((2, 2), np.float64), ((), np.float32), ((1, 3), np.int16), (1, np.int8)]
    records = [random(*kinds[i // 3 % 5], seed=i) for i in range(90)]
    results = leat.load("sum.txt", threads=2).map({"x": x} for x in records)
    for x, result in zip(records, results, strict=True):
        assert_close(result["y"], x + x)


def test_a_map_sees_the_weights_that_it_began_with(dense):
    results = dense.map(rows(20000))
    first = next(results)
    dense.set_weights({"w": -W})
    dense.trim()
    found = np.stack([result["y"] for result in (first, *results)])
    assert_close(found, np.tile(dense_result(X), (4000, 1)))
    assert_close(next(dense.map(rows(1)))["y"], dense_result(-X[0]))


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_budget_refuses_only_the_record_that_cannot_fit(folder, threads, is_late):
    nodes = [node("Softmax", "x", "s"), node("LogSoftmax", "s", "y"), node("NonZero", "s", "z")]
    shapes = {"x": ["batch", "length"]}
    onnx.save(graph_model(nodes, {"x": X}, ["y", "z"][: 1 + is_late], guise=shapes), "m.onnx")
    lengths = [10, 8000, 8000, 1 << 19, 3, *[8000] * 20]
    records = [{"x": random(n, seed=i)} for i, n in enumerate(lengths)]

    expected = list(leat.load("m.onnx", threads).map(records))
    found = outcomes(leat.load("m.onnx", threads, "1M").map(records))
    assert isinstance(found[3], leat.OverBudgetError)
    assert str(found.pop(3)).startswith("record 3: the memory budget is")
    del expected[3]
    assert [y["y"].tobytes() for y in found] == [y["y"].tobytes() for y in expected]


# ---- Drawing records ----


def test_an_endless_iterable_is_drawn_on_the_calling_thread_a_bounded_way_ahead():
    table = random((2, 1 << 16))
    nodes = [node("Gather", "table id", "y")]
    model = load(graph_model(nodes, {"id": ints(0)}, ["y"], {"table": table}, guise="batch"), 2)
    drawers = []

    def records():
        for i in itertools.count():
            drawers.append(threading.get_ident())
            yield {"id": i % 2}

    for i, result in enumerate(itertools.islice(model.map(records()), 600)):
        assert result["y"][0] == table[i % 2, 0]
        assert (len(drawers) - i) * table[0].nbytes < 64 << 20
    assert set(drawers) == {threading.get_ident()}


def test_a_slow_iterable_does_not_hold_results_back(dense):
    def records():
        for record in rows(2000):
            time.sleep(0.005)
            yield record
        pytest.fail("no result came before the last record")

    assert_close(next(dense.map(records()))["y"], dense_result(X[0]))


def test_each_record_is_copied():
    buffer = np.zeros(1 << 16, np.float32)

    def records():
        for i in range(200):
            buffer[:] = i
            yield {"x": buffer}

    model = load(small_models.identity(buffer[None], "batch"), 2)
    for i, result in enumerate(model.map(records())):
        assert (result["y"] == i).all()
        buffer[:] = -1


def test_records_are_converted_as_for_run(dense):
    records = [{"x": X[0].tolist()}, types.MappingProxyType({"x": np.asfortranarray(X)[1]})]
    assert_close(np.stack([result["y"] for result in dense.map(records)]), dense_result(X[:2]))


# ---- Failures ----

BAD_RECORDS = [
    ({"x": X[0, :2]}, ValueError, 'input "x" has shape'),
    ({"x": np.float64(X[0])}, ValueError, 'input "x" is float64'),
    ({}, ValueError, 'input "x" is missing'),
    ({"z": X[0]}, ValueError, 'the model has no input "z"'),
    ({"x": ["a", "b"]}, TypeError, 'input "x" (list) has elements of type'),
    ({"x": [[1], [2, 3]]}, ValueError, 'input "x" is not a regular array'),
    ({3.5: X[0]}, ValueError, "3.5 cannot be the name"),
    (X[0], TypeError, "the inputs are of type ndarray"),
]


@pytest.mark.parametrize("step", [1, 2, 400])
def test_a_bad_record_raises_at_its_own_position_and_the_map_goes_on(dense, step):
    records = list(rows(len(BAD_RECORDS) * step))
    records[::step] = [record for record, _, _ in BAD_RECORDS]
    found = outcomes(dense.map(records))

    for i, (record, outcome) in enumerate(zip(records, found, strict=True)):
        if i % step:
            assert_close(outcome["y"], dense_result(record["x"]))
            continue
        _, kind, words = BAD_RECORDS[i // step]
        assert isinstance(outcome, leat.Error) and isinstance(outcome, kind)
        assert str(outcome).startswith(f"record {i}: {words}")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_record_that_fails_in_a_node_spares_its_neighbours(threads):
    ids = np.random.default_rng(0).integers(0, 11, (500, 2))
    model = load(small_models.lookup(), threads)
    found = outcomes(model.map({"ids": pair, "mask": X[0, :2]} for pair in ids))
    for i, (pair, outcome) in enumerate(zip(ids, found, strict=True)):
        if 10 in pair:
            assert str(outcome) == f'record {i}: node "rows" (Gather): index 10 is outside -10..9'
        else:
            assert_close(outcome["rows"], TABLE[pair])


def test_an_exception_from_the_iterable_comes_after_the_earlier_results(dense):
    def records():
        yield from rows(3)
        raise KeyError("mine")

    *results, error = outcomes(dense.map(records()))
    assert_close(np.stack([result["y"] for result in results]), dense_result(X[:3]))
    assert (type(error), error.args) == (KeyError, ("mine",))
    assert "record 3" in error.__notes__[0]


def test_an_iterable_that_goes_on_after_its_exception(dense):
    found = outcomes(dense.map(map(lambda i: {"x": X[i]}, [0, 9, 1, slice(None, None, 0), 2])))
    assert [type(each) for each in found] == [dict, IndexError, dict, ValueError, dict]
    assert "record 3" in found[3].__notes__[0]


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ({"records": {"x": X}}, TypeError, "expected an iterable with a mapping"),
        ({"records": 3}, TypeError, "expected an iterable"),
        ({"records": [], "mask": X}, TypeError, "expected the name of an input"),
        ({"records": [], "mask": "z"}, ValueError, 'no input "z"'),
        ({"records": [], "timeout": 0}, ValueError, "positive number"),
        ({"records": [], "timeout": float("nan")}, ValueError, "positive number"),
        ({"records": [], "timeout": "1"}, TypeError, "positive number"),
    ],
)
def test_wrong_arguments_raise_at_once(dense, arguments, kind, words):
    with pytest.raises(kind, match=words) as caught:
        dense.map(**arguments)
    assert isinstance(caught.value, leat.Error)


# ---- Stopping ----


@pytest.mark.parametrize(("kind", "count"), [(list, "| 9/9 ["), (itertools.chain, "9 records [")])
def test_a_progress_bar_counts_every_record_and_closes(dense, capsys, kind, count):
    records = [*rows(4), {}, *rows(4)]
    assert len(outcomes(dense.map(kind(records)))) == 9
    assert capsys.readouterr() == ("", "")

    results = dense.map(kind(records), progress=True)
    assert len(outcomes(results)) == 9
    last_line = capsys.readouterr().err.rpartition("\r")[2]
    assert count in last_line and last_line.endswith("\n")


def test_a_progress_bar_needs_tqdm(dense, monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(leat.UnsupportedError, match=r"leat\[progress\]"):
        dense.map([], progress=True)


def test_a_map_keeps_its_model_alive():
    results = load(small_models.dense(), 2).map(rows(5))
    gc.collect()
    assert len(list(results)) == 5


def test_a_closed_map_ends_and_lets_go_of_its_iterable(dense):
    records = rows()
    results, watched = dense.map(records), weakref.ref(records)
    del records
    next(results)
    results.close()
    results.close()
    assert (list(results), watched()) == ([], None)


def test_a_map_in_a_cycle_is_collected(dense):
    def records(box):
        yield from rows()

    box = []
    drawn = records(box)
    box.append(dense.map(drawn))
    next(box[0])
    watched = weakref.ref(drawn)
    del box, drawn
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize("misuse", [next, leat.Map.close])
@pytest.mark.parametrize("on_a_thread", [False, True])
def test_a_second_caller_is_refused(dense, misuse, on_a_thread):
    def attempt():
        with pytest.raises(leat.InvalidArgumentError, match="the map is in use"):
            misuse(results)
        attempts.append(True)

    def records():
        if on_a_thread:
            thread = threading.Thread(target=attempt)
            thread.start()
            thread.join()
        else:
            attempt()
        yield from rows(2)

    attempts, results = [], dense.map(records())
    assert (len(list(results)), attempts) == (2, [True])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_child_of_a_fork_needs_a_map_of_its_own(dense):
    results = dense.map(rows())
    next(results)
    if (child := os.fork()) == 0:
        status = 1
        try:
            pytest.raises(leat.InvalidArgumentError, next, results)
            results.close()
            status = len(list(dense.map(rows(9)))) != 9
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert_close(next(results)["y"], dense_result(X[1]))


@pytest.mark.parametrize("threads", [1, 2])
def test_timeouts_and_ctrl_c_stop_the_work_and_spoil_no_later_run(threads, interrupt_soon):
    model = endless_model(threads)
    with pytest.raises(leat.TimedOutError):
        model.run(ENDLESS_RECORD, timeout=0.01)

    results = model.map(itertools.repeat(ENDLESS_RECORD), timeout=0.01)
    with pytest.raises(TimeoutError):
        next(results)
    assert list(results) == []

    results = model.map([ENDLESS_RECORD] * 9)
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        next(results)
    del results

    identity = np.eye(2, dtype=np.float32)[None]
    assert_close(model.run({"x0": identity}, timeout=float("inf"))["x4000"], identity)


def test_a_map_goes_on_after_ctrl_c_in_its_iterable(dense):
    def make(i):
        if i is None:
            raise KeyboardInterrupt
        return {"x": X[i]}

    results = dense.map(map(make, [None, 0, 1]))
    pytest.raises(KeyboardInterrupt, next, results)
    assert_close(np.stack([result["y"] for result in results]), dense_result(X[:2]))


# ---- Files ----


@pytest.mark.parametrize("inputs", ["x.npy", [Path("x.npy")], ["x=x.npy"], {"x": Path("x.npy")}])
def test_run_files(dense, folder, inputs):
    np.save("x.npy", X)
    summary = dense.run_files(inputs, folder / "y.npy")
    assert_close(np.load("y.npy"), dense_result(X))
    assert (summary.records, summary.failed, summary.resumed) == (5, 0, 0)
    assert summary.limit in ("computing", "input", "output")
    pytest.raises(AttributeError, setattr, summary, "records", 0)


def test_the_options_of_run_files(dense, folder):
    lines = [{"id": i, "x": X[0, : 2 if i in (4, 5) else 3].tolist()} for i in range(8)]
    Path("in.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    with pytest.raises(leat.Error, match="record 4"):
        dense.run_files("in.jsonl", "out.jsonl")
    with pytest.raises(leat.Error, match="past the limit"):
        dense.run_files("in.jsonl", "out.jsonl", keep_going=True, max_failures=1)
    pytest.raises(FileNotFoundError, dense.run_files, "absent.npy", "y.npy")
    pytest.raises(ValueError, dense.run_files, "in.jsonl", "y.npy", shard=(2, 2))
    pytest.raises(TypeError, dense.run_files, "in.jsonl", "y.npy", shard="0/2")

    summary = dense.run_files(
        "in.jsonl", "out.jsonl", keep="id", keep_going=True, shard=(1, 2), manifest="run.json"
    )
    assert (summary.records, summary.failed) == (4, 2)
    assert json.loads(Path("out.jsonl").read_text().splitlines()[-1])["id"] == 7
    assert json.loads(Path("run.json").read_text())


def test_ctrl_c_in_run_files_leaves_a_checkpoint(folder):
    def attempt(**options):
        return model.run_files("in.jsonl", "out.jsonl", **options)

    def interrupt_once_written():
        while not has_ended.wait(0.01):
            if any(path.stat().st_size for path in folder.glob("out.*/spool*")):
                return signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    lines = ['{"x0": [[1]]}'] * 40 + [json.dumps({"x0": [[0] * 768] * 768})]
    Path("in.jsonl").write_text("\n".join(lines) + "\n")
    model, has_ended = endless_model(), threading.Event()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=interrupt_once_written)
    try:
        with pytest.raises(KeyboardInterrupt):
            thread.start()
            attempt()
    finally:
        has_ended.set()
        thread.join()
        signal.signal(signal.SIGINT, before)

    assert not Path("out.jsonl").exists()
    assert list(folder.glob("out.*/checkpoint*"))
    pytest.raises(leat.TimedOutError, attempt, resume=True, timeout=0.05)


@pytest.mark.parametrize("memory", [None, "64K", "1M"])
def test_a_record_of_many_rows_is_cut_whatever_comes_before_it(memory):
    ids = np.arange(400_000).reshape(-1, 10) % len(TABLE)
    bad = ids.copy()
    bad[30_002, 0] = len(TABLE)
    records = [{"ids": x, "mask": np.ones(x.shape, np.float32)} for x in (ids[:1], ids, bad)]
    results = load(small_models.lookup(), 3, memory=memory).map(records)

    assert_close(next(results)["rows"], TABLE[ids[:1]])
    assert_close(next(results)["rows"], TABLE[ids])
    with pytest.raises(leat.InvalidArgumentError, match='^record 2: node "rows"'):
        next(results)
