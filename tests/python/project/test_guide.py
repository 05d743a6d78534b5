"""The guide's commands, in order, print what it shows."""

import sys
from pathlib import Path

import pytest

import guide


def test_the_jobs(folder, pip_command_path):
    guide.follow_jobs(pip_command_path.parent, Path(sys.executable).parent)


@pytest.mark.full
def test_the_task_graphs(folder):
    guide.follow_task_graphs()


def test_every_block_is_a_step_or_what_one_prints():
    text = guide.GUIDE.read_text()
    assert guide.SCHEDULER_SECTION in text
    assert "```" not in guide.STEP.sub("", text)


@pytest.mark.parametrize("printed", ["a: 3 in 0.5 s\nb", "b\na: 2 in 0.5 s", "a: 2 in 0.5 s"])
def test_other_output_is_noticed(printed):
    guide.check_printed("a: 2 in 1.25 s\nb\n", "a:  2 in 0.5 s\nmore\nb")
    with pytest.raises(AssertionError):
        guide.check_printed("a: 2 in 1.25 s\nb\n", printed)
