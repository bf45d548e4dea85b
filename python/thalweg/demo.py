"""Streams to try pipelines on: made-up rows, and CSV files played back."""

from __future__ import annotations

import itertools
import math
import os
import time

from thalweg import _dtype
from thalweg._caller import choose, no_such_column
from thalweg._run import Tuning, execute
from thalweg._schema import column_definition, schema_builder, schema_from_types
from thalweg.io import _options, _sources, fs
from thalweg.io._sinks import Subscription
from thalweg.io.python._read import SubjectSource
from thalweg.io.python._subject import ConnectorSubject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from thalweg._engine import _Table
    from thalweg._graph.lower import Lowering
    from thalweg._schema import Schema
    from thalweg._table.table import Table

    _Row = dict[str, Any]

__all__ = ["generate_custom_stream", "noisy_linear_stream", "range_stream", "replay_csv", "replay_csv_with_time"]

_UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def generate_custom_stream(
    value_generators: Mapping[str, Callable[[int], Any]],
    *,
    schema: type,
    nb_rows: int | None = None,
    autocommit_duration_ms: int | None = 1000,
    input_rate: float = 1.0,
    name: str | None = None,
) -> Table:
    """A stream whose values are functions of each row's number, which counts from 0.

    Args:
        value_generators: A function for each column.
        schema: The columns.
        nb_rows: How many rows there are. With None, the stream never ends.
        autocommit_duration_ms: The longest that a row waits for a commit.
        input_rate: Rows per second.
        name: A name for the source.

    >>> schema = pw.schema_from_types(square=int)
    >>> squares = pw.demo.generate_custom_stream({"square": lambda n: n * n}, schema=schema, nb_rows=3, input_rate=100)
    >>> pw.debug.compute_and_print(squares, include_id=False)
    square
    0
    1
    4
    """
    columns = _sources.checked_schema(schema)
    for column in columns.__columns__.values():
        if column.name not in value_generators and not column.has_default_value():
            raise ValueError(f"value_generators has no function for the column {column.name!r}")

    def rows(numbers: Iterable[int]) -> Iterable[_Row]:
        return ({name: generate(number) for name, generate in value_generators.items()} for number in numbers)

    return _generated(rows, columns, nb_rows, input_rate, autocommit_duration_ms, name)


def range_stream(
    nb_rows: int | None = 30, offset: int = 0, input_rate: float = 1.0, autocommit_duration_ms: int | None = 1000
) -> Table:
    """A stream whose float column `value` counts up from `offset`. See `generate_custom_stream` for the other options.

    >>> pw.debug.compute_and_print(pw.demo.range_stream(2, offset=5, input_rate=100), include_id=False)
    value
    5.0
    6.0
    """
    return generate_custom_stream(
        {"value": lambda number: float(number + offset)},
        schema=schema_from_types(value=float),
        nb_rows=nb_rows,
        autocommit_duration_ms=autocommit_duration_ms,
        input_rate=input_rate,
    )


def noisy_linear_stream(nb_rows: int | None = 10, input_rate: float = 1.0) -> Table:
    """A stream of points near a line: the key `x` counts up from 0.0, and `y` is within 0.1 of it.

    Every run has the same noise. See `generate_custom_stream` for the options.
    """
    import random

    def rows(numbers: Iterable[int]) -> Iterable[_Row]:
        noise = random.Random(0)
        return ({"x": float(number), "y": number + (2 * noise.random() - 1) / 10} for number in numbers)

    columns = {"x": column_definition(dtype=float, primary_key=True), "y": column_definition(dtype=float)}
    return _generated(rows, schema_builder(columns), nb_rows, input_rate, 1000, None)


def replay_csv(path: str | os.PathLike[str], *, schema: type, input_rate: float = 1.0) -> Table:
    """A stream of a CSV file's records, in order, at `input_rate` a second. They are decoded as by `pw.io.csv.read`."""
    _check_positive("input_rate", input_rate)
    subject = _Replay(path, _sources.checked_schema(schema), None, input_rate)
    return _ReplaySource(subject, subject.schema, _options.timer_ms(int(1000 / input_rate))).table()


def replay_csv_with_time(
    path: str | os.PathLike[str],
    *,
    schema: type,
    time_column: str,
    unit: str = "s",
    autocommit_ms: int | None = 100,
    speedup: float = 1,
) -> Table:
    """Like `replay_csv`, but each record comes as long after the first as its `time_column` says.

    Args:
        path: The file.
        schema: The columns.
        time_column: An int or float column. A record whose time has passed comes at once.
        unit: Of that column: "s", "ms", "us" or "ns".
        autocommit_ms: The longest that a row waits for a commit.
        speedup: How many times faster than life to play.
    """
    columns = _sources.checked_schema(schema)
    if time_column not in columns.__columns__:
        raise ValueError(f"for time_column, {no_such_column(time_column, columns.__columns__)}")
    if (dtype := columns[time_column].dtype) not in (_dtype.INT, _dtype.FLOAT):
        raise ValueError(f"the time column must be of type int or float, but {time_column!r} is {dtype}")
    _check_positive("speedup", speedup)
    subject = _Replay(path, columns, time_column, choose("unit", unit, _UNITS_PER_SECOND) * speedup)
    return _ReplaySource(subject, columns, _options.timer_ms(autocommit_ms)).table()


def _check_positive(parameter: str, value: float) -> None:
    if not value > 0:
        raise ValueError(f"{parameter} must be above 0, not {value!r}")


class _Pace:
    """Measures from the first position, so that the time that rows take to make and send does not add up."""

    def __init__(self, positions_per_second: float) -> None:
        self._rate = positions_per_second
        self._first: tuple[float, float] | None = None

    def wait_for(self, position: float) -> None:
        self._first = first_position, started = self._first or (position, time.monotonic())
        delay = started + (position - first_position) / self._rate - time.monotonic()
        if delay > 0:
            time.sleep(delay)


class _Generator(ConnectorSubject):
    _deletions_enabled = False

    def __init__(self, rows: Callable[[Iterable[int]], Iterable[_Row]], count: int | None, rate: float) -> None:
        self._rows, self._count, self._rate = rows, count, rate

    def run(self) -> None:
        for row in self._rows(self._paced_numbers()):
            self.next(**row)

    def _paced_numbers(self) -> Iterable[int]:
        pace = _Pace(self._rate)
        for number in itertools.islice(itertools.count(), self._count):
            pace.wait_for(number)
            yield number


def _generated(
    rows: Callable[[Iterable[int]], Iterable[_Row]],
    schema: type[Schema],
    count: int | None,
    rate: float,
    autocommit_ms: int | None,
    name: str | None,
) -> Table:
    if count is not None and (not isinstance(count, int) or count < 0):
        raise ValueError(f"nb_rows must be None or a whole number that is not negative, not {count!r}")
    _check_positive("input_rate", rate)
    source = SubjectSource(_Generator(rows, count, rate), schema, _options.timer_ms(autocommit_ms), name=name)
    return source.table(is_endless=count is None)


class _Replay(ConnectorSubject):
    """Decodes the file in a run of its own, which has one thread so that the records keep their order."""

    _deletions_enabled = False

    def __init__(
        self, path: str | os.PathLike[str], schema: type[Schema], time_column: str | None, rate: float
    ) -> None:
        self.path, self.schema = path, schema
        self.options: dict[str, Any] = {}
        self._time_column, self._rate = time_column, rate
        unkeyed = {
            name: column_definition(dtype=column.dtype, default_value=column.default_value)
            for name, column in schema.__columns__.items()
        }
        self._records = fs.read(path, "csv", schema=schema_builder(unkeyed), mode="static")

    def run(self) -> None:
        pace, numbers = _Pace(self._rate), itertools.count()

        def send(key: object, row: _Row, time: int, is_addition: bool) -> None:
            position = next(numbers) if self._time_column is None else row[self._time_column]
            if isinstance(position, int | float) and math.isfinite(position):
                pace.wait_for(position)
            self.next(**row)

        sink = Subscription(self._records, send, wants_errors=True)
        execute([sink], tuning=Tuning(thread_count=1), **self.options)


class _ReplaySource(SubjectSource):
    _subject: _Replay

    def read(self, lowering: Lowering) -> _Table:
        """The outputs are opened before the file is, and the engine does not know that this run reads it."""
        path = self._subject.path
        if not os.path.isfile(path):
            raise FileNotFoundError(f"cannot replay {path}: it is not a file (declared at {self.origin})")
        for sink in lowering.sinks:
            if isinstance(sink, fs.FileSink) and os.path.exists(sink.path) and os.path.samefile(sink.path, path):
                raise ValueError(f"cannot write to {path}: it is also replayed (declared at {sink.origin})")
        self._subject.options = {name: lowering.options.get(name) for name in ("terminate_on_error", "bad_rows")}
        return super().read(lowering)
