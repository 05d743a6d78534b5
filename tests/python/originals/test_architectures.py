"""Each architecture and head beside transformers. As a script, it records `pretrained.npz`."""

import json
import tempfile
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors
import torch
import transformers

import leat
import pretrained
from pretrained import CONFIGS, inputs_for

TOLERANCE = 1e-4

TEXTS = [
    "A leat is the channel that carries water to a mill wheel. " * 14,
    "Angela Merkel visited Paris.",
    "水車に水を運ぶ。 Вода течёт к мельнице.",
    "",
]

PUBLISHED = {
    "sentence-transformers/all-MiniLM-L6-v2": "AutoModel",
    "sentence-transformers/all-mpnet-base-v2": "AutoModel",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "AutoModel",
    "intfloat/e5-small-v2": "AutoModel",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "AutoModelForSequenceClassification",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": (
        "AutoModelForSequenceClassification"
    ),
    "cross-encoder/nli-deberta-v3-xsmall": "AutoModelForSequenceClassification",
    "mixedbread-ai/mxbai-rerank-xsmall-v1": "AutoModelForSequenceClassification",
    "dslim/bert-base-NER": "AutoModelForTokenClassification",
    "google-bert/bert-base-uncased": "AutoModel",
    "FacebookAI/roberta-base": "AutoModel",
    "FacebookAI/xlm-roberta-base": "AutoModel",
    "answerdotai/ModernBERT-base": "AutoModel",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "AutoModel",
    "microsoft/resnet-50": "AutoModelForImageClassification",
    "google/vit-base-patch16-224": "AutoModelForImageClassification",
    "facebook/dinov2-small": "AutoModel",
}


def class_of(case):
    return getattr(transformers, CONFIGS[case]["architectures"][0])


def run_original(model, inputs):
    with torch.no_grad():
        outputs = model.eval()(**{name: torch.as_tensor(array) for name, array in inputs.items()})
    return {name: value.numpy() for name, value in outputs.items() if torch.is_tensor(value)}


def largest_error(got, expected):
    """Beside the largest value, where that is above 1."""
    assert got.shape == expected.shape
    return np.abs(got - expected).max() / max(1, np.abs(expected).max())


def assert_close(got, expected, record_property):
    errors = {name: largest_error(array, expected[name]) for name, array in got.items()}
    record_property("error", max(errors.values()))
    assert all(error <= TOLERANCE for error in errors.values()), errors


def random_model(case, kind=None):
    kind = kind or class_of(case)
    model = kind(transformers.AutoConfig.for_model(**json.loads(json.dumps(CONFIGS[case]))))
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.as_tensor(pretrained.seeded(name, tensor.shape)))
    return model


@pytest.mark.parametrize("case", CONFIGS)
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_what_transformers_saves(case, dtype, tmp_path, record_property):
    """The halves are sharded too. The texts are longer than any window or bucket."""
    shard_size = "1GB" if dtype == "float32" else "3KB"
    random_model(case).to(getattr(torch, dtype)).save_pretrained(
        tmp_path, max_shard_size=shard_size
    )
    assert (tmp_path / "model.safetensors").exists() == (dtype == "float32")

    inputs = inputs_for(case, length=150)
    expected = run_original(class_of(case).from_pretrained(tmp_path, dtype=torch.float32), inputs)
    got = leat.load(tmp_path / "config.json").run(inputs)
    assert list(got) == list(expected)
    assert_close(got, expected, record_property)


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("bert", "BertForMaskedLM"),
        ("bert", "BertForPreTraining"),
        ("roberta", "RobertaForMaskedLM"),
        ("distilbert", "DistilBertForMaskedLM"),
        ("mpnet", "MPNetForMaskedLM"),
        ("modernbert", "ModernBertForMaskedLM"),
        ("deberta-v3", "DebertaV2ForMaskedLM"),
        ("llama", "LlamaForCausalLM"),
        ("qwen2", "Qwen2ForCausalLM"),
        ("qwen3", "Qwen3ForCausalLM"),
        ("vit", "ViTForMaskedImageModeling"),
    ],
)
def test_a_head_for_training_is_left_off(family, name, tmp_path, record_property):
    case = f"{family}.Model"
    random_model(case, getattr(transformers, name)).save_pretrained(tmp_path)
    inputs = inputs_for(case)
    expected = run_original(transformers.AutoModel.from_pretrained(tmp_path), inputs)
    got = leat.load(tmp_path / "config.json").run(inputs)
    assert ("pooler_output" in got) == (name == "BertForPreTraining")
    assert_close(got, expected, record_property)


ACTIVATIONS = "gelu_python gelu_new gelu_fast gelu_pytorch_tanh quick_gelu swish hardswish mish"


@pytest.mark.parametrize("name", [*ACTIVATIONS.split(), "leaky_relu", "linear"])
def test_activations(name, tmp_path, record_property):
    path = pretrained.save_checkpoint(tmp_path, "bert.Model", hidden_act=name)
    inputs = inputs_for("bert.Model")
    expected = run_original(transformers.AutoModel.from_pretrained(tmp_path), inputs)
    assert_close(leat.load(path).run(inputs), expected, record_property)


def published_inputs(name, model):
    """Texts are padded on the right, and then on the left."""
    if model.main_input_name == "pixel_values":
        pixels = np.random.default_rng(0).uniform(-2, 2, (2, 3, 224, 224))
        return [{"pixel_values": pixels.astype(np.float32)}]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return [
        dict(tokenizer(TEXTS, padding=True, padding_side=side, return_tensors="np"))
        for side in ("right", "left")
    ]


def without_padding(outputs, inputs):
    mask = inputs.get("attention_mask")
    return {
        name: array[mask > 0] if mask is not None and array.ndim == 3 else array
        for name, array in outputs.items()
    }


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_checkpoints(name, record_property):
    """At padding, torch's own float32 strays from its float64 by up to 3e-4 in these, so only the
    small checkpoints are compared there."""
    original = getattr(transformers, PUBLISHED[name]).from_pretrained(name, dtype=torch.float32)
    model = leat.load(huggingface_hub.hf_hub_download(name, "config.json"))
    for inputs in published_inputs(name, original):
        for port in model.inputs:
            inputs.setdefault(port.name, np.zeros_like(next(iter(inputs.values()))))
        got = model.run({port.name: inputs[port.name] for port in model.inputs})
        expected = without_padding(run_original(original, inputs), inputs)
        assert_close(without_padding(got, inputs), expected, record_property)


# ---- What the tests without torch compare with ----


def saved_shapes(case, folder):
    random_model(case).save_pretrained(folder)
    with safetensors.safe_open(folder / "model.safetensors", "pt") as file:
        found = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    return {name: list(each.shape) for name, each in found.items() if each.is_floating_point()}


def seeded_outputs(case, shapes, folder):
    weights = {name: pretrained.seeded(name, shape) for name, shape in shapes.items()}
    pretrained.save_checkpoint(folder, case, weights)
    return run_original(class_of(case).from_pretrained(folder), inputs_for(case))


@pytest.mark.parametrize("case", CONFIGS)
def test_the_recorded_outputs_are_those_of_transformers(case, tmp_path):
    shapes = saved_shapes(case, tmp_path)
    assert shapes == pretrained.recorded_shapes(case)

    recorded, expected = pretrained.recorded_outputs(case), seeded_outputs(case, shapes, tmp_path)
    assert list(recorded) == list(expected)
    for name, array in recorded.items():
        assert largest_error(array, expected[name]) <= TOLERANCE / 10


def record():
    arrays, shapes = {}, {}
    for case in CONFIGS:
        with tempfile.TemporaryDirectory() as folder:
            shapes[case] = saved_shapes(case, Path(folder))
            outputs = seeded_outputs(case, shapes[case], Path(folder))
        arrays |= {f"{case}/{name}": array for name, array in outputs.items()}
    np.savez_compressed(pretrained.RECORDED, shapes=json.dumps(shapes).encode(), **arrays)


if __name__ == "__main__":
    record()
