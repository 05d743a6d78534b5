"""Tokenizers that are made from vocab.txt, or from vocab.json and merges.txt; and their lengths."""

import json
from pathlib import Path

import pytest

import leat
from harness import assert_close
from leat._configs import Configs
from leat._hub import Repository
from leat.text import Embedder
from leat.text._backend import backend_of
from leat.text._settings import Settings, classifier_settings
from leat.text._vocabulary import tokenizer_source
from text_models import POSITIONS, TOKENIZER, WORDS, save, vectors

pytestmark = pytest.mark.usefixtures("folder")

CONFIG = "tokenizer_config.json"

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "\u2028", "a\x85b", "mill", "##s", "Mill"]
WORD_PIECES = {"vocab.txt": "\n".join(PIECES) + "\n", "config.json": {"model_type": "bert"}}

PAIRS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "a", "b", "Ġ", "ab", "Ġab", "b</w>", "7", "77"]
BYTE_PAIRS = {
    "vocab.json": {token: index for index, token in enumerate(PAIRS)},
    "merges.txt": "#version: 0.2\na b\nĠ ab\n7 7\n",
    "config.json": {"model_type": "roberta"},
}


def configs_of(files):
    """A file's content is its bytes, its text or its JSON value; None leaves it out."""
    for name, content in files.items():
        if content is not None:
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Configs(Repository("."))


def ids(files, text):
    source = tokenizer_source(configs_of(files), lowercase=False)
    return list(backend_of(source.decode(), 99).encode(text).ids)


def of_class(name, **settings):
    return {CONFIG: {"tokenizer_class": name, **settings}}


@pytest.mark.parametrize(
    ("files", "text", "expected"),
    [
        (WORD_PIECES, "Mills [MASK] x", [2, 7, 8, 4, 1, 3]),
        (WORD_PIECES | {CONFIG: {"do_lower_case": False}}, "Mills", [2, 9, 8, 3]),
        (WORD_PIECES | {"added_tokens.json": {"y": 11, "leat": 10}}, "y LEAT", [2, 11, 10, 3]),
        (WORD_PIECES | {"special_tokens_map.json": {"cls_token": "[MASK]"}}, "", [4, 3]),
        (
            WORD_PIECES | {CONFIG: {"added_tokens_decoder": {"10": {"content": "leat"}}}},
            "leats",
            [2, 10, 1, 3],
        ),
        (WORD_PIECES | of_class("MPNetTokenizerFast"), "mill", [10, 7, 11]),
        (BYTE_PAIRS, "ab ab77<mask>", [0, 8, 9, 12, 4, 2]),
        (BYTE_PAIRS | {CONFIG: {"add_prefix_space": True}}, "ab", [0, 9, 2]),
        (BYTE_PAIRS | of_class("GPT2Tokenizer"), "ab", [8]),
        (BYTE_PAIRS | of_class("GPT2Tokenizer", add_bos_token=True), "ab", [13, 8]),
        (BYTE_PAIRS | of_class("DebertaTokenizer"), "ab", [13, 8, 14]),
        (BYTE_PAIRS | of_class("Qwen2Tokenizer", add_eos_token=True), "77", [11, 11, 13]),
        (BYTE_PAIRS | of_class("CLIPTokenizer", unk_token="<unk>"), " B  b", [13, 10, 10, 14]),
    ],
)
def test_a_tokenizer_is_made_from_a_vocabulary(files, text, expected):
    assert ids(files, text) == expected


@pytest.mark.parametrize(
    ("files", "file"), [(WORD_PIECES, "vocab.txt"), (BYTE_PAIRS, "merges.txt")]
)
@pytest.mark.parametrize(
    "resave",
    [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, lambda text: text[:-1]],
)
def test_how_a_vocabulary_was_saved_makes_no_difference(files, file, resave):
    usual = tokenizer_source(configs_of(files), lowercase=False)
    resaved = configs_of(files | {file: resave(files[file])})
    assert tokenizer_source(resaved, lowercase=False) == usual


def test_a_stored_tokenizer_is_preferred_and_keeps_its_bytes():
    stored = json.dumps(TOKENIZER, indent=3).encode()
    configs = configs_of(WORD_PIECES | {"tokenizer.json": stored})
    assert tokenizer_source(configs, lowercase=False) == stored


@pytest.mark.parametrize(
    ("files", "error", "words"),
    [
        (WORD_PIECES | of_class("BertJapaneseTokenizer"), leat.UnsupportedError, "BertJapanese"),
        ({"config.json": {"model_type": "xlm-roberta"}}, leat.UnsupportedError, "SentencePiece"),
        (WORD_PIECES | {CONFIG: {"do_basic_tokenize": False}}, leat.UnsupportedError, "do_basic"),
        (WORD_PIECES | {CONFIG: {"never_split": ["a-b"]}}, leat.UnsupportedError, "never_split"),
        (WORD_PIECES | {CONFIG: {"auto_map": ["a.B", None]}}, leat.UnsupportedError, "auto_map"),
        (WORD_PIECES | {"config.json": None}, leat.NotFoundError, "names no tokenizer"),
        (WORD_PIECES | {"vocab.txt": None}, leat.NotFoundError, "nor a vocab.txt"),
        (BYTE_PAIRS | {"vocab.json": None}, leat.NotFoundError, "no vocab.json"),
        (WORD_PIECES | {"vocab.txt": b"caf\xe9"}, leat.MalformedError, "not UTF-8"),
        (BYTE_PAIRS | {"merges.txt": "a b\na b c"}, leat.MalformedError, "on line 2"),
        (WORD_PIECES | {CONFIG: {"cls_token": None}}, leat.MalformedError, "no cls_token"),
        (WORD_PIECES | {CONFIG: {"cls_token": 7}}, leat.MalformedError, "7 for a token"),
        (WORD_PIECES | {CONFIG: {"added_tokens_decoder": {"a": {}}}}, leat.MalformedError, "numb"),
    ],
)
def test_what_cannot_be_followed_is_refused(files, error, words):
    with pytest.raises(error, match=words):
        tokenizer_source(configs_of(files), lowercase=False)


def test_an_embedder_needs_only_a_vocabulary():
    network = {"model_type": "bert", "max_position_embeddings": POSITIONS}
    model = save("model", {"tokenizer.json": None, "config.json": network})
    (model / "vocab.txt").write_text("\n".join(WORDS))
    assert_close(Embedder(model).embed(["Water MILL", ""]), vectors(["water mill", ""]))


# ---- Lengths ----


def network(model_type, positions, **more):
    return {"config.json": {"model_type": model_type, "max_position_embeddings": positions, **more}}


@pytest.mark.parametrize(
    ("files", "given", "expected"),
    [
        (network("bert", 514), None, Settings(514)),
        (network("roberta", 514), None, Settings(512)),
        (network("mpnet", 514), 512, Settings(512)),
        (network("xlm-roberta", 514, pad_token_id=0), None, Settings(513)),
        (network("bert", 514) | {CONFIG: {"max_len": 300}}, None, Settings(300)),
        (network("bert", 9) | {"sentence_bert_config.json": {"x": 1}}, None, Settings(9)),
        ({CONFIG: {"truncation_side": "left"}}, 9, Settings(9, truncate_left=True)),
    ],
)
def test_a_classifier_takes_what_its_tokenizer_and_positions_allow(files, given, expected):
    assert classifier_settings(configs_of(files), given) == expected


def test_positions_that_no_token_can_have_do_not_count():
    with pytest.raises(leat.InvalidArgumentError, match="expected at most 512"):
        classifier_settings(configs_of(network("roberta", 514)), 513)

    stated = {"sentence_bert_config.json": {"max_seq_length": POSITIONS}}
    embedder = Embedder(save("model", network("roberta", POSITIONS) | stated))
    assert embedder.settings.max_length == POSITIONS - 2
