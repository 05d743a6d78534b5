"""Measures batches and jobs: masks, workers, callers, files, formats and what is serial."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import leat
import leat.text
import text
from suite import serial_share
from suite.machine import cpu_name, peak_of
from suite.processes import paragraphs
from suite.timing import await_rest, ratios
from suite.workloads import BERT_VOCABULARY_SIZE, WORKLOADS, Tensors

COMMAND = Path(__file__).resolve().parent.parent / "build" / "leat"
MB = 1e6

# Records for the part `workers`, and for `files`.
RECORD_COUNTS = {"minilm": (32, 384), "resnet50": (16, 160)}

CALLER_COUNT = 16
CALLER_TOKENS = 12

ROW_WIDTH = 64
FORMATS = ["npy", "npz", "safetensors", "jsonl", "jsonl.gz", "jsonl.zst", "csv", "csv.zst", "tsv"]

Action = Callable[[], object]


@dataclass(frozen=True)
class Setting:
    folder: Path
    is_quick: bool

    def records(self, count: int) -> int:
        return max(count // 64, 2) if self.is_quick else count

    def time(self, actions: Sequence[Action], round_count: int) -> list[list[float]]:
        """Each action's seconds in each round. They take turns, in an order that alternates."""
        times: list[list[float]] = [[] for _ in actions]
        turns = list(zip(actions, times, strict=True))
        for _ in range(1 if self.is_quick else round_count):
            await_rest()
            for action, own_times in turns:
                start = time.perf_counter()
                action()
                own_times.append(time.perf_counter() - start)
            turns.reverse()
        return times


def ratio(times: list[float], others: list[float]) -> float:
    return statistics.median(ratios(times, others))


def rate(count: float, times: list[float]) -> float:
    return count / statistics.median(times)


def warm(actions: Sequence[Action]) -> Sequence[Action]:
    for action in actions:
        action()
    return actions


def job(model: Path, source: Path, target: Path) -> list[str | Path]:
    return [COMMAND, "run", model, source, "-o", target, "--threads", "2", "--quiet"]


def save_layers(path: Path, width: int, weights: Sequence[np.ndarray] = ()) -> Path:
    """y is the sum of x times each of `weights`; without any, it is x."""
    names = [f"w{i}" for i in range(len(weights))]
    nodes = [helper.make_node("MatMul", ["x", name], [f"x{name}"]) for name in names]
    terms = [each.output[0] for each in nodes]
    nodes.append(helper.make_node("Sum" if terms else "Identity", terms or ["x"], ["y"]))

    x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, ["batch", width]) for n in "xy")
    constants = list(map(numpy_helper.from_array, weights, names))
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", [x], [y], constants)), path)
    return path


def rows(count: int, width: int = ROW_WIDTH, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((count, width), dtype=np.float32)


def texts(lengths: list[int]) -> Tensors:
    """MiniLM's inputs, padded to the longest."""
    kept = (np.arange(max(lengths)) < np.c_[lengths]).astype(np.int64)
    ids = np.random.default_rng(0).integers(1, BERT_VOCABULARY_SIZE, kept.shape)
    return {"input_ids": ids * kept, "attention_mask": kept, "token_type_ids": ids * 0}


# ---- The parts ----


def mask(setting: Setting) -> None:
    lengths = [512] + [16] * 31
    padded = texts(lengths)
    records = [{name: x[i, :n] for name, x in padded.items()} for i, n in enumerate(lengths)]

    print("| MiniLM, 512 tokens and 31 of 16 | Padded, with mask=, ms | Unpadded, ms | Ratio |")
    print("|---|---|---|---|")
    for workers in (1, 2):
        model = leat.load(WORKLOADS["minilm"].fetch(), workers)
        actions: list[Action] = [
            partial(model.run, padded, "attention_mask"),
            partial(map_all, model, records),
        ]
        masked, mapped = setting.time(warm(actions), 11)
        print(
            f"| {workers} worker{'s' * (workers > 1)} | {statistics.median(masked) * 1e3:.1f} "
            f"| {statistics.median(mapped) * 1e3:.1f} | {ratio(masked, mapped):.3f} |"
        )


def map_all(model: leat.Model, records: Sequence[dict[str, np.ndarray]]) -> object:
    return list(model.map(records))


def at_once(actions: Sequence[Action]) -> None:
    with ThreadPoolExecutor(len(actions)) as threads:
        for started in [threads.submit(action) for action in actions]:
            started.result()


def workers(setting: Setting) -> None:
    """Two models that share nothing, each with half the records, show what the machine allows."""
    print("| Records a second, in memory | 1 worker | 2 workers | Gain | Two models' gain |")
    print("|---|---|---|---|---|")
    for name, (full_count, _) in RECORD_COUNTS.items():
        workload, count = WORKLOADS[name], setting.records(full_count)
        inputs, half = workload.timed_inputs(count), workload.timed_inputs(count // 2)
        first, second, both = (leat.load(workload.fetch(), n) for n in (1, 1, 2))
        actions: list[Action] = [
            partial(first.run, inputs),
            partial(both.run, inputs),
            partial(at_once, [partial(first.run, half), partial(second.run, half)]),
        ]
        one, two, apart = setting.time(warm(actions), 15)
        print(
            f"| {workload.title} | {rate(count, one):.1f} | {rate(count, two):.1f} "
            f"| {ratio(one, two):.2f} | {ratio(one, apart):.2f} |"
        )


def widths(setting: Setting) -> None:
    """Batches that have too few records, or too uneven ones, to give each worker its own."""
    batches = {
        "One text of 128 tokens": [128],
        "Three of 128": [128] * 3,
        "One of 500 among seven of 8": [8] * 3 + [500] + [8] * 4,
    }
    models = [leat.load(WORKLOADS["minilm"].fetch(), count) for count in (1, 2)]

    print("| MiniLM, with mask= | 1 worker, ms | 2 workers, ms | Gain |\n|---|---|---|---|")
    for title, lengths in batches.items():
        actions = [partial(model.run, texts(lengths), "attention_mask") for model in models]
        one, two = setting.time(warm(actions), 101)
        print(
            f"| {title} | {statistics.median(one) * 1e3:.1f} | {statistics.median(two) * 1e3:.1f} "
            f"| {ratio(one, two):.2f} |"
        )


def callers(setting: Setting) -> None:
    model, call_count = leat.load(WORKLOADS["minilm"].fetch(), 2), setting.records(64)
    count = CALLER_COUNT * call_count
    one = texts([CALLER_TOKENS])

    def call_on(call: Action) -> None:
        for _ in range(call_count):
            call()

    def from_threads(call: Action) -> Action:
        return partial(at_once, [partial(call_on, call)] * CALLER_COUNT)

    def submit_all() -> None:
        for future in [model.submit(one) for _ in range(count)]:
            future.result()

    ways: dict[str, Action] = {
        "One batch": partial(model.run, texts([CALLER_TOKENS] * count)),
        f"{CALLER_COUNT} threads, each calling run": from_threads(partial(model.run, one)),
        "The same, with mask=": from_threads(partial(model.run, one, "attention_mask")),
        "The same, waiting for submit": from_threads(lambda: model.submit(one).result()),
        "One thread that submits all": submit_all,
    }
    times = setting.time(warm(list(ways.values())), 7)

    print(f"| MiniLM, texts of {CALLER_TOKENS} tokens, 2 workers | Texts a second | Share |")
    print("|---|---|---|")
    for title, own in zip(ways, times, strict=True):
        print(f"| {title} | {rate(count, own):,.0f} | {ratio(times[0], own):.2f} |")


def serial(setting: Setting) -> None:
    """By Amdahl's law, no number of workers gains more than one over the serial share."""
    target, prose = setting.folder / "out.npy", setting.folder / "prose.txt"
    prose.write_text("".join(f"{line}\n" for line in paragraphs(setting.records(3000))))
    embedder = leat.text.Embedder(text.MODEL, onnx=text.ONNX_COPY, threads=2)
    jobs = {"MiniLM from text": partial(embedder.embed_files, prose, target)}

    for name, count in (("resnet50", 256), ("ranker", 2_000_000)):
        workload, sources = WORKLOADS[name], {}
        for port, array in workload.timed_inputs(setting.records(count)).items():
            sources[port] = setting.folder / f"{port}.npy"
            np.save(sources[port], array)
        model = leat.load(workload.fetch(), 2)
        jobs[f"{workload.name} from .npy"] = partial(model.run_files, sources, target)

    print(
        "| A job to .npy, 2 workers | CPU, s | Stages in order, ms | Writes, ms | With the GIL, ms "
        "| Serial share | Projected cap, workers |\n" + "|---" * 7 + "|"
    )
    for title, run_job in jobs.items():
        trace = setting.folder / "trace.json"
        rounds = [serial_share.measure(run_job, trace) for _ in range(1 if setting.is_quick else 5)]
        own = sorted(rounds, key=lambda each: each.share)[len(rounds) // 2]
        print(
            f"| {title} | {own.cpu_seconds:.1f} | {own.ordered_seconds * 1e3:.1f} "
            f"| {own.write_seconds * 1e3:.1f} | {own.gil_seconds * 1e3:.1f} | {own.share:.2%} "
            f"| {1 / own.share:,.0f} |"
        )


def files(setting: Setting) -> None:
    print(
        "| Records a second, 2 workers | Records | In memory | .npz to .npy | Share "
        "| With start and load | Share |\n|---|---|---|---|---|---|---|"
    )
    source, target = setting.folder / "in.npz", setting.folder / "out.npy"
    for name, (warming_count, full_count) in RECORD_COUNTS.items():
        workload, count = WORKLOADS[name], setting.records(full_count)
        path, inputs = workload.fetch(), workload.timed_inputs(count)
        np.savez(source, allow_pickle=False, **inputs)
        model = leat.load(path, 2)
        model.run(workload.timed_inputs(setting.records(warming_count)))

        actions: list[Action] = [
            partial(model.run, inputs),
            partial(model.run_files, source, target),
            partial(subprocess.run, job(path, source, target), check=True),
        ]
        memory, *others = setting.time(actions, 5)
        cells = (f"{rate(count, times):.1f} | {ratio(memory, times):.1%}" for times in others)
        print(f"| {workload.title} | {count} | {rate(count, memory):.1f} | {' | '.join(cells)} |")


def growth(setting: Setting) -> None:
    print(
        "| leat run, 2 workers | Records | Seconds | Peak, MB | Ten times as many: seconds "
        "| Peak, MB |\n|---|---|---|---|---|---|"
    )
    counts = [setting.records(48) * times for times in (1, 10)]
    sources = [setting.folder / f"{count}.npz" for count in counts]
    for count, source in zip(counts, sources, strict=True):
        np.savez(source, allow_pickle=False, **WORKLOADS["minilm"].timed_inputs(count))
    grow(setting, "MiniLM, .npz to .npy", WORKLOADS["minilm"].fetch(), counts[0], sources, "npy")

    path = save_layers(setting.folder / "nothing.onnx", ROW_WIDTH)
    count = setting.records(30_000)
    sources = [setting.folder / f"{times}.jsonl" for times in (1, 10)]
    np.save(setting.folder / "rows.npy", rows(count))
    leat.load(path, outputs="x").run_files(setting.folder / "rows.npy", sources[0])
    sources[1].write_bytes(sources[0].read_bytes() * 10)
    grow(setting, "Nothing, .jsonl to .csv", path, count, sources, "csv")


def grow(
    setting: Setting, title: str, model: Path, count: int, sources: list[Path], kind: str
) -> None:
    peaks = dict.fromkeys(sources, 0)

    def run(source: Path) -> None:
        target = source.with_name(f"{source.stem}.out.{kind}")
        peaks[source] = max(peaks[source], peak_of(job(model, source, target)))

    few, many = setting.time([partial(run, source) for source in sources], 3)
    small, large = (peak / MB for peak in peaks.values())
    print(
        f"| {title} | {count:,} | {statistics.median(few):.2f} | {small:.1f} "
        f"| {statistics.median(many):.2f} ({ratio(many, few):.2f}x) | {large:.1f} |"
    )


def formats(setting: Setting) -> None:
    path = save_layers(setting.folder / "nothing.onnx", ROW_WIDTH)
    models = [leat.load(path, count, outputs="x") for count in (1, 2)]
    count = setting.records(50_000)
    plain, sink = setting.folder / "rows.npy", setting.folder / "sink.npy"
    np.save(plain, rows(count))

    print(
        f"| {count:,} rows of {ROW_WIDTH} floats; the other file is .npy | 1 worker: records/s "
        "| MB/s | 2 workers: records/s | MB/s | Gain |\n|---|---|---|---|---|---|"
    )
    for kind in FORMATS:
        file = setting.folder / f"table.{kind}"
        for title, source, target in (("Writing", plain, file), ("Reading", file, sink)):
            actions = [partial(model.run_files, source, target) for model in models]
            one, two = setting.time(actions, 3)
            size_mb = file.stat().st_size / MB
            cells = (
                f"{rate(count, each):,.0f} | {rate(size_mb, each):,.0f}" for each in (one, two)
            )
            print(f"| {title} .{kind} | {' | '.join(cells)} | {ratio(one, two):.2f} |")
        file.unlink()


def denormals(setting: Setting) -> None:
    width = 512
    inputs = {"x": rows(setting.records(1024), width)}
    weights = [rows(width, width, seed) for seed in range(4)]
    ordinary = save_layers(setting.folder / "ordinary.onnx", width, weights)
    tiny_weights = [w * np.float32(1e-40) for w in weights]
    tiny = save_layers(setting.folder / "tiny.onnx", width, tiny_weights)

    models = [leat.load(ordinary, 1), leat.load(tiny, 1), leat.load(tiny, 1, keep_denormals=True)]
    base, flushed, kept = setting.time(warm([partial(each.run, inputs) for each in models]), 15)
    print(
        f"Weights near 1e-40 take {ratio(flushed, base):.2f}x the time of ordinary ones; "
        f"with keep_denormals, {ratio(kept, base):.2f}x"
    )


def run_parts(
    title: str, summary: str | None, all_parts: Sequence[Callable[[Setting], None]]
) -> None:
    parts = {part.__name__: part for part in all_parts}
    parser = argparse.ArgumentParser(prog=f"./dev bench {title}", description=summary)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.parts if name not in parts]:
        parser.error(f"there is no part {unknown[0]!r}; expected one of {', '.join(parts)}")

    print(f"{cpu_name()}; Leat {leat.__version__} ({leat.instruction_set()})\n")
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Setting(Path(folder), arguments.quick))
        print(flush=True)


if __name__ == "__main__":
    run_parts(
        "batch",
        __doc__,
        [mask, workers, widths, callers, serial, files, growth, formats, denormals],
    )
