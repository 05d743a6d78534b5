"""The speeds on one class of CPU, and their table in full detail."""

import statistics
from dataclasses import dataclass

import leat
from suite import files, isa, machine, markdown
from suite.markdown import rate, ratio
from suite.parts import BATCH_PARTS, DEFAULT, PARTS
from suite.race import Race, Result
from suite.rivals import RIVALS
from suite.tuning import BestSettings

FIRST_CELL_START = "Records a second on "
PRECISIONS = ["f32", "int16", "bf16", "int8"]


def title_of(result: Result) -> str:
    return result.title if result.variant == DEFAULT else f"{result.variant} {result.title}"


def median_ratio(result: Result) -> float:
    return statistics.median(result.ratios(result.better_rival.rates))


def is_in_mean(result: Result) -> bool:
    """The geometric mean is of float32 in batches."""
    return result.part in BATCH_PARTS and result.variant == DEFAULT


def rival_rates(result: Result) -> list[str]:
    return [
        rate(rival.rates) + ("" if rival.precision == "f32" else f" in {rival.precision}")
        for rival in result.rivals
    ]


def against_baseline(result: Result) -> str:
    if not result.baseline:
        return ""
    variant, rates = result.baseline
    return f"{ratio(result.ratios(rates))}, {variant}"


def shares_of_peak(result: Result, rates: list[list[float]]) -> str:
    peak = result.peak_rate
    return ", ".join(f"{statistics.median(each) / peak:.0%}" for each in rates) if peak else ""


@dataclass(frozen=True)
class SpeedTable:
    cpu_class: str
    cpu_name: str
    cores: int
    is_fair: bool  # false if the rivals have instructions that Leat is denied

    @classmethod
    def of_this_machine(cls) -> "SpeedTable":
        """It caps the rivals as Leat is capped, so call it before either is imported."""
        cores = leat.load(files.DIGITS).threads
        return cls(isa.cpu_class(), machine.cpu_identity(), cores, is_fair=isa.cap_rivals())

    @property
    def cpu(self) -> str:
        return f"{self.cpu_class}: {self.cpu_name}"

    def race(self, names: list[str], rounds: int, retune: bool = False) -> list[Result]:
        """Times those names that are parts, and prints each row as it comes."""
        cpu = f"{self.cpu}; {self.cores} cores{'' if self.is_fair else '; rivals not capped'}"
        best = BestSettings(files.cache_folder() / "rival-settings.json", cpu, retune)
        race = Race(self.cores, rounds, best)

        results = []
        for name in filter(PARTS.__contains__, names):
            for result in race.run(name, PARTS[name]):
                print(*filter(None, self.row(result)), sep="; ", flush=True)
                results.append(result)
        return results

    def header(self) -> list[str]:
        label = "" if self.is_fair else ", which could not be capped"
        return [
            FIRST_CELL_START + self.cpu,
            f"Leat, on {self.cores} core{'s' * (self.cores > 1)}",
            *(f"{rival.name} {rival.version}{label}" for rival in RIVALS),
            "Against the better rival",
            "Against Leat itself",
            "Of the peak",
            "Better rival's setting",
        ]

    def row(self, result: Result) -> list[str]:
        cells = [title_of(result), rate(result.rates), *rival_rates(result)]
        if not self.is_fair:
            return [
                *cells,
                "",
                against_baseline(result),
                shares_of_peak(result, [result.rates]),
                "",
            ]

        rival = result.better_rival
        return [
            *cells,
            ratio(result.ratios(rival.rates)),
            against_baseline(result),
            shares_of_peak(result, [result.rates, rival.rates]),
            rival.setting,
        ]

    def summary(self, results: list[Result]) -> list[list[str]]:
        """Of the float32 rows that are in batches."""
        if not self.is_fair or len(results) < 2:
            return []

        least, these = min(results, key=median_ratio), f"these {len(results)}"
        figures = {
            f"**Geometric mean of {these}**": statistics.geometric_mean(map(median_ratio, results)),
            f"**Least of {these}**: {least.title}": median_ratio(least),
        }
        return [
            [title, *[""] * (1 + len(RIVALS)), f"**{figure:.2f}**", "", "", ""]
            for title, figure in figures.items()
        ]

    def render(self, results: list[Result]) -> str:
        """The defaults come first, and then each lower precision."""
        batches = list(filter(is_in_mean, results))
        others = sorted(
            (each for each in results if each not in batches),
            key=lambda each: PRECISIONS.index(each.variant.precision),
        )
        rows = [*map(self.row, batches), *self.summary(batches), *map(self.row, others)]
        return markdown.table(self.header(), rows)
