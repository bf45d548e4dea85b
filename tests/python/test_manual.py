"""Runs the snippets of the README and docs/. `test_x_y` is for docs/x-y.md, and must use all its Python.

test_docstrings.py runs the `>>>` sessions, and tests/project/test_c_library.py the C programs.
"""

import contextlib
import json
import os
import re
import runpy
import shlex
import sqlite3
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests

import hosted_models
import http_server
import kafka_cluster
import s3_server
import thalweg as pw
from helpers import T, rows, table_of
from manual import PAGES, ROOT, Page, Terminal, blocks, changes, shell, write
from queue_servers import Mosquitto, Nats
from servers import free_port, wait_until
from thalweg._monitoring import monitor
from thalweg.xpacks.llm import document_store, embedders, llms, question_answering, servers

pytest_plugins = ["postgres_server"]
cluster, server, openai = kafka_cluster.cluster, http_server.server, hosted_models.openai

BY_TEST = {"test_" + path.stem.lower().replace("-", "_"): path for path in PAGES}
RUNNABLE = {"python", "console", "diff", "sql"}
Number = pw.schema_from_types(n=int)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def page(request, in_fresh_folder, monkeypatch, stack):
    """It comes last among a test's fixtures, so that its runs stop before their servers do."""
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    page = Page(BY_TEST[request.node.name], monkeypatch, stack)
    yield page
    assert [text for language, text in page.unused if language in RUNNABLE] == []


def text_of(path):
    return Path(path).read_text()


def objects_in(path, *keys):
    return [tuple(json.loads(line)[key] for key in keys) for line in text_of(path).splitlines()]


def curl(command):
    """What that command would print, without needing curl."""
    _, address, _, body = shlex.split(command, comments=True)
    return requests.post(f"http://{address}", data=body, timeout=60).text


def test_every_page_with_a_snippet_has_a_test():
    with_snippets = {name for name, path in BY_TEST.items() if RUNNABLE & dict(blocks(path)).keys()}
    assert "test_tutorial" in with_snippets
    assert with_snippets - globals().keys() == set()


def test_links_lead_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = {
        ((path.parent / target).resolve() if target else path.resolve(), anchor)
        for path in [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
        for target, anchor in re.findall(r"\]\(([^:#)]*)#?([^:)]*)\)", path.read_text())
    }
    assert [(path, at) for path, at in links if not path.exists() or (at and at not in anchors(path))] == []
    assert {path.resolve() for path in PAGES[1:]} - {path for path, _ in links} == set()


def test_the_api_reference():
    text = runpy.run_path(ROOT / "docs/build_reference.py")["reference"]()
    entries = dict(re.findall(r'<h\d id="(.*?)">(.*?)(?=<h\d|</html>)', text, re.DOTALL))
    assert "join(other: Joinable, *on: ColumnExpression, " in entries["pw.Table.join"]
    assert "<li><code>mode</code>: " in entries["pw.io.fs.read"]
    assert "<pre><code>&gt;&gt;&gt; " in entries["pw.udf"]
    assert {"pw.ColumnExpression.dt.floor", "pw.Schema.typehints", "pw.Table.windowby", "pw.Table.lag"} < entries.keys()
    assert set(re.findall(r'href="#(.*?)"', text)) - entries.keys() == set()


def test_readme(page):
    write("measurements.csv", "name,value", "A,8", "B,10")
    write("thresholds.csv", "name,threshold", "A,9", "B,9")
    page.run()
    write("thresholds.csv", "name,threshold", "A,7", "B,11")
    page.running.wait()
    assert changes(text_of("alerts.csv")) == changes(page.take("text"))


def test_tutorial(page):
    program = Path("shop.py")
    with Terminal() as terminal:
        for language, _ in page.unused[:]:
            text = page.take(language)
            if language == "python":
                program.write_text(text)
            elif language == "diff":
                old, new = ("".join(re.findall(f"^[ {sign}](.*\n)", text, re.MULTILINE)) for sign in "-+")
                assert old in program.read_text()
                program.write_text(program.read_text().replace(old, new))
            else:
                terminal.follow(text)


def test_connectors(page):
    write("clicks.csv", "at", "2026-01-01T10:00:00")
    write("orders/1.csv", "at", "2026-01-01T10:01:00")
    write("orders/2.csv", "at", "2026-01-01T11:00:00")
    schema = pw.schema_from_types(at=pw.DateTimeNaive)
    clicks, orders = (pw.io.csv.read(path, schema=schema) for path in ("clicks.csv", "orders"))
    page.run(clicks=clicks, orders=orders, timedelta=timedelta)
    with pw.start(clicks, orders) as run:
        run.wait()
        assert [row["at"].hour for row in run.read(orders).rows()] == [10]


def test_deltalake(page):
    pytest.importorskip("deltalake")
    page.run(totals=T("account | total\nann | 3"))
    page.start()
    page.running.stop()
    page.run()
    with pw.start(page["totals"]) as run:
        assert run.read(page["totals"]).rows() == [{"account": "ann", "total": 3}]


def test_documents(openai, monkeypatch, stack, page):
    """CI has no local model, so the embedder is a stand-in."""
    monkeypatch.setattr(embedders, "SentenceTransformerEmbedder", lambda name: pw.udf(hosted_models.vector_of))
    monkeypatch.setenv("OPENAI_BASE_URL", openai.url)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    write("notes/terms.txt", "Invoices fall due in May")
    port = free_port()
    page.run({"8000": port})
    assert "in May" in curl(page.take("sh", {"8000": port}))
    page.running.stop()

    server = servers.DocumentStoreServer("127.0.0.1", port, page["store"])
    page.run({"8000": port}, server=server, DocumentStoreClient=document_store.DocumentStoreClient)
    assert [hit["text"] for hit in page["hits"]] == ["Invoices fall due in May"]

    page.run({"8000": port}, BaseRAGQuestionAnswerer=question_answering.BaseRAGQuestionAnswerer, llms=llms)
    assert "in May" in question_answering.RAGClient(url=f"http://127.0.0.1:{port}").answer("When?")["response"]


def test_errors(page):
    write("readings/a.csv", "amount,seconds", "6,2", "x,1", "1,0")
    page.run(Reading=pw.schema_from_types(amount=int, seconds=int))
    assert objects_in("rates.jsonl", "rate") == [(3.0,)]
    assert set(objects_in("rejected.jsonl", "reason")) == {("error",), ("malformed",)}
    page.run(orders=T("total | quantity\n6 | 0"))
    assert "zero" in text_of("pricing_errors.jsonl")


def test_files(page):
    write("limits/a.csv", "name,limit", "A,9")
    page.run()
    assert objects_in("changes.jsonl", "name", "limit", "diff") == [("A", 9, 1)]
    page.run(totals=T("total\n3"))
    page.start()
    assert text_of("totals.csv") == "total\n3\n"


def test_http(server, monkeypatch, page):
    port = free_port()
    page.run({"8080": port})
    assert curl(page.take("sh", {"localhost:8080": f"127.0.0.1:{port}"})) == "49"

    server.answers.append(http_server.reply(b'{"n": 1}\n'))
    page.run({"https://example.com": server.url}, Event=Number)
    assert rows(page["events"]) == [(1,)]

    monkeypatch.setattr(pw.io.slack, "_URL", f"{server.url}/slack")
    server.answers += [http_server.reply(b'{"ok": true}')] * 3
    addresses = {"https://example.com": server.url, "http://localhost:8012": f"{server.url}/logstash"}
    page.run(addresses, alerts=T("name | message\nA | hot"), channel_id="C1", token="token")
    page.start()
    assert sorted(seen.path for seen in server.seen) == ["/alerts/A", "/events", "/logstash", "/slack"]


def test_iterate(page):
    page.run(start=T("v | hops\n1 | 0"), edges=T("u | v\n1 | 2\n2 | 3\n3 | 1"))
    assert rows(page["hops"]) == [(1, 0), (2, 1), (3, 2)]


def test_kafka(cluster, page):
    cluster.topic(b'{"account": "ann", "price": 2.5}', name="orders")
    cluster.topic(name="totals")
    page.run({"localhost:9092": cluster.address})
    assert [json.loads(message.value())["total"] for message in cluster.messages("totals")] == [2.5]

    event = {"before": None, "after": {"n": 1, "name": "Rex"}, "op": "c"}
    cluster.topic({"key": b'{"n": 1}', "value": json.dumps(event)}, name="shop.public.pets")

    class Pet(pw.Schema):
        n: int = pw.column_definition(primary_key=True)
        name: str

    page.run(kafka=cluster.settings(), Pet=Pet)
    with pw.start(page["pets"]) as run:
        run.wait()
        assert run.read(page["pets"]).rows() == [{"n": 1, "name": "Rex"}]


def test_monitoring(monkeypatch, page):
    monkeypatch.setattr(monitor, "destinations", monitor.destinations)
    page.run()
    assert monitor.destinations == ("http://localhost:4317", None)


def test_nats_and_mqtt(tmp_path, page):
    with Mosquitto(tmp_path) as mosquitto, Nats(tmp_path) as nats:
        nats.ask("STREAM.CREATE.ALERTS", name="ALERTS", subjects=["alerts.>"])
        addresses = {"mqtt://localhost": mosquitto.uri, "nats://localhost": nats.uri}
        page.run(addresses, Reading=pw.schema_from_types(degrees=int))
        with page.running:
            mosquitto.publish("sensors/a/heat", [b'{"degrees": 20}', b'{"degrees": 95}'])
            assert wait_until(lambda: nats.count("ALERTS")) == 1


def test_object_stores(tmp_path_factory, monkeypatch, page):
    with s3_server.S3Server(tmp_path_factory.mktemp("s3")) as store:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3_server.ACCESS_KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3_server.SECRET_KEY)
        store.put("orders/a.csv", "account,price\nann,2.5\n")
        own = f'bucket_name="{s3_server.BUCKET}", endpoint="{store.endpoint}", with_path_style=True'
        page.run({'bucket_name="shop"': own, "eu-west-1": s3_server.REGION})
        page.running.stop()
    assert changes(text_of("out.csv")) == ["account,total,time,diff", "ann,2.5,t0,1"]


def test_parquet(page):
    os.mkdir("trips")
    pq.write_table(pa.table({"km": [4]}), "trips/a.parquet")
    page.run(totals=T("total\n3"))
    page.start()
    assert pq.read_table("totals.parquet").to_pylist() == [{"total": 3}]
    assert pq.read_table("trip_changes", columns=["km", "diff"]).to_pylist() == [{"km": 4, "diff": 1}]


def test_persistence(page):
    write("orders/a.csv", "account,price", "ann,2.5")
    page.run()
    assert changes(text_of("totals.csv")) == ["account,total,time,diff", "ann,2.5,t0,1"]

    source = "pw.io.csv.read('orders', schema=pw.schema_from_types(price=float), mode='static', name='orders')"
    write("pipeline.py", "import thalweg as pw", f"pw.io.subscribe({source}, lambda row, **_: print(row))", "pw.run()")
    assert shell(page.take("sh")) == "{'price': 2.5}\n" * 2

    log = SimpleNamespace(read_from=lambda start: list(enumerate("ab"))[start:])
    page.run(log=log, Line=pw.schema_from_types(text=str))
    assert rows(page["lines"]) == [("a",), ("b",)]


def test_postgres(database, monkeypatch, page):
    monkeypatch.setenv("SHOP_PASSWORD", "unused")
    database.execute("CREATE TABLE orders (number bigint PRIMARY KEY, customer text, cents bigint)")
    database.execute("INSERT INTO orders VALUES (1, 'ann', 250), (2, 'ann', 50)")
    database.execute(page.take("sql"))
    page.run({'"host": "localhost", "dbname": "shop", "user": "etl"': f"**{database.settings}"}, os=os)
    assert database.query("TABLE totals") == [("ann", 300)]
    page.running.stop()

    database.query("SELECT pg_create_logical_replication_slot('thalweg_0123456789abcdef', 'pgoutput')")
    listing, dropping = page.take("sql").splitlines()
    slot = ("thalweg_0123456789abcdef", database.settings["dbname"], False)
    assert slot in database.query(listing)
    database.execute(dropping)
    assert slot not in database.query(listing)


def test_python_connectors(capsys, page):
    page.run(poll=lambda: [("a", 1.0), ("a", 2.0)])
    page.run()
    wait_until(lambda: page.running.status == "finished")
    assert changes(capsys.readouterr().out) == ["done", "t0", "{'sensor': 'a', 'value': 2.0} added"]


def test_reducers(page):
    page.run(orders=T("account | price\nann | 2"))
    assert rows(page["totals"]) == [("ann", 2)]
    page.run(quotes=T("symbol | time | price\na | 1 | 5\na | 2 | 9\na | 3 | 7\na | 4 | 8"))
    assert rows(page["dearest"]) == [("a", 2, 9, 5), ("a", 3, 7, 9), ("a", 4, 8, 7)]


def test_schemas(monkeypatch, page):
    page.run()
    assert page["Reading"].default_values() == {"level (m)": 0.0}
    monkeypatch.setenv("READINGS_FOLDER", "readings")
    assert pw.load_yaml(page.take("yaml"))["readings"].typehints() == {"sensor": str, "level": float}


def test_sql(page):
    page.run(orders=T("account | price\nann | 70\nann | 40\nbo | 5"))
    assert rows(page["busy"]) == [("ann", 110)]


def test_sqlite(page):
    with contextlib.closing(sqlite3.connect("shop.db")) as shop:
        shop.executescript("CREATE TABLE orders (customer, amount); INSERT INTO orders VALUES ('ann', 2), ('ann', 3)")
        page.run()
        assert shop.execute("SELECT * FROM totals").fetchall() == [("ann", 5)]


def test_tables(page):
    staff = T("id | boss | pay\n1 | 1 | 9").with_columns(boss=pw.this.id)
    sales = T("shop | day | takings\na | 1 | 5")
    page.run(
        orders=T("item | count\ntea | 2"),
        prices=T("item | price\ntea | 3", id_from=["item"]),
        staff=staff,
        sales=sales,
        totals=sales.reduce(takings=pw.reducers.sum(sales.takings)),
    )
    results = [rows(page[name]) for name in ("costs", "bosses", "best", "shares", "listed")]
    assert results == [[(6,)], [(9,)], [(1,)], [(1.0,)], [("tea", 3)]]


def test_udfs(page):
    async def summarise(text):
        return text[:3]

    page.run(people=table_of(email=(str, ["ada@example.org"])))
    assert rows(page["domains"]) == [("example.org",)]
    page.run(articles=T("text\nlengthy"), summarise=summarise)
    assert rows(page["summaries"]) == [("len",)]


def test_the_chart_shows_the_current_figures():
    assert runpy.run_path(ROOT / "docs/draw_chart.py")["chart"]() + "\n" == (ROOT / "docs/performance.svg").read_text()
