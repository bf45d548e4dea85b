"""The widget of `Table.show`."""

from __future__ import annotations

import html

from thalweg._optional import import_extra
from thalweg.stdlib.viz._feed import feed, for_browser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import pandas as pd

    from thalweg._table.table import Table


def tabulate(table: Table, snapshot: bool, include_id: bool, short_pointers: bool, **options: Any) -> Any:
    panel = import_extra("panel", "viz")
    panel.extension("tabulator")
    widget = panel.widgets.Tabulator(
        # Tabulator shows cells as text, but takes titles as HTML.
        titles={name: html.escape(name) for name in table._columns},
        show_index=False,
        disabled=True,
        pagination="remote",
        **{name: value for name, value in options.items() if value is not None},
    )

    def draw(frame: pd.DataFrame) -> None:
        shown = for_browser(frame, short_pointers)
        widget.value = shown.reset_index(drop=not include_id or "id" in shown.columns)

    feed(table, draw, shows_changes=not snapshot)
    return panel.Column(widget)
