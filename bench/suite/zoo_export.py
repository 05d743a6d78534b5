"""Exports hub models as their users do: python -m suite.zoo_export FOLDER MODEL-EXPORTER...

Each becomes MODEL-EXPORTER.onnx or, if the exporter fails, MODEL-EXPORTER.failed, which says why.
Like export.py, it runs in the environment that has torch.
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers

from suite.export import FirstOutput

TORCHSCRIPT_OPSET = 17
BATCH = {0: "batch"}
BATCH_AND_LENGTH = {0: "batch", 1: "length"}


@dataclass(frozen=True)
class Source:
    repository: str
    loader: str  # a class of the transformers library
    samples: dict[str, torch.Tensor]  # no free axis has length 1, which would be taken as fixed
    free_axes: dict[int, str]


def text(repository: str, loader: str = "AutoModel", *more_inputs: str) -> Source:
    names = ["input_ids", "attention_mask", *more_inputs]
    samples = {name: torch.ones(2, 8, dtype=torch.int64) for name in names}
    samples["attention_mask"][1, 5:] = 0  # or a trace could leave the mask out
    return Source(repository, loader, samples, BATCH_AND_LENGTH)


def image(repository: str, loader: str, free_axes: dict[int, str] = BATCH) -> Source:
    return Source(repository, loader, {"pixel_values": torch.zeros(2, 3, 224, 224)}, free_axes)


SOURCES = {
    "msmarco": text(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "AutoModelForSequenceClassification",
        "token_type_ids",
    ),
    "distilbert": text("distilbert/distilbert-base-uncased"),
    "sst2": text(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "AutoModelForSequenceClassification",
    ),
    "roberta": text("FacebookAI/roberta-base"),
    "mpnet": text("sentence-transformers/all-mpnet-base-v2"),
    "modernbert": text("answerdotai/ModernBERT-base"),
    "deberta": text("cross-encoder/nli-deberta-v3-xsmall", "AutoModelForSequenceClassification"),
    "smollm": text("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "distilgpt2": text("distilbert/distilgpt2", "AutoModelForCausalLM"),
    "t5": text("google-t5/t5-small", "T5EncoderModel"),
    "vit": image("google/vit-base-patch16-224", "AutoModelForImageClassification"),
    "resnet": image("microsoft/resnet-50", "AutoModelForImageClassification"),
    "dinov2": image("facebook/dinov2-small", "AutoModel"),
    "detr": image(
        "facebook/detr-resnet-50", "AutoModelForObjectDetection", BATCH | {2: "height", 3: "width"}
    ),
    "whisper": Source(
        "openai/whisper-tiny", "AutoModel", {"input_features": torch.zeros(2, 80, 3000)}, BATCH
    ),
    "wav2vec2": Source(
        "facebook/wav2vec2-base-960h",
        "AutoModelForCTC",
        {"input_values": torch.zeros(2, 8000)},
        BATCH_AND_LENGTH,
    ),
}


def load(name: str) -> torch.nn.Module:
    source = SOURCES[name]
    loader = getattr(transformers, source.loader)
    model = loader.from_pretrained(source.repository, dtype=torch.float32)
    model.config.use_cache = False
    part = model.get_encoder() if name == "whisper" else model
    return FirstOutput(part, list(source.samples)).eval()


def export(model: torch.nn.Module, source: Source, exporter: str, path: Path) -> None:
    if exporter == "dynamo":
        options = {"dynamo": True, "dynamic_shapes": ((source.free_axes,) * len(source.samples),)}
    else:
        free_axes = dict.fromkeys(source.samples, source.free_axes) | {"output": BATCH}
        options = {"dynamo": False, "dynamic_axes": free_axes, "opset_version": TORCHSCRIPT_OPSET}

    samples, names = tuple(source.samples.values()), list(source.samples)
    torch.onnx.export(
        model, samples, path, input_names=names, output_names=["output"], verbose=False, **options
    )


def first_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def export_into(folder: Path, stem: str) -> None:
    name, exporter = stem.split("-")
    model = load(name)  # a failure to download is not the exporter's, and is not remembered
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        try:
            export(model, SOURCES[name], exporter, Path(draft, f"{stem}.onnx"))
        except Exception as error:
            (folder / f"{stem}.failed").write_text(first_cause(error))
            return

        # The model goes last, so that it is never there without its weights.
        for file in sorted(Path(draft).iterdir(), key=lambda file: file.suffix == ".onnx"):
            file.replace(folder / file.name)


if __name__ == "__main__":
    for stem in sys.argv[2:]:
        print(f"exporting {stem}", file=sys.stderr, flush=True)
        export_into(Path(sys.argv[1]), stem)
