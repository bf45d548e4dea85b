"""Reducers, which turn the rows of a group into one value inside `reduce`.

Each follows insertions and retractions unless it says otherwise, and skips a row whose argument is an Error.

>>> sales = pw.debug.table_from_markdown("shop | amount \\n north | 3 \\n north | 5 \\n south | 4")
>>> totals = sales.groupby(sales.shop).reduce(sales.shop, total=pw.reducers.sum(sales.amount))
>>> pw.debug.compute_and_print(totals, include_id=False)
shop  | total
north | 8
south | 4
"""

from thalweg._lazy import load_on_use
from thalweg.reducers._builtin import (
    any,
    argmax,
    argmin,
    avg,
    count,
    count_distinct,
    count_distinct_approximate,
    earliest,
    latest,
    max,
    median,
    min,
    ndarray,
    quantile,
    sorted_tuple,
    stddev,
    sum,
    tuple,
    unique,
    variance,
)
from thalweg.reducers._stateful import stateful_many, stateful_single

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.reducers._accumulator import udf_reducer
else:
    __getattr__, __dir__ = load_on_use(__name__, [], udf_reducer="_accumulator")

__all__ = [
    "any",
    "argmax",
    "argmin",
    "avg",
    "count",
    "count_distinct",
    "count_distinct_approximate",
    "earliest",
    "latest",
    "max",
    "median",
    "min",
    "ndarray",
    "quantile",
    "sorted_tuple",
    "stateful_many",
    "stateful_single",
    "stddev",
    "sum",
    "tuple",
    "udf_reducer",
    "unique",
    "variance",
]
