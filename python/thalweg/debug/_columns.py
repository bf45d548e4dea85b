"""Rearranges lists of cells, a whole column at a time."""

from __future__ import annotations

import itertools
import operator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator, Sequence
    from typing import Any


def rows_of(columns: Sequence[Sequence[Any]], row_count: int) -> Iterator[tuple[Any, ...]]:
    return zip(*columns, strict=True) if columns else itertools.repeat((), row_count)


def columns_of(rows: Collection[Sequence[Any]], column_count: int) -> list[list[Any]]:
    return [list(map(operator.itemgetter(position), rows)) for position in range(column_count)]


def order_of(keys: Sequence[Any]) -> list[int]:
    """The positions of the keys, from that of the least on."""
    return sorted(range(len(keys)), key=keys.__getitem__)


def taken(columns: Iterable[Sequence[Any]], positions: Sequence[int]) -> list[list[Any]]:
    return [[cells[position] for position in positions] for cells in columns]
