"""From texts to vectors."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from numpy.typing import NDArray

from leat import _options
from leat._errors import UnsupportedError
from leat._job import Encoder, Job, JobSummary
from leat._options import Pooling
from leat.text._configs import Configs
from leat.text._models import Inputs, JobOptions, Source, TextModel, _find_onnx, open_model, singles
from leat.text._settings import embedder_settings, has_two_towers


class Embedder(TextModel):
    """Turns each text into a vector. Any number of threads may use it at once.

    `model` is a name on the Hugging Face hub, a folder like its repositories, or an ONNX file in
    one. `onnx` chooses among its ONNX files, or is the path of another, or another such name or
    folder that has one.

    The arguments from `max_length` to `dimensions` override the model's configuration; `settings`
    has the outcome. `prompt_name` chooses one of the model's prompts. `dimensions` keeps the start
    of each vector, which is normalised again if `normalize` is True. The rest are as for
    `leat.load`.
    """

    _TEXT_COUNT = 1
    _OUTPUT_NAME = b"embedding"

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
        configs, onnx = open_model(model, onnx, revision)
        settings = embedder_settings(
            configs, max_length, pooling, normalize, prompt, prompt_name, dimensions
        )
        super().__init__(
            configs,
            onnx,
            settings,
            threads=threads,
            memory=memory,
            precision=precision,
            outputs=_wanted_output(configs, onnx),
            pooling=settings.pooling,
            # No text is padded, and without a mask the last token is in a known place.
            pooling_mask="" if settings.pooling in ("last", "max") else None,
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
        return self._gather(singles(texts))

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
        return self._run_job(Job.of(inputs, output, **options), self._text_encoder(column))

    def _text_encoder(self, column: str | None) -> Encoder:
        return self._encoder({"text": column})


def _wanted_output(configs: Configs, onnx: Source | None) -> str | None:
    """Of a checkpoint, whose head or other tower is then not computed. None means the first."""
    if _find_onnx(configs, onnx).name != "config.json":
        return None
    return "text_features" if has_two_towers(configs) else "last_hidden_state"
