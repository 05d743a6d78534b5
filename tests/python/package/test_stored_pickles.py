"""A pickled model opens in later releases. The files in pickles/ are never written again."""

import pickle
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "pickles").iterdir()), ids=lambda path: path.stem
)
def test_a_model_from_bytes(path):
    """It is Mul(x, w), loaded with `normalize`, and with w replaced by [3, 4]."""
    model = pickle.loads(path.read_bytes())
    np.testing.assert_allclose(model.run({"x": np.float32([[2, 2]])})["y"], [[0.6, 0.8]], 1e-6)
