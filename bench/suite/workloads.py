"""The models of the benchmark, and seeded inputs for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite import files

Tensors = dict[str, NDArray[Any]]

BERT_VOCABULARY_SIZE = 30522
TOKEN_COUNT = 128
IMAGE_SHAPE = (3, 224, 224)


@dataclass(frozen=True)
class Workload:
    title: str
    fetch: Callable[[], Path]
    timed_inputs: Callable[[int], Tensors]  # given a number of records
    checked_inputs: Callable[[int], Tensors]
    rival_batches: tuple[int, ...] = (1, 4, 16, 32)


def images(count: int) -> Tensors:
    random = np.random.default_rng(count)
    return {"images": random.standard_normal((count, *IMAGE_SHAPE), dtype=np.float32)}


def tokens(count: int) -> Tensors:
    random = np.random.default_rng(count)
    ids = random.integers(1, BERT_VOCABULARY_SIZE, (count, TOKEN_COUNT))
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": random.integers(0, 2, ids.shape),
    }


def padded_tokens(count: int) -> Tensors:
    """Texts of different lengths, with zeros after their ends as a tokenizer leaves them."""
    lengths = np.random.default_rng(count).integers(2, TOKEN_COUNT, (count, 1))
    mask = np.arange(TOKEN_COUNT) < lengths
    return {name: array * mask for name, array in tokens(count).items()}


def encoder(title: str, repository: str) -> Workload:
    title = f"{title}, {TOKEN_COUNT} tokens"
    return Workload(title, partial(files.published, repository), tokens, padded_tokens)


def classifier(title: str, name: str) -> Workload:
    return Workload(title, partial(files.exported, name), images, images)


WORKLOADS = {
    "minilm": encoder("MiniLM-L6", "Xenova/all-MiniLM-L6-v2"),
    "resnet50": classifier("ResNet-50", "resnet50"),
    "resnet18": classifier("ResNet-18", "resnet18"),
    "mobilenetv2": classifier("MobileNetV2", "mobilenetv2"),
}
