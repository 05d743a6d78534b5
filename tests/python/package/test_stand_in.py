"""`leat.replace_onnxruntime`, each time in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import leat
import small_models
from harness import assert_close
from small_models import X, dense_result

pytestmark = pytest.mark.usefixtures("folder")

# For scripts to import. It runs the model, and checks which engine did.
LIBRARY = """
import importlib.metadata, importlib.util

def score():
    assert importlib.util.find_spec("onnxruntime").name == "onnxruntime"
    import numpy, onnxruntime as ort
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    assert importlib.metadata.version("onnxruntime") == ort.__version__

    session = ort.InferenceSession("model.onnx")
    assert type(session).__module__.startswith("leat.")
    numpy.save("y.npy", session.run(None, {"x": numpy.load("x.npy")})[0])
    try:
        session.run(["z"], {})
    except InvalidArgument:
        assert "onnxruntime_pybind11_state" not in open("/proc/self/maps").read()
    else:
        raise AssertionError
"""


def run(script, is_installed=True):
    """Without the package, the process sees only Python's own library, NumPy and Leat."""
    onnx.save(small_models.dense(), "model.onnx")
    np.save("x.npy", X)
    Path("library.py").write_text(LIBRARY)
    Path("script.py").write_text(textwrap.dedent(script))

    flags, environment = [], dict(os.environ)
    if not is_installed:
        Path("site").mkdir()
        for path in [*Path(np.__file__).parents[1].glob("numpy*"), Path(leat.__file__).parent]:
            Path("site", path.name).symlink_to(path.absolute())
        flags, environment["PYTHONPATH"] = ["-S"], os.path.abspath("site")

    command = [sys.executable, *flags, "script.py"]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("is_installed", [True, False])
def test_the_package_and_its_submodules(is_installed):
    script = """
        import importlib.metadata, importlib.util, os, sys
        import leat, library
        print(importlib.util.find_spec("onnxruntime") is not None)
        leat.replace_onnxruntime()
        library.score()

        import onnxruntime
        before = sys.meta_path[:], sys.path[:], os.environ["PYTHONPATH"]
        leat.replace_onnxruntime()
        assert (sys.meta_path, sys.path, os.environ["PYTHONPATH"]) == before
        assert sys.modules["onnxruntime"] is onnxruntime

        from onnxruntime.capi import _pybind_state
        from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
        assert InferenceSession is onnxruntime.InferenceSession is leat.InferenceSession
        assert _pybind_state.Fail is onnxruntime.capi.onnxruntime_pybind11_state.Fail
        assert importlib.util.find_spec("onnxruntime.capi.onnxruntime_validation") is None
        assert importlib.util.find_spec("onnxruntime.training") is None
        assert importlib.metadata.packages_distributions()["onnxruntime"] == ["onnxruntime"]
        print(importlib.util.find_spec("onnxruntime.quantization") is not None)
        print(onnxruntime.__version__)
    """
    was_found, has_tools, version = run(script, is_installed).split()
    assert was_found == has_tools == str(is_installed)
    assert version == (onnxruntime.__version__ if is_installed else "1.32.0")
    assert_close(np.load("y.npy"), dense_result(X))


def test_the_real_packages_tools_run_on_leat():
    run("""
        import leat, library, numpy
        leat.replace_onnxruntime()
        from onnxruntime.quantization import CalibrationDataReader, quantize_static

        class Reader(CalibrationDataReader):
            feeds = iter([{"x": numpy.load("x.npy")}])
            def get_next(self):
                return next(self.feeds, None)

        quantize_static("model.onnx", "quantised.onnx", Reader())
        library.score()
    """)
    assert "QuantizeLinear" in {node.op_type for node in onnx.load("quantised.onnx").graph.node}
    (y,) = onnxruntime.InferenceSession("quantised.onnx").run(None, {"x": X})
    np.testing.assert_allclose(y, dense_result(X), atol=0.03 * dense_result(X).max())


def test_a_call_that_comes_too_late_is_refused():
    message = run("""
        import sys, onnxruntime, leat
        before = sys.path[:]
        try:
            leat.replace_onnxruntime()
        except leat.Error as error:
            print(error)
        assert sys.modules["onnxruntime"] is onnxruntime and sys.path == before
    """)
    assert "onnxruntime has been imported already" in message


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_of_multiprocessing(method):
    run(f"""
        import multiprocessing, library
        if __name__ == "__main__":
            import leat
            leat.replace_onnxruntime()
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                pool.apply(library.score)
    """)
    assert_close(np.load("y.npy"), dense_result(X))


@pytest.mark.parametrize("is_installed", [True, False])
@pytest.mark.parametrize(
    "first_line",
    ["", "import onnxruntime.capi._pybind_state", "import leat; leat.replace_onnxruntime()"],
)
def test_a_new_interpreter(first_line, is_installed):
    child = f"{first_line}\nimport library; library.score()"
    script = f"""
        import leat, subprocess, sys
        leat.replace_onnxruntime()
        subprocess.run([sys.executable, *["-S"] * sys.flags.no_site, "-c", {child!r}], check=True)
    """
    run(script, is_installed)
    assert_close(np.load("y.npy"), dense_result(X))
