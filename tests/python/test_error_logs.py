import pytest

import thalweg as pw
from helpers import T, failures_in, follow, here, rows
from thalweg import _failures


def ratios(table):
    """Fails once for each zero, and hides that from the sink, which would log it again."""
    failing = table.select(ratio=12 // table.a)
    return failing.select(ratio=pw.fill_error(failing.ratio, -1))


def test_an_entry_names_the_line():
    t = T("a\n0")
    failing, line = t.select(ratio=12 // t.a), here()
    results, entries = follow(failing.select(ratio=pw.fill_error(failing.ratio, -1))), follow(pw.global_error_log())
    pw.run(terminate_on_error=False)
    assert results == [((-1,), 0, 1)]
    [((_, message, trace), _, _)] = entries
    assert "zero" in message
    assert all(part in trace for part in ["Line: failing, line = t.select(", line, "test_an_entry_names_the_line"])
    with pytest.raises(ZeroDivisionError, match=f"declared at {line}"):
        pw.run()


def test_the_innermost_log_alone_gets_a_failure_even_from_a_shared_line():
    with pw.local_error_log() as outer:
        follow(ratios(T("a\n0")))
        with pw.local_error_log() as inner:
            follow(ratios(T("a\n0\n0")))
        follow(ratios(T("a\n0\n0\n0")))
    with pw.local_error_log():
        follow(ratios(T("a\n0")))
    follow(ratios(T("a\n0\n0\n0\n1")))
    logs = [follow(log) for log in (outer, inner, pw.global_error_log())]
    pw.run(terminate_on_error=False)
    assert list(map(len, logs)) == [4, 2, 3]


def test_a_failure_about_an_entry_makes_no_entry(caplog):
    follow(ratios(T("a\n0")))
    log = pw.global_error_log()
    results = follow(ratios(log.select(a=0 * log.operator_id)))
    pw.run(terminate_on_error=False)
    assert (len(results), len(failures_in(caplog))) == (1, 2)


def test_a_flood_is_counted_in_the_process_log_and_whole_in_the_table(caplog):
    follow(ratios(pw.debug.table_from_rows(pw.schema_from_types(a=int), [(0,)] * 50_000)))
    counts = follow(pw.global_error_log().reduce(n=pw.reducers.count()))
    pw.run(terminate_on_error=False)
    assert counts[-1][0] == (50_000,)
    assert len(failures_in(caplog)) == 102
    assert failures_in(caplog)[-1].startswith("49900 more")


def test_messages_resume_in_the_next_period(caplog, monkeypatch):
    monkeypatch.setattr(_failures, "_PERIOD_SECONDS", 0)
    rows(ratios(T("a" + "\n0" * 150)), terminate_on_error=False)
    assert len(failures_in(caplog)) == 150


def test_calls_that_could_never_end_are_refused():
    alert = pw.udf(print, executor=pw.udfs.fully_async_executor())
    with pytest.raises(ValueError, match="error log"):
        rows(pw.global_error_log().select(sent=alert(pw.this.message)))


def test_a_row_with_a_bad_key_makes_one_entry(tmp_path):
    (tmp_path / "in.csv").write_text("k\n1\nx\n")
    schema = pw.schema_builder({"k": pw.column_definition(dtype=int, primary_key=True)})
    kept, entries = follow(pw.io.csv.read(tmp_path, schema=schema, mode="static")), follow(pw.global_error_log())
    pw.run(terminate_on_error=False)
    assert ([row for row, _, _ in kept], len(entries)) == ([(1,)], 1)
