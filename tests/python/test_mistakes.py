"""A mistake's traceback ends at the user's line, and its message says what was probably meant."""

import signal
import sys
import traceback
import types

import pytest

import thalweg as pw
from helpers import T, here, output_of


def places(error):
    return [f"{entry.filename}:{entry.lineno}" for entry in traceback.extract_tb(error.__traceback__)]


# Before that, a bare `raise` puts back the frames that were taken out.
needs_python_311 = pytest.mark.skipif(sys.version_info < (3, 11), reason="tracebacks cannot be shortened")


@needs_python_311
@pytest.mark.parametrize(
    "mistake",
    [
        lambda t: t.agee,
        lambda t: t["agee"],
        lambda t: t.select(x=t.age + t.name),
        lambda t: t.join(t),
        lambda t: t.groupby(t.age).reduce(t.name),
        lambda t: t.slice.without("x"),
        lambda t: t.age.sum(),
        lambda t: bool(t.age),
        lambda t: pw.this.select,
        lambda t: pw.Table.from_columns(),
        lambda t: pw.cast(set, t.age),
        lambda t: pw.io.read_csv,
        lambda t: pw.io.csv.read("in", schema=3),
        lambda t: pw.io.fs.read("in", "xml"),
        lambda t: pw.assert_table_has_schema(t, pw.schema_from_types(x=int)),
    ],
)
def test_a_traceback_has_only_the_users_frames(mistake):
    with pytest.raises((AttributeError, AssertionError, KeyError, RuntimeError, TypeError, ValueError)) as caught:
        mistake(T("name | age\nAnn | 3"))
    assert places(caught.value)[1:] == [f"{__file__}:{mistake.__code__.co_firstlineno}"]


@needs_python_311
def test_a_failed_run_ends_at_the_line_that_declared_the_step():
    _, declared = T("a\n1").select(b=pw.this.a // 0), here()
    with pytest.raises(ZeroDivisionError) as caught:
        pw.run_all()
    assert places(caught.value)[1:] == [declared]


@needs_python_311
def test_a_failed_function_keeps_its_frames():
    _, declared = T("a\n1").select(b=pw.apply(lambda a: a // 0, pw.this.a)), here()
    with pytest.raises(ZeroDivisionError) as caught:
        pw.run_all()
    assert places(caught.value)[1:] == [declared]
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "<lambda>"


@needs_python_311
def test_an_interrupt_has_only_the_users_frames():
    pw.io.subscribe(T("a\n1"), lambda **_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt) as caught:
        pw.run()
    assert {entry.filename for entry in traceback.extract_tb(caught.value.__traceback__)} == {__file__}


def test_the_whole_traceback_on_request(monkeypatch):
    monkeypatch.setenv("THALWEG_FULL_TRACEBACK", "1")
    with pytest.raises(ValueError, match="both sides") as caught:
        (t := T("a\n1")).join(t)
    assert "/_table/" in places(caught.value)[-1]


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        (lambda t: t.agee, "Did you mean 'age'"),
        (lambda t: t.select(pw.this.Name), "Did you mean 'name'"),
        (lambda t: t.without("nmae"), "Did you mean 'name'"),
        (lambda t: t.groupby(t.age).reduce(n=pw.reducers.max(pw.this.ages)), "Did you mean 'age'"),
        (lambda t: t.group_by, "Did you mean 'groupby'"),
        (lambda t: t.where, "Did you mean 'filter'"),
        (lambda t: t.window_by, "Did you mean 'windowby'"),
        (lambda t: pw.temporal.tumbling_window, "Did you mean 'tumbling'"),
        (lambda t: t.windowby(window=pw.temporal.tumbling(2)), "needs the column of times"),
        (lambda t: t.groupby("age"), "write pw.this['age']"),
        (lambda t: t.join(t.copy(), on="age"), "a.join(b, a.key == b.key)"),
        (lambda t: t.filter(t.age > 1 & t.age < 9), "in parentheses"),
        (lambda t: t.head(), "pw.debug.compute_and_print"),
        (lambda t: t.debug(), "pw.debug.compute_and_print"),
        (lambda t: t.debug.compute_and_print(), "pw.debug.compute_and_print"),
        (lambda t: t.age.sum(), "pw.reducers.sum(<table>.age)"),
        (lambda t: t.age.mean(), "pw.reducers.avg"),
        (lambda t: t.name.lower(), "Did you mean 'str.lower'"),
        (lambda t: t.age.isnone(), "Did you mean 'is_none'"),
        (lambda t: pw.io.read_csv, "Did you mean 'csv.read'"),
        (lambda t: pw.write_jsonlines, "Did you mean 'io.jsonlines.write'"),
        (lambda t: pw.io.csv.raed, "Did you mean 'read'"),
        (lambda t: pw.ifelse, "Did you mean 'if_else'"),
    ],
)
def test_hints(mistake, hint):
    with pytest.raises((AttributeError, KeyError, RuntimeError, TypeError, ValueError)) as caught:
        mistake(T("name | age\nAnn | 3"))
    assert hint in caught.value.args[0]


def test_no_guess_at_a_name_that_is_like_none():
    with pytest.raises(AttributeError, match=r"the columns are c0, .*, c19 and 10 more$"):
        _ = pw.Table.empty(**{f"c{index}": int for index in range(30)}).zebra


def test_a_module_gets_hints_as_it_is_imported(monkeypatch):
    module = types.ModuleType("thalweg.windows")
    module.tumbling = module.sliding = None
    monkeypatch.setattr(pw, "windows", module, raising=False)
    with pytest.raises(AttributeError, match="Did you mean 'tumbling'"):
        _ = pw.windows.tumbling_window


def test_a_licence_key_is_ignored():
    assert output_of("""
        import pathway as pw
        print(pw.set_license_key("any text"), pw.set_license_key(key=None))
    """).split() == ["None", "None"]
