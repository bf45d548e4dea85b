"""The ways to make a function on values into one on columns."""

from __future__ import annotations

import functools

from thalweg._caller import check_positive
from thalweg.udfs._call import UdfCall
from thalweg.udfs._executors import Executor, FullyAsyncExecutor, async_executor, auto_executor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Literal, TypedDict, overload

    from typing_extensions import Unpack

    from thalweg._expression.expression import ColumnExpression
    from thalweg.udfs._caches import CacheStrategy

    class _Options(TypedDict, total=False):
        return_type: Any
        deterministic: bool
        propagate_none: bool
        executor: Executor
        cache_strategy: CacheStrategy | None
        max_batch_size: int | None
        batch: Literal["numpy", "arrow"] | None


_AUTO = auto_executor()


class UDF:
    """The base of classes whose instances are functions on columns. A subclass defines `__wrapped__`, for one row.

    Args:
        return_type: The type of the result. By default it is the function's annotation, or else Any.
        deterministic: Whether equal arguments always give equal results. If so, the function is called again to
            retract a row. If not, each result is remembered for as long as its row may be retracted.
        propagate_none: Give None, without a call, where an argument is None.
        executor: Whether calls overlap; see `pw.udfs.async_executor` and `pw.udfs.fully_async_executor`.
        cache_strategy: Keeps results by their arguments; see `pw.udfs.InMemoryCache`.
        max_batch_size: Call the function with a list for each argument, of up to this many rows. It returns a list.
        batch: Call it with a read-only "numpy" or "arrow" array for each argument, of up to `max_batch_size` rows or
            65,536. It returns as long an array of either kind, or a list. A row's result must not depend on the other
            rows. After an exception the batch is halved and tried again, so that only the guilty rows fail.
    """

    __wrapped__: Callable[..., Any]
    _not_fingerprinted = (
        "_batch_form",
        "cache_strategy",
        "deterministic",
        "executor",
        "func",
        "max_batch_size",
        "return_type",
    )

    def __init__(
        self,
        *,
        return_type: Any = ...,
        deterministic: bool = False,
        propagate_none: bool = False,
        executor: Executor = _AUTO,
        cache_strategy: CacheStrategy | None = None,
        max_batch_size: int | None = None,
        batch: Literal["numpy", "arrow"] | None = None,
    ) -> None:
        check_positive(max_batch_size=max_batch_size)
        if batch not in (None, "numpy", "arrow"):
            raise ValueError(f'batch must be "numpy" or "arrow", not {batch!r}')
        if not isinstance(executor, Executor):
            raise TypeError(f"expected an executor, such as pw.udfs.async_executor(), got {executor!r}")
        if (batch or max_batch_size is not None) and isinstance(executor, FullyAsyncExecutor):
            raise ValueError("a fully async function takes one row at a time; for batches use async_executor()")
        self.return_type = return_type
        self.deterministic = deterministic
        self.propagate_none = propagate_none
        self.executor = executor
        self.cache_strategy = cache_strategy
        self.max_batch_size = max_batch_size
        self._batch_form = batch  # A subclass may well have a `batch` of its own.

    @functools.cached_property
    def func(self) -> Callable[..., Any]:
        """The function on values, under its executor's options and its cache, which all of its uses share."""
        function = self.executor._wrap(self.__wrapped__)
        if self.cache_strategy is None:
            return function
        from thalweg.udfs._caches import with_cache_strategy

        return with_cache_strategy(function, self.cache_strategy)

    def __call__(self, /, *args: object, **kwargs: object) -> ColumnExpression:
        """The function's result for each row. The arguments are expressions or constants."""
        return UdfCall(self, args, kwargs)


class _FunctionUDF(UDF):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        if not callable(function):
            raise TypeError(f"expected a function, got {function!r}")
        functools.update_wrapper(self, function, updated=())
        super().__init__(**options)


if TYPE_CHECKING:

    @overload
    def udf(fun: Callable[..., Any], /, **options: Unpack[_Options]) -> UDF: ...
    @overload
    def udf(**options: Unpack[_Options]) -> Callable[[Callable[..., Any]], UDF]: ...


def udf(
    fun: Callable[..., Any] | None = None,
    /,
    *,
    return_type: Any = ...,
    deterministic: bool = False,
    propagate_none: bool = False,
    executor: Executor = _AUTO,
    cache_strategy: CacheStrategy | None = None,
    max_batch_size: int | None = None,
    batch: Literal["numpy", "arrow"] | None = None,
) -> Any:
    """Make a function on values into one on columns. Use it as `@pw.udf`, or with the options that `UDF` takes.

    >>> @pw.udf(deterministic=True)
    ... def domain(email: str) -> str:
    ...     return email.partition("@")[2]
    >>> people = pw.debug.table_from_markdown("email \\n ada@example.org")
    >>> pw.debug.compute_and_print(people.select(domain=domain(people.email)), include_id=False)
    domain
    example.org
    """
    options = {name: value for name, value in locals().items() if name != "fun"}
    return functools.partial(_FunctionUDF, **options) if fun is None else _FunctionUDF(fun, **options)


def apply(fun: Callable[..., Any], *args: object, **kwargs: object) -> ColumnExpression:
    """Call `fun` on each row's values of the arguments. The result's type is its annotation, or else Any."""
    return udf(fun)(*args, **kwargs)


def apply_with_type(fun: Callable[..., Any], ret_type: object, *args: object, **kwargs: object) -> ColumnExpression:
    """Like `apply`, with `ret_type` as the type of the result."""
    return udf(fun, return_type=ret_type)(*args, **kwargs)


def apply_async(fun: Callable[..., Any], *args: object, **kwargs: object) -> ColumnExpression:
    """Like `apply`, with many rows' calls under way at once. A function that is not async runs on a pool of threads."""
    return udf(fun, executor=async_executor())(*args, **kwargs)
