"""Folds the engine's operators into steps, which are what the user wrote: a read, a join, a call of a function."""

from __future__ import annotations

import linecache
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from thalweg._graph.joins import Join, Match
from thalweg._graph.lower import nodes_behind
from thalweg._graph.nodes import Sink, Source
from thalweg._monitoring.report import Change, Operator, Report, Watermark
from thalweg.io._sources import Connector

# The planner adds these to whatever needs them.
_HELPERS = frozenset(
    {"intake", "project", "guard", "consolidate", "hold", "replay", "gather", "unique", "upserts", "exchange"}
    | {"scout", "negate", "delay", "recall", "revise", "loop end", "hide forgetting"}
)
_DEAD_ENDS = ("scout", "loop end")
_ONE_STREAM = ("pacer", "unique", "loop result")  # Their further inputs only tell them something.
_KINDS = {"project": "select", "group": "groupby", "variable": "loop"}
ORIGIN_LABEL = re.compile(r"(?:^|(?<=, at ))operator \d+, ")  # What a run with error logs puts before each origin.
_LONGEST_CODE = 200


class Place(NamedTuple):
    """A line of the user's program."""

    origin: str
    short: str  # Without the folder.
    code: str

    @staticmethod
    def of(label: str | None) -> Place:
        origin = ORIGIN_LABEL.sub("", label or "")
        path, _, line = origin.rpartition(":")
        code = linecache.getline(path, int(line)).strip() if line.isdecimal() else ""
        return Place(origin, os.path.basename(origin), code[:_LONGEST_CODE])


class Step(NamedTuple):
    """Operators are given by their places in a report."""

    number: int
    kind: str
    name: str
    place: Place
    inputs: tuple[int, ...]  # Steps.
    head: int  # The operator that does what the step is named for.
    members: tuple[int, ...]
    entries: tuple[int, ...]  # For each of the head's inputs, the operator from which the step gets those rows.
    exit: int
    # Whether a join or a source is one that the user wrote. The join behind `difference` need not match anything, nor
    # an error log give rows.
    is_written: bool

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}".rstrip()


class Counts(NamedTuple):
    """A step's figures at one moment."""

    rows_in: int
    inserted: int
    retracted: int
    rejected: int
    state_bytes: int
    busy_ns: int
    watermark: Watermark | None
    latest: tuple[Change, ...]

    @property
    def rows_out(self) -> int:
        return self.inserted + self.retracted


def counts_of(step: Step, report: Report) -> Counts:
    operators = report.operators
    members, last = [operators[member] for member in step.members], operators[step.exit]
    mark = operators[step.head].watermark
    return Counts(
        sum(rows_out(operators[entry]) for entry in step.entries),
        last.inserted,
        last.retracted,
        sum(member.rejected for member in members),
        sum(member.state_bytes for member in members),
        sum(member.busy_ns for member in members),
        mark and mark._replace(value=_brief(mark.value), awaited=_brief(mark.awaited)),
        operators[step.head].latest,
    )


def _brief(time: object) -> object:
    """A date comes as text, with nine decimals."""
    return time.replace(".000000000", "") if isinstance(time, str) else time


def rows_out(operator: Operator) -> int:
    return operator.inserted + operator.retracted


def steps_of(operators: Sequence[Operator], sinks: Sequence[Sink]) -> list[Step]:
    """Each comes after its inputs. `sinks` are those from which the operators were made."""
    places = [Place.of(operator.origin) for operator in operators]
    inputs = [operator.inputs[:1] if operator.kind in _ONE_STREAM else operator.inputs for operator in operators]
    readers: list[list[int]] = [[] for _ in operators]
    for position, operator in enumerate(operators):
        for input in inputs[position] if operator.kind not in _DEAD_ENDS else ():
            readers[input].append(position)
    declared = _Declared(sinks)
    reply_joins = _reply_joins(operators, places, readers, declared.sources)
    heads = _heads(operators, places, readers, reply_joins)
    members: dict[int, list[int]] = {head: [] for head in sorted(set(heads))}
    for position, head in enumerate(heads):
        members[head].append(position)
    numbers = {head: number for number, head in enumerate(members)}

    def entries(position: int, head: int) -> list[int]:
        while heads[position] == head and len(inputs[position]) == 1:
            position = inputs[position][0]
        if heads[position] == head:
            return [entry for input in inputs[position] for entry in entries(input, head)]
        return [position]

    def exit_of(head: int) -> int:
        last = head
        while len(after := readers[last]) == 1 and heads[after[0]] == head and operators[after[0]].kind != "hold":
            last = after[0]
        return last

    steps = []
    for head, number in numbers.items():
        kind, name, place, is_written = declared.describe(operators[head], places[head])
        if head in reply_joins:
            kind, name, is_written = "udf", "fully async", False
        feeds = tuple(entry for input in inputs[head] for entry in entries(input, head))
        before = tuple(numbers[heads[entry]] for entry in feeds)
        steps.append(
            Step(number, kind, name, place, before, head, tuple(members[head]), feeds, exit_of(head), is_written)
        )
    return steps


def _heads(
    operators: Sequence[Operator], places: list[Place], readers: list[list[int]], settled: dict[int, int]
) -> list[int]:
    """For each operator, the head of its step, unless that is `settled`.

    A helper joins the step after it if only that is on its line, and otherwise the step before it. A projection that
    shares a line with neither is a step itself.
    """
    heads = [
        settled.get(position, position if operator.kind not in _HELPERS or operator.functions else -1)
        for position, operator in enumerate(operators)
    ]

    def join_neighbour(position: int, neighbour: int) -> None:
        if heads[position] < 0 <= heads[neighbour] and places[neighbour].origin == places[position].origin:
            heads[position] = heads[neighbour]

    for position, operator in enumerate(operators):
        for input in operator.inputs[:1]:
            join_neighbour(position, input)
    for position in reversed(range(len(operators))):
        if len(readers[position]) == 1:
            join_neighbour(position, readers[position][0])
    for position, operator in enumerate(operators):
        if heads[position] < 0:
            join_neighbour(position, operator.inputs[0])
        if heads[position] < 0:
            heads[position] = position if operator.kind == "project" else heads[operator.inputs[0]]
    return heads


def _reply_joins(
    operators: Sequence[Operator], places: list[Place], readers: list[list[int]], sources: set[str]
) -> dict[int, int]:
    """A fully async call is sinks for its requests, and a source of replies that is joined to its rows.

    For each operator of the calls on one line, this gives the last such join. `sources` has the lines of real ones.
    """
    last_joins: dict[str, int] = {}
    for position, operator in enumerate(operators):
        if operator.kind == "source" and (line := places[position].origin) not in sources:
            for join in [each for each in _downstream(operators, position) if operators[each].kind == "join"][:1]:
                last_joins[line] = max(join, last_joins.get(line, 0))
    joins = {join: join for join in last_joins.values()}
    for line, join in last_joins.items():
        later = set(_downstream(operators, join))
        for each in reversed(range(len(operators))):
            if places[each].origin != line or each in later:
                continue
            # No other step may come between it and the join, or they would feed each other.
            feeds_only_call = all(reader > join or joins.get(reader) == join for reader in readers[each])
            if operators[each].kind == "sink" or (each < join and feeds_only_call):
                joins[each] = join
    return joins


def _downstream(operators: Sequence[Operator], start: int) -> list[int]:
    found = {start: None}
    for position in range(start + 1, len(operators)):
        if any(input in found for input in operators[position].inputs):
            found[position] = None
    return list(found)


class _Declared:
    """What the program has on each of its lines."""

    def __init__(self, sinks: Sequence[Sink]) -> None:
        nodes = nodes_behind(sinks)
        self.sources = {str(node.origin) for node in nodes if isinstance(node, Source)}
        self._joins = {node.origin for node in nodes if isinstance(node, Join) and not isinstance(node, Match)}
        named = [("source", node.origin, node.name or node._label) for node in nodes if isinstance(node, Connector)]
        named += [("sink", sink.origin, sink.name or os.fsdecode(getattr(sink, "path", ""))) for sink in sinks]
        self._names: dict[tuple[str, str], str] = {}  # Empty where one line declares several.
        for kind, origin, name in named:
            self._names[kind, origin] = "" if (kind, origin) in self._names else name.strip("'")

    def describe(self, operator: Operator, place: Place) -> tuple[str, str, Place, bool]:
        """The kind, name and place of the step that `operator` heads, and whether it `is_written`."""
        kind = "window" if operator.kind == "group" and operator.watermark else _KINDS.get(operator.kind, operator.kind)
        name = self._names.get((kind, place.origin)) or operator.name or ""
        if operator.functions:
            name = ", ".join(dict.fromkeys(function.name for function in operator.functions))
        if operator.functions and kind == "select":
            return "udf", name, Place.of(operator.functions[0].origin or place.origin), True
        return kind, name, place, place.origin in self._joins if kind == "join" else (kind, place.origin) in self._names
