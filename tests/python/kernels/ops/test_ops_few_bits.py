"""Weights of a few bits: ONNX Runtime's operators for them, and DequantizeLinear of nibbles."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import leat
from harness import (
    check,
    check_graph,
    graph_model,
    ints,
    load,
    node,
    node_model,
    random,
    random_indices,
    run,
    run_oracle,
)
from quantised import F, integers

MICROSOFT = {"domain": "com.microsoft"}
INT4, UINT4 = np.dtype(ml_dtypes.int4), np.dtype(ml_dtypes.uint4)
NIBBLES = [INT4, UINT4]


def numbers(shape, dtype, seed=0):
    """From all of the type's range."""
    limits = ml_dtypes.iinfo(dtype)
    generator = np.random.default_rng(seed)
    return np.asarray(generator.integers(limits.min, limits.max + 1, shape)).astype(dtype)


def packed(unpacked, bits):
    """Along the last axis, with the first in the low bits."""
    per_byte = 8 // bits
    padding = [(0, 0)] * (unpacked.ndim - 1) + [(0, -unpacked.shape[-1] % per_byte)]
    parts = np.pad(unpacked, padding).reshape(*unpacked.shape[:-1], -1, per_byte)
    return (parts << bits * np.arange(per_byte)).sum(-1).astype(np.uint8)


def kinds(model, **options):
    return set(load(model, **options).info()["operators"]["optimised"])


def held_bytes(model):
    held = load(model).info()["weights"]
    return held["packed_bytes"] + held["unpacked_bytes"]


# ---- MatMulNBits ----


def few_bits(depth, bits, block, zeros, columns=70):
    """The inputs after A, the attributes, and the weights that they stand for."""
    blocks = -(-depth // block)
    given = integers((columns, blocks, block), np.uint8) >> 8 - bits
    zero = integers((columns, blocks), np.uint8, 1) >> 8 - bits
    stored = {"none": None, "packed": packed(zero, bits), "floats": zero + F(0.25)}[zeros]
    zero = {"none": np.full_like(zero, 1 << bits - 1), "packed": zero, "floats": stored}[zeros]
    scale = random((columns, blocks)) / F(1 << bits)
    matrix = ((given - zero[..., None].astype(F)) * scale[..., None]).reshape(columns, -1)
    settings = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    return [packed(given, bits), scale, stored], settings | MICROSOFT, matrix[:, :depth].T


SIZES = [(96, 4, 32), (301, 4, 16), (1100, 4, 512), (83, 8, 32), (135, 2, 64), (5, 4, 128)]


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("zeros", ["none", "packed", "floats"])
@pytest.mark.parametrize(("depth", "bits", "block"), SIZES)
def test_matmul_n_bits(depth, bits, block, zeros):
    rest, settings, matrix = few_bits(depth, bits, block, zeros)
    a, bias = random((2, 101, depth)), random(70)
    how = {"constants": range(1, 6), "expected": a @ matrix + bias, "atol": 1e-4}
    check("MatMulNBits", [a, *rest, None, bias], **how, **settings)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("zeros", ["none", "packed", "floats"])
@pytest.mark.parametrize(("depth", "bits", "block"), SIZES)
def test_matmul_n_bits_on_bytes(depth, bits, block, zeros):
    """Each block of A is of whole numbers up to 127 times a scale, so quantising loses nothing."""
    rest, settings, matrix = few_bits(depth, bits, block, zeros)
    runs = np.maximum(integers((2, 101, -(-depth // block), block), np.int8), -127)
    runs[..., ::16] = 127
    a = (runs * random((*runs.shape[:-1], 1)) / 127).reshape(2, 101, -1)[..., :depth].copy()
    how = {"constants": [1, 2, 3], "expected": a @ matrix, "atol": 1e-4}
    check("MatMulNBits", [a, *rest], accuracy_level=4, **how, **settings)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("zeros", ["none", "packed"])
@pytest.mark.parametrize(("depth", "bits", "block"), SIZES)
def test_a_row_has_the_same_bytes_among_any_others(depth, bits, block, zeros, level):
    rest, settings, _ = few_bits(depth, bits, block, zeros)
    constants = {name: x for name, x in zip("wsz", rest, strict=True) if x is not None}
    nodes = [
        node("MatMulNBits", ["a", *constants], "p", accuracy_level=level, **settings),
        node("Add", "p bias", "q"),
        node("Add", "q r", "t"),
        node("Gelu", "t", "y"),
    ]
    inputs = {"a": random((40, depth)), "r": random((40, 70))}
    model = load(graph_model(nodes, inputs, ["y"], constants | {"bias": random(70)}, guise="batch"))
    whole = model.run(inputs)["y"]
    for count in range(1, 11):
        part = model.run({name: x[-count:] for name, x in inputs.items()})["y"]
        assert part.tobytes() == whole[-count:].tobytes()


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("zeros", ["none", "packed"])
def test_matmul_n_bits_as_onnx_runtime_reads_it(zeros, level):
    rest, settings, matrix = few_bits(96, 4, 32, zeros)
    a = random((5, 96))
    model = node_model("MatMulNBits", [a, *rest], constants=[1, 2, 3], **settings)
    (exact,) = run_oracle(model, {"x0": a})
    np.testing.assert_allclose(exact, a @ matrix, atol=1e-4)

    # Rounding moves each element of A by half a step at most.
    steps = np.repeat(abs(a).reshape(5, 3, 32).max(-1), 32, axis=1) / 127
    (y,) = run("MatMulNBits", [a, *rest], constants=[1, 2, 3], accuracy_level=level, **settings)
    assert (abs(y - exact) <= 1e-4 + (steps / 2 @ abs(matrix) if level else 0)).all()


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("odd", [np.nan, np.inf, 0])
def test_what_cannot_be_scaled_reaches_only_its_own_row(odd):
    rest, settings, _ = few_bits(96, 4, 32, "none")
    a = random((3, 96))
    how = {"constants": [1, 2], "accuracy_level": 4, **settings}
    (usual,) = run("MatMulNBits", [a, *rest], **how)
    a[1] *= odd != 0
    a[1, 40] = odd
    (y,) = run("MatMulNBits", [a, *rest], **how)
    np.testing.assert_array_equal(y, [usual[0], np.full(70, np.nan if odd else 0), usual[2]])


@pytest.mark.parametrize(("level", "precision"), [(4, "f32"), (0, "int8"), (0, "f32"), (1, "f32")])
def test_a_is_quantised_only_if_that_is_asked_for_and_then_once(level, precision):
    (w, s, _), settings, _ = few_bits(96, 4, 32, "none")
    nodes = [node("MatMulNBits", "a w s", y, accuracy_level=level, **settings) for y in "yz"]
    model = graph_model(nodes, {"a": random((2, 96))}, ["y", "z"], {"w": w, "s": s})
    found = load(model, precision=precision).info()["operators"]["optimised"]
    assert found.get("QuantizeBlocks", 0) == (level == 4 or precision == "int8")


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("rows", [3, 50])
def test_what_follows_a_product_moves_into_it(rows):
    (w, s, z), settings, matrix = few_bits(1100, 4, 32, "packed")
    nodes = [
        node("MatMulNBits", "a w s z", "p", **settings),
        node("Mul", "p factor", "m"),
        node("Add", "m bias", "q"),
        node("Add", "q r", "t"),
        node("Relu", "t", "y"),
    ]
    a, r, factor, bias = random((rows, 1100)), random((rows, 70)), random(70), random(70, seed=1)
    constants = {"w": w, "s": s, "z": z, "factor": factor, "bias": bias}
    graph = nodes, {"a": a, "r": r}, ["y"], constants
    check_graph(*graph, expected=np.maximum(a @ matrix * factor + bias + r, 0), atol=1e-4)
    assert kinds(graph_model(*graph)) == {"BlockDense"}


def test_packed_weights_are_about_as_small_as_they_came():
    rest, settings, _ = few_bits(1024, 4, 32, "packed", columns=2048)
    model = node_model("MatMulNBits", [random((1, 1024)), *rest], constants=[1, 2, 3], **settings)
    weights, scale, zero = rest
    biases = 2048 * 4
    assert held_bytes(model) == weights.nbytes + scale.nbytes + 2 * zero.nbytes + biases


@pytest.mark.parametrize("zeros", ["none", "packed", "floats"])
def test_matmul_n_bits_of_weights_that_are_fed(zeros):
    rest, settings, matrix = few_bits(83, 4, 32, zeros)
    a = random((5, 83))
    check("MatMulNBits", [a, *rest], expected=a @ matrix, atol=1e-4, guises=["static"], **settings)


def test_matmul_n_bits_refusals():
    rest, settings, _ = few_bits(96, 4, 32, "none")
    a = random((2, 96))
    with pytest.raises(ValueError, match=r"input 1 has shape \[69, 3, 16\]; expected 3360 elem"):
        run("MatMulNBits", [a, rest[0][1:], rest[1]], **settings)
    with pytest.raises(ValueError, match="expected a last axis of 96"):
        run("MatMulNBits", [a[:, 1:], *rest], **settings)
    for level in 0, 4:
        how = {"constants": [1, 2], "guise": "symbolic", "accuracy_level": level}
        with pytest.raises(ValueError, match="expected a last axis of 96"):
            run("MatMulNBits", [a[:, 1:], *rest], **how, **settings)
    with pytest.raises(NotImplementedError, match="bits is 3"):
        run("MatMulNBits", [a, *rest], **settings | {"bits": 3})
    with pytest.raises(NotImplementedError, match="g_idx"):
        run("MatMulNBits", [a, *rest, ints(*range(96)).astype(np.int32)], **settings)


# ---- MatMulBnb4 ----


def coded(depth, columns, block):
    count = depth * columns
    rest = [integers(-(-count // 2), np.uint8), random(-(-count // block))]
    return rest, {"K": depth, "N": columns, "block_size": block, **MICROSOFT}


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("codebook", [0, 1])
@pytest.mark.parametrize(("depth", "block"), [(128, 64), (48, 64), (37, 16)])
def test_matmul_bnb4(depth, block, codebook):
    rest, settings = coded(depth, 71, block)
    inputs, how = [random((2, 5, depth)), *rest], {"constants": [1, 2], "quant_type": codebook}
    check("MatMulBnb4", inputs, **how, **settings)
    found = kinds(node_model("MatMulBnb4", inputs, **how, **settings))
    assert (found == {"BlockDense"}) == (depth % 16 == 0)


def test_matmul_bnb4_untransposed_and_refused():
    """On a CPU ONNX Runtime does not do what it says of transB=0, so it only gives the weights."""
    rest, settings = coded(32, 24, 64)
    a, how = random((3, 24)), {"constants": [1, 2], "quant_type": 1, **settings}
    (turned,) = check("MatMulBnb4", [np.eye(32, dtype=F), *rest], **how)
    check("MatMulBnb4", [a, *rest], transB=0, expected=a @ turned.T, **how)
    with pytest.raises(NotImplementedError, match="quant_type is 2"):
        run("MatMulBnb4", [a, *rest], quant_type=2, transB=0, **settings)
    with pytest.raises(ValueError, match=r"input 2 has shape \[11\]; expected 12 elements"):
        run("MatMulBnb4", [a, rest[0], rest[1][1:]], quant_type=1, transB=0, **settings)


# ---- GatherBlockQuantized ----


def in_blocks(shape, dtype, axis, block, has_zeros=True):
    """Numbers, scales and zeros."""
    blocks = list(shape)
    blocks[axis] = -(-shape[axis] // block)
    return numbers(shape, dtype), random(blocks), numbers(blocks, dtype, 1) if has_zeros else None


@pytest.mark.parametrize("dtype", NIBBLES)
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("shape", "gather_axis", "quantize_axis"),
    [((50, 64), 0, 1), ((51, 35), 0, -1), ((51, 35), 0, 0), ((51, 35), 1, 1), ((3, 37, 5), 2, 1)],
)
def test_a_table_of_nibbles(shape, gather_axis, quantize_axis, has_zeros, dtype):
    table, scale, zero = in_blocks(shape, dtype, quantize_axis, 16, has_zeros)
    inputs = [table, random_indices((4, 9), shape[gather_axis]), scale, zero]
    axes = {"gather_axis": gather_axis, "quantize_axis": quantize_axis}
    check("GatherBlockQuantized", inputs, constants=[0, 2, 3], block_size=16, **axes, **MICROSOFT)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_table_packed_in_bytes(bits, has_zeros, dtype):
    table = packed(integers((50, 88), np.uint8) >> 8 - bits, bits)
    zero = packed(integers((50, 3), np.uint8, 1) >> 8 - bits, bits) if has_zeros else None
    inputs = [table, random_indices((4, 9), 50, np.int32), random((50, 3), dtype), zero]
    how = {"constants": [0, 2, 3], "bits": bits, "block_size": 32}
    check("GatherBlockQuantized", inputs, **how, **MICROSOFT)


def test_an_index_outside_the_table_gives_zeros():
    table, scale, zero = in_blocks((5, 32), UINT4, 1, 16)
    inputs = [table, ints(5, 1, -6), scale, zero]
    (y,) = check("GatherBlockQuantized", inputs, constants=[0, 2, 3], block_size=16, **MICROSOFT)
    assert y.any(axis=1).tolist() == [False, True, False]


@pytest.mark.parametrize("level", [0, 4])
def test_a_table_that_is_the_heads_weights_too(level):
    """As onnxruntime-genai writes a decoder with tied embeddings."""
    (w, s, z), settings, matrix = few_bits(64, 4, 32, "packed")
    nodes = [
        node("Reshape", "w shape", "table"),
        node("GatherBlockQuantized", "table ids s z", "x", block_size=32, **MICROSOFT),
        node("MatMulNBits", "x w s z", "y", accuracy_level=level, **settings),
    ]
    ids = random_indices((2, 3), 70)
    constants = {"w": w, "s": s, "z": z, "shape": ints(70, 32)}
    expected = matrix.T[ids] @ matrix
    atol = abs(expected).max() / 127 if level else 1e-4
    check_graph(nodes, {"ids": ids}, ["y"], constants, expected=expected, atol=atol)


def test_a_table_stays_as_small_as_it_came():
    table, scale, zero = in_blocks((1000, 128), UINT4, 1, 32)
    inputs, how = [table, ints(0), scale, zero], {"constants": [0, 2, 3], "block_size": 32}
    model = node_model("GatherBlockQuantized", inputs, **how, **MICROSOFT)
    assert held_bytes(model) == table.size // 2 + scale.nbytes + zero.size // 2


def test_table_refusals():
    table, scale, zero = in_blocks((6, 40), UINT4, 1, 16)
    for inputs, settings, message in [
        ([table, scale[1:], zero], {}, r"input 2 has shape \[5, 3\]; expected \[6, 3\]"),
        ([table, scale, zero[:, 1:]], {}, r"input 3 has shape \[6, 2\]; expected \[6, 3\]"),
        ([table, scale, zero.astype(np.uint8)], {}, "input 3 is uint8"),
        ([table, scale], {"bits": 8}, "bits is 8; expected 4"),
        ([table, scale], {"block_size": 24}, "block_size is 24"),
        ([table, scale], {"gather_axis": 2}, "axis"),
        ([table.astype(np.uint8), scale], {"quantize_axis": 0}, "expected the last"),
    ]:
        how = {"constants": [0, 2, 3], "block_size": 16, **MICROSOFT} | settings
        with pytest.raises(leat.Error, match=message):
            run("GatherBlockQuantized", [inputs[0], ints(0), *inputs[1:]], **how)


# ---- DequantizeLinear before a product or a Gather ----


def dequantized(shape, dtype, axis, block, has_zeros=True):
    """The node that gives "w", and its constants. A block of 0 is per axis, and None per tensor."""
    if block:
        parts = in_blocks(shape, dtype, axis, block, has_zeros)
    else:
        each = () if block is None else shape[axis]
        parts = numbers(shape, dtype), random(each), numbers(each, dtype, 1) if has_zeros else None
    constants = {name: x for name, x in zip("qsz", parts, strict=True) if x is not None}
    constants["s"] = constants["s"] / F(ml_dtypes.iinfo(dtype).max)
    return node("DequantizeLinear", list(constants), "w", axis=axis, block_size=block), constants


@pytest.mark.parametrize("dtype", [*NIBBLES, np.int8, np.uint8])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(("depth", "block"), [(96, 32), (83, 16), (100, 48), (301, 301)])
@pytest.mark.parametrize("form", ["MatMul", "Transpose", "Gemm"])
def test_a_product_of_blocks(form, depth, block, has_zeros, dtype):
    shape, axis = ((depth, 71), 0) if form == "MatMul" else ((71, depth), 1)
    first, constants = dequantized(shape, dtype, axis, block, has_zeros)
    rest = {
        "MatMul": [node("MatMul", "x w", "y")],
        "Transpose": [node("Transpose", "w", "t"), node("MatMul", "x t", "y")],
        "Gemm": [node("Gemm", "x w c", "y", transB=1, alpha=0.5, beta=2.0)],
    }[form]
    graph = [first, *rest], {"x": random((11, depth))}, ["y"], constants | {"c": random(71)}
    check_graph(*graph, atol=1e-4, guises=["batch"])
    assert "BlockDense" in kinds(graph_model(*graph))


@pytest.mark.parametrize("dtype", NIBBLES)
@pytest.mark.parametrize(
    ("axis", "block", "is_packed"),
    [(1, 0, True), (1, None, True), (0, 0, False), (1, 16, False), (0, 5, False)],
)
def test_other_spreads_of_scales(axis, block, is_packed, dtype):
    first, constants = dequantized((45, 71), dtype, axis, block)
    graph = [first, node("MatMul", "x w", "y")], {"x": random((3, 45))}, ["y"], constants
    check_graph(*graph, atol=1e-4)
    assert ("BlockDense" in kinds(graph_model(*graph))) == is_packed


@pytest.mark.parametrize("dtype", [NIBBLES[0], np.int8])
@pytest.mark.parametrize("shape", [(64, 1), (1, 64), (1, 1), (64, 2), (32, 32)], ids=str)
@pytest.mark.parametrize(("axis", "block"), [(0, 0), (1, 0), (0, 16), (1, 16)])
@pytest.mark.parametrize("is_turned", [0, 1])
def test_weights_whose_two_strides_may_be_alike(is_turned, axis, block, shape, dtype):
    first, constants = dequantized(shape, dtype, axis, block)
    nodes = [first, node("Gemm", "x w", "y", transB=is_turned)]
    inputs = {"x": random((3, shape[is_turned]))}
    check_graph(nodes, inputs, ["y"], constants, atol=1e-4, guises=["static"])


@pytest.mark.parametrize("dtype", NIBBLES)
@pytest.mark.parametrize(("op", "shape"), [("MatMul", (16, 9)), ("Conv", (9, 8, 3, 3))])
def test_nibbles_times_bytes_run_on_the_integer_kernels(op, shape, dtype):
    first, constants = dequantized(shape, dtype, int(op == "MatMul"), 0)
    nodes = [first, node("DequantizeLinear", "b scale zero", "x"), node(op, "x w", "y")]
    constants |= {"scale": F(0.02), "zero": np.uint8(100)}
    graph = nodes, {"b": integers((2, 8, 7, 16), np.uint8)}, ["y"], constants
    check_graph(*graph, atol=1e-4)
    assert kinds(graph_model(*graph)) & {"IntegerDense", "IntegerConv"}


@pytest.mark.parametrize("dtype", NIBBLES)
@pytest.mark.parametrize("gather_axis", [0, 1])
@pytest.mark.parametrize(("axis", "block"), [(1, 32), (0, 7), (0, 0), (1, 0), (1, None)])
def test_a_gather_of_blocks(axis, block, gather_axis, dtype):
    first, constants = dequantized((51, 75), dtype, axis, block)
    nodes = [first, node("Gather", "w ids", "y", axis=gather_axis)]
    graph = nodes, {"ids": random_indices((2, 9), 51)}, ["y"], constants
    check_graph(*graph)
    assert kinds(graph_model(*graph)) == {"BlockGather"}
    with pytest.raises(ValueError, match="75"):
        load(graph_model(*graph)).run({"ids": np.full((2, 9), 75)})


# ---- Nibbles as elements ----


@pytest.mark.parametrize("dtype", NIBBLES)
@pytest.mark.parametrize(("axis", "block"), [(1, 4), (0, 0), (1, None)])
def test_to_nibbles_and_back(axis, block, dtype):
    last, constants = dequantized((5, 11), dtype, axis, block)
    del constants["q"]
    nodes = [node("QuantizeLinear", "x s z", "q", axis=axis, block_size=block), last]
    check_graph(nodes, {"x": random((5, 11))}, ["w"], constants)


@pytest.mark.parametrize("dtype", NIBBLES)
def test_nibbles_are_cast_and_moved(dtype):
    nodes = [
        node("Cast", "x", "n", to=helper.np_dtype_to_tensor_dtype(dtype)),
        node("Transpose", "n", "t"),
        node("Reshape", "t shape", "r"),
        node("Cast", "r", "y", to=TensorProto.INT32),
    ]
    x = np.arange(-17, 18).reshape(5, 7)
    least = ml_dtypes.iinfo(dtype).min
    wrapped = ((x.T.ravel() - least) % 16 + least).astype(np.int32)
    for given in x, x.astype(F):
        check_graph(nodes, {"x": given}, ["y"], {"shape": ints(-1)}, expected=wrapped)


def test_a_float_is_rounded_to_a_nibble():
    nodes = [
        node("Cast", "x", "n", to=TensorProto.INT4),
        node("Cast", "n", "y", to=TensorProto.INT8),
    ]
    check_graph(nodes, {"x": F([0.4, 0.5, 0.6, 1.5, 2.5, -0.6, -1.5, 7.7, 20.6])}, ["y"])


def test_nibbles_that_a_run_makes_can_be_a_table():
    table, scale, zero = in_blocks((9, 35), INT4, 1, 16)
    nodes = [
        node("Cast", "x", "q", to=TensorProto.INT4),
        node("GatherBlockQuantized", "q ids s z", "y", block_size=16, **MICROSOFT),
    ]
    inputs = {"x": table.astype(np.int8), "ids": ints(8, 0, 3)}
    check_graph(nodes, inputs, ["y"], {"s": scale, "z": zero}, guises=["static"])


@pytest.mark.parametrize("dtype", NIBBLES)
def test_arrays_of_nibbles_go_in_and_come_out(dtype):
    x = numbers((5, 7), dtype)
    model = load(node_model("Transpose", [x]))
    for given in x, x.astype(int).tolist():
        y = model.run({"x0": given})["y0"]
        assert y.dtype == dtype
        np.testing.assert_array_equal(y.astype(int), x.T.astype(int))
    with pytest.raises(ValueError, match=f"holds 16; expected values that fit {dtype}"):
        model.run({"x0": [[16] * 7] * 5})


def test_nibbles_have_no_arithmetic():
    with pytest.raises(leat.Error, match="input 0 is int4"):
        run("Add", [numbers(3, INT4)] * 2, constants=[0, 1])


# ---- Files ----


def embedding_and_head(rows=301, width=71):
    table, scale, zero = in_blocks((rows, width), INT4, 1, 16)
    nodes = [
        node("GatherBlockQuantized", "table ids s z", "x", block_size=16, **MICROSOFT),
        node("DequantizeLinear", "table s z", "w", axis=1, block_size=16),
        node("Gemm", "x w", "y", transB=1),
        node("Gather", "table ids", "picked"),
        node("Cast", "picked", "numbers", to=TensorProto.INT8),
    ]
    inputs = {"ids": random_indices(6, rows)}
    model = graph_model(nodes, inputs, ["y", "numbers"], {"table": table, "s": scale, "z": zero})
    spread = np.repeat([scale, zero.astype(F)], 16, axis=2)[..., :width]
    matrix = (table.astype(F) - spread[1]) * spread[0]
    return model, inputs, matrix[inputs["ids"]] @ matrix.T, table[inputs["ids"]].astype(np.int8)


def list_nibbles(tensor):
    tensor.int32_data.extend(tensor.raw_data)
    tensor.ClearField("raw_data")


@pytest.mark.parametrize("rows", [3, 1001])
@pytest.mark.parametrize("form", ["raw", "listed", "external"])
def test_nibbles_in_files_and_packs(form, rows, tmp_path):
    model, inputs, y, picked = embedding_and_head(rows)
    if form == "listed":
        list_nibbles(model.graph.initializer[0])
    path, pack = tmp_path / "model.onnx", tmp_path / "model.leat"
    onnx.save(model, path, save_as_external_data=form == "external", size_threshold=0)
    loaded = leat.load(path)
    results = loaded.run(inputs)
    np.testing.assert_allclose(results["y"], y, atol=1e-5 * abs(y).max())
    np.testing.assert_array_equal(results["numbers"], picked)

    loaded.pack(pack)
    for options in {}, {"disable_passes": "winograd"}:  # with the pack's image, and without
        for name, result in leat.load(pack, **options).run(inputs).items():
            assert result.tobytes() == results[name].tobytes()


def test_a_job_writes_nibbles_only_as_text(tmp_path):
    x = F([[1, -3, 7]])
    model = load(node_model("Cast", [x], to=TensorProto.INT4, guise="batch"))
    np.save(tmp_path / "x.npy", x)
    model.run_files(tmp_path / "x.npy", tmp_path / "y.jsonl")
    assert (tmp_path / "y.jsonl").read_text() == '{"y0":[1,-3,7]}\n'
    for suffix in "npy", "safetensors", "parquet":
        with pytest.raises(NotImplementedError, match="it is of type int4; write a"):
            model.run_files(tmp_path / "x.npy", tmp_path / f"y.{suffix}")


@pytest.mark.parametrize("is_listed", [False, True])
def test_nibbles_of_the_wrong_number_are_refused(is_listed):
    model, *_ = embedding_and_head(3)
    table = model.graph.initializer[0]
    table.raw_data = table.raw_data[:-1]
    if is_listed:
        list_nibbles(table)
    unit = "pairs" if is_listed else "bytes of data"
    with pytest.raises(leat.Error, match=rf"it has 106 {unit}; expected 107 for int4 \[3, 71\]"):
        load(model)
