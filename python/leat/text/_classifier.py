"""From texts to labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from leat._classifying import Classifying
from leat._errors import InvalidArgumentError
from leat._found import Found, Source
from leat._job import Encoder, Joined
from leat._labels import Activation, Ranking, check_head
from leat.text._models import TextModel, singles
from leat.text._settings import classifier_settings
from leat.text._tokens import Texts

_NO_TOKENS = "the text is empty, and this model's tokenizer adds no token that it could classify"


class Classifier(Classifying, TextModel):
    """Gives each text one of the model's `labels`, as {"label": ..., "score": ...}.

    With `top_k`, a text gets a list of so many, best first. `activation` overrides how the model's
    configuration makes scores of its logits. The other arguments are as for `Embedder`.
    """

    labels: tuple[str, ...]

    def __init__(
        self,
        model: Source,
        *,
        onnx: Source | None = None,
        revision: str | None = None,
        max_length: int | None = None,
        top_k: int | None = None,
        activation: Activation | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        precision: str = "f32",
    ) -> None:
        found = Found.of(model, onnx, revision)
        self._ranking = Ranking.of(found.configs["config.json"], activation, top_k)
        self.labels = self._ranking.names
        self._load(
            found,
            classifier_settings(found.configs, max_length),
            None,
            threads=threads,
            memory=memory,
            precision=precision,
            **self._ranking.steps,
        )
        check_head(self.model, self._name, ["batch"], len(self.labels))

    def classify(self, texts: str | Iterable[str], top_k: int | None = None) -> Any:
        """A list with a result for each text; or, for a lone str, its result."""
        if isinstance(texts, str):
            return next(self.map([texts], top_k))
        return list(self.map(texts, top_k))

    def map(self, texts: Iterable[str], top_k: int | None = None) -> Iterator[Any]:
        """The results of any number of texts, in order. They are drawn a bounded way ahead."""
        records = map(self._checked, singles(texts))
        return (self._ranking.labels(scores, top_k) for scores in self._map(records))

    def _encoder(self, *columns: str | None) -> Encoder:
        plain = super()._encoder(*columns)

        def encode(records: Sequence[Texts]) -> list[Joined | bytes]:
            if all(map(self._has_tokens, records)):
                return plain.encode(records)
            return [
                plain.encode([texts])[0] if self._has_tokens(texts) else _NO_TOKENS.encode()
                for texts in records
            ]

        return plain._replace(encode=encode)

    def _has_tokens(self, texts: Texts) -> bool:
        return self._tokenizer.special_count > 0 or texts != ("",)

    def _checked(self, texts: Texts) -> Texts:
        if not self._has_tokens(texts):
            raise InvalidArgumentError(_NO_TOKENS)
        return texts
