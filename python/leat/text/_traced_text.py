"""A tokenizer's normalizer, run so that each character remembers where in the text it came from.

The library says what the characters become. Their origins follow the rules of tokenizers 0.23.
"""

import json
import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leat._errors import UnsupportedError
from leat.text._backend import backend_of
from leat.text._vocabulary import WHITE_SPACE

Part = dict[str, Any]  # of a tokenizer.json

JOINERS = "\u200c\u200d"
CACHE_SIZE = 1 << 15  # entries, each of a few characters


class Traced(NamedTuple):
    text: str
    origins: NDArray[np.int64]  # for each character, an index into the user's text

    def cut(self, start: int, end: int) -> "Traced":
        return Traced(self.text[start:end], self.origins[start:end])


_Step = Callable[[Traced], Traced]


def refusal(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"cannot find the offsets of tokens {what}; "
        "an older tokenizers gives them itself: pip install 'tokenizers<1'"
    )


def flatten(step: Part | None, key: str) -> Iterator[Part]:
    """`key` is the field in which a Sequence has its steps."""
    if step and key in step:
        for inner in step[key]:
            yield from flatten(inner, key)
    elif step:
        yield step


def probe(**parts: Part) -> Callable[[str], list[int]]:
    """From a text to its ids, by a tokenizer of these parts alone."""
    encode = backend_of(json.dumps({"version": "1.0", **parts})).encode
    return lambda text: encode(text).ids


class Normalizer:
    def __init__(self, description: Part | None) -> None:
        self._steps = [_step(step) for step in flatten(description, "normalizers")]

    def __call__(self, text: str, start: int = 0) -> Traced:
        """`start` is the origin of the first character."""
        traced = Traced(text, np.arange(start, start + len(text), dtype=np.int64))
        for step in self._steps:
            traced = step(traced) if traced.text else traced
        return traced


def _step(step: Part) -> _Step:
    match step.get("type"):
        case "Lowercase" | "StripAccents" | "Nmt":
            return _ByCharacter(step)
        case "NFC" | "NFD" | "NFKC" | "NFKD":
            return _UnicodeForm(step)
        case "Precompiled":
            return _Precompiled(step)
        case "BertNormalizer":
            return _bert(step)
        case "Replace":
            return partial(_replace, _pattern(step["pattern"]), step["content"])
        case "Prepend":
            return partial(_prepend, step["prepend"])
        case "Strip":
            return partial(_strip, step["strip_left"], step["strip_right"])
    raise refusal(f"after the normalizer {step.get('type')}")


# Steps that the library is asked about


class _Table(dict[int, str]):
    """For str.translate, filled as characters turn up."""

    def __init__(self, find: Callable[[str], str]) -> None:
        self._find = find

    def __missing__(self, code: int) -> str:
        if len(self) >= CACHE_SIZE:
            self.clear()
        self[code] = found = self._find(chr(code))
        return found


class _ByCharacter:
    """A step in which no character depends on its neighbours."""

    def __init__(self, step: Part) -> None:
        vocabulary = {f"<0x{byte:02X}>": byte for byte in range(256)}
        model = {"type": "BPE", "vocab": vocabulary, "merges": [], "byte_fallback": True}
        self._bytes = probe(normalizer=step, model=model)
        self.forms = _Table(self.form)
        self._sizes = _Table(lambda character: chr(len(self.forms[ord(character)])))

    def form(self, text: str) -> str:
        return bytes(self._bytes(text)).decode()

    def __call__(self, traced: Traced) -> Traced:
        text, origins = traced
        sizes = text.translate(self._sizes).encode("latin-1")
        if sizes.count(1) != len(sizes):
            origins = origins.repeat(np.frombuffer(sizes, np.uint8))
        return Traced(text.translate(self.forms), origins)


def _bert(step: Part) -> _Step:
    whole = _ByCharacter(step)
    if not (step["lowercase"] if step.get("strip_accents") is None else step["strip_accents"]):
        return whole

    # Accents are stripped from the decomposed text, in which marks may have changed places.
    clean = _ByCharacter(step | {"strip_accents": False, "lowercase": False})
    decompose = _UnicodeForm({"type": "NFD"})
    fold = _ByCharacter(step | {"clean_text": False, "handle_chinese_chars": False})
    return lambda traced: whole(traced) if traced.text.isascii() else fold(decompose(clean(traced)))


# Nothing combines with a printable ASCII character that follows it, so runs are independent.
_RUN = re.compile("[ -~]?[^ -~]+")
_LONGEST_CACHED_RUN = 32


class _ByRun(_ByCharacter):
    """A step that joins or reorders characters.

    Each new character uses up some of the old, in order, and has the origin of the first of them.
    If it uses none, it has the origin of the last one used.
    """

    def __init__(self, step: Part) -> None:
        super().__init__(step)
        self._cached_uses = lru_cache(CACHE_SIZE)(self._uses)

    def _uses(self, run: str) -> list[int]:
        """How many are removed at the start of `run`, and then how many each new character uses."""
        raise NotImplementedError

    def __call__(self, traced: Traced) -> Traced:
        text = traced.text
        if text.isascii() and text.isprintable():
            return super().__call__(traced)
        if (form := self.form(text)) == text:
            return traced

        # Removals before the first new character fall on uses[0] and go uncounted. That moves all
        # origins back, as it does in tokenizers 0.23.
        uses, done = [0], 0
        for match in _RUN.finditer(text):
            run = match[0]
            own = self._cached_uses(run) if len(run) <= _LONGEST_CACHED_RUN else self._uses(run)
            uses += [1] * (match.start() - done)
            uses[-1] += own[0]
            uses += own[1:]
            done = match.end()
        uses += [1] * (len(text) - done)

        counts = np.array(uses, np.int64)[1:]
        if len(counts) != len(form):
            raise refusal("in a text whose normalised form cannot be traced")
        return Traced(form, traced.origins[counts.cumsum() - np.maximum(counts, 1)])


class _UnicodeForm(_ByRun):
    def __init__(self, step: Part) -> None:
        super().__init__(step)
        self._parts = _ByCharacter({"type": step["type"][:-1] + "D"}).forms

    def _uses(self, run: str) -> list[int]:
        if (form := self.form(run)) == run:
            return [0] + [1] * len(run)

        # The first part of a character uses it up, wherever that part goes. Equal parts keep their
        # order, which tells them apart.
        waiting: defaultdict[str, deque[bool]] = defaultdict(deque)
        for old in run:
            for index, part in enumerate(self._parts[ord(old)]):
                waiting[part].append(index == 0)
        uses = (sum(waiting[part].popleft() for part in self._parts[ord(new)]) for new in form)
        return [0, *uses]


class _Precompiled(_ByRun):
    """SentencePiece's rules. They replace a short grapheme whole, and else each character."""

    _LONGEST_GRAPHEME_BYTES = 5

    def __init__(self, step: Part) -> None:
        super().__init__(step)
        self._cached_form = lru_cache(CACHE_SIZE)(self.form)

    def _uses(self, run: str) -> list[int]:
        form, uses, start = self.form(run), [0], 0
        if form == run:
            return [0] + [1] * len(run)

        while start < len(run):
            end, new = self._replacement(run, start, form, len(uses) - 1)
            paired = min(len(new), end - start)
            uses += [1] * paired + [0] * (len(new) - paired)
            uses[-1] += end - start - paired
            start = end
        return uses

    def _replacement(self, run: str, start: int, form: str, place: int) -> tuple[int, str]:
        """The end of what is replaced from `start`, and what it becomes at `place` in `form`."""
        end, new = start + 1, self.forms[ord(run[start])]
        while end < len(run):
            longer, apart = run[start : end + 1], new + self.forms[ord(run[end])]
            if len(longer.encode()) > self._LONGEST_GRAPHEME_BYTES:
                break
            # Python does not know graphemes, but `form` shows if these were replaced one by one.
            if form.startswith(apart, place) and not _is_whole(longer, run[end + 1 : end + 2]):
                break
            if (together := self._cached_form(longer)) == apart:
                break
            end, new = end + 1, together
        return end, new


# These extend a grapheme without being marks: Thai's and Lao's AM, and half-width voicing signs.
_LIKE_MARKS = JOINERS + "\u0e33\u0eb3\uff9e\uff9f"


def _is_whole(text: str, following: str) -> bool:
    """Knows the graphemes whose last character would by itself become a space. Their normalised
    form says nothing, since the next character may become a space too."""
    if text[-1] not in JOINERS:
        return text == "\r\n"
    edges = text[0] + following
    return not any(edge in _LIKE_MARKS or unicodedata.category(edge)[0] == "M" for edge in edges)


# Steps that are run here

# What Python's and Rust's expressions agree on: alternatives, each a character or a run of some.
_ALTERNATIVE = r"(?:[\w ▁]|\\[snrt]|\[(?:[\w ▁]|\\[nrt])+\])(?:\+|\{[1-9],\})?"


def _pattern(pattern: Part) -> re.Pattern[str]:
    if pattern.get("String"):
        return re.compile(re.escape(pattern["String"]))
    source = pattern.get("Regex")
    if isinstance(source, str) and re.fullmatch(rf"{_ALTERNATIVE}(?:\|{_ALTERNATIVE})*", source):
        return re.compile(source.replace(r"\s", f"[{WHITE_SPACE}]"))
    raise refusal(f"after the normalizer Replace with the pattern {json.dumps(pattern)}")


def _replace(pattern: re.Pattern[str], content: str, traced: Traced) -> Traced:
    """All of `content` has the origin of the last character that it replaces."""
    text, count = pattern.subn(content.replace("\\", r"\\"), traced.text)
    if count == 0 or (len(content) == 1 and len(text) == len(traced.text)):
        return Traced(text, traced.origins)

    sizes = np.ones(len(traced.text), np.int64)
    for match in pattern.finditer(traced.text):
        sizes[match.start() : match.end()] = 0
        sizes[match.end() - 1] = len(content)
    return Traced(text, traced.origins.repeat(sizes))


def _prepend(prefix: str, traced: Traced) -> Traced:
    origins = traced.origins
    return Traced(prefix + traced.text, np.concatenate([origins[:1].repeat(len(prefix)), origins]))


def _strip(left: bool, right: bool, traced: Traced) -> Traced:
    text = traced.text
    start = len(text) - len(text.lstrip(WHITE_SPACE)) if left else 0
    return traced.cut(start, len(text.rstrip(WHITE_SPACE)) if right else len(text))
