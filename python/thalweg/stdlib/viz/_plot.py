"""The layout of `Table.plot`."""

from __future__ import annotations

from thalweg._caller import no_such_column
from thalweg._optional import import_extra
from thalweg.stdlib.viz._feed import feed, for_browser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    import pandas as pd

    from thalweg._table.table import Table


def draw(table: Table, plotting_function: Callable[[Any], Any], sorting_col: str | None) -> Any:
    if sorting_col is not None and sorting_col not in table._columns:
        raise ValueError(f"for sorting_col, {no_such_column(sorting_col, table._columns)}")
    panel = import_extra("panel", "viz")
    panel.extension()
    source = import_extra("bokeh.models", "viz").ColumnDataSource(data={name: [] for name in table._columns})
    pane = panel.pane.Bokeh(plotting_function(source))

    def update(frame: pd.DataFrame) -> None:
        shown = for_browser(frame if sorting_col is None else frame.sort_values(sorting_col), False)
        data = {name: shown[name].to_numpy() for name in table._columns}
        document = source.document
        if document and document.session_context:  # A server's document may be changed only on its own thread.
            document.add_next_tick_callback(lambda: source.update(data=data))
        else:
            source.data = data
            if document:
                panel.io.push_notebook(pane)

    feed(table, update)
    return panel.Column(pane)
