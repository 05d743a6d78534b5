"""The models of the benchmark, and seeded inputs for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite import files, ranker

Tensors = dict[str, NDArray[Any]]

BERT_VOCABULARY_SIZE = 30522
TOKEN_COUNT = 128
RAGGED_COUNT = 256
RAGGED_GFLOP = 1.33
IMAGE_SHAPE = (3, 224, 224)


@dataclass(frozen=True)
class Workload:
    title: str
    fetch: Callable[[], Path]
    timed_inputs: Callable[[int], Tensors]  # given a number of records
    checked_inputs: Callable[[int], Tensors]
    gflop: float  # a record, in its products and convolutions as they are defined
    records_per_core: int = 32  # in one of Leat's runs
    rival_batches: tuple[int, ...] = (1, 4, 16)
    mask: str | None = None  # Leat's word that records are apart, where it cannot prove so
    is_quantised: bool = False  # so its results are judged by their cosines

    @property
    def name(self) -> str:
        """The title, without the size of the inputs."""
        return self.title.split(",")[0]


def count_of(records: Tensors) -> int:
    return len(next(iter(records.values())))


def cut(records: Tensors, batch_size: int) -> list[Tensors]:
    return [
        {name: array[start : start + batch_size] for name, array in records.items()}
        for start in range(0, count_of(records), batch_size)
    ]


def images(count: int, name: str = "images") -> Tensors:
    random = np.random.default_rng(count)
    return {name: random.standard_normal((count, *IMAGE_SHAPE), dtype=np.float32)}


def tokens(count: int, length: int = TOKEN_COUNT) -> Tensors:
    random = np.random.default_rng(count)
    ids = random.integers(1, BERT_VOCABULARY_SIZE, (count, length))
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


def without_types(make: Callable[[int], Tensors], count: int) -> Tensors:
    return {name: array for name, array in make(count).items() if name != "token_type_ids"}


def ragged_lengths() -> NDArray[Any]:
    lengths = np.random.default_rng(0).lognormal(3.8, 0.8, RAGGED_COUNT)
    return np.clip(lengths, 4, 256).astype(np.int64)


def ragged_tokens() -> Tensors:
    """In the order in which they arrive, padded to the longest."""
    lengths = ragged_lengths()
    mask = np.arange(lengths.max()) < lengths[:, None]
    return {name: array * mask for name, array in tokens(*mask.shape).items()}


def unpadded(batch: Tensors) -> Tensors:
    """Without the positions that are padding in every record."""
    length = batch["attention_mask"].sum(axis=1).max()
    return {name: np.ascontiguousarray(array[:, :length]) for name, array in batch.items()}


def unpadded_batches(records: Tensors, batch_size: int) -> list[Tensors]:
    return [unpadded(batch) for batch in cut(records, batch_size)]


def features(count: int) -> Tensors:
    random = np.random.default_rng(count)
    return {
        "categories": random.integers(0, ranker.VOCABULARY_SIZE, (count, ranker.CATEGORY_COUNT)),
        "numbers": random.standard_normal((count, ranker.NUMBER_COUNT), dtype=np.float32),
    }


def classifier(title: str, name: str, gflop: float, records_per_core: int = 32) -> Workload:
    return Workload(title, partial(files.exported, name), images, images, gflop, records_per_core)


WORKLOADS = {
    "resnet18": classifier("ResNet-18", "resnet18", 3.63, 16),
    "resnet50": classifier("ResNet-50", "resnet50", 8.18, 8),
    "mobilenetv2": classifier("MobileNetV2", "mobilenetv2", 0.60),
    "minilm": Workload(
        f"MiniLM-L6, {TOKEN_COUNT} tokens",
        partial(files.published, files.MINILM),
        tokens,
        padded_tokens,
        2.87,
    ),
    "bert": Workload(
        f"BERT-base, {TOKEN_COUNT} tokens",
        partial(files.exported, "bert"),
        tokens,
        padded_tokens,
        22.35,
        4,
    ),
    "vit": replace(classifier("ViT-B/16", "vit", 35.13, 4), rival_batches=(1, 4)),
    "ranker": Workload(
        "Ranker, 4,096 records",
        partial(files.generated, "ranker", ranker.save),
        features,
        features,
        3.85e-4,
        2048,
        (256, 4096),
    ),
    "msmarco": Workload(
        f"Cross-encoder, {TOKEN_COUNT} tokens",
        partial(files.exported_for_zoo, "msmarco-dynamo"),
        tokens,
        padded_tokens,
        2.87,
        16,
    ),
    "sst2": Workload(
        f"DistilBERT classifier, {TOKEN_COUNT} tokens",
        partial(files.exported_for_zoo, "sst2-dynamo"),
        partial(without_types, tokens),
        partial(without_types, padded_tokens),
        11.17,
        8,
    ),
    "dinov2": Workload(
        "DINOv2-small",
        partial(files.exported_for_zoo, "dinov2-dynamo"),
        partial(images, name="pixel_values"),
        partial(images, name="pixel_values"),
        12.25,
        4,
    ),
}
