"""A local server that stands in for OpenAI's API, and small models that need none."""

import base64
import json
import re
import zlib

import numpy as np
import pytest
import tiktoken

import thalweg as pw
from http_server import reply, serving
from thalweg.xpacks.llm.llms import BaseChat

NO_WAIT = pw.udfs.FixedDelayRetryStrategy(max_retries=2, delay_ms=0)


def vector_of(text):
    """Counts the words, by their hashes."""
    return np.bincount([zlib.crc32(word.encode()) % 64 for word in re.findall(r"\w+", text)], minlength=64) + 2**-10


class Chat(BaseChat):
    """Replies with what a function makes of the prompt. `calls` has each prompt and model."""

    def __init__(self, answer=lambda prompt: prompt, **options):
        super().__init__(**options)
        self.answer, self.calls = answer, []

    def __wrapped__(self, messages, model=None) -> str:
        self.calls.append((messages[0]["content"].as_str(), model))
        return self.answer(self.calls[-1][0])


class OpenAI:
    """`requests` has the bodies that it got. It first gives the statuses in `failures`."""

    def __init__(self, server):
        self.url, self.failures, self._server = f"{server.url}/v1", [], server
        server.answers += [self._answer] * 1000

    @property
    def requests(self):
        return [json.loads(request.body) for request in self._server.seen]

    @property
    def keys(self):
        return {request.headers["Authorization"] for request in self._server.seen}

    def _answer(self, handler):
        request = json.loads(next(each.body for each in self._server.seen[::-1] if each.headers is handler.headers))
        status = self.failures.pop(0) if self.failures else 404 if request["model"] == "unknown" else 200
        status = 400 if {"", "refused"} & {*request.get("input", ())} else status
        routes = {"/v1/embeddings": _embeddings, "/v1/chat/completions": _completion}
        body = routes[handler.path](request) if status == 200 else {"error": {"message": f"mock {status}"}}
        reply(json.dumps(body).encode(), status, Content_Type="application/json")(handler)


def _embeddings(request):
    vectors = [vector_of(text).astype("<f4") for text in request["input"]]
    is_packed = request.get("encoding_format") == "base64"
    data = [
        {
            "object": "embedding",
            "index": at,
            "embedding": base64.b64encode(each).decode() if is_packed else each.tolist(),
        }
        for at, each in enumerate(vectors)
    ]
    usage = {"prompt_tokens": 1, "total_tokens": 1}
    return {"object": "list", "model": request["model"], "data": data, "usage": usage}


def _completion(request):
    message = {"role": "assistant", "content": f"{request['model']}: {request['messages'][-1]['content']}"}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": choices,
        "usage": usage,
    }


@pytest.fixture
def openai(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield OpenAI(server)


@pytest.fixture
def vocabulary(monkeypatch):
    """Takes the place of one that tiktoken would download. Its tokens are the bytes, "ab" and ". "."""
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256, b". ": 257}
    encoding = tiktoken.Encoding(
        "cl100k_base", pat_str=r"(?s).{1,40}", mergeable_ranks=ranks, special_tokens={"<|end|>": 258}
    )
    monkeypatch.setitem(tiktoken.registry.ENCODINGS, encoding.name, encoding)
    return encoding
