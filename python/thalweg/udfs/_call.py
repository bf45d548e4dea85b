"""The expression that calls a user's function."""

from __future__ import annotations

from thalweg import _callables
from thalweg._context import context_of, fingerprint
from thalweg._expression.expression import Call
from thalweg._graph.terms import Term
from thalweg.udfs._executors import FullyAsyncExecutor
from thalweg.udfs._result_type import result_type, vectorised_result_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from thalweg._engine import Plan, _Expr
    from thalweg.udfs._udf import UDF


class UdfCall(Call):
    def __init__(self, udf: UDF, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        super().__init__(_callables.name_of(udf), *args, *kwargs.values())
        if not self._arguments:
            raise TypeError(f"{self._function} needs at least one argument to be called for each row")
        self._form = udf._batch_form
        if self._form:
            self._dtype = vectorised_result_type(udf.__wrapped__, udf.return_type)
        else:
            self._dtype = result_type(udf.__wrapped__, udf.return_type, udf.max_batch_size is not None)
        self._callable = _with_keywords(udf.func, len(args), list(kwargs)) if kwargs else udf.func
        self._behaviour = (udf.__wrapped__, tuple(kwargs), self._form or udf.max_batch_size is not None)
        self._is_async = _callables.is_async(udf.func)
        self._executor = udf.executor
        self._max_batch_size = udf.max_batch_size
        self._is_cached = udf.cache_strategy is not None
        self._is_deterministic = udf.deterministic
        self._propagates_none = udf.propagate_none

    def _bind(self, arguments: list[Term]) -> Term:
        gives_none = self._propagates_none and any(argument.dtype.holds_none for argument in arguments)
        dtype = self._dtype.optional() if gives_none else self._dtype
        behaviour = (*self._behaviour, gives_none)
        if isinstance(self._executor, FullyAsyncExecutor):
            from thalweg.udfs._fully_async import FullyAsyncCall

            return FullyAsyncCall(
                self._callable, behaviour, dtype, arguments, gives_none, self._executor.autocommit_duration_ms
            )
        if any(argument.dtype.is_future for argument in arguments):
            raise TypeError(f"{self._function} cannot take a Future; call await_futures() on the table first")
        if self._form:
            from thalweg.udfs import _vectors

            dtypes = [argument.dtype for argument in arguments]
            readers = _vectors.readers_for(self._form, self._function, dtypes, gives_none, self._is_cached)

        def emit(plan: Plan, built: list[_Expr]) -> _Expr:
            hashed = fingerprint(plan, *behaviour)
            options = dtype.for_engine, self._is_deterministic, gives_none, built, hashed, self._function
            if self._form:
                context = context_of(plan) if self._is_async else None
                vectorised = _vectors.Vectorised(self._callable, readers, dtype, self._max_batch_size, context)
                return plan.vector_udf(vectorised, *options, vectorised.gathered_rows)
            if not self._is_async and self._max_batch_size is None:
                return plan.udf(self._callable, *options)
            from thalweg.udfs._chunks import for_chunks

            function = for_chunks(self._callable, self._max_batch_size, self._is_async, context_of(plan))
            return plan.chunk_udf(function, *options)

        return Term(dtype, arguments, emit)

    def _not_none_in(self, argument: int) -> tuple[()]:
        return ()  # Even if the user's function is named like a built-in one.

    def _not_none_when(self, outcome: bool) -> tuple[()]:
        return ()


def _with_keywords(function: Callable[..., object], position_count: int, keywords: list[str]) -> Callable[..., object]:
    """The function, taking all its arguments by position."""
    if list(_callables.leading_parameters(function)[position_count:][: len(keywords)]) == keywords:
        return function

    def by_position(*values: object) -> object:
        return function(*values[:position_count], **dict(zip(keywords, values[position_count:], strict=True)))

    return _callables.wraps(function)(by_position)
