"""Has optimum generate text on Leat and on ONNX Runtime, compares the texts, and times both."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from suite import files, generator, machine, markdown, timing

PACKAGES = ["optimum-onnx", "onnxruntime"]
SENTENCE = (
    "The water runs along the channel and turns the wheel. "
    "Then the miller opens the door, and carries the flour to the market."
)
BATCH_SIZES = (1, 8)
REST_SECONDS = 0.2  # for the threads of the last turn's engine to stop spinning


@dataclass(frozen=True)
class Task:
    title: str
    repository: str
    kind: str  # its class in optimum
    export: str  # its task for the exporter
    prefix: str = ""

    @property
    def hears(self) -> bool:
        return "Speech" in self.kind


CAUSAL = ("ORTModelForCausalLM", "text-generation-with-past")
TASKS = {
    "distilgpt2": Task("DistilGPT-2", "distilbert/distilgpt2", *CAUSAL),
    "t5": Task(
        "T5-small",
        "google-t5/t5-small",
        "ORTModelForSeq2SeqLM",
        "text2text-generation-with-past",
        "translate English to German: ",
    ),
    "whisper": Task(
        "Whisper-tiny",
        "openai/whisper-tiny",
        "ORTModelForSpeechSeq2Seq",
        "automatic-speech-recognition-with-past",
    ),
    "smollm2": Task("SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct", *CAUSAL),
}


def exported(python: Path, name: str) -> Path:
    """Of an encoder-decoder's files, the decoder is kept in its merged form alone."""
    folder, task = files.cache_folder() / "models" / "optimum" / name, TASKS[name]
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        command = ["export", "onnx", "--model", task.repository, "--task", task.export]
        subprocess.run([python.with_name("optimum-cli"), *command, draft], check=True)
        for unmerged in ("decoder_model.onnx", "decoder_with_past_model.onnx"):
            (draft / unmerged).unlink(missing_ok=True)
        draft.replace(folder)
    return folder


class Engine:
    """A process that has loaded the model."""

    def __init__(self, setting: str, process: subprocess.Popen[str]) -> None:
        self.setting, self._process = setting, process
        self.texts: list[str] = []

    def generate(self) -> float:
        """Gives the seconds that it took."""
        assert self._process.stdin and self._process.stdout
        time.sleep(REST_SECONDS)
        print(file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline() or sys.exit(f"{self.setting} fails"))
        self.texts = answer["texts"]
        return float(answer["seconds"])


@contextmanager
def started(command: list[str | Path], threads: int, binds: bool) -> Iterator[Engine]:
    flags = ["--threads", str(threads), *(["--io-binding"] if binds else [])]
    quiet, pipe = os.environ | {"TRANSFORMERS_VERBOSITY": "error"}, subprocess.PIPE
    with subprocess.Popen(
        [*command, *flags], stdin=pipe, stdout=pipe, text=True, env=quiet
    ) as process:
        engine = Engine(f"{threads} threads{', I/O binding' * binds}", process)
        engine.generate()
        yield engine


def contest(command: list[str | Path], round_count: int) -> tuple[list[str], list[str], bool]:
    """The cells of a row, a text, and whether all engines gave the same. Leat keeps optimum's
    default, while ONNX Runtime gets its best setting."""
    cores = len(os.sched_getaffinity(0))
    settings = product(sorted({1, cores}), [False, True]) if round_count else [(cores, False)]
    with ExitStack() as stack:
        ours, bound = (
            stack.enter_context(started([*command, "--leat"], cores, binds))
            for binds in (False, True)
        )
        rivals = [stack.enter_context(started(command, *setting)) for setting in settings]
        is_same = ours.texts == bound.texts == rivals[0].texts
        if not round_count:
            return [], ours.texts, is_same

        rival = min(rivals, key=lambda each: min(each.generate(), each.generate()))
        own, theirs = timing.take_turns([ours.generate, rival.generate], round_count)

    times = [f"{1000 * statistics.median(each):,.0f} ms" for each in (own, theirs)]
    return [*times, markdown.ratio(timing.ratios(theirs, own)), rival.setting], ours.texts, is_same


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench generation", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(TASKS)}")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each engine (default 7)")
    parser.add_argument("--check-only", action="store_true", help="time nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(TASKS):
        parser.error(f"there is no model {unknown.pop()!r}; expected one of {', '.join(TASKS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    python = files.environment("optenv", PACKAGES)
    run = partial(contest, round_count=0 if arguments.check_only else arguments.rounds)
    rows, differing = [], []
    with tempfile.NamedTemporaryFile(suffix=".wav") as speech:
        subprocess.run(["espeak-ng", "-s", "140", "-w", speech.name, SENTENCE], check=True)
        for name, batch in product(arguments.names or TASKS, BATCH_SIZES):
            task = TASKS[name]
            source = ["--speech", speech.name] if task.hears else ["--prefix", task.prefix]
            command: list[str | Path] = [
                python,
                generator.__file__,
                task.kind,
                exported(python, name),
            ]
            cells, texts, is_same = run([*command, "--batch", str(batch), *source])
            rows.append([task.title, str(batch), "the same" if is_same else "DIFFERENT", *cells])
            differing += [] if is_same else [task.title]
            print(*rows[-1], repr(texts[0]), sep="; ", flush=True)

    header = ["Model", "Batch", "Text", "Leat", "ONNX Runtime", "Ratio", "Its best setting"]
    print(f"\n{machine.cpu_name()}\n\n{markdown.table(header[: len(rows[0])], rows)}")
    if differing:
        sys.exit(f"the engines generate different texts from {', '.join(differing)}")


if __name__ == "__main__":
    main()
