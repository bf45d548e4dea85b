"""Turns Parquet's bytes into Arrow batches and back, with pyarrow. The engine deals with the files."""

from __future__ import annotations

import contextlib
import io
import itertools

from thalweg._arrow import schema_from_arrow
from thalweg._caller import no_such_column
from thalweg._optional import import_extra

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from thalweg._engine import ArrowData
    from thalweg._schema import Schema

    ReadAt = Callable[[int, int], bytes]  # From an offset and a size.

_BATCH_ROWS = 1 << 17
_BATCH_BYTES = 32 << 20
_BUFFER_BYTES = 4 << 20
_GROUP_ROWS = 1 << 19
_GROUP_BYTES = 64 << 20


def load() -> Any:
    import_extra("pyarrow", "parquet")
    return import_extra("pyarrow.parquet", "parquet")


def open_file(stream: object) -> Any:
    return load().ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us")


def batches_of(parquet: Any, columns: list[str]) -> Iterator[Any]:
    metadata = parquet.metadata
    size = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    row_count = int(min(max(_BATCH_BYTES * metadata.num_rows // max(size, 1), 1), _BATCH_ROWS))
    yield from parquet.iter_batches(row_count, columns=columns)


def is_marker(name: str) -> bool:
    """Such as Spark's _SUCCESS, and its checksums."""
    return name.startswith((".", "_"))


class Bytes(io.RawIOBase):
    """A file that can only be read at an offset, as pyarrow wants it."""

    def __init__(self, read_at: ReadAt, size: int) -> None:
        self._read_at = read_at
        self._size = size
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self._size)[whence]
        return self._offset

    def read(self, size: int = -1) -> bytes:
        start = self._offset
        self._offset = max(start, self._size if size < 0 else min(start + size, self._size))
        return self._read_at(start, self._offset - start) if self._offset > start else b""


def read_batches(names: list[str], read_at: ReadAt, size: int, is_used: bytes) -> Iterator[Any]:
    """What the engine calls for each file. A str says why that is malformed."""
    import pyarrow

    try:
        parquet = open_file(Bytes(read_at, size))
        present = parquet.schema_arrow.names
        if missing := set(names).difference(present):
            yield no_such_column(min(missing, key=names.index), present)
        else:
            yield from batches_of(parquet, list(itertools.compress(names, is_used)))
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, UnicodeError) as failure:
        yield f"it cannot be read as Parquet: {str(failure).strip()}"


def first_schema(files: Iterable[tuple[str, Callable[[], Any]]], place: str) -> type[Schema]:
    """Of the first of `files` that is whole. Each is a name, and a function that opens it."""
    load()
    import pyarrow

    problem = f"no file matches {place}"
    for name, open_bytes in files:
        try:
            with open_bytes() as stream:
                return schema_from_arrow(open_file(stream).schema_arrow, trusts_nullable=True)
        except pyarrow.ArrowInvalid as failure:
            problem = f"{name} cannot be read as Parquet ({failure})"
    raise ValueError(f"{problem}, so there is none to take the columns from. Give a schema")


class Writer:
    """The engine calls these, as thalweg/parquet.h describes."""

    def __init__(self) -> None:
        self._batches: list[Any] = []
        self._row_count = self._size_bytes = 0
        self._opened = contextlib.ExitStack()

    def begin(self, descriptor: int, schema: ArrowData) -> None:
        import pyarrow

        file = self._opened.enter_context(open(descriptor, "wb", closefd=False))  # noqa: SIM115
        self._writer = self._opened.enter_context(
            load().ParquetWriter(file, pyarrow.schema(schema), compression="zstd")
        )

    def add(self, data: ArrowData) -> None:
        import pyarrow

        batch = pyarrow.record_batch(data)
        self._batches.append(batch)
        self._row_count += len(batch)
        self._size_bytes += batch.get_total_buffer_size()
        if self._row_count >= _GROUP_ROWS or self._size_bytes >= _GROUP_BYTES:
            self._write_group()

    def end(self, is_kept: bool) -> None:
        with contextlib.nullcontext() if is_kept else contextlib.suppress(Exception), self._opened:
            if is_kept and self._batches:
                self._write_group()

    def _write_group(self) -> None:
        import pyarrow

        group, self._batches = pyarrow.Table.from_batches(self._batches), []
        self._row_count = self._size_bytes = 0
        self._writer.write_table(group)
