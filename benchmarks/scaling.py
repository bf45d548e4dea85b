"""Times jobs of several processes, each with one thread, and counts what their commits cost in rounds and bytes.

    python benchmarks/scaling.py [CASE ...] [--pathway PYTHON]

With an interpreter that has Pathway, `groupby` runs on that too.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pathway as pw

ORDER_COUNT = 5_000_000
RANK = int(os.environ.get("PATHWAY_PROCESS_ID", "0"))


def write_orders(path: Path) -> None:
    draw = random.Random(1).randrange
    with path.open("w") as file:
        file.write("number,account,quantity,price\n")
        for number in range(ORDER_COUNT):
            file.write(f"{number},acct-{draw(ORDER_COUNT // 10)},{draw(1, 100)},{draw(1, 100_000) / 100}\n")


def orders(mode="static"):
    schema = pw.schema_from_types(number=int, account=str, quantity=int, price=float)
    return pw.io.csv.read("orders.csv", schema=schema, mode=mode)


def traffic() -> tuple[int, int]:
    from thalweg import _engine

    return _engine.describe_team()[3:]


def udf() -> None:
    def work(number: int) -> int:
        return sum(each * number % 7 for each in range(20_000))

    numbers = pw.debug.table_from_rows(pw.schema_from_types(n=int), [(number,) for number in range(6000)])
    pw.io.csv.write(numbers.select(result=pw.apply(work, numbers.n)), "out.csv")
    pw.run()


def groupby() -> None:
    rows, price = orders(), pw.this.price
    groups = rows.groupby(rows.account).reduce(
        rows.account,
        n=pw.reducers.count(),
        items=pw.reducers.sum(rows.quantity),
        low=pw.reducers.min(price),
        high=pw.reducers.max(price),
        mean=pw.reducers.avg(price),
    )
    pw.io.csv.write(groups, "out.csv")
    pw.run(monitoring_level=pw.MonitoringLevel.NONE)


def resident_mb(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def join_state() -> None:
    """Prints each process's memory, once a live join holds both its sides."""
    Path(f"pid {RANK}").write_text(str(os.getpid()))
    left, right = orders("streaming"), orders("streaming")
    pairs = left.join(right, left.number == right.number).select(*pw.left, other=pw.right.account, cost=pw.right.price)
    sizes = pairs.account.str.len() + pairs.other.str.len() + pairs.quantity
    total = pairs.reduce(total=pw.reducers.sum(sizes * (pairs.price + pairs.cost)))

    def measure() -> None:
        processes = [int(Path(f"pid {rank}").read_text()) for rank in range(int(os.environ["PATHWAY_PROCESSES"]))]
        print("   resident MB:", *(round(resident_mb(process)) for process in processes), flush=True)
        os.kill(os.getpid(), 15)

    pw.io.subscribe(total, lambda **_: None, on_time_end=lambda _: threading.Timer(1, measure).start())
    pw.run()


def commits() -> None:
    """One-row commits through a join and a group."""
    count, delays, sent_at = 20_000, [], [0.0]

    class Rows(pw.io.python.ConnectorSubject):
        def run(self) -> None:
            before = traffic()
            for number in range(count):
                sent_at[0] = time.perf_counter()
                self.next(key=number % 1000, value=number)
                self.commit()
            rounds, sent = (after - earlier for after, earlier in zip(traffic(), before, strict=True))
            median = statistics.median(delays) * 1e6
            print(
                f"   a commit: median {median:.0f} µs, {rounds / count:.1f} rounds, {sent / count:.0f} B from the first"
            )

    rows = pw.io.python.read(Rows(), schema=pw.schema_from_types(key=int, value=int), autocommit_duration_ms=None)
    names = pw.debug.table_from_rows(
        pw.schema_from_types(key=int, name=str), [(key, f"n{key % 50}") for key in range(1000)]
    )
    named = rows.join(names, rows.key == names.key).select(names.name, rows.value)
    totals = named.groupby(named.name).reduce(named.name, total=pw.reducers.sum(named.value))
    pw.io.subscribe(totals, lambda **_: None, on_time_end=lambda _: delays.append(time.perf_counter() - sent_at[0]))
    pw.run()


def shuffle() -> None:
    """A static join, whose rows all change process or stay by chance."""
    left, right = orders(), orders()
    pairs = left.join(right, left.number == right.number).select(cost=pw.left.quantity * pw.right.price)
    pw.io.csv.write(pairs.reduce(total=pw.reducers.sum(pairs.cost)), "out.csv")
    pw.run()
    if RANK == 0:
        rounds, sent = traffic()
        print(f"   {rounds} rounds, {sent / 1e6:.0f} MB from the first")


def idle() -> None:
    def measure() -> None:
        before = time.process_time()
        time.sleep(5)
        print(f"   process {RANK}: {(time.process_time() - before) * 20:.2f}% of a core", flush=True)
        time.sleep(0.5)
        os.kill(os.getpid(), 15)

    threading.Timer(2, measure).start()
    rows = pw.io.plaintext.read(tempfile.mkdtemp(dir="."))
    pw.io.null.write(rows.groupby(rows.data).reduce(rows.data))
    pw.run()


CASES = {udf: [1, 2], groupby: [1, 2], shuffle: [1, 2], join_state: [1, 4], commits: [1, 2], idle: [2]}
TIMED = (udf, groupby, shuffle)


def seconds(python: str, case: str, count: int, folder: str) -> float:
    command = [python, "-m", "pathway", "spawn", "-n", str(count), "-t", "1", python, Path(__file__).resolve()]
    start = time.perf_counter()
    job = subprocess.run(
        [*command, "--inside", case], cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    if job.returncode not in (0, -15, 128 + 15):
        sys.exit(job.stderr.decode())
    return time.perf_counter() - start


def main() -> None:
    by_name = {case.__name__: case for case in CASES}
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=list(by_name))
    parser.add_argument("--pathway")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        by_name[options.cases[0]]()
        return
    with tempfile.TemporaryDirectory() as folder:
        write_orders(Path(folder, "orders.csv"))
        for name in options.cases:
            for count in CASES[by_name[name]]:
                print(f"{name} on {count}:", flush=True)
                times = [
                    seconds(sys.executable, name, count, folder) for _ in range(3 if by_name[name] in TIMED else 1)
                ]
                if by_name[name] in TIMED:
                    print(f"   {statistics.median(times):.2f} s", flush=True)
            if name == "groupby" and options.pathway:
                print(f"groupby on 2 of Pathway's:\n   {seconds(options.pathway, name, 2, folder):.2f} s", flush=True)


if __name__ == "__main__":
    main()
