"""The plan for calls that no commit waits for. A row is Pending for as long as it joins no reply.

rows ─┬─▶ requests ─▶ subscription ⋯ calls ⋯ input ─▶ upserts ─┐
      └────────────────────────────────────────────────────────┴─▶ left join ─▶ rows, with Futures

A persistent run stores the replies. When it resumes, requests and replies are compared, to find what was left undone.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from thalweg import _dtype, _engine
from thalweg._context import context_of, fingerprint
from thalweg._graph import terms
from thalweg.udfs._dispatch import IS_UPSERT, KEY, REQUEST, STAMP, UNWANTED, WANTED, Dispatcher, Work

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from thalweg._engine import Plan, _Table
    from thalweg._graph.lower import Frame, Lowering
    from thalweg._graph.terms import Term

# The callback thread may be waiting for the event loop, which must then not wait for it. The calls are bounded instead.
_NEVER_FULL = 2**62


class Requests:
    """Terms of one frame. A reply belongs to the rows with its request's key; see `Dispatcher` for the instance.

    The stamp, from `stamp_of`, tells a reply to this request from one to an earlier request under the same key.
    """

    def __init__(self, key: Term, stamp: Term, instance: Term, arguments: Sequence[Term]) -> None:
        self.key = key
        self.cells = [stamp, instance, *arguments]


def stamp_of(row_id: Term, arguments: Sequence[Term]) -> Term:
    """A Pointer that stands for a row with these arguments.

    An Error or a Pending cannot be hashed, but then the result is the same whatever the other arguments are.
    """
    values = [terms.cast(argument, argument.dtype.awaited()) for argument in arguments]
    pending = [terms.call("is_pending", argument) for argument in arguments if argument.dtype.is_future]
    flags = [terms.call("fill_error", flag, terms.constant(False)) for flag in pending]
    hashes = [terms.call("pointer_from", row_id, *values), terms.call("pointer_from", *flags, row_id)]
    return terms.call("fill_error", *(terms.cast(each, _dtype.POINTER) for each in hashes))


def join_replies(lowering: Lowering, frame: Frame, requests: Requests, work: Work, kept: Sequence[Term]) -> _Table:
    """The rows of `frame`, with the columns `kept` and then a Future for each field of a reply."""
    plan = lowering.plan
    replies = _replies(lowering, frame, requests, work)
    pairs = plan.join((frame.table, replies, _engine.JOIN_LEFT, [frame.positions[requests.key]], [0], False))
    pairs = plan.with_id(pairs, plan.column(pairs, 1))
    fields = [("kept", plan.column(pairs, 1 + frame.positions[term])) for term in kept]
    reply_id = 1 + frame.width
    for position, (name, dtype) in enumerate(work.reply_types.items(), reply_id + 1):
        value = plan.declare(plan.column(pairs, position), dtype.for_engine)
        fields.append((name, plan.call("pending_unless", [value, plan.column(pairs, reply_id)])))
    return plan.select(pairs, fields)


def _replies(lowering: Lowering, frame: Frame, requests: Requests, work: Work) -> _Table:
    plan, origin = lowering.plan, lowering.origin
    if lowering.reads_a_log:
        raise ValueError(
            f"the calls declared at {origin} depend on an error log or on the rejected rows, which end only after all "
            "such calls have. Use async_executor(), or an async on_change"
        )
    if lowering.is_in_loop:
        raise ValueError(
            f"the fully async calls declared at {origin} are inside pw.iterate, whose rounds cannot go on without "
            "their results. Use a UDF with async_executor(), or make the calls outside the loop"
        )
    fields = [(name, dtype.optional().for_engine, None) for name, dtype in work.reply_types.items()]
    marks = [
        (STAMP, _dtype.POINTER.optional().for_engine, None),
        (KEY, _dtype.POINTER.for_engine),
        (IS_UPSERT, _dtype.BOOL.for_engine),
    ]
    stamp, key, is_upsert = range(len(fields) + 1, len(fields) + 4)
    # Under another name, the replies of a function that has changed are not found, and its calls are made again.
    name = f"replies {fingerprint(plan, *work.behaviour, tuple(fields)):016x}"
    stream, input = lowering.named(
        name, _engine.NAME_INTERNAL, plan.read_input, [*fields, *marks], True, False, 0, _NEVER_FULL
    )
    latest = plan.upserts(plan.with_id(stream, plan.column(stream, key)), is_upsert)

    context = context_of(plan)
    work.reject = input.report_call if lowering.lists_rejections else None
    dispatcher = Dispatcher(work, input, context.event_loop(), lambda failure: plan.blame_source(failure, origin))
    lowering.producers.append(dispatcher)
    question: _engine._Question = plan.ask_when_awaited(
        stream, lambda: dispatcher.after_replies(lambda: plan.answer(question))
    )

    # The cells come first, since one of them may be the id that the key replaces.
    asked = plan.select(frame.table, [("cell", frame.emit(term)) for term in [requests.key, *requests.cells]])
    keyed = plan.with_id(asked, plan.column(asked, 1))
    cells = range(1, 2 + len(requests.cells))
    keys = plan.group(keyed, [1], False, False, [], [])  # Rows may share one, and its reply must outlast them all.
    news = [(REQUEST, _columns(plan, keyed, cells), len(cells)), (WANTED, keys, 1)]
    if context.storage and context.storage.may_resume:
        unanswered = _unmatched(plan, keyed, 2, cells.stop, _columns(plan, latest, [stamp]), cells)
        unwanted = _unmatched(plan, _columns(plan, latest, [key]), 1, 2, keys, [1])
        news += [(REQUEST, plan.rows_on_resume(unanswered), len(cells)), (UNWANTED, plan.rows_on_resume(unwanted), 1)]
    # One subscription takes them all, since the commits of several may come interleaved in any way.
    merged = plan.concat([_tagged(plan, kind, table, count, len(cells)) for kind, table, count in news])
    callbacks = (dispatcher.on_change, dispatcher.on_time_end, None)
    lowering.named(name, _engine.NAME_INTERNAL, plan.subscribe, merged, callbacks, True, [])
    # That one depends on the replies, which end only after the requests have.
    lowering.named(name, _engine.NAME_INTERNAL, plan.subscribe, keys, (None, None, dispatcher.on_end), True, [])
    return _columns(plan, latest, range(1, stamp))


def _tagged(plan: Plan, kind: int, table: _Table, field_count: int, padded_count: int) -> _Table:
    """`kind`, the table's fields, and then None."""
    fields = [
        plan.column(table, 1 + each) if each < field_count else plan.constant(None) for each in range(padded_count)
    ]
    return plan.select(table, [(str(index), field) for index, field in enumerate([plan.constant(kind), *fields])])


def _columns(plan: Plan, table: _Table, positions: Iterable[int]) -> _Table:
    return plan.select(table, [(str(position), plan.column(table, position)) for position in positions])


def _unmatched(plan: Plan, table: _Table, position: int, width: int, others: _Table, kept: Iterable[int]) -> _Table:
    """The columns `kept` of the rows whose value at `position` is not in the first field of `others`."""
    pairs = plan.join((table, others, _engine.JOIN_LEFT, [position], [1], False))
    lone = plan.filter(pairs, plan.call("is_none", [plan.column(pairs, 1 + width)]))
    return _columns(plan, lone, (1 + each for each in kept))
