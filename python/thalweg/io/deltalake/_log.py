"""A table's log, which says what files each version adds and removes."""

from __future__ import annotations

import bisect
import json
import urllib.parse
from typing import Any, NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deltalake import DeltaTable

    from thalweg.io.deltalake._lake import Lake

FOLDER = "_delta_log"


class DataFile(NamedTuple):
    path: str
    partition: dict[str, Any] | None  # By the columns' stored names. A removal need not say.
    has_deletion_vector: bool = False


class Entry(NamedTuple):
    """Files that only rearrange rows, as a compaction's do, are left out."""

    added: list[DataFile]
    removed: list[DataFile]
    changes_definition: bool


def entry_path(version: int) -> str:
    return f"{FOLDER}/{version:020}.json"


def stamp(lake: Lake, version: int) -> tuple[int, int] | None:
    """When the version's entry was written, in nanoseconds, and its size. None if there is none."""
    info = lake.files.get_file_info(entry_path(version))
    return (info.mtime_ns, info.size) if info.is_file else None


def version_at(lake: Lake, time_ms: int, latest: int) -> int:
    """The last version that was written by then, or -1. Entries that have been cleaned away count as earlier."""

    def is_later(version: int) -> bool:
        found = stamp(lake, version)
        return found is not None and found[0] // 1_000_000 > time_ms

    return bisect.bisect_left(range(latest + 1), True, key=is_later) - 1


def read_entry(lake: Lake, version: int) -> Entry:
    try:
        with lake.files.open_input_file(entry_path(version)) as file:
            lines = file.read().splitlines()
    except FileNotFoundError:
        raise cleaned_away(lake, version) from None
    try:
        actions = [json.loads(line) for line in lines if line.strip()]
    except ValueError as failure:
        raise ValueError(f"the log of {lake.label} is damaged at version {version}: {failure}") from None

    def files(kind: str) -> list[DataFile]:
        return [
            DataFile(_inner_path(lake, file["path"]), file.get("partitionValues"), bool(file.get("deletionVector")))
            for action in actions
            if (file := action.get(kind)) and file.get("dataChange", True)
        ]

    return Entry(files("add"), files("remove"), any("metaData" in each or "protocol" in each for each in actions))


def cleaned_away(lake: Lake, version: int) -> FileNotFoundError:
    return FileNotFoundError(
        f"the log of {lake.label} no longer has version {version}, so its changes cannot be read. Read the table "
        "afresh, under a new name if the run is persisted, and raise delta.logRetentionDuration"
    )


def live_files(lake: Lake, table: DeltaTable) -> tuple[list[DataFile], int]:
    """The files of the table's version, oldest first, and about how many rows they have."""
    import pyarrow

    adds = pyarrow.table(table.get_add_actions())
    if not adds.num_rows:
        return [], 0
    adds = adds.select([name for name in adds.column_names if name not in ("null_count", "min", "max")])
    masked = deletion_vectors(lake, table)
    files, row_count = [], 0
    for add in sorted(adds.to_pylist(), key=lambda add: add["modification_time"]):
        path = _inner_path(lake, add["path"])
        files.append(DataFile(path, add.get("partition") or {}, path in masked))
        row_count += add.get("num_records") or 0
    return files, row_count


def deletion_vectors(lake: Lake, table: DeltaTable) -> dict[str, Any]:
    """For each file that has deleted rows, a bool per row, which is true if it is kept."""
    import pyarrow

    if "deletionVectors" not in (table.protocol().reader_features or ()):
        return {}
    root = urllib.parse.unquote(table.table_uri).rstrip("/") + "/"
    found = pyarrow.table(table.deletion_vectors())
    return {
        urllib.parse.unquote(url.as_py()).removeprefix(root): mask.values
        for url, mask in zip(found["filepath"], found["selection_vector"], strict=True)
    }


def _inner_path(lake: Lake, encoded: str) -> str:
    path = urllib.parse.unquote(encoded)
    if ":/" in path or path.startswith("/") or ".." in path.split("/"):
        raise ValueError(f"{lake.label} has a file outside its folder, as a shallow clone does, and cannot be read")
    return path
