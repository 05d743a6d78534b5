"""In a fresh process: python -m suite.first_result ENGINE MODEL INPUTS.npz CORES.

Prints the seconds from the model's file to its first result, and the memory that this took.
Importing the engine counts for neither.
"""

import importlib
import sys
import time
from pathlib import Path

import numpy as np

import leat
from suite import isa
from suite.machine import high_water_bytes
from suite.rivals import RIVALS


def main(engine: str, model: str, inputs: str, cores: str) -> None:
    loaders = {rival.package: rival.load for rival in RIVALS}
    loaders["leat"] = lambda path, *_: leat.load(path).run
    record = dict(np.load(inputs))
    if engine != "leat":
        isa.cap_rivals()
    importlib.import_module(engine)

    before, start = high_water_bytes(), time.perf_counter()
    loaders[engine](Path(model), int(cores), None)(record)
    print(time.perf_counter() - start, high_water_bytes() - before)


if __name__ == "__main__":
    main(*sys.argv[1:])
