"""`pw.indexing`, as its users call it. test_search.py has the engine's scores."""

import dataclasses
from typing import Any

import numpy as np
import pytest

import thalweg as pw
from helpers import changes_of, failures_in, rows, table_of
from jobs import net_rows, spawned
from thalweg.stdlib import indexing
from thalweg.stdlib.indexing import DataIndex, InnerIndex
from thalweg.stdlib.indexing.colnames import _SCORE

L2SQ = indexing.BruteForceKnnMetricKind.L2SQ
WORDS = ["red", "fox", "dog"]


@pw.udf
def embedder(text: str) -> list[float]:
    return [text.split().count(word) for word in WORDS]


FACTORIES = {
    "exact": indexing.BruteForceKnnFactory(embedder=embedder),
    "usearch": indexing.UsearchKnnFactory(embedder=embedder),
    "lsh": indexing.LshKnnFactory(embedder=embedder, distance_type="cosine"),
    "bm25": indexing.TantivyBM25Factory(),
}
FACTORIES["hybrid"] = indexing.HybridIndexFactory([FACTORIES["exact"], FACTORIES["bm25"]])
every_factory = pytest.mark.parametrize("factory", FACTORIES.values(), ids=FACTORIES)


class Note(pw.Schema):
    name: str = pw.column_definition(primary_key=True)
    text: str | None


def stream(*changes):
    return pw.debug.table_from_rows(Note, changes, is_stream=True)


def notes():
    return table_of(
        text=(str, ["fox", "red fox", "red dog"]), metadata=(pw.Json, [pw.Json({"n": n}) for n in range(3)])
    )


def points():
    return table_of(at=(list[float], [[0.0, 1.0], [3.0, 0.0], [4.0, 3.0]]), name=(str, "abc"))


def test_every_name_can_be_imported():
    names = {}
    exec("from thalweg.stdlib.indexing import *", names)
    assert names["InnerIndex"] is pw.indexing.data_index.InnerIndex


@pytest.mark.parametrize("module", ["engine", "indexing", "stdlib.indexing"])
def test_a_factory_from_yaml(module):
    text = f"""
        factory: !pw.indexing.BruteForceKnnFactory
          dimensions: 2
          metric: !pw.{module}.BruteForceKnnMetricKind.L2SQ
    """
    assert pw.load_yaml(text)["factory"] == indexing.BruteForceKnnFactory(dimensions=2, metric=L2SQ)


@pytest.mark.parametrize(
    ("factory", "names", "scores"),
    [
        (indexing.DefaultKnnFactory(dimensions=2), "bca", [0, -0.2, -1]),
        (indexing.BruteForceKnnFactory(dimensions=2, metric=L2SQ), "abc", [-2, -4, -18]),
        (indexing.UsearchKnnFactory(dimensions=2, metric=indexing.USearchMetricKind.IP), "cba", [3, 2, -1]),
        (indexing.UsearchKnnFactory(dimensions=2, metric=indexing.USearchMetricKind.L2SQ), "abc", [-2, -4, -18]),
        (indexing.LshKnnFactory(dimensions=2), "abc", [-2, -4, -18]),
        (indexing.LshKnnFactory(dimensions=2, distance_type="cosine"), "bca", [0, -0.2, -1]),
    ],
)
def test_scores(factory, names, scores):
    data, queries = points(), table_of(at=(np.ndarray, [np.array([1, 0])]))
    found = factory.build_index(data.at, data).query_as_of_now(queries.at).select(pw.right.name, pw.right[_SCORE])
    assert rows(found) == [(tuple(names), pytest.approx(scores))]


@every_factory
def test_counts_and_filters_from_columns(factory):
    data = notes()
    queries = table_of(k=(int, [1, 1, 0, 5]), condition=(str | None, [None, "n > `0`", None, "n > `5`"]))
    queries = queries.with_columns(text="fox")
    index = factory.build_index(pw.this.text.str.lower(), data, pw.this.metadata)
    found = index.query_as_of_now(queries.text, number_of_matches=pw.this.k, metadata_filter=pw.this.condition)
    assert rows(queries.select(queries.k) + found.select(pw.right.text)) == [
        (0, ()),
        (1, ("fox",)),
        (1, ("red fox",)),
        (5, ()),
    ]


@every_factory
@pytest.mark.parametrize("collapse_rows", [True, False])
def test_only_query_revises_its_answers(factory, collapse_rows):
    data = stream(("a", "red fox", 2, 1), ("n", None, 2, 1), ("b", "fox", 6, 1), ("b", "fox", 8, -1))
    queries = stream(("q", "fox", 4, 1), ("q", "fox", 10, -1))
    index = factory.build_index(data.text, data)
    a, b = ((name,) if collapse_rows else name for name in "ab")
    fixed, revised = (
        method(queries.text, number_of_matches=1, collapse_rows=collapse_rows).select(pw.right.name, kind=kind)
        for kind, method in enumerate([index.query_as_of_now, index.query])
    )
    changes = changes_of(fixed.concat_reindex(revised))
    assert [(name, time, diff) for (name, kind), time, diff in changes if kind == 0] == [(a, 4, 1), (a, 10, -1)]
    assert [(name, time, diff) for (name, kind), time, diff in changes if kind == 1] == [
        *[(a, 4, 1), (a, 6, -1), (b, 6, 1)],
        *[(b, 8, -1), (a, 8, 1), (a, 10, -1)],
    ]


def test_a_row_for_each_match():
    data, queries = points(), table_of(at=(list[float], [[1.0, 0.0]] * 2), k=(int, [2, 0]))
    index = indexing.BruteForceKnnFactory(dimensions=2, metric=L2SQ).build_index(data.at, data)
    pairs = index.query_as_of_now(queries.at, queries.k, collapse_rows=False)
    found = pairs.select(queries.k, pw.this.name, pw.right[_SCORE], is_own=pw.right._pw_query_id == pw.left.id)
    assert found.typehints() == {"k": int, "name": str | None, _SCORE: float | None, "is_own": bool}
    assert rows(found) == [(0, None, None, False), (2, "a", -2, True), (2, "b", -4, True)]
    assert rows(pairs.filter(pw.right.name.is_not_none()).groupby(pw.left.k).reduce(n=pw.reducers.count())) == [(2,)]
    with pytest.raises(KeyError, match="both sides of the join have a column 'at'"):
        pairs.select(pw.this.at)


def test_a_table_can_be_its_own_queries():
    data = points()
    index = indexing.BruteForceKnnFactory(dimensions=2, metric=L2SQ).build_index(data.at, data)
    found = index.query(data.at, number_of_matches=2).select(data.name, next=pw.right.name[1])
    assert rows(found.filter(found.name != "b")) == [("a", "b"), ("c", "b")]  # The others are equally near to b.


def test_hybrid_scores_add_up_reciprocal_ranks():
    data, queries = table_of(text=(str, ["fox cat cat cat", "red fox", "dog"])), table_of(text=(str, ["fox"]))
    factory = indexing.HybridIndexFactory([FACTORIES["exact"], FACTORIES["bm25"]], k=1)
    found = factory.build_index(data.text, data).query_as_of_now(queries.text).select(pw.right.text, pw.right[_SCORE])
    assert rows(found) == [(("fox cat cat cat", "red fox", "dog"), pytest.approx([5 / 6, 5 / 6, 1 / 4]))]


def test_a_long_hybrid_answer_keeps_its_order():
    count = 2049
    data = table_of(n=(int, range(2100))).with_columns(at=pw.make_tuple(pw.this.n))
    exact = indexing.BruteForceKnnFactory(dimensions=1, metric=L2SQ)
    index = indexing.HybridIndexFactory([exact, exact], k=0).build_index(data.at, data)
    found = index.query_as_of_now(table_of(at=(list[int], [[0]])).at, count).select(pw.right.n, pw.right[_SCORE])
    assert rows(found) == [(tuple(range(count)), tuple(2 / rank for rank in range(1, count + 1)))]


@dataclasses.dataclass(frozen=True)
class Named(InnerIndex):
    """Finds the notes that a query names, worst first."""

    def query(self, query_column, *, number_of_matches=3, metadata_filter=None):
        queries, name = query_column.table, pw.unwrap(query_column).str.slice
        return queries.select(_pw_index_reply=[(queries.pointer_from(name(at, at + 1)), at / 2) for at in range(3)])

    query_as_of_now = query


def test_an_inner_index_of_ones_own():
    data = stream(("a", "old", 2, 1), ("c", "sea", 2, 1), ("a", "old", 6, -1), ("a", "new", 6, 1))
    queries = stream(("q", "abc", 4, 1))
    index = DataIndex(data, Named(data.name, None))
    columns = pw.right.text, pw.right[_SCORE]
    assert rows(index.query_as_of_now(queries.text).select(*columns)) == [(("sea", "old"), (1, 0))]
    assert rows(index.query(queries.text).select(*columns)) == [(("sea", "new"), (1, 0))]


def test_an_inner_index_replies_with_ids_and_scores():
    data, queries = points(), table_of(at=(list[float], [[1.0, 0.0]]))
    inner = indexing.LshKnn(data.filter(data.name != "a").at, None, dimensions=2)
    best = inner.query(queries.at, 1)._pw_index_reply[0]
    assert rows(queries.select(name=data.ix(best[0]).name, score=best[1])) == [("b", -4)]
    assert rows(DataIndex(data, inner).query(queries.at).select(pw.right.name)) == [(("b", "c"),)]


@pytest.mark.parametrize("deletes", [True, False])
def test_state_does_not_grow_with_answered_queries(deletes):
    class Query(pw.Schema, append_only=not deletes):
        text: str

    data, queries = notes(), pw.io.python.input(Query)
    index = FACTORIES["hybrid"].build_index(data.text, data)
    found = index.query_as_of_now(queries.text, collapse_rows=False).select(pw.left.text, found=pw.right.text)
    total = found.reduce(size=pw.reducers.sum(found.text.str.len()), found=pw.reducers.count(found.found))
    with pw.start(total, memory_limit="24MiB") as run:
        for turn in range(150):
            batch = [{"text": f"fox {turn} {n} " + "x" * 20_000} for n in range(10)]
            run.step({queries: batch})
            if deletes and turn:
                run.step(delete={queries: batch})
        assert run.read(total).rows()[0]["found"] == (30 if deletes else 4500)


@pytest.mark.parametrize(
    ("declare", "error", "message"),
    [
        (lambda _: indexing.LshKnnFactory(), ValueError, "dimensions, or an embedder"),
        (lambda _: indexing.HybridIndexFactory([]), ValueError, "at least one"),
        (lambda t: ask(t, indexing.DefaultKnnFactory(dimensions=3)), TypeError, "give the index an embedder"),
        (lambda t: ask(t, indexing.DefaultKnnFactory(embedder=embedder, dimensions=0)), ValueError, "must be positive"),
        (lambda t: ask(t, indexing.DefaultKnnFactory(embedder=embedder, metric="cos")), TypeError, "expected a metric"),
        (lambda t: ask(t, indexing.LshKnnFactory(embedder=embedder, distance_type="l1")), ValueError, "one of"),
        (
            lambda t: ask(t, indexing.UsearchKnnFactory(embedder=embedder, metric=indexing.USearchMetricKind.HAMMING)),
            NotImplementedError,
            "HAMMING",
        ),
        (lambda t: ask(t, indexing.DefaultKnnFactory(embedder=lambda _: [1])), TypeError, "must be a UDF"),
        (lambda t: ask(t, indexing.DefaultKnnFactory(embedder=lambda _: [1], dimensions=1)), TypeError, "be a UDF"),
        (lambda t: ask(t, number_of_matches=-1), ValueError, "cannot be negative"),
        (lambda t: ask(t, number_of_matches=t.text), TypeError, "number_of_matches must be of type int"),
        (lambda t: ask(t, metadata_filter="n = 1"), ValueError, "bad metadata filter"),
        (lambda t: ask(t, metadata=t.text, metadata_filter="n"), TypeError, "the metadata must be of type Json"),
        (lambda t: FACTORIES["bm25"].build_index(t.text, t).query("fox"), TypeError, "must be a column"),
    ],
)
def test_mistakes_are_raised_where_they_are_declared(declare, error, message):
    with pytest.raises(error, match=message):
        declare(notes())


def ask(data, factory=FACTORIES["bm25"], metadata=None, **options):
    return factory.build_index(data.text, data, metadata).query_as_of_now(data.text, **options)


def test_a_bad_filter_fails_only_its_query(caplog):
    data, queries = notes(), table_of(condition=(str, ["n == 1", "n == `1`"])).with_columns(text="fox")
    index = FACTORIES["bm25"].build_index(data.text, data, pw.declare_type(Any, data.metadata))
    found = index.query_as_of_now(queries.text, 1, False, queries.condition).select(queries.condition, pw.right.text)
    with pytest.raises(ValueError, match="bad metadata filter 'n == 1'"):
        rows(found)
    assert rows(found, terminate_on_error=False) == [("n == 1", None), ("n == `1`", "red fox")]
    assert "bad metadata filter" in failures_in(caplog)[0]


def test_two_ranks_give_the_answers_of_one(tmp_path):
    source = """
        import random
        draw = random.Random(1)
        class Note(pw.Schema):
            n: int = pw.column_definition(primary_key=True)
            text: str
        texts = [" ".join(draw.choices("abcdefgh", k=draw.randrange(1, 30))) for _ in range(300)]
        changes = [(n, texts[n], 2, 1) for n in range(300)] + [(n, texts[n], 4, -1) for n in range(0, 300, 3)]
        data = pw.debug.table_from_rows(Note, changes, is_stream=True)
        queries = pw.debug.table_from_rows(Note, [(n, texts[n], 2 + n % 2 * 4, 1) for n in range(20)], is_stream=True)
        embedder = pw.udf(lambda text: [text.count(letter) for letter in "abcdefgh"])
        parts = [pw.indexing.UsearchKnnFactory(embedder=embedder), pw.indexing.TantivyBM25Factory()]
        metadata = pw.apply_with_type(lambda n: {"n": n}, pw.Json, data.n)
        index = pw.indexing.HybridIndexFactory(parts).build_index(data.text, data, metadata)
        found = index.query_as_of_now(queries.text, 5, metadata_filter="n > `50`")
        pw.io.csv.write(found.select(queries.n, found=pw.right.n), "found.csv")
        pw.run()
    """
    answers = []
    for count in (1, 2):
        spawned(tmp_path, source, count)
        answers.append(net_rows(tmp_path / "found.csv"))
    assert answers[0] == answers[1]
    assert [found.count(",") for _, found in answers[0]] == [4] * 20
