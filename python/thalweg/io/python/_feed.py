"""The path from a subject to the engine, for all that does not go there directly.

That is whatever is sent before the run starts, messages that need decoding, retractions, and rows with their own ids.
"""

from __future__ import annotations

import threading

from thalweg import _engine
from thalweg._caller import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from thalweg._engine import Input, Pointer
    from thalweg.io.python._contract import Contract
    from thalweg.io.python._thread import SubjectThread


class Feed:
    contract: Contract

    def __init__(self, subject: _engine.Subject) -> None:
        self.is_read = False
        self.thread: SubjectThread | None = None
        self._mismatches: set[str] = set()
        self._subject = subject
        self._lock = threading.Lock()
        self._input: Input | None = None
        self._waiting: list[Callable[[Input], None]] = []
        self._is_closed = False

    def connect(self, input: Input) -> None:
        """Sends what has been waiting, and then lets `next` and `commit` go straight to `input`."""
        while True:
            with self._lock:
                waiting, self._waiting = self._waiting, []
                if not waiting:
                    self._input = input
                    self._subject._direct_input = None if self._is_closed else input
                    return
            for action in waiting:
                action(input)

    def disconnect(self) -> None:
        """Prepares for another run."""
        with self._lock:
            self._input = self._subject._direct_input = None
            self._is_closed = False

    def send_row(self, key: Pointer | None, fields: dict[str, Any], *, is_deletion: bool = False) -> None:
        fields = dict(fields)  # It may have to wait, while the caller goes on to change it.
        self._send_change(lambda input: self.contract.push(input, key, fields, is_deletion))

    def send_message(
        self,
        key: Pointer | None,
        message: bytes | dict[str, Any],
        metadata: bytes | None = None,
        *,
        is_deletion: bool = False,
    ) -> None:
        message = message.copy() if isinstance(message, dict | bytearray) else message

        def push(input: Input) -> None:
            try:
                fields = self.contract.decode(message, metadata)
            except (ValueError, RecursionError) as error:
                record = bytes(message) if isinstance(message, bytes | bytearray) else ascii(message).encode()
                input.report(f"cannot decode the message {message!r:.100}: {error}", record)
            else:
                self.contract.push(input, key, fields, is_deletion)

        self._send_change(push)

    def expect_format(self, method: str, format: str) -> None:
        """Warns, once, if `method` is meant for another format than the one that the source decodes."""
        if self.is_read and self.contract.format != format and method not in self._mismatches:
            self._mismatches.add(method)
            warn(
                f"{method} is meant for format {format!r}, but its message is decoded as {self.contract.format!r}. "
                "Give a schema, and send rows with next()",
                DeprecationWarning,
            )

    def hold(self, is_held: bool) -> None:
        if not self._is_closed:
            self._send(lambda input: input.hold(is_held))

    def report_offset(self, offset: bytes) -> None:
        if not isinstance(offset, bytes):
            raise TypeError(f"an offset must be bytes, not {type(offset).__name__}")
        if not self._is_closed:
            self._send(lambda input: input.set_offset(offset))

    def commit(self) -> None:
        if not self._is_closed:
            self._send(_engine.Input.commit)

    def close(self) -> None:
        self._is_closed = True
        self._subject._direct_input = None
        self._send(_engine.Input.close)

    def _send_change(self, push: Callable[[Input], None]) -> None:
        if self._is_closed:
            raise RuntimeError("this source has been closed, so the row would be lost")
        self._send(push)

    def _send(self, action: Callable[[Input], None]) -> None:
        with self._lock:
            input = self._input
            if input is None:
                self._waiting.append(action)
                return
        action(input)


def feed_of(subject: _engine.Subject) -> Feed:
    """Made on first use, so that a subclass may send rows before it calls the base's `__init__`."""
    attributes: dict[str, Feed] = vars(subject)
    return attributes.get("_thalweg_feed") or attributes.setdefault("_thalweg_feed", Feed(subject))
