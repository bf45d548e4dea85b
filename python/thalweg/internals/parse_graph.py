"""`G`, the record of what the program has declared."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sized

    from thalweg._graph.nodes import Sink
    from thalweg._graph.universe import Universe
    from thalweg._table.table import Table


class ParseGraph:
    """The sinks that `pw.run` feeds, and the tables that `pw.run_all` computes besides."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """Forget all sinks and tables, so that the next run has only those declared after this call."""
        self.sinks: list[Sink] = []
        self.debug_sinks: list[Sink] = []  # Fed only with debug=True.
        self.tables: list[Table] = []
        self.error_log: Table | None = None
        self.rejected_rows: Table | None = None
        self.scripted_universes: dict[Sized, Universe] = {}  # Of debug tables, by their ids.
        self.disk_cache_counts: dict[object, int] = {}  # Of the functions that have one, by their code.


G = ParseGraph()
