"""Each activation that ONNX Runtime's FusedGemm and FusedConv take, against it."""

import pytest

from harness import check, random

HOW = {"domain": "com.microsoft", "constants": [1], "rtol": 1e-4, "atol": 1e-4}


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        *((name, []) for name in ["Relu", "Sigmoid", "Tanh", "Softplus", "Softsign"]),
        *((name, ["alpha"]) for name in ["LeakyRelu", "Elu", "Celu", "ThresholdedRelu"]),
        *(
            (name, ["alpha", "beta"])
            for name in ["HardSigmoid", "ScaledTanh", "ParametricSoftplus"]
        ),
        ("Selu", ["alpha", "gamma"]),
    ],
)
def test_fused_gemm(activation, parameters):
    given = {f"activation_{name}": 0.7 - 0.3 * i for i, name in enumerate(parameters)}
    check("FusedGemm", [random((5, 8)), random((8, 20))], activation=activation, **given, **HOW)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        *((name, None) for name in ["Relu", "Sigmoid", "Tanh", "HardSwish"]),
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.5, 1.5]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
def test_fused_conv(activation, parameters):
    inputs = [random((2, 4, 5, 6)), random((6, 4, 3, 3))]
    check("FusedConv", inputs, activation=activation, activation_params=parameters, **HOW)
