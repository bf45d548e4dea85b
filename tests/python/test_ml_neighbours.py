"""`KNNIndex`, and the classifiers of `pw.ml`."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import thalweg as pw
from helpers import computed, rows, table_of
from thalweg.stdlib.ml import classifiers
from thalweg.stdlib.ml.classifiers._lsh import generate_cosine_lsh_bucketer, generate_euclidean_lsh_bucketer, lsh
from thalweg.stdlib.ml.index import KNNIndex


def line(*places, **columns):
    return table_of(data=(np.ndarray, [np.array([place, 1.0]) for place in places]), **columns)


def known():
    metadata = [pw.Json({"n": n}) for n in range(5)]
    return line(0, 2, 3, 10, 11, label=(str, "abbcd"), metadata=(pw.Json, metadata))


def generic_model(data):
    def buckets(vector):
        return [0, vector[0] // 5]

    return classifiers.knn_lsh_generic_classifier_train(data, buckets, lambda rows, at: ((rows - at) ** 2).sum(1), 2)


every_model = pytest.mark.parametrize(
    "train",
    [
        lambda data: classifiers.knn_lsh_train(data, 5, d=2, M=3, A=1),
        lambda data: classifiers.knn_lsh_euclidean_classifier_train(data, 2, 3, 5, 1),
        generic_model,
    ],
)


@pytest.mark.parametrize("method", ["get_nearest_items", "get_nearest_items_asof_now"])
def test_knn_index(method):
    data, queries = known(), line(2, 50, k=(int, [2, 0]))
    find = getattr(KNNIndex(pw.unwrap(data.data), data[["label"]], 2, metadata=data.metadata), method)
    assert rows(find(queries.data, queries.k, with_distances=True)) == [(("b", "b"), (0, 1)), ((), ())]
    flat = find(queries.data, queries.k, False, True, "n != `1`")
    assert rows(flat.select(flat.label, flat.dist, queries.ix(flat.query_id).k)) == [
        ("a", 4, 2),
        ("b", 1, 2),
        (None, None, 0),
    ]


@every_model
def test_the_commonest_label_wins_and_then_the_nearest(train):
    data, queries = known(), line(0, 10.4, 10.6)
    for k, labels in (3, "bcd"), (2, "acd"), (0, [None] * 3):
        predicted = classifiers.knn_lsh_classify(train(data), data, queries, k)
        assert computed(queries, predicted.predicted_label) == list(labels)


@every_model
def test_a_model_takes_counts_and_filters_from_columns(train):
    data, queries = known(), line(0, 0, k=(int, [1, 2]), metadata_filter=(str | None, [None, "n > `1`"]))
    pairs = train(data)(queries, with_distances=True).flatten(pw.this.knns_ids_with_dists)
    pair = pairs.knns_ids_with_dists
    found = pairs.select(queries.ix(pairs.query_id).k, data.ix(pair[0]).label, distance=pair[1])
    assert rows(found) == [(1, "a", 0), (2, "b", 9), (2, "c", 100)]


def test_a_generic_model_sees_only_rows_in_a_shared_bucket():
    data, queries = known(), line(9, 4)
    model = classifiers.knn_lsh_generic_classifier_train(
        data, lambda vector: [vector[0] // 5], lambda rows, at: abs(rows - at).sum(1), 1
    )
    assert computed(queries, classifiers.knn_lsh_classify(model, data, queries, 9).predicted_label) == [None, "b"]


def test_bucketers_collide_as_theory_has_it():
    here, there = np.eye(100)[:2]
    by_angle, by_distance = generate_cosine_lsh_bucketer(100, 2, 4000), generate_euclidean_lsh_bucketer(100, 1, 4000)
    assert (by_angle(here) == by_angle(there)).mean() == pytest.approx(1 / 4, abs=0.02)
    # A unit step's mean length along a random line is the root of 2 / (100 pi).
    assert (by_distance(0 * here) == by_distance(here)).mean() == pytest.approx(1 - 0.08, abs=0.02)

    buckets = lsh(line(1), lambda vector: [7, vector[0]], origin_id="row", include_data=False)
    assert buckets.column_names() == {"row", "bucketing", "band"}
    assert rows(buckets.without("row")) == [(0, 7), (1, 1)]


def test_mnist_is_split_and_scaled(monkeypatch):
    digits = np.arange(70_000).reshape(-1, 1), np.arange(70_000).astype(str).astype(object)
    monkeypatch.setitem(sys.modules, "sklearn.datasets", SimpleNamespace(fetch_openml=lambda *_, **__: digits))
    images, labels, test_images, test_labels = pw.ml.datasets.classification.load_mnist_sample(7)
    assert rows(images.select(labels.label, pixel=images.data[0])) == [(str(n), n / 255) for n in range(6)]
    assert rows(test_images.select(test_labels.label, pixel=test_images.data[0])) == [("60000", 60000 / 255)]
