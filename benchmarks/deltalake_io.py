"""Writes and reads a Delta table, with Thalweg and with the deltalake package alone. Each step has its own process.

Usage: python benchmarks/deltalake_io.py [rows]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import thalweg as pw

Row = pw.schema_from_types(key=int, price=float, name=str)


def make_source(folder: Path, count: int) -> None:
    random = np.random.default_rng(1)
    names = pa.array([f"customer {number}" for number in range(10_000)]).take(random.integers(10_000, size=count))
    rows = pa.table({"key": np.arange(count), "price": random.random(count), "name": names})
    deltalake.write_deltalake(folder / "source", rows)


def read_alone(folder: Path) -> None:
    total = 0.0
    for batch in pa.RecordBatchReader.from_stream(deltalake.DeltaTable(folder / "source").scan()):
        total += pc.sum(batch["price"]).as_py()


def read_with_thalweg(folder: Path) -> None:
    rows = pw.io.deltalake.read(folder / "source", Row, mode="static")
    pw.io.null.write(rows.reduce(total=pw.reducers.sum(rows.price)))
    pw.run()


def copy_alone(folder: Path) -> None:
    deltalake.write_deltalake(tempfile.mkdtemp(dir=folder), deltalake.DeltaTable(folder / "source").scan())


def copy_with_thalweg(folder: Path, kind: str = "stream_of_changes") -> None:
    rows = pw.io.deltalake.read(folder / "source", Row, mode="static")
    pw.io.deltalake.write(rows, tempfile.mkdtemp(dir=folder), output_table_type=kind)
    pw.run()


def snapshot_with_thalweg(folder: Path) -> None:
    copy_with_thalweg(folder, "snapshot")


STEPS = [read_alone, read_with_thalweg, copy_alone, copy_with_thalweg, snapshot_with_thalweg]


def measure(step: Callable[[Path], None], folder: Path) -> None:
    pa.scalar(0)  # pyarrow imports pandas at its first conversion.
    wall, cpu = time.perf_counter(), time.process_time()
    step(folder)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak_kib = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(f"{step.__name__:24}{wall:6.2f} s{cpu:6.2f} CPU s{int(peak_kib) // 1024:6} MiB at the peak")


def main() -> None:
    if len(sys.argv) == 3:
        measure(STEPS[int(sys.argv[1])], Path(sys.argv[2]))
        return
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
    print(f"{count:,} rows on {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        make_source(Path(folder), count)
        for index in range(len(STEPS)):
            subprocess.run([sys.executable, __file__, str(index), folder], check=True)


if __name__ == "__main__":
    main()
