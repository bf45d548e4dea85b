"""`Snapshot`."""

from __future__ import annotations

from thalweg import _display
from thalweg._tracebacks import hide_frames_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import pandas as pd

    from thalweg import _engine
    from thalweg._graph.nodes import Projection


class Snapshot:
    """A table's rows at one commit, from `Run.read`. It never changes, and outlives its run.

    It is Arrow data, so `polars.DataFrame(snapshot)` and `pyarrow.table(snapshot)` work. Those have no ids or order.
    """

    def __init__(self, rows: _engine.Snapshot, columns: Projection) -> None:
        self._rows = rows
        self._dtypes = {name: column.dtype for name, column in zip(columns.names, columns.columns, strict=True)}

    @property
    def time(self) -> int:
        """The time of the commit."""
        return self._rows.time()

    def __len__(self) -> int:
        return self._rows.row_count()

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each row, in the order of the values from left to right."""
        return [dict(zip(self._dtypes, row, strict=True)) for row in self._first_rows(len(self))]

    def to_pandas(self, *, include_id: bool = True) -> pd.DataFrame:
        """The frame that `pw.debug.table_to_pandas` would give."""
        from thalweg.debug._pandas import frame_of

        ids, *columns = self._columns_by_id()
        return frame_of(ids, dict(zip(self._dtypes, columns, strict=True)), self._dtypes, include_id)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.arrow_stream()

    def __repr__(self) -> str:
        return _display.as_text(self._dtypes, self._first_rows(_display.SHOWN_ROWS), self._caption())

    def _repr_html_(self) -> str:
        return _display.as_html(self._dtypes, self._first_rows(_display.SHOWN_ROWS), self._caption())

    def _caption(self) -> str:
        shown = f", of which the first {_display.SHOWN_ROWS} are shown" if len(self) > _display.SHOWN_ROWS else ""
        return f"{len(self):,} {'row' if len(self) == 1 else 'rows'} at time {self.time}{shown}"

    def _columns_by_id(self) -> list[list[Any]]:
        """The ids, and then each column."""
        return self._rows.columns(len(self._dtypes), True, True, len(self))

    def _first_rows(self, limit: int) -> list[tuple[Any, ...]]:
        count = min(limit, len(self))
        columns = self._rows.columns(len(self._dtypes), False, False, count)
        return list(zip(*columns, strict=True)) if columns else [()] * count


hide_frames_of(Snapshot)
