"""When a connector that has lost its server tries again, and when it gives up. src/connect/retry.h has the rules."""

from __future__ import annotations

import threading
import time

from thalweg import _engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from thalweg._context import RunContext

    _T = TypeVar("_T")


class Retry:
    """`subject` starts each message, as in "cannot read the bucket 'logs'". It must hold no secret."""

    def __init__(self, context: RunContext, subject: str, origin: str, *, is_endless: bool) -> None:
        self.run_has_ended = threading.Event()
        self._context = context
        self._subject = subject
        self._origin = origin
        self._is_endless = is_endless
        self._failure_count = 0
        self._first_failed_at = 0.0
        context.on_close(self.run_has_ended.set)

    def note_failure(self, cause: object) -> float:
        """Gives the seconds until the next try, or raises ConnectionError if there is to be none."""
        self._failure_count += 1
        if self._failure_count == 1:
            self._first_failed_at = time.monotonic()
            self._context.failures.warn(f"{self._subject}: {cause}. Trying again", self._origin)
        tried = time.monotonic() - self._first_failed_at
        if not self._is_endless and 1000 * tried >= self._context.patience_ms:
            raise ConnectionError(f"{self._subject}: {cause}. Gave up after {tried:.0f} s")
        return _engine.retry_delay_ms(self._failure_count) / 1000

    def note_success(self) -> None:
        self._failure_count = 0

    def call(self, action: Callable[[], _T], may_pass: Callable[[Exception], bool]) -> _T:
        """Repeats `action` while it raises what `may_pass`."""
        while True:
            try:
                result = action()
            except Exception as failure:
                if not may_pass(failure):
                    raise
                if self.run_has_ended.wait(self.note_failure(failure)):
                    raise _engine.RunEnded from None
            else:
                self.note_success()
                return result
