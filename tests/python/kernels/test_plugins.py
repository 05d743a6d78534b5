"""Users' operators from shared libraries, in the command and in Python."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
from conftest import ROOT
from harness import graph_model, node, random
from test_install import call

X = random((301, 257))  # several tiles, and a part of one
RESULT = np.maximum(-X * np.float32(2.5), 0)
TEXT = """graph(%x):
%negated = Neg(x=%x)
%scaled = com.example.Scale(x=%negated, factor=2.5)
%y = Relu(x=%scaled)
return(%y)
"""


def scaling(x=X, guise="batch", **attributes):
    nodes = [
        node("Neg", "x", "negated"),
        node("Scale", "negated", "scaled", domain="com.example", **attributes),
        node("Relu", "scaled", "y"),
    ]
    return graph_model(nodes, {"x": x}, ["y"], guise=guise)


def build(name, source, *flags):
    """A shared library in the current folder."""
    compiler = ["cc", "-shared", "-fPIC", f"-I{ROOT}/include", "-x", "c", "-"]
    subprocess.run([*compiler, *flags, "-o", name], input=source, text=True, check=True)


def run_python(code):
    """In a process of its own, since a library that is loaded stays. Gives what it prints."""
    source = f"import sys; sys.path[:0] = {[str(Path(leat.__file__).parents[1])]}\n{code}"
    process = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.fixture(autouse=True)
def files(folder, command_path):
    Path("scale.so").symlink_to(command_path.parent / "examples" / "scale_plugin.so")
    Path("graph.txt").write_text(TEXT)
    onnx.save(scaling(factor=2.5), "batch.onnx")
    onnx.save(scaling(guise="static", factor=2.5), "static.onnx")
    np.save("x.npy", X)


def test_a_pack_needs_the_plugin_that_replaced_an_operator(command, refused):
    source = (ROOT / "examples" / "scale_plugin.c").read_text()
    build("neg.so", source.replace('"com.example"', '""').replace('"Scale"', '"Neg"'))
    onnx.save(graph_model([node("Neg", "x", "y")], {"x": X}, ["y"]), "neg.onnx")
    command("pack", "neg.onnx", "--plugin", "neg.so", "-o", "neg.leat")
    refused("run neg.leat x.npy -o y.npy", "packed with a plugin's Neg")
    command("run", "neg.leat", "x.npy", "--plugin", "neg.so", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), X)


def test_a_pickle_covers_the_code():
    source = (ROOT / "examples" / "scale_plugin.c").read_text()
    build("own.so", source)
    start = "import pathlib, pickle, leat; stored = pathlib.Path('m.pickle')\n"
    run_python(
        f"{start}stored.write_bytes(pickle.dumps(leat.load('batch.onnx', plugins='own.so')))"
    )
    arrive = f"{start}try: pickle.loads(stored.read_bytes())\nexcept leat.Error as e: print(e)"
    assert run_python(arrive) == ""
    build("own.so", source + "int leat_example_version = 2;")
    assert "is not the one that was pickled" in run_python(arrive)


def test_a_checkpoint_covers_the_code(command, refused):
    source = (ROOT / "examples" / "scale_plugin.c").read_text()
    build("own.so", source)
    Path("in.jsonl").write_text(f"{X[0].tolist()}\n[]\n")
    line = "run batch.onnx in.jsonl --plugin own.so -o y.npy --checkpoint-seconds 1e-9"
    command(*line.split(), status=1)

    Path("own.so").rename("same.so")
    build("own.so", source + "int leat_example_version = 2;")
    refused(line, "the code of a plugin has changed", "--restart")
    process = command(*line.replace("own", "same").split(), "--keep-going", status=3)
    assert "(1 resumed)" in process.stderr


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("path", ["graph.txt", "batch.onnx", "static.onnx"])
def test_the_example_scales(command, path, threads):
    command("run", path, "x.npy", "--plugin", "scale.so", "--threads", threads, "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), RESULT, strict=True)

    model = leat.load(path, threads, plugins=["scale.so"])
    np.testing.assert_array_equal(model.run({"x": X})["y"], RESULT, strict=True)


def test_info_and_bench_know_the_operator(command):
    assert "Batches split" in command("info", "batch.onnx", "--plugin", "scale.so").stdout
    assert "Scale" in command("bench", "batch.onnx", "--plugin=scale.so", "--seconds=0").stdout


def test_an_attribute_has_its_default():
    onnx.save(scaling(), "plain.onnx")
    model = leat.load("plain.onnx", plugins=Path("scale.so"))
    np.testing.assert_array_equal(model.run({"x": X})["y"], np.maximum(-X, 0))


def test_a_plugin_serves_only_the_model_that_names_it(refused):
    leat.load("batch.onnx", plugins="scale.so")
    with pytest.raises(leat.UnsupportedError, match=r"com\.example\.Scale"):
        leat.load("batch.onnx")
    refused("run graph.txt x.npy -o y.npy", "unsupported operator", "com.example.Scale")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (scaling(X.astype(np.float64)), "float64"),
        (scaling(factor="two"), "factor"),
        (scaling(fraction=2.0), "fraction"),
    ],
    ids=["type", "kind", "name"],
)
def test_a_wrong_node_is_refused(refused, model, words):
    onnx.save(model, "wrong.onnx")
    refused("info wrong.onnx --plugin scale.so", "Scale", words)


def test_two_plugins_serve_one_graph(command):
    source = (ROOT / "examples" / "scale_plugin.c").read_text()
    build(
        "other.so", source.replace("com.example", "org.other").replace("factor * x", "factor + x")
    )
    Path("two.txt").write_text(TEXT.replace("Relu(x=%scaled", "org.other.Scale(x=%scaled"))
    command("run", "two.txt", "x.npy", "--plugin=scale.so", "--plugin=other.so", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), -X * np.float32(2.5) + 1)


def test_a_plugin_in_a_branch_leaves_a_pack_without_an_image():
    scale = node("Scale", "w", "scaled", domain="com.example", factor=2.5)
    branch = onnx.helper.make_graph([scale], "branch", [], [onnx.ValueInfoProto(name="scaled")])
    nodes = [node("If", "c", "k", then_branch=branch, else_branch=branch), node("Add", "x k", "y")]
    model = graph_model(nodes, {"x": X}, ["y"], {"w": X, "c": np.array(True)})
    model.opset_import.add(domain="com.example", version=1)
    onnx.save(model, "branch.onnx")
    leat.load("branch.onnx", plugins="scale.so").pack("branch.leat")
    assert not leat.load("branch.leat", plugins="scale.so").info()["weights"]["mapped"]


FAILING = """#include <leat/op.h>
leat_status leat_plugin_register(leat_registry *registry, leat_error *error) {
    return leat_error_set(error, LEAT_UNSUPPORTED, "this machine has no mill");
}
"""


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        ("none.so", None, "No such file"),
        ("x.npy", None, "ELF"),
        ("empty.so", "int unused;", "does not export leat_plugin_register"),
        ("newer.so", FAILING.replace("leat_error_set", "leat_newer"), "leat_newer"),
        ("failing.so", FAILING, "this machine has no mill"),
    ],
    ids=lambda value: value if str(value).endswith((".so", ".npy")) else "",
)
def test_a_wrong_plugin_is_one_line(refused, name, source, words):
    if source:
        build(name, f"int leat_newer(void *, int, const char *);\n{source}")
    refused(f"run graph.txt x.npy -o y.npy --plugin {name}", f'"{name}"', words)
    with pytest.raises(leat.Error, match=f'^[^\n]*"{name}"[^\n]*{words}[^\n]*$'):
        leat.load("graph.txt", plugins=[name])


def test_a_plugin_that_fails_leaves_the_registry_as_it_was(command_path):
    mapping = 'leat_registry_map_function(registry, "fused_add", "Add", error);'
    build("mapping.so", FAILING.replace("return", f"{mapping} return"))
    code = f"""
import ctypes
library = ctypes.CDLL({str(command_path.parent / "libleat.so")!r}, ctypes.RTLD_GLOBAL)
registry = ctypes.c_void_p()
assert library.leat_registry_create(ctypes.byref(registry), None) == 0
assert library.leat_registry_load(registry, b"mapping.so", None) != 0
print(library.leat_registry_map_function(registry, b"fused_add", b"Add", None))
"""
    assert run_python(code) == "0\n"


def test_a_plugin_that_links_libleat_calls_the_copy_that_loads_it(command):
    """The libleat here is a stand-in, which fails if it is called."""
    build("libleat.so", "int leat_registry_add(void) { return 1; }")
    source = (ROOT / "examples" / "scale_plugin.c").read_text()
    build("linked.so", source, "-L.", "-lleat", "-Wl,-rpath,$ORIGIN")

    command("run", "graph.txt", "x.npy", "--plugin", "linked.so", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), RESULT)
    code = "import leat; print(leat.load('graph.txt', plugins='linked.so').outputs[0].name)"
    assert run_python(code) == "y\n"


def test_python_refuses_a_plugin_that_would_call_another_copy(command_path):
    code = f"""
import ctypes
ctypes.CDLL({str(command_path.parent / "libleat.so")!r}, ctypes.RTLD_GLOBAL)
import leat
print(leat.load("graph.txt", outputs="negated").run({{"x": [1.0]}})["negated"])
try:
    leat.load("graph.txt", plugins="scale.so")
except leat.UnsupportedError as error:
    print(error)
"""
    assert run_python(code).startswith("[-1.]\nthe process has another copy of Leat")


def test_a_plugin_makes_nothing_global_but_leats_functions():
    """A wheel has its own copies of libraries, which no other package may meet."""
    lines = call("nm", "--dynamic", "--defined-only", "--format=posix", leat._native.__file__)
    exported = [line.split()[0] for line in lines.splitlines()]
    linked = ["hwloc_topology_init", "cJSON_Parse", "zip_open", "ZSTD_compress", "EVP_sha256"]
    code = f"""
import ctypes, leat
def visible():
    return {{name for name in {exported + linked} if hasattr(ctypes.CDLL(None), name)}}
before = visible()
leat.load("graph.txt", plugins="scale.so")
print(*visible() - before)
"""
    assert set(run_python(code).split()) == {name for name in exported if name.startswith("leat_")}
