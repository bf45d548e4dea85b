"""Metadata filters, as the engine and servers use them. `jmespath` is imported only for a query that has one."""

from __future__ import annotations

import json
import logging

from thalweg._optional import import_extra

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def check_filter(text: str) -> None:
    """Raises ValueError for a bad filter. One that passes cannot fail, whatever the metadata."""
    _condition(text)


def passes(text: str | None, metadata: object) -> bool:
    """Whether one row's Json passes a filter, if there is one."""
    return text is None or _condition(text)(getattr(metadata, "value", metadata))


def sieve(text: str, metadata: list[bytes]) -> bytes:
    """For each JSON value, 1 if it passes the filter and else 0."""
    return bytes(map(_condition(text), json.loads(b"[%b]" % b",".join(metadata))))


def sieve_for(filter: object, forgives: bool = False) -> Callable[[str, list[bytes]], bytes] | None:
    """The sieve for a query's `metadata_filter`. If it `forgives`, a bad filter in a column matches nothing."""
    if isinstance(filter, str):
        check_filter(filter)
    return None if filter is None else _forgiving_sieve if forgives else sieve


def _forgiving_sieve(text: str, metadata: list[bytes]) -> bytes:
    try:
        return sieve(text, metadata)
    except ValueError as error:
        logging.getLogger("thalweg").warning("%s; it matches nothing", error)
        return bytes(len(metadata))


def _condition(text: str) -> Callable[[object], bool]:
    import_extra("jmespath", "search")
    from thalweg.stdlib.indexing._jmespath import compile_condition

    return compile_condition(text)
