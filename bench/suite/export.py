"""Exports a model to ONNX with torch's default exporter: export.py NAME FOLDER.

It needs torch, and `files.py` runs it in an environment of its own.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import timm
import torch
import transformers

IMAGE_SHAPE = (3, 224, 224)
CALIBRATION_IMAGES = 16
TEXT_INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def random_mobilenet() -> torch.nn.Module:
    """MobileNetV2 with seeded weights, and batch norms that keep its activations near 1.

    As initialised, its outputs are so small that any two engines would agree on them.
    """
    torch.manual_seed(0)
    model: torch.nn.Module = timm.create_model("mobilenetv2_100")
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, 0.5, 1.5)
            torch.nn.init.normal_(layer.bias, 0.5, 0.5)
            layer.momentum = 1.0  # the statistics become those of the next batch

    with torch.no_grad():
        model.train()(torch.randn(CALIBRATION_IMAGES, *IMAGE_SHAPE))
    return model


class FirstOutput(torch.nn.Module):  # type: ignore[misc]  # mypy leaves torch unread
    """A model of the transformers library, with inputs by position and only its first output."""

    def __init__(self, model: torch.nn.Module, input_names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.input_names = input_names

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        first: torch.Tensor = self.model(**dict(zip(self.input_names, inputs, strict=True)))[0]
        return first


def bert() -> torch.nn.Module:
    model = transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased")
    return FirstOutput(model, TEXT_INPUTS)


def vit() -> torch.nn.Module:
    model = transformers.AutoModelForImageClassification.from_pretrained(
        "google/vit-base-patch16-224"
    )
    return FirstOutput(model, ["pixel_values"])


CLASSIFIERS: dict[str, Callable[[], torch.nn.Module]] = {
    "resnet50": lambda: timm.create_model("hf-hub:timm/resnet50.a1_in1k", pretrained=True),
    "resnet18": lambda: timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True),
    "mobilenetv2": random_mobilenet,
    "vit": vit,
}
ENCODERS: dict[str, Callable[[], torch.nn.Module]] = {"bert": bert}


def export(name: str, folder: Path) -> None:
    """Writes NAME.onnx, and its weights in NAME.onnx.data."""
    batch, length = torch.export.Dim("batch"), torch.export.Dim("length", max=512)

    # The exporter takes an axis of length 1 to be fixed.
    if name in ENCODERS:
        model, input_names, output_name = ENCODERS[name](), TEXT_INPUTS, "last_hidden_state"
        samples = tuple(torch.ones(2, 8, dtype=torch.int64) for _ in TEXT_INPUTS)
        free_axes = tuple({0: batch, 1: length} for _ in TEXT_INPUTS)
    else:
        model, input_names, output_name = CLASSIFIERS[name](), ["images"], "logits"
        samples = (torch.zeros(2, *IMAGE_SHAPE),)
        free_axes = ({0: batch},)

    torch.onnx.export(
        model.eval(),
        samples,
        folder / f"{name}.onnx",
        input_names=input_names,
        output_names=[output_name],
        dynamic_shapes=(free_axes,) if isinstance(model, FirstOutput) else free_axes,
        verbose=False,
    )


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
