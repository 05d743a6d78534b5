"""Options and fixtures for all the Python tests."""

import gc
import os
import subprocess
from pathlib import Path

import pytest

import accelerators
import instruction_sets
import topology

ROOT = Path(__file__).resolve().parents[2]

# Or ONNX Runtime reports to its makers once it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow or heavy tests")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
    items[:] = [item for item in items if not item.get_closest_marker("full")]


def pytest_collection_finish():
    """The modules and the items stay to the end, so the collector need not walk them again."""
    gc.freeze()


@pytest.fixture(scope="session")
def machine_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("machine") / "machine.xml"
    topology.save(path)
    return path


@pytest.fixture(autouse=True, scope="module")
def saved_machine(request):
    """Each pool looks at the machine, which takes twice as long as the rest of a small model's
    load. The tests of kernels and graphs load tens of thousands, so they read it from a file."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.relative_to(Path(__file__).parent).parts[0] in ("kernels", "graph"):
            patch.setenv("HWLOC_XMLFILE", str(request.getfixturevalue("machine_file")))
            patch.setenv("HWLOC_THISSYSTEM", "1")
        yield


@pytest.fixture(scope="session")
def plain_command_path():
    """The built `leat` command, which has no Python."""
    path = Path(os.environ.get("LEAT_COMMAND", ROOT / "build" / "leat")).resolve()
    assert path.is_file(), f"{path} is not built; set LEAT_COMMAND if it is elsewhere"
    return path


@pytest.fixture(scope="session")
def pip_command_path(plain_command_path):
    """The same as pip would install it."""
    return plain_command_path.parent / "python" / "bin" / "leat"


@pytest.fixture(scope="session")
def command_path(plain_command_path):
    """The one that `command` runs. A module may override this."""
    return plain_command_path


@pytest.fixture(params=accelerators.backends())
def device(request):
    """The first accelerator of each back end."""
    return accelerators.need(request.param)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Makes the test's own folder the current one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(command_path, folder):
    """Runs `leat` in the test's own folder, checks its exit status, and gives the process."""

    def run(*arguments, status=0, env=None, **options):
        process = subprocess.run(
            [command_path, *map(str, arguments)],
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            errors="backslashreplace",
            timeout=300,
            **options,
        )
        assert process.returncode == status, process.stderr
        return process

    return run


@pytest.fixture
def refused(command, folder):
    """Checks that `leat` says one line with all of `words`, and changes no file."""

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def run(line, *words, status=1, **options):
        before = contents()
        process = command(*line.split(), status=status, **options)
        assert process.stdout == ""
        assert process.stderr.startswith("leat: ")
        assert process.stderr.count("\n") == 1, process.stderr
        for word in words:
            assert word in process.stderr
        assert contents() == before

    return run


@pytest.fixture(params=instruction_sets.offering(*instruction_sets.PRECISIONS))
def every_isa(request, monkeypatch):
    """Each instruction set that this machine has."""
    monkeypatch.setenv("LEAT_ISA", request.param)
