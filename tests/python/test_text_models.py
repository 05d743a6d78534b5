"""leat.text's embedder and reranker: their settings, and their results against others'."""

import itertools
import json
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tokenizers

import leat
import text_models
from harness import assert_close
from leat.text import Embedder, Reranker
from suite import files, text_rivals
from text_models import TEXTS, modules, save, scores, text_command, vectors

pytestmark = pytest.mark.usefixtures("folder")

PAIRS = [("water mill", text) for text in TEXTS]
POOLED = {"modules.json": modules("Pooling"), "1_Pooling/config.json": {"pooling_mode": "mean"}}
PROMPTED = {"default_prompt_name": "query", "prompts": {"query": "query: "}}
GENERAL = "config_sentence_transformers.json"


def pooled_by(config):
    return POOLED | {"1_Pooling/config.json": config}


# ---- Settings ----


@pytest.mark.parametrize(
    ("configs", "options", "expected"),
    [
        ({}, {}, {}),
        ({"tokenizer_config.json": {"model_max_length": 6}}, {}, {"length": 6}),
        ({"tokenizer_config.json": {"model_max_length": 1e30}}, {}, {}),
        ({"tokenizer_config.json": {"model_max_length": 512}}, {}, {}),
        ({"sentence_bert_config.json": {"max_seq_length": 7}}, {}, {"length": 7}),
        ({"sentence_bert_config.json": {"max_seq_length": 7}}, {"max_length": 9}, {"length": 9}),
        (POOLED, {}, {"normalize": False}),
        (POOLED, {"normalize": True}, {}),
        (POOLED | {"modules.json": modules("Pooling", "Normalize")}, {}, {}),
        ({}, {"normalize": False, "pooling": "first"}, {"normalize": False, "pooling": "first"}),
        (pooled_by({"pooling_mode": "cls"}), {"normalize": True}, {"pooling": "first"}),
        (pooled_by({"pooling_mode": "max"}), {"normalize": True, "pooling": "mean"}, {}),
        (
            pooled_by({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}),
            {},
            {"pooling": "first", "normalize": False},
        ),
    ],
)
def test_settings_come_from_arguments_then_the_model(configs, options, expected):
    embedder = Embedder(save("model", configs), **options)
    assert_close(embedder.embed(TEXTS), vectors(TEXTS, **expected))


@pytest.mark.parametrize(
    ("configs", "options", "text", "meant"),
    [
        ({}, {}, "Water", "Water"),
        ({"sentence_bert_config.json": {"do_lower_case": True}}, {}, "Water", "water"),
        ({GENERAL: PROMPTED}, {}, "mill", "query: mill"),
        ({GENERAL: PROMPTED}, {"prompt": ""}, "mill", "mill"),
        ({}, {"prompt": "water "}, "mill", "water mill"),
        (
            {"tokenizer_config.json": {"truncation_side": "left"}},
            {"max_length": 3},
            "7 mill",
            "mill",
        ),
    ],
)
def test_what_is_done_to_a_text(configs, options, text, meant):
    assert_close(Embedder(save("model", configs), **options).embed(text), vectors([meant])[0])


def test_settings_say_where_they_come_from():
    configs = POOLED | {"sentence_bert_config.json": {"max_seq_length": 7}}
    assert repr(Embedder(save("model", configs), normalize=True)) == (
        "<leat.text.Embedder 'model': at most 7 tokens (sentence_bert_config.json), "
        "mean pooling (1_Pooling/config.json), L2 normalisation (as given)>"
    )


@pytest.mark.parametrize(
    ("configs", "options", "words"),
    [
        (POOLED | {"modules.json": modules("Pooling", "Dense")}, {}, "Pooling, Dense; expected"),
        (POOLED | {"modules.json": modules("Pooling", "Dense")}, {"pooling": "mean"}, "Dense"),
        ({"modules.json": modules("Pooling")}, {}, "1_Pooling/config.json is missing"),
        ({"modules.json": [{}]}, {}, "without a type"),
        ({"modules.json": {}}, {}, "does not hold a list"),
        (pooled_by({"pooling_mode_max_tokens": True}), {}, "max_tokens pooling"),
        (pooled_by({"pooling_mode": ["cls", "mean"]}), {}, "cls and mean pooling"),
        (pooled_by({"include_prompt": False}), {"prompt": "7 "}, "without the prompt"),
        ({GENERAL: {"truncate_dim": 4}}, {}, "truncate_dim"),
        ({GENERAL: {"default_prompt_name": "q"}}, {}, "no prompt 'q'"),
        ({"sentence_bert_config.json": {"max_seq_length": "7"}}, {}, "'7' for max_seq_length"),
        ({"config.json": None}, {}, "give a maximum length"),
        ({"tokenizer.json": None}, {}, "has no tokenizer.json"),
        ({"tokenizer.json": {"model": 1}}, {}, "cannot read tokenizer.json"),
        ({}, {"max_length": 13}, "at most 12"),
        ({}, {"max_length": 2}, "at least 3"),
        ({}, {"pooling": "max"}, "pooling is 'max'"),
        ({}, {"onnx": "other.onnx"}, "its ONNX files are onnx/model.onnx"),
    ],
)
def test_what_cannot_be_honoured_is_refused(configs, options, words):
    with pytest.raises(leat.Error, match=words):
        Embedder(save("model", configs), **options)


def test_models_that_do_not_suit():
    with pytest.raises(leat.UnsupportedError, match='the input "pixels"'):
        Embedder(save("a", ids="pixels"))
    with pytest.raises(leat.UnsupportedError, match="with a free length"):
        Embedder(save("b", length=3))
    with pytest.raises(leat.Error, match='cannot pool output "logits"'):
        Embedder(save("c", scores=True))
    with pytest.raises(leat.Error, match='cannot squeeze output "hidden"'):
        Reranker(save("d"))


def test_the_onnx_file_may_be_elsewhere():
    save("model", scores=True)
    onnx.save(text_models.network(dtype=np.int32), "model/onnx/narrow.onnx")
    for place in ["onnx/narrow.onnx", save("other"), Path("other/onnx/model.onnx")]:
        assert_close(Embedder("model", onnx=place).embed(TEXTS), vectors(TEXTS))


# ---- Texts in memory ----


def test_any_number_of_texts_gives_the_same_bytes_on_any_workers():
    one, two = (Embedder(save("model"), threads=threads) for threads in (1, 2))
    assert one.embed([]).shape == (0, text_models.WIDTH)
    assert one.embed(iter(TEXTS * 64)).tobytes() == two.embed(np.array(TEXTS)).tobytes() * 64


def test_an_embedder_pickles():
    embedder = Embedder(save("model"), pooling="first")
    arrived = pickle.loads(pickle.dumps(embedder))
    assert arrived.embed(TEXTS).tobytes() == embedder.embed(TEXTS).tobytes()


def test_texts_are_drawn_a_bounded_way_ahead():
    results = Embedder(save("model")).map(itertools.cycle(TEXTS))
    assert_close(np.array(list(itertools.islice(results, len(TEXTS)))), vectors(TEXTS))


@pytest.mark.parametrize(("bad", "words"), [(None, "NoneType"), ("\ud800", "not valid Unicode")])
def test_a_bad_text_raises_at_its_own_position(bad, words):
    results = Embedder(save("model")).map(["mill", "wheel", bad, "water"])
    assert_close(np.array([next(results), next(results)]), vectors(["mill", "wheel"]))
    with pytest.raises(leat.Error, match=f"^text 2 .*{words}"):
        next(results)


@pytest.mark.parametrize(
    ("configs", "options", "sigmoid"),
    [
        ({}, {}, True),
        ({}, {"sigmoid": False}, False),
        ({GENERAL: {"activation_fn": "torch.nn.modules.linear.Identity"}}, {}, False),
        ({"config.json": {"sentence_transformers": {"activation_fn": "nn.Identity"}}}, {}, False),
        ({"config.json": {"sbert_ce_default_activation_function": "nn.Identity"}}, {}, False),
    ],
)
def test_scores(configs, options, sigmoid):
    reranker = Reranker(save("model", configs, scores=True), max_length=12, **options)
    assert_close(reranker.score(PAIRS), scores(PAIRS, sigmoid))


def test_ranking():
    reranker = Reranker(save("model", scores=True))
    positions, found = zip(*reranker.rank("water mill", TEXTS), strict=True)
    assert list(positions) == list(np.argsort(-scores(PAIRS)))
    assert_close(np.float32(found), scores(PAIRS)[list(positions)])
    assert reranker.score([]).shape == (0,)

    with pytest.raises(leat.ArgumentTypeError, match="pair 0 is 'ab'"):
        reranker.score(("ab", "cd"))
    with pytest.raises(leat.ArgumentTypeError, match="expected a list"):
        reranker.rank("water", "mill")
    with pytest.raises(leat.UnsupportedError, match="activation nn.Tanh"):
        Reranker(save("model", {GENERAL: {"activation_fn": "nn.Tanh"}}, scores=True))


# ---- Published models ----

MINILM, MINILM_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
MS_MARCO = "cross-encoder/ms-marco-MiniLM-L6-v2"
LEAST_COSINE = 0.9999

PROSE = [
    "A leat carries water to a mill wheel.",
    "",
    "   ",
    "Crème brûlée, naïve façade, Straße, İstanbul; cafe\u0301",
    "Мельница стоит на реке. Ο μύλος είναι παλιός.",
    "水車は川のそばにある。물레방아 طاحونة الماء पनचक्की",
    "🌊🛞 👩‍👩‍👧 done 🇬🇧",
    " ".join(f"Sentence {i} is about {['rivers', 'bread', 'taxes'][i // 40]}." for i in range(120)),
    "x" * 5000,
    "[SEP] <b>1,234.5</b> \x0b\u2028 \u200b",
]


def assert_same_directions(ours, theirs):
    assert ours.shape == theirs.shape == (len(PROSE), 384)
    np.testing.assert_allclose(np.linalg.norm([ours, theirs], axis=2), 1, atol=1e-5)
    assert (ours.astype(np.float64) * theirs).sum(axis=1).min() >= LEAST_COSINE


def write_lines(lines):
    Path("in.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")


def theirs(name, model):
    python = files.torch_python(*text_rivals.PACKAGES)
    subprocess.run([python, text_rivals.__file__, name, model, "in.txt", "theirs.npy"], check=True)
    return np.load("theirs.npy")


@pytest.fixture(scope="module")
def minilm():
    try:
        return files.published(MINILM_ONNX), files.published(MINILM, "tokenizer.json")
    except Exception as error:  # the hub's client and its HTTP library share no other base
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"MiniLM cannot be had from the Hugging Face hub: {error}")


def test_minilm_against_onnx_runtime_on_a_padded_batch(minilm):
    spec = json.loads(minilm[1].read_bytes())
    spec["truncation"]["max_length"] = 256
    spec["padding"]["strategy"] = "BatchLongest"
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(spec))
    batch = (tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer).encode_batch(
        PROSE
    )
    ids, mask = np.array([(tokens.ids, tokens.attention_mask) for tokens in batch]).swapaxes(0, 1)
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    sums = (onnxruntime.InferenceSession(minilm[0]).run(None, inputs)[0] * mask[..., None]).sum(1)

    write_lines(PROSE)
    process = text_command("embed", MINILM, "--onnx", MINILM_ONNX, "in.txt", "-o", "out.npy")
    assert "at most 256 tokens (sentence_bert_config.json)" in process.stderr
    assert_same_directions(np.load("out.npy"), sums / np.linalg.norm(sums, axis=1, keepdims=True))


@pytest.fixture(params=["tokenizers of its own", "tokenizers that transformers takes"])
def python(request):
    """Options for `text_command`."""
    return {"python": files.torch_python()} if "transformers" in request.param else {}


@pytest.mark.full
@pytest.mark.parametrize("threads", ["1", "2"])
def test_minilm_against_sentence_transformers(minilm, python, threads):
    write_lines(PROSE)
    flags = ["--onnx", MINILM_ONNX, "--threads", threads]
    text_command("embed", MINILM, "in.txt", "-o", "out.npy", *flags, **python)
    assert_same_directions(np.load("out.npy"), theirs("sentence-transformers", MINILM))


@pytest.mark.full
def test_ms_marco_against_sentence_transformers(minilm, python):
    pairs = [(query, text) for query in ["what is a leat", PROSE[7]] for text in PROSE]
    write_lines(map("\t".join, pairs))
    Path("in.json").write_text(json.dumps([{"query": q, "text": text} for q, text in pairs]))

    exported = files.exported_for_zoo("msmarco-dynamo")
    text_command("rerank", MS_MARCO, "--onnx", exported, "in.json", "-o", "out.npy", **python)
    np.testing.assert_allclose(np.load("out.npy"), theirs("cross-encoder", MS_MARCO), atol=1e-4)
