"""From pairs of texts to scores."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from numpy.typing import NDArray

from leat import _options
from leat._errors import ArgumentTypeError, InvalidArgumentError
from leat._found import Found, Source
from leat._job import Encoder, JobSummary
from leat._task import Inputs, JobOptions, numbered
from leat.text._models import TextModel, checked, singles
from leat.text._settings import reranker_settings
from leat.text._tokens import Texts


class Reranker(TextModel):
    """Scores how well a text answers a query, with a cross-encoder. Higher is better.

    The arguments are as for `Embedder`. `sigmoid` says whether scores go from 0 to 1, or are the
    model's logits.
    """

    _COLUMNS = ("query", "text")
    _RESULTS = ("score",)

    def __init__(
        self,
        model: Source,
        *,
        onnx: Source | None = None,
        revision: str | None = None,
        max_length: int | None = None,
        sigmoid: bool | None = None,
        prompt: str | None = None,
        prompt_name: str | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        precision: str = "f32",
    ) -> None:
        found = Found.of(model, onnx, revision)
        settings = reranker_settings(found.configs, max_length, sigmoid, prompt, prompt_name)
        self._load(
            found,
            settings,
            threads=threads,
            memory=memory,
            precision=precision,
            sigmoid=settings.sigmoid,
            squeeze=True,
        )

    def score(self, pairs: Iterable[tuple[str, str]]) -> NDArray[Any]:
        """An array with a score for each pair of a query and a text."""
        return self._stack(self._map(_pairs(pairs)))

    def map(self, pairs: Iterable[tuple[str, str]]) -> Iterator[float]:
        """The scores of any number of pairs, in order. They are drawn a bounded way ahead."""
        return map(float, self._map(_pairs(pairs)))

    def rank(self, query: str, texts: Iterable[str]) -> list[tuple[int, float]]:
        """The position and score of each text, best first."""
        checked(query, "the query")
        scores = map(float, self._map((query, *single) for single in singles(texts)))
        return sorted(enumerate(scores), key=lambda entry: -entry[1])

    def score_files(
        self,
        inputs: Inputs,
        output: _options.Path,
        *,
        query: str | None = None,
        query_column: str | None = None,
        column: str | None = None,
        **options: Unpack[JobOptions],
    ) -> JobSummary:
        """Streams files into `output`, as `leat rerank` does with these flags."""
        encoder = self._pair_encoder(query, query_column, column)
        return self._run_files(inputs, output, encoder, options)

    def _pair_encoder(
        self, query: str | None, query_column: str | None, column: str | None
    ) -> Encoder:
        if query is None:
            return self._encoder(query_column, column)
        if query_column is not None:
            raise InvalidArgumentError("both a query and its column are given; expected one")
        return self._text_encoder(["text"], [column], query)


def _pairs(pairs: Iterable[tuple[str, str]]) -> Iterator[Texts]:
    return (_checked_pair(pair, i) for i, pair in numbered(pairs, "pairs"))


def _checked_pair(pair: object, i: int) -> Texts:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ArgumentTypeError(f"pair {i} is {pair!r:.60}; expected a query and a text")
    return checked(pair[0], f"query {i}"), checked(pair[1], f"text {i}")
