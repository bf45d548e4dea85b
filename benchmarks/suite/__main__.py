"""Times each case, checks its result against a peer's, and ranks the cases, worst first."""

import argparse
import json
import re
import shutil
import sys
import traceback
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from . import programs
from .case import MODES, Case
from .cases import all_cases
from .report import Figure, heading, ranking
from .runner import Runner
from .stopwatch import CLOCKS, Profiler, Stopwatch

_PEERS = ("duckdb", "polars")
_ROWS_AT_SCALE_1 = 1_000_000


def _some_of(choices: tuple[str, ...]):
    def parse(text: str) -> list[str]:
        chosen = [] if text == "none" else text.split(",")
        if not set(chosen) <= set(choices):
            raise argparse.ArgumentTypeError(f"expected none, or some of {','.join(choices)}")
        return chosen

    return parse


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suite", description=__doc__)
    add = parser.add_argument
    installed = [peer for peer in _PEERS if find_spec(peer)]
    add("patterns", nargs="*", type=re.compile, help="run the cases whose names match any of these regular expressions")
    add("--list", action="store_true", help="list the cases and programs")
    add("--scale", type=float, default=1, help="millions of rows (1)")
    add("--seed", type=int, default=0)
    add("--modes", type=_some_of(MODES), default=MODES, help=f"some of {','.join(MODES)} (all)")
    add("--peers", type=_some_of(_PEERS), default=installed, help="none, or some of duckdb,polars (those installed)")
    add("--pathway", metavar="PYTHON", help="an interpreter that has Pathway, to run the static modes on")
    add("--repeats", type=int, default=3, help="a time is the least of so many runs (3)")
    add("--clock", choices=CLOCKS, default="cpu", help="the time to rank by (cpu)")
    add("--top", type=int, help="show only so many of each ranking")
    add("--json", type=Path, metavar="FILE", help="save the figures")
    add("--load", type=Path, metavar="FILE", action="append", help="rank saved figures, and run nothing")
    add("--perf", type=Path, metavar="FILE", help="have perf record our timed sections, and nothing else")
    add("--program", nargs=argparse.REMAINDER, help="run the program of this name, with the arguments that follow")
    return parser


def _run(cases: dict[str, Case], options: argparse.Namespace) -> tuple[list[Figure], list[str]]:
    """The figures, and the names of the cases that raised."""
    stopwatch = Profiler(options.perf) if options.perf else Stopwatch()
    row_count = round(options.scale * _ROWS_AT_SCALE_1)
    runner = Runner(row_count, options.seed, options.repeats, options.modes, options.peers, options.pathway, stopwatch)
    figures, failed = [], []
    print(heading(options.clock), file=sys.stderr)
    try:
        for name, case in cases.items():
            try:
                for figure in runner.figures(name, case):
                    figures.append(figure)
                    print(figure.line(options.clock), file=sys.stderr)
            except Exception:
                failed.append(name)
                print(f"{name} FAILED\n{traceback.format_exc()}", file=sys.stderr)
    finally:
        if isinstance(stopwatch, Profiler):
            stopwatch.close()
        if options.json:
            saved = {"seed": options.seed, "scale": options.scale, "figures": list(map(asdict, figures))}
            options.json.write_text(json.dumps(saved, indent=1))
    return figures, failed


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)

    def is_chosen(name: str) -> bool:
        return not options.patterns or any(pattern.search(name) for pattern in options.patterns)

    if options.program is not None:
        if not options.program or options.program[0] not in programs.SOURCES:
            parser.error(f"--program takes one of {', '.join(programs.SOURCES)}")
        return programs.run(options.program[0], options.program[1:])
    cases = {name: case for name, case in all_cases().items() if is_chosen(name)}
    if options.list:
        for name, case in cases.items():
            print(f"{name:44} {' '.join(case.modes)}")
        for name in filter(is_chosen, programs.SOURCES):
            print(f"--program {name:16} {programs.summary(name)}")
        return 0
    if not cases:
        parser.error("no case has such a name; --list shows them")
    if options.pathway and not shutil.which(options.pathway):
        parser.error(f"--pathway: {options.pathway} is not a program")
    if options.load:
        saved = [Figure(**each) for path in options.load for each in json.loads(path.read_text())["figures"]]
        figures, failed = [each for each in saved if each.name in cases and each.mode in options.modes], []
    else:
        figures, failed = _run(cases, options)
    print(ranking(figures, options.clock, options.top))
    if bad := failed + [f"{each.name} ({each.mode})" for each in figures if each.is_wrong]:
        print(f"\nFailed or wrong: {', '.join(bad)}")
    return 1 if bad else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
