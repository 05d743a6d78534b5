"""What the examples of the README and docs/ take for granted. A new one may need a line here.

An example gets each file of FILES that it names, and in Python the names of `variables`.
"""

import gzip
import json
import os
import re
import types
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import safetensors.numpy

import accelerators
import clusters
import leat
import pictures
import test_plugins
import test_tvm
from conftest import ROOT
from harness import assert_close, graph_model, node, random
from small_models import IDS, TABLE, W, X

# Patterns of lines of shell, or of whole blocks in other languages.
NOT_RUN = {
    r"^\./dev (demo|test)": "./dev runs these tests, and test_models.py runs the demo's script",
    r"^\./dev bench": "benchmarks take minutes",
    r"^cmake ": "it installs into the system; test_install.py does the same in a folder",
    r"apt-get|^ +lib[\w-]+-dev |-m venv": "it changes the system",
    r"^(python -m )?pip ": "it changes the environment; test_wheel.py does the same in new ones",
    r"--device cuda": "it needs a GPU",
}

# Examples that run only with --full.
SLOW = r"import ray|spark\.read"

HUB_MODELS = (
    r"\b(?:Xenova|cross-encoder|sentence-transformers|distilbert|dslim|microsoft|facebook)/[\w.-]+"
)

TOKENS = {"input_ids": IDS, "attention_mask": np.ones_like(IDS), "token_type_ids": 0 * IDS}
IMAGES = random((2, 3, 8, 8))
ROWS = pd.DataFrame({"id": list("abcde"), "age": X[:, 0], "income": X[:, 1], "visits": X[:, 2]})
POSTS = ROWS.assign(text="A leat in Devon.")


def reason_not_to_run(code):
    return next((why for pattern, why in NOT_RUN.items() if re.search(pattern, code)), None)


# ---- Models ----


def encoder():
    nodes = [
        node("Mul", "input_ids attention_mask", "kept"),
        node("Add", "kept token_type_ids", "ids"),
        node("Gather", "table ids", "last_hidden_state"),
    ]
    shapes = dict.fromkeys(TOKENS, ["batch_size", "sequence_length"])
    return graph_model(nodes, TOKENS, ["last_hidden_state"], {"table": TABLE}, guise=shapes)


def classifier():
    nodes = [
        node("Conv", "images filters", "maps"),
        node("GlobalAveragePool", "maps", "means"),
        node("Flatten", "means", "logits"),
    ]
    constants, shapes = {"filters": random((10, 3, 3, 3))}, {"images": ["batch", 3, None, None]}
    return graph_model(nodes, {"images": IMAGES}, ["logits"], constants, guise=shapes)


def linear():
    nodes = [node("Gemm", "x fc.weight fc.bias", "y")]
    nodes[0].name = "/pooler/Gemm"
    return graph_model(nodes, {"x": X}, ["y"], {"fc.weight": W, "fc.bias": W[0]}, guise="batch")


def the_model(code):
    """What "model.onnx" is depends on what the example does with it."""
    code = re.sub(r".*(?<!model)\.onnx.*", "", code)  # the lines about other models
    if re.search("tokens|input_ids|sequence_length|--pool", code):
        return encoder()
    return test_plugins.scaling(X, factor=2.5) if "--plugin" in code else linear()


# ---- Files. Each maker takes a name and the example. ----


def saves(make_model):
    return lambda name, example: onnx.save(make_model(), name)


def text_graph(name, example):
    """The one that the page shows."""
    Path(name).write_text(re.search(r"```text\n(graph\(.*?)```", example.page.read_text(), re.S)[1])


def token_shards(name, example):
    Path("tokens").mkdir()
    for i in range(2):
        np.savez(f"tokens/{i}.npz", **TOKENS)


def images(name, example):
    is_pixels = "--channels-last" in example.code
    np.save(name, random((2, 8, 8, 3), np.uint8) if is_pixels else IMAGES)


def photos(name, example):
    Path(name).mkdir()
    for seed, file in enumerate(["mill.jpg", "wheel.png"]):
        pictures.photo(seed=seed).save(Path(name, file))


def json_lines(name, example):
    lines = "".join(json.dumps({"x": row}) + "\n" for row in X.tolist())
    Path(name).write_bytes(gzip.compress(lines.encode()))


def weights(name, example):
    safetensors.numpy.save_file({"w": W, "fc.weight": W.T.copy(), "fc.bias": W[0]}, name)


def tvm_files(name, example):
    graph = test_tvm.Graph(X.shape)
    y = graph.call("elemwise_add", graph.input("data"), graph.input("w"))
    graph.save(y)
    Path("graph.params").write_bytes(test_tvm.params({"w": X}))
    test_tvm.build_library("graph.so")
    test_tvm.build_module("model.so", graph.json(y), {"w": X})


def in_the_checkout(name, example):
    for folder in "examples", "include":
        Path(folder).symlink_to(ROOT / folder)


FILES = {
    "model.onnx": lambda name, example: onnx.save(the_model(example.code), name),
    "bert.onnx": saves(encoder),
    "ranker.onnx": saves(linear),
    "resnet.onnx": saves(classifier),
    "resnet50.onnx": saves(classifier),
    "graph.txt": text_graph,
    "graph.json": tvm_files,
    "w.safetensors": weights,
    "x.npy": lambda name, example: np.save(name, X),
    "images.npy": images,
    "tokens.npz": lambda name, example: np.savez(name, **TOKENS),
    "tokens/*.npz": token_shards,
    "rows.csv": lambda name, example: ROWS.to_csv(name, index=False),
    "rows.parquet": lambda name, example: pd.DataFrame(
        {"id": IDS[:, 0], "x": X.tolist()}
    ).to_parquet(name),
    "visits/": lambda name, example: ROWS.assign(day=2).to_parquet(name, partition_cols="day"),
    "posts.parquet": lambda name, example: POSTS.to_parquet(name),
    "posts/": lambda name, example: POSTS.assign(day=2).to_parquet(name, partition_cols="day"),
    "reviews.csv": lambda name, example: POSTS.to_csv(name, index=False),
    "news.jsonl": lambda name, example: POSTS.to_json(name, orient="records", lines=True),
    "photos/": photos,
    "day.jsonl.gz": json_lines,
    "corpus.txt": lambda name, example: Path(name).write_text("A leat.\n\nIt feeds a mill.\n"),
    "examples/": in_the_checkout,
}


def furnish(example):
    """Makes its files in the current folder. Skips it if it needs what is out of reach."""
    example.code = example.code.replace("/shared/", f"{os.getcwd()}/")
    if (
        "spark.read" in example.code
    ):  # its JVM stays in the folder of the first test that started it
        example.code = example.code.replace('.parquet("', f'.parquet("{os.getcwd()}/')
    for name, make in FILES.items():
        if name in example.code:
            make(name, example)

    if re.search("opencl|LEAT_KERNEL", example.code):
        accelerators.need("opencl")
    for name in re.findall(HUB_MODELS, example.code):
        need_hub(name)


def need_hub(name):
    from huggingface_hub import HfApi

    try:
        HfApi().model_info(name)  # the shared one keeps the address of any mock that came first
    except Exception as error:  # the hub's client and its HTTP library share no other base
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"the Hugging Face hub does not give {name}: {error}")


# ---- Variables ----


@contextmanager
def variables(example):
    """The globals of an example in Python, with any cluster that it needs meanwhile."""
    ids, mask, token_types = TOKENS.values()
    names = {
        "leat": leat,
        "model": leat.load(the_model(example.code).SerializeToString()),
        "ids": ids,
        "mask": mask,
        "types": token_types,
        "records": [{name: rows[0] for name, rows in TOKENS.items()}],
        "encodings": [types.SimpleNamespace(ids=[1, 2], attention_mask=[1, 1], type_ids=[0, 0])],
        "x": X,
        "batch": X.copy(),
        "array": random(256),
        "w": -W,
        "b": W[1],
    }
    with ExitStack() as stack:
        if "import ray" in example.code:
            stack.enter_context(clusters.ray_cluster(cpus_per_node=3))
        if "spark.read" in example.code:
            names["spark"] = stack.enter_context(clusters.spark_session())
        yield names


def check_kernel(source):
    """The device kernel of devices.md, as that page says to register it."""
    graph = b"graph(%x, %b):\n%y = com.example.Scale(x=%x, b=%b, factor=2.5)\nreturn(%y)"
    model = leat.load(graph, device="opencl:0", kernels={"com.example.Scale": source})
    assert_close(model.run({"x": X, "b": X[0]})["y"], X * 2.5 + X[0])
