"""Folders like the hub's repositories, with tiny models; and what they should give, in NumPy."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

from harness import graph_model, ints, node, random

WORDS = ["[UNK]", "[CLS]", "[SEP]", "water", "mill", "wheel", "Water", "query:", "café", "水", "7"]
WORDS += ["a,b", "c;d", '"', "#", "[x]", "<p>"]
UNKNOWN, START, END = range(3)
POSITIONS, WIDTH = 12, 8

TABLE, PLACES = random((len(WORDS), WIDTH)), random((POSITIONS, WIDTH), seed=1)
TYPES, HEAD = random((2, WIDTH), seed=2), random((WIDTH, 1), seed=3)

TEXTS = [
    "water mill",
    "",
    "café 水 😀",
    "a,b c;d 7",
    'mill " wheel',
    "[x] # mill",
    "wheel " * 30 + "7",
]


def _piece(kind, name, type_id):
    return {kind: {"id": name, "type_id": type_id}}


_SINGLE = [_piece("SpecialToken", "[CLS]", 0), _piece("Sequence", "A", 0)]
_SINGLE += [_piece("SpecialToken", "[SEP]", 0)]

# As on the hub, it is stored with a padding and a length that nobody means to be used.
TOKENIZER = {
    "version": "1.0",
    "truncation": {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0},
    "padding": {
        "strategy": {"Fixed": 20},
        "direction": "Right",
        "pad_to_multiple_of": None,
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "[UNK]",
    },
    "added_tokens": [],
    "normalizer": None,
    "pre_tokenizer": {"type": "WhitespaceSplit"},
    "post_processor": {
        "type": "TemplateProcessing",
        "single": _SINGLE,
        "pair": [*_SINGLE, _piece("Sequence", "B", 1), _piece("SpecialToken", "[SEP]", 1)],
        "special_tokens": {
            word: {"id": word, "ids": [WORDS.index(word)], "tokens": [word]} for word in WORDS[1:3]
        },
    },
    "decoder": None,
    "model": {
        "type": "WordLevel",
        "vocab": {word: index for index, word in enumerate(WORDS)},
        "unk_token": "[UNK]",
    },
}


def network(scores=False, length="length", dtype=np.int64, ids="input_ids"):
    """Its first output is the tokens' vectors, or their score. Its second is the other."""
    nodes = [
        node("Shape", [ids], "length", start=1),
        node("Slice", "places zero length zero", "placed"),
        node("Gather", ["table", ids], "words"),
        node("Gather", "types token_type_ids", "typed"),
        node("Sum", "words placed typed", "sum"),
        node("Tanh", "sum", "hidden"),
        node("ReduceMean", "hidden one", "mean", keepdims=0),
        node("MatMul", "mean head", "logits"),
    ]
    inputs = dict.fromkeys([ids, "attention_mask", "token_type_ids"], np.zeros((2, 3), dtype))
    constants = {"table": TABLE, "places": PLACES, "types": TYPES, "head": HEAD}
    constants |= {"zero": ints(0), "one": ints(1)}
    outputs = ["logits", "hidden"] if scores else ["hidden", "logits"]
    shapes = dict.fromkeys(inputs, ["batch", length])
    return graph_model(nodes, inputs, outputs, constants, guise=shapes)


def save(folder, files=None, **options):
    """`files` has JSON values by path; None leaves a usual one out."""
    folder = Path(folder)
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    onnx.save(network(**options), folder / "onnx" / "model.onnx")
    usual = {"tokenizer.json": TOKENIZER, "config.json": {"max_position_embeddings": POSITIONS}}
    if not options.get("scores"):
        usual["modules.json"] = modules("Pooling", "Normalize")
        usual["1_Pooling/config.json"] = {"pooling_mode": "mean"}
    for name, value in (usual | (files or {})).items():
        if value is not None:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(value))
    return folder


def modules(*names):
    return [
        {"type": f"sentence_transformers.models.{name}", "path": f"{i}_{name}" if i else ""}
        for i, name in enumerate(("Transformer", *names))
    ]


def _ids(text):
    return [WORDS.index(word) if word in WORDS else UNKNOWN for word in text.split()]


def _hidden(ids, types):
    return np.tanh(TABLE[ids].astype(np.float64) + PLACES[: len(ids)] + TYPES[types])


_POOLINGS = {
    "mean": lambda tokens: tokens.mean(0),
    "first": lambda tokens: tokens[0],
    "last": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(0),
}


def vectors(texts, length=POSITIONS, pooling="mean", normalize=True):
    rows = [_hidden([START, *_ids(text)[: length - 2], END], 0) for text in texts]
    pooled = np.reshape([_POOLINGS[pooling](row) for row in rows], (-1, WIDTH))
    norms = np.linalg.norm(pooled, axis=1, keepdims=True) if normalize else 1
    return np.float32(pooled / norms)


def scores(pairs, sigmoid=True, second_type=1):
    """Queries are to be short, so that only the texts are cut."""
    logits = []
    for query, text in pairs:
        first = [START, *_ids(query), END]
        second = [*_ids(text)[: POSITIONS - len(first) - 1], END]
        hidden = _hidden(first + second, [0] * len(first) + [second_type] * len(second))
        logits.append((hidden.mean(0) @ HEAD).item())
    return np.float32(1 / (1 + np.exp(-np.array(logits))) if sigmoid else logits)


def text_command(*words, status=0, python=sys.executable, **options):
    """Runs `python -m leat.text`, and checks its exit status."""
    process = subprocess.run(
        [python, "-m", "leat.text", *map(os.fspath, words)],
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert process.returncode == status, process.stderr
    return process
