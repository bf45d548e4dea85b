"""The thread behind a handle. It does what `pw.run` does, from lowering the plan to closing it."""

from __future__ import annotations

import atexit
import contextvars
import os
import threading

from thalweg._graph.lower import nodes_behind
from thalweg._graph.nodes import Projection, Sink
from thalweg._run import execute
from thalweg.io._sinks import TableSink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from thalweg import _engine
    from thalweg._context import RunContext
    from thalweg._graph.lower import Frame, Lowering, Producer
    from thalweg._graph.nodes import Node
    from thalweg._monitoring.monitor import Monitor
    from thalweg._table.table import Table

_SECONDS_AT_EXIT = 30  # A callback that never returns must not keep the interpreter alive.
_SECONDS_TO_RETURN = 1

_running: set[Driver] = set()


class Readable(TableSink):
    handle: _engine._Readable

    def __init__(self, table: Table) -> None:
        super().__init__(table, None)
        self.final: _engine.Snapshot | None = None

    def build(self, lowering: Lowering, frame: Frame) -> None:
        self.handle = lowering.plan.keep_readable(frame.table)


def is_finite(table: Table) -> bool:
    """Whether it is sure to stop changing. A subject does not say if it will."""
    from thalweg.io.python._read import SubjectSource

    nodes = nodes_behind([Sink(Projection(table._node, []))])
    return not any(node.never_ends or isinstance(node, SubjectSource) for node in nodes)


class Driver:
    """The attributes below are there once `open` has returned. A test's run has inputs in place of its connectors."""

    plan: _engine.Plan
    context: RunContext
    monitor: Monitor

    def __init__(self, tables: Iterable[Table], is_test: bool) -> None:
        self.readables = {table: Readable(table) for table in tables}
        self.is_test = is_test
        self.inputs: dict[Node, _engine._Stepped] = {}
        self.elapsed_ms = 0  # Of a test's clock.
        self.status = "running"
        self.failure: BaseException | None = None
        self.explanation = ""
        self.final_time = 0
        self.has_closed = threading.Event()
        self._has_opened = threading.Event()
        self._is_open = self._must_stop = False
        self._producers: list[Producer] = []

    def open(self, sinks: Sequence[Sink], options: dict[str, Any]) -> None:
        arguments = (self._run, [*self.readables.values(), *sinks], options)
        self.thread = threading.Thread(
            target=contextvars.copy_context().run, args=arguments, name="thalweg run", daemon=True
        )
        _running.add(self)
        self.thread.start()
        try:
            self._has_opened.wait()
        except BaseException:
            self.ask_to_stop()  # Nobody will get the handle.
            raise
        if self.failure and not self._is_open:
            self.thread.join()
            raise self.failure

    def ask_to_stop(self) -> None:
        self._must_stop = True
        if self._is_open:
            self.plan.stop()

    def await_thread(self) -> None:
        """Follows the closing. Only a subject that closed its source and did not return can still hold the thread."""
        self.context.dismiss_threads()
        self.thread.join(_SECONDS_TO_RETURN)

    def drive(self, plan: _engine.Plan, producers: list[Producer], monitor: Monitor) -> None:
        """Takes the place of `plan.wait`."""
        self.plan, self.monitor, self._producers = plan, monitor, producers
        self.explanation = plan.explain()
        self._is_open = True
        self._has_opened.set()
        if self._must_stop:
            plan.stop()
        plan.wait()
        self._outcome = plan.state()
        readables = self.readables.values()
        for readable, snapshot in zip(readables, plan.read([each.handle for each in readables]), strict=True):
            readable.final = snapshot
        self.final_time = plan.catch_up(None, 0) if self._outcome == "finished" else 0

    def _run(self, sinks: Sequence[Sink], options: dict[str, Any]) -> None:
        try:
            execute(sinks, driver=self, **options)
            self.status = self._outcome
        except BaseException as failure:
            self._fail(failure)
        if self.status != "finished" and hasattr(self, "context"):
            self.context.dismiss_threads()
        _running.discard(self)
        self.has_closed.set()
        self._has_opened.set()
        try:
            for producer in self._producers if self.status == "finished" else ():
                producer.finish()
        except BaseException as failure:
            self._fail(failure)

    def _fail(self, failure: BaseException) -> None:
        if self._is_open:
            import logging

            logging.getLogger("thalweg").error("the run has failed: %s", failure, exc_info=failure)
        self.failure, self.status = failure, "failed"


@atexit.register
def _stop_all() -> None:
    drivers = list(_running)
    for driver in drivers:
        driver.ask_to_stop()
    for driver in drivers:
        driver.has_closed.wait(_SECONDS_AT_EXIT)


os.register_at_fork(after_in_child=_running.clear)
