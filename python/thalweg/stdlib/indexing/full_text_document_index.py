"""An index of words, with default options."""

from __future__ import annotations

import thalweg as pw
from thalweg.stdlib.indexing.bm25 import TantivyBM25Factory
from thalweg.stdlib.indexing.data_index import DataIndex


def default_full_text_document_index(
    data_column: pw.ColumnReference, data_table: pw.Table, *, metadata_column: pw.ColumnExpression | None = None
) -> DataIndex:
    """What `TantivyBM25Factory` builds."""
    return TantivyBM25Factory().build_index(data_column, data_table, metadata_column)
