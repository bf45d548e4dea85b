"""Ways to look at a table in a test."""

import subprocess
import sys
import textwrap

import thalweg as pw
from thalweg import _engine

T = pw.debug.table_from_markdown


def rows(table, **options):
    """The final rows, as tuples in the order of their text."""
    ids, columns = pw.debug.table_to_dicts(table, **options)
    return sorted((tuple(cells[key] for cells in columns.values()) for key in ids), key=repr)


def table_of(**columns):
    """Each keyword gives a column's annotation and its values."""
    schema = pw.schema_from_types(**{name: hint for name, (hint, _) in columns.items()})
    return pw.debug.table_from_rows(schema, zip(*(values for _, values in columns.values()), strict=True))


def computed(table, expression):
    """The expression's values, in the order of the rows of a table from `table_of`."""
    values = pw.debug.table_to_dicts(table.select(result=expression))[1]["result"]
    return [values[_engine.pointer_from([position])] for position in range(len(values))]


def ids(table):
    return sorted(map(str, pw.debug.table_to_dicts(table)[0]))


def follow(table):
    """A list that the next run fills with (row, time, diff)."""
    changes = []

    def on_change(key, row, time, is_addition):
        changes.append((tuple(row.values()), time, 1 if is_addition else -1))

    pw.io.subscribe(table, on_change)
    return changes


def changes_of(table):
    """Runs the program, and gives (row, time, diff) in order of time, diff and row."""
    changes = follow(table)
    pw.run()
    return sorted(changes, key=lambda change: (change[1], change[2], change[0]))


def here():
    """The caller's line, as an error would name it."""
    frame = sys._getframe(1)
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def start_program(source):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def output_of(source):
    with start_program(source) as program:
        output, errors = program.communicate(timeout=60)
    assert program.returncode == 0, errors
    return output


def failures_in(caplog):
    """The logged messages, without warnings such as the summary of rejected rows."""
    return [record.message for record in caplog.records if record.levelname == "ERROR"]
