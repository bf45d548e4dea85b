"""`DocumentStore`: documents that are parsed, split and indexed as they change."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import thalweg as pw
from thalweg._caller import no_such_column
from thalweg._optional import import_extra
from thalweg._table.joinable import check_tables
from thalweg._tracebacks import hide_frames_of
from thalweg.stdlib.indexing import AbstractRetrieverFactory, DataIndex
from thalweg.stdlib.indexing.colnames import _SCORE
from thalweg.xpacks.llm import _filters, _replies, _stages
from thalweg.xpacks.llm._absent import absent, refuse
from thalweg.xpacks.llm._clients import DocumentStoreClient
from thalweg.xpacks.llm._typing import Parts
from thalweg.xpacks.llm.parsers import Utf8Parser
from thalweg.xpacks.llm.splitters import NullSplitter

__all__ = ["DocumentStore", "DocumentStoreClient", "IndexingStatus"]

_FILTER = "A JMESPath condition on the metadata, such as owner == `ada`"
_PATTERN = "A glob for the path, such as **/*.pdf"


class IndexingStatus(str, enum.Enum):
    """Whether a file has a chunk in the index, or has only been read."""

    INDEXED = "INDEXED"
    INGESTED = "INGESTED"


class DocumentStore:
    """Keeps documents searchable. An edited one replaces its chunks, and one that a stage fails on is skipped.

    `input_docs`, `parsed_docs`, `post_processed_docs` and `chunked_docs` are the tables between the stages, with the
    columns `text` and `metadata`.

    Args:
        docs: A table, or several, with a column `data` and perhaps `_metadata`.
        retriever_factory: Makes the index; see `pw.indexing`.
        parser: Gives a list of (text, metadata) for a document's data. By default that is read as UTF-8.
        splitter: Gives such a list for a text. By default a text is one chunk.
        doc_post_processors: Between those two, each takes a text and its metadata, and returns the pair.
    """

    class StatisticsQuerySchema(pw.Schema):
        """A request for `statistics_query`, which has no fields."""

    class FilterSchema(pw.Schema):
        """The fields that choose among documents."""

        metadata_filter: str | None = pw.column_definition(default_value=None, description=_FILTER)
        filepath_globpattern: str | None = pw.column_definition(default_value=None, description=_PATTERN)
        __check_request__ = _filters.check_request

    class InputsQuerySchema(FilterSchema):
        """A request for `inputs_query`."""

        return_status: bool = pw.column_definition(default_value=False, description="Whether to add _indexing_status")

    class InputsResultSchema(pw.Schema):
        """What `inputs_query` gives."""

        result: list[pw.Json]

    class RetrieveQuerySchema(pw.Schema):
        """A request for `retrieve_query`."""

        query: str = pw.column_definition(description="What to search for")
        k: int = pw.column_definition(description="The most chunks to return", example=3)
        metadata_filter: str | None = pw.column_definition(default_value=None, description=_FILTER)
        filepath_globpattern: str | None = pw.column_definition(default_value=None, description=_PATTERN)
        __check_request__ = _filters.check_request

    class QueryResultSchema(pw.Schema):
        """What `retrieve_query` and `statistics_query` give."""

        result: pw.Json

    def __init__(
        self,
        docs: pw.Table | Iterable[pw.Table],
        retriever_factory: AbstractRetrieverFactory,
        parser: Callable[..., Any] | None = None,
        splitter: Callable[..., Any] | None = None,
        doc_post_processors: Iterable[Callable[..., Any]] | None = None,
    ) -> None:
        if not hasattr(retriever_factory, "build_index") or isinstance(retriever_factory, type):
            raise TypeError(f"expected a factory, such as pw.indexing.TantivyBM25Factory(), got {retriever_factory!r}")
        self.docs = docs if isinstance(docs, pw.Table) else list(docs)
        self.retriever_factory = retriever_factory
        self.parser = Utf8Parser() if parser is None else parser
        self.splitter = NullSplitter() if splitter is None else splitter
        self.doc_post_processors = [each for each in doc_post_processors or () if each is not None]
        self.build_pipeline()

    @classmethod
    def from_langchain_components(
        cls,
        docs: pw.Table | Iterable[pw.Table],
        retriever_factory: AbstractRetrieverFactory,
        parser: Callable[..., Any] | None = None,
        splitter: Any = None,
        **kwargs: Any,
    ) -> DocumentStore:
        """A store whose splitter is one of LangChain's document transformers."""
        return cls(docs, retriever_factory, parser, langchain_splitter(splitter), **kwargs)

    @classmethod
    def from_llamaindex_components(cls, *args: object, **kwargs: object) -> NoReturn:
        """Raises, since there is no such adapter yet."""
        refuse("adapter for LlamaIndex", "Give the store a function that calls its transformations, as the splitter")

    def build_pipeline(self) -> None:
        """Declare the stages and the index. The constructor calls this."""
        self._files = _as_one([self.docs] if isinstance(self.docs, pw.Table) else self.docs)
        self.input_docs = self._files.select(pw.this.text, metadata=_with_id(pw.this.metadata, pw.this.id))
        self.parsed_docs = self.apply_processor(self.input_docs, self.parser)
        self.post_processed_docs = functools.reduce(
            self.apply_doc_post_processor, self.doc_post_processors, self.parsed_docs
        )
        self.chunked_docs = chunks = self.apply_processor(self.post_processed_docs, self.splitter)
        self._retriever = self.retriever_factory.build_index(chunks.text, chunks, metadata_column=chunks.metadata)
        self.stats = self.parsed_docs.reduce(
            count=pw.reducers.count(), last_modified=_latest("modified_at"), last_indexed=_latest("seen_at")
        )

    def apply_processor(self, table: pw.Table, processor: Callable[..., Any]) -> pw.Table:
        """A row of `text` and `metadata` for each part that a parser or a splitter makes of each such row."""
        return _stages.split(table, processor)

    def apply_doc_post_processor(self, table: pw.Table, processor: Callable[..., Any]) -> pw.Table:
        """The rows of `text` and `metadata`, as the processor changes them."""
        return _stages.rewrite(table, processor)

    @property
    def index(self) -> DataIndex:
        """The index of `chunked_docs`."""
        return self._retriever

    @staticmethod
    def merge_filters(queries: pw.Table) -> pw.Table:
        """The requests, with `metadata_filter` and `filepath_globpattern` made into one filter that an index takes."""
        filter, pattern = queries.metadata_filter, queries.filepath_globpattern
        merged = pw.if_else(filter.is_none() & pattern.is_none(), None, _merged_filter(filter, pattern))
        return queries.with_columns(metadata_filter=merged).without("filepath_globpattern")

    def retrieve_query(self, retrieval_queries: pw.Table) -> pw.Table:
        """For each request a `result`: the `k` best chunks as they stand then, with `text`, `metadata` and `dist`."""
        queries = self.merge_filters(retrieval_queries)
        found = self.index.query_as_of_now(
            queries.query, number_of_matches=queries.k, metadata_filter=queries.metadata_filter
        )
        return found.select(result=_replies.hits(pw.right.text, pw.right.metadata, pw.right[_SCORE]))

    def statistics_query(self, info_queries: pw.Table) -> pw.Table:
        """For each request a `result`, with the count of parsed parts and the latest times in their metadata."""
        result = _replies.statistics(pw.right.count, pw.right.last_modified, pw.right.last_indexed)
        return (
            info_queries.join_left(self.stats, id=info_queries.id).select(result=result).with_universe_of(info_queries)
        )

    def inputs_query(self, input_queries: pw.Table) -> pw.Table:
        """For each request a `result`: the metadata of the files that pass its filters."""
        queries = self.merge_filters(input_queries)
        # One list for all requests would be made anew, from every file, whenever one of them changed.
        pairs = queries.join_left(self._listed_files()).select(request=pw.left.id, file=pw.right.file)
        lists = pairs.groupby(pairs.request, id=pairs.request).reduce(
            files=pw.reducers.tuple(pairs.file, skip_nones=True)
        )
        files = lists.with_universe_of(queries).files
        return queries.select(result=_replies.listing(files, queries.metadata_filter, queries.return_status))

    def _listed_files(self) -> pw.Table:
        """A group and not a join, which would hold back the files' rows until their chunks had come."""
        owners = self.chunked_docs.select(key=pw.fill_error(pw.this.metadata[_stages.FILE_ID].as_str(), None))
        owners = owners.groupby(owners.key).reduce(owners.key, metadata=None)
        rows = self._files.select(pw.this.metadata, key=pw.this.id.to_string()).concat_reindex(owners)
        files = rows.groupby(rows.key).reduce(
            own=pw.reducers.tuple(rows.metadata, skip_nones=True), count=pw.reducers.count()
        )
        status = pw.if_else(files.count > 1, IndexingStatus.INDEXED.value, IndexingStatus.INGESTED.value)
        return files.select(file=pw.require((files.own.get(0), status), files.own.get(0)))

    def register_mcp(self, server: object) -> NoReturn:
        """Raises, since there is no MCP server yet."""
        refuse("MCP server", "See pw.xpacks.llm.servers for REST servers")


def langchain_splitter(transformer: Any) -> Callable[[str], Parts] | None:
    if transformer is None:
        return None
    document = import_extra("langchain_core.documents", "documents").Document
    return lambda text: [
        (part.page_content, part.metadata) for part in transformer.transform_documents([document(text)])
    ]


def _as_one(tables: list[pw.Table]) -> pw.Table:
    check_tables(tables)
    if not tables:
        raise ValueError("a store needs at least one table of documents")
    files = []
    for table in tables:
        if "data" not in table.column_names():
            raise ValueError(f"for the documents, {no_such_column('data', table.column_names())}")
        metadata = table["_metadata"] if "_metadata" in table.column_names() else None
        files.append(table.select(text=table.data, metadata=_as_object(metadata)))
    if len({file.typehints()["text"] for file in files}) > 1:
        files = [file.cast_to_types(text=Any) for file in files]
    return files[0].concat_reindex(*files[1:]) if files[1:] else files[0]


@pw.udf(deterministic=True)
def _as_object(metadata: Any) -> pw.Json:
    value = pw.Json(metadata).value
    return pw.Json(value if isinstance(value, dict) else {})


@pw.udf(deterministic=True)
def _with_id(metadata: pw.Json, id: pw.Pointer) -> pw.Json:
    return pw.Json(metadata.value | {_stages.FILE_ID: str(id)})


@pw.udf(deterministic=True)
def _merged_filter(metadata_filter: str | None, path_pattern: str | None) -> str | None:
    return _filters.merged(metadata_filter, path_pattern)


def _latest(key: str) -> pw.ColumnExpression:
    """In whole seconds. It is None if no part has a number there."""
    return pw.reducers.max(pw.fill_error(pw.cast(int | None, pw.this.metadata[key].as_float()), None))


hide_frames_of(DocumentStore)
__getattr__ = absent("SlidesDocumentStore", "There is DocumentStore")
