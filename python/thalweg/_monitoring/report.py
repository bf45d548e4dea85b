"""The engine's counters at one moment. include/thalweg/report.h says what each means, and how it is taken."""

from __future__ import annotations

from typing import Any, NamedTuple

from thalweg import _engine


class Function(NamedTuple):
    name: str
    origin: str


class Join(NamedTuple):
    pairs: int
    unmatched: tuple[int, int]  # Of the left and the right input.


class Watermark(NamedTuple):
    column: str
    value: Any  # None until it has had a row.
    awaited: Any  # What it must reach for the operator to emit or close something, or None.
    age_ms: int


class Change(NamedTuple):
    time: int
    diff: int
    row: str  # A JSON object, unless it was too long and is cut short.


class Operator(NamedTuple):
    kind: str
    name: str | None
    origin: str | None
    inputs: tuple[int, ...]  # Places in `Report.operators`.
    columns: tuple[str, ...]
    changes: str  # "finite", "append-only" or "retracts".
    state: str  # "none", "bounded by cutoff" or "grows with ...".
    functions: tuple[Function, ...]
    rows_in: int
    inserted: int
    retracted: int
    rejected: int
    state_bytes: int
    busy_ns: int
    is_busy: bool
    has_ended: bool
    progress: tuple[int, int] | None  # Of a source's first read: how much is done, of how much.
    join: Join | None
    watermark: Watermark | None
    latest: tuple[Change, ...]  # Of a sink, oldest first.


class Rejection(NamedTuple):
    reason: str  # "malformed", "error" or "late".
    message: str
    origin: str


class Report(NamedTuple):
    uptime_ms: int
    time: int  # Of the last commit that was published.
    is_starting: bool  # The first commit has not ended.
    memory_bytes: int
    commit_count: int
    commit_ns: int
    commit_durations: tuple[tuple[int | None, int], ...]  # (Upper bound in ns, count), not cumulative.
    operators: tuple[Operator, ...]
    latest_rejections: tuple[Rejection, ...]  # Oldest first.


def take(plan: _engine.Plan) -> Report | None:
    """None unless the plan has been started and is not yet closed. Safe in any thread."""
    if (taken := plan.report()) is None:
        return None
    report = Report(*taken)
    return report._replace(
        operators=tuple(_operator(Operator(*fields)) for fields in report.operators),
        latest_rejections=tuple(map(Rejection._make, report.latest_rejections)),
    )


def _operator(plain: Operator) -> Operator:
    return plain._replace(
        functions=tuple(map(Function._make, plain.functions)),
        join=plain.join and Join(*plain.join),
        watermark=plain.watermark and Watermark(*plain.watermark),
        latest=tuple(map(Change._make, plain.latest)),
    )
