"""Exports a CNN to ONNX with torch's default exporter: export.py NAME FOLDER.

This is the only file that needs torch, and `files.py` runs it in an environment of its own.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import timm
import torch

IMAGE_SHAPE = (3, 224, 224)
CALIBRATION_IMAGES = 16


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


MODELS: dict[str, Callable[[], torch.nn.Module]] = {
    "resnet50": lambda: timm.create_model("hf-hub:timm/resnet50.a1_in1k", pretrained=True),
    "resnet18": lambda: timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True),
    "mobilenetv2": random_mobilenet,
}


def export(name: str, folder: Path) -> None:
    """Writes NAME.onnx, and its weights in NAME.onnx.data."""
    torch.onnx.export(
        MODELS[name]().eval(),
        (torch.zeros(2, *IMAGE_SHAPE),),  # the exporter takes an axis of length 1 to be fixed
        folder / f"{name}.onnx",
        input_names=["images"],
        output_names=["logits"],
        dynamic_shapes=({0: torch.export.Dim("batch")},),
        verbose=False,
    )


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
