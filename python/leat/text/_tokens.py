"""From texts to a model's inputs, unpadded."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from leat._configs import Configs
from leat._errors import InvalidArgumentError, MalformedError, UnsupportedError
from leat._job import Joined, Record
from leat._model import Model
from leat.text._backend import Item, backend_of, library
from leat.text._settings import Settings
from leat.text._vocabulary import tokenizer_source

Texts = tuple[str, ...]  # of one record: a text, or a query and a text

_FILE = "tokenizer.json"

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class Tokenizer:
    """Any number of threads may use it at once."""

    def __init__(self, configs: Configs, settings: Settings, text_count: int, cuts: bool) -> None:
        """`text_count` is that of each record. The file's own padding and length are set aside."""
        self._version = library().__version__
        repository, config = configs.repository, configs["tokenizer_config.json"]
        source = tokenizer_source(configs, settings.lowercase)
        side = "left" if settings.truncate_left else "right"
        try:
            self.source = source.decode("utf-8-sig")
            self.backend = backend_of(self.source, settings.max_length if cuts else None, side)
            least_length = len(self.backend.encode(_item(("",) * text_count)))
        except Exception as error:  # tokenizers raises nothing narrower
            raise MalformedError(f"{repository.name}: cannot read {_FILE}: {error}") from error

        if settings.max_length < least_length + text_count:
            raise InvalidArgumentError(
                f"the maximum length is {settings.max_length}; expected at least "
                f"{least_length + text_count}, as {least_length} tokens are the tokenizer's own"
            )
        self._settings, self.special_count = settings, least_length
        self.identity = f"{_FILE} {zlib.crc32(source):08x}"

        # A network that is given no types takes all tokens to be of the first.
        given = config.get("model_input_names", list)
        self._has_types = text_count == 1 or given is None or "token_type_ids" in given
        self.identity += "" if self._has_types else ", no token types"

    @property
    def version_and_identity(self) -> str:
        return f"tokenizers {self._version}, {self.identity}"

    def encode(self, records: Sequence[Texts], model: Model) -> Joined:
        """The inputs of `model`, which has passed `check_inputs`."""
        if prompt := self._settings.prompt:
            records = [(prompt + texts[0], *texts[1:]) for texts in records]
        items = list(map(_item, records))
        encodings = self._tokenize(items, model.threads)
        offsets = np.fromiter(accumulate(map(len, encodings), initial=0), np.int64)
        count = int(offsets[-1])

        def join(attribute: str) -> Iterator[int]:
            return chain.from_iterable(map(attrgetter(attribute), encodings))

        inputs = plain_inputs(model, join("ids"), count)
        if self._has_types and "token_type_ids" in inputs:
            dtype = inputs["token_type_ids"].dtype
            inputs["token_type_ids"] = np.fromiter(join("type_ids"), dtype, count)

        full = np.flatnonzero(np.diff(offsets) == self._settings.max_length).tolist()
        cut_count = sum(self.backend.was_cut(items[i], encodings[i]) for i in full)
        return Joined(inputs, offsets, cut_count=cut_count)

    def _tokenize(self, items: list[Item], threads: int) -> list[Any]:
        # For a batch the library lets go of the GIL once, and may start threads of its own.
        if threads == 1:
            return list(map(self.backend.encode, items))
        return list(self.backend.encode_batch(items))


def _item(texts: Texts) -> Item:
    return texts if len(texts) > 1 else texts[0]


def plain_inputs(model: Model, ids: Iterable[int], count: int) -> Record:
    """Those of tokens that are all of the first type. Nothing is padded."""

    def make(name: str, dtype: DTypeLike) -> NDArray[Any]:
        if name == "input_ids":
            return np.fromiter(ids, dtype, count)
        return np.full(count, name == "attention_mask", dtype)

    return {port.name: make(port.name, port.dtype or np.int64) for port in model.inputs}


def check_inputs(model: Model, name: str) -> None:
    """Refuses a model that needs more than a tokenizer gives, or padding."""
    for port in model.inputs:
        if port.name not in _INPUTS:
            raise UnsupportedError(
                f'{name} has the input "{port.name}"; expected some of {", ".join(_INPUTS)}'
            )
        if port.shape is None or len(port.shape) != 2 or isinstance(port.shape[1], int):
            raise UnsupportedError(
                f'input "{port.name}" of {name} has the shape {port.shape}; '
                "expected [batch, length], with a free length"
            )
