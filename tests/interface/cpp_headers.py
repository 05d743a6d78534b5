"""The public names of the C++ headers. They are read by clang-format's indentation."""

import re
from collections.abc import Iterator
from pathlib import Path

DETAIL = re.compile(r"^namespace ((?:leat::)?detail) \{.*?^\} // namespace \1", re.M | re.S)
NOISE = re.compile(r"/\*.*?\*/|\[\[.*?\]\] |\(auto\)|^#[^\n]*", re.S | re.M)
CLASS = re.compile(
    r"^(?:template +)?(class|struct) (\w+)(?: : public detail::(\w+)[^{]*|[^{;]*)\{(.*?)^\};",
    re.M | re.S,
)
NAMESPACE = re.compile(r"^namespace (?!leat )(\w+) \{(.*?)^\} // namespace \1", re.M | re.S)
ARGUMENTS = re.compile(r"<[^<>;{}]*>")


def declared(text: str, indent: str) -> Iterator[str]:
    """Functions, variables and types, but for constructors and operators."""
    for line in re.findall(rf"^{indent}(\w.*)", text, re.MULTILINE):
        head = re.split(r"[({;=]| : ", line)[0]
        if "operator" not in head and not head.startswith(("explicit", "namespace")):
            yield from re.findall(r"(?<=[ &*])\w+(?= ?$|,)", head)


def classes(text: str) -> Iterator[tuple[str, str, list[str]]]:
    """The name of each, that of a base in `detail`, and its public members."""
    for kind, name, base, body in CLASS.findall(text):
        parts = f"{'public' if kind == 'struct' else 'private'}:{body}"
        public = re.findall(r"public:(.*?)(?=private:|protected:|\Z)", parts, re.DOTALL)
        yield name, base, list(declared("".join(public), "    "))


def header_names(header: Path) -> Iterator[str]:
    text, count = NOISE.sub("", header.read_text()), 1
    while count:  # of a template, innermost first
        text, count = ARGUMENTS.subn("", text)
    members = {name: own for name, _, own in classes(text)}

    text = DETAIL.sub("", text)
    for name, base, own in classes(text):
        yield from (f"{name}::{member}" for member in own + members.get(base, []))
    for name, body in NAMESPACE.findall(text):
        yield from (f"{name}::{member}" for member in declared(body, ""))
    yield from declared(NAMESPACE.sub("", text), "")


def describe(include_folder: Path) -> dict[str, str]:
    headers = include_folder.glob("leat/**/*.hpp")
    return {f"c++ leat::{name}": "exists" for path in headers for name in header_names(path)}
