"""From the flags of `leat embed`, `rerank`, `classify` and `tag` to a model and its encoder."""

import glob
import inspect
import os
from collections.abc import Iterator, Sequence
from typing import Any

from leat import _options, image, text
from leat._errors import InvalidArgumentError
from leat._found import Found
from leat._job import Encoder
from leat._task import Task
from leat.image._pictures import SUFFIXES
from leat.text._settings import has_two_towers

_OF_TEXTS: dict[str, type[Task]] = {
    "embed": text.Embedder,
    "rerank": text.Reranker,
    "classify": text.Classifier,
    "tag": text.Tagger,
}
_OF_IMAGES: dict[str, type[Task]] = {"embed": image.Embedder, "classify": image.Classifier}

_LONGEST_PATH = 4096


def load(
    verb: str, model: str, inputs: Sequence[str], flags: dict[str, Any]
) -> tuple[Task, Encoder]:
    """`flags` has the values of those that are given, by the names of their arguments."""
    found = Found(model, flags.pop("onnx", None), flags.pop("revision", None))
    column, query, query_column = (flags.pop(n, None) for n in ("column", "query", "query_column"))
    takes_images = _takes_images(found, verb, flags.pop("images", None), inputs, column)
    kind = (_OF_IMAGES if takes_images else _OF_TEXTS).get(verb)
    if kind is None:
        raise InvalidArgumentError(f"{model} is a model of images; {verb} takes one of texts")

    if "pooling" in flags:
        flags["pooling"] = _options.POOLINGS[flags["pooling"]]
    for activation in ("softmax", "sigmoid") if verb == "classify" else ():
        if flags.pop(activation, None):
            flags["activation"] = activation
    if unknown := flags.keys() - inspect.signature(kind.__init__).parameters.keys():
        raise InvalidArgumentError(
            f'{model} is given pictures, which have no use for the option "{min(unknown)}"'
        )

    task = kind(found, **flags)
    if isinstance(task, text.Reranker):
        return task, task._pair_encoder(query, query_column, column)
    return task, task._encoder(column)


def _takes_images(
    found: Found, verb: str, given: bool | None, inputs: Sequence[str], column: str | None
) -> bool:
    configs = found.configs
    if not has_two_towers(configs):
        has_pixels = "num_channels" in configs["config.json"].values
        takes_images = has_pixels or configs.has("preprocessor_config.json")
        if given not in (None, takes_images):
            kind = "images" if takes_images else "texts"
            raise InvalidArgumentError(f"{found.name} is a model of {kind} alone")
        return takes_images

    if verb != "embed":
        raise InvalidArgumentError(f"{found.name} has no head that gives labels; embed with it")
    if given is not None:
        return given
    if column is None and any(path.lower().endswith(SUFFIXES) for path in _files(inputs)):
        return True
    if column in ("text", "image") or (column is None and not any(map(_lists_pictures, inputs))):
        return column == "image"
    raise InvalidArgumentError(  # a path would be embedded as a text without complaint
        f"the input could have texts or pictures, and {found.name} embeds both; "
        'give the option "texts" or the option "images"'
    )


def _lists_pictures(path: str) -> bool:
    """Whether it may, going by its first line. What comes through a pipe cannot be seen ahead."""
    if not os.path.isfile(path):
        return path == "-"
    with open(path, errors="replace") as file:
        return file.readline(_LONGEST_PATH).strip().lower().endswith(SUFFIXES)


def _files(inputs: Sequence[str]) -> Iterator[str]:
    for argument in inputs:
        matches = [argument] if os.path.exists(argument) else glob.iglob(argument, recursive=True)
        for path in matches:
            yield path
            yield from (name for _, _, names in os.walk(path) for name in names)
