"""From texts to vectors."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from numpy.typing import NDArray

from leat import _options
from leat._errors import UnsupportedError
from leat._found import Found, Source
from leat._job import JobSummary
from leat._options import Pooling
from leat._task import Inputs, JobOptions
from leat.text._models import TextModel, singles
from leat.text._settings import embedder_settings, has_two_towers


class Embedder(TextModel):
    """Turns each text into a vector. Any number of threads may use it at once.

    `model` is a name on the Hugging Face hub, a folder like its repositories, or an ONNX file in
    one. Its checkpoint is used if it has no ONNX file. `onnx` chooses among its ONNX files, or is
    the path of another, or another such name or folder that has one.

    The arguments from `max_length` to `dimensions` override the model's configuration; `settings`
    has the outcome. `prompt_name` chooses one of the model's prompts. `dimensions` keeps the start
    of each vector, which is normalised again if `normalize` is True. The rest are as for
    `leat.load`.
    """

    _RESULTS = ("embedding",)

    def __init__(
        self,
        model: Source,
        *,
        onnx: Source | None = None,
        revision: str | None = None,
        max_length: int | None = None,
        pooling: Pooling | None = None,
        normalize: bool | None = None,
        prompt: str | None = None,
        prompt_name: str | None = None,
        dimensions: int | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        precision: str = "f32",
    ) -> None:
        found = Found.of(model, onnx, revision)
        configs = found.configs
        settings = embedder_settings(
            configs, max_length, pooling, normalize, prompt, prompt_name, dimensions
        )
        self._load(
            found,
            settings,
            "text_features" if has_two_towers(configs) else "last_hidden_state",
            threads=threads,
            memory=memory,
            precision=precision,
            pooling=settings.pooling,
            layers=[layer.option for layer in settings.layers],
            dimensions=settings.dimensions,
            normalize=settings.normalize,
        )
        if self.model.outputs[0].name == "logits":
            raise UnsupportedError(
                f'the first output of {self._name} is "logits"; expected the vectors of the '
                "tokens, from an export without a head"
            )

    def embed(self, texts: str | Iterable[str]) -> NDArray[Any]:
        """An array with a row for each text; or, for a lone str, its vector."""
        if isinstance(texts, str):
            return next(self.map([texts]))
        return self._stack(self._map(singles(texts)))

    def map(self, texts: Iterable[str]) -> Iterator[NDArray[Any]]:
        """The vectors of any number of texts, in order. They are drawn a bounded way ahead."""
        return self._map(singles(texts))

    def embed_files(
        self,
        inputs: Inputs,
        output: _options.Path,
        *,
        column: str | None = None,
        **options: Unpack[JobOptions],
    ) -> JobSummary:
        """Streams files into `output`, as `leat embed` does with these flags."""
        return self._run_files(inputs, output, self._encoder(column), options)
