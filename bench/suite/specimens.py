"""The files of the zoo, and seeded inputs for them.

Sizes are such that one pass over a model's records takes about half a second, or less.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from suite import files, networks, tabular, workloads
from suite.agreement import TOLERANCE
from suite.workloads import Tensors

MakeInputs = Callable[[int], Tensors]  # given a number of records

EXPORTERS = {"dynamo": "dynamo", "torchscript": "TorchScript"}
MINILM = "Xenova/all-MiniLM-L6-v2"
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
PIPER_PHONEME_COUNT = 120

# Engines differ in which of its values they round to float16, whose steps are 1e-3.
FLOAT16_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Specimen:
    title: str
    fetch: Callable[[], Path]
    timed: list[MakeInputs]  # a pass has records of each
    checked: list[MakeInputs]  # besides those
    records_per_core: int  # in one of Leat's runs, and in ONNX Runtime's larger batches
    small_batch: int = 1
    tolerance: float = TOLERANCE


# ---- Inputs ----


def tokens(length: int, has_types: bool, count: int) -> Tensors:
    """Each record after the first ends in padding."""
    records = workloads.tokens(count, length)
    records["attention_mask"][1:, -(length // 4) :] = 0
    return {name: x for name, x in records.items() if has_types or name != "token_type_ids"}


def noise(name: str, shape: tuple[int, ...], count: int) -> Tensors:
    return {name: np.random.default_rng(count).standard_normal((count, *shape), dtype=np.float32)}


def phonemes(length: int, count: int) -> Tensors:
    """All alike, so that no batch pads its speech. The scales are noise, length, and noise."""
    ids = np.random.default_rng(length).integers(1, PIPER_PHONEME_COUNT, length)
    return {
        "input": np.tile(ids, (count, 1)),
        "input_lengths": np.full(count, length),
        "scales": np.array([0, 1, 0], np.float32),
    }


def frames(length: int, rate: int, count: int) -> Tensors:
    return noise("frames", (length, networks.FRAME_WIDTH), count) | {"rate": np.array(rate)}


def noises(name: str, *shapes: tuple[int, ...]) -> list[MakeInputs]:
    return [partial(noise, name, shape) for shape in shapes]


def texts(length: int, has_types: bool = False) -> tuple[list[MakeInputs], list[MakeInputs]]:
    return [partial(tokens, length, has_types)], [partial(tokens, 13, has_types)]


def lines(*widths: int) -> list[MakeInputs]:
    return noises("lines", *((3, networks.LINE_HEIGHT, width) for width in widths))


# ---- Files ----


def save_minilm_as_float16(path: Path) -> None:
    from onnxruntime.transformers import float16

    model = onnx.load(files.published(MINILM))
    onnx.save(float16.convert_float_to_float16(model, keep_io_types=True), path)


def save_minilm_optimised(path: Path) -> None:
    """With the operators of com.microsoft, as the hub's files named model_O2.onnx have them."""
    from onnxruntime.transformers import optimizer

    optimised = optimizer.optimize_model(str(files.published(MINILM)), "bert", opt_level=0)
    onnx.save(optimised.model, path)


def made(name: str, save: Callable[[Path], None]) -> Callable[[], Path]:
    return partial(files.made_once, name, save)


def minilm_variants() -> dict[str, Specimen]:
    plain = Specimen("MiniLM-L6", partial(files.published, MINILM), *texts(128, True), 16)
    halved = replace(plain, tolerance=FLOAT16_TOLERANCE)
    return {
        "minilm-hub": plain,
        "minilm-float16": replace(
            halved,
            title="MiniLM-L6, float16",
            fetch=partial(files.published, MINILM, "onnx/model_fp16.onnx"),
        ),
        "minilm-converted": replace(
            halved,
            title="MiniLM-L6, float16 by ONNX Runtime's converter",
            fetch=made("minilm-converted", save_minilm_as_float16),
        ),
        "minilm-optimised": replace(
            plain,
            title="MiniLM-L6, by ONNX Runtime's optimiser",
            fetch=made("minilm-optimised", save_minilm_optimised),
        ),
    }


def exports(
    name: str, title: str, timed: list[MakeInputs], checked: list[MakeInputs], per_core: int
) -> Iterator[tuple[str, Specimen]]:
    for exporter, exporter_title in EXPORTERS.items():
        stem = f"{name}-{exporter}"
        fetch = partial(files.exported_for_zoo, stem)
        yield stem, Specimen(f"{title}, {exporter_title}", fetch, timed, checked, per_core)


def table(name: str, title: str, save: Callable[[Path], None], rows: MakeInputs) -> Specimen:
    return Specimen(title, made(name, save), [rows], [], 4096, 256)


PIXELS = partial(noises, "pixel_values")
SAMPLES = partial(noises, "input_values")

EXPORTED = dict(
    [
        *exports("msmarco", "ms-marco cross-encoder", *texts(128, True), 16),
        *exports("distilbert", "DistilBERT", *texts(128), 4),
        *exports("roberta", "RoBERTa", *texts(64), 4),
        *exports("mpnet", "MPNet", *texts(64), 4),
        *exports("distilgpt2", "DistilGPT-2", *texts(64), 4),
        *exports("t5", "T5-small's encoder", *texts(128), 8),
        *exports("vit", "ViT-B/16", PIXELS(workloads.IMAGE_SHAPE), [], 2),
        *exports("dinov2", "DINOv2-small", PIXELS(workloads.IMAGE_SHAPE), [], 4),
        *exports("detr", "DETR", PIXELS((3, 256, 320)), PIXELS((3, 150, 110)), 2),
        *exports("whisper", "Whisper-tiny's encoder", noises("input_features", (80, 3000)), [], 2),
        *exports("wav2vec2", "wav2vec2", SAMPLES((24_000,)), SAMPLES((5000,)), 2),
    ]
)

SPECIMENS = {
    **minilm_variants(),
    **EXPORTED,
    "piper": Specimen(
        "Piper voice",
        partial(files.published, "rhasspy/piper-voices", PIPER_VOICE),
        [partial(phonemes, 60)],
        [partial(phonemes, 17)],
        2,
    ),
    "ocr": Specimen(
        "OCR network", made("ocr", networks.save_recogniser), lines(160, 320, 488), lines(75), 4
    ),
    "lstm": Specimen(
        "LSTM inside an If",
        made("lstm", networks.save_detector),
        [partial(frames, 100, networks.HIGH_RATE)],
        [partial(frames, 7, networks.HIGH_RATE // 2)],
        32,
    ),
    "pipeline": table(
        "pipeline", "scikit-learn pipeline", tabular.save_pipeline, tabular.numbers_and_words
    ),
    "forest": table("forest", "Random forest", tabular.save_forest, tabular.numbers),
    "lightgbm": table("lightgbm", "LightGBM", tabular.save_lightgbm, tabular.numbers_with_gaps),
}
