"""The operators that ONNX Runtime's optimisers write, against ONNX Runtime."""

from itertools import product

import numpy as np
import pytest

from harness import check, check_graph, graph_model, load, node, node_model, random, run

DOMAIN = "com.microsoft"
BATCH, LENGTH, HEADS, DEPTH = 3, 5, 2, 4
WIDTH = HEADS * DEPTH
X = random((BATCH, LENGTH, WIDTH))
ROWS = [random(WIDTH, seed=seed) for seed in range(1, 4)]


def check_op(op, inputs, **keywords):
    return check(op, inputs, domain=DOMAIN, rtol=1e-4, atol=1e-4, **keywords)


def int32(values):
    return np.asarray(values, np.int32)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("Gelu", [X], {}),
        ("BiasGelu", [X, ROWS[0]], {}),
        ("FastGelu", [X], {}),
        ("FastGelu", [X, ROWS[0]], {}),
        ("QuickGelu", [X], {}),
        ("QuickGelu", [X], {"alpha": -0.5}),
    ],
)
def test_activations(op, inputs, attributes):
    check_op(op, inputs, **attributes)


@pytest.mark.parametrize("skip_shape", [X.shape, (1, LENGTH, WIDTH), (LENGTH, WIDTH)])
@pytest.mark.parametrize(
    ("op", "row_count"),
    [("SkipLayerNormalization", count) for count in (1, 2, 3)]
    + [("SkipSimplifiedLayerNormalization", count) for count in (1, 2)],
)
def test_skip_norms(op, row_count, skip_shape):
    rows = {f"row{i}": row for i, row in enumerate(ROWS[:row_count])}
    norm = node(op, ["x", "skip", *rows], ["y", "", "", "sum"], domain=DOMAIN, epsilon=0.1)
    check_graph([norm], {"x": X, "skip": random(skip_shape, seed=9)}, ["y", "sum"], rows)


def test_skip_norm_gives_its_moments():
    total = X + X
    mean, inverse = total.mean(-1, keepdims=True), 1 / total.std(-1, keepdims=True)
    expected = [(total - mean) * inverse * ROWS[0], mean, inverse]
    check_op("SkipLayerNormalization", [X, X, ROWS[0]], outputs=3, expected=expected)


def test_a_simplified_skip_norm_has_a_mean_of_zero():
    check_op("SkipSimplifiedLayerNormalization", [X, X + 1, ROWS[0]], outputs=3)


@pytest.mark.parametrize(
    ("op", "outputs"), [("LayerNormalization", 3), ("SimplifiedLayerNormalization", 2)]
)
def test_norms_in_an_old_opset(op, outputs):
    check(op, [X, ROWS[0]], opset=11, outputs=outputs, epsilon=0.1)


@pytest.mark.parametrize("positions", [None, int32([[4, 0, 2, 2, 6]])])
@pytest.mark.parametrize(("has_segments", "has_mask"), [(True, True), (False, False)])
def test_embeddings(has_segments, has_mask, positions):
    words = int32(np.arange(BATCH * LENGTH).reshape(BATCH, LENGTH) % 11)
    tables = [random((count, WIDTH), seed=count) for count in (11, 7, 2)]
    segments, segment_table = (words % 2, tables[2]) if has_segments else (None, None)
    mask = int32(np.arange(LENGTH) < [[5], [2], [1]]) if has_mask else None
    inputs = [words, segments, *tables[:2], segment_table, *ROWS[:2], mask, positions]
    check_op("EmbedLayerNormalization", inputs, constants=range(2, 7), outputs=3)


@pytest.mark.parametrize(
    ("index", "bad", "words"),
    [
        (0, int32([[0, -1]]), r"-1 is outside 0\.\.10"),
        (1, int32([[0, -1]]), r"-1 is outside 0\.\.1\b"),
        (8, int32([[0, -1]]), r"-1 is outside 0\.\.6"),
        (8, int32([[1]]), r"input 8 has shape \[1, 1\]"),
        (3, random((7, 1)), r"input 3 has shape \[7, 1\]"),
        (5, random(1), r"input 5 has shape \[1\]"),
    ],
)
def test_embeddings_neither_wrap_round_nor_broadcast(index, bad, words):
    ids, tables = int32([[0, 1]]), [random((count, WIDTH)) for count in (11, 7, 2)]
    inputs = [ids, ids, *tables, *ROWS[:2], None, ids]
    inputs[index] = bad
    with pytest.raises(ValueError, match=words):
        run("EmbedLayerNormalization", inputs, constants=range(2, 7), domain=DOMAIN)


# ---- Attention ----


def masks(keys):
    """No mask hides the first key, which is all that the first query of a decoder sees."""
    seen = random((BATCH, LENGTH, keys), bool) | (np.arange(keys) == 0)
    return {
        "none": None,
        "counts": int32([keys, 2, 1]),
        "keys": int32(seen[:, 0]),
        "all": int32(seen),
    }


PROJECTION = [random((WIDTH, 3 * WIDTH), seed=1) / 3, random(3 * WIDTH, seed=2)]


@pytest.mark.parametrize("mask", masks(LENGTH))
@pytest.mark.parametrize("past", [0, 3])
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_attention(mask, past, unidirectional):
    cache = random((2, BATCH, HEADS, past, DEPTH), seed=3) if past else None
    inputs = [X, *PROJECTION, masks(past + LENGTH)[mask], cache]
    how = {"num_heads": HEADS, "unidirectional": unidirectional}
    check_op("Attention", inputs, constants=[1, 2], outputs=2 if past else 1, **how)


ENDS = [5, 4, 3]
WITH_OFFSETS = int32([*ENDS, 0, 5, 10, 15, 0, 5, 10, 15])


@pytest.mark.parametrize("mask", [int32([*ENDS, 0, 2, 1]), WITH_OFFSETS], ids=["2n", "3n+2"])
def test_attention_with_a_longer_vector_for_a_mask(mask):
    check_op("Attention", [X, *PROJECTION, mask], num_heads=HEADS)


def test_multi_head_attention_with_offsets_in_its_mask():
    check_op("MultiHeadAttention", [X, X + 1, X - 1, None, WITH_OFFSETS], num_heads=HEADS)


def test_a_mask_of_a_free_size_splits_with_its_batch_or_is_refused():
    inputs = [X, *PROJECTION, int32(ENDS)]
    free = {"x0": ["batch", LENGTH, WIDTH], "x3": ["items"]}
    how = {"constants": [1, 2], "guise": free, "domain": DOMAIN, "num_heads": HEADS}
    model = load(node_model("Attention", inputs, **how))
    assert model.info()["batches"]["split"]
    with pytest.raises(ValueError, match="the mask has 4 items for 3 records"):
        model.run({"x0": X, "x3": int32([1, 2, 3, 4])})


LOWEST = float(np.finfo(np.float32).min)


@pytest.mark.parametrize(
    ("op", "past", "hidden_by"),
    [
        *product(["Attention", "MultiHeadAttention"], [0, 3], [-10000.0, -1e30, LOWEST, -np.inf]),
        ("Attention", 0, "bias"),
        ("MultiHeadAttention", 3, "bias"),
    ],
)
def test_causal_attention_of_records_padded_on_the_left(op, past, hidden_by):
    """A query within the padding sees no key."""
    seen = np.arange(past + LENGTH) >= np.array([[0], [past + 2], [past + 4]])
    how = {"num_heads": HEADS, "unidirectional": 1}
    mask = bias = None
    if hidden_by == "bias":
        row = np.where(seen, 0, LOWEST).astype(np.float32)[:, None, None]
        bias = np.tile(row, (1, HEADS, LENGTH, 1))
    else:
        mask, how["mask_filter_value"] = int32(seen), hidden_by

    caches = random((2, BATCH, HEADS, past, DEPTH), seed=3)
    if op == "Attention":
        inputs, outputs = [X, *PROJECTION, mask, caches if past else None, bias], 1 + bool(past)
    else:
        inputs, outputs = [X, X + 1, X - 1, None, mask, bias, *caches], 3

    # Scores that are lowered by 10,000 keep three digits after the point.
    tolerance = 2e-3 if hidden_by == -10000 else 1e-4
    check(op, inputs, domain=DOMAIN, outputs=outputs, rtol=tolerance, atol=tolerance, **how)


def test_attention_with_its_own_widths_scale_and_bias():
    bias = random((1, HEADS, LENGTH, LENGTH), seed=4)
    how = {"qkv_hidden_sizes": [6, 6, 12], "scale": 0.3, "mask_filter_value": -2.0}
    inputs = [X, *PROJECTION, masks(LENGTH)["keys"], None, bias]
    check_op("Attention", inputs, num_heads=HEADS, **how)


@pytest.mark.parametrize("mask", masks(LENGTH))
@pytest.mark.parametrize(("past", "unidirectional"), [(0, 0), (0, 1), (3, 0), (3, 1)])
def test_multi_head_attention(mask, past, unidirectional):
    operands = [random(X.shape, seed=seed) for seed in range(3)]
    caches = [random((BATCH, HEADS, past, DEPTH), seed=seed) for seed in (4, 5) if past]
    bias = random((BATCH, 1, LENGTH, past + LENGTH), seed=6)
    inputs = [*operands, PROJECTION[1], masks(past + LENGTH)[mask], bias, *caches]
    how = {"num_heads": HEADS, "unidirectional": unidirectional}
    check_op("MultiHeadAttention", inputs, constants=[3], outputs=3 if past else 1, **how)


@pytest.mark.parametrize("shape", [(BATCH, 7, WIDTH), (BATCH, HEADS, 7, DEPTH)])
def test_cross_attention(shape):
    inputs = [X, random(shape, seed=1), random(shape, seed=2), PROJECTION[1]]
    check_op("MultiHeadAttention", inputs, num_heads=HEADS)


@pytest.mark.parametrize("past", [0, 3])
@pytest.mark.parametrize("queries", [1, 2, 7])
def test_causal_attention_with_another_count_of_keys(queries, past):
    caches = [random((BATCH, HEADS, past, DEPTH), seed=seed) for seed in (4, 5) if past]
    inputs = [random((BATCH, queries, WIDTH), seed=1), X, X + 1, None, None, None, *caches]
    check_op("MultiHeadAttention", inputs, outputs=3, num_heads=HEADS, unidirectional=1)


def test_an_optimised_layer_is_fused_and_splits():
    width = 64
    constants = {"qkv": random((width, 3 * width)) / 8, "qkv_bias": random(3 * width)}
    constants |= {name: random((width, width), seed=i) / 8 for i, name in enumerate(["w1", "w2"])}
    constants |= {name: random(width, seed=i) for i, name in enumerate(["scale", "shift", "bias"])}
    nodes = [
        node("Attention", "x qkv qkv_bias counts", "a", domain=DOMAIN, num_heads=4),
        node("MatMul", "a w1", "b"),
        node("SkipLayerNormalization", "b x scale shift bias", "c", domain=DOMAIN),
        node("MatMul", "c w2", "d"),
        node("BiasGelu", "d bias", "y", domain=DOMAIN),
    ]
    inputs = {"x": random((BATCH, LENGTH, width)), "counts": int32([5, 2, 1])}
    check_graph(nodes, inputs, ["y"], constants, rtol=1e-4, atol=1e-4)

    guise = {"x": ["batch", "length", width], "counts": ["batch"]}
    facts = load(graph_model(nodes, inputs, ["y"], constants, guise=guise)).info()
    left = set(facts["operators"]["optimised"])
    assert left >= {
        "Dense + bias",
        "FusedAttention",
        "Dense + bias + residual",
        "Dense + bias + gelu",
    }
    assert not left & {"MatMul", "Transpose", "Slice", "Add"}
    assert facts["batches"]["split"]


# ---- Products ----


@pytest.mark.parametrize("turn", [0, 1])
@pytest.mark.parametrize("batch_turn", [0, 1])
def test_fused_matmul(turn, batch_turn):
    how = {"transA": turn, "transB": 1 - turn, "transBatchA": batch_turn, "alpha": 0.5}
    check_op("FusedMatMul", [random((3, 3, 3, 3)), random((3, 3, 3, 3), seed=1)], **how)


def test_fused_matmul_by_a_vector():
    check_op("FusedMatMul", [X, ROWS[0]], transB=1)


@pytest.mark.parametrize(
    "how", [{"activation": "Relu"}, {"activation": "LeakyRelu", "activation_alpha": 0.3}]
)
def test_fused_gemm(how):
    inputs = [X[0], random((4, WIDTH), seed=1), random(4, seed=2)]
    check_op("FusedGemm", inputs, constants=[1, 2], transB=1, beta=2.0, **how)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [("Tanh", None), ("Clip", [0.0, 1.5]), ("HardSigmoid", [0.3, 0.4])],
)
def test_fused_conv(activation, parameters):
    inputs = [random(shape) for shape in [(2, 4, 5, 6), (6, 2, 3, 3), 6, (2, 6, 5, 6)]]
    how = {"activation": activation, "activation_params": parameters, "pads": [1] * 4, "group": 2}
    check_op("FusedConv", inputs, constants=[1, 2], **how)


@pytest.mark.parametrize(
    ("op", "inputs", "how", "error", "words"),
    [
        (
            "Attention",
            [X, *PROJECTION],
            {"num_heads": 2, "do_rotary": 1},
            NotImplementedError,
            "do_rotary",
        ),
        ("Attention", [X, *PROJECTION], {"num_heads": 3}, ValueError, "multiple of num_heads"),
        ("Attention", [X, *PROJECTION], {}, ValueError, '"num_heads" is 0'),
        ("MultiHeadAttention", [X], {"num_heads": 2}, NotImplementedError, "packing"),
        (
            "MultiHeadAttention",
            [X, random((BATCH, HEADS, LENGTH, DEPTH)), X, PROJECTION[1]],
            {"num_heads": 2},
            ValueError,
            "rank",
        ),
        ("SkipLayerNormalization", [X[:1], X, random(8)], {}, ValueError, "broadcast to a result"),
        ("BiasGelu", [X, random(3)], {}, ValueError, r"expected \[8\]"),
        ("FusedGemm", [X[0], X[0].T], {"activation": "Odd"}, NotImplementedError, "Odd"),
    ],
)
def test_refusals(op, inputs, how, error, words):
    with pytest.raises(error, match=words):
        run(op, inputs, domain=DOMAIN, **how)
