"""A classifier's labels, and how its logits become scores, as in transformers' pipelines."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

import numpy as np
from numpy.typing import NDArray

from leat import _options
from leat._configs import Config
from leat._errors import InvalidArgumentError, MalformedError, UnsupportedError
from leat._job import Computed, Decoder, Field, Results
from leat._model import Model

Activation = Literal["softmax", "sigmoid", "none"]

_PHRASES = {"softmax": "a softmax", "sigmoid": "a sigmoid", "none": "the logits as scores"}
_PROBLEMS: dict[str, Activation | None] = {
    "regression": "none",
    "multi_label_classification": "sigmoid",
    "single_label_classification": None,
}

# transformers saves no labels for a head that has as many as this, with no names of their own.
_USUAL_COUNT = 2
_MOST_COUNT = 1 << 20


class Label(TypedDict):
    label: str
    score: float


def label_names(config: Config) -> tuple[str, ...]:
    named = config.get("id2label", dict)
    if named is None:
        count = config.length("num_labels") or _USUAL_COUNT
        if count > _MOST_COUNT:
            raise config.refuse(f"num_labels = {count}")
        return tuple(f"LABEL_{i}" for i in range(count))

    names = [named.get(str(i)) for i in range(max(len(named), 1))]
    for number, name in enumerate(names):
        if type(name) not in (str, int) or not _is_text(str(name)):
            raise MalformedError(f"{config.place} has no text for class {number} in id2label")
    return tuple(map(str, names))


def _is_text(name: str) -> bool:
    return "\0" not in name and name.encode(errors="replace").decode() == name


def check_head(model: Model, name: str, axes: Sequence[str], label_count: int) -> None:
    """Refuses a model whose first output is not a score for each label, after those axes."""
    port = model.outputs[0]
    shape = port.shape or ()
    if port.name == "last_hidden_state" or "logits_per" in port.name:
        raise UnsupportedError(
            f'{name} has no head that gives labels: its first output is "{port.name}"; '
            "expected a model that was fine-tuned to classify, or embed with this one"
        )
    if len(shape) != len(axes) + 1:
        verbs = {
            2: "; it labels whole records, so classify with it",
            3: "; it labels tokens, so tag with it",
        }
        raise UnsupportedError(
            f'output "{port.name}" of {name} has the shape [{", ".join(map(str, shape))}]; '
            f"expected [{', '.join(axes)}, labels]{verbs.get(len(shape), '')}"
        )
    if shape[-1] != label_count:
        raise MalformedError(
            f'output "{port.name}" of {name} has {shape[-1]} classes, '
            f"and its config.json has {label_count} labels"
        )


def scores_of(parts: Sequence[bytes], model: Model) -> NDArray[np.float32]:
    """The rows of the first output, from its bytes. The model has passed `check_head`."""
    port = model.outputs[0]
    scores = np.frombuffer(b"".join(parts), port.dtype).astype(np.float32, copy=False)
    return scores.reshape(-1, int((port.shape or ())[-1] or 0))


def labels_identity(names: Sequence[str]) -> str:
    return f"labels {zlib.crc32(json.dumps(names).encode()):08x}"


@dataclass(frozen=True)
class Ranking:
    """How a record's scores become its best labels."""

    names: tuple[str, ...]
    activation: Activation
    top_k: int | None  # None gives the best alone, and not in a list
    origin: str  # of the activation

    @classmethod
    def of(cls, config: Config, activation: Activation | None, top_k: int | None) -> "Ranking":
        names = label_names(config)
        top_k = _count_of(top_k, names)
        if activation is not None:
            if activation not in get_args(Activation):
                raise InvalidArgumentError(
                    f'activation is {activation!r}; expected "softmax", "sigmoid" or "none"'
                )
            return cls(names, activation, top_k, "as given")

        config.require("problem_type", *_PROBLEMS)
        stated = _PROBLEMS.get(config.values.get("problem_type", ""))
        return cls(
            names, stated or ("sigmoid" if len(names) == 1 else "softmax"), top_k, config.file
        )

    @property
    def steps(self) -> dict[str, bool]:
        """For `leat.load`."""
        return {name: self.activation == name for name in ("softmax", "sigmoid")}

    @property
    def identity(self) -> str:
        return f"{labels_identity(self.names)}, top {self.top_k}"

    def __str__(self) -> str:
        count = f"{len(self.names)} label{'s' * (len(self.names) != 1)}"
        return f"{count} with {_PHRASES[self.activation]} ({self.origin})"

    def labels(self, scores: NDArray[Any], top_k: int | None) -> Label | list[Label]:
        """Of one record. A count that is given prevails over its own."""
        top_k = _count_of(top_k, self.names) or self.top_k
        [best] = _best(scores[np.newaxis], top_k or 1).tolist()
        labels = [Label(label=self.names[i], score=float(scores[i])) for i in best]
        return labels if top_k else labels[0]

    def decoder(self, model: Model) -> Decoder:
        count = self.top_k or 1

        def decode(records: Sequence[Computed]) -> list[Results | bytes]:
            scores = scores_of([parts[0] for _, parts in records], model)
            best = _best(scores, count)
            offsets = np.arange(len(records) + 1, dtype=np.int64) * count
            return [(best, np.take_along_axis(scores, best, 1), offsets)]

        fields = Field.of_labels("label", self.names), Field(b"score", holds_floats=True)
        return Decoder(fields, self.top_k or 0, None, decode)


def _count_of(top_k: int | None, names: Sequence[str]) -> int | None:
    return min(_options.optional_count(top_k, "top_k"), len(names)) or None


def _best(scores: NDArray[Any], count: int) -> NDArray[np.int64]:
    """Of equal scores, the earlier class comes first."""
    if count == 1:
        return np.asarray(scores.argmax(axis=1, keepdims=True), np.int64)
    return np.ascontiguousarray(np.argsort(-scores, axis=1, kind="stable")[:, :count], np.int64)
