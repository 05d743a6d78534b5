"""Which value of a checkpoint an embedder takes."""

import json

import numpy as np
import pytest

import leat
from harness import assert_close
from leat.text import Embedder
from pretrained import POSITIONS, save_checkpoint
from text_models import END, START, TOKENIZER, WORDS

pytestmark = pytest.mark.usefixtures("folder")

IDS = np.array([[START, WORDS.index("mill"), WORDS.index("water"), WORDS.index("wheel"), END]])


@pytest.mark.parametrize(
    ("case", "options", "value", "step"),
    [
        ("bert.Model", {"pooling": "first"}, "last_hidden_state", lambda x: x[0]),
        (
            "bert.ForSequenceClassification",
            {"pooling": "last"},
            "last_hidden_state",
            lambda x: x[-1],
        ),
        ("clip.Model", {}, "text_features", lambda x: x),
    ],
)
def test_nothing_but_the_vectors_is_computed(folder, case, options, value, step):
    config = save_checkpoint(folder / "model", case)
    (folder / "model" / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    embedder = Embedder(config, normalize=False, **options)
    assert [port.name for port in embedder.model.outputs] == [value]
    assert embedder.settings.max_length == POSITIONS

    network = leat.load(config, outputs=value)
    given = {"input_ids": IDS, "attention_mask": np.ones_like(IDS), "token_type_ids": IDS * 0}
    whole = network.run({port.name: given[port.name] for port in network.inputs})[value]
    assert_close(embedder.embed("mill water wheel"), step(whole[0]))
