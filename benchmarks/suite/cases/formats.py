"""Reading and writing files."""

import contextlib
import sqlite3

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

import pathway as pw

from .. import files
from ..case import STATIC, Case, pl

_USUAL = "i word price flag"
# The columns, and the share of the rows.
_SHAPES = {
    "usual": (_USUAL, 1),
    "ints": ("n i j g", 1),
    "floats": ("x y", 1),
    "wide": (" ".join(f"i{number} word{number} price{number}" for number in range(40)), 0.03),
    "quoted": ("i quoted", 0.5),
    "long": ("i long", 0.1),
    "non_ascii": ("i foreign", 0.5),
    "optional": ("i maybe_g maybe_word", 1),
    "times": ("i naive", 0.5),
}


def _scan_json(path):
    frame = pl.scan_ndjson(path)
    return frame.with_columns(pl.col("^naive$").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f"))


_READERS = {
    "csv": (files.write_csv, "read_csv", lambda path: pl.scan_csv(path, try_parse_dates=True)),
    "json": (files.write_json_lines, "read_ndjson", _scan_json),
    "parquet": (files.write_parquet, "read_parquet", lambda path: pl.scan_parquet(path)),
}
_WRITERS = {
    "csv": (files.read_csv, lambda t, path: t.sink_csv(path)),
    "json": (files.read_json_lines, lambda t, path: t.sink_ndjson(path)),
    "parquet": (pyarrow.parquet.read_table, lambda t, path: t.sink_parquet(path)),
}


def _read(format: str, name: str, columns: str, share: float, arrange=lambda write: write) -> Case:
    write, function, polars = _READERS[format]
    return Case(
        f"read_{format}.{name}",
        columns,
        lambda path, schema: pw.io.fs.read(path, format, schema=schema, mode="static"),
        f"FROM {function}('{{path}}')",
        polars,
        modes=STATIC,
        share=share,
        prepare=arrange(write),
    )


def _writing(write, **options):
    def ours(t, path):
        write(t, path, **options)
        pw.run(monitoring_level=pw.MonitoringLevel.NONE)

    return ours


def _write(format: str, name: str, columns: str, share: float, **options) -> Case:
    read, polars = _WRITERS[format]
    return Case(
        f"write_{format}.{name}",
        columns,
        _writing(pw.io.fs.write, format=format, **options),
        f"COPY t TO '{{path}}' (FORMAT {format})",
        polars,
        modes=STATIC,
        share=share,
        read_back=lambda path: files.without_change_columns(read(path)),
    )


def _read_nested(path, schema):
    paths = {"zip": "/doc/user/address/zip", "price": "/doc/price"}
    return pw.io.jsonlines.read(
        path, schema=pw.schema_from_types(zip=int, price=float), json_field_paths=paths, mode="static"
    )


def _write_sqlite_by_python(t, path) -> None:
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE t (n, word, price)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?)", t.collect().iter_rows())


def _read_sqlite(path) -> pa.Table:
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return pa.table(pd.read_sql("SELECT n, word, price FROM t", connection))


CASES = [
    *(
        each(format, name, *shape)
        for each in (_read, _write)
        for format in ("csv", "json")
        for name, shape in _SHAPES.items()
    ),
    *(each("parquet", name, *_SHAPES[name]) for each in (_read, _write) for name in ("usual", "wide", "optional")),
    *(_read(format, "small_files", _USUAL, 0.05, files.in_small_files) for format in ("csv", "json")),
    _read("csv", "gzip", _USUAL, 0.5, files.gzipped),
    _read("json", "lists", "i numbers", 0.2),
    _write("csv", "snapshot", _USUAL, 1, output_table_type="snapshot"),
    Case(
        "read_json.nested",
        "doc",
        _read_nested,
        "SELECT doc.user.address.zip, doc.price FROM read_ndjson('{path}')",
        lambda path: pl.scan_ndjson(path).unnest("doc").select(pl.col.user.struct["address"].struct["zip"], "price"),
        modes=STATIC,
        share=0.3,
        prepare=files.write_json_lines,
    ),
    Case(
        "read_json.as_json",
        "doc",
        lambda path, schema: pw.io.jsonlines.read(path, schema=schema, mode="static").select(
            v=pw.this.doc["id"].as_int()
        ),
        "SELECT (doc ->> 'id')::BIGINT FROM read_ndjson('{path}', columns = {doc: 'JSON'})",
        modes=STATIC,
        share=0.3,
        prepare=files.write_json_lines,
    ),
    Case(
        "read_plaintext",
        "url",
        lambda path, _: pw.io.plaintext.read(path, mode="static"),
        "FROM read_csv('{path}', header = false)",
        lambda path: pl.scan_csv(path, has_header=False),
        modes=STATIC,
        share=0.5,
        prepare=lambda table, path: files.write_lines(table["url"], path),
    ),
    Case(
        "write_sqlite",
        "n word price",
        _writing(pw.io.sqlite.write, table_name="t", init_mode="replace"),
        polars=_write_sqlite_by_python,
        modes=STATIC,
        share=0.1,
        read_back=_read_sqlite,
    ),
]
