"""Sends the lines of a response, and takes it up where it left off after a cut or a restart."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from thalweg import _dtype
from thalweg._context import context_of
from thalweg.io import _sources
from thalweg.io.http._client import Client, Settings, cause_of
from thalweg.io.python._feed import feed_of
from thalweg.io.python._read import SubjectSource
from thalweg.io.python._subject import ConnectorSubject

TYPE_CHECKING = False
if TYPE_CHECKING:
    import requests

    from thalweg._engine import Input, Plan, _Table
    from thalweg._graph.lower import Lowering

MAX_LINE_BYTES = 256 << 20
_BLOCK_BYTES = 64 << 10
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Lines:
    """Cuts blocks of bytes into lines, at a cost that is linear however long a line is."""

    def __init__(self, delimiter: bytes | None) -> None:
        self._delimiter = delimiter
        self._ends = (delimiter,) if delimiter else (b"\n", b"\r")
        self.rest = bytearray()

    def add(self, block: bytes) -> list[bytes]:
        """The lines that `block` completes."""
        start = max(len(self.rest) - len(self._ends[0]) + 1, 0)
        self.rest += block
        if all(self.rest.find(end, start) < 0 for end in self._ends):
            if len(self.rest) > MAX_LINE_BYTES:
                raise ValueError(f"a line of the response is over {MAX_LINE_BYTES >> 20} MiB. Is `delimiter` right?")
            return []
        text = bytes(self.rest)
        lines = text.split(self._delimiter) if self._delimiter else (text + b".").splitlines()
        last = lines.pop()
        self.rest = bytearray(last if self._delimiter else last[:-1])
        return lines


class Download(ConnectorSubject):
    """A response that names its version is the same bytes each time, so those already sent can be skipped."""

    def __init__(
        self,
        request: tuple[str, str, Mapping[str, str], Any],
        settings: Settings,
        delimiter: bytes | None,
        mapper: Callable[[bytes], bytes | str] | None,
        is_json: bool,
    ) -> None:
        super().__init__()
        self._request, self._settings, self._delimiter, self._mapper = request, settings, delimiter, mapper
        self._is_json = is_json

    def open(self, origin: str) -> None:
        self._client = Client(self._settings, origin)
        self._response: requests.Response | None = None
        self._version: str | None = None
        self._sent_bytes = 0

    def stop(self) -> None:
        """Wakes the thread, wherever it is waiting."""
        self._client.close()
        if response := self._response:
            try:
                response.raw.shutdown()
            except (OSError, RuntimeError, ValueError):  # It has just ended by itself.
                pass

    def seek(self, state: bytes) -> None:
        self._version, self._sent_bytes = json.loads(state)

    def run(self) -> None:
        from urllib3.exceptions import HTTPError

        url, waits, has_sent = self._request[1], self._client.new_waits(), False
        while True:
            with self._client.send(*self._request, streams=True) as self._response:
                version = self._response.headers.get("ETag") or self._response.headers.get("Last-Modified")
                if version is None or version != self._version:
                    if has_sent:
                        raise self._client.failure(url, "the response was cut off, and has changed since")
                    self._version, self._sent_bytes = version, 0
                sent_before = self._sent_bytes
                try:
                    return self._send_lines(_blocks_of(self._response, self._sent_bytes))
                except HTTPError as error:
                    problem = f"the response was cut off ({cause_of(error)})"
            if self._sent_bytes > sent_before:
                waits, has_sent = self._client.new_waits(), True
            if has_sent and version is None:
                raise self._client.failure(url, f"{problem}. With no ETag or Last-Modified, it cannot be continued")
            self._client.wait_to_retry(url, problem, waits)

    def _send_lines(self, blocks: Iterator[bytes]) -> None:
        lines, read_bytes = Lines(self._delimiter), self._sent_bytes
        for block in blocks:
            read_bytes += len(block)
            if complete := lines.add(block):
                self._send(complete, read_bytes - len(lines.rest))
        self._send([bytes(lines.rest)], read_bytes)

    def _send(self, lines: list[bytes], end: int) -> None:
        if self._sent_bytes == 0:
            lines[0] = lines[0].removeprefix(_BYTE_ORDER_MARK)
        messages: Any = filter(None, lines)
        if self._mapper:
            messages = (m.encode() if isinstance(m, str) else m for m in map(self._mapper, messages) if m)
        self._disable_commits()
        if self._is_json:
            for message in messages:
                self.next(message=message)
        else:
            for message in messages:
                feed_of(self).send_message(None, message)
        self._sent_bytes = end
        self._report_offset(json.dumps([self._version, end]).encode())
        self._enable_commits()


def _blocks_of(response: requests.Response, skipped_bytes: int) -> Iterator[bytes]:
    """Each comes as soon as it has arrived."""
    while block := response.raw.read1(_BLOCK_BYTES, decode_content=True):
        if len(block) > skipped_bytes:
            yield block[skipped_bytes:]
        skipped_bytes = max(skipped_bytes - len(block), 0)


class DownloadSource(SubjectSource):
    _subject: Download

    def open_input(self, plan: Plan) -> tuple[_Table, Input]:
        """The engine decodes JSON. With no timer, the whole response is one commit."""
        is_json, (timer_ms, backlog_rows) = self._contract.format == "json", self._limits
        pushed = [("message", _dtype.BYTES.for_engine)] if is_json else self._input_fields
        decoded = _sources.decoded_fields(self.schema, {}) if is_json else []
        return plan.read_input(pushed, True, False, timer_ms, backlog_rows, False, decoded, timer_ms > 0)

    def read(self, lowering: Lowering) -> _Table:
        rows = super().read(lowering)
        self._subject.open(self.origin)
        context_of(lowering.plan).on_close(self._subject.stop)
        return rows
