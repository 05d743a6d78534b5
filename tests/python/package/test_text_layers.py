"""What follows an embedder's pooling: Dense modules, normalising, and shortening."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import leat
from harness import assert_close, random
from leat.text import Embedder
from text_models import TEXTS, WIDTH, modules, save, vectors

pytestmark = pytest.mark.usefixtures("folder")

GENERAL = "config_sentence_transformers.json"
POOLED = vectors(TEXTS, normalize=False)
WEIGHT, BIAS, SECOND = random((6, WIDTH)), random(6, seed=1), random((5, 6), seed=2)
IDENTITY = "torch.nn.modules.linear.Identity"


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def with_dense(*later, files=None, **config):
    """A Dense module follows the pooling, and `later` follow that."""
    listed = {"modules.json": modules("Pooling", "Dense", *later)}
    dense = {"2_Dense/config.json": {"in_features": WIDTH, "out_features": 6, **config}}
    model = save("model", listed | dense | (files or {}))
    save_file({"linear.weight": WEIGHT, "linear.bias": BIAS}, model / "2_Dense/model.safetensors")
    return model


@pytest.mark.parametrize(
    ("config", "activation"),
    [
        ({}, np.tanh),
        ({"activation_function": IDENTITY}, np.positive),
        ({"activation_function": "torch.nn.ReLU"}, lambda x: np.maximum(x, 0)),
    ],
)
def test_a_dense_module(config, activation):
    assert_close(Embedder(with_dense(**config)).embed(TEXTS), activation(POOLED @ WEIGHT.T + BIAS))


def test_modules_come_in_their_order():
    files = {"4_Dense/config.json": {"bias": False, "activation_function": IDENTITY}}
    model = with_dense("Normalize", "Dense", "Normalize", files=files)
    save_file({"linear.weight": SECOND}, model / "4_Dense/model.safetensors")

    expected = unit(np.tanh(POOLED @ WEIGHT.T + BIAS)) @ SECOND.T
    assert_close(Embedder(model, normalize=False).embed(TEXTS), expected)
    assert_close(pickle.loads(pickle.dumps(Embedder(model))).embed(TEXTS), unit(expected))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"activation_function": "torch.nn.modules.activation.SiLU"}, "the activation torch.*SiLU"),
        ({"activation_function": "own.Tanh"}, "the activation own.Tanh"),
        ({"use_residual": True}, "use_residual"),
        ({"module_input_name": "token_embeddings"}, "module_input_name"),
    ],
)
def test_a_dense_module_that_asks_for_more(config, words):
    with pytest.raises(leat.UnsupportedError, match=words):
        Embedder(with_dense(**config))


def test_pickled_weights_are_not_loaded():
    dense = with_dense() / "2_Dense"
    (dense / "model.safetensors").rename(dense / "pytorch_model.bin")
    with pytest.raises(leat.NotFoundError, match="no 2_Dense/model.safetensors.*pickled"):
        Embedder("model")


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        ({}, {"dimensions": 3}, unit(POOLED)[:, :3]),
        ({}, {"dimensions": 3, "normalize": True}, unit(POOLED[:, :3])),
        ({}, {"dimensions": 3, "normalize": False}, POOLED[:, :3]),
        ({"modules.json": modules("Pooling")}, {"dimensions": 3}, POOLED[:, :3]),
        ({"modules.json": None}, {"dimensions": 3, "pooling": "mean"}, unit(POOLED[:, :3])),
        ({GENERAL: {"truncate_dim": 4}}, {}, unit(POOLED)[:, :4]),
        ({GENERAL: {"truncate_dim": 4}}, {"dimensions": WIDTH}, unit(POOLED)),
    ],
)
def test_shortened_vectors(files, options, expected):
    embedder = Embedder(save("model", files), **options)
    assert_close(embedder.embed(TEXTS), expected)
    assert embedder.embed([]).shape == (0, expected.shape[1])


def test_settings_show_every_step():
    general = {GENERAL: {"truncate_dim": 4, "prompts": {"query": "7 "}}}
    embedder = Embedder(with_dense("Normalize", files=general), pooling="last", prompt_name="query")
    assert str(embedder.settings) == (
        f"at most 12 tokens (config.json), the prompt '7 ' named query ({GENERAL}), "
        "last-token pooling (as given), the layers dense > tanh > normalize (modules.json), "
        f"the first 4 dimensions ({GENERAL})"
    )


def test_what_changes_the_vectors_changes_what_a_checkpoint_holds():
    tanh, cut = Embedder(with_dense()), Embedder("model", dimensions=3)
    Path("model/2_Dense/config.json").write_text(json.dumps({"activation_function": IDENTITY}))
    assert len({repr(each.settings) for each in (tanh, cut, Embedder("model"))}) == 3
