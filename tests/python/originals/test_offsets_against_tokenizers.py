"""Locator's spans against the offsets of tokenizers before its 1.0, on random texts."""

import json
import random
import re
import unicodedata
from functools import cache
from pathlib import Path

import pytest
import tokenizers
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

from leat import UnsupportedError
from leat.text._offsets import Locator

BERT = "google-bert/bert-base-uncased"
ROBERTA = "FacebookAI/roberta-base"
XLM = "FacebookAI/xlm-roberta-base"
MODERN = "answerdotai/ModernBERT-base"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MPNET = "sentence-transformers/all-mpnet-base-v2"
MINI = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PUBLISHED = [BERT, ROBERTA, XLM, MODERN, SMOL, MPNET, MINI]

SAMPLE = (
    "The miller's wheel turned 1,234.5 times in Zürich, didn't it? (U.S.A.) e-mail snake_case ## "
    "café Ångström Nguyễn Việt ǖ Straße ẞ ǅ ΟΔΟΣ ὈΔΥΣΣΕΎΣ σοφός İstanbul DİYARBAKIR ılık "
    "Йошкар-Ола ёлка مُحَمَّد القاهرة ﷺ ﻻ שָׁלוֹם नमस्ते क़िला क्षत्रिय กรุงเทพ น้ำ "
    "서울 한국어 ㅎㅏ 北京市 東京。"
    "がぎ ｶﾞｷﾞ 𠮷 豈 ＡＢＣ１２３！ ﬁnal ﬃ ½ ㎒ ™ … ª ´ ¨ Ω 𝐁old ▁ Ġ “so” — 👩‍👩‍👧 👍🏽 🇫🇷 ❤️ 1️⃣ 🫠 "
    "[MASK] [UNK] [SEP] [mask] <mask> <unk> <s> </s> ＜unk＞ ＜s＞ <|endoftext|> |||IP_ADDRESS||| "
    "<left> <right> <both> millrace MillRace"
)
WORDS = [*SAMPLE.split(), "x" * 101, "é" * 100]
SPACES = [
    *"\t\n\v\f\r\x85\xa0\u1680\u2000\u2003\u2009\u2028\u2029\u202f\u205f\u3000",
    *("\r\n", "  ", "   ", "\n\n", " " * 30),
]
CONTROLS = "\0\x01\x04\x08\x1c\x1d\x1f\x7f\x9f\xad\u200b\u200c\u200d\u200e\ufeff\ufffd\ue000"
MARKS = "\u0300\u0301\u0302\u0308\u0323\u0327\u0344\u0345\u093c\u094d\u0f73\u1b44\u302e\u3099\ufe0f"
BLOCKS = [(0x20, 0x7F), (0xA0, 0x250), (0x370, 0x500), (0x620, 0x660), (0x900, 0x980)]
BLOCKS += [(0xE00, 0xE60), (0x1100, 0x1200), (0x1E00, 0x2200), (0x3000, 0x3400), (0x4E00, 0xA000)]
BLOCKS += [(0xAC00, 0xD7A4), (0xFB00, 0xFB50), (0xFF00, 0xFFF0), (0x1F300, 0x1F700)]


def random_text(rng):
    def word():
        kind = rng.random()
        if kind < 0.6:
            return rng.choice(WORDS)
        if kind < 0.7:
            return unicodedata.normalize("NFD", rng.choice(WORDS))
        if kind < 0.85:
            block = rng.choice(BLOCKS)
            return "".join(chr(rng.randrange(*block)) for _ in range(rng.randint(1, 5)))
        if kind < 0.93:
            return rng.choice(WORDS)[:2] + "".join(rng.choices(MARKS, k=rng.randint(1, 3)))
        return rng.choice(CONTROLS)

    def gap():
        return rng.choices([" ", "", rng.choice(SPACES)], [5, 3, 2])[0]

    return gap() + "".join(word() + gap() for _ in range(rng.randrange(12)))


def random_texts(seed, count):
    rng = random.Random(seed)
    return [random_text(rng) for _ in range(count)]


def folder_of(name):
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.txt"], ignore_patterns="*/*"))


@cache
def stored(name):
    description = json.loads((folder_of(name) / "tokenizer.json").read_bytes())
    return description | {"padding": None, "truncation": None}


def rebuilt(name, **settings):
    backend = AutoTokenizer.from_pretrained(folder_of(name), **settings).backend_tokenizer
    return json.loads(backend.to_str()) | {"padding": None, "truncation": None}


def step(kind, **fields):
    return {"type": kind, **fields}


def normalizers(*steps):
    return step("Sequence", normalizers=list(steps))


def replace(content, **pattern):
    return step("Replace", pattern=pattern, content=content)


def metaspace(scheme, split=True):
    return step("Metaspace", replacement="▁", prepend_scheme=scheme, split=split)


def byte_level(prefix, regex=True):
    return step("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=regex)


def with_added(description):
    backend = tokenizers.Tokenizer.from_str(json.dumps(description))
    token = tokenizers.AddedToken
    backend.add_special_tokens([token("<left>", lstrip=True), token("<right>", rstrip=True)])
    backend.add_tokens([token("<both>", lstrip=True, rstrip=True), token("café")])
    backend.add_tokens([token("millrace", single_word=True)])
    return json.loads(backend.to_str())


def deberta(*steps):
    return stored(XLM) | {"normalizer": normalizers(*steps), "pre_tokenizer": metaspace("always")}


def split_by_pattern(normalizer):
    words = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    split = step("Split", pattern={"Regex": words}, behavior="Isolated", invert=False)
    return stored(ROBERTA) | {
        "normalizer": normalizer,
        "pre_tokenizer": step("Sequence", pretokenizers=[split, byte_level(False, regex=False)]),
        "post_processor": step("Sequence", processors=[byte_level(True)]),
    }


def trained(model, trainer, **parts):
    """It has seen half of the words, so much is unknown to it."""
    blank = json.loads(tokenizers.Tokenizer(model).to_str())
    backend = tokenizers.Tokenizer.from_str(json.dumps(blank | parts))
    backend.train_from_iterator([" ".join(WORDS[::2])], trainer)
    return json.loads(backend.to_str())


def pairs(fallback, fuse=True, **parts):
    model = tokenizers.models.BPE(unk_token="<unk>", fuse_unk=fuse, byte_fallback=fallback)
    special = ["<unk>", "<s>", "</s>"]
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=300, special_tokens=special)
    description = trained(model, trainer, **parts)
    vocabulary = description["model"]["vocab"]
    for byte in range(256 if fallback else 0):
        vocabulary[f"<0x{byte:02X}>"] = len(vocabulary)
    return description


def whole_words(kind):
    model = tokenizers.models.WordLevel(unk_token="[UNK]")
    trainer = tokenizers.trainers.WordLevelTrainer(special_tokens=["[UNK]", "[SEP]"])
    return trained(model, trainer, normalizer=step("Lowercase"), pre_tokenizer=step(kind))


STRIP = step("Strip", strip_left=True, strip_right=True)
LLAMA = normalizers(step("Prepend", prepend="▁"), replace("▁", String=" "))

CASES = {
    **{name: lambda name=name: stored(name) for name in PUBLISHED},
    **{f"{name} rebuilt": lambda name=name: rebuilt(name) for name in PUBLISHED},
    **{f"{name} added": lambda name=name: with_added(stored(name)) for name in PUBLISHED[:3]},
    "cased": lambda: rebuilt("dslim/bert-base-NER"),
    "lowercase with accents": lambda: rebuilt(BERT, strip_accents=False),
    "prefix space": lambda: with_added(rebuilt(ROBERTA, add_prefix_space=True)),
    "prefix space trimmed": lambda: stored(ROBERTA) | {"pre_tokenizer": byte_level(True)},
    "runs of spaces trimmed": lambda: stored(MODERN) | {"post_processor": byte_level(True)},
    "Llama 3": lambda: split_by_pattern(None),
    **{form: lambda form=form: split_by_pattern(step(form)) for form in ("NFC", "NFKC", "NFD")},
    "DeBERTa": lambda: deberta(STRIP, stored(XLM)["normalizer"], replace(" ", Regex=" {2,}")),
    "DeBERTa rebuilt": lambda: deberta(
        replace(" ", Regex=r"\s{2,}|[\n\r\t]"), step("NFC"), STRIP | {"strip_left": False}
    ),
    "accents stripped": lambda: deberta(
        replace('"', String="##"), *map(step, ["Nmt", "NFKD", "StripAccents", "Lowercase"])
    ),
    "Llama 2": lambda: with_added(pairs(True, normalizer=LLAMA)),
    "Llama 2 rebuilt": lambda: pairs(True, pre_tokenizer=metaspace("first", split=False)),
    "unknown fused": lambda: pairs(False, pre_tokenizer=step("Whitespace")),
    "unknown apart": lambda: pairs(False, fuse=False, pre_tokenizer=metaspace("never")),
    "Whitespace": lambda: whole_words("Whitespace"),
    "WhitespaceSplit": lambda: whole_words("WhitespaceSplit"),
}

# SmolLM2 has no token for these, and the library misplaces what follows them in a word.
SKIPPED_IN_A_WORD = re.compile(r"[\x04\x1d](?:[^\w\s]|[_\x1c\x1f])")


@pytest.mark.parametrize("case", CASES)
def test_spans_are_the_offsets(case):
    description = CASES[case]()
    backend = tokenizers.Tokenizer.from_str(json.dumps(description))
    locator = Locator(description)

    for text in random_texts(case, 1500):
        encoding = backend.encode(text)
        own = [index for index, part in enumerate(encoding.sequence_ids) if part is not None]
        ids, offsets = encoding.ids, encoding.offsets
        try:
            spans = locator.spans(text, [ids[index] for index in own])
        except UnsupportedError:
            assert case.startswith(SMOL) and SKIPPED_IN_A_WORD.search(text), ascii(text)
        else:
            assert spans.tolist() == [list(offsets[index]) for index in own], ascii(text)
