"""CSV files."""

from __future__ import annotations

from thalweg.io import fs
from thalweg.io._csv_settings import CsvParserSettings
from thalweg.io._options import check_keywords, flattened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Any

    import pandas as pd

    from thalweg._expression.expression import ColumnReference
    from thalweg._table.table import Table

__all__ = ["read", "write"]


def read(
    path: str | PathLike[str],
    *,
    schema: type | None = None,
    csv_settings: CsvParserSettings | None = None,
    mode: str = "streaming",
    object_pattern: str = "*",
    with_metadata: bool = False,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    encoding: str | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the records in CSV files, whose headers name the columns. The options are those of `pw.io.fs.read`.

    `path` is a file, a folder or a glob, and `schema` gives the columns to read. The files are followed for ever,
    unless `mode="static"`.

    >>> _ = open("pets.csv", "w").write("name,age\\nRex,3\\n")
    >>> pets = pw.io.csv.read("pets.csv", schema=pw.schema_from_types(name=str, age=int), mode="static")
    >>> pw.debug.compute_and_print(pets, include_id=False)
    name | age
    Rex  | 3
    """
    check_keywords(kwargs, is_strict=True)
    return fs.read(format="csv", **flattened(locals()))


def write(
    table: Table,
    filename: str | PathLike[str],
    *,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
    output_table_type: str = "stream_of_changes",
    min_commit_frequency: int | None = fs.BY_OUTPUT,
) -> None:
    """Have a run write a table as CSV. The options are those of `pw.io.fs.write`.

    Each change is a line, with its `time` and a `diff` of 1 or -1. With `output_table_type="snapshot"` the file has
    the current rows instead. Nothing is written until `pw.run`.
    """
    fs.write(format="csv", **locals())
