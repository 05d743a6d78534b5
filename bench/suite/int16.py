"""What int16 does to the states of real text, and to the size of the weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import leat
from suite import drift, files, markdown
from suite.markdown import mebibytes
from suite.workloads import TOKEN_COUNT, WORKLOADS, Tensors

MOST_ERROR = 1e-3

# Each model's file, and the repository that has its tokenizer.
ENCODERS: dict[str, tuple[Callable[[], Path], str]] = {
    "MiniLM-L6": (WORKLOADS["minilm"].fetch, files.MINILM),
    "BERT-base": (WORKLOADS["bert"].fetch, "google-bert/bert-base-uncased"),
    "RoBERTa-base": (partial(files.exported_for_zoo, "roberta-dynamo"), "FacebookAI/roberta-base"),
}


def token_ids(repository: str, texts: list[str]) -> list[list[int]]:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(files.published(repository, "tokenizer.json")))
    if hasattr(tokenizer, "compile"):  # from its version 1.0
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(TOKEN_COUNT)
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.enable_truncation(TOKEN_COUNT)
    return [list(tokenizer.encode(text).ids) for text in texts]


def record_for(model: leat.Model, ids: list[int]) -> Tensors:
    row = np.array([ids])
    known = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": 0 * row}
    return {port.name: known[port.name] for port in model.inputs}


def states_and_bytes(
    path: Path, precision: str, texts: list[list[int]]
) -> tuple[NDArray[Any], int]:
    """The last hidden state of every token, with no padding; and the size of the packed weights."""
    model = leat.load(path, precision=precision)
    outputs = model.map(record_for(model, ids) for ids in texts)
    states = np.concatenate([next(iter(each.values()))[0] for each in outputs])
    return states.astype(np.float64), model.info()["weights"]["packed_bytes"]


@dataclass(frozen=True)
class Finding:
    title: str
    token_count: int
    error: float  # in the L2 norm, relative to float32's states
    packed_bytes: int
    exact_packed_bytes: int

    @property
    def is_close(self) -> bool:
        return self.error < MOST_ERROR

    def row(self) -> list[str]:
        return [
            self.title,
            f"{self.token_count:,}",
            f"{self.error:.1e}, {'under' if self.is_close else 'NOT UNDER'} {MOST_ERROR:.0e}",
            mebibytes(self.packed_bytes),
            mebibytes(self.exact_packed_bytes),
            f"{self.packed_bytes / self.exact_packed_bytes:.2f}",
        ]


def measure(title: str) -> Finding:
    fetch, repository = ENCODERS[title]
    path, texts = fetch(), token_ids(repository, drift.sentences())
    ours, our_bytes = states_and_bytes(path, "int16", texts)
    exact, exact_bytes = states_and_bytes(path, "f32", texts)
    error = np.linalg.norm(ours - exact) / np.linalg.norm(exact)
    return Finding(title, len(exact), float(error), our_bytes, exact_bytes)


def table(findings: list[Finding]) -> str:
    header = [
        "int16 on real text",
        "Tokens",
        "Relative L2 error of the last states",
        "Packed weights",
        "In float32",
        "Ratio",
    ]
    return markdown.table(header, [each.row() for each in findings])
