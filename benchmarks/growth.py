"""Times each step while an operator's state grows, and then while all its rows are taken back.

    python benchmarks/growth.py [rows] [group|join]

A step has 1,000 rows with new keys. On a shared machine the longest step by the clock is often one in which the process
did not run, so its CPU time is given too.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import thalweg as pw

STEP_ROWS, PAUSE_MS = 1000, 10
SCHEMA = pw.schema_from_types(key=int, value=int)


def grouped(rows: pw.Table) -> pw.Table:
    return rows.groupby(rows.key).reduce(value=pw.reducers.sum(rows.value))


def joined(rows: pw.Table) -> pw.Table:
    others = pw.io.python.input(SCHEMA)
    return rows.join(others, rows.key == others.key).select(rows.value)


def resident_mb() -> int:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) >> 10


def describe(times_ms: np.ndarray) -> str:
    pause_count = (times_ms > PAUSE_MS).sum()
    return f"median {np.median(times_ms):.2f} ms, longest {times_ms.max():.1f}, {pause_count} over {PAUSE_MS}"


def main(row_count: int, operator: str) -> None:
    rows = pw.io.python.input(SCHEMA)
    total = {"group": grouped, "join": joined}[operator](rows).reduce(value=pw.reducers.sum(pw.this.value))
    with pw.start(total) as run:
        print(f"at the start: {resident_mb()} MB")
        for name, diff in {"growing": 1, "shrinking": -1}.items():
            times_ns = np.zeros((row_count // STEP_ROWS, 2))
            for step in range(len(times_ns)):
                numbers = np.arange(step * STEP_ROWS, (step + 1) * STEP_ROWS)
                batch = pa.table({"key": numbers * 7919, "value": numbers})
                start = time.perf_counter_ns(), time.process_time_ns()
                run.step({rows: batch}) if diff > 0 else run.step(delete={rows: batch})
                times_ns[step] = time.perf_counter_ns() - start[0], time.process_time_ns() - start[1]
            clock, cpu = times_ns.T / 1e6
            print(f"{name}: {describe(clock)}; CPU: {describe(cpu)}; then {resident_mb()} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000_000, sys.argv[2] if sys.argv[2:] else "group")
