"""Text graphs through the command, saved as people save them."""

from pathlib import Path

import numpy as np
import pytest

from harness import random

X = random((2, 3))
TEXT = """graph(%x):
  %a = torch.ops.aten.add.Tensor(self=%x, other=0.75, alpha=2)
  %y = aten.view(self=%a, size=[3, -1])
  return(%y)
"""
CRLF = TEXT.replace("\n", "\r\n")
LINE = "run graph.txt x=x.npy -o y.npy"


@pytest.fixture(autouse=True)
def files(folder):
    np.save("x.npy", X)


SAVED = {
    "clean": TEXT.encode(),
    "mark": TEXT.encode("utf-8-sig"),
    "crlf": CRLF.encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "utf-32": CRLF.encode("utf-32"),
    "utf-16-le-mark": f"\ufeff{CRLF}".encode("utf-16-le"),
    "utf-16-be-mark": f"\ufeff{CRLF}".encode("utf-16-be"),
    "tabs": TEXT.replace(" ", "\t").encode(),
    "no-break-spaces": f" {TEXT}".replace(" ", "\xa0").encode(),
    "no-last-newline": TEXT.rstrip().encode(),
    "blank-lines": f"\n{TEXT}".replace("\n", "  \n\n").encode(),
    "one-line": TEXT.replace("\n", "").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_same_result(command, form):
    Path("graph.txt").write_bytes(SAVED[form])
    command(*LINE.split())
    np.testing.assert_array_equal(np.load("y.npy"), (X + 1.5).reshape(3, 2), strict=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["an empty file"]),
        (TEXT[:40], ["line 2, column 30", "the text ends"]),
        (TEXT.replace("0.75", "0,75"), ["line 2", 'expected "="']),
        (TEXT.replace("0.75", "\u22120.75"), ["line 2, column 49", "\u22120.75"]),
        (TEXT.replace("0.75", "\u201cx\u201d"), ["line 2, column 49", "\u201cx\u201d"]),
        (TEXT.replace("  %y", "  # flatten\n  %y"), ["line 3, column 3", "# flatten"]),
        (TEXT.replace("return(%y)", "return %y"), ["line 4, column 10", 'expected "("']),
        (TEXT + TEXT, ["line 5, column 1", "nothing after return"]),
        (TEXT + "\0", ["a null"]),
        (f"# my model\n{TEXT}", ["line 1, column 1", "# my model"]),
        (f"```\n{TEXT}```\n", ["line 1, column 1", "```"]),
        (TEXT.replace("aten.view", "aten.flip"), ["unsupported operator", "aten.flip"]),
    ],
)
def test_other_forms_get_a_message_with_the_cause(refused, text, words):
    Path("graph.txt").write_bytes(text.encode())
    refused(LINE, *words)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_mark_is_not_guessed(refused, encoding):
    Path("graph.txt").write_bytes(TEXT.encode(encoding))
    refused(LINE, "UTF-16 with a byte order mark")


def test_a_missing_input_is_named(refused):
    Path("graph.txt").write_text(TEXT.replace("(%x)", "(%x, %scale)"))
    refused(LINE, '"scale"')
