"""ONNX files as they are found: what Leat reads, and what it says of the rest."""

import hashlib
import io
import json
import os
import pickle
import warnings
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store
from onnx import TensorProto, helper, numpy_helper

import harness
import leat
from harness import node, node_model, random

FLOAT = TensorProto.FLOAT
X = random((2, 3))


def info(name, shape=(2, 3), dtype=FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def model_of(nodes, initializers=(), inputs=None, outputs=("y",), opsets=None, **graph_fields):
    """By default it has one input, x, which is float32 [2, 3]."""
    outputs = [helper.make_empty_tensor_value_info(y) if isinstance(y, str) else y for y in outputs]
    inputs = [info("x")] if inputs is None else inputs
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers, **graph_fields)
    imports = [helper.make_opsetid(*pair) for pair in (opsets or {"": harness.OPSET}).items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def relu(**options):
    return model_of([node("Relu", "x", "y")], **options)


def holding(tensor):
    """A model whose output is the tensor, which is named w."""
    return model_of([node("Identity", "w", "y")], [tensor], inputs=[])


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(model):
    """`model` is a ModelProto, which is written as it is, or the bytes of a file."""
    Path("model.onnx").unlink(missing_ok=True)  # overwriting would wait for the disk
    Path("model.onnx").write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return leat.load("model.onnx", threads=1)


def assert_gives(model, expected, **inputs):
    np.testing.assert_array_equal(load(model).run(inputs)["y"], expected, strict=True)


def assert_refused(model, kind, *words):
    with pytest.raises(kind) as caught:
        load(model)
    message = str(caught.value)
    assert isinstance(caught.value, leat.Error)
    assert message.startswith('"model.onnx": ')
    assert "\n" not in message
    for word in words:
        assert word in message
    return message


# ---- Tensors ----


def extremes(dtype):
    if dtype in harness.INTEGERS:
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)
    return np.array([-np.inf, 0, 1.5, -3]).astype(dtype)


@pytest.mark.parametrize("dtype", harness.DTYPES, ids=str)
@pytest.mark.parametrize("raw", [True, False])
def test_elements(dtype, raw):
    shapes = [(), (0, 3), (100, 90)]  # the last is too large to be read at once
    for w in [extremes(dtype), *(random(shape, dtype) for shape in shapes)]:
        code = helper.np_dtype_to_tensor_dtype(dtype)
        tensor = helper.make_tensor("w", code, w.shape, w.tobytes() if raw else w.ravel(), raw=raw)
        assert raw or not tensor.raw_data
        assert_gives(holding(tensor), w)


def delimited(number, body):
    assert len(body) < 128
    return bytes([number << 3 | 2, len(body)]) + body


def test_numbers_may_be_packed_in_pieces_or_not_at_all():
    w = np.array([1, 2, 3, 4], np.float32)
    tensor = TensorProto(name="w", data_type=FLOAT).SerializeToString() + delimited(1, b"\2\2")
    tensor += (
        delimited(4, w[:2].tobytes()) + b"\x25" + w[2].tobytes() + delimited(4, w[3].tobytes())
    )

    model = model_of([node("Identity", "w", "y")], inputs=[])
    graph = model.graph.SerializeToString() + delimited(5, tensor)
    model.ClearField("graph")
    assert_gives(model.SerializeToString() + delimited(7, graph), w.reshape(2, 2))


@pytest.mark.parametrize(("op", "shape"), [("Neg", None), ("Squeeze", ["rows", "columns"])])
def test_an_output_whose_type_shows_late_must_be_as_declared(op, shape):
    x = random((2, 3))
    model = model_of([node(op, "x", "y")], inputs=[info("x", shape)])
    model.graph.output[0].CopyFrom(info("y", None))
    assert load(model).run({"x": x})["y"].dtype == np.float32

    model.graph.output[0].CopyFrom(info("y", None, TensorProto.DOUBLE))
    for run in load(model).run, lambda inputs: list(load(model).map([inputs])):
        with pytest.raises(leat.MalformedError, match="as float64, but the graph gives float32"):
            run({"x": x})


def test_any_byte_but_zero_is_true():
    tensor = TensorProto(name="w", data_type=TensorProto.BOOL, dims=[3], raw_data=b"\0\1\xf0")
    assert load(holding(tensor)).run({})["y"].tobytes() == b"\0\1\1"


@pytest.mark.parametrize(
    ("fields", "kind", "words"),
    [
        ({"dims": [3], "raw_data": bytes(8)}, ValueError, "8 bytes of data; expected 12"),
        ({"dims": [1], "float_data": [1, 2]}, ValueError, "8 bytes of data; expected 4"),
        ({"dims": [2**40]}, ValueError, f"0 elements; expected {2**40}"),
        ({"dims": [2], "int64_data": [1], "data_type": 7}, ValueError, "1 elements; expected 2"),
        ({"dims": [-1], "float_data": [1]}, ValueError, "negative"),
        ({"dims": [2**62, 4]}, NotImplementedError, "past the limit"),
        ({"dims": [1] * 9, "float_data": [1]}, NotImplementedError, "rank 9"),
        ({"data_type": 0}, ValueError, "no element type"),
        ({"data_type": TensorProto.STRING}, ValueError, "0 elements; expected 1 for string"),
        ({"data_type": TensorProto.INT2}, NotImplementedError, "int2"),
        ({"data_type": 99}, NotImplementedError, "type 99"),
        ({"segment": {"end": 1}}, NotImplementedError, "segment"),
    ],
)
def test_bad_tensor(fields, kind, words):
    tensor = TensorProto(**{"name": "w", "data_type": FLOAT, **fields})
    assert_refused(holding(tensor), kind, 'tensor "w"', words)


def sparse_tensor():
    values, indices = np.ones(1, np.float32), harness.ints(2)
    return helper.make_sparse_tensor(
        numpy_helper.from_array(values, "w"), numpy_helper.from_array(indices), [4]
    )


def test_sparse_initializer():
    model = relu(sparse_initializer=[sparse_tensor()])
    assert_refused(model, NotImplementedError, 'tensor "w"', "sparse")


@pytest.mark.parametrize(
    ("attribute", "value", "dtype"),
    [
        ("value", X, np.float32),
        ("value_int", -5, np.int64),
        ("value_ints", [4, -(2**60)], np.int64),
        ("value_ints", [], np.int64),
        ("value_float", 0.25, np.float32),
        ("value_floats", [0.5, -2.0], np.float32),
    ],
)
def test_constant_node(attribute, value, dtype):
    model = model_of([node("Constant", "", "y", **{attribute: value})], inputs=[])
    assert_gives(model, np.array(value, dtype))


@pytest.mark.parametrize(
    ("attributes", "kind", "words"),
    [
        ({"value_string": b"a\0"}, NotImplementedError, "value_string"),
        ({"sparse_value": sparse_tensor()}, NotImplementedError, "sparse_value"),
        ({}, ValueError, "0 attributes"),
        ({"value_int": 1, "value_float": 1.0}, ValueError, "2 attributes"),
    ],
)
def test_bad_constant_node(attributes, kind, words):
    model = model_of([node("Constant", "", "y", **attributes)])
    assert_refused(model, kind, 'constant "y"', words)


# ---- External data ----


def external(name="w", **entries):
    tensor = TensorProto(name=name, data_type=FLOAT, dims=X.shape, data_location="EXTERNAL")
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data_as_onnx_saves_it(one_file):
    w, c = random((3, 4000)), random((2, 4000), seed=1)
    nodes = [
        helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(c, "c")),
        node("Shape", "x", "s"),
        node("ConstantOfShape", "s", "twos", value=np.float32([2])),
        node("MatMul", "twos w", "p"),
        node("Add", "p c", "y"),
    ]
    Path("elsewhere").mkdir()
    onnx.save(
        model_of(nodes, [numpy_helper.from_array(w, "w")]),
        "elsewhere/model.onnx",
        save_as_external_data=True,
        all_tensors_to_one_file=one_file,
        size_threshold=0,
        convert_attribute=True,
    )
    y = leat.load("elsewhere/model.onnx").run({"x": X})["y"]
    np.testing.assert_allclose(y, 2 * w.sum(0) + c, atol=1e-5)


def lay_out(entries, location):
    """Makes each path a MODEL, its DATA, a PIPE, a hard link to `=path`, or else a symbolic one."""
    contents = {
        "MODEL": holding(external(location=location)).SerializeToString(),
        "DATA": X.tobytes(),
    }
    for name, target in entries.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if target in contents:
            Path(name).write_bytes(contents[target])
        elif target == "PIPE":
            os.mkfifo(name)
        elif target.startswith("="):
            os.link(target[1:], name)
        else:
            os.symlink(target.format(here=Path.cwd()), name)


HERE = {"m/model": "MODEL", "secret": "DATA"}
LINKED = {"blobs/1": "MODEL", "m/model": "../blobs/1", "secret": "DATA"}
LAYOUTS = {
    "link inside": (HERE | {"m/sub/real": "DATA", "m/w": "{here}/m/sub/real"}, "w", True),
    "folder link inside": (HERE | {"m/real/w": "DATA", "m/sub": "real"}, "sub/w", True),
    "linked folder": ({"real/model": "MODEL", "real/w": "DATA", "m": "real"}, "w", True),
    "hard link": (HERE | {"m/w": "=secret"}, "w", True),
    "cache": (LINKED | {"blobs/2": "DATA", "m/w": "../blobs/2"}, "w", True),
    "beside a linked model": (LINKED | {"m/w": "DATA"}, "w", True),
    "link out": (HERE | {"m/w": "../secret"}, "w", False),
    "absolute link out": (HERE | {"m/w": "{here}/secret"}, "w", False),
    "chain out": (HERE | {"m/w": "next", "m/next": "../secret"}, "w", False),
    "folder link out": (HERE | {"m/sub": ".."}, "sub/secret", False),
    "folder of a longer name": (HERE | {"m2/w": "DATA", "m/w": "../m2/w"}, "w", False),
    "out of a cache": (LINKED | {"m/w": "../secret"}, "w", False),
    "out through a blob": (LINKED | {"blobs/2": "../secret", "m/w": "../blobs/2"}, "w", False),
    "device": (HERE | {"m/w": "/dev/zero"}, "w", False),
}


@pytest.mark.parametrize(("entries", "location", "loads"), LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("inside", [False, True])
def test_links_lead_only_where_onnx_runtime_lets_them(entries, location, loads, inside):
    lay_out(entries, location)
    path = "model" if inside else "m/model"
    os.chdir("m" if inside else ".")
    if loads:
        (expected,) = onnxruntime.InferenceSession(path).run(None, {})
        np.testing.assert_array_equal(leat.load(path).run({})["y"], expected)
        return
    with pytest.raises(Exception, match="escapes model directory"):
        onnxruntime.InferenceSession(path)
    with pytest.raises(leat.MalformedError, match='tensor "w".* out of the model\'s folder'):
        leat.load(path)


@pytest.mark.parametrize(("target", "words"), [("PIPE", "a pipe"), ("w", "symbolic links")])
def test_data_that_is_no_file(target, words):
    lay_out(HERE | {"m/w": target}, "w")
    with pytest.raises(leat.FileError, match=words):
        leat.load("m/model")


@pytest.mark.parametrize("shared", [["data"], ["model"], ["model", "data"]])
def test_a_cache_whose_repositories_share_their_blobs(shared):
    """huggingface_hub itself moves them to its store, each to a folder of its own."""
    blobs, snapshot = Path("hub/models--a--b/blobs"), Path("hub/models--a--b/snapshots/1/onnx")
    links = {f"{snapshot}/{name}": f"../../../blobs/{name}" for name in ("model", "data")}
    lay_out({f"{blobs}/model": "MODEL", f"{blobs}/data": "DATA"} | links, "data")
    for name in shared:
        blob = (blobs / name).absolute()
        publish_blob_to_shared_store(
            blob_path=str(blob),
            xet_hash=hashlib.sha256(name.encode()).hexdigest(),
            cache_dir=Path("hub").absolute(),
            expected_size=blob.stat().st_size,
        )
        assert blob.is_symlink()
    np.testing.assert_array_equal(leat.load(snapshot / "model").run({})["y"], X)

    lay_out({"m/model": "MODEL", "m/data": f"../{blobs}/data"}, "data")
    with pytest.raises(leat.MalformedError, match="out of the model's folder"):
        leat.load("m/model")


def test_the_bytes_of_a_model_cannot_name_an_open_file():
    Path("secret").write_bytes(X.tobytes())
    with open("secret") as file, pytest.raises(leat.MalformedError, match="loaded by its path"):
        leat.load(holding(external(location=file.fileno())).SerializeToString())


def test_external_data_past_4_gb():
    offset = 2**32 + 1
    with Path("data").open("wb") as file:
        file.seek(offset)
        file.write(X.tobytes())
    assert_gives(holding(external(location="data", offset=offset, length=X.nbytes)), X)


def test_a_data_file_is_opened_once():
    data = Path("sub/a..b").absolute()
    data.parent.mkdir()
    data.write_bytes(X.tobytes())
    places = {"a": "sub/a..b", "b": "./sub//a..b", "c": "sub/./a..b"}
    tensors = [external(name, location=place) for name, place in places.items()]

    model = load(model_of([node("Max", "a b c", "y")], tensors, inputs=[]))
    assert [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()].count(
        str(data)
    ) == 1
    np.testing.assert_array_equal(model.run({})["y"], X)


@pytest.mark.parametrize(
    ("entries", "kind", "words"),
    [
        ({"location": "sub/../data"}, ValueError, "relative path"),
        ({"location": "./"}, ValueError, "relative path"),
        ({}, ValueError, "relative path"),
        ({"location": "data", "offset": 1}, ValueError, "24 bytes; expected at least 25"),
        ({"location": "data", "offset": 2**64 - 1}, ValueError, "past the end"),
        ({"location": "data", "offset": 2**64}, ValueError, "count of bytes"),
        ({"location": "data", "offset": -1}, ValueError, "count of bytes"),
        ({"location": "data", "length": 20}, ValueError, "length 20; expected 24"),
        ({"location": "lost"}, FileNotFoundError, '"lost"'),
        ({"location": "sub"}, OSError, "directory"),
    ],
)
def test_bad_external_data(entries, kind, words):
    Path("sub").mkdir()
    Path("data").write_bytes(X.tobytes())
    assert_refused(holding(external(**entries)), kind, 'tensor "w"', words)


def test_an_absolute_location_is_refused():
    Path("data").write_bytes(X.tobytes())
    model = holding(external(location=Path("data").absolute()))
    assert_refused(model, ValueError, 'tensor "w"', "relative path")


# ---- Names and order ----


@pytest.mark.parametrize("seed", range(5))
def test_nodes_in_any_order(seed):
    generator = np.random.default_rng(seed)
    values, nodes = {"x": X}, []
    for name in [*(f"v{i}" for i in range(30)), "y"]:
        a, b = list(values)[-1], str(generator.choice(list(values)))
        nodes.append(node("Sub", [b, a], name))
        values[name] = values[b] - values[a]
    generator.shuffle(nodes)
    assert_gives(model_of(nodes), values["y"], x=X)


def test_a_long_chain_backwards():
    names = ["x", *(f"v{i}" for i in range(99_999)), "y"]
    nodes = [helper.make_node("Neg", [names[i - 1]], [names[i]]) for i in range(100_000, 0, -1)]
    assert_gives(model_of(nodes), X, x=X)


W = numpy_helper.from_array(X, "w")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (model_of([node("Add", "x b", "y"), node("Neg", "y", "b")]), 'cycle: node "b" reads "y"'),
        (model_of([node("Neg", "y", "y")]), 'cycle: node "y" reads "y"'),
        (model_of([node("Neg", "x", "y"), node("Abs", "x", "y")]), '"y" is defined twice'),
        (model_of([node("Neg", "x", "x")]), '"x" is defined twice'),
        (relu(initializers=[W, W]), '"w" is defined twice'),
        (relu(inputs=[info("x"), info("x")]), '"x" is defined twice'),
        (relu(inputs=[info("")]), "an input has no name"),
        (model_of([node("Neg", "lost", "y")]), 'node "y": input "lost" is not defined'),
        (relu(outputs=["lost"]), 'output "lost" is not defined'),
        (relu(outputs=[]), "no outputs"),
        (model_of([node("Neg", "x", "")]), "(Neg) has no outputs"),
        (model_of([node("", "x", "y")]), "names no operator"),
        (model_of([node("Add", ["", "x"], "y")]), "input 0 is left out"),
        (model_of([node("Neg", "x", ["y\0z"])]), "zero byte"),
        (model_of([node("Softmax", "x", "y", axis=0.5)]), '"axis" is a float'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_graph(model, words):
    assert_refused(model, ValueError, words)


def test_inputs_and_outputs_left_out():
    nodes = [
        node("LayerNormalization", ["x", "scale", ""], ["", "", "inverse"], epsilon=0.0),
        node("Clip", ["inverse", "", "most"], ["y", ""]),
    ]
    constants = {"scale": np.ones(3, np.float32), "most": np.float32(100)}
    y = load(harness.graph_model(nodes, {"x": X}, ["y"], constants)).run({"x": X})["y"]
    np.testing.assert_allclose(y, 1 / X.std(1, keepdims=True), rtol=1e-5)


def test_a_part_of_a_split_counts_without_a_name():
    x = random((2, 3))
    assert_gives(
        model_of([node("Split", "x", ["y", "", ""], axis=1)], opsets={"": 13}), x[:, :1], x=x
    )


def test_an_initializer_listed_as_an_input_is_a_constant():
    model = model_of([node("Add", "x w", "y")], [W], inputs=[info("w"), info("x")])
    assert [port.name for port in load(model).inputs] == ["x"]
    assert_gives(model, X + X, x=X)


def test_outputs_that_no_node_makes_or_that_are_listed_twice():
    results = load(relu(initializers=[W], outputs=["y", "x", "w", "y"])).run({"x": -X})
    assert list(results) == ["y", "x", "w"]
    np.testing.assert_array_equal(list(results.values()), [np.maximum(-X, 0), -X, X])


# ---- Declared types ----


@pytest.mark.parametrize("size", [None, -1, "", "?", "None", "-1", "*"])
def test_nameless_sizes_are_each_their_own(size):
    assert_gives(relu(inputs=[info("x", [size, size])]), np.maximum(X, 0), x=X)


def test_a_name_in_the_file_cannot_clash_with_a_made_one():
    assert_gives(relu(inputs=[info("x", [None, "?x.0"])]), np.maximum(X, 0), x=X)


@pytest.mark.parametrize("name", ["n", "?n"])
def test_sizes_of_one_name_may_differ(name):
    assert_gives(relu(inputs=[info("x", [name, name])]), np.maximum(X, 0), x=X)


@pytest.mark.parametrize("x", [info("x", None), helper.make_empty_tensor_value_info("x")])
def test_an_input_without_a_shape(x):
    assert_gives(relu(inputs=[x]), np.maximum(X, 0), x=X)


def test_wrong_annotations_are_ignored():
    nodes = [node("Neg", "x", "inner"), node("Neg", "inner", "y")]
    wrong = [info("inner", [7], TensorProto.STRING)]
    assert_gives(model_of(nodes, outputs=[info("y", [1] * 9)], value_info=wrong), X, x=X)


TENSOR_TYPE = helper.make_tensor_type_proto(FLOAT, [2, 3])


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        (
            helper.make_sequence_type_proto(helper.make_sequence_type_proto(TENSOR_TYPE)),
            "holds a sequence",
        ),
        (helper.make_map_type_proto(TensorProto.INT64, TENSOR_TYPE), "a map"),
        (
            helper.make_sequence_type_proto(helper.make_optional_type_proto(TENSOR_TYPE)),
            "holds an optional",
        ),
        (helper.make_sparse_tensor_type_proto(FLOAT, [2]), "a sparse tensor"),
        (helper.make_tensor_type_proto(TensorProto.COMPLEX64, [2]), "complex64"),
    ],
)
def test_unsupported_type(declared, words):
    x, y = (helper.make_value_info(name, declared) for name in "xy")
    assert_refused(relu(inputs=[x]), NotImplementedError, 'input "x"', words)
    assert_refused(relu(outputs=[y]), NotImplementedError, 'output "y"', words)


def test_an_input_of_too_many_axes():
    assert_refused(relu(inputs=[info("x", [1] * 9)]), NotImplementedError, 'input "x"', "rank 9")


# ---- Opsets and operators ----


def test_unknown_operators_come_first_and_all_at_once():
    nodes = [
        node("Foo", "x", "a"),
        node("Bar", "a", "b", domain="com.acme"),
        node("Relu", "b", "c"),
        node("Foo", "c", "d", domain="ai.onnx"),
        node("Gelu", "d", "y"),
    ]
    text = [info("x", dtype=TensorProto.COMPLEX64)]
    message = assert_refused(
        model_of(nodes, inputs=text, opsets={"": 6, "com.acme": 1}), NotImplementedError
    )
    assert message.endswith(
        "3 unsupported operators: Foo (2 nodes), com.acme.Bar (1 node), Gelu in opset 6 (1 node)"
    )


def test_a_long_list_of_unknown_operators_says_how_many_more():
    nodes = [node(f"Unknown{i}", "x", f"v{i}") for i in range(500)]
    message = assert_refused(model_of(nodes), NotImplementedError, "500 unsupported operators")
    assert message.endswith(f", and {500 - message.count('(1 node)')} more")


def test_files_cannot_name_the_operators_that_passes_make():
    model = model_of([node("Dense", "x w", "y", domain="leat")], [W], opsets={"": 21, "leat": 1})
    assert_refused(model, NotImplementedError, "1 unsupported operator: leat.Dense (1 node)")


def test_old_opsets():
    assert_gives(relu(opsets={"": 7}), np.maximum(X, 0), x=X)
    assert_refused(relu(opsets={"": 6}), NotImplementedError, "opset 6; expected 7 or newer")

    ancient = relu()
    ancient.ir_version = 2
    ancient.ClearField("opset_import")
    assert_refused(ancient, NotImplementedError, "opset 1; expected 7 or newer")


def test_newer_stamps_are_warnings():
    with pytest.warns(leat.ModelWarning, match="opset 1000"):
        assert_gives(relu(opsets={"": 1000}), np.maximum(X, 0), x=X)

    model = relu()
    model.ir_version = 1000
    with pytest.warns(leat.ModelWarning, match="IR version 1000"):
        assert_gives(model, np.maximum(X, 0), x=X)


@pytest.mark.filterwarnings("error")
def test_imports_that_are_unused_or_spelt_out():
    opsets = {"com.acme": 1000, "ai.onnx": onnx.defs.onnx_opset_version(), "": 1, "ai.onnx.ml": 1}
    model = relu(opsets=opsets)
    model.ir_version = onnx.IR_VERSION
    assert_gives(model, np.maximum(X, 0), x=X)


@pytest.mark.parametrize("imports", [{"ai.onnx.ml": 3}, {"com.microsoft": 1}, {"com.acme": 1}])
def test_an_opset_that_is_not_imported_is_the_newest(imports):
    nodes = [
        node("Binarizer", "x", "bits", domain="ai.onnx.ml"),
        node("Gelu", "bits", "smooth"),
        node("Softmax", "smooth", "y"),
    ]
    contents = model_of(nodes, opsets=imports).SerializeToString()
    (expected,) = onnxruntime.InferenceSession(contents).run(None, {"x": X})
    harness.assert_close(load(contents).run({"x": X})["y"], expected)


def test_a_file_without_any_import_is_refused():
    model = relu()
    model.ClearField("opset_import")
    assert_refused(model, ValueError, "imports no opset")
    with pytest.raises(Exception, match="Missing opset"):
        onnxruntime.InferenceSession(model.SerializeToString())


CUBE = random((2, 3, 4, 2))
CHANGED = {  # with an opset in which it means something else, and its other inputs
    "Softmax": (11, {}, {}),
    "LogSoftmax": (11, {"axis": 2}, {}),
    "Hardmax": (11, {"axis": -2}, {}),
    "DFT": (17, {}, {}),
    "RoiAlign": (10, {}, {"regions": np.float32([[0, 0, 1, 2]]), "images": np.int64([1])}),
    "OneHot": (9, {}, {"depth": np.float32([4]), "values": np.float32([0, 1])}),
}


@pytest.mark.parametrize("op", CHANGED)
def test_a_lost_import_never_changes_a_result(op):
    opset, attributes, constants = CHANGED[op]
    nodes = [node(op, " ".join(["x", *constants]), "y", **attributes)]
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    model = model_of(nodes, weights, [info("x", CUBE.shape)], opsets={"com.acme": 1, "": opset})
    whole = model.SerializeToString()
    older = load(whole).run({"x": CUBE * 3})["y"]

    del model.opset_import[1]
    assert whole.startswith(model.SerializeToString())
    assert_refused(model, ValueError, f"({op}) computes depends on the opset", "truncated")

    helper.set_model_props(model, {"what follows": "shows that no import was cut off"})
    newest = load(model.SerializeToString()).run({"x": CUBE * 3})["y"]
    model.opset_import.append(helper.make_opsetid("", harness.OPSET))
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": CUBE * 3})
    harness.assert_close(newest, expected)
    assert not np.allclose(newest, older)


# ---- Files that are not whole models ----


def small_model():
    nodes = [
        node("Constant", "", "c", value_floats=[1.0, 2.0, 3.0]),
        node("Add", "x c", "sum"),
        node("Gemm", "sum w", "product", transB=1, alpha=0.5),
        node("Reshape", "product flat", "y"),
    ]
    flat = helper.make_tensor("flat", TensorProto.INT64, [1], [-1])
    model = model_of(nodes, [W, flat], [info("x", ["n", 3])], opsets={"": 21})
    model.producer_name = "test"
    return model.SerializeToString()


def test_every_prefix_is_truncated():
    whole = small_model()
    load(whole)
    for size in range(1, len(whole)):
        assert_refused(whole[:size], ValueError, "truncated", f" {size} bytes")


def test_a_cut_in_the_last_field_gives_the_whole_size():
    whole = small_model()
    assert_refused(whole[:-2], ValueError, f"expected at least {len(whole)}")


def test_mutations_are_run_or_refused():
    generator = np.random.default_rng(0)
    whole = np.frombuffer(small_model(), np.uint8)
    outcomes = set()
    for _ in range(2000):
        mutated = whole.copy()
        mutated[generator.integers(len(whole))] ^= 1 << int(generator.integers(8))
        try:
            with warnings.catch_warnings(action="ignore", category=leat.ModelWarning):
                load(mutated.tobytes()).run({"x": X})
            outcomes.add("run")
        except leat.Error:
            outcomes.add("refused")
    assert outcomes == {"run", "refused"}


def test_two_models_in_one_file():
    assert_refused(small_model() * 2, ValueError, "damaged", "second copy")


def written_by(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def write_checkpoint(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))


def safetensors(header_bytes):
    header = json.dumps({"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, X.nbytes]}})
    return header_bytes.to_bytes(8, "little") + header.ljust(header_bytes).encode() + X.tobytes()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "an empty file"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><title>Not found</title>", "HTML"),
        (b"\xef\xbb\xbf\r\n<html></html>", "HTML"),
        (b'{"architectures": ["BertModel"]}', "JSON"),
        (written_by(write_checkpoint), "PyTorch checkpoint"),
        (pickle.dumps({}, protocol=2), "pickle"),
        (written_by(lambda file: np.save(file, X)), ".npy"),
        (safetensors(128), "safetensors"),
        (safetensors(264), "safetensors"),  # it starts with the same byte as a model
        (b"Bad gateway", "another kind"),
        (bytes(100), "another kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind(content, words):
    assert_refused(content, ValueError, words, "expected an ONNX model")


def test_a_file_laid_out_for_one_cpu_is_refused_with_the_remedy():
    with pytest.raises(leat.UnsupportedError, match="save it at ORT_ENABLE_EXTENDED"):
        load(node_model("ReorderInput", [random((1, 16, 2, 2))], domain="com.microsoft.nchwc"))
