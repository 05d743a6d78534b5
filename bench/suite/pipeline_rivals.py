"""From files to a file, as transformers does it: pipeline_rivals.py PART MODEL BATCH INPUT OUTPUT.

`files.torch_python` gives the environment that this runs in.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Job = Callable[[list[str], str], None]


def embed(model: str, batch_size: int) -> Job:
    from sentence_transformers import SentenceTransformer

    encode = SentenceTransformer(model, device="cpu").encode
    return lambda texts, output: np.save(output, encode(texts, batch_size=batch_size))


def write_lines(results: list[object], output: str) -> None:
    Path(output).write_text("".join(json.dumps(result) + "\n" for result in results))


def classify(model: str, batch_size: int) -> Job:
    from transformers import pipeline

    run = pipeline("text-classification", model, device="cpu", batch_size=batch_size)
    return lambda texts, output: write_lines(run(texts, truncation=True), output)


def pictures(model: str, batch_size: int) -> Job:
    from transformers import pipeline

    run = pipeline("image-classification", model, device="cpu", batch_size=batch_size)
    return lambda paths, output: write_lines([best for [best] in run(paths, top_k=1)], output)


def main(part: str, model: str, batch_size: str, source: str, output: str) -> None:
    job = {"embed": embed, "classify": classify, "pictures": pictures}[part](model, int(batch_size))
    start = time.perf_counter()
    path = Path(source)
    records = sorted(map(str, path.iterdir())) if path.is_dir() else path.read_text().splitlines()
    job(records, output)
    print(f"{len(records)} records in {time.perf_counter() - start:.3f} s", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
