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
    helper.set_model_props(model, {"names": "{0: 'cat'}", "stride": "3\0002", "": ""})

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


def session_with(ort, model, entries=None, level=None, **keywords):
    options = ort.SessionOptions()
    for key, value in (entries or {}).items():
        options.add_session_config_entry(key, value)
    if level:
        options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    return ort.InferenceSession(model.SerializeToString(), options, **keywords)


@pytest.mark.parametrize("value", [None, "0", "1"])
def test_denormals_are_kept_unless_the_entry_says_otherwise(value):
    x, w = np.full((4, 8), 1e-40, np.float32), np.eye(8, dtype=np.float32) * np.float32(1e30)
    model = graph_model([node("MatMul", "x w", "y")], {"x": x}, ["y"], {"w": w})
    entries = value and {"session.set_denormal_as_zero": value}
    (y,) = session_with(leat, model, entries).run(None, {"x": x})
    np.testing.assert_allclose(y, 0 if value == "1" else np.float64(x) @ w, rtol=1e-6)


def qdq_product():
    nodes = [
        node("QuantizeLinear", "x scale zero", "q"),
        node("DequantizeLinear", "q scale zero", "a"),
        node("DequantizeLinear", "w scale", "b"),
        node("MatMul", "a b", "y"),
    ]
    constants = {"w": random((3, 4), np.int8), "scale": np.float32(0.03), "zero": np.uint8(128)}
    return graph_model(nodes, {"x": X}, ["y"], constants)


@pytest.mark.parametrize(
    ("options", "is_fused"),
    [
        ({}, True),
        ({"level": "ORT_ENABLE_EXTENDED"}, True),
        ({"level": "ORT_ENABLE_BASIC"}, False),
        ({"level": "ORT_DISABLE_ALL"}, False),
        ({"entries": {"session.disable_quant_qdq": "1"}}, False),
        ({"entries": {"session.graph_optimization_level": "disable_all"}}, False),
        ({"entries": {"optimization.disable_specified_optimizers": "QDQS8ToU8Transformer"}}, False),
        ({"disabled_optimizers": ["QDQSelectorActionTransformer"]}, False),
    ],
)
def test_quantised_operators_are_fused_only_where_that_is_allowed(options, is_fused):
    ours = session_with(leat, qdq_product(), **options)
    assert ("IntegerDense" in ours.model.info()["operators"]["optimised"]) == is_fused
    theirs = session_with(onnxruntime, qdq_product(), level="ORT_DISABLE_ALL")
    assert_same(ours.run(None, {"x": X}), theirs.run(None, {"x": X}))


def test_without_optimisations_a_convolution_of_whole_numbers_is_exact():
    x, w = (np.float32(random(shape, np.int8)) for shape in [(1, 64, 28, 28), (64, 64, 3, 3)])
    model = graph_model([node("Conv", "x w", "y", pads=[1] * 4)], {"x": x}, ["y"], {"w": w})
    ours, theirs = (
        session_with(ort, model, level="ORT_DISABLE_ALL").run(None, {"x": x})[0]
        for ort in (leat, onnxruntime)
    )
    np.testing.assert_array_equal(ours, theirs)


def test_no_rounding_is_dropped_so_the_entries_that_keep_it_are_honoured():
    nodes = [
        node("QuantizeLinear", "x coarse", "q"),
        node("DequantizeLinear", "q coarse", "once"),
        node("QuantizeLinear", "once fine", "r"),
        node("DequantizeLinear", "r fine", "twice"),
        node("Cast", "x", "half", to=TensorProto.FLOAT16),
        node("Cast", "half", "whole", to=TensorProto.FLOAT),
    ]
    scales = {"coarse": np.float32(0.3), "fine": np.float32(0.07)}
    model = graph_model(nodes, {"x": X}, ["twice", "whole"], scales)
    entries = {
        "session.disable_double_qdq_remover": "1",
        "optimization.enable_cast_chain_elimination": "0",
    }
    ours, theirs = (session_with(ort, model, entries) for ort in (leat, onnxruntime))
    assert_same(ours.run(None, {"x": X}), theirs.run(None, {"x": X}))


def test_threads_as_an_entry():
    entries = {"session.intra_op_num_threads": "3"}
    assert session_with(leat, small_models.dense(), entries).model.threads == 3


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("optimization.enable_gelu_approximation", "1"),
        ("session.enable_quant_qdq_cleanup", "1"),
        ("session.model_external_initializers_file_folder_path", "weights"),
        ("session.qdq_matmulnbits_accuracy_level", "4"),
        ("mlas.enable_gemm_fastmath_arm64_bfloat16", "1"),
        ("mlas.qnbit.force_fp32", "1"),
        ("session.optimized_model_filepath", "a.onnx"),
        ("session.of_a_later_release", "0"),
        ("session.set_denormal_as_zero", "true"),
        ("session.set_denormal_as_zero", 1),
        ("session.graph_optimization_level", "none"),
        ("session.intra_op_num_threads", "many"),
    ],
)
def test_an_entry_that_is_not_honoured_is_refused(key, value):
    with pytest.raises(leat.Error, match=f"the entry '{key}' is {value!r}"):
        leat.SessionOptions().add_session_config_entry(key, value)


def test_other_ways_to_change_results_are_refused(monkeypatch):
    options = leat.SessionOptions()
    for call in (
        lambda: options.add_initializer("w", X),
        lambda: options.add_external_initializers(["w"], [X]),
        lambda: options.register_custom_ops_library("libortextensions.so"),
        lambda: leat.set_seed(7),
    ):
        with pytest.raises(leat.UnsupportedError):
            call()
    with pytest.raises(leat.ArgumentTypeError, match="expected a leat.RunOptions"):
        leat.InferenceSession(DENSE).run(None, {"x": X}, onnxruntime.RunOptions())

    model = small_models.dense()
    helper.set_model_props(model, {"ort_config": '{"session_options": {}}'})
    session_with(leat, model)
    monkeypatch.setenv("ORT_LOAD_CONFIG_FROM_MODEL", "1")
    with pytest.raises(leat.UnsupportedError, match="ort_config"):
        session_with(leat, model)


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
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
        ([onnxruntime.SessionOptions()], "onnxruntime.*expected a leat.SessionOptions"),
        ([leat.SessionOptions(graph_optimization_level=7)], "graph_optimization_level is 7"),
        ([None, ["CPUExecutionProvider"], [{"fast": "1"}]], "option 'fast'"),
        ([None, [("CPUExecutionProvider", {"fast": "1"})]], "option 'fast'"),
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
