import random

import numpy as np
import pytest

import thalweg as pw
from helpers import computed, failures_in, output_of, rows, table_of
from hosted_models import NO_WAIT, Chat, openai, vector_of, vocabulary  # noqa: F401
from thalweg.internals.parse_graph import G
from thalweg.persistence._fingerprint import digest
from thalweg.xpacks.llm import embedders, llms, parsers, prompts, rerankers, splitters, utils

# ruff: noqa: F811


def pdf_of(*pages):
    from io import BytesIO

    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def entries(**members):
        return DictionaryObject({NameObject(f"/{name}"): value for name, value in members.items()})

    writer, font = PdfWriter(), entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for lines in pages:
        page, stream = writer.add_blank_page(600, 800), StreamObject()
        stream.set_data(("BT /F1 12 Tf 14 TL 72 720 Td " + " ".join(f"({line}) '" for line in lines) + " ET").encode())
        page.update(entries(Resources=entries(Font=entries(F1=font))))
        page.replace_contents(stream)
    writer.write(file := BytesIO())
    return file.getvalue()


def each(function, *values, hint=str, **options):
    table = table_of(value=(hint, values))
    return computed(table, function(table.value, **options))


def test_the_alias_reaches_every_module_and_none_imports_a_makers_package():
    assert output_of("""
        import sys
        from pathway.xpacks.llm.question_answering import RAGClient
        from pathway.xpacks.llm import *
        import pathway as pw, thalweg.xpacks.llm.question_answering as own

        print(RAGClient is own.RAGClient, pw.xpacks.llm.parsers is parsers)
        print({"langchain_core", "litellm", "openai", "pypdf", "tiktoken", "torch"} & set(sys.modules))
        sys.modules["pypdf"] = None
        try:
            parsers.PypdfParser()
        except ImportError as error:
            print(error)
    """).splitlines() == ["True True", "set()", "this needs pypdf: pip install 'thalweg[documents]'"]


def test_a_part_that_does_not_exist_says_so_when_it_is_used():
    from thalweg.xpacks.llm.parsers import UnstructuredParser

    with pytest.raises(NotImplementedError, match="no UnstructuredParser yet"):
        UnstructuredParser(chunking_mode="paged")
    with pytest.raises(AttributeError, match="Did you mean 'PypdfParser'"):
        _ = parsers.PyPdfParser


def test_utf8_parser_keeps_the_text_as_it_is():
    assert each(parsers.Utf8Parser(), "\ufeff é\n".encode(), hint=bytes) == [(("\ufeff é\n", pw.Json({})),)]
    assert each(parsers.Utf8Parser(), "é") == [(("é", pw.Json({})),)]


def test_pdf_parser_gives_a_part_for_each_page():
    pdf = pdf_of(["First   line", "goes on.", " ", "Next"], [], ["Last"])
    assert parsers.PypdfParser().__wrapped__(pdf) == [
        ("First line goes on.\nNext", {"page_number": 0}),
        ("", {"page_number": 1}),
        ("Last", {"page_number": 2}),
    ]
    assert parsers.PypdfParser(apply_text_cleanup=False).__wrapped__(pdf)[0][0].startswith("First   line\ngoes on.")


def test_recursive_splitter(vocabulary):
    by_characters = each(splitters.RecursiveSplitter(chunk_size=9), "one two three\n\nfour", "")
    assert [[text for text, _ in chunks] for chunks in by_characters] == [["one two", "three", "four"], []]
    by_tokens = splitters.RecursiveSplitter(chunk_size=8, encoding_name="cl100k_base")
    assert by_tokens.__wrapped__(("ababab ababab <|end|>", pw.Json({"a": 1}))) == [
        ("ababab ababab", {"a": 1}),
        ("<|end|>", {"a": 1}),
    ]


def test_token_splitter_ends_chunks_with_sentences(vocabulary):
    chunks = splitters.TokenCountSplitter(2, 20).chunk("One two three. Four ﬁve. Six seven eight. Nine")
    assert [text for text, _ in chunks] == ["One two three.", " Four five.", " Six seven eight.", " Nine"]
    assert [text for text, _ in each(splitters.TokenCountSplitter(), "ababab", max_tokens=2)[0]] == ["abab", "ab"]


def test_token_splitter_loses_nothing_and_cuts_no_character(vocabulary):
    draw = random.Random(0)
    for _ in range(300):
        text = "".join(draw.choices(["ab", ". ", "é", "語", "🙂", "x", "\n", "<|end|>"], k=draw.randrange(60)))
        most = draw.randrange(1, 20)
        chunks = [chunk for chunk, _ in splitters.TokenCountSplitter(draw.randrange(3), most).chunk(text)]
        assert "".join(chunks) == text
        assert all(len(vocabulary.encode_ordinary(chunk)) <= max(most, 4) for chunk in chunks), (chunks, most)


def test_combine_metadata():
    table = table_of(text=(tuple[str, dict], [("a", {"x": 1})]), metadata=(dict, [{"x": 0, "y": 2}]))
    assert rows(utils.combine_metadata(table)) == [("a", pw.Json({"x": 1, "y": 2}))]


def hosted(kind, openai, **options):
    return kind(**{"base_url": openai.url, "api_key": "key", "retry_strategy": NO_WAIT, **options})


def test_openai_embedder_batches_and_retries(openai):
    openai.failures += [429]
    texts = ["a b", "", "c", "d d", "e"]
    vectors = each(hosted(embedders.OpenAIEmbedder, openai, batch_size=2, capacity=1, user="me"), *texts)
    np.testing.assert_array_equal(vectors, [vector_of(text) for text in texts])
    assert sorted(len(request["input"]) for request in openai.requests[1:]) == [1, 2, 2]
    assert {(request["model"], request["user"]) for request in openai.requests} == {("text-embedding-3-small", "me")}
    assert openai.keys == {"Bearer key"}


def test_openai_embedder_takes_options_from_columns(openai):
    table = table_of(text=(str, "abc"), model=(str, "xyx"))
    vectors = computed(table, hosted(embedders.OpenAIEmbedder, openai)(table.text, model=table.model))
    np.testing.assert_array_equal(vectors, [vector_of(text) for text in "abc"])
    assert {each["model"]: sorted(each["input"]) for each in openai.requests} == {"x": ["a", "c"], "y": ["b"]}


@pytest.mark.parametrize("cache", [None, pw.udfs.InMemoryCache()])
def test_a_text_that_openai_refuses_fails_alone(openai, cache, caplog):
    table = table_of(text=(str, ["a", "b", "refused", "c", "d"]))
    vectors = table.select(
        table.text, vector=hosted(embedders.OpenAIEmbedder, openai, cache_strategy=cache)(table.text)
    )
    embedded = dict(rows(vectors.remove_errors(), terminate_on_error=False))
    np.testing.assert_equal(embedded, {text: vector_of(text) for text in "abcd"})
    assert failures_in(caplog)[0].startswith("no vector for 'refused': Error code: 400")
    with pytest.raises(Exception, match="mock 400"):
        each(hosted(embedders.OpenAIEmbedder, openai, cache_strategy=cache), "refused")


def test_openai_embedder_keeps_to_the_limits(openai, vocabulary):
    embedder = hosted(embedders.OpenAIEmbedder, openai, truncation_keep_strategy="end")
    each(embedder, *["x" * 2000 + "y" * 8000] * 40)
    assert [len(request["input"]) for request in openai.requests] == [36, 4]
    assert openai.requests[0]["input"][0] == "x" * 191 + "y" * 8000


def test_embedding_dimension(openai):
    assert hosted(embedders.OpenAIEmbedder, openai).get_embedding_dimension() == 1536
    assert hosted(embedders.OpenAIEmbedder, openai, dimensions=256).get_embedding_dimension() == 256
    assert openai.requests == []
    assert hosted(embedders.OpenAIEmbedder, openai, model="other").get_embedding_dimension() == 64

    class Batching(embedders.BaseEmbedder):
        def __wrapped__(self, texts):
            return [np.ones(3) for _ in texts.copy()]

    assert Batching(max_batch_size=4).get_embedding_dimension() == 3


def test_a_cache_keeps_each_text_for_each_model(openai, tmp_path, monkeypatch):
    monkeypatch.setenv("PATHWAY_PERSISTENT_STORAGE", str(tmp_path))
    for texts, options in [("abca", {}), ("dcbe", {"api_key": "new"}), ("a", {"model": "other"})]:
        G.clear()
        embedder = hosted(embedders.OpenAIEmbedder, openai, cache_strategy=pw.udfs.DefaultCache(), **options)
        np.testing.assert_array_equal(each(embedder, *texts), [vector_of(text) for text in texts])
    assert [sorted(request["input"]) for request in openai.requests] == [["a", "b", "c"], ["d", "e"], ["a"]]


def test_a_fingerprint_covers_what_decides_results(openai):
    def chat(**options):
        return digest(hosted(llms.OpenAIChat, openai, **options).__wrapped__)

    assert chat() == chat(api_key="new", capacity=2)
    assert len({chat(), chat(model="other"), chat(temperature=0), chat(stop=["a"])}) == 4
    assert len({digest(splitters.RecursiveSplitter(size).__wrapped__) for size in (5, 5, 6)}) == 2


@pytest.mark.parametrize("mode", ["batch_async", "fully_async"])
def test_openai_chat(openai, mode):
    table = table_of(question=(str, "ab"), model=(str | None, [None, "big"]))
    chat = hosted(llms.OpenAIChat, openai, model="small", temperature=0, async_mode=mode)
    replies = table.select(reply=chat(llms.prompt_chat_single_qa(table.question), model=table.model))
    assert rows(replies.await_futures()) == [("big: b",), ("small: a",)]
    assert {"model": "big", "temperature": 0, "messages": [{"role": "user", "content": "b"}]} in openai.requests
    assert chat.model == "small"


def test_a_hosted_models_refusal_is_raised(openai):
    with pytest.raises(Exception, match="mock 404"):
        each(hosted(llms.OpenAIChat, openai, model="unknown"), [{"role": "user", "content": "a"}], hint=list[dict])
    assert len(openai.requests) == 3


@pytest.mark.parametrize("name", ["qa", "short_qa", "citing_qa", "qa_geometric_rag"])
def test_prompts_for_questions(name):
    options = {"query": "{why}", "additional_rules": "RULE", "information_not_found_response": "NOTHING"}
    [prompt] = each(getattr(prompts, f"prompt_{name}"), "CONTEXT", **options)
    assert [word for word in ["CONTEXT", *options.values()] if word not in prompt] == []


@pytest.mark.parametrize(
    "template", ["{context}", "{context} {query} {x}", "{context} {query} {}", lambda query: query]
)
def test_a_template_needs_its_two_places(template):
    with pytest.raises(ValueError, match=r"context.* and .*query"):
        rerankers.LLMReranker(Chat(), prompt_template=template)


def test_citations():
    cited = each(prompts.parse_cited_response, "So [2], [7] and [0][2].", docs=pw.Json(["a", "b", "c"]))
    assert cited == [("So [2], [7] and [0][2].", (pw.Json("a"), pw.Json("c")))]


def test_llm_reranker_and_the_best_of_its_scores():
    chat = Chat(
        lambda prompt: f'```json\n{{"score": {prompt.count("tea")}}}\n```', executor=pw.udfs.fully_async_executor()
    )
    assert each(rerankers.LLMReranker(chat), "jam", "tea tea", query="tea") == [1.0, 3.0]
    with pytest.raises(ValueError, match="expected a reply such as"):
        each(rerankers.LLMReranker(Chat(lambda _: "good")), "jam", query="tea")
    best = each(
        rerankers.rerank_topk_filter, [{"n": 0}, {"n": 1}, {"n": 2}], hint=list[dict], scores=(1.0, 3.0, 2.0), k=2
    )
    assert best == [((pw.Json({"n": 1}), pw.Json({"n": 2})), (3.0, 2.0))]
