"""The conformance cases that come with the onnx package: Leat passes each one, or refuses it."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import harness

# Every operator that Leat has. Without the list, refusing a case would be a way to pass it.
OPERATORS = """
    Constant

    Add Sub Mul Div Pow Mod Max Min Sum Mean PRelu Cast CastLike
    Equal Less LessOrEqual Greater GreaterOrEqual IsNaN IsInf And Or Xor Not Where
    BitwiseAnd BitwiseOr BitwiseXor BitwiseNot BitShift
    Neg Abs Sign Floor Ceil Round Reciprocal Sqrt Log Log1p Exp Expm1 Erf
    Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
    Relu LeakyRelu Sigmoid HardSigmoid HardSwish Gelu Swish Clip
    Elu Selu Celu Softplus Softsign Mish ThresholdedRelu Shrink

    Softmax LogSoftmax Hardmax LpNormalization LayerNormalization RMSNormalization
    BatchNormalization InstanceNormalization GroupNormalization

    Identity Reshape Flatten Squeeze Unsqueeze Dropout
    Shape Size ConstantOfShape Range EyeLike
    Transpose Slice Expand Tile Concat Split DepthToSpace SpaceToDepth Pad Trilu
    Gather GatherElements GatherND ScatterElements Scatter ScatterND OneHot NonZero Compress

    Attention MatMul Gemm Conv MaxPool AveragePool GlobalMaxPool GlobalAveragePool

    ReduceSum ReduceProd ReduceMax ReduceMin ReduceMean ReduceL1 ReduceL2 ReduceSumSquare
    ReduceLogSum ReduceLogSumExp ArgMax ArgMin TopK CumSum CumProd LogCumSumExp

    BitCast Einsum SwiGLU GeGLU MeanVarianceNormalization GroupedMatMul RandomUniformLike
    NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss RotaryEmbedding TensorScatter
    CausalConvWithState LinearAttention ai.onnx.preview.FlexAttention
    QuantizeLinear DequantizeLinear DynamicQuantizeLinear MatMulInteger ConvInteger
    QLinearMatMul QLinearConv
"""

# The cases that ask one of those operators for something that Leat does not do.
BEYOND_LEAT = {
    r"test_training_dropout(_default)?(_mask)?": "random masks are for training",
}

# The cases whose stored outputs are in doubt, and the engine that they are held to instead.
DISPUTED = {
    # They spell out log(1 + tiny), which is 0 in their own type, yet store the exact value.
    r"test_logsoftmax_small_log_probability_(?!float16).*_expanded(_ver18)?": harness.run_reference,
    # It counts what overhangs the padding as padding, which ONNX Runtime does not.
    r"test_averagepool_3d_.*_count_include_pad_is_1_ceil_mode_is_True": harness.run_oracle,
}

# These store one generator's draws, where ONNX fixes only their distribution.
DRAWN = r"test_bernoulli.*_expanded"

OLDEST_OPSET = 7
ELEMENT_TYPES = {helper.np_dtype_to_tensor_dtype(dtype) for dtype in harness.DTYPES}

with warnings.catch_warnings(action="ignore"):  # the cases overflow and divide by zero on purpose
    CASES = collect_testcases(None)


def operators_of(model):
    return {f"{node.domain}.{node.op_type}".lstrip(".") for node in model.graph.node}


def element_types_of(model):
    """A sequence or an optional counts as type 0."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    values = [*graph.input, *graph.output, *graph.value_info]
    return {value.type.tensor_type.elem_type for value in values}


def has_subgraphs(model):
    return any(each.HasField("g") for node in model.graph.node for each in node.attribute)


def is_claimed(case):
    return (
        operators_of(case.model) <= set(OPERATORS.split())
        and all(o.version >= OLDEST_OPSET for o in case.model.opset_import if o.domain == "")
        and element_types_of(case.model) <= ELEMENT_TYPES
        and not any(re.fullmatch(pattern, case.name) for pattern in BEYOND_LEAT)
        and not has_subgraphs(case.model)
    )


def as_array(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def by_name(case, inputs):
    names = [value.name for value in case.model.graph.input]
    return dict(zip(names, map(as_array, inputs), strict=True))


def run(case, inputs):
    return harness.load(case.model).run(by_name(case, inputs)).values()


CLAIMED = {case.name: case for case in CASES if is_claimed(case)}
UNCLAIMED = {case.name: case for case in CASES if case.name not in CLAIMED}


@pytest.mark.parametrize("name", CLAIMED)
def test_passes(name):
    case = CLAIMED[name]
    engine = next((each for pattern, each in DISPUTED.items() if re.fullmatch(pattern, name)), None)
    for inputs, stored in case.data_sets:
        outputs = engine(case.model, by_name(case, inputs)) if engine else stored
        for actual, expected in zip(run(case, inputs), map(as_array, outputs), strict=True):
            if re.fullmatch(DRAWN, name):
                assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
                assert set(actual) == {0, 1}
                continue
            # As in ONNX's own runner, bfloat16 is allowed two units in the last place.
            rtol = max(case.rtol, 2**-6) if expected.dtype == harness.BFLOAT16 else case.rtol
            harness.assert_close(actual, expected, rtol, case.atol)


@pytest.mark.parametrize("name", UNCLAIMED)
def test_is_refused(name):
    case = UNCLAIMED[name]
    with pytest.raises(NotImplementedError):
        run(case, case.data_sets[0][0])


def test_every_claimed_operator_has_a_case_that_passes():
    covered = set().union(*(operators_of(case.model) for case in CLAIMED.values()))
    assert covered == set(OPERATORS.split())
