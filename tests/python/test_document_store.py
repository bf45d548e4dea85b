import asyncio
import json
from collections import Counter

import pytest

import thalweg as pw
from helpers import computed, failures_in, rows, table_of
from hosted_models import Chat, vector_of
from thalweg.xpacks.llm import question_answering as answering
from thalweg.xpacks.llm.document_store import DocumentStore
from thalweg.xpacks.llm.rerankers import LLMReranker
from thalweg.xpacks.llm.splitters import RecursiveSplitter
from thalweg.xpacks.llm.vector_store import VectorStoreServer

FILES = {
    "a.txt": ("red fox", {"team": "legal", "size": 7, "year": "2024", "modified_at": 5, "seen_at": 8}),
    "docs/b.txt": ("red dog", {"team": "it's", "size": 30, "my-key": "x", "modified_at": 6.5}),
    "docs/old/c`'.md": ("red red hen", {"size": 19, "seen_at": "never"}),
}


def documents(files=FILES):
    data = [text if isinstance(text, bytes) else text.encode() for text, _ in files.values()]
    return table_of(data=(bytes, data), _metadata=(dict, [{"path": path} | own for path, (_, own) in files.items()]))


def store_of(files=FILES, **options):
    return DocumentStore(documents(files), pw.indexing.TantivyBM25Factory(), **options)


def replies(handler, schema, *requests):
    """The results in order, as a client would get them."""
    filled = [
        tuple((schema.default_values() | request)[name] for name in schema.column_names()) for request in requests
    ]
    table = pw.debug.table_from_rows(schema, filled)
    results = handler(table)
    return [json.loads(pw.Json.dumps(result)) for result in computed(results, results.result)]


def chunks_of(store):
    return sorted((text, {**metadata.value, "_file_id": None}) for text, metadata in rows(store.chunked_docs))


def test_retrieve():
    store = store_of()
    requests = [{"query": "hen red", "k": 2}, {"query": "cat", "k": 2}, {"query": "red", "k": 0}]
    (best, other), *nothing = replies(store.retrieve_query, store.RetrieveQuerySchema, *requests)
    assert (best["text"], nothing) == ("red red hen", [[], []])
    assert best["dist"] < other["dist"] < 0
    assert pw.Pointer(best["metadata"].pop("_file_id")) in pw.debug.table_to_dicts(store.docs)[0]
    assert best["metadata"] == {"path": "docs/old/c`'.md", "size": 19, "seen_at": "never"}


def test_any_text_survives_the_reply():
    text = 'a "quoted" \\ \n\t\0\u2028 é 🙂'
    store = VectorStoreServer(documents({"a": (text, {})}), table_of(data=(str, ["b"])), embedder=vector_of)
    [[best, other]] = replies(store.retrieve_query, store.RetrieveQuerySchema, {"query": text, "k": 5})
    assert (best["text"], best["dist"], [*other["metadata"]]) == (text, pytest.approx(0, abs=1e-6), ["_file_id"])


FILTERS = [
    ("team == `legal`", None, "a"),
    ('"team" == `"legal"`', None, "a"),
    ("team == `it's`", None, "b"),
    ("year == `2024`", None, "a"),
    ("size > to_number(`18`)", None, "bc"),
    ("size > `18`", None, "bc"),
    ("`18` <= size && size == `19`", None, "c"),
    ("team == 'legal' || team == `it's`", None, "ab"),
    ('"my-key" == `x`', None, "b"),
    ("contains(team, `g`)", None, "a"),
    ("missing > `1`", None, ""),
    ("", "", "abc"),
    (None, "**/*.txt", "ab"),
    (None, "docs/**", "bc"),
    (None, "**/c`'.md", "c"),
    ("size == to_number(`7`) || size > to_number(`20`)", "docs/**", "b"),
    (None, "x', path) || globmatch('**", ""),
    (None, "*.txt", "ab", "a"),
    ("globmatch(`docs/*`, path)", None, "bc", "b"),
]


def test_filters_in_searches_and_listings():
    def letters(files):
        return "".join(sorted(file.get("metadata", file)["path"].rpartition("/")[2][0] for file in files))

    store = store_of()
    requests = [
        {"query": "red", "k": 9, "metadata_filter": case[0], "filepath_globpattern": case[1]} for case in FILTERS
    ]
    found = replies(store.retrieve_query, store.RetrieveQuerySchema, *requests)
    listed = replies(store.inputs_query, store.InputsQuerySchema, *requests)
    assert [*map(letters, found)] == [case[2] for case in FILTERS]
    assert [*map(letters, listed)] == [case[-1] for case in FILTERS]


def test_a_listing_has_the_files_own_metadata_and_status():
    files = {"a": ("", {}), "b": ("text", {"n": 1}), "c": (b"\xff", {"n": 1})}
    store = store_of(files, splitter=RecursiveSplitter(), doc_post_processors=[lambda text, _: (text, {"new": 1})])
    plain, chosen = replies(
        store.inputs_query, store.InputsQuerySchema, {}, {"metadata_filter": "n > `0`", "return_status": True}
    )
    assert sorted(plain, key=str) == [{"path": "a"}, {"path": "b", "n": 1}, {"path": "c", "n": 1}]
    assert {file["path"]: file["_indexing_status"] for file in chosen} == {"b": "INDEXED", "c": "INGESTED"}


@pytest.mark.parametrize(
    ("files", "expected"), [(FILES, [6, 6, 8]), ({}, [0, None, None]), ({"a": ("", {})}, [2, None, None])]
)
def test_statistics_count_parts(files, expected):
    store = store_of(files, parser=lambda data: [("one", {}), ("two", {})])
    [reply] = replies(store.statistics_query, store.StatisticsQuerySchema, {})
    assert reply == dict(zip(["file_count", "last_modified", "last_indexed"], expected, strict=True))
    assert len(replies(store.inputs_query, store.InputsQuerySchema, {})[0]) == len(files)


def test_stages_run_in_order_and_later_keys_win():
    def note(text, metadata):
        metadata["notes"] = metadata.get("notes", 0) + 1
        return text.upper(), metadata

    store = store_of(
        {"a": ("x y", {"kind": "file", "level": "file"})},
        parser=lambda data: [(data.decode(), {"kind": "page"})],
        doc_post_processors=[note, note],
        splitter=lambda text: [(word, {"level": word} if word == "Y" else {}) for word in text.split()],
    )
    shared = {"path": "a", "kind": "page", "notes": 2, "_file_id": None}
    assert chunks_of(store) == [("X", shared | {"level": "file"}), ("Y", shared | {"level": "Y"})]


def parse(data):
    faults = {b"shape": ["text"], b"half": [("\ud800", {})], b"object": [("", {"a": object()})], b"none": None}
    return faults.get(data) if data in faults else [(data.decode(), {})]


async def parse_async(data):
    await asyncio.sleep(0)
    return parse(data)


@pytest.mark.parametrize(
    "parser",
    [
        parse,
        parse_async,
        pw.udf(parse_async, executor=pw.udfs.fully_async_executor()),
        pw.udf(lambda batch: [*map(parse, batch)], max_batch_size=9),
    ],
)
def test_a_file_that_a_stage_fails_on_is_reported_and_skipped(parser, caplog):
    files = {name: (name, {}) for name in ("good", "shape", "half", "object", "none", "cut")}
    files["latin"] = ("a\ncafé".encode("latin-1"), {})
    store = store_of(files, parser=parser, splitter=lambda text: [(text, {"n": 1 // (text != "cut")})])
    assert [text for text, _ in chunks_of(store)] == ["good"]
    causes = dict(message.removeprefix("skipped ").split(": ", 1) for message in failures_in(caplog))
    assert causes.keys() == files.keys() - {"good"}
    assert causes["latin"].startswith("line 2 is not UTF-8") and causes["cut"].startswith("ZeroDivisionError")


def test_a_skipped_file_is_a_rejected_row_once(caplog):
    files = pw.io.python.input(pw.schema_from_types(data=bytes, _metadata=dict))
    chunks, rejected = DocumentStore(files, pw.indexing.TantivyBM25Factory()).chunked_docs, pw.rejected_rows()
    bad, good = ({"data": data, "_metadata": {"path": "a.txt"}} for data in (b"\xff", b"mended"))
    with pw.start(chunks, rejected) as run:
        run.step({files: [bad]})
        run.step({files: [good]}, delete={files: [bad]})
        run.wait()
    assert [row["text"] for row in run.read(chunks).rows()] == ["mended"]
    assert ["skipped a.txt: line 1" in row["message"] for row in run.read(rejected).rows()] == [True]
    assert len(failures_in(caplog)) == 1


def test_mistakes_in_making_a_store():
    with pytest.raises(ValueError, match="no column 'data'; the columns are text"):
        DocumentStore(table_of(text=(str, [])), pw.indexing.TantivyBM25Factory())
    with pytest.raises(TypeError, match="expected a factory"):
        DocumentStore(documents(), pw.indexing.TantivyBM25Factory)


def test_langchain_components():
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_text_splitters import CharacterTextSplitter

    splitter = CharacterTextSplitter(" ", chunk_size=3, chunk_overlap=0)
    store = VectorStoreServer.from_langchain_components(
        documents(), embedder=DeterministicFakeEmbedding(size=8), splitter=splitter
    )
    [[hit]] = replies(store.retrieve_query, store.RetrieveQuerySchema, {"query": "dog", "k": 1})
    assert (hit["text"], hit["metadata"]["path"]) == ("dog", "docs/b.txt")


# Answerers


def answers(answerer, *requests):
    return replies(answerer.answer_query, answerer.AnswerQuerySchema, *requests)


def test_the_context_and_the_model():
    chat = Chat()
    answerer = answering.BaseRAGQuestionAnswerer(
        chat, store_of(), prompt_template="{query}|{context}", default_llm_name="small", search_topk=2
    )
    requests = [{"prompt": "hen dog dog", "model": "big"}, {"prompt": "{cat}"}]
    two, none, shown = answers(
        answerer, *requests, {"prompt": "red", "filters": "team == `legal`", "return_context_docs": True}
    )
    context = [{"text": "red dog", "path": "docs/b.txt"}, {"text": "red red hen", "path": "docs/old/c`'.md"}]
    assert (two, none) == ({"response": "hen dog dog|" + "\n\n".join(map(json.dumps, context))}, {"response": "{cat}|"})
    assert [(doc["text"], [*doc]) for doc in shown["context_docs"]] == [("red fox", ["text", "metadata", "dist"])]
    assert Counter(model for _, model in chat.calls) == {"big": 1, "small": 2}


def test_plain_functions_serve_as_chat_template_and_context():
    answerer = answering.BaseRAGQuestionAnswerer(
        pw.udf(lambda messages: messages.value[0]["content"].upper()),
        store_of(),
        prompt_template=lambda query, context: f"{query}: {context}",
        context_processor=lambda docs: docs[0]["metadata"]["path"],
    )
    assert answers(answerer, {"prompt": "fox"}) == [{"response": "FOX: A.TXT"}]
    [summary] = replies(answerer.summarize_query, answerer.SummarizeQuerySchema, {"text_list": ["one", "two"]})
    assert "ONE\n\nTWO" in summary


async def late_score(text, query) -> float:
    await asyncio.sleep(0.03 * ("fox" in text))
    return score(text, query)


def score(text, query) -> float:
    return {"x": 3.0, "g": 1.0, "n": 2.0}[text.as_str()[-1]]


@pytest.mark.parametrize(
    "reranker",
    [
        pw.udf(score),
        pw.udf(late_score, executor=pw.udfs.fully_async_executor()),
        LLMReranker(
            Chat(), prompt_template=lambda context, query: str(score(pw.Json(context), query)), response_parser=float
        ),
    ],
)
def test_a_reranker_keeps_the_best_and_the_chat_is_asked_once(reranker):
    chat = Chat()
    answerer = answering.BaseRAGQuestionAnswerer(chat, store_of(), reranker=reranker, rerank_topk=2)
    some, none = answers(answerer, *({"prompt": prompt, "return_context_docs": True} for prompt in ("red", "cat")))
    assert [(doc["text"], doc["reranker_score"]) for doc in some["context_docs"]] == [
        ("red fox", 3),
        ("red red hen", 2),
    ]
    assert (none["context_docs"], len(chat.calls)) == ([], 2)


@pytest.mark.parametrize("executor", [pw.udfs.auto_executor(), pw.udfs.fully_async_executor()])
def test_an_adaptive_answerer_doubles_the_documents_until_there_is_an_answer(executor):
    def answer(prompt):
        word, count = prompt.rpartition("Question: ")[2].split()[0], prompt.count('"text"')
        assert "Nothing." in prompt
        counts.setdefault(word, []).append(count)
        return "found" if word == "some" and count >= 8 else " nothing\n"

    counts = {}
    store = store_of({str(n): ("some never" + " few" * (n < 3), {}) for n in range(20)})
    answerer = answering.AdaptiveRAGQuestionAnswerer(
        Chat(answer, executor=executor), store, no_answer_string="Nothing."
    )
    results = answers(
        answerer, *({"prompt": word, "return_context_docs": True} for word in ("some", "never", "few", "cat"))
    )
    assert counts == {"some": [2, 4, 8], "never": [2, 4, 8, 16], "few": [2, 3], "cat": [0]}
    assert [(each["response"] == "found", len(each["context_docs"])) for each in results] == [
        (1, 8),
        (0, 16),
        (0, 3),
        (0, 0),
    ]


def test_the_geometric_strategy_gives_a_column_of_the_questions():
    questions = table_of(text=(str, ["fox"]))
    answer = answering.answer_with_geometric_rag_strategy_from_index(
        questions.text, store_of().index, "text", Chat(lambda _: "yes"), return_context_docs=True
    )
    assert computed(questions, answer) == [pw.Json({"response": "yes", "context_docs": [{"text": "red fox"}]})]
