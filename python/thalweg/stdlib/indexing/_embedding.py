"""Turns the texts of an index, and of its queries, into vectors."""

from __future__ import annotations

import thalweg as pw


def embed_queries(embedder: pw.UDF, texts: pw.ColumnReference) -> pw.ColumnReference:
    may_be_none = texts.table._find(texts).dtype.holds_none
    vector = pw.require(embedder(texts), texts) if may_be_none else embedder(texts)
    return texts.table.select(vector=vector).vector  # type: ignore[no-any-return]


embed_data = embed_queries
