"""Reading pictures and preparing them for a model, beside plain uses of Pillow."""

import io
import json
import os
import struct
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

import leat
from leat._configs import Configs
from leat._hub import Repository
from leat.image._pictures import SUFFIXES, read_picture
from leat.image._preprocessing import Preprocessing
from leat.image._resizing import Size, resize_and_crop
from pictures import claiming, encode, every_kind, noise, photo

pytestmark = pytest.mark.filterwarnings("error")

FILES = every_kind()


def plainly(data):
    with warnings.catch_warnings(action="ignore"):
        return ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")


def assert_same(picture, expected):
    np.testing.assert_array_equal(np.asarray(picture), np.asarray(expected), strict=True)


def refusal(kind, source):
    with pytest.raises(kind) as caught:
        read_picture(source)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.fixture(params=[False, True], ids=["strict", "lenient"])
def any_host(request, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", request.param)


@pytest.mark.parametrize("name", FILES)
def test_every_kind_from_every_source(name, tmp_path, any_host):
    data, path = FILES[name], tmp_path / name
    path.write_bytes(data)
    assert path.suffix in SUFFIXES
    opened = Image.open(io.BytesIO(data))

    for source in (path, str(path), data, bytearray(data), memoryview(data), opened):
        picture = read_picture(source)
        assert picture.mode == "RGB"
        assert_same(picture, plainly(data))
        assert_same(read_picture(picture), picture)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_a_camera_held_on_its_side(format):
    upright = photo()
    stored = Image.fromarray(np.rot90(np.asarray(upright)))
    assert_same(read_picture(encode(stored, format, orientation=6)), upright)


@pytest.mark.parametrize("name", ["turned-6.jpg", "palette-alpha.png", "keyed.gif"])
def test_the_callers_image_stays_as_it_is(name):
    image, twin = (Image.open(io.BytesIO(FILES[name])) for _ in range(2))
    twin.load()
    read_picture(image)
    assert (image.mode, image.info, image.getexif()) == (twin.mode, twin.info, twin.getexif())
    assert_same(image, twin)


def test_threads_may_share_an_image_that_is_not_yet_decoded():
    data = encode(photo(900, 700), "PNG")
    expected = plainly(data)
    with ThreadPoolExecutor(8) as pool:
        for _ in range(5):
            for picture in pool.map(read_picture, [Image.open(io.BytesIO(data))] * 8):
                assert_same(picture, expected)


def test_arrays():
    colour = np.asarray(photo())
    grey = colour[..., :1]
    assert_same(read_picture(colour), colour)
    assert_same(read_picture(colour[::2, ::-1, ::-1]), colour[::2, ::-1, ::-1])
    assert_same(read_picture(np.dstack([colour, grey])), colour)
    assert_same(read_picture(grey), grey.repeat(3, axis=2))
    assert_same(read_picture(grey[..., 0]), grey.repeat(3, axis=2))


@pytest.mark.parametrize(
    "shape, dtype, words",
    [
        ((4, 5, 3), "float32", "float32 [4, 5, 3]"),
        ((3, 8, 9), "uint8", "uint8 [3, 8, 9]"),
        ((7,), "uint8", "uint8 [7]"),
        ((0, 5, 3), "uint8", "empty"),
    ],
)
def test_wrong_arrays(shape, dtype, words):
    assert words in refusal(leat.InvalidArgumentError, np.zeros(shape, dtype))


def test_other_objects():
    assert "not NoneType" in refusal(leat.ArgumentTypeError, None)


LEVELS = np.arange(1 << 16, dtype=np.uint16).reshape(256, 256)
DEEP = Image.fromarray(LEVELS)


@pytest.mark.parametrize(
    "source",
    [
        DEEP,
        Image.fromarray(LEVELS.astype(">u2")),
        encode(DEEP, "PNG"),
        encode(DEEP, "TIFF"),
        b"P5 256 256 65535\n" + LEVELS.astype(">u2").tobytes(),
    ],
    ids=["little", "big", "png", "tiff", "pgm"],
)
def test_sixteen_bits_are_scaled(source):
    assert_same(read_picture(source), np.dstack([np.rint(LEVELS / 257).astype(np.uint8)] * 3))


def retagged(tiff, tag, old, new):
    entry = struct.pack("<HHIH", tag, 3, 1, old)
    assert tiff.count(entry) == 1
    return tiff.replace(entry, struct.pack("<HHIH", tag, 3, 1, new))


def test_a_tiff_says_which_level_is_white():
    full = encode(Image.fromarray(np.full((2, 2), 0xFFFF, np.uint16)), "TIFF")
    assert read_picture(retagged(full, 258, 16, 12)).getpixel((0, 0)) == (255, 255, 255)
    assert read_picture(retagged(full, 262, 1, 0)).getpixel((0, 0)) == (0, 0, 0)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_levels_of_unknown_range_are_refused(dtype):
    grey = Image.fromarray(LEVELS.astype(dtype))
    for source in (grey, encode(grey, "TIFF")):
        assert "range is not known" in refusal(leat.UnsupportedError, source)


@pytest.mark.parametrize("name", FILES)
def test_truncated_files(name, any_host):
    for length in (20, len(FILES[name]) // 3):
        assert "damaged or truncated" in refusal(leat.MalformedError, FILES[name][:length])


@pytest.mark.parametrize("name, marker", [("colour.jpg", b"\xff\xc4"), ("colour.png", b"IDAT")])
def test_damage_that_only_the_decoder_sees(name, marker, any_host):
    data = bytearray(FILES[name])
    start = data.index(marker) + 5
    data[start : start + 16] = b"\xff" * 16
    assert "damaged or truncated" in refusal(leat.MalformedError, data)


@pytest.mark.parametrize(
    "data, kind, words",
    [
        (b"", leat.MalformedError, "empty"),
        (b"<html>Not found</html>", leat.MalformedError, "not a picture"),
        (encode(photo(), "EPS"), leat.MalformedError, "not a picture"),
        (b"\0\0\0\x18ftypheic" + bytes(99), leat.UnsupportedError, "HEIC"),
        (claiming(10_000, 9_000), leat.UnsupportedError, "too large (10000 x 9000)"),
        (claiming(1 << 30, 1 << 30), leat.UnsupportedError, "too large"),
    ],
    ids=["empty", "html", "eps", "heic", "large", "huge"],
)
def test_a_bad_file_is_named(data, kind, words, folder):
    (folder / "bad.jpg").write_bytes(data)
    message = refusal(kind, "bad.jpg")
    assert message == f"bad.jpg: {refusal(kind, data)}"
    assert words in message


def test_the_limit_is_pillows_own(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 160 * 120)
    assert read_picture(FILES["plain.tif"]).size == (160, 120)
    for source in (encode(photo(161)), photo(161), np.asarray(photo(161))):
        assert "19,200 pixels" in refusal(leat.UnsupportedError, source)


def test_a_plugin_reads_heic(monkeypatch):
    def read(file, name):
        return Image.open(io.BytesIO(file.read()[12:]))

    monkeypatch.setitem(Image.OPEN, "HEIF", (read, lambda start: start[4:12] == b"ftypheic"))
    assert_same(read_picture(b"\0\0\0\x18ftypheic" + FILES["colour.png"]), photo())


def test_paths_that_are_not_files(folder):
    os.mkfifo("pipe.jpg")
    os.mkdir("folder.jpg")
    os.symlink("loop.jpg", "loop.jpg")
    assert refusal(leat.NotFoundError, "gone.jpg").startswith("gone.jpg: ")
    assert refusal(leat.NotFoundError, "two\nlines").startswith(r"'two\nlines': ")
    assert "not a regular file" in refusal(leat.FileError, "pipe.jpg")
    assert "not a regular file" in refusal(leat.FileError, "folder.jpg")
    assert "symbolic links" in refusal(leat.FileError, "loop.jpg")
    assert "not a path" in refusal(leat.InvalidArgumentError, "a\0b")


def test_neither_bytes_nor_a_url_names_a_file(folder):
    (folder / "a.jpg").write_bytes(FILES["colour.jpg"])
    assert "not a picture" in refusal(leat.MalformedError, b"a.jpg")
    assert "No such file" in refusal(leat.NotFoundError, (folder / "a.jpg").as_uri())


@pytest.fixture
def preprocessing(folder):
    def read(family=None, files=None, **settings):
        if family:
            settings["image_processor_type"] = f"{family}ImageProcessor"
        for name, values in {"preprocessor_config.json": settings, **(files or {})}.items():
            (folder / name).write_text(json.dumps(values))
        return Preprocessing.of(Configs(Repository(".")))

    return read


def test_without_pillow(preprocessing, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    for call in (lambda: read_picture(FILES["colour.jpg"]), lambda: preprocessing("ViT")):
        with pytest.raises(leat.UnsupportedError, match=r"^images need Pillow: .*leat\[image\]"):
            call()


@pytest.mark.parametrize(
    "family, settings, phrase",
    [
        ("ViT", {}, "resized to 224 x 224 (bilinear)"),
        ("ViT", {"size": [30, 40], "resample": 1}, "resized to 40 x 30 (Lanczos)"),
        ("ViT", {"do_resize": False}, "not resized"),
        ("Beit", {}, "resized to 224 x 224 (bicubic)"),
        ("DeiT", {}, "resized to 256 x 256 (bicubic), centre 224 x 224"),
        ("CLIP", {"size": 99, "crop_size": 90}, "shorter side to 99 (bicubic), centre 90 x 90"),
        ("Bit", {"do_center_crop": None}, "shorter side to 224 (bicubic)"),
        ("ConvNext", {"size": 224}, "shorter side to 256 (bicubic), centre 224 x 224"),
        ("ConvNext", {}, "resized to 384 x 384 (bicubic)"),
    ],
)
def test_what_the_user_is_told(preprocessing, family, settings, phrase):
    assert str(preprocessing(family, **settings)) == f"{phrase} (preprocessor_config.json)"


def test_where_the_class_is_named(preprocessing):
    expected = preprocessing("ConvNext")
    assert preprocessing(feature_extractor_type="ConvNextFeatureExtractor") == expected
    assert preprocessing(image_processor_type="ConvNextImageProcessorFast") == expected
    assert preprocessing(image_processor_type="ConvNextImageProcessorPil") == expected
    assert preprocessing(files={"config.json": {"model_type": "resnet"}}) == expected
    assert preprocessing("ViT") != expected


def test_the_newer_file_comes_first(preprocessing):
    part = {"image_processor": {"image_processor_type": "ViTImageProcessor", "size": 32}}
    found = preprocessing("CLIP", {"processor_config.json": part})
    assert str(found) == "resized to 32 x 32 (bilinear) (processor_config.json)"


def test_a_model_without_the_file(folder):
    with pytest.raises(leat.NotFoundError, match="has no preprocessor_config.json"):
        Preprocessing.of(Configs(Repository(".")))


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({}, lambda x: (x / 255 - 0.5) / 0.5),
        ({"do_normalize": False}, lambda x: x / 255),
        ({"do_rescale": False, "image_mean": [9, 8, 7]}, lambda x: (x - [9, 8, 7]) / 0.5),
        ({"rescale_factor": 0.25, "image_std": [1, 2, 3]}, lambda x: (x / 4 - 0.5) / [1, 2, 3]),
    ],
)
def test_mean_and_deviation(preprocessing, settings, expected):
    found, x = preprocessing("ViT", **settings), np.arange(256.0)[:, None].repeat(3, axis=1)
    np.testing.assert_allclose((x / 255 - found.mean) / found.deviation, expected(x), atol=1e-12)


@pytest.mark.parametrize(
    "family, settings, kind, words",
    [
        ("Siglip", {}, leat.UnsupportedError, "SiglipImageProcessor"),
        (None, {}, leat.UnsupportedError, "model_type = null"),
        ("ViT", {"do_pad": True}, leat.UnsupportedError, "do_pad = true"),
        ("ViT", {"auto_map": {"AutoImageProcessor": "a.B"}}, leat.UnsupportedError, "auto_map"),
        ("ViT", {"resample": "cubic"}, leat.UnsupportedError, "resample"),
        ("ViT", {"size": {"longest_edge": 9}}, leat.UnsupportedError, "longest_edge"),
        ("ViT", {"size": 10**9}, leat.MalformedError, "1000000000 for size"),
        ("ViT", {"size": True}, leat.MalformedError, "true for size"),
        ("ViT", {"size": [1, 2, 3]}, leat.MalformedError, "for size"),
        ("ViT", {"do_resize": "no"}, leat.MalformedError, "for do_resize"),
        ("ViT", {"do_center_crop": True}, leat.MalformedError, "null for crop_size"),
        ("ViT", {"image_std": [1, 0, 1]}, leat.MalformedError, "for image_std"),
        ("ViT", {"image_mean": [0.5]}, leat.MalformedError, "for image_mean"),
        ("ViT", {"rescale_factor": float("nan")}, leat.MalformedError, "NaN for rescale_factor"),
        ("CLIP", {"crop_size": {"shortest_edge": 9}}, leat.MalformedError, "for crop_size"),
        ("ConvNext", {"size": 224, "crop_pct": 0}, leat.MalformedError, "0 for crop_pct"),
        ("ConvNext", {"size": [9, 9]}, leat.MalformedError, "shortest_edge"),
        (
            "ConvNext",
            {"size": 224, "do_center_crop": True, "crop_size": 200},
            leat.UnsupportedError,
            "crop_size",
        ),
    ],
)
def test_settings_that_are_refused(preprocessing, family, settings, kind, words):
    with pytest.raises(kind, match=f"preprocessor_config.json .*{words}"):
        preprocessing(family, **settings)


def test_prepare(preprocessing):
    found, picture = preprocessing("CLIP", size=40, crop_size=[45, 30]), noise(101, 70)
    expected = np.pad(np.asarray(picture.resize((57, 40)))[:, 13:43], [(3, 2), (0, 0), (0, 0)])
    pixels = found.prepare(picture)
    assert_same(pixels, expected)
    assert pixels.flags.c_contiguous
    assert found.shape == pixels.shape
    assert preprocessing("CLIP", do_center_crop=False).shape is None


@pytest.mark.parametrize("resample", [Image.BILINEAR, Image.BICUBIC])
def test_a_part_of_an_enlarged_picture_has_pillows_pixels(resample, monkeypatch):
    random = np.random.default_rng(resample)
    for seed in range(200):
        short, long, side = map(int, random.integers([1, 2000, 12], [13, 3000, 40]))
        order = slice(None, None, random.choice([1, -1]))
        picture = noise(*(short, long)[order], seed)
        size = Size(*(side, side * long // short)[order])
        crop = Size(*map(int, random.integers(1, 45, 2)))

        left, top = (size.width - crop.width) // 2, (size.height - crop.height) // 2
        box = left, top, left + crop.width, top + crop.height
        expected = picture.resize(size, resample).crop(box)
        monkeypatch.setattr(picture, "resize", None)
        pixels = resize_and_crop(picture, size, resample, crop)
        assert_same(pixels, expected)
        assert pixels.flags.c_contiguous


@pytest.mark.parametrize("size", [(1, 50_000), (50_000, 1)])
def test_extreme_proportions(preprocessing, size):
    found, picture = preprocessing("CLIP"), noise(*size)
    tracemalloc.start()
    pixels = found.prepare(picture)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10 << 20

    # At a whole scale, the centre is that of the eight pixels around it.
    box = (0, 24_996, 1, 25_004) if size[0] == 1 else (24_996, 0, 25_004, 1)
    assert_same(pixels, found.prepare(picture.crop(box)))

    for settings in ({"do_center_crop": False}, {"resample": 1}):
        with pytest.raises(leat.UnsupportedError, match="too large to resize"):
            preprocessing("CLIP", **settings).prepare(picture)
