"""Prints tables."""

from __future__ import annotations

from thalweg import _team
from thalweg._engine import Pointer
from thalweg._json import Json
from thalweg._layout import as_columns
from thalweg.debug._results import compute_changes, final_rows
from thalweg.debug._scripted import DIFF, TIME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from thalweg._table.table import Table
    from thalweg.debug._results import Row


def compute_and_print(
    *tables: Table, include_id: bool = True, short_pointers: bool = True, n_rows: int | None = None, **kwargs: Any
) -> None:
    """Compute tables from scratch, and print their final rows in the order of their values.

    Args:
        tables: The tables, whose sources must all end. Nothing else that was declared is run.
        include_id: Whether to show each row's id.
        short_pointers: Whether to show only the start of each id.
        n_rows: The most rows to show of each table.
        kwargs: Options of `pw.run`.

    >>> pw.debug.compute_and_print(pw.debug.table_from_markdown("n | word\\n3 | c\\n1 |\\n2 | b"), n_rows=2)
                | n | word
    ^YYY4HAB... | 1 |
    ^Z3QWT29... | 2 | b
    """
    if _team.follows():
        return
    for table, changes in zip(tables, compute_changes(tables, kwargs, n_rows), strict=True):
        rows = _ordered(list(final_rows(changes, kwargs).items()), lambda row: row)
        _print(list(table._columns), rows[:n_rows], include_id, short_pointers)


def compute_and_print_update_stream(
    *tables: Table, include_id: bool = True, short_pointers: bool = True, n_rows: int | None = None, **kwargs: Any
) -> None:
    """Like `compute_and_print`, but print every change, with its `__time__` and a `__diff__` of 1 or -1."""
    if _team.follows():
        return
    for table, changes in zip(tables, compute_changes(tables, kwargs), strict=True):
        rows = _ordered([(key, (*row, time, diff)) for key, row, time, diff in changes], lambda row: row[-2:] + row)
        _print([*table._columns, TIME, DIFF], rows[:n_rows], include_id, short_pointers)


def _ordered(rows: list[tuple[Pointer, Row]], sort_key: Callable[[Row], Row]) -> list[tuple[Pointer, Row]]:
    """The rows by value, with None first, and then by id; or as they are, if their values cannot be compared."""
    try:
        return sorted(rows, key=lambda row: (*map(_comparable, sort_key(row[1])), row[0]))
    except (TypeError, ValueError):
        return rows


def _comparable(cell: object) -> object:
    if cell is None:
        return _LEAST
    return str(cell) if isinstance(cell, Json) else cell


class _Least:
    def __lt__(self, other: object) -> bool:
        return True

    def __gt__(self, other: object) -> bool:
        return False


_LEAST = _Least()


def _print(names: list[str], rows: Sequence[tuple[Pointer, Row]], include_id: bool, short_pointers: bool) -> None:
    if not names and not include_id:
        return
    none = "None" if len(names) == 1 and not include_id else ""  # Or else the row would be a blank line.

    def show(value: object) -> str:
        if isinstance(value, Pointer) and short_pointers:
            return f"{value!s:.8}..."
        return none if value is None else str(value)

    header = ["" if names else "id", *names] if include_id else names
    lines = [header, *([show(value) for value in ((key, *row) if include_id else row)] for key, row in rows)]
    print(as_columns(lines))
