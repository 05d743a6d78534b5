"""One part's rounds, in which Leat's variants and each rival at its best take turns."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from suite import machine, timing
from suite.contests import Contest
from suite.parts import DEFAULT, Part, Variant
from suite.rivals import RIVALS, Rival
from suite.timing import Contender
from suite.tuning import BestSettings

Rates = list[float]  # records a second, in each round


@dataclass(frozen=True)
class RivalResult:
    setting: str
    precision: str
    rates: Rates


@dataclass(frozen=True)
class Result:
    """A row of the table. All of its rates are from the same rounds."""

    part: str
    title: str
    variant: Variant
    rates: Rates
    rivals: list[RivalResult]  # in the order of RIVALS
    baseline: tuple[Variant, Rates] | None  # another of Leat's variants, to compare with
    peak_rate: float | None  # what float32's instruction peak would give, if the row is float32

    @property
    def better_rival(self) -> RivalResult:
        return max(self.rivals, key=lambda rival: statistics.median(rival.rates))

    def ratios(self, others: Rates) -> list[float]:
        return timing.ratios(self.rates, others)


def baseline_of(variant: Variant, variants: list[Variant]) -> Variant | None:
    """A lower precision is compared with the default, and the default with doing without a pass."""
    if variant != DEFAULT:
        return DEFAULT
    return next((each for each in variants if each.disabled_pass), None)


def time_all(contenders: Iterable[Contender], rounds: int) -> dict[Contender, Rates]:
    distinct = list(dict.fromkeys(contenders))
    for each in distinct:
        each.run_all()
    return dict(zip(distinct, timing.time_rounds(distinct, rounds), strict=True))


@dataclass(frozen=True)
class Race:
    cores: int
    rounds: int
    best_settings: BestSettings

    def run(self, name: str, part: Part) -> list[Result]:
        path, variants = part.workload.fetch(), part.variants
        contest = part.contest(part.workload, path, self.cores)
        ours = {variant: contest.ours(variant.load(path)) for variant in variants}
        theirs = self.best_rivals(name, contest, map(part.rival_precision, variants))

        rounds = min(self.rounds, part.most_rounds or self.rounds)
        peak = None if part.workload.is_quantised else self.peak()
        rates = time_all([*(c for each in ours.values() for c in each), *theirs.values()], rounds)
        peak_rate = peak and statistics.mean([peak, self.peak()]) / contest.gflop

        def rival_result(rival: Rival, allowed: str) -> RivalResult:
            precision = rival.precision_within(allowed)
            best = theirs[rival, precision]
            return RivalResult(best.setting, precision, rates[best])

        def result(variant: Variant, way: int) -> Result:
            entry, baseline = ours[variant][way], baseline_of(variant, variants)
            return Result(
                name,
                entry.setting,
                variant,
                rates[entry],
                [rival_result(rival, part.rival_precision(variant)) for rival in RIVALS],
                (baseline, rates[ours[baseline][way]]) if baseline else None,
                peak_rate if variant == DEFAULT else None,
            )

        shown = [variant for variant in variants if not variant.disabled_pass]
        return [result(variant, way) for variant in shown for way in range(len(ours[variant]))]

    def best_rivals(
        self, name: str, contest: Contest, allowed: Iterable[str]
    ) -> dict[tuple[Rival, str], Contender]:
        """Each rival, at each precision that it has among those allowed."""
        entrants = [(rival, rival.precision_within(each)) for each in allowed for rival in RIVALS]
        return {
            (rival, precision): self.best_settings.choose(
                f"{rival.name} {rival.version}; {name}; {precision}",
                contest.theirs(rival, precision),
            )
            for rival, precision in dict.fromkeys(entrants)
        }

    def peak(self) -> float:
        """It takes a second, which is too long for every round."""
        timing.await_rest()
        return machine.instruction_peak(self.cores)
