"""The public interface is what tests/interface/record.txt says, and a change to it is noticed."""

import shutil

import pytest

import c_headers
import command_flags
import cpp_headers
import python_names
import record
from conftest import ROOT
from test_install import call

BREAK, ADDITION = "This is a break", f"Run: {record.UPDATE}"

MODEL_H, LAST_OPTION = "leat/model.h", "/* on the CPU; see docs/reference/precision.md */"
TRIM = "LEAT_API void leat_model_trim(leat_model *model);"


def test_the_interface_is_as_recorded(command_path):
    recorded = record.parse((ROOT / record.RECORD).read_text())
    if complaint := record.complaint(recorded, record.describe(command_path, recorded)):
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
        ("pool.hpp", " parallel_reduce(", " reduce(", "leat::Pool::parallel_reduce is gone"),
        ("pool.hpp", "on_thread_start, ", "", "leat::PoolOptions::on_thread_start is gone"),
        ("pool.hpp", "  private:", "    void rest();\n  private:", ADDITION),
        ("pool.hpp", "void swap(", "void exchange(", None),
        ("future.hpp", "bool is_ready(", "bool is_done(", "leat::SharedFuture::is_ready is gone"),
        ("group.hpp", " blocking(", " block(", "leat::this_task::blocking is gone"),
        ("group.hpp", "struct Boxed", "struct OnHeap", None),
        ("options.hpp", "Dependencies after(", "Dependencies behind(", "leat::after is gone"),
    ],
)
def test_an_edit_of_a_header_of_cpp(name, old, new, words, tmp_path):
    source, name = ROOT / "include", f"leat/sched/{name}"
    check_edit(cpp_headers.describe, source, tmp_path / "copy", name, old, new, words)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("leat/__init__.py", '    "pin",\n', "", BREAK),
        ("leat/__init__.py", "instruction_set()", "instruction_set(cap)", BREAK),
        ("leat/__init__.py", "instruction_set()", "instruction_set(*, cap=None)", ADDITION),
        ("leat/ray.py", "self.model =", "self._model =", BREAK),
        ("leat/_errors.py", ", FileNotFoundError)", ")", BREAK),
        ("leat/_model.py", "    shape: Shape | None\n", "    shape: Shape\n    rank: int\n", BREAK),
        ("leat/_model.py", "def __repr__(", "def __str__(", None),
    ],
)
def test_an_edit_of_the_package(name, old, new, words, tmp_path):
    check_edit(python_names.describe, ROOT / "python", tmp_path / "copy", name, old, new, words)


def test_a_flag_is_read_in_each_spelling_and_not_from_prose():
    text = "With\n--quiet it prints nothing.\n\n  -o, --output OUTPUT   the file"
    assert dict(command_flags.flags(text)) == {"-o": "takes a value", "--output": "takes a value"}


def test_only_what_the_docs_show_or_once_showed_is_guarded(tmp_path):
    (tmp_path / "docs/internals").mkdir(parents=True)
    (tmp_path / "README.md").write_text("Turn it with `leat run --fast`, and stop it.")
    (tmp_path / "docs/mill.md").write_text("A `Gate`, `Race` or `depth`.\n```\nMill().turn()\n```")
    (tmp_path / "docs/internals/gears.md").write_text("`mill.stop` and `--slow`")
    guarded = [
        *("command leat run --fast", "python leat.Mill()", "python leat.Mill.turn"),
        *("python leat.Gate", "python leat.Race()", "python leat.Race(depth=)", "python leat.once"),
    ]
    others = [
        *("command leat run --slow", "python leat.Gate()", "python leat.Mill.stop"),
        *("python leat.Mill.turn(speed=)", "python leat.Mill.stop(depth=)"),
    ]
    found = dict.fromkeys(guarded + others, "")
    assert list(record.shown(found, tmp_path, {"python leat.once": ""})) == guarded


KEPT = {"python leat.Mill.turn": "(self)"}
ENTRY = "| **Break:** `mill.stop()` is gone | Close the gate |\n"


def commit(folder):
    call("git", "add", ".", cwd=folder)
    author = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    call("git", *author, "commit", "--no-gpg-sign", "--message", "All", cwd=folder)


def add_entry(folder, line):
    with open(folder / "CHANGELOG.md", "a") as file:
        file.write(line)


@pytest.fixture
def checkout(tmp_path):
    """Its record has a method more than KEPT, and its changelog an earlier break of that."""
    call("git", "init", tmp_path)
    (tmp_path / record.RECORD).parent.mkdir(parents=True)
    (tmp_path / record.RECORD).write_text(
        "python leat.Mill.stop: (self)\n"
        "python leat.Mill.stop(now=): False\n"
        "python leat.Mill.turn: (self)\n"
    )
    add_entry(tmp_path, "| **Break:** `mill.stop()` waits | Give `now` |\n")
    commit(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "line",
    [
        "",
        "| `mill.stop()` is faster | None |\n",
        "| **Break:** mills stop no more, and `stop_all` is gone | None |\n",
    ],
)
@pytest.mark.parametrize("is_emptied", [False, True])
def test_a_break_is_not_recorded_without_its_entry(checkout, line, is_emptied):
    add_entry(checkout, line)
    if is_emptied:
        (checkout / record.RECORD).write_text("")
    before = (checkout / record.RECORD).read_text()

    with pytest.raises(SystemExit, match='Mill.stop is gone\n.*"Break" and `stop` on'):
        record.update(checkout, KEPT)
    assert (checkout / record.RECORD).read_text() == before


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_break_is_recorded_with_its_entry(checkout, is_committed):
    add_entry(checkout, ENTRY)
    if is_committed:
        commit(checkout)
    record.update(checkout, KEPT)
    assert record.parse((checkout / record.RECORD).read_text()) == KEPT


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("c function leat_model_trim", "leat_model_trim"),
        ("c struct leat_error.status", "leat_error"),
        ("c++ leat::Pool::wait", "wait"),
        ("command leat run --keep-going", "--keep-going"),
        ("python leat.load(top_k=)", "top_k"),
        ("python leat.Port()", "Port"),
    ],
)
def test_the_word_that_an_entry_must_have(name, word):
    assert record.word_for(name) == word
