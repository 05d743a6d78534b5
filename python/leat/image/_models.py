"""What the models of pictures share."""

import io
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leat import _options
from leat._errors import Error, OutOfMemoryError, UnsupportedError, message_for
from leat._found import Found, Network
from leat._job import Encoder, Joined, Record
from leat._model import Model
from leat._task import Task, numbered
from leat.image._decoding import pillow
from leat.image._pictures import SUFFIXES, place_of, read_picture
from leat.image._preprocessing import Preprocessing

# For each thread that decodes pictures, those that it may be ahead of the model.
_DECODED_AHEAD = 2


class ImageModel(Task):
    """A model of one input, whose first output is all that is wanted of it."""

    _COLUMNS = ("image",)

    def _open(self, found: Found) -> Network:
        self._found = found
        found.configs["config.json"].require("num_channels", 3)
        self._preprocessing = Preprocessing.of(found.configs)
        return found.find_network()

    def _load(self, network: Network, **options: Any) -> Model:
        mean, deviation = self._preprocessing.mean, self._preprocessing.deviation
        return network.load(image_mean=mean, image_std=deviation, channels_last=True, **options)

    def _check_input(self) -> None:
        """Refuses a model that would refuse every picture."""
        if len(self.model.inputs) != 1:
            names = ", ".join(port.name for port in self.model.inputs)
            raise UnsupportedError(f"{self._name} has the inputs {names}; expected pixels alone")

        wanted, made = (self.model.inputs[0].shape or ())[1:], self._preprocessing.shape
        if made and any(isinstance(a, int) and a != b for a, b in zip(wanted, made, strict=False)):
            raise UnsupportedError(
                f"{self._name} takes pictures of {list(wanted)}, "
                f"and its {self._preprocessing.origin} makes them {list(made)}"
            )

    def _describe(self) -> str:
        return str(self._preprocessing)

    def _identity(self) -> str:
        return repr(self._preprocessing)

    def _prepare(self, source: object) -> Record:
        picture = read_picture(source)
        with _blaming(place_of(source)):
            return {self.model.inputs[0].name: self._preprocessing.prepare(picture)}

    def _prepare_numbered(self, number: int, source: object) -> Record:
        with _blaming(f"picture {number}: "):
            return self._prepare(source)

    def _map(self, images: Iterable[Any]) -> Iterator[NDArray[Any]]:
        return self._first_outputs(self._prepare_ahead(numbered(images, "images")))

    def _prepare_ahead(self, images: Iterator[tuple[int, Any]]) -> Iterator[Record]:
        """Pillow works without the GIL, so there is a thread for each of the model's workers."""
        ahead: deque[Future[Record]] = deque()
        with ThreadPoolExecutor(self.model.threads, "leat pictures") as threads:
            try:
                for number, image in images:
                    ahead.append(threads.submit(self._prepare_numbered, number, _snapshot(image)))
                    if len(ahead) > _DECODED_AHEAD * self.model.threads:
                        yield _result_or_clear(ahead)
            except Exception:  # so that the iterable's own failure comes at its position
                while ahead:
                    yield _result_or_clear(ahead)
                raise
            while ahead:
                yield _result_or_clear(ahead)

    def _encoder(self, *columns: str | None) -> Encoder:
        def encode(files: Sequence[str | bytes]) -> list[Joined | bytes]:
            return [self._encode(file) for file in files]

        [column] = columns
        return Encoder(
            _options.encode_names(self._COLUMNS if column is None else column, "the column"),
            column is None,
            repr(self._preprocessing).encode(),
            self._files,
            encode,
            extensions=tuple(suffix.encode() for suffix in SUFFIXES),
            output_name=self._RESULTS[0].encode(),
        )

    def _encode(self, file: str | bytes) -> Joined | bytes:
        try:
            record = self._prepare(file)
        except OutOfMemoryError:  # which says nothing of the picture
            raise
        except Error as error:
            return message_for(error)
        [pixels] = record.values()
        return Joined(record, np.array([0, len(pixels)], np.int64))


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (f"{place}{error}",)
        raise


def _result_or_clear(ahead: deque[Future[Record]]) -> Record:
    """No picture follows one that has failed."""
    first = ahead.popleft()
    if first.exception() is not None:
        ahead.clear()
    return first.result()


def _snapshot(image: Any) -> Any:
    """A source such as a video may reuse its buffer, or close its image, once the next is drawn."""
    if isinstance(image, np.ndarray | bytearray):
        return image.copy()
    if isinstance(image, io.BufferedIOBase):
        return image.read()
    if isinstance(image, memoryview):
        return bytes(image)
    return read_picture(image).copy() if isinstance(image, pillow().Image) else image


def is_one_picture(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.dtype.kind not in "OUS" and images.ndim <= 3
    contents = bytes | bytearray | memoryview | io.BufferedIOBase
    return isinstance(images, str | os.PathLike | contents | pillow().Image)
