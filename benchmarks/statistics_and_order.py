"""Times statistics, top_k and lag beside DuckDB and Polars. Words on the command line choose the cases.

All three read one CSV file, and add up the result. The rows fall into one group, a thousand, or one per ten rows. A
live run also takes single rows from Python, each in a commit of its own, which alternately come and go. Times are the
best of three runs, by the wall and, in brackets, in processor time. `--rows=N` sets the size, and `--static` leaves out
the live runs.
"""

import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from pathway.internals.parse_graph import G

import pathway as pw

ROW_COUNT = next((int(word.removeprefix("--rows=")) for word in sys.argv if word.startswith("--rows=")), 2_000_000)
CHANGE_COUNT = 2000
VALUE = pl.col("value")


class Row(pw.Schema):
    key: int
    time: int
    value: float


def reduced(reducer, function: str, in_polars: pl.Expr):
    return (
        lambda t: t.groupby(t.key).reduce(value=reducer(t.value)),
        f"SELECT {function} AS value FROM t GROUP BY key",
        lambda frame: frame.group_by("key").agg(in_polars),
    )


CASES = {
    "sum": reduced(pw.reducers.sum, "sum(value)", VALUE.sum()),
    "variance": reduced(pw.reducers.variance, "var_samp(value)", VALUE.var()),
    "median": reduced(pw.reducers.median, "median(value)", VALUE.median()),
    "top_k": (
        lambda t: t.top_k(3, by=t.value, instance=t.key),
        "SELECT unnest(max_by({'time': time, 'value': value}, value, 3), recursive := true) FROM t GROUP BY key",
        lambda frame: frame.group_by("key").agg(VALUE.top_k(3)).explode("value"),
    ),
    "lag": (
        lambda t: t.lag(t.time, t.value, instance=t.key).select(value=pw.coalesce(pw.this.lag_value, 0.0)),
        "SELECT lag(value) OVER (PARTITION BY key ORDER BY time) AS value FROM t",
        lambda frame: frame.select(VALUE.shift().over("key", order_by="time")),
    ),
}


class Changes(pw.io.python.ConnectorSubject):
    def __init__(self, group_count: int, log: Path) -> None:
        super().__init__()
        self.group_count = group_count
        self.log = log
        self.marks: list[float] = []

    def run(self) -> None:
        # Once the file's rows are in, each commit runs inside the call.
        while not (self.log.exists() and self.log.stat().st_size):
            time.sleep(0.01)
        time.sleep(0.2)
        rng = np.random.default_rng(1)
        for _ in range(CHANGE_COUNT // 2):
            key, moment = rng.integers([self.group_count, ROW_COUNT]).tolist()
            row = {"key": key, "time": moment, "value": rng.random() * 1000}
            for change in (self.next, self.delete):
                self.marks.append(time.perf_counter())
                change(**row)
                self.commit()


def run(operation, path: Path, changes: Changes | None = None) -> None:
    G.clear()
    table = pw.io.csv.read(path, schema=Row, mode="static")
    if changes:
        keyed = pw.schema_builder(
            {name: pw.column_definition(dtype=hint, primary_key=True) for name, hint in Row.typehints().items()}
        )
        table = table.concat_reindex(pw.io.python.read(changes, schema=keyed, autocommit_duration_ms=None))
        changes.log.unlink(missing_ok=True)
        pw.io.jsonlines.write(pw.debug.table_from_markdown("started \n 1"), changes.log)
    result = operation(table)
    pw.io.null.write(result.reduce(total=pw.reducers.sum(result.value)))
    pw.run(monitoring_level=pw.MonitoringLevel.NONE)


def best_of(call) -> str:
    times = []
    for _ in range(3):
        start = time.perf_counter(), time.process_time()
        call()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    wall, processor = map(min, zip(*times, strict=True))
    return f"{wall * 1e3:7.0f} ({processor * 1e3:4.0f}) ms"


def measure(case, path: Path, group_count: int) -> str:
    operation, query, in_polars = case
    times = [
        best_of(lambda: run(operation, path)),
        best_of(lambda: duckdb.execute(f"WITH t AS (FROM '{path}') SELECT sum(value) FROM ({query})").fetchall()),
        best_of(lambda: in_polars(pl.scan_csv(path)).select(VALUE.sum()).collect()),
    ]
    if "--static" not in sys.argv:
        run(operation, path, changes := Changes(group_count, path.with_name("log")))
        change = statistics.median(after - before for before, after in itertools.pairwise(changes.marks))
        times.append(f"{change * 1e6:10.1f} µs")
    return " ".join(times)


def write_rows(path: Path, group_count: int) -> None:
    rng = np.random.default_rng(0)
    columns = rng.integers(group_count, size=ROW_COUNT), rng.permutation(ROW_COUNT), rng.random(ROW_COUNT) * 1000
    pl.DataFrame(dict(zip(Row.column_names(), columns, strict=True))).write_csv(path, float_precision=3)


if __name__ == "__main__":
    words = [word for word in sys.argv[1:] if not word.startswith("--")]
    print(f"{'':9} {'groups':>8} {'Thalweg':>17} {'DuckDB':>17} {'Polars':>17} {'live: one row':>13}")
    with tempfile.TemporaryDirectory() as folder:
        for groups in (1, 1000, ROW_COUNT // 10):
            write_rows(file := Path(folder, "rows.csv"), groups)
            for title, each in CASES.items():
                if not words or title in words:
                    print(f"{title:9} {groups:8} {measure(each, file, groups)}", flush=True)
