"""Keeps sources abreast of each other."""

from __future__ import annotations

import dataclasses
import datetime
import weakref

from thalweg import _dtype
from thalweg._caller import origin
from thalweg._expression.expression import ColumnReference
from thalweg._table.table import Table
from thalweg.io import _options
from thalweg.io._sources import Connector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._engine import _Table
    from thalweg._graph.lower import Lowering

_TIMES = (_dtype.NAIVE_TIME, _dtype.UTC_TIME, _dtype.DURATION)


@dataclasses.dataclass(frozen=True, eq=False)
class SynchronizedColumn:
    """A member of `register_input_synchronization_group` that has options.

    Args:
        column: The column.
        priority: A source does not pass what one of a higher priority has delivered.
        idle_duration: After so long with no rows, in seconds or as a timedelta, the source holds no other back until
            it has some again.
    """

    column: ColumnReference
    priority: int = 0
    idle_duration: float | datetime.timedelta | None = None


class Group:
    def __init__(self, max_difference: int | datetime.timedelta) -> None:
        self.members: dict[Connector, tuple[int, int, int, bool]] = {}
        self._max_difference = max_difference
        self._origin = origin()
        self._built: weakref.WeakKeyDictionary[Lowering, dict[Connector, _Table]] = weakref.WeakKeyDictionary()

    def table_of(self, source: Connector, lowering: Lowering) -> _Table:
        """The first call of a run builds all members, since each waits for the others."""
        if lowering not in self._built:
            members = []
            for member, options in self.members.items():
                lowering.set_origin(member.origin, member)
                members.append((member.build_alone(lowering), *options))
            lowering.set_origin(self._origin, source)
            tables = lowering.plan.synchronize(members, self._max_difference)
            self._built[lowering] = dict(zip(self.members, tables, strict=True))
        return self._built[lowering][source]


def register_input_synchronization_group(
    *columns: ColumnReference | SynchronizedColumn, max_difference: int | datetime.timedelta, name: str = "default"
) -> None:
    """Have sources be read abreast: a row waits while its value is too far ahead of all that another source has had.

    Args:
        columns: One of each source, as its reader returned it. All are int, or all of one type of time or duration.
        max_difference: How far a row may be ahead: an int for ints, and otherwise a timedelta.
        name: For messages.
    """
    if isinstance(max_difference, bool) or not isinstance(max_difference, int | datetime.timedelta):
        raise ValueError(f"max_difference must be an int or a timedelta, not {max_difference!r}")
    if max_difference < type(max_difference)(0):  # type: ignore[operator]
        raise ValueError(f"max_difference must not be negative, unlike {max_difference!r}")
    if len(columns) < 2:
        raise ValueError(f"the synchronization group {name!r} needs the columns of at least two sources")
    group = Group(max_difference)
    dtypes = []
    for given in columns:
        member = given if isinstance(given, SynchronizedColumn) else SynchronizedColumn(given)
        source, position = _source_of(member.column)
        if source in group.members or source.group:
            raise ValueError(
                f"a source is synchronized by one column, in one group, so {member.column} is one too many"
            )
        idle = member.idle_duration
        idle_ms = 0 if idle is None else max(round(1000 * _options.seconds("idle_duration", idle)), 1)
        group.members[source] = (position, member.priority, idle_ms, source.has_atomic_units)
        dtypes.append(list(source.fields.values())[position - 1].dtype)
    allowed = [_dtype.INT] if isinstance(max_difference, int) else _TIMES
    if dtypes[0] not in allowed or any(dtype != dtypes[0] for dtype in dtypes):
        wanted = " or all ".join(map(str, allowed))
        raise ValueError(
            f"with a max_difference of {max_difference!r}, the columns must all be {wanted}. "
            f"Those of the group {name!r} are {', '.join(map(str, dtypes))}"
        )
    for source in group.members:
        source.group = group


def _source_of(column: object) -> tuple[Connector, int]:
    """Also gives the column's position."""
    if isinstance(column, ColumnReference) and isinstance(table := column.table, Table):
        source, found = table._node, table._columns.get(column.name)
        if isinstance(source, Connector) and found and found in source.fields.values():
            return source, 1 + list(source.fields.values()).index(found)
    raise ValueError(f"only a column that comes straight from a reader can be synchronized, unlike {column}")
