"""Question answerers, which search a store and have a language model answer from what they find."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import thalweg as pw
from thalweg._caller import check_positive, warn
from thalweg._tracebacks import hide_frames_of
from thalweg.stdlib.indexing import DataIndex
from thalweg.udfs import AsyncRetryStrategy, CacheStrategy
from thalweg.xpacks.llm import _filters, prompts
from thalweg.xpacks.llm._absent import absent, refuse
from thalweg.xpacks.llm._answering import Rounds, reply, reranked, settled
from thalweg.xpacks.llm._asking import ask, in_background, prompt_function
from thalweg.xpacks.llm._clients import RAGClient, send_post_request
from thalweg.xpacks.llm._contexts import (
    SIMPLE,
    BaseContextProcessor,
    ContextProcessor,
    SimpleContextProcessor,
    context_function,
)
from thalweg.xpacks.llm._models import as_udf
from thalweg.xpacks.llm.document_store import DocumentStore
from thalweg.xpacks.llm.llms import BaseChat
from thalweg.xpacks.llm.servers import QASummaryRestServer, ServerThread

__all__ = [
    "AdaptiveRAGQuestionAnswerer",
    "BaseContextProcessor",
    "BaseQuestionAnswerer",
    "BaseRAGQuestionAnswerer",
    "RAGClient",
    "SimpleContextProcessor",
    "SummaryQuestionAnswerer",
    "answer_with_geometric_rag_strategy",
    "answer_with_geometric_rag_strategy_from_index",
    "send_post_request",
]

_Template = str | Callable[..., Any] | prompts.BasePromptTemplate


class BaseQuestionAnswerer(abc.ABC):
    """What a `QARestServer` serves. Each method maps a table of requests to one with a column `result`."""

    AnswerQuerySchema: type = pw.Schema
    RetrieveQuerySchema: type = pw.Schema
    StatisticsQuerySchema: type = pw.Schema
    InputsQuerySchema: type = pw.Schema

    @abc.abstractmethod
    def answer_query(self, pw_ai_queries: pw.Table) -> pw.Table:
        """Answers to questions."""

    @abc.abstractmethod
    def retrieve(self, retrieve_queries: pw.Table) -> pw.Table:
        """The chunks that match queries."""

    @abc.abstractmethod
    def statistics(self, statistics_queries: pw.Table) -> pw.Table:
        """Figures about the documents."""

    @abc.abstractmethod
    def list_documents(self, list_documents_queries: pw.Table) -> pw.Table:
        """The metadata of the documents."""

    def register_mcp(self, server: object) -> NoReturn:
        """Raises, since there is no MCP server yet."""
        refuse("MCP server", "See pw.xpacks.llm.servers for REST servers")

    def _serve_together(self, questions: pw.Table, searches: pw.Table) -> tuple[pw.Table, pw.Table]:
        return self.answer_query(questions), self.retrieve(searches)


class SummaryQuestionAnswerer(BaseQuestionAnswerer):
    """What a `QASummaryRestServer` serves."""

    SummarizeQuerySchema: type = pw.Schema

    @abc.abstractmethod
    def summarize_query(self, summarize_queries: pw.Table) -> pw.Table:
        """Summaries of lists of texts."""

    def _serve_summaries(self, requests: pw.Table) -> pw.Table:
        return self.summarize_query(requests)


class BaseRAGQuestionAnswerer(SummaryQuestionAnswerer):
    """Asks a chat once for each question, with the chunks that best match it.

    Args:
        llm: The chat.
        indexer: The store.
        default_llm_name: The model for a request that names none. By default it is the chat's own.
        prompt_template: A str with `{context}` and `{query}`, or a function of those.
        context_processor: Makes the context from a list of dicts of `text` and `metadata`.
        summarize_template: Makes the prompt for a list of texts.
        search_topk: How many chunks to find.
        reranker: Scores a chunk's text for a question; see `pw.xpacks.llm.rerankers`.
        rerank_topk: How many of the chunks to keep by that score.
    """

    def __init__(
        self,
        llm: pw.UDF,
        indexer: DocumentStore,
        *,
        default_llm_name: str | None = None,
        prompt_template: _Template = prompts.prompt_qa,
        context_processor: ContextProcessor = SIMPLE,
        summarize_template: Callable[..., Any] = prompts.prompt_summarize,
        search_topk: int = 6,
        reranker: Callable[..., Any] | None = None,
        rerank_topk: int | None = None,
    ) -> None:
        check_positive(search_topk=search_topk, rerank_topk=rerank_topk)
        if rerank_topk is not None and reranker is None:
            raise ValueError("rerank_topk needs a reranker")
        self.llm, self.indexer = as_udf(llm), indexer
        self.prompt_udf = prompt_function(prompt_template)
        self.docs_to_context_transformer = context_function(context_processor)
        self.summarize_template = as_udf(summarize_template)
        self.search_topk, self.reranker, self.rerank_topk = search_topk, reranker, rerank_topk
        self.server: QASummaryRestServer | None = None
        self._pending_endpoints: list[Callable[[QASummaryRestServer], object]] = []
        self.AnswerQuerySchema, self.SummarizeQuerySchema = _request_schemas(self.llm, default_llm_name)
        self.RetrieveQuerySchema = indexer.RetrieveQuerySchema
        self.StatisticsQuerySchema = indexer.StatisticsQuerySchema
        self.InputsQuerySchema = indexer.InputsQuerySchema

    def answer_query(self, pw_ai_queries: pw.Table) -> pw.Table:
        """For each request a `result`, with the `response` and, if they are asked for, the `context_docs`."""
        found = self.indexer.retrieve_query(self._searches_for(pw_ai_queries))
        return self._answer(pw_ai_queries.with_columns(docs=found.result), self.llm)

    def pw_ai_query(self, pw_ai_queries: pw.Table) -> pw.Table:
        """The deprecated name of `answer_query`."""
        warn("pw_ai_query is deprecated: call answer_query", DeprecationWarning)
        return self.answer_query(pw_ai_queries)

    def summarize_query(self, summarize_queries: pw.Table) -> pw.Table:
        """For each request a `result`: the chat's summary of its `text_list`."""
        return self._summarize(summarize_queries, self.llm)

    def retrieve(self, retrieve_queries: pw.Table) -> pw.Table:
        """The store's `retrieve_query`."""
        return self.indexer.retrieve_query(retrieve_queries)

    def statistics(self, statistics_queries: pw.Table) -> pw.Table:
        """The store's `statistics_query`."""
        return self.indexer.statistics_query(statistics_queries)

    def list_documents(self, list_documents_queries: pw.Table) -> pw.Table:
        """The store's `inputs_query`."""
        return self.indexer.inputs_query(list_documents_queries)

    def build_server(self, host: str, port: int, **rest_kwargs: Any) -> None:
        """Make a `QASummaryRestServer`, as `self.server`."""
        self.server = QASummaryRestServer(host, port, self, **rest_kwargs)
        while self._pending_endpoints:
            self._pending_endpoints.pop(0)(self.server)

    def serve_callable(
        self,
        route: str,
        schema: type | None = None,
        retry_strategy: AsyncRetryStrategy | None = None,
        cache_strategy: CacheStrategy | None = None,
        **additional_endpoint_kwargs: Any,
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """A decorator that gives a function a route of the server, even before that is built."""

        def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
            def add_to(server: QASummaryRestServer) -> None:
                server.serve_callable(
                    route, schema, function, retry_strategy, cache_strategy, **additional_endpoint_kwargs
                )

            add_to(self.server) if self.server else self._pending_endpoints.append(add_to)
            return function

        return decorate

    def run_server(self, *args: Any, **kwargs: Any) -> ServerThread | None:
        """The `run` of the server that `build_server` made."""
        if self.server is None:
            raise ValueError("there is no server yet: call build_server(host, port) first")
        return self.server.run(*args, **kwargs)

    def _searches_for(self, questions: pw.Table) -> pw.Table:
        return questions.select(
            query=questions.prompt, k=self.search_topk, metadata_filter=questions.filters, filepath_globpattern=None
        )

    def _answer(self, rows: pw.Table, llm: pw.UDF) -> pw.Table:
        if self.reranker is not None:
            rows = reranked(rows, self.reranker, self.rerank_topk)
        rows = rows.with_columns(context=self.docs_to_context_transformer(rows.docs))
        rows = rows.with_columns(rag_prompt=self.prompt_udf(context=rows.context, query=rows.prompt))
        rows = settled(rows.with_columns(response=ask(llm, rows.rag_prompt, rows.model)))
        return rows.with_columns(result=reply(rows.response, rows.docs, rows.return_context_docs))

    def _summarize(self, requests: pw.Table, llm: pw.UDF) -> pw.Table:
        return settled(requests.select(result=ask(llm, self.summarize_template(requests.text_list), requests.model)))

    def _is_inherited(self, *methods: str) -> bool:
        return all(getattr(self, name).__module__ == __name__ for name in methods)

    def _serve_together(self, questions: pw.Table, searches: pw.Table) -> tuple[pw.Table, pw.Table]:
        """Each search has an index of its own, so both routes share one. Nor does a slow chat hold up the rest."""
        own = self._searches_for(questions)
        if not self._is_inherited("answer_query", "retrieve") or {*own.keys()} != {*searches.keys()}:
            return super()._serve_together(questions, searches)
        pw.universes.promise_are_pairwise_disjoint(own, searches)
        found = self.retrieve(searches.concat(own))
        pw.universes.promise_is_subset_of(questions, found)
        pw.universes.promise_is_subset_of(searches, found)
        rows = questions.with_columns(docs=found.restrict(questions).result)
        return self._answer(rows, in_background(self.llm)), found.restrict(searches)

    def _serve_summaries(self, requests: pw.Table) -> pw.Table:
        if not self._is_inherited("summarize_query"):
            return super()._serve_summaries(requests)
        return self._summarize(requests, in_background(self.llm))


class AdaptiveRAGQuestionAnswerer(BaseRAGQuestionAnswerer):
    """Asks with a few chunks, and again with more only while the chat has no answer. That saves tokens.

    Args:
        no_answer_string: The chat's reply when the chunks hold no answer.
        n_starting_documents: How many chunks the first round has.
        factor: What each further round multiplies that by.
        max_iterations: The most rounds.

    For the other arguments, see `BaseRAGQuestionAnswerer`.
    """

    def __init__(
        self,
        llm: pw.UDF,
        indexer: DocumentStore,
        *,
        default_llm_name: str | None = None,
        prompt_template: _Template = prompts.prompt_qa_geometric_rag,
        no_answer_string: str = prompts.NO_ANSWER,
        context_processor: ContextProcessor = SIMPLE,
        summarize_template: Callable[..., Any] = prompts.prompt_summarize,
        n_starting_documents: int = 2,
        factor: int = 2,
        max_iterations: int = 4,
    ) -> None:
        super().__init__(
            llm,
            indexer,
            default_llm_name=default_llm_name,
            prompt_template=prompt_template,
            context_processor=context_processor,
            summarize_template=summarize_template,
        )
        functions = self.prompt_udf, self.docs_to_context_transformer
        self._rounds = Rounds(*functions, no_answer_string, n_starting_documents, factor, max_iterations)
        self.search_topk = self._rounds.counts[-1]

    def _answer(self, rows: pw.Table, llm: pw.UDF) -> pw.Table:
        return self._rounds.answer(rows, llm)


def answer_with_geometric_rag_strategy(
    questions: pw.ColumnReference,
    documents: pw.ColumnReference,
    llm_chat_model: pw.UDF,
    *,
    prompt_template: _Template = prompts.prompt_qa_geometric_rag,
    no_answer_string: str = prompts.NO_ANSWER,
    context_processor: ContextProcessor = SIMPLE,
    n_starting_documents: int = 2,
    factor: int = 2,
    max_iterations: int = 4,
    return_context_docs: bool | pw.ColumnExpression = False,
) -> pw.ColumnReference:
    """The column of what an `AdaptiveRAGQuestionAnswerer` replies, given for each question a list, best first."""
    functions = prompt_function(prompt_template), context_function(context_processor)
    rounds = Rounds(*functions, no_answer_string, n_starting_documents, factor, max_iterations)
    return rounds.answer_column(questions, documents, llm_chat_model, return_context_docs)


def answer_with_geometric_rag_strategy_from_index(
    questions: pw.ColumnReference,
    index: DataIndex,
    documents_column: str | pw.ColumnReference,
    llm_chat_model: pw.UDF,
    *,
    prompt_template: _Template = prompts.prompt_qa_geometric_rag,
    no_answer_string: str = prompts.NO_ANSWER,
    context_processor: ContextProcessor = SIMPLE,
    n_starting_documents: int = 2,
    factor: int = 2,
    max_iterations: int = 4,
    return_context_docs: bool | pw.ColumnExpression = False,
    metadata_filter: pw.ColumnExpression | None = None,
) -> pw.ColumnReference:
    """Like `answer_with_geometric_rag_strategy`, with one column of the rows that `index` finds as the documents."""
    functions = prompt_function(prompt_template), context_function(context_processor)
    rounds = Rounds(*functions, no_answer_string, n_starting_documents, factor, max_iterations)
    name = documents_column if isinstance(documents_column, str) else documents_column.name
    found = index.query_as_of_now(questions, number_of_matches=rounds.counts[-1], metadata_filter=metadata_filter)
    return rounds.answer_column(questions, found.select(docs=pw.right[name]).docs, llm_chat_model, return_context_docs)


def _request_schemas(llm: pw.UDF, default_model: str | None) -> tuple[type, type]:
    def check(request: Mapping[str, Any]) -> None:
        _filters.merged(request.get("filters"), None)
        if isinstance(llm, BaseChat) and request.get("model") not in (None, default_model):
            llm._check_requested_model(request["model"])

    class AnswerQuerySchema(pw.Schema):
        prompt: str = pw.column_definition(description="The question")
        filters: str | None = pw.column_definition(default_value=None, description="A condition on the metadata")
        model: str | None = pw.column_definition(default_value=default_model)
        return_context_docs: bool = pw.column_definition(default_value=False)
        __check_request__ = check

    class SummarizeQuerySchema(pw.Schema):
        text_list: list[str]
        model: str | None = pw.column_definition(default_value=default_model)
        __check_request__ = check

    return AnswerQuerySchema, SummarizeQuerySchema


hide_frames_of(BaseRAGQuestionAnswerer)
__getattr__ = absent("DeckRetriever", "There are BaseRAGQuestionAnswerer and AdaptiveRAGQuestionAnswerer")
