"""Chats, which give a language model's reply to a list of messages."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Literal

from thalweg._caller import choose
from thalweg._json import Json
from thalweg.udfs import AsyncRetryStrategy, CacheStrategy, async_executor, fully_async_executor, udf
from thalweg.xpacks.llm._absent import absent
from thalweg.xpacks.llm._models import RETRIES, Model, OpenAIClients, import_hugging_face, import_litellm, plain

__all__ = ["BaseChat", "HFPipelineChat", "LiteLLMChat", "OpenAIChat", "prompt_chat_single_qa"]

_EXECUTORS: dict[str, Any] = {"batch_async": async_executor, "fully_async": fully_async_executor}


@udf(deterministic=True)
def prompt_chat_single_qa(question: str) -> Json:
    """The messages of a chat in which the user has said one thing."""
    return Json([{"role": "user", "content": question}])


class BaseChat(Model):
    """The base of chats. A subclass defines `__wrapped__(messages, **kwargs)`. It takes the options of `pw.UDF`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.kwargs = {}

    @property
    def model(self) -> str | None:
        """The name of the model that is asked, unless a call names another."""
        return self.kwargs.get("model")

    def _accepts_call_arg(self, arg_name: str) -> bool:
        return False

    def _check_requested_model(self, model: str) -> None:
        """Raises ValueError for a name that a server's client may not choose."""

    def __call__(self, messages: object, *args: object, **kwargs: object) -> Any:  # type: ignore[override]
        """The reply to each row's messages. Keywords, which may be columns, are passed to the model."""
        return super().__call__(messages, *args, **kwargs)


class _HostedChat(BaseChat):
    def __init__(
        self,
        capacity: int | None,
        retry_strategy: AsyncRetryStrategy | None,
        cache_strategy: CacheStrategy | None,
        async_mode: str,
    ) -> None:
        executor = choose("async_mode", async_mode, _EXECUTORS)(capacity=capacity, retry_strategy=retry_strategy)
        super().__init__(executor=executor, cache_strategy=cache_strategy)


class OpenAIChat(_HostedChat):
    """Calls OpenAI's chat completions, or those of a server with the same API. It needs `thalweg[openai]`.

    Args:
        capacity: The most requests under way at once.
        retry_strategy: When to try a failed request again.
        cache_strategy: Keeps replies by their messages and options.
        model: Its name.
        async_mode: With "fully_async" no commit waits for a reply; see `pw.udfs.fully_async_executor`.
        openai_kwargs: For the client, such as `api_key` and `base_url`, or for each request, such as `temperature`.
    """

    def __init__(
        self,
        capacity: int | None = None,
        retry_strategy: AsyncRetryStrategy | None = RETRIES,
        cache_strategy: CacheStrategy | None = None,
        model: str | None = "gpt-3.5-turbo",
        *,
        async_mode: Literal["batch_async", "fully_async"] = "batch_async",
        **openai_kwargs: Any,
    ) -> None:
        super().__init__(capacity, retry_strategy, cache_strategy, async_mode)
        base_url = openai_kwargs.get("base_url")
        self._clients = OpenAIClients(openai_kwargs)
        self._configure(openai_kwargs | ({"model": model} if model else {}), base_url=base_url)

    async def __wrapped__(self, messages: Any, **kwargs: Any) -> str | None:
        options = self._options(kwargs)
        client = await self._clients.current(options)
        return _reply(await client.chat.completions.create(messages=plain(messages), **options))


class LiteLLMChat(_HostedChat):
    """Calls any provider's chat through LiteLLM. It needs `thalweg[litellm]`.

    Args:
        capacity: The most requests under way at once.
        retry_strategy: When to try a failed request again.
        cache_strategy: Keeps replies by their messages and options.
        model: Its name, such as "ollama/mistral".
        async_mode: With "fully_async" no commit waits for a reply; see `pw.udfs.fully_async_executor`.
        litellm_kwargs: For `litellm.completion`, such as `api_key` and `api_base`.
    """

    def __init__(
        self,
        capacity: int | None = None,
        retry_strategy: AsyncRetryStrategy | None = RETRIES,
        cache_strategy: CacheStrategy | None = None,
        model: str | None = None,
        *,
        async_mode: Literal["batch_async", "fully_async"] = "batch_async",
        **litellm_kwargs: Any,
    ) -> None:
        super().__init__(capacity, retry_strategy, cache_strategy, async_mode)
        self._litellm = import_litellm()
        self._configure(litellm_kwargs | ({"model": model} if model else {}))

    def __wrapped__(self, messages: Any, **kwargs: Any) -> str | None:
        return _reply(self._litellm.completion(messages=plain(messages), **self._options(kwargs)))

    def _check_requested_model(self, model: str) -> None:
        """The name chooses the provider, and can even be a URL. The key and the documents would go there."""
        if model == self.model:
            return
        if not re.fullmatch(r"[\w.:@-]+(/[\w.:@-]+)*", model):
            raise ValueError("`model` is not the name of a model")
        if self.model and self._provider(model) != self._provider(self.model):
            raise ValueError("`model` must be from the same provider as the server's own")

    def _provider(self, model: str) -> str | None:
        if "/" in model:
            return model.partition("/")[0]
        try:
            return str(self._litellm.get_llm_provider(model)[1])
        except self._litellm.BadRequestError:
            return None


def _reply(response: Any) -> str | None:
    text: str | None = response.choices[0].message.content
    return text


class HFPipelineChat(BaseChat):
    """Runs a text-generating pipeline of the transformers package in this process. It needs `thalweg[local-models]`.

    For messages it gives the reply. For a str it gives that text and its continuation.

    Args:
        model: Its folder, or its name on the Hugging Face Hub, from where it is downloaded once.
        call_kwargs: For each call of the pipeline, such as `max_new_tokens`.
        device: Where it runs, such as "cuda".
        batch_size: The most rows in one call.
        pipeline_kwargs: For `transformers.pipeline`.
    """

    def __init__(
        self,
        model: str | None = "gpt2",
        call_kwargs: Mapping[str, Any] | None = None,
        device: str = "cpu",
        batch_size: int = 32,
        **pipeline_kwargs: Any,
    ) -> None:
        super().__init__(max_batch_size=batch_size)
        self._configure(call_kwargs or {}, model=model, **pipeline_kwargs)
        pipeline_kwargs.setdefault("task", "text-generation")
        self.pipeline = import_hugging_face("transformers").pipeline(model=model, device=device, **pipeline_kwargs)
        self.tokenizer = self.pipeline.tokenizer

    def __wrapped__(self, messages_list: list[Any], **kwargs: Any) -> list[str | None]:
        kwargs.pop("model", None)  # An answerer passes it, but only one model is loaded.
        return self._by_batch(self._generate, plain(messages_list), kwargs)

    def _generate(self, chats: list[Any], **options: Any) -> list[str | None]:
        if not isinstance(chats[0], str):
            options["return_full_text"] = False
            if not self.tokenizer.chat_template:
                chats = ["\n\n".join(message["content"] for message in chat) for chat in chats]
        return [outputs[0]["generated_text"] for outputs in self.pipeline(chats, **options)]

    def crop_to_max_length(self, input_string: str, max_prompt_length: int = 500) -> str:
        """The last so many tokens of a text."""
        tokens = self.tokenizer.tokenize(input_string)
        return str(self.tokenizer.convert_tokens_to_string(tokens[max(len(tokens) - max_prompt_length, 0) :]))


__getattr__ = absent(
    "BedrockChat CohereChat", "LiteLLMChat reaches most providers, and a subclass of BaseChat can reach any"
)
