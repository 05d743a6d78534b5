"""A decoder as onnxruntime-genai's builder writes it, reading a prompt and adding one token."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from suite import files
from suite.tools.cell import Cell, Subject
from suite.workloads import Tensors

BUILDER = "onnxruntime_genai.models.builder"
REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYER_COUNT, KEY_HEADS, DEPTH, VOCABULARY_SIZE = 30, 3, 64, 49_152


def build(precision: str, path: Path) -> None:
    """With its weights in the one file."""
    python = files.torch_python("onnxruntime-genai")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-m", REPOSITORY, "-p", precision, "-e", "cpu", "-o", folder]
        flags += ["-c", f"{folder}/cache", "--extra_options", "hf_token=false"]
        subprocess.run([python, "-m", BUILDER, *flags], check=True, capture_output=True)
        onnx.save(onnx.load(Path(folder, "model.onnx")), path)


def link(precision: str, path: Path) -> None:
    path.symlink_to(files.made_once(f"smollm2-genai-{precision}", partial(build, precision)))


def step(new_count: int, past_count: int, count: int) -> Tensors:
    generator = np.random.default_rng(count)
    caches = {
        f"past_key_values.{layer}.{kind}": generator.standard_normal(
            (count, KEY_HEADS, past_count, DEPTH), np.float32
        )
        for layer in range(LAYER_COUNT)
        for kind in ("key", "value")
    }
    return {
        "input_ids": generator.integers(0, VOCABULARY_SIZE, (count, new_count)),
        "attention_mask": np.ones((count, past_count + new_count), np.int64),
        **caches,
    }


def apply(precision: str, subject: Subject, source: Path, made: Path) -> None:
    """The builder starts from the checkpoint, not from the subject's file."""
    link(precision, made)


def decoder(title: str, new_count: int, past_count: int, records_per_core: int) -> Subject:
    inputs = partial(step, new_count, past_count)
    return Subject(title, partial(link, "fp32"), inputs, records_per_core, is_quick=False)


SUBJECTS = [decoder("SmolLM2, prompt", 64, 0, 2), decoder("SmolLM2, token", 1, 128, 8)]
CELLS = [
    Cell(f"genai builder, {precision}", subject, partial(apply, precision), precision != "fp32")
    for precision in ("fp32", "int4")
    for subject in SUBJECTS
]
