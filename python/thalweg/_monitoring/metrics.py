"""The metrics, defined once for Prometheus and OpenTelemetry, and their text for Prometheus."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from thalweg._monitoring.findings import CAUSES
from thalweg._monitoring.observer import Overview
from thalweg._monitoring.steps import Counts, Step

Labels = dict[str, str]
_SUFFIXES = {"s": "_seconds", "By": "_bytes"}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class Distribution(NamedTuple):
    bounds: list[float]
    counts: list[int]  # Not cumulative, and one more than the bounds.
    total: float


class Metric(NamedTuple):
    """The name and unit are OpenTelemetry's."""

    name: str
    kind: str  # "counter", "gauge" or "histogram".
    unit: str
    description: str
    samples: list[tuple[Labels, float | Distribution]]


def metrics_of(overview: Overview) -> list[Metric]:
    report, pace = overview.now.report, overview.pace

    def of_run(name: str, kind: str, unit: str, description: str, value: float | Distribution) -> Metric:
        return Metric(name, kind, unit, description, [({}, value)])

    def of_steps(
        name: str, kind: str, unit: str, description: str, measure: Callable[[Step, Counts], float | None]
    ) -> Metric:
        values = ((step, measure(step, overview.now.counts[step.number])) for step in overview.steps)
        samples = [(_labels(step), value) for step, value in values if value is not None]
        return Metric(f"thalweg.step.{name}", kind, unit, description, list(samples))

    def unmatched(step: Step, _: Counts) -> int | None:
        join = report.operators[step.head].join
        return sum(join.unmatched) if join else None

    durations = Distribution(
        [bound / 1e9 for bound, _ in report.commit_durations if bound is not None],
        [count for _, count in report.commit_durations],
        report.commit_ns / 1e9,
    )
    warnings = [finding.cause for finding in overview.findings if finding.is_warning]
    by_cause = [({"cause": cause}, warnings.count(cause)) for cause in CAUSES if cause != "no_input"]
    return [
        of_run("thalweg.uptime", "gauge", "s", "Time since the run began.", overview.now.seconds),
        of_run("thalweg.memory", "gauge", "By", "Memory that the engine holds.", report.memory_bytes),
        of_run("thalweg.commits", "counter", "{commit}", "Commits that have ended.", report.commit_count),
        of_run("thalweg.commit.duration", "histogram", "s", "Time taken by each commit.", durations),
        Metric("thalweg.warnings", "gauge", "{warning}", "Steps that have a warning now.", list(by_cause)),
        of_steps("input.rows", "counter", "{row}", "Changes that the step has had.", lambda _, c: c.rows_in),
        of_steps("inserted.rows", "counter", "{row}", "Insertions that it has emitted.", lambda _, c: c.inserted),
        of_steps("retracted.rows", "counter", "{row}", "Retractions that it has emitted.", lambda _, c: c.retracted),
        of_steps("rejected.rows", "counter", "{row}", "Malformed, failed and late rows.", lambda _, c: c.rejected),
        of_steps("unmatched.rows", "counter", "{row}", "Changes that found no partner in a join.", unmatched),
        of_steps("state", "gauge", "By", "Size of the step's state.", lambda _, c: c.state_bytes),
        of_steps("busy", "counter", "s", "Time that threads have spent in it.", lambda _, c: c.busy_ns / 1e9),
        of_steps(
            "watermark.age",
            "gauge",
            "s",
            "Time since a row last moved its watermark.",
            lambda _, counts: counts.watermark.age_ms / 1000 if counts.watermark else None,
        ),
        of_run("process.cpu", "counter", "s", "User and system time of the first process.", sum(os.times()[:2])),
        of_run("process.resident_memory", "gauge", "By", "Resident memory of the first process.", pace.process_bytes),
    ]


def latency_ms(overview: Overview) -> int:
    """For programs that watch Pathway's two latencies. A commit is read and written as a whole, so they are one."""
    return -1 if overview.status == "finished" else round(1000 * (overview.pace.commit_seconds or 0))


def status_metrics(overview: Overview) -> list[Metric]:
    description = "How long commits have taken lately, or -1 once the run has finished."
    value = latency_ms(overview)
    return [Metric(f"{end}_latency_ms", "gauge", "", description, [({}, value)]) for end in ("input", "output")]


def _labels(step: Step) -> Labels:
    return {"step": str(step.number), "kind": step.kind, "name": step.name, "origin": step.place.short}


def as_text(metrics: list[Metric]) -> str:
    """In Prometheus's text format."""
    lines = []
    for metric in metrics:
        name = metric.name.replace(".", "_") + _SUFFIXES.get(metric.unit, "") + "_total" * (metric.kind == "counter")
        lines += [f"# HELP {name} {metric.description}", f"# TYPE {name} {metric.kind}"]
        for suffix, labels, value in _series(metric):
            pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in labels.items())
            lines.append(f"{name}{suffix}{f'{{{pairs}}}' if pairs else ''} {value}")
    return "".join(f"{line}\n" for line in lines)


def _series(metric: Metric) -> Iterator[tuple[str, Labels, float]]:
    for labels, value in metric.samples:
        if not isinstance(value, Distribution):
            yield "", labels, value
            continue
        so_far = 0
        for bound, count in zip([*map(str, value.bounds), "+Inf"], value.counts, strict=True):
            so_far += count
            yield "_bucket", labels | {"le": bound}, so_far
        yield "_sum", labels, value.total
        yield "_count", labels, so_far
