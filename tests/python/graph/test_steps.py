"""The steps that flags add around a model, against NumPy on ONNX Runtime's outputs."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import leat
import small_models
from harness import assert_close, graph_model, node, random, run_oracle

LENGTHS = np.array([6, 1, 3, 0, 5, 6, 2])
MASK = (np.arange(6) < LENGTHS[:, None]).astype(np.int64)
IDS = np.random.default_rng(0).integers(0, 20, MASK.shape)
PIXELS = np.random.default_rng(1).integers(0, 256, (5, 3, 6, 8), np.uint8)
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
IMAGE_FLAGS = "--image-mean 0.485,0.456,0.406 --image-std 0.229,0.224,0.225"


def encoder(batch="batch", mask="attention_mask", dtype=np.float32):
    """Gives `hidden` of [batch, length, 8], and the mask negated."""
    nodes = [
        node("Gather", "table ids", "embedded"),
        node("Tanh", "embedded", "hidden"),
        node("Neg", [mask], "negated"),
    ]
    shapes = {"ids": [batch, "length"], mask: [batch, "length"]}
    table = {"table": random((20, 8), dtype)}
    return graph_model(nodes, {"ids": IDS, mask: MASK}, ["hidden", "negated"], table, guise=shapes)


def classifier(batch="batch", channels=3):
    nodes = [
        node("Conv", "image w", "features"),
        node("GlobalAveragePool", "features", "pooled"),
        node("Flatten", "pooled", "logits"),
    ]
    return graph_model(
        nodes,
        {"image": PIXELS.astype(np.float32)},
        ["logits"],
        {"w": random((10, 3, 3, 3))},
        guise={"image": [batch, channels, 6, 8]},
    )


def hidden_of(model):
    return run_oracle(model, {"ids": IDS, model.graph.input[1].name: MASK})[0]


def masked_mean(x):
    weights = MASK[..., None].astype(x.dtype)
    return (x * weights).sum(1) / np.maximum(weights.sum(1), 1e-9)


def normalized(x):
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def scaled(mean, deviation):
    mean, deviation = (np.float32(v).reshape(-1, 1, 1) for v in (mean, deviation))
    return (PIXELS.astype(np.float32) / 255 - mean) / deviation


@pytest.fixture
def run(command):
    """The outputs of `leat run`, by name."""

    def run(model, flags, **inputs):
        onnx.save(model, "model.onnx")
        np.savez("in.npz", **(inputs or {"ids": IDS, model.graph.input[1].name: MASK}))
        command("run", "model.onnx", "in.npz", "-o", "out.npz", "--threads", 2, *flags.split())
        with np.load("out.npz") as outputs:
            return dict(outputs)

    return run


# ---- After the first output ----


@pytest.mark.parametrize("batch", ["batch", 1])
@pytest.mark.parametrize(
    ("flags", "step"),
    [
        ("--pool mean", masked_mean),
        ("--pool first", lambda x: x[:, 0]),
        ("--normalize", normalized),
        ("--softmax", softmax),
        ("--sigmoid --pool first", lambda x: 1 / (1 + np.exp(-x[:, 0]))),
        ("--normalize --pool mean", lambda x: normalized(masked_mean(x))),
        ("--pool mean --normalize --mask attention_mask", lambda x: normalized(masked_mean(x))),
        ("--softmax --normalize --pool first", lambda x: softmax(normalized(x[:, 0]))),
    ],
)
def test_steps(run, batch, flags, step):
    outputs = run(encoder(batch), flags)
    assert list(outputs) == ["hidden", "negated"]
    assert_close(outputs["hidden"], step(hidden_of(encoder())))
    assert_close(outputs["negated"], -MASK)


def test_squeezing_gives_a_number_for_each_record(run):
    x = random((5, 1))
    model = graph_model([node("Neg", "x", "y")], {"x": x}, ["y"], guise="batch")
    assert_close(run(model, "--squeeze", x=x)["y"], -x[:, 0])


def test_the_mask_is_the_one_named_or_none(run):
    model = encoder(mask="real")
    assert_close(run(model, "--pool mean --mask real")["hidden"], masked_mean(hidden_of(model)))
    assert_close(run(model, "--pool mean")["hidden"], hidden_of(model).mean(1))


def test_another_mask_is_neither_ignored_nor_guessed(command, refused):
    model = encoder(mask="input_Mask")
    onnx.save(model, "m.onnx")
    refused("info m.onnx --pool mean", '"input_Mask"', "--mask")
    refused("pack m.onnx --mask input_Mask -o m.leat", "only with --pool mean", status=2)

    command("pack", "m.onnx", "--pool=mean", "--mask=input_Mask", "-o", "m.leat")
    for pooled in (
        leat.load("m.leat"),
        leat.load("m.onnx", pooling="mean", pooling_mask="input_Mask"),
    ):
        hidden = pooled.run({"ids": IDS, "input_Mask": MASK})["hidden"]
        assert_close(hidden, masked_mean(hidden_of(model)))


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_floats_keep_their_type(run, dtype):
    """The record with no tokens stays zero, though float16 cannot hold the least divisors."""
    model = encoder(dtype=dtype)
    expected = normalized(masked_mean(hidden_of(model).astype(np.float64))).astype(dtype)
    assert_close(run(model, "--pool mean --normalize")["hidden"], expected)


@pytest.mark.parametrize("batch", ["batch", 1])
@pytest.mark.parametrize("k", [1, 3, 8])
def test_top_k(run, batch, k):
    outputs = run(encoder(batch), f"--pool first --softmax --top-k {k} --float16")
    shares = softmax(hidden_of(encoder())[:, 0])
    order = np.argsort(-shares, kind="stable")[:, :k]
    assert list(outputs) == ["hidden", "hidden_indices", "negated"]
    assert_close(outputs["hidden"], np.take_along_axis(shares, order, 1).astype(np.float16))
    assert_close(outputs["hidden_indices"], order)


def test_float16_is_for_every_output_of_floats(run):
    outputs = run(encoder(), "--float16 --outputs negated,hidden,embedded")
    assert_close(outputs["negated"], -MASK)
    assert_close(outputs["hidden"], hidden_of(encoder()).astype(np.float16))
    assert_close(outputs["embedded"], random((20, 8))[IDS].astype(np.float16))


def test_steps_follow_a_chosen_output_and_leave_its_readers(run):
    outputs = run(encoder(), "--outputs embedded,hidden --pool mean")
    assert_close(outputs["embedded"], masked_mean(random((20, 8))[IDS]))
    assert_close(outputs["hidden"], hidden_of(encoder()))


def test_steps_follow_an_output_that_is_an_input(run):
    outputs = run(small_models.dense(), "--outputs x --softmax", x=small_models.X)
    assert_close(outputs["x"], softmax(small_models.X))


def test_a_text_graph_takes_steps(command, refused):
    Path("graph.txt").write_text("graph(%x, %attention_mask):\n%y = Neg(x=%x)\nreturn(%y)\n")
    x = random((7, 6, 4))
    np.savez("in.npz", x=x, attention_mask=MASK)
    command("run", "graph.txt", "in.npz", "-o", "y.npy", "--pool", "mean", "--normalize")
    assert_close(np.load("y.npy"), normalized(masked_mean(-x)))

    np.savez("flat.npz", x=x[..., 0], attention_mask=MASK)
    refused("run graph.txt flat.npz -o y.npy --pool first", "pool/")
    refused("run graph.txt in.npz -o y.npy --float16", 'output "y"', "does not say")


# ---- Before the image input ----


@pytest.mark.parametrize("model", [classifier(), classifier(1), classifier(channels="channels")])
@pytest.mark.parametrize(
    ("flags", "mean", "deviation"),
    [
        (IMAGE_FLAGS, MEAN, DEVIATION),
        (IMAGE_FLAGS + " --channels-last", MEAN, DEVIATION),
        ("--image-mean 0.5", 0.5, 1),
        ("--image-std 0.229,0.224,0.225", 0, DEVIATION),
        ("--channels-last", 0, 1),
    ],
)
def test_images(run, model, flags, mean, deviation):
    pixels = PIXELS.transpose(0, 2, 3, 1).copy() if "last" in flags else PIXELS
    expected = run_oracle(classifier(), {"image": scaled(mean, deviation)})[0]
    assert_close(run(model, flags, image=pixels)["logits"], expected)


def test_the_image_as_an_output_is_what_the_model_gets(run):
    outputs = run(classifier(), IMAGE_FLAGS + " --outputs image", image=PIXELS)
    assert_close(outputs["image"], scaled(MEAN, DEVIATION))


# ---- The other commands ----


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        (encoder(), "--pool mean --normalize --float16"),
        (encoder(), "--pool first --softmax --top-k 2"),
        (classifier(), IMAGE_FLAGS + " --channels-last --softmax --top-k 5"),
    ],
)
def test_batches_still_split(command, model, flags):
    onnx.save(model, "model.onnx")
    report = json.loads(command("info", "model.onnx", "--json", *flags.split()).stdout)
    assert report["batches"]["split"] is True
    assert "records/s" in command("bench", "model.onnx", "--seconds", 0, *flags.split()).stdout


# ---- Refusals ----


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("dense.onnx --pool mean", ['pool output "y"', "[batch, 4]", "[batch, length, width]"]),
        ("dense.onnx --squeeze", ['squeeze output "y"', "[batch, 4]", "[batch, ..., 1]"]),
        ("dense.onnx --squeeze --top-k 1", ["both squeeze", "top k"]),
        ("encoder.onnx --outputs negated --sigmoid", ['"negated"', "expected floats"]),
        ("dense.onnx --top-k 5", ['top 5 of output "y"', "at most 4"]),
        ("encoder.onnx --outputs negated --softmax", ['"negated"', "int64", "expected floats"]),
        ("encoder.onnx --outputs negated --normalize", ['"negated"', "int64"]),
        ("encoder.onnx --pool mean --mask attention_msk", ['did you mean "attention_mask"']),
        ("encoder.onnx --outputs hiden", ['did you mean "hidden"']),
        ("encoder.onnx --outputs elsewhere", ["expected the name of an input"]),
        ("scores.onnx --softmax", ['"y"', "shape is [batch]"]),
        ("scores.onnx --outputs x --top-k 1", ['"x_indices" already']),
        ("dense.onnx --image-mean 0.5", ["one input of floats", "has none"]),
        ("pair.onnx --channels-last", ["one input of floats", '"a", "b"']),
        ("cnn.onnx --image-mean 123.7,116.3,103.5", ["mean has 123.7", "divide it by 255"]),
        ("cnn.onnx --image-std 58", ["deviation has 58", "divide it by 255"]),
        ("cnn.onnx --image-std 0.2,0,0.2", ["deviation has 0", "above 0"]),
        ("cnn.onnx --image-mean=-0.5", ["mean has -0.5"]),
        ("cnn.onnx --image-mean 0.5,0.5", ["2 numbers", "expected 1 or 3", '"image"']),
    ],
)
def test_refusals(refused, line, words):
    image = PIXELS.astype(np.float32)
    scores = [node("Neg", "x", "x_indices"), node("Gather", "x_indices zero", "y", axis=1)]
    models = {
        "dense": small_models.dense(),
        "encoder": encoder(),
        "cnn": classifier(),
        "pair": graph_model([node("Add", "a b", "y")], {"a": image, "b": image}, ["y"]),
        "scores": graph_model(
            scores, {"x": small_models.X}, ["y"], {"zero": np.int64(0)}, guise="batch"
        ),
    }
    for name, model in models.items():
        onnx.save(model, f"{name}.onnx")
    refused("info " + line, *words)
