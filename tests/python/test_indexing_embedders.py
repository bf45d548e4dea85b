"""What an index asks of its embedder."""

import numpy as np
import pytest

import thalweg as pw
from helpers import here, rows, table_of
from restarts import config, news
from thalweg.stdlib.indexing import BruteForceKnnFactory, BruteForceKnnMetricKind
from thalweg.stdlib.indexing.colnames import _SCORE

FORMS = ["plain", "async", "batched", "async batched"]


class Page(pw.Schema):
    name: str = pw.column_definition(primary_key=True)
    lines: list[str]


def embedder_of(form, calls):
    """A text is a number, which is its vector."""

    def plain(text) -> list[float]:
        calls.append(text)
        return [0.0 if text == "." else float(text), 0.0]

    def batched(texts) -> list[list[float]]:
        return [plain(text) for text in texts]

    async def plain_later(text) -> list[float]:
        return plain(text)

    async def batched_later(texts) -> list[list[float]]:
        return batched(texts)

    return {
        "plain": pw.udf(plain),
        "deterministic": pw.udf(plain, deterministic=True),
        "async": pw.udf(plain_later),
        "batched": pw.udf(batched, max_batch_size=4),
        "async batched": pw.udf(batched_later, max_batch_size=4),
        "numpy": pw.udf(lambda texts: np.array(batched(texts)), batch="numpy", return_type=np.ndarray),
    }[form]


def index_of(texts, embedder, **options):
    factory = BruteForceKnnFactory(embedder=embedder, metric=BruteForceKnnMetricKind.L2SQ, **options)
    return factory.build_index(texts, texts.table)


@pytest.mark.parametrize("form", [*FORMS, "deterministic", "numpy"])
def test_any_embedder_gives_its_dimensions_and_loses_no_digit(form):
    data, queries = table_of(text=(str | None, ["0.1", "0.5", None, "1e60"])), table_of(text=(str | None, ["0", None]))
    index = index_of(data.text, embedder_of(form, []))
    found = index.query_as_of_now(queries.text, 9).select(pw.right[_SCORE])
    assert index.inner_index.dimensions == 2
    assert rows(found) == [((),), ((-0.1 * 0.1, -0.25, -1e60 * 1e60),)]


@pytest.mark.parametrize(("form", "size"), [*((form, 20) for form in FORMS), ("plain", 5000), ("batched", 5000)])
def test_an_edit_embeds_only_the_new_texts(form, size):
    calls, pages, queries = [], pw.io.python.input(Page), pw.io.python.input(pw.schema_from_types(text=str))
    lines = pages.flatten(pages.lines)
    index = index_of(lines.lines, embedder_of(form, calls), dimensions=2)
    found = index.query_as_of_now(queries.text, 2).select(pw.right.lines)
    old = [str(n) for n in range(size)]
    with pw.start(found) as run:
        run.step({pages: [{"name": "a", "lines": old}]})
        assert sorted(calls) == sorted(old)
        for new in ["2.5"], ["4.5", "2.5"]:
            calls.clear()
            run.step({pages: [{"name": "a", "lines": [*new, *old[:3], *old[4:]]}]})
            assert calls == new[:1]
        run.step({queries: [{"text": "3.1"}]})
        assert run.read(found).rows() == [{"lines": ("2.5", "4")}]


def test_a_failure_names_the_line_that_made_the_index():
    data, embedder = table_of(text=(str, ["one"])), embedder_of("plain", [])
    index, line = BruteForceKnnFactory(embedder=embedder).build_index(data.text, data), here()
    with pytest.raises(ValueError, match="could not convert") as caught:
        rows(index.query(table_of(text=(str, ["1"])).text).select(pw.right.text))
    assert line in caught.exconly()


def test_all_queries_of_an_index_share_its_vectors():
    calls, data, queries = [], table_of(text=(str, ["1", "2"])), table_of(text=(str, ["3"]))
    index = index_of(data.text, embedder_of("plain", calls), dimensions=2)
    both = index.query(queries.text).select(a=pw.right.text) + index.query_as_of_now(queries.text).select(pw.right.text)
    assert rows(both) == [(("2", "1"), ("2", "1"))]
    assert sorted(calls) == ["1", "2", "3", "3"]


@pytest.mark.parametrize("mode", ["PERSISTING", "OPERATOR_PERSISTING"])
def test_a_restart_embeds_nothing_again(tmp_path, mode):
    calls = []

    def run(page, asked):
        calls.clear()
        for name, text in ("page", page), ("asked", asked):
            (tmp_path / name).write_text(text)
        pages = pw.io.fs.read(tmp_path / "page", format="plaintext_by_file", mode="static")
        queries = pw.io.plaintext.read(tmp_path / "asked", mode="static")
        lines = pages.select(text=pw.apply_with_type(str.split, list[str], pages.data)).flatten(pw.this.text)
        found = index_of(lines.text, embedder_of("plain", calls), dimensions=2).query_as_of_now(queries.data, 2)
        return news(found.select(pw.right.text), config(tmp_path / "state", mode)), sorted(calls)

    assert run("1 5 9", "2\n") == ([(("1", "5"), 1)], ["1", "2", "5", "9"])
    assert run("1 5 9", "2\n8\n") == ([(("9", "5"), 1)], ["8"])
    assert run("4 1 9", "2\n8\n6\n") == ([(("4", "9"), 1)], ["4", "6"])
