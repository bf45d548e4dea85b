"""Wrappers that keep the rows of a batch apart, since which rows share one is chance.

Each takes an async function of a list, with a list for each keyword. An exception among its results is that row's.
"""

from __future__ import annotations

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from thalweg import _callables
from thalweg.udfs import CacheStrategy

_Async = Callable[..., Awaitable[Any]]


def halving(function: _Async, refusal: type[Exception]) -> _Async:
    """After a `refusal`, each half of the batch is tried by itself, so that only the guilty rows fail."""

    @_callables.wraps(function)
    async def for_batch(values: list[Any], **columns: list[Any]) -> list[Any]:
        try:
            return list(await function(values, **columns))
        except refusal as failure:
            if len(values) == 1:
                return [failure]
        results = []
        for half in (slice(len(values) // 2), slice(len(values) // 2, None)):
            results += await for_batch(values[half], **{name: column[half] for name, column in columns.items()})
        return results

    return for_batch


def reporting(function: _Async) -> _Async:
    """A batch can only fail whole. So where just some rows have failed, that is logged, and they get no value."""

    @_callables.wraps(function)
    async def for_batch(values: list[Any], **columns: list[Any]) -> list[Any]:
        results = await function(values, **columns)
        failures = {row: result for row, result in enumerate(results) if isinstance(result, BaseException)}
        if failures and len(failures) == len(results):
            raise failures[0]
        for row, failure in failures.items():
            logging.getLogger("thalweg").error("no vector for %.80r: %s", values[row], failure)
        return [None if row in failures else result for row, result in enumerate(results)]

    return for_batch


class _Misses:
    """The rows of a batch that the cache lacks. Those that turn up in one turn of the loop share a call."""

    def __init__(self, function: _Async) -> None:
        self._function = function
        self._rows: list[tuple[Any, dict[str, Any]]] = []
        self._call: asyncio.Task[list[Any]]

    async def compute(self, value: Any, options: dict[str, Any]) -> Any:
        if not self._rows:
            self._call = asyncio.create_task(self._call_for_rows())
        position = len(self._rows)
        self._rows.append((value, options))
        if isinstance(result := (await self._call)[position], Exception):
            raise result
        return result

    async def _call_for_rows(self) -> list[Any]:
        rows, self._rows = self._rows, []
        columns = {name: [options[name] for _, options in rows] for name in rows[0][1]}
        return list(await self._function([value for value, _ in rows], **columns))


_misses: contextvars.ContextVar[_Misses] = contextvars.ContextVar("misses")


def cached_by_row(function: _Async, strategy: CacheStrategy) -> _Async:
    """The cache keeps each row's result, and the function gets only the rows that it lacks."""

    @_callables.wraps(function)
    async def for_row(value: Any, **options: Any) -> Any:
        return await _misses.get().compute(value, options)

    cached = strategy.wrap_async(for_row)

    @_callables.wraps(function)
    async def for_batch(values: list[Any], **columns: list[Any]) -> list[Any]:
        _misses.set(_Misses(function))
        options = ({name: column[row] for name, column in columns.items()} for row in range(len(values)))
        calls = (cached(value, **own) for value, own in zip(values, options, strict=True))
        return await asyncio.gather(*calls, return_exceptions=True)

    return for_batch
