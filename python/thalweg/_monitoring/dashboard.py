"""What the web page is given to draw, from a run or from the file that one has left."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from thalweg._monitoring.observer import Overview
from thalweg._monitoring.steps import Place, Step


def page_state(overview: Overview, program: str, status: str | None = None) -> bytes:
    report = overview.now.report
    state = {
        "program": program,
        "status": status or overview.status,
        "commits": report.commit_count,
        "pace": overview.pace._asdict(),
        "history": [point._asdict() for point in overview.history],
        "steps": [_step(step, overview) for step in overview.steps],
        "findings": [
            {"step": finding.step.number, "is_warning": finding.is_warning, "text": str(finding)}
            for finding in overview.findings
        ],
        "rejections": [
            {"reason": reason, "message": message, "place": Place.of(origin).short}
            for reason, message, origin in report.latest_rejections
        ],
    }
    return json.dumps(state, separators=(",", ":")).encode()


def _step(step: Step, overview: Overview) -> dict[str, Any]:
    counts, operators = overview.now.counts[step.number], overview.now.report.operators
    head, mark = operators[step.head], counts.watermark
    states = dict.fromkeys(operators[member].state for member in step.members if operators[member].state != "none")
    return counts._asdict() | {
        "kind": step.kind,
        "name": step.name,
        "place": step.place._asdict(),
        "inputs": step.inputs,
        "operators": [f"#{member} {operators[member].kind}" for member in step.members],
        "columns": operators[step.exit].columns,
        "changes": head.changes,
        "state": "; ".join(states) or "none",
        "rate": overview.rates[step.number],
        "share": overview.shares[step.number],
        "progress": head.progress[0] / head.progress[1] if head.progress and head.progress[1] else None,
        "unmatched": head.join and head.join.unmatched,
        "watermark": mark and mark._asdict() | {"value": _text(mark.value), "awaited": _text(mark.awaited)},
        "latest": [{"time": at, "diff": diff, "cells": _cells(row)} for at, diff, row in counts.latest],
    }


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _cells(row: str) -> list[tuple[str, str]] | str:
    """Each column's name and text, since JavaScript would round large ints. A row that was cut short stays whole."""
    try:
        values = json.loads(row)
    except (ValueError, RecursionError):
        return row
    return [
        (name, value if isinstance(value, str) else "None" if value is None else json.dumps(value, ensure_ascii=False))
        for name, value in values.items()
    ]


class Record:
    """A run's file in the folder for detailed metrics. Only its owner may read it: messages can quote rows."""

    def __init__(self, folder: str, run_id: str) -> None:
        os.makedirs(folder, exist_ok=True)
        self._path = Path(folder, f"metrics_{run_id}.json")

    def write(self, state: bytes) -> None:
        descriptor, temporary = tempfile.mkstemp(dir=self._path.parent, prefix=".metrics")
        try:
            with open(descriptor, "wb") as file:
                file.write(state)
            os.replace(temporary, self._path)
        except OSError:
            os.unlink(temporary)
            raise


def latest_record(folder: str) -> Path | None:
    return max(Path(folder).glob("metrics_*.json"), key=lambda path: path.stat().st_mtime_ns, default=None)
