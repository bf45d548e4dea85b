"""Keeps a table in step with a store of objects: lists it, fetches what differs, and hands the bytes to the engine."""

from __future__ import annotations

import json
import time
from typing import TypeVar

from thalweg import _engine
from thalweg._context import context_of
from thalweg.io._fetchers import Fetchers
from thalweg.io._file_format import FormatSource
from thalweg.io._polling import Polling
from thalweg.io._reader import Reader
from thalweg.io._retry import Retry
from thalweg.io._store import Busy, Download

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    import pandas as pd

    from thalweg._context import RunContext
    from thalweg._engine import Objects, _Table
    from thalweg._graph.lower import Lowering
    from thalweg._table.table import Table
    from thalweg.io._file_format import FileFormat
    from thalweg.io._store import Entry, Store

_Result = TypeVar("_Result")


def read_objects(
    address: str,
    open_store: Callable[[Callable[[str], None]], Store],
    format: FileFormat,
    *,
    name: str | None,
    refresh_seconds: float,
    thread_count: int,
    has_name_ids: bool = False,
    debug_data: pd.DataFrame | None = None,
) -> Table:
    """`address` is for messages and persistence, and holds no secret. `open_store` gets a function that warns."""
    source = _ObjectSource(format.schema, address, name, debug_data)
    source.address = address
    source.open_store = open_store
    source.format = format
    source.refresh_seconds = refresh_seconds
    source.thread_count = thread_count
    source.has_name_ids = has_name_ids
    return source.table(is_endless=format.is_watched)


class _ObjectSource(FormatSource):
    address: str
    open_store: Callable[[Callable[[str], None]], Store]
    refresh_seconds: float
    thread_count: int
    has_name_ids: bool

    def read(self, lowering: Lowering) -> _Table:
        plan = lowering.plan
        options = (_encoded(self.address), None, *self.engine_options())
        rows, objects = _engine.read_objects(plan, options, self.has_name_ids)
        if not context_of(plan).is_dry:
            follower = _Follower(self, objects, context_of(plan), Polling(plan, rows))
            Reader(lowering, self.origin, follower.run, objects.abort)
            context_of(plan).after_close(follower.close)
        return self.shaped(plan, rows)


class _Follower:
    def __init__(self, source: _ObjectSource, objects: Objects, context: RunContext, polling: Polling) -> None:
        self._polling = polling
        self._source = source
        self._objects = objects
        self._subject = f"cannot read {source.address}"
        self._retry = Retry(context, self._subject, source.origin, is_endless=source.format.is_watched)
        self._failures = context.failures
        self._store = source.open_store(self._warn)
        self._fetchers = Fetchers(source.thread_count, self._retry.run_has_ended)
        self._versions: dict[str, str] = {}  # Of the objects in the table.
        self._has_reached_store = False

    def run(self) -> None:
        self._versions = {_decoded(name): _decoded(version) for name, version in self._objects.recall().items()}
        self._catch_up(is_first=True)
        while self._source.format.is_watched and self._polling.rest(self._source.refresh_seconds):
            self._catch_up(is_first=False)

    def close(self) -> None:
        self._fetchers.stop()
        self._store.close()

    def _catch_up(self, is_first: bool) -> None:
        changed, gone = self._persevere(self._compare)
        self._has_reached_store = True
        if is_first and not self._versions and (refusal := self._store.refusal_if_empty):
            if not self._source.format.is_watched:
                raise FileNotFoundError(f"{self._subject}: {refusal}")
            self._warn(f"{refusal} yet")
        for name in gone:
            self._remove(name)
        missing = set()
        for entry, download in zip(changed, self._fetchers.map(self._fetch, changed), strict=True):
            if download:
                self._put(download)
            else:
                self._remove(entry.name)
                missing.add((entry.name, entry.version))
        self._persevere(lambda: self._store.check_missing(missing))
        self._objects.commit()

    def _compare(self) -> tuple[list[Entry], list[str]]:
        """The objects that are new or have changed, and the names that are gone."""
        listed = set()
        changed = []
        for entry in self._store.list():
            self._has_reached_store = True
            self._end_with_run()
            if entry.name not in listed and self._versions.get(entry.name) != entry.version:
                changed.append(entry)
            listed.add(entry.name)
        return changed, [name for name in self._versions if name not in listed]

    def _fetch(self, entry: Entry) -> Download | None:
        download = Download(self._objects, entry)

        def attempt() -> bool:
            self._end_with_run()
            size = download.size
            try:
                return self._store.fetch(download)
            finally:
                if download.size > size:
                    self._retry.note_success()

        return download if not entry.needs_fetch or self._persevere(attempt) else None

    def _put(self, download: Download) -> None:
        entry = download.entry
        metadata = None
        if self._source.format.has_metadata:
            text = json.dumps(self._store.describe(entry, int(time.time())), ensure_ascii=False, separators=(",", ":"))
            metadata = _encoded(text).decode(errors="replace")
        self._objects.put(_encoded(entry.name), _encoded(entry.version), metadata, download.bytes)
        self._versions[entry.name] = entry.version

    def _remove(self, name: str) -> None:
        if self._versions.pop(name, None) is not None:
            self._objects.remove(_encoded(name))

    def _warn(self, message: str) -> None:
        self._failures.warn(f"{self._source.address}: {message}", self._source.origin)

    def _end_with_run(self) -> None:
        if self._retry.run_has_ended.is_set():
            raise _engine.RunEnded

    def _persevere(self, action: Callable[[], _Result]) -> _Result:
        """A store that has never answered is more likely mistyped than down."""

        def may_pass(failure: Exception) -> bool:
            if isinstance(failure, ConnectionError if self._has_reached_store else Busy):
                return True
            if isinstance(failure, OSError):
                raise type(failure)(f"{self._subject}: {failure}") from None
            return False

        return self._retry.call(action, may_pass)


def _encoded(text: str) -> bytes:
    """The name of a file need not be UTF-8."""
    return text.encode(errors="surrogateescape")


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
