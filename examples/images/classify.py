"""Classifies the JPEG and PNG files of a folder, and prints each one's best class as CSV.

    pip install pillow
    python examples/images/classify.py resnet50.onnx photos/ --labels classes.txt > classes.csv

The model takes [batch, 3, height, width], scaled as for ImageNet, and gives logits. Files that
cannot be read are listed on standard error, and the exit status is then 3.
"""

import argparse
import csv
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import leat

EXTENSIONS = {".jpg", ".jpeg", ".png"}
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
USUAL_SIDE = 224  # for a model that takes any
DECODED_AHEAD = 2  # for each thread

Pixels = NDArray[np.uint8]


def read_picture(path: Path, size: tuple[int, int]) -> Pixels:
    """Upright, in RGB over white, and cropped about its centre to `size`: a width and a height."""
    with Image.open(path, formats=["JPEG", "PNG"]) as file:
        image = ImageOps.exif_transpose(file)

    if image.mode.startswith("I"):  # 16 bits of grey, which converting would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(ImageOps.fit(image.convert("RGB"), size))


def read_ahead(
    paths: list[Path], size: tuple[int, int], threads: int
) -> Iterator[tuple[Path, Future[Pixels]]]:
    """Pillow lets go of the GIL, so threads keep up with the model."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[tuple[Path, Future[Pixels]]] = deque()
        for path in paths:
            pending.append((path, pool.submit(read_picture, path, size)))
            if len(pending) > DECODED_AHEAD * threads:
                yield pending.popleft()
        yield from pending


def classify(model: leat.Model, paths: list[Path]) -> Iterator[tuple[Path, int, float]]:
    """The best class and its probability, for each file that can be read."""
    (pixels,) = model.inputs
    height, width = (n if isinstance(n, int) else USUAL_SIDE for n in (pixels.shape or ())[1:3])
    probabilities, classes = (port.name for port in model.outputs[:2])
    in_flight: deque[Path] = deque()

    def records() -> Iterator[dict[str, Pixels]]:
        for path, picture in read_ahead(paths, (width, height), model.threads):
            if error := picture.exception():  # damage gives errors of many types
                print(f"{path}: cannot be read: {error}", file=sys.stderr)
            else:
                in_flight.append(path)
                yield {pixels.name: picture.result()}

    for result in model.map(records()):
        yield in_flight.popleft(), result[classes].item(), result[probabilities].item()


def main() -> int:
    parser = argparse.ArgumentParser(description="Classifies the JPEG and PNG files of a folder.")
    parser.add_argument("model", help="an ONNX file")
    parser.add_argument("folder", type=Path, help="its folders are searched too")
    parser.add_argument("--labels", type=Path, help="a file with each class's name on a line")
    arguments = parser.parse_args()

    paths = sorted(
        path
        for path in arguments.folder.rglob("*")
        if path.suffix.lower() in EXTENSIONS and not path.is_dir()
    )
    if not paths:
        sys.exit(f"{arguments.folder} is not a folder with JPEG or PNG files")
    labels = arguments.labels.read_text("utf-8-sig").splitlines() if arguments.labels else None

    # The scaling, the softmax and the choice of the best class become part of the graph.
    model = leat.load(
        arguments.model,
        channels_last=True,
        image_mean=IMAGENET_MEAN,
        image_std=IMAGENET_STD,
        softmax=True,
        top_k=1,
    )

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["file", "class", "probability"])
    done_count = 0
    for path, best, probability in classify(model, paths):
        if labels is not None and best >= len(labels):
            sys.exit(f"{arguments.labels} has {len(labels)} lines, and so no name for class {best}")
        table.writerow([path, labels[best] if labels else best, f"{probability:.4f}"])
        done_count += 1
    return 0 if done_count == len(paths) else 3


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (leat.Error, OSError, UnicodeError) as failure:
        sys.exit(f"classify.py: {failure}")
