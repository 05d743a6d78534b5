"""Jobs from files to a file. Each runs on a thread of its own, so that its caller sees signals."""

import atexit
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leat import _native, _options, _tables
from leat._errors import error_for
from leat._options import ColumnLists, Columns, Path

Limit = Literal["computing", "input", "output"]

# In the order of leat_job_limit.
_LIMITS: tuple[Limit, ...] = ("computing", "input", "output")

# A signal that another thread receives does not end a wait.
_SIGNAL_CHECK_SECONDS = 0.05


@dataclass(frozen=True)
class TableLayout:
    """How a file's columns were used. Without a header they are numbered from 1."""

    path: str  # of the first file that has these columns
    header: bool | None  # None for JSON, Parquet and Arrow
    inputs: dict[str, tuple[str | int, ...]]
    kept: tuple[str | int, ...]
    left_out: tuple[str | int, ...]


@dataclass(frozen=True)
class JobSummary:
    """What `Model.run_files` did. The counts include what was done before a resumed job began."""

    records: int  # in the output, failed ones too
    failed: int
    resumed: int
    seconds: float
    read_seconds: float  # these three are summed over workers
    compute_seconds: float
    write_seconds: float
    limit: Limit
    guarded_cells: int = 0  # that got an apostrophe, since a spreadsheet would run them
    mixes_builds: bool = False  # resumed records came from another, so last bits may differ
    mixes_instruction_sets: bool = False
    incomplete: int = 0  # records that had a missing value, or a blank text
    tables: tuple[TableLayout, ...] = field(default=(), hash=False)
    passed_over: tuple[str, ...] = ()  # what else the input's folders hold
    cut: int = 0  # records whose text was too long for the model, and lost a part


def _read_findings(text: str | None) -> tuple[tuple[TableLayout, ...], tuple[str, ...]]:
    if text is None:
        return (), ()
    findings = json.loads(text)
    tables = tuple(
        TableLayout(
            table["path"],
            table["header"],
            {each["name"]: tuple(each["columns"]) for each in table["inputs"]},
            tuple(table["kept"]),
            tuple(table["left_out"]),
        )
        for table in findings["tables"]
    )
    return tables, tuple(findings["passed_over"])


class Outcome(NamedTuple):
    summary: JobSummary
    table: object  # a capsule of the results, for a job without an output file


# The extension reads the fields of the classes below by position. job.h says what they mean. An
# encoder or a decoder gives a list, in which bytes are the message of one record that has failed.

Record = dict[str, NDArray[Any]]
Computed = tuple[tuple[str, ...], tuple[bytes, ...]]  # a record's texts; its parts' first outputs
Results = tuple[NDArray[Any], ...]  # of several records: each field's values, and then offsets


class Joined(NamedTuple):
    """The inputs of several records, end to end. Each starts at its offset; the last is the end."""

    inputs: Record
    offsets: NDArray[np.int64]
    are_parts: bool = False  # of one record
    cut_count: int = 0

    def records(self) -> Iterator[Record]:
        for begin, end in pairwise(self.offsets.tolist()):
            yield {name: values[begin:end] for name, values in self.inputs.items()}


class Field(NamedTuple):
    name: bytes
    holds_floats: bool = False  # float32, or else int64
    labels: tuple[bytes, ...] = ()

    @staticmethod
    def of_labels(name: str, labels: Iterable[str]) -> "Field":
        return Field(name.encode(), labels=tuple(label.encode() for label in labels))


class Decoder(NamedTuple):
    fields: tuple[Field, ...]
    item_count: int
    list_name: bytes | None
    decode: Callable[[Sequence[Computed]], list[Results | bytes]]


class Encoder(NamedTuple):
    columns: tuple[bytes, ...]
    takes_lines: bool
    settings: bytes
    files: tuple[bytes, ...]
    encode: Callable[[Sequence[Any]], list[Joined | bytes]]  # of texts; or of paths and bytes
    extensions: tuple[bytes, ...] = ()  # if there are any, its records are files
    output_name: bytes | None = None  # of the model's first output, which is then the only one
    decoder: Decoder | None = None

    def with_decoder(self, decoder: Decoder, settings: str) -> "Encoder":
        """`settings` are all else that its results depend on."""
        both = self.settings + f", {settings}".encode()
        return self._replace(settings=both, output_name=None, decoder=decoder)


class Job(NamedTuple):
    inputs: tuple[bytes, ...]
    output: bytes | None
    records: bool
    mask: bytes | None
    kept_columns: tuple[bytes, ...]
    keep_going: bool
    max_failures: int
    shard: tuple[int, int]
    resume: bool
    manifest: bytes | None
    timeout_seconds: float
    restart: bool
    columns: ColumnLists
    header: int
    trace_file: bytes | None
    checkpoint_seconds: float
    encoding: bytes | None
    encoder: Encoder | None = None
    table: object = None  # a capsule of a stream, whose rows are the input

    @staticmethod
    def of(
        inputs: Path | Iterable[Path] | Mapping[str, Path],
        output: Path,
        *,
        records: bool = False,
        mask: str | None = None,
        keep: str | Iterable[str] | None = None,
        keep_going: bool = False,
        max_failures: int | None = None,
        shard: tuple[int, int] | None = None,
        resume: bool = False,
        manifest: Path | None = None,
        timeout: float | None = None,
        restart: bool = False,
        columns: Columns | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        trace: Path | None = None,
        checkpoint_seconds: float | None = None,
    ) -> "Job":
        """Checks the arguments of `Model.run_files`."""
        return Job(
            _options.job_inputs(inputs),
            _options.encode_path(output, "the output", "a file"),
            records,
            _options.mask_name(mask),
            _options.encode_names(keep, "the name of a kept column"),
            keep_going,
            _options.optional_count(max_failures, "max_failures"),
            _options.shard_numbers(shard),
            resume,
            None if manifest is None else _options.encode_path(manifest, "manifest", "a file"),
            _options.timeout_seconds(timeout),
            restart,
            _options.column_lists(columns),
            _options.header_number(header),
            None if trace is None else _options.encode_path(trace, "trace", "a file"),
            _options.timeout_seconds(checkpoint_seconds, "checkpoint_seconds"),
            None if encoding is None else _options.encode_text(encoding, "encoding"),
        )

    def run_table(self, model: _native.Model, table: Any) -> Any:
        """From a table in memory to one of pyarrow's, in place of its files."""
        _tables.need_pyarrow()
        outcome = self._replace(output=None, table=_tables.stream_of(table)).run(model)
        return _tables.read_stream(outcome.table).read_all()

    def run(self, model: _native.Model) -> Outcome:
        """An exception from a signal handler stops it, and waits for that."""
        token = _native.cancel_token()
        files = _tables.Files(model.worker_count())
        has_ended = threading.Event()
        outcomes: list[Outcome | Exception] = []

        def work() -> None:
            try:
                figures, limit, notes, cut, found, table, status, why = model.run_files(
                    self, files, token
                )
                findings = _read_findings(found)
                summary = JobSummary(*figures, _LIMITS[limit], *notes, *findings, cut)
                outcomes.append(error_for(status, why) if status else Outcome(summary, table))
            except Exception as error:
                outcomes.append(error)
            finally:
                has_ended.set()

        def stop() -> None:
            _native.cancel(token)
            if thread.is_alive():
                thread.join()

        # Python does not wait for a daemon's job, and ends any worker that asks for the GIL later.
        thread = threading.Thread(target=work, name="leat job")
        atexit.register(stop)
        try:
            thread.start()
            while not has_ended.wait(_SIGNAL_CHECK_SECONDS):
                pass
        finally:
            stop()
            atexit.unregister(stop)

        outcome = outcomes.pop()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
