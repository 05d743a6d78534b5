"""`leat run` from and to JSON Lines, CSV and TSV."""

import json
import select
import struct
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import graph_model, node, random
from record_files import (
    TENSOR_FORMATS,
    TEXT_FORMATS,
    assert_same,
    read_matrix,
    read_rows,
    read_text,
    save_copier,
    write_matrix,
    write_rows,
    write_text,
)

FORMATS = [*TENSOR_FORMATS, *TEXT_FORMATS, "jsonl.gz", "csv.gz", "jsonl.zst", "tsv.zst"]
MANY = random((20_000, 3))


@pytest.fixture(autouse=True)
def models(folder):
    save_copier(x=(np.float32, ["batch", 3]))
    save_copier("ragged.onnx", x=(np.int64, ["batch", "length"]))
    save_copier("named.onnx", age=(np.int32, ["batch"]), pay=(np.float32, ["batch", 2]))


# ---- Formats ----


@pytest.mark.parametrize("index", range(len(FORMATS)), ids=FORMATS)
def test_every_format_in_and_out(command, index):
    source, target = f"in.{FORMATS[index]}", f"out.{FORMATS[index - 3]}"
    write_matrix(source, MANY)
    command("run", "copy.onnx", source, "-o", target, "--threads=3")
    assert_same(read_matrix(target), MANY)

    written = Path(target).read_bytes()
    command("run", "copy.onnx", source, "-o", target, "--threads=1")
    assert Path(target).read_bytes() == written


def test_shards_of_text(command):
    Path("shards").mkdir()
    columns = [dict(zip("abc", row, strict=True)) for row in MANY[:900].tolist()]
    write_text("shards/0.jsonl", "")
    write_rows("shards/1.csv", columns[:300])
    write_text("shards/2.csv", "a,b,c\n")
    write_rows("shards/3.tsv.gz", [dict(reversed(row.items())) for row in columns[300:600]])
    write_rows("shards/4.jsonl", columns[600:])
    write_text("shards/_SUCCESS", "")
    for inputs in (["shards"], ["shards/?.*"], sorted(Path("shards").glob("?.*"))):
        command("run", "copy.onnx", *inputs, "-o", "y.npy")
        assert_same(np.load("y.npy"), MANY[:900])


@pytest.mark.parametrize("text", ["", "\n\n", "[]", "a,b,c\n"])
@pytest.mark.parametrize("kind", FORMATS[:7])
def test_no_records(command, text, kind):
    write_text("in.txt", text)
    command("run", "copy.onnx", "in.txt", "-o", f"out.{kind}")
    if kind in TENSOR_FORMATS:
        assert_same(read_matrix(f"out.{kind}"), MANY[:0])
    else:
        headers = {"csv": "y_0,y_1,y_2\n", "tsv": "y_0\ty_1\ty_2\n"}
        assert read_text(f"out.{kind}") == headers.get(kind, "")


def test_records_of_any_length(command, refused):
    rows = [list(range(length % 50)) for length in range(1, 3000)]
    write_rows("in.jsonl", [{"x": row} for row in rows])
    write_rows("in.csv", [{"x": row} for row in rows])
    for source in ("in.jsonl", "in.csv"):
        command("run", "ragged.onnx", source, "-o", "out.jsonl", "--threads=3")
        assert read_rows("out.jsonl") == [{"y": row} for row in rows]
    for kind in ("npy", "npz", "csv"):
        refused(f"run ragged.onnx in.jsonl -o out.{kind}", "record 1 ", "[2]", "[1]", ".jsonl")


# ---- Columns ----


@pytest.mark.parametrize("kind", TEXT_FORMATS)
def test_columns_by_name(command, kind):
    write_rows(f"a.{kind}", [{"pay": [1.5, 2], "note": 7, "age": 30}])
    write_rows(f"b.{kind}", [{"Pay_2": 4, " AGE": 40.0, "pay_1": 3}])
    command("run", "named.onnx", f"a.{kind}", f"b.{kind}", "-o", "out.csv")
    assert read_text("out.csv") == "age_out,pay_out_0,pay_out_1\n30,1.5,2.0\n40,3.0,4.0\n"


def test_a_row_takes_the_shape_of_its_input(command):
    save_copier(x=(np.uint8, ["batch", 2, 2]))
    write_text("in.csv", "5,2,3,4\n")
    assert command("run", "copy.onnx", "in.csv", "-o", "-").stdout == '{"y":[[5,2],[3,4]]}\n'


def test_a_tensor_file_gives_what_all_lines_share(command):
    inputs = {"x": MANY[:5], "w": MANY[0]}
    onnx.save(graph_model([node("Mul", "x w", "y")], inputs, ["y"], guise="batch"), "mul.onnx")
    write_matrix("in.csv", MANY[:500])
    np.save("w.npy", MANY[0])
    command("run", "mul.onnx", "in.csv", "w=w.npy", "-o", "y.npy")
    assert_same(np.load("y.npy"), MANY[:500] * MANY[0])


@pytest.mark.parametrize(
    ("model", "text", "words"),
    [
        ("copy", "n,a,b,c\n7,1,2,3", ['4 numeric columns: "n", "a"', "--keep"]),
        ("copy", "a,b\n1,2", ["2 numeric columns", "expected 3"]),
        ("ragged", "x,y,z\n1,2,3", ["its column alone, or all numeric columns"]),
        ("ragged", "x0,x_0,x3,x_3\n1,2,3,4", ['"x_0" has the same number']),
        ("ragged", "a,b,c\n1,NA,3\n4,NA,6", ['column "b" has `NA`']),
        ("ragged", "a,b,c\n1,,3", ['column "b" is empty']),
        ("ragged", '{"a": 1, "b": null}', ['"b" has `null`', "int64 has no NaN"]),
        ("named", "agee,pay_0,pay_1\n1,2,3", ['no column "age"', 'did you mean "agee"']),
        ("named", "Age,AGE,pay_0,pay_1\n1,2,3,4", ['"Age" and "AGE" could both be "age"']),
    ],
)
def test_columns_that_do_not_fit(refused, model, text, words):
    write_text("in.txt", text)
    refused(f"run {model}.onnx in.txt -o out.jsonl", *words)


def test_one_column_is_not_for_two_inputs(refused):
    save_copier(x=(np.float32, ["batch", 2]), x1=(np.float32, ["batch"]))
    write_text("in.csv", "x0,x1\n1,2")
    refused("run copy.onnx in.csv -o out.csv", '"x1" could be for input "x" or "x1"')


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_very_wide_records(command, kind):
    row = {f"c{i}": i for i in range(100_000)}
    write_rows(f"a.{kind}", [row])
    write_rows(f"b.{kind}", [dict(reversed(row.items())), row])
    command("run", "ragged.onnx", f"a.{kind}", f"b.{kind}", "-o", "y.npy")
    assert_same(np.load("y.npy"), np.tile(np.arange(len(row)), (3, 1)))


# ---- Kept columns ----

TEXTS = ["007", "a,b", 'say "hi"', "two\nlines", "a\tb", " padded ", "zoë 🙂", "", "back\\slash"]


@pytest.mark.parametrize("source", TEXT_FORMATS)
@pytest.mark.parametrize("target", TEXT_FORMATS)
def test_kept_text(command, source, target):
    texts = [text for text in TEXTS if source == "jsonl" or text == text.strip()] * 300
    write_rows(f"in.{source}", [{"a": 1, "id": t, "b": 2, "c": i} for i, t in enumerate(texts)])
    command("run", "copy.onnx", f"in.{source}", "-o", f"out.{target}", "--keep=id", "--threads=3")
    rows = read_rows(f"out.{target}")
    assert [row["id"] for row in rows] == texts
    assert [float(r["y"][2] if "y" in r else r["y_2"]) for r in rows] == list(range(len(texts)))


def test_kept_json_is_its_source(command):
    values = ["12345678901234567890123", "1.10", '{"a": [1, null]}', "null", '"\\u00e9"']
    write_text("in.jsonl", "".join(f'{{"id": {value}, "x": [1]}}\n' for value in values))
    printed = command("run", "ragged.onnx", "in.jsonl", "-o", "-", "--keep=id").stdout
    assert printed.splitlines() == [f'{{"id":{value},"y":[1]}}' for value in values]
    command("run", "ragged.onnx", "in.jsonl", "-o", "out.csv", "--keep=id")
    assert [row["id"] for row in read_rows("out.csv")] == [*values[:3], "", "é"]


FORMULAS = ["=1+1", "=A1", "+A1+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-a|b!c", "@f（1）", "-a b"]
PLAIN = ["-5", "+1.5e+3", "-dQw4w9WgXc", "@bob", "+44-20.7946_0", "@zoë", "-", "a=b"]


@pytest.mark.parametrize("target", ["csv", "tsv"])
def test_kept_text_is_no_formula_but_identifiers_stay(command, target):
    rows = [{"id": text, "x": [-1]} for text in FORMULAS + PLAIN]
    write_rows("in.jsonl", [*rows, {"id": "=bad", "x": "no list"}])
    flags = ["--keep=id", "--keep-going", "--manifest=run.json"]
    process = command("run", "ragged.onnx", "in.jsonl", "-o", f"out.{target}", *flags, status=3)
    expected = [f"'{text}" for text in FORMULAS] + PLAIN + ["'=bad"]
    assert [row["id"] for row in read_rows(f"out.{target}")] == expected
    assert f"{len(FORMULAS) + 1} cells got an apostrophe" in process.stderr
    assert json.loads(Path("run.json").read_text())["guarded_cells"] == len(FORMULAS) + 1


def test_what_cannot_be_kept(refused):
    Path("in.csv").write_bytes("name,a,b,c\nzoë,1,2,3\n".encode("latin-1"))
    np.save("in.npy", MANY[:1])
    refused("run copy.onnx in.csv -o out.csv --keep name", '"name" is not UTF-8')
    refused("run copy.onnx in.csv -o out.csv --keep nmae", 'did you mean "name"')
    refused("run copy.onnx in.csv -o out.npy --keep name", ".jsonl or .csv")
    refused("run copy.onnx in.npy -o out.csv --keep name", "no columns")


# ---- Pipes ----


def test_standard_input_and_output(command):
    text = "".join(json.dumps(row) + "\n" for row in MANY.tolist())
    process = command("run", "copy.onnx", "-", "-o", "-", "--threads=3", input=text)
    write_text("out.jsonl", process.stdout)
    assert_same(read_matrix("out.jsonl"), MANY)


@pytest.mark.parametrize("threads", [1, 2, 4])
@pytest.mark.parametrize("form", ["%d", "[%d]", '{"x": [%d]}'])
def test_a_writer_may_wait_for_each_answer(command_path, threads, form):
    arguments = [command_path, "run", "ragged.onnx", "-", "-o", "-", f"--threads={threads}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(arguments, **pipes) as process:
        for number in range(30):
            process.stdin.write(f"{form % number}\n".encode())
            is_answered = select.select([process.stdout], [], [], 20)[0]
            assert is_answered or process.stdin.close(), f"record {number} has no answer"
            assert json.loads(process.stdout.readline()) == {"y": [number]}
    assert process.returncode == 0


# ---- Compressed files ----


@pytest.mark.parametrize("suffix", ["gz", "zst"])
def test_compressed_files_joined_or_damaged(command, refused, suffix):
    path = Path(f"in.jsonl.{suffix}")
    write_matrix(path, MANY[:5000])
    whole = path.read_bytes()
    path.write_bytes(whole * 2)
    command("run", "copy.onnx", path, "-o", "y.npy")
    assert_same(np.load("y.npy"), np.tile(MANY[:5000], (2, 1)))

    path.write_text("[1, 2, 3]\n")
    assert command("run", "copy.onnx", path, "-o", "-").stdout == '{"y":[1.0,2.0,3.0]}\n'

    for length in (0, 6, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        refused(f"run copy.onnx {path} -o y.npy", str(path), "truncated")
    for place in (len(whole) // 2, len(whole) - 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        refused(f"run copy.onnx {path} -o y.npy --keep-going", str(path))


def test_zeros_after_a_gzip_member_are_padding(command):
    path = Path("in.jsonl.gz")
    write_matrix(path, MANY[:5])
    path.write_bytes(path.read_bytes() + bytes(3) + path.read_bytes() + bytes(300_000))
    assert len(read_text(path).splitlines()) == 10
    command("run", "copy.onnx", path, "-o", "y.npy")
    assert_same(np.load("y.npy"), np.tile(MANY[:5], (2, 1)))


@pytest.mark.parametrize("magic", [0x184D2A50, 0x184D2A5F])
def test_a_skippable_zstd_frame_may_come_first(command, magic):
    path = Path("in.jsonl.zst")
    write_matrix(path, MANY[:5])
    path.write_bytes(struct.pack("<II", magic, 4) + b"note" + path.read_bytes())
    command("run", "copy.onnx", path, "-o", "y.npy")
    assert_same(np.load("y.npy"), MANY[:5])


def test_the_limit_on_a_zstd_window(command, refused):
    def save(window_bits):
        line = b"[1, 2, 3]\n"
        last_raw_block = (len(line) << 3 | 1).to_bytes(3, "little") + line
        header = b"\x28\xb5\x2f\xfd" + bytes([0, window_bits - 10 << 3])
        Path("in.jsonl.zst").write_bytes(header + last_raw_block)

    save(27)
    assert command("run", "copy.onnx", "in.jsonl.zst", "-o", "-").stdout == '{"y":[1.0,2.0,3.0]}\n'
    save(28)
    refused("run copy.onnx in.jsonl.zst -o y.npy", "limit of 128 MiB", "--long=31")
