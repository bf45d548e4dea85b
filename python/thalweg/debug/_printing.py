"""Prints tables."""

from __future__ import annotations

from types import NoneType

from thalweg import _team
from thalweg._engine import Pointer
from thalweg._json import Json
from thalweg._layout import side_by_side
from thalweg.debug._columns import order_of
from thalweg.debug._results import compute_changes
from thalweg.debug._scripted import DIFF, TIME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from thalweg._table.table import Table
    from thalweg.debug._results import Columns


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
        ids, *columns = changes.final(kwargs)
        shown = _order_by([*columns, ids])[:n_rows]
        _print(list(table._columns), [ids, *columns], shown, include_id, short_pointers)


def compute_and_print_update_stream(
    *tables: Table, include_id: bool = True, short_pointers: bool = True, n_rows: int | None = None, **kwargs: Any
) -> None:
    """Like `compute_and_print`, but print every change, with its `__time__` and a `__diff__` of 1 or -1."""
    if _team.follows():
        return
    for table, changes in zip(tables, compute_changes(tables, kwargs), strict=True):
        ids, *columns = changes.columns
        stamps = [changes.times, changes.diffs]
        shown = _order_by([*stamps, *columns, ids])[:n_rows]
        _print([*table._columns, TIME, DIFF], [ids, *columns, *stamps], shown, include_id, short_pointers)


def _order_by(columns: Columns) -> Sequence[int]:
    """The rows' positions by value, with None first; or as they are, if their values cannot be compared."""
    try:
        return order_of(list(zip(*map(_sort_keys, columns), strict=True)))
    except (TypeError, ValueError):
        return range(len(columns[0]))


def _sort_keys(cells: list[Any]) -> Iterable[object]:
    return map(_comparable, cells) if _holds_any(cells, NoneType, Json) else cells


def _holds_any(cells: list[Any], *classes: type) -> bool:
    return any(issubclass(found, classes) for found in set(map(type, cells)))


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


def _print(names: list[str], columns: Columns, shown: Sequence[int], include_id: bool, short_pointers: bool) -> None:
    if not names and not include_id:
        return
    none = "None" if len(names) == 1 and not include_id else ""  # Or else the row would be a blank line.

    def show(value: object) -> str:
        if isinstance(value, Pointer) and short_pointers:
            return f"{value!s:.8}..."
        return none if value is None else str(value)

    header = ["" if names else "id", *names] if include_id else names
    texts = [
        [name, *map(show if _holds_any(cells, NoneType, Pointer) else str, map(cells.__getitem__, shown))]
        for name, cells in zip(header, columns if include_id else columns[1:], strict=True)
    ]
    print(side_by_side(texts))
