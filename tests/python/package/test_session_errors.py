"""Whatever catches an error of ONNX Runtime's catches Leat's in the same situation."""

import builtins
import pickle

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

import leat
from small_models import X

TYPES = leat.capi.onnxruntime_pybind11_state


def model(body, inputs="float[n, 3] x"):
    text = f'<ir_version: 8, opset_import: ["": 18, "acme": 1]> g ({inputs}) => (y) {{ {body} }}'
    return onnx.parser.parse_model(text).SerializeToString()


def assert_caught_alike(script, own_type):
    with pytest.raises(Exception) as theirs:  # noqa: B017
        script(onnxruntime)
    name = theirs.type.__name__
    with pytest.raises(getattr(TYPES, name, None) or getattr(builtins, name)) as ours:
        script(leat)

    for error in ours.value, pickle.loads(pickle.dumps(ours.value)):
        assert isinstance(error, own_type) and type(error) is ours.type
        assert str(error) == str(ours.value) != ""


def test_every_type_is_there():
    theirs = vars(onnxruntime.capi.onnxruntime_pybind11_state).values()
    names = [
        kind.__name__ for kind in theirs if isinstance(kind, type) and issubclass(kind, Exception)
    ]
    assert sorted(names) == TYPES.__all__


def without_its_data():
    proto = onnx.load_from_string(model("y = Add(x, w)"))
    proto.graph.initializer.append(onnx.numpy_helper.from_array(X[0], "w"))
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], "absent")
    proto.graph.initializer[0].ClearField("raw_data")
    return proto.SerializeToString()


@pytest.mark.parametrize(
    ("contents", "own_type"),
    [
        (None, leat.NotFoundError),
        (without_its_data(), leat.NotFoundError),
        (b"", leat.MalformedError),
        (b"\x01 is no model", leat.MalformedError),
        (model("y = Relu(x)")[:30], leat.MalformedError),
        (model("y = Relu(z)"), leat.MalformedError),
        (model("y = Add(x)"), leat.MalformedError),
        (model("z = Relu(y) y = Relu(z)"), leat.MalformedError),
        (model("y = Mill(x)"), leat.UnsupportedError),
        (model("y = acme.Mill(x)"), leat.UnsupportedError),
        (model("y = Relu <speed = 1> (x)"), leat.UnsupportedError),
        (model("y = Tan(x)", "complex64[n] x"), leat.UnsupportedError),
        (model("z = Cast <to = 7> (x) y = Add(x, z)"), leat.InvalidArgumentError),
        (model("y = Softmax <axis = 5> (x)"), leat.InvalidArgumentError),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_loading(contents, own_type, folder):
    if contents is not None:
        (folder / "model.onnx").write_bytes(contents)
    assert_caught_alike(lambda ort: ort.InferenceSession("model.onnx"), own_type)


@pytest.mark.parametrize(
    ("source", "own_type"), [(3, leat.ArgumentTypeError), (b"", leat.MalformedError)]
)
def test_what_is_no_model(source, own_type):
    assert_caught_alike(lambda ort: ort.InferenceSession(source), own_type)


@pytest.mark.parametrize(
    ("names", "feed", "own_type"),
    [
        (None, {}, leat.InvalidArgumentError),
        (None, {"x": X, "z": X}, leat.InvalidArgumentError),
        (None, {"x": np.float64(X)}, leat.InvalidArgumentError),
        (None, {"x": X[0]}, leat.InvalidArgumentError),
        (None, {"x": X.T}, leat.InvalidArgumentError),
        (["z"], {"x": X}, leat.InvalidArgumentError),
        ("y", {"x": X}, leat.ArgumentTypeError),
        (None, {"x": object()}, leat.ArgumentTypeError),
        (None, {"x": None}, leat.ArgumentTypeError),
        (None, {"x": np.array(["a"])}, leat.InvalidArgumentError | leat.ArgumentTypeError),
    ],
)
def test_wrong_feeds(names, feed, own_type):
    contents = model("y = Relu(x)")
    assert_caught_alike(lambda ort: ort.InferenceSession(contents).run(names, feed), own_type)


@pytest.mark.parametrize(
    ("body", "numbers", "own_type"),
    [
        ("y = Gather(x, i)", [7], leat.InvalidArgumentError),
        ("y = Reshape(x, i)", [7], leat.InvalidArgumentError),
        ("y = Expand(x, i)", [7], leat.InvalidArgumentError),
        ("z = Cast <to = 1> (i) y = MatMul(x, z)", [7, 7], leat.InvalidArgumentError),
        ("y = ConstantOfShape(i)", [1 << 50], leat.UnsupportedError),
        ("y = ConstantOfShape(i)", [1 << 45], leat.OutOfMemoryError),
    ],
)
def test_nodes_that_fail(body, numbers, own_type):
    contents, feed = model(body, "float[n, m] x, int64[k] i"), {"x": X, "i": np.int64(numbers)}
    assert_caught_alike(lambda ort: ort.InferenceSession(contents).run(None, feed), own_type)


def test_a_value_that_is_too_large():
    def script(ort):
        ort.OrtValue.ortvalue_from_shape_and_type([1 << 50], np.float32)

    assert_caught_alike(script, leat.OutOfMemoryError)


def test_entries_that_are_absent():
    for script in (
        lambda ort: ort.RunOptions().get_run_config_entry("a"),
        lambda ort: ort.SessionOptions().get_session_config_entry("a"),
    ):
        assert_caught_alike(script, leat.InvalidArgumentError)


def test_an_error_has_no_type_that_would_mislead():
    """Callers try another provider after the first, and fetch the model after the second."""
    for script in (
        lambda: leat.InferenceSession(model("y = Mill(x)")),
        lambda: leat.InferenceSession(model("y = Relu(x)")).run(None, {"x": X[0]}),
    ):
        with pytest.raises(leat.Error) as caught:
            script()
        assert not isinstance(caught.value, TYPES.EPFail | TYPES.NoSuchFile)
