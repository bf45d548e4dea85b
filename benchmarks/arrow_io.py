"""Arrow data through the engine, beside Polars and numpy doing the same by themselves.

    .venv/bin/python benchmarks/arrow_io.py [ROWS]

Each figure is the least of five runs, in wall time and in CPU time.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import thalweg as pw

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000


def measure(work: Callable[[], object]) -> tuple[float, float]:
    walls, cpus = [], []
    for _ in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
        del result
    return 1000 * min(walls), 1000 * min(cpus)


def compare(label: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    (wall, cpu), (their_wall, their_cpu) = measure(ours), measure(theirs)
    print(f"{label:<34}{wall:7.1f}{their_wall:7.1f}{wall / their_wall:6.2f}x{cpu:10.1f}{their_cpu:7.1f}")


def round_trip(label: str, frame: pl.DataFrame) -> None:
    def ours() -> pl.DataFrame:
        table = pw.debug.table_from_arrow(frame)
        return pl.DataFrame(table.filter(table.x > 0.5))

    def theirs() -> object:
        kept = frame.filter(pl.col("x") > 0.5)
        return kept, pl.concat([kept[:1], kept[1:]], rechunk=True)  # The copy is of the rows that passed.

    assert ours()["n"].sum() == frame.filter(pl.col("x") > 0.5)["n"].sum()
    compare(label, ours, theirs)


def function(label: str, frame: pl.DataFrame, compute: Callable[..., Any]) -> None:
    vectorised = pw.udf(compute, batch="numpy", return_type=float)
    table = pw.debug.table_from_arrow(frame)
    results = table.select(z=vectorised(table.x, table.y))
    x, y = frame["x"].to_numpy(), frame["y"].to_numpy()
    assert np.isclose(pl.DataFrame(results)["z"].sum(), compute(x, y).sum())
    compare(label, lambda: pl.DataFrame(results), lambda: compute(x, y))


def pandas_round_trip(row_count: int) -> None:
    numbers = np.arange(row_count)
    frame = pd.DataFrame({"n": numbers, "x": numbers / 7, "name": [f"user {n % 1000}" for n in numbers]})
    wall, cpu = measure(lambda: pw.debug.table_to_pandas(pw.debug.table_from_pandas(frame)))
    print(f"{f'pandas and back, {row_count:,} rows':<34}{wall:7.1f}{cpu:24.1f}")


def main() -> None:
    random = np.random.default_rng(1)
    numbers = pl.DataFrame({"n": np.arange(ROWS), "x": random.random(ROWS), "y": random.random(ROWS)})
    print(f"{f'{ROWS:,} rows, in ms':<34}{'ours':>7}{'theirs':>7}{'':7}{'our CPU':>10}{'theirs':>7}")
    round_trip("filter, 3 numbers", numbers)
    round_trip("filter, with a null in ten", numbers.with_columns(y=pl.when(pl.col("y") > 0.1).then("y")))
    round_trip("filter, with short text", numbers.with_columns(name=pl.format("user {}", pl.col("n") % 1000)))
    function("numpy: x * y", numbers, lambda x, y: x * y)
    function("numpy: sqrt(x * x + y * y)", numbers, lambda x, y: np.sqrt(x * x + y * y))
    function("numpy: sin(x) * exp(-y)", numbers, lambda x, y: np.sin(x) * np.exp(-y))
    pandas_round_trip(ROWS // 50)


if __name__ == "__main__":
    main()
