"""What a tokenizer's model is given: the text after added tokens, normalizer and pre-tokenizer."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leat.text._traced_text import (
    CACHE_SIZE,
    JOINERS,
    Normalizer,
    Part,
    Traced,
    flatten,
    probe,
    refusal,
)
from leat.text._vocabulary import WHITE_SPACE

# Stands for an added token, and has the origins of its two ends. No valid text has surrogates.
MARK = "\ud800\ud800"


class Added(NamedTuple):
    id: int
    text: str  # as matched, with any white space that it takes in


class Words(NamedTuple):
    """Words end to end. Each array has an element for each character."""

    codes: NDArray[np.uint32]
    origins: NDArray[np.int64]
    starts: NDArray[np.bool_]  # of words, but for those that only `Splitter.joins` finds

    def text(self) -> str:
        return self.codes.tobytes().decode("utf-32-le", "surrogatepass")

    def without(self, dropped: NDArray[np.bool_]) -> "Words":
        """A word ends where a character is dropped."""
        starts, kept = self.starts.copy(), ~dropped
        starts[1:] |= dropped[:-1]
        return Words(self.codes[kept], self.origins[kept], starts[kept])


class Splitter:
    """From a text to its words, and the added tokens that their marks stand for."""

    def __init__(self, description: Part) -> None:
        if step := description.get("piece_normalizer"):
            raise refusal(f"after the piece normalizer {step.get('type')}")

        self._normalize = Normalizer(description.get("normalizer"))
        added = description.get("added_tokens") or []
        self._raw = _Finder({token["content"]: token for token in added if not token["normalized"]})
        later = [token for token in added if token["normalized"]]
        self._later = _Finder({self._normalize(token["content"]).text: token for token in later})

        steps = list(flatten(description.get("pre_tokenizer"), "pretokenizers"))
        self._steps = list(_steps(steps))
        self.kinds = [step["type"] for step in steps]
        self.has_byte_level_words = any(
            step["type"] == "ByteLevel" and step.get("use_regex", True) for step in steps
        )

        by_pairs = [step for step in steps if step["type"] in _SPLIT_BY_PAIRS]
        words = probe(
            pre_tokenizer={"type": "Sequence", "pretokenizers": by_pairs or [_AT_SPACES]},
            model={"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
        )
        # Whether two characters, side by side, are of one word.
        self.joins: Callable[[str], bool] = lru_cache(CACHE_SIZE)(
            lambda pair: not by_pairs or len(words(pair)) == 1
        )

    def __call__(self, text: str) -> tuple[Words, list[Added]]:
        pieces, added = [], []
        for piece, token in self._pieces(text):
            if token:
                added.append(Added(token["id"], piece.text))
            pieces.append(Traced(MARK, piece.origins[[0, -1]]) if token else piece)

        joined = "".join([piece.text for piece in pieces]).encode("utf-32-le", "surrogatepass")
        codes = np.frombuffer(joined, "<u4")
        origins = np.concatenate([piece.origins for piece in pieces] or [np.zeros(0, np.int64)])
        words, start = Words(codes, origins, np.zeros(len(codes), np.bool_)), 0
        for piece in pieces:
            words.starts[start] = True
            start += len(piece.text)

        for step in self._steps:
            words = step(words)
        return words, added

    def _pieces(self, text: str) -> Iterator[tuple[Traced, Part | None]]:
        for start, end, token in self._raw.split(text):
            if token:
                yield Traced(text[start:end], np.array([start, end - 1], np.int64)), token
                continue
            traced = self._normalize(text[start:end], start)
            for first, last, inner in self._later.split(traced.text):
                yield traced.cut(first, last), inner


# Added tokens


class _Finder:
    """Finds the leftmost of some tokens, and the longest of those that start there."""

    def __init__(self, tokens: dict[str, Part]) -> None:
        self._tokens = tokens

        # Grouped by first character, as `re` tries alternatives one by one.
        texts = sorted(filter(None, tokens), key=lambda text: (text[0], -len(text)))
        groups = [
            f"{re.escape(first)}(?:{'|'.join(re.escape(text[1:]) for text in group)})"
            for first, group in groupby(texts, lambda text: text[0])
        ]
        self._pattern = re.compile("|".join(groups) or r"\A(?!)")

    def split(self, text: str) -> Iterator[tuple[int, int, Part | None]]:
        """The span of each token, and of each text between them that is not empty."""
        done = 0
        for match in self._pattern.finditer(text):
            token, (start, end) = self._tokens[match[0]], match.span()
            neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
            if token["single_word"] and any(map(_is_of_a_word, neighbours)):
                continue
            if start < done and (token["lstrip"] or token["rstrip"]):
                raise refusal("where two added tokens take in the same white space")
            while token["lstrip"] and start > done and text[start - 1] in WHITE_SPACE:
                start -= 1
            while token["rstrip"] and end < len(text) and text[end] in WHITE_SPACE:
                end += 1

            if done < start:
                yield done, start, None
            yield start, end, token
            done = end
        if done < len(text):
            yield done, len(text), None


def _is_of_a_word(character: str) -> bool:
    kind = unicodedata.category(character)
    return kind[0] in "LM" or kind in ("Nd", "Nl", "Pc") or character in JOINERS


# Pre-tokenizers. Only what they drop, add or change is followed: tokens show where they split.

_AT_SPACES = {"type": "WhitespaceSplit"}
_DROP_SPACES = ("WhitespaceSplit", "Whitespace", "BertPreTokenizer")
_SPLIT_BY_PAIRS = ("Whitespace", "BertPreTokenizer", "Digits", "Punctuation")

_IS_SPACE = np.zeros(ord(max(WHITE_SPACE)) + 2, np.bool_)  # the last is for all higher codes
_IS_SPACE[list(map(ord, WHITE_SPACE))] = True


def _steps(steps: list[Part]) -> Iterator[Callable[[Words], Words]]:
    """A prefix needs every word's start, so it may follow only a step that marks them all."""
    earlier: list[str] = []
    for step in steps:
        kind, behavior = step["type"], step.get("behavior", "Isolated")
        name = f"after the pre-tokenizer {' then '.join([*earlier, kind])}"
        only_splits = (kind == "Split" and behavior != "Removed") or (
            kind in ("Digits", "Punctuation") and behavior in ("Isolated", "Contiguous")
        )
        if "ByteLevel" in earlier and not only_splits:
            raise refusal(name)

        if kind in _DROP_SPACES:
            yield _drop_spaces
        elif kind in ("Metaspace", "ByteLevel"):
            scheme = step.get("prepend_scheme", "always")
            scheme = scheme if step.get("add_prefix_space", True) else "never"
            space = ord(step.get("replacement", " "))
            if scheme != "never" and set(earlier) - {"WhitespaceSplit"}:
                raise refusal(f"{name}, which adds a space to each word")

            if kind == "Metaspace":
                yield partial(_replace_spaces, space)
            if scheme != "never":
                yield partial(_add_prefix, space, scheme == "first")
            if kind == "Metaspace" and step.get("split", True):
                yield partial(_split_before, space)
        elif not only_splits:
            raise refusal(f"{name} with the behavior {behavior}" if "behavior" in step else name)
        earlier.append(kind)


def _drop_spaces(words: Words) -> Words:
    return words.without(_IS_SPACE.take(words.codes, mode="clip"))


def _replace_spaces(code: int, words: Words) -> Words:
    codes = words.codes.copy()
    codes[codes == ord(" ")] = code
    return Words(codes, words.origins, words.starts)


def _add_prefix(code: int, first_only: bool, words: Words) -> Words:
    """A prefix has the origin of the character that follows it."""
    lacking = words.starts & (words.codes != code) & (words.codes != ord(MARK[0]))
    if first_only:
        lacking &= words.origins == 0

    sizes = lacking + 1
    codes, starts = words.codes.repeat(sizes), words.starts.repeat(sizes)
    places = lacking.nonzero()[0]
    places += np.arange(len(places))
    codes[places] = code
    starts[places + 1] = False
    return Words(codes, words.origins.repeat(sizes), starts)


def _split_before(code: int, words: Words) -> Words:
    return Words(words.codes, words.origins, words.starts | (words.codes == code))
