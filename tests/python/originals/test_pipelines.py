"""Labels, scores, spans and vectors beside those of transformers' pipelines."""

import json
import random
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sklearn
import torch
import transformers
from huggingface_hub import snapshot_download
from PIL import Image

import leat.image
import leat.text
from pictures import encode, every_kind

TOLERANCE = 1e-4

SST2, NER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "dslim/bert-base-NER"

_SENTENCES = [
    "Angela Merkel met Barack Obama in Zürich, at the United Nations.",
    "The mill at Nether Stowey was sold to Wheelwright & Sons of New South Wales.",
    "It rained, and nobody came.",
    "Мельница стоит в Москве. 水车在北京. São Paulo’s José Ñúñez 😀 left\u00a0İstanbul.",
]
TEXTS = [
    *_SENTENCES,
    "",
    "  \t ",
    "طاحونة الماء जल चक्की [SEP] Paris",
    *(" ".join(random.Random(n).choices(_SENTENCES, k=n)) for n in (25, 90)),
]


@cache
def files_of(name, *patterns):
    wanted = ["*.json", "*.txt", *patterns]
    return Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=["onnx/*", "open*"]))


def close(results):
    """Of a pipeline, in Leat's terms."""
    if isinstance(results, list):
        return list(map(close, results))
    own = {name: results[name] for name in ("start", "end", "label") if name in results}
    score = pytest.approx(float(results["score"]), abs=TOLERANCE)
    return {"label": results.get("entity_group"), **own, "score": score}


def save_random(folder, kind, model_type, tokenizer_name, **settings):
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        files_of(tokenizer_name), model_max_length=60
    )
    config = transformers.AutoConfig.for_model(
        model_type,
        **dict.fromkeys(["hidden_size", "intermediate_size"], 24),
        **dict.fromkeys(["num_hidden_layers", "num_attention_heads"], 2),
        vocab_size=len(tokenizer),
        initializer_range=0.5,
        **settings,
    )
    torch.manual_seed(0)
    kind.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


# ---- Texts ----


def assert_classifies_alike(folder):
    pipeline = transformers.pipeline("text-classification", str(folder), device="cpu")
    classifier = leat.text.Classifier(folder, onnx="config.json")
    assert classifier.classify(TEXTS) == close(pipeline(TEXTS, truncation=True))
    assert classifier.classify(TEXTS, top_k=3) == close(pipeline(TEXTS, truncation=True, top_k=3))


def test_a_published_classifier():
    assert_classifies_alike(files_of(SST2, "model.safetensors"))


@pytest.mark.parametrize(
    ("count", "problem"),
    [(1, None), (1, "regression"), (5, "multi_label_classification"), (2, None)],
)
def test_each_kind_of_problem(count, problem, tmp_path):
    kind, settings = transformers.AutoModelForSequenceClassification, {"problem_type": problem}
    save_random(tmp_path, kind, "roberta", "FacebookAI/roberta-base", num_labels=count, **settings)
    assert_classifies_alike(tmp_path)


def assert_tags_alike(folder, stride, tmp_path):
    pipeline = transformers.pipeline(
        "ner", str(folder), aggregation_strategy="simple", device="cpu"
    )
    expected = close([pipeline(text, stride=stride) for text in TEXTS])
    assert expected[-1][-1]["end"] > len(TEXTS[-1]) - 100

    tagger = leat.text.Tagger(folder, onnx="config.json")
    assert tagger.tag(TEXTS) == expected
    (tmp_path / "in.json").write_text(json.dumps(TEXTS))
    tagger.tag_files(tmp_path / "in.json", tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["entities"] for line in lines] == expected


def test_a_published_tagger(tmp_path):
    assert_tags_alike(files_of(NER, "model.safetensors"), 128, tmp_path)


@pytest.mark.parametrize(
    ("model_type", "tokenizer"),
    [
        ("roberta", "FacebookAI/roberta-base"),
        ("xlm-roberta", "FacebookAI/xlm-roberta-base"),
        ("modernbert", "answerdotai/ModernBERT-base"),
    ],
)
def test_spans_with_other_tokenizers(model_type, tokenizer, tmp_path):
    labels = dict(enumerate(["O", "B-PER", "I-PER", "E-PER", "DATE", "I-X-Y"]))
    kind = transformers.AutoModelForTokenClassification
    save_random(tmp_path, kind, model_type, tokenizer, id2label=labels)
    assert_tags_alike(tmp_path, 15, tmp_path)


# ---- Pictures ----


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Twenty parts of scikit-learn's two photographs, and a file of every kind."""
    folder, choose = tmp_path_factory.mktemp("photos"), random.Random(0).randrange
    originals = sorted(Path(sklearn.__file__).parent.glob("datasets/images/*.jpg"))
    for i in range(20):
        with Image.open(originals[i % 2]) as whole:
            part = whole.crop((choose(250), choose(150), choose(390, 640), choose(280, 427)))
        (folder / f"{i:02}.jpg").write_bytes(encode(part, orientation=i % 8 + 1))
    for i, contents in enumerate(every_kind().values()):
        (folder / f"kind{i:02}").write_bytes(contents)
    return folder


def image_pipeline(task, folder):
    """torchvision's resizing, which is the default where it is installed, rounds otherwise."""
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    return transformers.pipeline(task, str(folder), image_processor=processor, device="cpu")


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_a_published_classifier_of_pictures(name, photos, tmp_path):
    folder, paths = files_of(name, "model.safetensors"), sorted(map(str, photos.iterdir()))
    expected = close(image_pipeline("image-classification", folder)(paths, top_k=3))
    classifier = leat.image.Classifier(folder, onnx="config.json")
    assert classifier.classify(paths, top_k=3) == expected

    classifier.classify_files(photos, tmp_path / "out.jsonl")
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == [
        {"path": path, **labels[0]} for path, labels in zip(paths, expected, strict=True)
    ]


@pytest.mark.parametrize("name", ["facebook/dinov2-small", "microsoft/resnet-50"])
def test_a_published_embedder_of_pictures(name, photos):
    folder, paths = files_of(name, "model.safetensors"), sorted(map(str, photos.iterdir()))[:8]
    expected = image_pipeline("image-feature-extraction", folder)(paths, pool=True)
    got = leat.image.Embedder(folder, onnx="config.json").embed(paths)
    np.testing.assert_allclose(got, np.reshape(expected, got.shape), rtol=0, atol=TOLERANCE)
