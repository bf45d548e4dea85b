import operator
import typing

import numpy as np
import pytest

import thalweg as pw
from helpers import T, failures_in, here, rows


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "lshift",
        "rshift",
        "and_",
        "or_",
        "xor",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
    ],
)
def test_operators_agree_with_python_from_either_side(name):
    apply = getattr(operator, name)
    t = T("a | b\n7 | 2")
    assert rows(t.select(both=apply(t.a, t.b), left=apply(t.a, 3), right=apply(-9, t.b))) == [
        (apply(7, 2), apply(7, 3), apply(-9, 2))
    ]


def test_functions_and_their_types():
    t = T("a | b\n-3 | 2\n4 |")
    result = t.select(
        size=abs(-t.a),
        has_b=~t.b.is_none(),
        text=t.a.to_string() + "!",
        real=pw.cast(float, t.a),
        first=pw.coalesce(t.b, 0.5),
        sum=pw.require(t.a + t.b, t.b),
        double=pw.if_else(t.b.is_none(), 0, t.b * 2),
        safe=pw.fill_error(pw.unwrap(t.b), -1),
        wide=pw.declare_type(typing.Any, np.int64(5)),
    )
    assert list(result.typehints().values()) == [int, bool, str, float, float, int | None, int, int, typing.Any]
    assert rows(result) == [(3, True, "-3!", -3.0, 2.0, -1, 4, 2, 5), (4, False, "4!", 4.0, 0.5, None, 0, -1, 5)]


def test_only_the_right_branch_and_a_plain_filter_narrow():
    t = T("a\n1\nNone")
    assert rows(t.filter(t.a.is_not_none()).select(b=pw.this.a + 1)) == [(2,)]
    with pytest.raises(TypeError, match=r"\(<table>.a \+ 1\)"):
        t.select(b=pw.if_else(t.a.is_none(), t.a + 1, 0))
    assert t.filter(t.a.is_not_none() | True).typehints() == {"a": int | None}


def test_pointer_from():
    t = T("a | b | c\n1 | a |")
    result = t.select(t.c, plain=t.pointer_from(t.a), sharded=t.pointer_from(t.a, instance=t.b))
    result = result.select(*pw.this.without("c"), none=pw.this.pointer_from(pw.this.c, optional=True))
    assert rows(result) == [
        (pw.Pointer("^YYY4HABTRW7T8VX2Q429ZYV70W"), pw.Pointer("^HJRWEZKXQ6SD9PK6RVDDASAVQC"), None)
    ]


def test_an_expression_deeper_than_pythons_stack():
    t = T("a\n1")
    assert rows(t.select(total=sum([t.a] * 1500))) == [(1500,)]


@pytest.mark.parametrize(
    ("build", "error"),
    [
        (lambda a: a // 0, ZeroDivisionError),
        (lambda a: a << 70, OverflowError),
        (lambda a: pw.cast(int, a.to_string() + "x"), ValueError),
    ],
)
def test_a_failure_names_the_line_that_declared_it(build, error):
    t = T("a\n1")
    failing, line = t.select(b=build(t.a)), here()
    with pytest.raises(error) as caught:
        rows(t.select(c=t.a + 1).select(pw.this.c, failing.b))
    assert line in str(caught.value)


def test_errors_can_be_logged_instead(caplog, monkeypatch):
    monkeypatch.setenv("PATHWAY_TERMINATE_ON_ERROR", "false")
    result = T("a\n0\n2").select(b=4 // pw.this.a)
    assert repr(rows(result)) == "[(2,), (Error,)]"
    assert ["zero" in message for message in failures_in(caplog)] == [True]
    with pytest.raises(ZeroDivisionError):
        rows(result, terminate_on_error=True)


@pytest.mark.parametrize(
    ("build", "error", "words"),
    [
        (lambda t: t.a > 0 and t.a < 2, RuntimeError, "Use &"),
        (lambda t: t.select(b=t.a + "x"), TypeError, "int, str"),
        (lambda t: t.select(b=object()), TypeError, "pw.wrap_py_object"),
        (lambda t: t.select(b=pw.declare_type(str, t.a)), TypeError, "pw.cast"),
        (lambda t: t.select(b=pw.reducers.sum(t.a)), ValueError, "belongs in reduce"),
        (lambda t: t.select(pw.left.a), TypeError, "only in a join"),
    ],
)
def test_mistakes(build, error, words):
    with pytest.raises(error, match=words):
        build(T("a\n1"))
