"""Debug tables whose ids come and go alike share a universe."""

from __future__ import annotations

from collections import Counter

from thalweg import _engine
from thalweg._graph.universe import Universe
from thalweg.internals.parse_graph import G

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class History:
    """The id, time and diff of each change. Two are equal if they have the same changes, in any order."""

    def __init__(self, ids: Sequence[_engine.Pointer], times: Sequence[int], diffs: Sequence[int]) -> None:
        self.ids, self.times, self.diffs = ids, times, diffs

    def __len__(self) -> int:
        return len(self.ids)

    def __hash__(self) -> int:
        return hash((sum(map(hash, self.ids)), sum(self.times), sum(self.diffs)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History) and (vars(self) == vars(other) or self._counts() == other._counts())

    def _counts(self) -> dict[tuple[_engine.Pointer, int, int], int]:
        return dict(Counter(zip(self.ids, self.times, self.diffs, strict=True)))


def universe_of_history(history: History) -> Universe:
    known = G.scripted_universes
    if (universe := known.get(history)) is None:
        of_positions = known.get(range(len(history)))
        universe = of_positions if of_positions and history == _history_of_positions(len(history)) else Universe()
        known[history] = universe
    return universe


def universe_of_positions(row_count: int) -> Universe:
    """The ids are listed only if another table has as many."""
    known = G.scripted_universes
    if range(row_count) not in known:
        has_peer = any(len(key) == row_count for key in known)
        known[range(row_count)] = universe_of_history(_history_of_positions(row_count)) if has_peer else Universe()
    return known[range(row_count)]


def _history_of_positions(row_count: int) -> History:
    return History(list(map(_engine.pointer_from, zip(range(row_count)))), [0] * row_count, [1] * row_count)
