"""Values, bindings, overrides and ways to stop a run. Most scripts run on ONNX Runtime too."""

import gc
import pickle
import queue
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto

import leat
import small_models
from harness import assert_close, graph_model, node, random
from small_models import IDS, MASK, TABLE, X, dense_result
from test_interrupts import IDENTITY, eye, powers
from test_interrupts import press_in_next_run as press_in_next_run
from test_session import DENSE, LOOKUP, assert_same, classifier, containers

PATIENCE = 120  # seconds, after which a test that waits has failed


@pytest.fixture(params=[leat, onnxruntime], ids=lambda module: module.__name__)
def ort(request):
    return request.param


def session_of(ort, model, options=None):
    options = options or ort.SessionOptions()
    options.intra_op_num_threads = 2  # with fewer, ONNX Runtime has no run_async
    options.log_severity_level = 4
    contents = model if isinstance(model, bytes) else model.SerializeToString()
    return ort.InferenceSession(contents, options)


def address_of(array):
    return "cpu", 0, array.dtype.type, array.shape, array.ctypes.data


# ---- Values ----


@pytest.mark.parametrize("dtype", ["?", "b", "B", "h", "H", "i", "I", "l", "L", "e", "f", "d"])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_a_value_describes_itself_as_onnx_runtimes_does(dtype, shape):
    array = np.ones(shape, dtype)
    methods = [
        "shape",
        "data_type",
        "element_type",
        "data_ptr",
        "device_name",
        "tensor_size_in_bytes",
    ]
    methods += [
        "has_value",
        "is_tensor",
        "is_sparse_tensor",
        "is_tensor_sequence",
        "__dlpack_device__",
    ]
    ours, theirs = (ort.OrtValue.ortvalue_from_numpy(array) for ort in (leat, onnxruntime))
    for method in methods:
        assert getattr(ours, method)() == getattr(theirs, method)(), method

    for element_type in array.dtype.type, theirs.element_type():
        made = leat.OrtValue.ortvalue_from_shape_and_type(shape, element_type)
        np.testing.assert_array_equal(made.numpy(), 0 * array if dtype != "?" else ~array)
        assert made.data_type() == theirs.data_type()


def test_a_value_shares_memory(ort):
    array = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(array)
    lent = ort.OrtValue.from_dlpack(array), ort.OrtValue.from_dlpack(array.__dlpack__())
    views = [array, value.numpy(), np.asarray(value), *(each.numpy() for each in lent)]
    value.update_inplace(2 * X)
    for view in views:
        np.testing.assert_array_equal(view, 2 * X)

    lent[0].update_inplace(ort.OrtValue.ortvalue_from_numpy(3 * X))
    np.testing.assert_array_equal(array, 3 * X)
    np.testing.assert_array_equal(ort.OrtValue.ortvalue_from_numpy(X.T).numpy(), X.T)


def test_a_value_keeps_what_dlpack_lends_alive():
    value = leat.OrtValue.from_dlpack(np.arange(1 << 20))
    array = np.from_dlpack(value)
    del value
    gc.collect()
    np.testing.assert_array_equal(array, np.arange(1 << 20))


def test_values_in_feeds(ort):
    session = session_of(ort, LOOKUP)
    ids, mask = map(ort.OrtValue.ortvalue_from_numpy, (IDS, MASK))
    assert_same(session.run(None, {"ids": ids, "mask": MASK}), [TABLE[IDS], -MASK])
    for names, expected in (None, [TABLE[IDS], -MASK]), (["negated"], [-MASK]):
        values = session.run_with_ort_values(names, {"ids": ids, "mask": mask})
        assert_same([value.numpy() for value in values], expected)


def test_bfloat16_as_bits():
    x = X.astype(ml_dtypes.bfloat16)
    session = session_of(leat, graph_model([node("Neg", "x", "y")], {"x": x}, ["y"]))
    bits, y = x.view(np.uint16), np.zeros(x.shape, np.uint16)
    value = leat.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, TensorProto.BFLOAT16)
    assert value.data_type() == "tensor(bfloat16)"

    binding = session.io_binding()
    binding.bind_ortvalue_input("x", value)
    binding.bind_output("y", "cpu", 0, TensorProto.BFLOAT16, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(y, bits ^ 0x8000)


def test_values_that_are_no_tensors():
    def facts(ort):
        feed = {"X": ort.OrtValue.ortvalue_from_numpy(X)}
        _, rows = session_of(ort, classifier([3, 5, 3, 7, 5])).run_with_ort_values(None, feed)
        return rows.data_type(), rows.has_value(), rows.is_tensor(), rows.is_tensor_sequence()

    assert facts(leat) == facts(onnxruntime)

    session, x = session_of(leat, containers()), np.float64(X)
    feed = {"x0": [x, 2 * x], "x1": x, "x2": np.array(["é"])}
    binding = session.io_binding()
    for name, value in feed.items():
        binding.bind_cpu_input(name, value)
    binding.bind_output("y0")
    session.run_with_iobinding(binding)
    (sequence,) = binding.get_outputs()
    assert sequence.is_tensor_sequence() and sequence.data_type() == "seq(tensor(double))"
    assert_same(session.run(["y0"], feed | {"x0": sequence}), [feed["x0"]])
    with pytest.raises(RuntimeError, match="expected a tensor"):
        sequence.numpy()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda value: value.ortvalue_from_numpy([1.0]), "of type list"),
        (lambda value: value.ortvalue_from_numpy(X, "cuda"), "'cuda'"),
        (lambda value: value.ortvalue_from_numpy(np.complex64(X)), "complex64"),
        (lambda value: value.ortvalue_from_shape_and_type([-1], np.float32), "negative"),
        (lambda value: value.ortvalue_from_numpy(X.copy()).update_inplace(X[0]), "3 elements"),
        (lambda value: value.from_dlpack(X.copy().T), "dense"),
    ],
)
def test_wrong_values(call, words):
    with pytest.raises(RuntimeError):
        call(onnxruntime.OrtValue)
    with pytest.raises(RuntimeError, match=words) as caught:
        call(leat.OrtValue)
    assert isinstance(caught.value, leat.Error)


# ---- Bindings ----


def test_bound_addresses_are_read_and_written_by_each_run(ort):
    session = session_of(ort, LOOKUP)
    ids, negated = IDS.copy(), np.zeros_like(MASK)
    binding = ort.IOBinding(session)
    binding.bind_input("ids", *address_of(ids))
    binding.bind_cpu_input("mask", MASK)
    binding.bind_output("negated", *address_of(negated))
    binding.bind_output("rows")
    assert not binding.get_outputs()[1].has_value()

    session.run_with_iobinding(binding)
    first, (_, rows) = binding.copy_outputs_to_cpu(), binding.get_outputs()
    assert binding.get_outputs()[0].data_ptr() == negated.ctypes.data
    assert_same([negated, rows.numpy()], [-MASK, TABLE[IDS]])

    ids[:] = IDS[::-1]
    binding.synchronize_inputs()
    session.run_with_iobinding(binding, ort.RunOptions())
    binding.synchronize_outputs()
    assert_same([rows.numpy(), *first], [TABLE[ids], -MASK, TABLE[IDS]])

    binding.clear_binding_outputs()
    assert binding.get_outputs() == []
    binding.bind_output("rows")
    binding.clear_binding_inputs()
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)


def test_a_decoders_outputs_become_its_inputs(ort):
    nodes = [node("Concat", "past x", "present", axis=1)]
    shapes = {"past": ["batch", "length"], "x": ["batch", 3]}
    session = session_of(ort, graph_model(nodes, {"past": X, "x": X}, ["present"], guise=shapes))
    binding = session.io_binding()
    binding.bind_input("past", "cpu", 0, TensorProto.FLOAT, [len(X), 0], 0)
    for step in range(3):
        binding.bind_cpu_input("x", step * X)
        binding.bind_output("present")
        session.run_with_iobinding(binding)
        binding.bind_ortvalue_input("past", binding.get_outputs()[0])
    assert_same(binding.copy_outputs_to_cpu(), [np.hstack([0 * X, X, 2 * X])])


def test_an_output_without_a_buffer_may_change_its_shape():
    session = session_of(leat, DENSE)
    binding = session.io_binding()
    binding.bind_output("y")
    for x in X, X[:2], X[:0]:
        binding.bind_cpu_input("x", x)
        session.run_with_iobinding(binding)
        assert_same(binding.copy_outputs_to_cpu(), [dense_result(x)])


def mixer():
    """Each element of its outputs needs others of the input."""
    nodes = [node("Transpose", "x", "turned"), node("MatMul", "x x", "squared")]
    return session_of(leat, graph_model(nodes, {"x": random((40, 40))}, ["turned", "squared"]))


@pytest.mark.parametrize("offsets", [(0, 0, 1600), (0, 1600, 1), (800, 0, 1600), (0, 1600, 3200)])
def test_outputs_may_overlap_an_input(offsets):
    memory, session = random(4800), mixer()
    x, turned, squared = (memory[start : start + 1600].reshape(40, 40) for start in offsets)
    if offsets[2] == 1:
        turned = np.zeros_like(turned)
    expected = [x.T.copy(), x @ x]

    binding = session.io_binding()
    binding.bind_input("x", *address_of(x))
    binding.bind_output("turned", *address_of(turned))
    binding.bind_ortvalue_output("squared", leat.OrtValue.ortvalue_from_numpy(squared))
    session.run_with_iobinding(binding)
    assert_same([turned, squared], expected)


def test_of_outputs_in_one_place_the_last_bound_stays():
    x, y, session = random((40, 40)), np.zeros((40, 40), np.float32), mixer()
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    for name in "squared", "turned":
        binding.bind_output(name, *address_of(y))
    session.run_with_iobinding(binding)
    assert_close(y, x.T)


@pytest.mark.parametrize("offset", [0, 1])
def test_a_buffer_is_written_in_place_if_it_is_aligned(offset, monkeypatch):
    session, copies = session_of(leat, DENSE), []
    y = np.zeros(81, np.uint8)[offset : offset + 80].view(np.float32).reshape(5, 4)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y", *address_of(y))

    copy = np.copyto
    monkeypatch.setattr(np, "copyto", lambda *arrays: copies.append(copy(*arrays)))
    session.run_with_iobinding(binding)
    assert len(copies) == offset
    assert_close(y, dense_result(X))


def test_outputs_that_no_kernel_writes(ort):
    nodes = [
        node("Identity", "x", "same"),
        node("Neg", "w", "constant"),
        node("Shape", "x", "size"),
    ]
    nodes += [node("NonZero", "x", "places"), node("Less", "x w", "flags")]
    expected = {
        "same": X,
        "constant": -X[0],
        "size": np.int64(X.shape),
        "places": np.int64(np.nonzero(X)),
        "flags": X[0] > X,
    }
    session = session_of(ort, graph_model(nodes, {"x": X}, list(expected), {"w": X[0]}))
    buffers = {name: np.empty_like(value, order="C") for name, value in expected.items()}
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    for name, buffer in buffers.items():
        buffer.view(np.uint8)[:] = 0x7F
        binding.bind_output(name, *address_of(buffer))
    session.run_with_iobinding(binding)
    for name, buffer in buffers.items():
        assert buffer.tobytes() == expected[name].tobytes()


BUFFER = np.zeros(100, np.float32)


@pytest.mark.parametrize(
    ("bind", "words"),
    [
        (lambda b: b.bind_cpu_input("z", X), "no input 'z'; it has x"),
        (lambda b: b.bind_output("z"), "no output 'z'; it has y"),
        (lambda b: None, "no output is bound"),
        (
            lambda b: b.bind_output("y", *address_of(BUFFER[:12].reshape(3, 4))),
            r"expected .*\[5, 4",
        ),
        (lambda b: b.bind_output("y", "cpu", 0, np.int32, [5, 4], BUFFER.ctypes.data), "int32"),
        (lambda b: b.bind_output("y", *address_of(X[:3])), r"expected float32 \[5, 4"),
    ],
)
def test_wrong_bindings(bind, words):
    for ort in onnxruntime, leat:
        session = session_of(ort, DENSE)
        binding = session.io_binding()
        binding.bind_cpu_input("x", X)
        with pytest.raises(RuntimeError) as caught:
            bind(binding)
            session.run_with_iobinding(binding)
    assert isinstance(caught.value, leat.InvalidArgumentError)
    caught.match(words)


def test_bindings_that_would_harm_memory_are_refused():
    session, constant = session_of(leat, DENSE), np.broadcast_to(np.zeros((5, 4), "f"), (5, 4))
    binding = session.io_binding()
    for call, words in [
        (lambda: binding.bind_input("x", "cpu", 0, np.float32, [5, 3], 0), "address 0"),
        (lambda: binding.bind_input("x", "cpu", 0, np.float32, [1 << 62], 64), "address 64"),
        (lambda: binding.bind_input("x", "cpu", 0, object, [1], X.ctypes.data), "strings"),
        (lambda: binding.bind_input("x", "cuda", 0, np.float32, [5, 3], 64), "'cuda'"),
        (lambda: binding.bind_output("y", buffer_ptr=64), "no type and shape"),
        (lambda: binding.bind_ortvalue_output("y", constant), "expected an OrtValue"),
        (
            lambda: binding.bind_ortvalue_output("y", leat.OrtValue.ortvalue_from_numpy(constant)),
            "read-only",
        ),
        (lambda: session_of(leat, DENSE).run_with_iobinding(binding), "this session"),
    ]:
        with pytest.raises(leat.Error, match=words):
            call()


# ---- Callbacks, and stopping ----


def start(session, names, feed, options=None):
    """Gives a function that waits for the callback's arguments."""
    calls = queue.SimpleQueue()

    def callback(*arguments):
        calls.put((threading.get_ident(), *arguments))

    def wait():
        thread, outputs, user_data, message = calls.get(timeout=PATIENCE)
        assert thread != threading.get_ident() and user_data is calls
        return outputs, message

    session.run_async(names, feed, callback, calls, options)
    return wait


def test_run_async(ort):
    session, feed = session_of(ort, LOOKUP), {"ids": IDS, "mask": MASK}
    for _ in range(20):
        outputs, message = start(session, ["negated", "rows"], feed)()
        assert_same(outputs, [-MASK, TABLE[IDS]])
        assert message == ""

    for names, changes in (None, {"ids": IDS + 10}), (None, {"ids": IDS[0]}), (["z"], {}):
        wrong = feed | changes
        outputs, message = start(session, names, wrong)()
        assert outputs == [] and message
    with pytest.raises(ValueError, match="mask"):
        start(session, None, {"ids": IDS})


def test_run_async_gives_labels():
    session = session_of(leat, classifier(list("abaca")))
    assert_same(start(session, None, {"X": X})()[0], session.run(None, {"X": X}))


def test_terminate_refuses_runs_until_it_is_cleared(ort):
    session, options = session_of(ort, DENSE), ort.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    assert options.get_run_config_entry("memory.enable_memory_arena_shrinkage") == "cpu:0"
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y")

    assert options.terminate is False
    options.terminate = True
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.Fail, match="terminate flag"):
        session.run(None, {"x": X}, options)
    with pytest.raises(RuntimeError, match="terminate flag"):
        session.run_with_iobinding(binding, options)
    feed = {"x": X}
    assert "terminate flag" in start(session, None, feed, options)()[1]

    options.terminate = False
    assert_same(session.run(None, {"x": X}, options), [dense_result(X)])


@pytest.fixture(scope="module")
def endless():
    """With `eye(2048)` it would take hours."""
    return session_of(leat, powers(4000))


def terminate_once_running(options, run_count):
    while len(options._stoppers) < run_count:
        threading.Event().wait(0.01)
    threading.Event().wait(0.1)
    options.terminate = True


def test_terminate_stops_runs_in_progress(endless):
    options = leat.RunOptions()
    with ThreadPoolExecutor(2) as pool:
        wait = start(endless, None, eye(2048), options)
        other = pool.submit(endless.run, None, eye(2048), options)
        pool.submit(terminate_once_running, options, 3)
        with pytest.raises(leat.capi.onnxruntime_pybind11_state.Fail, match="terminate flag"):
            endless.run(None, eye(2048), options)

    assert isinstance(other.exception(), leat.CancelledError)
    assert "terminate flag" in wait()[1]
    assert not options._stoppers
    assert_same(endless.run(None, {"x0": IDENTITY}), [IDENTITY])


def test_ctrl_c_stops_a_run_that_has_options(endless, press_in_next_run):
    options = leat.RunOptions()
    press_in_next_run(signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        endless.run(None, eye(2048), options)
    assert_same(endless.run(None, {"x0": IDENTITY}, options), [IDENTITY])


def test_a_run_with_options_ends_as_usual_if_the_handler_raises_nothing(press_in_next_run):
    session, calls = session_of(leat, powers(50)), []
    press_in_next_run(lambda *_: calls.append(1))
    while not calls:
        assert_same(session.run(None, eye(256), leat.RunOptions()), [eye(256)["x0"]])


# ---- Overrides ----


def overridden(ort, overrides):
    nodes = [node("Relu", "x", "y"), node("Neg", "w", "z")]
    shapes = {"x": ["n", "c"], "w": ["n", None, 1]}
    model = graph_model(nodes, {"x": X, "w": X[..., None]}, ["y", "z"], guise=shapes)
    for port, axis, denotation in (0, 1, "DATA_CHANNEL"), (1, 1, "DATA_TIME"), (1, 2, "UNIT"):
        model.graph.input[port].type.tensor_type.shape.dim[axis].denotation = denotation

    options = ort.SessionOptions()
    for kind, name, size in overrides:
        getattr(options, f"add_free_dimension_override_by_{kind}")(name, size)
    return session_of(ort, model, options)


@pytest.mark.parametrize(
    "overrides",
    [
        [("name", "n", 5)],
        [("name", "n", 5), ("name", "n", 4), ("name", "unused", 1)],
        [("denotation", "data_channel", 3), ("name", "c", 3), ("denotation", "UNIT", 1)],
        [("denotation", "DATA_TIME", 3)],
    ],
)
def test_overrides(overrides):
    ours, theirs = (overridden(ort, overrides) for ort in (leat, onnxruntime))
    assert [port.shape for port in ours.get_inputs()] == [p.shape for p in theirs.get_inputs()]
    assert ours.get_outputs()[0].shape == theirs.get_outputs()[0].shape

    feed, smaller = ({"x": x, "w": x[..., None]} for x in (X, X[:4, :2]))
    assert_same(ours.run(None, feed), theirs.run(None, feed))
    for ort, session in (onnxruntime, theirs), (leat, pickle.loads(pickle.dumps(ours))):
        with pytest.raises(ort.capi.onnxruntime_pybind11_state.InvalidArgument) as caught:
            session.run(None, smaller)
    caught.match("as overridden")


@pytest.mark.parametrize(
    "overrides",
    [[("name", "c", 2), ("denotation", "DATA_CHANNEL", 3)], [("denotation", "UNIT", 2)]],
)
def test_overrides_that_conflict(ort, overrides):
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.InvalidArgument, match="override"):
        overridden(ort, overrides)


# ---- What libraries read ----


def test_private_attributes(ort, folder):
    (folder / "dense.onnx").write_bytes(small_models.dense().SerializeToString())
    session = ort.InferenceSession(folder / "dense.onnx", provider="a misspelt keyword")
    assert (session._model_path, session._model_bytes) == (str(folder / "dense.onnx"), None)
    assert session._sess_options is session.get_session_options()
    assert session._providers == ["CPUExecutionProvider"]
    assert [port.name for port in session._inputs_meta + session._outputs_meta] == ["x", "y"]

    session = ort.InferenceSession(DENSE)
    assert (session._model_path, session._model_bytes) == (None, DENSE)
    session.disable_fallback()
    assert not session._enable_fallback
    session.enable_fallback()
    assert session._enable_fallback
