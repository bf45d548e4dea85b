"""Times pipelines with and without persistence, and a restart with ten million rows of state.

Each is the best of five runs. "disk" is the time to write and sync, in one go, as many bytes as the run left.
"""

import contextlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pathway.internals.parse_graph import G

import pathway as pw

STATE_ROWS = 10_000_000
SCHEMA = pw.schema_from_types(key=int, value=int)


class Rows(pw.io.python.ConnectorSubject):
    def __init__(self, count: int, commits_each: bool) -> None:
        super().__init__()
        self.count, self.commits_each = count, commits_each

    def run(self) -> None:
        for number in range(self.count):
            self.next(key=number % 1000, value=number)
            if self.commits_each:
                self.commit()


def sums(rows):
    return rows.groupby(rows.key).reduce(rows.key, total=pw.reducers.sum(rows.value))


def from_file(name):
    return pw.io.csv.read(name, schema=SCHEMA, mode="static")


def through_udf(rows):
    return sums(rows.with_columns(value=pw.apply_with_type(abs, int, pw.this.value)))


class Done(Exception):
    pass


def until_first_commit(table):
    def stop(time):
        raise Done

    pw.io.subscribe(table, lambda **_: None, on_time_end=stop)
    return table


CASES = {
    "5M rows from a file, summed by 1,000 keys": lambda: sums(from_file("few")),
    "5M rows from a file, copied to a file": lambda: from_file("few"),
    "5M rows from a file, through a UDF": lambda: through_udf(from_file("few")),
    "The same, from a watched file": lambda: until_first_commit(through_udf(pw.io.csv.read("few", schema=SCHEMA))),
    "3M rows from Python, summed": lambda: sums(pw.io.python.read(Rows(3_000_000, False), schema=SCHEMA)),
    "200,000 commits of a row from Python": lambda: sums(pw.io.python.read(Rows(200_000, True), schema=SCHEMA)),
}


def run(is_persistent: bool) -> float:
    config = pw.persistence.Config(pw.persistence.Backend.filesystem("state")) if is_persistent else None
    start = time.perf_counter()
    with contextlib.suppress(Done):
        pw.run(persistence_config=config)
    G.clear()
    return time.perf_counter() - start


def time_case(build, is_persistent: bool) -> float:
    shutil.rmtree("state", ignore_errors=True)
    Path("out.csv").unlink(missing_ok=True)
    os.sync()
    pw.io.csv.write(build(), "out.csv")
    return run(is_persistent)


def time_disk(size: int) -> float:
    block = os.urandom(1 << 20)
    start = time.perf_counter()
    with open("probe", "wb") as file:
        for offset in range(0, size, len(block)):
            file.write(block[: size - offset])
        file.flush()
        os.fsync(file.fileno())
    elapsed = time.perf_counter() - start
    os.unlink("probe")
    return elapsed


def write_rows(folder: str, keys) -> None:
    rng = random.Random(0)
    Path(folder).mkdir()
    Path(folder, "0.csv").write_text("key,value\n" + "".join(f"{key},{rng.randrange(10**6)}\n" for key in keys))


def serve() -> None:
    """Ends as soon as the change of one row has come out."""
    rows = pw.io.csv.read("many", schema=SCHEMA)
    totals = sums(rows)
    pw.io.subscribe(totals.filter(totals.total < 0), lambda **_: os._exit(0))
    run(True)


def time_restart() -> float:
    shutil.rmtree("state", ignore_errors=True)
    write_rows("many", range(STATE_ROWS))
    time.sleep(2)  # Or the file would count as just changed, and be read again.
    totals = sums(from_file("many"))
    pw.io.subscribe(totals.filter(totals.total < 0), lambda **_: None)
    run(True)
    Path("many/1.csv").write_text("key,value\n7,-10000000\n")
    start = time.perf_counter()
    subprocess.run([sys.executable, __file__, "--serve"], check=True)
    return time.perf_counter() - start


def main() -> None:
    write_rows("few", (number * 7919 % 1000 for number in range(5_000_000)))
    print(f"{'':44} {'without':>9} {'with':>9} {'disk':>9}")
    for title, build in CASES.items():
        without, with_it = (min(time_case(build, is_persistent) for _ in range(5)) for is_persistent in (False, True))
        size = sum(path.stat().st_size for path in [*Path("state").iterdir(), Path("out.csv")])
        disk = min(time_disk(size) for _ in range(5))
        print(f"{title:44} {without * 1e3:6.0f} ms {with_it * 1e3:6.0f} ms {disk * 1e3:6.0f} ms ({size / 1e6:.0f} MB)")
    print(f"a new process with {STATE_ROWS:,} groups outputs its first change after {time_restart():.2f} s")


if __name__ == "__main__":
    if "--serve" in sys.argv:
        serve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
