"""Searching a table by vectors or by words, while it changes. See `DataIndex`."""

from thalweg.stdlib.indexing.bm25 import TantivyBM25, TantivyBM25Factory
from thalweg.stdlib.indexing.data_index import DataIndex, InnerIndex
from thalweg.stdlib.indexing.full_text_document_index import default_full_text_document_index
from thalweg.stdlib.indexing.hybrid_index import HybridIndex, HybridIndexFactory
from thalweg.stdlib.indexing.nearest_neighbors import (
    BruteForceKnn,
    BruteForceKnnFactory,
    BruteForceKnnMetricKind,
    DefaultKnnFactory,
    LshKnn,
    LshKnnFactory,
    USearchKnn,
    UsearchKnnFactory,
    USearchMetricKind,
)
from thalweg.stdlib.indexing.retrievers import AbstractRetrieverFactory
from thalweg.stdlib.indexing.vector_document_index import (
    default_brute_force_knn_document_index,
    default_lsh_knn_document_index,
    default_usearch_knn_document_index,
    default_vector_document_index,
)

__all__ = [
    "AbstractRetrieverFactory",
    "BruteForceKnn",
    "BruteForceKnnFactory",
    "BruteForceKnnMetricKind",
    "DataIndex",
    "DefaultKnnFactory",
    "HybridIndex",
    "HybridIndexFactory",
    "InnerIndex",
    "LshKnn",
    "LshKnnFactory",
    "TantivyBM25",
    "TantivyBM25Factory",
    "USearchKnn",
    "USearchMetricKind",
    "UsearchKnnFactory",
    "default_brute_force_knn_document_index",
    "default_full_text_document_index",
    "default_lsh_knn_document_index",
    "default_usearch_knn_document_index",
    "default_vector_document_index",
]
