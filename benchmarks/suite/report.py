"""Figures, and their ranking."""

from dataclasses import dataclass

from .case import MODES
from .stopwatch import CLOCKS, Seconds


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:8.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:8.1f} ms"


@dataclass
class Figure:
    name: str
    mode: str
    rows: int
    ours: Seconds
    others: dict[str, Seconds]  # Of each peer, or else of "copy".
    agrees: dict[str, bool]  # For each peer whose result was compared with ours.

    @property
    def is_wrong(self) -> bool:
        return not all(self.agrees.values())

    def best(self, clock: str) -> str:
        return min(self.others, key=lambda other: self.others[other][clock])

    def ratio(self, clock: str) -> float:
        return self.ours[clock] / max(self.others[self.best(clock)][clock], 1e-9)

    def line(self, clock: str) -> str:
        differing = ", ".join(peer for peer, agrees in self.agrees.items() if not agrees)
        note = f"DIFFERS from {differing}" if differing else "" if self.agrees else "unchecked"
        ratios = " ".join(f"{self.ratio(each):7.2f}" for each in CLOCKS)
        best = self.best(clock)
        times = f"{_duration(self.ours[clock])} {_duration(self.others[best][clock])} {best:7}"
        return f"{self.name:44} {self.mode:8} {self.rows:9} {ratios} {times} {note}".rstrip()


def heading(clock: str) -> str:
    return f"{'':53} {'rows':>9} {'x cpu':>7} {'x wall':>7} {'our ' + clock:>11} {'theirs':>11}"


def ranking(figures: list[Figure], clock: str, top: int | None) -> str:
    """A list for each mode and yardstick, since their ratios mean different things. A wrong result is the worst."""
    lines = []
    for mode in MODES:
        for is_copy, yardstick in ((False, "the best peer"), (True, "plain copying")):
            chosen = [each for each in figures if each.mode == mode and ("copy" in each.others) == is_copy]
            chosen.sort(key=lambda each: (each.is_wrong, each.ratio(clock)), reverse=True)
            if chosen:
                lines += ["", f"{mode}, against {yardstick}: {len(chosen)} cases, worst first", heading(clock)]
                lines += [each.line(clock) for each in chosen[:top]]
    return "\n".join(lines)
