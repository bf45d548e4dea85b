"""Prints an SVG chart of the static times in performance.md. `make docs` keeps performance.svg current with it."""

import math
import re
from html import escape
from pathlib import Path

COLOURS = {"Thalweg": "#0072b2", "Pathway": "#d55e00", "DuckDB": "#e69f00", "Polars": "#009e73"}
WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT = 720, 150, 30, 50, 26
TICKS = {10: "10 ms", 100: "100 ms", 1000: "1 s", 10_000: "10 s", 100_000: "100 s"}


def static_times_ms() -> dict[str, dict[str, int]]:
    """By workload, and then by engine."""
    section = Path(__file__).with_name("performance.md").read_text().split("## Static input")[1].split("\n## ")[0]
    header, _, *rows = ([cell.strip() for cell in row.split("|")] for row in re.findall(r"(?m)^\|(.*)\|$", section))
    return {
        re.split("[:,]| with", name)[0]: {
            engine: int(cell.partition(" ms")[0].replace(",", ""))
            for engine, cell in zip(header[1:], cells, strict=True)
            if cell
        }
        for name, *cells in rows
    }


def x_of(time_ms: int) -> int:
    return round(LEFT + (WIDTH - LEFT - RIGHT) * math.log(time_ms / min(TICKS), max(TICKS) / min(TICKS)))


def text(x: int, y: int, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" dy="4">{escape(words)}</text>'


def dot(x: int, y: int, engine: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="6" fill="{COLOURS[engine]}" fill-opacity="0.85"/>'


def chart() -> str:
    workloads = static_times_ms()
    bottom = TOP + ROW_HEIGHT * len(workloads)
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for place, engine in enumerate(COLOURS):
        parts += [dot(LEFT + 110 * place, 18, engine), text(LEFT + 110 * place + 12, 18, "start", engine)]
    for time_ms, label in TICKS.items():
        x = x_of(time_ms)
        parts += [f'<path d="M{x} {TOP - 12}V{bottom - 10}" stroke="#ccc"/>', text(x, bottom + 4, "middle", label)]
    for place, (name, times) in enumerate(workloads.items()):
        y = TOP + ROW_HEIGHT * place
        parts += [text(LEFT - 12, y, "end", name), f'<path d="M{LEFT} {y}H{WIDTH - RIGHT}" stroke="#eee"/>']
        parts += [dot(x_of(time_ms), y, engine) for engine, time_ms in times.items()]
    size = f'width="{WIDTH}" height="{bottom + 24}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    return "\n".join([opening, *parts, "</svg>"])


if __name__ == "__main__":
    print(chart())
