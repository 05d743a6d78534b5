"""Scores handwritten digits with the `leat` command: demo.py PATH_OF_LEAT."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import digits_data

MODEL = Path(__file__).resolve().with_name("digits.onnx")
COPIES = 3


def score(command: Path, images: NDArray[np.float32]) -> tuple[NDArray[np.float32], float]:
    """The logits, and the seconds that the command took from start to exit."""
    arguments = ["images.npy", "-o", "logits.npy"]
    print("$ leat run", MODEL.name, *arguments, flush=True)

    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "images.npy"), images)
        start = time.perf_counter()
        subprocess.run([command, "run", MODEL, *arguments], cwd=folder, check=True)
        seconds = time.perf_counter() - start
        return np.load(Path(folder, "logits.npy")), seconds


def accuracy(right: NDArray[np.bool_]) -> str:
    return f"{right.mean():.1%} ({right.sum():,} of {len(right):,})"


def main() -> None:
    images, labels, held_out = digits_data.load()
    print(f"\n{len(images):,} handwritten digits (Alpaydin and Kaynak), each given {COPIES} times")

    logits, seconds = score(Path(sys.argv[1]).resolve(), np.concatenate([images] * COPIES))
    right = logits[: len(images)].argmax(axis=1) == labels

    print(f"\nAccuracy on images held out of training: {accuracy(right[held_out])}")
    print(f"Accuracy on the training images:         {accuracy(right[~held_out])}")
    print(f"Records per second, start-up included:   {len(logits) / seconds:,.0f}")


if __name__ == "__main__":
    main()
