"""Thalweg keeps the results of a pipeline current while its inputs change.

A program reads tables (`pw.io`), derives tables from them, says where those go, and calls `pw.run()`::

    import thalweg as pw

    orders = pw.io.csv.read("orders", schema=pw.schema_from_types(account=str, price=float))
    totals = orders.groupby(pw.this.account).reduce(pw.this.account, total=pw.reducers.sum(pw.this.price))
    pw.io.csv.write(totals, "totals.csv")
    pw.run()
"""

from thalweg import udfs
from thalweg._engine import MemoryLimitError, Pointer
from thalweg._expression.expression import ColumnExpression, ColumnReference
from thalweg._expression.functions import cast, coalesce, declare_type, fill_error, if_else, make_tuple, require, unwrap
from thalweg._expression.slice import TableSlice
from thalweg._expression.this import left, right, this
from thalweg._lazy import load_on_use
from thalweg._monitoring.monitor import MonitoringLevel
from thalweg._public import publish
from thalweg._run import run, run_all
from thalweg._schema import (
    Schema,
    SchemaProperties,
    column_definition,
    schema_builder,
    schema_from_dict,
    schema_from_types,
)
from thalweg._table.functions import groupby, join, join_inner, join_left, join_outer, join_right
from thalweg._table.groupby import GroupedJoinResult, GroupedTable
from thalweg._table.join import JoinResult
from thalweg._table.joinable import Joinable, JoinMode
from thalweg._table.table import Table
from thalweg._table.table_like import TableLike
from thalweg.udfs import UDF, apply, apply_async, apply_with_type, udf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg import debug, demo, io, persistence, reducers, stdlib, universes, xpacks
    from thalweg._contracts import assert_table_has_schema, table_transformer
    from thalweg._error_logs import global_error_log, local_error_log
    from thalweg._handle import Run, Snapshot, start
    from thalweg._handle.live import LiveTable, enable_interactive_mode
    from thalweg._iterate import iterate, iterate_universe
    from thalweg._json import Json
    from thalweg._monitoring.config import set_monitoring_config
    from thalweg._monitoring.explain import explain
    from thalweg._objects import PyObjectWrapper, wrap_py_object
    from thalweg._rejected import rejected_rows
    from thalweg._schema.from_csv import schema_from_csv
    from thalweg._sql import sql
    from thalweg._times import DateTimeNaive, DateTimeUtc, Duration
    from thalweg._type_names import Type
    from thalweg._yaml import load_yaml
    from thalweg.persistence import PersistenceMode
    from thalweg.reducers._accumulator import BaseCustomAccumulator
    from thalweg.stdlib import graphs, indexing, ml, ordered, stateful, statistical, temporal, utils, viz
    from thalweg.stdlib.utils.pandas_transformer import pandas_transformer
    from thalweg.udfs._transformer import AsyncTransformer
else:
    __getattr__, __dir__ = load_on_use(
        __name__,
        ["debug", "demo", "engine", "io", "persistence", "reducers", "stdlib", "universes", "xpacks"],
        **dict.fromkeys(
            ["graphs", "indexing", "ml", "ordered", "stateful", "statistical", "temporal", "utils", "viz"], "stdlib"
        ),
        **dict.fromkeys(["Run", "Snapshot", "start"], "_handle"),
        **dict.fromkeys(["LiveTable", "enable_interactive_mode"], "_handle.live"),
        pandas_transformer="stdlib.utils.pandas_transformer",
        assert_table_has_schema="_contracts",
        table_transformer="_contracts",
        schema_from_csv="_schema.from_csv",
        load_yaml="_yaml",
        BaseCustomAccumulator="reducers._accumulator",
        iterate="_iterate",
        iterate_universe="_iterate",
        sql="_sql",
        explain="_monitoring.explain",
        set_monitoring_config="_monitoring.config",
        global_error_log="_error_logs",
        local_error_log="_error_logs",
        rejected_rows="_rejected",
        AsyncTransformer="udfs._transformer",
        PersistenceMode="persistence",
        Json="_json",
        PyObjectWrapper="_objects",
        wrap_py_object="_objects",
        DateTimeNaive="_times",
        DateTimeUtc="_times",
        Duration="_times",
        Type="_type_names",
    )

__version__ = "0.1.0"


def set_license_key(key: object) -> None:
    """Do nothing. Thalweg needs no key; programs that set one for Pathway run as they are."""


__all__ = [
    "UDF",
    "AsyncTransformer",
    "BaseCustomAccumulator",
    "ColumnExpression",
    "ColumnReference",
    "DateTimeNaive",
    "DateTimeUtc",
    "Duration",
    "GroupedJoinResult",
    "GroupedTable",
    "JoinMode",
    "JoinResult",
    "Joinable",
    "Json",
    "LiveTable",
    "MemoryLimitError",
    "MonitoringLevel",
    "PersistenceMode",
    "Pointer",
    "PyObjectWrapper",
    "Run",
    "Schema",
    "SchemaProperties",
    "Snapshot",
    "Table",
    "TableLike",
    "TableSlice",
    "Type",
    "apply",
    "apply_async",
    "apply_with_type",
    "assert_table_has_schema",
    "cast",
    "coalesce",
    "column_definition",
    "debug",
    "declare_type",
    "demo",
    "enable_interactive_mode",
    "explain",
    "fill_error",
    "global_error_log",
    "graphs",
    "groupby",
    "if_else",
    "indexing",
    "io",
    "iterate",
    "iterate_universe",
    "join",
    "join_inner",
    "join_left",
    "join_outer",
    "join_right",
    "left",
    "load_yaml",
    "local_error_log",
    "make_tuple",
    "ml",
    "ordered",
    "pandas_transformer",
    "persistence",
    "reducers",
    "rejected_rows",
    "require",
    "right",
    "run",
    "run_all",
    "schema_builder",
    "schema_from_csv",
    "schema_from_dict",
    "schema_from_types",
    "set_license_key",
    "set_monitoring_config",
    "sql",
    "start",
    "stateful",
    "statistical",
    "stdlib",
    "table_transformer",
    "temporal",
    "this",
    "udf",
    "udfs",
    "universes",
    "unwrap",
    "utils",
    "viz",
    "wrap_py_object",
    "xpacks",
]

publish(__name__, [ColumnReference, GroupedTable, JoinResult, Table, TableSlice, type(this), type(this.C)])
