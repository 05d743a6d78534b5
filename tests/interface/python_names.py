"""The public names of the Python package, without annotations.

They are read from its source, so they depend on neither the interpreter nor what is installed.
"""

import ast
import copy
from collections.abc import Iterator
from pathlib import Path

Facts = Iterator[tuple[str, str]]


def is_public(name: str) -> bool:
    return not name.startswith("_")


def targets(statement: ast.AST) -> list[str]:
    """What it assigns to, such as "x" or "self.x"."""
    if isinstance(statement, ast.AnnAssign):
        return [ast.unparse(statement.target)]
    if isinstance(statement, ast.Assign):
        return [name for target in statement.targets for name in ast.unparse(target).split(", ")]
    return []


def function_facts(path: str, function: ast.FunctionDef) -> Facts:
    """An optional keyword has a line of its own, so that a new one is an addition."""
    arguments = copy.deepcopy(function.args)
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None

    keywords = list(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))
    arguments.kwonlyargs = [keyword for keyword, default in keywords if not default]
    arguments.kw_defaults = [None] * len(arguments.kwonlyargs)
    for keyword, default in keywords:
        if default:
            yield f"{path.removesuffix('()')}({keyword.arg}=)", ast.unparse(default)

    marks = [ast.unparse(mark).removeprefix("cached_") for mark in function.decorator_list]
    if "overload" not in marks:
        yield path, " ".join([*marks, f"({ast.unparse(arguments)})"])


class Module:
    def __init__(self, root: Path, name: str) -> None:
        stem = root.joinpath(*name.split("."))
        choices = [stem / "__init__.py", stem.with_suffix(".py"), stem.with_suffix(".pyi")]
        self.root = root
        self.body = ast.parse(next(filter(Path.exists, choices)).read_text()).body

    def find(self, name: str) -> "tuple[Module, ast.stmt] | None":
        """Its definition, if that is in the package."""
        for statement in reversed(self.body):
            if getattr(statement, "name", None) == name or name in targets(statement):
                return self, statement
            if isinstance(statement, ast.ImportFrom) and (statement.module or "")[:5] == "leat.":
                for alias in statement.names:
                    if (alias.asname or alias.name) == name:
                        return Module(self.root, statement.module or "").find(alias.name)
        return None

    def exported(self) -> list[str]:
        found = self.find("__all__")
        assert found and isinstance(found[1], ast.Assign), "a public module needs an __all__"
        return list(ast.literal_eval(found[1].value))

    def find_private_base(self, name: str) -> "tuple[Module, ast.stmt] | None":
        """One of the package's that no public module exports."""
        modules = (Module(self.root, public) for public in public_modules(self.root))
        return None if any(name in module.exported() for module in modules) else self.find(name)

    def facts(self, path: str, name: str) -> Facts:
        found = self.find(name)
        assert found, f"{path} is not defined"
        module, definition = found
        if isinstance(definition, ast.FunctionDef):
            yield from function_facts(path, definition)
        elif isinstance(definition, ast.ClassDef):
            names = map(ast.unparse, definition.bases)
            bases = [base for base in names if not module.find_private_base(base)]
            yield from module.member_facts(path, definition)
            yield path, f"class({', '.join(bases)})"
        else:
            yield path, "a value"

    def member_facts(self, path: str, definition: ast.ClassDef) -> Facts:
        """Those of a private base come first, for the class's own to replace."""
        for base in map(ast.unparse, definition.bases):
            found = self.find_private_base(base)
            if found and isinstance(found[1], ast.ClassDef):
                yield from found[0].member_facts(path, found[1])

        for node in ast.walk(definition):
            for target in targets(node):
                owner, _, name = target.partition(".")
                if owner == "self" and name.isidentifier() and is_public(name):
                    yield f"{path}.{name}", "an attribute"

        if any("dataclass" in ast.unparse(mark) for mark in definition.decorator_list):
            fields = [member for member in definition.body if isinstance(member, ast.AnnAssign)]
            required = [ast.unparse(field.target) for field in fields if field.value is None]
            yield f"{path}()", f"({', '.join(['self', *required])})"

        for member in definition.body:
            if isinstance(member, ast.FunctionDef) and member.name == "__init__":
                yield from function_facts(f"{path}()", member)
            elif isinstance(member, ast.FunctionDef) and is_public(member.name):
                yield from function_facts(f"{path}.{member.name}", member)
            for name in filter(is_public, targets(member)):
                value = ast.unparse(member.value) if isinstance(member, ast.Assign) else None
                yield f"{path}.{name}", f"a constant = {value}" if value else "an attribute"


def public_modules(root: Path) -> Iterator[str]:
    for file in root.glob("leat/**/*.py"):
        parts = file.relative_to(root).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        if not any(part.startswith("_") for part in parts):
            yield ".".join(parts)


def describe(root: Path) -> dict[str, str]:
    """`root` holds the folder leat."""
    programs = (file.parent.relative_to(root).parts for file in root.glob("leat/**/__main__.py"))
    found = {f"python -m {'.'.join(parts)}": "a command" for parts in programs}
    for public in public_modules(root):
        module = Module(root, public)
        for name in module.exported():
            found.update(module.facts(f"python {public}.{name}", name))
    return found
