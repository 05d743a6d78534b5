"""A decoder as onnxruntime-genai's builder writes it, reading a prompt and adding one token."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from suite import files
from suite.processes import paragraphs
from suite.rivals import load_onnxruntime
from suite.tools.cell import Cell, Subject
from suite.workloads import Tensors

BUILDER = "onnxruntime_genai.models.builder"
REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYER_COUNT, KEY_HEADS, DEPTH = 30, 3, 64
SPACE = "\u0120"  # as the vocabulary spells it before a word
CACHES = [f"{layer}.{kind}" for layer in range(LAYER_COUNT) for kind in ("key", "value")]


def build(precision: str, path: Path) -> None:
    """With its weights in the one file."""
    python = files.torch_python("onnxruntime-genai")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-m", REPOSITORY, "-p", precision, "-e", "cpu", "-o", folder]
        flags += ["-c", f"{folder}/cache", "--extra_options", "hf_token=false"]
        subprocess.run([python, "-m", BUILDER, *flags], check=True, capture_output=True)
        onnx.save(onnx.load(Path(folder, "model.onnx")), path)


def built(precision: str) -> Path:
    return files.made_once(f"smollm2-genai-{precision}", partial(build, precision))


def link(precision: str, path: Path) -> None:
    path.symlink_to(built(precision))


def prompts(length: int, count: int) -> Tensors:
    """Of prose, since random tokens and caches would magnify every rounding."""
    tokenizer = json.loads(files.published(REPOSITORY, "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    words = (SPACE + word for text in paragraphs(length * count) for word in text.split())
    ids = [vocabulary[word] for word in words if word in vocabulary][: length * count]
    empty = np.zeros((count, KEY_HEADS, 0, DEPTH), np.float32)
    return {
        "input_ids": np.reshape(ids, (count, length)),
        "attention_mask": np.ones((count, length), np.int64),
        **{f"past_key_values.{name}": empty for name in CACHES},
    }


def next_tokens(past_count: int, count: int) -> Tensors:
    whole = prompts(past_count + 1, count)
    earlier = {name: whole[name][:, :-1] for name in ("input_ids", "attention_mask")}
    results = load_onnxruntime(built("fp32"), threads=0)(whole | earlier)
    caches = {f"past_key_values.{name}": results[f"present.{name}"] for name in CACHES}
    return whole | caches | {"input_ids": whole["input_ids"][:, -1:].copy()}


def apply(precision: str, subject: Subject, source: Path, made: Path) -> None:
    """The builder starts from the checkpoint, not from the subject's file."""
    link(precision, made)


SAVE = partial(link, "fp32")
SUBJECTS = [
    Subject("SmolLM2, prompt", SAVE, partial(prompts, 64), 2, is_quick=False),
    Subject("SmolLM2, token", SAVE, partial(next_tokens, 128), 8, is_quick=False),
]
CELLS = [
    Cell(f"genai builder, {precision}", subject, partial(apply, precision), precision != "fp32")
    for precision in ("fp32", "int4")
    for subject in SUBJECTS
]
