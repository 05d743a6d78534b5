"""From texts to a model's inputs, unpadded, with the package tokenizers before or after its 1.0."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leat._errors import InvalidArgumentError, MalformedError, UnsupportedError
from leat._model import Model
from leat.text._configs import Configs
from leat.text._settings import Settings
from leat.text._vocabulary import tokenizer_source

Texts = tuple[str, ...]  # of one record: a text, or a query and a text
Record = dict[str, NDArray[Any]]

_FILE = "tokenizer.json"

# A model's input, and the attribute of an encoding that has its values.
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


class Tokens(NamedTuple):
    """The inputs of several records, end to end. Each starts at its offset; the last is the end."""

    joined: Record
    offsets: NDArray[np.int64]

    def records(self) -> Iterator[Record]:
        for begin, end in pairwise(self.offsets.tolist()):
            yield {name: values[begin:end] for name, values in self.joined.items()}


class Tokenizer:
    """Any number of threads may use it at once."""

    def __init__(self, configs: Configs, settings: Settings, text_count: int) -> None:
        """`text_count` is that of each record. The file's own padding and length are set aside."""
        try:
            import tokenizers
        except ImportError as error:
            raise UnsupportedError("texts need tokenizers: pip install 'leat[text]'") from error

        repository, config = configs.repository, configs["tokenizer_config.json"]
        source = tokenizer_source(configs, settings.lowercase)
        try:
            self._backend = _build(tokenizers, source.decode("utf-8-sig"), settings)
            least_length = len(self._backend.encode(*self._arguments(("",) * text_count)))
        except Exception as error:  # tokenizers raises nothing narrower
            raise MalformedError(f"{repository.name}: cannot read {_FILE}: {error}") from error

        if settings.max_length < least_length + text_count:
            raise InvalidArgumentError(
                f"the maximum length is {settings.max_length}; expected at least "
                f"{least_length + text_count}, as {least_length} tokens are the tokenizer's own"
            )
        self._settings = settings
        self.identity = f"tokenizers {tokenizers.__version__}, {_FILE} {zlib.crc32(source):08x}"

        # A network that is given no types takes all tokens to be of the first.
        given = config.get("model_input_names", list)
        self._has_types = text_count == 1 or given is None or "token_type_ids" in given
        self.identity += "" if self._has_types else ", no token types"

    def encode(self, records: Sequence[Texts], model: Model) -> Tokens:
        """The inputs of `model`, which has passed `check_inputs`."""
        if prompt := self._settings.prompt:
            records = [(prompt + texts[0], *texts[1:]) for texts in records]
        encodings = self._tokenize(records, model.threads)
        offsets = np.fromiter(accumulate(map(len, encodings), initial=0), np.int64)
        count = int(offsets[-1])

        def join(name: str, dtype: np.dtype[Any] | None) -> NDArray[Any]:
            if name == "attention_mask":  # nothing is padded
                return np.ones(count, dtype or np.int64)
            if name == "token_type_ids" and not self._has_types:
                return np.zeros(count, dtype or np.int64)
            values = chain.from_iterable(map(attrgetter(_INPUTS[name]), encodings))
            return np.fromiter(values, dtype or np.int64, count)

        return Tokens({port.name: join(port.name, port.dtype) for port in model.inputs}, offsets)

    def _tokenize(self, records: Sequence[Texts], threads: int) -> Sequence[Any]:
        # For a batch the library lets go of the GIL once, and may start threads of its own.
        if threads == 1:
            return [self._backend.encode(*self._arguments(texts)) for texts in records]
        batch = [texts if len(texts) > 1 else texts[0] for texts in records]
        encode = self._backend.encode_batch_fast if self._is_older else self._backend.encode_batch
        return list(encode(batch))

    def _arguments(self, texts: Texts) -> Sequence[str | Texts]:
        return texts if self._is_older or len(texts) == 1 else [texts]

    @property
    def _is_older(self) -> bool:
        return hasattr(self._backend, "encode_batch_fast")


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


def _build(library: Any, source: str, settings: Settings) -> Any:
    backend = library.Tokenizer.from_str(source)
    side = "left" if settings.truncate_left else "right"
    if not hasattr(backend, "compile"):
        backend.no_padding()
        backend.enable_truncation(settings.max_length, direction=side)
        return backend

    backend.padding = None
    backend.truncation = library.Truncation(settings.max_length, direction=side)
    return backend.compile()
