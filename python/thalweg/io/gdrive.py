"""Files in Google Drive."""

from __future__ import annotations

import os

from thalweg._optional import import_extra
from thalweg.io import _options
from thalweg.io._file_format import BYTES_FORMATS, FileFormat
from thalweg.io._objects import read_objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg._table.table import Table
    from thalweg.io._aliases import DurationLike

__all__ = ["read"]

_THREAD_COUNT = 4


def read(
    object_id: str,
    *,
    mode: str = "streaming",
    format: str = "binary",
    object_size_limit: int | None = None,
    refresh_interval: DurationLike = 30,
    service_user_credentials_file: str | os.PathLike[str],
    with_metadata: bool = False,
    file_name_pattern: list[str] | str | None = None,
    name: str | None = None,
    max_backlog_size: int | None = None,
    **kwargs: Any,
) -> Table:
    """A table with a row for each file, whose bytes are in the column `data`. It needs `thalweg[gdrive]`.

    Docs, Sheets and Slides come as docx, xlsx and pptx. A shortcut, or a file that is too large, has empty `data`.

    Args:
        object_id: The id of a file, or of a folder, which is read with all that is below it.
        mode: "static" reads the files once. "streaming" follows them for ever, as they are added, edited and trashed.
        format: "binary", or "only_metadata" for just the column `_metadata`, with nothing downloaded.
        object_size_limit: The size in bytes of the largest file to download.
        refresh_interval: The time between listings, in seconds or as a timedelta.
        service_user_credentials_file: The JSON key of a service account that the files are shared with.
        with_metadata: Add the Json column `_metadata`, with Drive's `id`, `name`, `mimeType`, `parents`,
            `modifiedTime`, `size`, `thumbnailLink` and `lastModifyingUser`, and `url`, `path`, `seen_at` and `status`.
        file_name_pattern: A glob, such as "*.pdf", or a list of them. Only files whose names match one are read.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Ends a commit after this many rows.
    """
    if not isinstance(object_id, str) or not object_id:
        raise ValueError(f"object_id must be the id of a file or a folder, not {object_id!r}")
    if object_size_limit is not None and (not isinstance(object_size_limit, int) or object_size_limit < 0):
        raise ValueError(f"object_size_limit must be a number of bytes or None, not {object_size_limit!r}")
    patterns = [file_name_pattern] if isinstance(file_name_pattern, str) else file_name_pattern
    if patterns is not None and not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError(f"file_name_pattern must be a str or a list of them, not {file_name_pattern!r}")
    file_format = FileFormat(BYTES_FORMATS, format, mode, with_metadata, max_backlog_size)
    import_extra("googleapiclient", "gdrive")
    from thalweg.io._drive import Drive, load_credentials

    credentials = load_credentials(os.fsdecode(service_user_credentials_file))
    return read_objects(
        f"{object_id!r} in Google Drive",
        lambda warn: Drive(credentials, object_id, patterns, object_size_limit, file_format.skips_contents, warn),
        file_format,
        name=_options.connector_name(name, kwargs),
        refresh_seconds=_options.seconds("refresh_interval", refresh_interval),
        thread_count=_THREAD_COUNT,
        has_name_ids=True,
    )
