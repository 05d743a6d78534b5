"""From pairs of texts to scores."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from numpy.typing import NDArray

from leat import _options
from leat._errors import InvalidArgumentError
from leat._job import Encoder, Job, JobSummary
from leat.text._models import (
    Inputs,
    JobOptions,
    Source,
    TextModel,
    checked,
    checked_pairs,
    open_model,
    singles,
)
from leat.text._settings import reranker_settings


class Reranker(TextModel):
    """Scores how well a text answers a query, with a cross-encoder. Higher is better.

    The arguments are as for `Embedder`. `sigmoid` says whether scores go from 0 to 1, or are the
    model's logits.
    """

    _TEXT_COUNT = 2
    _OUTPUT_NAME = b"score"

    def __init__(
        self,
        model: Source,
        *,
        onnx: Source | None = None,
        revision: str | None = None,
        max_length: int | None = None,
        sigmoid: bool | None = None,
        prompt: str | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        precision: str = "f32",
    ) -> None:
        configs, onnx = open_model(model, onnx, revision)
        settings = reranker_settings(configs, max_length, sigmoid, prompt)
        super().__init__(
            configs,
            onnx,
            settings,
            threads=threads,
            memory=memory,
            precision=precision,
            sigmoid=settings.sigmoid,
            squeeze=True,
        )

    def score(self, pairs: Iterable[tuple[str, str]]) -> NDArray[Any]:
        """An array with a score for each pair of a query and a text."""
        return self._gather(checked_pairs(pairs))

    def map(self, pairs: Iterable[tuple[str, str]]) -> Iterator[float]:
        """The scores of any number of pairs, in order. They are drawn a bounded way ahead."""
        return map(float, self._map(checked_pairs(pairs)))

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
        job = Job.of(inputs, output, **options)
        return self._run_job(job, self._pair_encoder(query, query_column, column))

    def _pair_encoder(
        self, query: str | None, query_column: str | None, column: str | None
    ) -> Encoder:
        if query is None:
            return self._encoder({"query": query_column, "text": column})
        if query_column is not None:
            raise InvalidArgumentError("both a query and its column are given; expected one")
        return self._encoder({"text": column}, query)
