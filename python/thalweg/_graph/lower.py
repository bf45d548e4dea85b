"""Turns what some sinks need of the graph into a plan. The engine prunes and fuses, so nothing here tries to."""

from __future__ import annotations

from thalweg import _engine
from thalweg._context import context_of
from thalweg._graph.terms import Column, LateTerm
from thalweg._graph.trees import fold, reachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any, Protocol, TypeVar

    from thalweg._caller import Origin
    from thalweg._engine import Plan, _Expr, _Table
    from thalweg._graph.nodes import Node, Projection, Sink
    from thalweg._graph.terms import Term

    _Built = TypeVar("_Built")

    class Producer(Protocol):
        """Python code that feeds a source while the run lasts."""

        def start(self) -> None: ...

        def finish(self) -> None:
            """Waits for it, once the run has succeeded."""


class Frame:
    """A table in a plan, and where each column is in it."""

    __slots__ = ("plan", "positions", "table", "width")

    def __init__(self, plan: Plan, table: _Table, columns: Iterable[Term]) -> None:
        self.plan = plan
        self.table = table
        columns = list(columns)
        self.positions = {column: position for position, column in enumerate(columns)}
        self.width = len(columns)

    def extended(self, terms: Iterable[Term]) -> Frame:
        """The same rows, with a column for each of `terms` too."""
        row_id, *columns = dict.fromkeys([*self.positions, *terms])
        table = self.plan.select(self.table, [("kept", self.emit(column)) for column in columns])
        return Frame(self.plan, table, [row_id, *columns])

    def emit(self, term: Term) -> _Expr:
        return fold(term, lambda term: () if term in self.positions else term.arguments, self._emit_one)

    def _emit_one(self, term: Term, arguments: list[_Expr]) -> _Expr:
        if isinstance(term, Column) or term in self.positions:
            return self.plan.column(self.table, self.positions[term])
        return term.emit(self.plan, arguments)


def nodes_behind(sinks: Iterable[Sink]) -> list[Node]:
    """Every node that the sinks depend on, each after its inputs."""
    nodes = reachable((sink.input.node for sink in sinks), lambda node: (input.node for input in node.inputs))
    return sorted(nodes, key=lambda node: node.serial_number)


def _check_names(parts: Iterable[Node | Sink]) -> None:
    named: dict[str, Node | Sink] = {}
    for part in parts:
        if part.name is not None and (first := named.setdefault(part.name, part)) is not part:
            raise ValueError(
                f"two connectors are named {part.name!r}, at {first.origin} and at {part.origin}. Rename one of them"
            )


def _log_readers(nodes: list[Node]) -> set[Node]:
    """The logs among `nodes`, which are in order, and all that depends on one."""
    found: set[Node] = set()
    for node in nodes:
        if node.is_error_log or node.lists_rejections or any(input.node in found for input in node.inputs):
            found.add(node)
    return found


def _loop_bodies(nodes: list[Node]) -> set[Node]:
    """Those among `nodes`, which are in order, that are computed again in each round of a loop."""
    found: set[Node] = set()
    for node in nodes:
        if node.is_variable or (not node.ends_loop and any(input.node in found for input in node.inputs)):
            found.add(node)
    return found


class Lowering:
    """Builds `sinks` into `plan`, for a run with the `options` of `pw.run`. Sources may add to `producers`."""

    def __init__(self, plan: Plan, sinks: Sequence[Sink], options: Mapping[str, Any] | None = None) -> None:
        self.plan = plan
        self.sinks = sinks
        self.options = options or {}
        self.producers: list[Producer] = []
        self._frames: dict[Node, Frame] = {}

        nodes = nodes_behind(sinks)
        _check_names([*nodes, *sinks])
        self._log_readers = _log_readers(nodes)
        self.labels_origins = any(node.is_error_log for node in nodes) and not context_of(plan).terminates_on_error
        self.lists_rejections = any(node.lists_rejections for node in nodes)
        self._loop_bodies = _loop_bodies(nodes)
        wanted: dict[Node, list[Column]] = {node: [] for node in nodes}
        for input in [input for node in nodes for input in node.inputs] + [sink.input for sink in sinks]:
            wanted[input.node] += input.columns
        for node in nodes:
            self.set_origin(node.origin, node)
            table = node.build(self, [self._project(input) for input in node.inputs])
            self._frames[node] = self._widen(node, Frame(plan, table, node.columns), wanted[node])
        for sink in sinks:
            self.set_origin(sink.origin, sink.input.node)
            self.named(sink.name, _engine.NAME_GIVEN, sink.build, self, self._project(sink.input))

    def named(self, name: str | None, naming: int, build: Callable[..., _Built], *arguments: object) -> _Built:
        """Calls `build`. A later run finds by `name` what is stored for the source, sink or reducer that this makes."""
        self.plan.set_name(name, _engine.NAME_GUESSED if name is None else naming)
        built = build(*arguments)
        self.plan.set_name(None, _engine.NAME_GUESSED)
        return built

    def set_origin(self, origin: Origin, node: Node) -> None:
        """Says where what is built next, over the rows of `node`, was declared."""
        self.origin, self.reads_a_log = origin, node in self._log_readers
        self.is_in_loop = node in self._loop_bodies
        if self.labels_origins:
            self.plan.set_origin(context_of(self.plan).failures.label(origin, self.reads_a_log))
        else:
            self.plan.set_origin(origin)

    def _project(self, input: Projection) -> Frame:
        frame = self._frames[input.node]
        fields = [(name, frame.emit(column)) for name, column in zip(input.names, input.columns, strict=True)]
        return Frame(self.plan, self.plan.select(frame.table, fields), [input.node.id, *input.columns])

    def _widen(self, node: Node, frame: Frame, wanted: list[Column]) -> Frame:
        """Adds the computed columns that `wanted` needs, a level at a time, so that each is computed once."""
        levels: dict[float, list[Column]] = {}
        last_read: dict[Column, float] = dict.fromkeys(wanted, float("inf"))
        for column, level in _levels(reachable(wanted, lambda column: column.reads)).items():
            if column.definition:
                levels.setdefault(level, []).append(column)
            for read in column.reads:
                last_read[read] = max(last_read.get(read, 0), level)

        for level, added in sorted(levels.items()):
            held = (term for term in frame.positions if isinstance(term, Column) and term is not node.id)
            kept = [column for column in held if last_read.get(column, 0) > level]
            frame = self._attach_late_terms(frame, added)
            fields = [(column.name, frame.emit(column)) for column in kept]
            for column in added:
                self.set_origin(column.origin, node)
                fields.append((column.name, frame.emit(column.definition or column)))
            frame = Frame(self.plan, self.plan.select(frame.table, fields), [node.id, *kept, *added])
        return frame

    def _attach_late_terms(self, frame: Frame, columns: list[Column]) -> Frame:
        late = [(column, term) for column in columns for term in _late_terms(column.definition or column)]
        for column, term in late:
            self.set_origin(column.origin, column.node)
            frame = frame.extended(argument for argument in term.arguments if not _late_terms(argument))
        for column, term in late:
            self.set_origin(column.origin, column.node)
            frame = term.attach(self, frame)
        return frame


def _late_terms(term: Term) -> list[LateTerm]:
    """The innermost first."""
    return [part for part in reversed(reachable([term], lambda part: part.arguments)) if isinstance(part, LateTerm)]


def _levels(columns: list[Column]) -> dict[Column, float]:
    """A late value changes its row, and has all that follows it computed again. So it is put off until it is read."""
    levels: dict[Column, float] = {column: column.level for column in columns}
    for column in columns:
        if column.definition and _late_terms(column.definition):
            readers = (reader.level for reader in columns if column in reader.reads)
            levels[column] = min(readers, default=1 + max(other.level for other in columns)) - 0.5
    return levels
