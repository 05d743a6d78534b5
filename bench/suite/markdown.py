"""Figures as the documentation has them."""

import re
import statistics
from collections.abc import Iterable

MIB = 1 << 20
TIMES = "\N{MULTIPLICATION SIGN}"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def rate(rates: list[float]) -> str:
    median = statistics.median(rates)
    return f"{median:,.{1 if median < 1000 else 0}f}"


def ratio(ratios: list[float]) -> str:
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    return f"{statistics.median(ratios):.2f}{spread}"


def mebibytes(size_bytes: float) -> str:
    return f"{size_bytes / MIB:.0f} MiB"


def first_cell(of_table: str) -> str:
    return of_table.split("|")[1].strip()


def find_tables(text: str, start: str) -> list[re.Match[str]]:
    """The tables whose headers start so."""
    return list(re.finditer(rf"^\| {re.escape(start)}.*\n\|---.*(\n\|.*)*", text, re.MULTILINE))


def replace_table(text: str, start: str, new_table: str) -> str:
    """It takes the place of the first whose header starts so."""
    found = find_tables(text, start)
    if not found:
        raise LookupError(f'there is no table that starts with "{start}"')
    return text[: found[0].start()] + new_table + text[found[0].end() :]
