"""The approximate indexes, on clustered vectors."""

import numpy as np
import pytest

import thalweg as pw
from helpers import follow, table_of
from thalweg._run import Tuning, execute
from thalweg.internals.parse_graph import G
from thalweg.stdlib.indexing import _usearch_guide
from thalweg.stdlib.indexing._guides import NO_SLOT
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


def test_the_graph_is_built_only_as_an_index_grows_large(monkeypatch, on_one_thread):
    monkeypatch.setattr(_usearch_guide, "_NUMBERS_WORTH_LINKING", 100 * 8)
    guide, data, sizes = UsearchGuide("cosine", 8), clustered(200, 8, 1), []
    for first in range(0, 200, 50):
        guide.add(slots(range(first, first + 50)), floats(data[first : first + 50]))
        sizes.append(len(guide._graph))
        guide.remove(slots([first]))
    assert sizes[:2] == [0, 0] and 0 < sizes[2] < 148 and sizes[3] == 197
    assert sorted(guide.propose(floats(data[0]), 196, 1)[0]) == [slot for slot in range(200) if slot % 50]


@every_guide
@pytest.mark.parametrize("measure", ["cosine", "euclidean"])
@pytest.mark.parametrize("query_count", [1, 3])
def test_few_and_odd_vectors(make, measure, query_count):
    guide, queries = make(measure, 64), floats(np.ones((query_count, 64)))
    guide.add(slots([7, 2, 5]), floats([[0] * 64, [np.inf] * 64, [1] * 64]))
    assert np.sort(guide.propose(queries, 4, 1)).tolist() == [[2, 5, 7, NO_SLOT]] * query_count
    guide.remove(slots([2, 5, 7]))
    assert guide.propose(queries, 2, 1).tolist() == [[NO_SLOT] * 2] * query_count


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
