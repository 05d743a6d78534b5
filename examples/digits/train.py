"""Trains a small CNN on the images of digits_data.py, and writes digits.onnx beside this file.

It needs torch, onnxscript and scikit-learn. With the same versions and CPU, it gives the same file.
"""

from pathlib import Path

import onnx
import torch
from torch import nn

import digits_data

EPOCHS = 30
BATCH_SIZE = 32
LEARNING_RATE = 0.01


def stage(inputs: int, outputs: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel_size=3, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    model = nn.Sequential(*stage(1, 16), *stage(16, 32), nn.Flatten(), nn.Linear(32 * 2 * 2, 10))
    optimizer = torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)

    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
        schedule.step()
    return model.eval()


def export(model: nn.Module, example: torch.Tensor, path: Path) -> None:
    program = torch.onnx.export(
        model,
        (example,),
        input_names=["images"],
        output_names=["logits"],
        dynamic_shapes=({0: torch.export.Dim("batch")},),
        verbose=False,
    )

    # The exporter's notes hold stack traces, and so the paths of whoever ran it.
    proto = program.model_proto
    for part in (proto.graph, *proto.graph.node):
        part.ClearField("metadata_props")
    onnx.save(proto, path)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    images, labels, held_out = map(torch.from_numpy, digits_data.load())

    model = train(images[~held_out], labels[~held_out])
    right = model(images[held_out]).argmax(dim=1) == labels[held_out]
    print(f"{int(right.sum())} of {len(right)} held-out images are right")

    export(model, images[:2], Path(__file__).with_name("digits.onnx"))


if __name__ == "__main__":
    main()
