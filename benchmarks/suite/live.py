"""Runs a case live: rows come by `Run.step`, and changes leave as Arrow batches."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pathway.internals.parse_graph import G

import pathway as pw

from .case import STREAM_COMMITS, Case
from .data import Rows
from .digest import Result
from .stopwatch import Seconds, Stopwatch

_MOST_ROWS_CHANGED = 500
_COMMITS_LIMIT_S = 0.25
_RETRACTED_TENTHS = 9
_ROW_NUMBER = "n0"


@dataclass
class Phase:
    """What one mode took, what the inputs then held, and the changes of the result up to then."""

    mode: str
    seconds: Seconds
    tables: list[pa.Table]
    batches: list

    def result(self, unchecked: Collection[str]) -> Result:
        if not self.batches:
            return Result(pa.table({}), unchecked)
        changes = pa.concat_tables(map(pa.table, self.batches))
        return Result(changes.drop_columns(["time", "diff"]), unchecked, changes["diff"].to_numpy())


def copying(case: Case) -> Case:
    """The same inputs, passed to the output unchanged."""
    return Case("copy", case.inputs, lambda first, *others: first)


def _keyed(rows: Rows, table: pa.Table) -> tuple[Rows, pa.Table]:
    if rows.key:
        return rows, table
    keyed = replace(rows, columns=f"{rows.columns} {_ROW_NUMBER}", key=_ROW_NUMBER)
    return keyed, table.append_column(_ROW_NUMBER, pa.array(np.arange(len(table))))


def _part(table: pa.Table, number: int, count: int) -> pa.Table:
    return table[len(table) * number // count : len(table) * (number + 1) // count]


def _declare(case: Case, schemas: list) -> tuple[list[pw.Table], list]:
    G.clear()
    inputs, batches = [pw.io.python.input(schema) for schema in schemas], []
    tables = [
        table.select(*map(table.__getitem__, rows.columns.split()))
        for table, rows in zip(inputs, case.tables, strict=True)
    ]
    pw.io.subscribe(case.ours(*tables), on_batch=batches.append)
    for table in inputs[1:]:  # Only an input that a sink depends on can be stepped.
        pw.io.null.write(table.select())
    return inputs, batches


def _stream(case: Case, tables: list[pa.Table], stopwatch: Stopwatch) -> Phase:
    inputs, batches = _declare(case, [rows.schema(append_only=True) for rows in case.tables])
    with pw.start(monitoring_level=pw.MonitoringLevel.NONE) as run, stopwatch.timing() as seconds:
        for number in range(STREAM_COMMITS):
            run.step({each: _part(table, number, STREAM_COMMITS) for each, table in zip(inputs, tables, strict=True)})
    return Phase("stream", seconds, tables, batches)


def _changes(case: Case, tables: list[pa.Table], modes: Collection[str], stopwatch: Stopwatch) -> Iterator[Phase]:
    keyed_rows, keyed = zip(*map(_keyed, case.tables, tables), strict=True)
    inputs, batches = _declare(case, [rows.schema() for rows in keyed_rows])
    changed, keys = inputs[0], keyed[0].select([keyed_rows[0].key])
    with pw.start(monitoring_level=pw.MonitoringLevel.NONE) as run:
        with (stopwatch if "backfill" in modes else Stopwatch()).timing() as seconds:
            run.step(dict(zip(inputs, keyed, strict=True)))
        if "backfill" in modes:
            yield Phase("backfill", seconds, tables, batches.copy())
        if "commit" in modes:
            count = min(_MOST_ROWS_CHANGED, len(keys) // 20 + 1)
            rows = keyed[0].take(np.arange(count) * (len(keys) // count)).to_pylist()
            commit_count, end = 0, time.process_time() + _COMMITS_LIMIT_S
            with stopwatch.timing() as seconds:
                for row in rows:
                    run.step(delete={changed: [row]})
                    run.step({changed: [row]})
                    commit_count += 2
                    if commit_count % 10 == 0 and time.process_time() > end:
                        break
            yield Phase(
                "commit", {clock: each / commit_count for clock, each in seconds.items()}, tables, batches.copy()
            )
        if "retract" in modes:
            with stopwatch.timing() as seconds:
                for tenth in range(_RETRACTED_TENTHS):
                    run.step(delete={changed: _part(keys, tenth, 10)})
            yield Phase("retract", seconds, [tables[0][len(keys) * _RETRACTED_TENTHS // 10 :], *tables[1:]], batches)


def measure(case: Case, tables: list[pa.Table], modes: Collection[str], stopwatch: Stopwatch) -> list[Phase]:
    phases = list(_changes(case, tables, modes, stopwatch)) if set(modes) - {"stream"} else []
    return [*phases, _stream(case, tables, stopwatch)] if "stream" in modes else phases
