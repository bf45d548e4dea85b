"""Each program runs in a process of its own, under a cap on memory and on CPU time."""

import textwrap

import pytest

from helpers import output_of

PRELUDE = """
import resource, threading
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
import thalweg as pw

t = pw.debug.table_from_rows(pw.schema_from_types(a=int), [(1,)])

def nested(depth):
    value = pw.this.a
    for _ in range(depth):
        value = pw.if_else(pw.this.a > 0, value, 0)
    return value

def show(table):
    try:
        print(*(value for column in pw.debug.table_to_dicts(table)[1].values() for value in column.values()))
    except ValueError as error:
        print(error)

def show_on_thread(table, stack_bytes):
    threading.stack_size(stack_bytes)
    thread = threading.Thread(target=show, args=[table])
    thread.start()
    thread.join()
"""


def capped(source):
    return output_of(PRELUDE + textwrap.dedent(source)).splitlines()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("for _ in range(2_600): t = t.groupby(t.a).reduce(t.a)", "may be 10000 operators deep"),
        ("t = t.select(a=nested(2_001))", "may nest 2000 deep"),
        ("t = t.select(**{f'c{n}': t.a for n in range(65_535)})", "may have 65535 columns"),
        (
            "t = t.windowby(t.a, window=pw.temporal.sliding(hop=1, duration=10**12)).reduce(n=pw.reducers.count())",
            "may lie in 1000000 windows",
        ),
    ],
)
def test_a_program_past_a_limit_is_refused(source, message):
    [said] = capped(f"try:\n{textwrap.indent(source, ' ')}\n show(t)\nexcept ValueError as error:\n print(error)")
    assert message in said
    assert "<string>:" in said


def test_an_expression_that_doubles_is_refused_as_it_is_written():
    [said] = capped("""
        try:
            value = t.a
            for step in range(60):
                value = value + value
        except ValueError as error:
            print(step, error)
    """)
    assert said.startswith("18 an expression may have 1000000 parts")


def test_a_deep_program_runs_on_a_thread_or_says_that_its_stack_is_too_small():
    lines = capped("""
        for _ in range(1_000):
            t = t.select(a=pw.make_tuple(t.a)).flatten(pw.this.a)
        t = t.select(a=nested(1_990))
        for stack_bytes in 1 << 20, 8 << 20:
            show_on_thread(t, stack_bytes)
    """)
    assert "run it on a thread with a larger stack" in lines[0]
    assert lines[1] == "1"
