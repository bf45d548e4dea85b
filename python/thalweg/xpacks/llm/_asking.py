"""How a chat is given a prompt."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from typing import Any

from thalweg import _callables
from thalweg._expression.expression import ColumnExpression
from thalweg._expression.functions import coalesce
from thalweg.udfs import UDF, auto_executor, fully_async_executor
from thalweg.udfs._executors import Executor, FullyAsyncExecutor
from thalweg.xpacks.llm.llms import prompt_chat_single_qa
from thalweg.xpacks.llm.prompts import BasePromptTemplate, RAGFunctionPromptTemplate, RAGPromptTemplate


def prompt_function(template: str | Callable[..., Any] | BasePromptTemplate, **arguments: Any) -> UDF:
    """A function of the columns `context` and `query`."""
    if isinstance(template, str):
        template = RAGPromptTemplate(template=template)
    elif not isinstance(template, BasePromptTemplate):
        template = RAGFunctionPromptTemplate(function_template=template)
    return template.as_udf(**arguments)


def takes(function: UDF, name: str) -> bool:
    parameters = inspect.signature(function.__wrapped__).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def ask(llm: UDF, prompt: ColumnExpression, model: ColumnExpression | None = None) -> ColumnExpression:
    messages = prompt_chat_single_qa(prompt)
    if model is None or not takes(llm, "model"):
        return llm(messages)
    own_model = getattr(llm, "model", None)
    return llm(messages, model=coalesce(model, own_model) if isinstance(own_model, str) else model)


def waiting(llm: UDF) -> UDF:
    """The same chat, with results that are not Futures."""
    return _under(auto_executor(), llm) if isinstance(llm.executor, FullyAsyncExecutor) else llm


def in_background(llm: UDF) -> UDF:
    """The same chat, for which no commit waits, if its calls may overlap."""
    may_overlap = _callables.is_async(llm.func) and llm.max_batch_size is None and llm._batch_form is None
    return _under(fully_async_executor(), llm) if may_overlap else llm


def _under(executor: Executor, function: UDF) -> UDF:
    twin = copy.copy(function)
    twin.func, twin.executor = function.func, executor  # That has the limits, the retries and the cache.
    return twin
