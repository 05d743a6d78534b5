"""`pip install` of the wheel from `./dev wheel`, and of a git URL, in new environments."""

import email
import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import sklearn

import guide
import leat
import small_models
from conftest import ROOT
from doc_fixtures import need_hub
from harness import assert_close, random
from small_models import X, dense_result
from test_install import call

pytestmark = pytest.mark.full

# The C library's own, and zlib: every manylinux system has them.
SYSTEM_LIBRARIES = re.compile(r"(lib(c|m|dl|pthread|z)|ld-linux.*|linux-vdso)\.so")

SST2, NER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "dslim/bert-base-NER"

JOB = """
import leat, numpy
numpy.save("python.npy", leat.load("dense.onnx").run({"x": numpy.load("x.npy")})["y"])
print(leat.__file__)
"""

WITH_A_PLUGIN = """
import ctypes, leat
leat.load("dense.onnx", plugins="scale.so")
assert not hasattr(ctypes.CDLL(None), "zip_open")
import ssl
ssl.create_default_context()
"""


@pytest.fixture(autouse=True)
def outside_the_checkout(monkeypatch, folder):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def built_once(tmp_path_factory, worker_id):
    """Gives the wheel that `build` puts into a folder. All of pytest's workers share that."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def find(name, build):
        with open(shared / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (shared / name).exists():
                (shared / name).mkdir()
                build(shared / name)
        (wheel,) = (shared / name).glob("*.whl")
        return wheel

    return find


@pytest.fixture(scope="module")
def wheel(built_once):
    """It is built from the source distribution, as pip would build that."""
    return built_once("dist", lambda folder: call(ROOT / "dev", "wheel", folder))


@pytest.fixture(scope="module")
def from_git(built_once):
    """What pip builds in order to install a git URL. It links the system's libraries."""

    def build(folder):
        url = git_url(folder / "repository")
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, url)

    return built_once("from_git", build)


@pytest.fixture(params=["wheel", "from_git"])
def either_wheel(request):
    return request.getfixturevalue(request.param)


def git_url(folder):
    """Of a repository with the checkout's files as they are now, committed or not."""
    git = ["git", f"--git-dir={folder}/.git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    call("git", "init", folder)
    call(*git, f"--work-tree={ROOT}", "add", ".", cwd=ROOT)
    call(*git, "commit", "--no-gpg-sign", "--message", "All")
    return f"git+file://localhost{folder}"


def install(requirement):
    venv.create("venv", with_pip=True)
    call("venv/bin/pip", "install", requirement)
    onnx.save(small_models.dense(), "dense.onnx")
    np.save("x.npy", X)


def test_the_main_job_runs(either_wheel, folder):
    install(either_wheel)
    assert {
        line.split("==")[0].split()[0] for line in call("venv/bin/pip", "freeze").splitlines()
    } == {"leat", "numpy"}

    call("venv/bin/leat", "run", "dense.onnx", "x.npy", "-o", "command.npz")
    assert call("venv/bin/python", "-c", JOB).startswith(str(folder / "venv"))
    assert_close(np.load("command.npz")["y"], dense_result(X))
    assert_close(np.load("python.npy"), dense_result(X))


def test_the_four_verbs_run_published_checkpoints_without_torch(either_wheel):
    need_hub(NER)
    install(f"{either_wheel}[text,image,parquet]")
    assert not re.search("torch|transformers", call("venv/bin/pip", "freeze"))

    texts = ["Ada loves London.", "Ada adores London.", "The film is dreadful."]
    table = pd.DataFrame({"id": [7, 8, 9], "text": texts})
    table.to_parquet("posts.parquet"), table.to_csv("reviews.csv", index=False)
    table.to_json("news.jsonl", orient="records", lines=True)
    Path("photos").mkdir()
    shutil.copy(Path(sklearn.__file__).parent / "datasets/images/china.jpg", "photos")

    for line in (
        "embed sentence-transformers/all-mpnet-base-v2 posts.parquet --keep id -o vectors.parquet",
        f"classify {SST2} reviews.csv --keep id -o labels.csv",
        f"tag {NER} news.jsonl -o entities.jsonl",
        "classify microsoft/resnet-50 photos/ -o labels.parquet",
    ):
        call("venv/bin/leat", *line.split())

    vectors = np.stack(pd.read_parquet("vectors.parquet")["embedding"])
    assert vectors[0] @ vectors[1] > 0.8 > 0.3 > vectors[0] @ vectors[2]
    assert list(pd.read_csv("labels.csv")["label"]) == ["POSITIVE", "POSITIVE", "NEGATIVE"]
    entities = pd.read_json("entities.jsonl", lines=True)["entities"][0]
    assert [(e["start"], e["end"], e["label"]) for e in entities] == [
        (0, 3, "PER"),
        (10, 16, "LOC"),
    ]
    [row] = pd.read_parquet("labels.parquet").to_dict("records")
    assert (row["path"], row["label"]) == ("photos/china.jpg", "palace")


def test_the_guide(either_wheel, folder):
    install(f"{either_wheel}[text,image,parquet]")
    guide.follow_jobs(folder / "venv" / "bin", may_install=True)


def test_the_installed_wheel(wheel):
    install(wheel)

    script = "import leat; print(leat.instruction_set())"
    for cap, expected in [("", leat.instruction_set()), ("portable", "portable")]:
        environment = os.environ | {"LEAT_ISA": cap}
        assert call("venv/bin/python", "-c", script, env=environment).strip() == expected
        assert expected in call("venv/bin/leat", "devices", env=environment)

    plugin = ["-shared", "-fPIC", f"-I{ROOT}/include", ROOT / "examples" / "scale_plugin.c"]
    call("cc", *plugin, "-o", "scale.so")
    call("venv/bin/python", "-c", WITH_A_PLUGIN)

    table_job = ["venv/bin/leat", "run", "dense.onnx", "x.npy", "-o", "y.parquet"]
    assert b"pip install 'leat[parquet]'" in subprocess.run(table_job, capture_output=True).stderr
    call("venv/bin/pip", "install", f"{wheel}[parquet]")
    call(*table_job)
    assert_close(np.stack(pd.read_parquet("y.parquet")["y"]), dense_result(X))

    np.save("x.npy", random((100_000, 3)))
    job = ["venv/bin/leat", "run", "dense.onnx", "x.npy", "-o", "-"]
    with subprocess.Popen(job, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


def test_the_wheel_loads_its_own_libraries_and_has_their_licences(wheel, folder):
    assert re.fullmatch(rf"leat-{leat.__version__}-cp311-abi3-manylinux.*\.whl", wheel.name)
    zipfile.ZipFile(wheel).extractall()

    own = set(Path("leat.libs").resolve().iterdir())
    binary = folder / "leat" / "_native.abi3.so"
    binary.chmod(0o755)
    loaded = {Path(path) for path in re.findall(r"(/\S+) \(0x", call("ldd", binary))}
    assert {path.resolve() for path in loaded if not SYSTEM_LIBRARIES.match(path.name)} == own

    (licences,) = Path().glob("*.dist-info/licenses")
    names = {path.name.partition("-")[0] for path in own}
    expected = "hwloc cjson zip csv zstd xxhash pcre2 utf8proc"
    assert names >= {f"lib{name}" for name in expected.split()}
    for path in own:
        name = re.sub(r"(-[0-9a-f]{8})+\.so.*", "", path.name)
        assert "copyright" in (licences / f"{name}.txt").read_text().lower()
    assert (licences / "LGPL-2.1").exists()


def test_no_wheel_is_made_without_dpkg(folder):
    for tool in ("bash", "dirname", "nproc"):
        (folder / tool).symlink_to(shutil.which(tool))
    words = [ROOT / "dev", "wheel", folder / "dist"]
    process = subprocess.run(words, env={"PATH": folder}, capture_output=True, text=True)
    assert process.returncode == 1 and "build it on Debian or Ubuntu" in process.stderr
    assert not (folder / "dist").exists()


def test_the_wheel_is_typed_and_requires_only_numpy(either_wheel):
    zipfile.ZipFile(either_wheel).extractall()
    metadata = email.message_from_bytes(next(Path().glob("*.dist-info/METADATA")).read_bytes())
    required = [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    assert required == ["numpy>=1.24"]
    assert Path("leat/py.typed").exists() and Path("leat/_native.pyi").exists()
