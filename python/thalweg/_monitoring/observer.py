"""Turns a run's counters, taken over time, into what displays show: rates, a history and findings."""

from __future__ import annotations

import os
import threading
from collections import deque
from typing import NamedTuple

from thalweg._monitoring import report
from thalweg._monitoring.findings import ABSENCES, Finding, Moment, findings_of
from thalweg._monitoring.monitor import Monitor
from thalweg._monitoring.steps import Counts, Step, counts_of, steps_of

PATIENCE_SECONDS = 3.0  # For how long a stream must give or match nothing, since its first rows often do.
_RATE_SECONDS = 3
FINDING_SECONDS = 30
POINT_SECONDS = 0.95
_POINT_COUNT = 600
_NOTHING = Counts(0, 0, 0, 0, 0, 0, None, ())


class Point(NamedTuple):
    """The whole run over a short time."""

    seconds: float  # Since it began.
    read_per_second: float
    written_per_second: float
    commit_seconds: float | None  # The mean, or the age of a commit that has outlasted this time. None if idle.
    engine_bytes: int
    process_bytes: int
    busy_share: float  # 1 for each thread that was at work throughout.


class Overview(NamedTuple):
    steps: list[Step]
    now: Moment
    rates: list[float]  # By step: rows emitted per second, lately.
    shares: list[float]  # By step: its part of all the time spent.
    pace: Point
    findings: list[Finding]
    history: list[Point]

    @property
    def status(self) -> str:
        if all(operator.has_ended for operator in self.now.report.operators):
            return "finished"
        return "starting" if self.now.report.is_starting else "running"


class Observer:
    """Any thread may look, from the start of the plan until long after it has been closed."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._lock = threading.Lock()
        self._steps: list[Step] = []
        self._moments: deque[Moment] = deque()  # About one a second, from the start or else for `FINDING_SECONDS`.
        self._history: deque[Point] = deque(maxlen=_POINT_COUNT)
        self._first_seen: dict[tuple[int, str], Moment] = {}
        self._paused_at = 0.0  # When it was last seen to be between commits, or to have ended one.
        self._latest: Moment | None = None

    def look(self, is_patient: bool = True) -> Overview:
        with self._lock:
            taken = report.take(self._monitor)  # type: ignore[arg-type]  # It stands in for the plan.
            assert taken is not None
            now = self._note(taken)
            recent, earlier = self._moment_before(now, _RATE_SECONDS), self._moment_before(now, FINDING_SECONDS)
            span = max(now.seconds - recent.seconds, 1e-3)
            busy_ns = sum(counts.busy_ns for counts in now.counts) or 1
            return Overview(
                self._steps,
                now,
                [(new.rows_out - old.rows_out) / span for new, old in zip(now.counts, recent.counts, strict=True)],
                [counts.busy_ns / busy_ns for counts in now.counts],
                self._point(now, recent),
                self._confirmed(findings_of(self._steps, now, earlier), now, is_patient),
                list(self._history),
            )

    def _note(self, taken: report.Report) -> Moment:
        if not self._moments:
            self._steps = steps_of(taken.operators, self._monitor.sinks)
            beginning = taken._replace(commit_count=0, commit_ns=0)
            self._moments.append(Moment(0.0, beginning, [_NOTHING] * len(self._steps)))
        now = Moment(taken.uptime_ms / 1000, taken, [counts_of(step, taken) for step in self._steps])
        previous, self._latest = self._latest or self._moments[0], now
        if not _is_in_commit(taken) or taken.commit_count > previous.report.commit_count:
            self._paused_at = now.seconds
        if now.seconds - self._moments[-1].seconds >= POINT_SECONDS:
            self._history.append(self._point(now, self._moments[-1]))
            self._moments.append(now)
        while len(self._moments) > 1 and now.seconds - self._moments[1].seconds >= FINDING_SECONDS:
            self._moments.popleft()
        return now

    def _moment_before(self, now: Moment, seconds: float) -> Moment:
        return next((old for old in reversed(self._moments) if now.seconds - old.seconds >= seconds), self._moments[0])

    def _point(self, now: Moment, old: Moment) -> Point:
        span = max(now.seconds - old.seconds, 1e-3)
        changes = [(step.kind, now.counts[step.number], old.counts[step.number]) for step in self._steps]
        commit_count = now.report.commit_count - old.report.commit_count
        mean = (now.report.commit_ns - old.report.commit_ns) / 1e9 / commit_count if commit_count else 0
        return Point(
            now.seconds,
            sum(new.rows_out - was.rows_out for kind, new, was in changes if kind == "source") / span,
            sum(new.rows_out - was.rows_out for kind, new, was in changes if kind == "sink") / span,
            max(mean, now.seconds - self._paused_at) or None,
            now.report.memory_bytes,
            _resident_bytes(),
            sum(new.busy_ns - was.busy_ns for _, new, was in changes) / 1e9 / span,
        )

    def _confirmed(self, found: list[Finding], now: Moment, is_patient: bool) -> list[Finding]:
        """That a step has given nothing counts once a commit has ended since, and a display waits a while longer."""
        keys = [(finding.step.number, finding.cause) for finding in found]
        self._first_seen = {key: self._first_seen.get(key, now) for key in keys}

        def stands(finding: Finding, since: Moment) -> bool:
            if finding.cause not in ABSENCES or now.report.operators[finding.step.head].has_ended:
                return True
            if finding.cause == "no_match":  # Pairs are counted as they are made.
                is_settled = not now.report.is_starting
            else:
                is_settled = not _is_in_commit(now.report) or now.report.commit_count > since.report.commit_count
            return is_settled and (not is_patient or now.seconds - since.seconds >= PATIENCE_SECONDS)

        return [finding for finding, key in zip(found, keys, strict=True) if stands(finding, self._first_seen[key])]


def _is_in_commit(taken: report.Report) -> bool:
    return taken.is_starting or any(operator.is_busy for operator in taken.operators)


def _resident_bytes() -> int:
    with open("/proc/self/statm", "rb") as sizes:
        return int(sizes.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
