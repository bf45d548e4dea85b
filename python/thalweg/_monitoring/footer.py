"""Keeps some lines at the foot of a terminal, under whatever the program prints.

The cursor always goes back to where the program left it, above them. So nothing that anyone prints is erased or
changed, not even by a child process, and a process that is killed leaves the terminal in no special mode.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from typing import Any

_SAVE, _RESTORE, _DOWN = "\x1b7", "\x1b8", "\x1bD"  # The last keeps the column, and scrolls at the bottom.
_ERASE_LINE, _ERASE_BELOW = "\x1b[K", "\x1b[J"
_SECONDS_BETWEEN_PAINTS = 0.02

ENCODING = getattr(sys.__stderr__, "encoding", "utf-8")


class Footer:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._lines: list[str] = []
        self._is_painted = False
        self._painted_at = 0.0
        # The objects themselves are changed, since logging's handlers hold on to them.
        streams = {sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__}
        self._streams = [each for each in streams if "write" not in getattr(each, "__dict__", ["write"])]
        for stream in self._streams:
            self._make_way_for(stream)

    def show(self, lines: list[str]) -> None:
        """None may be as wide as the terminal."""
        with self._lock:
            self._lines = lines
            self._paint()

    def close(self) -> None:
        with self._lock:
            self._lines = []
            self._erase()
            for stream in self._streams:
                vars(stream).pop("write", None)

    def _make_way_for(self, stream: Any) -> None:
        write = stream.write

        def write_above(text: str) -> Any:
            if os.getpid() != self._process:
                return write(text)
            with self._lock:
                self._erase()
                count = write(text)
                if text[-1:] == "\n" and time.monotonic() - self._painted_at > _SECONDS_BETWEEN_PAINTS:
                    self._paint()
                return count

        stream.write = write_above

    def _paint(self) -> None:
        if not self._lines or _is_in_background(self._descriptor):
            return
        room = f"{_DOWN * len(self._lines)}\x1b[{len(self._lines)}A"
        body = "".join(f"\r\n{line}{_ERASE_LINE}" for line in self._lines)
        self._is_painted, self._painted_at = True, time.monotonic()
        self._send(f"{room}{_SAVE}{body}{_ERASE_BELOW}{_RESTORE}")

    def _erase(self) -> None:
        if self._is_painted and not _is_in_background(self._descriptor):
            self._send(_ERASE_BELOW)
        self._is_painted = False

    def _send(self, text: str) -> None:
        unsent = text.encode(ENCODING, "replace")
        try:
            while unsent:
                unsent = unsent[os.write(self._descriptor, unsent) :]
        except OSError:  # The terminal has gone, which is no reason to end a run.
            self._lines = []


def _is_in_background(descriptor: int) -> bool:
    try:
        return os.tcgetpgrp(descriptor) != os.getpgrp()
    except OSError:
        return False
