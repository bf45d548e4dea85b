"""The threads that download objects."""

from __future__ import annotations

import collections
import contextlib
import queue
import threading
import time
from concurrent import futures
from concurrent.futures import Future
from typing import Any, TypeVar

from thalweg import _engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_TASKS_PER_THREAD = 2  # Bounds what has been downloaded and not yet taken.
_SECONDS_TO_STOP = 1
_SECONDS_BETWEEN_CHECKS = 0.1


class Fetchers:
    """They start when needed. An executor's threads would keep the process alive while a server is silent."""

    def __init__(self, thread_count: int, run_has_ended: threading.Event) -> None:
        self._run_has_ended = run_has_ended
        self._thread_count = thread_count
        self._threads: list[threading.Thread] = []
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Callable[[Any], Any], Any] | None] = queue.SimpleQueue()

    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        """Gives the results in order."""
        pending: collections.deque[Future[_Result]] = collections.deque()
        try:
            for item in items:
                pending.append(Future())
                self._tasks.put((pending[-1], work, item))
                if len(self._threads) < min(len(pending), self._thread_count):
                    thread = threading.Thread(target=self._serve, name="thalweg download", daemon=True)
                    thread.start()
                    self._threads.append(thread)
                if len(pending) >= _TASKS_PER_THREAD * self._thread_count:
                    yield self._await(pending.popleft())
            while pending:
                yield self._await(pending.popleft())
        finally:
            for future in pending:
                future.cancel()

    def _await(self, future: Future[_Result]) -> _Result:
        while not future.done():
            if self._run_has_ended.is_set():
                raise _engine.RunEnded
            with contextlib.suppress(futures.TimeoutError):
                future.exception(_SECONDS_BETWEEN_CHECKS)
        return future.result()

    def stop(self) -> None:
        for _ in self._threads:
            self._tasks.put(None)
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in self._threads:
            thread.join(deadline - time.monotonic())

    def _serve(self) -> None:
        for future, work, item in iter(self._tasks.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work(item))
                except BaseException as failure:
                    future.set_exception(failure)
