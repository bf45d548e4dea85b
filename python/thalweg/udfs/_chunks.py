"""Calls a batched or an async function for a chunk of rows, and waits for all of its results."""

from __future__ import annotations

import functools
import itertools

from thalweg import _callables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    from thalweg._context import RunContext

    _Outcomes = tuple[list[Any], dict[int, BaseException]]  # The results, and the exceptions of those that failed.
    _CallAll = Callable[[Iterable[Sequence[Any]]], _Outcomes]


def for_chunks(
    function: Callable[..., Any], max_batch_size: int | None, is_async: bool, context: RunContext
) -> Callable[..., _Outcomes]:
    """A function from a list for each argument to the outcome for each row, as `Plan.chunk_udf` takes it."""
    call_all = functools.partial(context.event_loop().call_all if is_async else call_in_turn, function)

    def call_for_chunk(*columns: list[Any]) -> _Outcomes:
        results: list[Any] = []
        failures: dict[int, BaseException] = {}
        for part in _cut(columns, context.max_expression_batch_size):
            if max_batch_size is None:
                more, failed = call_all(zip(*part, strict=True))
            else:
                more, failed = _call_for_batches(call_all, _cut(part, max_batch_size), function)
            failures.update((len(results) + row, failure) for row, failure in failed.items())
            results += more
        return results, failures

    return call_for_chunk


def _cut(columns: Sequence[list[Any]], row_count: int) -> list[list[list[Any]]]:
    return [[cells[first : first + row_count] for cells in columns] for first in range(0, len(columns[0]), row_count)]


def call_in_turn(function: Callable[..., Any], calls: Iterable[Sequence[Any]]) -> _Outcomes:
    results: list[Any] = []
    failures: dict[int, BaseException] = {}
    for index, arguments in enumerate(calls):
        try:
            results.append(function(*arguments))
        except Exception as failure:
            results.append(None)
            failures[index] = failure
    return results, failures


def _call_for_batches(call_all: _CallAll, batches: list[list[list[Any]]], function: Callable[..., Any]) -> _Outcomes:
    sizes = [len(batch[0]) for batch in batches]  # Taken first, since a function may consume its lists.
    answers, failed = call_all(batches)
    results: list[Any] = []
    failures: dict[int, BaseException] = {}
    for index, (size, answer) in enumerate(zip(sizes, answers, strict=True)):
        if index not in failed:
            try:
                results += one_for_each_row(answer, size, function)
                continue
            except Exception as failure:
                failed[index] = failure
        failures |= dict.fromkeys(range(len(results), len(results) + size), failed[index])
        results += [None] * size
    return results, failures


def one_for_each_row(answer: Any, row_count: int, function: Callable[..., Any]) -> list[Any]:
    if (
        isinstance(answer, str | bytes | dict | set)
        or not hasattr(answer, "__iter__")
        or getattr(answer, "ndim", 1) == 0
    ):
        raise TypeError(f"{_callables.name_of(function)} must return a list for a batch, not {type(answer).__name__}")
    results = list(itertools.islice(answer, row_count + 1))
    if len(results) != row_count:
        count = "more" if len(results) > row_count else len(results)
        raise ValueError(f"{_callables.name_of(function)} was given a batch of {row_count} rows, and returned {count}")
    return results
