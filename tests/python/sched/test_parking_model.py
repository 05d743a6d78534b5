"""Spin checks every interleaving of the scheduler's parking protocol, as parking.pml models it."""

import re
import shutil
import subprocess

import pytest

from conftest import ROOT

SAFEGUARDS = [
    "RECHECK_BEFORE_SLEEPING",
    "RECHECK_AFTER_SEARCHING",
    "CHECK_FOR_CLOSING",
    "CHECK_FOR_END",
    "NUDGE_BEFORE_PARKING",
]


def verify(*definitions):
    """What the checker prints, for the model in the current folder."""
    shutil.copy(ROOT / "tests" / "sched" / "parking.pml", ".")
    subprocess.run(["spin", *definitions, "-a", "parking.pml"], check=True)
    subprocess.run(["cc", "-O1", "-w", "-DSAFETY", "-o", "pan", "pan.c"], check=True)
    return subprocess.run(["./pan", "-m100000"], capture_output=True, text=True).stdout


def test_no_wake_up_is_lost_and_every_thread_ends(folder):
    report = verify()
    assert "errors: 0" in report, report
    assert not re.search("too small|not completed", report), report
    assert re.findall(r"\((\d+) of \d+ states\)", report) == ["0", "0"], report


@pytest.mark.parametrize("safeguard", SAFEGUARDS)
def test_the_model_hangs_without(safeguard, folder):
    assert "pan:1: invalid end state" in verify(f"-DWITHOUT_{safeguard}")


def test_a_freed_parker_is_called_if_a_spare_retires_unchecked(folder):
    assert "assertion violated  !(is_retired" in verify("-DWITHOUT_CHECK_BEFORE_RETIRING")
