"""BatchNormalization."""

import numpy as np
import pytest

from harness import FLOATS, check, random, run

STATISTICS = [1, 2, 3, 4]


def operands(shape, statistics_shape, dtype=np.float32, statistics_dtype=np.float32):
    scale, bias, mean, root = (random(statistics_shape, statistics_dtype, i) for i in STATISTICS)
    return [random(shape, dtype), scale, bias, mean, abs(root) + np.ones_like(root)]


@pytest.mark.parametrize("constants", [[], STATISTICS])
@pytest.mark.parametrize(
    "shape", [(7,), (5, 5), (40, 1100), (2, 3, 1), (3, 7, 41, 43), (2, 4, 2, 3, 2), (0, 3, 2)]
)
def test_shapes(shape, constants):
    inputs = operands(shape, shape[1:2] or 1)
    check("BatchNormalization", inputs, constants=constants, epsilon=0.01, momentum=0.5)


@pytest.mark.parametrize("statistics_dtype", FLOATS, ids=str)
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_types(dtype, statistics_dtype):
    inputs = operands((2, 3, 300), 3, dtype, statistics_dtype)
    scale, bias, mean, variance = (values.astype(float)[:, None] for values in inputs[1:])
    y = (inputs[0].astype(float) - mean) / np.sqrt(variance + 0.25) * scale + bias
    check("BatchNormalization", inputs, epsilon=0.25, expected=y.astype(dtype))


@pytest.mark.parametrize(("spatial", "statistics_shape"), [(1, 3), (0, (3, 4, 5))])
def test_opset_7(spatial, statistics_shape):
    inputs = operands((2, 3, 4, 5), statistics_shape)
    check("BatchNormalization", inputs, opset=7, constants=STATISTICS, spatial=spatial)


def test_training_in_an_old_opset_is_refused():
    with pytest.raises(NotImplementedError, match="training mode"):
        run("BatchNormalization", operands((2, 3), 3), opset=9, outputs=5)


@pytest.mark.parametrize("guise", ["static", "symbolic"])
def test_wrong_channel_count_is_refused(guise):
    with pytest.raises(ValueError, match=r"input 1 has shape \[4\]; expected \[3\]"):
        run("BatchNormalization", operands((2, 3, 4), 4), guise=guise)
