"""What the Python side of one run shares: its options, its event loop, its storage, and where its failures go."""

from __future__ import annotations

import os
import time

from thalweg import _engine
from thalweg._caller import check_positive, number_from_environment
from thalweg._failures import FailureRouter

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable

    from thalweg._engine import Plan
    from thalweg._event_loop import EventLoop
    from thalweg._handle.driver import Driver
    from thalweg.persistence._storage import Storage
    from thalweg.udfs._cache_files import CacheFolder

CACHE_VARIABLE = "PATHWAY_PERSISTENT_STORAGE"

_TEST_EPOCH_NS = 946_684_800 * 10**9  # The year 2000 begins.

_contexts: dict[Plan, RunContext] = {}


class RunContext:
    """Until it is closed, `context_of` finds it from its plan."""

    def __init__(
        self,
        plan: Plan,
        terminates_on_error: bool,
        max_expression_batch_size: int,
        event_loop: asyncio.AbstractEventLoop | None,
        storage: Storage | None,
        leads: bool,
        driver: Driver | None = None,
        is_dry: bool = False,
    ) -> None:
        check_positive(max_expression_batch_size=max_expression_batch_size)
        self.terminates_on_error = terminates_on_error
        self.max_expression_batch_size = max_expression_batch_size
        self.patience_ms = _patience_ms()
        self.failures = FailureRouter()
        self.storage = storage
        self.leads = leads  # Of several processes, only the first talks to the outside.
        self.reads_sources = leads and not (storage and storage.stops_after_replay)
        self.driver = driver
        self.is_dry = is_dry  # The plan is only to be explained. It does not lead, either.
        self.is_test = bool(driver and driver.is_test)
        self.caches: CacheFolder | None = None
        if not is_dry and (folder := (storage and storage.cache_folder) or os.environ.get(CACHE_VARIABLE)):
            from thalweg.udfs._cache_files import CacheFolder

            self.caches = CacheFolder(folder)
        self._outputs: dict[bytes, str] = {}  # Where each file's sink was declared.
        self._plan = plan
        self._given_loop = event_loop
        self._event_loop: EventLoop | None = None
        self._closers: list[Callable[[], None]] = []
        self._stragglers: list[Callable[[], None]] = []
        self._dismissals: list[Callable[[], None]] = []
        _contexts[plan] = self
        if driver:
            driver.context = self

    def event_loop(self) -> EventLoop:
        """Ask while the plan is being built. A run in which nothing does has no loop."""
        if self._event_loop is None:
            from thalweg._event_loop import EventLoop

            self._event_loop = EventLoop(self._given_loop)
        return self._event_loop

    def is_needed_by_calls(self, blocks: bool) -> bool:
        """Whether async functions could not go on if the caller waited for the run: by blocking, or else by await."""
        return self._event_loop is not None and self._event_loop.is_current(even_if_borrowed=blocks)

    def claim_output(self, path: bytes, origin: str) -> None:
        """Refuses a file that another run is writing, as when a notebook's cell is run again."""
        if self.is_dry:
            return
        path = os.path.realpath(path)
        for other in [*_contexts.values()]:
            if other is not self and (earlier := other._outputs.get(path)) and not path.startswith(b"/dev/"):
                raise ValueError(
                    f"cannot write to {os.fsdecode(path)}: a run that has not ended is writing to it, as declared at "
                    f"{earlier}. Stop that run first (declared at {origin})"
                )
        self._outputs[path] = origin

    def on_close(self, close: Callable[[], None]) -> None:
        """For a connector's sockets and threads, however the run ends."""
        self._closers.append(close)

    def after_close(self, wait: Callable[[], None]) -> None:
        """For a thread that may be waiting for the engine, and so can only end after it."""
        self._stragglers.append(wait)

    def on_dismissal(self, dismiss: Callable[[], None]) -> None:
        """For a thread of the user's that may not notice that a handle's run is over."""
        self._dismissals.append(dismiss)

    def dismiss_threads(self) -> None:
        dismissals, self._dismissals = self._dismissals, []
        for dismiss in dismissals:
            dismiss()

    def await_stragglers(self) -> None:
        for wait in self._stragglers:
            wait()

    def close(self) -> None:
        """Cancels the async calls that are left, and so frees any callback that is waiting for them."""
        del _contexts[self._plan]
        for close in self._closers:
            close()
        if self._event_loop:
            self._event_loop.close()
        if self.caches:
            self.caches.close()
        self.failures.close()


def _patience_ms() -> int:
    return max(1000 * number_from_environment("THALWEG_RETRY_SECONDS", _engine.DEFAULT_PATIENCE_MS // 1000), 1)


def context_of(plan: Plan) -> RunContext:
    return _contexts[plan]


def current_caches() -> CacheFolder | None:
    """A function cannot tell which run is calling it, but any run's folder gives the right results."""
    return next((context.caches for context in reversed([*_contexts.values()]) if context.caches), None)


def wall_clock_ns() -> int:
    """For a function that a run calls. A test's run, which calls on its driver's thread, has a clock of its own."""
    from threading import current_thread

    for context in [*_contexts.values()]:
        if context.driver and context.is_test and context.driver.thread is current_thread():
            return _TEST_EPOCH_NS + context.driver.elapsed_ms * 10**6
    return time.time_ns()


def fingerprint(plan: Plan, *parts: object) -> int:
    """Stands for the functions and settings in `parts`. Only a persistent run takes the time to compute it."""
    if plan not in _contexts or not _contexts[plan].storage:
        return 0
    from thalweg.persistence._fingerprint import digest

    return int.from_bytes(digest(*parts)[:8], "little")
