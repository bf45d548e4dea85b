"""The node that reduces each group of rows to one."""

from __future__ import annotations

from thalweg import _dtype, _engine
from thalweg._context import fingerprint
from thalweg._graph.nodes import Node, Projection
from thalweg._graph.terms import as_shown, columns_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from thalweg._dtype import DType
    from thalweg._engine import _Expr, _Reducer, _Table
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._graph.terms import Column, Term

    Changes = tuple[tuple[tuple[Any, ...], int], ...]  # Values and how many rows with them came, or went if negative.

_OF_NUMBERS = {"sum", "avg", "variance", "stddev", "median", "quantile"}


class Reduction:
    """One of the engine's reducers with its arguments, as `tw_reducer` describes it."""

    def __init__(
        self,
        function: str,
        arguments: Sequence[Term],
        *,
        skips_nones: bool = False,
        step: Callable[[Any, Changes], object] | None = None,
        append_only_step: Callable[[Any, Changes], object] | None = None,
        state_type: DType = _dtype.ANY,
        outlives_failures: bool = False,
    ) -> None:
        """`append_only_step` takes the place of `step` where no retraction can come."""
        self.function = function
        self.arguments = arguments = [*map(as_shown, arguments)] if function in _OF_NUMBERS else arguments
        self.skips_nones = skips_nones
        self.step = step
        self.append_only_step = append_only_step or step
        self.outlives_failures = outlives_failures
        dtypes = [argument.dtype for argument in arguments]
        if skips_nones:
            dtypes[0] = dtypes[0].required()
        self.dtype = _dtype.of_result(_engine.reducer_type, function, dtypes)
        if step:
            self.dtype = state_type.optional()


class Reducing(Node):
    """A row for each group of its input's rows. Each call of `reduce` adds a column."""

    carried: dict[Column, Column]  # The input's columns in which a group's rows agree.

    def __init__(self, node: Node, keys: Sequence[Column], id_dtype: DType) -> None:
        super().__init__([Projection(node, keys)], None, id_dtype)
        self.reductions: list[Reduction] = []

    def reduce(self, reduction: Reduction) -> Column:
        self.reductions.append(reduction)
        self.inputs[0].include(columns_of(reduction.arguments))
        result = self._add(reduction.function, reduction.dtype)
        # A group whose state is None has no row.
        return self.compute(result.name, result.narrowed([result])) if reduction.step else result

    def _reducers(self, lowering: Lowering, frame: Frame) -> tuple[list[_Reducer], list[_Expr]]:
        reducers = []
        for each in self.reductions:
            step = each.append_only_step if self.inputs[0].node.is_append_only else each.step
            udf = (
                lowering.plan.reducer_udf(step, each.dtype.for_engine, fingerprint(lowering.plan, step))
                if step
                else None
            )
            reducers.append((each.function, len(each.arguments), each.skips_nones, udf, each.outlives_failures))
        return reducers, [frame.emit(argument) for reduction in self.reductions for argument in reduction.arguments]


class Group(Reducing):
    stored_name: str | None = None  # By which a later run finds the state of its stateful reducers.

    def __init__(
        self, node: Node, keys: Sequence[Column], has_instance: bool = False, spreads_errors: bool = False
    ) -> None:
        super().__init__(node, keys, _dtype.pointer_of(key.dtype for key in keys))
        self.keys = keys
        self.has_instance = has_instance
        self.spreads_errors = spreads_errors
        self.carried = self._carry(keys)

    def build(self, lowering: Lowering, frames: list[Frame]) -> _Table:
        (frame,) = frames
        keys = [frame.positions[key] for key in self.keys]
        arguments = frame.table, keys, self.has_instance, self.spreads_errors, *self._reducers(lowering, frame)
        return lowering.named(self.stored_name, _engine.NAME_GIVEN, lowering.plan.group, *arguments)
