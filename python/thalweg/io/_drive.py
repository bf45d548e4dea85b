"""A file in Google Drive, or the files below a folder there."""

from __future__ import annotations

import contextlib
import fnmatch
import hashlib
import http.client
import queue
import types

import google.auth.exceptions
import httplib2  # type: ignore[import-untyped]
from google.oauth2 import service_account
from google_auth_httplib2 import AuthorizedHttp  # type: ignore[import-untyped]
from googleapiclient import discovery  # type: ignore[import-untyped]
from googleapiclient.errors import HttpError  # type: ignore[import-untyped]
from googleapiclient.http import MediaIoBaseDownload  # type: ignore[import-untyped]

from thalweg.io._store import Busy, Entry, Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from thalweg.io._store import Download

    _File = dict[str, Any]

_API_ROOT: str | None = None  # For tests. Otherwise the client knows it.
_SCOPE = "https://www.googleapis.com/auth/drive.readonly"
_FIELDS = "id,name,mimeType,parents,modifiedTime,thumbnailLink,lastModifyingUser,trashed,size,md5Checksum"
_NATIVE = "application/vnd.google-apps."
_OFFICE = "application/vnd.openxmlformats-officedocument."
_FOLDER = f"{_NATIVE}folder"
_EXPORTS = {
    f"{_NATIVE}document": f"{_OFFICE}wordprocessingml.document",
    f"{_NATIVE}spreadsheet": f"{_OFFICE}spreadsheetml.sheet",
    f"{_NATIVE}presentation": f"{_OFFICE}presentationml.presentation",
}
_DOWNLOADED, _TOO_LARGE, _NO_CONTENTS = "downloaded", "size_limit_exceeded", "skipped_symlinks_not_supported"
_PAGE_FILES = 1000
_FOLDERS_PER_QUERY = 20
_BLOCK_BYTES = 8 << 20
_SILENCE_SECONDS = 60


def load_credentials(path: str) -> Any:
    try:
        return service_account.Credentials.from_service_account_file(path, scopes=[_SCOPE])  # type: ignore[no-untyped-call]
    except (ValueError, AttributeError):
        raise ValueError(f"{path} is not the JSON key of a service account") from None


class Drive(Store):
    def __init__(
        self,
        credentials: Any,
        root_id: str,
        patterns: Sequence[str] | None,
        size_limit: int | None,
        skips_contents: bool,
        warn: Callable[[str], None],
    ) -> None:
        self._credentials = credentials
        self._root_id = root_id
        self._patterns = ["*"] if patterns is None else patterns
        self._size_limit = float("inf") if size_limit is None else size_limit
        self._skips_contents = skips_contents
        self._warn = warn
        self._has_found_root = False
        self._idle_connections: queue.SimpleQueue[Any] = queue.SimpleQueue()  # Each serves one thread at a time.
        options = {"api_endpoint": _API_ROOT}
        self._files = discovery.build("drive", "v3", http=httplib2.Http(), client_options=options).files()

    def close(self) -> None:
        while not self._idle_connections.empty():
            self._idle_connections.get().close()

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Any]:
        try:
            connection = self._idle_connections.get_nowait()
        except queue.Empty:
            connection = AuthorizedHttp(self._credentials, httplib2.Http(timeout=_SILENCE_SECONDS))
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        self._idle_connections.put(connection)

    def _send(self, request: Any) -> Any:
        with self._connection() as connection, _translated():
            return request.execute(connection)

    def _get(self, file_id: str) -> _File:
        file: _File = self._send(self._files.get(fileId=file_id, fields=_FIELDS, supportsAllDrives=True))
        return file

    def list(self) -> Iterator[Entry]:
        try:
            files = [self._get(self._root_id)]
        except FileNotFoundError:
            if self._has_found_root:
                return
            account = self._credentials.service_account_email
            raise FileNotFoundError(f"there is no such file or folder, or it is not shared with {account}") from None
        self._has_found_root = True
        folder_ids: list[str] = []
        seen_ids = set()
        while files or folder_ids:
            if not files:
                files = [*self._children(folder_ids[-_FOLDERS_PER_QUERY:])]
                del folder_ids[-_FOLDERS_PER_QUERY:]
            for file in files:
                if file.get("trashed") or file["id"] in seen_ids:
                    continue
                seen_ids.add(file["id"])
                if file["mimeType"] == _FOLDER:
                    folder_ids.append(file["id"])
                elif any(fnmatch.fnmatchcase(file["name"], pattern) for pattern in self._patterns):
                    yield self._entry_of(file)
            files = []

    def _children(self, folder_ids: Sequence[str]) -> Iterator[_File]:
        parents = " or ".join(f"{_quoted(folder_id)} in parents" for folder_id in folder_ids)
        request = self._files.list(
            q=f"({parents}) and trashed = false",
            fields=f"nextPageToken,incompleteSearch,files({_FIELDS})",
            pageSize=_PAGE_FILES,
            supportsAllDrives=True,
            includeItemsFromAllDrives=True,
        )
        while request:
            try:
                page = self._send(request)
            except FileNotFoundError:
                raise Busy("a folder was deleted while it was being listed") from None
            if page.get("incompleteSearch"):  # What it left out would pass for deleted.
                raise Busy("Drive listed only some of the files")
            yield from page.get("files", [])
            request = self._files.list_next(request, page)

    def _entry_of(self, file: _File) -> Entry:
        status = _DOWNLOADED
        if file["mimeType"] not in _EXPORTS and (file["mimeType"].startswith(_NATIVE) or "size" not in file):
            status = _NO_CONTENTS
        elif int(file.get("size", 0)) > self._size_limit:
            status = _TOO_LARGE
        version = repr([status, *map(file.get, ("modifiedTime", "md5Checksum", "size", "name", "parents"))])
        is_empty = file.get("size") == "0" and file["mimeType"] not in _EXPORTS
        needs_fetch = status == _DOWNLOADED and not is_empty and not self._skips_contents
        return Entry(file["id"], version, file | {"status": status}, needs_fetch)

    def fetch(self, download: Download) -> bool:
        download.restart(download.entry)
        file = download.entry.details
        try:
            if file["mimeType"] in _EXPORTS:
                self._export(download)
            while file["mimeType"] not in _EXPORTS and download.entry.needs_fetch and not self._download(download):
                entry = self._entry_of(self._get(file["id"]))
                is_unchanged = entry.version == download.entry.version
                download.restart(entry)
                if is_unchanged:
                    raise Busy("what was downloaded does not have its checksum")
        except FileNotFoundError:
            return False
        except OSError as failure:
            raise type(failure)(f"{file['name']!r}: {failure}") from None
        return True

    def _export(self, download: Download) -> None:
        """Drive exports at most 10 MB, in one reply."""
        entry, file = download.entry, download.entry.details
        try:
            data = self._send(self._files.export_media(fileId=file["id"], mimeType=_EXPORTS[file["mimeType"]]))
        except _ExportTooLarge:
            self._warn(f"{file['name']!r} is too large for Drive to export, so its data is empty")
            data = None
        if data is None or len(data) > self._size_limit:
            download.restart(entry._replace(details=file | {"status": _TOO_LARGE}))
        else:
            download.write(data)

    def _download(self, download: Download) -> bool:
        """Gives whether the blocks were all of the listed version. Drive has no way to ask for just that one."""
        file = download.entry.details
        digest = hashlib.md5(usedforsecurity=False)
        blocks: list[bytes] = []
        request = self._files.get_media(fileId=file["id"], supportsAllDrives=True)
        with self._connection() as request.http, contextlib.suppress(_PastTheEnd):
            media = MediaIoBaseDownload(types.SimpleNamespace(write=blocks.append), request, _BLOCK_BYTES)
            is_done = False
            while not is_done:
                with _translated():
                    _, is_done = media.next_chunk()
                block = blocks.pop() if blocks else b""
                digest.update(block)
                download.write(block)
        return download.size == int(file["size"]) and file.get("md5Checksum") in (None, digest.hexdigest())

    def describe(self, entry: Entry, seen_at: int) -> dict[str, Any]:
        file: _File = entry.details
        return file | {
            "url": f"https://drive.google.com/file/d/{entry.name}/",
            "path": file["name"],
            "seen_at": seen_at,
        }


class _ExportTooLarge(OSError):
    pass


class _PastTheEnd(OSError):
    """The file has shrunk since its download began."""


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except HttpError as failure:
        details = failure.error_details if isinstance(failure.error_details, list) else []
        reasons = {detail.get("reason") for detail in details if isinstance(detail, dict)}
        status = failure.status_code
        cause = f"Drive answered {status}: {failure.reason}"
        if status in (408, 429, 500, 502, 503, 504) or reasons & {"rateLimitExceeded", "userRateLimitExceeded"}:
            raise Busy(cause) from None
        kinds = {401: PermissionError, 403: PermissionError, 404: FileNotFoundError, 416: _PastTheEnd}
        raise (_ExportTooLarge if "exportSizeLimitExceeded" in reasons else kinds.get(status, OSError))(cause) from None
    except google.auth.exceptions.RefreshError as failure:
        raise (Busy if failure.retryable else PermissionError)(f"Google gave no token: {failure.args[0]}") from None
    except (
        OSError,
        http.client.HTTPException,
        httplib2.HttpLib2Error,
        google.auth.exceptions.TransportError,
    ) as failure:
        raise ConnectionError(str(failure) or type(failure).__name__) from None
