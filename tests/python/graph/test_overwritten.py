"""Files that are written over while a model that was loaded from them is in use."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

import leat
from harness import assert_close, graph_model, node, random
from test_plugins import build

X = {"x": random((3, 128))}
OLD, NEW, BIAS = random((128, 128), seed=1), random((128, 128), seed=2), random(128)
RESULT = X["x"] @ OLD + BIAS
OVERWRITTEN = "has been overwritten since it was loaded"


def dense(w):
    nodes = [node("MatMul", "x w", "p"), node("Add", "p b", "y")]
    return graph_model(nodes, X, ["y"], {"w": w, "b": BIAS}, guise="batch")


def assert_right(model):
    assert_close(model.run(X)["y"], RESULT, 1e-4, 1e-4)


def run_script(script, *flags):
    """In a process of its own, since Ray leaves a handler for SIGBUS in one that it has run in."""
    paths = os.pathsep.join(sys.path)
    return subprocess.run(
        [sys.executable, *flags, "-c", script],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        timeout=60,
    )


def write_over(path, contents, offset=0):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(contents)


def write_over_unseen(path, contents):
    """As cp -p does, where the two files have one date."""
    facts = os.stat(path)
    write_over(path, contents)
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))


# ---- Packs ----


@pytest.fixture
def packed(folder):
    for name, w in ("m.leat", OLD), ("new.leat", NEW):
        leat.load(dense(w).SerializeToString()).pack(name)
    os.utime("m.leat", (0, 0))  # so that a write shows, however coarse the clock
    model = leat.load("m.leat")
    assert model.info()["weights"]["mapped"]
    assert_right(model)
    return model


WRITES = {
    "cp": lambda: shutil.copyfile("new.leat", "m.leat"),
    "same date": lambda: write_over_unseen("m.leat", Path("new.leat").read_bytes()),
    "emptied": lambda: os.truncate("m.leat", 0),
    "cut": lambda: os.truncate("m.leat", 4096),
    "patched": lambda: write_over("m.leat", bytes(2**15), os.path.getsize("m.leat") - 2**15),
}
USES = {
    "run": lambda model: model.run(X),
    "map": lambda model: list(model.map([{"x": X["x"][0]}] * 3)),
    "job": lambda model: model.run_files("x.npy", "y.npy", keep_going=True),
    "set_weights": lambda model: model.set_weights({"b": BIAS}),
    "pack": lambda model: model.pack("again.leat"),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_pack_that_is_written_over_gives_an_error(packed, write, use):
    np.save("x.npy", X["x"])
    write()
    time.sleep(1e-4)  # the date is not asked for more often
    with pytest.raises(leat.FileError, match=f'"m.leat" {OVERWRITTEN}'):
        use(packed)
    assert not Path("y.npy").exists() and not Path("again.leat").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda: os.utime("m.leat"),
        lambda: os.replace("new.leat", "m.leat"),
        lambda: os.remove("m.leat"),
        lambda: Path("m.leat").write_bytes(Path("m.leat").read_bytes()),
    ],
    ids=["touch", "mv", "rm", "the same bytes"],
)
def test_what_leaves_a_packs_bytes_alone_is_harmless(packed, change):
    change()
    time.sleep(1e-4)
    assert_right(packed)


WITHOUT_THE_HANDLER = """
import leat, pytest, signal, time
from test_overwritten import OVERWRITTEN, USES, WRITES
models = {use: leat.load("m.leat") for use in USES.values()}
signal.signal(signal.SIGBUS, signal.SIG_DFL)
WRITES["emptied"]()
time.sleep(1e-4)
for use, model in models.items():
    with pytest.raises(leat.FileError, match=OVERWRITTEN):
        use(model)
"""


def test_a_pack_that_is_cut_between_uses_raises_no_signal(packed):
    np.save("x.npy", X["x"])
    process = run_script(WITHOUT_THE_HANDLER)
    assert process.returncode == 0, process.stderr


CUTTER = """#include <leat/op.h>
#include <string.h>
#include <unistd.h>
static leat_status shape(leat_inference *node) { leat_output_like(node, 0); return LEAT_OK; }
static leat_status run(const leat_call *call, const leat_work *work) {
    memcpy(call->outputs[0]->data, call->inputs[0]->data, call->inputs[0]->count * sizeof(float));
    return truncate("m.leat", 4096) == 0 ? LEAT_OK : LEAT_FAILED;
}
leat_status leat_plugin_register(leat_registry *registry, leat_error *error) {
    static const leat_op op = {.name = "Cut", .domain = "com.example", .min_inputs = 1,
                               .max_inputs = 1, .shape = shape, .run = run};
    return leat_registry_add(registry, &op, sizeof op, error);
}
"""


def test_a_pack_may_be_cut_in_the_middle_of_a_run(command):
    build("cut.so", CUTTER)
    nodes = [node("Cut", "x", "c", domain="com.example"), node("MatMul", "c w", "y")]
    model = graph_model(nodes, X, ["y"], {"w": OLD}).SerializeToString()
    leat.load(model, plugins="cut.so").pack("first.leat")
    np.save("x.npy", X["x"])

    shutil.copyfile("first.leat", "m.leat")
    line = "run m.leat x.npy --plugin cut.so -o y.npy"
    assert OVERWRITTEN in command(*line.split(), status=1).stderr
    shutil.copyfile("first.leat", "m.leat")
    process = run_script(
        "import leat, test_overwritten\n"
        "leat.load('m.leat', plugins='cut.so').run(test_overwritten.X)"
    )
    assert f'FileError: "m.leat" {OVERWRITTEN}' in process.stderr


FOREIGN_FAULT = """
import leat, mmap, os
model = leat.load("m.leat")
with open("new.leat") as file:
    mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
os.truncate("new.leat", 0)
mapping[0]
"""


@pytest.mark.parametrize("flags", [[], ["-X", "faulthandler"]])
def test_another_mappings_fault_goes_where_it_went_before(packed, flags):
    process = run_script(FOREIGN_FAULT, *flags)
    assert process.returncode == -signal.SIGBUS
    assert ("Bus error" in process.stderr) == bool(flags)


# ---- Files whose weights are read ----


@pytest.mark.parametrize("use", ["set_weights", "pack"])
@pytest.mark.parametrize("path", ["m.onnx", "data"])
def test_an_onnx_model_keeps_its_weights_and_refuses_to_read_others(folder, path, use):
    Path("new").mkdir()
    for name, w in ("new/m.onnx", NEW), ("m.onnx", OLD):
        onnx.save(dense(w), name, save_as_external_data=path == "data", location="data")
    model = leat.load("m.onnx")
    write_over_unseen(path, Path("new", path).read_bytes())
    with pytest.raises(leat.FileError, match=f'"{path}" {OVERWRITTEN}'):
        USES[use](model)
    assert_right(model)


def test_a_late_compilation_goes_by_the_bytes_and_not_the_date(folder):
    Path("g.txt").write_text("graph(%x, %w):\n%y = MatMul(a=%x, b=%w)\nreturn(%y)")
    save_file({"w": OLD}, "w")
    save_file({"w": NEW}, "new")
    first, second = (leat.load("g.txt", weights="w") for _ in range(2))

    dates = os.stat("w").st_atime_ns, os.stat("w").st_mtime_ns
    os.utime("w", (0, 0))
    assert_close(first.run(X)["y"], RESULT - BIAS, 1e-4, 1e-4)
    os.utime("w", ns=dates)
    write_over_unseen("w", Path("new").read_bytes())
    with pytest.raises(leat.FileError, match=OVERWRITTEN):
        second.run(X)
