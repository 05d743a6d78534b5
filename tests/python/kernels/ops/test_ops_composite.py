"""ONNX's composite operators, where its conformance cases do not reach: symbolic, empty and
data-dependent shapes, and bad input."""

import numpy as np
import pytest

from harness import (
    check,
    check_graph,
    graph_model,
    ints,
    load,
    node,
    random,
    run,
    run_oracle,
    run_reference,
)


def randoms(*shapes, dtype=np.float32):
    return [random(shape, dtype, seed) for seed, shape in enumerate(shapes)]


# ---- Einsum ----

EQUATIONS = [
    ("ij,jk", (3, 4), (4, 5)),
    ("bA,Ac", (3, 4), (4, 5)),
    ("ba", (3, 4)),
    ("ii", (4, 4)),
    ("iji->ji", (3, 2, 3)),
    ("iii->i", (3, 3, 3)),
    ("...ii ->...i", (2, 3, 3)),
    ("i,j->ji", (3,), (4,)),
    (",i", (), (4,)),
    ("bhqd,bhkd->bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
    ("i...j,...jk->k...i", (2, 3, 1, 4), (5, 4, 6)),
    ("abc,cbd->", (2, 3, 4), (4, 3, 2)),
    ("ij,ij->i", (3, 1), (1, 4)),
    ("ijk,jk->i", (2, 1, 3), (3, 1)),
    ("ij,jk,kl,l->i", (2, 3), (3, 4), (4, 5), (5,)),
    ("ij,jk->ik", (2, 0), (0, 3)),
    ("bij,bjk->kb", (0, 2, 3), (0, 3, 4)),
]


@pytest.mark.parametrize("case", EQUATIONS, ids=lambda case: case[0])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_einsum(case, dtype):
    equation, *shapes = case
    inputs = randoms(*shapes, dtype=dtype)
    check("Einsum", inputs, equation=equation, expected=np.einsum(equation, *inputs), atol=1e-4)


@pytest.mark.parametrize("guise", ["static", "symbolic"])
@pytest.mark.parametrize(
    "equation", ["ij", "ij,jk,kl", "ijk,jk", "ij,ji->ii", "ij,ji->k", "i1,jk", "ii,jk", "ij,ij->"]
)
def test_bad_equations(equation, guise):
    with pytest.raises(ValueError, match=r"equation|shape"):
        run("Einsum", randoms((2, 3), (3, 2)), equation=equation, guise=guise)


def test_einsum_by_a_constant_is_dense_and_splits():
    nodes = [node("Einsum", "x w", "y", equation="bsd,hed->bshe")]
    x, w = randoms((2, 3, 4), (5, 6, 4))
    facts = load(graph_model(nodes, {"x": x}, ["y"], {"w": w}, guise="batch")).info()
    assert set(facts["operators"]["optimised"]) == {"Reshape", "Dense"}
    assert facts["batches"]["split"]


def test_a_size_may_depend_on_data():
    nodes = [
        node("Compress", "x keep", "rows", axis=0),
        node("Einsum", "rows rows", "y", equation="ik,jk->ji"),
    ]
    check_graph(nodes, {"x": random((4, 3)), "keep": np.array([1, 0, 1, 1], bool)}, ["y"])


BYTES = {"scale": np.float32(0.05), "zero": np.uint8(128), "w": random((3, 5), np.uint8)}
AFTER_A_SQUEEZE = {
    "Einsum": [node("Einsum", "s s", "y", equation="...i,...i->...")],
    "QuickGelu": [node("QuickGelu", "s", "y", domain="com.microsoft")],
    "QDQ": [node("QuantizeLinear", "s scale", "q"), node("DequantizeLinear", "q scale", "y")],
    "QOperator": [
        node("QuantizeLinear", "s scale zero", "q"),
        node("QLinearMatMul", "q scale zero w scale zero scale zero", "y"),
    ],
    "dynamic": [
        node("DynamicQuantizeLinear", "s", "q step middle"),
        node("MatMulInteger", "q w middle zero", "sums"),
        node("Cast", "sums", "floats", to=1),
        node("Mul", "floats step", "y"),
    ],
}


@pytest.mark.parametrize("rest", AFTER_A_SQUEEZE)
def test_so_may_a_rank(rest):
    nodes = [node("Squeeze", "x", "s"), *AFTER_A_SQUEEZE[rest]]
    for shape in [(4, 1, 3), (1, 1, 3), (2, 4, 3)]:
        check_graph(nodes, {"x": random(shape)}, ["y"], BYTES, atol=1e-4)


def test_one_model_meets_several_ranks():
    nodes = [node("Squeeze", "x", "s"), *AFTER_A_SQUEEZE["QOperator"]]
    file = graph_model(nodes, {"x": random((2, 4, 3))}, ["y"], BYTES, guise="symbolic")
    model = load(file)
    for shape in [(4, 1, 3), (1, 1, 3), (2, 4, 3), (1, 4, 3)]:
        inputs = {"x": random(shape)}
        np.testing.assert_array_equal(model.run(inputs)["y"], run_oracle(file, inputs)[0])


# ---- Attention ----

Q, K, V, PAST_K, PAST_V = randoms(
    (2, 4, 3, 8), (2, 2, 5, 8), (2, 2, 5, 6), (2, 2, 2, 8), (2, 2, 2, 6)
)


def check_attention(inputs, **keywords):
    check("Attention", inputs, opset=25, expected=run_reference, **keywords)


@pytest.mark.parametrize("mask", [None, random((3, 7)), random((2, 1, 3, 4), bool)])
@pytest.mark.parametrize("outputs", [3, 4])
def test_attention_with_a_past(mask, outputs):
    how = {"is_causal": 1, "left_window_size": 2, "softcap": 2.0, "qk_matmul_output_mode": 3}
    check_attention([Q, K, V, mask, PAST_K, PAST_V], outputs=outputs, **how)


@pytest.mark.parametrize("how", [{}, {"is_causal": 1}, {"right_window_size": 1}])
def test_attention_with_counts_of_keys(how):
    check_attention([Q, K, V, None, None, None, ints(4, 2)], **how)


@pytest.mark.parametrize("dtype", [np.float32, bool])
@pytest.mark.parametrize("keys", [0, 1, 3])
def test_attention_with_a_short_mask(dtype, keys):
    check_attention([Q, K, V, random((3, keys), dtype)])


def test_attention_in_float64():
    check_attention([x.astype(float) for x in (Q, K, V)], is_causal=1)


def test_attention_with_a_past_is_fused_and_splits():
    inputs = {"q": Q, "k": K, "v": V, "past_k": PAST_K, "past_v": PAST_V}
    nodes = [node("Attention", ["q", "k", "v", "", "past_k", "past_v"], "y k2 v2", is_causal=1)]
    facts = load(graph_model(nodes, inputs, ["y", "k2", "v2"], opset=23, guise="batch")).info()
    assert facts["operators"]["optimised"]["FusedAttention"] == 1
    assert facts["batches"]["split"]


@pytest.mark.parametrize("rule", ["linear", "gated", "delta", "gated_delta"])
@pytest.mark.parametrize(("queries", "keys", "values"), [(4, 2, 0), (2, 2, 4)])
def test_linear_attention(rule, queries, keys, values):
    states = values or keys
    widths = [queries * 3, keys * 3, states * 5, states * 3, states]
    q, k, v, decay, beta = (x / 2 for x in randoms(*((3, 4, width) for width in widths)))
    inputs = [q, k, v, random((3, states, 3, 5)), -abs(decay) if "gated" in rule else None]
    inputs += [beta] if "delta" in rule else []
    how = {"q_num_heads": queries, "kv_num_heads": keys, "v_num_heads": values, "update_rule": rule}
    check("LinearAttention", inputs, opset=29, outputs=3, expected=run_reference, **how)


# ---- The rest ----


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(("shape", "turned"), [((2, 3, 4, 8), 0), ((2, 4, 24), 4)])
def test_rotary_embedding(shape, turned, interleaved):
    table = (9, (turned or 8) // 2)
    inputs = [*randoms(shape, table, table), np.arange(8).reshape(2, 4)]
    how = {"interleaved": interleaved, "rotary_embedding_dim": turned, "num_heads": 3}
    check("RotaryEmbedding", inputs, opset=23, expected=run_reference, **how)


@pytest.mark.parametrize(("mode", "starts"), [("linear", ints(3, 0)), ("circular", ints(4, 12))])
def test_tensor_scatter(mode, starts):
    inputs = [*randoms((2, 3, 5, 4), (2, 3, 2, 4)), starts]
    check("TensorScatter", inputs, opset=24, mode=mode, expected=run_reference)


@pytest.mark.parametrize("length", [0, 1, 6])
@pytest.mark.parametrize("has_past", [False, True])
def test_causal_conv(length, has_past):
    inputs = randoms((2, 3, length), (3, 1, 3), 3, (2, 3, 4))[: 3 + has_past]
    how = {"dilation": 2, "activation": "silu", "expected": run_reference}
    check("CausalConvWithState", inputs, opset=29, constants=[1, 2], outputs=2, **how)


def test_grouped_matmul():
    x, weights, bias = randoms((5, 3), (4, 6, 3), (4, 6))
    groups = np.arange(10).reshape(5, 2) % 4
    expected = np.einsum("mk,msnk->msn", x, weights[groups]) + bias[groups]
    check("GroupedMatMul", [x, weights, groups, bias], opset=29, transB=1, expected=expected)


@pytest.mark.parametrize("op", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize(("weights", "ignored"), [(None, None), (None, 1), (abs(random(4)), 1)])
def test_losses(op, reduction, weights, ignored):
    inputs = [random((3, 4, 5)), np.arange(15).reshape(3, 5) % 4, weights]
    check(op, inputs, reduction=reduction, ignore_index=ignored, expected=run_reference)


@pytest.mark.parametrize("axes", [None, [1], [-1, 0]])
def test_mean_variance_normalization(axes):
    x, along = random((3, 4, 2, 5)), tuple(axes or (0, 2, 3))
    expected = (x - x.mean(along, keepdims=True)) / x.std(along, keepdims=True)
    check("MeanVarianceNormalization", [x], axes=axes, expected=expected)


def test_log_cum_sum_exp():
    x = random((3, 40, 2)) * 100
    x[0, :3], x[1, 5:7] = -np.inf, np.inf
    check("LogCumSumExp", [x], opset=29, axis=-2, expected=np.logaddexp.accumulate(x, 1))


def test_bit_cast():
    x = random((3, 5))
    check("BitCast", [x], opset=26, to=6, expected=x.view(np.int32))


def test_batch_norm_in_training():
    inputs = randoms((4, 3, 5), 3, 3, 3, 3)
    check("BatchNormalization", inputs, outputs=3, training_mode=1, momentum=0.75)


@pytest.mark.parametrize(
    ("op", "inputs", "how", "words"),
    [
        ("NegativeLogLikelihoodLoss", [random((2, 3)), ints(0, 3)], {}, "3 is outside 0..2"),
        ("NegativeLogLikelihoodLoss", [random((2, 3)), ints(0, -1)], {}, "-1 is outside 0..2"),
        (
            "SoftmaxCrossEntropyLoss",
            [random((2, 3)), ints(-1, -2)],
            {"ignore_index": -1},
            "-2 is outside 0..2",
        ),
        ("GroupedMatMul", [*randoms((1, 3), (2, 3, 4)), ints(-1)[None]], {}, "-1 is outside 0..1"),
        ("TensorScatter", [*randoms((1, 4, 2), (1, 2, 2)), ints(-1)], {}, "-1 is outside 0..3"),
        ("TensorScatter", [*randoms((1, 4, 2), (1, 2, 2)), ints(3)], {}, "4 is outside"),
        ("RotaryEmbedding", randoms((1, 2, 3, 5), (1, 3, 2), (1, 3, 2)), {}, "even count"),
        (
            "RotaryEmbedding",
            [*randoms((1, 2, 1, 4), (3, 2), (3, 2)), ints(-1)[None]],
            {},
            "-1 is outside 0..2",
        ),
        ("SwiGLU", randoms((2, 3), 3), {}, r"expected \[2, 3\]"),
        ("Attention", [Q, K, V, None, PAST_K], {}, "caches do not go together"),
        ("Attention", [Q, K, V, random((3, 6))], {}, "the mask has shape"),
        (
            "LinearAttention",
            randoms(*[(1, 2, 4)] * 3),
            {"q_num_heads": 2, "kv_num_heads": 2},
            "a decay",
        ),
    ],
)
def test_bad_input(op, inputs, how, words):
    with pytest.raises(ValueError, match=words):
        run(op, inputs, opset=29, **how)
