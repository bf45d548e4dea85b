"""Runs the benchmark suite on a few rows. No time is judged."""

import dataclasses
import importlib
import json

import pyarrow as pa
import pytest

from .checkout import ROOT

# Some of each family: all of them would take a quarter of a minute.
SAMPLE = [
    "by_id/with_id_from",
    "datetimes/year",
    "debug/table_to_dicts",
    "formats/.*_csv.quoted",
    "graphs/iterate_rows",
]
SAMPLE += ["joins/left", "numbers/int_add", "order/top_k.g", "reducers/ndarray", "rows/copy", "strings/lower.foreign"]
SAMPLE += ["temporal/session_cutoff", "udfs/numpy_product", "values/json_nested"]
TINY = ["--scale", "0.0001", "--repeats", "1"]


@pytest.fixture
def suite(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("benchmarks.suite.__main__")


def test_every_family_and_mode_runs_and_agrees_with_the_peers(suite, tmp_path):
    assert suite.main([*SAMPLE, *TINY, "--json", str(tmp_path / "saved")]) == 0
    figures = json.loads((tmp_path / "saved").read_text())["figures"]
    assert {each["name"].split("/")[0] for each in figures} == {name.split("/")[0] for name in suite.all_cases()}
    assert {each["mode"] for each in figures} == set(suite.MODES)
    assert all(each["agrees"] for each in figures)


def test_a_wrong_result_fails_in_every_mode(suite, monkeypatch, capsys):
    right = suite.all_cases()["reducers/sum_int.g"]
    wrong = dataclasses.replace(right, ours=lambda t: right.ours(t.with_columns(i=t.i + 1)))
    monkeypatch.setattr(suite, "all_cases", lambda: {"wrong": wrong})
    assert suite.main([*TINY, "--peers", "polars"]) == 1
    assert capsys.readouterr().out.count("DIFFERS from polars") == len(suite.MODES)


def test_rows_may_come_in_any_order_but_must_keep_their_values(suite):
    from benchmarks.suite.digest import Result

    result = Result(pa.table({"a": [1, 2], "b": ["x", None]}), ())
    assert result.matches(pa.table({"a": [2, 1], "b": [None, "x"]}))
    assert not result.matches(pa.table({"a": [1, 2], "b": [None, "x"]}))
    assert not result.matches(pa.table({"a": [1, 2], "b": ["x", ""]}))
