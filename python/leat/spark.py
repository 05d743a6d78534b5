"""Leat in Spark.

model = leat.load("/shared/model.onnx")
leat.spark.run(frame, model, keep="id").write.parquet("scored")
"""

import inspect
import math
import pickle
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from numpy.typing import ArrayLike, NDArray

from leat._errors import InvalidArgumentError
from leat._model import Model
from leat._options import Columns, Path
from leat._tables import need_pyarrow
from leat._task import Names, Task
from leat._worker import Loadable, NamedColumns, check_options, load_share, mask_option

__all__ = ["mapper", "predictor", "run"]


class _Loader:
    """Spark unpickles a function for each task, so the model travels as bytes, and is loaded only
    when it is called for."""

    def __init__(self, path: Loadable, options: dict[str, Any]) -> None:
        check_options(path, options)
        self._pickled = pickle.dumps((path, options))
        self.key = uuid.uuid4()

    def __call__(self) -> Model | Task:
        path, options = pickle.loads(self._pickled)
        return load_share(path, _cpu_share(), options)


# ---- mapInArrow ----

# The models that this worker has used last, the latest at the end. One query may run several.
_loaded: dict[uuid.UUID, Model | Task] = {}
_MOST_LOADED = 4


def run(
    frame: Any,
    model: Model | Task,
    columns: Columns | None = None,
    keep: Names = None,
    *,
    mask: str | None = None,
    keep_going: bool = False,
) -> Any:
    """What the model's `run_table` gives, for a DataFrame of Spark's and as one."""
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

    no_rows = to_arrow_schema(frame.schema).empty_table()
    results = model.run_table(no_rows, **_arguments(model, columns, keep, mask, keep_going))
    function = mapper(model, columns, keep, mask=mask, keep_going=keep_going)
    return frame.mapInArrow(function, from_arrow_schema(_for_spark(results).schema))


def mapper(
    path: Loadable,
    columns: Columns | None = None,
    keep: Names = None,
    *,
    mask: str | None = None,
    keep_going: bool = False,
    **options: Any,
) -> Callable[[Iterable[Any]], Iterator[Any]]:
    """The function of `DataFrame.mapInArrow`, which gives each batch to the model's `run_table`.

    It takes a `leat.Model`, a model of `leat.text` or `leat.image`, or the arguments of
    `leat.load`. Each Python worker loads that once.
    """
    arguments = _arguments(path, columns, keep, mask, keep_going)
    return partial(_map_batches, _Loader(path, options), arguments)


def _arguments(
    model: Loadable, columns: Columns | None, keep: Names, mask: str | None, keep_going: bool
) -> dict[str, Any]:
    return {"columns": columns, "keep": keep, "keep_going": keep_going, **mask_option(model, mask)}


def _map_batches(
    loader: _Loader, arguments: dict[str, Any], batches: Iterable[Any]
) -> Iterator[Any]:
    model = _loaded.pop(loader.key) if loader.key in _loaded else loader()
    _loaded[loader.key] = model
    for key in list(_loaded)[:-_MOST_LOADED]:
        del _loaded[key]
    for batch in batches:
        yield from _for_spark(model.run_table(batch, **arguments)).to_batches()


def _for_spark(table: Any) -> Any:
    pa = need_pyarrow()
    return table.cast(pa.schema(field.with_type(_spark_type(field.type)) for field in table.schema))


def _spark_type(kind: Any) -> Any:
    """Spark has no lists of a fixed size, no float16 and no unsigned integers."""
    pa = need_pyarrow()
    if pa.types.is_fixed_size_list(kind) or pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(_spark_type(kind.value_type)))
    wider = {
        pa.float16(): pa.float32(),
        pa.uint8(): pa.int16(),
        pa.uint16(): pa.int32(),
        pa.uint32(): pa.int64(),
        pa.uint64(): pa.decimal128(20, 0),
    }
    return wider.get(kind, kind) if pa.types.is_primitive(kind) else kind


# ---- predict_batch_udf ----


def predictor(
    path: Path | Model, *, mask: str | None = None, **options: Any
) -> Callable[[], Callable[..., Any]]:
    """The `make_predict_fn` of `predict_batch_udf`, which Spark calls once in each Python worker.

    It takes a `leat.Model` or the arguments of `leat.load`, and the `mask` of `Model.run`. Without
    `threads` there is a worker for each CPU of a task. Give the UDF a column for each input, in the
    model's order. Several outputs come as a struct, by name. Each row of an output is flattened.
    """
    return partial(_Predict, _Loader(path, options), mask)


class _Predict:
    def __init__(self, loader: _Loader, mask: str | None) -> None:
        model = loader()
        if isinstance(model, Task):
            raise InvalidArgumentError(f"a {type(model).__name__} goes to leat.spark.run")
        self.model = model
        self._columns = NamedColumns(self.model, mask, None)

        # Spark counts the parameters, to know how many columns to pass.
        self.__signature__ = inspect.Signature(
            [
                inspect.Parameter(f"column_{i}", inspect.Parameter.POSITIONAL_ONLY)
                for i in range(len(self.model.inputs))
            ]
        )

    def __call__(self, *columns: ArrayLike) -> NDArray[Any] | dict[str, NDArray[Any]]:
        names = [port.name for port in self.model.inputs]
        if len(columns) != len(names):
            raise InvalidArgumentError(
                f"{len(columns)} columns are given; expected {len(names)}: {', '.join(names)}"
            )
        outputs = self._columns.run_arrays(
            dict(zip(names, columns, strict=True)), self._columns.find(names)
        )
        flat = {name: _flat_rows(name, column) for name, column in outputs.items()}
        return flat if len(flat) > 1 else flat.popitem()[1]


def _flat_rows(name: str, column: NDArray[Any]) -> NDArray[Any]:
    """Spark takes one number for each row, or a vector of one length."""
    if column.dtype == object and column.size > 0 and not isinstance(column.flat[0], str):
        raise InvalidArgumentError(
            f'the rows of output "{name}" differ in shape, which predict_batch_udf does not take; '
            'use leat.spark.run, or pool them as with pooling="mean"'
        )
    return column if column.ndim <= 2 else column.reshape(len(column), math.prod(column.shape[1:]))


def _cpu_share() -> int | None:
    """Asked of Spark, since it leaves OMP_NUM_THREADS alone where that is set already."""
    pyspark = sys.modules.get("pyspark")
    task = pyspark and pyspark.TaskContext.get()
    return max(int(task.cpus()), 1) if task else None
