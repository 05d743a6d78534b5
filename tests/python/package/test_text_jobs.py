"""leat.text from files to a file: formats, failed records, shards, checkpoints, and its command."""

import csv
import gzip
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import leat
from harness import assert_close
from leat.text import Embedder, Reranker
from text_models import TEXTS, save, scores, text_command, vectors

pytestmark = pytest.mark.usefixtures("folder")

LINES = "".join(f"{text}\n" for text in TEXTS)
ROWS = [{"id": i, "text": text} for i, text in enumerate(TEXTS)]


@pytest.fixture(scope="module")
def embedder(tmp_path_factory):
    return Embedder(save(tmp_path_factory.mktemp("model")), threads=2)


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return text.getvalue()


def as_json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def as_parquet(table):
    file = io.BytesIO()
    table = pyarrow.Table.from_pylist(table) if isinstance(table, list) else pyarrow.table(table)
    pyarrow.parquet.write_table(table, file, row_group_size=300)
    return file.getvalue()


def read_json_lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


# ---- Formats ----

FILES = {
    "clean.txt": LINES,
    "no-extension": LINES,
    "unended.txt": LINES[:-1],
    "windows.TXT": "\ufeff" + LINES.replace("\n", "\r\n"),
    "old-mac.txt": LINES.replace("\n", "\r"),
    "stray-return.txt": LINES.replace(" ", "\r", 1),
    "notepad.txt": LINES.replace("\n", "\r\n").encode("utf-16"),
    "packed.txt.gz": gzip.compress(LINES.encode(), mtime=0),
    "clean.jsonl": as_json_lines(ROWS),
    "spaced.jsonl": as_json_lines(ROWS).replace("\n", "\n\n"),
    "bare.jsonl": as_json_lines(TEXTS),
    "indented.json": json.dumps(ROWS, indent=2),
    "strings.json": json.dumps(TEXTS),
    "clean.csv": as_csv(ROWS),
    "broken-lines.csv": as_csv([row | {"text": row["text"].replace(" ", "\n")} for row in ROWS]),
    "excel.csv": "\ufeffsep=;\r\n" + as_csv(ROWS, delimiter=";").replace("text", " Text"),
    "titled.csv": "Texts,\n,\n" + as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "lone.csv": as_csv([{"text": text} for text in TEXTS]),
    "lone-stated.csv": "sep=,\ntext\n" + LINES,
    "lone-unquoted.csv": "text\n" + LINES,
    "clean.tsv": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "clean.parquet": as_parquet(ROWS),
    "categories.PARQUET": as_parquet({"Text": pyarrow.array(TEXTS).dictionary_encode()}),
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(embedder, name):
    assert embedder.embed_files(write(name, FILES[name]), "out.npy").records == len(TEXTS)
    assert_close(np.load("out.npy"), vectors(TEXTS))


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", "", []),
        ("a.txt", "\n\nmill\n\n", ["", "", "mill", ""]),
        ("a.txt", "<p> mill\n", ["<p> mill"]),
        ("a.txt", '{" mill\n', ['{" mill']),
        ("a.csv", "", []),
        ("a.csv", "id,text\n", []),
        ("a.csv", 'text\n""\n', [""]),
        ("a.csv", "text\n# mill\ntext\n7 7\n", ["# mill", "text", "7 7"]),
        ("a.csv", 'id,text\n1,mill\n"",\n', ["mill", ""]),
        ("a.tsv", 'id\ttext\n1\t"mill\n2\twheel\n3\t7" mill\n', ['"mill', "wheel", '7" mill']),
        ("a.tsv", 'text\n"mill\nwheel\n', ['"mill', "wheel"]),
        ("a.parquet", as_parquet({"text": pyarrow.array([], pyarrow.string())}), []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_row_is_lost_or_gained(embedder, name, content, texts):
    summary = embedder.embed_files(write(name, content), "out.npy")
    assert_close(np.load("out.npy"), vectors(texts))
    assert summary.incomplete == texts.count("")


@pytest.mark.parametrize("name", ["clean.jsonl", "clean.csv", "clean.parquet"])
def test_columns_are_kept(embedder, name):
    embedder.embed_files(write(name, FILES[name]), "out.jsonl", keep=["id", "text"])
    rows = read_json_lines("out.jsonl")
    assert_close(np.float32([row.pop("embedding") for row in rows]), vectors(TEXTS))
    assert [row | {"id": int(row["id"])} for row in rows] == ROWS


def test_a_folder_of_shards(embedder):
    for name in ["a.parquet", "b.csv", "c.jsonl"]:
        write(f"in/{name}", FILES[f"clean.{name[2:]}"])
    write("in/README.txt", "Three shards.\n")
    with pytest.raises(leat.Error, match="README.txt.* has lines of text, and the other columns"):
        embedder.embed_files("in", "out.npz")

    embedder.embed_files("in", "out.npz", column="text")
    assert_close(np.load("out.npz")["embedding"], vectors(TEXTS * 3))


REFUSED = {
    "other.csv": ("Title\nid,body\n1,mill\n", 'no column "text" .* it has "id", "body"'),
    "late.csv": ("id,body\n1,mill\n2,text\n3,wheel\n", 'no column "text"'),
    "twice.csv": ("text,text\nmill,wheel\n", "could both be"),
    "unquoted.csv": ("id,text\n1,mill, wheel\n", "line 2 .* 3 cells; expected 2"),
    "unclosed.csv": ('text\n"mill\n', "never closed"),
    "empty-row.csv": ("id,text\n1,mill\n,\n3,wheel\n", "line 3 .* cells are all empty"),
    "last-row.tsv": ("id\ttext\n1\tmill\n\t\n", "line 3 .* cells are all empty"),
    "other.jsonl": ('{"texts": "mill"}\n', 'did you mean "texts"'),
    "list.jsonl": ('{"text": ["mill"]}\n', "expected a string"),
    "json-unnamed": (FILES["clean.jsonl"], 'give the option "column"'),
    "null.txt": ("mill\nwa\0ter\n", "line 2 .* null byte"),
    "null.csv": ("text\nwa\0ter\n", "null byte"),
    "latin.txt": ("mill\ncafé\n".encode("latin-1"), "line 2 .* not UTF-8"),
    "cut.txt.gz": (FILES["packed.txt.gz"][:-9], "truncated"),
    "sheet.xlsx": ("PK\3\4", "an archive"),
    "other.parquet": (as_parquet({"body": TEXTS}), 'no column "text" .* it has "body"'),
    "numbers.parquet": (as_parquet({"text": [7]}), "int64; expected a string"),
    "cut.parquet": (FILES["clean.parquet"][:-9], "cut.parquet.* is truncated"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(embedder, folder, name):
    content, words = REFUSED[name]
    with pytest.raises(leat.Error, match=words):
        embedder.embed_files(write(name, content), "out.npy")
    assert [path.name for path in folder.iterdir()] == [name]


@pytest.mark.parametrize("name", ["tokenizer.json", "config.json", "modules.json"])
def test_the_files_of_the_model_are_not_written(name):
    embedder, path = Embedder(save("model")), Path("model", name)
    before = path.read_bytes()
    with pytest.raises(leat.InvalidArgumentError, match="which the job reads"):
        embedder.embed_files(write("in.txt", LINES), "out.npy", manifest=path)
    assert path.read_bytes() == before


def test_scores_of_files():
    reranker = Reranker(save("model", scores=True))
    pairs = [(["water", "mill 7"][i % 2], text) for i, text in enumerate(TEXTS)]
    write("pairs.csv", as_csv([{"body": text, "Query": query} for query, text in pairs]))
    reranker.score_files("pairs.csv", "out.npy", column="body")
    assert_close(np.load("out.npy"), scores(pairs))

    with pytest.raises(leat.Error, match='no column "query"'):
        reranker.score_files(write("in.txt", LINES), "out.npy")
    text_command("rerank", "model", "in.txt", "--query", "mill", "--no-sigmoid", "-o", "out.csv")
    assert Path("out.csv").read_text().startswith("score\n")
    found = np.loadtxt("out.csv", np.float32, skiprows=1)
    assert_close(found, scores([("mill", text) for text in TEXTS], sigmoid=False))


# ---- Failed records, shards and checkpoints ----

MANY = [" ".join(["mill", "water", "wheel"][digit % 3] for digit in b"%d" % i) for i in range(999)]
BAD = [0, 1, 300, 998]


def spoilt(good, bad):
    return [bad if i in BAD else good(text) for i, text in enumerate(MANY)]


SPOILT = {
    "bytes.txt": b"\n".join(spoilt(str.encode, b"caf\xe9")),
    "nulls.jsonl": as_json_lines(spoilt(lambda text: {"text": text}, {"text": None})),
    "nulls.parquet": as_parquet({"text": spoilt(str, None)}),
    "bytes.parquet": as_parquet({"text": pyarrow.array(spoilt(str.encode, b"\xe9")).view("str")}),
}


@pytest.mark.parametrize("name", SPOILT)
def test_bad_records_keep_their_rows(embedder, name):
    summary = embedder.embed_files(write(name, SPOILT[name]), "out.npy", keep_going=True)
    expected = vectors(MANY)
    expected[BAD] = np.nan
    assert_close(np.load("out.npy"), expected)
    assert summary.failed == len(BAD)
    assert [failure["record"] for failure in read_json_lines("out.npy.errors.jsonl")] == BAD


@pytest.mark.parametrize("name", SPOILT)
def test_shards_make_up_the_whole(embedder, name):
    embedder.embed_files(write(name, SPOILT[name]), "all.npy", keep_going=True)
    for i in range(4):
        embedder.embed_files(name, f"{i}.npy", keep_going=True, shard=(i, 4))
    parts = [np.load(f"{i}.npy") for i in range(4)]
    assert [len(part) for part in parts] == [250, 250, 250, 249]
    assert np.concatenate(parts).tobytes() == np.load("all.npy").tobytes()


@pytest.mark.parametrize("name", ["in.txt", "in.parquet"])
def test_a_job_goes_on_from_its_checkpoint(name):
    texts = [text.encode() for text in MANY] + [b"\xff", b"mill"]
    write(name, b"\n".join(texts) if name == "in.txt" else as_parquet({"text": texts}))
    words = ["embed", save("model"), name, "-o", "out.npy", "--checkpoint-seconds", "1e-9"]
    process = text_command(*words, status=1)
    assert f"record 999 ({'line' if name == 'in.txt' else 'row'} 1000" in process.stderr
    assert process.stderr.endswith(" give --keep-going, to go on from the checkpoint\n")

    with pytest.raises(leat.Error, match="how records are encoded"):
        Embedder("model", max_length=5).embed_files(name, "out.npy")
    process = text_command(*words, "--keep-going", "--quiet", status=3)
    assert "resumed" in process.stderr
    assert process.stderr.endswith("1 failed, listed in out.npy.errors.jsonl\n")

    Embedder("model").embed_files(name, "unbroken.npy", keep_going=True)
    assert Path("out.npy").read_bytes() == Path("unbroken.npy").read_bytes()


# ---- The command ----


def test_the_command_says_what_it_chose_and_did():
    write("in.txt", LINES)
    process = text_command("embed", save("model"), "in.txt", "-o", "out.npy", "--pool", "first")
    choice, summary = process.stderr.splitlines()
    assert choice == (
        "model: at most 12 tokens (config.json), first-token pooling (as given), "
        "L2 normalisation (modules.json)"
    )
    assert summary.startswith(f"out.npy: {len(TEXTS)} records in ")
    assert_close(np.load("out.npy"), vectors(TEXTS, pooling="first"))


def test_a_warning_is_one_line(monkeypatch):
    monkeypatch.setenv("LEAT_ISA", "avx2")
    write("in.txt", LINES)
    process = text_command("embed", save("model"), "in.txt", "-o", "o.npy", "--precision", "bf16")
    assert process.stderr.splitlines()[-1].startswith("leat: warning: this CPU has no bfloat16")
    assert process.stderr.count("\n") == 3


def test_it_imports_nothing_heavy_and_the_library_prints_nothing():
    script = (
        "import sys, leat.text; leat.text.Embedder('model').embed_files('in.txt', 'out.npy');"
        "print(*{'torch', 'transformers', 'onnx', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    save("model"), write("in.txt", LINES)
    output = subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT)
    assert output == b"\n"


def test_the_job_of_a_daemon_ends_before_python_does():
    script = """
import atexit, contextlib, threading, leat.text
from leat.text._tokens import Tokenizer

has_begun, encode = threading.Event(), Tokenizer.encode
Tokenizer.encode = lambda *arguments: has_begun.set() or encode(*arguments)
atexit.register(lambda: print([each for each in threading.enumerate() if each.name == "leat job"]))

def embed():
    with contextlib.suppress(leat.CancelledError):
        leat.text.Embedder("model", threads=2).embed_files("in.txt", "out.npy")

threading.Thread(target=embed, daemon=True).start()
has_begun.wait()
"""
    save("model"), write("in.txt", "a\n" * 1_000_000)
    output = subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT)
    assert output == b"[]\n" and not Path("out.npy").exists()


def test_standard_input_is_answered_line_by_line_until_a_signal():
    command = [sys.executable, "-m", "leat.text", "embed", save("model"), "-", "-o", "-", "--quiet"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, 0, **pipes) as process:
        for text in TEXTS[:3]:
            process.stdin.write(f"{text}\n".encode())
            answer = json.loads(process.stdout.readline())
            assert_close(np.float32(answer["embedding"]), vectors([text])[0])
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 1
        assert process.stderr.read() == b"leat: stopped by SIGTERM after 3 records\n"


def test_the_command_ends_quietly_when_its_reader_leaves():
    words = ["embed", save("model"), write("in.txt", LINES * 1000), "-o", "-", "--quiet"]
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "leat.text", *words], **pipes) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", -signal.SIGPIPE)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("embed model in.txt", 2, "needs --output"),
        ("embed model in.txt -o out.npy --shard 2/2", 2, "expected I/N"),
        ("embed model in.txt -o out.npy --keep-go", 2, "--keep-go"),
        ("embed nowhere in.txt -o out.npy", 1, "nowhere: no such folder"),
        ("embed model absent.txt -o out.npy --quiet", 1, "absent.txt"),
    ],
)
def test_a_failure_is_one_line(line, status, words):
    save("model"), write("in.txt", LINES)
    process = text_command(*line.split(), status=status)
    assert process.stderr.startswith("leat: ") and process.stderr.count("\n") == 1
    assert words in process.stderr
