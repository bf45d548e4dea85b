"""Plays a plan's history over several runs on one persistence folder. Their output together must be that of one run."""

import contextlib
import functools
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest

import thalweg as pw
from thalweg._run import Tuning, execute

from . import ranks
from .checking import _FINAL_TIME, _check_run, _expectations, _expecting, _random_knobs, _random_sinks
from .live import read_by_clock
from .plan import Plan, TooLarge
from .running import Knobs, Program, _read_stream
from .sinks import Change, Sink

_NEVER = 2**62


class _Stopped(Exception):
    """Ends a run before it lets held rows go, or makes a last checkpoint."""


@dataclass(frozen=True)
class Life:
    commits: range
    checkpoint_bytes: int
    is_stopped: bool
    is_alone: bool  # Even in a job of several processes.


class _Ticker(pw.io.python.ConnectorSubject):
    def __init__(self, life: Life):
        super().__init__()
        self._life = life

    def run(self):
        for commit in self._life.commits:
            self.next(time=2 * commit)
            self.commit()
        if self._life.is_stopped:
            raise _Stopped


class RestartedProgram(Program):
    def __init__(self, plan: Plan, sinks: list[Sink], folder: Path, lives: list[Life], mode: pw.PersistenceMode):
        self._has_timed_tables, self._has_late_tables = plan.has_timed_tables, plan.has_late_tables
        self._lives = lives
        self._mode = mode
        super().__init__(plan, sinks, list(range(plan.size.step_count)), folder, is_live=True)

    def _execute(self, knobs: Knobs, terminate_on_error: bool) -> None:
        shutil.rmtree(self.folder / "state", ignore_errors=True)
        for life in self._lives:
            with contextlib.suppress(_Stopped):
                self._live(life, knobs, terminate_on_error)
            self._unsteady_call_count += 10**6  # Other processes count on from here.

    def _live(self, life: Life, knobs: Knobs, terminate_on_error: bool) -> None:
        backend = pw.persistence.Backend.filesystem(self.folder / "state")
        sinks = self._declare(functools.partial(self._sources_of, life))
        if not life.is_alone:
            ranks.invite(self._live, life, knobs, terminate_on_error)
        execute(
            sinks,
            tuning=Tuning(**asdict(knobs), checkpoint_bytes=life.checkpoint_bytes),
            team=None if life.is_alone else ranks.team,
            **self._policy(terminate_on_error),
            persistence_config=pw.persistence.Config(backend, persistence_mode=self._mode),
        )

    def _sources_of(self, life: Life):
        """The first tick is static, so that it shares the first commit with static sources."""
        schema = pw.schema_from_types(time=int)
        ticks = pw.io.python.read(_Ticker(life), schema=schema, autocommit_duration_ms=None)
        clock = pw.debug.table_from_rows(schema, [(0,)]).concat_reindex(ticks)

        def reader(read_static):
            def read(schema, changes: list[tuple]) -> pw.Table:
                # Held rows would be let go as soon as a static source had ended.
                is_static = not self._has_timed_tables and all(change[-2:] == (0, 1) for change in changes)
                return read_static(schema, changes) if is_static else read_by_clock(clock, schema, changes)

            return read

        return clock, reader(self._read_file), reader(_read_stream)

    def changes(self, sink: Sink) -> list[Change]:
        """A run that may be resumed lets held rows go at a time of the clock."""
        changes = super().changes(sink)
        if self._has_late_tables:
            return changes
        return [
            each._replace(time=_FINAL_TIME + each.time % 2) if each.time > self.times[-1] + 1 else each
            for each in changes
        ]


def _random_lives(plan: Plan) -> list[Life]:
    rng, count = plan.rng, plan.size.step_count
    # A run that is stopped may drop its last checkpoint, so it takes two commits to be sure of one.
    often, anywhere = range(rng.randint(2, 3), count + 1, 2), rng.choices(range(1, count + 1), k=rng.randint(1, 3))
    cuts = [1, *sorted(rng.choice([often, often, anywhere])), count]
    # With 0, commits are published in groups, and the unsteady function could not tell which one it is called in.
    sizes = rng.choice([[1], [1], [1], [1], [_NEVER], [1, 2000, _NEVER, _NEVER if plan.calls_unsteady_udf else 0]])
    return [
        Life(
            range(cuts[index], cuts[index + 1]),
            rng.choice(sizes),
            is_stopped=index + 2 < len(cuts) and (plan.has_timed_tables or rng.random() < 0.5),
            is_alone=bool(ranks.team) and rng.random() < 0.3,
        )
        for index in range(len(cuts) - 1)
    ]


def check_restarts(plan: Plan, folder: Path, chunk_sizes: list[int]) -> None:
    sinks, lives = _random_sinks(plan, 3), _random_lives(plan)
    # The second has no history to compute lost state from.
    mode = plan.rng.choice([pw.PersistenceMode.PERSISTING, pw.PersistenceMode.OPERATOR_PERSISTING])
    knobs = plan.rng.choice(_random_knobs(plan.rng, chunk_sizes))
    program = RestartedProgram(plan, sinks, folder, lives, mode)
    try:
        _check_run(plan, program, knobs, False, _expecting(plan, program, _expectations(sinks, plan.snapshots)))
    except TooLarge:
        pytest.skip("a table is too large for the reference")
    except Exception as failure:
        (folder / "program.txt").write_text(str(program))
        raise AssertionError(f"{knobs}, {mode.name}, {lives}; see {folder / 'program.txt'}") from failure
