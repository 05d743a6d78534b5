"""Measures the memory planner: its arenas, what a process holds, and the time that it takes."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

import leat
from suite import picture
from suite.wide import FAMILIES, measure
from suite.workloads import WORKLOADS

BUILD = Path(__file__).resolve().parent.parent / "build"
ROUND_COUNT = 19
WIDE_COUNT = 3000


def ask(*command: str | Path) -> Any:
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def save_graph(path: Path, nodes: list[onnx.NodeProto], width: int) -> Path:
    """From "x", one row of `width`, to the last node's output."""
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width])
        for name in ("x", nodes[-1].output[0])
    )
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", [x], [y])), path)
    return path


def plan_of(name: str, folder: Path) -> Any:
    """For one record on one worker."""
    inputs = folder / "inputs.npz"
    np.savez(inputs, allow_pickle=False, **WORKLOADS[name].timed_inputs(1))
    model = WORKLOADS[name].fetch()
    return ask(BUILD / "leat", "info", model, inputs, "--threads", "1", "--json")["plan"]


def arenas(folder: Path) -> None:
    print("| One record on one worker, in bytes | Arena | Live at the peak | Ratio | No reuse |")
    print("|---|---|---|---|---|")
    for name, workload in WORKLOADS.items():
        plan = plan_of(name, folder)
        arena, least = plan["arena_bytes"], plan["lower_bound_bytes"]
        print(
            f"| {workload.title} | {arena:,} | {least:,} | {arena / least:.3f} "
            f"| {plan['unshared_bytes']:,} |"
        )
    drawn = BUILD / "plan.svg"
    drawn.write_text(picture.of_plan(plan_of("resnet18", folder), WORKLOADS["resnet18"].title))
    print(f"\nA picture of one plan is in {drawn}.")


def branches(folder: Path) -> None:
    """A softmax of one row has one tile, so only running branches at once can gain."""
    width, depth = 1 << 16, 400
    inputs = {"x": np.random.default_rng(0).standard_normal((1, width), dtype=np.float32)}
    for operators in (["Softmax", "LogSoftmax"], ["Softmax"]):
        nodes = []
        for branch, first in enumerate(operators):
            names = ["x", *(f"{branch}.{i}" for i in range(depth))]
            nodes += [
                helper.make_node("Softmax" if i else first, [names[i]], [names[i + 1]])
                for i in range(depth)
            ]
        nodes.append(
            helper.make_node("Sum", [n.output[0] for n in nodes[depth - 1 :: depth]], ["y"])
        )

        path = save_graph(folder / "branches.onnx", nodes, width)
        gain, ceiling = speed_up(path, inputs)
        print(
            f"{len(operators)} heavy branch(es), with reuse: two workers are {gain:.2f}x one; "
            f"two separate models at once are {ceiling:.2f}x"
        )


def speed_up(path: Path, inputs: dict[str, Any]) -> tuple[float, float]:
    """Of a second worker; and of a second model beside the first, which is all the CPUs allow."""
    one, other, two = (leat.load(path, threads=count) for count in (1, 1, 2))
    gains, ceilings = [], []
    with ThreadPoolExecutor(2) as callers:
        for _ in range(1 + ROUND_COUNT):
            alone = seconds(lambda: one.run(inputs))
            gains.append(alone / seconds(lambda: two.run(inputs)))
            both = seconds(lambda: list(callers.map(lambda each: each.run(inputs), (one, other))))
            ceilings.append(2 * alone / both)
    return statistics.median(gains[1:]), statistics.median(ceilings[1:])


def resident(work: str) -> Any:
    return ask(BUILD / "bench" / "bench_resident", WORKLOADS["minilm"].fetch(), work)


def shapes(_: Path) -> None:
    alone, varied = resident("largest"), resident("shapes")
    print(
        f"MiniLM's peak: {alone['peak']:.1f} MB for [32, 512] alone; {varied['peak']:.1f} MB after "
        f"500 random shapes, {varied['peak'] / alone['peak']:.3f}x\n"
        f"RssAnon: {varied['loaded']:.1f} MB just loaded; {varied['trimmed']:.1f} MB after trimming"
    )


def frames(_: Path) -> None:
    held = resident("frames")
    print(
        f"MiniLM's weights take {held['weights']:.1f} MB. RssAnon is {held['loaded']:.1f} MB just "
        f"loaded, and {held['after']:.1f} MB with {held['frames']} frames"
    )


def load_and_run(path: Path) -> float:
    inputs = {"x": np.ones((1, 16), np.float32)}
    return statistics.median(seconds(lambda: leat.load(path).run(inputs)) for _ in range(3))


def scale(folder: Path) -> None:
    print("| Load, plan and run once, s | 1,000 nodes | 10,000 | 100,000 |\n|---|---|---|---|")
    for title, reach in (("A chain", 1), ("Reading 64 back", 64), ("Reading anywhere", 10**6)):
        times = []
        for count in (1000, 10_000, 100_000):
            random, names, nodes = np.random.default_rng(count), ["x"], []
            for i in range(count):
                other = names[-1 - random.integers(min(reach, len(names)))]
                nodes.append(helper.make_node(("Max", "Sub")[i % 2], [names[-1], other], [f"v{i}"]))
                names.append(f"v{i}")
            times.append(load_and_run(save_graph(folder / "large.onnx", nodes, 16)))
        print(f"| {title} |", " | ".join(f"{each:.3f}" for each in times), "|")


def wide(folder: Path) -> None:
    """A ratio near 10 is linear, and one near 100 quadratic."""
    counts = WIDE_COUNT, 10 * WIDE_COUNT
    print(f"| Load, run, describe and pack, s | {counts[0]:,} | {counts[1]:,} | Ratio | Slowest |")
    print("|---|---|---|---|---|")
    for title, build in FAMILIES.items():
        small, large = (measure(build, count, folder) for count in counts)
        before, after = sum(small.values()), sum(large.values())
        slowest = max(large, key=large.__getitem__)
        print(
            f"| {title} | {before:.3f} | {after:.3f} | {after / before:.1f} | {slowest} |",
            flush=True,
        )


PARTS = {part.__name__: part for part in (arenas, branches, frames, scale, shapes, wide)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench memory", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := [name for name in parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; expected one of {', '.join(PARTS)}")

    with tempfile.TemporaryDirectory() as folder:
        for name in parts:
            PARTS[name](Path(folder))
            print(flush=True)


if __name__ == "__main__":
    main()
