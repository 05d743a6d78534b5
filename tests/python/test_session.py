"""`leat.InferenceSession` against ONNX Runtime's: each script runs with both modules."""

import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
import skl2onnx
from onnx import TensorProto, helper
from sklearn.linear_model import LogisticRegression

import leat
import small_models
from conftest import ROOT
from harness import assert_close, graph_model, node, random
from small_models import IDS, MASK, X, dense_result

DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
DENSE = small_models.dense().SerializeToString()
LOOKUP = small_models.lookup().SerializeToString()


def classifier(labels):
    model = LogisticRegression().fit(X, labels)
    return skl2onnx.to_onnx(model, X[:1]).SerializeToString()


def containers():
    model = graph_model([], {}, [])
    floats = helper.make_tensor_type_proto(TensorProto.DOUBLE, [None, 3])
    texts = helper.make_tensor_type_proto(TensorProto.STRING, ["n"])
    kinds = [
        helper.make_sequence_type_proto(floats),
        helper.make_optional_type_proto(floats),
        texts,
    ]
    for i, kind in enumerate(kinds):
        model.graph.node.append(node("Identity", f"x{i}", f"y{i}"))
        model.graph.input.append(helper.make_value_info(f"x{i}", kind))
        model.graph.output.append(helper.make_value_info(f"y{i}", kind))
    model.graph.node[1].op_type = "OptionalGetElement"
    model.graph.output[1].type.CopyFrom(floats)
    return model.SerializeToString()


CASES = {
    "path": lambda: (DIGITS, {"images": random((3, 1, 8, 8))}),
    "no declared outputs": lambda: (LOOKUP, {"ids": IDS, "mask": MASK}),
    "lists": lambda: (DENSE, {"x": X.tolist()}),
    "numbered classes": lambda: (classifier([3, 5, 3, 7, 5]), {"X": X}),
    "named classes": lambda: (classifier(list("abaca")), {"X": X}),
    "containers": lambda: (
        containers(),
        {"x0": [np.float64(X)] * 2, "x1": np.float64(X), "x2": np.array(["é", ""], object)},
    ),
}


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, dict):
        assert found == pytest.approx(expected, abs=1e-5)
    elif expected.dtype == object:
        assert found.tolist() == expected.tolist()
    else:
        assert_close(found, expected)


@pytest.mark.parametrize("case", CASES)
def test_ports_and_results(case):
    source, feed = CASES[case]()
    ours, theirs = (ort.InferenceSession(source) for ort in (leat, onnxruntime))
    for method in "get_inputs", "get_outputs", "get_overridable_initializers":
        found, expected = (
            [(port.name, port.type, port.shape) for port in getattr(session, method)()]
            for session in (ours, theirs)
        )
        assert found == expected

    names = [port.name for port in theirs.get_outputs()]
    for chosen in None, [], names[::-1], names[-1:]:
        assert_same(ours.run(chosen, feed), theirs.run(chosen, feed))


@pytest.mark.parametrize("version", [None, 3, -2])
def test_metadata(version):
    model = small_models.dense()
    model.producer_name, model.domain, model.doc_string = "mill", "org.acme", "Moulin à eau"
    model.graph.doc_string = "a graph" * 50
    if version is not None:
        model.model_version = version
    helper.set_model_props(model, {"names": "{0: 'cat'}", "stride": "32"})

    contents = model.SerializeToString()
    ours, theirs = (ort.InferenceSession(contents).get_modelmeta() for ort in (leat, onnxruntime))
    assert vars(ours) == {name: getattr(theirs, name) for name in vars(ours)}


def usual_script(ort):
    ort.set_default_logger_severity(2)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 3
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")

    assert "CPUExecutionProvider" in ort.get_available_providers()
    session = ort.InferenceSession(
        path_or_bytes=DENSE,
        sess_options=options,
        providers=["CPUExecutionProvider"],
        provider_options=[{}],
    )
    (y,) = session.run(output_names=["y"], input_feed={"x": X}, run_options=ort.RunOptions())
    assert_close(y, dense_result(X))

    entry = session.get_session_options().get_session_config_entry(
        "session.intra_op.allow_spinning"
    )
    return session, [
        entry,
        ort.get_device(),
        session.get_providers(),
        session.get_provider_options(),
    ]


def test_a_usual_script():
    session, facts = usual_script(leat)
    assert facts == usual_script(onnxruntime)[1]
    assert session.model.threads == 3
    assert repr(session).startswith("<leat.InferenceSession of ")
    assert_close(pickle.loads(pickle.dumps(session)).run(None, {"x": X})[0], dense_result(X))


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode"])
def test_enumerations(name):
    theirs = getattr(onnxruntime, name).__members__
    assert getattr(leat, name).__members__ == {key: int(value) for key, value in theirs.items()}


def test_an_absent_provider_is_a_warning():
    providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
    with pytest.warns(UserWarning, match="CUDAExecutionProvider is not available") as caught:
        session = leat.InferenceSession(DENSE, providers=providers)
    assert caught[0].filename == __file__
    assert session.get_providers() == ["CPUExecutionProvider"]


def test_a_pack(folder):
    onnx.save(small_models.dense(), "dense.onnx")
    leat.load("dense.onnx").pack("dense.leat")
    session = leat.InferenceSession("dense.leat")
    assert session.get_inputs() == [leat.NodeArg("x", "tensor(float)", ["batch", 3])]
    assert session.get_modelmeta() == leat.ModelMetadata()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([["CPUExecutionProvider"]], "sess_options is of type list"),
        ([leat.SessionOptions(optimized_model_filepath="a.onnx")], "model.pack"),
        ([leat.SessionOptions(enable_profiling=True)], "leat bench"),
        ([None, "CPUExecutionProvider"], "expected a list"),
        ([None, ["CPUExecutionProvider"], [{}, {}]], "2 provider_options"),
    ],
)
def test_wrong_arguments(arguments, words):
    with pytest.raises(leat.Error, match=words):
        leat.InferenceSession(DENSE, *arguments)


@pytest.mark.parametrize(
    ("names", "feed", "words"),
    [(["z"], {"x": X}, "no output 'z'; it has y"), ("y", {"x": X}, "a list"), (None, {}, '"x"')],
)
def test_wrong_runs(names, feed, words):
    with pytest.raises(leat.Error, match=words):
        leat.InferenceSession(DENSE).run(names, feed)
