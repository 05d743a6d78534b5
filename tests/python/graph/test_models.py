"""Whole models against ONNX Runtime, by the benchmark's measure of agreement."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import digits_data
import leat
from conftest import ROOT
from harness import graph_model, ints, load, node, random, run_oracle
from suite import agreement
from suite.agreement import SMALL_BATCH_SIZES, TOLERANCE, WORKER_COUNTS, relative_error
from suite.machine import peak_of
from suite.rivals import load_onnxruntime
from suite.workloads import WORKLOADS, padded_tokens

DIGITS_FOLDER = ROOT / "examples" / "digits"


def assert_agrees(path, make_inputs):
    errors = agreement.errors(path, make_inputs)
    assert max(errors.values()) <= TOLERANCE, f"errors by (batch, workers): {errors}"


@pytest.mark.parametrize(
    ("actual", "error"),
    [
        ({"y": np.float32([1, -8])}, 0),
        ({"y": np.float32([3, -8])}, 0.25),
        ({"y": np.float32([np.nan, -8])}, np.inf),
        ({"y": np.float32([[1, -8]])}, np.inf),
        ({"y": np.float64([1, -8])}, np.inf),
        ({"z": np.float32([1, -8])}, np.inf),
    ],
)
def test_the_measure_of_agreement(actual, error):
    assert relative_error(actual, {"y": np.float32([1, -8])}) == error


# ---- MiniLM, as published ----


@pytest.fixture(scope="module")
def minilm():
    try:
        return WORKLOADS["minilm"].fetch()
    except Exception as error:  # the hub's client and its HTTP library share no other base
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"MiniLM cannot be had from the Hugging Face hub: {error}")


@pytest.fixture(scope="module", params=[*SMALL_BATCH_SIZES, 32])
def minilm_case(minilm, request):
    """Padded inputs, and ONNX Runtime's outputs for them."""
    inputs = padded_tokens(request.param)
    return inputs, load_onnxruntime(minilm, threads=1)(inputs)


@pytest.mark.parametrize("workers", WORKER_COUNTS)
def test_minilm(minilm, minilm_case, workers):
    inputs, expected = minilm_case
    assert relative_error(leat.load(minilm, threads=workers).run(inputs), expected) <= TOLERANCE


@pytest.mark.parametrize("mask", [None, "attention_mask"])
def test_minilm_gives_the_same_first_token_when_it_computes_no_other(minilm, mask):
    inputs = padded_tokens(4)
    (tokens,) = leat.load(minilm).run(inputs, mask=mask).values()
    (first,) = leat.load(minilm, pooling="first").run(inputs, mask=mask).values()
    assert first.tobytes() == tokens[:, 0].tobytes()


@pytest.mark.parametrize("workers", WORKER_COUNTS)
def test_minilm_through_the_command(minilm, minilm_case, workers, command, tmp_path):
    inputs, expected = minilm_case
    np.savez(tmp_path / "tokens.npz", **inputs)
    command("run", minilm, "tokens.npz", "-o", "vectors.npz", "--threads", workers)
    with np.load(tmp_path / "vectors.npz") as vectors:
        assert relative_error(dict(vectors), expected) <= TOLERANCE


def test_minilm_gives_a_record_the_same_bytes_in_any_company(minilm):
    inputs = padded_tokens(9)
    (together,) = leat.load(minilm, threads=2).run(inputs).values()

    model = leat.load(minilm, threads=7)
    for record in (0, 4, 8):
        (alone,) = model.run({name: x[record : record + 1] for name, x in inputs.items()}).values()
        assert alone.tobytes() == together[record].tobytes()


def sentence(length, token=1):
    ones = np.ones(length, np.int64)
    return {"input_ids": ones * token, "attention_mask": ones, "token_type_ids": ones * 0}


def pad(records):
    length = max(len(record["input_ids"]) for record in records)
    return {
        name: np.stack([np.pad(each[name], (0, length - len(each[name]))) for each in records])
        for name in records[0]
    }


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (sentence(513), r"record 7\b.*node .*512"),
        (sentence(4, 30522), r"record 7\b.*word_embeddings.* 30522 is outside .*30521"),
    ],
    ids=["513 tokens", "token 30522"],
)
def test_minilm_names_the_record_that_is_past_its_limits(minilm, command, bad, words):
    records = [bad if i == 7 else sentence(4) for i in range(10)]
    inputs = pad(records)
    model = leat.load(minilm, threads=2)
    results = model.map(records)
    assert all(next(results) for _ in range(7))
    with pytest.raises(leat.InvalidArgumentError, match=words):
        next(results)
    assert len(list(results)) == 2

    # Without a mask, padding makes every record too long, and so none is named.
    is_padded = not inputs["attention_mask"].all()
    with pytest.raises(leat.Error, match="^node .*512" if is_padded else words):
        model.run(inputs)
    with pytest.raises(leat.InvalidArgumentError, match=words):
        model.run(inputs, "attention_mask")

    np.savez("in.npz", **inputs)
    lines = [json.dumps({name: x.tolist() for name, x in each.items()}) for each in records]
    Path("in.jsonl").write_text("\n".join(lines))
    for source in (["in.jsonl"], ["in.npz", *["--mask", "attention_mask"] * is_padded]):
        said = command("run", minilm, *source, "-o", "y.npy", status=1).stderr
        assert re.search(words, said), said


def test_minilm_with_no_records(minilm):
    inputs = {name: x[:0] for name, x in padded_tokens(1).items()}
    model = leat.load(minilm)
    for mask in (None, "attention_mask"):
        (y,) = model.run(inputs, mask).values()
        assert (y.shape, y.dtype) == ((0, 128, 384), np.float32)


@pytest.mark.full
def test_minilm_stays_under_its_budget_from_file_to_file(minilm, command_path, folder):
    np.savez("in.npz", **pad([sentence(512, 1 + i) for i in range(256)]))
    flags = ["-o", "y.npy", "--memory", "300M", "--threads", "2", "--quiet"]
    assert 0 < peak_of([command_path, "run", minilm, "in.npz", *flags]) < 300 << 20

    (expected,) = load_onnxruntime(minilm, threads=1)(pad([sentence(512, 256)])).values()
    y = np.load("y.npy", mmap_mode="r")
    assert y.shape == (256, 512, 384)
    assert relative_error({"y": np.array(y[-1:])}, {"y": expected}) <= TOLERANCE


# ---- The demo's model ----


def test_digits():
    images = digits_data.load().images
    assert_agrees(DIGITS_FOLDER / "digits.onnx", lambda count: {"images": images[:count]})


def test_the_demo_reports_the_accuracy_that_onnxruntime_gets(command_path):
    images, labels, held_out = digits_data.load()
    oracle = load_onnxruntime(DIGITS_FOLDER / "digits.onnx", threads=1)
    right = oracle({"images": images[held_out]})["logits"].argmax(axis=1) == labels[held_out]
    assert right.mean() > 0.97

    demo = [sys.executable, DIGITS_FOLDER / "demo.py", command_path]
    printed = subprocess.run(demo, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert f"held out of training: {right.mean():.1%} ({right.sum()} of {len(right)})" in printed


# ---- Small models of each family ----


class Network:
    """Builds a graph on the input "x". Each method adds a layer and returns its output's name."""

    def __init__(self):
        self.nodes = []
        self.weights = {}
        self.random = np.random.default_rng(0)

    def add(self, op, *inputs, **attributes):
        """An input is a name, or an array that becomes a weight."""
        names = [x if isinstance(x, str) else self._weight(x) for x in inputs]
        output = f"{op}_{len(self.nodes)}"
        self.nodes.append(node(op, names, output, **attributes))
        return output

    def _weight(self, array):
        name = f"weight_{len(self.weights)}"
        self.weights[name] = array
        return name

    def normal(self, *shape):
        """Scaled so that a sum over all axes but the first keeps the size of its terms."""
        return np.float32(self.random.standard_normal(shape) / np.sqrt(np.prod(shape[1:])))

    def conv_norm(self, x, inputs, outputs, size, stride=1, group=1):
        weights = self.normal(outputs, inputs // group, size, size)
        x = self.add("Conv", x, weights, strides=[stride] * 2, pads=[size // 2] * 4, group=group)
        scale, variance = np.float32(self.random.uniform(0.5, 2, (2, outputs)))
        bias, mean = self.normal(outputs), self.normal(outputs)
        return self.add("BatchNormalization", x, scale, bias, mean, variance)

    def dense(self, x, inputs, outputs):
        return self.add("Gemm", x, self.normal(outputs, inputs), self.normal(outputs), transB=1)

    def relu6(self, x):
        return self.add("Clip", x, np.float32(0), np.float32(6))


def residual_block(net, x, inputs, outputs, stride):
    middle = outputs // 4
    y = net.add("Relu", net.conv_norm(x, inputs, middle, 1))
    y = net.add("Relu", net.conv_norm(y, middle, middle, 3, stride))
    y = net.conv_norm(y, middle, outputs, 1)
    shortcut = x if inputs == outputs else net.conv_norm(x, inputs, outputs, 1, stride)
    return net.add("Relu", net.add("Add", y, shortcut))


def resnet(net):
    x = net.add("Relu", net.conv_norm("x", 3, 24, 7, stride=2))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for inputs, outputs, stride in [(24, 64, 1), (64, 64, 1), (64, 136, 2), (136, 136, 1)]:
        x = residual_block(net, x, inputs, outputs, stride)
    return [net.dense(net.add("Flatten", net.add("GlobalAveragePool", x)), 136, 10)]


def inverted_block(net, x, inputs, outputs, size, stride):
    wide = inputs * 6
    y = net.relu6(net.conv_norm(x, inputs, wide, 1))
    y = net.relu6(net.conv_norm(y, wide, wide, size, stride, group=wide))
    y = net.conv_norm(y, wide, outputs, 1)
    return net.add("Add", x, y) if inputs == outputs else y


def mobilenet(net):
    x = net.add("HardSwish", net.conv_norm("x", 3, 16, 3, stride=2))
    for block in [(16, 24, 3, 2), (24, 24, 3, 1), (24, 40, 5, 2), (40, 40, 5, 1)]:
        x = inverted_block(net, x, *block)

    excitation = net.conv_norm(net.add("GlobalAveragePool", x), 40, 40, 1)
    features = net.add("Mul", x, net.add("HardSigmoid", excitation))
    pooled = net.add("Reshape", net.add("ReduceMean", features, ints(2, 3)), ints(-1, 40))
    return [features, net.dense(pooled, 40, 10)]


def mlp(net):
    x = net.add("Relu", net.dense("x", 13, 200))
    x = net.add("Add", net.add("MatMul", x, net.normal(200, 70)), net.normal(70))
    x = net.add("LayerNormalization", net.add("Gelu", x), net.normal(70), net.normal(70))
    x = net.add("Concat", net.add("Tanh", x), "x", axis=1)
    return [net.add("Softmax", net.dense(x, 83, 5)), net.add("Sigmoid", net.dense(x, 83, 1))]


@pytest.mark.parametrize(
    ("build", "record_shape"), [(resnet, (3, 45, 38)), (mobilenet, (3, 45, 38)), (mlp, (13,))]
)
def test_family(build, record_shape, tmp_path):
    net = Network()

    def make_inputs(count):
        return {"x": net.random.standard_normal((count, *record_shape), dtype=np.float32)}

    outputs = build(net)
    path = tmp_path / "model.onnx"
    onnx.save(graph_model(net.nodes, make_inputs(1), outputs, net.weights, guise="batch"), path)

    assert_agrees(path, make_inputs)


# ---- A record's bytes, in any company and on any number of workers ----

# Among the last count a record is tried in three positions, and with --full in all.
OTHER_COUNTS = (0, 2, 7, 33)
EVERYWHERE = [False, pytest.param(True, marks=pytest.mark.full)]


def companies(record, others, everywhere):
    """Lists of records, and the position of `record` in each."""
    for count in OTHER_COUNTS:
        is_sampled = count == OTHER_COUNTS[-1] and not everywhere
        for position in (0, count // 2, count) if is_sampled else range(count + 1):
            yield [*others[:position], record, *others[position:count]], position


def first_output(outputs):
    return next(iter(outputs.values()))


def cnn():
    net = Network()
    x = net.add("Relu", net.conv_norm("x", 3, 16, 3))
    x = residual_block(net, x, 16, 32, 2)
    return net, net.dense(net.add("Flatten", net.add("GlobalAveragePool", x)), 32, 10), (3, 20, 18)


def gemm():
    net = Network()
    return net, net.dense("x", 700, 130), (700,)


def long_sum():
    net = Network()
    return net, net.add("ReduceSum", "x", ints(1)), (1_000_000,)


@pytest.mark.parametrize("everywhere", EVERYWHERE)
@pytest.mark.parametrize("build", [cnn, gemm, long_sum])
def test_a_record_has_the_same_bytes(build, everywhere):
    net, output, shape = build()
    record, *others = (random(shape, seed=seed) for seed in range(4))
    others *= OTHER_COUNTS[-1] // len(others)
    graph = graph_model(net.nodes, {"x": record[None]}, [output], net.weights, guise="batch")
    alone = load(graph).run({"x": record[None]})
    (expected,) = run_oracle(graph, {"x": record[None]})
    assert relative_error(alone, {output: expected}) <= TOLERANCE

    models = [load(graph, workers) for workers in (1, 2, 3, 8)]
    for records, position in companies(record, others, everywhere):
        batch = {"x": np.stack(records)}
        for model in models:
            mapped = list(model.map({"x": x} for x in records))[position]
            assert mapped[output].tobytes() == alone[output].tobytes()
            assert model.run(batch)[output][position].tobytes() == alone[output].tobytes()


@pytest.mark.parametrize("everywhere", EVERYWHERE)
@pytest.mark.parametrize("workers", [1, 2, 3, 8])
def test_a_sentence_has_the_same_bytes(minilm, workers, everywhere):
    record = sentence(5) | {"input_ids": ints(101, 7592, 2088, 999, 102)}
    alone = first_output(leat.load(minilm, threads=1).run(pad([record])))[0].tobytes()
    model = leat.load(minilm, threads=workers)

    equal = [sentence(5, 2000 + i) for i in range(33)]
    for records, position in companies(record, equal, everywhere):
        assert first_output(model.run(pad(records)))[position].tobytes() == alone

    ragged = [sentence(1 + i * 5 % 7, 2000 + i) for i in range(33)]
    for records, position in companies(record, ragged, everywhere):
        assert first_output(list(model.map(records))[position]).tobytes() == alone
        masked = first_output(model.run(pad(records), "attention_mask"))[position]
        assert masked[:5].tobytes() == alone
        assert not masked[5:].any()
