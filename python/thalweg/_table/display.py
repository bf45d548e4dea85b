"""The methods that show a table in a notebook."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from thalweg._handle.live import LiveTable
    from thalweg._table.table import Table


def repr_html(self: Table) -> str:
    """The first rows, if all sources end. Otherwise the columns, since showing a table must not start a stream."""
    from thalweg._display import as_html
    from thalweg._handle.live import final_snapshot

    if (snapshot := final_snapshot(self)) is not None:
        return snapshot._repr_html_()
    dtypes = {name: column.dtype for name, column in self._columns.items()}
    return as_html(dtypes, [], "This table changes. To see its rows, use pw.start, or its live() or show()")


def live(self: Table) -> LiveTable:
    """Start a run for this table alone. It stops when the result is dropped, and feeds no sink.

    >>> pw.debug.table_from_markdown("pet | age \\n Rex | 3").live()
    pet | age
    Rex | 3
    (1 row at time 0)
    """
    from thalweg._handle.live import LiveTable

    return LiveTable(self)


def show(
    self: Table,
    *,
    snapshot: bool = True,
    include_id: bool = True,
    short_pointers: bool = True,
    sorters: list[dict[str, str]] | None = None,
    page_size: int = 10,
    table_height: int = 400,
) -> Any:
    """A Panel widget of the rows. A table that keeps changing is fed by the next `pw.start` or `pw.run`.

    Args:
        snapshot: Whether to show the rows as they are now. If not, it shows the changes, the latest first.
        include_id: Whether to show each row's id.
        short_pointers: Whether to show only the start of each Pointer.
        sorters: As Panel's Tabulator takes them, such as `[{"field": "price", "dir": "desc"}]`.
        page_size: The rows on a page.
        table_height: In pixels.
    """
    from thalweg.stdlib.viz._table import tabulate

    return tabulate(
        self, snapshot, include_id, short_pointers, sorters=sorters, page_size=page_size, height=table_height
    )


def plot(self: Table, plotting_function: Callable[[Any], Any], sorting_col: str | None = None) -> Any:
    """A Panel layout with a Bokeh plot of the rows, which is fed as the widget of `show` is.

    Args:
        plotting_function: Makes the plot from a `ColumnDataSource` that has the table's columns.
        sorting_col: The name of a column to order the rows by.
    """
    from thalweg.stdlib.viz._plot import draw

    return draw(self, plotting_function, sorting_col)
