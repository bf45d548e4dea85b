"""Files on this machine, in any format."""

from __future__ import annotations

import os

from thalweg._caller import choose, warn
from thalweg._context import context_of
from thalweg.io import _options
from thalweg.io._csv_settings import CsvParserSettings
from thalweg.io._file_format import FORMATS, RECORD_FORMATS, FileFormat, FormatSource
from thalweg.io._sinks import TableSink, add_sink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    import pandas as pd

    from thalweg._engine import _Table
    from thalweg._expression.expression import ColumnReference
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._table.table import Table

__all__ = ["read", "write"]

BY_OUTPUT: Any = ...  # The default of min_commit_frequency, where None means no wait.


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
    encoding: str | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the records in some files.

    Args:
        path: A file, a folder or a glob. A folder is read with all that is below it.
        format: "csv", "json" or "parquet", for records that fit `schema`. The others give one column, `data`:
            "plaintext" a row for each line, and "plaintext_by_file" and "binary" a row for each file. "only_metadata"
            gives a row for each file too, but just the column `_metadata`, and opens none.
        schema: The columns to read. For Parquet, the default is those of the first file.
        mode: "static" reads the files once. "streaming" follows them for ever, as they are added, edited and deleted.
        csv_settings: How CSV is punctuated. By default, each header shows its delimiter.
        json_field_paths: A JSON Pointer, such as "/user/name", for each column that is not a top-level key.
        object_pattern: Deprecated. A glob that the names of files in folders must match.
        with_metadata: Add the Json column `_metadata`, with the `path`, `size`, `owner`, `created_at`, `modified_at`
            and `seen_at` of each row's file. A change to any part of a file then replaces all of its rows.
        name: A name for the source, which no other connector in the run may have.
        autocommit_duration_ms: How long a change waits for others to share its commit, where a watermark follows.
            Elsewhere a change is committed at once.
        max_backlog_size: Ends a commit after the file that takes it past this many rows.
        debug_data: A frame whose rows replace those of the files under `pw.run(debug=True)`, and in `pw.debug`.
        encoding: That of the text, such as "cp1252" or "utf-16", if it is not UTF-8.
    """
    name = _options.connector_name(name, kwargs)
    if object_pattern != "*":
        warn("object_pattern is deprecated: put the glob in the path, as in 'logs/**/*.txt'", DeprecationWarning)
    if format == "parquet" and schema is None:
        schema = _parquet_schema(os.fsdecode(path), object_pattern)
    file_format = FileFormat(
        FORMATS,
        format,
        mode,
        with_metadata,
        max_backlog_size,
        schema=schema,
        csv_settings=csv_settings,
        json_field_paths=json_field_paths,
        encoding=encoding,
        autocommit_duration_ms=autocommit_duration_ms,
    )
    source = _FileSource(file_format.schema, repr(os.fsdecode(path)), name, debug_data)
    source.patterns = (os.fsencode(path), None if object_pattern == "*" else object_pattern)
    source.format = file_format
    return source.table(is_endless=file_format.is_watched)


def _parquet_schema(path: str, object_pattern: str) -> type:
    import fnmatch
    import functools
    import glob

    from thalweg.io import _parquet

    def files() -> Iterator[str]:
        for match in [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True)):
            if not _parquet.is_marker(os.path.basename(match)) or _parquet.is_marker(os.path.basename(path)):
                yield match
            for folder, inner, names in os.walk(match):
                inner.sort()
                wanted = sorted(name for name in fnmatch.filter(names, object_pattern) if not _parquet.is_marker(name))
                yield from (os.path.join(folder, name) for name in wanted)

    openers = ((name, functools.partial(open, name, "rb")) for name in files() if os.path.isfile(name))
    return _parquet.first_schema(openers, path)


class FileSink(TableSink):
    """A change log or a snapshot at `path`."""

    path: bytes
    format: int
    is_snapshot: bool
    interval_ms: int
    make_writer: Callable[[], object] | None = None  # For Parquet.

    def build(self, lowering: Lowering, frame: Frame) -> None:
        context_of(lowering.plan).claim_output(self.path, self.origin)
        writer = self.make_writer() if self.make_writer else None
        lowering.plan.write_file(
            frame.table, self.path, self.format, self.is_snapshot, self.interval_ms, writer, self.sort_by
        )


def write(
    table: Table,
    filename: str | os.PathLike[str],
    format: str,
    *,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
    output_table_type: str = "stream_of_changes",
    min_commit_frequency: int | None = BY_OUTPUT,
) -> None:
    """Have a run log a table's changes to a file, or keep a file equal to the table.

    Args:
        table: The table to write.
        filename: The file; for a Parquet log, a folder. A run that would also read it, or write it twice, is refused.
        format: "csv", "json" or "parquet".
        name: A name for the sink.
        sort_by: Columns of `table` that order the lines of each commit, or of the snapshot.
        output_table_type: "stream_of_changes" adds a line for each change, with the commit's `time` and a `diff` of 1
            or -1. The log is emptied first, unless the run resumes an earlier one. "snapshot" replaces the file with
            the table's rows.
        min_commit_frequency: The least milliseconds between two writes: by default 1,000 for a snapshot, 60,000 for a
            Parquet log, and otherwise 0. None is 0 too. What still waits is written when the run ends.
    """
    sink = FileSink(table, sort_by)
    sink.path = os.fsencode(filename)
    sink.format = choose("format", format, RECORD_FORMATS)
    sink.is_snapshot = _options.is_snapshot(output_table_type)
    usual_ms = 1000 if sink.is_snapshot else 60_000 if format == "parquet" else 0
    sink.interval_ms = usual_ms if min_commit_frequency is BY_OUTPUT else _options.interval_ms(min_commit_frequency)
    if format == "parquet":
        from thalweg.io import _parquet

        _parquet.load()
        sink.make_writer = _parquet.Writer
    add_sink(sink, name)
