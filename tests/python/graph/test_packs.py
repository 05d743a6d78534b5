"""Packs: what they hold, when their image is used, and damage."""

import ctypes
import os
import resource
import struct
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

import leat
from harness import assert_close, graph_model, ints, node, random, run_oracle

pytestmark = pytest.mark.usefixtures("folder")

X = {"x": random((2, 32, 12, 12))}
WEIGHTS = {
    "w": random((32, 32, 3, 3)) / 17,
    "dense": random((5, 32), seed=1),
    "shift": random((32, 12, 12), seed=2),
    "keep": random(5, bool),
    "shape": ints(-1, 32),
}
NODES = [
    node("Neg", "shift", "folded"),
    node("Add", "x folded", "shifted"),
    node("Conv", "shifted w", "features", pads=[1, 1, 1, 1]),
    node("GlobalAveragePool", "features", "pooled"),
    node("Reshape", "pooled shape", "rows"),
    node("Gemm", "rows dense", "logits", transB=1, alpha=0.5),
    node("Shape", "logits", "sizes"),
    node("ConstantOfShape", "sizes", "floor", value=np.float32([-7])),
    node("Where", "keep logits floor", "y"),
]


def network(**replaced):
    return graph_model(NODES, X, ["y"], WEIGHTS | replaced, guise="batch")


@pytest.fixture
def pack(command):
    onnx.save(network(), "m.onnx")
    command("pack", "m.onnx", "-o", "m.leat")
    return Path("m.leat")


def is_mapped(model):
    return model.info()["weights"]["mapped"]


def assert_computes(model, **replaced):
    assert_close(model.run(X)["y"], *run_oracle(network(**replaced), X), 1e-4, 1e-4)


def test_a_pack_stands_alone_and_gives_the_same_bytes(pack):
    source = leat.load("m.onnx")
    expected = source.run(X)["y"]
    os.remove("m.onnx")
    packed = leat.load(pack)
    assert is_mapped(packed)
    assert packed.run(X)["y"].tobytes() == expected.tobytes()
    assert (packed.inputs, packed.outputs) == (source.inputs, source.outputs)
    assert_computes(packed)


def test_the_command_and_python_write_the_same_file(pack):
    leat.load("m.onnx", 3).pack("again.leat")
    assert Path("again.leat").read_bytes() == pack.read_bytes()


@pytest.mark.parametrize("precision", ["f32", "int8"])
def test_a_pack_holds_nothing_that_the_heap_held(command, precision, every_isa):
    """The C library fills new blocks with a byte of our choice. Odd sizes leave gaps."""
    x = {"x": random((2, 5, 6, 6))}
    weights = {"t": random((5, 3, 2, 2)), "w": random((7, 3, 1, 1)), "m": random((7, 3))}
    nodes = [
        node("ConvTranspose", "x t", "a"),
        node("Conv", "a w", "b"),
        node("MatMul", "b m", "y"),
    ]
    onnx.save(graph_model(nodes, x, ["y"], weights), "m.onnx")
    for filler in "12":
        line = f"pack m.onnx --precision {precision} -o {filler}.leat"
        command(*line.split(), env={"MALLOC_PERTURB_": filler})
    assert Path("1.leat").read_bytes() == Path("2.leat").read_bytes()


def test_an_image_that_does_not_fit_is_rebuilt(pack, monkeypatch):
    for options in [{"disable_passes": "winograd"}, {"softmax": True}]:
        model = leat.load(pack, **options)
        assert not is_mapped(model)
        assert model.run(X)["y"].tobytes() == leat.load("m.onnx", **options).run(X)["y"].tobytes()

    was_portable = leat.instruction_set() == "portable"
    monkeypatch.setenv("LEAT_ISA", "portable")
    assert is_mapped(leat.load(pack)) == was_portable
    assert_computes(leat.load(pack))


def checksum(part):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return function(bytes(part), len(part))


def forge_image(path, start, end):
    """Sets those bits of the image, and gives it its checksum, as no accident would."""
    contents = bytearray(path.read_bytes())
    (offset,) = struct.unpack_from("<Q", contents, 24)
    contents[offset + start : offset + end] = b"\xff" * (end - start)
    struct.pack_into("<Q", contents, 48, checksum(contents[offset:]))
    path.write_bytes(contents)


# After a flag's line come four vectors, and on AVX2 a panel's list of teams and of offsets.
@pytest.mark.parametrize(("start", "end"), [(0, 1), (320, 328), (344, 348)])
def test_forged_offsets_in_an_image_of_bytes_are_refused(monkeypatch, start, end):
    monkeypatch.setenv("LEAT_ISA", "avx2")
    x, path = {"x": random((2, 64))}, Path("m.leat")
    model = graph_model([node("MatMul", "x w", "y")], x, ["y"], {"w": random((64, 16))})
    leat.load(model.SerializeToString(), precision="int8").pack(path)
    assert is_mapped(leat.load(path, precision="int8"))

    forge_image(path, start, end)
    if start == 0 or leat.instruction_set() == "avx2":
        with pytest.raises(leat.Error, match="its packed weights in the pack are not valid"):
            leat.load(path, precision="int8")
    else:
        assert leat.load(path, precision="int8").run(x)["y"].shape == (2, 16)


def test_other_weights_never_meet_the_image(pack):
    other = {"dense": random((5, 32), seed=9), "shift": -WEIGHTS["shift"]}
    save_file(other, "other.safetensors")
    assert_computes(leat.load(pack, weights="other.safetensors"), **other)

    model = leat.load(pack)
    model.set_weights(other)
    assert_computes(model, **other)
    model.pack(pack)
    assert_computes(leat.load(pack), **other)


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Gemm", "x w", "a", transB=1), node("Gemm", "x w", "b")],
        [node("MatMul", "x w", "m"), node("Add", "m c", "a"), node("Sub", "m c", "b")],
    ],
)
def test_another_output_with_the_same_steps_never_meets_the_image(nodes):
    x, constants = {"x": random((3, 16))}, {"w": random((16, 16)), "c": random(16)}
    onnx.save(graph_model(nodes, x, ["a"], constants), "m.onnx")
    leat.load("m.onnx").pack("m.leat")
    assert is_mapped(leat.load("m.leat", outputs="a"))
    expected = run_oracle(graph_model(nodes, x, ["b"], constants), x)
    assert_close(leat.load("m.leat", outputs="b").run(x)["b"], *expected)


def test_a_pack_holds_chosen_outputs_and_added_steps(pack):
    images = {"x": abs(random((2, 12, 12, 32), np.uint8))}
    options = {"outputs": "logits", "top_k": 2, "image_mean": 0.5, "channels_last": True}
    model = leat.load("m.onnx", **options)
    model.pack("steps.leat")
    packed = leat.load("steps.leat")
    assert (packed.inputs, packed.outputs) == (model.inputs, model.outputs)
    np.testing.assert_equal(packed.run(images), model.run(images))


def test_a_text_graph_whose_types_are_not_declared():
    Path("g.txt").write_text(
        "graph(%a, %b):\n%l[] = prim.ListPack(l0=%a, l1=%b)\n%c = aten.cat(tensors=%l, dim=0)\n"
        "%y = aten.add.Tensor(other=%c, self=%c, alpha=0.1)\nreturn(%y)\n"
    )
    leat.load("g.txt").pack("g.leat")
    y = leat.load("g.leat").run({"a": np.float64([1]), "b": np.float64([2, 3])})["y"]
    np.testing.assert_array_equal(y, np.float64([1, 2, 3]) + 0.1 * np.float64([1, 2, 3]))


def test_a_pack_for_a_device_can_be_moved_to_the_cpu(pack, device, command, folder):
    command("pack", pack, "--device", device, "--place", "logits=cpu", "-o", "device.leat")
    model = leat.load("device.leat")
    assert {f"Conv on {device}", "Dense + scale"} <= set(model.info()["operators"]["optimised"])
    assert_computes(model)

    bare = {"OCL_ICD_VENDORS": str(folder), "CUDA_VISIBLE_DEVICES": ""}
    assert "absent" in command("info", "device.leat", env=bare, status=1).stderr
    assert (
        " on " not in command("info", "device.leat", "--place", "*=cpu", "--dot", env=bare).stdout
    )


# ---- Damage ----


def flip(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


def test_damage_is_named(pack):
    whole = pack.read_bytes()
    graph_offset, image_offset = struct.unpack_from("<QQ", whole, 16)
    for data, words in [
        (whole[:40], "truncated"),
        (whole[:-1], f"truncated: it has {len(whole) - 1} bytes; expected {len(whole)}"),
        (whole + b"\n", "damaged"),
        (whole.replace(b"\r\n", b"\n"), "text mode"),
        (whole[:8] + b"\3" + whole[9:], "format version 3; Leat .* reads versions 1 to 2"),
        (flip(whole, 17), "pack"),
        *((flip(whole, at), "checksum") for at in (40, 200, graph_offset + 9, image_offset - 1)),
    ]:
        Path("bad.leat").write_bytes(data)
        with pytest.raises(leat.Error, match=words):
            leat.load("bad.leat")

    Path("bad.leat").write_bytes(flip(whole, image_offset + 3))
    with pytest.warns(leat.ModelWarning, match="packed anew"):
        assert_computes(leat.load("bad.leat"))


@pytest.mark.parametrize(
    ("depth", "words"), [(16, "graph is not valid"), (17, "nested past the limit of 16 levels")]
)
def test_bodies_that_are_nested_too_deep(folder, depth, words):
    """Each node opens a body in its one attribute. The innermost is left empty."""
    node_record, body_kind, no_device = 4, 8, -1
    opening = struct.pack("<9q", node_record, 0, 0, no_device, 0, 0, 1, 0, body_kind)
    source = (opening * depth).ljust(2048, b"\0")
    size = 128 + len(source)
    header = struct.pack("<8s5Q", b"\x89LEAT\r\n\x1a", 1, 128, size, size, checksum(source))
    Path("deep.leat").write_bytes(header.ljust(128, b"\0") + source)
    with pytest.raises(leat.Error, match=words):
        leat.load("deep.leat")


def test_a_pack_is_written_whole_or_not_at_all(pack, refused):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (pack.stat().st_size - 1,) * 2)

    refused("pack m.onnx -o m.leat", 'cannot pack "m.leat"', "too large", preexec_fn=limit)
    refused("pack m.onnx -o m.onnx", "is no pack")
    refused("pack m.onnx -o absent/m.leat", "folder does not exist")
    refused("pack m.onnx", "needs --output", status=2)
    refused("pack m.onnx x.npy -o m.leat", 'no use for "x.npy"', status=2)
