"""`pip install` of the wheel, of the source distribution and of a git URL, in new environments."""

import email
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

# Where dpkg cannot give their licences, a wheel leaves its libraries to the system.
IS_BUNDLED = shutil.which("dpkg-query") is not None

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
def distributions(tmp_path_factory):
    """The wheel is built from the source distribution."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist}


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


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_main_job_runs(kind, folder, request):
    if kind == "git":
        install(git_url(folder / "repository"))
    else:
        install(request.getfixturevalue("distributions")[kind])
    assert {
        line.split("==")[0].split()[0] for line in call("venv/bin/pip", "freeze").splitlines()
    } == {"leat", "numpy"}

    call("venv/bin/leat", "run", "dense.onnx", "x.npy", "-o", "command.npz")
    assert call("venv/bin/python", "-c", JOB).startswith(str(folder / "venv"))
    assert_close(np.load("command.npz")["y"], dense_result(X))
    assert_close(np.load("python.npy"), dense_result(X))


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_the_four_verbs_run_published_checkpoints_without_torch(kind, folder, request):
    need_hub(NER)
    if kind == "git":
        source = git_url(folder / "repository")
    else:
        source = request.getfixturevalue("distributions")[kind].as_uri()
    install(f"leat[text,image,parquet] @ {source}")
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


def test_the_installed_wheel(distributions):
    install(distributions["wheel"])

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
    call("venv/bin/pip", "install", f"{distributions['wheel']}[parquet]")
    call(*table_job)
    assert_close(np.stack(pd.read_parquet("y.parquet")["y"]), dense_result(X))

    np.save("x.npy", random((100_000, 3)))
    job = ["venv/bin/leat", "run", "dense.onnx", "x.npy", "-o", "-"]
    with subprocess.Popen(job, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


@pytest.mark.skipif(not IS_BUNDLED, reason="there is no dpkg to give the libraries' licences")
def test_the_wheel_loads_its_own_libraries_and_has_their_licences(distributions, folder):
    wheel = distributions["wheel"]
    assert re.fullmatch(rf"leat-{leat.__version__}-cp311-abi3-manylinux.*\.whl", wheel.name)
    zipfile.ZipFile(wheel).extractall()

    own = set(Path("leat.libs").resolve().iterdir())
    binary = folder / "leat" / "_native.abi3.so"
    binary.chmod(0o755)
    loaded = {Path(path) for path in re.findall(r"(/\S+) \(0x", call("ldd", binary))}
    assert {path.resolve() for path in loaded if not SYSTEM_LIBRARIES.match(path.name)} == own

    (licences,) = Path().glob("*.dist-info/licenses")
    names = {path.name.partition("-")[0] for path in own}
    assert names >= {"libhwloc", "libcjson", "libzip", "libcsv", "libzstd", "libxxhash", "libpcre2"}
    for path in own:
        name = re.sub(r"(-[0-9a-f]{8})+\.so.*", "", path.name)
        assert "copyright" in (licences / f"{name}.txt").read_text().lower()
    assert (licences / "LGPL-2.1").exists()


def test_the_wheel_is_typed_and_requires_only_numpy(distributions):
    zipfile.ZipFile(distributions["wheel"]).extractall()
    metadata = email.message_from_bytes(next(Path().glob("*.dist-info/METADATA")).read_bytes())
    required = [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    assert required == ["numpy>=1.24"]
    assert Path("leat/py.typed").exists() and Path("leat/_native.pyi").exists()
