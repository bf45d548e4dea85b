"""Runs a plan's program once, and records what it did."""

import collections
import functools
import json
import math
import pickle
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import thalweg as pw
from thalweg._run import Tuning, execute
from thalweg.internals.parse_graph import G

from . import ranks
from .functions import scrambler, vectorised
from .late_calls import delayed, transformer
from .live import live_clock, read_by_clock
from .plan import Plan, Snapshot, snapshots
from .reducers import digest
from .sinks import Change, Sink


@dataclass(frozen=True)
class Knobs:
    """What must change no result."""

    thread_count: int
    chunk_rows: int
    disabled_passes: int


def keyed_schema(**types):
    """Its first column is the primary key."""
    key = next(iter(types))
    return pw.schema_builder(
        {name: pw.column_definition(dtype=hint, primary_key=name == key) for name, hint in types.items()}
    )


def _read_stream(schema, changes: list[tuple]) -> pw.Table:
    return pw.debug.table_from_rows(schema, changes, is_stream=True)


class Program:
    """A plan with its sinks, and with its history cut into commits after each of `last_steps`."""

    def __init__(self, plan: Plan, sinks: list[Sink], last_steps: list[int], folder: Path, is_live: bool):
        self.sinks = sinks
        self.last_steps = last_steps
        self.folder = folder
        self._is_live = is_live
        self._max_rows = 4 * plan.size.max_rows  # Other cuts or results may give more rows than the trials did.
        time_of = [2 * sum(last < step for last in last_steps) for step in range(plan.size.step_count)]
        self._data = {
            name: [(*values, time_of[step], diff) for *values, step, diff in changes]
            for name, changes in plan.histories.items()
        }
        self._code = "\n".join(
            [*(f"{each.name} = {each.code}" for each in plan.tables), *(sink.code for sink in sinks)]
        )

        self.times: list[int] = []  # Of the history's commits that the last run finished.
        self._recorded = collections.defaultdict(list)
        self._unsteady_results = collections.defaultdict(dict)
        self._unsteady_call_count = 0
        self.lists_rejections = False  # So that its rows carry their positions. It is set before the first run.

    def __getstate__(self) -> dict:
        """What another process needs to declare it."""
        return {name: value for name, value in vars(self).items() if name not in ("sinks", "_declared", "_recorded")}

    def __str__(self) -> str:
        return "\n".join([*(f"{name} = {changes!r}" for name, changes in self._data.items()), self._code, ""])

    def run(self, knobs: Knobs, terminate_on_error: bool) -> None:
        for record in (self.times, self._recorded, self._unsteady_results):
            record.clear()
        self._unsteady_call_count = 0
        try:
            self._execute(knobs, terminate_on_error)
        finally:
            self._collect_calls()

    def _execute(self, knobs: Knobs, terminate_on_error: bool) -> None:
        sinks = self._declared
        ranks.invite(self._execute, knobs, terminate_on_error)
        execute(sinks, tuning=Tuning(**asdict(knobs)), team=ranks.team, **self._policy(terminate_on_error))

    def _policy(self, terminate_on_error: bool) -> dict:
        if self.lists_rejections:
            return {"bad_rows": "fail" if terminate_on_error else "reject"}
        return {"terminate_on_error": terminate_on_error}

    def changes(self, sink: Sink) -> list[Change]:
        return sink.changes(self._recorded, self.folder)

    def snapshots(self) -> list[Snapshot]:
        """The reference's view of the commits of the last run."""
        return snapshots(self.last_steps, self._max_rows, self._unsteady_result)

    def _unsteady_result(self, commit: int, *arguments) -> int:
        """The last result for these arguments up to a commit. If there is none, no sink should show it."""
        results = self._unsteady_results[repr(arguments)]
        return next((result for when, result in reversed(results.items()) if when <= commit), 0)

    @functools.cached_property
    def _declared(self) -> list:
        return self._declare(self._sources)

    def _sources(self):
        """A table that gains a row in each commit, then how to read a file and a stream."""
        if self._is_live:
            clock = live_clock(len(self.last_steps))
            return clock, *[functools.partial(read_by_clock, clock)] * 2
        ticks = [(commit, 2 * commit, 1) for commit in range(len(self.last_steps))]
        return _read_stream(keyed_schema(commit=int), ticks), self._read_file, _read_stream

    def _declare(self, sources) -> list:
        names = {"pw": pw, "Any": Any, "Pointer": pw.Pointer, "nan": math.nan, "inf": math.inf, "folder": self.folder}
        names |= {"keyed_schema": keyed_schema, "scrambler": scrambler, "digest": digest}
        names |= {
            "delayed": delayed,
            "vectorised": vectorised,
            "transformer": transformer,
            "recorder": self._recorder,
            "unsteady": self._unsteady,
        }
        G.clear()
        try:
            clock, names["read_file"], names["read_stream"] = sources()
            exec(self._code, names | self._data)
            pw.io.subscribe(clock, self._note_commit)
            if self.lists_rejections:
                pw.io.null.write(pw.rejected_rows())
            return G.sinks
        finally:
            G.clear()

    def _note_commit(self, key, row, time, is_addition) -> None:
        self._collect_calls()
        self.times.append(time)

    def _read_file(self, schema, changes: list[tuple]) -> pw.Table:
        names = schema.column_names()
        path = self.folder / f"{names[0]}.jsonl"
        if not (ranks.team and ranks.team.rank):
            path.write_text("".join(json.dumps(dict(zip(names, row[:-2], strict=True))) + "\n" for row in changes))
        return pw.io.jsonlines.read(path, schema=schema, mode="static")

    def _recorder(self, name: str):
        def record(key, row, time, is_addition):
            self._recorded[name].append(Change(time, 1 if is_addition else -1, {"id": key, **row}))

        return record

    def _unsteady(self, *arguments) -> int:
        self._unsteady_call_count += 1
        rank, size = (ranks.team.rank, ranks.team.size) if ranks.team else (0, 1)
        result = self._unsteady_call_count * size + rank
        if rank:
            with (self.folder / f"calls of {rank}").open("ab") as calls:
                pickle.dump((repr(arguments), result), calls)
        else:
            self._note_call(repr(arguments), result)
        return result

    def _note_call(self, arguments: str, result: int) -> None:
        commit = min(len(self.times), len(self.last_steps) - 1)  # Late results may come after the last.
        self._unsteady_results[arguments][commit] = result

    def _collect_calls(self) -> None:
        """Those that other processes have made, which are now between commits."""
        for path in self.folder.glob("calls of *") if ranks.team else ():
            with path.open("rb") as calls:
                while calls.peek(1):
                    self._note_call(*pickle.load(calls))
            path.unlink()
