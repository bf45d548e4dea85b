"""Searches tables that change at random, and checks each commit against plain numpy and a plain BM25."""

import json
import math
import random
import re
from collections import Counter

import numpy as np
import pytest

import thalweg as pw
from helpers import follow
from thalweg._run import Tuning, execute
from thalweg._team import join
from thalweg.internals.parse_graph import G
from thalweg.stdlib.indexing._search import SCORES, search

WORDS = "the the the of of fox Fox dog żółw ŻÓŁW 42 lazy quick".split()  # noqa: SIM905
COMMITS = 6


def bm25(query, texts):
    counted = [Counter(re.findall(r"[^\W_]+", text.lower())) for text in texts]
    mean = sum(each.total() for each in counted) / max(len(texts), 1)

    def part(word, own):
        having = sum(word in each for each in counted)
        weight = math.log(1 + (len(texts) - having + 0.5) / (having + 0.5))
        return weight * 2.2 * own[word] / (own[word] + 1.2 * (0.25 + 0.75 * own.total() / mean))

    return [sum(part(word, own) for word in query.lower().split() if word in own) or None for own in counted]


def scores_of(measure, query, items):
    if measure == "bm25":
        return bm25(query, items)
    if measure == "euclidean":
        return [-((item - query) ** 2).sum() for item in items]
    lengths = [np.linalg.norm(item) * np.linalg.norm(query) if measure == "cosine" else 1 for item in items]
    return [(item @ query / length if length else 0) - 1 for item, length in zip(items, lengths, strict=True)]


def sieve(wanted, metadata):
    return bytes(json.loads(each) == int(wanted) for each in metadata)


class Trial:
    def __init__(self, seed, measure):
        self.random, self.measure = random.Random(seed), measure
        self.numbers = np.random.default_rng(seed)
        self.dimensions = self.random.choice([1, 3, 33, 70])
        self.scale, self.offset = self.random.choice([(1, 0), (1e6, 0), (1e-3, 0), (1, 50)])
        self.revises = seed % 2 == 0
        self.data = self.history(40, True, lambda: (self.item(12), pw.Json(self.random.randrange(3))))
        self.queries = self.history(6, seed % 4 < 2, self.query)

    def item(self, most_words):
        if self.random.random() < 0.05:
            return None
        if self.measure == "bm25":
            return " ".join(self.random.choices(WORDS, k=self.random.randrange(most_words)))
        vector = self.numbers.normal(self.offset, self.scale, self.dimensions) * (self.random.random() > 0.05)
        return vector.astype(self.random.choice([np.float32, float])).astype(float)

    def query(self):
        return self.item(4), self.random.choice([0, 1, 3, 3, 8, 10**12]), self.random.choice([None, None, "0", "7"])

    def history(self, size, is_edited, draw):
        """The rows by key after each commit. Some commits change one row, and some none."""
        states, rows = [], {}
        for _ in range(COMMITS):
            rows = dict(rows)
            for key in self.random.sample(range(3 * size), self.random.choice([0, 1, 1, size])):
                if key not in rows or (is_edited and self.random.random() < 0.5):
                    rows[key] = draw()
                elif is_edited:
                    del rows[key]
            states.append(rows)
        return states

    def table(self, states, **types):
        changes = []
        for step, (old, new) in enumerate(zip([{}, *states], states, strict=False), 1):
            for diff, own, other in (-1, old, new), (1, new, old):
                changes += [(key, *row, 2 * step, diff) for key, row in own.items() if other.get(key) is not row]
        columns = {name: pw.column_definition(dtype=hint) for name, hint in types.items()}
        schema = pw.schema_builder({"key": pw.column_definition(dtype=int, primary_key=True)} | columns)
        return pw.debug.table_from_rows(schema, changes, is_stream=True)

    def answers(self):
        """Gives (key, keys found, their scores) with times and diffs, on the first rank."""
        hint = (str if self.measure == "bm25" else np.ndarray) | None
        data = self.table(self.data, item=hint, group=pw.Json)
        asked = self.table(self.queries, query=hint, count=int, only=str | None)
        options = {"measure": self.measure, "revises": self.revises, "dimensions": self.dimensions, "sieve": sieve}
        found = search(data, data.item, data.group, asked, asked.query, asked["count"], asked.only, **options)
        changes = follow(asked.select(asked.key, found=found.key, scores=found[SCORES]))
        execute(G.sinks, tuning=Tuning(2, self.random.choice([0, 3]), self.random.choice([0, 31])), team=join())
        G.clear()
        return changes

    def check_answer(self, rows, asked, keys, scores):
        query, count, only = asked
        rows = {key: row for key, row in rows.items() if row[0] is not None and query is not None}
        every = dict(zip(rows, scores_of(self.measure, query, [item for item, _ in rows.values()]), strict=True))
        passing = {
            key: score for key, score in every.items() if score is not None and only in (None, str(rows[key][1].value))
        }
        assert len(set(keys)) == len(keys)
        assert scores == pytest.approx([passing[key] for key in keys], rel=1e-10, abs=1e-12)
        assert scores == pytest.approx(sorted(passing.values(), reverse=True)[:count], rel=1e-10, abs=1e-12)

    def check(self, changes):
        shown, met = Counter(), {}
        for step, (rows, queries) in enumerate(zip(self.data, self.queries, strict=True), 1):
            for row, time, diff in changes:
                shown[row] += diff * (time == 2 * step)
            assert set(shown.values()) <= {0, 1}
            assert sorted(key for key, _, _ in +shown) == sorted(queries)
            for key, keys, scores in +shown:
                if self.revises or met.get(key, [None])[0] is not queries[key]:
                    met[key] = queries[key], rows
                self.check_answer(met[key][1], queries[key], keys, scores)
