"""The rows of a table's data files, as Arrow batches with the table's own columns."""

from __future__ import annotations

from thalweg import _dtype
from thalweg._caller import no_such_column
from thalweg.io import _parquet
from thalweg.io.deltalake import _columns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from deltalake import DeltaTable

    from thalweg.io._retry import Retry
    from thalweg.io.deltalake._lake import Lake
    from thalweg.io.deltalake._log import DataFile

_KNOWN_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "v2Checkpoint", "vacuumProtocolCheck"),
    *("variantType", "variantType-preview"),
}


class Layout:
    """How the wanted columns are stored, for as long as the table's definition stays the same."""

    def __init__(
        self, lake: Lake, table: DeltaTable, dtypes: dict[str, _dtype.DType], may_lack_columns: bool = False
    ) -> None:
        import pyarrow

        metadata, fields = table.metadata(), _columns.fields_of(table)
        mapping = metadata.configuration.get("delta.columnMapping.mode", "none")
        for feature in sorted(set(table.protocol().reader_features or ()) - _KNOWN_FEATURES):
            raise ValueError(f"{lake.label} uses the feature {feature}, which cannot be read")
        if mapping not in ("none", "name"):
            raise ValueError(f"{lake.label} uses column mapping by {mapping}, which cannot be read")
        types = pyarrow.schema(table.schema().to_arrow())
        self._lake = lake
        self._dtypes = dtypes
        self._stored_names = {}
        for name in dtypes:
            if name not in fields and not may_lack_columns:
                raise ValueError(f"in {lake.label}, {no_such_column(name, fields)}")
            field = fields.get(name, {"metadata": {}, "type": ""})
            if mapping != "none" and "'struct'" in str(field["type"]):
                raise ValueError(f"column {name!r} of {lake.label} is a struct, which column mapping rules out")
            stored_name = field["metadata"].get("delta.columnMapping.physicalName") if mapping != "none" else None
            self._stored_names[name] = stored_name or name
        self._types = {name: types.field(name).type if name in fields else pyarrow.null() for name in dtypes}
        self.partition_columns = [name for name in dtypes if name in metadata.partition_columns]

    def empty_batch(self) -> Any:
        import pyarrow

        return pyarrow.record_batch({name: pyarrow.nulls(0, type) for name, type in self._types.items()})

    def batches(self, file: DataFile, kept: Any, retry: Retry) -> Iterator[tuple[Any, int]]:
        """Each with the number of rows before it. `kept` is a deletion vector, or None."""
        done = 0
        pieces: Iterator[Any] | None = None

        def next_piece() -> Any:
            nonlocal pieces
            current, pieces = pieces or self._pieces(file, done), None  # After a failure the file is opened again.
            piece = next(current, None)
            pieces = current
            return piece

        while (piece := self._lake.attempt(retry, next_piece)) is not None:
            yield (piece if kept is None else _without_deleted(piece, kept[done : done + len(piece)])), done
            done += len(piece)

    def _pieces(self, file: DataFile, skipped: int) -> Iterator[Any]:
        import pyarrow

        try:
            with self._lake.files.open_input_file(file.path) as stream:
                parquet = _parquet.open_file(stream)
                present = set(parquet.schema_arrow.names)
                wanted = [name for name in self._stored_names.values() if name in present]
                for piece in _parquet.batches_of(parquet, wanted):
                    if skipped < len(piece):
                        rest = piece.slice(skipped)
                        yield pyarrow.record_batch({name: self._column(name, rest, file) for name in self._types})
                    skipped = max(skipped - len(piece), 0)
        except FileNotFoundError:
            raise FileNotFoundError(
                f"the file {file.path} of {self._lake.label} is gone. If a vacuum removed it, read the table afresh, "
                "under a new name if the run is persisted, and have vacuums keep files for longer"
            ) from None
        except pyarrow.ArrowInvalid as failure:
            raise ValueError(f"cannot read the file {file.path} of {self._lake.label}: {failure}") from None

    def _column(self, name: str, piece: Any, file: DataFile) -> Any:
        import pyarrow

        stored_name, wanted = self._stored_names[name], self._types[name]
        if name in self.partition_columns:
            values = file.partition or {}
            value = values.get(stored_name, values.get(name))
            if value in ("", None):  # Delta does not tell these apart.
                value = "" if self._dtypes[name] == _dtype.STR and pyarrow.types.is_string(wanted) else None
            return pyarrow.repeat(_partition_value(value, wanted), len(piece))
        if stored_name not in piece.schema.names:
            return pyarrow.nulls(len(piece))
        column = piece.column(stored_name)
        # The engine widens other types itself. Old writers leave a time's zone out, and structs can gain fields.
        if pyarrow.types.is_timestamp(column.type) and pyarrow.types.is_timestamp(wanted):
            return column.view(pyarrow.timestamp(column.type.unit, wanted.tz))
        return column.cast(wanted) if pyarrow.types.is_nested(wanted) and column.type != wanted else column


def _without_deleted(piece: Any, kept: Any) -> Any:
    """A vector may end with its last deletion."""
    import pyarrow

    return piece.filter(pyarrow.concat_arrays([kept, pyarrow.repeat(True, len(piece) - len(kept))]))


def _partition_value(value: Any, wanted: Any) -> Any:
    """The log has it as text, in which a time need not say that it is in UTC."""
    import pyarrow

    if not isinstance(value, str) or pyarrow.types.is_string(wanted):
        return pyarrow.scalar(value, wanted)
    if pyarrow.types.is_timestamp(wanted) and wanted.tz and value[-1:].isdecimal() and "+" not in value:
        value += "Z"
    return pyarrow.scalar(value, pyarrow.string()).cast(wanted)
