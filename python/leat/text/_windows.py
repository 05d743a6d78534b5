"""A text of any length as overlapping windows of tokens, each between the special tokens."""

import json
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leat import _options
from leat._errors import InvalidArgumentError, UnsupportedError
from leat._job import Joined
from leat._model import Model
from leat.text._backend import Backend
from leat.text._offsets import Locator
from leat.text._tokens import Tokenizer, plain_inputs

# A window shares this part of its length with the next, unless the user says otherwise.
_SHARED_PART = 4

_PROBE = "a"


class Windows:
    """Any number of threads may use it at once."""

    def __init__(self, tokenizer: Tokenizer, max_length: int, stride: int | None) -> None:
        """`tokenizer` cuts no text."""
        self._backend = tokenizer.backend
        self._before, self._after = _special_tokens(self._backend)
        self._width = max_length - len(self._before) - len(self._after)

        usual = min(max_length // _SHARED_PART, self._width - 1)
        self.stride = usual if stride is None else _options.optional_count(stride, "stride")
        if self.stride >= self._width:
            raise InvalidArgumentError(
                f'the option "stride" is {stride}; expected less than {self._width}, '
                "the tokens of text that a window has"
            )

        self._locator = None if self._backend.has_offsets else Locator(json.loads(tokenizer.source))

    def inputs(self, text: str, model: Model) -> Joined:
        """The windows are the parts of one record."""
        ids = self._encode(text).ids
        starts = range(0, max(len(ids) - self.stride, 1), self._width - self.stride)
        windows = [[*self._before, *ids[i : i + self._width], *self._after] for i in starts]
        offsets = np.fromiter(accumulate(map(len, windows), initial=0), np.int64)
        joined = plain_inputs(model, chain.from_iterable(windows), int(offsets[-1]))
        return Joined(joined, offsets, are_parts=True)

    def of_text(self, index: int, rows: NDArray[Any]) -> tuple[NDArray[Any], int]:
        """Those of a window's rows that are for the text's own tokens, and the first's number."""
        own = rows[len(self._before) : len(rows) - len(self._after)]
        return own, index * (self._width - self.stride)

    def spans(self, text: str) -> NDArray[np.int64]:
        """The start and end of each token, in characters."""
        encoding = self._encode(text)
        if self._locator is None:
            return np.array(encoding.offsets, np.int64)
        return self._locator.spans(text, encoding.ids)

    def _encode(self, text: str) -> Any:
        return self._backend.encode(text, add_special_tokens=False)


def _special_tokens(backend: Backend) -> tuple[Sequence[int], Sequence[int]]:
    """Those that go before a text, and after it."""
    special, whole = backend.encode("").ids, backend.encode(_PROBE).ids
    own = backend.encode(_PROBE, add_special_tokens=False).ids
    for count in range(len(special) + 1):
        if whole == special[:count] + own + special[count:]:
            return special[:count], special[count:]
    raise UnsupportedError("the tokenizer does more than put its special tokens around a text")
