"""TVM's graphs, parameters and libraries. The library is written to the ABI, not built by TVM."""

import json
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import leat
from accelerators import count_copies, operators_on
from conftest import ROOT
from harness import random

SAMPLES = ROOT.parent / "shared" / "tvm-samples"
DEVICE_TYPES = {"cpu": 1, "cuda": 2, "opencl": 4}
MAPPED = {f"elemwise_add{n}": "Add" for n in ("", "0", "1")} | {"elemwise_sub": "Sub"}
ADD = "LEAT_KERNEL { LEAT_FOR_EACH (i) LEAT_OUTPUT(0)[i] = LEAT_INPUT(0)[i] + LEAT_INPUT(1)[i]; }"


class Graph:
    """Every entry has one storage id, which is right only if nodes never overlap."""

    def __init__(self, shape=(4,), flatten=False):
        self.shape, self.flatten = shape, flatten
        self.nodes, self.starts, self.shapes, self.devices = [], [0], [], []

    def add(self, node, shapes, device):
        self.nodes.append(node)
        self.shapes += shapes
        self.devices += [DEVICE_TYPES[device.split(":")[0]]] * len(shapes)
        self.starts.append(len(self.shapes))
        return [len(self.nodes) - 1, 0, 0]

    def input(self, name, device="cpu"):
        return self.add({"op": "null", "name": name, "inputs": []}, [self.shape], device)

    def call(self, function, *inputs, device="cpu", shapes=None, name=None):
        shapes = shapes or [self.shape]
        counts = {"num_inputs": len(inputs), "num_outputs": len(shapes)}
        attrs = counts | {"func_name": function, "flatten_data": int(self.flatten)}
        node = {"op": "tvm_op", "name": name or function, "inputs": inputs}
        return self.add(node | {"attrs": {k: str(v) for k, v in attrs.items()}}, shapes, device)

    def json(self, *heads):
        attrs = {
            "shape": ["list_shape", self.shapes],
            "dltype": ["list_str", ["float32"] * len(self.shapes)],
            "storage_id": ["list_int", [0] * len(self.shapes)],
            "device_index": ["list_int", self.devices],
        }
        arguments = [i for i, node in enumerate(self.nodes) if node["op"] == "null"]
        whole = {"nodes": self.nodes, "arg_nodes": arguments, "node_row_ptr": self.starts}
        return json.dumps(whole | {"heads": heads, "attrs": attrs}, indent=1)

    def save(self, *heads):
        Path("graph.json").write_text(self.json(*heads))
        return "graph.json"


def counted(data):
    return struct.pack("<Q", len(data)) + data


def names_of(arrays):
    return struct.pack("<Q", len(arrays)) + b"".join(counted(name.encode()) for name in arrays)


def tensors_of(arrays):
    head = struct.Struct("<QQiiiBBH")
    return b"".join(
        head.pack(0xDD5E40F096B4A13F, 0, 1, 0, x.ndim, *((1, 1) if x.dtype == bool else (2, 32)), 1)
        + struct.pack(f"<{x.ndim}q", *x.shape)
        + counted(x.tobytes())
        for x in arrays.values()
    )


def params(arrays):
    start = struct.pack("<QQ", 0xF7E58D4F05049CB7, 0)
    return start + names_of(arrays) + struct.pack("<Q", len(arrays)) + tensors_of(arrays)


def build_library(path, *flags):
    source = ROOT / "tests/tvm/library.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, *flags, "-o", path], check=True)
    return path


def build_module(path, graph_json, arrays):
    """A library with its graph and parameters inside. Loading it makes the file "loaded"."""
    factory = counted(graph_json.encode()) + struct.pack("<Q", 1)
    factory += names_of(arrays) + tensors_of(arrays) + counted(b"default")
    blob = counted(
        struct.pack("<Q", 2) + counted(b"GraphExecutorFactory") + factory + counted(b"_lib")
    )
    Path("blob.c").write_text(
        f"#include <stdio.h>\nconst unsigned char __tvm_dev_mblob[] = {{{str(list(blob))[1:-1]}}};"
        '__attribute__((constructor)) static void mark(void) { fclose(fopen("loaded", "w")); }'
    )
    return build_library(path, "blob.c")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("tvm") / "library.so")


pytestmark = pytest.mark.usefixtures("folder")
A, B, C, D = VALUES = [random(4, seed=seed) for seed in range(4)]


# ---- Across devices ----


def plex(device, flatten, is_duplex):
    graph = Graph(flatten=flatten)
    a, b = graph.input("A", device), graph.input("B", device)
    y = graph.call("elemwise_add0" if is_duplex else "elemwise_add", a, b, device=device)
    y = graph.call("elemwise_sub", graph.call("__copy", y), graph.input("C"))
    if is_duplex:
        y = graph.call("__copy", y, device=device)
        y = graph.call("elemwise_add1", y, graph.input("D", device), device=device)
    return graph.save(y)


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("is_duplex", [False, True])
def test_simplex_and_duplex(device, flatten, is_duplex, library, command):
    inputs = dict(zip("ABCD"[: 3 + is_duplex], VALUES, strict=False))
    expected = A + B - C + D if is_duplex else A + B - C
    path = plex(device, flatten, is_duplex)

    mapped = leat.load(path, tvm_functions=MAPPED)
    np.testing.assert_array_equal(*mapped.run(inputs).values(), expected)

    kernels = {name: ADD for name in MAPPED if "add" in name}
    model = leat.load(path, tvm_library=library, kernels=kernels)
    np.testing.assert_array_equal(*model.run(dict(enumerate(inputs.values()))).values(), expected)

    np.savez("in.npz", **inputs)
    for each, flags in [(mapped, []), (model, ["--tvm-library", library, "--device", device])]:
        each.pack("plex.leat")
        command("run", "plex.leat", "in.npz", "-o", "y.npy", "--trace", "t.json", *flags)
        np.testing.assert_array_equal(np.load("y.npy"), expected)
        assert count_copies("t.json") == 1 + is_duplex


def test_a_pack_keeps_the_chosen_device_of_the_graphs_kind(device):
    backend = device.partition(":")[0]
    last = f"{backend}:{leat.device_count(backend) - 1}"
    leat.load(plex(device, False, False), device=last, tvm_functions=MAPPED).pack("plex.leat")
    assert f"Add on {last}" in leat.load("plex.leat").info()["operators"]["optimised"]


def test_a_library_has_nothing_for_a_device(device, library):
    with pytest.raises(leat.UnsupportedError, match=f"elemwise_add.: it cannot run on {device}"):
        leat.load(plex(device, False, False), tvm_library=library)


def test_a_device_leaves_the_librarys_functions_on_the_cpu(device, library):
    graph = Graph()
    y = graph.call("elemwise_add", graph.input("A"), graph.input("B"))
    path = graph.save(graph.call("elemwise_sub", y, graph.input("C")))
    model = leat.load(path, device=device, tvm_library=library, kernels={"elemwise_add": ADD})
    assert operators_on(model, device) == {"elemwise_add": 1, "Upload": 2, "Download": 1}
    np.testing.assert_array_equal(*model.run({0: A, 1: B, 2: C}).values(), A + B - C)


# ---- Libraries ----


def branches(shape):
    graph = Graph(shape)
    x, w = graph.input("x"), graph.input("w")
    sums = [graph.call(f"elemwise_{op}", x, w, name="same") for op in ("add", "sub")]
    y = graph.call("elemwise_sub", *sums)
    return graph, [graph.call("__nop", y, shapes=[[int(np.prod(shape))]]), sums[1]]


def assert_branches(outputs, x, w):
    flat, difference = outputs.values()
    np.testing.assert_array_equal(flat, ((x + w) - (x - w)).ravel())
    np.testing.assert_array_equal(difference, x - w)


@pytest.mark.parametrize("flags", [[], ["-DDIRECT"], ["-DBARRIER"]])
def test_a_library_runs_in_parallel_on_operands_at_any_address(flags, command):
    x, w = random(301 * 257 + 1)[1:].reshape(301, 257), random((301, 257), seed=1)
    graph, heads = branches(x.shape)
    Path("w.params").write_bytes(params({"w": w}))
    library = build_library("own.so", *flags)

    model = leat.load(
        graph.save(*heads), 3, weights="w.params", tvm_library=Path(library).resolve()
    )
    assert [port.name for port in model.inputs] == ["x"]
    assert_branches(model.run({0: x}), x, w)

    np.save("x.npy", x)
    command(*f"run graph.json x.npy --weights w.params --tvm-library {library} -o y.npz".split())
    assert_branches(dict(np.load("y.npz")), x, w)


@pytest.mark.parametrize(("flatten", "rank"), [(False, 2), (True, 1)])
@pytest.mark.parametrize(("threads", "task_count"), [(1, 1), (3, 12)])
def test_what_a_function_sees(library, flatten, rank, threads, task_count):
    graph = Graph((2, 2), flatten)
    node, _, _ = graph.call("describe", graph.input("x"), shapes=[[], [1, 1]])
    model = leat.load(graph.save([node, 0], [node, 1]), threads, tvm_library=library)
    outputs = model.run({"x": A.reshape(2, 2)})
    assert {name: y.tolist() for name, y in outputs.items()} == (
        {"describe": rank, "describe:1": [[task_count]]}
    )


@pytest.mark.parametrize("threads", [1, 3])
def test_a_function_that_fails_is_quoted(library, threads):
    graph = Graph()
    model = leat.load(
        graph.save(graph.call("give_up", graph.input("x"))), threads, tvm_library=library
    )
    with pytest.raises(leat.Error, match='node "give_up" .give_up.: the last task gave up'):
        model.run({"x": A})


@pytest.mark.parametrize("function", ["abort", "memcpy", "__TVMAPISetLastError", "absent"])
def test_only_the_librarys_own_functions_are_called(library, function):
    graph = Graph()
    with pytest.raises(leat.UnsupportedError, match=f"needs its library.* tvm.{function} "):
        leat.load(graph.save(graph.call(function, graph.input("x"))), tvm_library=library)


def test_a_graph_inside_a_library_is_read_only_if_that_is_named(refused):
    graph, heads = branches((4,))
    path = Path(build_module("model.so", graph.json(*heads), {"w": B})).resolve()

    refused("info model.so", "shared library", "runs its code")
    assert_branches(leat.load(path, tvm_library=path).run({"x": A}), A, B)
    assert Path("loaded").exists()


def test_a_library_is_never_taken_for_an_earlier_one_of_its_name(folder, monkeypatch):
    def load(flag):
        Path("f.so").unlink(missing_ok=True)
        build_library("f.so", flag)
        graph = Graph((2, 2))
        path = graph.save(graph.call("describe", graph.input("x"), shapes=[[], [1, 1]])[:1] + [1])
        return leat.load(path, 3, tvm_library="f.so").run({"x": A.reshape(2, 2)})["describe:1"]

    assert load("-DBARRIER") == 1
    with pytest.raises(leat.UnsupportedError, match="has changed since this process loaded it"):
        load("-O0")
    (folder / "other").mkdir()
    monkeypatch.chdir("other")
    assert load("-O0") == 12


# ---- Files ----


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_json_as_editors_save_it(encoding):
    graph, heads = branches((4,))
    Path("g.json").write_text("\n" + graph.json(*heads) + "\n", encoding, newline="\r\n")
    assert_branches(leat.load("g.json", tvm_functions=MAPPED).run({"x": A, "w": B}), A, B)


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        (["nodes", 2, "inputs", 0], [2, 0], "node 2: there is no output 0 of a node 2 before it"),
        (["nodes", 2, "inputs", 0], [0, 1], "no output 1"),
        (["nodes", 2, "inputs", 0], [0], "a reference is not"),
        (["nodes", 2, "op"], "cvm_op", '"cvm_op"'),
        (["nodes", 2, "attrs"], None, "func_name"),
        (["nodes", 1, "name"], "x", '"x" is defined twice'),
        (["heads", 0], [99, 0], '"heads"'),
        (["node_row_ptr", 6], 1 << 50, "an item for each"),
        (["node_row_ptr", 1], 0.5, "node_row_ptr"),
        (
            ["attrs", "shape", 1, 2],
            [5],
            r'"elemwise_add" gives float32 \[4\]; expected float32 \[5\]',
        ),
        (["attrs", "shape", 1, 5], [3], "__nop"),
        (["attrs", "shape", 1, 0], [-1], "fixed sizes"),
        (["attrs", "shape", 1, 0], [1] * 9, "rank 9"),
        (["attrs", "dltype", 1, 0], "float32x4", "float32x4"),
        (["attrs", "dltype", 1, 0], "uint1x4", "uint1x4"),
        (["attrs", "device_index", 1, 0], 8, "device_index"),
    ],
)
def test_a_fault_in_the_graph_is_named(path, value, words):
    graph, heads = branches((4,))
    parent = whole = json.loads(graph.json(*heads))
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    Path("g.json").write_text(json.dumps(whole))
    with pytest.raises(leat.Error, match=words):
        leat.load("g.json", tvm_functions=MAPPED)


@pytest.mark.parametrize("spelling", ["bool", "uint1"])
def test_bools_in_the_graph_and_its_parameters(spelling):
    graph = Graph(shape=(9,))
    either = graph.call("either", graph.input("x"), graph.input("w"))
    Path("g.json").write_text(graph.json(either).replace("float32", spelling))
    x, w = (random(9, seed=seed) > 0 for seed in range(2))
    Path("w.params").write_bytes(params({"w": w}))

    model = leat.load("g.json", weights="w.params", tvm_functions={"either": "Xor"})
    (y,) = model.run({"x": x}).values()
    np.testing.assert_array_equal(y, x ^ w, strict=True)


def test_parameters_that_are_cut_or_do_not_fit():
    graph, heads = branches((4,))
    whole = params({"w": B})
    cases = [(whole[:size], "truncated") for size in range(8, len(whole))]
    cases += [(params({"w": B[:3]}), r"shape \[3\]"), (params({"v": B}), 'it holds "v"')]
    for data, words in cases:
        Path("w.params").write_bytes(data)
        with pytest.raises(leat.Error, match=words):
            leat.load(graph.save(*heads), weights="w.params", tvm_functions=MAPPED)


needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="there are no files that TVM wrote")


@needs_samples
def test_a_graph_that_nnvm_wrote():
    functions = {"fuse_broadcast_add": "Add", "fuse_broadcast_add_1": "Add"}
    model = leat.load(SAMPLES / "4in2out.json", tvm_functions=functions)
    outputs = model.run({"data1": [1, 2], "data2": [3, 4], "data3": [5, 6, 7], "data4": [8, 9, 10]})
    assert [y.tolist() for y in outputs.values()] == [[4, 6], [13, 15, 17]]


@needs_samples
def test_a_graph_and_parameters_that_relay_wrote():
    """Its library is not at hand, so one is made whose functions do nothing."""
    nodes = json.loads((SAMPLES / "magic_wand_int8.json").read_text())["nodes"]
    names = {node["attrs"]["func_name"] for node in nodes if node["op"] != "null"} - {"__nop"}
    Path("idle.c").write_text("".join(f"int {name}(void) {{ return 0; }}" for name in names))
    options = {"weights": SAMPLES / "magic_wand_int8.params"}
    library = Path(build_library("idle.so", "idle.c")).resolve()

    model = leat.load(SAMPLES / "magic_wand_int8.json", tvm_library=library, **options)
    assert [(p.name, p.shape) for p in model.inputs] == [
        ("serving_default_input_1:0", (1, 128, 3, 1))
    ]
    assert [port.shape for port in model.outputs] == [(1, 4)]

    (weight,) = (
        leat.load(SAMPLES / "magic_wand_int8.json", outputs="p1", **options).run({}).values()
    )
    assert counted(weight.tobytes()) in options["weights"].read_bytes()
