"""Ways to look at what a run rejects."""

from collections import Counter

import thalweg as pw
from helpers import follow
from thalweg.internals.parse_graph import G


def listed(*columns):
    """A list that the next run fills with those columns of the rejected rows."""
    found = []

    def note(key, row, time, is_addition):
        assert is_addition
        found.append(tuple(row[name].value if isinstance(row[name], pw.Json) else row[name] for name in columns))

    pw.io.subscribe(pw.rejected_rows(), note)
    return found


def net(changes):
    totals = Counter()
    for row, _, diff in changes:
        totals[row] += diff
    assert min(totals.values(), default=0) >= 0
    return sorted(totals.elements())


def outcome(table, *columns, **options):
    changes, found = follow(table), listed(*columns)
    pw.run(**options)
    G.clear()
    return net(changes), sorted(found, key=repr)
