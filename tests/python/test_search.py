"""The engine's search, below the indexes' API."""

import os
from pathlib import Path

import numpy as np
import pytest

import thalweg as pw
from helpers import T, follow, rows, table_of
from jobs import spawned
from random_search import Trial, bm25
from restarts import config, news
from thalweg._monitoring import report
from thalweg._run import Tuning, execute
from thalweg.internals.parse_graph import G
from thalweg.stdlib.indexing._search import IDS, SCORES, search

SCALE = int(os.environ.get("THALWEG_TEST_SCALE", "1"))
MEASURES = ["cosine", "euclidean", "dot", "bm25"]


@pytest.mark.parametrize("measure", MEASURES)
def test_answers_are_right_after_random_edits(measure):
    for seed in range(12 * SCALE):
        trial = Trial(seed, measure)
        trial.check(trial.answers())


def test_ranks_merge_their_answers(tmp_path):
    source = f"""
        sys.path.append({str(Path(__file__).parent)!r})
        from random_search import Trial
        for seed in range({8 * SCALE}):
            trial = Trial(seed, ["cosine", "bm25"][seed // 4 % 2])
            changes = trial.answers()
            if rank == 0:
                trial.check(changes)
                print(seed)
    """
    assert spawned(tmp_path, source, 3).split() == list(map(str, range(8 * SCALE)))


def nearest(vectors, queries, count=10, **options):
    data = table_of(number=(int, range(len(vectors))), vector=(np.ndarray, vectors))
    asked = table_of(number=(int, range(len(queries))), vector=(np.ndarray, queries))
    options = {"measure": "euclidean", "revises": False, "dimensions": len(vectors[0])} | options
    found = search(data, data.vector, None, asked, asked.vector, count, None, **options)
    return asked.select(asked.number, found=found.number, ids=found[IDS])


def best_by_numpy(vectors, queries):
    return [tuple(np.argsort(((vectors - query) ** 2).sum(axis=1))[:10]) for query in queries]


@pytest.mark.parametrize("spread", [1, 1e-4, 1e-120])
def test_rows_that_round_alike_are_told_apart(spread):
    random = np.random.default_rng(1)
    centre = random.normal(size=40) * (spread > 1e-100)
    vectors, queries = (centre + spread * random.normal(size=(size, 40)) for size in (3000, 21))
    assert [found for _, found, _ in sorted(rows(nearest(vectors, queries)))] == best_by_numpy(vectors, queries)


def test_equals_come_in_the_order_of_their_ids():
    ((_, _, ids),) = rows(nearest(np.ones((50, 2)), np.zeros((1, 2)), 50))
    ((_, _, first),) = rows(nearest(np.ones((50, 2)), np.zeros((1, 2)), 5))
    assert ids == tuple(sorted(ids))
    assert first == ids[:5]


@pytest.mark.parametrize(
    ("vector", "query", "count", "message"),
    [
        ([1.0, 2.0], [1.0], 1, "query's vector has 1 numbers, but the index has 2 dimensions"),
        ([1.0], [1.0, 2.0], 1, "cannot be indexed, since its vector has 1 numbers"),
        ([1.0, np.nan], [1.0, 2.0], 1, "holds a NaN"),
        ([1.0, 2.0], [1.0, 2.0], -1, "must be 0 or more"),
    ],
)
def test_a_bad_row_or_query_is_named_and_harms_no_other(vector, query, count, message):
    def answers():
        found = nearest([np.zeros(2), np.array(vector)], [np.array(query)], count)
        return found.select(found=pw.fill_error(found.found, None))

    with pytest.raises(ValueError, match=message):
        rows(answers())
    assert rows(answers(), terminate_on_error=False) == [((0,),) if len(query) == 2 and count > 0 else (None,)]


TEXTS = ["The quick fox-trot", "a lazy dog, a fox", "trot, fox", "dog dog", "x" * 40]


def matches(query):
    data, asked = table_of(number=(int, range(len(TEXTS))), text=(str, TEXTS)), table_of(text=(str, [query]))
    found = search(data, data.text, None, asked, asked.text, 9, None, measure="bm25", revises=False)
    ((numbers, scores),) = rows(found.select(found.number, found[SCORES]))
    return dict(zip(numbers, scores, strict=True))


@pytest.mark.parametrize(
    ("query", "expected"),
    {
        "fox AND dog": {1},
        "quick OR dog AND lazy": {0, 1},
        "(quick OR dog) AND fox": {0, 1},
        "+fox -dog": {0, 2},
        "fox AND NOT trot": {1},
        "-fox": set(),
        '"fox trot"': {0},
        "trot-fox": {2},
        '"dog dog"': {3},
        '"dog dog dog"': set(),
        "do*": set(),
        "": set(),
        "x" * 40: set(),
        "note: quick": {0},
        "quick (lazy": {0, 1},
        "quick - lazy": {0, 1},
        '"lazy quick': {0, 1},
        "(" * 5000 + "quick": {0},
    }.items(),
    ids=lambda value: str(value)[:20],
)
def test_text_queries_have_operators_and_fall_back_on_their_words(query, expected):
    assert matches(query).keys() == expected


def test_a_boost_multiplies_and_a_long_query_is_refused():
    assert matches("quick^2.5") == {0: pytest.approx(2.5 * bm25("quick", [*TEXTS[:-1], ""])[0])}
    with pytest.raises(ValueError, match="limit of 4096"):
        matches("fox " * 4097)


def test_a_filter_judges_each_metadata_once_and_a_bad_one_fails_only_its_query():
    judged = []

    def sieve(text, metadata):
        judged.extend((text, each) for each in metadata)
        return bytes(int(each) > int(text) for each in metadata)

    data = T("n | __time__\n" + "\n".join(f"{n} | {2 + n // 6 * 2}" for n in range(9)))
    data = data.select(data.n, text="word", group=pw.apply_with_type(lambda n: pw.Json(n // 3), pw.Json, data.n))
    asked = T("only | __time__\nx1 | 2\nx0 | 2\nx0 | 2\nx0 | 4\nxx | 4")
    found = search(
        data,
        data.text,
        data.group,
        asked,
        "word",
        9,
        asked.only.str.slice(1, 2),
        measure="bm25",
        revises=False,
        sieve=sieve,
    )
    sizes = found.select(size=pw.fill_error(pw.apply_with_type(len, int, found.n), -1))
    assert rows(sizes, terminate_on_error=False) == [(-1,), (0,), (3,), (3,), (6,)]
    assert sorted(each for text, each in judged if text == "0") == [b"0", b"1", b"2"]


class Careless:
    """Looks at a part of the rows that grows with the effort, and at all of them from an effort of 4."""

    def __init__(self):
        self.vectors, self.efforts = {}, []

    def add(self, slots, vectors):
        self.vectors |= zip(slots, np.array(vectors).reshape(len(slots), -1), strict=True)

    def propose(self, queries, count, effort):
        self.efforts.append(effort)
        slots = np.array([slot for slot in self.vectors if slot % 4 < effort], np.uint32)
        vectors = np.array([self.vectors[slot] for slot in slots])
        return np.array(
            [slots[((vectors - each) ** 2).sum(1).argsort()[:count]] for each in np.reshape(queries, (-1, 4))]
        )

    def size(self):
        return 10**6 * len(self.vectors)


def test_a_guide_must_earn_its_recall_and_counts_towards_the_limit():
    vectors, queries = np.random.default_rng(2).normal(size=(2, 200, 4))
    guide = Careless()
    changes = follow(nearest(vectors, queries, guide=lambda: guide))
    execute(G.sinks, tuning=Tuning(1, 10))
    assert [found for (_, found, _), _, _ in sorted(changes)] == best_by_numpy(vectors, queries)
    assert (guide.efforts[0], guide.efforts[-1]) == (1, 4)
    with pytest.raises(pw.MemoryLimitError, match="search"):
        execute(G.sinks, tuning=Tuning(1, 10), memory_limit="100MB")


def test_memory_is_given_back_when_most_rows_go():
    data = pw.io.python.input(pw.schema_builder({"text": pw.column_definition(dtype=str, primary_key=True)}))
    asked = T("text\nword7")
    found = search(data, data.text, None, asked, asked.text, 1, None, measure="bm25", revises=True)
    texts = [{"text": f"word{number} and more"} for number in range(20000)]
    with pw.start(found) as run:

        def held():
            return next(each.state_bytes for each in report.take(run._driver.plan).operators if each.kind == "search")

        run.step({data: texts})
        full = held()
        run.step(delete={data: texts[100:]})
        assert held() < full / 4
        assert [row["text"] for row in run.read(found).rows()] == [("word7 and more",)]


@pytest.mark.parametrize("mode", ["PERSISTING", "OPERATOR_PERSISTING"])
def test_a_restart_revises_standing_answers(tmp_path, mode):
    folder = tmp_path / "texts"
    folder.mkdir()

    def run():
        data = pw.io.plaintext.read(folder, mode="static")
        asked = T("text\nfox")
        found = search(data, data.data, None, asked, asked.text, 2, None, measure="bm25", revises=True)
        return news(found.select(found.data), config(tmp_path / "state", mode))

    (folder / "a").write_text("a fox\na fox or a dog\n")
    (folder / "b").write_text("fox\n")
    assert run() == [(("fox", "a fox"), 1)]
    (folder / "b").unlink()
    assert run() == [(("a fox", "a fox or a dog"), 1), (("fox", "a fox"), -1)]
    assert run() == []
