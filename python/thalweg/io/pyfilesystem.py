"""The files of any PyFilesystem, such as a ZIP archive or an FTP server."""

from __future__ import annotations

from thalweg._optional import import_extra
from thalweg.io import _options
from thalweg.io._file_format import BYTES_FORMATS, FileFormat
from thalweg.io._objects import read_objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fs.base import FS

    from thalweg._table.table import Table
    from thalweg.io._aliases import DurationLike

__all__ = ["read"]


def read(
    source: FS,
    *,
    path: str = "",
    refresh_interval: DurationLike = 30,
    mode: str = "streaming",
    format: str = "binary",
    with_metadata: bool = False,
    name: str | None = None,
    max_backlog_size: int | None = None,
) -> Table:
    """A table with a row for each file, whose bytes are in the column `data`. It needs `thalweg[pyfilesystem]`.

    Args:
        source: A file system, as `fs.open_fs` gives. It must stay open while the pipeline runs.
        path: A folder in it, which is read with all that is below it.
        refresh_interval: The time between listings, in seconds or as a timedelta.
        mode: "static" reads the files once. "streaming" follows them for ever, as they are added, edited and deleted.
        format: "binary", or "only_metadata" for just the column `_metadata`, with no file opened.
        with_metadata: Add the Json column `_metadata`, with each file's `path`, `name`, `size`, `owner`, `created_at`,
            `modified_at`, `accessed_at` and `seen_at`. What the file system does not tell is null.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Ends a commit after this many rows.
    """
    if not isinstance(source, import_extra("fs.base", "pyfilesystem").FS):
        raise TypeError(f"source must be a file system, as fs.open_fs() gives, not a {type(source).__name__}")
    from thalweg.io._file_system import FileSystem

    file_format = FileFormat(BYTES_FORMATS, format, mode, with_metadata, max_backlog_size)
    return read_objects(
        f"{path or '/'} in the {type(source).__name__}",  # Its repr might hold a password.
        lambda _: FileSystem(source, path, file_format.skips_contents),
        file_format,
        name=_options.connector_name(name, {}),
        refresh_seconds=_options.seconds("refresh_interval", refresh_interval),
        thread_count=1,  # Most file systems hold a lock, or one connection, for each call.
        has_name_ids=True,
    )
