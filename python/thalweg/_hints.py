"""Says what a name that does not exist was probably meant to be. It is imported only once there is such a name."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

_MAX_LISTED_COLUMNS = 20

# What other libraries call the methods of tables.
_TABLE_HABITS = {
    "agg": "reduce",
    "alias": "rename",
    "assign": "with_columns",
    "astype": "cast_to_types",
    "columns": "column_names",
    "drop": "without",
    "dtypes": "typehints",
    "explode": "flatten",
    "merge": "join",
    "union": "concat_reindex",
    "where": "filter",
    "with_column": "with_columns",
}
_ABSENT_CONNECTORS = """
    airbyte bigquery chroma clickhouse duckdb dynamodb elasticsearch iceberg kinesis leann milvus mongodb mssql mysql
    pinecone pubsub pulsar qdrant questdb rabbitmq weaviate
""".split()  # noqa: SIM905
_DISPLAYS = {"compute_and_print", "head", "print", "to_pandas"}
_REDUCER_HABITS = {"average": "avg", "mean": "avg", "nunique": "count_distinct", "std": "stddev", "var": "variance"}


def closest(name: object, known: Iterable[str]) -> str | None:
    """The one of `known` that `name` is most likely a slip for, if it is like any."""
    if not isinstance(name, str):
        return None
    by_letters = {_letters(option): option for option in known}
    for match in difflib.get_close_matches(_letters(name), by_letters, n=1, cutoff=0.72):
        return by_letters[match]
    # A word too many, as in tumbling_window.
    return next((by_letters[word] for word in name.lower().split("_") if len(word) > 3 and word in by_letters), None)


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace(" ", "")


def _question(guess: str | None) -> str:
    return "" if guess is None else f". Did you mean {guess!r}?"


def _public(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith("_")]


def _listed(columns: list[str]) -> str:
    unlisted = len(columns) - _MAX_LISTED_COLUMNS
    rest = f" and {unlisted} more" if unlisted > 0 else ""
    return f"the columns are {', '.join(columns[:_MAX_LISTED_COLUMNS]) or 'none'}{rest}"


def for_column(name: object, columns: Iterable[str]) -> str:
    names = list(columns)
    return f"there is no column {name!r}; {_listed(names)}{_question(closest(name, names))}"


def for_table_attribute(name: str, methods: Iterable[str], columns: Iterable[str]) -> str | None:
    """The message, if it looks as if a method was meant rather than a column."""
    methods, columns = [method for method in _public(methods) if method != "C"], list(columns)
    missing = f"there is no method or column {name!r}"
    if name in _DISPLAYS:
        return f"{missing}. To see a table's rows, use pw.debug.compute_and_print(table) or pw.debug.table_to_pandas"
    guess = _TABLE_HABITS.get(name) or closest(name, [*methods, *columns])
    return f"{missing}; {_listed(columns)}{_question(guess)}" if guess in methods and guess not in columns else None


def for_expression_attribute(expression: object, name: str) -> str:
    from thalweg import reducers

    missing = f"{expression!r} has no attribute {name!r}"
    if (reducer := _REDUCER_HABITS.get(name, name)) in reducers.__all__:
        return f"{missing}. To combine rows, write table.reduce(result=pw.reducers.{reducer}({expression!r}))"
    for namespace in ("str", "dt", "num"):
        if name in dir(getattr(expression, namespace)):
            return missing + _question(f"{namespace}.{name}")
    return missing + _question(closest(name, _public(dir(expression))))


def for_module_attribute(module: ModuleType, name: str) -> str:
    if module.__name__ == "thalweg.io" and name in _ABSENT_CONNECTORS:
        return f"Thalweg has no connector pw.io.{name} yet. One can be written with pw.io.python"
    names = _public(getattr(module, "__all__", dir(module)))
    guess = _in_submodule(module, name, names) or closest(name, names)
    if _REDUCER_HABITS.get(name) in names:
        guess = _REDUCER_HABITS[name]
    return f"module {module.__name__!r} has no attribute {name!r}{_question(guess)}"


def _in_submodule(package: ModuleType, name: str, names: list[str]) -> str | None:
    """Finds `csv.read` for `read_csv`, in this package or in its `io`."""
    words = name.split("_")
    for word in words:
        rest = "_".join(other for other in words if other != word)
        if rest and word in names and rest in dir(getattr(package, word)):
            return f"{word}.{rest}"
    if "io" in names and not {"read", "write"}.isdisjoint(words):
        io = importlib.import_module(f"{package.__name__}.io")
        return (inner := _in_submodule(io, name, io.__all__)) and f"io.{inner}"
    return None
