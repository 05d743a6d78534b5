"""Leat's vectors beside those of sentence-transformers, from the same folder."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import (
    Dense,
    Normalize,
    Pooling,
    Transformer,
)

import leat
from leat.text import Embedder

TOLERANCE = 1e-4
WIDTH = 24
PROMPTS = {"query": "Question: ", "document": "Passage: "}

TEXTS = [
    "A leat carries water to a mill wheel.",
    "",
    "  \t ",
    "Crème brûlée, Straße, İstanbul; cafe\u0301",
    "水车在河边转动。 Мельница у реки. طاحونة الماء जल चक्की 😀",
    " ".join(f"Sentence {i} is about {['rivers', 'bread', 'taxes'][i // 70]}." for i in range(210)),
]


@cache
def files_of(name, *patterns):
    wanted = ["*.json", "*.txt", *patterns]
    return Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=["onnx/*", "open*"]))


def assert_alike(folder, ours=None, theirs=None, texts=TEXTS):
    """`ours` has the arguments of Embedder, and `theirs` those of encode. Leat reads the
    checkpoint, even if there is an export beside it."""
    expected = SentenceTransformer(str(folder), device="cpu").encode(texts, **theirs or {})
    got = Embedder(folder, onnx="config.json", **ours or {}).embed(texts)
    np.testing.assert_allclose(got, expected, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "intfloat/e5-small-v2",
    ],
)
def test_a_published_embedder(name):
    assert_alike(files_of(name, "model.safetensors"))


@pytest.mark.parametrize(
    "name", ["distilbert/distilbert-base-uncased-finetuned-sst-2-english", "dslim/bert-base-NER"]
)
def test_a_published_classifier_embeds_without_its_head(name):
    assert_alike(files_of(name, "model.safetensors"), {"pooling": "mean", "normalize": False})


# ---- Small random models ----


def tokenizer_of(name, kind=transformers.AutoTokenizer, **settings):
    return kind.from_pretrained(files_of(name), **settings)


def save_network(folder, model_type, tokenizer, **settings):
    sizes = {"hidden_size": WIDTH, "intermediate_size": 40, "max_position_embeddings": 70}
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        num_hidden_layers=2,
        num_attention_heads=4,
        initializer_range=0.2,
        **sizes | settings,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    tokenizer = tokenizer_of("sentence-transformers/all-MiniLM-L6-v2")
    return save_network(tmp_path_factory.mktemp("bert"), "bert", tokenizer)


def save(folder, network, *modules, **settings):
    whole = SentenceTransformer(modules=[Transformer(str(network)), *modules], **settings)
    whole.save(str(folder), create_model_card=False)
    return folder


@pytest.mark.parametrize("mode", ["mean", "cls", "max", "lasttoken"])
def test_each_pooling(bert, mode, tmp_path):
    assert_alike(save(tmp_path, bert, Pooling(WIDTH, mode)))


@pytest.mark.parametrize("activation", ["Identity", "Tanh", "ReLU", "GELU", "Sigmoid"])
def test_dense_modules(bert, activation, tmp_path):
    torch.manual_seed(1)
    first = Dense(WIDTH, 37, activation_function=getattr(torch.nn, activation)())
    later = Normalize(), Dense(37, 11, bias=False), Normalize()
    assert_alike(save(tmp_path, bert, Pooling(WIDTH), first, *later))


@pytest.mark.parametrize("options", [{}, {"prompt_name": "query"}, {"prompt": "About: "}])
def test_prompts(bert, options, tmp_path):
    save(tmp_path, bert, Pooling(WIDTH), prompts=PROMPTS, default_prompt_name="document")
    assert_alike(tmp_path, options, options)


@pytest.mark.parametrize("later", [[], [Normalize()]])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"dimensions": 5}, {"truncate_dim": 5}),
        ({"normalize": True}, {"normalize_embeddings": True}),
    ],
)
def test_shortened_vectors(bert, later, ours, theirs, tmp_path):
    assert_alike(save(tmp_path, bert, Pooling(WIDTH), *later, truncate_dim=9), ours, theirs)


def test_a_decoder_with_its_last_token(tmp_path):
    settings = {"add_eos_token": True, "padding_side": "left"}
    tokenizer = tokenizer_of("FacebookAI/roberta-base", transformers.Qwen2Tokenizer, **settings)
    tokenizer.add_eos_token = True
    network = save_network(
        tmp_path / "qwen3", "qwen3", tokenizer, num_key_value_heads=2, head_dim=8
    )
    model = save(tmp_path / "model", network, Pooling(WIDTH, "lasttoken"), prompts=PROMPTS)
    assert_alike(model)
    assert_alike(model, {"prompt_name": "query"}, {"prompt_name": "query"})


def test_positions_that_start_after_the_padding(tmp_path):
    """Left to itself, sentence-transformers takes two tokens too many here, and fails."""
    network = save_network(tmp_path / "roberta", "roberta", tokenizer_of("FacebookAI/roberta-base"))
    model = save(tmp_path / "model", network, Pooling(WIDTH))
    assert_alike(model, theirs={"processing_kwargs": {"text": {"max_length": 68}}})
    with pytest.raises(leat.InvalidArgumentError, match="at most 68"):
        Embedder(model, max_length=69)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    pieces = [
        *letters,
        *(f"{letter}</w>" for letter in letters),
        "<|startoftext|>",
        "<|endoftext|>",
    ]
    tokenizer = transformers.CLIPTokenizer({piece: i for i, piece in enumerate(pieces)})

    sizes = {"hidden_size": WIDTH, "intermediate_size": 40, "num_hidden_layers": 2}
    sizes["num_attention_heads"] = 4
    ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    config = transformers.CLIPConfig(
        text_config=sizes | ends | {"vocab_size": len(pieces), "max_position_embeddings": 50},
        vision_config=sizes | {"image_size": 32, "patch_size": 16},
        projection_dim=13,
    )
    torch.manual_seed(0)
    transformers.CLIPModel(config).save_pretrained(folder)
    tokenizer.model_max_length = 50
    transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer).save_pretrained(folder)
    return folder


def test_the_text_tower_of_clip(clip, tmp_path):
    assert_alike(clip, {"normalize": False})
    assert_alike(save(tmp_path, clip, Normalize()))

    # An older release named the module otherwise, and saved no settings for it.
    listing = json.loads((tmp_path / "modules.json").read_text())
    listing[0]["type"] = "sentence_transformers.models.CLIPModel"
    (tmp_path / "modules.json").write_text(json.dumps(listing))
    (tmp_path / "sentence_bert_config.json").unlink()
    assert_alike(tmp_path)
