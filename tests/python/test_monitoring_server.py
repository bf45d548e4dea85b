"""The dashboard in a real browser, and the metrics in a real Prometheus and an OTLP receiver."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request

import pytest

import jobs
import thalweg as pw
from browser import Browser, open_url
from helpers import T, output_of
from servers import Server, free_port, wait_until
from thalweg._monitoring import monitor, observer

pytestmark = pytest.mark.usefixtures("in_fresh_folder")

EXAMPLES = Path(__file__).parents[2] / "examples" / "grafana"
MARKUP = "<script>document.title = 'run'</script><img src=x>"


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setenv("PATHWAY_MONITORING_HTTP_PORT", str(number := free_port()))
    monkeypatch.setattr(monitor, "destinations", None)
    return number


def get(port, path, **headers):
    try:
        response = open_url(Request(f"http://127.0.0.1:{port}{path}", headers=headers))
    except HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read().decode()


def samples(port):
    pairs = (line.rpartition(" ") for line in get(port, "/metrics")[1].splitlines() if not line.startswith("#"))
    return {series: float(value) for series, _, value in pairs}


def total(found, *words):
    return sum(value for series, value in found.items() if all(word in series for word in words))


def declare_shop(name):
    """Has a join that matches nothing, a watermark, and a function that fails on 0."""
    orders = pw.io.python.input(pw.schema_from_types(item=str, t=int), name=name)
    prices = T("item | price\nTEA | 1")
    pw.io.null.write(orders.join(prices, orders.item == prices.item).select(prices.price))
    windows = orders.windowby(orders.t, window=pw.temporal.tumbling(10), behavior=pw.temporal.common_behavior(cutoff=5))
    pw.io.null.write(windows.reduce(n=pw.reducers.count()))
    pw.io.csv.write(orders.groupby(orders.item).reduce(orders.item, t=pw.reducers.sum(orders.t)), "sums.csv")
    return orders


def test_the_page(port, monkeypatch):
    def fail(item: str) -> int:
        raise ValueError(item)

    monkeypatch.setattr(observer, "PATIENCE_SECONDS", 0)
    orders = declare_shop(MARKUP)
    pw.io.subscribe(orders.select(x=pw.apply(fail, orders.item)).remove_errors(), lambda **_: None)
    with Browser() as browser:
        with pw.start(with_http_server=True, bad_rows="reject") as run:
            run.step({orders: [{"item": MARKUP, "t": 1}]})
            run.step({orders: [{"item": MARKUP, "t": 2**60}]})
            browser.open(f"http://localhost:{port}")
            browser.await_texts(".node")
            browser.evaluate("void (window.firstNode = document.querySelector('.node'))")
            (warning,) = browser.await_texts(".finding.warning")
            assert re.match(r"The join at test_monitoring_server.py:\d+ has matched nothing", warning)
            assert browser.texts(".node.flagged .kind") == browser.texts("#details .kind") == ["join"]
            assert browser.texts(".node.flagged code")[0].startswith("pw.io.null.write(orders.join(prices")
            assert f"watermark {2**60}" in browser.texts(".node .notes span")

            assert browser.texts(".retraction td:not(.time)") == ["\N{MINUS SIGN}", MARKUP, "1"]
            assert str(2**60 + 1) in browser.texts(".insertion td")
            assert browser.texts("#rejections .message") == [f"ValueError: {MARKUP}"] * 2
            assert MARKUP in browser.texts(".node .name")
            assert browser.evaluate("[document.scripts.length, document.images.length]") == [1, 1]

            boxes = browser.evaluate("[...document.querySelectorAll('.node')].map(n => n.getBoundingClientRect())")
            for index, one in enumerate(boxes):
                for other in boxes[:index]:
                    assert abs(one["x"] - other["x"]) > one["width"] or abs(one["y"] - other["y"]) > one["height"]
            browser.click(".node.udf")
            assert browser.texts("#details .name") == ["fail"]
            background = "getComputedStyle(document.body).backgroundColor"
            before = browser.evaluate(background)
            browser.click("#theme")
            assert browser.evaluate(background) != before

            run.step({orders: [{"item": "TEA", "t": 2**60}]})
            wait_until(lambda: not browser.texts(".finding.warning"))
            assert browser.evaluate("window.firstNode.isConnected"), "the graph was laid out again"
            assert browser.complaints() == []
        wait_until(lambda: browser.texts("#status") == ["disconnected"])


def test_prometheus_scrapes_it_and_answers_each_query_of_the_grafana_dashboard(port, tmp_path):
    settings = (EXAMPLES / "prometheus.yml").read_text().replace("20000", str(port)).replace("5s", "200ms")
    (tmp_path / "prometheus.yml").write_text(settings)
    own_port, name = free_port(), 'a "b" \\ \n ż'

    def answer(query):
        query = re.sub(r"\$job|\$instance", ".+", query).replace("$__rate_interval", "1m")
        status, body = get(own_port, "/api/v1/query?" + urlencode({"query": query}))
        return status == 200 and json.loads(body)["data"]["result"]

    orders = declare_shop(name)
    command = ["prometheus", f"--web.listen-address=127.0.0.1:{own_port}"]
    command += [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    with Server(command, own_port), pw.start(with_http_server=True) as run:
        run.step({orders: [{"item": "tea", "t": 1}, {"item": "jam", "t": 2}]})
        text = get(port, "/metrics")[1]
        check = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
        assert (check.returncode, check.stdout + check.stderr) == (0, "")
        wait_until(lambda: answer("rate(thalweg_commits_total[1m])"), "two scrapes")
        found = answer('thalweg_step_inserted_rows_total{kind="source"}')
        assert {each["metric"].get("name"): each["value"][1] for each in found} == {name: "2", None: "1"}
        panels = json.loads((EXAMPLES / "dashboard.json").read_text())["panels"]
        queries = [target["expr"] for panel in panels for target in panel["targets"]]
        assert queries and [query for query in queries if not answer(query)] == []
    documented = (EXAMPLES.parents[1] / "docs" / "monitoring.md").read_text()
    assert [name for name in re.findall(r"# TYPE (\S+)", text) if f"`{name}`" not in documented] == []


def test_paths_and_hosts(port):
    may_go_on = threading.Event()
    pw.io.subscribe(T("a\n1").select(b=pw.apply(may_go_on.wait, 60)), lambda **_: None)
    with pw.start(pw.io.python.input(pw.schema_from_types(a=int)), with_http_server=True) as run:
        assert [get(port, path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
        may_go_on.set()
        run.wait()
        assert [get(port, path)[0] for path in ("/readyz", "/?a=1", "/x", "/../monitor.py")] == [200, 200, 404, 404]
        assert re.search(r"^input_latency_ms \d+$.*^output_latency_ms \d+$", get(port, "/status")[1], re.M | re.S)
        for path in ("/", "/api/state", "/metrics"):
            for host in ("example.com", f"localhost.example.com:{port}", "192.0.2.1", "[", ""):
                assert get(port, path, Host=host)[0] == 403
            assert {get(port, path, Host=host)[0] for host in ("LOCALHOST:1", f"[::1]:{port}")} == {200}
        with open_url(f"http://127.0.0.1:{port}") as page:
            assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        with socket.socket() as probe:
            probe.bind(("127.0.0.2", port))  # It could not, if the server had taken all addresses.


def test_a_port_that_is_taken_is_reported_before_any_output_is_touched(port, tmp_path):
    pw.io.csv.write(T("a\n1"), "out.csv")
    taken = pytest.raises(OSError, match=f"port {port}: .* in use. PATHWAY_MONITORING_HTTP_PORT")
    with socket.create_server(("127.0.0.1", port)), taken:
        pw.run(with_http_server=True)
    assert not list(tmp_path.iterdir())


def test_stopping_frees_threads_descriptors_and_the_port(port):
    def in_use():
        return set(os.listdir("/proc/self/fd")), set(threading.enumerate())

    before = in_use()
    for _ in range(3):
        with socket.socket() as idle, pw.start(pw.io.python.input(pw.schema_from_types(a=int)), with_http_server=True):
            idle.connect(("127.0.0.1", port))
            assert get(port, "/metrics")[0] == 200
        with pytest.raises(FileNotFoundError):
            pw.start(pw.io.csv.read("none", schema=pw.schema_from_types(a=int), mode="static"), with_http_server=True)
    descriptors, threads = in_use()
    assert len(descriptors) <= len(before[0]) and threads <= before[1]


def test_the_first_rank_serves_the_sums_of_all(port, tmp_path):
    (tmp_path / "in.csv").write_text("a\n" + "".join(f"{a}\n" for a in range(1000)))
    source = """
        table = pw.io.csv.read("in.csv", schema=pw.schema_from_types(a=int))
        pw.io.csv.write(table.groupby(table.a).reduce(table.a), "out.csv")
        pw.run(with_http_server=True)
    """
    with jobs.started(tmp_path, source, "spawn", "-n", 2):
        wait_until(lambda: len(jobs.net_rows(tmp_path / "out.csv")) == 1000)
        wait_until(lambda: total(samples(port), "inserted_rows", "groupby") == 1000)
        assert total(samples(port), "input_rows", "groupby") == 1000


def test_an_otlp_receiver_gets_the_metrics():
    import grpc
    from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as messages
    from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as service

    received = []

    class Receiver(service.MetricsServiceServicer):
        def Export(self, request, context):
            received.extend(request.resource_metrics)
            return messages.ExportMetricsServiceResponse()

    with ThreadPoolExecutor(1) as pool:
        receiver = grpc.server(pool)
        service.add_MetricsServiceServicer_to_server(Receiver(), receiver)
        address = f"127.0.0.1:{receiver.add_insecure_port('127.0.0.1:0')}"
        receiver.start()
        try:
            output_of(f"""
                import os
                import thalweg as pw
                os.environ["PATHWAY_SERVICE_NAMESPACE"] = "shop"
                pw.set_monitoring_config(server_endpoint="http://{address}")
                table = pw.debug.table_from_markdown("a\\n1\\n2")
                pw.debug.table_to_dicts(table)
                pw.io.null.write(table, name="all")
                pw.run()
            """)
        finally:
            receiver.stop(None).wait()
    (sent,) = received
    resource = {each.key: each.value.string_value for each in sent.resource.attributes}
    assert (resource["service.name"], resource["service.namespace"]) == ("python", "shop") and resource["run.id"]
    metrics = {metric.name: metric for metric in sent.scope_metrics[0].metrics}
    _, written = metrics["thalweg.step.inserted.rows"].sum.data_points
    assert written.as_int == 2 and "all" in [each.value.string_value for each in written.attributes]
    (durations,) = metrics["thalweg.commit.duration"].histogram.data_points
    assert durations.count == metrics["thalweg.commits"].sum.data_points[0].as_int > 0
    assert metrics["latency.output"].gauge.data_points[0].as_int == -1


def test_a_missing_sdk_is_named(port, monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk", None)
    pw.set_monitoring_config(server_endpoint=f"http://127.0.0.1:{port}")
    with pytest.raises(ModuleNotFoundError, match=r"thalweg\[otel\]"):
        pw.run()


def test_the_command_shows_a_run_that_has_ended(port, tmp_path):
    command = [sys.executable, "-m", "thalweg", "web-dashboard", "--detailed-metrics-dir", "kept", "--port", str(port)]
    assert "no run has left its metrics in kept" in subprocess.run(command, capture_output=True, text=True).stderr
    pw.set_monitoring_config(detailed_metrics_dir=tmp_path / "kept")
    pw.io.csv.write(T("a\n1\n2"), "out.csv")
    pw.run()
    with Server(command, port):
        state = json.loads(get(port, "/api/state")[1])
        assert state["status"] == "finished"
        assert [(step["kind"], step["inserted"]) for step in state["steps"]] == [("source", 2), ("sink", 2)]
        assert "<title>Thalweg" in get(port, "/")[1]
