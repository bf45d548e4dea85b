"""Small tables written into the program, and ways to look at a table: for trying things out, and for tests."""

from thalweg.debug._arrow import table_from_arrow
from thalweg.debug._generator import StreamGenerator
from thalweg.debug._markdown import table_from_markdown
from thalweg.debug._pandas import table_from_pandas, table_from_parquet, table_to_pandas, table_to_parquet
from thalweg.debug._printing import compute_and_print, compute_and_print_update_stream
from thalweg.debug._results import table_to_dicts
from thalweg.debug._scripted import table_from_rows
from thalweg.debug._start import start

__all__ = [
    "StreamGenerator",
    "compute_and_print",
    "compute_and_print_update_stream",
    "start",
    "table_from_arrow",
    "table_from_markdown",
    "table_from_pandas",
    "table_from_parquet",
    "table_from_rows",
    "table_to_dicts",
    "table_to_pandas",
    "table_to_parquet",
]
