"""The files that the common tools make give ONNX Runtime's results."""

import pytest

import leat
from suite.tools import all_cells
from suite.tools.cell import agreement

CELLS = [
    pytest.param(cell, id=cell.name, marks=() if cell.subject.is_quick else pytest.mark.full)
    for cell in all_cells()
]


@pytest.fixture(scope="module")
def shared_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tools")


@pytest.mark.parametrize("cell", CELLS)
def test_a_tools_file_agrees(cell, shared_folder):
    source, made = cell.make(shared_folder)
    found = agreement(cell, leat.load(made), source, made)
    assert found.holds, found
