"""A model on a worker of Ray or Spark."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike, NDArray

from leat import _options
from leat._columns import to_arrow, to_numpy
from leat._errors import InvalidArgumentError
from leat._model import Model, fitting_threads, load, with_threads_up_to
from leat._tables import need_pyarrow
from leat._task import Names, Task

Loadable = _options.Path | Model | Task


def check_options(path: Loadable, options: dict[str, Any]) -> None:
    if isinstance(path, Model | Task) and options:
        maker = "leat.load" if isinstance(path, Model) else type(path).__name__
        raise InvalidArgumentError(
            f"the model is loaded already; give {', '.join(options)} to {maker}"
        )


def mask_option(model: Loadable, mask: str | None) -> dict[str, str]:
    """For the model's `run_table`."""
    if mask is not None and isinstance(model, Task):
        raise InvalidArgumentError(f"a {type(model).__name__} pads nothing, so it takes no mask")
    return {} if mask is None else {"mask": mask}


def load_share(path: Loadable, cpu_share: int | None, options: dict[str, Any]) -> Model | Task:
    """`options` are `leat.load`'s; `threads` among them overrides the share."""
    check_options(path, options)
    if isinstance(path, Task):
        return path._with_threads_up_to(cpu_share)
    if isinstance(path, Model):
        return with_threads_up_to(path, cpu_share)
    if options.get("threads") is None:
        options = {**options, "threads": fitting_threads(cpu_share)}
    return load(path, **options)


def column_names(batch: Any) -> tuple[list[str], bool]:
    """With whether it is a `pyarrow.Table`, and not a mapping of arrays."""
    is_table = hasattr(batch, "column_names")
    return list(batch.column_names if is_table else batch), is_table


def run_task(task: Task, batch: Any, columns: Names) -> dict[str, Any]:
    """The results for a `pyarrow.Table`, or a mapping of arrays, as columns of the same kind."""
    present, is_table = column_names(batch)
    names = task._choose_columns(columns, present)
    table = batch if is_table else need_pyarrow().table({n: to_arrow(n, batch[n]) for n in names})

    results = task.run_table(table, names)
    made = {name: results[name] for name in task._RESULTS}
    if is_table:
        return made
    return {name: to_numpy(column.combine_chunks()) for name, column in made.items()}


class NamedColumns:
    """Runs batches in which each input has the column of its name, or those that are chosen."""

    def __init__(self, model: Model, mask: str | None, columns: _options.Columns | None) -> None:
        self._model = model
        self._mask = mask
        self._chosen = {}
        for name, names in _options.column_lists(columns):
            if name is None and len(model.inputs) != 1:
                raise InvalidArgumentError(
                    "the model has several inputs; map them to their columns"
                )
            self._chosen[name.decode() if name else model.inputs[0].name] = [
                each.decode() for each in names
            ]

    def find(self, present: list[str]) -> dict[str, list[str]]:
        """By input. Those that a pack names serve where no column has the input's own name."""
        found = dict(self._chosen)
        for port in self._model.inputs:
            packed = () if port.name in present else port.labels or ()
            for name in found.setdefault(port.name, list(map(str, packed)) or [port.name]):
                if name not in present:
                    what = "column" if name == port.name else f'column "{name}"'
                    raise InvalidArgumentError(
                        f'there is no {what} for input "{port.name}"; '
                        f"the batch has {', '.join(present)}"
                    )
        return found

    def run_table(self, table: Any, found: dict[str, list[str]]) -> Any:
        return self._model.run_table(table, found, mask=self._mask)

    def run_arrays(
        self, batch: Mapping[str, ArrayLike], found: dict[str, list[str]]
    ) -> dict[str, NDArray[Any]]:
        columns = {name: to_arrow(name, batch[name]) for names in found.values() for name in names}
        lengths = {name: len(column) for name, column in columns.items()}
        if len(set(lengths.values())) > 1:
            raise InvalidArgumentError(f"the columns differ in their numbers of rows: {lengths}")

        table = self.run_table(need_pyarrow().table(columns), found)
        outputs = {name: to_numpy(table[name].combine_chunks()) for name in table.column_names}
        for port in self._model.outputs:  # a table has a number for a row of one element
            if table[port.name].type.num_fields == 0:
                outputs[port.name] = outputs[port.name].reshape(
                    -1, *[1] * len((port.shape or ())[1:])
                )
        return outputs
