"""Nodes: the operations that decide which rows there are. Sources and sinks build on these in `io` and `debug`."""

from __future__ import annotations

import itertools

from thalweg import _caller, _dtype
from thalweg._graph.terms import Column, columns_of
from thalweg._graph.universe import Universe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from thalweg._dtype import DType
    from thalweg._engine import _Table
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._graph.terms import Term

    _Parent = tuple["Projection", dict[Column, Column]]  # An input, and the column that carries each of its own.

_serial_numbers = itertools.count()


class Projection:
    """The columns that an operation takes from a node, in the order and under the names that it sees them."""

    __slots__ = ("columns", "names", "node")

    def __init__(self, node: Node, columns: Iterable[Column], names: Iterable[str] | None = None) -> None:
        """Without `names`, repeats are dropped, as is the id, which comes first in any case."""
        self.node = node
        if names is None:
            self.columns = [column for column in dict.fromkeys(columns) if column is not node.id]
            self.names = [column.name for column in self.columns]
        else:
            self.columns, self.names = list(columns), list(names)

    def add(self, column: Column) -> None:
        self.columns.append(column)
        self.names.append(column.name)

    def include(self, columns: Iterable[Column]) -> None:
        """Adds those that it lacks."""
        for column in columns:
            if column is not self.node.id and column not in self.columns:
                self.add(column)


class Sink:
    """Where a table's changes go."""

    name: str | None = None

    def __init__(self, input: Projection) -> None:
        self.input = input
        self.origin = _caller.origin()

    def build(self, lowering: Lowering, frame: Frame) -> None:
        raise NotImplementedError


class Node:
    """A set of rows. `columns` are those of the engine's table that `build` returns, with the id first.

    A node's parents are the inputs that each of its rows comes from under the same id. It can take more columns from
    them at any time, which spares a join.
    """

    never_ends = False
    is_error_log = False
    lists_rejections = False
    is_variable = False  # Of a loop.
    ends_loop = False
    is_append_only = False  # As the program may ask. The engine works out for itself what it can rely on.
    name: str | None = None  # Of a connector.

    def __init__(
        self, inputs: Sequence[Projection], universe: Universe | None = None, id_dtype: DType = _dtype.POINTER
    ) -> None:
        self.inputs = inputs
        self.universe = universe or Universe()
        self.origin = _caller.origin()
        self.serial_number = next(_serial_numbers)
        self.columns: list[Column] = []
        self.id = self._add("id", id_dtype)
        self._parents: list[_Parent] = []

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        """Adds the node to the plan, given a frame for each input."""
        raise NotImplementedError

    def compute(self, name: str, term: Term) -> Column:
        """A column that holds `term`, which reads only columns of this node."""
        return term if isinstance(term, Column) else Column(self, name, term.dtype, _caller.origin(), term)

    def descends_from(self, ancestor: Node) -> bool:
        """Whether `ancestor` is this node, or a parent, or a parent's parent, and so on."""
        return self._path_from(ancestor) is not None

    def reach(self, column: Column) -> Column:
        """The column here that holds `column`, whose node this one descends from."""
        path = self._path_from(column.node)
        assert path is not None
        for node, (input, carried) in path:
            if column not in carried:
                position = node.columns.index(next(reversed(carried.values()))) + 1
                input.add(column)
                carried[column] = Column(node, column.name, column.dtype, node.origin)
                carried[column].padding = column.padding
                node.columns.insert(position, carried[column])
            column = carried[column]
        return column

    def _path_from(self, ancestor: Node) -> list[tuple[Node, _Parent]] | None:
        steps: dict[Node, tuple[Node, _Parent]] = {}  # From each node that was found, one step towards this one.
        nodes = [self]
        for node in nodes:
            if node is ancestor:
                path = []
                while node is not self:
                    path.append(steps[node])
                    node = steps[node][0]
                return path
            for parent in node._parents:
                above = parent[0].node
                if above not in steps and above.serial_number >= ancestor.serial_number:
                    steps[above] = node, parent
                    nodes.append(above)
        return None

    def _add(self, name: str, dtype: DType) -> Column:
        self.columns.append(Column(self, name, dtype, self.origin))
        return self.columns[-1]

    def _carry(self, columns: Iterable[Column], can_be_missing: bool = False) -> dict[Column, Column]:
        """Adds a column for each of an input's, and says which is which."""
        carried = {}
        sides: dict[object, object] = {}  # New tokens, since both inputs of a join may come from one earlier join.
        for old in columns:
            carried[old] = new = self._add(old.name, old.dtype.optional() if can_be_missing else old.dtype)
            if old.padding or can_be_missing:
                side, dtype = old.padding or (None, old.dtype)
                new.padding = sides.setdefault(side, object()), dtype
        return carried

    def _inherit(self) -> dict[Column, Column]:
        """Makes the first input a parent, and carries its id and columns."""
        input = self.inputs[0]
        carried = {input.node.id: self.id} | self._carry(input.columns)
        self._parents.append((input, carried))
        return carried


class Source(Node):
    """Rows from outside the graph."""

    def __init__(self, dtypes: dict[str, DType], universe: Universe | None = None) -> None:
        super().__init__([], universe)
        self.fields = {name: self._add(name, dtype) for name, dtype in dtypes.items()}


class Filter(Node):
    def __init__(
        self, node: Node, columns: Iterable[Column], condition: Term, universe: Universe | None = None
    ) -> None:
        input = Projection(node, [*columns, *columns_of([condition])])
        super().__init__([input], universe or node.universe.subset(), node.id.dtype)
        self.is_append_only = node.is_append_only
        self.condition = condition
        self.carried = self._inherit()

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        return lowering.plan.filter(frames[0].table, frames[0].emit(self.condition))


class Relabel(Node):
    """The same rows, of which something else is claimed."""

    def __init__(self, node: Node, universe: Universe, id_dtype: DType) -> None:
        super().__init__([Projection(node, [])], universe, id_dtype)
        self.is_append_only = node.is_append_only
        self._inherit()

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        return frames[0].table


class Reindex(Node):
    """The same rows under other ids."""

    def __init__(self, node: Node, columns: Sequence[Column], new_id: Term) -> None:
        # A column may hold the old id, which then has to travel as a field.
        taken = list(dict.fromkeys([*columns, *(read for read in columns_of([new_id]) if read is not node.id)]))
        super().__init__([Projection(node, taken, (column.name for column in taken))], None, new_id.dtype)
        self.is_append_only = node.is_append_only
        self.new_id = new_id
        self.carried = self._carry(taken)

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        return lowering.plan.with_id(frames[0].table, frames[0].emit(self.new_id))


class Concat(Node):
    def __init__(
        self, inputs: Sequence[Projection], dtypes: dict[str, DType], universe: Universe, id_dtype: DType
    ) -> None:
        super().__init__(inputs, universe, id_dtype)
        self.is_append_only = all(input.node.is_append_only for input in inputs)
        self.fields = {name: self._add(name, dtype) for name, dtype in dtypes.items()}

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        return lowering.plan.concat([frame.table for frame in frames])
