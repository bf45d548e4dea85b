"""Times one-row steps: each is joined with stored rows, summed by group, and kept in a readable table.

python benchmarks/step_latency.py [stored rows]
"""

import sys
import time

import numpy as np
import pyarrow as pa

import thalweg as pw

STEPS, REGIONS, LOADED_ROWS = 100_000, 50_000, 1_000_000


class Customer(pw.Schema, append_only=True):
    customer: int
    region: int


class Payment(pw.Schema, append_only=True):
    customer: int
    amount: int


def main(stored_count: int) -> None:
    customers, payments = pw.io.python.input(Customer), pw.io.python.input(Payment)
    joined = payments.join(customers, payments.customer == customers.customer).select(customers.region, payments.amount)
    totals = joined.groupby(joined.region).reduce(joined.region, spent=pw.reducers.sum(joined.amount))
    generator = np.random.default_rng(0)
    with pw.start(totals) as run:
        start = time.perf_counter()
        for first in range(0, stored_count, LOADED_ROWS):
            names = np.arange(first, min(first + LOADED_ROWS, stored_count))
            run.step({customers: pa.table({"customer": names, "region": generator.integers(REGIONS, size=len(names))})})
        print(f"loaded in {time.perf_counter() - start:.2f} s")
        times_ns = []
        for customer in generator.integers(stored_count, size=STEPS).tolist():
            start_ns = time.perf_counter_ns()
            run.step({payments: [{"customer": customer, "amount": 1}]})
            times_ns.append(time.perf_counter_ns() - start_ns)
        assert sum(row["spent"] for row in run.read(totals).rows()) == STEPS
    print("median {:.2f} us, 99th percentile {:.2f} us".format(*np.percentile(times_ns, [50, 99]) / 1000))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
