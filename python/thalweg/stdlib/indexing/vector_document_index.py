"""Indexes of vectors, with default options."""

from __future__ import annotations

import thalweg as pw
from thalweg.stdlib.indexing.data_index import DataIndex
from thalweg.stdlib.indexing.nearest_neighbors import BruteForceKnnFactory, LshKnnFactory, UsearchKnnFactory


def default_brute_force_knn_document_index(
    data_column: pw.ColumnReference,
    data_table: pw.Table,
    dimensions: int,
    *,
    embedder: pw.UDF | None = None,
    metadata_column: pw.ColumnExpression | None = None,
) -> DataIndex:
    """What `BruteForceKnnFactory` builds."""
    return BruteForceKnnFactory(dimensions=dimensions, embedder=embedder).build_index(
        data_column, data_table, metadata_column
    )


def default_usearch_knn_document_index(
    data_column: pw.ColumnReference,
    data_table: pw.Table,
    dimensions: int,
    *,
    embedder: pw.UDF | None = None,
    metadata_column: pw.ColumnExpression | None = None,
) -> DataIndex:
    """What `UsearchKnnFactory` builds."""
    return UsearchKnnFactory(dimensions=dimensions, embedder=embedder).build_index(
        data_column, data_table, metadata_column
    )


def default_lsh_knn_document_index(
    data_column: pw.ColumnReference,
    data_table: pw.Table,
    *,
    dimensions: int,
    embedder: pw.UDF | None = None,
    metadata_column: pw.ColumnExpression | None = None,
) -> DataIndex:
    """What `LshKnnFactory` builds."""
    return LshKnnFactory(dimensions=dimensions, embedder=embedder).build_index(data_column, data_table, metadata_column)


default_vector_document_index = VectorDocumentIndex = default_lsh_knn_document_index
