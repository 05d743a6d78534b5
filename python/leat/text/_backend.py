"""The package tokenizers, behind one interface.

Its 1.0 has no call that encodes in common with the releases before it, which transformers requires.
"""

from types import ModuleType
from typing import Any

from leat._errors import UnsupportedError

Item = str | tuple[str, ...]  # a text, or a pair


def library() -> ModuleType:
    try:
        import tokenizers
    except ImportError as error:
        raise UnsupportedError("texts need tokenizers: pip install 'leat[text]'") from error
    module: ModuleType = tokenizers
    return module


def backend_of(source: str, max_length: int | None = None, side: str = "right") -> "Backend":
    """`source` is a tokenizer.json, whose own padding and length are set aside."""
    tokenizer = library().Tokenizer.from_str(source)
    kind = _Compiled if hasattr(tokenizer, "compile") else _BeforeOne
    return kind(tokenizer, max_length, side)


class _Compiled:
    has_offsets = False

    def __init__(self, tokenizer: Any, max_length: int | None, side: str) -> None:
        tokenizer.padding = None
        tokenizer.truncation = max_length and library().Truncation(max_length, direction=side)
        compiled = tokenizer.compile()
        self.encode, self.encode_batch = compiled.encode, compiled.encode_batch

    def was_cut(self, item: Item, encoding: Any) -> bool:
        """For an item of the most tokens, which may have had just so many."""
        longer = library().Truncation(len(encoding) + 1)
        return len(self.encode(item, truncation=longer)) > len(encoding)


class _BeforeOne:
    has_offsets = True

    def __init__(self, tokenizer: Any, max_length: int | None, side: str) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if max_length:
            tokenizer.enable_truncation(max_length, direction=side)
        self._encode, self.encode_batch = tokenizer.encode, tokenizer.encode_batch_fast

    def encode(self, item: Item, add_special_tokens: bool = True) -> Any:
        texts = (item,) if isinstance(item, str) else item
        return self._encode(*texts, add_special_tokens=add_special_tokens)

    def was_cut(self, item: Item, encoding: Any) -> bool:
        return bool(encoding.overflowing)


Backend = _Compiled | _BeforeOne
