"""From pictures to vectors."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from numpy.typing import NDArray

from leat import _options
from leat._errors import UnsupportedError
from leat._found import Found, Source
from leat._job import JobSummary
from leat._options import Pooling
from leat._task import Inputs, JobOptions
from leat.image._models import ImageModel, is_one_picture
from leat.text._modules import MODULES_FILE, Layer
from leat.text._settings import embedder_settings, has_two_towers

# The values in which a model may have a picture's vector. The first that it has is taken.
_VECTORS = ("image_features", "image_embeds", "pooled", "pooler_output")
_STATES = "last_hidden_state"


class Embedder(ImageModel):
    """Turns each picture into a vector. Any number of threads may use it at once.

    The vector is the model's own: CLIP's features, or the pooled output of transformers, or else
    the first token's last state. `pooling` pools the last states instead. `dimensions` keeps the
    start of each vector, and `normalize` then scales it to an L2 norm of 1. CLIP's vectors get the
    same steps as those of its texts. Pictures and the other arguments are as for `Classifier`.
    """

    _RESULTS = ("embedding",)

    def __init__(
        self,
        model: Source,
        *,
        onnx: Source | None = None,
        revision: str | None = None,
        pooling: Pooling | None = None,
        dimensions: int | None = None,
        normalize: bool | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
        precision: str = "f32",
    ) -> None:
        found = Found.of(model, onnx, revision)
        layers: tuple[Layer, ...] = ()
        if has_two_towers(found.configs):
            steps = embedder_settings(found.configs, None, pooling, normalize, "", None, dimensions)
            layers, dimensions, normalize = steps.layers, steps.dimensions, steps.normalize
        elif found.configs.has(MODULES_FILE) and pooling is None:
            raise found.configs["config.json"].refuse(
                f"the steps of {MODULES_FILE} after a model of images",
                '; give the option "pooling" to do without them',
            )

        network = self._open(found)
        value = network.find_value(*(() if pooling else _VECTORS), _STATES)
        if value is None:
            raise UnsupportedError(
                f'{self._name} has no value "{_STATES}"; expected a checkpoint, or an export '
                "without a head"
            )

        pooling = pooling or ("first" if value == _STATES else None)
        self._steps = [
            f"{pooling} pooling of {value}" if pooling else f"the model's {value}",
            *(f"the layer {layer.name}" for layer in layers),
            *([f"the first {dimensions} dimensions"] if dimensions else []),
            "L2 normalisation" if normalize else "no normalisation",
        ]
        self.model = self._load(
            network,
            outputs=value,
            pooling=pooling,
            layers=[layer.option for layer in layers],
            dimensions=dimensions,
            normalize=bool(normalize),
            threads=threads,
            memory=memory,
            precision=precision,
        )
        self._check_input()

    def embed(self, images: Any) -> NDArray[Any]:
        """An array with a row for each picture; or, for a lone one, its vector."""
        if is_one_picture(images):
            return next(self.map([images]))
        return self._stack(self._map(images))

    def map(self, images: Iterable[Any]) -> Iterator[NDArray[Any]]:
        """The vectors of any number of pictures, in order. They are drawn a bounded way ahead."""
        return self._map(images)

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

    def _describe(self) -> str:
        return ", ".join([super()._describe(), *self._steps])
