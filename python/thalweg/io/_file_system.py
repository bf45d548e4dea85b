"""The files below a folder of a PyFilesystem."""

from __future__ import annotations

import contextlib
import hashlib
import posixpath
import time
from typing import NamedTuple

from fs import errors

from thalweg.io._store import Entry, Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from fs.base import FS
    from fs.info import Info

    from thalweg.io._store import Download

_NAMESPACES = ["details", "access"]
_BLOCK_BYTES = 1 << 20
_TICK_SECONDS = 2  # The coarsest that files' times usually are.
_TRIES_FOR_A_STILL_FILE = 3


class _Watch(NamedTuple):
    """For a file that was so new that another edit might have left its time as it was."""

    stamp: str
    first_digest: str
    version: str
    is_over: bool


class FileSystem(Store):
    def __init__(self, source: FS, folder: str, skips_contents: bool) -> None:
        self._source = source
        self._folder = folder
        self._skips_contents = skips_contents
        self._watches: dict[str, _Watch] = {}
        self._has_listed = False

    def list(self) -> Iterator[Entry]:
        watches = {}
        with _translated():
            if not self._has_listed and not self._source.isdir(self._folder):
                raise FileNotFoundError("there is no such folder")
            folders = [self._folder]
            while folders:
                folder = folders.pop()
                for info in sorted(self._scan(folder), key=lambda info: info.name):
                    path = posixpath.join(folder, info.name)
                    if info.is_dir:
                        folders.append(path)
                        continue
                    if watch := self._watch(path, info):
                        watches[path] = watch
                    yield Entry(path, watch.version if watch else _stamp(info), info, not self._skips_contents)
        self._watches = watches
        self._has_listed = True

    def _scan(self, folder: str) -> Sequence[Info]:
        with contextlib.suppress(errors.ResourceNotFound):
            return [*self._source.scandir(folder, _NAMESPACES)]
        # One file that has just gone, or a broken link, ends a scan. The rest of the folder is still there.
        found = []
        with contextlib.suppress(errors.ResourceNotFound):
            for name in self._source.listdir(folder):
                with contextlib.suppress(errors.ResourceNotFound):
                    found.append(self._source.getinfo(posixpath.join(folder, name), _NAMESPACES))
        return found

    def _watch(self, path: str, info: Info) -> _Watch | None:
        stamp = _stamp(info)
        is_recent = abs(time.time() - (_seconds(info, "modified") or 0)) < _TICK_SECONDS + 1
        watch = self._watches.get(path)
        if not watch or watch.stamp != stamp:
            watch = None
        if self._skips_contents or (watch.is_over if watch else not is_recent):
            return watch
        digest = hashlib.sha256()
        with contextlib.suppress(errors.ResourceNotFound):
            for block in self._blocks(path):
                digest.update(block)
        latest = digest.hexdigest()
        first = watch.first_digest if watch else latest
        return _Watch(stamp, first, stamp if latest == first else f"{stamp} {latest}", is_over=not is_recent)

    def _blocks(self, path: str) -> Iterator[bytes]:
        with self._source.openbin(path) as file:
            while block := file.read(_BLOCK_BYTES):
                yield block

    def fetch(self, download: Download) -> bool:
        """A file that never rests is taken as it is, under an older version, so that it is read again."""
        entry = download.entry
        with _translated(), contextlib.suppress(errors.ResourceNotFound, errors.FileExpected):
            for _ in range(_TRIES_FOR_A_STILL_FILE):
                download.restart(entry)
                for block in self._blocks(entry.name):
                    download.write(block)
                info = self._source.getinfo(entry.name, _NAMESPACES)
                if _stamp(info) == _stamp(entry.details):
                    break
                entry = Entry(entry.name, _stamp(info), info)
            return True
        return False

    def describe(self, entry: Entry, seen_at: int) -> dict[str, Any]:
        info = entry.details
        return {
            **{f"{event}_at": _seconds(info, event) for event in ("created", "modified", "accessed")},
            "seen_at": seen_at,
            "size": info.get("details", "size"),
            "owner": info.get("access", "user"),
            "name": info.name,
            "path": entry.name,
        }


def _stamp(info: Info) -> str:
    return " ".join(str(info.get("details", key)) for key in ("size", "modified", "metadata_changed"))


def _seconds(info: Info, event: str) -> int | None:
    seconds = info.get("details", event)
    return None if seconds is None else int(seconds)


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (errors.RemoteConnectionError, errors.OperationTimeout) as failure:
        raise ConnectionError(str(failure)) from None
    except errors.FSError as failure:
        raise OSError(str(failure)) from None
