"""Guesses a schema from a CSV file."""

from __future__ import annotations

import csv
import gzip
import itertools
import os

from thalweg import _dtype
from thalweg._numerals import is_float, is_int
from thalweg._schema.builders import schema_from_dict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from os import PathLike
    from typing import Any

    from thalweg._schema.builders import Properties
    from thalweg._schema.schema import Schema

_LONGEST_FIELD = 2**31 - 1  # The csv module's own limit is far below the reader's.


def schema_from_csv(
    path: str | PathLike[str],
    *,
    name: str | None = None,
    properties: Properties = None,
    delimiter: str = ",",
    quote: str = '"',
    comment_character: str | None = None,
    escape: str | None = None,
    double_quote_escapes: bool = True,
    num_parsed_rows: int | None = None,
    encoding: str | None = None,
) -> type[Schema]:
    """Make a schema with the columns in a CSV file's header. Each is int, float or str: the first that fits its cells.

    An empty cell is not a number. With no rows to judge by, the columns are of type Any.

    Args:
        path: The file, which is gzipped if its name ends in .gz.
        name: The name of the class.
        properties: What holds for all columns.
        delimiter: Separates fields.
        quote: Encloses a field that holds delimiters or line breaks.
        comment_character: Lines that start with it are skipped.
        escape: Makes the next character literal.
        double_quote_escapes: Whether two quotes inside quotes stand for one.
        num_parsed_rows: How many rows to judge by. By default, all.
        encoding: That of the text, if it is not UTF-8.

    >>> _ = open("levels.csv", "w").write("gauge,year,level\\nupper,2024,3\\nlower,2024,1.5\\n")
    >>> pw.schema_from_csv("levels.csv")
    <Schema gauge: str, year: int, level: float>
    """
    dialect = {"delimiter": delimiter, "quotechar": quote, "escapechar": escape, "doublequote": double_quote_escapes}
    opener: Any = gzip.open if os.fsdecode(path).lower().endswith(".gz") else open
    usual_limit = csv.field_size_limit(_LONGEST_FIELD)
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            dtypes = _infer_types(path, _records(file, comment_character, dialect), num_parsed_rows)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not {encoding or 'UTF-8'} ({error.reason}); give its encoding=") from None
    finally:
        csv.field_size_limit(usual_limit)
    return schema_from_dict(dtypes, name=name, properties=properties)


def _records(lines: Iterable[str], comment: str | None, dialect: dict[str, Any]) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of its first line. Inside a quoted field, no line is a comment."""
    first_line = None

    def uncommented() -> Iterator[str]:
        nonlocal first_line
        for number, line in enumerate(lines, 1):
            if first_line or not (comment and line.startswith(comment)):
                first_line = first_line or number
                yield line

    for record in csv.reader(uncommented(), **dialect):
        if record:
            yield first_line or 0, record
        first_line = None


def _infer_types(
    path: object, records: Iterator[tuple[int, list[str]]], row_count: int | None
) -> dict[str, _dtype.DType]:
    line, names = next(records, (0, []))
    if not names:
        raise ValueError(f"{path} is empty, so it has no header to take columns from")
    dtypes = dict.fromkeys(names, _dtype.ANY)
    if len(dtypes) < len(names):
        raise ValueError(f"{path}:{line}: the header repeats {max(names, key=names.count)!r}")
    for line, record in itertools.islice(records, row_count):
        if len(record) != len(names):
            raise ValueError(f"{path}:{line}: the header has {len(names)} fields, but this record has {len(record)}")
        for name, cell in zip(names, map(str.strip, record), strict=True):
            if dtypes[name] is _dtype.STR:
                continue
            if dtypes[name] is not _dtype.FLOAT and is_int(cell):
                dtypes[name] = _dtype.INT
            else:
                dtypes[name] = _dtype.FLOAT if is_float(cell) else _dtype.STR
    return dtypes
