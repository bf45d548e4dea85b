"""`pw.sql`, which translates a query into calls on tables. docs/sql.md says what it takes."""

from __future__ import annotations

from thalweg._optional import import_extra
from thalweg._table.table import Table


def sql(query: str, **kwargs: Table) -> Table:
    """The result of a SELECT query, kept current like any other table. None is NULL, and follows SQL's rules.

    Rows have no order, so ORDER BY goes only with LIMIT or OFFSET, to choose them. Whatever is not supported raises
    NotImplementedError.

    Args:
        query: The text of the query.
        kwargs: The tables, under the names that the query gives them.

    >>> orders = pw.debug.table_from_markdown('''
    ...     account | price
    ...     Alice   | 10
    ...     Alice   |
    ...     Bob     | 7
    ... ''')
    >>> totals = pw.sql("SELECT account, COUNT(price) AS priced, SUM(price) AS total FROM t GROUP BY 1", t=orders)
    >>> pw.debug.compute_and_print(totals, include_id=False)
    account | priced | total
    Alice   | 1      | 10
    Bob     | 1      | 7
    """
    for name, table in kwargs.items():
        if not isinstance(table, Table):
            raise TypeError(f"{name}= must be a table, not {table!r}")
    import_extra("sqlglot", "sql")
    from thalweg._sql.queries import Translator
    from thalweg._sql.syntax import parse

    try:
        return Translator(kwargs).query(parse(query)).as_table()
    except RecursionError:
        raise ValueError("the query is nested too deeply; name its inner parts in a WITH clause") from None
