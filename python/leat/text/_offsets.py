"""Where each token is in its text, which the package tokenizers no longer says from its 1.0 on.

The text is put through the tokenizer's steps once more, each character keeping its origin. The
tokens, end to end, must then spell exactly what came out, so their lengths give their places.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leat.text._traced_text import Part, flatten, refusal
from leat.text._traced_words import MARK, Added, Splitter, Words
from leat.text._vocabulary import WHITE_SPACE

_MARK_BYTES = MARK.encode(errors="surrogatepass")
_NO_BYTES = b"\xff"  # the spelling of a token that no text has: this is never in UTF-8

# A byte-level vocabulary writes these bytes as the characters from U+0100 on, and the others as
# the characters of their own number.
_MOVED_BYTES = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_TO_BYTES = dict(enumerate(_MOVED_BYTES, 0x100))
_TRIMMED = WHITE_SPACE + chr(0x100 + ord(" "))


class Locator:
    """Gives the offsets that tokenizers 0.23 gives. Any number of threads may use it at once."""

    def __init__(self, description: dict[str, Any]) -> None:
        """`description` is a tokenizer.json that the library reads."""
        self._split = Splitter(description)
        self._model = model = _Model(description["model"], self._split)
        self._trims = _trims(description.get("post_processor"))

        # An empty spelling is one that depends on the text.
        added_ids = [token["id"] for token in description.get("added_tokens") or []]
        varying = added_ids if model.unknown_id is None else [*added_ids, model.unknown_id]
        self._spellings = model.spellings | dict.fromkeys(varying, b"")

        self._margins = np.zeros((max(self._spellings) + 1 if self._trims else 0, 2), np.int64)
        if self._trims:
            self._margins[list(model.tokens)] = list(map(_margins, model.tokens.values()))

    def spans(self, text: str, ids: Sequence[int]) -> NDArray[np.int64]:
        """The start and end of each token in characters, with the shape [len(ids), 2].

        `ids` are all those of `text`, without padding or the post-processor's special tokens.
        """
        try:
            spellings = list(map(self._spellings.__getitem__, ids))
        except KeyError as error:
            raise refusal(f"with the id {error}, which is not in the vocabulary") from None

        words, added = self._split(text)
        stream = _Stream(self._model.without_skipped(words))
        sizes = np.fromiter(map(len, spellings), np.int64, len(ids))
        found = {} if all(spellings) else self._fill_in(ids, spellings, sizes, stream, added)
        if b"".join(spellings) != stream.data:
            raise refusal(f"that do not spell their text, {text[:40]!r}")

        # The first and the last byte of each token, then its characters, then their origins.
        places = np.empty((len(ids), 2), np.int64)
        places[:, 1] = sizes.cumsum() - 1
        places[:, 0] = places[:, 1] - sizes + 1
        spans = stream.origins[stream.characters[places]]
        spans[:, 1] += 1

        if self._trims:
            margins = self._margins.take(np.asarray(ids, np.intp), axis=0)
            for index, token in found.items():
                margins[index] = _margins(token)
            for spares_prefix in self._trims:
                _trim(spans, margins, spares_prefix)
        return spans

    def _fill_in(
        self,
        ids: Sequence[int],
        spellings: list[bytes],
        sizes: NDArray[np.int64],
        stream: "_Stream",
        added: list[Added],
    ) -> dict[int, str]:
        """Completes `spellings` and `sizes`. Gives, by index, the tokens named after their text."""
        model, matches, found, filled = self._model, iter(added), {}, 0
        indices = (sizes == 0).nonzero()[0]
        for index, known in zip(indices.tolist(), sizes.cumsum()[indices].tolist(), strict=True):
            place, number = known + filled, ids[index]
            if stream.data.startswith(_MARK_BYTES, place):
                match = next(matches, None)
                if match is None or match.id != number:
                    raise refusal(f"with the id {number} where the text has another added token")
                spelling, found[index] = _MARK_BYTES, match.text
            elif number == model.unknown_id and place < len(stream.data):
                following = spellings[index + 1] if index + 1 < len(ids) else b""
                unknown = model.unknown_text(stream, place, following)
                spelling = unknown.encode(errors="surrogatepass") or _NO_BYTES
                if model.kind == "Unigram":
                    found[index] = unknown
            else:
                spelling = model.spellings.get(number, _NO_BYTES)

            spellings[index], sizes[index] = spelling, len(spelling)
            filled += len(spelling)
        return found


class _Stream:
    """Words in UTF-8, as a token may be part of a character."""

    def __init__(self, words: Words) -> None:
        self.text, self.origins, self.starts = words.text(), words.origins, words.starts
        self.data = self.text.encode(errors="surrogatepass")

        self.characters: NDArray[np.int64]  # for each byte, the index of its character
        if len(self.data) == len(self.text):
            self.characters = np.arange(len(self.data))
        else:
            self.characters = (np.frombuffer(self.data, np.uint8) & 0xC0 != 0x80).cumsum() - 1


class _Model:
    """How a model's tokens are spelt, and what it does with text that it has no token for."""

    def __init__(self, model: Part, splitter: Splitter) -> None:
        self.kind = kind = model.get("type") or _implied_kind(model)
        self._joins, steps = splitter.joins, splitter.kinds
        self._takes_words = kind in ("WordPiece", "WordLevel")
        self._fuses = kind == "Unigram" or bool(model.get("fuse_unk"))
        _check(model, kind, steps)

        if kind == "Unigram":
            self.tokens: dict[int, str] = dict(enumerate(token for token, _ in model["vocab"]))
            self.unknown_id: int | None = model.get("unk_id")
        else:
            self.tokens = {number: token for token, number in model["vocab"].items()}
            self.unknown_id = model["vocab"].get(model.get("unk_token"))
        self._alphabet = {token for token in self.tokens.values() if len(token) == 1}

        prefix = model.get("continuing_subword_prefix") or ""
        spell = _from_byte_level if "ByteLevel" in steps else str.encode
        self.spellings = {
            number: spell(token.removeprefix(prefix) or token) or _NO_BYTES
            for number, token in self.tokens.items()
        }
        for byte in range(256) if model.get("byte_fallback") else ():
            if (number := model["vocab"].get(f"<0x{byte:02X}>")) is not None:
                self.spellings[number] = bytes([byte])

        skips = self.unknown_id is None and splitter.has_byte_level_words
        self._skipped = _skipped_controls(self._alphabet) if skips else None

    def without_skipped(self, words: Words) -> Words:
        if not self._skipped or not (matches := list(self._skipped.finditer(words.text()))):
            return words
        dropped = np.zeros(len(words.codes), np.bool_)
        for match in matches:
            dropped[match.start() : match.end()] = True
        return words.without(dropped)

    def unknown_text(self, stream: _Stream, place: int, following: bytes) -> str:
        """That of an unknown token at the byte `place`. `following` is the next token, if known."""
        text, start = stream.text, int(stream.characters[place])
        own = self.tokens[self.unknown_id] if self.unknown_id is not None else ""
        end = start
        while end < len(text):
            if end > start and (stream.starts[end] or not self._joins(text[end - 1 : end + 1])):
                break
            if self._takes_words:
                end += 1
                continue

            # Unigram may find the unknown token's own name, and may have a longer token that
            # starts with a character that it lacks.
            piece = own if self.kind == "Unigram" and text.startswith(own, end) else text[end]
            is_next = following and stream.data.startswith(following, place)
            if piece in self._alphabet or (end > start and (is_next or not self._fuses)):
                break
            end += len(piece)
            place += len(piece.encode(errors="surrogatepass"))
        return text[start:end]


def _implied_kind(model: Part) -> str:
    """Older files do not name it."""
    if isinstance(model["vocab"], list):
        return "Unigram"
    if "merges" in model:
        return "BPE"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def _check(model: Part, kind: str, steps: list[str]) -> None:
    # By kind, the model's fields and the pre-tokenizers that are not followed.
    unfollowed = {
        "BPE": ["continuing_subword_prefix", "end_of_word_suffix", "byte_level"],
        "Unigram": ["byte_fallback", "ByteLevel"],
        "WordPiece": ["ByteLevel", "Split"],
        "WordLevel": ["ByteLevel", "Split"],
    }
    if kind not in unfollowed:
        raise refusal(f"of the model {kind}")
    for name in unfollowed[kind]:
        if model.get(name) or name in steps:
            raise refusal(f"of the model {kind} with {name}")


def _skipped_controls(alphabet: set[str]) -> re.Pattern[str] | None:
    """With no unknown token, BPE skips what it lacks. tokenizers 0.23 then misplaces the rest of
    the word, so this finds such characters only where one of ByteLevel's words ends."""
    controls = {chr(byte) for byte in range(0x20) if chr(0x100 + byte) not in alphabet}
    if not (lacking := "".join(controls - set(WHITE_SPACE))):
        return None
    word_end = rf"[^\W_]|[{WHITE_SPACE}{MARK}]|\Z"
    return re.compile(f"[{lacking}](?<![{lacking}].)[{lacking}]*+(?={word_end})")


def _from_byte_level(token: str) -> bytes:
    try:
        return token.translate(_TO_BYTES).encode("latin-1")
    except UnicodeError:  # an added token that is also in the vocabulary
        return _NO_BYTES


# Post-processors, which may leave a token's spaces out of its span


def _trims(post_processor: Part | None) -> list[bool]:
    """For each step that trims, whether it spares one space at the start of the text."""
    trims = []
    for step in flatten(post_processor, "processors"):
        if step.get("type") in ("ByteLevel", "RobertaProcessing"):
            trims += [step.get("add_prefix_space", True)] if step.get("trim_offsets", True) else []
        elif step.get("type") not in ("TemplateProcessing", "BertProcessing"):
            raise refusal(f"after the post-processor {step.get('type')}")
    return trims


def _margins(token: str) -> tuple[int, int]:
    return len(token) - len(token.lstrip(_TRIMMED)), len(token) - len(token.rstrip(_TRIMMED))


def _trim(spans: NDArray[np.int64], margins: NDArray[np.int64], spares_prefix: bool) -> None:
    starts, ends, before, after = spans[:, 0], spans[:, 1], margins[:, 0], margins[:, 1]
    if spares_prefix:
        is_first = starts == 0
        is_first[:1] = True
        before = np.where(is_first & (before == 1), 0, before)
    np.minimum(starts + before, ends, out=starts)
    np.maximum(ends - after, starts, out=ends, where=ends >= after)
