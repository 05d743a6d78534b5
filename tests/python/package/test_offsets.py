"""The places of tokens in their text, with small tokenizers."""

import base64
import json
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from leat import UnsupportedError
from leat.text import _traced_text
from leat.text._backend import backend_of
from leat.text._offsets import Locator


def step(kind, **fields):
    return {"type": kind, **fields}


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def tokenizer(model, added=(), **steps):
    """`added` has the text of each token, then the names of its flags."""
    known = numbered(token if isinstance(token, str) else token[0] for token in model["vocab"])
    flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
    tokens = [
        {"id": known.setdefault(text, len(known)), "content": text}
        | {flag: flag in own for flag in flags}
        for text, *own in added
    ]
    return {"version": "1.0", "model": model, "added_tokens": tokens, **steps}


def normalizers(*steps):
    return step("Sequence", normalizers=list(steps))


def pre_tokenizers(*steps):
    return step("Sequence", pretokenizers=list(steps))


def replace(content, **pattern):
    return step("Replace", pattern=pattern, content=content)


def metaspace(scheme="always"):
    return step("Metaspace", replacement="▁", prepend_scheme=scheme, split=True)


def byte_level(prefix=False):
    return step("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=True)


def split(behavior):
    return step("Split", pattern={"String": "-"}, behavior=behavior, invert=False)


def precompiled(rules):
    """SentencePiece's double-array trie, with a block of 256 units for each node."""
    prefixes = sorted({key.encode()[:end] for key in rules for end in range(6)})
    blocks = {prefix: 256 * (index + 1) for index, prefix in enumerate(prefixes)}
    units, texts = [0] * 256 * (len(blocks) + 1), b""
    units[0] = blocks[b""] << 10
    for prefix in prefixes[1:]:
        place = blocks[prefix[:-1]] ^ prefix[-1]
        units[place] = (place ^ blocks[prefix]) << 10 | prefix[-1]
        if (rule := rules.get(prefix.decode(errors="replace"))) is not None:
            units[place] |= 1 << 8
            units[blocks[prefix]] = 1 << 31 | len(texts)
            texts += rule.encode() + b"\0"
    data = struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + texts
    return step("Precompiled", precompiled_charsmap=base64.b64encode(data).decode())


def bert(lowercase=True):
    tokens = "[UNK] [SEP] mill ##race cafe Café , ! 北 i ##s \u1109 ##\u1165"
    vocabulary = numbered(tokens.split())
    model = step("WordPiece", vocab=vocabulary, unk_token="[UNK]", continuing_subword_prefix="##")
    flags = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None}
    return tokenizer(
        model | {"max_input_chars_per_word": 10},
        [("[UNK]", "special"), ("[SEP]", "special"), ("weir", "normalized", "single_word")],
        normalizer=step("BertNormalizer", lowercase=lowercase, **flags),
        pre_tokenizer=step("BertPreTokenizer"),
    )


def roberta(prefix=False, trim=True, lacking="", **steps):
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x144)]
    alphabet = [chr(code) for code in printable if chr(code) not in lacking]
    vocabulary = numbered(["<s>", "</s>", *alphabet, "ab", "Ġab"])
    ends = {"cls": ["<s>", 0], "sep": ["</s>", 1]}
    return tokenizer(
        step("BPE", vocab=vocabulary, merges=[["a", "b"], ["Ġ", "ab"]]),
        [("<mask>", "special", "lstrip"), ("<end>", "special", "rstrip"), ("\t\t", "normalized")],
        pre_tokenizer=byte_level(prefix),
        post_processor=step(
            "RobertaProcessing", trim_offsets=trim, add_prefix_space=prefix, **ends
        ),
        **steps,
    )


def unigram(**steps):
    pieces = ["<unk>", "<s>", "▁", "▁mill", "race", "f", "i", "é", "xy"]
    model = step("Unigram", vocab=[[piece, -1.0] for piece in pieces], unk_id=0)
    return tokenizer(model, [("<s>", "special")], **{"pre_tokenizer": metaspace()} | steps)


def llama(fallback=True, fuse=True):
    tokens = ["<unk>", "<s>", "▁", "a", "▁a", *(f"<0x{byte:02X}>" for byte in range(256))]
    model = step("BPE", vocab=numbered(tokens), merges=[["▁", "a"]], unk_token="<unk>")
    return tokenizer(
        model | {"byte_fallback": fallback, "fuse_unk": fuse},
        [("<s>", "special")],
        normalizer=normalizers(step("Prepend", prepend="▁"), replace("▁", String=" ")),
    )


def whole_words(kind):
    model = step("WordLevel", vocab=numbered(["[UNK]", "mill", "!"]), unk_token="[UNK]")
    return tokenizer(model, pre_tokenizer=step(kind))


def encoder(description):
    backend = backend_of(json.dumps(description))
    return lambda text: backend.encode(text, add_special_tokens=False).ids


RULES = precompiled({"ﬁ": "fi", "e\u0301": "é", "\x01": "", "\r": " ", "\n": " "})
XLM = unigram(normalizer=RULES, pre_tokenizer=pre_tokenizers(step("WhitespaceSplit"), metaspace()))
STRIP = step("Strip", strip_left=True, strip_right=True)
DEBERTA = unigram(normalizer=normalizers(STRIP, RULES, replace(" ", Regex=" {2,}")))

SPANS = {
    "empty": (bert(), "", ""),
    "only white space": (bert(), " \n\u3000", ""),
    "word pieces": (bert(), " Millrace,\tmill!", "1-5 5-9 9-10 11-15 15-16"),
    "accents": (bert(), "Café cafe\u0301 İs", "0-4 5-9 11-12 12-13"),
    "cased": (bert(lowercase=False), "Café café", "0-4 5-9"),
    "ideographs and syllables": (bert(), "北京서", "0-1 1-2 2-3 2-3"),
    "control characters": (bert(), "\0mi\u200bll\x7f mill", "1-6 8-12"),
    "unknown words": (bert(), "millpond,pond «mill", "0-8 8-9 9-13 14-15 15-19"),
    "a word too long": (bert(), "millracerace mill", "0-12 13-17"),
    "special tokens": (bert(), "x[UNK]y[SEP]mill", "0-1 1-6 6-7 7-12 12-16"),
    "an added word": (bert(), "WEIR weirs", "0-4 5-10"),
    "trimmed": (roberta(), "ab ab  ab ", "0-2 3-5 6-6 7-9 10-10"),
    "not trimmed": (roberta(trim=False), "ab ab ", "0-2 2-5 5-6"),
    "a prefix space": (roberta(prefix=True), "ab ab", "0-2 3-5"),
    "a first space is spared": (roberta(prefix=True), " ab ab", "0-3 4-6"),
    "parts of characters": (roberta(), "é😀ab", "0-1 0-1 1-2 1-2 1-2 1-2 2-4"),
    "composed": (roberta(normalizer=step("NFC")), "e\u0301ab", "0-1 0-1 2-4"),
    "spaces taken in": (roberta(trim=False), "a  <mask><end> b", "0-1 1-9 9-15 15-16"),
    "spaces taken in and trimmed": (roberta(), "a  <mask><end> b", "0-1 3-9 9-14 15-16"),
    "added white space": (roberta(trim=False), "a\t\t\tb", "0-1 1-3 3-4 4-5"),
    "a skipped byte": (roberta(lacking="Ą"), "a\x04ab", "0-1 2-4"),
    "dropped spaces": (XLM, " millrace  mill", "1-5 5-9 11-15"),
    "rules": (XLM, "ﬁe\u0301\x01race", "0-1 0-1 0-1 1-2 4-8"),
    "a line's end": (XLM, "mill\r\n\nmill", "0-4 7-11"),
    "a first character removed": (XLM, "\x01mill", "0-4"),
    "fused unknowns": (XLM, "mill??xyxx ?", "0-4 4-6 6-8 8-10 11-12 11-12"),
    "runs of spaces": (DEBERTA, "  mill   mill ", "2-6 8-13"),
    "a prefix after a token": (unigram(), "mill<s>mill", "0-4 4-7 7-11"),
    "one prefix": (unigram(pre_tokenizer=metaspace("first")), "f<s>f", "0-1 0-1 1-4 4-5"),
    "byte fallback": (llama(), "a é<s>a", "0-1 1-2 2-3 2-3 3-6 6-7"),
    "unknowns together": (llama(fallback=False), "aéz a", "0-1 1-3 3-5"),
    "unknowns apart": (llama(fallback=False, fuse=False), "aéz a", "0-1 1-2 2-3 3-5"),
    "Whitespace": (whole_words("Whitespace"), "mill! a_b?!c", "0-4 4-5 6-9 9-11 11-12"),
    "WhitespaceSplit": (whole_words("WhitespaceSplit"), "mill!\xa0mill", "0-5 6-10"),
}


@pytest.mark.parametrize(("description", "text", "expected"), SPANS.values(), ids=SPANS)
def test_spans(description, text, expected):
    ids = encoder(description)(text)
    spans = Locator(description).spans(text, ids)
    assert (spans.dtype, spans.shape) == (np.int64, (len(ids), 2))
    assert " ".join(f"{start}-{end}" for start, end in spans) == expected


def test_a_long_text():
    text, count = "Café millpond 北 ", 50_000
    spans = Locator(bert()).spans(text * count, encoder(bert())(text * count))
    shifts = len(text) * np.arange(count).reshape(-1, 1, 1)
    assert np.array_equal(spans.reshape(count, 3, 2), shifts + [[0, 4], [5, 13], [14, 15]])


def test_threads_share_caches_that_overflow(monkeypatch):
    monkeypatch.setattr(_traced_text, "CACHE_SIZE", 4)
    locator, encode = Locator(bert()), encoder(bert())
    texts = [f"{chr(0xAC00 + index) * 9} Café{chr(0x4E00 + index)}" for index in range(400)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda text: locator.spans(text, encode(text)).tolist(), texts))
    assert found == [[[0, 9], [10, 14], [14, 15]]] * len(texts)


def with_model(description, **fields):
    return description | {"model": description["model"] | fields}


@pytest.mark.parametrize(
    ("description", "named"),
    [
        (unigram(normalizer=step("ByteLevel")), "normalizer ByteLevel"),
        (unigram(normalizer=replace("", Regex=r"\p{L}")), "Replace with the pattern"),
        (unigram(pre_tokenizer=step("UnicodeScripts")), "pre-tokenizer UnicodeScripts"),
        (unigram(pre_tokenizer=split("Removed")), "Split with the behavior Removed"),
        (unigram(pre_tokenizer=pre_tokenizers(split("Isolated"), metaspace())), "Split then Meta"),
        (roberta() | {"pre_tokenizer": pre_tokenizers(byte_level(), metaspace())}, "then Meta"),
        (unigram(piece_normalizer=step("Metaspace")), "piece normalizer Metaspace"),
        (with_model(roberta(), byte_level=True), "BPE with byte_level"),
        (unigram(post_processor=step("Other")), "post-processor Other"),
        (with_model(unigram(), type="Other"), "model Other"),
        (with_model(unigram(), byte_fallback=True), "Unigram with byte_fallback"),
        (with_model(roberta(), end_of_word_suffix="</w>"), "BPE with end_of_word_suffix"),
        (bert() | {"pre_tokenizer": split("Isolated")}, "WordPiece with Split"),
    ],
)
def test_a_step_that_cannot_be_followed_is_refused(description, named):
    with pytest.raises(UnsupportedError, match=f"{named}.*pip install 'tokenizers<1'"):
        Locator(description)


@pytest.mark.parametrize(
    ("description", "text", "encoded"),
    [
        (bert(), "mill cafe", "cafe mill"),
        (bert(), "mill cafe", "mill"),
        (bert(), "mill", "mill pond"),
        (bert(), "", "mill"),
        (bert(), "[SEP]", "[UNK]"),
        (bert(), "mill", "[SEP]"),
        (XLM, "millf", "mill?"),
        (roberta(lacking="Ą"), "\x04!?", "\x04!?"),
    ],
)
def test_tokens_that_do_not_spell_the_text_are_refused(description, text, encoded):
    with pytest.raises(UnsupportedError, match="cannot find the offsets"):
        Locator(description).spans(text, encoder(description)(encoded))


@pytest.mark.parametrize("number", [-1, 1000])
def test_an_id_outside_the_vocabulary_is_refused(number):
    with pytest.raises(UnsupportedError, match=f"the id {number}"):
        Locator(bert()).spans("mill", [number])
