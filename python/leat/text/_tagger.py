"""From texts to the entities in them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from leat import _options
from leat._errors import UnsupportedError, message_for
from leat._found import Found, Source
from leat._job import (
    Computed,
    Decoder,
    Encoder,
    Field,
    JobSummary,
    Joined,
    Record,
    Results,
)
from leat._labels import check_head, label_names, labels_identity, scores_of
from leat._task import Inputs, JobOptions
from leat.text._entities import Entities, Scheme, without_overlaps
from leat.text._models import TextModel, singles
from leat.text._settings import classifier_settings
from leat.text._tokens import Texts
from leat.text._windows import Windows


class Entity(TypedDict):
    start: int
    end: int
    label: str
    score: float


class Tagger(TextModel):
    """Finds the entities in each text, such as its people and places, among the model's `labels`.

    An entity is {"start": ..., "end": ..., "label": ..., "score": ...}, and its words are
    `text[start:end]`. A text of more than `max_length` tokens is covered in windows that share
    `stride` tokens, by default a quarter. The other arguments are as for `Embedder`.
    """

    labels: tuple[str, ...]

    _RESULTS = ("entities",)
    _CUTS = False

    def __init__(
        self,
        model: Source,
        *,
        onnx: Source | None = None,
        revision: str | None = None,
        max_length: int | None = None,
        stride: int | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        precision: str = "f32",
    ) -> None:
        found = Found.of(model, onnx, revision)
        self._classes = label_names(found.configs["config.json"])
        self._scheme = Scheme(self._classes)
        self.labels = self._scheme.names

        settings = classifier_settings(found.configs, max_length)
        origins = {"max_length": settings.origins["max_length"]}  # no side is cut
        self._load(
            found,
            replace(settings, truncate_left=False, origins=origins),
            threads=threads,
            memory=memory,
            precision=precision,
            softmax=True,
        )
        check_head(self.model, self._name, ["batch", "length"], len(self._classes))
        self._windows = Windows(self._tokenizer, settings.max_length, stride)

    def tag(self, texts: str | Iterable[str]) -> list[Any]:
        """A list with the entities of each text, in order; or, for a lone str, its entities."""
        if isinstance(texts, str):
            return next(self.map([texts]))
        return list(self.map(texts))

    def map(self, texts: Iterable[str]) -> Iterator[list[Entity]]:
        """The entities of any number of texts, in order. They are drawn a bounded way ahead."""
        return self._map_windows(singles(texts))

    def tag_files(
        self,
        inputs: Inputs,
        output: _options.Path,
        *,
        column: str | None = None,
        **options: Unpack[JobOptions],
    ) -> JobSummary:
        """Streams files into `output`, as `leat tag` does with these flags."""
        return self._run_files(inputs, output, self._encoder(column), options)

    def _describe(self) -> str:
        return (
            f"{self.settings} in a window, of which {self._windows.stride} overlap; "
            f"{len(self.labels)} label{'s' * (len(self.labels) != 1)} (config.json)"
        )

    def _identity(self) -> str:
        return f"{super()._identity()}, {self._own_identity}"

    @property
    def _own_identity(self) -> str:
        return f"{labels_identity(self._classes)}, stride {self._windows.stride}"

    def _entities(self, text: str, windows: Sequence[NDArray[Any]]) -> Entities:
        """`windows` has the scores of each one's tokens."""
        found = [self._scheme.find(*self._windows.of_text(*each)) for each in enumerate(windows)]
        entities = Entities(*map(np.concatenate, zip(*found, strict=True)))
        if len(entities.starts) == 0:
            return entities

        spans = self._windows.spans(text)
        placed = entities._replace(
            starts=spans[entities.starts, 0], ends=spans[entities.ends - 1, 1]
        )
        return without_overlaps(placed) if len(windows) > 1 else placed

    def _map_windows(self, records: Iterator[Texts]) -> Iterator[list[Entity]]:
        drawn: deque[tuple[str, int]] = deque()  # each text, and the count of its windows

        def draw() -> Iterator[Record]:
            for (text,) in records:
                windows = self._windows.inputs(text, self.model)
                drawn.append((text, len(windows.offsets) - 1))
                yield from windows.records()

        results = self._first_outputs(draw())
        for first in results:
            text, count = drawn.popleft()
            entities = self._entities(text, [first, *islice(results, count - 1)])
            yield [
                Entity(start=start, end=end, label=self.labels[label], score=score)
                for start, end, label, score in zip(
                    *(each.tolist() for each in entities), strict=True
                )
            ]

    def _encoder(self, *columns: str | None) -> Encoder:
        def encode(records: Sequence[Texts]) -> list[Joined | bytes]:
            return [self._windows.inputs(text, self.model) for (text,) in records]

        def decode(records: Sequence[Computed]) -> list[Results | bytes]:
            return [self._decode(text, parts) for (text,), parts in records]

        fields = Field(b"start"), Field(b"end"), Field.of_labels("label", self.labels)
        decoder = Decoder((*fields, Field(b"score", holds_floats=True)), 0, b"entities", decode)
        encoder = super()._encoder(*columns)._replace(encode=encode)
        return encoder.with_decoder(decoder, self._own_identity)

    def _decode(self, text: str, parts: Sequence[bytes]) -> Results | bytes:
        try:
            entities = self._entities(text, [scores_of([part], self.model) for part in parts])
        except UnsupportedError as error:  # its tokens cannot be found in the text
            return message_for(error)
        return (*entities, np.array([0, len(entities.starts)], np.int64))
