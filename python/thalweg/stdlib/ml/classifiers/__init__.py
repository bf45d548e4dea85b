"""Classifying vectors by the labels of their nearest neighbours."""

from thalweg.stdlib.indexing.nearest_neighbors import DistanceTypes
from thalweg.stdlib.ml.classifiers._knn_lsh import (
    knn_lsh_classifier_train,
    knn_lsh_classify,
    knn_lsh_euclidean_classifier_train,
    knn_lsh_generic_classifier_train,
)

knn_lsh_train = knn_lsh_classifier_train

__all__ = [
    "DistanceTypes",
    "knn_lsh_classifier_train",
    "knn_lsh_classify",
    "knn_lsh_euclidean_classifier_train",
    "knn_lsh_generic_classifier_train",
    "knn_lsh_train",
]
