"""Arrays are read where they lie, whether they come as buffers or by DLPack."""

import ctypes
import sys
import tracemalloc

import numpy as np
import pytest

import leat
import small_models
from harness import BFLOAT16, DTYPES, assert_close, graph_model, load, node, random
from small_models import X

# Offsets in a versioned capsule's struct.
MAJOR_VERSION, FLAGS, DATA, DEVICE_TYPE, TYPE_CODE, OFFSET_BYTES = 0, 24, 32, 40, 52, 72

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Lender:
    """A tensor that speaks only DLPack. `changes` are bytes to overwrite, by offset."""

    def __init__(self, array, changes=None):
        self.array, self.changes = array, changes or {}

    def __dlpack__(self, *, max_version):
        capsule = self.array.__dlpack__(max_version=max_version)
        for offset, value in self.changes.items():
            at = capsule_pointer(capsule, b"dltensor_versioned") + offset
            ctypes.memmove(at, value.tobytes(), value.nbytes)
        return capsule


class OldLender(Lender):
    def __dlpack__(self):
        return self.array.__dlpack__()


def through(value, like):
    return load(small_models.identity(like)).run({"x": value})["y"]


def assert_not_copied(value, like):
    """NumPy reports its allocations to tracemalloc, and would make any copy."""
    model = load(graph_model([node("ReduceMax", "x", "y")], {"x": like}, ["y"]))
    tracemalloc.start()
    try:
        y = model.run({"x": value})["y"]
        assert tracemalloc.get_traced_memory()[1] < like.nbytes / 10
    finally:
        tracemalloc.stop()
    assert y.item() == like.max()


@pytest.mark.parametrize("kind", [np.asarray, memoryview, Lender, OldLender])
def test_a_dense_array_is_not_copied(kind):
    x = random((512, 512))
    assert_not_copied(kind(x), x)
    with pytest.raises(AssertionError):
        assert_not_copied(kind(x.T), x)


@pytest.mark.parametrize("kind", [np.asarray, Lender])
def test_nor_is_a_read_only_one(kind):
    x = random((512, 512))
    x.flags.writeable = False
    assert_not_copied(kind(x), x)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != BFLOAT16], ids=str)
def test_every_type(dtype):
    x = random((3, 5), dtype)
    assert_close(through(Lender(x), x), x, rtol=0, atol=0)


def test_bfloat16():
    x = random((3, 5), BFLOAT16)
    lender = Lender(x.view(np.uint16), {TYPE_CODE: np.uint8(4)})
    assert_close(through(lender, x), x, rtol=0, atol=0)


@pytest.mark.parametrize("kind", [Lender, OldLender])
@pytest.mark.parametrize("x", [X.T, X[::-2, 1:], X[:0], X[2, 1, ...]], ids=lambda x: str(x.shape))
def test_layouts(kind, x):
    assert_close(through(kind(x), x), x)


def test_an_offset_and_a_null_address():
    assert_close(through(Lender(X[:4], {OFFSET_BYTES: np.uint64(12)}), X), X[1:])
    assert through(Lender(X[:0], {DATA: np.uint64(0)}), X).shape == (0, 3)


def test_the_tensor_is_given_back():
    x = X.copy()
    before = sys.getrefcount(x)
    through(Lender(x), x), through(OldLender(x), x)
    assert sys.getrefcount(x) == before


@pytest.mark.parametrize(
    ("lender", "words"),
    [
        (Lender(X, {MAJOR_VERSION: np.uint32(2)}), "version 2"),
        (Lender(X, {DEVICE_TYPE: np.int32(2)}), "not in host memory"),
        (Lender(X.astype(np.complex64)), "type code 5"),
        (Lender(X, {TYPE_CODE: np.uint8(4)}), "type code 4, bits 32"),
        (Lender(X, {DATA: np.uint64(0)}), "no memory"),
        (Lender(X.astype(">f4")), "byte order"),
    ],
)
def test_refusals(lender, words):
    with pytest.raises(leat.ArgumentTypeError, match=f'input "x" cannot be read by DLP.*{words}'):
        through(lender, X)


def test_a_lent_tensor_is_pinned_unless_it_is_a_copy():
    bits = np.zeros(9, np.uint16)
    with leat.pin(Lender(bits, {TYPE_CODE: np.uint8(4)})):
        assert leat.is_pinned(bits)
    with pytest.raises(leat.ArgumentTypeError, match="cannot be pinned"):
        leat.pin(Lender(bits, {FLAGS: np.uint64(2)}))


def test_outputs_are_lent_in_turn():
    y = through(X, X)
    assert np.shares_memory(np.from_dlpack(y), y)


@pytest.mark.full
def test_torch():
    torch = pytest.importorskip("torch")
    x = random((512, 512))
    assert_not_copied(torch.from_numpy(x), x)
    assert_not_copied(torch.from_numpy(x).bfloat16(), x.astype(BFLOAT16))

    tensor = torch.from_numpy(X)
    assert_close(through(tensor.T[1:], X), X.T[1:])
    assert through(torch.empty(0, 3), X).shape == (0, 3)
    with pytest.raises(leat.ArgumentTypeError, match="detach"):
        through(tensor.clone().requires_grad_(), X)

    y = through(tensor, X)
    assert torch.from_dlpack(y).data_ptr() == y.ctypes.data
