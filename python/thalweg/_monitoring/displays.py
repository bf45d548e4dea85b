"""The displays of one run, and the thread that keeps them current."""

from __future__ import annotations

import os
import sys
import threading

from thalweg._caller import number_from_environment
from thalweg._failures import warn
from thalweg._optional import import_extra

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from thalweg._monitoring.dashboard import Record
    from thalweg._monitoring.footer import Footer
    from thalweg._monitoring.monitor import Wishes
    from thalweg._monitoring.observer import Observer, Overview
    from thalweg._monitoring.otel import Exporter
    from thalweg._monitoring.server import Server

_PORT_VARIABLE = "PATHWAY_MONITORING_HTTP_PORT"
_PORT = 20000
_FIRST_TICK_SECONDS = 0.5  # A run that is over by then imports nothing more, and draws nothing.
_TERMINAL_TICK_SECONDS = 0.5  # Drawing takes the GIL from the program for some milliseconds.
_TICK_SECONDS = 1.0
_RECORD_SECONDS = 5
_USUAL_SIZE = os.terminal_size((80, 24))


class Displays:
    """Whatever can fail does so in `open`, before the run has touched its outputs."""

    def __init__(self, wishes: Wishes, observer: Callable[[], Observer]) -> None:
        self._wishes = wishes
        self._observer = observer
        self._program = os.path.basename(getattr(sys.modules.get("__main__"), "__file__", None) or "python")
        self._server: Server | None = None
        self._exporter: Exporter | None = None
        self._record: Record | None = None
        self._footer: Footer | None = None
        self._recorded_at = -float(_RECORD_SECONDS)
        self._has_ended = threading.Event()
        self._thread = threading.Thread(target=self._tick_until_end, name="thalweg monitor", daemon=True)
        self.logged: set[tuple[int, str]] = set()  # The step and cause of each warning that has been.

    def open(self) -> None:
        run_id = os.urandom(8).hex()
        if self._wishes.server:
            from thalweg._monitoring.probes import server_for

            port = number_from_environment(_PORT_VARIABLE, _PORT)
            self._server = server_for(self._observer, self._program, port, f"{_PORT_VARIABLE} sets another port")
        if self._wishes.folder:
            from thalweg._monitoring.dashboard import Record

            self._record = Record(self._wishes.folder, run_id)
        if self._wishes.endpoint:
            for module in ("opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.grpc"):
                import_extra(module, "otel")
            from thalweg._monitoring.otel import Exporter

            self._exporter = Exporter(self._wishes.endpoint, run_id, self._program.removesuffix(".py"))

    def start(self) -> None:
        self._thread.start()
        if self._server:
            self._server.start()
        if self._exporter:
            self._exporter.start(self._observer())

    def close(self, status: str) -> None:
        self._has_ended.set()
        try:
            if self._thread.ident:
                self._thread.join()
                if self._record:
                    overview = self._observer().look()
                    has_finished = overview.status == "finished" and status != "failed"
                    self._write_record(self._record, overview, None if has_finished else status)
        finally:
            for part in (self._footer, self._server, self._exporter):
                if part:
                    part.close()

    def _tick_until_end(self) -> None:
        seconds = _FIRST_TICK_SECONDS
        while not self._has_ended.wait(seconds):
            seconds = _TERMINAL_TICK_SECONDS if self._wishes.terminal else _TICK_SECONDS
            overview = self._observer().look()
            if self._wishes.terminal:
                self._draw(overview)
            else:
                self._log_new_warnings(overview)
            if self._record and overview.now.seconds - self._recorded_at >= _RECORD_SECONDS:
                self._write_record(self._record, overview, None)

    def _draw(self, overview: Overview) -> None:
        from thalweg._monitoring import footer, terminal

        try:
            size = os.get_terminal_size(2)
        except OSError:
            return
        size, url = size if all(size) else _USUAL_SIZE, self._server.url if self._server else None
        lines = terminal.lines_of(overview, size, footer.ENCODING, self._program, url, self._wishes.all_steps)
        if not self._has_ended.is_set():
            self._footer = self._footer or footer.Footer(2)
            self._footer.show(lines)

    def _log_new_warnings(self, overview: Overview) -> None:
        for finding in overview.findings:
            if finding.is_warning and (key := (finding.step.number, finding.cause)) not in self.logged:
                self.logged.add(key)
                warn(str(finding))

    def _write_record(self, record: Record, overview: Overview, status: str | None) -> None:
        from thalweg._monitoring.dashboard import page_state

        self._recorded_at = overview.now.seconds
        try:
            record.write(page_state(overview, self._program, status))
        except OSError as failure:
            self._record = None
            warn(f"no more metrics are written to {self._wishes.folder}: {failure}")
