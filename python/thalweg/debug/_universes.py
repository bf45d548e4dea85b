"""Debug tables whose ids come and go alike share a universe."""

from __future__ import annotations

from thalweg import _engine
from thalweg._graph.universe import Universe
from thalweg.internals.parse_graph import G

_History = tuple[tuple[int, int, _engine.Pointer], ...]  # Each change's time, diff and id, sorted.


def universe_of_history(history: _History) -> Universe:
    known = G.scripted_universes
    if history not in known:
        of_positions = known.get(range(len(history)))
        known[history] = of_positions if of_positions and history == _history_of_positions(len(history)) else Universe()
    return known[history]


def universe_of_positions(row_count: int) -> Universe:
    """The ids are listed only if another table has as many."""
    known = G.scripted_universes
    if range(row_count) not in known:
        has_peer = any(len(key) == row_count for key in known)
        known[range(row_count)] = universe_of_history(_history_of_positions(row_count)) if has_peer else Universe()
    return known[range(row_count)]


def _history_of_positions(row_count: int) -> _History:
    return tuple(sorted((0, 1, _engine.pointer_from([position])) for position in range(row_count)))
