"""Measures jobs on Parquet: beside pandas, beside memory and text, and as they grow."""

import statistics
import sys
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import onnxmltools
import pyarrow as pa
import pyarrow.parquet as pq
from onnxmltools.convert.common.data_types import FloatTensorType

import leat
import leat.text
import text
from batch import MB, Action, Setting, rate, ratio, rows, run_parts, warm
from suite import pandas_rival
from suite.machine import peak_of
from suite.processes import paragraphs
from suite.workloads import WORKLOADS

COMMAND = Path(__file__).resolve().parent.parent / "build" / "python" / "bin" / "leat"

FEATURES = [f"f{i}" for i in range(30)]
TREE_COUNT = 100
TRAINING_ROWS = 20_000
MISSING_SHARE = 0.05
WORKERS = "2"


def features(count: int, seed: int) -> np.ndarray:
    values = rows(count, len(FEATURES), seed)
    values[np.random.default_rng(seed).random(values.shape) < MISSING_SHARE] = np.nan
    return values


def save_forest(folder: Path) -> None:
    """As forest.txt for LightGBM, and as forest.onnx."""
    x = features(TRAINING_ROWS, seed=0)
    known = np.nan_to_num(x)
    labels = known[:, :10].sum(axis=1) + known[:, 10] * known[:, 11] > np.isnan(x[:, 12])
    model = lightgbm.LGBMClassifier(n_estimators=TREE_COUNT, random_state=0, verbose=-1)
    model.fit(x, labels.astype(int)).booster_.save_model(folder / "forest.txt")

    inputs = [("x", FloatTensorType([None, len(FEATURES)]))]
    converted = onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=False)
    (folder / "forest.onnx").write_bytes(converted.SerializeToString())


def save_rows(path: Path, count: int) -> Path:
    """In one row group, with nulls, and with the columns in another order than the model's."""
    x = features(count, seed=1)
    order = np.random.default_rng(2).permutation(len(FEATURES))
    columns = {FEATURES[i]: pa.array(x[:, i].copy(), from_pandas=True) for i in order}
    pq.write_table(pa.table({"id": np.arange(count) + 2**60, **columns}), path, count)
    return path


def forest_job(source: Path, target: Path) -> list[str | Path]:
    flags = ["--columns", ",".join(FEATURES), "--keep", "id", "--threads", WORKERS, "--quiet"]
    return [COMMAND, "run", source.with_name("forest.onnx"), source, "-o", target, *flags]


# ---- The parts ----


def forest(setting: Setting) -> None:
    folder, count = setting.folder, setting.records(1_000_000)
    save_forest(folder)
    source = save_rows(folder / "rows.parquet", count)
    ours, theirs = folder / "ours.parquet", folder / "theirs.parquet"
    rival = (sys.executable, pandas_rival.__file__)
    commands: dict[str, list[str | Path]] = {
        "leat run": forest_job(source, ours),
        "pandas and LightGBM": [*rival, folder / "forest.txt", source, theirs, WORKERS, *FEATURES],
    }
    peaks = dict.fromkeys(commands, 0)

    def run(title: str) -> None:
        peaks[title] = max(peaks[title], peak_of(commands[title]))

    times = setting.time(warm([partial(run, title) for title in commands]), 7)
    print(f"| {count:,} rows, whole processes | Seconds | Rows a second | Peak, MB | Speed-up |")
    print("|---|---|---|---|---|")
    for title, own in zip(commands, times, strict=True):
        print(
            f"| {title} | {statistics.median(own):.2f} | {rate(count, own):,.0f} "
            f"| {peaks[title] / MB:,.0f} | {ratio(times[1], own):.2f} |"
        )

    found, expected = (pq.read_table(path, columns=["id", "label"]) for path in (ours, theirs))
    if not found["id"].equals(expected["id"]):
        sys.exit("the ids differ")
    differences = np.count_nonzero(found["label"].to_numpy() != expected["label"].to_numpy())
    print(f"\nLabels that differ: {differences}")


def rates(setting: Setting) -> None:
    print("| Records a second, 2 workers | Rate | Share |\n|---|---|---|")
    for ways, count, round_count in (ranker_ways(setting), text_ways(setting)):
        times = setting.time(warm(list(ways.values())), round_count)
        for title, own in zip(ways, times, strict=True):
            print(f"| {title} | {rate(count, own):,.0f} | {ratio(times[0], own):.1%} |")


def ranker_ways(setting: Setting) -> tuple[dict[str, Action], int, int]:
    workload, count = WORKLOADS["ranker"], setting.records(1_000_000)
    model, inputs = leat.load(workload.fetch(), int(WORKERS)), workload.timed_inputs(count)
    columns = {
        f"{name}_{i}": x[:, i].copy() for name, x in inputs.items() for i in range(x.shape[1])
    }
    table = pa.table({"id": np.arange(count), **columns})
    source, target = setting.folder / "ranker.parquet", setting.folder / "scores.parquet"
    pq.write_table(table, source)
    ways: dict[str, Action] = {
        "Ranker, from arrays in memory": partial(model.run, inputs),
        f"From a table of {len(columns)} features in memory": partial(
            model.run_table, table, keep="id"
        ),
        "From Parquet to Parquet": partial(model.run_files, source, target, keep="id"),
    }
    return ways, count, 7


def text_ways(setting: Setting) -> tuple[dict[str, Action], int, int]:
    folder, texts = setting.folder, paragraphs(setting.records(1000))
    (folder / "prose.txt").write_text("".join(f"{line}\n" for line in texts))
    pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), folder / "prose.parquet")
    embed = leat.text.Embedder(text.MODEL, onnx=text.ONNX_COPY, threads=int(WORKERS)).embed_files
    ways: dict[str, Action] = {
        "MiniLM, from .txt to .npy": partial(embed, folder / "prose.txt", folder / "out.npy"),
        "From Parquet to Parquet, with ids": partial(
            embed, folder / "prose.parquet", folder / "out.parquet", keep="id"
        ),
    }
    return ways, len(texts), 5


def growth(setting: Setting) -> None:
    save_forest(setting.folder)
    counts = [setting.records(1_000_000) * times for times in (1, 10)]
    sources = [save_rows(setting.folder / f"{count}.parquet", count) for count in counts]
    peaks = dict.fromkeys(sources, 0)

    def run(source: Path) -> None:
        command = forest_job(source, source.with_suffix(".out.parquet"))
        peaks[source] = max(peaks[source], peak_of(command))

    times = setting.time([partial(run, source) for source in sources], 3)
    print("| Rows, in one row group | Seconds | Ratio | Peak, MB |\n|---|---|---|---|")
    for count, own, peak in zip(counts, times, peaks.values(), strict=True):
        print(
            f"| {count:,} | {statistics.median(own):.2f} | {ratio(own, times[0]):.2f} "
            f"| {peak / MB:.1f} |"
        )


if __name__ == "__main__":
    run_parts("tables", __doc__, [forest, rates, growth])
