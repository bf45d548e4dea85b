"""Edits the files of a persisted pipeline for an hour, kills it now and then, and checks what it has output at the end.

    python benchmarks/soak.py [--minutes 60] [--lives 6] [--mode OPERATOR_PERSISTING]

The pipeline joins 100,000 sales with prices, passes them through a UDF whose results it must remember, and sums them by
window. Each edit replaces a tenth of one file's sales with new ones, so the state keeps its size while its keys change.
"""

import argparse
import contextlib
import itertools
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

FILES, SALES_PER_FILE, ITEMS, WINDOW_LENGTH = 50, 2000, 1000, 100
EDIT_SECONDS, REPORTS_PER_LIFE = 0.25, 4


def pipeline(mode: str, persistence_mode: str) -> None:
    import thalweg as pw

    @pw.udf
    def taxed(price: int) -> int:
        return price * 2

    sales = pw.io.csv.read("sales", schema=pw.schema_from_types(sale=int, item=int, note=str), mode=mode)
    prices = pw.io.csv.read("prices.csv", schema=pw.schema_from_types(item=int, price=int), mode=mode)
    pairs = sales.join(prices, sales.item == prices.item).select(sales.sale, sales.note, price=taxed(prices.price))
    windows = pairs.windowby(pairs.sale, window=pw.temporal.tumbling(WINDOW_LENGTH)).reduce(
        start=pw.this._pw_window_start, price=pw.reducers.sum(pw.this.price), note=pw.reducers.max(pw.this.note)
    )
    options = {"init_mode": "create_if_not_exists", "output_table_type": "snapshot", "primary_key": [windows.start]}
    pw.io.sqlite.write(windows, "output.db", "windows", **options)
    backend = pw.persistence.Backend.filesystem("state")
    config = pw.persistence.Config(backend, persistence_mode=pw.PersistenceMode[persistence_mode])
    pw.run(persistence_config=config, monitoring_level=pw.MonitoringLevel.NONE)


class Inputs:
    def __init__(self, folder: Path) -> None:
        self._folder, self._draw, self._numbers = folder, random.Random(0), itertools.count()
        self.written_bytes = 0
        self._prices = dict.fromkeys(range(ITEMS), 1)
        self._files = [[self._new_sale() for _ in range(SALES_PER_FILE)] for _ in range(FILES)]
        (folder / "sales").mkdir()
        self._save_prices()
        for number in range(FILES):
            self._save_sales(number)

    def edit(self) -> None:
        number = self._draw.randrange(FILES)
        sales = self._files[number]
        sales[:] = sales[SALES_PER_FILE // 10 :] + [self._new_sale() for _ in range(SALES_PER_FILE // 10)]
        self._save_sales(number)
        if number == 0:
            self._prices[self._draw.randrange(ITEMS)] = self._draw.randrange(1000)
            self._save_prices()

    def windows(self) -> list[tuple[int, int, str]]:
        prices, notes = Counter(), {}
        for sale, item, note in itertools.chain(*self._files):
            start = sale - sale % WINDOW_LENGTH
            prices[start] += 2 * self._prices[item]
            notes[start] = max(note, notes.get(start, ""))
        return sorted((start, prices[start], note) for start, note in notes.items())

    def _new_sale(self) -> tuple[int, int, str]:
        return next(self._numbers), self._draw.randrange(ITEMS), f"receipt {self._draw.getrandbits(40):x}"

    def _save_prices(self) -> None:
        self._save("prices.csv", "item,price\n", (f"{item},{price}\n" for item, price in self._prices.items()))

    def _save_sales(self, number: int) -> None:
        lines = (f"{sale},{item},{note}\n" for sale, item, note in self._files[number])
        self._save(f"sales/{number}.csv", "sale,item,note\n", lines)

    def _save(self, name: str, header: str, lines) -> None:
        staged = self._folder / "staged"
        self.written_bytes += staged.write_text(header + "".join(lines))
        staged.replace(self._folder / name)


def disk_mb(folder: Path) -> int:
    output = subprocess.run(["du", "-sm", folder], capture_output=True, check=False).stdout  # Files may vanish.
    return int(output.split()[0])


def live(command: list[str], folder: Path, inputs: Inputs, seconds: float) -> str:
    memory, disk = [], []
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            for _ in range(REPORTS_PER_LIFE):
                end = time.monotonic() + seconds / REPORTS_PER_LIFE
                while time.monotonic() < end:
                    inputs.edit()
                    time.sleep(EDIT_SECONDS)
                assert process.poll() is None
                memory.append(int(Path(f"/proc/{process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) >> 10)
                disk.append(disk_mb(folder / "state"))
        finally:
            process.kill()
    return f"memory {memory} MB, disk {disk} MB, input so far {inputs.written_bytes >> 20} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--lives", type=int, default=6)
    parser.add_argument("--mode", default="OPERATOR_PERSISTING")
    options, program = parser.parse_args(), [sys.executable, str(Path(__file__).resolve()), "pipeline"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = Inputs(folder)
        for life in range(options.lives):
            report = live([*program, "streaming", options.mode], folder, inputs, options.minutes * 60 / options.lives)
            print(f"life {life}: {report}", flush=True)
        subprocess.run([*program, "static", options.mode], cwd=folder, check=True)
        with contextlib.closing(sqlite3.connect(folder / "output.db")) as database:
            found = database.execute("SELECT start, price, note FROM windows ORDER BY start").fetchall()
        assert found == inputs.windows()
        print(f"all {len(found)} windows are right")


if __name__ == "__main__":
    pipeline(*sys.argv[2:]) if sys.argv[1:2] == ["pipeline"] else main()
