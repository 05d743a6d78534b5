"""The operators that ONNX Runtime's tools write into decoders, against ONNX Runtime."""

import numpy as np
import pytest

from harness import assert_close, check, load, node_model, random, run, run_oracle

DOMAIN = "com.microsoft"
BATCH, HEADS, KEY_HEADS, DEPTH, POSITIONS = 3, 6, 2, 32, 40
GROUPED = "GroupQueryAttention"
COUNTS = {"num_heads": HEADS, "kv_num_heads": KEY_HEADS}

# Of GroupQueryAttention, in order.
OPERANDS = (
    *("q", "k", "v", "past_k", "past_v", "last", "total", "cos", "sin", "positions", "bias"),
    *("sinks", "k_scale", "v_scale", "q_norm", "k_norm", "query_counts"),
)


def check_op(op, inputs, **keywords):
    return check(op, inputs, domain=DOMAIN, rtol=1e-4, atol=1e-4, **keywords)


def tables(pairs=DEPTH // 2):
    angles = random((POSITIONS, pairs), seed=9) * 3
    return {"cos": np.cos(angles), "sin": np.sin(angles)}


# ---- RotaryEmbedding ----


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("turned", [0, 16])
@pytest.mark.parametrize("shape", [(BATCH, 5, HEADS * DEPTH), (BATCH, HEADS, 5, DEPTH)])
@pytest.mark.parametrize("positions", [[7], np.arange(BATCH * 5).reshape(BATCH, 5)[:, ::-1]])
def test_rotary(interleaved, turned, shape, positions):
    inputs = [random(shape), np.array(positions), *tables((turned or DEPTH) // 2).values()]
    how = {"rotary_embedding_dim": turned, "num_heads": HEADS if turned else 0}
    check_op("RotaryEmbedding", inputs, constants=[2, 3], interleaved=interleaved, **how)


@pytest.mark.parametrize("first", [-1, POSITIONS - 4])
def test_rotary_refuses_a_position_outside_its_tables(first):
    inputs = [random((1, 5, DEPTH)), np.array([first]), *tables().values()]
    with pytest.raises(ValueError, match=f"{first if first < 0 else POSITIONS}"):
        run("RotaryEmbedding", inputs, domain=DOMAIN)


# ---- GroupQueryAttention ----


def operands(new, past, ends=None, batch=BATCH, is_packed=False, **others):
    """`ends` has each record's count of tokens, old and new; by default all that there are."""
    ends = np.full(batch, past + new) if ends is None else np.array(ends)
    counts = {"q": HEADS, "k": KEY_HEADS, "v": KEY_HEADS}
    rows = {n: random((batch, new, c * DEPTH), seed=i) for i, (n, c) in enumerate(counts.items())}
    given = {"q": np.concatenate(list(rows.values()), -1)} if is_packed else rows
    given |= {
        name: random((batch, KEY_HEADS, past, DEPTH), seed=seed)
        for seed, name in enumerate(["past_k", "past_v"], 4)
    }
    given |= {"last": (ends - 1).astype(np.int32), "total": np.int32(max(*ends, new))} | others
    inputs = [given.get(name) for name in OPERANDS]
    while inputs[-1] is None:
        inputs.pop()
    return inputs


def check_grouped(inputs, **attributes):
    return check_op(GROUPED, inputs, outputs=3, **COUNTS, **attributes)


STEPS = {
    "prompt": {"new": 7, "past": 0},
    "padded prompt": {"new": 7, "past": 0, "ends": [7, 3, 1]},
    "prompt into a buffer": {"new": 7, "past": 12, "ends": [7, 5, 7]},
    "token": {"new": 1, "past": 9},
    "token of ragged records": {"new": 1, "past": 9, "ends": [4, 10, 1]},
    "token into a buffer": {"new": 1, "past": 20, "ends": [4, 10, 13]},
    "later prompt": {"new": 4, "past": 9, "batch": 1},
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("rotary", [None, "halves", "interleaved", "partial"])
def test_grouped_attention(step, is_packed, rotary):
    extra = tables(8 if rotary == "partial" else DEPTH // 2) if rotary else {}
    how = {"do_rotary": int(bool(rotary)), "rotary_interleaved": int(rotary == "interleaved")}
    check_grouped(operands(**STEPS[step], is_packed=is_packed, **extra), **how)


@pytest.mark.parametrize("step", ["prompt", "token of ragged records", "later prompt"])
@pytest.mark.parametrize(
    "attributes",
    [
        {"scale": 0.4},
        {"softcap": 1.5},
        {"local_window_size": 1},
        {"local_window_size": 3},
        {"smooth_softmax": 1},
        {"causal": 0},
    ],
    ids=str,
)
def test_grouped_attentions_attributes(step, attributes):
    check_grouped(operands(**STEPS[step]), **attributes)


@pytest.mark.parametrize("step", ["prompt", "token into a buffer", "later prompt"])
@pytest.mark.parametrize("extra", ["bias", "shared bias", "sinks", "positions", "all"])
def test_grouped_attentions_other_inputs(step, extra):
    q, _, _, _, _, _, total = operands(**STEPS[step])
    batch, new = q.shape[:2]
    extras = {
        "bias": {"bias": random((batch, HEADS, new, total), seed=6)},
        "shared bias": {"bias": random((1, 1, new, total), seed=6)},
        "sinks": {"sinks": random(HEADS, seed=7) * 2},
        "positions": {"positions": np.random.default_rng(0).integers(0, 30, (batch, new))},
    }
    extras["all"] = extras["bias"] | extras["sinks"] | extras["positions"]
    check_grouped(operands(**STEPS[step], **tables(), **extras[extra]), do_rotary=1, softcap=3.0)


def test_grouped_attention_without_a_past():
    check_grouped(operands(5, 0, past_k=None, past_v=None))


def test_grouped_attention_in_float16():
    inputs = [
        x.astype(np.float16) if x.dtype == np.float32 else x for x in operands(1, 9, **tables())
    ]
    check(GROUPED, inputs, outputs=3, domain=DOMAIN, do_rotary=1, rtol=5e-3, atol=5e-3, **COUNTS)


def run_both(inputs, **attributes):
    model = node_model(GROUPED, inputs, outputs=3, domain=DOMAIN, **COUNTS, **attributes)
    feed = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    return list(load(model).run(feed).values()), run_oracle(model, feed)


def test_a_chunk_that_is_padded():
    """What lies past each record's own tokens is unspecified."""
    counts, ends = [4, 2, 0], [10, 5, 6]
    extra = tables() | {"query_counts": np.int32(counts)}
    ours, theirs = run_both(operands(4, 16, ends, **extra), do_rotary=1)
    for record, (count, end) in enumerate(zip(counts, ends, strict=True)):
        assert_close(ours[0][record, :count], theirs[0][record, :count], 1e-4, 1e-4)
        for cache, expected in zip(ours[1:], theirs[1:], strict=True):
            assert_close(cache[record, :, :end], expected[record, :, :end], 1e-4, 1e-4)


@pytest.mark.parametrize(("window", "capacity"), [(4, 4), (4, 7), (1, 3)])
@pytest.mark.parametrize("steps", [[1] * 14, [11, 1, 1, 9, 2, 1]], ids=["tokens", "chunks"])
def test_a_sliding_cache(window, capacity, steps):
    how = {"do_rotary": 1, "local_window_size": window, "sliding_window_cache": 1}
    caches, end = {}, 0
    for new in steps:
        end += new
        inputs = operands(new, capacity, [end], batch=1, **tables(), **caches)
        inputs[:3] = [x + np.float32(end % 3) for x in inputs[:3]]
        ours, theirs = run_both(inputs, **how)
        assert_close(ours[0], theirs[0], 1e-4, 1e-4)

        stride = capacity - window + 1
        resident = end - stride * max(0, -((capacity - end) // stride))
        for cache, expected in zip(ours[1:], theirs[1:], strict=True):
            assert_close(cache[:, :, :resident], expected[:, :, :resident], 1e-4, 1e-4)
        caches = {"past_k": ours[1], "past_v": ours[2]}


def test_what_a_buffer_holds_past_its_tokens_reaches_nothing():
    inputs = operands(1, 20, [4, 10, 13])
    clean = run(GROUPED, inputs, outputs=3, domain=DOMAIN, **COUNTS)
    for record, end in enumerate([4, 10, 13]):
        inputs[3][record, :, end - 1 :] = inputs[4][record, :, end - 1 :] = np.nan
    dirty = run(GROUPED, inputs, outputs=3, domain=DOMAIN, **COUNTS)
    assert [x.tobytes() for x in dirty] == [x.tobytes() for x in clean]


SLIDING = {"local_window_size": 4, "sliding_window_cache": 1}


@pytest.mark.parametrize(
    ("inputs", "how", "error", "words"),
    [
        (operands(1, 3, [9] * BATCH), {}, ValueError, "8 keys before the new ones; its past has 3"),
        (operands(1, 9, total=np.int32(5)), {}, ValueError, "9"),
        (operands(1, 9, total=np.int64(-(2**63))), {}, ValueError, r"outside 0\.\.-1|at least 0"),
        (operands(1, 9, [0, 5, 5]), {}, ValueError, "-1"),
        (operands(1, 9, last=np.int32([9])), {}, ValueError, "one item for each of 3 records"),
        (operands(1, 9, past_v=None), {}, ValueError, "input 4 is left out"),
        (operands(1, 9, v=None), {}, ValueError, "input 2 is left out"),
        (operands(1, 9), {"do_rotary": 1}, ValueError, "required to rotate"),
        (operands(1, 9, **tables(DEPTH)), {"do_rotary": 1}, ValueError, "do not suit"),
        (operands(1, 9), {"kv_num_heads": 4}, ValueError, "positive multiple"),
        (operands(1, 9), {"sliding_window_cache": 1}, ValueError, "local_window_size is -1"),
        (operands(1, 2), SLIDING, ValueError, "3"),
        (operands(1, 9), {"k_quant_type": "PER_TENSOR"}, NotImplementedError, "quantised cache"),
        (operands(1, 9, q_norm=random(DEPTH)), {}, NotImplementedError, "norm of its own"),
    ],
)
def test_grouped_attention_refuses(inputs, how, error, words):
    with pytest.raises(error, match=words):
        run(GROUPED, inputs, outputs=3, domain=DOMAIN, **COUNTS | how)


# ---- CausalConvWithState ----


@pytest.mark.parametrize("activation", ["none", "silu"])
def test_causal_convolution(activation):
    inputs = [random((2, 8, 5)), random((8, 1, 3), seed=1), random(8, seed=2), random((2, 8, 2))]
    how = {"activation": activation, "ndim": 1, "state_window": 0}
    check_op("CausalConvWithState", inputs, constants=[1, 2], outputs=2, **how)
