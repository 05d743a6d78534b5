"""Checkpoints beside their ONNX exports, and the commands beside transformers' own libraries."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sklearn
from PIL import Image

import leat
from suite import files, machine, markdown, pipeline_rivals
from suite.processes import Contestant, figures, least_cosine, paragraphs, ratios, take_turns

MPNET = "sentence-transformers/all-mpnet-base-v2"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
RESNET = "microsoft/resnet-50"

# ---- A checkpoint and its export ----

# By their names in suite/zoo_export.py.
EXPORTED = {
    "msmarco": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "sst2": SST2,
    "roberta": "FacebookAI/roberta-base",
    "mpnet": MPNET,  # the checkpoint also computes `pooler_output`, which the export leaves out
    "modernbert": "answerdotai/ModernBERT-base",
    "deberta": "cross-encoder/nli-deberta-v3-xsmall",
    "smollm": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "resnet": RESNET,
    "vit": "google/vit-base-patch16-224",
    "dinov2": "facebook/dinov2-small",
}
TOKENS, BATCH = 128, 8
RATE_ROUNDS, START_ROUNDS = 15, 15


def make_inputs(model: leat.Model, count: int) -> dict[str, Any]:
    generator = np.random.default_rng(0)
    every = {
        "input_ids": generator.integers(1000, 20_000, (count, TOKENS)),
        "attention_mask": np.ones((count, TOKENS), np.int64),
        "token_type_ids": np.zeros((count, TOKENS), np.int64),
        "pixel_values": generator.standard_normal((count, 3, 224, 224), np.float32),
    }
    return {port.name: every[port.name] for port in model.inputs}


def first_result(path: Path, inputs: Path) -> list[float]:
    """The seconds that a fresh process takes, and its bytes."""
    command: list[str | Path] = [sys.executable, "-m", "suite.first_result", "leat", path, inputs]
    words = subprocess.check_output([*command, "0"], cwd=Path(__file__).parent).split()
    return list(map(float, words))


def seconds_of(model: leat.Model, inputs: dict[str, Any]) -> float:
    start = time.perf_counter()
    model.run(inputs)
    return time.perf_counter() - start


def alternate(measure: Callable[[int], Any], round_count: int) -> Any:
    """The figures of the checkpoint and of the export, by round."""
    rounds = [{side: measure(side) for side in ((i + 1) % 2, i % 2)} for i in range(round_count)]
    return np.array([[each[side] for each in rounds] for side in range(2)])


def beside_export(name: str, folder: Path) -> list[str]:
    # Both are copied, since how a file was written decides how fast the system's cache gives it.
    export = files.exported_for_zoo(f"{name}-dynamo")
    stored = [
        files.published(EXPORTED[name], each) for each in ("config.json", "model.safetensors")
    ]
    for file in *stored, *export.parent.glob(f"{export.name}*"):
        shutil.copyfile(file, folder / file.name)

    paths = folder / "config.json", folder / export.name
    models = [leat.load(path) for path in paths]
    batches = [make_inputs(model, BATCH) for model in models]
    ours, theirs = (next(iter(m.run(b).values())) for m, b in zip(models, batches, strict=True))
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())
    seconds = alternate(lambda side: seconds_of(models[side], batches[side]), RATE_ROUNDS)

    for side, model in enumerate(models):
        np.savez(folder / f"{side}.npz", **make_inputs(model, 1))
    starts = alternate(lambda side: first_result(paths[side], folder / f"{side}.npz"), START_ROUNDS)
    (our_start, our_bytes), (their_start, their_bytes) = np.median(starts, axis=1)
    return [
        EXPORTED[name].partition("/")[2],
        markdown.ratio(list(seconds[1] / seconds[0])),
        f"{our_start * 1000:.0f} and {their_start * 1000:.0f} ms",
        f"{markdown.mebibytes(our_bytes).split()[0]} and {markdown.mebibytes(their_bytes)}",
    ]


def exports(folder: Path) -> str:
    files.export_for_zoo([f"{name}-dynamo" for name in EXPORTED])
    header = ["Checkpoint and its export", "Rate, over the export's", "First result", "Memory"]
    rows = []
    for name in EXPORTED:
        with tempfile.TemporaryDirectory(dir=folder) as own:
            rows.append(beside_export(name, Path(own)))
    return markdown.table(header, rows)


# ---- Whole processes ----

BATCH_SIZES = 1, 2, 4, 8, 16, 32, 64
TUNING_SHARE = 8
PHOTO_SIZE = 500, 375  # the usual one in ImageNet


def write_prose(path: Path, count: int) -> None:
    path.write_text("".join(f"{text}\n" for text in paragraphs(count)))


def write_photos(folder: Path, count: int) -> None:
    """Parts of the two photographs that scikit-learn has."""
    paths = sorted(Path(sklearn.__file__).parent.glob("datasets/images/*.jpg"))
    originals, choose = (
        [Image.open(path).convert("RGB") for path in paths],
        random.Random(0).randrange,
    )
    folder.mkdir()
    for i in range(count):
        box = choose(200), choose(100), choose(440, 640), choose(327, 427)
        originals[i % 2].resize(PHOTO_SIZE, box=box).save(folder / f"{i:05}.jpg", quality=90)


class Contest(NamedTuple):
    verb: str
    model: str
    record_count: int
    write: Callable[[Path, int], None]
    rival: str


CONTESTS = {
    "embed": Contest("embed", MPNET, 2000, write_prose, "sentence-transformers"),
    "classify": Contest("classify", SST2, 4000, write_prose, "transformers"),
    "pictures": Contest("classify", RESNET, 2000, write_photos, "transformers"),
}


def agreement(ours: Path, theirs: Path) -> str:
    if ours.suffix == ".npy":
        return f"least cosine {least_cosine(ours, theirs):.6f}"
    a, b = ([json.loads(line) for line in path.read_text().splitlines()] for path in (ours, theirs))
    pairs = list(zip(a, b, strict=True))
    other_count = sum(x["label"] != y["label"] for x, y in pairs)
    most = max(abs(x["score"] - y["score"]) for x, y in pairs)
    return f"{other_count} other labels; scores within {most:.0e}"


def best_rival(part: str, sample: Path, ending: str) -> Contestant:
    """The texts are in no order, so large batches can lose more to padding than they gain."""
    python, contest = files.torch_python("sentence-transformers"), CONTESTS[part]

    def at(size: int) -> Contestant:
        words = [pipeline_rivals.__file__, part, contest.model, str(size), "{input}", "{output}"]
        return Contestant(f"{contest.rival}, batches of {size}", [python, *words], ending)

    trials = {size: at(size) for size in BATCH_SIZES}
    if cause := trials[1].warm_up(sample):
        sys.exit(f"{contest.rival} fails: {cause}")
    take_turns(list(trials.values()), sample, 1)
    return at(min(trials, key=lambda size: statistics.median(trials[size].loaded_seconds)))


def beside_rival(part: str, folder: Path, round_count: int) -> str:
    contest = CONTESTS[part]
    ending = ".npy" if contest.verb == "embed" else ".jsonl"
    source, sample = folder / part, folder / f"{part} sample"
    contest.write(source, contest.record_count)
    contest.write(sample, contest.record_count // TUNING_SHARE)

    command: list[str | Path] = [sys.executable, "-m", "leat", contest.verb, contest.model]
    command += ["{input}", "-o", "{output}", "--file", "config.json"]
    ours = [
        Contestant("Leat", command, ending),
        Contestant("Leat, int16", [*command, "--precision", "int16"], ending),
    ]
    if cause := ours[0].warm_up(sample):
        sys.exit(f"Leat fails: {cause}")
    rival = best_rival(part, sample, ending)
    take_turns([*ours, rival], source, round_count)

    title = f"`{contest.verb}`, {contest.model.partition('/')[2]}, {contest.record_count:,} records"
    rows = [[*figures(each, contest.record_count), ""] for each in [*ours, rival]]
    for own in ours:
        rows.append([*ratios(own, rival), agreement(own.output(source), rival.output(source))])
    return markdown.table([title, "Records/s", "Once loaded", "Peak memory", "Agreement"], rows)


def main() -> None:
    every = ["exports", *CONTESTS]
    parser = argparse.ArgumentParser(prog="./dev bench checkpoints", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(every)}")
    parser.add_argument("--rounds", type=int, default=3, help="processes for each (default 3)")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not set(arguments.parts) <= set(every):
        parser.error(f"expected a round at least, and parts among {', '.join(every)}")

    print(f"{machine.cpu_name()}, {len(os.sched_getaffinity(0))} CPUs, {leat.instruction_set()}")
    for part in arguments.parts or every:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            table = (
                exports(folder)
                if part == "exports"
                else beside_rival(part, folder, arguments.rounds)
            )
        print(f"\n{table}", flush=True)


if __name__ == "__main__":
    main()
