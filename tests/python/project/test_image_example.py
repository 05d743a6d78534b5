"""examples/images/classify.py, with a model that says which of red, green and blue is strongest."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import ExifTags, Image

import classify
from harness import graph_model, node

SIZE = (16, 8)
RED, GREEN, BLUE, GREY, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (128,) * 3, (255,) * 3


def plain(colour, mode="RGB"):
    return Image.new("RGB", (40, 30), colour).convert(mode)


@pytest.mark.parametrize(
    ("name", "image", "options", "colour"),
    [
        ("grey.jpg", plain(GREY, "L"), {}, GREY),
        ("deep.png", Image.fromarray(np.full((30, 40), 0x8080, np.uint16)), {}, GREY),
        ("bits.png", plain(WHITE, "1"), {}, WHITE),
        ("palette.png", plain(GREEN, "P"), {}, GREEN),
        ("clear-palette.png", Image.new("P", (40, 30)), {"transparency": 0}, WHITE),
        ("alpha.png", Image.new("RGBA", (40, 30), (0, 0, 0, 127)), {}, GREY),
        ("grey-alpha.png", Image.new("LA", (40, 30), (0, 0)), {}, WHITE),
        ("print.jpg", plain(BLUE, "CMYK"), {}, BLUE),
    ],
)
def test_every_mode_becomes_rgb(tmp_path, name, image, options, colour):
    image.save(tmp_path / name, **options)
    pixels = classify.read_picture(tmp_path / name, SIZE)
    np.testing.assert_allclose(pixels, np.full((8, 16, 3), colour), atol=1)  # JPEG rounds


def test_a_photo_is_turned_upright(tmp_path):
    sideways = plain(RED)
    sideways.paste(BLUE, (20, 0, 40, 30))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # its left edge is the top
    sideways.save(tmp_path / "photo.jpg", exif=exif)
    strongest = classify.read_picture(tmp_path / "photo.jpg", SIZE).argmax(axis=2)
    assert (strongest[0] == 0).all() and (strongest[-1] == 2).all()


def test_a_folder_with_unreadable_files(folder):
    nodes = [node("GlobalAveragePool", "x", "means"), node("Flatten", "means", "logits")]
    pixels = {"x": np.zeros((2, 3, 8, 16), np.float32)}
    onnx.save(graph_model(nodes, pixels, ["logits"], guise="batch"), "model.onnx")
    Path("labels.txt").write_text("red\ngreen\nblue\n")

    Path("in/more.png").mkdir(parents=True)
    good = {"in/a, b.JPG": RED, "in/c.jpeg": BLUE, "in/more.png/e.PNG": GREEN}
    for name, colour in good.items():
        plain(colour).save(name)
    for name in ["in/b-cut.jpg", "in/d-cut.png"]:
        Image.effect_noise((200, 200), 50).save(name)
        Path(name).write_bytes(Path(name).read_bytes()[:5000])
    Path("in/empty.png").touch()
    Path("in/notes.txt").touch()

    command = [sys.executable, classify.__file__, "model.onnx", "in", "--labels", "labels.txt"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert process.returncode == 3, process.stderr
    unreadable = [line.partition(": cannot be read")[0] for line in process.stderr.splitlines()]
    assert unreadable == ["in/b-cut.jpg", "in/d-cut.png", "in/empty.png"]

    names, classes, probabilities = zip(*csv.reader(process.stdout.splitlines()[1:]), strict=True)
    assert (names, classes) == (tuple(good), ("red", "blue", "green"))
    powers = np.exp((np.array(GREEN) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    assert float(probabilities[2]) == pytest.approx(powers[1] / powers.sum(), abs=1e-4)
