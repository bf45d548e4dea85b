"""Helpers for pipelines that call a parser or a splitter themselves."""

from __future__ import annotations

from typing import Any

from thalweg._json import Json
from thalweg._table.table import Table
from thalweg.udfs import udf
from thalweg.xpacks.llm._models import plain

__all__ = ["combine_metadata"]


@udf(deterministic=True)
def _text(part: Any) -> str:
    return part if isinstance(part, str) else str(plain(part)[0])


@udf(deterministic=True)
def _combined(part: Any, metadata: Any) -> Json:
    return Json((plain(metadata) or {}) | ({} if isinstance(part, str) else plain(part)[1]))


def combine_metadata(
    table: Table, from_column: str = "text", to_column: str = "metadata", clean_from_column: bool = True
) -> Table:
    """Move the metadata out of a column of (text, metadata) pairs.

    Args:
        table: The rows.
        from_column: The pairs. A bare text counts as having no metadata.
        to_column: The metadata that they are added to. It is made if it is missing.
        clean_from_column: Whether only the text is then left in `from_column`.
    """
    part = table[from_column]
    columns = {to_column: _combined(part, table[to_column] if to_column in table.column_names() else None)}
    return table.with_columns(**columns, **({from_column: _text(part)} if clean_from_column else {}))
