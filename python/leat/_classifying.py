"""What the classifiers of texts and of pictures share."""

from typing import Unpack

from leat import _options
from leat._job import Encoder, JobSummary
from leat._labels import Ranking
from leat._task import Inputs, JobOptions, Task


class Classifying(Task):
    """A base that goes before the model of texts or pictures, and adds its ranking to that."""

    _RESULTS = ("label", "score")
    _ranking: Ranking

    def classify_files(
        self,
        inputs: Inputs,
        output: _options.Path,
        *,
        column: str | None = None,
        **options: Unpack[JobOptions],
    ) -> JobSummary:
        """Streams files into `output`, as `leat classify` does with these flags."""
        return self._run_files(inputs, output, self._encoder(column), options)

    def _describe(self) -> str:
        return f"{super()._describe()}, {self._ranking}"

    def _identity(self) -> str:
        return f"{super()._identity()}, {self._ranking.identity}"

    def _encoder(self, *columns: str | None) -> Encoder:
        encoder = super()._encoder(*columns)
        return encoder.with_decoder(self._ranking.decoder(self.model), self._ranking.identity)
