"""Pictures beside transformers' `load_image` and its image processors that use Pillow."""

import json
import os

import numpy as np
import pytest
from transformers import AutoImageProcessor
from transformers.image_utils import load_image

from leat._configs import Configs
from leat._hub import Repository
from leat.image._pictures import read_picture
from leat.image._preprocessing import _MODEL_TYPES, Preprocessing
from pictures import every_kind, noise

FILES = every_kind()
SIZES = [(500, 375), (333, 501), (224, 224), (256, 300), (31, 17), (1, 1), (3, 200), (1501, 19)]
PICTURES = [noise(*size) for size in SIZES]

SETTINGS = [
    {},
    {"size": 97},
    {"size": 383},
    {"size": 384},
    {"size": {"shortest_edge": 61}, "crop_pct": 0.9, "resample": 2},
    {"size": 50, "crop_pct": 1.3},
    *({"size": 45, "resample": resample} for resample in range(6)),
    {"do_resize": False},
    {"do_resize": False, "do_center_crop": True, "crop_size": [301, 40]},
    {"size": 400, "do_center_crop": True, "crop_size": {"height": 411, "width": 100}},
    {"size": 64, "do_center_crop": True, "crop_size": 64},
    {"size": 64, "do_center_crop": False},
    {"size": 64, "do_center_crop": None, "do_normalize": None, "do_rescale": None},
    {"size": 64, "default_to_square": False},
    {"size": 64, "do_normalize": False, "rescale_factor": 1 / 127.5},
    {"size": 64, "do_rescale": False, "image_mean": [120, 110, 100], "image_std": 60},
    {"size": 64, "do_convert_rgb": True, "input_data_format": "channels_last"},
    {"size": 64, "do_flip_channel_order": True, "reduce_labels": True},
]
BOTH_SIDES = [
    {"size": [40, 70]},
    {"size": {"height": 300, "width": 90}},
    {"size": 64, "default_to_square": True},
]


def write(folder, name, values):
    (folder / name).write_text(json.dumps(values))


def check(model):
    ours = Preprocessing.of(Configs(Repository(str(model))))
    theirs = AutoImageProcessor.from_pretrained(model, backend="pil")
    for picture in PICTURES:
        pixels = ours.prepare(picture).transpose(2, 0, 1)
        [levels] = theirs(picture, do_rescale=False, do_normalize=False).pixel_values
        np.testing.assert_array_equal(pixels, levels, strict=True)

        [expected] = theirs(picture).pixel_values
        values = (pixels.T / 255 - ours.mean) / ours.deviation
        np.testing.assert_allclose(values.T, expected, rtol=0, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("name", FILES)
def test_reading(name, tmp_path):
    path = tmp_path / name
    path.write_bytes(FILES[name])
    np.testing.assert_array_equal(read_picture(path), load_image(str(path)), strict=True)


@pytest.mark.parametrize(
    "family, settings",
    [
        (family, settings)
        for family in _MODEL_TYPES
        for settings in SETTINGS + BOTH_SIDES * (family != "ConvNext")
    ],
    ids=str,
)
def test_settings(family, settings, tmp_path):
    named = {"image_processor_type": f"{family}ImageProcessor"}
    write(tmp_path, "preprocessor_config.json", named | settings)
    check(tmp_path)


@pytest.mark.parametrize("family", _MODEL_TYPES)
def test_old_and_new_files(family, tmp_path):
    old = {"feature_extractor_type": f"{family}FeatureExtractor", "size": 80, "crop_size": 72}
    write(tmp_path, "preprocessor_config.json", old)
    check(tmp_path)

    AutoImageProcessor.from_pretrained(tmp_path).save_pretrained(tmp_path)
    check(tmp_path)

    part = {"image_processor_type": f"{family}ImageProcessorFast", "size": 33}
    write(tmp_path, "processor_config.json", {"image_processor": part})
    check(tmp_path)


@pytest.mark.parametrize("model_type", sum(_MODEL_TYPES.values(), ()))
def test_a_processor_known_by_its_model(model_type, tmp_path):
    write(tmp_path, "config.json", {"model_type": model_type})
    write(tmp_path, "preprocessor_config.json", {"size": 80})
    check(tmp_path)


@pytest.mark.parametrize(
    "name", ["microsoft/resnet-50", "google/vit-base-patch16-224", "facebook/dinov2-small"]
)
def test_published_models(name):
    try:
        AutoImageProcessor.from_pretrained(name)
    except OSError as error:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{name} cannot be had from the Hugging Face hub: {error}")
    check(name)
