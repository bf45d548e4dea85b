"""Tables to and from pandas, and Parquet files by way of it. pandas is imported only when a frame is made."""

from __future__ import annotations

from importlib.util import find_spec

from thalweg import _dtype
from thalweg._arrow import schema_from_arrow, take_arrow
from thalweg._optional import import_extra
from thalweg._schema import as_schema
from thalweg.debug._arrow import table_from_arrow
from thalweg.debug._results import compute_by_id
from thalweg.debug._scripted import DIFF, SHARD, TIME, table_from_cells
from thalweg.io._sources import dtypes_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike
    from typing import Any

    import pandas as pd

    from thalweg._table.table import Table
    from thalweg.debug._scripted import Cells

_NUMPY_TYPES = {_dtype.BOOL: "bool", _dtype.INT: "int64", _dtype.FLOAT: "float64", _dtype.FLOAT.optional(): "float64"}
_PANDAS_TYPES = {_dtype.INT.optional(): "Int64", _dtype.ANY: "object"}

# How their names start.
_PLAIN_ARROW_TYPES = ("bool", "int", "float", "double", "string", "large_string", "timestamp", "duration")

MANY_ROWS = 10_000  # From here on, going through Arrow repays importing pyarrow.


def table_from_pandas(
    df: pd.DataFrame,
    id_from: Iterable[str] | None = None,
    unsafe_trusted_ids: bool = False,
    schema: type | None = None,
    *,
    _new_universe: bool = False,
) -> Table:
    """A table of a frame's rows, with ids made from its index. A missing value is None.

    The columns `__time__` and `__diff__`, and the other arguments, are as in `table_from_markdown`.

    >>> import pandas as pd
    >>> pw.debug.table_from_pandas(pd.DataFrame({"level": [0.5, None], "day": pd.to_datetime(["2024-05-01"] * 2)}))
    <Table level: float | None, day: DateTimeNaive>
    """
    is_long_list = (
        len(df) >= MANY_ROWS
        and _is_positional(df)
        and not (id_from is not None or unsafe_trusted_ids or _new_universe or {TIME, DIFF, SHARD} & {*df.columns})
        and not (schema is not None and as_schema(schema).primary_key_columns())
    )
    if is_long_list and (table := _by_way_of_arrow(df, schema)) is not None:
        return table
    cells = parse_frame(df, schema)
    return table_from_cells(cells, id_from, unsafe_trusted_ids, schema, shares_universe=not _new_universe)


def _by_way_of_arrow(df: pd.DataFrame, schema: type | None) -> Table | None:
    """The same table with no Python object for each cell, if Arrow gives every column the type that those would."""
    _check_names(df)
    if not find_spec("pyarrow") or df.columns.empty or not all(_is_plain(df[name]) for name in df.columns):
        return None
    data = take_arrow(df.copy())
    if schema is not None:
        declared, found = dtypes_of(as_schema(schema)), dtypes_of(schema_from_arrow(data))
        if declared.keys() != found.keys() or any(
            declared[name] not in (it, it.optional()) for name, it in found.items()
        ):
            return None
    return table_from_arrow(data, schema=schema)


def _is_plain(column: pd.Series[Any]) -> bool:
    import pandas as pd
    from pandas.api.types import infer_dtype

    if isinstance(column.dtype, pd.ArrowDtype):
        is_plain = str(column.dtype.pyarrow_dtype).startswith(_PLAIN_ARROW_TYPES)
    elif any(word in str(column.dtype) for word in ("Sparse", "float128")):
        is_plain = False
    else:
        is_plain = column.dtype.kind in "bifmM" or infer_dtype(column) == "string"
    return is_plain and bool(column.count())


def _is_positional(df: pd.DataFrame) -> bool:
    import pandas as pd

    return isinstance(df.index, pd.RangeIndex) and df.index.equals(pd.RangeIndex(len(df)))


def _check_names(df: pd.DataFrame) -> None:
    if not df.columns.is_unique or not all(isinstance(name, str) for name in df.columns):
        raise ValueError(f"the frame's columns need distinct names that are strings, not {list(df.columns)}")


def parse_frame(df: pd.DataFrame, schema: type | None) -> Cells:
    _check_names(df)
    dtypes = {} if schema is None else dtypes_of(as_schema(schema))
    cells = {name: _values(df[name], dtypes.get(name)) for name in df.columns}
    return cells, len(df), None if _is_positional(df) else df.index.tolist()


def _values(column: pd.Series[Any], declared: _dtype.DType | None) -> list[Any]:
    import pandas as pd

    is_arrow = isinstance(column.array, pd.arrays.ArrowExtensionArray) and column.dtype.kind not in "mM"
    # pandas would convert Arrow's cells one at a time.
    values = column.array.__arrow_array__().to_pylist() if is_arrow and declared != _dtype.FLOAT else column.tolist()
    if declared != _dtype.FLOAT:
        for position in column.isna().to_numpy(bool).nonzero()[0].tolist():
            values[position] = None
    if declared == _dtype.INT.optional():  # pandas makes floats of ints that have gaps.
        return [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    return values


def table_to_pandas(table: Table, *, include_id: bool = True) -> pd.DataFrame:
    """Compute a table as a frame, in the order of the rows' ids, which are its index if `include_id`."""
    ids, *columns = compute_by_id(table, {})
    dtypes = {name: column.dtype for name, column in table._columns.items()}
    return frame_of(ids, dict(zip(dtypes, columns, strict=True)), dtypes, include_id)


def frame_of(
    ids: list[Any], columns: dict[str, list[Any]], dtypes: dict[str, _dtype.DType], include_id: bool
) -> pd.DataFrame:
    import numpy as np
    import pandas as pd

    index = pd.Index(np.fromiter(ids, object, len(ids)), dtype=object) if include_id else pd.RangeIndex(len(ids))

    def series_of(cells: list[Any], dtype: _dtype.DType) -> pd.Series[Any]:
        # Given a list, pandas would look through it several times.
        values = np.fromiter(cells, _NUMPY_TYPES[dtype], len(cells)) if dtype in _NUMPY_TYPES else cells
        return pd.Series(values, index=index, dtype=_PANDAS_TYPES.get(dtype), copy=False)

    return pd.DataFrame({name: series_of(cells, dtypes[name]) for name, cells in columns.items()}, index=index)


def table_from_parquet(
    path: str | PathLike[str], id_from: Iterable[str] | None = None, unsafe_trusted_ids: bool = False
) -> Table:
    """A table of a Parquet file's rows, read at once. The other arguments are as in `table_from_markdown`."""
    import pandas as pd

    import_extra("pyarrow", "parquet")
    # Arrow's own types keep a column of ints with gaps from becoming floats, and a list from becoming an array.
    return table_from_pandas(pd.read_parquet(path, dtype_backend="pyarrow"), id_from, unsafe_trusted_ids)


def table_to_parquet(table: Table, filename: str | PathLike[str]) -> None:
    """Compute a table, and write its final rows to a Parquet file, without their ids. Pointers and Json become text."""
    import_extra("pyarrow", "parquet")
    frame = table_to_pandas(table, include_id=False)
    for name, column in table._columns.items():
        if column.dtype.kind in (_dtype.POINTER.kind, _dtype.JSON.kind):
            frame[name] = frame[name].map(str, na_action="ignore")
    frame.to_parquet(filename)
