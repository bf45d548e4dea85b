"""Tables written out as text."""

from __future__ import annotations

import re

from thalweg import _dtype
from thalweg._engine import Pointer
from thalweg._numerals import is_float, is_int
from thalweg._schema import as_schema
from thalweg.debug._scripted import TIME, table_from_cells
from thalweg.io._sources import dtypes_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from thalweg._table.table import Table
    from thalweg.debug._scripted import Cells

_NONE = frozenset(["", "None", "NaN", "nan", "NA", "NULL"])
_BOOLS = {"True": True, "TRUE": True, "true": True, "False": False, "FALSE": False, "false": False}
_RULE = re.compile(r"(?=.*--)[-:|\s]+")
_TO_NINES = str.maketrans("012345678", "999999999")


def table_from_markdown(
    table_def: str,
    id_from: Iterable[str] | None = None,
    unsafe_trusted_ids: bool = False,
    schema: type | None = None,
    *,
    split_on_whitespace: bool = True,
    _new_universe: bool = False,
) -> Table:
    """A table from text with a header and a line for each row. It may have outer bars, and a rule below the header.

    A column headed `id` or nothing holds labels, which ids are made from. `__time__` says when a row changes, and
    `__diff__` whether it is added (1) or retracted (-1). A cell that is empty or reads None, NaN, NA or NULL is None.

    Args:
        table_def: The text.
        id_from: Columns to make the ids from instead.
        unsafe_trusted_ids: Use the labels as ids as they are, without hashing them.
        schema: The columns' types and primary key. By default each type is the narrowest that fits.
        split_on_whitespace: Whether spaces separate cells as `|` does. They never do with outer bars or a rule.

    >>> people = pw.debug.table_from_markdown('''
    ...       | name  | age | __time__ | __diff__
    ...     1 | Alice | 15  | 2        | 1
    ...     2 | Bob   |     | 2        | 1
    ...     1 | Alice | 15  | 4        | -1
    ... ''')
    >>> people.typehints()["age"]
    int | None
    >>> pw.debug.compute_and_print(people)
                | name | age
    ^Z3QWT29... | Bob  |
    """
    cells = parse_markdown(table_def, schema, split_on_whitespace)
    return table_from_cells(cells, id_from, unsafe_trusted_ids, schema, shares_universe=not _new_universe)


def parse_markdown(text: str, schema: type | None, split_on_whitespace: bool = True) -> Cells:
    header_line, *lines = _barred_lines(text, split_on_whitespace)
    header = [name.strip() for name in header_line.split("|")]
    widths = [line.count("|") + 1 for line in lines]
    if lines and widths[0] == len(header) + 1:
        header = ["", *header]
    if header == ["", ""]:  # A lone bar: labels, and no columns.
        header, lines, widths = [""], [line.partition("|")[0] for line in lines], [1] * len(lines)
    header = [name or "id" for name in header]
    if len(set(header)) < len(header):
        raise ValueError(f"the header repeats a name: {' | '.join(header)}")
    for position, width in enumerate(widths):
        if width > len(header):
            row = " | ".join(cell.strip() for cell in lines[position].split("|"))
            raise ValueError(f"the row {row!r} has more cells than the header")
        if width < len(header):
            lines[position] += "|" * (len(header) - width)

    texts = list(map(str.strip, "|".join(lines).split("|"))) if lines else []
    dtypes = {} if schema is None else dtypes_of(as_schema(schema))
    cells = {name: _parse(name, texts[index :: len(header)], dtypes.get(name)) for index, name in enumerate(header)}
    labels = cells.pop("id", None)
    return cells, len(lines), labels


def _barred_lines(text: str, on_whitespace: bool) -> list[str]:
    """The header and the rows, with a bar between each two cells and nowhere else."""
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    if not lines:
        raise ValueError("a table needs at least a header")
    if len(lines) > 1 and "|" in lines[1] and _RULE.fullmatch(lines[1]):
        del lines[1]
        on_whitespace = False
    if all(len(line) > 1 and line[0] == line[-1] == "|" for line in lines):
        return [line[1:-1] for line in lines]
    if not on_whitespace:
        return lines
    singly_spaced = "\n".join(map(" ".join, map(str.split, lines)))
    return singly_spaced.replace(" |", "|").replace("| ", "|").replace(" ", "|").split("\n")


def _parse(name: str, texts: list[str], declared: _dtype.DType | None) -> list[Any]:
    """The values of one column: of the declared type, or else all of the narrowest that fits."""
    if name == TIME and all(map(str.isdecimal, texts)):  # The time at which input ends is too large for a cell.
        return list(map(int, texts))
    absent = _NONE - {"NaN", "nan"} if declared == _dtype.FLOAT else _NONE
    present = [text for text in texts if text not in absent]
    read = _reader_for(declared.required()) if declared else None
    read = read or _narrowest_reader(present, keeps_floats=bool(declared and declared.required() == _dtype.FLOAT))
    try:
        return [None if text in absent else read(text) for text in texts]
    except ValueError as error:
        raise ValueError(f"column {name!r} is of type {declared}: {error}") from None


def _reader_for(dtype: _dtype.DType) -> Callable[[str], object] | None:
    """For the types that a cell's look does not give away."""
    if dtype.is_pointer:
        return Pointer
    if dtype in (_dtype.STR, _dtype.NAIVE_TIME, _dtype.UTC_TIME, _dtype.DURATION):
        return dtype.typehint  # type: ignore[no-any-return]
    return str.encode if dtype == _dtype.BYTES else None


def _narrowest_reader(texts: list[str], keeps_floats: bool) -> Callable[[str], object]:
    # What is a number with nines for its digits is one with any digits, and a column has few such shapes.
    shapes = {*"\n".join(texts).translate(_TO_NINES).split("\n")}

    def are_all(test: Callable[[str], bool]) -> bool:
        return all(map(test, shapes)) or all(map(test, texts))

    if are_all(is_int):
        return int
    if keeps_floats and are_all(lambda text: text.lstrip("+-").isdecimal() or is_float(text)):
        return float
    if not are_all(is_float):
        return _BOOLS.__getitem__ if all(text in _BOOLS for text in texts) else str
    if not all(is_int(text) or _is_whole(float(text)) for text in texts):
        return float
    return lambda text: int(text) if is_int(text) else int(float(text))


def _is_whole(value: float) -> bool:
    return value.is_integer() and abs(value) < 2**63
