"""Det."""

import numpy as np
import pytest

import leat
from harness import check, random, run


@pytest.mark.parametrize("shape", [(1, 1), (3, 2, 5, 5), (2, 0, 0), (12, 12)], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64], ids=str)
def test_determinants(shape, dtype):
    x = random(shape, dtype)
    check("Det", [x], expected=np.linalg.det(x.astype(np.float64)).astype(dtype))


def test_zeros_on_the_diagonal():
    x = np.array([[[0, 2], [3, 0]], [[0, 1], [0, 5]]], np.float32)
    check("Det", [x], expected=np.float32([-6, 0]))


def test_a_matrix_must_be_square():
    with pytest.raises(leat.Error, match="expected square"):
        run("Det", [random((2, 3))])
