"""Hugging Face checkpoints, beside what transformers was recorded to give for them."""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import pytest

import leat
from pretrained import (
    CONFIGS,
    POSITIONS,
    VOCABULARY,
    inputs_for,
    recorded_outputs,
    save_checkpoint,
    save_weights,
    weights_for,
)

BERT, CLASSIFIER = "bert.Model", "bert.ForSequenceClassification"
QUERY = "encoder.layer.1.attention.self.query.weight"
INDEX = "model.safetensors.index.json"

SPLITTING = [case for case in CONFIGS if case != "clip.Model"]
TEXTS = [case for case in SPLITTING if "input_ids" in inputs_for(case)]
BARE = [case for case in CONFIGS if case.endswith(".Model")]


def assert_recorded(model, case, tolerance=1e-4):
    got, expected = model.run(inputs_for(case)), recorded_outputs(case)
    assert list(got) == list(expected)
    for name, array in got.items():
        assert array.shape == expected[name].shape
        np.testing.assert_allclose(array, expected[name], rtol=0, atol=tolerance)


def assert_same(got, expected):
    assert list(got) == list(expected)
    for name, array in got.items():
        np.testing.assert_array_equal(array, expected[name])


def refusal(path, kind=leat.UnsupportedError):
    """The cause, once the command after it has been checked."""
    with pytest.raises(kind) as caught:
        leat.load(path)
    cause, _, command = str(caught.value).partition(". To export it to ONNX instead: ")
    assert shlex.split(command) == [
        *"optimum-cli export onnx --model".split(),  # noqa: SIM905
        f"{Path(path).parent}/",
        "OUT",
    ]
    return cause


def save_shards(folder, case, place=lambda number: f"part-{number % 3}.safetensors"):
    path, weights = save_checkpoint(folder, case), weights_for(case)
    (folder / "model.safetensors").unlink()
    places = {name: place(number) for number, name in enumerate(weights)}
    for file in set(places.values()):
        save_weights(folder / file, {k: weights[k] for k in weights if places[k] == file})
    (folder / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": places}))
    return path


# ---- Numbers ----


@pytest.mark.parametrize("case", CONFIGS)
def test_outputs_are_those_of_transformers(case, tmp_path):
    assert_recorded(leat.load(save_checkpoint(tmp_path, case)), case)


@pytest.mark.parametrize("case", BARE)
def test_no_pass_is_needed(case, tmp_path):
    passes = "fold,simplify,transposes,lower,layout,epilogues,join,chains,rows"
    assert_recorded(leat.load(save_checkpoint(tmp_path, case), disable_passes=passes), case)


@pytest.mark.parametrize("case", SPLITTING)
def test_a_record_is_the_same_alone(case, tmp_path):
    model, inputs = leat.load(save_checkpoint(tmp_path, case)), inputs_for(case)
    assert model.info()["batches"]["split"]

    together = model.run(inputs)
    records = [dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True)]
    for index, alone in enumerate(model.map(records)):
        assert_same(alone, {name: array[index] for name, array in together.items()})

    none = model.run({name: array[:0] for name, array in inputs.items()})
    assert_same(none, {name: array[:0] for name, array in together.items()})


@pytest.mark.parametrize("case", TEXTS)
def test_a_mask_drops_the_padding(case, tmp_path):
    model, inputs = leat.load(save_checkpoint(tmp_path, case)), inputs_for(case)
    for name, got in model.run(inputs, mask="attention_mask").items():
        expected = recorded_outputs(case)[name].copy()
        if expected.ndim == 3:
            expected[1, -3:] = 0
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-4)


def wide_bert(folder, case, convert=lambda array: array):
    """Wide enough for every fusion and precision, and for weights that stay in their file."""
    sizes, random = {18: 192, 23: 256}, np.random.default_rng(0)
    weights = {}
    for name, array in weights_for(case).items():
        shape = [sizes.get(size, size) for size in array.shape]
        wide = random.standard_normal(shape) / 14 if array.ndim > 1 else np.resize(array, shape)
        weights[name] = convert(wide.astype(np.float32))
    return save_checkpoint(folder, case, weights, hidden_size=192, intermediate_size=256)


def test_the_passes_fuse_it(tmp_path):
    info = leat.load(wide_bert(tmp_path, CLASSIFIER)).info()
    operators = info["operators"]["optimised"]
    assert operators["JoinedDense"] == operators["Attention"] == 2
    assert operators["Dense + bias + residual"] == 4
    assert operators["Dense + bias + gelu"] == 2
    assert operators["Dense + bias"] == 2  # the classifier, and the last layer's one query
    assert not {"Gemm", "Transpose", "Flatten"} & set(operators)


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("int16", 2e-3), ("bf16", 0.05), ("int8", 0.2)]
)
def test_lower_precisions(precision, tolerance, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAT_ISA", "portable")  # which has every precision
    path, inputs = wide_bert(tmp_path, BERT), inputs_for(BERT)
    exact = leat.load(path).run(inputs)["last_hidden_state"]
    model = leat.load(path, precision=precision)
    error = np.abs(model.run(inputs)["last_hidden_state"] - exact).max()
    assert 0 < error < tolerance


def to_bfloat16(array):
    return (array.view(np.uint32) >> 16).astype(np.uint16)


def from_bfloat16(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)


@pytest.mark.parametrize(
    ("narrow", "widen"),
    [(np.float16, np.float32), (to_bfloat16, from_bfloat16)],
    ids=["float16", "bfloat16"],
)
def test_halves_are_computed_in_float32(narrow, widen, tmp_path):
    half = leat.load(wide_bert(tmp_path / "half", BERT, narrow))
    full = leat.load(wide_bert(tmp_path / "full", BERT, lambda array: widen(narrow(array))))
    expected = full.run(inputs_for(BERT))
    assert_same(half.run(inputs_for(BERT)), expected)

    # The two tables stay narrow, and no matrix is kept beside its packed form.
    table_bytes = (VOCABULARY + POSITIONS) * 192 * 2
    assert table_bytes < half.info()["weights"]["unpacked_bytes"] < table_bytes + 192 * 192 * 2

    half.pack(tmp_path / "half.leat")
    assert_same(leat.load(tmp_path / "half.leat").run(inputs_for(BERT)), expected)


@pytest.mark.parametrize("case", BARE)
def test_a_pack_stands_alone(case, tmp_path):
    leat.load(save_checkpoint(tmp_path, case)).pack(tmp_path / "model.leat")
    (tmp_path / "model.safetensors").unlink()
    assert_recorded(leat.load(tmp_path / "model.leat"), case)


# ---- Names ----


@pytest.mark.parametrize(
    ("case", "names"),
    [
        (CLASSIFIER, ["last_hidden_state", "pooler_output"]),
        ("llama.ForTokenClassification", ["last_hidden_state"]),
        ("dinov2.ForImageClassification", ["last_hidden_state", "pooler_output"]),
        ("resnet.ForImageClassification", ["last_hidden_state", "pooler_output"]),
        ("clip-text.ModelWithProjection", ["pooler_output"]),
    ],
)
def test_the_bare_model_is_within_one_that_has_a_head(case, names, tmp_path):
    bare, weights = case.split(".")[0] + ".Model", weights_for(case)
    for name, array in weights_for(bare).items():
        weights[min((key for key in weights if key.endswith(name)), key=len)] = array

    got = leat.load(save_checkpoint(tmp_path, case, weights), outputs=names).run(inputs_for(case))
    for name in names:
        np.testing.assert_allclose(got[name], recorded_outputs(bare)[name], rtol=0, atol=1e-4)


def test_a_resnet_names_its_flat_vector(tmp_path):
    model = leat.load(save_checkpoint(tmp_path, "resnet.Model"), outputs="pooled")
    expected = recorded_outputs("resnet.Model")["pooler_output"][:, :, 0, 0]
    np.testing.assert_allclose(model.run(inputs_for("resnet.Model"))["pooled"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("tower", "names", "stranger"),
    [
        ("image", ["pixel_values"], "text_model.encoder.layers.0.mlp.fc1.weight"),
        ("text", ["input_ids", "attention_mask"], "vision_model.encoder.layers.0.mlp.fc1.weight"),
    ],
)
def test_one_tower_of_clip(tower, names, stranger, tmp_path):
    path = save_checkpoint(tmp_path, "clip.Model")
    leat.load(path).pack(tmp_path / "both.leat")
    leat.load(path, outputs=f"{tower}_features").pack(tmp_path / "one.leat")
    other_weight = weights_for("clip.Model")[stranger].tobytes()
    assert other_weight in (tmp_path / "both.leat").read_bytes()
    assert other_weight not in (tmp_path / "one.leat").read_bytes()

    model = leat.load(tmp_path / "one.leat")
    assert [port.name for port in model.inputs] == names
    assert model.info()["batches"]["split"]
    (features,) = model.run({name: inputs_for("clip.Model")[name] for name in names}).values()
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    assert np.abs(lengths - 1).min() > 0.01
    expected = recorded_outputs("clip.Model")[f"{tower}_embeds"]
    np.testing.assert_allclose(features / lengths, expected, rtol=0, atol=1e-4)


def test_both_towers_keep_their_own_counts(tmp_path):
    names = ["text_embeds", "image_embeds"]
    model = leat.load(save_checkpoint(tmp_path, "clip.Model"), outputs=names)
    for name, got in model.run(inputs_for("clip.Model")).items():
        np.testing.assert_allclose(got, recorded_outputs("clip.Model")[name], rtol=0, atol=1e-4)


def test_a_decoder_without_a_padding_id_goes_by_the_mask(tmp_path):
    case = "llama.ForSequenceClassification"
    assert_recorded(leat.load(save_checkpoint(tmp_path, case, pad_token_id=None)), case)


# ---- Bad inputs ----


@pytest.mark.parametrize("case", [case for case in TEXTS if case in BARE])
@pytest.mark.parametrize("token", [-1, VOCABULARY])
def test_an_id_out_of_range(case, token, tmp_path):
    inputs = inputs_for(case)
    inputs["input_ids"][1, 2] = token
    with pytest.raises(leat.InvalidArgumentError, match=f"token_id.* {token} is outside 0..40"):
        leat.load(save_checkpoint(tmp_path, case)).run(inputs)


@pytest.mark.parametrize(
    ("family", "longest"),
    [(family, POSITIONS) for family in ("bert", "distilbert", "modernbert", "qwen3", "clip-text")]
    + [("roberta", POSITIONS - 2), ("mpnet", POSITIONS - 2)],
)
def test_a_sequence_past_the_positions(family, longest, tmp_path):
    case = f"{family}.Model"
    model = leat.load(save_checkpoint(tmp_path, case))
    model.run(inputs_for(case, longest))
    with pytest.raises(leat.InvalidArgumentError, match="position_in_sequence.* outside 0..199"):
        model.run(inputs_for(case, longest + 1))


# ---- Files ----


def test_shards(tmp_path):
    assert_recorded(leat.load(save_shards(tmp_path, CLASSIFIER)), CLASSIFIER)


@pytest.mark.parametrize("place", ["../outside.safetensors", "{}/outside.safetensors"])
def test_a_shard_outside_the_folder(place, tmp_path):
    path = save_shards(tmp_path / "inner", BERT, lambda _: place.format(tmp_path))
    assert (tmp_path / "outside.safetensors").exists()
    with pytest.raises(leat.MalformedError, match="expected the name of a file in the same folder"):
        leat.load(path)


def test_damaged_shards(tmp_path):
    path = save_shards(tmp_path, BERT)
    (tmp_path / "part-1.safetensors").write_bytes((tmp_path / "part-0.safetensors").read_bytes())
    with pytest.raises(leat.MalformedError, match='is also in ".*part-0.safetensors"'):
        leat.load(path)

    (tmp_path / "part-1.safetensors").unlink()
    with pytest.raises(leat.NotFoundError, match="part-1.safetensors"):
        leat.load(path)

    (tmp_path / INDEX).write_text("{}")
    with pytest.raises(leat.MalformedError, match="weight_map"):
        leat.load(path)


def test_weights_are_found_beside_a_link(tmp_path):
    save_checkpoint(tmp_path / "blobs", BERT)
    for number, name in enumerate(["config.json", "model.safetensors"]):
        (tmp_path / "blobs" / name).rename(tmp_path / "blobs" / str(number))
        (tmp_path / name).symlink_to(f"blobs/{number}")
    assert_recorded(leat.load(tmp_path / "config.json"), BERT)


@pytest.mark.parametrize("name", ["config.json", "model", "model/other.safetensors"])
def test_the_command_takes_either_file_or_their_folder(name, command, folder):
    save_checkpoint(folder if name == "config.json" else folder / "model", CLASSIFIER)
    if name.endswith("safetensors"):
        (folder / "model/model.safetensors").rename(name)
    np.savez("in.npz", **inputs_for(CLASSIFIER))
    command("run", name, "in.npz", "-o", "out.npy")
    np.testing.assert_allclose(
        np.load("out.npy"), recorded_outputs(CLASSIFIER)["logits"], atol=1e-4
    )


def test_a_folder_keeps_to_its_onnx_file(refused, folder):
    (folder / "model/onnx").mkdir(parents=True)
    refused("info model", "has no onnx/model.onnx, model.onnx or config.json")

    save_checkpoint(folder / "model", BERT)
    for name in ("model/model.onnx", "model/onnx/model.onnx"):
        Path(name).touch()
        refused("info model", f'"{name}"', "an empty file")


@pytest.mark.parametrize("name", ["config.json", INDEX])
def test_a_job_does_not_overwrite_its_files(name, refused, folder):
    save_shards(folder, CLASSIFIER)
    np.savez("in.npz", **inputs_for(CLASSIFIER))
    os.link(name, "out.jsonl")
    refused("run config.json in.npz -o out.jsonl", "the model's file")


def test_what_old_files_have(tmp_path):
    def renamed(name):
        return name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    weights = {"bert." + renamed(name): array for name, array in weights_for(BERT).items()}
    weights["bert.embeddings.position_ids"] = np.arange(POSITIONS, dtype=np.int64)[None]
    weights["cls.predictions.bias"] = np.zeros(VOCABULARY, np.float32)
    changes = {"pruned_heads": {}, "is_decoder": False, "position_embedding_type": "absolute"}
    changes["auto_map"] = {"AutoTokenizer": ["words.Tokenizer", None]}
    for names in (None, [], ["BertForMaskedLM"]):
        path = save_checkpoint(tmp_path, BERT, weights, architectures=names, **changes)
        assert_recorded(leat.load(path), BERT)


def test_a_pooler_may_be_absent(tmp_path):
    weights = {name: array for name, array in weights_for(BERT).items() if "pooler" not in name}
    model = leat.load(save_checkpoint(tmp_path, BERT, weights))
    assert [port.name for port in model.outputs] == ["last_hidden_state"]


def test_an_old_clip_config_goes_before_the_new(tmp_path):
    own = CONFIGS["clip.Model"]["text_config"]
    changes = {"text_config_dict": own, "text_config": own | {"hidden_act": "relu"}}
    assert_recorded(leat.load(save_checkpoint(tmp_path, "clip.Model", **changes)), "clip.Model")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_python_reads_it(encoding, tmp_path):
    path = save_checkpoint(tmp_path, BERT, odd=[np.nan, np.inf, -np.inf], text='\\" NaN')
    path.write_text(
        '{"hidden_act": "relu", "hidden_act": "gelu", ' + path.read_text()[1:], encoding
    )
    assert_recorded(leat.load(path), BERT)


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("config.json", b'{\n"a": 1,\n"b" 2}', "line 3 is not JSON"),
        ("config.json", b"[]", "expected a JSON object"),
        ("config.json", b"", "an empty file"),
        ("config.json", b"<html>", "an HTML page"),
        ("config.json", b'{"a":' * 2000, "nested past the limit"),
        ("config.json", b" " * (17 << 20), "past the limit of 16777216 bytes"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("model.safetensors", None, "truncated"),
    ],
    ids=range(8),
)
def test_damaged_files(name, contents, words, tmp_path):
    path, damaged = save_checkpoint(tmp_path, BERT), tmp_path / name
    damaged.write_bytes(damaged.read_bytes()[:-1] if contents is None else contents)
    with pytest.raises(leat.Error, match=f'{name}": .*{words}'):
        leat.load(path)


# ---- Refusals ----


@pytest.mark.parametrize(
    ("case", "changes", "words"),
    [
        (BERT, {"model_type": "t5"}, '"model_type" is "t5"; expected one of bert, roberta'),
        (BERT, {"model_type": None}, '"model_type" is unset'),
        (BERT, {"architectures": ["BertForQuestionAnswering"]}, '"BertForQuestionAnswering" is'),
        (BERT, {"architectures": ["BertForImageClassification"]}, "BertForTokenClassification"),
        (BERT, {"architectures": ["RobertaModel"]}, '"RobertaModel" is not supported'),
        (BERT, {"architectures": "BertModel"}, "a list of names"),
        (BERT, {"auto_map": {"AutoModel": "code.Model"}}, "never loads remote code"),
        (BERT, {"is_decoder": True}, '"is_decoder" is true'),
        (BERT, {"is_causal": True}, '"is_causal" is true'),
        (BERT, {"add_cross_attention": True}, '"add_cross_attention" is true'),
        (BERT, {"position_embedding_type": "relative_key"}, 'is "relative_key"'),
        (BERT, {"hidden_act": "laplace"}, '"hidden_act" is "laplace"'),
        (BERT, {"pruned_heads": {"0": [1]}}, '"pruned_heads" is set'),
        (BERT, {"quantization_config": {"bits": 4}}, '"quantization_config" is set'),
        (BERT, {"num_attention_heads": 4}, '"num_attention_heads" is 4'),
        (BERT, {"num_attention_heads": 0}, '"num_attention_heads" is 0'),
        (BERT, {"hidden_size": 2**40}, '"hidden_size" is 1099511627776'),
        (BERT, {"hidden_size": "18"}, '"hidden_size" is "18"'),
        (BERT, {"layer_norm_eps": np.nan}, '"layer_norm_eps"'),
        (BERT, {"layer_norm_eps": np.inf}, '"layer_norm_eps" is inf'),
        ("llama.Model", {"rope_scaling": {"rope_type": "yarn"}}, 'scaling.rope_type" is "yarn"'),
        ("llama.Model", {"rope_scaling": {"type": "linear"}}, '"rope_scaling.factor" is unset'),
        ("llama.Model", {"partial_rotary_factor": 0.5}, '"partial_rotary_factor" is 0.5'),
        ("llama.Model", {"head_dim": 2**30}, "1073741824 elements to rotate"),
        ("llama.Model", {"num_key_value_heads": 4}, '"num_key_value_heads" is 4'),
        ("qwen3.Model", {"layer_types": ["sliding_attention"] * 2}, "where there is no window"),
        ("modernbert.Model", {"layer_types": ["full_attention"]}, "for each layer"),
        ("modernbert.ForSequenceClassification", {"classifier_pooling": "max"}, 'is "max"'),
        ("mpnet.Model", {"relative_attention_num_buckets": 16}, "at least 32"),
        ("deberta-v2.Model", {"conv_kernel_size": 2}, "an odd size"),
        ("dinov2.Model", {"image_size": [14, 28]}, '"image_size" is [14, 28]'),
        ("vit.Model", {"image_size": 2**31 - 1}, "past the limit"),
        ("resnet.Model", {"depths": [2]}, '"depths" is [2]'),
        ("resnet.Model", {"layer_type": "wide"}, '"layer_type" is "wide"'),
        ("clip.Model", {"text_config": {"hidden_act": "x"}}, '"text_config.hidden_act" is "x"'),
    ],
)
def test_a_config_that_is_not_followed(case, changes, words, tmp_path):
    assert words in refusal(save_checkpoint(tmp_path, case, **changes))


@pytest.mark.parametrize(
    ("case", "changes", "words"),
    [
        (BERT, {"num_hidden_layers": 10**9}, '"encoder.layer.2.attention.self.query.weight" is mi'),
        (BERT, {"num_hidden_layers": 1}, "is left over"),
        (BERT, {"vocab_size": 2**31 - 1}, "has shape [41, 18]; expected [2147483647, 18]"),
        (BERT, {"architectures": ["BertForTokenClassification"]}, '"classifier.weight" is missing'),
        (CLASSIFIER, {"id2label": None}, "has shape [3, 18]; expected [2, 18]"),
        ("llama3.Model", {"mlp_bias": False}, '_proj.bias" is left over'),
        ("resnet.Model", {"depths": [10**9, 2]}, "is missing"),
        ("vit.Model", {"image_size": 10**6}, "position_embeddings"),
    ],
)
def test_weights_that_do_not_fit_the_config(case, changes, words, tmp_path):
    assert words in refusal(save_checkpoint(tmp_path, case, **changes), leat.MalformedError)


@pytest.mark.parametrize("name", ["bert.encoder.gate", "classifier.dense.weight"])
def test_a_weight_that_is_left_over(name, tmp_path):
    weights = weights_for(CLASSIFIER) | {name: np.ones(3, np.float32)}
    cause = refusal(save_checkpoint(tmp_path, CLASSIFIER, weights), leat.MalformedError)
    assert f'"{name}" is left over' in cause


def test_a_weight_of_integers(tmp_path):
    weights = weights_for(BERT) | {QUERY: np.ones((18, 18), np.int8)}
    assert f'"{QUERY}" is int8' in refusal(save_checkpoint(tmp_path, BERT, weights))


def test_no_safetensors(tmp_path):
    path = save_checkpoint(tmp_path, BERT)
    (tmp_path / "model.safetensors").unlink()
    assert "no model.safetensors" in refusal(path, leat.NotFoundError)
    (tmp_path / "pytorch_model.bin").write_bytes(b"PK\3\4")
    assert "a pickle, which Leat never loads" in refusal(path)


def test_the_command_is_whole_whatever_the_names(tmp_path):
    odd = tmp_path / 'it\'s $(a) "model"' / ("long " * 50) / ("longer " * 35)
    assert "xxx" in refusal(save_checkpoint(odd, BERT, architectures=["x" * 5000]))

    for unfit in (tmp_path / "two\nlines", tmp_path.joinpath(*["x" * 200] * 6)):
        with pytest.raises(leat.UnsupportedError, match="onnx --model FOLDER OUT$"):
            leat.load(save_checkpoint(unfit, BERT, model_type="t5"))
