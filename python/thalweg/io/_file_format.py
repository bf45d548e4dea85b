"""How files become rows, wherever they are."""

from __future__ import annotations

import codecs
import functools

from thalweg import _engine
from thalweg._caller import choose
from thalweg._schema import schema_from_types
from thalweg.io import _options, _sources
from thalweg.io._csv_settings import DETECTED_DIALECT, CsvParserSettings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from thalweg._engine import Plan, _Table
    from thalweg._schema import Schema

RECORD_FORMATS = {"csv": _engine.FORMAT_CSV, "json": _engine.FORMAT_JSON_LINES, "parquet": _engine.FORMAT_PARQUET}
BYTES_FORMATS = {"binary": _engine.FORMAT_BINARY, "only_metadata": _engine.FORMAT_BINARY}
FORMATS = {
    **RECORD_FORMATS,
    "plaintext": _engine.FORMAT_TEXT_LINES,
    "plaintext_by_file": _engine.FORMAT_TEXT_FILE,
    **BYTES_FORMATS,
}


class FileFormat:
    """Checks the options of `pw.io.fs.read` that do not say where the files are. `format` is one of `formats`."""

    def __init__(
        self,
        formats: Mapping[str, int],
        format: str,
        mode: str,
        with_metadata: bool,
        max_backlog_size: int | None,
        *,
        schema: type | None = None,
        csv_settings: CsvParserSettings | None = None,
        json_field_paths: dict[str, str] | None = None,
        encoding: str | None = None,
        autocommit_duration_ms: int | None = 1500,
    ) -> None:
        kind = choose("format", format, formats)
        self.is_watched = choose("mode", mode, {"streaming": True, "static": False})
        for option, value, its_formats in [
            ("schema", schema, RECORD_FORMATS),
            ("csv_settings", csv_settings, ["csv"]),
            ("json_field_paths", json_field_paths, ["json"]),
            ("encoding", encoding, formats.keys() - {"parquet", *BYTES_FORMATS}),
        ]:
            if value is not None and format not in its_formats:
                raise ValueError(f"{option} does not apply to format {format!r}")

        contents = _schema_for(kind, schema)
        self.skips_contents = format == "only_metadata"
        self.has_metadata = with_metadata or self.skips_contents
        self._contents = (
            kind,
            csv_settings._dialect if csv_settings else DETECTED_DIALECT,
            None if encoding is None else _iconv_name(encoding),
            _parquet_reader(contents) if format == "parquet" else None,
            _sources.decoded_fields(contents, json_field_paths or {}),
            self.is_watched,
            _sources.is_append_only(contents),
        )
        self._backlog_rows = _options.backlog_rows(max_backlog_size)
        self._timer_ms = _options.timer_ms(autocommit_duration_ms)
        columns = _sources.with_metadata_column(contents) if self.has_metadata else contents
        self.schema = columns.without("data") if self.skips_contents else columns
        self._engine_names = [*contents.__columns__, _sources.METADATA]


class FormatSource(_sources.Connector):
    """A source of files, or of objects that are read as files are."""

    has_atomic_units = True
    format: FileFormat

    def engine_options(self) -> tuple[Any, ...]:
        format = self.format
        # A synchronization group holds a commit back whole, so each file gets its own.
        backlog_rows = 1 if self.group else format._backlog_rows
        return (*format._contents, backlog_rows, format.has_metadata, format.skips_contents, format._timer_ms)

    def shaped(self, plan: Plan, rows: _Table) -> _Table:
        """Gives the rows that the engine decodes the columns and ids of the schema."""
        return self.with_key_as_id(plan, self.select_fields(plan, rows, self.format._engine_names))


def _iconv_name(encoding: str) -> str | None:
    """Python has some names of its own. None stands for UTF-8."""
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return encoding
    name = name.replace("_", "-").replace("-le", "le").replace("-be", "be").replace("iso2022", "iso-2022")
    return {"utf-8": None, "utf-8-sig": None, "mac-roman": "macintosh"}.get(name, name)


def _parquet_reader(schema: type[Schema]) -> object:
    from thalweg.io import _parquet

    _parquet.load()
    return functools.partial(_parquet.read_batches, list(schema.__columns__))


def _schema_for(kind: int, schema: type | None) -> type[Schema]:
    if kind not in RECORD_FORMATS.values():
        return schema_from_types(data=bytes if kind == _engine.FORMAT_BINARY else str)
    schema = _sources.checked_schema(schema)
    if _sources.METADATA in schema.__columns__:
        raise ValueError("the column _metadata is reserved: leave it out of the schema, and pass with_metadata=True")
    return schema
