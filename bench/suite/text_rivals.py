"""From text to an array, as other libraries do it: text_rivals.py NAME MODEL INPUT OUTPUT.

Each has its defaults. `files.torch_python` gives the environment that this runs in.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

PACKAGES = ("sentence-transformers", "fastembed")
FASTEMBED_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

Compute = Callable[[list[str]], Any]


def sentence_transformers(model: str) -> Compute:
    from sentence_transformers import SentenceTransformer

    compute: Compute = SentenceTransformer(model, device="cpu").encode
    return compute


def cross_encoder(model: str) -> Compute:
    """Each line is a query, a tab and a text."""
    from sentence_transformers import CrossEncoder

    predict = CrossEncoder(model, device="cpu").predict
    return lambda lines: predict([line.split("\t") for line in lines])


def fastembed(folder: str) -> Compute:
    """The folder stands in for fastembed's own copy of its model."""
    from fastembed import TextEmbedding

    embed = TextEmbedding(FASTEMBED_MODEL, specific_model_path=folder).embed
    return lambda lines: np.array(list(embed(lines)), np.float32)


def fastembed_on_leat(folder: str) -> Compute:
    import leat

    leat.replace_onnxruntime()
    return fastembed(folder)


RIVALS = {
    "sentence-transformers": sentence_transformers,
    "cross-encoder": cross_encoder,
    "fastembed": fastembed,
    "fastembed-on-leat": fastembed_on_leat,
}


def main(name: str, model: str, source: str, output: str) -> None:
    compute = RIVALS[name](model)
    start = time.perf_counter()
    lines = Path(source).read_bytes().decode().removesuffix("\n").split("\n")
    np.save(output, compute(lines))
    print(f"{len(lines)} records in {time.perf_counter() - start:.3f} s", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
