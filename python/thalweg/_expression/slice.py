"""`TableSlice`, and the `.C` namespace."""

from __future__ import annotations

from thalweg._caller import no_such_column
from thalweg._expression.expression import ColumnReference, PointerFrom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping
    from typing import Any

    from thalweg._expression.this import This
    from thalweg._table.joinable import Joinable


def column_as_attribute(owner: Any, name: str, has_methods: bool = True) -> ColumnReference:
    """The body of a `__getattr__` that gives columns."""
    if name.startswith("__"):  # Protocols such as copying look these up, even before the object has its attributes.
        raise AttributeError(name)
    try:
        return owner[name]  # type: ignore[no-any-return]
    except KeyError as error:
        from thalweg._hints import for_table_attribute

        hint = for_table_attribute(name, dir(type(owner)), owner.keys()) if has_methods else None
        # With `name` given, Python adds no suggestion of its own.
        raise AttributeError(hint or error.args[0], name=name) from None


class UnlessColumn:
    """A method of `Table` that gives way to a column of its name, since programs for Pathway may have one."""

    def __init__(self, method: Callable[..., object]) -> None:
        self._method = method

    def __get__(self, table: Joinable | None, owner: type) -> Any:
        name = self._method.__name__
        return table[name] if table is not None and name in table._columns else self._method.__get__(table, owner)


def refuse_method_name(owner: str, name: str) -> None:
    """A table would give its method for this attribute, so nothing that stands for a table may give a column."""
    from thalweg._table.table import Table

    if (
        not name.startswith("_")
        and name != "id"
        and hasattr(Table, name)
        and not isinstance(vars(Table).get(name), UnlessColumn)
    ):
        raise ValueError(f"{name} is a method of tables, which {owner} lacks. For a column, write {owner}[{name!r}]")


def name_of(column: object) -> str:
    if isinstance(column, ColumnReference):
        return column._name
    if not isinstance(column, str):
        raise TypeError(f"expected a column or its name, got {column!r}")
    return column


class ColumnNamespace:
    """Columns as attributes, with no methods whose names could hide them."""

    def __init__(self, owner: object) -> None:
        self.__owner = owner

    def __getattr__(self, name: str) -> ColumnReference:
        return column_as_attribute(self.__owner, name, has_methods=False)

    def __getitem__(self, name: str) -> ColumnReference:
        return self.__owner[name]  # type: ignore[index, no-any-return]


class TableSlice:
    """Some columns of a table, each under a name, to be passed on with `*` or `**`.

    `*` gives the columns under their names in the table; `**` gives them under their names in the slice::

        table.select(**table.slice.without("age").with_prefix("old_"))
    """

    def __init__(self, table: Joinable | This, columns: dict[str, ColumnReference]) -> None:
        self._table = table
        self._columns = columns

    @property
    def slice(self) -> TableSlice:
        """The slice itself."""
        return self

    def keys(self) -> KeysView[str]:
        """The names in the slice."""
        return self._columns.keys()

    def without(self, *cols: str | ColumnReference) -> TableSlice:
        """The slice, less these columns."""
        dropped = self._names_of(cols)
        return TableSlice(self._table, {name: column for name, column in self._columns.items() if name not in dropped})

    def rename(self, rename_dict: Mapping[Any, str | ColumnReference]) -> TableSlice:
        """The slice, with each key of `rename_dict` under its new name and moved to the end."""
        renamed = {name_of(new): self[old] for old, new in rename_dict.items()}
        return TableSlice(self._table, self.without(*rename_dict)._columns | renamed)

    def with_prefix(self, prefix: str) -> TableSlice:
        """The slice, with `prefix` before each name."""
        return self.rename({name: prefix + name for name in self._columns})

    def with_suffix(self, suffix: str) -> TableSlice:
        """The slice, with `suffix` after each name."""
        return self.rename({name: name + suffix for name in self._columns})

    def ix(self, expression: object, *, optional: bool = False, context: object = None) -> Any:
        """These columns, of the rows that `expression` points to. See `Table.ix`."""
        from thalweg._expression.this import This
        from thalweg._table.lookup import look_up

        def pick(found: TableSlice) -> TableSlice:
            return TableSlice(found._table, {name: found[column._name] for name, column in self._columns.items()})

        found = look_up(self._table, expression, optional, context)
        return found._then(pick) if isinstance(found, This) else pick(found.slice)

    def ix_ref(self, *args: object, optional: bool = False, context: object = None) -> Any:
        """These columns, of the rows whose key is `args`. See `Table.ix_ref`."""
        return self.ix(PointerFrom(args, optional, None), optional=optional, context=context)

    def _names_of(self, columns: Iterable[str | ColumnReference]) -> list[str]:
        names = [self._table._name_of(column) for column in columns]
        for name in names:
            if name not in self._columns:
                raise KeyError(no_such_column(name, self._columns))
        return names

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str | ColumnReference):
            return self._columns[self._names_of([key])[0]]
        return TableSlice(self._table, {name: self._columns[name] for name in self._names_of(key)})

    def __getattr__(self, name: str) -> ColumnReference:
        refuse_method_name("table.slice", name)
        return column_as_attribute(self, name)

    def __iter__(self) -> Iterator[ColumnReference]:
        return iter(self._columns.values())

    def __repr__(self) -> str:
        return f"TableSlice({self._columns})"
