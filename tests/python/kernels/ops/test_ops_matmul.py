"""MatMul and Gemm. With constant float32 weights, these test Dense."""

import numpy as np
import pytest

import leat
from harness import FLOATS, INTEGERS, check, load, node_model, random, run

CONSTANT_OR_NOT = pytest.mark.parametrize("constants", [(), (1, 2)], ids=["given", "constant"])


def operands(a_shape, b_shape, dtype=np.float32):
    """Scaled so that the product's elements are near 1, whatever the depth."""
    a, b = random(a_shape, dtype, seed=1), random(b_shape, dtype, seed=2)
    if dtype in FLOATS:
        b = (b / np.sqrt(max(a_shape[-1], 1))).astype(dtype)
    return [a, b]


def in_double(*arrays):
    return [x.astype(np.float64) for x in arrays]


@CONSTANT_OR_NOT
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (5, 70)),
        ((7, 5), (5,)),
        ((5,), (2, 3, 5, 4)),
        ((2, 3, 7, 5), (5,)),
        ((3, 7, 5), (5, 4)),
        ((7, 5), (3, 5, 4)),
        ((3, 7, 5), (1, 1, 5, 4)),
        ((3, 1, 7, 5), (4, 5, 2)),
        ((3, 3, 3), (3, 3, 3)),
        ((2, 12, 128, 32), (2, 12, 32, 128)),
        ((2, 12, 128, 128), (2, 12, 128, 32)),
        ((301, 384), (384, 520)),
        ((9, 9001), (9001, 130)),
    ],
)
def test_matmul(a, b, constants):
    check("MatMul", operands(a, b), constants=constants, atol=5e-5)


@pytest.mark.parametrize("seed", range(20))
def test_matmul_broadcasts_random_shapes(seed):
    generator = np.random.default_rng(seed)
    batch = generator.integers(1, 4, generator.integers(0, 4))
    rows, depth, columns = generator.integers(1, 80, 3)

    def broadcastable():
        dims = [size if generator.random() < 0.6 else 1 for size in batch]
        return dims[generator.integers(0, len(dims) + 1) :]

    inputs = operands((*broadcastable(), rows, depth), (*broadcastable(), depth, columns))
    check("MatMul", inputs, constants=[1] * (seed % 2))


@CONSTANT_OR_NOT
@pytest.mark.parametrize(
    ("a", "b"), [((0, 3), (3, 4)), ((2, 0), (0, 4)), ((2, 3), (3, 0)), ((0, 2, 3), (1, 3, 4))]
)
def test_matmul_of_empty_operands(a, b, constants):
    inputs = operands(a, b)
    check("MatMul", inputs, constants=constants, expected=inputs[0] @ inputs[1])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_matmul_of_every_float(dtype):
    inputs = operands((2, 1, 37, 19), (3, 19, 70), dtype)
    check("MatMul", inputs, expected=np.matmul(*in_double(*inputs)).astype(dtype))


@pytest.mark.parametrize("dtype", [t for t in INTEGERS if t.itemsize >= 4], ids=str)
def test_integer_products_wrap_and_lose_no_bits(dtype):
    generator = np.random.default_rng(0)
    limits = np.iinfo(dtype)
    a, b, c = (
        generator.integers(limits.min, limits.max, shape, dtype)
        for shape in [(35, 9), (9, 66), (66,)]
    )
    check("MatMul", [a, b], expected=a @ b)
    check("Gemm", [a, b, c], expected=a @ b + c)


def test_integer_gemm_with_factors():
    a, b = operands((4, 5), (5, 3), np.int32)
    c = random((4, 1), np.int32)
    expected = (0.5 * (a @ b) - 2.0 * c).astype(np.int32)
    check("Gemm", [a, b, c], alpha=0.5, beta=-2.0, expected=expected)


def gemm_operands(rows, depth, columns, trans_a, trans_b, dtype=np.float32):
    a, b = operands((rows, depth), (depth, columns), dtype)
    return [a.T.copy() if trans_a else a, b.T.copy() if trans_b else b]


@CONSTANT_OR_NOT
@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize("trans_b", [0, 1])
@pytest.mark.parametrize("size", [(6, 6, 6), (1, 5, 1), (211, 70, 130), (3, 9001, 65)])
def test_gemm_transposes(size, trans_a, trans_b, constants):
    inputs = [*gemm_operands(*size, trans_a, trans_b), random(size[2])]
    check("Gemm", inputs, constants=constants, transA=trans_a, transB=trans_b, atol=5e-5)


@CONSTANT_OR_NOT
@pytest.mark.parametrize("c_shape", [None, (), (1,), (7,), (1, 7), (5, 1), (1, 1), (5, 7)], ids=str)
@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 1.0), (0.5, -2.0)])
def test_gemm_scales_and_shifts(c_shape, alpha, beta, constants):
    addend = [] if c_shape is None else [random(c_shape)]
    check("Gemm", operands((5, 3), (3, 7)) + addend, constants=constants, alpha=alpha, beta=beta)


@CONSTANT_OR_NOT
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize(
    ("a_shape", "c_shape"), [((5,), (7,)), ((3, 4, 5), (7,)), ((3, 2, 4, 5), (3, 1, 4, 1))]
)
def test_gemm_of_any_rank(a_shape, c_shape, trans_a, dtype, constants):
    a, b = operands(a_shape, (5, 7), dtype)
    c = random(c_shape, dtype)
    given = a.swapaxes(-1, -2).copy() if trans_a and a.ndim > 1 else a
    check("Gemm", [given, b, c], 29, constants, transA=trans_a, beta=2.0, expected=a @ b + 2 * c)


def test_a_constant_c_with_a_row_for_each_record_keeps_the_batch_whole():
    inputs = [*operands((2000, 64), (64, 64)), random((2000, 64))]
    check("Gemm", inputs, constants=(1, 2), guises=["batch"])


@CONSTANT_OR_NOT
def test_gemm_ignores_c_when_beta_is_zero(constants):
    inputs = [*operands((5, 3), (3, 7)), np.full(7, np.nan, np.float32)]
    check("Gemm", inputs, constants=constants, beta=0.0)


@CONSTANT_OR_NOT
def test_gemm_without_depth_is_its_addend(constants):
    c = random((4,))
    expected = np.tile(2 * c, (3, 1))
    check("Gemm", [*operands((3, 0), (0, 4)), c], constants=constants, beta=2.0, expected=expected)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("opset", [7, 13])
def test_gemm_of_every_float(dtype, opset):
    inputs = [*gemm_operands(40, 11, 67, 1, 1, dtype), random((40, 1), dtype)]
    a, b, c = in_double(*inputs)
    expected = (0.25 * a.T @ b.T + 3 * c).astype(dtype)
    check("Gemm", inputs, opset, transA=1, transB=1, alpha=0.25, beta=3.0, expected=expected)


@pytest.mark.parametrize("constants", [(), (1,)])
def test_a_row_has_the_same_bytes_in_any_batch(constants):
    a, b = operands((100, 700), (700, 90))
    whole = run("MatMul", [a, b], constants=constants)[0]
    part = run("MatMul", [a[41:42], b], constants=constants)[0]
    assert part.tobytes() == whole[41:42].tobytes()


@pytest.mark.parametrize(
    ("op", "shapes", "words"),
    [
        ("MatMul", [(2, 3), (4, 5)], "inner sizes, not 3 and 4"),
        ("MatMul", [(2, 1, 3), (3, 3, 5)], "do not broadcast"),
        ("MatMul", [(), (3,)], "expected rank 1"),
        ("Gemm", [(2, 3), (1, 3, 4)], "expected rank 2"),
        ("Gemm", [(1, 3), (3, 4), (2, 4)], r"broadcasts to \[1, 4\]"),
    ],
)
def test_wrong_shapes_are_refused(op, shapes, words):
    with pytest.raises(leat.Error, match=words):
        load(node_model(op, [random(shape) for shape in shapes]))
