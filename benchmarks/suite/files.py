"""Writes input files, and reads output files, without the help of any engine."""

import json
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

Writer = Callable[[pa.Table, Path], Path]


def write_lines(lines: pa.ChunkedArray, path: Path) -> Path:
    ended = pc.binary_join_element_wise(lines, "\n", "").combine_chunks()
    path.write_bytes(ended.buffers()[2][: pc.sum(pc.binary_length(ended)).as_py()])
    return path


def _as_json(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    if name == "doc":
        return column
    if pa.types.is_nested(column.type):
        shaped = (lambda items: {"shape": [len(items)], "elements": items}) if name.startswith("vector") else list
        return pa.chunked_array([[json.dumps(shaped(items)) for items in column.to_pylist()]])
    if pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    text = column.cast(pa.string())
    if pa.types.is_timestamp(column.type):
        text = pc.replace_substring(pc.replace_substring(text, " ", "T"), "Z", "+00:00")
    elif pa.types.is_string(column.type):
        text = pc.replace_substring(pc.replace_substring(text, '"', '\\"'), "\n", "\\n")
    else:
        return text.fill_null("null")
    return pc.binary_join_element_wise('"', text, '"', "").fill_null("null")


def write_json_lines(table: pa.Table, path: Path) -> Path:
    parts = []
    for name in table.column_names:
        parts += [f'{"," if parts else "{"}"{name}":', _as_json(name, table[name])]
    return write_lines(pc.binary_join_element_wise(*parts, "}", ""), path)


def write_csv(table: pa.Table, path: Path) -> Path:
    quoting = "needed" if "quoted" in table.column_names else "none"  # To pyarrow, all text needs quotes.
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style=quoting))
    return path


def gzipped(write: Writer) -> Writer:
    def write_gzipped(table: pa.Table, path: Path) -> Path:
        packed = path.with_suffix(".gz")
        packed.write_bytes(pa.Codec("gzip", 1).compress(write(table, path).read_bytes()))
        return packed

    return write_gzipped


def in_small_files(write: Writer) -> Writer:
    def write_folder(table: pa.Table, path: Path) -> Path:
        path.mkdir()
        for start in range(0, len(table), 50):
            write(table[start : start + 50], path / f"{start}.txt")
        return path / "*.txt"

    return write_folder


def read_csv(path: Path) -> pa.Table:
    return pyarrow.csv.read_csv(
        path,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True),
    )


def read_json_lines(path: Path) -> pa.Table:
    table = pyarrow.json.read_json(path)
    # It takes a time with a fraction for text.
    return table.cast(
        pa.schema(each.with_type(pa.timestamp("ns")) if each.name == "naive" else each for each in table.schema)
    )


def write_parquet(table: pa.Table, path: Path) -> Path:
    pyarrow.parquet.write_table(table, path)
    return path


def without_change_columns(table: pa.Table) -> pa.Table:
    return table.select([name for name in table.column_names if name not in ("time", "diff")])
