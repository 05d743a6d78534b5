"""A text file is in the encoding that its byte order mark or --encoding names, or else UTF-8."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import leat
from record_files import read_rows, save_copier

RUN = "run copy.onnx in.csv -o out.jsonl --keep=id"
EXCEL = "id,x\r\nZoë’s €5,1\r\n".encode("cp1252")


@pytest.fixture(autouse=True)
def model(folder):
    save_copier(x=(np.float32, ["batch", "width"]))


def kept():
    return [row["id"] for row in read_rows("out.jsonl")]


def table(names):
    return "id,x\r\n" + "".join(f"{name},2\r\n" for name in names)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("form", [("id\tx\r\n", "{}\t2\r\n"), ("", '{{"id":"{}","x":2}}\n')])
def test_a_mark_names_the_encoding(command, encoding, form):
    names = [f"🙂é{i}" for i in range(15_000)]
    text = "\ufeff" + form[0] + "".join(map(form[1].format, names))
    Path("in.txt").write_bytes(text.encode(encoding))
    command("run", "copy.onnx", "in.txt", "-o", "out.jsonl", "--keep=id")
    assert read_rows("out.jsonl") == [{"id": name, "y": [2]} for name in names]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "€€€’ë"),  # which grows threefold
        ("latin1", "é"),
        ("shift_jis", "ソ表"),  # whose second bytes are backslashes
        ("iso-2022-jp", "水車"),  # which has a state
        ("gb18030", "水🙂"),
        ("utf-16le", "🙂é"),
        ("utf-16be", "🙂é"),
        ("UTF-8", "🙂é"),
    ],
)
def test_the_flag_names_the_encoding(command, encoding, word, pack):
    """Some characters are cut in two by the ends of reads."""
    names = [f"{word * (i % 7)}{i}." for i in range(30_000)]
    Path("in.csv").write_bytes(pack(table(names).encode(encoding)))
    command(*RUN.split(), "--encoding", encoding)
    assert kept() == names


def test_a_letter_that_waits_for_an_accent_ends_a_file(command):
    Path("in.csv").write_bytes("x,id\n1,מים".encode("cp1255"))
    command(*RUN.split(), "--encoding=cp1255")
    assert kept() == ["מים"]


def test_a_mark_outranks_the_flag(command):
    Path("a.csv").write_bytes(EXCEL)
    Path("b.csv").write_bytes(table(["Zoë"]).encode("utf-8-sig"))
    Path("c.csv").write_bytes(table(["Zoë"]).encode("utf-16"))
    command(*RUN.replace("in.csv", "a.csv b.csv c.csv").split(), "--encoding=cp1252")
    assert kept() == ["Zoë’s €5", "Zoë", "Zoë"]


def test_the_keyword_and_the_manifest():
    Path("in.csv").write_bytes(EXCEL)
    model = leat.load("copy.onnx")
    model.run_files("in.csv", "out.jsonl", keep="id", encoding="cp1252", manifest="run.json")
    assert kept() == ["Zoë’s €5"]
    assert json.loads(Path("run.json").read_text())["options"]["encoding"] == "cp1252"


@pytest.mark.parametrize(
    ("contents", "flags", "words"),
    [
        (EXCEL, "", "--encoding cp1252"),
        (EXCEL, "--encoding=utf-8", "--encoding cp1252"),
        ("id,Größe\na,1\n".encode("cp1252"), "--columns=Größe", "--encoding cp1252"),
        (table("a").encode("utf-16-le"), "", "--encoding utf-16le"),
        (table("a").encode("utf-16-be"), "", "--encoding utf-16le or utf-16be"),
        (table("Í").encode(), "--encoding=cp1252", "not cp1252 text, from byte 7"),
        (table("\ud800").encode("utf-16", "surrogatepass"), "", "not UTF-16LE text, from byte 14"),
        (table("a").encode("utf-16")[:-1], "", "truncated"),
        (EXCEL, "--encoding=ansi", 'there is no encoding "ansi"'),
        (EXCEL, "--encoding=", 'there is no encoding ""'),
    ],
)
def test_nothing_is_guessed(refused, contents, flags, words):
    Path("in.csv").write_bytes(contents)
    refused(f"{RUN} {flags}", words)


@pytest.mark.parametrize(("first", "status"), [("Ann", 0), ("Ã©", 1)])
def test_a_job_goes_on_with_the_flag_if_its_records_read_the_same(command, first, status):
    """The second of these names is UTF-8 too, for another letter."""
    names = [first, *(f"n{i}" for i in range(100_000)), "Zoë"]
    Path("in.csv").write_bytes(table(names).encode("cp1252"))
    command(*RUN.split(), "--checkpoint-seconds=1e-6", status=1)

    said = command(*RUN.split(), "--encoding=cp1252", status=status).stderr
    if status:
        assert 'encoding was null, and is "cp1252"' in said
    else:
        assert "resumed" in said
        assert kept() == names


def test_the_escapes_of_json(command):
    escapes = r"\u00e9 \ud83d\ude42 \ud83d\ud83d\ude42 \ude42\u0000 \ud83d\u0041"
    Path("in.jsonl").write_text(f'{{"id": "{escapes}", "x": 1}}\n')
    command("run", "copy.onnx", "in.jsonl", "-o", "out.csv", "--keep=id")
    assert read_rows("out.csv")[0]["id"] == "é 🙂 \ufffd🙂 \ufffd\ufffd \ufffdA"
