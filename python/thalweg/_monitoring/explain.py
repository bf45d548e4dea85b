"""`pw.explain`, and the text of `Run.explain`."""

from __future__ import annotations

from thalweg import _engine, _run
from thalweg._context import RunContext
from thalweg._graph.lower import Lowering
from thalweg._monitoring import units
from thalweg._monitoring.observer import Overview
from thalweg._monitoring.steps import ORIGIN_LABEL, Step
from thalweg._table.joinable import check_tables
from thalweg._table.table import Table
from thalweg.io._sinks import Subscription


def explain(*tables: Table) -> str:
    """The optimised plan that would compute `tables`, or by default feed the declared sinks. Nothing is opened.

    Each operator has a line: its kind and inputs, the columns that are needed of it, whether it can retract rows,
    what its state grows with, and where it was declared. The text is for people, and may change.

    >>> orders = pw.io.csv.read("orders", schema=pw.schema_from_types(account=str, note=str))
    >>> plan = pw.explain(orders.groupby(orders.account).reduce(orders.account, n=pw.reducers.count()))
    >>> "grows with" in plan, "note" in plan
    (True, False)
    """
    check_tables(tables)
    # A sink with no callback would need no column.
    sinks = [Subscription(table, print) for table in tables] or _run.declared_sinks(debug=False)
    if not sinks:
        raise ValueError("there is nothing to explain: give it tables, or declare a sink first")
    options = {"bad_rows": _run.bad_rows_for(sinks)}
    plan = _engine.Plan()
    context = RunContext(plan, _run.terminates_on_error(options), _run.BATCH_SIZE, None, None, False, is_dry=True)
    try:
        Lowering(plan, sinks, options)
        return ORIGIN_LABEL.sub("", plan.explain())
    finally:
        context.close()
        plan.close()
        context.await_stragglers()


def with_figures(plan_text: str, overview: Overview) -> str:
    """Puts each step's figures and findings under the line of its head, in the text of a plan."""
    remarks = {step.head: [_figures(step, overview)] for step in overview.steps}
    for finding in overview.findings:
        remarks[finding.step.head].append(f"{'!!' if finding.is_warning else '->'} {finding}")
    return "".join(
        "".join([f"{line}\n", *(f"    {remark}\n" for remark in remarks.get(position, ()))])
        for position, line in enumerate(ORIGIN_LABEL.sub("", plan_text).split("\n")[:-1])
    )


def _figures(step: Step, overview: Overview) -> str:
    counts = overview.now.counts[step.number]
    parts = [f"{counts.rows_in:,} in"] if step.inputs else []
    parts.append(f"+{counts.inserted:,} -{counts.retracted:,} out")
    if counts.rejected:
        parts.append(f"{counts.rejected:,} rejected")
    if step.kind == "join" and (join := overview.now.report.operators[step.head].join):
        parts.append(f"unmatched {join.unmatched[0]:,} left and {join.unmatched[1]:,} right")
    if counts.state_bytes:
        parts.append(f"state {units.size(counts.state_bytes)}")
    parts.append(f"busy {units.duration(counts.busy_ns / 1e9)}")
    if mark := counts.watermark:
        parts.append(f"watermark {mark.column} = {mark.value}")
        parts += [] if mark.awaited is None else [f"results held until {mark.awaited}"]
    return ", ".join(parts)
