"""The steps from documents to an answer. No filter here drops a row for an Error, which would go unanswered."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import thalweg as pw
from thalweg._caller import check_positive
from thalweg.xpacks.llm._asking import ask, takes
from thalweg.xpacks.llm._models import plain

_pure = pw.udf(deterministic=True)


@_pure
def reply(response: Any, docs: pw.Json, shows_docs: bool) -> pw.Json:
    return pw.Json({"response": response} | ({"context_docs": docs} if shows_docs else {}))


def reranked(rows: pw.Table, reranker: Callable[..., Any], count: int | None) -> pw.Table:
    """Rows that have a `prompt`, with only the best of their `docs`."""
    places = rows.select(rows.prompt, place=pw.fill_error(_places(rows.docs), ())).flatten(
        pw.this.place, origin_id="row"
    )
    scoring = places.with_columns(score=reranker(places.place[1], places.prompt))
    scored = settled(scoring)
    marked = scored.select(scored.row, score=(scored.place[0], pw.fill_error(scored.score, None)))
    scores = marked.groupby(marked.row).reduce(marked.row, scores=pw.reducers.tuple(marked.score))
    joined = rows.join_left(scores, rows.id == scores.row, id=rows.id).select(
        *rows, scores=pw.coalesce(scores.scores, ())
    )
    if has_futures(scoring):
        joined = joined.filter(pw.fill_error(_are_all_scored(joined.docs, joined.scores), True))
    else:
        joined = joined.with_universe_of(rows)
    return joined.with_columns(docs=_best(joined.docs, joined.scores, count)).without("scores")


def has_futures(table: pw.Table) -> bool:
    return any(column.dtype.is_future for column in table._columns.values())


def settled(table: pw.Table) -> pw.Table:
    """Like `await_futures`, but a table that has none keeps its universe."""
    return table.await_futures() if has_futures(table) else table


@_pure
def _places(docs: pw.Json) -> list[tuple[int, pw.Json]]:
    return [(place, doc["text"]) for place, doc in enumerate(docs)]


@_pure
def _are_all_scored(docs: pw.Json, scores: Any) -> bool:
    return len(scores) == len(docs)


@_pure
def _best(docs: pw.Json, scores: Any, count: int | None) -> pw.Json:
    if any(score is None for _, score in scores):
        raise ValueError("the reranker gave a document no score")
    ranked = sorted(scores, key=lambda scored: (-scored[1], scored[0]))[:count]
    return pw.Json([docs.value[place] | {"reranker_score": score} for place, score in ranked])


@dataclass(frozen=True)
class Rounds:
    """Asks with more and more documents, for as long as the reply is `no_answer` and there are more."""

    prompt: pw.UDF
    context: pw.UDF
    no_answer: str
    first_count: int
    factor: int
    most_rounds: int

    def __post_init__(self) -> None:
        check_positive(n_starting_documents=self.first_count, factor=self.factor, max_iterations=self.most_rounds)

    @property
    def counts(self) -> list[int]:
        return sorted({self.first_count * self.factor**round for round in range(self.most_rounds)})

    def answer(self, rows: pw.Table, llm: pw.UDF) -> pw.Table:
        """A `result` for rows of `prompt`, `docs`, `model` and `return_context_docs`."""
        asking, answered, is_late = rows, [], False
        for count in self.counts:
            asking = asking.with_columns(shown=_first(asking.docs, count))
            asking = asking.with_columns(response=ask(llm, self._prompt(asking), asking.model))
            is_late |= has_futures(asking)
            asking = settled(asking)
            goes_on = count < self.counts[-1] and _needs_more(asking.response, self.no_answer, asking.docs, count)
            asking, done = asking.split(pw.fill_error(goes_on, False))
            answered.append(done.select(result=reply(done.response, done.shown, done.return_context_docs)))
        pw.universes.promise_are_pairwise_disjoint(*answered)
        results = answered[0].concat(*answered[1:])
        return results if is_late else results.with_universe_of(rows)

    def answer_column(
        self, questions: pw.ColumnReference, docs: pw.ColumnReference, llm: pw.UDF, shows_docs: object
    ) -> pw.ColumnReference:
        rows = questions.table.select(prompt=questions, docs=docs, model=None, return_context_docs=shows_docs)
        return self.answer(rows, llm).select(answer=pw.this.result).answer

    def _prompt(self, rows: pw.Table) -> pw.ColumnExpression:
        name = "information_not_found_response"
        told = {name: self.no_answer} if takes(self.prompt, name) else {}
        return self.prompt(context=self.context(rows.shown), query=rows.prompt, **told)


@_pure
def _first(docs: Any, count: int) -> pw.Json:
    return pw.Json([doc if isinstance(doc, dict) else {"text": doc} for doc in plain(docs)[:count]])


@_pure
def _needs_more(response: Any, no_answer: str, docs: Any, shown_count: int) -> bool:
    """Models add blanks, and drop the full stop."""
    has_none = response is None or str(response).strip().rstrip(".").lower() == no_answer.strip().rstrip(".").lower()
    return has_none and len(docs) > shown_count
