"""Text models that are copies of others, and text models from a hub that is out of reach."""

import shutil

import huggingface_hub
import pytest

import leat
import mock_hub
from harness import assert_close
from leat.text import Embedder, Reranker
from text_models import POSITIONS, TEXTS, modules, save, scores, vectors

ORIGINAL = {
    "modules.json": modules("Pooling"),
    "1_Pooling/config.json": {"pooling_mode": "cls"},
    "sentence_bert_config.json": {"max_seq_length": 5},
}
ORIGINALS = vectors(TEXTS, length=5, pooling="first", normalize=False)


def made_from(source):
    return {"config.json": {"_name_or_path": source, "max_position_embeddings": POSITIONS}}


def copy_of(source):
    return made_from(source) | {"modules.json": None, "1_Pooling/config.json": None}


def publish(name, files, **options):
    return save(f"remote/main/{name}", files, **options)


@pytest.fixture(autouse=True)
def hub(folder, monkeypatch):
    publish("acme/mill", ORIGINAL | made_from("acme/base"))
    publish("copier/mill", copy_of("acme/mill"))
    with mock_hub.serving(monkeypatch) as hub:
        yield hub


# ---- Copies ----


def test_a_copy_takes_the_settings_of_its_original_and_none_of_its_weights(hub):
    embedder = Embedder("copier/mill")
    assert_close(embedder.embed(TEXTS), ORIGINALS)
    assert "at most 5 tokens (sentence_bert_config.json of acme/mill)" in str(embedder.settings)
    assert not {"onnx/model.onnx", "tokenizer.json"} & set(hub.cached("acme/mill"))


def test_each_form_of_a_copy():
    publish("copier/Mill-ONNX", copy_of("acme/mill"))
    clone = save("mill", copy_of("acme/mill"))
    for copy in "copier/Mill-ONNX", clone, huggingface_hub.snapshot_download("copier/mill"):
        assert_close(Embedder(copy).embed(TEXTS), ORIGINALS)


def test_a_copy_of_a_reranker():
    general = {"config_sentence_transformers.json": {"activation_fn": "torch.nn.Identity"}}
    publish("acme/ranker", {"modules.json": modules()} | general, scores=True)
    publish("copier/ranker", copy_of("acme/ranker"), scores=True)
    pairs = [("mill", text) for text in TEXTS]
    assert_close(Reranker("copier/ranker").score(pairs), scores(pairs, sigmoid=False))


def test_a_model_with_modules_keeps_its_own_settings(hub):
    publish("tuner/mill", made_from("acme/mill"))
    assert_close(Embedder("tuner/mill").embed(TEXTS), vectors(TEXTS))
    assert not [path for path in hub.requests if "acme" in path]


@pytest.mark.parametrize("source", ["acme/mill", "tuner/tuned", "/home/tuned", ""])
def test_a_model_that_is_no_copy_must_be_told_how_to_pool(source):
    publish("tuner/tuned", copy_of(source))
    with pytest.raises(leat.InvalidArgumentError, match='^tuner/tuned does not say.*"pooling"'):
        Embedder("tuner/tuned")
    assert_close(Embedder("tuner/tuned", pooling="first").embed(TEXTS), vectors(TEXTS, 12, "first"))


def test_what_is_refused_of_an_original_is_refused_of_its_copy():
    publish("acme/mill", {"modules.json": modules("Pooling", "LSTM")})
    with pytest.raises(leat.UnsupportedError, match="^acme/mill: modules.json .*LSTM"):
        Embedder("copier/mill", pooling="mean")


def test_an_original_that_is_gone_is_needed_unless_all_is_given():
    shutil.rmtree("remote/main/acme")
    with pytest.raises(leat.NotFoundError, match="is a copy of acme/mill.*its length, pooling"):
        Embedder("copier/mill", pooling="first")
    embedder = Embedder("copier/mill", max_length=5, pooling="first", normalize=False, prompt="")
    assert_close(embedder.embed(TEXTS), ORIGINALS)


# ---- An ONNX file from elsewhere ----


@pytest.mark.parametrize("onnx", ["copier/wheel", "acme/wheel", "export", "export/onnx/model.onnx"])
@pytest.mark.parametrize("model", ["acme/mill", "copier/mill", "tuned"])
def test_an_export_of_another_model_is_refused(model, onnx):
    publish("acme/wheel", made_from("acme/base"))
    publish("copier/wheel", copy_of("acme/wheel"))
    save("export", copy_of("acme/wheel"))
    save("tuned", made_from("acme/base"))
    with pytest.raises(leat.InvalidArgumentError, match='"onnx" .* holds acme/wheel; expected'):
        Embedder(model, onnx=onnx)


def test_the_export_of_a_base_is_not_one_of_a_model_that_was_trained_from_it():
    with pytest.raises(leat.InvalidArgumentError, match="holds acme/mill; expected .* tuned"):
        Embedder(save("tuned", made_from("acme/mill")), onnx="copier/mill")


def test_exports_of_the_same_model():
    save("named", copy_of("acme/mill"))
    save("unnamed", copy_of("acme/base"))
    save("mill", ORIGINAL | made_from("acme/base"))
    for model, onnx in [
        ("acme/mill", "copier/mill"),
        ("copier/mill", "acme/mill"),
        ("acme/mill", "named/onnx/model.onnx"),
        ("acme/mill", "unnamed"),
        ("mill", "copier/mill"),
        ("copier/mill", "mill"),
    ]:
        assert_close(Embedder(model, onnx=onnx).embed(TEXTS), ORIGINALS)


# ---- Offline ----


@pytest.mark.parametrize("name", ["acme/mill", "copier/mill"])
def test_what_has_run_once_runs_offline(hub, name):
    Embedder(name)
    hub.go_offline()
    assert_close(Embedder(name).embed(TEXTS), ORIGINALS)


def test_offline_after_a_download_of_some_files(hub):
    (hub.remote / "main/acme/mill/model.safetensors").write_text("not wanted")
    huggingface_hub.snapshot_download("acme/mill", allow_patterns=["*.json", "*.onnx"])
    hub.go_offline()
    assert_close(Embedder("acme/mill").embed(TEXTS), ORIGINALS)


@pytest.mark.parametrize("name", ["acme/mill", "copier/mill"])
@pytest.mark.parametrize("file", [*ORIGINAL, "config.json"])
def test_offline_a_file_that_is_not_cached_is_not_taken_to_be_absent(hub, name, file):
    huggingface_hub.snapshot_download("copier/mill")
    huggingface_hub.snapshot_download("acme/mill", ignore_patterns=[file])
    hub.go_offline()
    with pytest.raises(leat.FileError, match=f"acme/mill: {file} is not in the cache"):
        Embedder(name, pooling="mean")


def test_offline_with_no_list_of_files(hub):
    for file in "config.json", "tokenizer.json", "onnx/model.onnx":
        huggingface_hub.hf_hub_download("acme/mill", file)
    hub.go_offline()
    with pytest.raises(leat.FileError, match=r"acme/mill: \S+\.json is not in the cache"):
        Embedder("acme/mill", pooling="mean")
