"""What the models of texts and of pictures share: jobs, tables and pickling."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from leat import _options
from leat._errors import ArgumentTypeError, InvalidArgumentError
from leat._found import Found
from leat._job import Encoder, Job, JobSummary, Record
from leat._model import Model, changed_since_pickled, fitting_threads

Inputs = _options.Path | Iterable[_options.Path]
Names = str | Iterable[str] | None


class JobOptions(TypedDict, total=False):
    """As for `Model.run_files`."""

    keep: Names
    encoding: str | None
    keep_going: bool
    max_failures: int | None
    shard: tuple[int, int] | None
    resume: bool
    manifest: _options.Path | None
    timeout: float | None
    restart: bool
    trace: _options.Path | None
    checkpoint_seconds: float | None


class Task:
    """A published model, with what makes its inputs and reads its outputs."""

    model: Model

    _COLUMNS: tuple[str, ...]  # the usual names of those that a record has
    _RESULTS: tuple[str, ...]  # the columns that it gives
    _found: Found
    _arguments: dict[str, Any]

    def __new__(cls, *_: Any, **arguments: Any) -> Self:
        """It pickles as its arguments, so that each machine fetches the model for itself."""
        task = super().__new__(cls)
        task._arguments = {name: value for name, value in arguments.items() if name != "model"}
        return task

    def run_table(
        self,
        table: Any,
        columns: Names = None,
        keep: Names = None,
        *,
        keep_going: bool = False,
        max_failures: int | None = None,
        timeout: float | None = None,
    ) -> Any:
        """Gives a `pyarrow.Table` with a row for each of `table`'s: the kept columns, then results.

        `columns` names the column of texts or pictures; for a reranker, those of the queries and
        of the texts. The other arguments are as for `Model.run_table`.
        """
        encoder = self._encoder(*self._columns_of(columns))
        job = Job.of(
            (), "", keep=keep, keep_going=keep_going, max_failures=max_failures, timeout=timeout
        )
        return job._replace(encoder=encoder).run_table(self.model._native, table)

    def __repr__(self) -> str:
        package = type(self).__module__.rpartition(".")[0]
        return f"<{package}.{type(self).__name__} {self._name!r}: {self._describe()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._arguments | self._found.choices
        return _arrive, (type(self), self._found.name, arguments, self._fingerprint())

    def _describe(self) -> str:
        """What is done around the model, and where each choice came from."""
        raise NotImplementedError

    def _encoder(self, *columns: str | None) -> Encoder:
        """It takes a name for each of `_COLUMNS`, or None for the usual one."""
        raise NotImplementedError

    @property
    def _name(self) -> str:
        return self._found.configs.repository.name

    @property
    def _files(self) -> tuple[bytes, ...]:
        return tuple(map(os.fsencode, self._found.configs.repository.found))

    def _columns_of(self, columns: Names) -> tuple[str | None, ...]:
        if columns is None:
            return (None,) * len(self._COLUMNS)
        names = tuple(map(os.fsdecode, _options.encode_names(columns, "the name of a column")))
        if len(names) != len(self._COLUMNS):
            raise InvalidArgumentError(
                f"the columns are {list(names)}; expected a name for {' and '.join(self._COLUMNS)}"
            )
        return names

    def _choose_columns(self, columns: Names, present: list[str]) -> list[str]:
        chosen = zip(self._columns_of(columns), self._COLUMNS, strict=True)
        names = [usual if name is None else name for name, usual in chosen]
        if columns is None and names == ["image"] and "image" not in present:
            names = ["path"]
        if missing := [name for name in names if name not in present]:
            raise InvalidArgumentError(
                f'there is no column "{missing[0]}"; the batch has {", ".join(present)}'
            )
        return names

    def _run_files(
        self, inputs: Inputs, output: _options.Path, encoder: Encoder, options: JobOptions
    ) -> JobSummary:
        if unknown := options.keys() - JobOptions.__annotations__.keys():
            raise ArgumentTypeError(
                f"there is no option {min(unknown)!r}; expected column, or one of "
                f"{', '.join(JobOptions.__annotations__)}"
            )
        job = Job.of(inputs, output, **options)
        return job._replace(encoder=encoder).run(self.model._native).summary

    def _first_outputs(self, records: Iterator[Record]) -> Iterator[NDArray[Any]]:
        name = self.model.outputs[0].name
        return (outputs[name] for outputs in self.model.map(records))

    def _stack(self, results: Iterable[NDArray[Any]]) -> NDArray[Any]:
        """Values of the model's first output, as one array."""
        if rows := list(results):
            return np.array(rows)
        port = self.model.outputs[0]
        sizes = [size if isinstance(size, int) else 0 for size in (port.shape or ())[1:]]
        return np.empty((0, *sizes), port.dtype)

    def _identity(self) -> str:
        """All that results depend on, but for the network and the versions of libraries."""
        raise NotImplementedError

    def _fingerprint(self) -> tuple[int, str]:
        return self.model._native.digest(), self._identity()

    def _with_threads_up_to(self, most: int | None) -> "Task":
        """Itself, or a copy with fewer workers."""
        if most is None or self.model.threads <= most:
            return self
        kind, name, arguments, fingerprint = self.__reduce__()[1]
        return _arrive(kind, name, arguments | {"threads": most}, fingerprint)


def _arrive(
    kind: type[Task], name: str, arguments: dict[str, Any], fingerprint: tuple[int, str]
) -> Task:
    task = kind(name, **arguments | {"threads": fitting_threads(arguments.get("threads"))})
    task._arguments = arguments
    if task._fingerprint() != fingerprint:
        raise changed_since_pickled(repr(name))
    return task


def numbered(items: Iterable[Any], what: str) -> Iterator[tuple[int, Any]]:
    """A set has no order for results to be in, and iterating over a table gives its columns."""
    is_table = hasattr(items, "columns")
    if is_table or isinstance(items, str | bytes | Mapping | set | frozenset):
        raise ArgumentTypeError(
            f"the {what} are of type {type(items).__name__}; expected a list, one column of a "
            "table, or another iterable with an order"
        )
    if not isinstance(items, Iterable):
        raise ArgumentTypeError(
            f"the {what} are of type {type(items).__name__}; expected a list or another iterable"
        )
    if hasattr(items, "to_pylist"):  # a column of pyarrow's, whose items are its own scalars
        items = (item.as_py() for item in items)
    return enumerate(items)
