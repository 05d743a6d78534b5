"""Options and fixtures for all the Python tests."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow or heavy tests")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
    items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def command_path():
    """The built `leat` command."""
    path = Path(os.environ.get("LEAT_COMMAND", ROOT / "build" / "leat")).resolve()
    assert path.is_file(), f"{path} is not built; set LEAT_COMMAND if it is elsewhere"
    return path


@pytest.fixture
def command(command_path, tmp_path):
    """Runs `leat` in the test's own folder, checks its exit status, and gives the process."""

    def run(*arguments, status=0, env=None, **options):
        process = subprocess.run(
            [command_path, *map(str, arguments)],
            cwd=tmp_path,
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
