"""Runs a case to its end on each engine: from Arrow data in memory to the same, unless the case says otherwise."""

import functools
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pathway.internals.parse_graph import G

import pathway as pw

from .case import Case, pl
from .files import write_json_lines
from .stopwatch import Seconds, Stopwatch, least

_LONG_RUN_S = 1  # A longer run is not repeated.


@functools.cache
def _duckdb() -> Any:
    import duckdb

    return duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})


@dataclass
class Job:
    """A case with its input. Each engine's method sets up, and gives the function to time."""

    case: Case
    tables: list[pa.Table]
    folder: Path

    def __post_init__(self) -> None:
        self.prepared = self.case.prepare and self.case.prepare(self.tables[0], self.folder / "input")
        self.output = self.folder / "output" / "rows"
        self._destination = [self.output] if self.case.read_back else []

    def _on_tables(self, make: Callable[[Any, Any], Any], finish: Callable[[Any], Any]) -> Callable[[], Any]:
        schemas = [rows.schema() for rows in self.case.tables]

        def work() -> Any:
            G.clear()
            inputs = [self.prepared, schemas[0]] if self.case.prepare else map(make, range(len(schemas)), schemas)
            result = self.case.ours(*inputs, *self._destination)
            return finish(result) if isinstance(result, pw.Table) else result

        return work

    def thalweg(self) -> Callable[[], Any]:
        return self._on_tables(lambda at, schema: pw.debug.table_from_arrow(self.tables[at], schema=schema), pa.table)

    def pathway(self) -> Callable[[], Any]:
        """It has no Arrow interface, so it reads JSON Lines and discards its result."""
        paths = [self.folder / f"{at}.jsonl" for at in range(len(self.tables))]
        for table, path in zip(self.tables, paths, strict=True):
            write_json_lines(table, path)

        def finish(result: Any) -> Any:
            pw.io.null.write(result)
            pw.run(monitoring_level=pw.MonitoringLevel.NONE)
            return result

        return self._on_tables(lambda at, schema: pw.io.jsonlines.read(paths[at], schema=schema, mode="static"), finish)

    def duckdb(self) -> Callable[[], Any]:
        connection = _duckdb()
        for name, table in zip("tu", self.tables, strict=False):
            # It gives each thread whole batches.
            connection.register(name, pa.Table.from_batches(table.to_batches(122_880), table.schema))
        query = self.case.sql.replace("{path}", str(self.output if self.case.read_back else self.prepared))

        def work() -> Any:
            relation = connection.sql(query)
            return None if self.case.read_back else relation.to_arrow_table()

        return work

    def polars(self) -> Callable[[], Any]:
        inputs = [self.prepared] if self.case.prepare else [pl.from_arrow(table).lazy() for table in self.tables]

        def work() -> Any:
            result = self.case.polars(*inputs, *self._destination)
            return result.collect() if isinstance(result, pl.LazyFrame) else result

        return work

    def can_run(self, peer: str) -> bool:
        return {"duckdb": self.case.sql, "polars": self.case.polars}.get(peer) is not None

    def measure(self, engine: str, repeats: int, stopwatch: Stopwatch) -> tuple[Seconds, pa.Table]:
        work, timings = getattr(self, engine)(), []
        for _ in range(repeats):
            result = None
            shutil.rmtree(self.output.parent, ignore_errors=True)
            self.output.parent.mkdir()
            with stopwatch.timing() as seconds:
                result = work()
            timings.append(seconds)
            if seconds["cpu"] > _LONG_RUN_S:
                break
        if self.case.read_back:
            result = self.case.read_back(self.output if result is None else result)
        elif isinstance(result, pw.Table):
            result = pa.Table.from_pandas(pw.debug.table_to_pandas(result), preserve_index=False)
        return least(timings), pa.table(result)

    def measure_copy(self) -> Seconds:
        """The time to copy the input's bytes to new memory."""
        timings = []
        for _ in range(3):
            with Stopwatch().timing() as seconds:
                for table in self.tables:
                    pa.concat_tables([table[:1], table[1:]]).combine_chunks()
            timings.append(seconds)
        return least(timings)
