"""What the common tools make of a range of models. A module with `CELLS` is a family of tools."""

import importlib
import pkgutil

from suite.tools.cell import Cell


def all_cells() -> list[Cell]:
    names = [f"{__name__}.{each.name}" for each in pkgutil.iter_modules(__path__)]
    return [cell for name in names for cell in getattr(importlib.import_module(name), "CELLS", ())]
