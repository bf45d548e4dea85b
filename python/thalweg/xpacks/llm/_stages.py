"""A store's stages. Each gives a row any number of parts, and a row that it fails on is reported and skipped."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable
from typing import Any

import thalweg as pw
from thalweg import _callables
from thalweg._context import context_of
from thalweg._expression.expression import Call
from thalweg._graph.terms import Term
from thalweg._json import Json, of_text
from thalweg._values import _json_text
from thalweg.udfs import UDF, udf
from thalweg.xpacks.llm._models import as_udf, plain

FILE_ID = "_file_id"

_Parts = list[tuple[str, Json | None]]  # None stands for no metadata, which spares a call to merge it.
_Outcome = tuple[_Parts, str | None]  # With what went wrong.


def split(rows: pw.Table, processor: Callable[..., Any]) -> pw.Table:
    """For a parser or a splitter. A part's metadata is added to its row's."""
    return _parts(rows, _guarded(as_udf(processor), _checked_parts)(rows.text), _merged)


def rewrite(rows: pw.Table, processor: Callable[..., Any]) -> pw.Table:
    """For a post-processor, whose metadata replaces the row's."""
    return _parts(rows, _guarded(as_udf(processor), _one_part)(rows.text, rows.metadata), _replaced)


def _parts(rows: pw.Table, outcome: pw.ColumnExpression, combine: UDF) -> pw.Table:
    outcomes = rows.select(rows.metadata, outcome=outcome).await_futures()
    failed, done = outcomes.split(pw.this.outcome[1].is_not_none())
    failed = failed.select(pw.this.metadata, part=_Report(pw.this.metadata, pw.this.outcome[1]))
    parts = done.select(pw.this.metadata, part=pw.this.outcome[0]).concat(failed.remove_errors()).flatten(pw.this.part)
    own = parts.part[1]
    return parts.select(
        text=parts.part[0], metadata=pw.if_else(own.is_none(), parts.metadata, combine(parts.metadata, own))
    )


@udf(deterministic=True)
def _merged(inherited: Json, own: Json) -> Json:
    return Json(inherited.value | own.value)


@udf(deterministic=True)
def _replaced(old: Json, new: Json) -> Json:
    """The file stays known, or it would be listed as having no chunks."""
    return Json(new.value | {key: value for key, value in old.value.items() if key == FILE_ID and key not in new.value})


def _guarded(processor: UDF, shape: Callable[[Any], _Parts]) -> UDF:
    """The same function, with an `_Outcome` for a result. It takes a row at a time, so a row fails only itself."""
    function, takes_lists = processor.func, processor.max_batch_size is not None or processor._batch_form is not None

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if takes_lists:
            return function(*([plain(each)] for each in args), **{name: [each] for name, each in kwargs.items()})
        return function(*map(plain, args), **kwargs)

    def attempt(*args: Any, **kwargs: Any) -> _Outcome:
        try:
            result = call(args, kwargs)
            return shape(result[0] if takes_lists else result), None
        except Exception as failure:
            return [], _cause(failure)

    async def attempt_async(*args: Any, **kwargs: Any) -> _Outcome:
        try:
            result = await call(args, kwargs)
            return shape(result[0] if takes_lists else result), None
        except Exception as failure:
            return [], _cause(failure)

    guarded = copy.copy(processor)  # Its class may have a `__call__` of its own.
    guarded.func = guarded.__wrapped__ = attempt_async if _callables.is_async(function) else attempt
    guarded.return_type, guarded.max_batch_size, guarded._batch_form = _Outcome, None, None
    guarded.propagate_none = False
    return guarded


def _cause(failure: Exception) -> str:
    if isinstance(failure, UnicodeDecodeError):
        line = failure.object.count(b"\n", 0, failure.start) + 1
        return f"line {line} is not {failure.encoding.upper()}. Save it as that, or give the store a parser for it"
    return f"{type(failure).__name__}: {failure}"[:1000].encode(errors="replace").decode().replace("\0", " ")


def _checked_parts(result: Any) -> _Parts:
    return [_checked(part, keeps_empty=False) for part in result]


def _one_part(result: Any) -> _Parts:
    return [_checked(result, keeps_empty=True)]


def _checked(part: Any, keeps_empty: bool) -> tuple[str, Json | None]:
    """Raises for whatever the engine would refuse."""
    text, metadata = part if isinstance(part, tuple | list) and len(part) == 2 else (None, None)
    metadata = metadata.value if isinstance(metadata, Json) else metadata
    if not isinstance(text, str) or not isinstance(metadata, dict):
        raise TypeError(f"expected a pair of a str and a dict, got {part!r:.200}")
    text.encode()
    if not (metadata or keeps_empty):
        return text, None
    return text, of_text(_json_text(metadata).encode().decode())


def _complaint(metadata: Json, cause: str) -> str:
    return f"skipped {metadata.value.get('path') or f'document {metadata.value.get(FILE_ID)}'}: {cause}"


def _log(metadata: Json, cause: str) -> _Parts:
    logging.getLogger("thalweg").error("%s", _complaint(metadata, cause))
    return []


def _fail(metadata: Json, cause: str) -> _Parts:
    raise ValueError(_complaint(metadata, cause))


class _Report(Call):
    """Fails, and so reaches the error logs and the rejected rows, unless that would end the run. Then it only logs."""

    def __init__(self, metadata: pw.ColumnExpression, cause: pw.ColumnExpression) -> None:
        super().__init__("report", metadata, cause)

    def _bind(self, arguments: list[Term]) -> Term:
        log, fail = (udf(function)(*self._arguments)._bind(arguments) for function in (_log, _fail))
        return Term(
            log.dtype,
            arguments,
            lambda plan, built: (log if context_of(plan).terminates_on_error else fail).emit(plan, built),
        )
