import functools
import itertools
import sys
import traceback
import typing

import numpy as np
import pytest

import thalweg as pw
from helpers import T, follow, here, rows


def test_ways_to_declare_one():
    class Scale(pw.UDF):
        def __wrapped__(self, value: int, *, by: int) -> "float":
            return value * by

    @pw.udf(propagate_none=True)
    def successor(value: int) -> int:
        return value + 1

    def join(separator, *values) -> str:
        return separator.join(map(str, values))

    t = T("a | b\n2 | 3\n4 |")
    result = t.select(
        scaled=Scale()(by=10, value=t.a),
        next=successor(t.b),
        many=pw.apply(functools.partial(join, "-"), *[t.a] * 8),
        untyped=pw.apply(lambda a: a if a < 3 else b"big", t.a),
        numpy=pw.apply_with_type(np.float32, float, t.a),
        text=pw.apply(str, t.b),
    )
    assert list(result.typehints().values()) == [float, int | None, str, typing.Any, float, str]
    assert rows(result) == [
        (20.0, 4, "2-2-2-2-2-2-2-2", 2, 2.0, "3"),
        (40.0, None, "4-4-4-4-4-4-4-4", b"big", 4.0, "None"),
    ]


def test_a_column_is_computed_once_and_only_if_needed():
    calls = []

    def record(value: int) -> int:
        calls.append(value)
        return value

    t = T("a\n1")
    computed = t.select(b=pw.apply(record, t.a), unused=pw.apply(record, -t.a))
    first, second = follow(computed.select(c=computed.b + computed.b)), follow(t.filter(computed.b > 0))
    pw.run()
    assert (calls, first, second) == ([1], [((2,), 0, 1)], [((1,), 0, 1)])
    pw.run_all()
    assert sorted(calls) == [-1, 1, 1]


def test_a_retraction_has_the_value_that_was_given():
    tickets = itertools.count(100)
    t = T("  | a | __time__ | __diff__\n1 | 1 | 2 | 1\n1 | 1 | 4 | -1")
    changes = follow(t.select(ticket=pw.apply(lambda _: next(tickets), t.a)))
    pw.run()
    assert changes == [((100,), 2, 1), ((100,), 4, -1)]


def test_an_exception_comes_out_as_itself():
    failure = LookupError("no such part")

    def look_up(value):
        raise failure

    t = T("a\n1")
    assert rows(t.select(b=pw.fill_error(pw.apply_with_type(look_up, int, t.a), 0))) == [(0,)]
    result, line = t.select(b=pw.apply(look_up, t.a)), here()
    with pytest.raises(LookupError) as caught:
        rows(result)
    assert caught.value is failure
    assert traceback.extract_tb(failure.__traceback__)[-1].name == "look_up"
    if sys.version_info >= (3, 11):
        assert failure.__notes__ == [f"Declared at {line}"]


def test_only_exceptions_can_be_logged(caplog):
    t = T("a\n1")
    assert repr(rows(t.select(b=pw.apply(lambda a: {}[a], t.a)), terminate_on_error=False)) == "[(Error,)]"
    assert "KeyError: 1" in caplog.text
    with pytest.raises(SystemExit):
        rows(t.select(b=pw.apply(sys.exit, t.a)), terminate_on_error=False)


@pytest.mark.parametrize(("result", "error"), [("1", TypeError), (None, TypeError), (2**70, OverflowError)])
def test_a_result_must_fit_its_type(result, error):
    with pytest.raises(error):
        rows(T("a\n1").select(b=pw.apply_with_type(lambda _: result, int, pw.this.a)))


@pytest.mark.parametrize(
    ("annotation", "return_type", "warns"),
    [
        (float, int, True),
        (int | None, int, True),
        (int, str, True),
        (int, float, False),
        (typing.Any, int, False),
        (list, list[int], False),
        (set, pw.PyObjectWrapper, False),
    ],
)
def test_a_return_type_that_contradicts_the_annotation(annotation, return_type, warns, recwarn):
    def function(value): ...

    function.__annotations__["return"] = annotation
    pw.apply_with_type(function, return_type, pw.this.a)
    assert [warning.filename for warning in recwarn] == [__file__] * warns


def test_coalesce_makes_one_call():
    calls = []
    once = pw.apply_with_type(lambda a: calls.append(a) or a, int | None, pw.this.a)
    assert (rows(T("a\n1").select(b=pw.coalesce(once, 0))), calls) == ([(1,)], [1])


def test_a_remembered_function_refuses_rows_that_share_an_id():
    rows = pw.debug.table_from_markdown("""
          | a | __time__ | __diff__
        1 | 1 | 2        | 1
        2 | 5 | 2        | 1
        2 | 5 | 4        | -1
        1 | 2 | 6        | 1
    """)
    pw.io.null.write(rows.select(b=pw.apply(abs, rows.a)))
    with pytest.raises(KeyError, match="several rows have one id"):
        pw.run()
