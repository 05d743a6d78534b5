"""Whole processes that turn files into files, side by side."""

import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

from suite import machine, markdown


@dataclass
class Contestant:
    name: str
    command: list[str | Path]  # with {input} and {output} to fill in
    ending: str = ".npy"  # of its output

    # By round.
    seconds: list[float] = field(default_factory=list)
    loaded_seconds: list[float] = field(default_factory=list)  # without importing and loading
    peak_bytes: list[int] = field(default_factory=list)

    def output(self, source: Path) -> Path:
        return source.with_name(f"{self.name}{self.ending}")

    def arguments(self, source: Path) -> list[str | Path]:
        blanks: dict[object, Path] = {"{input}": source, "{output}": self.output(source)}
        return [blanks.get(word, word) for word in self.command]

    def warm_up(self, source: Path) -> str | None:
        """Fetches its files, and has the system cache them. Gives the cause, if it fails."""
        process = subprocess.run(self.arguments(source), capture_output=True, text=True)
        return process.stderr.strip().rpartition("\n")[2] if process.returncode != 0 else None

    def measure(self, source: Path) -> None:
        offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            peak = machine.peak_of(self.arguments(source), stderr=log, env=offline)
            self.seconds.append(time.perf_counter() - start)
            log.seek(0)
            self.loaded_seconds.append(float(re.findall(r"records? in ([\d.]+) s", log.read())[-1]))
        self.peak_bytes.append(peak)


def paragraphs(count: int) -> list[str]:
    """Of the Python Language Reference, as every Python has it for help(), without its code."""
    blocks = (block for topic in topics.values() for block in topic.split("\n\n"))
    unwrapped = {" ".join(block.split()) for block in blocks}
    distinct = sorted(text for text in unwrapped if re.fullmatch("[A-Z].* .*[.:]", text))
    random.Random(0).shuffle(distinct)
    return [distinct[i % len(distinct)] for i in range(count)]


def take_turns(everyone: Sequence[Contestant], source: Path, round_count: int) -> None:
    for index in range(round_count):
        for each in reversed(everyone) if index % 2 else everyone:
            each.measure(source)


def least_cosine(ours: Path, theirs: Path) -> float:
    a, b = (np.load(path).astype(np.float64) for path in (ours, theirs))
    cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    return float(cosines.min())


def figures(own: Contestant, count: int) -> list[str]:
    return [
        own.name,
        markdown.rate([count / seconds for seconds in own.seconds]),
        markdown.rate([count / seconds for seconds in own.loaded_seconds]),
        f"{statistics.median(own.peak_bytes) / markdown.MIB:,.0f} MiB",
    ]


def ratios(own: Contestant, rival: Contestant) -> list[str]:
    quotients = (
        np.divide(rival.seconds, own.seconds),
        np.divide(rival.loaded_seconds, own.loaded_seconds),
        np.divide(own.peak_bytes, rival.peak_bytes),
    )
    return [f"{own.name} / {rival.name}", *(markdown.ratio(list(each)) for each in quotients)]
