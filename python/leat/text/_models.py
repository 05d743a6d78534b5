"""What the models of texts share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from leat import _options
from leat._errors import ArgumentTypeError, InvalidArgumentError
from leat._found import Found
from leat._job import Encoder, Joined, Record
from leat._model import Model
from leat._task import Task, numbered
from leat.text._settings import Settings
from leat.text._tokens import Texts, Tokenizer, check_inputs

# Texts that are tokenised at a time, while the workers compute earlier ones.
_TOKENIZED_RECORDS = 64


class TextModel(Task):
    """A tokenizer, and a model whose first output is all that is wanted of it."""

    model: Model
    settings: Settings

    _COLUMNS: tuple[str, ...] = ("text",)
    _CUTS = True  # a text that is too long

    def _load(
        self, found: Found, settings: Settings, inner: str | None = None, **options: Any
    ) -> None:
        """`inner` is the value to take of a checkpoint, whose other parts are then left out."""
        self._found, self.settings = found, settings
        self._tokenizer = Tokenizer(found.configs, settings, len(self._COLUMNS), self._CUTS)
        network = found.find_network()
        self.model = network.load(outputs=inner if network.is_checkpoint else None, **options)
        check_inputs(self.model, self._name)

    def _describe(self) -> str:
        return str(self.settings)

    def _identity(self) -> str:
        return f"{self.settings!r}, {self._tokenizer.identity}"

    def _map(self, records: Iterator[Texts]) -> Iterator[NDArray[Any]]:
        return self._first_outputs(self._encode_ahead(records))

    def _encode_ahead(self, records: Iterator[Texts]) -> Iterator[Record]:
        while True:
            batch: list[Texts] = []
            try:
                batch.extend(islice(records, _TOKENIZED_RECORDS))
            finally:  # so that a bad record raises at its own position
                yield from self._tokenizer.encode(batch, self.model).records()
            if len(batch) < _TOKENIZED_RECORDS:
                return

    def _encoder(self, *columns: str | None) -> Encoder:
        return self._text_encoder(self._COLUMNS, columns)

    def _text_encoder(
        self, usual: Sequence[str], given: Sequence[str | None], query: str | None = None
    ) -> Encoder:
        """`query` goes before the texts of the columns."""
        names = [own if name is None else name for own, name in zip(usual, given, strict=True)]
        start = () if query is None else (checked(query, "the query"),)

        def encode(records: Sequence[Texts]) -> list[Joined | bytes]:
            return [self._tokenizer.encode([start + texts for texts in records], self.model)]

        settings = f"{self.settings!r}, query {query!r}, {self._tokenizer.version_and_identity}"
        return Encoder(
            _options.encode_names(names, "the name of a column"),
            list(given) == [None],
            settings.encode(),
            self._files,
            encode,
            output_name=self._RESULTS[0].encode(),
        )


def singles(texts: Iterable[str]) -> Iterator[Texts]:
    return ((checked(text, f"text {i}"),) for i, text in numbered(texts, "texts"))


def checked(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise ArgumentTypeError(f"{what} is of type {type(text).__name__}; expected a str")
    try:
        text.encode()
    except UnicodeError as error:
        raise InvalidArgumentError(f"{what} is not valid Unicode: {error}") from None
    return text
