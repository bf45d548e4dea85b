"""Gives a widget a table's rows whenever they have changed."""

from __future__ import annotations

import collections
import threading

from thalweg import _dtype
from thalweg._engine import Pointer
from thalweg._handle.driver import is_finite
from thalweg._handle.live import final_snapshot
from thalweg._run import execute
from thalweg.debug._pandas import frame_of
from thalweg.io._sinks import Subscription, add_sink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    import pandas as pd

    from thalweg._table.table import Table

_SECONDS_BETWEEN_FRAMES = 0.1  # Each takes the whole table, so there cannot be one for each commit.
_KEPT_CHANGES = 10_000


def feed(table: Table, draw: Callable[[pd.DataFrame], None], shows_changes: bool = False) -> None:
    """`draw` gets frames by id: the only one at once if the table is finite, and otherwise an empty one first."""
    if not shows_changes and (snapshot := final_snapshot(table)) is not None:
        draw(snapshot.to_pandas())
        return
    follower = _Follower(table, draw, shows_changes)
    follower.draw()
    sink = Subscription(table, follower.on_change, follower.on_time_end, follower.draw)
    if is_finite(table):
        execute([sink], debug=True)
    else:
        add_sink(sink, None)


class _Follower:
    def __init__(self, table: Table, draw: Callable[[pd.DataFrame], None], shows_changes: bool) -> None:
        self._draw = draw
        self._shows_changes = shows_changes
        self._dtypes = {name: column.dtype.awaited() for name, column in table._columns.items()}
        self._names = [*self._dtypes, *(["__time__", "__diff__"] if shows_changes else [])]
        self._dtypes |= {"__time__": _dtype.ANY, "__diff__": _dtype.INT}
        self._commit: list[tuple[Pointer, dict[str, Any], bool]] = []
        self._lock = threading.Lock()  # Guards the rest, so that a frame has whole commits.
        self._rows: dict[Pointer, dict[str, Any]] = {}
        self._changes: collections.deque[tuple[Pointer, dict[str, Any]]] = collections.deque(maxlen=_KEPT_CHANGES)
        self._timer: threading.Timer | None = None

    def on_change(self, key: Pointer, row: dict[str, Any], time: int, is_addition: bool) -> None:
        self._commit.append((key, row, is_addition))

    def on_time_end(self, time: int) -> None:
        with self._lock:
            for key, row, is_addition in self._commit:
                if self._shows_changes:
                    self._changes.appendleft((key, row | {"__time__": time, "__diff__": 1 if is_addition else -1}))
                elif is_addition:
                    self._rows[key] = row
                else:
                    self._rows.pop(key, None)
            self._commit.clear()
            if not self._timer:
                self._timer = threading.Timer(_SECONDS_BETWEEN_FRAMES, self.draw)
                self._timer.start()

    def draw(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
            rows = self._changes or self._rows.items()
            columns = {name: [row[name] for _, row in rows] for name in self._names}
            self._draw(frame_of([key for key, _ in rows], columns, self._dtypes, True))


def for_browser(frame: pd.DataFrame, short_pointers: bool) -> pd.DataFrame:
    """Turns what a browser has no type for into text."""

    def cell(value: object) -> object:
        if isinstance(value, Pointer) and short_pointers:
            return f"{value!s:.8}..."
        return value if value is None or isinstance(value, bool | int | float | str) else str(value)

    frame = frame.copy()
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].map(cell)
    frame.index = frame.index.map(cell).rename("id")
    return frame
