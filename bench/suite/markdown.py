"""Figures as the documentation has them."""

import statistics
from collections.abc import Iterable


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def rate(rates: list[float]) -> str:
    median = statistics.median(rates)
    return f"{median:,.{1 if median < 1000 else 0}f}"


def ratio(ratios: list[float]) -> str:
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    return f"{statistics.median(ratios):.2f}{spread}"
