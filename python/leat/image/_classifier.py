"""From pictures to labels."""

from collections.abc import Iterable, Iterator
from typing import Any

from leat._classifying import Classifying
from leat._found import Found, Source
from leat._labels import Activation, Ranking, check_head
from leat.image._models import ImageModel, is_one_picture


class Classifier(Classifying, ImageModel):
    """Gives each picture one of the model's `labels`, as {"label": ..., "score": ...}.

    A picture is a path, the bytes of a file, a PIL image, or uint8 [height, width, channels]. The
    arguments are as for `leat.text.Classifier`. Any number of threads may use it at once.
    """

    labels: tuple[str, ...]

    def __init__(
        self,
        model: Source,
        *,
        onnx: Source | None = None,
        revision: str | None = None,
        top_k: int | None = None,
        activation: Activation | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        precision: str = "f32",
    ) -> None:
        found = Found.of(model, onnx, revision)
        self._ranking = Ranking.of(found.configs["config.json"], activation, top_k)
        self.labels = self._ranking.names
        self.model = self._load(
            self._open(found),
            threads=threads,
            memory=memory,
            precision=precision,
            **self._ranking.steps,
        )
        check_head(self.model, self._name, ["batch"], len(self.labels))
        self._check_input()

    def classify(self, images: Any, top_k: int | None = None) -> Any:
        """A list with a result for each picture; or, for a lone one, its result."""
        if is_one_picture(images):
            return next(self.map([images], top_k))
        return list(self.map(images, top_k))

    def map(self, images: Iterable[Any], top_k: int | None = None) -> Iterator[Any]:
        """The results of any number of pictures, in order. They are drawn a bounded way ahead."""
        return (self._ranking.labels(scores, top_k) for scores in self._map(images))
