"""Draws a run for a terminal: a progress bar while it reads what its sources hold, and then a panel."""

from __future__ import annotations

import io
import os

from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from thalweg._monitoring import units
from thalweg._monitoring.observer import Overview
from thalweg._monitoring.steps import Step

_WIDEST = 120
_WIDTH_FOR_PLACES = 76
_MOST_FINDINGS = 3
_NOTABLE_SHARE = 0.05
_ENDS = ("source", "sink")
_LINES_AROUND_TABLE = 6
_BARS = "▁▂▃▄▅▆▇█"
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")  # Names and watermarks may hold anything.


def lines_of(
    overview: Overview, size: os.terminal_size, encoding: str, program: str, url: str | None, shows_all: bool
) -> list[str]:
    """They take up at most two thirds of the terminal, and the rest stays the program's."""
    height = max(size.lines * 2 // 3, 1)
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    console = Console(file=file, force_terminal=True, width=min(size.columns - 1, _WIDEST), highlight=False)
    findings = _findings(overview)
    if overview.now.report.is_starting and not shows_all:
        picture: RenderableType = Group(_progress(overview), *findings, *([_text(url, "dim")] if url else []))
    else:
        inner = console.options.update_width(console.width - 4)
        room = height - _LINES_AROUND_TABLE - sum(len(console.render_lines(each, inner)) for each in findings)
        top = _progress(overview) if overview.now.report.is_starting else _summary(overview, console)
        gap = [""] if findings else []
        picture = Panel(
            Group(top, "", _table(overview, shows_all, max(room, 2), console.width), *gap, *findings),
            title=Text.assemble(("thalweg ", "bold cyan"), _text(program, "default"), _text(_uptime(overview), "dim")),
            title_align="left",
            subtitle=_text(url, "cyan") if url else None,
            subtitle_align="right",
            border_style="bright_black",
        )
    with console.capture() as capture:
        console.print(picture)
    return capture.get().split("\n")[:-1][:height]


def _text(words: str, style: str = "") -> Text:
    return Text(words.translate(_CONTROLS), style)


def _uptime(overview: Overview) -> str:
    return f"  up {units.duration(max(round(overview.now.seconds), 1))}"


def _progress(overview: Overview) -> Table:
    now = overview.now
    sources = [step for step in overview.steps if step.kind == "source"]
    parts = [part for step in sources if (part := now.report.operators[step.head].progress) and part[1]]
    done = sum(part[0] for part in parts) / sum(part[1] for part in parts) if parts else None
    read = sum(now.counts[step.number].rows_out for step in sources)
    figures = [f"{units.short(read)} rows", f"{units.short(overview.pace.read_per_second)}/s"]
    if done is not None and done >= 1:
        busy = (step for step in overview.steps if any(now.report.operators[each].is_busy for each in step.members))
        figures[1:] = [f"{step.title} at {step.place.short}" for step in list(busy)[-1:]]
    elif done:
        figures.append(f"{units.duration(max(round(now.seconds * (1 - done) / done), 1))} left")
    line = Table.grid(padding=(0, 1), expand=True)
    line.add_column(no_wrap=True)
    line.add_column(ratio=1)
    line.add_column(no_wrap=True)
    line.add_row(
        Text("Computing" if done is not None and done >= 1 else "Reading", "bold cyan"),
        ProgressBar(
            None if done is None else 1, done or 0, complete_style="cyan", finished_style="cyan", pulse_style="cyan"
        ),
        Text.assemble("" if done is None else f"{int(100 * done):3}%  ", _text("  ".join(figures), "dim")),
    )
    return line


def _summary(overview: Overview, console: Console) -> Text:
    pace = overview.pace
    figures = {
        "in": f"{units.short(pace.read_per_second)}/s",
        "out": f"{units.short(pace.written_per_second)}/s",
        "commit": units.duration(pace.commit_seconds) if pace.commit_seconds else "idle",
        "memory": units.size(pace.engine_bytes),
    }
    line = Text(no_wrap=True, overflow="crop")
    for label, figure in figures.items():
        line.append_text(Text.assemble((f"{label} ", "dim"), (figure, "bold"), "   "))
    room = 0 if console.options.ascii_only else min(console.width - 4 - len(line), 30)
    rates = [point.read_per_second for point in overview.history[-room:]] if room > 0 else []
    highest = max(rates, default=0) or 1
    return line.append("".join(_BARS[round(rate / highest * (len(_BARS) - 1))] for rate in rates), "cyan")


def _table(overview: Overview, shows_all: bool, room: int, width: int) -> Table:
    flagged = {finding.step.number for finding in overview.findings if finding.is_warning}
    wanted = [step for step in overview.steps if shows_all or step.kind in _ENDS or step.number in flagged]
    shown = wanted
    if len(wanted) > room:
        is_busy = [share >= _NOTABLE_SHARE for share in overview.shares]
        ranked = sorted(
            wanted, key=lambda step: (step.number not in flagged, not is_busy[step.number], step.kind not in _ENDS)
        )
        shown = sorted(ranked[: room - 1])
    has_rejections = any(overview.now.counts[step.number].rejected for step in shown)
    has_places = width >= _WIDTH_FOR_PLACES
    figures = ["rows", "per s", *["rejected"] * has_rejections, *["state", "work"] * shows_all]
    table = Table(box=None, expand=True, pad_edge=False, header_style="dim")
    table.add_column("step", no_wrap=True, ratio=3)
    if has_places:
        table.add_column("at", no_wrap=True, style="dim", max_width=24)
    for heading in figures:
        table.add_column(heading, no_wrap=True, justify="right", min_width=5)
    kind_width = max((len(step.kind) for step in shown), default=0)
    for step in shown:
        counts = overview.now.counts[step.number]
        cells = {
            "rows": Text(units.short(counts.rows_out)),
            "per s": Text(units.short(overview.rates[step.number])),
            "rejected": Text(units.short(counts.rejected) if counts.rejected else "", "red"),
            "state": Text(units.size(counts.state_bytes) if counts.state_bytes else ""),
            "work": Text(f"{overview.shares[step.number]:.0%}"),
        }
        place = [_text(step.place.short)] * has_places
        table.add_row(
            _title(step, kind_width, step.number in flagged), *place, *(cells[heading] for heading in figures)
        )
    if len(shown) < len(wanted):
        table.add_row(Text(f"and {len(wanted) - len(shown)} more", "dim"))
    return table


def _title(step: Step, kind_width: int, is_flagged: bool) -> Text:
    colour = "yellow" if is_flagged else {"source": "green", "sink": "magenta"}.get(step.kind, "blue")
    return Text.assemble(
        (f"{step.kind:<{kind_width}} ", colour), _text(step.name) if step.name else _text(step.place.code, "dim")
    )


def _findings(overview: Overview) -> list[Table]:
    if not overview.findings:
        return []
    grid = Table.grid(padding=(0, 1))
    for finding in overview.findings[:_MOST_FINDINGS]:
        mark, style = ("!", "yellow") if finding.is_warning else ("i", "dim")
        grid.add_row(Text(mark, f"bold {style}"), _text(str(finding), style))
    if (rest := len(overview.findings) - _MOST_FINDINGS) > 0:
        grid.add_row("", Text(f"and {rest} more", "dim"))
    return [grid]
