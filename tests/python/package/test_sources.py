"""Models from bytes, folders and the hub; and models that pickle."""

import copy
import json
import os
import pickle
import shutil
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import pytest
import safetensors.numpy

import leat
import mock_hub
import pretrained
import small_models
from harness import assert_close, random
from small_models import W, X, dense_result

CONTENTS = small_models.dense().SerializeToString()


def assert_is_dense(model):
    assert_close(model.run({"x": X})["y"], dense_result(X))


def save(path, model=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model or small_models.dense(), path, **options)


def save_with_data(path):
    save(path, save_as_external_data=True, location="Constant_7_value", size_threshold=0)


# ---- Bytes ----


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes(kind):
    model = leat.load(kind(CONTENTS))
    assert repr(model).startswith(f"<leat.Model of {len(CONTENTS)} bytes: (x: float32[batch, 3])")
    assert_is_dense(model)


def test_the_bytes_are_copied_and_serve_all_that_a_file_does(folder):
    contents = bytearray(CONTENTS)
    model = leat.load(contents)
    contents.clear()

    np.save("x.npy", X)
    model.run_files("x.npy", "y.npy")
    assert_close(np.load("y.npy"), dense_result(X))
    model.pack("dense.leat")
    assert_is_dense(leat.load(Path("dense.leat").read_bytes()))


def test_the_bytes_of_a_text_graph():
    model = leat.load(b"graph(%x):\n%y = Neg(x=%x)\nreturn(%y)")
    assert_close(model.run({"x": X})["y"], -X)


def test_a_model_from_bytes_leaves_no_file_open():
    before = os.listdir("/proc/self/fd")
    leat.load(CONTENTS)
    assert os.listdir("/proc/self/fd") == before


def test_failures_of_bytes_name_no_path(folder):
    with pytest.raises(leat.MalformedError, match="^the model's bytes: .*truncated"):
        leat.load(CONTENTS[:20])

    save_with_data("model.onnx")
    with pytest.raises(leat.NotFoundError, match='"Constant_7_value".*loaded by its path'):
        leat.load(Path("model.onnx").read_bytes())
    with pytest.raises(leat.InvalidArgumentError, match="for a folder or a name"):
        leat.load(CONTENTS, file="model.onnx")


# ---- Folders ----


@pytest.mark.parametrize(
    ("chosen", "others"),
    [
        ("onnx/model.onnx", ["model.onnx", "onnx/model_quantized.onnx"]),
        ("model.onnx", ["a.onnx"]),
        ("onnx/any.onnx", ["unrelated/other.onnx"]),
    ],
)
def test_a_folder_gives_its_usual_or_only_model(folder, chosen, others):
    save(f"repository/{chosen}")
    for other in others:
        save(f"repository/{other}", small_models.identity(X))
    assert_is_dense(leat.load("repository"))
    for other in others:
        assert_close(leat.load("repository", file=other).run({"x": X})["y"], X)


def test_failures_of_a_folder(folder):
    with pytest.raises(leat.NotFoundError, match="has no ONNX file"):
        leat.load(folder)

    save("a.onnx"), save("b.onnx")
    with pytest.raises(leat.InvalidArgumentError, match="say which file.*a.onnx, b.onnx"):
        leat.load(".")
    with pytest.raises(leat.NotFoundError, match="no file 'c.onnx'.*a.onnx, b.onnx"):
        leat.load(".", file="c.onnx")
    with pytest.raises(leat.InvalidArgumentError, match="no revision"):
        leat.load(".", revision="main")
    with pytest.raises(leat.ArgumentTypeError, match="file is 3"):
        leat.load(".", file=3)


# ---- The hub ----


@pytest.fixture
def hub(folder, monkeypatch):
    save_with_data("remote/main/acme/dense/onnx/model.onnx")
    save("remote/main/acme/dense/onnx/model_quantized.onnx", small_models.identity(X))
    save("remote/old/acme/dense/model.onnx", small_models.identity(X))
    with mock_hub.serving(monkeypatch) as hub:
        yield hub


def test_the_hub_gives_a_checkpoint_with_its_shards_and_no_pickle(hub):
    folder = pretrained.save_checkpoint("remote/main/acme/bert", "bert.Model").parent
    weights = pretrained.weights_for("bert.Model")
    places = {name: f"part-{i % 2}.safetensors" for i, name in enumerate(weights)}
    for shard in set(places.values()):
        own = {name: array for name, array in weights.items() if places[name] == shard}
        pretrained.save_weights(folder / shard, own)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))

    model = pickle.loads(pickle.dumps(leat.load("acme/bert")))
    expected = pretrained.recorded_outputs("bert.Model")["pooler_output"]
    assert_close(model.run(pretrained.inputs_for("bert.Model"))["pooler_output"], expected)
    assert hub.cached("acme/bert") == [
        *("config.json", "model.safetensors.index.json"),
        *("part-0.safetensors", "part-1.safetensors"),
    ]


def test_a_repository_with_an_onnx_file_keeps_using_it(hub):
    pretrained.save_checkpoint("remote/main/acme/dense", "bert.Model")
    assert_is_dense(leat.load("acme/dense"))
    assert "model.safetensors" not in hub.cached("acme/dense")
    assert leat.load("acme/dense", file="config.json").outputs[0].name == "last_hidden_state"


@pytest.mark.parametrize(
    ("changes", "weights", "cause", "is_fetched"),
    [
        ({"model_type": "mamba"}, "model.safetensors", "mamba", False),
        ({}, "pytorch_model.bin", "a pickle, which Leat never loads", False),
        ({"num_hidden_layers": 3}, "model.safetensors", "layer.2", True),
    ],
)
def test_a_refusal_exports_by_the_name_on_the_hub(hub, changes, weights, cause, is_fetched):
    folder = pretrained.save_checkpoint("remote/main/acme/odd", "bert.Model", **changes).parent
    (folder / "model.safetensors").rename(folder / weights)
    message = f"^acme/odd: config.json: .*{cause}.* export onnx --model acme/odd OUT$"
    with pytest.raises(leat.Error, match=message):
        leat.load("acme/odd")
    assert (weights in hub.cached("acme/odd")) == is_fetched


def test_the_hub_gives_a_model_with_its_data_and_no_more(hub):
    model = leat.load("acme/dense")
    assert_is_dense(model)
    assert repr(model).startswith("<leat.Model 'acme/dense': ")
    assert hub.cached("acme/dense") == ["onnx/Constant_7_value", "onnx/model.onnx"]


@pytest.mark.parametrize("choice", [{"file": "onnx/model_quantized.onnx"}, {"revision": "old"}])
def test_a_choice_on_the_hub_is_fetched_anew_on_arrival(hub, choice):
    pickled = pickle.dumps(leat.load("acme/dense", **choice))
    shutil.rmtree("cache")
    assert_close(pickle.loads(pickled).run({"x": X})["y"], X)


def test_a_pickle_keeps_its_commit_when_the_branch_moves_on(hub):
    pickled = pickle.dumps(leat.load("acme/dense"))
    save("remote/main/acme/dense/onnx/model.onnx", small_models.identity(X))
    assert_close(leat.load("acme/dense").run({"x": X})["y"], X)
    shutil.rmtree("cache")
    assert_is_dense(pickle.loads(pickled))


def cache_by_loading(files):
    leat.load("acme/dense", file=files[0])


def cache_by_patterns(files):
    huggingface_hub.snapshot_download("acme/dense", allow_patterns=files)


def cache_by_names(files):
    for file in files:
        huggingface_hub.hf_hub_download("acme/dense", file)


@pytest.mark.parametrize("cache", [cache_by_loading, cache_by_patterns, cache_by_names])
@pytest.mark.parametrize("cut_off", [mock_hub.Hub.go_offline, mock_hub.Hub.stop_answering])
def test_the_cache_stands_in_for_the_hub(hub, cache, cut_off):
    cache(["onnx/model.onnx", "onnx/Constant_7_value"])
    cut_off(hub)
    assert_is_dense(leat.load("acme/dense"))


@pytest.mark.parametrize("cache", [cache_by_patterns, cache_by_names])
@pytest.mark.parametrize(
    ("cached", "missing"),
    [
        ("onnx/model_quantized.onnx", "onnx/model.onnx"),
        ("onnx/model.onnx", "onnx/Constant_7_value"),
    ],
)
def test_a_file_that_is_not_cached_is_named(hub, cache, cached, missing):
    cache([cached])
    hub.go_offline()
    with pytest.raises(leat.FileError, match=f"^acme/dense: {missing} is not in the cache"):
        leat.load("acme/dense")


def test_a_cache_without_a_list_knows_what_the_hub_has_denied(hub):
    huggingface_hub.hf_hub_download("acme/dense", "model.onnx", revision="old")
    with pytest.raises(huggingface_hub.errors.EntryNotFoundError):
        huggingface_hub.hf_hub_download("acme/dense", "onnx/model.onnx", revision="old")
    hub.go_offline()
    assert_close(leat.load("acme/dense", revision="old").run({"x": X})["y"], X)


@pytest.mark.parametrize("unanswered", ["", "/tree/"])
def test_a_hub_that_never_answers(hub, unanswered):
    hub.stop_answering(unanswered)
    with pytest.raises(leat.NotFoundError, match="^acme/dense: .*timed out$"):
        leat.load("acme/dense")


def test_the_hubs_client_is_quiet_and_is_left_as_it_was(hub, capfd, caplog, monkeypatch):
    leat.load("acme/dense")
    monkeypatch.setenv("TQDM_POSITION", "-1")  # which has bars drawn without a terminal
    capfd.readouterr()
    leat.load("acme/dense")
    assert capfd.readouterr() == ("", "")
    assert not caplog.records

    response = huggingface_hub.get_session().get(huggingface_hub.constants.ENDPOINT)
    assert set(response.request.extensions["timeout"].values()) == {None}


def test_a_name_that_the_hub_lacks(hub):
    with pytest.raises(leat.NotFoundError, match="^acme/dens: no such file.*404 Client Error"):
        leat.load("acme/dens")


@pytest.mark.parametrize("path", ["modls/a.onnx", "remote/dense", "./a/b", "a/b/c", Path("a/b")])
def test_a_mistyped_path_is_not_taken_to_the_hub(hub, path):
    with pytest.raises(leat.NotFoundError, match=f'^cannot open "{path}"'):
        leat.load(path)


def test_without_the_hubs_client(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(leat.NotFoundError, match=r"no such file.*leat\[hub\]"):
        leat.load("acme/dense")


# ---- Pickling ----


def test_a_model_pickles_with_its_options_and_arrives_in_another_folder(folder, monkeypatch):
    save("dense.onnx")
    safetensors.numpy.save_file({"w": -W}, "w.safetensors")
    model = leat.load(
        "dense.onnx", outputs=iter(["product"]), softmax=True, weights="w.safetensors"
    )
    monkeypatch.chdir("/")
    for twin in pickle.loads(pickle.dumps(model)), copy.copy(model):
        assert twin.outputs == model.outputs
        assert twin.run({"x": X})["product"].tobytes() == model.run({"x": X})["product"].tobytes()


def test_a_model_from_bytes_pickles_whole():
    assert_is_dense(pickle.loads(pickle.dumps(leat.load(CONTENTS))))


def test_replaced_weights_travel():
    model = leat.load(CONTENTS)
    newer = random(W.shape, seed=7)
    expected = np.maximum(X @ newer, 0)
    model.set_weights({"w": -W})
    model.set_weights({"w": newer})
    newer.fill(0)
    assert_close(copy.copy(copy.copy(model)).run({"x": X})["y"], expected)


def test_the_worker_count_is_worked_out_on_arrival(monkeypatch):
    models = [leat.load(CONTENTS, threads) for threads in (None, 2, 7)]
    for allowed, expected in [(1, [1, 1, 1]), (5, [5, 2, 5])]:
        monkeypatch.setenv("LEAT_THREADS", str(allowed))
        models = pickle.loads(pickle.dumps(models))
        assert [model.threads for model in models] == expected


def test_a_file_that_is_gone_on_arrival(folder):
    save("dense.onnx")
    pickled = pickle.dumps(leat.load("dense.onnx"))
    os.remove("dense.onnx")
    with pytest.raises(leat.NotFoundError, match="dense.onnx"):
        pickle.loads(pickled)


@pytest.mark.parametrize("changed", ["model.onnx", "Constant_7_value", "w.safetensors"])
def test_a_file_that_has_changed_on_arrival(folder, changed):
    other = small_models.dense()
    other.graph.node[1].op_type = "Abs"
    save_with_data("model.onnx")
    safetensors.numpy.save_file({"w": W}, "w.safetensors")
    model = leat.load("model.onnx", weights=[changed] if changed == "w.safetensors" else None)

    replacement = {
        "model.onnx": other.SerializeToString(),
        "Constant_7_value": (-W).tobytes(),
        "w.safetensors": safetensors.numpy.save({"w": -W}),
    }
    Path("new").write_bytes(replacement[changed])
    os.replace("new", changed)
    assert_is_dense(model)
    with pytest.raises(leat.FileError, match="model.onnx' is not the one that was pickled"):
        pickle.loads(pickle.dumps(model))


def test_the_same_contents_arrive_from_a_new_file_and_on_another_cpu(folder, monkeypatch):
    save("dense.onnx")
    pickled = pickle.dumps(leat.load("dense.onnx"))
    os.remove("dense.onnx")
    save("dense.onnx")
    monkeypatch.setenv("LEAT_ISA", "portable")
    assert_is_dense(pickle.loads(pickled))


@pytest.mark.parametrize("name", [name for name in leat.__all__ if name.endswith("Error")])
def test_errors_pickle(name):
    error = getattr(leat, name)("the cause")
    error.add_note("a note")
    twin = pickle.loads(pickle.dumps(error))
    assert (type(twin), str(twin), twin.__notes__) == (type(error), "the cause", ["a note"])
