"""What a model's preprocessor_config.json asks for, as transformers' image processors read it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from leat._configs import Config, Configs
from leat._errors import MalformedError, NotFoundError
from leat.image._decoding import Picture, pillow
from leat.image._resizing import BICUBIC, BILINEAR, FILTER_NAMES, Pixels, Size, resize_and_crop

Channels = tuple[float, float, float]

_FILE = "preprocessor_config.json"
_CLASS_NAME = re.compile(r"(\w+?)(?:FeatureExtractor|ImageProcessor)(?:Fast|Pil)?")

_LONGEST_SIDE = 4096

# Scales and deviations within these keep the model's input well inside float32.
_LEAST_FACTOR, _MOST_FACTOR = 1e-9, 1e9

# From this size on, ConvNext squeezes the whole picture into a square.
_CONVNEXT_UNCROPPED = 384

_COMMON_DEFAULTS = {
    "do_resize": True,
    "default_to_square": True,
    "resample": BICUBIC,
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": 0.5,
    "image_std": 0.5,
}
_CLIP_DEFAULTS = {
    "size": {"shortest_edge": 224},
    "default_to_square": False,
    "do_center_crop": True,
    "crop_size": 224,
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
}

# By the beginning of the processor's class name.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "Beit": {"size": [224, 224], "crop_size": 224},
    "Bit": _CLIP_DEFAULTS,
    "CLIP": _CLIP_DEFAULTS,
    "ConvNext": {"size": {"shortest_edge": 384}, "default_to_square": False, "crop_pct": 0.875},
    "DeiT": {"size": [256, 256], "do_center_crop": True, "crop_size": 224},
    "ViT": {"size": [224, 224], "resample": BILINEAR},
}

# The models that have each processor, where their files name none.
_MODEL_TYPES = {
    "Beit": ("beit", "data2vec-vision"),
    "Bit": ("bit", "dinov2", "focalnet", "hiera"),
    "CLIP": ("clip",),
    "ConvNext": ("convnext", "convnextv2", "cvt", "regnet", "resnet"),
    "DeiT": ("deit",),
    "ViT": ("dinat", "ijepa", "swiftformer", "swin", "swinv2", "vit", "vit_mae", "vit_msn"),
}

# The other settings that these processors know, with the values that change nothing.
_NOT_FOLLOWED: dict[str, tuple[Any, ...]] = {
    "auto_map": ({},),
    "data_format": ("channels_first",),
    "do_pad": (False,),
    "input_data_format": ("channels_last",),
    "use_square_size": (False,),
}


@dataclass(frozen=True)
class Preprocessing:
    """The model's input is `(prepare(picture) / 255 - mean) / deviation`."""

    size: Size | int | None  # to resize to: both sides, or the shorter one
    resample: int  # Pillow's number for the filter
    crop: Size | None
    mean: Channels
    deviation: Channels
    origin: str  # the file that says so

    @classmethod
    def of(cls, configs: Configs) -> "Preprocessing":
        pillow()  # if it is missing, say so before the first record
        stated = _find_config(configs)
        family = _family(stated, configs["config.json"])
        for key, harmless in _NOT_FOLLOWED.items():
            stated.require(key, *harmless)

        # A null does not stand for the default: it turns its step off.
        values = _COMMON_DEFAULTS | _DEFAULTS[family] | stated.values
        config = Config(values, stated.place, stated.file)

        crop = _crop(config) if config.get("do_center_crop", bool) else None
        if not config.get("do_resize", bool):
            return cls(None, BILINEAR, crop, *_normalization(config), config.file)

        size = _size(config, "size", is_square=config.get("default_to_square", bool))
        if family == "ConvNext":
            size, crop = _convnext_sizes(config, size, crop)
        return cls(size, _resample(config), crop, *_normalization(config), config.file)

    @property
    def shape(self) -> tuple[int, int, int] | None:
        """That of all that `prepare` gives, or None if it depends on the picture."""
        size = self.crop or self.size
        return (size.height, size.width, 3) if isinstance(size, Size) else None

    def prepare(self, picture: Picture) -> Pixels:
        """An RGB picture resized and cropped: [height, width, 3], contiguous, only to be read."""
        size = self.size or Size(*picture.size)
        if isinstance(size, int):
            shorter = min(picture.size)
            size = Size(size * picture.width // shorter, size * picture.height // shorter)
        return resize_and_crop(picture, size, self.resample, self.crop or size)

    def __str__(self) -> str:
        resized = "resized" if isinstance(self.size, Size) else "shorter side"
        how = f"{resized} to {self.size} ({FILTER_NAMES[self.resample]})"
        centre = f", centre {self.crop}" if self.crop else ""
        return f"{how if self.size else 'not resized'}{centre} ({self.origin})"


def _find_config(configs: Configs) -> Config:
    processor = configs["processor_config.json"]
    if processor.get("image_processor", dict) is not None:
        return processor.part("image_processor")
    if not configs.has(_FILE):
        raise NotFoundError(
            f"{configs.repository.name} has no {_FILE}, which says how to prepare its pictures"
        )
    return configs[_FILE]


def _family(config: Config, model: Config) -> str:
    """The key of the processor in _DEFAULTS."""
    for source, key in (
        (config, "image_processor_type"),
        (config, "feature_extractor_type"),
        (model, "image_processor_type"),
    ):
        if name := source.get(key, str):
            match = _CLASS_NAME.fullmatch(name)
            if match is None or match[1] not in _DEFAULTS:
                advice = f"; it follows those of {', '.join(_DEFAULTS)}"
                raise source.refuse(f"the image processor {name!r:.80}", advice)
            return match[1]

    model_type = model.get("model_type", str)
    for family, model_types in _MODEL_TYPES.items():
        if model_type in model_types:
            return family
    raise config.refuse(
        f"the image processor of model_type = {json.dumps(model_type):.80}",
        "; name one in image_processor_type",
    )


def _size(config: Config, key: str, is_square: bool) -> Size | int:
    def side(length: Any) -> int:
        if type(length) is not int or not 1 <= length <= _LONGEST_SIDE:
            raise _wrong(config, key, f"whole numbers of pixels from 1 to {_LONGEST_SIDE}")
        return length

    value = config.values.get(key)
    if isinstance(value, list) and len(value) == 2:
        return Size(height=side(value[0]), width=side(value[1]))
    if not isinstance(value, dict):
        return Size(side(value), side(value)) if is_square else side(value)

    sides = {name: length for name, length in value.items() if length is not None}
    if sides.keys() == {"height", "width"}:
        return Size(side(sides["width"]), side(sides["height"]))
    if sides.keys() == {"shortest_edge"}:
        return side(sides["shortest_edge"])
    raise config.refuse(f"{key} = {json.dumps(value):.80}")


def _crop(config: Config) -> Size:
    crop = _size(config, "crop_size", is_square=True)
    if not isinstance(crop, Size):
        raise _wrong(config, "crop_size", "a height and a width")
    return crop


def _convnext_sizes(
    config: Config, side: Size | int, crop: Size | None
) -> tuple[Size | int, Size | None]:
    """Its size is that of the result, which is the share crop_pct of the shorter side."""
    if isinstance(side, Size):
        raise _wrong(config, "size", "a shortest_edge")
    square = Size(side, side)
    if side >= _CONVNEXT_UNCROPPED:
        return square, crop
    if crop not in (None, square):
        raise config.refuse("a crop_size after the crop of crop_pct")
    return int(side / _number(config, "crop_pct", side / _LONGEST_SIDE, side)), square


def _resample(config: Config) -> int:
    resample = config.values["resample"]
    if type(resample) is not int or not 0 <= resample < len(FILTER_NAMES):
        raise config.refuse(f"resample = {json.dumps(resample):.80}")
    return resample


def _normalization(config: Config) -> tuple[Channels, Channels]:
    """The mean and deviation of levels from 0 to 1."""
    white = 255.0
    if config.get("do_rescale", bool):
        white *= _number(config, "rescale_factor", _LEAST_FACTOR, _MOST_FACTOR)
    if not config.get("do_normalize", bool):
        return (0.0,) * 3, (1 / white,) * 3
    return (
        _channels(config, "image_mean", -_MOST_FACTOR, white),
        _channels(config, "image_std", _LEAST_FACTOR, white),
    )


def _channels(config: Config, key: str, least: float, white: float) -> Channels:
    value = config.values[key]
    numbers = value if isinstance(value, list) else [value] * 3
    if len(numbers) != 3 or not all(_is_within(x, least, _MOST_FACTOR) for x in numbers):
        raise _wrong(config, key, f"one number or three, from {least:g} to {_MOST_FACTOR:g}")
    red, green, blue = numbers
    return red / white, green / white, blue / white


def _number(config: Config, key: str, least: float, most: float) -> float:
    if not _is_within(config.values[key], least, most):
        raise _wrong(config, key, f"a number from {least:g} to {most:g}")
    return float(config.values[key])


def _is_within(value: Any, least: float, most: float) -> bool:
    return type(value) in (int, float) and least <= value <= most


def _wrong(config: Config, key: str, expected: str) -> MalformedError:
    value = json.dumps(config.values.get(key))
    return MalformedError(f"{config.place} has {value:.80} for {key}; expected {expected}")
