import gzip
import json
import threading
import traceback

import pytest

import http_server
import thalweg as pw
from helpers import T, follow, rows, table_of
from http_server import AT_ONCE, hang_up, reply
from live_runs import every_type, failure_of_run
from rejections import outcome
from restarts import Number, config, news
from servers import free_port
from thalweg.internals.parse_graph import G
from thalweg.io.http import _download

server = http_server.server
FIVE = b"".join(b'{"n": %d}\n' % n for n in range(5))


def numbers(server, **options):
    return pw.io.http.read(server.url, schema=Number, retry_policy=AT_ONCE, **options)


def told(failure):
    return "".join(traceback.format_exception(failure.value))


# Reading


def test_every_type_makes_the_round_trip(server):
    table = every_type()
    pw.io.http.write(table, server.url)
    pw.run()
    [request] = server.seen
    assert (request.method, request.headers["Content-Type"]) == ("POST", "application/json")
    assert request.body.endswith(b',"diff":1,"time":0}')
    server.answers.append(reply(request.body))
    assert repr(rows(pw.io.http.read(server.url, schema=table.schema))) == repr(rows(table))


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (reply(b'\xef\xbb\xbf{"n": 1}\r\n\r\n \n{"n": 2}\r{"n": 3}'), {}),
        (reply(gzip.compress(b'{"n": 1}\n{"n": 2}\n{"n": 3}\n'), Content_Encoding="gzip"), {}),
        (reply(b'{\n"n": 1\n}||{"n": 2}||{"n": 3}||'), {"delimiter": "||"}),
        (reply(b"1\n#\n2\n3\n"), {"response_mapper": lambda line: line.isdigit() and f'{{"n": {int(line)}}}'}),
    ],
)
@pytest.mark.parametrize("block_bytes", [1, 1 << 16])
def test_lines(server, monkeypatch, answer, options, block_bytes):
    monkeypatch.setattr(_download, "_BLOCK_BYTES", block_bytes)
    server.answers.append(answer)
    assert rows(numbers(server, **options)) == [(1,), (2,), (3,)]


def test_raw_lines_and_the_request(server):
    server.answers.append(reply("a\né\n".encode()))
    table = pw.io.http.read(server.url, format="raw", method="POST", payload={"q": "x y"}, headers={"X-Key": "k"})
    assert rows(table) == [("a",), ("é",)]
    assert [(seen.method, seen.body, seen.headers["X-Key"]) for seen in server.seen] == [("POST", b"q=x+y", "k")]


def test_many_lines_keep_their_own_ids_around_bad_ones(server):
    def read(line_for_sevens):
        lines = (line_for_sevens if n % 7 == 0 else b'{"n": %d, "pad": "%s"}' % (n, b"x" * 700) for n in range(5000))
        server.answers.append(reply(b"\n".join(lines)))
        table = numbers(server)
        return set(rows(table.select(table.n, key=table.id), terminate_on_error=False))

    assert read(b"{") == {row for row in read(b'{"n": -1}') if row[0] >= 0}
    assert len(read(b" ")) == 5000 - 715


def test_a_bad_line_is_named(server):
    server.answers.append(reply(b'{"n": 1}\n{"n": "x"}\n'))
    with pytest.raises(ValueError, match=r'the message .*n.*x.*, byte 7, field "n"'):
        rows(numbers(server))


def test_a_line_without_end_is_refused(server, monkeypatch):
    monkeypatch.setattr(_download, "MAX_LINE_BYTES", 1 << 20)
    server.answers.append(reply(b"x" * (1 << 20) + b"x"))
    with pytest.raises(ValueError, match="over 1 MiB"):
        rows(numbers(server))


def test_a_failed_status_is_no_row_and_no_secret_is_told(server):
    server.answers.append(reply(b'{"n": 404}', 404))
    secret = "".join(["hid", "den"])
    for address, cause in [(server.url, "status 404"), (f"http://127.0.0.1:{free_port()}", "Connection refused")]:
        url = f"{address.replace('//', f'//me:{secret}@')}/{secret}?key={secret}"
        with pytest.raises(ConnectionError, match=f"{address} failed: {cause}") as failure:
            rows(pw.io.http.read(url, schema=Number))
        assert secret not in told(failure)


def test_a_cut_response_is_continued(server):
    server.answers += [hang_up, *(reply(FIVE, cut_at=size, ETag='"1"') for size in (13, 31, None))]
    assert rows(numbers(server, n_retries=1)) == [(n,) for n in range(5)]


@pytest.mark.parametrize(("headers", "cause"), [({}, "cannot be continued"), ({"ETag": '"1"'}, "has changed")])
def test_a_cut_response_that_may_differ_fails(server, headers, cause):
    server.answers += [reply(FIVE, cut_at=13, **headers), reply(FIVE, ETag='"2"')]
    with pytest.raises(ConnectionError, match=cause):
        rows(numbers(server, n_retries=3))


def test_a_restart_skips_what_it_has(server, tmp_path):
    server.answers += [reply(FIVE, cut_at=size, ETag='"1"') for size in (22, None, None)]
    with pytest.raises(ConnectionError):
        news(numbers(server), config(tmp_path))
    assert news(numbers(server), config(tmp_path)) == [(2, 1), (3, 1), (4, 1)]
    assert news(numbers(server), config(tmp_path)) == []


def test_a_restart_knows_each_source_by_its_path(server, tmp_path):
    def run(*paths):
        server.answers += [lambda handler: reply(b'{"n": %d}' % len(handler.path), ETag=handler.path)(handler)] * 2
        first, second = (pw.io.http.read(server.url + path, schema=Number) for path in paths)
        return news(first.concat_reindex(second), config(tmp_path))

    assert run("/a", "/bc") == [(2, 1), (3, 1)]
    assert run("/bc", "/a") == []


def test_a_line_comes_before_the_response_ends_and_a_failed_run_stops_the_reader(server):
    may_end = threading.Event()

    def endless(handler):
        handler.wfile.write(b'HTTP/1.1 200 OK\r\n\r\n{"n": 0}\n')
        may_end.wait(60)
        hang_up(handler)

    server.answers.append(endless)
    follow(numbers(server, autocommit_duration_ms=1).select(inverse=1 // pw.this.n))
    with pytest.raises(ZeroDivisionError):
        pw.run()
    for reader in [thread for thread in threading.enumerate() if thread.name == "thalweg Download"]:
        reader.join(30)
        assert not reader.is_alive()
    may_end.set()


# Writing


def test_each_change_is_a_request(server):
    table = T("""
        id | n | __time__ | __diff__
        1  | 5 | 2        | 1
        1  | 5 | 4        | -1
        1  | 6 | 4        | 1
    """)
    pw.io.logstash.write(table, server.url)
    pw.run()
    assert [tuple(json.loads(seen.body).values()) for seen in server.seen] == [(5, 1, 2), (5, -1, 4), (6, 1, 4)]


@pytest.mark.parametrize(
    ("content_type", "template", "body"),
    [
        ("application/json", '{"a": "\\"{table.s}", "b": {table.s}}', r'{"a": "\"a/\"<&", "b": "a/\"<&"}'),
        ("application/x-www-form-urlencoded", "s={table.s}&d={table.diff}", "s=a%2F%22%3C%26&d=1"),
        ("text/xml", "<s>{table.s}</s>", "<s>a/&quot;&lt;&amp;</s>"),
        ("application/json", "{table.s}", 'a/"<&'),
        (None, "{table.s} at {table.time}", 'a/"<& at 0'),
    ],
)
def test_values_stay_values(server, content_type, template, body):
    url = server.url + "/{table.s}?q={table.s}"
    options = {"request_payload_template": template, "content_type": content_type, "headers": {"X-S": "{table.s}"}}
    pw.io.http.write(table_of(s=(str, ['a/"<&'])), url, method="PUT", format="custom", **options)
    pw.run()
    [seen] = server.seen
    assert (seen.method, seen.path, seen.headers["X-S"]) == ("PUT", "/a%2F%22%3C%26?q=a%2F%22%3C%26", 'a/"<&')
    assert (seen.body.decode(), seen.headers["Content-Type"]) == (body, content_type)


@pytest.mark.parametrize(("value", "message"), [("a\r\nX-Other: 1", "part of a header"), ("..", "part of a URL")])
def test_values_that_cannot_be_escaped(server, value, message):
    pw.io.http.write(table_of(s=(str, [value])), server.url + "/a/{table.s}", headers={"X-S": "{table.s}"})
    with pytest.raises(ValueError, match=message):
        pw.run()
    assert server.seen == []


def test_each_row_has_its_own_retries(server):
    class Policy(pw.io.http.RetryPolicy):
        def wait_duration_before_retry(self):
            waits.append(super().wait_duration_before_retry())
            return 0

    waits = []
    server.answers += [reply(status=503), hang_up, reply(), reply(status=429), reply()]
    pw.io.http.write(table_of(n=(int, [1, 2])), server.url, n_retries=2, retry_policy=Policy(1000, 2, 0))
    pw.run()
    assert (len(server.seen), waits) == (5, [1, 2, 1])


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([reply(status=500)] * 2, "status 500, after 1 retries"),
        ([reply(status=401)], "status 401"),
        ([reply(status=301, Location="/moved"), reply()], "drops the body"),
    ],
)
def test_a_change_that_was_not_delivered_fails_the_run(server, answers, cause):
    server.answers += answers
    pw.io.http.write(table_of(n=(int, [1])), server.url, n_retries=1, retry_policy=AT_ONCE)
    with pytest.raises(ConnectionError, match=cause):
        pw.run()
    assert len(server.seen) == len(answers)


def test_a_restart_sends_what_was_not_delivered_with_the_same_time(server, tmp_path):
    def run():
        G.clear()
        pw.io.http.write(pw.io.csv.read(tmp_path / "in.csv", schema=Number, mode="static"), server.url)
        pw.run(persistence_config=config(tmp_path / "state"))

    (tmp_path / "in.csv").write_text("n\n1\n")
    server.answers.append(hang_up)
    with pytest.raises(ConnectionError):
        run()
    run()
    run()
    first, second = server.seen
    assert first.body == second.body


@pytest.mark.parametrize("write", [pw.io.http.write, pw.io.logstash.write])
def test_a_wrong_address_fails_the_start(server, write):
    address = f"http://127.0.0.1:{free_port()}"
    write(table_of(n=(int, [])), f"{address}/{{table.n}}", n_retries=2, retry_policy=AT_ONCE)
    assert f"{address} failed: Connection refused, after 2 retries (declared at {__file__}" in failure_of_run()
    write(table_of(n=(int, [])), server.url)
    pw.run()
    assert server.seen == []


def test_a_server_behind_a_proxy_is_left_to_it(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.2")
    address = f"http://127.0.0.1:{free_port()}/"
    pw.io.http.write(table_of(n=(int, [1, 2])), address)
    pw.run()
    assert [request.path for request in server.seen] == [address] * 2


def test_slack(server, monkeypatch):
    monkeypatch.setattr(pw.io.slack, "_URL", server.url)
    server.answers += [reply(b'{"ok": true}'), reply(b'{"ok": false, "error": "not_in_channel"}')]
    table = T("""
        id | text       | __time__ | __diff__
        1  | <!channel> | 2        | 1
        1  | <!channel> | 4        | -1
        2  | b          | 6        | 1
    """)
    pw.io.slack.send_alerts(table.text, "C1", "token")
    with pytest.raises(ConnectionError, match="not_in_channel, for the channel C1"):
        pw.run()
    assert [json.loads(seen.body) for seen in server.seen] == [
        {"channel": "C1", "text": text} for text in ("&lt;!channel&gt;", "b")
    ]
    assert server.seen[0].headers["Authorization"] == "Bearer token"


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: pw.io.http.read("localhost/a", schema=Number), ValueError, "must start with http"),
        (lambda: pw.io.http.read("http://localhost"), ValueError, "needs a schema"),
        (lambda: pw.io.http.write(T("name\na"), "http://localhost/{table.nam}"), ValueError, "Did you mean 'name'"),
        (lambda: pw.io.pulsar, AttributeError, "no connector pw.io.pulsar yet"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_a_bad_line_can_be_rejected(server):
    server.answers.append(reply(b'{"n": 1}\n{"n": "x"}\n'))
    assert outcome(numbers(server), "reason", "row") == ([(1,)], [("malformed", '{"n": "x"}')])
