"""Folders with tiny classifiers and taggers; and what they should give, in plain Python."""

import json
from pathlib import Path

import numpy as np
import onnx
from PIL import Image, ImageOps

import text_models
from harness import graph_model, ints, node, random
from text_models import END, POSITIONS, START, UNKNOWN, WORDS

CLASSES = ["calm", "wild, wet", "=1+1", "水"]
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]

# A word has a class of its own in any place, and a score that depends on the place.
_CHOSEN = {
    "water": 1,
    "mill": 2,
    "wheel": 3,
    "Water": 4,
    "café": 3,
    "水": 4,
    "[CLS]": 1,
    "[SEP]": 2,
}
WORD_LOGITS = random((len(WORDS), len(TAGS))).clip(-1, 1)
WORD_LOGITS[range(len(WORDS)), [_CHOSEN.get(word, 0) for word in WORDS]] += 5
PLACE_LOGITS = random((POSITIONS, len(TAGS)), seed=1).clip(-1, 1)
HEAD = random((len(TAGS), len(CLASSES)), seed=2)

SIDE, MEAN, DEVIATION = 6, [0.4, 0.5, 0.6], [0.2, 0.3, 0.25]
PIXEL_HEAD = random((3 * SIDE * SIDE, len(CLASSES)), seed=3) / 4


def softmax(logits):
    exponentials = np.exp(np.float64(logits))
    return exponentials / exponentials.sum(-1, keepdims=True)


def _config(names, **more):
    return {"max_position_embeddings": POSITIONS, "id2label": dict(enumerate(names)), **more}


def _save_for_texts(folder, last_nodes, config):
    nodes = [
        node("Shape", "input_ids", "length", start=1),
        node("Slice", "places zero length zero", "placed"),
        node("Gather", "table input_ids", "words"),
        node("Add", "words placed", "tokens"),
        *last_nodes,
    ]
    constants = {"table": WORD_LOGITS, "places": PLACE_LOGITS, "head": HEAD}
    constants |= {"zero": ints(0), "one": ints(1)}
    inputs, shapes = {"input_ids": np.zeros((2, 3), np.int64)}, {"input_ids": ["batch", "length"]}
    folder = text_models.save(folder, {"config.json": config}, scores=True)
    model = graph_model(nodes, inputs, ["logits"], constants, guise=shapes)
    onnx.save(model, folder / "onnx" / "model.onnx")
    return folder


def save_classifier(folder, **config):
    mean = node("ReduceMean", "tokens one", "mean", keepdims=0)
    nodes = [mean, node("MatMul", "mean head", "logits")]
    return _save_for_texts(folder, nodes, _config(CLASSES) | config)


def save_tagger(folder, **config):
    return _save_for_texts(folder, [node("Identity", "tokens", "logits")], _config(TAGS) | config)


def _token_logits(words):
    ids = [START, *(WORDS.index(word) if word in WORDS else UNKNOWN for word in words), END]
    return WORD_LOGITS[ids] + PLACE_LOGITS[: len(ids)]


def text_logits(text):
    return _token_logits(text.split()[: POSITIONS - 2]).mean(0) @ HEAD


def ranked(scores, count=1):
    pairs = sorted(zip(CLASSES, scores, strict=True), key=lambda pair: -pair[1])
    return pairs[:count]


def entities(text, stride=POSITIONS // 4):
    """As (start, end, label, score). Words are one space apart."""
    words, width = text.split(), POSITIONS - 2
    found, first = [], 0
    while True:
        groups, last = [], None
        for i, scores in enumerate(softmax(_token_logits(words[first : first + width]))[1:-1]):
            begins, _, label = TAGS[scores.argmax()].rpartition("-")
            if begins == "B" or label != last:
                groups.append((label, []))
            groups[-1][1].append((first + i, scores.max()))
            last = label

        for label, tokens in groups:
            start = len(" ".join(words[: tokens[0][0] + 1])) - len(words[tokens[0][0]])
            end = len(" ".join(words[: tokens[-1][0] + 1]))
            found += [(start, end, label, np.mean([score for _, score in tokens]))] * (label != "O")
        if first + width >= len(words):
            break
        first += width - stride

    kept = []
    for entity in sorted(found, key=lambda entity: entity[0]):
        if kept and entity[0] < kept[-1][1]:
            kept[-1] = max(kept[-1], entity, key=lambda each: (each[1] - each[0], each[3]))
        else:
            kept.append(entity)
    return kept


def save_for_pictures(folder, **preprocessing):
    folder = Path(folder)
    folder.mkdir(parents=True)
    nodes = [node("Flatten", "pixel_values", "pooled"), node("MatMul", "pooled head", "logits")]
    inputs = {"pixel_values": random((2, 3, SIDE, SIDE))}
    model = graph_model(nodes, inputs, ["logits"], {"head": PIXEL_HEAD}, guise="batch")
    onnx.save(model, folder / "model.onnx")

    steps = {"image_processor_type": "ViTImageProcessor", "size": SIDE}
    steps |= {"image_mean": MEAN, "image_std": DEVIATION} | preprocessing
    (folder / "preprocessor_config.json").write_text(json.dumps(steps))
    (folder / "config.json").write_text(json.dumps(_config(CLASSES)))
    return folder


def pixels(file):
    with Image.open(file) as picture:
        small = ImageOps.exif_transpose(picture).convert("RGB").resize((SIDE, SIDE), Image.BILINEAR)
    return np.float32((np.asarray(small) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1).ravel()


def picture_scores(file):
    return softmax(pixels(file) @ PIXEL_HEAD)
