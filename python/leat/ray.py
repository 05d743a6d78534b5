"""Leat in Ray Data.

model = leat.load("/shared/model.onnx")
dataset.map_batches(leat.ray.Predictor, fn_constructor_args=[model], num_cpus=8)
"""

import sys
from collections.abc import Iterable
from typing import Any

from leat._errors import InvalidArgumentError
from leat._options import Columns
from leat._task import Task
from leat._worker import Loadable, NamedColumns, column_names, load_share, mask_option, run_task

__all__ = ["Predictor"]


class Predictor:
    """For `Dataset.map_batches`, whose actors each make one. `model` is its `leat.Model`.

    It takes a `leat.Model` or the arguments of `leat.load`, and the `mask` and `columns` of
    `Model.run_table`. Without `threads` there is a worker for each of the actor's CPUs. It also
    takes a model of `leat.text` or `leat.image`, with the `columns` of that one's `run_table`.
    """

    def __init__(
        self,
        path: Loadable,
        *,
        mask: str | None = None,
        columns: Columns | None = None,
        **options: Any,
    ) -> None:
        mask_option(path, mask)
        loaded = load_share(path, _cpu_share(), options)
        self._task = loaded if isinstance(loaded, Task) else None
        self.model = loaded.model if isinstance(loaded, Task) else loaded
        self._chosen: Any = columns
        self._columns = NamedColumns(self.model, mask, None if self._task else columns)

    def __call__(self, batch: Any) -> Any:
        """Outputs replace the columns of the inputs; others stay, and so do texts and pictures. A
        `pyarrow.Table` gives one, and any other batch a dict of arrays."""
        present, is_table = column_names(batch)
        if self._task is not None:
            _check_free(self._task._RESULTS, present)
            results = run_task(self._task, batch, self._chosen)
            if not is_table:
                return {name: batch[name] for name in present} | results
            for name, column in results.items():
                batch = batch.append_column(name, column)
            return batch

        found = self._columns.find(present)
        others = [name for name in present if not any(name in names for names in found.values())]
        _check_free([port.name for port in self.model.outputs], others)
        if not is_table:
            return {name: batch[name] for name in others} | self._columns.run_arrays(batch, found)
        table = self._columns.run_table(batch, found)
        for index, name in enumerate(others):
            table = table.add_column(index, batch.field(name), batch[name])
        return table


def _check_free(outputs: Iterable[str], staying: list[str]) -> None:
    for name in outputs:
        if name in staying:
            raise InvalidArgumentError(
                f'output "{name}" would replace the column of that name, which is no input; '
                "rename or drop the column"
            )


def _cpu_share() -> int | None:
    """Asked of Ray, since it leaves OMP_NUM_THREADS alone where that is set already."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    if context.get_actor_id() is None and context.get_task_id() is None:
        return None
    return max(int(context.get_assigned_resources().get("CPU", 1)), 1)
