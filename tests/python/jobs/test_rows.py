"""Each row of a CSV or TSV file is one record: none vanishes, and none appears."""

import csv
import io
import json
import random
from pathlib import Path

import numpy as np
import pytest

import leat
from record_files import read_rows, save_copier, write_text


@pytest.fixture
def texts(folder):
    """The column `text` of a file, whose column `n` must number its rows."""
    save_copier(n=(np.int64, ["batch"]), text=(object, ["batch"]))
    model = leat.load("copy.onnx")

    def read(name, content):
        Path(name).write_bytes(content.encode())
        model.run_files(name, "out.jsonl")
        rows = read_rows("out.jsonl")
        assert [row["n_out"] for row in rows] == list(range(len(rows)))
        return [row["text_out"] for row in rows]

    return read


# ---- Quotes ----


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("form", ["{0}\t{1}", "{1}\t{0}", "{0},{1}"])
def test_a_quote_that_does_not_end_its_cell_is_a_character(texts, form, line_end):
    wanted = ['"I was late', "fine", 'a 27" screen', '"Great" movie', '""Twice"" said', 'he "x"']
    rows = [form.format("n", "text"), *(form.format(*row) for row in enumerate(wanted))]
    assert texts("in.txt", line_end.join(rows)) == wanted


def test_a_quote_that_tsv_never_closes(texts):
    wanted = ['"I was late', *["fine"] * 30_000]
    content = "n\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(wanted))
    assert texts("in.tsv", content) == wanted


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("between", ["1\tfine", "", "1\tfine\n\n2\tone\ttoo many"])
def test_quotes_that_could_join_rows_stop_the_job(texts, refused, between, line_end):
    text = f'n\ttext\n0\t"I was late\n{between}\n3\ta screen of 27"\n'
    Path("in.tsv").write_bytes(text.replace("\n", line_end).encode())
    refused("run copy.onnx in.tsv -o y.csv --keep-going", "line 2 ", "or rows with quotes in")


def test_indented_lines_in_a_cell_are_no_rows(texts):
    assert texts("in.tsv", 'n\ttext\n0\t"def f():\n\tpass"\n') == ["def f():\n\tpass"]


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_quotes_that_r_and_spark_escape(texts, delimiter):
    wanted = ['he said "no", twice', '"Great"', 'a 27" screen', r"C:\dir", '"', "the end"]
    cells = ['"' + text.replace('"', r"\"") + '"' for text in wanted]
    rows = [f"{n}{delimiter}{cell}" for n, cell in [("n", "text"), *enumerate(cells)]]
    assert texts("in.csv", "\n".join(rows)) == wanted


def test_a_stray_quote_is_named_where_cells_are_too_many(texts):
    with pytest.raises(leat.Error, match="expected 2, and a quote in it does not end its cell"):
        texts("in.csv", 'n,text\n0,a\n1,b\n2,"so, "good" it was"\n')


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_python_quotes_is_read_back(texts, quoting, delimiter):
    """The file takes several reads, so some end within or between quotes."""
    pick = random.Random(0)
    pieces = ['"', '"', '""', ",", ";", "\n\n", "\r\n\n", "\t", "a b", "\\"]
    wanted = ["".join(pick.choices(pieces, k=pick.randrange(8))) for _ in range(60_000)]
    if delimiter == "\t":  # lines with tabs could be rows
        wanted = [text.replace("\t", "") if "\n" in text else text for text in wanted]
    content = io.StringIO()
    writer = csv.writer(content, delimiter=delimiter, quoting=quoting)
    writer.writerows([("n", "text"), *enumerate(wanted)])
    assert texts("in.csv", content.getvalue()) == wanted


def test_tsv_without_quoting_is_read_back(texts):
    pick = random.Random(0)
    words = ['"', '""', "a", "a b", ","]
    wanted = ["".join(pick.choices(words, k=pick.randrange(6))) + "." for _ in range(60_000)]
    content = "n\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(wanted))
    assert texts("in.tsv", content) == wanted


# ---- Empty rows ----


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a,b\n1,2\n,\n,\n", [3, 4]),
        ("a\tb\n1\t2\n\t", [3]),
        ("a,b\n,\n", [2]),
        ("5,2\n,\n", [2]),
        ("name,a,b\nann,1,2\n,,\nbob,3,4\n", [3]),
        ("a\n1\n\n3\n\n", [3]),
        (",a,b\nann,1,2\n,,\nbob,3,4\n", [3]),
        ("a b\n1 2\n \n3 4\n", [3]),
    ],
)
def test_one_that_may_be_no_record_is_refused_or_keeps_its_place(command, refused, text, lines):
    save_copier(x=(np.float32, ["batch", "width"]))
    write_text("in.csv", text)
    refused("run copy.onnx in.csv -o y.npy", f"(line {lines[0]} ", "its cells are all empty")

    process = command("run", "copy.onnx", "in.csv", "-o", "-", "--keep-going", status=3)
    rows = [json.loads(line) for line in process.stdout.splitlines()]
    assert [row["line"] for row in rows if "error" in row] == lines
    assert len(rows) == len(text.rstrip("\n").splitlines()) - (not text[0].isdigit())


def test_one_among_inputs_alone_or_with_quotes_is_a_record(command):
    save_copier(p=(object, ["batch"]), q=(object, ["batch"]))
    write_text("in.csv", 'p,q\n,\n1,b\n,\n"",\n')
    command("run", "copy.onnx", "in.csv", "-o", "out.jsonl")
    assert [row["q_out"] for row in read_rows("out.jsonl")] == ["", "b", "", ""]


# ---- Totals ----


@pytest.mark.parametrize("label", ["Total", "TOTALS:", '"Grand Total"', "total "])
@pytest.mark.parametrize("ending", ["", "\r\n\r\n"])
def test_a_last_row_of_totals_is_not_scored(refused, label, ending):
    save_copier(x=(np.float32, ["batch", 2]))
    write_text("in.csv", f"name,a,b\nann,1,2\nbob,3,4\n{label},4,6{ending}")
    refused("run copy.onnx in.csv -o y.npy", "record 2 (line 4", "labelled as totals")


def test_other_rows_may_be_labelled_so(command):
    """Rows of 16 bytes end just where each read of the file does."""
    save_copier(x=(np.float32, ["batch", 2]))
    rows = "".join(f"Total,{i:7},0\n" for i in range(20_000))
    write_text("in.csv", f"name,first,then\n{rows}Totally,20000,0\n")
    command("run", "copy.onnx", "in.csv", "-o", "y.npy")
    assert np.load("y.npy")[:, 0].tolist() == list(range(20_001))
