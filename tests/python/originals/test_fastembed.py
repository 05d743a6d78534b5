"""fastembed as it is published, on Leat and on ONNX Runtime, each in a process of its own."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from test_embedders import TEXTS, TOLERANCE

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_COPY = "Xenova/all-MiniLM-L6-v2"
TOKENIZER = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]

SCRIPT = """
import numpy as np
{prelude}
from fastembed import TextEmbedding

model = TextEmbedding({model!r}, specific_model_path=".")
np.save("vectors.npy", list(model.embed({texts!r}, **{options!r})))
print("onnxruntime_pybind11_state" in open("/proc/self/maps").read())
"""


def embed(prelude, options):
    """The vectors, and whether ONNX Runtime's engine was loaded."""
    script = SCRIPT.format(prelude=prelude, model=MODEL, texts=TEXTS, options=options)
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=600)
    return np.load("vectors.npy"), printed.split()[-1] == "True"


@pytest.mark.parametrize("options", [{}, {"batch_size": 2, "parallel": 2}], ids=str)
def test_the_vectors_are_those_on_onnx_runtime(options, folder):
    shutil.copyfile(hf_hub_download(ONNX_COPY, "onnx/model.onnx"), "model.onnx")
    for name in TOKENIZER:
        shutil.copyfile(hf_hub_download(MODEL, name), name)

    expected, is_theirs = embed("", options)
    assert is_theirs and expected.shape == (len(TEXTS), 384)
    found, is_theirs = embed("import leat; leat.replace_onnxruntime()", options)
    assert not is_theirs
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE)
