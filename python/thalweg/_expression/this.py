"""`pw.this`, `pw.left` and `pw.right`: placeholders for the tables that a method is called on."""

from __future__ import annotations

from thalweg._expression.expression import ColumnExpression, ColumnReference, PointerFrom
from thalweg._expression.slice import ColumnNamespace, column_as_attribute, name_of, refuse_method_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

    from thalweg._expression.slice import TableSlice
    from thalweg._graph.terms import Term
    from thalweg._table.joinable import Joinable


class This:
    """Stands for a table that is not known yet, as in `orders.filter(pw.this.price > 9)`.

    `pw.this` is the table whose method it is given to, and `pw.left` and `pw.right` are the sides of a join. Each takes
    the methods of `TableSlice`, and `*` and `**` give all its columns.
    """

    def __init__(self, side: str) -> None:
        self._side = side
        self._label = f"pw.{side}"
        # `**` needs keys before the columns are known, so one key, which no other placeholder has, stands for all.
        self._key_for_all = f"**{id(self)}"

    @property
    def C(self) -> ColumnNamespace:
        """The columns as attributes, even those named like a method."""
        return ColumnNamespace(self)

    @property
    def slice(self) -> This:
        """The placeholder itself."""
        return self

    def without(self, *cols: str | ColumnReference) -> This:
        """All columns but these."""
        names = list(map(name_of, cols))
        return self._then(lambda columns: columns.without(*names))

    def rename(self, rename_dict: Mapping[Any, str | ColumnReference]) -> This:
        """The columns, with each key of `rename_dict` under its new name."""
        names = {name_of(old): name_of(new) for old, new in rename_dict.items()}
        return self._then(lambda columns: columns.rename(names))

    def with_prefix(self, prefix: str) -> This:
        """The columns, with `prefix` before each name."""
        return self._then(lambda columns: columns.with_prefix(prefix))

    def with_suffix(self, suffix: str) -> This:
        """The columns, with `suffix` after each name."""
        return self._then(lambda columns: columns.with_suffix(suffix))

    def pointer_from(self, *args: object, optional: bool = False, instance: object = None) -> ColumnExpression:
        """The id of the row whose key is `args`. See `Table.pointer_from`."""
        return PointerFrom(args, optional, instance)

    def ix(
        self, expression: object, *, optional: bool = False, context: object = None, allow_misses: bool = False
    ) -> Any:
        """The rows of this table that `expression` points to. See `Table.ix`."""
        from thalweg._table.lookup import look_up

        return look_up(self, expression, optional, context, allow_misses)

    def ix_ref(
        self,
        *args: object,
        optional: bool = False,
        context: object = None,
        instance: object = None,
        allow_misses: bool = False,
    ) -> Any:
        """The rows of this table whose key is `args`. See `Table.ix_ref`."""
        pointer = PointerFrom(args, optional, instance)
        return self.ix(pointer, optional=optional, context=context, allow_misses=allow_misses)

    def keys(self) -> list[str]:
        """Lets `**` take the placeholder. The real names are known only once it is given to a table."""
        return [self._key_for_all]

    def _then(self, step: Callable[[TableSlice], TableSlice]) -> This:
        return _Sliced(self, step)

    def _table_in(self, source: Joinable) -> Joinable:
        """The table that this stands for, in a method of `source`."""
        return source._side(self._side)

    def _slice_of(self, source: Joinable) -> TableSlice:
        return self._table_in(source)._slice()

    def _resolve(self, source: Joinable, name: str) -> ColumnReference:
        """The column of that name. It may be one of another placeholder."""
        return self._table_in(source)[name]  # type: ignore[no-any-return]

    def _pointers(self) -> list[ColumnExpression]:
        """The expressions that are computed to find this table's rows."""
        return []

    def _name_of(self, column: str | ColumnReference) -> str:
        return name_of(column)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, ColumnReference):
            return ColumnReference(self, key.name)
        if isinstance(key, str):
            return AllColumns(self) if key == self._key_for_all else ColumnReference(self, key)
        names = list(map(name_of, key))
        return self._then(lambda columns: columns[names])

    def __getattr__(self, name: str) -> ColumnReference:
        refuse_method_name("pw.this", name)
        return column_as_attribute(self, name)

    def __iter__(self) -> Iterator[Any]:
        yield AllColumns(self)

    def __repr__(self) -> str:
        return self._label


class _Sliced(This):
    """Some columns of a placeholder."""

    def __init__(self, whole: This, step: Callable[[TableSlice], TableSlice]) -> None:
        super().__init__(whole._side)
        self._label = whole._label
        self._whole = whole
        self._step = step

    def ix(self, expression: object, **options: Any) -> Any:
        found = self._whole.ix(expression, **options)
        return found._then(self._step) if isinstance(found, This) else self._step(found.slice)

    def _slice_of(self, source: Joinable) -> TableSlice:
        return self._step(self._whole._slice_of(source))

    def _resolve(self, source: Joinable, name: str) -> ColumnReference:
        return self._slice_of(source)[name]  # type: ignore[no-any-return]

    def _pointers(self) -> list[ColumnExpression]:
        return self._whole._pointers()


class AllColumns(ColumnExpression):
    """What `*pw.this` and `**pw.this` leave among a call's arguments."""

    def __init__(self, placeholder: This) -> None:
        self.placeholder = placeholder

    def _bind(self, arguments: list[Term]) -> Term:
        raise TypeError(f"{self!r} can be given to a table's method, but cannot be part of an expression")

    def _describe(self, arguments: list[str]) -> str:
        return f"*{self.placeholder!r}"


this = This("this")
left = This("left")
right = This("right")
