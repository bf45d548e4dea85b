"""The approximate indexes, on clustered vectors."""

import numpy as np
import pytest

import thalweg as pw
from helpers import follow, table_of
from thalweg._run import Tuning, execute
from thalweg.internals.parse_graph import G
from thalweg.stdlib.indexing import _usearch_guide
from thalweg.stdlib.indexing._lsh_guide import LshGuide
from thalweg.stdlib.indexing._usearch_guide import UsearchGuide

GUIDES = {"usearch": UsearchGuide, "lsh": lambda measure, dimensions: LshGuide(measure, dimensions, 200)}
every_guide = pytest.mark.parametrize("make", GUIDES.values(), ids=GUIDES)


@pytest.fixture
def on_one_thread(monkeypatch):
    """A graph that several threads build differs from run to run."""
    monkeypatch.setattr(_usearch_guide, "_threads_for", lambda _: 1)


def clustered(count, dimensions, seed):
    centres, draw = np.random.default_rng(0).standard_normal((30, dimensions)), np.random.default_rng(seed)
    return centres[draw.integers(len(centres), size=count)] + draw.standard_normal((count, dimensions)) / 2


def floats(vectors):
    return memoryview(np.asarray(vectors, np.float32).ravel())


def slots(numbers):
    return memoryview(np.array(numbers, np.uint32))


def nearest(measure, data, queries):
    lengths = np.linalg.norm(data, axis=1)
    products = queries @ data.T
    scores = {"cosine": products / lengths, "euclidean": 2 * products - lengths**2, "dot": products}[measure]
    return np.argsort(-scores, axis=1)[:, :10]


def recall(found, right):
    return np.mean([len({*some} & {*best}) for some, best in zip(found, right, strict=True)]) / 10


@pytest.mark.parametrize(
    ("kind", "measure", "dimensions", "scale"),
    [
        *((kind, measure, 96, 1) for kind in GUIDES for measure in ("cosine", "euclidean")),
        *((kind, "euclidean", 3, 1e6) for kind in GUIDES),
        *((kind, "cosine", 96, 1e-6) for kind in GUIDES),
        ("usearch", "dot", 96, 1),
    ],
)
def test_recall_follows_additions_and_removals(kind, measure, dimensions, scale, on_one_thread):
    data, queries, later = (clustered(count, dimensions, count) * scale for count in (2000, 50, 500))
    guide = GUIDES[kind](measure, dimensions)
    guide.add(slots([0]), floats(data[0]))
    guide.add(slots(range(1, 2000)), floats(data[1:]))
    assert recall(guide.propose(floats(queries), 20, 1), nearest(measure, data, queries)) >= 0.95
    assert guide.size() > data.size

    guide.remove(slots([*range(500), *range(1500, 2000)]))
    guide.add(slots(range(500)), floats(later))
    proposed = guide.propose(floats(queries), 20, 2)
    assert proposed.max() < 1500
    assert recall(proposed, nearest(measure, np.concatenate([later, data[500:1500]]), queries)) >= 0.95


@pytest.mark.parametrize(("row_count", "told_count"), [(512, 2), (600, 178), (1024, 1024)])
def test_the_graph_is_built_only_as_an_index_grows_large(monkeypatch, row_count, told_count):
    told, dimensions = [], 2**14  # A guide is told of rows from 2**23 numbers on, two for each.
    monkeypatch.setattr(UsearchGuide, "add", lambda _, slots, vectors: told.extend(slots))
    data = table_of(at=(np.ndarray, np.ones((row_count, dimensions))))
    queries = table_of(at=(np.ndarray, np.ones((1, dimensions))))
    follow(
        pw.indexing.UsearchKnnFactory(dimensions=dimensions)
        .build_index(data.at, data)
        .query_as_of_now(queries.at)
        .select(n=1)
    )
    pw.run()
    assert told == list(range(told_count))


@pytest.mark.parametrize(
    ("factory", "guide"), [(pw.indexing.UsearchKnnFactory, UsearchGuide), (pw.indexing.LshKnnFactory, LshGuide)]
)
def test_a_large_index_asks_its_guide(factory, guide, monkeypatch):
    proposals, propose = [], guide.propose
    monkeypatch.setattr(guide, "propose", lambda *arguments: proposals.append(1) or propose(*arguments))
    vectors, asked = clustered(1000, 64, 1), clustered(200, 64, 2)
    data, queries = (table_of(n=(int, range(len(each))), at=(np.ndarray, each)) for each in (vectors, asked))
    found = factory(dimensions=64).build_index(data.at, data).query_as_of_now(queries.at, 10)
    changes = follow(found.select(queries.n, found=pw.right.n))
    execute(G.sinks, tuning=Tuning(chunk_rows=64))  # With short chunks, the engine takes any index for a large one.
    answers = [answer for (_, answer), _, _ in sorted(changes)]
    assert proposals
    assert recall(answers, nearest("euclidean" if guide is LshGuide else "cosine", vectors, asked)) >= 0.95
