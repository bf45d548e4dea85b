"""A job on two machines, which are network namespaces on the ends of one link."""

import json
import os
import shlex
import subprocess

import pytest

from jobs import is_gone, net_rows, outcome, process_id, started
from servers import wait_until

ADDRESSES = ["10.213.0.1", "10.213.0.2"]
JOIN = """
    rows = pw.io.csv.read("in", schema=pw.schema_from_types(n=int, text=str), mode=os.environ["MODE"], name="rows")
    others = rows.select(n=rows.n + 1, text=rows.text)
    pairs = rows.join(others, rows.n == others.n).select(rows.n, size=(rows.text + others.text).str.len())
    pw.io.csv.write(pairs, "out.csv")
    pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem("state")))
"""


class Machines:
    def __init__(self, folder):
        self.folder = folder
        self.names = [f"thalweg-{os.getpid()}-{index}" for index in range(2)]
        shell = folder / "remote-shell"
        shell.write_text(f'#!/bin/sh\nshift\nexec ip netns exec {self.names[1]} sh -c "$*"\n')
        shell.chmod(0o755)
        self.options = ["spawn", "--hosts", ",".join(ADDRESSES)]
        self.variables = {
            "launcher": ["ip", "netns", "exec", self.names[0]],
            "HYDRA_LAUNCHER": "rsh",
            "HYDRA_LAUNCHER_EXEC": str(shell),
            "HYDRA_IFACE": "wire",
            "UCX_TLS": "self,tcp",  # Or else it finds that the two share their memory.
            "THALWEG_SILENCE_SECONDS": "2",
        }

    def ip(self, index, command):
        return subprocess.check_output(["ip", "-n", self.names[index], *shlex.split(command)], text=True)

    def link(self):
        return json.loads(self.ip(0, "-json -stats link show wire"))[0]

    def connect(self):
        self.ip(1, "link set wire up")
        wait_until(lambda: all("state UP" in self.ip(index, "link show wire") for index in range(2)))
        self.ip(0, "neighbour flush all")

    def put(self, name, numbers):
        (self.folder / "in").mkdir(exist_ok=True)
        (self.folder / name).write_text("n,text\n" + "".join(f"{n},{n:0100}\n" for n in numbers))
        (self.folder / name).rename(self.folder / "in" / name)

    def has_written(self, row_count):
        return net_rows(self.folder / "out.csv") == {(str(n), "200"): 1 for n in range(1, row_count)}


@pytest.fixture
def machines(tmp_path):
    pair = Machines(tmp_path)
    if subprocess.run(["ip", "netns", "add", pair.names[0]], check=False).returncode:
        pytest.skip("this user cannot make network namespaces")
    try:
        subprocess.run(["ip", "netns", "add", pair.names[1]], check=True)
        pair.ip(0, f"link add wire type veth peer name wire netns {pair.names[1]}")
        for index, address in enumerate(ADDRESSES):
            pair.ip(index, f"address add {address}/24 dev wire")
            pair.ip(index, "link set lo up")
        pair.ip(0, "link set wire up")
        pair.connect()
        yield pair
    finally:
        for name in pair.names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def test_rows_cross_the_link(machines):
    machines.put("a", range(20_000))
    job = outcome(machines.folder, JOIN, *machines.options, MODE="static", **machines.variables)
    assert job.returncode == 0, job.stderr
    assert machines.has_written(20_000)
    assert machines.link()["stats64"]["tx"]["bytes"] > 0.9 * 20_000 * 100  # Half of each side.


def test_a_cut_link_ends_the_job_and_a_restart_resumes_exactly(machines):
    machines.put("a", range(1000))
    with started(machines.folder, JOIN, *machines.options, MODE="streaming", **machines.variables) as job:
        wait_until(lambda: machines.has_written(1000) or job.poll())
        processes = [process_id(machines.folder, rank) for rank in range(2)]
        machines.ip(1, "link set wire down")
        machines.put("b", range(1000, 2000))
        assert "nothing has come from process 1 for 2 s" in job.communicate(timeout=60)[1]
        assert job.returncode != 0
        wait_until(lambda: all(map(is_gone, processes)))
    assert machines.has_written(1000)

    machines.connect()
    machines.put("c", range(2000, 3000))
    job = outcome(machines.folder, JOIN, *machines.options, MODE="static", **machines.variables)
    assert job.returncode == 0, job.stderr
    assert machines.has_written(3000)
    assert len((machines.folder / "out.csv").read_text().splitlines()) == 3000
