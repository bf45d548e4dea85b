"""Turns a case into figures: our time, the times to compare it with, and whether the result was right."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from . import live, pathway_peer
from .case import STATIC, Case
from .digest import Result
from .report import Figure
from .static import Job
from .stopwatch import Seconds, Stopwatch, least

_SMALL_ROWS = 1000
_FEWEST_ROWS = 20


@dataclass
class Runner:
    row_count: int
    seed: int
    repeats: int
    modes: list[str]
    peers: list[str]
    pathway: str | None
    stopwatch: Stopwatch
    _copies: dict[tuple, dict[str, Seconds]] = field(default_factory=dict)

    def figures(self, name: str, case: Case) -> Iterator[Figure]:
        modes = [mode for mode in case.modes if mode in self.modes]
        count = max(round(self.row_count * case.share), _FEWEST_ROWS)
        with tempfile.TemporaryDirectory() as folder:
            for mode in modes:
                if mode in STATIC:
                    Path(folder, mode).mkdir()
                    size = min(count, _SMALL_ROWS) if mode == "small" else count
                    yield self._static(name, case, mode, size, Path(folder, mode))
            if live_modes := tuple(mode for mode in modes if mode not in STATIC):
                yield from self._live(name, case, live_modes, count, Path(folder))

    def _static(self, name: str, case: Case, mode: str, count: int, folder: Path) -> Figure:
        job = Job(case, case.generate(count, self.seed), folder)
        seconds, ours = job.measure("thalweg", self.repeats, self.stopwatch)
        repeats = self.repeats if case.is_race else 1
        runs = {peer: job.measure(peer, repeats, Stopwatch()) for peer in self.peers if job.can_run(peer)}
        times = {peer: run[0] for peer, run in runs.items() if case.is_race}
        if self.pathway and (run := pathway_peer.measure(self.pathway, name, count, self.seed)):
            runs["pathway"], times["pathway"] = run, run[0]
        result = Result(ours, case.unchecked) if runs else None
        agrees = {peer: result.matches(run[1]) for peer, run in runs.items()}
        return Figure(name, mode, count, seconds, times or {"copy": job.measure_copy()}, agrees)

    def _live(self, name: str, case: Case, modes: tuple[str, ...], count: int, folder: Path) -> Iterator[Figure]:
        tables = case.generate(count, self.seed)
        times, phases = self._repeat(case, tables, modes, self.stopwatch)
        if (shape := (case.inputs, count, modes)) not in self._copies:
            self._copies[shape] = self._repeat(live.copying(case), tables, modes, Stopwatch())[0]
        expected: dict[tuple[str, int], pa.Table] = {}
        for phase in phases:
            job, agrees = Job(case, phase.tables, folder), {}
            if peer := next(filter(job.can_run, self.peers), None):
                if (key := (peer, len(phase.tables[0]))) not in expected:
                    expected[key] = job.measure(peer, 1, Stopwatch())[1]
                agrees[peer] = phase.result(case.unchecked).matches(expected[key])
            yield Figure(name, phase.mode, count, times[phase.mode], {"copy": self._copies[shape][phase.mode]}, agrees)

    def _repeat(
        self, case: Case, tables: list[pa.Table], modes: tuple[str, ...], stopwatch: Stopwatch
    ) -> tuple[dict[str, Seconds], list[live.Phase]]:
        timings: dict[str, list[Seconds]] = {mode: [] for mode in modes}
        for _ in range(self.repeats):
            phases = live.measure(case, tables, modes, stopwatch)
            for phase in phases:
                timings[phase.mode].append(phase.seconds)
        return {mode: least(each) for mode, each in timings.items()}, phases
