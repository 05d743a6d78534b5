"""Parquet and Arrow files, through the command that pip installs and through run_files."""

import datetime
import json
import os
import random as seeded
import shutil
import signal
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import duckdb
import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from onnxmltools.convert.common.data_types import FloatTensorType

import leat
import leat._table_files
import small_models
from clusters import spark_session
from harness import assert_close, random
from record_files import read_matrix, read_rows, save_copier, write_matrix
from small_models import TABLE, dense_result

COUNT = 1000
X = random((COUNT, 3))
Y = dense_result(X)
KEPT = {
    "id": pa.array(np.arange(COUNT) + 2**62 + 1),
    "key": pa.array([i.to_bytes(2) + b"\xff" for i in range(COUNT)]),
    "when": pa.array(np.arange(COUNT) * 10**9 + 1, pa.timestamp("us")),
    "price": pa.array([Decimal(i) / 100 for i in range(COUNT)], pa.decimal128(9, 2)),
    "who": pa.array([{"name": f"n{i}", "tags": ["a"] * (i % 3)} for i in range(COUNT)]),
}
ROWS = pa.table(KEPT | {"a": X[:, 0], "b": np.float64(X[:, 1]), "c": X[:, 2]})
KEEP = ",".join(KEPT)


@pytest.fixture(scope="module")
def command_path(pip_command_path):
    return pip_command_path


@pytest.fixture(autouse=True)
def model(folder):
    onnx.save(small_models.dense(), "dense.onnx")
    return leat.load("dense.onnx", 2)


def save(path, table=ROWS, rows_per_part=150):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if path.endswith(".parquet"):
        pq.write_table(table, path, rows_per_part)
        return path
    start = pa.ipc.new_stream if path.endswith(".arrows") else pa.ipc.new_file
    with start(path, table.schema) as writer:
        writer.write_table(table, rows_per_part)
    return path


def load(path):
    if path.endswith(".parquet"):
        return pq.ParquetFile(path, page_checksum_verification=True).read()
    return (pa.ipc.open_stream if path.endswith(".arrows") else pa.ipc.open_file)(path).read_all()


def assert_scored(table, kept=tuple(KEPT)):
    assert table.column_names == [*kept, "y"]
    assert table.select(kept).to_pylist() == ROWS.select(kept).to_pylist()
    assert_close(np.float32(table["y"].to_pylist()), Y)


# ---- Formats, and other libraries ----

FORMATS = ["parquet", "arrow", "arrows"]


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("target", FORMATS)
def test_from_table_to_table(command, source, target):
    process = command(
        "run", "dense.onnx", save(f"in.{source}"), "--keep", KEEP, "-o", f"o.{target}"
    )
    assert 'input "x" takes "a", "b", "c"' in process.stderr
    found = load(f"o.{target}")
    assert_scored(found)
    assert found.schema.types == [*ROWS.schema.types[:5], pa.list_(pa.float32(), 4)]
    assert sorted(os.listdir()) == ["dense.onnx", f"in.{source}", f"o.{target}"]


def from_duckdb(path):
    duckdb.connect().from_arrow(ROWS).write_parquet(path)


WRITERS = {
    "pandas.parquet": lambda path: (
        ROWS.to_pandas().set_axis(np.arange(COUNT) ** 2).to_parquet(path)
    ),
    "pandas.parquet.gzip": lambda path: ROWS.to_pandas().to_parquet(path, compression="gzip"),
    "pandas.feather": lambda path: ROWS.to_pandas().to_feather(path),
    "polars.parquet": lambda path: pl.from_arrow(ROWS).write_parquet(path),
    "polars.ipc": lambda path: pl.from_arrow(ROWS).write_ipc(path, compression="zstd"),
    "stream.arrow": lambda path: pl.from_arrow(ROWS).write_ipc_stream(path),
    "duckdb.PQ": from_duckdb,
}


@pytest.mark.parametrize("name", WRITERS)
def test_files_of_other_libraries(model, name):
    WRITERS[name](name)
    model.run_files(name, "out.parquet", keep=list(KEPT))
    assert_scored(load("out.parquet"))


READERS = {
    "pandas": lambda path: pa.table(pd.read_parquet(path)),
    "polars": lambda path: pl.read_parquet(path).to_arrow(),
    "duckdb": lambda path: pa.table(duckdb.connect().read_parquet(path)),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_other_libraries_read_the_results(model, read):
    a = pa.array(X[:, 0], mask=np.arange(COUNT) % 400 == 0)
    save("in.parquet", ROWS.set_column(5, "a", a))
    assert (
        model.run_files("in.parquet", "out.parquet", keep=list(KEPT), keep_going=True).failed == 3
    )

    found = read("out.parquet")
    assert found.select(list(KEPT)).to_pylist() == ROWS.select(list(KEPT)).to_pylist()
    assert found["y"].is_null().to_pylist() == a.is_null().to_pylist()
    assert_close(np.float32(found["y"].drop_null().to_pylist()), np.delete(Y, [0, 400, 800], 0))
    assert found["error"].is_valid().to_pylist() == a.is_null().to_pylist()

    failure = json.loads(Path("out.parquet.errors.jsonl").read_text().splitlines()[1])
    assert (failure["id"], failure["record"], failure["line"]) == (2**62 + 401, 400, 401)
    assert failure["error"] == found["error"][400].as_py()


def test_an_older_pyarrow_gets_lists_that_it_can_read(model, monkeypatch):
    monkeypatch.setattr(leat._table_files, "pyarrow_release", lambda: 25)
    save("in.parquet", pa.table({"x": [X[0].tolist(), None, X[2].tolist()]}))
    model.run_files("in.parquet", "out.parquet", keep_going=True)
    found = load("out.parquet")["y"]
    assert pa.types.is_list(found.type) and found.is_null().to_pylist() == [False, True, False]
    assert_close(np.float32(found.drop_null().to_pylist()), Y[:3:2])


@pytest.mark.full
def test_files_of_spark(model, folder):
    far = datetime.datetime(2500, 1, 1, tzinfo=datetime.UTC)
    table = ROWS.append_column("day", pa.array(np.arange(COUNT) // 400))
    save("in.parquet", table.append_column("far", pa.array([far] * COUNT)))
    with spark_session() as spark:
        frame = spark.read.parquet(f"{folder}/in.parquet")
        frame.write.partitionBy("day").parquet(f"{folder}/spark")
        model.run_files("spark", "out.parquet", keep=[*KEPT, "day", "far"])
        assert spark.read.parquet(f"{folder}/out.parquet").count() == COUNT

    found = load("out.parquet").sort_by("id")
    assert_scored(found.drop_columns(["day", "far"]))
    assert found["day"].equals(table["day"])
    assert set(found["far"].to_pylist()) == {far.replace(tzinfo=None)}


def test_labels_are_lightgbms_with_gaps_and_in_another_order(command):
    rng = np.random.default_rng(0)
    x = np.where(rng.random((5000, 6)) < 0.1, np.nan, rng.standard_normal((5000, 6)))
    frame = pd.DataFrame(np.float32(x), columns=list("abcdef"))
    labels = np.nansum(x[:, :3], axis=1) > np.isnan(x[:, 4])
    forest = lightgbm.LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1).fit(frame, labels * 1)
    inputs = [("x", FloatTensorType([None, 6]))]
    onnx.save(onnxmltools.convert_lightgbm(forest, initial_types=inputs), "forest.onnx")

    frame[list("fdbeca")].to_parquet("in.parquet")
    command("run", "forest.onnx", "in.parquet", "--columns", "a,b,c,d,e,f", "-o", "out.parquet")
    found = pd.read_parquet("out.parquet")
    assert found["label"].tolist() == forest.predict(frame).tolist()
    np.testing.assert_allclose(
        np.stack(found["probabilities"]), forest.predict_proba(frame), atol=1e-5
    )


# ---- To and from other formats ----


@pytest.mark.parametrize("kind", ["npy", "npz", "jsonl", "csv"])
def test_between_tables_and_other_files(model, kind):
    write_matrix(f"in.{kind}", X)
    model.run_files(f"in.{kind}", "out.parquet")
    assert_scored(load("out.parquet"), ())

    model.run_files(save("in.parquet", ROWS.select(list("abc"))), f"out.{kind}")
    assert_close(read_matrix(f"out.{kind}"), Y)


def test_ragged_outputs_are_lists():
    onnx.save(small_models.lookup(), "lookup.onnx")
    ids = [list(range(i % 4)) for i in range(20)]
    save("in.parquet", pa.table({"ids": ids, "mask": ids}))
    leat.load("lookup.onnx").run_files("in.parquet", "out.parquet")
    assert pl.read_parquet("out.parquet")["rows"].to_list() == [TABLE[row].tolist() for row in ids]


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["9007199254740993", "null", "-1"], pa.array([2**53 + 1, None, -1])),
        (["1", "2.5"], pa.array([1, 2.5])),
        (["true", "false"], pa.array([True, False])),
        (['"007"', '"\\u00e9"'], pa.array(["007", "é"])),
        (["9007199254740993", "0.5"], pa.array(["9007199254740993", "0.5"])),
        (["1", '"a"', "[1, 2]"], pa.array(["1", "a", "[1, 2]"])),
        (["18446744073709551615"], pa.array(["18446744073709551615"])),
        (["9007199254740992.0", "9007199254740993.0"], pa.array([f"{2**53}.0", f"{2**53 + 1}.0"])),
        (["12345678901234567.89", "0.5"], pa.array(["12345678901234567.89", "0.5"])),
        (["1e-400"], pa.array(["1e-400"])),
        (["1152921504606846976.0", "1.152921504606847e+18"], pa.array([2.0**60, 2.0**60])),
        (["0.0010000000000000002", "-0.1" + "0" * 20], pa.array([0.0010000000000000002, -0.1])),
        (["0e0", "5e-324", "1E300"], pa.array([0, 5e-324, 1e300])),
    ],
)
def test_values_of_json_get_a_type_that_holds_them_all(model, sources, expected):
    Path("in.jsonl").write_text("".join(f'{{"k": {k}, "x": [1, 2, 3]}}\n' for k in sources))
    model.run_files("in.jsonl", "out.parquet", keep="k")
    assert load("out.parquet")["k"].combine_chunks().equals(expected)


def test_cells_of_csv_stay_text(model):
    Path("in.csv").write_text("zip,a,b,c\n00123,1,2,3\n=1+1,1,2,3\n")
    model.run_files("in.csv", "out.parquet", keep="zip")
    assert load("out.parquet")["zip"].to_pylist() == ["00123", "=1+1"]


def test_kept_cells_of_csv_are_no_formulas(model):
    save("in.parquet", pa.table({"k": ["=A1", 'a,"b"', None], "x": X[:3].tolist()}))
    model.run_files("in.parquet", "out.csv", keep="k")
    assert [row["k"] for row in read_rows("out.csv")] == ["'=A1", 'a,"b"', ""]


# ---- Folders and partitions ----


def test_keys_of_partitions_are_columns(model):
    folders = [
        "day=10/on=2024-02-29/city=a%2Fb/zip=007",
        "day=__HIVE_DEFAULT_PARTITION__/on=1999-01-01/city=/zip=8",
    ]
    for i, name in enumerate(folders):
        save(f"in/{name}/part-0.parquet", ROWS.select(list("abc"))[500 * i : 500 * i + 500])
    Path("in/_SUCCESS").touch()

    model.run_files("in", "out.npy")
    assert_close(np.load("out.npy"), Y)
    model.run_files("in/*/*/*/*/*.parquet", "out.parquet", keep=["day", "on", "city", "zip"])
    assert [tuple(row.values())[:4] for row in load("out.parquet").to_pylist()[499:501]] == [
        (10, datetime.date(2024, 2, 29), "a/b", "007"),
        (None, datetime.date(1999, 1, 1), "", "8"),
    ]


PARTITIONERS = {
    "pandas": lambda table: table.to_pandas().to_parquet("in", partition_cols="day"),
    "polars": lambda table: pl.from_arrow(table).write_parquet("in", partition_by="day"),
    "duckdb": lambda table: duckdb.from_arrow(table).write_parquet("in", partition_by=["day"]),
}


@pytest.mark.parametrize("write", PARTITIONERS.values(), ids=PARTITIONERS)
def test_a_key_is_no_feature_whoever_wrote_it(model, write):
    days = pa.array(np.arange(COUNT) // 400)
    write(ROWS.select(["id", "a", "b", "c"]).append_column("day", days))
    model.run_files("in", "out.parquet", keep="id")
    assert_scored(load("out.parquet").sort_by("id"), ["id"])
    model.run_files("in", "out.parquet", keep=["id", "day"])
    assert load("out.parquet")["day"].to_pylist() == days.to_pylist()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_key_feeds_an_input_that_names_it(kind):
    save_copier(x=(np.int64, ["batch"]))
    save(f"in/day=2/0.{kind}"), save(f"in/day=3/0.{kind}", ROWS[:1])
    leat.load("copy.onnx").run_files("in", "out.npy", columns="day")
    assert np.load("out.npy").tolist() == [2] * COUNT + [3]


def test_shards_may_differ_where_nothing_is_lost(model):
    nulls = ROWS[:1].set_column(1, "key", pa.nulls(1))
    wide = ROWS[1:600].set_column(1, "key", ROWS["key"][1:600].cast(pa.large_binary()))
    save("in/0.parquet", nulls), save("in/1.parquet", ROWS[:0]), save("in/2.arrow", wide)
    save("in/3.parquet", ROWS[600:].select(ROWS.column_names[::-1]))
    model.run_files("in", "out.parquet", keep=list(KEPT))
    found = load("out.parquet")
    assert found["key"].to_pylist() == [None, *ROWS["key"].to_pylist()[1:]]
    assert_scored(found.set_column(1, "key", ROWS["key"]))


def test_names_with_dots_and_brackets(model):
    names = ["who.name", "who", "b.c", "[c]"]
    save("in [1].parquet", ROWS.select(["a", "who", "b", "c"]).rename_columns(names))
    model.run_files("in [1].parquet", "out.parquet", keep="who")
    assert_scored(load("out.parquet"), ["who"])


# ---- Refusals ----


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("size", [0, 3, 0.5, -8])
def test_a_truncated_file_is_named_before_any_work(refused, kind, size):
    save("in/0.parquet")
    whole = Path(save(f"in/1.{kind}")).read_bytes()
    Path(f"in/1.{kind}").write_bytes(whole[: len(whole) // 2 if size == 0.5 else size])
    refused(f"run dense.onnx in --keep {KEEP} -o -", f'cannot read "in/1.{kind}": it is ')


def test_a_damaged_page_is_named(refused):
    pq.write_table(ROWS, "in.parquet", compression="none", write_page_checksum=True)
    whole = Path("in.parquet").read_bytes()
    Path("in.parquet").write_bytes(whole.replace(X[-1, 2].tobytes(), bytes(4)))
    refused(f"run dense.onnx in.parquet --keep {KEEP} -o out.parquet", '"in.parquet"', "damaged")


@pytest.mark.parametrize("wrong", [7, 2**30, -1])
def test_offsets_out_of_range_in_a_file(refused, wrong):
    lists = pa.array(X[:2].tolist(), pa.list_(pa.float32()))
    whole = Path(save("in.arrow", pa.table({"x": lists}))).read_bytes()
    spoilt = whole.replace(np.int32([0, 3, 6]).tobytes(), np.int32([0, wrong, 6]).tobytes())
    Path("in.arrow").write_bytes(spoilt)
    refused("run dense.onnx in.arrow -o out.npy", '"in.arrow": column "x" breaks', str(wrong))


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (ROWS.drop_columns("b"), 'no column "b" as the first shard has'),
        (
            ROWS.set_column(6, "b", ROWS["b"].cast("string")),
            'string; expected float64, as in "in/0',
        ),
        (
            ROWS.set_column(0, "id", ROWS["id"].cast("string")),
            'and of type int64 in "in/0.parquet"',
        ),
        (ROWS.set_column(2, "when", ROWS["when"].cast("timestamp[ns]")), "timestamp[ns]"),
    ],
    ids=["missing", "feature", "id", "unit"],
)
def test_shards_whose_schemas_disagree(refused, other, words):
    save("in/0.parquet"), save("in/1.parquet", other)
    refused(f"run dense.onnx in --keep {KEEP} -o out.parquet", '"in/1.parquet"', words)


def test_other_refusals(refused):
    save("in/0.parquet", ROWS.select(["id", "a", "b", "c"]))
    refused("run dense.onnx in --keep id -o out.parquet.gz", "only text is compressed")
    refused("run dense.onnx in --keep id -o in/0.parquet", "which the job reads")
    Path("in/1.csv").write_text("id,a,b,c\n1,2,3,4\n")
    refused("run dense.onnx in --keep id -o out.parquet", 'is text in "in/1.csv"')
    Path("in/_delta_log").mkdir()
    refused("run dense.onnx in --keep id -o out.csv", "_delta_log", "deleted rows")


def test_without_pyarrow_the_message_says_what_to_install(model, monkeypatch):
    write_matrix("in.npy", X), save("in.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for files in ("in.parquet", "out.npy"), ("in.npy", "out.arrow"):
        with pytest.raises(leat.UnsupportedError, match=r"pip install 'leat\[parquet\]'"):
            model.run_files(*files)


# ---- What is read ----


def spoil(path, group, column):
    part = pq.read_metadata(path).row_group(group).column(column)
    with open(path, "r+b") as file:
        file.seek(part.dictionary_page_offset or part.data_page_offset)
        file.write(b"\xff" * part.total_compressed_size)


def test_only_the_columns_and_row_groups_in_use_are_read(model):
    save("in.parquet", ROWS.select(["a", "b", "c", "key"]), 250)
    for group, column in (0, 0), (1, 3), (2, 0), (3, 0):
        spoil("in.parquet", group, column)
    model.run_files("in.parquet", "out.npy", shard=(1, 4))
    assert_close(np.load("out.npy"), Y[250:500])
    with pytest.raises(leat.MalformedError, match="in.parquet"):
        model.run_files("in.parquet", "out.npy")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("count", [3, 7])
def test_shards_make_up_the_whole(model, kind, count):
    save(f"in/0.{kind}", ROWS[:610]), save(f"in/1.{kind}", ROWS[610:])
    for i in range(count):
        model.run_files("in", f"{i}.parquet", keep=list(KEPT), shard=(i, count))
    assert_scored(pa.concat_tables(load(f"{i}.parquet") for i in range(count)))


def test_batches_are_small_whatever_the_row_group():
    """The long values repeat, so the file is tiny."""
    texts = pa.DictionaryArray.from_arrays(np.zeros(3000, np.int32), ["x" * 50_000])
    pq.write_table(pa.table({"text": texts}), "in.parquet", store_schema=False)
    batches = leat._table_files.open_file(b"in.parquet").batches([0], 0, False)
    lengths = [len(batch) for batch in batches]
    assert sum(lengths) == 3000 and max(lengths) * 50_000 <= leat._table_files._BATCH_BYTES


def test_a_job_outlasts_the_main_thread_and_leaves_no_thread():
    script = """
import threading, leat, pyarrow.parquet

def score():
    threading.main_thread().join()
    leat.load("dense.onnx").run_files("in.parquet", "out.parquet")
    for thread in threading.enumerate():
        if thread.name == "leat tables":
            thread.join()

threading.Thread(target=score).start()
"""
    save("in.parquet", ROWS.select(list("abc")))
    subprocess.run([sys.executable, "-c", script], check=True, timeout=100)
    assert_scored(load("out.parquet"), ())


# ---- Checkpoints ----


def test_a_job_that_is_killed_at_random_resumes_to_the_same_table(command, command_path):
    count, rng = 300_000, seeded.Random(0)
    x = random((count, 3))
    columns = {name: pa.array(x[:, i], mask=np.abs(x[:, i]) < 1e-3) for i, name in enumerate("abc")}
    kinds = pa.DictionaryArray.from_arrays(np.arange(count) % 3, ["z", "y", "x"])
    save("in.parquet", pa.table({"id": np.arange(count), "kind": kinds, **columns}), 70_000)
    words = ["run", "dense.onnx", "in.parquet", "--keep=id,kind", "--keep-going", "--quiet", "-o"]
    command(*words, "whole.parquet", status=3)

    spool = Path("out.parquet.leat-partial/spool-1")
    for size_bytes in sorted(rng.sample(range(35 * count), 4)):
        with subprocess.Popen(
            [command_path, *words, "out.parquet", "--checkpoint-seconds=1e-3"]
        ) as process:
            while process.poll() is None and size_of(spool) < size_bytes:
                time.sleep(0.001)
            process.kill()
        assert process.returncode in (-signal.SIGKILL, 3)
    command(*words, "out.parquet", status=3)
    for name in "{}.parquet", "{}.parquet.errors.jsonl":
        assert Path(name.format("out")).read_bytes() == Path(name.format("whole")).read_bytes()


def size_of(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def stop_at_a_bad_record(model, table=ROWS):
    save("in.parquet", table.set_column(5, "a", pa.array(X[:, 0], mask=np.arange(COUNT) == 900)))
    with pytest.raises(leat.InvalidArgumentError, match=r'record 900 \(row 901 of "in.parquet"\)'):
        model.run_files("in.parquet", "out.parquet", keep=list(KEPT), checkpoint_seconds=1e-9)
    assert not Path("out.parquet").exists()


def test_a_job_goes_on_once_its_input_is_mended(model):
    stop_at_a_bad_record(model)
    summary = model.run_files(save("in.parquet", ROWS, 77), "out.parquet", keep=list(KEPT))
    assert summary.resumed > 0
    assert_scored(load("out.parquet"))


@pytest.mark.parametrize("name", ["b", "who"])
def test_a_change_among_the_finished_rows_is_refused(model, name):
    stop_at_a_bad_record(model)
    changed = ROWS.set_column(ROWS.column_names.index(name), name, ROWS[name][::-1])
    with pytest.raises(leat.InvalidArgumentError, match="the input has changed"):
        model.run_files(save("in.parquet", changed), "out.parquet", keep=list(KEPT))


def test_a_failure_of_the_writer_loses_nothing(model, monkeypatch):
    def fail(path, schema, batches):
        Path(os.fsdecode(path)).write_text("half")
        raise OSError(28, "full")

    stop_at_a_bad_record(model)
    Path("out.parquet").write_text("old")
    with monkeypatch.context() as patch:
        patch.setattr(leat._table_files, "WRITERS", [fail])
        with pytest.raises(leat.FileError, match='cannot write "out.parquet": No space left'):
            model.run_files(save("in.parquet"), "out.parquet", keep=list(KEPT))
    assert Path("out.parquet").read_text() == "old"
    assert model.run_files("in.parquet", "out.parquet", keep=list(KEPT)).resumed == COUNT
    assert_scored(load("out.parquet"))


def test_a_stored_checkpoint_of_a_table(command):
    """It is never written again. Its job stopped at its last row, which is bad."""
    stored = Path(__file__).parents[1] / "checkpoints" / "tables"
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    flags = ["--keep", KEEP, "--keep-going", "-o", "out.parquet"]
    assert "(11 resumed" in command("run", "dense.onnx", "in", *flags, status=3).stderr

    found, given = load("out.parquet"), pq.read_table("in")
    assert found.select(list(KEPT)).equals(given.select(list(KEPT)))
    x = np.stack([given[name].to_numpy() for name in "abc"], 1, dtype=np.float32)
    assert_close(np.float32(found["y"].to_pylist()[:-1]), dense_result(x[:-1]))
