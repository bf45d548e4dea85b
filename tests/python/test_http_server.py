import contextlib
import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

import thalweg as pw
from helpers import follow, rows, table_of
from live_runs import every_type, visit
from restarts import Number, config
from servers import free_port, wait_until
from thalweg.internals.parse_graph import G
from thalweg.io.http import _server


class Site:
    def __init__(self, **options):
        self.port = free_port()
        self.server = pw.io.http.PathwayWebserver("127.0.0.1", self.port, **options)

    def route(self, schema=Number, result=None, **options):
        queries, respond = pw.io.http.rest_connector(webserver=self.server, schema=schema, **options)
        respond(queries.select(result=pw.this.n * 2) if result is None else result(queries))
        return queries

    def exchange(self, body=None, path="/", method="POST", **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers

    def ask(self, *args, **kwargs):
        return self.exchange(*args, **kwargs)[:2]


@pytest.fixture
def site():
    return Site()


def test_each_request_gets_its_own_answer_and_is_then_deleted(site):
    changes = follow(site.route(autocommit_duration_ms=None))

    def client():
        with ThreadPoolExecutor(16) as clients:
            answers = list(clients.map(lambda n: site.ask({"n": n}), range(200)))
        wait_until(lambda: len(changes) == 400)
        return answers

    assert visit(client) == [(200, str(2 * n)) for n in range(200)]
    assert sorted((row, diff) for row, _, diff in changes) == [((n,), diff) for n in range(200) for diff in (-1, 1)]


def test_requests_share_a_commit_while_the_engine_is_busy(site):
    entered, may_go = threading.Event(), threading.Event()
    seen = []

    def hold(n):
        entered.set()
        return may_go.wait(60) and n

    def note(payload, headers):
        seen.append(payload)

    options = {"request_validator": note, "delete_completed_queries": False}
    changes = follow(site.route(result=lambda queries: queries.select(result=pw.apply(hold, queries.n)), **options))

    def client():
        with ThreadPoolExecutor(9) as clients:
            clients.submit(site.ask, {"n": 1})
            entered.wait(60)
            clients.map(site.ask, [{"n": 2}] * 8)
            wait_until(lambda: len(seen) == 9)
            site.ask(path="/none")  # The loop has then dealt with the last one.
            may_go.set()

    visit(client)
    assert (len(changes), len({time for _, time, _ in changes})) == (9, 2)


class Query(pw.Schema):
    n: int
    flag: bool = pw.column_definition(default_value=True, description="a switch")
    text: str | None = pw.column_definition(default_value=None)
    items: list[float] = pw.column_definition(default_value=())
    data: bytes = pw.column_definition(default_value=b"")
    at: pw.DateTimeUtc | None = pw.column_definition(default_value=None)
    extra: pw.Json | None = pw.column_definition(default_value=None)


def test_values_come_from_the_body_and_then_the_query_string(site):
    options = {"methods": ("GET", "POST"), "delete_completed_queries": False}
    changes = follow(site.route(Query, route="/a/", **options))
    body = {"n": "3", "items": [1, 2.5], "data": "AP8=", "at": "2026-01-02T00:00:00Z", "extra": {"a": None}}

    def client():
        return site.ask(None, "/a?n=1&flag=false", "GET"), site.ask(body, "/a/?n=9&text=t")

    assert visit(client) == ((200, "2"), (200, "6"))
    assert [row for row, _, _ in changes] == [
        (1, False, None, (), b"", None, None),
        (3, True, "t", (1.0, 2.5), b"\0\xff", pw.DateTimeUtc("2026-01-02T00:00:00Z"), pw.Json({"a": None})),
    ]


def test_every_type_makes_the_round_trip(site, tmp_path):
    table = every_type()
    expected = rows(table)
    pw.io.jsonlines.write(table, tmp_path / "row")
    pw.run()
    G.clear()
    body = json.loads((tmp_path / "row").read_text())
    changes = follow(site.route(table.schema, lambda q: q.select(result=pw.make_tuple(*q))))
    status, answer = visit(lambda: site.ask(body))
    assert status == 200, answer
    assert repr([changes[0][0]]) == repr(expected)
    body |= {"utc": body["utc"].replace("+0000", "+00:00"), "array": body["array"]["elements"]}
    assert json.loads(answer) == [body[name] for name in table.column_names()]


def test_a_writer_finds_the_server_of_its_own_run(site, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    site.route()
    pw.io.http.write(table_of(n=(int, [])), f"http://127.0.0.1:{site.port}")
    assert visit(lambda: site.ask({"n": 1})) == (200, "2")


def test_a_bad_request_is_refused_and_harms_nothing(monkeypatch, caplog):
    site = Site(max_body_bytes=1 << 18)
    changes = follow(site.route(Query, request_validator=lambda payload, headers: headers.get("Objection")))
    bodies = {
        "{}": "`n` is required",
        '{"n": "x"}': "`n` must be of type int",
        '{"n": 1.5}': "`n` must be",
        '{"n": null}': "`n` must be",
        '{"n": 99999999999999999999}': "'n'",
        '{"n": 1, "flag": "perhaps"}': "`flag` must be",
        '{"n": 1, "text": "\\ud800"}': "'text'",
        '{"n": 1, "items": ["a"]}': "items",
        '{"n": 1, "at": "2026-01-02"}': "at",
        '{"n": 1': "not JSON",
        "[" * 100_000: "not JSON",
        "[1]": "not a JSON object",
        b'{"text": "\xff"}': "not JSON",
    }

    def client():
        for body, reason in bodies.items():
            status, text = site.ask(body)
            assert (status, reason in text) == (400, True), (body[:40], text)
        assert site.ask({"n": 1}, Objection="no") == (400, "no")
        assert site.ask("x" * ((1 << 18) + 1))[0] == 413
        assert site.ask("x", **{"Content-Encoding": "gzip"})[0] == 400
        assert [site.ask(path="/b")[0], site.ask(method="PUT")[0]] == [404, 405]
        with socket.create_connection(("127.0.0.1", site.port)) as connection:
            connection.sendall(b"POST / HTTP/1.1\r\nAuthorization : secret\r\n\r\n")
            assert b" 400 " in connection.recv(100)
        with monkeypatch.context() as patch:
            patch.setattr(_server, "MAX_OPEN_REQUESTS", 0)
            assert site.ask({"n": 1})[0] == 503
        return site.ask({"n": 4}, Authorization="secret")

    caplog.set_level("INFO")
    assert visit(client) == (200, "8")
    assert {row[0] for row, _, _ in changes} == {4} and "secret" not in caplog.text


def test_waiting_is_bounded():
    site = Site(timeout_ms=50)
    changes = follow(site.route(result=lambda queries: queries.filter(queries.n > 0).select(result=1)))

    def client():
        statuses = site.ask({"n": 0})[0], site.ask(None, **{"Content-Length": "5"})[0]
        wait_until(lambda: sum(diff for _, _, diff in changes) == 0)
        return statuses

    assert visit(client) == (504, 408)


def test_results_as_json_and_errors(site):
    site.route(None, lambda queries: queries.select(result=pw.make_tuple(queries.query, None)), route="/text")
    site.route(result=lambda queries: queries.select(result=6 // queries.n))

    def client():
        return site.ask("é{".encode(), "/text"), site.ask({"n": 0})[0], site.ask({"n": 2})

    assert visit(client, terminate_on_error=False) == ((200, '["é{", null]'), 500, (200, "3"))


def test_a_fully_async_result_is_waited_for(site):
    @pw.udf(executor=pw.udfs.fully_async_executor())
    async def triple(n: int) -> int:
        return 3 * n

    site.route(result=lambda queries: queries.select(result=triple(queries.n)))
    assert visit(lambda: site.ask({"n": 2})) == (200, "6")


def test_a_cache_answers_without_the_pipeline(site):
    changes = follow(site.route(cache_strategy=pw.udfs.InMemoryCache(), delete_completed_queries=False))
    assert visit(lambda: [site.ask({"n": n})[1] for n in (1, 2, 1)]) == ["2", "4", "2"]
    assert len(changes) == 2


@pytest.mark.parametrize(("deletes", "left"), [(True, 0), (False, 1)])
def test_a_request_that_a_run_left_unanswered(tmp_path, deletes, left):
    def declare():
        site = Site()
        queries = site.route(result=lambda q: q.filter(q.n > 0).select(result=1), delete_completed_queries=deletes)
        return site, follow(queries.filter(queries.n == 0))

    site, changes = declare()
    with ThreadPoolExecutor(1) as clients:

        def client():
            answer = clients.submit(site.ask, {"n": 0})
            wait_until(lambda: changes)
            return answer

        answer = visit(client, persistence_config=config(tmp_path))
    assert answer.result() == (503, "the pipeline has stopped")
    site, later = declare()
    visit(lambda: [site.ask({"n": 1}), site.ask({"n": 1})], persistence_config=config(tmp_path))
    assert sum(diff for _, _, diff in {*changes, *later}) == left


def test_a_taken_port_fails_the_start_and_an_ended_run_frees_its_own(site, tmp_path):
    threads = threading.active_count()
    pw.io.csv.write(site.route(), tmp_path / "out.csv")
    with socket.create_server(("127.0.0.1", site.port)):
        with pytest.raises(OSError, match=f"cannot listen on 127.0.0.1:{site.port}: Address already in use"):
            pw.run()
        assert not (tmp_path / "out.csv").exists()
    assert visit(lambda: site.ask({"n": 1})) == (200, "2")
    with pytest.raises(ConnectionRefusedError):
        site.ask()
    wait_until(lambda: threading.active_count() <= threads)


@pytest.mark.parametrize("with_cors", [False, True])
def test_other_origins(with_cors):
    site = Site(with_cors=with_cors)
    site.route()
    asked, answered = visit(lambda: [site.exchange(method="OPTIONS"), site.exchange({"n": 1})])
    assert (asked[0], answered[2]["Access-Control-Allow-Origin"]) == ((204, "*") if with_cors else (405, None))


def test_the_openapi_page(site):
    examples = pw.io.http.EndpointExamples().add_example("one", "the first", {"n": 1})
    about = pw.io.http.EndpointDocumentation(summary="doubles", method_types=["post", "get"], examples=examples)
    site.route(Query, methods=("GET", "POST", "PUT"), documentation=about)
    pages = visit(lambda: [site.ask(None, f"/_schema{query}", "GET")[1] for query in ("", "?format=json")])
    page = json.loads(pages[1])
    assert page == yaml.safe_load(pages[0]) == site.server.openapi_description_json(f"http://127.0.0.1:{site.port}")
    get, post = page["paths"]["/"].values()
    assert [parameter["required"] for parameter in get["parameters"]] == [True] + [False] * 6
    assert "a switch" in [parameter.get("description") for parameter in get["parameters"]]
    body = post["requestBody"]["content"]["application/json"]
    assert body["schema"]["additionalProperties"]  # It has a Json column.
    assert (post["summary"], body["schema"]["required"]) == ("doubles", ["n"])
    assert body["schema"]["properties"]["flag"] == {"type": "boolean", "description": "a switch", "default": True}
    assert body["examples"] == {"one": {"summary": "the first", "value": {"n": 1}}}


def test_mistakes(site):
    with pytest.raises(ValueError, match="no column 'result'"):
        site.route(result=lambda queries: queries)
    with pytest.raises(RuntimeError, match="already has a route for POST /"):
        site.route()
    with pytest.raises(ValueError, match="webserver="):
        pw.io.http.rest_connector()
