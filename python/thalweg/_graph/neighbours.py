"""The nodes that go by an order of rows: each row beside those before and after it, and the first rows."""

from __future__ import annotations

from thalweg._graph.nodes import Node, Projection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from thalweg._engine import _Table
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._graph.terms import Column


class Ordered(Projection):
    """Columns of rows that are lined up by `key`, and then by id, within each instance."""

    __slots__ = ("given", "instance", "key")

    def __init__(self, columns: Iterable[Column], key: Column, instance: Sequence[Column] = ()) -> None:
        self.given = list(columns)
        super().__init__(key.node, [*self.given, key, *instance])
        self.key = key
        self.instance = instance


class Neighbours(Node):
    """`before` and `after` give the columns of the nearest `candidates`, which by default are the rows themselves.

    Among those, they can be any `distance` away.
    """

    def __init__(self, rows: Ordered, candidates: Ordered | None = None, *, distance: int = 1) -> None:
        self.distance = distance
        self.sides = [rows, candidates] if candidates else [rows]
        super().__init__(self.sides, rows.node.universe, rows.node.id.dtype)
        self.carried = self._inherit()
        offered = [self.sides[-1].node.id, *self.sides[-1].columns]
        self.before = self._carry(offered, can_be_missing=True)
        self.after = self._carry(offered, can_be_missing=True)

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        plan = lowering.plan
        table = plan.neighbours(
            self.distance - 1,
            *(
                (frame.table, [frame.positions[column] for column in side.instance], [frame.positions[side.key]])
                for side, frame in zip(self.sides, frames, strict=True)
            ),
        )
        # Rows that are their own candidates offer the columns that they have gained since, which nothing here reads.
        own_count, offered_count = 1 + len(self.sides[0].columns), 1 + len(self.sides[-1].columns)
        positions = [*range(1, own_count)]
        for start in (own_count, own_count + offered_count):
            positions += range(start, start + len(self.before))
        fields = zip(self.columns[1:], positions, strict=True)
        return plan.select(table, [(column.name, plan.column(table, position)) for column, position in fields])


class TopK(Node):
    """The first `count` rows of each instance. With each column of `order`: if it descends, and if None comes last."""

    def __init__(
        self, node: Node, count: int, order: Sequence[tuple[Column, bool, bool]], instance: Sequence[Column]
    ) -> None:
        read = Projection(node, [*(column for column, _, _ in order), *instance])
        super().__init__([read], node.universe.subset(), node.id.dtype)
        self.count = count
        self.order = order
        self.instance = instance
        self._inherit()

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        (frame,) = frames
        order = [(frame.positions[column], descends, none_last) for column, descends, none_last in self.order]
        return lowering.plan.top_k(frame.table, self.count, order, [frame.positions[each] for each in self.instance])
