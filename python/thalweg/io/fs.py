"""Files on this machine, in any format."""

from __future__ import annotations

import os

from thalweg._caller import choose, warn
from thalweg.io import _options
from thalweg.io._csv_settings import CsvParserSettings
from thalweg.io._file_format import FORMATS, RECORD_FORMATS, FileFormat, FormatSource
from thalweg.io._sinks import TableSink, add_sink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    import pandas as pd

    from thalweg._engine import _Table
    from thalweg._expression.expression import ColumnReference
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._table.table import Table

__all__ = ["read", "write"]


class _FileSource(FormatSource):
    patterns: tuple[bytes, str | None]

    def read(self, lowering: Lowering) -> _Table:
        plan = lowering.plan
        return self.shaped(plan, plan.read_files(*self.patterns, *self.engine_options()))


def read(
    path: str | os.PathLike[str],
    format: str,
    *,
    schema: type | None = None,
    mode: str = "streaming",
    csv_settings: CsvParserSettings | None = None,
    json_field_paths: dict[str, str] | None = None,
    object_pattern: str = "*",
    with_metadata: bool = False,
    name: str | None = None,
    autocommit_duration_ms: int | None = 1500,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the records in some files.

    Args:
        path: A file, a folder or a glob. A folder is read with all that is below it.
        format: "csv" or "json", for records that fit `schema`. The others give one column, `data`: "plaintext" a row
            for each line, and "plaintext_by_file" and "binary" a row for each file. "only_metadata" gives a row for
            each file too, but just the column `_metadata`, and opens none.
        schema: The columns to read.
        mode: "static" reads the files once. "streaming" follows them for ever, as they are added, edited and deleted.
        csv_settings: How CSV is punctuated.
        json_field_paths: A JSON Pointer, such as "/user/name", for each column that is not a top-level key.
        object_pattern: Deprecated. A glob that the names of files in folders must match.
        with_metadata: Add the Json column `_metadata`, with the `path`, `size`, `owner`, `created_at`, `modified_at`
            and `seen_at` of each row's file. A change to any part of a file then replaces all of its rows.
        name: A name for the source, which no other connector in the run may have.
        autocommit_duration_ms: How long a change waits for others to share its commit, where a watermark follows.
            Elsewhere a change is committed at once.
        max_backlog_size: Ends a commit after the file that takes it past this many rows.
        debug_data: A frame whose rows replace those of the files under `pw.run(debug=True)`, and in `pw.debug`.
    """
    name = _options.connector_name(name, kwargs)
    if object_pattern != "*":
        warn("object_pattern is deprecated: put the glob in the path, as in 'logs/**/*.txt'", DeprecationWarning)
    file_format = FileFormat(
        FORMATS,
        format,
        mode,
        with_metadata,
        max_backlog_size,
        schema=schema,
        csv_settings=csv_settings,
        json_field_paths=json_field_paths,
        autocommit_duration_ms=autocommit_duration_ms,
    )
    source = _FileSource(file_format.schema, repr(os.fsdecode(path)), name, debug_data)
    source.patterns = (os.fsencode(path), None if object_pattern == "*" else object_pattern)
    source.format = file_format
    return source.table(is_endless=file_format.is_watched)


class FileSink(TableSink):
    """A change log in the file at `path`."""

    def __init__(self, table: Table, path: bytes, format: int, sort_by: Iterable[ColumnReference] | None) -> None:
        super().__init__(table, sort_by)
        self.path = path
        self._format = format

    def build(self, lowering: Lowering, frame: Frame) -> None:
        lowering.plan.write_file(frame.table, self.path, self._format, self.sort_by)


def write(
    table: Table,
    filename: str | os.PathLike[str],
    format: str,
    *,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
) -> None:
    """Have a run log a table's changes to a file, which it empties first unless it resumes an earlier run.

    Each line has the columns, the commit's `time`, and a `diff` of 1 for an addition or -1 for a retraction.

    Args:
        table: The table to write.
        filename: The file. A run that would also read it, or write it twice, is refused.
        format: "csv" or "json".
        name: A name for the sink.
        sort_by: Columns of `table` that order the lines of each commit.
    """
    add_sink(FileSink(table, os.fsencode(filename), choose("format", format, RECORD_FORMATS), sort_by), name)
