"""The objects under a prefix in an S3 bucket."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import re

from thalweg.io import _parquet
from thalweg.io._store import Busy, Entry, Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from obstore import GetOptions, ObjectMeta

    from thalweg.io._store import Download
    from thalweg.io.s3 import AwsS3Settings

# Only silence is limited, since an object can take any time to arrive.
_CLIENT_OPTIONS = {"timeout": "1000d", "read_timeout": "30s", "connect_timeout": "10s"}
_PAGE_KEYS = 1000
_BLOCK_BYTES = 1 << 19
_UNREADABLE_KEYS = "The client reads no key with a control character, or with a part that is empty, '.' or '..'"


class Bucket(Store):
    def __init__(self, settings: AwsS3Settings, bucket: str, prefix: str, path_filter: str | None, format: str) -> None:
        self._client = settings._connect(bucket, "", _CLIENT_OPTIONS, retry_config={"max_retries": 0})
        self._prefix = prefix
        self._is_wanted = re.compile(_glob_as_regex("*" if path_filter is None else path_filter)).fullmatch
        self._skips_contents = format == "only_metadata"
        self._skips_markers = format == "parquet"
        # The client lists the marker "folder/" as an empty object "folder". Only asking for that tells them apart.
        self._markers: set[tuple[str, str]] = set()

    def list(self) -> Iterator[Entry]:
        self.refusal_if_empty = "no key starts with that"
        for found in self._list_from_prefix():
            key = found["path"]
            if f"{key}/".startswith(self._prefix):
                self.refusal_if_empty = None
            if key.startswith(self._prefix) and self._is_wanted(key) and not self._is_marker(key):
                entry = self._entry_of(found)
                if (key, entry.version) not in self._markers:
                    yield entry

    def _is_marker(self, key: str) -> bool:
        return self._skips_markers and key != self._prefix and _parquet.is_marker(key.rpartition("/")[2])

    def parquet_schema(self, address: str) -> type:
        """Downloads only a footer."""

        def open_bytes(entry: Entry) -> _parquet.Bytes:
            def read_at(offset: int, size: int) -> bytes:
                with _translated(entry.name):
                    return bytes(self._client.get_range(entry.name, start=offset, length=size))

            return _parquet.Bytes(read_at, entry.details["size"])

        return _parquet.first_schema(
            ((entry.name, functools.partial(open_bytes, entry)) for entry in self.list()), address
        )

    def _list_from_prefix(self) -> Iterator[ObjectMeta]:
        """The client lists only folders. Keys come in order, so a prefix is a stretch of its folder's listing."""
        folder = self._prefix.rpartition("/")[0]
        with _translated(self._prefix):
            for page in self._client.list(folder or None, offset=_key_before(self._prefix), chunk_size=_PAGE_KEYS):
                yield from page
                if page[-1]["path"][: len(self._prefix)] > self._prefix:
                    return

    def _entry_of(self, found: ObjectMeta) -> Entry:
        version = f"{found['e_tag']} {found['size']} {int(found['last_modified'].timestamp())}"
        return Entry(found["path"], version, found, needs_fetch=not (self._skips_contents and found["size"]))

    def fetch(self, download: Download) -> bool:
        from obstore.exceptions import PreconditionError

        name = download.entry.name
        with _translated(name):
            try:
                if download.size:
                    with contextlib.suppress(PreconditionError):
                        self._resume(download)
                        return True
                self._fetch_whole(download)
            except FileNotFoundError:
                if not download.entry.details["size"]:
                    self._markers.add((name, download.entry.version))
                return False
        return True

    def _fetch_whole(self, download: Download) -> None:
        """Takes the version that is there now, so that an object that is replaced all the time is still read."""
        response = self._client.get(download.entry.name)
        found, listed = response.meta, download.entry.details
        is_as_listed = found["size"] == listed["size"] and _bare(found["e_tag"]) == _bare(listed["e_tag"])
        download.restart(download.entry if is_as_listed else self._entry_of(found))
        for block in () if self._skips_contents else response.stream(_BLOCK_BYTES):
            download.write(block)

    def _resume(self, download: Download) -> None:
        from obstore.exceptions import PreconditionError

        started = download.entry.details
        if download.size == started["size"]:
            return
        if not started["e_tag"]:
            raise PreconditionError
        options: GetOptions = {"if_match": started["e_tag"], "range": {"offset": download.size}}
        response = self._client.get(download.entry.name, options=options)
        if _bare(response.meta["e_tag"]) != _bare(started["e_tag"]):  # Not every store heeds If-Match.
            raise PreconditionError
        for block in response.stream(_BLOCK_BYTES):
            download.write(block)

    def check_missing(self, entries: set[tuple[str, str]]) -> None:
        """One that is still listed was not deleted: the client has dropped a slash from its key."""
        for entry in self.list() if entries - self._markers else ():
            if (entry.name, entry.version) in entries:
                raise OSError(
                    f"the key {entry.name!r} is listed but cannot be fetched, so it may start or end with a slash. "
                    f"{_UNREADABLE_KEYS}"
                )

    def describe(self, entry: Entry, seen_at: int) -> dict[str, Any]:
        return {
            "created_at": None,
            "modified_at": int(entry.details["last_modified"].timestamp()),
            "owner": None,
            "path": entry.name,
            "size": entry.details["size"],
            "seen_at": seen_at,
        }


def _key_before(prefix: str) -> str | None:
    """One that the client takes, and that few others separate from the prefix. None stands for the folder's start."""
    if prefix[-1:] in ("", "/"):
        return None
    earlier = chr(ord(prefix[-1]) - 1).replace("/", ".")
    return f"{prefix[:-1]}{earlier}\U0010ffff" if earlier.isprintable() else None


def _bare(e_tag: str | None) -> str:
    return (e_tag or "").strip('"')


def _glob_as_regex(glob: str) -> str:
    """`*` matches slashes too, and `**/` may stand for no folder."""
    return "(?s:.*/)?".join(fnmatch.translate(part)[: -len(r"\Z")] for part in glob.split("**/"))


@contextlib.contextmanager
def _translated(key: str) -> Iterator[None]:
    """The client's failures differ only in their text. That quotes the server's reply, which may quote a token."""
    from obstore.exceptions import BaseError, InvalidPathError

    try:
        yield
    except (BaseError, ValueError) as failure:
        text = str(failure)
        summary = text.partition("\n")[0]
        if isinstance(failure, InvalidPathError | ValueError):
            raise OSError(f"{summary}. {_UNREADABLE_KEYS}") from None
        if "redirect" in summary:
            raise OSError("the bucket is in another region. Give its settings that region") from None
        if not (status := re.search(r"status code: (\d+)[\w ]*", summary)):
            causes = re.findall(r'message: "(.*)"', text)
            raise ConnectionError(": ".join([summary, *causes[-1:]])) from None
        code = re.search(r"<Code>(\w+)</Code>", text)
        cause = f"for {key!r}, the server answered {status[0].removeprefix('status code: ')}"
        kind = {"401": PermissionError, "403": PermissionError, "404": FileNotFoundError}.get(status[1], OSError)
        is_busy = status[1] in {"408", "429", "500", "502", "503", "504"} or (code and code[1] == "RequestTimeout")
        raise (Busy if is_busy else kind)(f"{cause} ({code[1]})" if code else cause) from None
