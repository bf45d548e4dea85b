"""The calls of `pw.debug`, and Python connectors: rows to and from Python's own objects."""

import contextlib

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

import pathway as pw

from .. import files
from ..case import STATIC, Case, pl

_COLUMNS = "i word price"


def _taking(name: str, prepare, ours, polars, share: float) -> Case:
    return Case(name, _COLUMNS, ours, None, polars, STATIC, share, prepare=prepare)


def _giving(name: str, ours, polars, read_back, share: float) -> Case:
    return Case(name, _COLUMNS, ours, None, polars, STATIC, share, read_back=read_back)


def _tuples(table: pa.Table, _) -> list[tuple]:
    return list(zip(*table.to_pydict().values(), strict=True))


def _from_tuples(rows: list[tuple]):
    return pl.DataFrame(rows, schema=_COLUMNS.split(), orient="row")


def _markdown(table: pa.Table, _) -> str:
    return "\n".join("|".join(map(str, row)) for row in [table.column_names, *_tuples(table, _)])


def _from_subject(rows: list[dict], schema):
    class Subject(pw.io.python.ConnectorSubject):
        def run(self) -> None:
            for row in rows:
                self.next(**row)

    return pw.io.python.read(Subject(), schema=schema)


def _subscribed(t, _) -> list[dict]:
    rows = []
    pw.io.subscribe(t, lambda key, row, time, is_addition: rows.append(row))
    pw.run(monitoring_level=pw.MonitoringLevel.NONE)
    return rows


def _printing(show):
    def ours(t, path) -> None:
        with path.open("w") as file, contextlib.redirect_stdout(file):
            show(t, include_id=False)

    return ours


def _read_printed(path) -> pa.Table:
    return pa.table(pd.read_csv(path, sep="|", skipinitialspace=True, keep_default_na=False).iloc[:, [0, 2]])


def _print_by_polars(t, path) -> None:
    t.sort(pl.all()).sink_csv(path, separator="|")


def _from_dicts(columns: dict) -> pa.Table:
    return pa.table({name: list(values.values()) for name, values in columns.items()})


def _dicts_by_polars(t, _) -> dict:
    return {column.name: dict(enumerate(column.to_list())) for column in t.collect()}


CASES = [
    _taking(
        "table_from_pandas",
        lambda table, _: table.to_pandas(),
        lambda frame, _: pw.debug.table_from_pandas(frame),
        lambda frame: pl.from_pandas(frame),
        0.2,
    ),
    _taking("table_from_rows", _tuples, lambda rows, schema: pw.debug.table_from_rows(schema, rows), _from_tuples, 0.1),
    _taking(
        "table_from_markdown",
        _markdown,
        lambda text, _: pw.debug.table_from_markdown(text),
        lambda text: pl.read_csv(text.encode(), separator="|"),
        0.02,
    ),
    _taking(
        "table_from_parquet",
        files.write_parquet,
        lambda path, _: pw.debug.table_from_parquet(path),
        lambda path: pl.scan_parquet(path),
        0.2,
    ),
    _taking("python_read", lambda table, _: table.to_pylist(), _from_subject, lambda rows: pl.DataFrame(rows), 0.1),
    _giving(
        "table_to_pandas",
        lambda t, _: pw.debug.table_to_pandas(t),
        lambda t, _: t.collect().to_pandas(),
        lambda frame: pa.table(frame.reset_index(drop=True)),
        0.2,
    ),
    _giving("table_to_dicts", lambda t, _: pw.debug.table_to_dicts(t)[1], _dicts_by_polars, _from_dicts, 0.1),
    _giving(
        "table_to_parquet",
        pw.debug.table_to_parquet,
        lambda t, path: t.sink_parquet(path),
        pyarrow.parquet.read_table,
        0.2,
    ),
    _giving("compute_and_print", _printing(pw.debug.compute_and_print), _print_by_polars, _read_printed, 0.05),
    _giving(
        "compute_and_print_update_stream",
        _printing(pw.debug.compute_and_print_update_stream),
        _print_by_polars,
        _read_printed,
        0.05,
    ),
    _giving("subscribe", _subscribed, lambda t, _: t.collect().to_dicts(), pa.Table.from_pylist, 0.1),
]
