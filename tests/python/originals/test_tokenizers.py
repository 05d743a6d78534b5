"""Leat's tokenizers beside those of transformers' AutoTokenizer."""

import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from leat._configs import Configs
from leat._hub import Repository
from leat.text._vocabulary import tokenizer_source

BERT = "dslim/bert-base-NER"
MPNET = "sentence-transformers/all-mpnet-base-v2"
ROBERTA = "FacebookAI/roberta-base"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"

WITH_BOTH = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    MPNET,
    ROBERTA,
]
WITH_VOCABULARY = ["distilbert/distilbert-base-uncased-finetuned-sst-2-english", BERT]
WITH_TOKENIZER = [
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "FacebookAI/xlm-roberta-base",
    "answerdotai/ModernBERT-base",
]

TEXTS = [
    "",
    " ",
    "A leat carries water to a mill; it's 1,250 m long, and isn't DRY.",
    "The wheel turned 20240 times.  " * 300,
    "水车在河边转动。 Мельница у реки. طاحونة الماء जल चक्की 물레방아 みずぐるま 😀",
    "Café cafe\u0301 Ångström İstanbul ﬁne ẞ",
    "  two\tkinds\r\nof\u2028line\x85end,\xa0and\u3000spaces\u200b \x00\x1f  7  ",
    "trailing space ",
    "x" * 150,
    "a [MASK] b <mask> c [SEP] </s> <s> [mask] <|endoftext|> <|im_start|> <unk> [UNK]",
    "Millrace millrace <new>  <Extra> <image> [E1]x",
]


def files_of(name):
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.txt"], ignore_patterns="*/*"))


def copy_of(name, folder, files=None, without="tokenizer.json"):
    """`files` has JSON objects by name."""
    for path in files_of(name).iterdir():
        if path.suffix in (".json", ".txt") and path.name != without:
            shutil.copyfile(path, folder / path.name)
    for file, values in (files or {}).items():
        (folder / file).write_text(json.dumps(values))
    return folder


def assert_alike(folder, texts=TEXTS, loader=AutoTokenizer):
    source = tokenizer_source(Configs(Repository(str(folder))), lowercase=False)
    ours, theirs = Tokenizer.from_str(source.decode()), loader.from_pretrained(folder)
    ours.no_padding()
    ours.no_truncation()

    for record in [*((text,) for text in texts), (TEXTS[2], TEXTS[4])]:
        got = ours.encode(*record)
        expected = theirs(*record, return_offsets_mapping=True, return_token_type_ids=True)
        assert got.ids == expected["input_ids"], record
        assert got.offsets == expected["offset_mapping"], record
        assert got.type_ids == expected["token_type_ids"], record


@pytest.mark.parametrize("name", [*WITH_BOTH, *WITH_VOCABULARY, SMOL])
def test_a_published_vocabulary(name, tmp_path):
    assert_alike(copy_of(name, tmp_path))


@pytest.mark.parametrize("name", WITH_BOTH + WITH_TOKENIZER)
def test_a_published_tokenizer(name):
    assert_alike(files_of(name))


def test_a_stored_step_that_the_named_class_lacks_is_kept():
    """This file splits at digits, as its model was trained. From its version 5, transformers builds
    GPT2Tokenizer's own steps instead, which differ where several spaces precede a digit."""
    assert_alike(files_of(SMOL), loader=PreTrainedTokenizerFast)
    assert_alike(files_of(SMOL), [text for text in TEXTS if "  7" not in text])


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        (BERT, "BertTokenizerFast", {}),
        (BERT, "DistilBertTokenizer", {"do_lower_case": True, "strip_accents": False}),
        (BERT, "ElectraTokenizer", {"do_lower_case": False, "strip_accents": True}),
        (BERT, "ConvBertTokenizer", {"tokenize_chinese_chars": False}),
        (BERT, "MobileBertTokenizer", {}),
        (BERT, "SqueezeBertTokenizer", {}),
        (BERT, "MPNetTokenizer", {}),
        (ROBERTA, "RobertaTokenizer", {"add_prefix_space": True}),
        (ROBERTA, "BartTokenizer", {"trim_offsets": False}),
        (ROBERTA, "LongformerTokenizer", {}),
        (ROBERTA, "GPT2Tokenizer", {"add_bos_token": True, "add_prefix_space": True}),
        (ROBERTA, "DebertaTokenizer", {}),
        (ROBERTA, "Qwen2Tokenizer", {"add_bos_token": True, "add_eos_token": True}),
        (ROBERTA, "CLIPTokenizer", {}),
    ],
)
def test_each_class_and_its_settings(name, kind, settings, tmp_path):
    files = {"tokenizer_config.json": {"tokenizer_class": kind, **settings}}
    assert_alike(copy_of(name, tmp_path, files | {"special_tokens_map.json": {}}))


@pytest.mark.parametrize(
    ("name", "model_types"),
    [
        (BERT, "bert distilbert electra convbert squeezebert ernie megatron-bert nomic_bert mpnet"),
        (ROBERTA, "roberta roberta-prelayernorm bart longformer data2vec-text deberta clip"),
        (ROBERTA, "gpt2 gpt_neo gptj opt qwen2 qwen3"),
    ],
)
def test_the_model_type_chooses_the_class(name, model_types, tmp_path):
    for model_type in model_types.split():
        assert_alike(copy_of(name, tmp_path, {"config.json": {"model_type": model_type}}))


LISTED = {
    "60001": {"content": "<new>", "lstrip": True, "rstrip": True, "special": True},
    "60000": {"content": "millrace", "normalized": True, "single_word": True},
}


@pytest.mark.parametrize("name", [WITH_VOCABULARY[0], ROBERTA])
@pytest.mark.parametrize(
    "files",
    [
        {"added_tokens.json": {"[E1]": 60001, "millrace": 60000}},
        {
            "added_tokens.json": {"<Extra>": 60000},
            "special_tokens_map.json": {
                "mask_token": {"content": "<mask>", "lstrip": True, "normalized": True},
                "additional_special_tokens": ["<Extra>", "<new>"],
            },
        },
        {
            "tokenizer_config.json": {
                "added_tokens_decoder": LISTED,
                "additional_special_tokens": ["<Extra>"],
                "image_token": "<image>",
            },
            "added_tokens.json": {"[E1]": 60002},
            "special_tokens_map.json": {"cls_token": "[E1]"},
        },
        {
            "tokenizer_config.json": {
                "extra_special_tokens": {"image_token": "<image>"},
                "sep_token": {"__type": "AddedToken", "content": "<new>", "rstrip": True},
            }
        },
    ],
)
def test_added_tokens(name, files, tmp_path):
    assert_alike(copy_of(name, tmp_path, files))


def test_unusual_lines_of_a_vocabulary(tmp_path):
    lines = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "\u2028", "##\u2028", "a\x85b", "\x1c"]
    lines += ["mill", "a", "\x0c", "leat ", "", "water\x1f", "mill", "to\u3000", "carries"]
    (tmp_path / "vocab.txt").write_bytes("\n".join(lines).encode())
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    assert_alike(tmp_path)


@pytest.mark.parametrize("kind", ["Qwen2Tokenizer", "LlamaTokenizer", "PreTrainedTokenizerFast"])
def test_a_stored_tokenizer_decides_its_own_first_and_last_tokens(kind, tmp_path):
    settings = {"tokenizer_class": kind, "add_bos_token": True, "add_eos_token": True}
    copy_of(SMOL, tmp_path, {"tokenizer_config.json": settings}, without=None)
    assert_alike(tmp_path, TEXTS[:3])
