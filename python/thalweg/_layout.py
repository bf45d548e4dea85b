"""Lays text out for people to read."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def as_columns(lines: Sequence[Sequence[str]]) -> str:
    """The cells, aligned to the left and parted by bars."""
    return side_by_side(list(zip(*lines, strict=True)) or [[""] * len(lines)])


def side_by_side(columns: Sequence[Sequence[str]]) -> str:
    """As `as_columns`, given the cells of each column."""
    template = "".join(f"%-{max(map(len, cells))}s | " for cells in columns[:-1]) + "%s"
    return "\n".join([(template % line).rstrip() for line in zip(*columns, strict=True)])
