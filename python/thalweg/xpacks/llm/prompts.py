"""Prompts, as functions on columns, and templates for making others."""

from __future__ import annotations

import abc
import functools
import inspect
import json
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from thalweg._json import Json
from thalweg.udfs import UDF, udf
from thalweg.xpacks.llm._models import plain

__all__ = [
    "BasePromptTemplate",
    "FunctionPromptTemplate",
    "RAGFunctionPromptTemplate",
    "RAGPromptTemplate",
    "StringPromptTemplate",
    "parse_cited_response",
    "parse_score_json",
    "prompt_citing_qa",
    "prompt_qa",
    "prompt_qa_geometric_rag",
    "prompt_query_rewrite",
    "prompt_query_rewrite_hyde",
    "prompt_rerank",
    "prompt_short_qa",
    "prompt_summarize",
]

NO_ANSWER = "No information found."

_pure = udf(deterministic=True)


class BasePromptTemplate(abc.ABC):
    """The base of templates. A subclass defines `as_udf`."""

    @abc.abstractmethod
    def as_udf(self, **kwargs: Any) -> UDF:
        """The function on columns that makes the prompt. The keywords fill some of its places."""


@dataclass(frozen=True, kw_only=True)
class FunctionPromptTemplate(BasePromptTemplate):
    """A template that is a function or a UDF."""

    function_template: Callable[..., Any]

    def as_udf(self, **kwargs: Any) -> UDF:
        """The function on columns, with these arguments given. A UDF is returned as it is."""
        if isinstance(self.function_template, UDF):
            return self.function_template
        return udf(functools.partial(self.function_template, **kwargs), return_type=str)


@dataclass(frozen=True, kw_only=True)
class StringPromptTemplate(BasePromptTemplate):
    """A template with places for `str.format`.

    >>> template = pw.xpacks.llm.prompts.StringPromptTemplate(template="Is {query} in {context}?")
    >>> template.format(context="{tea}", query="jam")
    'Is jam in {tea}?'
    """

    template: str

    def format(self, **kwargs: Any) -> str:
        """The text with its places filled."""
        return self.template.format(**kwargs)

    def as_udf(self, **kwargs: Any) -> UDF:
        """A function of the columns `context` and `query`. The keywords fill the other places."""

        def prompt(context: str, query: str) -> str:
            return self.format(context=context, query=query, **kwargs)

        return udf(prompt)


class RAGPromptTemplate(StringPromptTemplate):
    """A template whose places are `{context}` and `{query}`."""

    def __init__(self, *, template: str) -> None:
        super().__init__(template=self.is_valid_rag_template(template))

    @classmethod
    def is_valid_rag_template(cls, template: str) -> str:
        """Returns the template, or raises ValueError."""
        places = {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}
        if places != {"context", "query"}:
            found = ", ".join(f"{{{name}}}" for name in sorted(places)) or "none"
            raise ValueError(
                f"a prompt template needs the places {{context}} and {{query}} and no others, but it has {found}. "
                "A brace that is only text is written twice"
            )
        return template


class RAGFunctionPromptTemplate(FunctionPromptTemplate):
    """A template that is a function of `context` and `query`."""

    def __init__(self, *, function_template: Callable[..., Any]) -> None:
        super().__init__(function_template=self.is_valid_rag_template(function_template))

    @classmethod
    def is_valid_rag_template(cls, template: Callable[..., Any]) -> Callable[..., Any]:
        """Returns the function, or raises ValueError."""
        try:
            inspect.signature(template.__wrapped__ if isinstance(template, UDF) else template).bind(context=0, query=0)
        except TypeError as error:
            raise ValueError(f"a prompt template must take the arguments context and query: {error}") from None
        return template


def _question(context: str, query: str, no_answer: str, *rules: str) -> str:
    lines = [
        "Answer the question at the end from the excerpts alone.",
        f"If they do not hold the answer, write exactly this and nothing more: {no_answer}",
        *filter(None, rules),
    ]
    return "\n".join(lines) + f"\n\nExcerpts:\n{context}\n\nQuestion: {query}\nAnswer:"


@_pure
def prompt_qa(
    context: str, query: str, information_not_found_response: str = NO_ANSWER, additional_rules: str = ""
) -> str:
    """Asks for an answer from the context alone, or for a set reply if that has none."""
    return _question(context, query, information_not_found_response, additional_rules)


@_pure
def prompt_qa_geometric_rag(
    context: str, query: str, information_not_found_response: str = NO_ANSWER, additional_rules: str = ""
) -> str:
    """Like `prompt_qa`, for an answerer that can offer more documents, and so wants no guess."""
    rule = "Be brief, and do not guess: more excerpts may follow."
    return _question(context, query, information_not_found_response, rule, additional_rules)


@_pure
def prompt_short_qa(
    context: str, query: str, additional_rules: str = "", information_not_found_response: str = NO_ANSWER
) -> str:
    """Like `prompt_qa`, for an answer of a few words."""
    rule = "Give only a name, a number, a date, yes or no, or a few words, and no sentence around it."
    return _question(context, query, information_not_found_response, rule, additional_rules)


@_pure
def prompt_citing_qa(
    context: str, query: str, additional_rules: str = "", information_not_found_response: str = NO_ANSWER
) -> str:
    """Like `prompt_qa`, for an answer with the marks that `parse_cited_response` reads."""
    rule = "The excerpts count from 0. After each claim, put the number of its excerpt in square brackets, as in [0]."
    return _question(context, query, information_not_found_response, rule, additional_rules)


@_pure
def parse_cited_response(response_text: str, docs: Any) -> tuple[str, list[Json]]:
    """The answer, and the documents whose positions, from 0, it has in square brackets."""
    cited = {int(number) for number in re.findall(r"\[(\d{1,9})\]", response_text)}
    return response_text, [doc for position, doc in enumerate(plain(docs)) if position in cited]


@_pure
def prompt_rerank(context: str, query: str, additional_rules: str = "") -> str:
    """Asks how useful a document is for a question, in the form that `parse_score_json` reads."""
    return (
        "Grade how much the excerpt helps to answer the question, from 1 (not at all) to 5 (it holds the answer).\n"
        f'Write only a JSON object, such as {{"score": 3}}.\n{additional_rules}\n'
        f"Excerpt:\n{context}\n\nQuestion: {query}\nGrade:"
    )


@_pure
def parse_score_json(text: str) -> float:
    """The `score` of the JSON object in a reply."""
    try:
        return float(json.loads(text[text.index("{") : text.rindex("}") + 1])["score"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError(f'expected a reply such as {{"score": 3}}, got {text!r:.200}') from None


@_pure
def prompt_summarize(text_list: list[str]) -> str:
    """Asks for one summary of several texts."""
    texts = "\n\n".join(text_list)
    return f"Write one short summary of the texts below, and keep their main facts.\n\nTexts:\n{texts}\n\nSummary:"


@_pure
def prompt_query_rewrite_hyde(query: str) -> str:
    """Asks for passages like those that would answer a question, to search with in its place."""
    return (
        "Write a few short passages that a document which answers the question might contain. They will be used to "
        f"find such a document, so choose the words that it would use.\n\nQuestion: {query}\nPassages:"
    )


@_pure
def prompt_query_rewrite(query: str, *additional_args: str) -> str:
    """Asks for a question as a search query. Further arguments are hints to work into it."""
    hints = "".join(f"Hint: {hint}\n" for hint in additional_args)
    return (
        "Turn the question into a query for a search engine. Keep its names, dates and numbers, and write only the "
        f"query.\n\n{hints}Question: {query}\nQuery:"
    )
