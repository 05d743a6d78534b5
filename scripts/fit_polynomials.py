"""Prints the coefficients in kernels/cpu/functions.h, each set with its largest weighted error."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Function = Callable[[float], float]
Array = NDArray[np.float64]

POINTS = 2000
ROUNDS = 300


def minimax(basis: Array, target: Array) -> Array:
    """Lawson's iteration: least squares, with more weight each round where the error is large."""
    emphasis = np.ones(len(target))
    for _ in range(ROUNDS):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        emphasis *= np.abs(basis @ solution - target)
        emphasis /= emphasis.sum()
    return np.asarray(solution, np.float64)


def fit(name: str, terms: int, span: tuple[float, float], f: Function, weight: Function) -> None:
    """Rounds to float32 one term at a time, so that the later ones make up for the earlier."""
    low, high = span
    xs = low + (high - low) * (1 - np.cos(np.pi * (np.arange(POINTS) + 0.5) / POINTS)) / 2
    weights = np.array([weight(x) for x in xs])
    basis = np.vander(xs, terms, increasing=True) * weights[:, None]
    rest = np.array([f(x) for x in xs]) * weights

    coefficients = []
    for term in range(terms):
        coefficients.append(np.float32(minimax(basis[:, term:], rest)[0]))
        rest -= basis[:, term] * float(coefficients[-1])

    listed = ", ".join(f"{c!s}F" for c in coefficients)
    print(f"{name}[] = {{{listed}}}; /* {np.abs(rest).max():.1e} */")


def normal_tail(x: float) -> float:
    return math.erfc(x / math.sqrt(2)) / 2


def main() -> None:
    half_ln2 = math.log(2) / 2
    fit(
        "EXPM1_TERMS",
        5,
        (-half_ln2, half_ln2),
        lambda r: (math.expm1(r) - r) / r**2,
        lambda r: r**2 / abs(math.expm1(r)),
    )
    fit("EXP2_TERMS", 5, (-0.5, 0.5), lambda r: (2**r - 1) / r, lambda r: abs(r) / 2**r)
    fit("ERF_TERMS", 6, (0, 0.875**2), lambda s: math.erf(s**0.5) / s**0.5 - 1, lambda s: 1)
    fit("LOG2_ERFC_TERMS", 6, (0.875, 4), lambda x: math.log2(math.erfc(x)), math.erfc)
    fit(
        "LOG2_TAIL_TERMS",
        8,
        (0, 6),
        lambda x: (math.log2(normal_tail(x)) + 1) / x,
        lambda x: x * max(x, 1) * normal_tail(x),
    )


if __name__ == "__main__":
    main()
