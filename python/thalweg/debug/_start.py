"""`pw.debug.start`."""

from __future__ import annotations

from thalweg._run import check_options
from thalweg._table.joinable import check_tables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg._handle import Run
    from thalweg._table.table import Table


def start(*tables: Table, **options: Any) -> Run:
    """Run a pipeline for a test: with an empty input for each connector, no sinks, and no persistence.

    `Run.step` takes the connectors' tables. Debug tables have loaded when this returns. Each step adds 2 to the time,
    and the wall clock moves only by a step's `elapsed`, so every run gives the same changes.

    Args:
        tables: Those that `Run.read` is to give.
        options: Those of `pw.run`.

    >>> orders = pw.io.csv.read("orders", schema=pw.schema_from_types(price=float))
    >>> large = orders.filter(orders.price > 100)
    >>> with pw.debug.start(large) as run:
    ...     run.step({orders: [dict(price=40.0), dict(price=250.0)]})
    ...     run.read(large).rows()
    2
    [{'price': 250.0}]
    """
    from thalweg._handle import Run

    check_tables(tables)
    check_options(options)
    run = Run(tables, [], options | {"persistence_config": None}, is_test=True)
    try:
        run.wait()
    except BaseException:
        run._driver.ask_to_stop()
        raise
    return run
