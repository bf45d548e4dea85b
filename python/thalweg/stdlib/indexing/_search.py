"""The engine's search, on which every index is built. include/thalweg/search.h has its contract."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Protocol, get_args

from thalweg import _dtype
from thalweg._expression.functions import cast
from thalweg._graph.nodes import Node, Projection
from thalweg._json import Json
from thalweg._table.table import Table

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from thalweg._engine import _Table
    from thalweg._expression.expression import ColumnExpression
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._graph.terms import Column

IDS = "_pw_index_reply_id"
SCORES = "_pw_index_reply_score"

Measure = Literal["cosine", "euclidean", "dot", "bm25", "listed"]  # In the order of `tw_measure`.


class Guide(Protocol):
    """A `tw_guide`. Slots are uint32, and vectors are rows of float32."""

    def add(self, slots: memoryview, vectors: memoryview, /) -> None: ...

    def remove(self, slots: memoryview, /) -> None: ...

    def propose(self, queries: memoryview, count: int, effort: int, /) -> object:
        """A buffer with `count` slots for each query, padded with 0xFFFFFFFF."""

    def size(self) -> int: ...


class _GuideOverBytes:
    def __init__(self, guide: Guide) -> None:
        self._guide = guide
        self.size = guide.size

    def add(self, slots: bytes, vectors: bytes) -> None:
        self._guide.add(memoryview(slots).cast("I"), memoryview(vectors).cast("f"))  # type: ignore[arg-type]

    def remove(self, slots: bytes) -> None:
        self._guide.remove(memoryview(slots).cast("I"))

    def propose(self, queries: bytes, count: int, effort: int) -> bytes:
        return bytes(self._guide.propose(memoryview(queries).cast("f"), count, effort))  # type: ignore[arg-type, call-overload, no-any-return]


class _Search(Node):
    """`indexed` is the item and the metadata, and `asked` the query, the count and the filter."""

    def __init__(
        self,
        listed: Sequence[Column],
        indexed: Sequence[Column],
        asked: Sequence[Column],
        method: tuple[Measure, int, bool],
        sieve: Callable[[str, list[bytes]], bytes] | None,
        guide: Callable[[], Guide] | None,
    ) -> None:
        queries, data = Projection(asked[0].node, asked), Projection(indexed[0].node, [*listed, *indexed])
        super().__init__([queries, data], queries.node.universe, queries.node.id.dtype)
        self._indexed, self._asked, self._method, self._sieve, self._guide = indexed, asked, method, sieve, guide
        self._inherit()
        self.lists = {each: self._add(each.name, _dtype.list_of(each.dtype)) for each in [data.node.id, *data.columns]}
        self.scores = self._add(SCORES, _dtype.list_of(_dtype.FLOAT))

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        queries, data = frames
        measure, dimensions, revises = self._method
        return lowering.plan.search(
            get_args(Measure).index(measure),
            dimensions,
            (data.table, *(data.positions[column] for column in self._indexed)),
            (queries.table, *(queries.positions[column] for column in self._asked)),
            self._sieve,
            self._guide and _GuideOverBytes(self._guide()),
            revises,
        )


def search(
    data: Table,
    item: ColumnExpression,
    metadata: ColumnExpression | None,
    queries: Table,
    query: ColumnExpression,
    count: ColumnExpression | int,
    filter: ColumnExpression | str | None,
    *,
    measure: Measure,
    revises: bool,
    dimensions: int | None = None,
    sieve: Callable[[str, list[bytes]], bytes] | None = None,
    guide: Callable[[], Guide] | None = None,
) -> Table:
    """For each of `queries`: each column of `data` as a list of its best rows' values, and their IDS and SCORES.

    `sieve` gives a byte for each of some distinct metadata, which says whether it passes a filter.
    """
    if measure not in ("bm25", "listed") and not dimensions:
        raise ValueError("an index of vectors needs its dimensions, or an embedder to find them from")
    names = list(data.column_names())
    indexed = [item, cast(Json | None, None) if metadata is None else metadata]
    read = data.select(**{f"value_{index}": each for index, each in enumerate([*indexed, *data])})
    asked = queries.select(query=query, count=count, filter=cast(str | None, filter))
    item_column, metadata_column, *listed = read._columns.values()
    node = _Search(
        listed,
        [item_column, metadata_column],
        list(asked._columns.values()),
        (measure, dimensions or 0, revises),
        None if filter is None else sieve,
        guide,
    )
    lists = {name: node.lists[column] for name, column in zip(names, listed, strict=True)}
    return Table(node, lists | {IDS: node.lists[read._node.id], SCORES: node.scores})
