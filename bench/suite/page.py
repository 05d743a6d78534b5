"""What `./dev bench models --write` puts in docs/: a short table for each CPU, and a chart."""

import statistics
from pathlib import Path

from suite import loading, markdown, picture
from suite.markdown import TIMES
from suite.parts import DEFAULT
from suite.race import Result
from suite.rivals import RIVALS
from suite.speed_table import (
    FIRST_CELL_START,
    PRECISIONS,
    SpeedTable,
    is_in_mean,
    median_ratio,
    rival_rates,
)

PAGE, CHART = "performance.md", "performance.svg"


def machine_of(table: SpeedTable) -> str:
    return f"{table.cpu}, {table.cores} core{'s' * (table.cores > 1)}"


def speeds(table: SpeedTable, results: list[Result]) -> str:
    """A row for each model, and a column for each precision that was timed."""
    cells = {
        (each.title, each.variant.precision): (
            f"{markdown.rate(each.rates)} ({median_ratio(each):.2f}{TIMES})"
        )
        for each in results
    }
    precisions = sorted({precision for _, precision in cells}, key=PRECISIONS.index)

    def row(result: Result) -> list[str]:
        ours = [cells.get((result.title, precision), "") for precision in precisions]
        return [result.title, *rival_rates(result), *ours]

    batches = list(filter(is_in_mean, results))
    others = [each for each in results if each.variant == DEFAULT and not is_in_mean(each)]
    mean = [
        f"**Geometric mean of these {len(batches)}**",
        *[""] * len(RIVALS),
        f"**{statistics.geometric_mean(map(median_ratio, batches)):.2f}{TIMES}**",
        *[""] * len(precisions[1:]),
    ]
    header = [
        FIRST_CELL_START + machine_of(table),
        *(f"{rival.name} {rival.version}" for rival in RIVALS),
        "Leat",
        *(f"`{precision}`" for precision in precisions[1:]),
    ]
    return markdown.table(header, [*map(row, batches), mean, *map(row, others)])


def chart(table: SpeedTable, results: list[Result]) -> str:
    """Of the rows in float32 that had more than one round."""
    shown = [each for each in results if each.peak_rate and len(each.rates) > 1]
    return picture.of_ratios(
        {each.title: median_ratio(each) for each in shown},
        "Leat's speed in float32, against the faster of ONNX Runtime and OpenVINO",
        machine_of(table),
        "the faster rival",
    )


def with_speeds(text: str, table: str) -> str:
    """In place of the same machine's table; or else after the last one, or after the chart."""
    start = f"{markdown.first_cell(table)} |"
    if markdown.find_tables(text, start):
        return markdown.replace_table(text, start, table)

    others = markdown.find_tables(text, FIRST_CELL_START)
    link = f"]({CHART})"
    if not others and link not in text:
        raise LookupError(f'there is no table that starts with "{FIRST_CELL_START}", nor {CHART}')
    end = others[-1].end() if others else text.index(link) + len(link)
    return f"{text[:end]}\n\n{table}{text[end:]}"


def write(docs: Path, table: SpeedTable, results: list[Result], load_times: str) -> None:
    """Other machines keep their speeds. The chart and the load times become this machine's."""
    text = with_speeds((docs / PAGE).read_text(), speeds(table, results))
    (docs / PAGE).write_text(markdown.replace_table(text, loading.FIRST_CELL_START, load_times))
    (docs / CHART).write_text(chart(table, results))
