import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

import thalweg as pw
from helpers import failures_in
from hosted_models import NO_WAIT, Chat, openai, vector_of  # noqa: F401
from restarts import config
from servers import free_port, wait_until
from thalweg.internals.parse_graph import G
from thalweg.xpacks.llm import embedders, llms
from thalweg.xpacks.llm.document_store import DocumentStore, DocumentStoreClient
from thalweg.xpacks.llm.question_answering import AdaptiveRAGQuestionAnswerer, BaseRAGQuestionAnswerer, RAGClient
from thalweg.xpacks.llm.servers import DocumentStoreServer
from thalweg.xpacks.llm.vector_store import VectorStoreClient, VectorStoreServer

# ruff: noqa: F811

HOST = "127.0.0.1"


class Site:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.client, self.rag = DocumentStoreClient(HOST, self.port), RAGClient(url=f"http://{HOST}:{self.port}/")
        self.embedded = []

    def write(self, **files):
        self.folder.mkdir(exist_ok=True)
        for name, text in files.items():
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def files(self):
        return pw.io.fs.read(self.folder.name, format="binary", with_metadata=True, name="documents")

    def store(self, embedder=None, **options):
        embedded = self.embedded

        def embed(text):
            embedded.append(text)
            return vector_of(text)[: 64 // (text != "fail")]

        factory = pw.indexing.BruteForceKnnFactory(embedder=embedder or pw.udf(embed, **options), dimensions=64)
        return DocumentStore(self.files(), factory, splitter=lambda text: [(line, {}) for line in text.splitlines()])

    def texts(self, query, k=9):
        return [hit["text"] for hit in self.client.query(query, k)]

    def post(self, route, **fields):
        response = requests.post(self.client.url + route, json=fields, timeout=60)
        return response.status_code, response.json() if response.ok else response.text


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", HOST)
    site = Site(tmp_path / "docs")
    site.write(a="red fox\nlazy dog", b="blue whale")
    return site


def test_searches_follow_the_folder(site, caplog):
    with DocumentStoreServer(HOST, site.port, site.store()).run(threaded=True) as server:
        assert (site.texts("whale", 1), site.client.get_vectorstore_statistics()["file_count"]) == (["blue whale"], 2)
        site.write(a="red fox\nquick cat", c="café".encode("latin-1"))
        (site.folder / "b").unlink()
        server.wait()
        assert site.texts("cat") == ["quick cat", "red fox"]
        statuses = {file["path"]: file["_indexing_status"] for file in site.client.get_input_files(return_status=True)}
        assert statuses == {"docs/a": "INDEXED", "docs/c": "INGESTED"}
        site.write(c="café")
        wait_until(lambda: site.texts("café", 1) == ["café"])
    assert ["skipped docs/c: line 1 is not UTF-8" in message for message in failures_in(caplog)] == [True]
    assert not server.is_alive() and server.handle.status == "stopped"
    with pytest.raises(requests.ConnectionError):
        site.texts("cat")


def test_an_edit_embeds_only_the_new_text(site):
    with DocumentStoreServer(HOST, site.port, site.store()).run(threaded=True) as server:
        server.wait()
        site.embedded.clear()
        site.write(a="a new first line\nred fox\nlazy dog")
        server.wait()
    assert site.embedded == ["a new first line"]


def test_routes_take_get_and_describe_themselves(site):
    with VectorStoreServer(site.files(), embedder=vector_of).run_server(HOST, site.port, threaded=True):
        [hit] = requests.get(f"{site.client.url}/v1/retrieve", {"query": "whale", "k": 1}).json()
        assert VectorStoreClient(HOST, site.port)("whale", 1) == [hit] and hit["text"] == "blue whale"
        paths = requests.get(f"{site.client.url}/_schema?format=json").json()["paths"]
    assert {path: [*methods] for path, methods in paths.items()} == {
        f"/v1/{name}": ["get", "post"] for name in ("retrieve", "statistics", "inputs")
    }


BAD_FILTERS = [
    "size >",
    "a) || (b",
    "`open",
    "'open",
    '"open',
    "nothing(a)",
    "contains(a)",
    "(" * 5000,
    "`" * 99_999,
    "\ud800 x",
]


def test_no_request_ends_a_server_even_under_a_plain_run(site):
    DocumentStoreServer(HOST, site.port, site.store())
    with pw.start():
        for route in ("/v1/retrieve", "/v1/inputs"):
            for text in BAD_FILTERS:
                status, reason = site.post(route, query="fox", k=1, metadata_filter=text, filepath_globpattern="*")
                assert (status, "filter" in reason) == (400, True), text[:20]
            assert site.post(route, query="fox", k=1, filepath_globpattern="**/*[" * 500) == (200, [])
        for fields in [{"k": -1}, {"k": None}, {"k": 2**70}, {"k": "many"}, {"query": "\ud800"}, {"query": ["a"]}]:
            assert site.post("/v1/retrieve", **{"query": "fox", "k": 1} | fields)[0] == 400
        assert site.post("/v1/retrieve", query="fail", k=1)[0] == 500
        assert len(site.texts("", k=2**62)) == 3
        with pytest.raises(requests.HTTPError, match="400: `k` must not be negative"):
            site.texts("fox", -1)
        site.write(c="fail\nfine")
        wait_until(lambda: site.texts("fine", 1) == ["fine"])


def test_a_stores_schema_guards_any_route(site):
    store = DocumentStore(site.files(), pw.indexing.TantivyBM25Factory())
    server = pw.io.http.PathwayWebserver(HOST, site.port)
    queries, respond = pw.io.http.rest_connector(
        webserver=server, route="/v1/retrieve", schema=store.RetrieveQuerySchema
    )
    respond(store.retrieve_query(queries))
    site.write(c=b"\xff")
    with pw.start():
        assert site.post("/v1/retrieve", query="fox", k=1, metadata_filter="size >")[0] == 400
        assert site.texts("note: (whale") == ["blue whale"]


def test_a_run_can_be_told_to_end_at_a_failure(site):
    server = DocumentStoreServer(HOST, site.port, site.store()).run(threaded=True, terminate_on_error=True)
    with pytest.raises(ZeroDivisionError), server:
        status, _ = site.post("/v1/retrieve", query="fail", k=1)
    assert status == 503


@pytest.mark.parametrize("is_persistent", [False, True])
def test_a_restart_has_every_file_and_embeds_none_again(site, is_persistent):
    options = {"persistence_config": config("state")} if is_persistent else {}
    for text in ("one", "two"):
        G.clear()
        site.write(**{text: text})
        store = site.store(cache_strategy=None if is_persistent else pw.udfs.DiskCache())
        with DocumentStoreServer(HOST, site.port, store).run(threaded=True, **options):
            assert site.texts(f"{text} please")[0] == text
            assert len(site.client.get_input_files()) == len([*site.folder.iterdir()])
    assert sorted(site.embedded) == ["blue whale", "lazy dog", "one", "one please", "red fox", "two", "two please"]
    assert (site.folder.parent / "Cache").exists() != is_persistent


@pytest.mark.parametrize("kind", [BaseRAGQuestionAnswerer, AdaptiveRAGQuestionAnswerer])
def test_an_answerers_routes(site, openai, kind):
    hosted = {"base_url": openai.url, "api_key": "key", "retry_strategy": NO_WAIT}
    site.write(a="red fox\nrefused")
    store = site.store(embedders.OpenAIEmbedder(**hosted))
    answerer = kind(llms.OpenAIChat(model="small", **hosted), store, prompt_template="{query} {context}")
    answerer.build_server(HOST, site.port)
    with answerer.run_server(threaded=True):
        expected = {"response": 'small: whale {"text": "blue whale", "path": "docs/b"}'}
        assert site.rag.answer("whale", filters="path == `docs/b`") == expected
        assert site.post("/v1/pw_ai_answer", prompt="whale", filters="path == `docs/b`") == (200, expected)
        assert site.rag.answer("whale", return_context_docs=True)["context_docs"][:1] == site.rag.retrieve("whale", 1)
        assert site.post("/v2/answer", prompt="whale", filters="size >")[0] == 400
        assert site.post("/v2/answer", prompt="whale", model="unknown")[0] == 500
        openai.failures += [500] * 3  # Of the embedder.
        assert site.post("/v2/answer", prompt="whale")[0] == 500
        assert site.rag.summarize(["one"], model="big").startswith("big: ")
        assert site.post("/v1/pw_ai_summary", text_list=[1])[0] == 400
        assert site.rag.list_documents("path != `docs/a`") == [{"path": "docs/b"}]
        assert len(site.post("/v1/pw_list_documents")[1]) == site.rag.statistics()["file_count"] == 2
        assert (requests.get(f"{site.rag.url}/v1/statistics").status_code, site.post("/v1/inputs")[0]) == (405, 404)


def test_a_slow_chat_holds_up_nothing_else(site):
    may_answer = threading.Event()
    chat = Chat(lambda prompt: str(may_answer.wait(60)), executor=pw.udfs.async_executor())
    answerer = BaseRAGQuestionAnswerer(chat, site.store())
    answerer.build_server(HOST, site.port)
    with answerer.run_server(threaded=True), ThreadPoolExecutor() as clients:
        asked = [clients.submit(site.rag.answer, "fox"), clients.submit(site.rag.summarize, ["fox"])]
        wait_until(lambda: len(chat.calls) == 2)
        site.write(c="new")
        wait_until(lambda: site.texts("new", 1) == ["new"])
        may_answer.set()
        assert [each.result() for each in asked] == [{"response": "True"}, "True"]


def test_a_reranker_that_fails_gives_an_error_and_no_partial_answer(site):
    reranker = pw.udf(lambda text, query: 1 / (text.as_str() != query), return_type=float)
    answerer = BaseRAGQuestionAnswerer(Chat(lambda _: "yes"), site.store(), reranker=reranker)
    answerer.build_server(HOST, site.port)
    with answerer.run_server(threaded=True):
        assert [site.post("/v2/answer", prompt=text)[0] for text in ("red fox", "fail", "fox")] == [500, 500, 200]


def test_overridden_methods_and_further_routes_are_served(site):
    class Shouting(BaseRAGQuestionAnswerer):
        def answer_query(self, queries):
            return queries.select(result=super().answer_query(queries).response.str.upper())

    answerer = Shouting(Chat(lambda _: "yes", executor=pw.udfs.async_executor()), site.store())

    @answerer.serve_callable("/add")
    async def add(a: int, more: dict, b: int = 2):
        await asyncio.sleep(0)
        return {"sum": a + b + more["c"]}

    answerer.build_server(HOST, site.port, with_cors=True)
    answerer.serve_callable("/ping")(lambda: "pong")
    with answerer.run_server(threaded=True):
        assert site.rag.answer("fox") == "YES"
        assert [site.post("/add", a=1, more={"c": 4}), site.post("/ping")] == [(200, {"sum": 7}), (200, "pong")]
        assert [site.post("/add", a=1, more={})[0], site.post("/add")[0]] == [500, 400]
