"""The public interface is what tests/interface/record.txt says, and a change to it is noticed."""

import shutil

import pytest

import c_headers
import command_flags
import python_names
import record
from conftest import ROOT

BREAK, ADDITION = "This is a break", f"Run: {record.UPDATE}"

MODEL_H, LAST_OPTION = "leat/model.h", "/* on the CPU; see docs/reference/precision.md */"
TRIM = "LEAT_API void leat_model_trim(leat_model *model);"


def test_the_interface_is_as_recorded(command_path):
    if complaint := record.complaint(record.recorded(), record.describe(command_path)):
        pytest.fail(complaint, pytrace=False)


def check_edit(describe, source, copy, name, old, new, words):
    shutil.copytree(source, copy)
    before = describe(copy)
    text = (copy / name).read_text()
    assert old in text
    (copy / name).write_text(text.replace(old, new, 1))

    complaint = record.complaint(before, describe(copy))
    assert words in complaint if words else complaint is None


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        (MODEL_H, TRIM, "", BREAK),
        (MODEL_H, TRIM, TRIM.replace("void", "int"), BREAK),
        (MODEL_H, TRIM, TRIM.replace("*model", "*which"), None),
        (MODEL_H, TRIM, TRIM + TRIM.replace("trim", "shear"), ADDITION),
        (MODEL_H, "LEAT_REPORT_DOT = 2", "LEAT_REPORT_DOT = 3", BREAK),
        (MODEL_H, "size_t frame_limit;", "size_t first, frame_limit;", BREAK),
        (MODEL_H, LAST_OPTION, "size_t later;", ADDITION),
        (MODEL_H, "bool one_weight_copy;", "bool one_weight_copy, later;", "lies in padding"),
        ("leat/sched.h", "size_t l3_bytes;", "size_t l3_bytes, l4_bytes;", BREAK),
    ],
)
def test_an_edit_of_a_header(name, old, new, words, tmp_path):
    check_edit(c_headers.describe, ROOT / "include", tmp_path / "copy", name, old, new, words)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("leat/__init__.py", '    "pin",\n', "", BREAK),
        ("leat/__init__.py", "instruction_set()", "instruction_set(cap)", BREAK),
        ("leat/__init__.py", "instruction_set()", "instruction_set(*, cap=None)", ADDITION),
        ("leat/ray.py", "self.model =", "self._model =", BREAK),
        ("leat/_errors.py", ", FileNotFoundError)", ")", BREAK),
    ],
)
def test_an_edit_of_the_package(name, old, new, words, tmp_path):
    check_edit(python_names.describe, ROOT / "python", tmp_path / "copy", name, old, new, words)


@pytest.mark.parametrize("line", ["-o OUTPUT, --output OUTPUT", "-o, --output OUTPUT   the file"])
def test_flags_are_read_alike_from_each_argparse(line):
    text = f"With\n--quiet it prints nothing.\n\n  {line}"
    assert dict(command_flags.flags(text)) == {"-o": "takes a value", "--output": "takes a value"}
