"""The reducers that the engine computes by itself."""

from __future__ import annotations

from thalweg._counts import as_count
from thalweg._expression.expression import ColumnExpression, Reducer
from thalweg._expression.this import this

_PRECISIONS = range(4, 19)


def count(*args: object) -> ColumnExpression:
    """The number of rows, None or not. A row where one of `args` is an Error is left out."""
    return Reducer("count", *args)


def count_distinct(*args: object) -> ColumnExpression:
    """The number of different combinations of `args`. None counts as a value."""
    return Reducer("count_distinct", *(args or [None]))


def count_distinct_approximate(*args: object, precision: int = 12) -> ColumnExpression:
    """An estimate of `count_distinct` in bounded memory, for append-only input. A retraction makes it an error.

    A group keeps at most `2**precision` hashes. Below that many values the count is exact, and above it the typical
    relative error is `2**(-precision / 2)`. `precision` is from 4 to 18.
    """
    if precision not in _PRECISIONS:
        raise ValueError(f"precision must be from {_PRECISIONS[0]} to {_PRECISIONS[-1]}, not {precision!r}")
    return Reducer("count_distinct_approximate", *(args or [None]), precision)


def sum(arg: object, strict: bool = False) -> ColumnExpression:
    """The sum of ints, floats or arrays. An int sum that does not fit in 64 bits is an error.

    A float sum is the exact sum, rounded once, whatever the order of changes. So `strict` has nothing to add.
    """
    return Reducer("sum", arg)


def avg(expression: object) -> ColumnExpression:
    """The mean of ints or floats as a float, or of arrays as an array of floats."""
    return Reducer("avg", expression)


def variance(x: object, *, ddof: int = 1) -> ColumnExpression:
    """The variance of ints or floats: their squared distances from the mean, over their number less `ddof`.

    It comes from exact sums, so neither a large mean nor the order of changes shows in it. It is NaN for at most `ddof`
    values, or if one is not finite. None is skipped, and is the result for a group that has nothing else.
    """
    return Reducer("variance", x, as_count("ddof", ddof))


def stddev(x: object, *, ddof: int = 1) -> ColumnExpression:
    """The standard deviation: the square root of `variance`, whose `ddof` it takes."""
    return Reducer("stddev", x, as_count("ddof", ddof))


def quantile(x: object, q: float) -> ColumnExpression:
    """The float that lies the fraction `q` of the way through the sorted ints or floats.

    It is exact, and linear between two values, as numpy's default is. It is NaN if a value is. None is skipped, and is
    the result for a group that has nothing else.

    >>> calls = pw.debug.table_from_markdown("ms \\n 10 \\n 20 \\n 30 \\n 70")
    >>> speed = calls.reduce(usual=pw.reducers.median(calls.ms), slow=pw.reducers.quantile(calls.ms, 0.75))
    >>> pw.debug.compute_and_print(speed, include_id=False)
    usual | slow
    25.0  | 40.0
    """
    if not hasattr(type(q), "__float__"):
        raise TypeError(f"q must be a number from 0 to 1, not {q!r}")
    if not 0 <= q <= 1:
        raise ValueError(f"q must be from 0 to 1, not {q!r}")
    return Reducer("quantile", x, float(q))


def median(x: object) -> ColumnExpression:
    """The middle one of ints or floats, or the mean of the middle two: `quantile(x, 0.5)`."""
    return Reducer("median", x)


def min(arg: object) -> ColumnExpression:
    """The least value. None is less than any other."""
    return Reducer("min", arg)


def max(arg: object) -> ColumnExpression:
    """The greatest value. NaN is greater than any other float."""
    return Reducer("max", arg)


def argmin(arg: object, id: object = this.id) -> ColumnExpression:
    """The id of the row where `arg` is least, or that row's value of the expression `id`. Of several, the least.

    >>> offers = pw.debug.table_from_markdown("seller | price \\n Ada | 12 \\n Bo | 9")
    >>> best = offers.reduce(seller=pw.reducers.argmin(offers.price, offers.seller))
    >>> pw.debug.compute_and_print(best, include_id=False)
    seller
    Bo
    """
    return Reducer("argmin", arg, id)


def argmax(arg: object, id: object = this.id) -> ColumnExpression:
    """The id of the row where `arg` is greatest, or that row's value of the expression `id`. Of several, the least."""
    return Reducer("argmax", arg, id)


def unique(arg: object) -> ColumnExpression:
    """The value that all rows share. It is an error while they differ."""
    return Reducer("unique", arg)


def any(arg: object) -> ColumnExpression:
    """The value in one of the rows. The row is chosen by id, so all uses on one group take the same."""
    return Reducer("any", arg)


def tuple(arg: object, *, skip_nones: bool = False) -> ColumnExpression:
    """The values as a tuple, in the order of `groupby`'s `sort_by` and then of row ids. `skip_nones` omits None.

    >>> stops = pw.debug.table_from_markdown("town | hour \\n Leeds | 11 \\n York | 9 \\n Hull | 14")
    >>> route = stops.groupby(sort_by=stops.hour).reduce(towns=pw.reducers.tuple(stops.town))
    >>> pw.debug.compute_and_print(route, include_id=False)
    towns
    ('York', 'Leeds', 'Hull')
    """
    return Reducer("tuple", arg, skips_nones=skip_nones)


def sorted_tuple(arg: object, *, skip_nones: bool = False) -> ColumnExpression:
    """The values as a tuple, from the least to the greatest, with None first, or left out if `skip_nones`."""
    return Reducer("sorted_tuple", arg, skips_nones=skip_nones)


def ndarray(expression: object, *, skip_nones: bool = False) -> ColumnExpression:
    """The values as an array, in the order that `tuple` gives. Arrays or tuples of one shape are stacked."""
    return Reducer("ndarray", expression, skips_nones=skip_nones)


def earliest(expression: object) -> ColumnExpression:
    """The value in the row that came first; within one commit, the one with the least id.

    It is for append-only input, and ignores retractions. To go by a column of times, use `argmin`.
    """
    return Reducer("earliest", expression)


def latest(expression: object) -> ColumnExpression:
    """The value in the row that came last; within one commit, the one with the greatest id.

    It is for append-only input, and a retraction makes it an error. To go by a column of times, use `argmax`.
    """
    return Reducer("latest", expression)
