"""The command line of `python -m leat.text`."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from leat import _options
from leat._errors import Error

_T = TypeVar("_T")

WRONG_USAGE = 2

_FILES = """\
MODEL is a name on the Hugging Face hub, or a folder. An INPUT has a text on each line,
or is a .jsonl, .csv, .tsv or .parquet file; it may be compressed, a folder, a glob, or -
for standard input. OUTPUT is a .npy, .npz, .safetensors, .jsonl, .csv or .tsv file, or -.
"""

_EMBED_EXAMPLES = """\
For example:
  %(prog)s Xenova/all-MiniLM-L6-v2 corpus.txt -o vectors.npy
  %(prog)s my-model posts.parquet --column body --keep id -o out.jsonl
"""

_RERANK_EXAMPLES = """\
For example:
  %(prog)s my-reranker pairs.csv --keep id -o scores.csv
  %(prog)s my-reranker passages.txt --query "what is a leat" -o scores.npy
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # With prefixes allowed, each new flag could break a script.
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(WRONG_USAGE, f"leat: {message} (see `{self.prog} --help`)\n")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Exits after --help, or wrong usage."""
    parser = _Parser(
        prog="python -m leat.text",
        description="Embeds or reranks files of text, on every core of a machine.",
        epilog="Exit status: 0 done, 1 failed, 2 wrong usage, 3 finished with failed records.",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    embed = _add_command(commands, "embed", "write a vector for each text", _EMBED_EXAMPLES)
    embed("--pool", choices=["mean", "first"], help="how the tokens' vectors become one")
    embed("--normalize", action=argparse.BooleanOptionalAction, help="to an L2 norm of 1")

    rerank = _add_command(commands, "rerank", "score each text for its query", _RERANK_EXAMPLES)
    rerank("--sigmoid", action=argparse.BooleanOptionalAction, help="scores from 0 to 1, or logits")
    queries = commands.choices["rerank"].add_mutually_exclusive_group().add_argument
    queries("--query", metavar="TEXT", help="the query of all texts")
    queries("--query-column", metavar="NAME", help="the column of queries (default: query)")

    if not words or words[0] not in commands.choices:
        return parser.parse_args(words)
    command: _Parser = commands.choices[words[0]]
    return command.parse_intermixed_args(words[1:], argparse.Namespace(command=words[0]))


def _add_command(commands: Any, name: str, summary: str, examples: str) -> Callable[..., object]:
    """Gives what adds to its flags for the model's settings."""
    parser = commands.add_parser(
        name,
        help=summary,
        usage=f"python -m leat.text {name} MODEL INPUT... -o OUTPUT [FLAG]...",
        description=f"{summary.capitalize()}, in order.\n{_FILES}",
        epilog=examples,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help=argparse.SUPPRESS)
    add("inputs", metavar="INPUT", nargs="+", help=argparse.SUPPRESS)
    add("-o", "--output", required=True, help="the file to write")
    add("--column", metavar="NAME", help="the column of texts (default: text)")

    add = parser.add_argument_group("as for `leat run`").add_argument
    add("--keep", metavar="COLUMNS", type=_names, action="extend", help="to copy, such as id,url")
    add("--keep-going", action="store_true", help="go on past bad records, and list them")
    add("--max-failures", metavar="N", type=_count, help="go on past N bad records, but no more")
    add("--shard", metavar="I/N", type=_shard, help="take only share I of N, counted from 0")
    add("--restart", action="store_true", help="discard the checkpoint, and start again")
    add("--resume", action="store_true", help="refuse a pipe, which could not be resumed")
    add("--checkpoint-seconds", metavar="S", type=_seconds, help="time between checkpoints")
    add("--timeout", metavar="S", type=_seconds, help="stop after S seconds, with a checkpoint")
    add("--manifest", metavar="FILE", help="write what was run, and the counts, as JSON")
    add("--quiet", action="store_true", help="print only failures")
    add("--threads", metavar="N", type=_count, help="workers (default: one for each usable CPU)")
    add("--memory", metavar="SIZE", type=_size, help="a budget for weights and runs, such as 2G")
    precisions = ["f32", "int16", "bf16", "int8"]
    add("--precision", choices=precisions, default="f32", help="of the products")

    add_setting: Callable[..., object] = parser.add_argument_group(
        "in place of what MODEL has"
    ).add_argument
    add_setting("--onnx", metavar="FILE", help="one of its files, a path, or another MODEL")
    add_setting("--revision", help="a branch, tag or commit on the hub")
    add_setting("--max-length", metavar="N", type=_count, help="tokens to cut a record down to")
    add_setting("--prompt", metavar="TEXT", help='to put before each record, such as "query: "')
    return add_setting


def _expecting(expected: str) -> Callable[[Callable[[str], _T]], Callable[[str], _T]]:
    """Has a reader of values say what it expected."""

    def decorate(read: Callable[[str], _T]) -> Callable[[str], _T]:
        def read_or_refuse(word: str) -> _T:
            try:
                return read(word)
            except (ValueError, Error):
                raise argparse.ArgumentTypeError(f"{word!r} is not {expected}") from None

        return read_or_refuse

    return decorate


def _names(word: str) -> list[str]:
    return word.split(",")


@_expecting("a whole number from 1")
def _count(word: str) -> int:
    return _options.optional_count(int(word), "it")


@_expecting("a positive number of seconds")
def _seconds(word: str) -> float:
    return _options.timeout_seconds(float(word))


@_expecting("a size such as 1.5G")
def _size(word: str) -> int:
    return _options.memory_bytes(word)


@_expecting("I/N, with I from 0 to N - 1")
def _shard(word: str) -> tuple[int, int]:
    index, count = map(int, word.split("/"))
    return _options.shard_numbers((index, count))
