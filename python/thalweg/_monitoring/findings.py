"""Reads the counters for the usual causes of a pipeline that gives nothing, or lags. Every display shows these."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thalweg._monitoring import units
from thalweg._monitoring.report import Report
from thalweg._monitoring.steps import Counts, Step, rows_out

STILL_SECONDS = 10.0
STUCK_SECONDS = 65.0  # Times are often whole minutes.
SLOW_SECONDS = 0.5  # In all. Less is not worth a look, whatever its share.
SLOW_SINK_SECONDS = 5.0  # A disk or a server may stall for a moment.
_SLOW_SECONDS_PER_ROW = 100e-6
_NOTABLE_SECONDS_PER_ROW = 1e-3
_LEAST_LATE_ROWS = 10

CAUSES = ("no_input", "no_output", "no_match", "stuck_watermark", "late_rows", "slow")
ABSENCES = ("no_input", "no_output", "no_match")


class Moment(NamedTuple):
    seconds: float  # Since the run began.
    report: Report
    counts: list[Counts]  # By step.


class Finding(NamedTuple):
    step: Step
    cause: str
    is_warning: bool  # If not, it may well be as intended: a filter for alerts passes nothing on a good day.
    predicate: str  # Of a sentence about the step.

    def __str__(self) -> str:
        step = self.step
        subject = f"The {step.kind.replace('udf', 'UDF')} {step.name}".rstrip()
        return f"{subject}{f' at {step.place.short}' if step.place.short else ''} {self.predicate}."


def findings_of(steps: Sequence[Step], now: Moment, earlier: Moment) -> list[Finding]:
    """Warnings come first. What is a matter of pace is judged by the time since `earlier`."""
    starved = _behind_empty_sinks(steps, now)
    all_busy_ns = sum(counts.busy_ns for counts in now.counts)
    found: list[Finding] = []
    for step in steps:
        own = [
            *_no_match(step, now),
            *_stuck_watermark(step, now, earlier),
            *_late_rows(step, now, earlier),
        ]
        if not own and step.number in starved:
            own += _no_output(step, now)
        found += [*own, *_slowness(step, now, earlier, all_busy_ns)]
    return sorted(found, key=lambda finding: not finding.is_warning)


def _behind_empty_sinks(steps: Sequence[Step], now: Moment) -> set[int]:
    """The steps from which nothing has come, all the way to a sink."""
    found = {step.number for step in steps if step.kind == "sink" and not now.counts[step.number].rows_out}
    for step in reversed(steps):
        if step.number in found:
            found.update(input for input in step.inputs if not now.counts[input].rows_out)
    return found


def _no_match(step: Step, now: Moment) -> Iterator[Finding]:
    operators = now.report.operators
    join = operators[step.head].join
    if not join or join.pairs or not step.is_written:
        return
    left, right = (rows_out(operators[input]) for input in operators[step.head].inputs)
    if left and right:
        advice = "Compare the keys on its two sides"
        predicate = f"has matched nothing, of {units.rows(left)} on the left and {right:,} on the right. {advice}"
        yield Finding(step, "no_match", True, predicate)


def _no_output(step: Step, now: Moment) -> Iterator[Finding]:
    counts = now.counts[step.number]
    mark = counts.watermark
    if counts.rejected and counts.rejected >= counts.rows_in:
        yield Finding(step, "no_output", True, f"has no output: it has rejected {units.rows(counts.rejected)}")
    elif step.kind == "source" and step.is_written:
        yield Finding(step, "no_input", False, "has given no rows")
    elif step.kind != "sink" and counts.rows_in and not _awaits_a_side(step, now):
        predicate = f"has had {units.rows(counts.rows_in)} and has no output"
        if mark and mark.awaited is not None:
            predicate += f" yet: it waits for the watermark of {mark.column} to go from {mark.value} to {mark.awaited}"
        yield Finding(step, "no_output", False, predicate)


def _awaits_a_side(step: Step, now: Moment) -> bool:
    """The cause is then further up."""
    return step.kind == "join" and not all(now.counts[input].rows_out for input in step.inputs)


def _stuck_watermark(step: Step, now: Moment, earlier: Moment) -> Iterator[Finding]:
    """A quiet stream holds its last results as a matter of course. It is a warning if rows come and do not help."""
    counts, before = now.counts[step.number], earlier.counts[step.number]
    mark = counts.watermark
    if not mark or mark.awaited is None or (age := mark.age_ms / 1000) < STILL_SECONDS:
        return
    has_had_rows = bool(before.watermark and before.watermark.value == mark.value and counts.rows_in > before.rows_in)
    predicate = (
        f"has a stuck watermark: {mark.column} has stayed at {mark.value} for {units.duration(age)}"
        f"{' although rows keep coming' * has_had_rows}, and results are held until it reaches {mark.awaited}"
    )
    yield Finding(step, "stuck_watermark", has_had_rows and age >= STUCK_SECONDS, predicate)


def _late_rows(step: Step, now: Moment, earlier: Moment) -> Iterator[Finding]:
    counts, before = now.counts[step.number], earlier.counts[step.number]
    late, had = counts.rejected - before.rejected, counts.rows_in - before.rows_in
    if (mark := counts.watermark) and late >= _LEAST_LATE_ROWS and 2 * late > had:
        predicate = (
            f"has dropped {late:,} of its last {units.rows(max(had, late))} as late, since {mark.column} has reached "
            f"{mark.value}. One row that is far ahead of the others does that"
        )
        yield Finding(step, "late_rows", True, predicate)


def _slowness(step: Step, now: Moment, earlier: Moment, all_busy_ns: int) -> Iterator[Finding]:
    """It is a warning if the run has lately had little time for anything else. A sink is otherwise not mentioned."""
    head, busy_ns = now.report.operators[step.head], now.counts[step.number].busy_ns
    is_sink, seconds = step.kind == "sink", busy_ns / 1e9
    least_seconds = max(SLOW_SINK_SECONDS if is_sink else SLOW_SECONDS, head.rows_in * _SLOW_SECONDS_PER_ROW)
    if not (head.functions or is_sink) or not head.rows_in or seconds < least_seconds or 2 * busy_ns < all_busy_ns:
        return
    holds_back = 2 * (busy_ns - earlier.counts[step.number].busy_ns) / 1e9 >= now.seconds - earlier.seconds
    if holds_back or (not is_sink and seconds >= head.rows_in * _NOTABLE_SECONDS_PER_ROW):
        predicate = (
            f"is slow: {units.duration(seconds)} for {units.rows(head.rows_in)}, "
            f"which is {busy_ns / all_busy_ns:.0%} of the pipeline's work"
        )
        yield Finding(step, "slow", holds_back, predicate)
