"""The wrappers whose packages are too heavy for `make test`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import computed, output_of, table_of
from hosted_models import NO_WAIT, openai, vector_of  # noqa: F401
from servers import Server, free_port, wait_until
from thalweg.xpacks.llm import embedders, llms, rerankers
from thalweg.xpacks.llm.document_store import DocumentStoreClient

# ruff: noqa: F811

pytestmark = [pytest.mark.models, pytest.mark.filterwarnings("ignore")]

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["Cats sleep for most of the day.", "Paris is the capital of France."]
QUESTION = "Which city does the French government sit in?"


def test_litellm_embedder(openai):
    openai.failures += [400]
    embedder = embedders.LiteLLMEmbedder(
        model="openai/small", api_base=openai.url, api_key="key", retry_strategy=NO_WAIT
    )
    table = table_of(text=(str, ["a b", ""]))
    np.testing.assert_array_equal(computed(table, embedder(table.text)), [vector_of("a b"), vector_of("")])
    assert embedder.get_embedding_dimension() == 64


def test_litellm_reaches_only_the_server_that_it_is_given(openai):
    assert (
        output_of(f"""
        import sys
        hosts = set()
        sys.addaudithook(lambda event, args: event == "socket.getaddrinfo" and hosts.add(args[0]))
        from thalweg.xpacks.llm.llms import LiteLLMChat

        chat = LiteLLMChat(model="openai/small", api_base="{openai.url}", api_key="key")
        print(chat.__wrapped__([dict(role="user", content="a")]), hosts)
    """)
        == "small: a {'127.0.0.1'}\n"
    )


def test_litellm_chat(openai):
    chat = llms.LiteLLMChat(model="openai/small", api_base=openai.url, api_key="key")
    table = table_of(question=(str, "ab"), model=(str | None, [None, "openai/big"]))
    assert computed(table, chat(llms.prompt_chat_single_qa(table.question), model=table.model)) == [
        "small: a",
        "big: b",
    ]
    for model in ("openai/big", "gpt-4o"):
        chat._check_requested_model(model)
    for model in (f"openai/{openai.url}", "ollama/big", "mistral/big", "unheard-of"):
        with pytest.raises(ValueError, match="`model`"):
            chat._check_requested_model(model)


def test_sentence_transformer_embedder():
    embedder, table = embedders.SentenceTransformerEmbedder(ENCODER), table_of(text=(str, [*TEXTS, QUESTION]))
    cats, paris, question = computed(table, embedder(table.text))
    assert embedder.get_embedding_dimension() == len(cats) == 384
    assert paris @ question > 0.4 > cats @ question


@pytest.mark.parametrize(
    ("kind", "model"),
    [(rerankers.CrossEncoderReranker, "cross-encoder/ms-marco-MiniLM-L6-v2"), (rerankers.EncoderReranker, ENCODER)],
)
def test_reranker(kind, model):
    table = table_of(text=(dict, TEXTS))
    cats, paris = computed(table, kind(model)(table.text, QUESTION))
    assert paris > cats + 0.3


def test_hugging_face_chat():
    chat = llms.HFPipelineChat("HuggingFaceTB/SmolLM2-135M-Instruct", {"max_new_tokens": 12, "do_sample": False})
    table = table_of(text=(str, ["What is the capital of France?"]))
    [answer] = computed(table, chat(llms.prompt_chat_single_qa(table.text), model=None))
    assert "Paris" in answer and "What is" not in answer
    assert computed(table, chat(table.text))[0].startswith("What is the capital of France?")
    assert chat.crop_to_max_length("one two three", 2) == " two three"


def test_hugging_face_model_with_no_chat_template():
    chat = llms.HFPipelineChat("distilbert/distilgpt2", {"max_new_tokens": 1, "do_sample": False})
    table = table_of(text=(str, ["The United States of", "New York"]))
    assert computed(table, chat(llms.prompt_chat_single_qa(table.text)))[0] == " America"


def test_the_example(tmp_path):
    (tmp_path / "cats.txt").write_text(TEXTS[0])
    example, port = Path(__file__).parents[2] / "examples/search/search.py", free_port()
    client = DocumentStoreClient("127.0.0.1", port)
    with Server([sys.executable, example, tmp_path, port], port, cwd=tmp_path, stderr=subprocess.STDOUT):
        assert [hit["text"] for hit in client.query(QUESTION)] == TEXTS[:1]
        (tmp_path / "paris.txt").write_text(TEXTS[1])
        wait_until(lambda: [hit["text"] for hit in client.query(QUESTION)] == TEXTS[::-1])
