"""What the public headers declare. Types are read from their text; numbers come from a compiler."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Its size is passed beside it. Any other struct that may grow starts with its own.
SIZED_APART = {"leat_op"}

# No program depends on what these expand to.
FREE_MACROS = {"LEAT_VERSION", "LEAT_API", "LEAT_PRINTF"}

NOISE = re.compile(
    r"LEAT_API|__attribute__\(\(.*?\)\)\)|LEAT_PRINTF\(.*?\)|__extension__|"
    r'extern "C" \{|^\}$(?=\n#endif)|^#.*',
    re.MULTILINE,
)
DECLARATOR = re.compile(r"(.*?)(\**) ?(\w+)((?:\[\w*\])*)")
CALLABLE = re.compile(r"(.*?)(?:\(\*(\w+)\)|(\w+))\((.*)\)")
COMPOUND = re.compile(r"(?:typedef )?(struct|enum) ?(\w*) ?\{(.*)\} ?\w*")

# A name; what is recorded of it, with %lld for a number; and that number in C.
Fact = tuple[str, str, str]


def statements(text: str) -> Iterator[str]:
    """Each on one line, and a function without its body."""
    depth, start = 0, 0
    for mark in re.finditer("[{};]", text):
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        statement = " ".join(text[start : mark.start()].split())
        if depth == 0 and (mark[0] == ";" or statement.startswith("static inline")):
            yield statement.split(" {")[0] if mark[0] == "}" else statement
            start = mark.end()


def variables(declaration: str) -> Iterator[tuple[str, str]]:
    """The name and type of each in `const char *name, *value`."""
    base = ""
    for part in declaration.split(","):
        match = DECLARATOR.fullmatch(part.strip())
        assert match, f"cannot read the declaration {declaration!r}"
        base = base or match[1].strip()
        yield match[3], f"{base} {match[2]}".strip() + match[4]


def signature(declaration: str) -> tuple[str, str]:
    """The name and type of a function, or of a pointer to one. Parameters' names are left out."""
    match = CALLABLE.fullmatch(declaration.replace("( ", "("))
    assert match, f"cannot read the declaration {declaration!r}"
    types = [
        part if part in ("void", "...") else next(variables(part))[1]
        for part in match[4].split(", ")
    ]
    return match[2] or match[3], f"{match[1].strip()} {'(*)' * bool(match[2])}({', '.join(types)})"


def struct_facts(struct: str, body: str) -> Iterator[Fact]:
    declarations = [part.strip() for part in re.sub(r"union \{|\} ?;", "", body).split(";")[:-1]]
    may_grow = declarations[0] == "size_t size" or struct in SIZED_APART
    tagged = f"struct {struct}"
    yield tagged, "%lld bytes" + ", may grow" * may_grow, f"sizeof({tagged})"
    for declaration in declarations:
        for name, kind in (
            [signature(declaration)] if "(" in declaration else variables(declaration)
        ):
            yield f"{tagged}.{name}", f"{kind} at %lld", f"offsetof({tagged}, {name})"


def statement_facts(statement: str) -> Iterator[Fact]:
    compound = COMPOUND.fullmatch(statement)
    if compound and compound[1] == "struct":
        yield from struct_facts(compound[2], compound[3])
    elif compound:
        for name in re.findall(r"(?:^|,) ?(\w+)", compound[3]):
            yield f"constant {name}", f"%lld in {compound[2]}" if compound[2] else "%lld", name
    elif "(" in statement:
        name, kind = signature(statement.removeprefix("typedef "))
        yield f"{'type' if statement.startswith('typedef') else 'function'} {name}", kind, "0"
    else:
        name, kind = next(variables(statement.removeprefix("typedef ")))
        yield f"type {name}", kind, "0"


def header_facts(header: Path) -> Iterator[Fact]:
    text = re.sub(r"/\*.*?\*/|\\\n", "", header.read_text(), flags=re.DOTALL)
    yield f"header {header.name}", "exists", "0"
    for name, definition in re.findall(r"^#define (\w+)\b(.+)", text, re.MULTILINE):
        if name not in FREE_MACROS:
            yield f"macro {name}", " ".join(definition.split()).replace("%", "%%"), "0"
    for statement in statements(NOISE.sub("", text)):
        yield from statement_facts(statement)


def describe(include_folder: Path) -> dict[str, str]:
    facts = [fact for path in include_folder.glob("leat/*.h") for fact in header_facts(path)]
    calls = [f'printf("{text}\\n", (long long){number});' for _, text, number in facts]
    includes = [f"#include <{name}.h>" for name in ("leat/leat", "leat/arrow", "stdio")]
    source = [*includes, "int main(void) {", *calls, "}"]

    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "describe")
        compiler = [os.environ.get("CC", "cc"), "-w", f"-I{include_folder}", "-x", "c", "-"]
        subprocess.run([*compiler, "-o", program], input="\n".join(source), text=True, check=True)
        lines = subprocess.check_output(program, text=True).splitlines()
    return {f"c {fact[0]}": line for fact, line in zip(facts, lines, strict=True)}
