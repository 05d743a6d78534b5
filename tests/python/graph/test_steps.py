"""The steps that flags add around a model, against NumPy on ONNX Runtime's outputs."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

import leat
import small_models
from harness import assert_close, graph_model, load, node, random, run_oracle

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


def last_real(x, mask=MASK):
    rows = (tokens[real != 0] for tokens, real in zip(x, mask, strict=True))
    return np.array([row[-1] if len(row) else np.zeros_like(x[0, 0]) for row in rows])


def masked_max(x, mask=MASK):
    return x.max(1, where=mask[..., None] != 0, initial=-np.inf)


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
        ("--pool last", last_real),
        ("--pool last --mask attention_mask", last_real),
        ("--pool max", masked_max),
        ("--pool max --mask attention_mask", masked_max),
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


@pytest.mark.parametrize(("pooling", "step"), [("last", last_real), ("max", masked_max)])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_padding_may_be_anywhere_and_hold_anything(pooling, step, dtype):
    mask = np.concatenate([MASK, MASK[:, ::-1], np.roll(MASK, 2, 1) * 3])
    x = np.where(mask[..., None], random((*mask.shape, 4), dtype), dtype(np.nan))
    inputs = {"x": x, "attention_mask": mask}
    shapes = {"x": ["batch", "length", 4], "attention_mask": ["batch", "length"]}
    model = graph_model([node("Neg", "x", "y")], inputs, ["y"], guise=shapes)
    pooled = load(model, pooling=pooling)
    assert_close(pooled.run(inputs)["y"], step(-x, mask))

    records = [{"x": x[i, :n], "attention_mask": MASK[i, :n]} for i, n in enumerate(LENGTHS)]
    for unpadded in pooled, load(model, pooling=pooling, pooling_mask=""):
        results = [result["y"] for result in unpadded.map(records)]
        assert_close(np.array(results), step(-x[: len(MASK)]))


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


# ---- Layers, and shortened vectors ----

WEIGHT, BIAS, SECOND = random((5, 8)), random(5, seed=1), random((12, 5), seed=2)
DENSE = ("dense", "a.safetensors")
ENCODED = {"ids": IDS, "attention_mask": MASK}


@pytest.fixture
def layer_files(folder):
    onnx.save(encoder(), "model.onnx")
    save_file({"linear.weight": WEIGHT, "linear.bias": BIAS}, "a.safetensors", {"format": "pt"})
    save_file({"weight": SECOND.astype(np.float16)}, "b.safetensors")


def dense(x):
    return x @ WEIGHT.T + BIAS


@pytest.mark.usefixtures("layer_files")
@pytest.mark.parametrize(
    ("options", "step"),
    [
        ({"layers": [DENSE, "tanh"]}, lambda x: np.tanh(dense(x))),
        ({"layers": ["relu", DENSE]}, lambda x: dense(np.maximum(x, 0))),
        ({"layers": ["sigmoid"]}, lambda x: 1 / (1 + np.exp(-x))),
        ({"layers": ["gelu"]}, lambda x: x * (1 + np.vectorize(math.erf, "f")(x / 2**0.5)) / 2),
        (
            {"layers": [DENSE, "normalize", ("dense", Path("b.safetensors"))], "dimensions": 10},
            lambda x: normalized(dense(x)) @ SECOND[:10].astype(np.float16).T,
        ),
        ({"dimensions": 8}, lambda x: x),
        ({"dimensions": 1, "squeeze": True}, lambda x: x[:, 0]),
        ({"dimensions": 3, "normalize": True}, lambda x: normalized(x[:, :3])),
        ({"dimensions": 3, "layers": ["normalize"]}, lambda x: normalized(x)[:, :3]),
    ],
)
def test_layers_and_dimensions(options, step):
    model = leat.load("model.onnx", pooling="mean", **options)
    assert_close(model.run(ENCODED)["hidden"], step(masked_mean(hidden_of(encoder()))))
    assert model.info()["batches"]["split"] is True


@pytest.mark.usefixtures("layer_files")
def test_the_file_of_a_layer_is_one_of_the_models(monkeypatch, folder):
    model = leat.load("model.onnx", layers=[DENSE], dimensions=2)
    expected = dense(hidden_of(encoder()))[..., :2]
    np.savez("in.npz", **ENCODED)
    with pytest.raises(leat.InvalidArgumentError, match="a.safetensors"):
        model.run_files("in.npz", "a.safetensors")
    model.pack("model.leat")
    assert_close(leat.load("model.leat").run(ENCODED)["hidden"], expected)

    pickled = pickle.dumps(model)
    monkeypatch.chdir("/")
    assert_close(pickle.loads(pickled).run(ENCODED)["hidden"], expected)
    save_file({"linear.weight": -WEIGHT, "linear.bias": BIAS}, folder / "a.safetensors")
    with pytest.raises(leat.FileError, match="not the one that was pickled"):
        pickle.loads(pickled)


@pytest.mark.usefixtures("layer_files")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dimensions": 9}, 'keep 9 dimensions of output "hidden": expected at most 8'),
        ({"layers": [DENSE], "dimensions": 6}, "at most 5"),
        ({"layers": [DENSE], "top_k": 6}, "at most 5"),
        ({"outputs": "negated", "dimensions": 1}, "does not fix its width"),
        ({"outputs": "negated", "layers": ["tanh"]}, "expected floats"),
        ({"layers": [DENSE, DENSE]}, r"a.safetensors.*\[5, 8\]; expected \[outputs, 5\]"),
        ({"layers": [("dense", "gone.safetensors")]}, "gone.safetensors"),
        ({"layers": [("dense", "model.onnx")]}, 'dense layer "model.onnx"'),
        ({"layers": ["swish"]}, 'no layer "swish"'),
        ({"layers": DENSE}, 'no layer "dense" without a file'),
        ({"layers": "tanh"}, "expected a list"),
        ({"layers": [7]}, "layers has 7"),
    ],
)
def test_layers_and_dimensions_that_do_not_fit(options, words):
    with pytest.raises(leat.Error, match=words):
        leat.load("model.onnx", **options)


@pytest.mark.parametrize(
    ("tensors", "words"),
    [
        ({"bias": BIAS}, 'no tensor "weight"'),
        ({"weight": BIAS}, 'no tensor "weight"'),
        ({"weight": WEIGHT, "bias": BIAS[:1]}, r"bias has shape \[1\]; expected \[5\]"),
        ({"weight": WEIGHT, "residual.weight": WEIGHT}, "residual.weight"),
        ({"weight": WEIGHT, "linear.weight": WEIGHT}, "expected one weight"),
        ({"weight": WEIGHT.astype(np.int8)}, "int8; expected floats"),
    ],
)
def test_a_file_that_is_no_dense_layer(folder, tensors, words):
    save_file(tensors, "a.safetensors")
    with pytest.raises(leat.InvalidArgumentError, match=words):
        load(encoder(), layers=[DENSE])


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
        (encoder(), "--pool last"),
        (encoder(), "--pool max"),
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
