"""Checks that tables have the schemas that a function asks for."""

from __future__ import annotations

import functools
import inspect
import typing

from thalweg._table.table import Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    _Option = bool | Mapping[str, bool]


def assert_table_has_schema(
    table: Table,
    schema: type,
    *,
    allow_superset: bool = True,
    ignore_primary_keys: bool = True,
    allow_subtype: bool = True,
) -> None:
    """Raise an AssertionError unless the table has the schema's columns.

    The options are those of `pw.Schema.assert_matches_schema`.

    >>> people = pw.Table.empty(name=str, age=int)
    >>> pw.assert_table_has_schema(people, pw.schema_from_types(age=float))
    >>> pw.assert_table_has_schema(people, pw.schema_from_types("Adult", age=str, job=str))
    Traceback (most recent call last):
    AssertionError: the columns do not match Adult: column 'age' is int, not str; column 'job' is missing
    """
    if not isinstance(table, Table):
        raise AssertionError(f"expected a table, got {table!r}")
    table.schema.assert_matches_schema(
        schema, allow_superset=allow_superset, ignore_primary_keys=ignore_primary_keys, allow_subtype=allow_subtype
    )


def table_transformer(
    func: Callable[..., Any] | None = None,
    *,
    allow_superset: _Option = True,
    ignore_primary_keys: _Option = True,
    allow_subtype: _Option = True,
    locals: dict[str, Any] | None = None,
) -> Any:
    """Decorate a function, so that each call checks the arguments and the result that are annotated `pw.Table[S]`.

    Args:
        func: The function.
        allow_superset: As in `assert_table_has_schema`. Like the next two, it may instead be a dict by the name of the
            parameter, with `"return"` for the result. Those left out get True.
        ignore_primary_keys: As in `assert_table_has_schema`.
        allow_subtype: As in `assert_table_has_schema`.
        locals: Where to look up annotations that are strings, if their schemas are not global.

    >>> class Person(pw.Schema):
    ...     age: int
    >>> @pw.table_transformer
    ... def adults(people: pw.Table[Person]) -> pw.Table[Person]:
    ...     return people.filter(pw.this.age >= 18)
    >>> adults(pw.Table.empty(name=str))
    Traceback (most recent call last):
    AssertionError: argument 'people' of adults: the columns do not match Person: column 'age' is missing
    """
    options = {
        "allow_superset": allow_superset,
        "ignore_primary_keys": ignore_primary_keys,
        "allow_subtype": allow_subtype,
    }
    if func is None:
        return lambda func: _with_checks(func, options, locals)
    return _with_checks(func, options, locals)


def _with_checks(
    function: Callable[..., Any], options: dict[str, _Option], local_names: dict[str, Any] | None
) -> Callable[..., Any]:
    signature = inspect.signature(function)

    @functools.cache
    def hints() -> dict[str, Any]:
        """Not resolved until the first call, since a schema may be defined below the function."""
        return typing.get_type_hints(function, localns=local_names)

    def check(name: str, value: Any) -> None:
        hint: Any = hints().get(name)
        if type(None) in typing.get_args(hint) and len(typing.get_args(hint)) == 2:
            hint = None if value is None else next(part for part in hint.__args__ if part is not type(None))
        if typing.get_origin(hint) is not Table or not isinstance(schema := hint.__args__[0], type):
            return
        chosen = {key: on if isinstance(on, bool) else on.get(name, True) for key, on in options.items()}
        try:
            assert_table_has_schema(value, schema, **chosen)
        except AssertionError as error:
            place = "the result" if name == "return" else f"argument {name!r}"
            raise AssertionError(f"{place} of {function.__name__}: {error}") from None

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        for name, given in signature.bind(*args, **kwargs).arguments.items():
            kind = signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_KEYWORD:
                values = given.values()
            else:
                values = given if kind is inspect.Parameter.VAR_POSITIONAL else [given]
            for value in values:
                check(name, value)
        result = function(*args, **kwargs)
        check("return", result)
        return result

    return checked
