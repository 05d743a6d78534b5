"""Reads the products' inner loops as the compiler made them, for processors that are not at hand.

It fails if any of them keeps a vector on the stack, and predicts the main one's share of the peak.
A prediction is for that loop alone, with its operands in the cache. To read one:

- Without VNNI, the sums need other instructions of the units that multiply.
- llvm-mca is too kind to `avx512bw`. Its 112 vector instructions would take 56 cycles on Skylake's
  two units, which is 55 multiply-adds a cycle.
- Arm's matrix instructions lose one slot in nine to loading pairs of rows.
- A step of AMX multiplies for 64 cycles, and loads for 82 if no loads overlap. A whole product also
  stages a convolution's rows and moves sums in and out, so it will be slower.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from suite import markdown

MCA = "llvm-mca-19"
ITERATIONS = 500

NEOVERSE = ["neoverse-v1", "neoverse-v2", "neoverse-n2"]

# Cores that each file is for. llvm-mca has no model of Intel's efficiency cores, on which
# AVX-VNNI's 8 loads for 12 multiplications should not be the limit either.
CORES = {
    "bf16/amx.c": [],
    "bytes/amx.c": [],
    "bytes/avx_vnni.c": ["alderlake"],
    "int16/avx_vnni.c": ["alderlake"],
    "bytes/avx512bw.c": ["skylake-avx512"],
    "bytes/avx2.c": ["skylake-avx512"],
    "float32/neon.c": [*NEOVERSE, "neoverse-n1"],
    "bf16/neon_mmla.c": NEOVERSE,
    "bytes/neon_mmla.c": NEOVERSE,
    "bytes/neon.c": ["neoverse-n1"],
}

# These are timed, and so are only searched for spills.
TIMED = [
    *(f"{family}/avx512.c" for family in ("float32", "int16", "bf16", "bytes")),
    *("int16/avx512_crossed.c", "float32/avx2.c", "int16/avx2.c"),
]

# llvm-mca knows nothing of AMX. These are the cycles from one such instruction to the next, in
# table 20-2 of Intel's optimisation manual. Loads and multiplications run side by side.
AMX_CYCLES = {"tdpbf16ps": 16, "tdpbusd": 16, "tileloadd": 8, "tileloaddt1": 33}

# The multiply-adds of each instruction; on x86, for every 128 bits of its vectors. A loop's
# multiplications are of the first kind that it has, since `vpmaddwd` also widens sums of bytes.
MULTIPLY_ADDS = {
    **{"tdpbf16ps": 8192, "tdpbusd": 16384, "fmla": 4, "sdot": 16, "bfmmla": 16, "usmmla": 32},
    **{"vpdpbusd": 16, "vpmaddubsw": 16, "vpdpwssd": 8, "vpmaddwd": 8, "vdpbf16ps": 8, "vfmadd": 4},
}
VECTOR = re.compile(r"%[xyz]mm|\b[qdsv]\d")
LOAD = re.compile(r"ld|tileload|(?!lea|prefetch).*\(%")
STACK = re.compile(r"\(%rsp|\[sp|\[x29")
BRANCH = re.compile(r"(?:j\w+|b\.?\w{0,2}|[ct]bn?z)\s.*?(\.L\w+)$")
OF_PRODUCTS = re.compile(r"multiply(_plain_tiles|_\d_by_\d|_square|_whole)?(\.|$)")
MAIN_FUNCTIONS = ("multiply_plain_tiles", "multiply_square")

HEADER = [
    "Kernels",
    "Inner loops",
    "That spill a vector",
    "That spill an address or a count",
    "The main one's multiplications",
    "Its loads",
    "Its multiply-adds a cycle, and their share of the peak",
]


@dataclass(frozen=True)
class Loop:
    function: str
    lines: list[str]
    has_frame_pointer: bool

    @property
    def kind(self) -> str | None:
        return next((k for k in MULTIPLY_ADDS if any(k in x for x in self.lines)), None)

    @property
    def multiplications(self) -> list[str]:
        kind = self.kind
        return [line for line in self.lines if kind and kind in line]

    @property
    def multiply_adds(self) -> int:
        first = self.multiplications[0]
        width = 4 if "%zmm" in first else 2 if "%ymm" in first else 1
        return len(self.multiplications) * width * MULTIPLY_ADDS[str(self.kind)]

    @property
    def vector_spills(self) -> list[str]:
        return list(filter(VECTOR.search, self.spills))

    @property
    def spills(self) -> list[str]:
        return [x for x in self.lines if STACK.search(x) or self.has_frame_pointer and "(%rbp" in x]


def loops_in(assembly: str) -> Iterator[Loop]:
    """The straight stretches that end with a branch to their own start, and multiply."""
    function, label, has_frame_pointer = "", "", False
    lines: list[str] = []
    for line in (" ".join(each.split()) for each in assembly.splitlines()):
        if line.endswith(":"):
            label, lines = line[:-1], []
            if not label.startswith("."):
                function, has_frame_pointer = label, False
        elif line and not line.startswith((".", "#", "//")):
            lines.append(line)
            has_frame_pointer |= line == "movq %rsp, %rbp"
            branch = BRANCH.match(line)
            loop = Loop(function, lines.copy(), has_frame_pointer)
            if (
                branch
                and branch[1] == label
                and OF_PRODUCTS.match(function)
                and loop.multiplications
            ):
                yield loop


def compile_for(name: str, builds: list[Path]) -> list[Loop] | None:
    """None if every build is for another architecture, in which the file defines nothing."""
    for build in builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            if entry["file"].endswith(f"kernels/cpu/{name}"):
                words = shlex.split(entry["command"])
                words[words.index("-c")], words[words.index("-o") + 1] = "-S", "-"
                assembly = subprocess.check_output(words, cwd=build, text=True)
                if ".global" in assembly or ".globl" in assembly:
                    return list(loops_in(assembly))
    return None


def analyse(lines: list[str], core: str) -> dict[str, float]:
    triple = "aarch64" if core.startswith("neoverse") else "x86_64"
    command = [MCA, f"-mtriple={triple}", f"-mcpu={core}", f"-iterations={ITERATIONS}", "-json"]
    text = "\n".join(lines).replace("0xffffffffffffff80", "0x80")  # as gcc spells that byte
    found = json.loads(subprocess.check_output(command, input=text, text=True))
    summary: dict[str, float] = found["CodeRegions"][0]["SummaryView"]
    return summary


def prediction(loop: Loop, cycles: float, least_cycles: float, where: str) -> str:
    return f"{loop.multiply_adds / cycles:,.0f} ({least_cycles / cycles:.0%}) {where}"


def simulate(loop: Loop, core: str) -> str:
    """The peak is the rate at which the core could start the multiplications alone."""
    cycles = analyse(loop.lines, core)["TotalCycles"] / ITERATIONS
    least = analyse(loop.multiplications, core)["BlockRThroughput"]
    return prediction(loop, cycles, least, f"on {core}")


def count_amx(loop: Loop) -> str:
    everything = sum(AMX_CYCLES.get(line.split()[0], 0) for line in loop.lines)
    least = len(loop.multiplications) * AMX_CYCLES[str(loop.kind)]
    return prediction(loop, max(least, everything - least), least, "by counting")


def row(name: str, loops: list[Loop]) -> list[str]:
    main = max(
        (loop for loop in loops if loop.function.startswith(MAIN_FUNCTIONS)),
        key=lambda loop: (len(loop.multiplications), -len(loop.lines)),
    )
    counts = [
        len(loops),
        sum(bool(loop.vector_spills) for loop in loops),
        sum(loop.spills != loop.vector_spills for loop in loops),
        len(main.multiplications),
        sum(bool(LOAD.match(line)) for line in main.lines),
    ]
    predictions = (
        [count_amx(main)]
        if main.kind in AMX_CYCLES
        else [simulate(main, core) for core in CORES.get(name, [])]
    )
    return [f"`{name}`", *map(str, counts), ", ".join(predictions)]


def main() -> None:
    builds, names = list(map(Path, sys.argv[1:])), [*CORES, *TIMED]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        compiled = threads.map(lambda name: compile_for(name, builds), names)
        found = {
            name: loops for name, loops in zip(names, compiled, strict=True) if loops is not None
        }

    faults = [f"{name}: no inner loop was found" for name, loops in found.items() if not loops]
    for name, loops in found.items():
        faults += [
            f"{name}: {x.function} spills: {x.vector_spills[0]}" for x in loops if x.vector_spills
        ]
    print(markdown.table(HEADER, [row(name, loops) for name, loops in found.items() if loops]))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
