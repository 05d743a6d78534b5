"""From a file of prose to vectors: speed and memory beside sentence-transformers and fastembed."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import leat
import leat.text
from suite import files, machine, markdown, text_rivals
from suite.processes import Contestant, figures, least_cosine, paragraphs, ratios, take_turns

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_COPY = "Xenova/all-MiniLM-L6-v2"

LEAST_COSINE = 0.9999
WARM_UP_RECORDS = 8


def fastembed_folder(folder: Path, max_length: int) -> Path:
    """Leat's ONNX file, with the length that the others have."""
    folder.mkdir()
    shutil.copyfile(files.published(ONNX_COPY), folder / "model.onnx")
    for name in ("config.json", "tokenizer.json", "special_tokens_map.json"):
        shutil.copyfile(files.published(MODEL, name), folder / name)
    config = json.loads(files.published(MODEL, "tokenizer_config.json").read_bytes())
    config["model_max_length"] = max_length
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def ours(name: str, *flags: str) -> Contestant:
    command = ["-m", "leat", "embed", MODEL, "--onnx", ONNX_COPY, "{input}", "-o", "{output}"]
    return Contestant(name, [sys.executable, *command, *flags])


def library(python: Path, name: str, model: str) -> Contestant:
    return Contestant(name, [python, text_rivals.__file__, name, model, "{input}", "{output}"])


def rivals(python: Path, folder: Path, max_length: int) -> list[Contestant]:
    """Leat has the newest `tokenizers`, and these have the newest that they allow."""
    models = {
        "sentence-transformers": MODEL,
        "fastembed": str(fastembed_folder(folder / "fastembed", max_length)),
    }
    return [library(python, name, model) for name, model in models.items()]


def report(
    title: str, own: Contestant, others: list[Contestant], cosines: dict[str, float], count: int
) -> str:
    header = [title, "Records/s", "Records/s once loaded", "Peak memory", "Least cosine"]
    rows = [[*figures(each, count), f"{cosines[each.name]:.6f}"] for each in [own, *others]]
    return markdown.table(header, [*rows, *([*ratios(own, rival), ""] for rival in others)])


def describe(python: Path, texts: list[str], settings: leat.text.Settings) -> str:
    script = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
    names = [*text_rivals.PACKAGES, "torch", "onnxruntime"]
    versions = subprocess.check_output([python, "-c", script, *names], text=True).split()
    words = [len(text.split()) for text in texts]
    return (
        f"{machine.cpu_name()}, {len(os.sched_getaffinity(0))} CPUs; "
        f"Leat {leat.__version__} ({leat.instruction_set()}), "
        f"{', '.join(map(' '.join, zip(names, versions, strict=True)))}\n"
        f"{len(texts):,} paragraphs ({len(set(texts)):,} distinct) "
        f"of {min(words)} to {max(words)} words, "
        f"{statistics.mean(words):.0f} on average; {MODEL}: {settings}"
    )


def warm_up(everyone: list[Contestant], source: Path, texts: list[str]) -> None:
    source.write_text("".join(f"{text}\n" for text in texts[:WARM_UP_RECORDS]))
    for each in everyone:
        if cause := each.warm_up(source):
            sys.exit(f"{each.name} fails: {cause}")


def contest_under_fastembed(
    python: Path, folder: Path, texts: list[str], length: int, round_count: int
) -> None:
    """The library is the same for both, and only the engine under it differs."""
    source, count = folder / "prose.txt", len(texts)
    model = str(fastembed_folder(folder / "fastembed", length))
    own, rival = (library(python, name, model) for name in ("fastembed-on-leat", "fastembed"))
    warm_up([own, rival], source, texts)
    source.write_text("".join(f"{text}\n" for text in texts))
    take_turns([own, rival], source, round_count)

    cosine = least_cosine(own.output(source), rival.output(source))
    print(f"\n{report('Float32', own, [rival], {own.name: cosine, rival.name: 1.0}, count)}")
    if cosine < LEAST_COSINE:
        sys.exit(f"a cosine is below {LEAST_COSINE}, so they do not compute the same")


def contest(python: Path, folder: Path, texts: list[str], length: int, round_count: int) -> None:
    source, count = folder / "prose.txt", len(texts)
    exact, quantised = ours("Leat"), ours("Leat, int8", "--precision", "int8")
    others = rivals(python, folder, length)
    warm_up([exact, *others], source, texts)
    quantised_failure = quantised.warm_up(source)

    everyone = [exact, *others] if quantised_failure else [exact, *others, quantised]
    source.write_text("".join(f"{text}\n" for text in texts))
    take_turns(everyone, source, round_count)

    reference = others[0].output(source)
    cosines = {each.name: least_cosine(each.output(source), reference) for each in everyone}
    print(f"\n{report('Float32', exact, others, cosines, count)}\n")
    if quantised_failure:
        print(f"{quantised.name} fails: {quantised_failure}")
    else:
        print(report("Lower precision, for Leat alone", quantised, others, cosines, count))
    if not all(cosines[each.name] >= LEAST_COSINE for each in [exact, *others]):
        sys.exit(f"a cosine is below {LEAST_COSINE}, so they do not all compute the same")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench text", description=__doc__)
    parser.add_argument("--records", type=int, default=4000, help="paragraphs (default 4000)")
    parser.add_argument("--rounds", type=int, default=3, help="processes for each (default 3)")
    parser.add_argument(
        "--stand-in", action="store_true", help="time only fastembed, on Leat and on ONNX Runtime"
    )
    arguments = parser.parse_args()
    if arguments.records < 1 or arguments.rounds < 1:
        parser.error("expected a record and a round at least")

    python = files.torch_python(*text_rivals.PACKAGES)
    settings = leat.text.Embedder(MODEL, onnx=ONNX_COPY).settings
    texts = paragraphs(arguments.records)
    print(describe(python, texts, settings), flush=True)
    run = contest_under_fastembed if arguments.stand_in else contest
    with tempfile.TemporaryDirectory() as folder:
        run(python, Path(folder), texts, settings.max_length, arguments.rounds)


if __name__ == "__main__":
    main()
