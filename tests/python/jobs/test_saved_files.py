"""Text files as people and their programs save them: the same result, or the cause."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from record_files import assert_same, save_copier

X = np.array([[1.5, -2250.25, 3], [0.125, 5, 6.5]], np.float32)
CSV = "id,a,b,c\nann,1.5,-2250.25,3\nbob,0.125,5,6.5\n"
BARE = "1.5,-2250.25,3\n0.125,5,6.5\n"
OBJECTS = [{"x": row} for row in X.tolist()]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
FRAME = pd.DataFrame(X, columns=list("abc"))


@pytest.fixture(autouse=True)
def model(folder):
    """It takes any number of columns, so that one too many or too few shows in the result."""
    save_copier(x=(np.float32, ["batch", "width"]))


def savetxt(**options):
    text = io.StringIO()
    np.savetxt(text, X, **options)
    return text.getvalue()


def each_line(text, form):
    return "".join(form.format(line) + "\n" for line in text.splitlines())


READ = {
    "no header": BARE,
    "no last line end": CSV.strip(),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "Ctrl-Z": CSV + "\x1a",
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BARE.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'a,b,c\n"1,5","-2250,25",3\n"0,125",5,"6,5"\n',
    "semicolons and points": CSV.replace(",", ";"),
    "bars": CSV.replace(",", " | "),
    "stated delimiter": "sep=;\n" + CSV.replace(",", ";"),
    "quoted numbers": each_line(CSV.replace(",", '","'), '"{}"'),
    "blank lines": "\n" + CSV.replace("\n", "\n \n"),
    "empty rows among numbered ones": FRAME.to_csv().replace("\n", "\n,,,\n"),
    "title": "Sales, 2024\n\n" + CSV,
    "padded title": "Sales,,,\nYear,2024,,\n,,,\n" + CSV,
    "long title": "one\ntwo\nthree\nfour\n" + CSV,
    "title, no header": "Sales\n" + BARE,
    "delimiter after each row": each_line(CSV, "{},"),
    "delimiter after each record": "a,b,c\n" + each_line(BARE, "{},"),
    "margins": each_line(CSV, ",,{},,,,,,"),
    "labels like columns": "x1,1.5,-2250.25,3\nx2,0.125,5,6.5\n",
    "labels with another delimiter": each_line(BARE, "a|b,{}"),
    "a column called NA": "NA,EU,AS\n" + BARE,
    "a column called PAR1": "PAR1,PAR2,PAR3\n" + BARE,
    "dates": "day,a,b,c\n" + each_line(BARE, "2024-01-02,{}"),
    "pandas": FRAME.to_csv(),
    "pandas with two indexes": FRAME.set_index([[7, 8], [1, 2]]).to_csv(),
    "pandas thrice": "Unnamed: 0.1,Unnamed: 0,a,b,c\n" + each_line(BARE, "7,8,{}"),
    "padded title, no header": "Sales,,\n,,\n" + BARE,
    "pandas twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(index=False),
    "pandas without names": pd.DataFrame(X).to_csv(),
    "pandas without names or index": pd.DataFrame(X).to_csv(index=False),
    "pandas with labels": pd.DataFrame(X, pd.Index(["p", "q"], name="id")).to_csv(),
    "pandas lines": FRAME.to_json(orient="records", lines=True),
    "pandas records": FRAME.to_json(orient="records"),
    "pandas values": FRAME.to_json(orient="values"),
    "savetxt": savetxt(),
    "savetxt header": savetxt(header="a b c"),
    "savetxt commas": savetxt(header="x_0,x_1,x_2", delimiter=","),
    "savetxt notes": savetxt(header="run 7 of 12\nmy own data\na b c"),
    "savetxt aligned": savetxt(fmt="%12.3f"),
    "R write.csv": '"","a","b","c"\n"1",1.5,-2250.25,3\n"2",0.125,5,6.5\n',
    "R write.csv2": '"";"a";"b";"c"\n"1";1,5;-2250,25;3\n"2";0,125;5;6,5\n',
    "R write.table": '"a" "b" "c"\n"1" 1.5 -2250.25 3\n"2" 0.125 5 6.5\n',
    "JSON array": json.dumps(OBJECTS),
    "JSON array, indented": json.dumps(OBJECTS, indent=2),
    "JSON objects, indented": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "JSON lists": each_line(BARE, "[{}]"),
    "JSON with commas": each_line(LINES, "{},"),
    "JSON key in capitals": LINES.replace("x", "X "),
    "JSON quoted numbers": json.dumps(X.astype(str).tolist()),
}


@pytest.mark.parametrize("name", READ)
def test_forms_that_are_read(command, name):
    Path("in.txt").write_bytes(READ[name].encode())
    command("run", "copy.onnx", "in.txt", "-o", "y.npy")
    assert_same(np.load("y.npy"), X)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0,1,2\n3,4,5\n", "could be a header or a record"),
        ("0,1,2\n3,4.5,5\n", "could be a header or a record"),
        ("country,2019,2020\nPeru,1.5,2.5\n", "could be a header or a record"),
        ("NA,NA,NA\n" + BARE, "record 0 (line 1"),
        ("a,7,5\n" + BARE, "if that row is a header, say so with --header"),
        ("1,2\n" + BARE, "it has 2 cells; expected 3"),
        ("a,b,c\nkg,m,s\n" + BARE, "has `kg`"),
        (CSV + CSV, "record 2 (line 4"),
        (CSV + "cy,1,2,3,4\n", "it has 5 cells; expected 4"),
        (CSV + '"cy,1,2,3\n', "line 4 is never closed"),
        ('a,b\n"1,234",5\n', "no thousands separator"),
        ("a;b\n1,5;2\n1.234,5;3\n", "no thousands separator"),
        ("a;b\n1,5;2,5\n1.234;3\n", "decimal comma"),
        ("a;b\n1.234;567\n", "the point here could be either"),
        ("a;b\n" + "5;7\n" * 300 + "1,5;1.234\n", "the point here could be either"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "it has 4 cells; expected 2"),
        ("value\n1,5\n2,5\n", "it has 2 cells; expected 1"),
        ("a,b\n5%,1\n", "has `5%`"),
        (FRAME.reindex([0, 9, 1]).to_csv(index=False), "record 1 (line 3"),
        (FRAME[["a"]].reindex([9, 0]).to_csv(index=False), '"a" has a missing value'),
        (json.dumps(OBJECTS)[:-1], "truncated"),
        (json.dumps(OBJECTS) * 2, "more follows"),
        ("{'x': [1]}\n", "double quotes"),
        ('{"x": [1], "x": [2]}\n', '"x" twice'),
        ('{"x": [[1], [2, 3]]}\n', "different lengths"),
        ("<html><body>Sign in", "HTML"),
        ("PAR1\x15\x04", "Parquet"),
    ],
)
def test_forms_that_are_refused(refused, text, words):
    Path("in.txt").write_text(text)
    refused("run copy.onnx in.txt -o y.npy", words)


def test_a_kept_name_settles_a_header_of_years(command):
    Path("in.csv").write_text("country,2019,2020\nPeru,1.5,2.5\n")
    printed = command("run", "copy.onnx", "in.csv", "-o", "-", "--keep=country").stdout
    assert printed == '{"country":"Peru","y":[1.5,2.5]}\n'


def test_empty_rows_keep_their_places(command):
    frame = FRAME.reindex([7, 0, 8, 9, 1])
    frame.to_csv("in.csv", index=False)
    command("run", "copy.onnx", "in.csv", "-o", "y.npy", "--keep-going", status=3)
    assert_same(np.load("y.npy"), frame.to_numpy())


# ---- Headers ----

DOUBTFUL_ROWS = ["2019,2020,2021", "2021,2020,2019", "2020,2019,2021", "400,410,420", "1,2,3"]
DECIMALS = "1.5,2.5,3.5\n4.5,5.5,6.0\n"


@pytest.mark.parametrize(
    ("first", "rest"),
    [(row, DECIMALS) for row in DOUBTFUL_ROWS]
    + [("2019,2020,2021", "5,7,9\n"), ("2010,2015,2020", "5,7.5,9\n"), ("0,1,2", "5,7,9\n")]
    + [("400,410,420", "1.5,2,3.5\n")],
)
def test_a_first_row_of_numbers_needs_a_flag(command, refused, first, rest):
    Path("in.csv").write_text(f"{first}\n{rest}")
    refused("run copy.onnx in.csv -o y.npy", "a header or a record", "--header or --no-header")
    rows = np.loadtxt("in.csv", np.float32, delimiter=",")

    command("run", "copy.onnx", "in.csv", "-o", "y.npy", "--no-header")
    assert_same(np.load("y.npy"), rows)
    command("run", "copy.onnx", "in.csv", "-o", "y.npy", "--header", "--columns", first)
    assert_same(np.load("y.npy"), rows[1:])


@pytest.mark.parametrize("first", ["0,0,0", "3,1,2", "2019,2020,2021.5"])
def test_a_first_row_that_is_like_no_header(command, first):
    Path("in.csv").write_text(f"{first}\n{DECIMALS}")
    command("run", "copy.onnx", "in.csv", "-o", "y.npy")
    assert len(np.load("y.npy")) == 3


@pytest.mark.parametrize("index", [[7, 8], [[7, 8], [1, 2]], ["p", "q"]])
def test_a_lone_column_after_the_index_of_pandas(command, index):
    pd.Series(X[:, 0], index, name="a").to_csv("in.csv")
    command("run", "copy.onnx", "in.csv", "-o", "y.npy")
    assert_same(np.load("y.npy"), X[:, :1])


@pytest.mark.parametrize("index", [True, False])
def test_a_series_without_a_name(command, refused, index):
    pd.Series(X[:, 0]).to_csv("in.csv", index=index)
    flags = [] if index else ["--header"]
    if flags:
        refused("run copy.onnx in.csv -o y.npy", "--header or --no-header")
    command("run", "copy.onnx", "in.csv", "-o", "y.npy", *flags)
    assert_same(np.load("y.npy"), X[:, :1])


def test_the_flags_are_obeyed(command, refused):
    Path("in.csv").write_text("Sales\n2019,2020,2021\n" + BARE)
    command("run", "copy.onnx", "in.csv", "-o", "y.npy", "--header")
    assert_same(np.load("y.npy"), X)

    Path("in.csv").write_text("a,b,c\n" + BARE)
    refused("run copy.onnx in.csv -o y.npy --no-header", "record 0 (line 1", "has `a`")


@pytest.mark.parametrize(
    "text", ["ann,,,\nbob,1,2,3\n", "ann,York,\nbob,Leeds,3\n", "ann,York,NA\nbob,Leeds,3\n"]
)
def test_a_first_record_without_values_is_not_lost(command, refused, text):
    Path("in.csv").write_text(text)
    refused("run copy.onnx in.csv -o y.npy", "a record of missing values", "--no-header")
    command("run", "copy.onnx", "in.csv", "-o", "y.npy", "--no-header", "--keep-going", status=3)
    assert np.load("y.npy")[:, -1].tolist()[1:] == [3]


def test_a_margin_holds_no_value(command, refused):
    save_copier(x=(np.float32, ["batch", 3]))
    Path("in.csv").write_text(each_line(BARE * 150, ",{}"))
    command("run", "copy.onnx", "in.csv", "-o", "y.npy")
    assert_same(np.load("y.npy"), np.tile(X, (150, 1)))

    Path("in.csv").write_text(each_line(BARE * 150, ",{}") + "1,2,3,4\n")
    refused("run copy.onnx in.csv -o y.npy", "record 300", "a value in column 1")
