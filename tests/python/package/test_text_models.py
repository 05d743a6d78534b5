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
import pandas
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
PROMPTED = {"default_prompt_name": "query", "prompts": {"query": "query: ", "document": "7 "}}
GENERAL = "config_sentence_transformers.json"
TRANSFORMER, TOKENIZER = "sentence_bert_config.json", "tokenizer_config.json"
IDENTITY = "torch.nn.modules.linear.Identity"
BARE = {"modules.json": None}

# As the present sentence-transformers saves it.
SAVED = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}


def pooled_by(config):
    return POOLED | {"1_Pooling/config.json": config}


def processed_by(**parts):
    return {TRANSFORMER: {"max_seq_length": 9, "processing_kwargs": parts}}


def tokenized_by(**steps):
    return {"tokenizer.json": text_models.TOKENIZER | steps}


CASED = tokenized_by(
    normalizer={
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": False,
        "strip_accents": False,
        "lowercase": False,
    }
)
CUT_LEFT = tokenized_by(truncation=text_models.TOKENIZER["truncation"] | {"direction": "Left"})
FLAGS = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
SPECIAL = tokenized_by(added_tokens=[{"id": 2, "content": "[SEP]", "special": True} | FLAGS])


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
        ({TRANSFORMER: SAVED, GENERAL: {"model_type": "SentenceTransformer"}}, {}, {}),
        ({"sentence_roberta_config.json": {"max_seq_length": 7}}, {}, {"length": 7}),
        *(
            ({TRANSFORMER: {"max_seq_length": 9, key: {"model_max_length": 6}}}, {}, {"length": 6})
            for key in ("tokenizer_args", "processor_kwargs")
        ),
        (processed_by(text={"max_length": 6, "truncation": True}), {}, {"length": 6}),
        (processed_by(text={"max_length": 6}, common={"max_length": 4}), {}, {"length": 4}),
        (processed_by(image={"size": 6}), {}, {"length": 9}),
        ({TRANSFORMER: {"query_length": 4}}, {"max_length": 6}, {"length": 6}),
        (BARE, {"pooling": "first"}, {"pooling": "first"}),
        (POOLED, {}, {"normalize": False}),
        (POOLED, {"normalize": True}, {}),
        (POOLED | {"modules.json": modules("Pooling", "Normalize")}, {}, {}),
        ({}, {"normalize": False, "pooling": "first"}, {"normalize": False, "pooling": "first"}),
        (pooled_by({"pooling_mode": "cls"}), {"normalize": True}, {"pooling": "first"}),
        (pooled_by({"pooling_mode": "max"}), {"normalize": True, "pooling": "mean"}, {}),
        (pooled_by({"pooling_mode_max_tokens": True}), {"normalize": True}, {"pooling": "max"}),
        (pooled_by({"pooling_mode_lasttoken": True}), {"normalize": True}, {"pooling": "last"}),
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
        ({GENERAL: PROMPTED}, {"prompt_name": "document"}, "mill", "7 mill"),
        ({GENERAL: PROMPTED | {"prompts": {"query": None}}}, {}, "mill", "mill"),
        (SPECIAL | {TRANSFORMER: {"do_lower_case": True}}, {}, "Water [SEP]", "water [SEP]"),
        (CASED | {TOKENIZER: {"do_lower_case": True}}, {}, "Water", "water"),
        (CASED | {TOKENIZER: {"strip_accents": True}}, {}, "wäter", "water"),
        (CASED | {TOKENIZER: {"tokenize_chinese_chars": True}}, {}, "水水", "水 水"),
        (
            CASED | {TOKENIZER: {"do_lower_case": True, "tokenizer_class": "TokenizersBackend"}},
            {},
            "Water",
            "Water",
        ),
        (CUT_LEFT, {"max_length": 3}, "7 mill", "mill"),
        (CUT_LEFT | {TOKENIZER: {"truncation_side": "right"}}, {"max_length": 3}, "7 mill", "7"),
        (
            {TRANSFORMER: {"tokenizer_args": {"truncation_side": "left"}}},
            {"max_length": 3},
            "7 mill",
            "mill",
        ),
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
        (POOLED | {"modules.json": modules("Pooling", "LSTM")}, {}, "Pooling, LSTM; expected"),
        (POOLED | {"modules.json": modules("Dense")}, {"pooling": "mean"}, "Dense; expected"),
        ({"1_Pooling/config.json": None}, {}, "1_Pooling/config.json is missing"),
        (BARE, {}, 'does not say how to pool its tokens; give the option "pooling"'),
        ({"modules.json": modules()}, {}, 'give the option "pooling"'),
        ({"modules.json": [{"type": "own.Transformer", "path": ""}]}, {}, '"own.Transformer"'),
        ({"modules.json": [*modules(), modules("Pooling")[1] | {"path": "../p"}]}, {}, "outside"),
        ({GENERAL: {"model_type": "SparseEncoder"}}, {}, "SparseEncoder"),
        ({"2_Normalize/config.json": {"module_input_name": "token_embeddings"}}, {}, "input_name"),
        (pooled_by({"pooling_mode": "mean", "temperature": 2}), {}, "temperature = 2"),
        (processed_by(text={"add_special_tokens": False}), {}, "text.add_special_tokens = false"),
        (processed_by(common={"truncation": False}), {}, "processing_kwargs.common.truncation"),
        (processed_by(text={"padding": "max_length"}), {}, "padding"),
        ({TRANSFORMER: {"tokenizer_args": {"do_lower_case": False}}}, {}, "args.do_lower_case"),
        ({TRANSFORMER: {"config_args": {"num_hidden_layers": 2}}}, {}, "num_hidden_layers"),
        ({TRANSFORMER: {"model_kwargs": {"variant": "small"}}}, {}, "variant"),
        ({TRANSFORMER: {"transformer_task": "fill-mask"}}, {}, "fill-mask"),
        ({TRANSFORMER: {"module_output_name": "sentence_embedding"}}, {}, "module_output_name"),
        ({TRANSFORMER: {"modality_config": {"text": {}, "message": {}}}}, {}, "config.message"),
        ({TRANSFORMER: {"modality_config": {"image": {}}}}, {}, "without text"),
        (
            {TRANSFORMER: {"modality_config": {"text": {"method_output_name": "pooler_output"}}}},
            {},
            "pooler_output",
        ),
        ({TRANSFORMER: {"document_length": 6}}, {}, "document_length = 6.*max_length"),
        ({TRANSFORMER: {"query_expansion": {"length": 6}}}, {}, "query_expansion"),
        ({TRANSFORMER: {"tokenizer_name_or_path": "acme/other"}}, {}, "tokenizer_name_or_path"),
        ({TRANSFORMER: {"of_a_later_release": 0}}, {}, "of_a_later_release"),
        ({TOKENIZER: {"split_special_tokens": True}}, {}, "split_special_tokens"),
        (BARE | {TOKENIZER: {"chat_template": "{{ x }}"}}, {"pooling": "mean"}, "chat template"),
        (BARE | {"chat_template.jinja": ""}, {"pooling": "mean"}, "chat template"),
        ({"adapter_config.json": {}}, {}, "an adapter"),
        ({"modules.json": [{}]}, {}, "without a type"),
        ({"modules.json": {}}, {}, "does not hold a list"),
        (pooled_by({"pooling_mode_weightedmean_tokens": True}), {}, "weightedmean_tokens"),
        (pooled_by({"pooling_mode": ["cls", "mean"]}), {}, "cls and mean pooling"),
        (pooled_by({"include_prompt": False}), {"prompt": "7 "}, "without the prompt"),
        ({GENERAL: {"truncate_dim": "4"}}, {}, "truncate_dim"),
        ({GENERAL: PROMPTED}, {"prompt_name": "q"}, "named 'q'; expected one of 'query', 'doc"),
        ({}, {"prompt_name": "query"}, 'give its text as the option "prompt"'),
        ({GENERAL: PROMPTED}, {"prompt_name": "query", "prompt": ""}, "both a prompt and"),
        ({}, {"dimensions": 9}, "9 dimensions.*at most 8"),
        ({}, {"dimensions": 0}, "dimensions is 0"),
        ({"config.json": {"model_type": "clip"}} | BARE, {"pooling": "mean"}, "its own tokens"),
        ({"modules.json": [modules("CLIPModel")[1]]}, {}, "in 1_CLIPModel; expected it on top"),
        ({GENERAL: {"default_prompt_name": "q"}}, {}, "no prompt 'q'"),
        ({"sentence_bert_config.json": {"max_seq_length": "7"}}, {}, "'7' for max_seq_length"),
        ({"config.json": None}, {}, "give a maximum length"),
        ({"tokenizer.json": None}, {}, "has no tokenizer.json"),
        ({"tokenizer.json": {"model": 1}}, {}, "cannot read tokenizer.json"),
        ({}, {"max_length": 13}, "at most 12"),
        ({}, {"max_length": 2}, "at least 3"),
        ({}, {"pooling": "sum"}, "pooling is 'sum'"),
        ({}, {"onnx": "other.onnx"}, "its ONNX files are onnx/model.onnx"),
    ],
)
def test_what_cannot_be_honoured_is_refused(configs, options, words):
    with pytest.raises(leat.Error, match=words):
        Embedder(save("model", configs), **options)


def test_a_file_that_cannot_be_read_is_not_taken_to_be_absent():
    (save("model") / TRANSFORMER).symlink_to("../blobs/gone")
    with pytest.raises(leat.FileError, match=f"cannot read {TRANSFORMER}"):
        Embedder("model")


def test_a_space_before_the_text():
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    letters = map(chr, range(33, 324))  # among them, one for each byte
    pieces = [*text_models.WORDS[:3], "Ġ", "w", *sorted(set(letters) - set("Ġw"))]
    model = {"type": "BPE", "vocab": {piece: i for i, piece in enumerate(pieces)}, "merges": []}
    configs = tokenized_by(pre_tokenizer=bytewise, model=model)
    spaced = Embedder(save("model", configs | {TOKENIZER: {"add_prefix_space": True}}))
    assert_close(spaced.embed("w"), vectors([" ".join(text_models.WORDS[3:5])])[0])


def test_the_logits_of_a_language_model_are_not_pooled():
    network = text_models.network()
    network.graph.node[-1].output[0] = network.graph.output[1].name = "score"
    network.graph.node.append(onnx.helper.make_node("Identity", ["hidden"], ["logits"]))
    network.graph.output[0].name = "logits"
    onnx.save(network, save("model") / "onnx" / "model.onnx")
    with pytest.raises(leat.UnsupportedError, match='first output of model is "logits"'):
        Embedder("model")


def test_models_that_do_not_suit():
    with pytest.raises(leat.UnsupportedError, match='the input "pixels"'):
        Embedder(save("a", ids="pixels"))
    with pytest.raises(leat.UnsupportedError, match="with a free length"):
        Embedder(save("b", length=3))
    with pytest.raises(leat.Error, match='cannot pool output "logits"'):
        Embedder(save("c", scores=True), pooling="mean")
    with pytest.raises(leat.Error, match='cannot squeeze output "hidden"'):
        Reranker(save("d", BARE))


def test_the_onnx_file_may_be_elsewhere():
    save("model", POOLED | {"modules.json": modules("Pooling", "Normalize")}, scores=True)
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
        ({GENERAL: {"activation_fn": IDENTITY}}, {}, False),
        ({"config.json": {"sentence_transformers": {"activation_fn": IDENTITY}}}, {}, False),
        ({"config.json": {"sbert_ce_default_activation_function": IDENTITY}}, {}, False),
    ],
)
def test_scores(configs, options, sigmoid):
    reranker = Reranker(save("model", configs, scores=True), max_length=12, **options)
    assert_close(reranker.score(PAIRS), scores(PAIRS, sigmoid))


def test_a_tokenizer_that_gives_no_token_types():
    configs = {TOKENIZER: {"model_input_names": ["input_ids", "attention_mask"]}}
    reranker = Reranker(save("model", configs, scores=True))
    assert_close(reranker.score(PAIRS), scores(PAIRS, second_type=0))


@pytest.mark.parametrize("texts", [pandas.DataFrame({"text": TEXTS}), set(TEXTS)])
def test_a_table_or_a_set_is_not_a_list_of_texts(texts):
    embedder = Embedder(save("model"))
    with pytest.raises(leat.ArgumentTypeError, match="one column of a table"):
        embedder.embed(texts)
    assert_close(embedder.embed(pandas.Series(TEXTS)), vectors(TEXTS))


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
    for activation in "torch.nn.Tanh", "own.Sigmoid":
        with pytest.raises(leat.UnsupportedError, match=f"activation {activation}"):
            Reranker(save("model", {GENERAL: {"activation_fn": activation}}, scores=True))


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
    process = text_command("embed", MINILM_ONNX, "in.txt", "-o", "out.npy")
    assert f"at most 256 tokens (sentence_bert_config.json of {MINILM})" in process.stderr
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
