"""Text files."""

from __future__ import annotations

from thalweg.io import fs
from thalweg.io._options import flattened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import Any

    import pandas as pd

    from thalweg._table.table import Table

__all__ = ["read"]


def read(
    path: str | PathLike[str],
    *,
    mode: str = "streaming",
    object_pattern: str = "*",
    with_metadata: bool = False,
    autocommit_duration_ms: int | None = 1500,
    name: str | None = None,
    max_backlog_size: int | None = None,
    debug_data: pd.DataFrame | None = None,
    encoding: str | None = None,
    **kwargs: Any,
) -> Table:
    """A table with each stripped line of some files in the column `data`. The options are those of `pw.io.fs.read`."""
    return fs.read(format="plaintext", **flattened(locals()))
