"""The term for a call under `fully_async_executor`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from thalweg import _engine
from thalweg._context import context_of
from thalweg._graph.lower import Frame
from thalweg._graph.terms import LateTerm, Term
from thalweg.udfs._dispatch import Work
from thalweg.udfs._replies import Requests, join_replies, stamp_of

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from thalweg._context import RunContext
    from thalweg._dtype import DType
    from thalweg._graph.lower import Lowering


class FullyAsyncCall(LateTerm):
    def __init__(
        self,
        function: Callable[..., Any],
        behaviour: tuple[object, ...],
        dtype: DType,
        arguments: Sequence[Term],
        propagates_none: bool,
        max_delay_ms: int | None,
    ) -> None:
        super().__init__(dtype.future(), arguments)
        self.function = function
        self.behaviour = behaviour
        self.result_type = dtype.awaited()
        self.propagates_none = propagates_none
        self.max_delay_ms = max_delay_ms

    def attach(self, lowering: Lowering, frame: Frame) -> Frame:
        row_id, *kept = frame.positions
        key = stamp_of(row_id, self.arguments)  # So that a changed row never meets the result for what it was.
        keyed = frame.extended(self.arguments).extended([key])
        work = _Calling(self, context_of(lowering.plan), lowering.origin)
        requests = Requests(key, key, key, self.arguments)
        table = join_replies(lowering, keyed, requests, work, kept)
        return Frame(lowering.plan, table, [row_id, *kept, self])


class _Calling(Work):
    def __init__(self, term: FullyAsyncCall, context: RunContext, origin: str) -> None:
        self.reply_types = {"result": term.result_type}
        self.max_delay_ms = term.max_delay_ms
        self.behaviour = term.behaviour
        self._term = term
        self._context = context
        self._origin = origin

    async def call(self, *arguments: Any) -> dict[str, Any]:
        if self._term.propagates_none and any(argument is None for argument in arguments):
            return {"result": None}
        result = await self._term.function(*arguments)
        _engine.type_of(result, self._term.result_type.for_engine)  # Raises if it does not fit.
        return {"result": result}

    def note_failure(self, failure: Exception) -> None:
        if self._context.terminates_on_error:
            raise failure
        if self.reject:
            self.reject(f"{type(failure).__name__}: {failure}".encode(errors="replace").decode().replace("\0", " "))
        else:
            self._context.failures.log_exception(failure, self._origin)

    def failed_reply(self) -> dict[str, Any]:
        return {"result": _engine.ERROR}
