"""Files with a JSON object on each line."""

from __future__ import annotations

from thalweg.io import fs
from thalweg.io._options import flattened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Any

    import pandas as pd

    from thalweg._expression.expression import ColumnReference
    from thalweg._table.table import Table

__all__ = ["read", "write"]


def read(
    path: str | PathLike[str],
    *,
    schema: type | None = None,
    mode: str = "streaming",
    json_field_paths: dict[str, str] | None = None,
    object_pattern: str = "*",
    with_metadata: bool = False,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    encoding: str | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the objects in JSON Lines files. The options are those of `pw.io.fs.read`."""
    return fs.read(format="json", **flattened(locals()))


def write(
    table: Table,
    filename: str | PathLike[str],
    *,
    name: str | None = None,
    sort_by: Iterable[ColumnReference] | None = None,
    output_table_type: str = "stream_of_changes",
    min_commit_frequency: int | None = fs.BY_OUTPUT,
) -> None:
    """Have a run write a table as JSON Lines. The options are those of `pw.io.fs.write`."""
    fs.write(format="json", **locals())
