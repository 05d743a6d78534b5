"""What the models of texts share."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from leat import _options
from leat._errors import ArgumentTypeError, InvalidArgumentError, NotFoundError
from leat._hub import Repository, is_hub_name
from leat._job import Encoder, Job, JobSummary
from leat._model import Model, load
from leat.text._configs import Configs, check_same_model
from leat.text._settings import Settings
from leat.text._tokens import Record, Texts, Tokenizer, Tokens, check_inputs

Source = str | os.PathLike[str]
Inputs = _options.Path | Iterable[_options.Path]

# Texts that are tokenised at a time, while the workers compute earlier ones.
_TOKENIZED_RECORDS = 64


class JobOptions(TypedDict, total=False):
    """As for `Model.run_files`."""

    keep: str | Iterable[str] | None
    keep_going: bool
    max_failures: int | None
    shard: tuple[int, int] | None
    resume: bool
    manifest: _options.Path | None
    timeout: float | None
    restart: bool
    trace: _options.Path | None
    checkpoint_seconds: float | None


class TextModel:
    """A tokenizer, and a model whose first output is all that is wanted of it."""

    model: Model
    settings: Settings

    _TEXT_COUNT: int  # in a record
    _OUTPUT_NAME: bytes  # in files

    def __init__(
        self, configs: Configs, onnx: Source | None, settings: Settings, **options: Any
    ) -> None:
        self.settings = settings
        self._name = configs.repository.name
        self._tokenizer = Tokenizer(configs, settings, self._TEXT_COUNT)
        self.model = load(_find_onnx(configs, onnx), **options)
        self._files = tuple(map(os.fsencode, configs.repository.found))
        check_inputs(self.model, self._name)

    def __repr__(self) -> str:
        return f"<leat.text.{type(self).__name__} {self._name!r}: {self.settings}>"

    def _map(self, records: Iterator[Texts]) -> Iterator[NDArray[Any]]:
        name = self.model.outputs[0].name
        return (outputs[name] for outputs in self.model.map(self._encode_ahead(records)))

    def _encode_ahead(self, records: Iterator[Texts]) -> Iterator[Record]:
        while True:
            batch: list[Texts] = []
            try:
                batch.extend(islice(records, _TOKENIZED_RECORDS))
            finally:  # so that a bad record raises at its own position
                yield from self._tokenizer.encode(batch, self.model).records()
            if len(batch) < _TOKENIZED_RECORDS:
                return

    def _gather(self, records: Iterator[Texts]) -> NDArray[Any]:
        results = list(self._map(records))
        if results:
            return np.array(results)
        port = self.model.outputs[0]
        sizes = [size if isinstance(size, int) else 0 for size in (port.shape or ())[1:]]
        return np.empty((0, *sizes), port.dtype)

    def _encoder(self, columns: Mapping[str, str | None], query: str | None = None) -> Encoder:
        """`columns` has the usual name of each, and the given one. `query` goes before them."""
        names = tuple(usual if name is None else name for usual, name in columns.items())
        start = () if query is None else (checked(query, "the query"),)

        def encode(records: list[Texts]) -> Tokens:
            whole = [start + texts for texts in records] if start else records
            return self._tokenizer.encode(whole, self.model)

        return Encoder(
            _options.encode_names(names, "the name of a column"),
            list(columns.values()) == [None],
            f"{self.settings!r}, query {query!r}, {self._tokenizer.identity}".encode(),
            self._files,
            encode,
        )

    def _run_job(self, job: Job, encoder: Encoder) -> JobSummary:
        job = job._replace(encoder=encoder, output_names=(self._OUTPUT_NAME,))
        return job.run(self.model._native).summary


def _folder_of(file: str) -> str:
    """The one that would have the model's other files."""
    folder = Path(file).absolute().parent
    return str(folder.parent if folder.name == "onnx" else folder)


def open_model(
    model: Source, onnx: Source | None, revision: str | None
) -> tuple[Configs, Source | None]:
    name = _checked_source(model, "the model")
    if not os.path.isfile(name):
        return Configs(Repository(name, revision)), onnx
    if onnx is not None:
        raise InvalidArgumentError(f'{name} is a file, so it has no use for the option "onnx"')
    return Configs(Repository(_folder_of(name), revision)), os.path.abspath(name)


def _find_onnx(configs: Configs, onnx: Source | None) -> Path:
    repository = configs.repository
    if onnx is None:
        try:
            return repository.model()
        except NotFoundError as error:
            raise NotFoundError(f'{error}, or the option "onnx" to name one') from None

    name = _checked_source(onnx, "onnx")
    is_inside = name.partition("/")[0] not in ("", ".", "..")
    if is_inside and repository.find(name) is not None:
        return repository.model(name)
    if os.path.isfile(name):
        check_same_model(configs, Configs(Repository(_folder_of(name))))
        return Path(name)
    if os.path.isdir(name) or is_hub_name(name):
        export = Repository(name)
        check_same_model(configs, Configs(export))
        return export.model()
    return repository.model(name)


def _checked_source(source: object, what: str) -> str:
    if not isinstance(source, str | os.PathLike):
        raise ArgumentTypeError(f"{what} is {source!r}; expected a name on the hub, or a path")
    return os.fsdecode(source)


def checked(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise ArgumentTypeError(f"{what} is of type {type(text).__name__}; expected a str")
    try:
        text.encode()
    except UnicodeError as error:
        raise InvalidArgumentError(f"{what} is not valid Unicode: {error}") from None
    return text


def _numbered(items: Iterable[Any], what: str) -> Iterator[tuple[int, Any]]:
    """A set has no order for results to be in, and iterating over a table gives its columns."""
    is_table = hasattr(items, "columns")
    if is_table or isinstance(items, str | bytes | Mapping | set | frozenset):
        raise ArgumentTypeError(
            f"the {what} are of type {type(items).__name__}; expected a list, one column of a "
            "table, or another iterable with an order"
        )
    if not isinstance(items, Iterable):
        raise ArgumentTypeError(
            f"the {what} are of type {type(items).__name__}; expected a list or another iterable"
        )
    return enumerate(items)


def singles(texts: Iterable[str]) -> Iterator[Texts]:
    return ((checked(text, f"text {i}"),) for i, text in _numbered(texts, "texts"))


def checked_pairs(pairs: Iterable[tuple[str, str]]) -> Iterator[Texts]:
    return (_checked_pair(pair, i) for i, pair in _numbered(pairs, "pairs"))


def _checked_pair(pair: object, i: int) -> Texts:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ArgumentTypeError(f"pair {i} is {pair!r:.60}; expected a query and a text")
    return checked(pair[0], f"query {i}"), checked(pair[1], f"text {i}")
