"""What a case is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from .data import Rows

try:
    import polars as pl
except ImportError:
    pl = None  # Cases name it only inside the functions that Polars runs.

STATIC = ("static", "small")
CHANGING = ("backfill", "commit", "retract")
STREAM = ("stream",)
MODES = STATIC + CHANGING + STREAM
STREAM_COMMITS = 100


@dataclass(frozen=True)
class Case:
    """One job, for each engine that can do it. Results are compared by the position of their columns.

    Attributes:
        inputs: The names of one table's columns, or `Rows` for each table. Live modes change only the first.
        ours: From the input tables to the result. Pathway runs it too.
        sql: For DuckDB, which knows the inputs as `t` and `u`.
        polars: From a lazy frame for each input to the result.
        share: Of the suite's rows, for jobs whose rows are large or slow.
        is_race: False if the peers do an easier job, which serves only to check the result.
        unchecked: Columns of our result on which engines may rightly differ.
        prepare: For a job that takes something other than a table. From the rows and a free path to what `ours` gets,
            with the schema, and `polars` gets. It is `{path}` in `sql`. This is not timed.
        read_back: For a job that gives something other than a table. Each engine also gets a path to write to, and
            this turns what it returned, or else that path, into Arrow data. This is not timed.
    """

    name: str
    inputs: str | tuple[Rows, ...]
    ours: Callable[..., Any]
    sql: str | None = None
    polars: Callable[..., Any] | None = None
    modes: tuple[str, ...] = STATIC + CHANGING
    share: float = 1
    is_race: bool = True
    unchecked: tuple[str, ...] = ()
    prepare: Callable[[pa.Table, Path], Any] | None = None
    read_back: Callable[[Any], pa.Table] | None = None

    @property
    def tables(self) -> tuple[Rows, ...]:
        return (Rows(self.inputs),) if isinstance(self.inputs, str) else self.inputs

    def generate(self, count: int, seed: int) -> list[pa.Table]:
        return [rows.generate(count, seed, position) for position, rows in enumerate(self.tables)]


def expression(name: str, columns: str, ours: Any, sql: str | None = None, polars: Any = None, **options: Any) -> Case:
    """A case that computes one column, `v`. `polars` is given `pl.col`."""
    return Case(
        name,
        columns,
        lambda t: t.select(v=ours(t)),
        sql and f"SELECT {sql} FROM t",
        polars and (lambda t: t.select(polars(pl.col))),
        **{"modes": STATIC} | options,
    )
