"""The programs in examples/kafka."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import kafka_cluster
from servers import wait_until

pytest_plugins = ["postgres_server"]
cluster = kafka_cluster.cluster


@contextlib.contextmanager
def running(name, cluster, folder, **variables):
    command = [sys.executable, Path(__file__).parents[2] / "examples/kafka" / name, cluster.address]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_running_sum(cluster, tmp_path):
    cluster.topic(b'{"value": 2}', b'{"value": 5}', name="numbers")
    cluster.topic(name="sums")
    with running("running_sum.py", cluster, tmp_path):
        assert json.loads(wait_until(lambda: cluster.messages("sums"))[0].value())["total"] == 7


def test_linear_regression(cluster, tmp_path):
    cluster.topic(b'{"x": 0, "y": 1}', b'{"x": 2, "y": 5}', name="points")
    with running("linear_regression.py", cluster, tmp_path) as process:
        assert process.stdout.readline() == "y = 2.000 x +1.000\n"


def test_kafka_to_postgres_through_a_crash(cluster, database, tmp_path):
    topic = cluster.topic(name="payments")
    server = {
        f"PG{name.upper().replace('DBNAME', 'DATABASE')}": str(value) for name, value in database.settings.items()
    }
    for total in (250, 500):
        cluster.send(topic, b'{"account": "a", "cents": 250}')
        with running("to_postgres.py", cluster, tmp_path, **server):
            wait_until(lambda: database.query("SELECT to_regclass('balances')") != [(None,)])
            wait_until(lambda total=total: database.query("TABLE balances") == [("a", total)])
