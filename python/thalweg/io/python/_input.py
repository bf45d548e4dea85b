"""`input`: a table that the program changes through its run's handle."""

from __future__ import annotations

from thalweg.io import _sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._engine import _Table
    from thalweg._graph.lower import Lowering
    from thalweg._table.table import Table


def input(schema: type, *, name: str | None = None) -> Table:
    """A table that starts empty, and that only `Run.step` changes. It needs `pw.start`.

    With a primary key, an insertion replaces that key's row, and a deletion needs only the key. Without one, a deletion
    removes the oldest equal row.

    Args:
        schema: The columns. If it is append-only and has no key, the input stores no rows.
        name: A name for the source, which no other connector in the run may have.
    """
    return _Input(_sources.checked_schema(schema), "pw.io.python.input", name, None).table(is_endless=True)


class _Input(_sources.Connector):
    def read(self, lowering: Lowering) -> _Table:
        return self.read_steps(lowering)
