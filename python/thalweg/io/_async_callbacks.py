"""Runs a subscription's async callbacks on the event loop, while the commit waits."""

from __future__ import annotations

from thalweg import _callables
from thalweg._context import context_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from thalweg._context import RunContext
    from thalweg._graph.lower import Lowering

    _Callback = Callable[..., Any] | None
    _Callbacks = tuple[_Callback, _Callback, _Callback]


def awaited_callbacks(callbacks: _Callbacks, is_sorted: bool, lowering: Lowering) -> _Callbacks:
    """Plain functions for `on_change`, `on_time_end` and `on_end`, which wait for the async ones among them."""
    context = context_of(lowering.plan)
    on_change, on_time_end, on_end = callbacks[0], awaited(callbacks[1], context), awaited(callbacks[2], context)
    if on_change is None or not _callables.is_async(on_change):
        return on_change, on_time_end, on_end
    if is_sorted:
        raise ValueError(f"sort_by cannot order the calls of an async on_change (declared at {lowering.origin})")
    batch = _Batch(on_change, on_time_end, context)
    return batch.add, batch.end, on_end


def awaited(callback: _Callback, context: RunContext) -> _Callback:
    if callback is None or not _callables.is_async(callback):
        return callback
    loop = context.event_loop()
    return lambda *args: loop.wait_for(callback, *args)


class _Batch:
    """Changes whose calls run at once. Retractions are done before additions start, or an update could undo itself."""

    def __init__(
        self, on_change: Callable[..., Any], on_time_end: Callable[[int], object] | None, context: RunContext
    ) -> None:
        self._on_change = on_change
        self._on_time_end = on_time_end
        self._loop = context.event_loop()
        self._max_size = context.max_expression_batch_size
        self._changes: list[tuple[object, object, int, bool]] = []

    def add(self, key: object, row: object, time: int, is_addition: bool) -> None:
        if self._changes and (len(self._changes) == self._max_size or self._changes[-1][3] != is_addition):
            self._call()
        self._changes.append((key, row, time, is_addition))

    def end(self, time: int) -> None:
        self._call()
        if self._on_time_end:
            self._on_time_end(time)

    def _call(self) -> None:
        changes, self._changes = self._changes, []
        _, failures = self._loop.call_all(self._on_change, changes)
        if failures:
            raise failures[min(failures)]
