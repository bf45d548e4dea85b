"""The filters in a store's requests. They are a dialect of JMESPath, which is translated here."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Mapping
from typing import Any

from thalweg.stdlib.indexing._filters import check_filter

# An unclosed quote runs to the end, so that no text is scanned twice.
_QUOTED = re.compile(r"""(`(?:\\.|[^`\\])*`?|'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?)""", re.DOTALL)
_NUMBER = re.compile(r"`\s*-?\d+(\.\d+)?([eE][-+]?\d+)?\s*`")
_NAME = re.compile(r'"[A-Za-z_][\w.]*"', re.ASCII)


@functools.lru_cache(maxsize=64)
def merged(metadata_filter: str | None, path_pattern: str | None) -> str | None:
    """Both as one condition in standard JMESPath. Raises ValueError for a bad one."""
    conditions = []
    if metadata_filter and metadata_filter.strip():
        conditions.append(_standard(metadata_filter))
        check_filter(conditions[0])  # By itself, or a stray bracket could pair with one below.
    if path_pattern:
        conditions.append(f"globmatch({_literal(path_pattern)}, path)")
        check_filter(whole := " && ".join(f"({condition})" for condition in conditions))
        return whole
    return conditions[0] if conditions else None


def check_request(request: Mapping[str, Any]) -> None:
    merged(request.get("metadata_filter"), request.get("filepath_globpattern"))
    if request.get("k", 0) < 0:
        raise ValueError("`k` must not be negative")


def _standard(text: str) -> str:
    pieces = _QUOTED.split(text)
    is_dialect = not any(_is_only_standard(*pieces[at - 1 : at + 2]) for at in range(1, len(pieces), 2))
    pieces[1::2] = map(_from_dialect if is_dialect else _with_bare_words, pieces[1::2])
    return "".join(pieces)


def _is_only_standard(before: str, quoted: str, after: str) -> bool:
    """Whether it makes no sense in the dialect: single quotes, a key that needs quotes, or an order among numbers."""
    if quoted[0] != "`":
        return not _NAME.fullmatch(quoted)
    is_ordered = before.rstrip().endswith(("<", "<=", ">", ">=")) or after.lstrip().startswith(("<", ">"))
    return is_ordered and bool(_NUMBER.fullmatch(quoted))


def _from_dialect(quoted: str) -> str:
    """There, what is in backticks is a string, and double quotes count for nothing."""
    if quoted[0] == '"':
        return quoted[1:-1]
    is_closed = len(quoted) > 1 and quoted.endswith("`")
    return _literal(quoted[1:-1].replace("\\`", "`").replace('"', "")) if is_closed else quoted


def _with_bare_words(quoted: str) -> str:
    """What is in backticks and is no JSON is a string in standard JMESPath too, though deprecated."""
    if quoted[0] == "`":
        try:
            json.loads(quoted[1:-1].replace("\\`", "`"))
        except (RecursionError, ValueError):
            return _from_dialect(quoted)
    return quoted


def _literal(text: str) -> str:
    if re.search(r"['\\]", text):
        return "`" + json.dumps(text).replace("`", r"\u0060") + "`"
    return f"'{text}'"
