"""What ONNX Runtime's quantisers for a few bits write, with each of their options, gives ONNX
Runtime's results on the tuned kernels."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static
from onnxruntime.quantization import matmul_nbits_quantizer as nbits
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

import leat
from harness import graph_model, node, random, random_indices

ROWS, WIDTH, HIDDEN = 70, 144, 300  # none is a multiple of every block
IDS = {"ids": random_indices((3, 11), ROWS)}
QDQ = {"quant_format": QuantFormat.QDQ}
TABLES = {"op_types_to_quantize": ("MatMul", "Gather")}


def network(dtype=np.float32, width=WIDTH):
    nodes = [
        node("Gather", "table ids", "x"),
        node("MatMul", "x up", "h"),
        node("Tanh", "h", "t"),
        node("MatMul", "t down", "y"),
    ]
    for each in nodes:
        each.name = f"to_{each.output[0]}"  # some methods go by the names
    shapes = {"table": (ROWS, width), "up": (width, HIDDEN), "down": (HIDDEN, 38)}
    weights = {
        name: (random(shape) / shape[0] ** 0.5).astype(dtype) for name, shape in shapes.items()
    }
    return graph_model(nodes, IDS, ["y"], weights, guise="batch")


def exact_results(path, inputs):
    """Unless told so, ONNX Runtime quantises the input of a product by dequantised nibbles."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    return onnxruntime.InferenceSession(path, options).run(None, inputs)[0]


def check_file(path, inputs=IDS, tolerance=1e-5):
    """Gives the count of each operator that Leat runs."""
    model = leat.load(path)
    y, expected = model.run(inputs)["y"], exact_results(path, inputs)
    assert y.dtype == expected.dtype
    np.testing.assert_allclose(y, expected, rtol=0, atol=tolerance * abs(expected).max())
    return model.info()["operators"]["optimised"]


def saved(quantizer, folder, is_external=False):
    quantizer.process()
    quantizer.model.save_model_to_file(str(folder / "model.onnx"), is_external)
    return folder / "model.onnx"


@pytest.mark.parametrize("is_symmetric", [False, True])
@pytest.mark.parametrize("block_size", [16, 32, 64, 128, 256])
@pytest.mark.parametrize("options", [{"bits": 2}, {"bits": 8}, TABLES, QDQ], ids=str)
def test_the_default_method(options, block_size, is_symmetric, tmp_path):
    how = {"block_size": block_size, "is_symmetric": is_symmetric, **options}
    found = check_file(saved(nbits.MatMulNBitsQuantizer(network(), **how), tmp_path))
    assert (found["BlockDense"], "BlockGather" in found) == (2, options is TABLES)


@pytest.mark.parametrize("is_symmetric", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        TABLES | {"quant_axes": (("MatMul", 0), ("Gather", 0))},
        QDQ | {"channel_wised_quantize": True},
        {"accuracy_level": 1},
        {"accuracy_level": 2},
        {"accuracy_level": 3},
    ],
    ids=str,
)
def test_its_other_options(options, is_symmetric, tmp_path):
    quantizer = nbits.MatMulNBitsQuantizer(network(), is_symmetric=is_symmetric, **options)
    assert check_file(saved(quantizer, tmp_path, is_external=True))["BlockDense"] == 2


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("is_symmetric", [False, True])
def test_inputs_that_are_quantised_too(bits, is_symmetric, tmp_path):
    """Either engine is within a step of a byte, for each of two layers."""
    how = {"bits": bits, "block_size": 32, "is_symmetric": is_symmetric, "accuracy_level": 4}
    path = saved(nbits.MatMulNBitsQuantizer(network(), **how), tmp_path)
    assert check_file(path, tolerance=2 / 127)["QuantizeBlocks"] == 2


@pytest.mark.parametrize("is_symmetric", [False, True])
@pytest.mark.parametrize("options", [TABLES, QDQ], ids=str)
def test_a_model_in_float16(options, is_symmetric, tmp_path):
    quantizer = nbits.MatMulNBitsQuantizer(
        network(np.float16), is_symmetric=is_symmetric, **options
    )
    assert check_file(saved(quantizer, tmp_path), tolerance=2e-3)["BlockDense"] == 2


@pytest.mark.parametrize(
    "config", [nbits.RTNWeightOnlyQuantConfig, nbits.KQuantWeightOnlyQuantConfig]
)
def test_other_methods(config, tmp_path):
    """They fail on an odd number of blocks."""
    quantizer = nbits.MatMulNBitsQuantizer(network(width=128), block_size=32, algo_config=config())
    assert check_file(saved(quantizer, tmp_path))["BlockDense"] == 2


@pytest.mark.parametrize("codebook", [MatMulBnb4Quantizer.FP4, MatMulBnb4Quantizer.NF4])
def test_bnb4(codebook, tmp_path):
    found = check_file(saved(MatMulBnb4Quantizer(network(), codebook, 64), tmp_path))
    assert found["BlockDense"] == 1  # the second's columns start within its blocks, anywhere


class Samples(CalibrationDataReader):
    def __init__(self, inputs):
        self.left = [inputs]

    def get_next(self):
        return self.left.pop() if self.left else None


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("weights", [QuantType.QInt4, QuantType.QUInt4])
@pytest.mark.parametrize("activations", [QuantType.QUInt8, QuantType.QUInt16, QuantType.QUInt4])
def test_static_quantisation(activations, weights, per_channel, tmp_path):
    nodes = [
        node("Conv", "x filters bias", "c"),
        node("Flatten", "c", "f"),
        node("Gemm", "f up bias", "g", transB=1),
        node("MatMul", "g down", "y"),
    ]
    shapes = {"filters": (8, 3, 3, 3), "bias": 8, "up": (8, 72), "down": (8, 5)}
    inputs = {"x": random((4, 3, 5, 5))}
    model = graph_model(
        nodes, inputs, ["y"], {name: random(shape) for name, shape in shapes.items()}
    )
    source, made = tmp_path / "source.onnx", tmp_path / "made.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(model), source)
    how = {"activation_type": activations, "weight_type": weights, "per_channel": per_channel}
    quantize_static(source, made, Samples(inputs), **how)

    # A result near a tie may round to the next step.
    (step,) = (t for t in onnx.load(made).graph.initializer if t.name == "y_scale")
    tolerance = 1.01 * numpy_helper.to_array(step) / abs(exact_results(made, inputs)).max()
    found = check_file(made, inputs, tolerance)
    if activations == QuantType.QUInt8:
        assert (found["IntegerConv"], found["IntegerDense"]) == (1, 2)
    else:
        assert found["BlockDense"] == 2
