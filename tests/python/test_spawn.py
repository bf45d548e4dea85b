"""Jobs of several processes. tests/random_plans/test_ranks.py has their operators."""

import functools
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest

from jobs import is_gone, net_rows, outcome, process_id, spawned, started
from kafka_cluster import Cluster
from servers import wait_until
from thalweg._team import file_of_mpich

LIVE_SUM = """
    rows = pw.io.csv.read("in", schema=pw.schema_from_types(k=int, v=int))
    pw.io.csv.write(rows.groupby(rows.k).reduce(rows.k, v=pw.reducers.sum(rows.v)), "out.csv")
    pw.run()
"""


def put(folder, name, numbers, key_count=5):
    (folder / "in").mkdir(exist_ok=True)
    (folder / name).write_text("k,v\n" + "".join(f"{number % key_count},{number}\n" for number in numbers))
    (folder / name).rename(folder / "in" / name)


def test_files_are_shared_out_and_each_row_is_read_once(tmp_path):
    """A large one is split, quoted line ends and all."""
    (tmp_path / "in").mkdir()
    (tmp_path / "in/large").write_text("n,text\n" + "".join(f'{n},"a\n{n},b"\n' for n in range(100_000)))
    for part in range(4):
        (tmp_path / f"in/{part}").write_text(f"n,text\n{100_000 + part},small\n")
    program = """
        rows = pw.io.csv.read("in", schema=pw.schema_from_types(n=int, text=str), mode="static")
        ids = rows.reduce(n=pw.reducers.count(), total=pw.reducers.sum(rows.n), id_=pw.reducers.max(rows.id))
        pw.io.subscribe(ids, lambda key, row, time, is_addition: print(*row.values()))
        pw.run()
    """
    alone = spawned(tmp_path, program, 1)
    assert alone.split()[:2] == ["100004", str(sum(range(100_004)))]
    assert spawned(tmp_path, program, 3) == alone
    (tmp_path / "in/1").write_text("n,text\nbad,small\n")
    assert "process 1: in/1, line 2" in outcome(tmp_path, program, "spawn", "-n", 3).stderr


@pytest.mark.parametrize("elsewhere", [None, "k,v\n1,1\n2,2\n"])
def test_files_that_another_machine_lacks_are_read_by_the_first(tmp_path, elsewhere):
    put(tmp_path, "a", range(10))
    put(tmp_path, "b", range(10, 20))
    (tmp_path / "other").mkdir()
    if elsewhere:
        (tmp_path / "other/in").write_text(elsewhere)
    program = '    rank and os.chdir("other")' + LIVE_SUM.replace("v=int))", 'v=int), mode="static")')
    spawned(tmp_path, program, 2)
    assert net_rows(tmp_path / "out.csv") == {(str(k), str(sum(range(k, 20, 5)))): 1 for k in range(5)}


def test_a_topics_partitions_are_shared_out(tmp_path):
    with Cluster() as cluster:
        topic = cluster.topic(*({"value": str(n), "partition": n % 3} for n in range(30)), partitions=3)
        program = f"""
            settings = {cluster.settings()}
            rows = pw.io.kafka.read(settings, {topic!r}, format="plaintext", mode="static", autogenerate_key=True)
            pw.io.csv.write(rows.select(rows.data), "out.csv")
            pw.run()
        """
        spawned(tmp_path, program, 2)
        assert net_rows(tmp_path / "out.csv") == {(str(n),): 1 for n in range(30)}
        cluster.send(topic, {"value": b"\xff", "partition": 1})
        assert "process 1: " in outcome(tmp_path, program, "spawn", "-n", 2).stderr


@pytest.mark.parametrize("is_persisted", [False, True])
def test_a_live_topics_partitions_are_shared_out_and_resumed(tmp_path, is_persisted):
    """From the journal's offsets, or else from the group's."""
    with Cluster() as cluster:
        topic, settings = cluster.topic(partitions=4), cluster.settings(auto_commit_interval_ms=20)
        settings |= {"session.timeout.ms": "300", "heartbeat.interval.ms": "30"}
        program = f"""
            settings = {settings}
            rows = pw.io.kafka.read(settings, {topic!r}, format="json", schema=pw.schema_from_types(n=int), name="n")
            pw.io.csv.write(rows, "out.csv")
            config = pw.persistence.Config(pw.persistence.Backend.filesystem("state"))
            pw.run(persistence_config=config if {is_persisted} else None)
        """

        def send(numbers):
            cluster.send(topic, *({"value": f'{{"n": {n}}}', "partition": n % 4} for n in numbers))

        def has_read(numbers):
            committed = sum(max(cluster.committed(settings, topic, part), 0) for part in range(4))
            return net_rows(tmp_path / "out.csv") == {(str(n),): 1 for n in numbers} and committed == numbers.stop

        for life, count in enumerate([3, 2]):
            first, start = 0 if is_persisted else 40 * life, 40 * life
            send(range(start, start + 20))
            with started(tmp_path, program, "spawn", "-n", count) as job:
                wait_until(functools.partial(has_read, range(first, start + 20)))
                send(range(start + 20, start + 40))
                wait_until(functools.partial(has_read, range(first, start + 40)))
                cluster.send(topic, {"value": "bad", "partition": 1}) if life else job.terminate()
                assert ("process 1: " in job.communicate(timeout=60)[1]) == bool(life)


def test_one_subject_feeds_functions_in_every_process(tmp_path):
    program = """
        class Numbers(pw.io.python.ConnectorSubject):
            def run(self):
                print("subject")
                for n in range(30):
                    self.next(n=n)
                    self.commit()

        rows = pw.io.python.read(Numbers(), schema=pw.schema_from_types(n=int))
        pw.io.csv.write(rows.select(rows.n, rank=pw.apply_with_type(lambda n: rank, int, rows.n)), "out.csv")
        pw.io.subscribe(rows, lambda key, row, time, is_addition: None, on_end=lambda: print("end"))
        pw.debug.compute_and_print(pw.debug.table_from_markdown("n\\n1"), include_id=False)
        pw.run()
    """
    assert spawned(tmp_path, program, 3).split() == ["n", "1", "subject", "end"]
    found = net_rows(tmp_path / "out.csv")
    assert sorted(int(n) for n, _ in found) == list(range(30))
    assert Counter(rank for _, rank in found) == {"0": 10, "1": 10, "2": 10}


FAILING = """
    def inspect_part(n: int) -> int:
        if rank == 1:
            raise ValueError("cracked")
        return n

    rows = pw.debug.table_from_rows(pw.schema_from_types(n=int), [(n,) for n in range(30)])
    pw.io.csv.write(rows.select(n=pw.apply(inspect_part, rows.n)).remove_errors(), "out.csv")
"""


def test_a_traceback_is_shown_once_and_nothing_is_published(tmp_path):
    job = outcome(tmp_path, FAILING + "    pw.run()", "spawn", "-n", 3)
    assert job.returncode == 1
    assert job.stderr.count("in inspect_part") == 1
    assert job.stderr.count("process 1: ValueError: cracked") == 1
    assert not net_rows(tmp_path / "out.csv")


def test_all_failures_reach_the_error_log(tmp_path):
    ending = """    pw.io.csv.write(pw.global_error_log().select(pw.this.message), "log.csv")
    pw.run(terminate_on_error=False)"""
    spawned(tmp_path, FAILING + ending, 3)
    assert len(net_rows(tmp_path / "out.csv")) == 20
    assert net_rows(tmp_path / "log.csv") == {("ValueError: cracked",): 10}


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("if rank: pw.io.null.write(pw.debug.table_from_markdown('a\\n1'))", "different pipelines"),
        ("if rank: sys.exit()", "process 1: its program has ended"),
        ("if not rank: raise KeyError('first')", "KeyError: 'first'"),
    ],
)
def test_processes_that_go_different_ways_end_the_job(tmp_path, mistake, cause):
    put(tmp_path, "a", [1])
    job = outcome(tmp_path, f"    {mistake}{LIVE_SUM}", "spawn", "-n", 2)
    assert job.returncode == 1
    assert cause in job.stderr
    assert job.stderr.count("Traceback") == 1


def test_processes_that_were_started_apart_are_refused(tmp_path):
    program = "import thalweg; thalweg.run()"
    environment = os.environ | {"PATHWAY_PROCESSES": "2", "UCX_TLS": "self,sm"}
    job = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, timeout=60)
    assert "thalweg spawn -n 2" in job.stderr


def test_a_program_runs_under_mpiexec_and_its_children_run_alone(tmp_path):
    (tmp_path / "job.py").write_text("""
import subprocess, sys
import thalweg as pw
if len(sys.argv) == 1:
    subprocess.run([sys.executable, "job.py", "child"], check=True)
name = sys.argv[-1] + "\\n"
pw.io.subscribe(pw.debug.table_from_markdown("n\\n1"), lambda key, row, time, is_addition: sys.stdout.write(name))
pw.run()
""")
    command = [file_of_mpich("mpiexec"), "-n", "2", sys.executable, "job.py"]
    output = subprocess.check_output(command, cwd=tmp_path, stdin=subprocess.DEVNULL, text=True, timeout=60)
    assert sorted(output.split()) == ["child", "child", "job.py"]


def test_a_job_listens_on_no_network_and_ctrl_c_leaves_nothing(tmp_path):
    put(tmp_path, "a", [1])
    with started(tmp_path, LIVE_SUM, "spawn", "-n", 2) as job:
        wait_until(lambda: net_rows(tmp_path / "out.csv"))
        processes = [job.pid, process_id(tmp_path, 0), process_id(tmp_path, 1)]
        sockets = subprocess.check_output([shutil.which("ss"), "-Hltunp"], text=True).splitlines()
        own = [line.split()[4] for line in sockets if any(f"pid={process}," in line for process in processes)]
        assert own
        assert all("%lo:" in address for address in own)
        job.send_signal(signal.SIGINT)
        assert job.communicate(timeout=60)[1].count("Traceback") == 1
    assert job.returncode != 0
    wait_until(lambda: all(map(is_gone, processes)))


# Every kind of state that ranks deal out differently: keyed tables, a memo, waiting rows, and windows that wait.
PERSISTED = """
    import random
    rows = pw.io.csv.read("in", schema=pw.schema_from_types(k=int, v=int), name="rows", autocommit_duration_ms=1)
    drawn = rows.select(rows.k, rows.v, draw=pw.udf(lambda v: random.getrandbits(60), return_type=int)(rows.v))
    sizes = drawn.groupby(drawn.k).reduce(drawn.k, size=pw.reducers.count())
    pw.io.csv.write(drawn.join(sizes, drawn.k == sizes.k).select(drawn.v, sizes.size, drawn.draw), "joined.csv")
    pw.io.csv.write(rows.buffer(rows.v, 100).select(pw.this.v), "buffered.csv")
    behavior = pw.temporal.exactly_once_behavior(shift=100)
    windows = rows.windowby(rows.v, window=pw.temporal.tumbling(10), behavior=behavior)
    pw.io.csv.write(windows.reduce(pw.this._pw_window_start, size=pw.reducers.count()), "windows.csv")
    backend = pw.persistence.Backend.filesystem("state")
    config = pw.persistence.Config(backend, persistence_mode=pw.PersistenceMode.OPERATOR_PERSISTING)

    from thalweg import _run, _team
    from thalweg.internals.parse_graph import G
    _run.execute(G.sinks, tuning=_run.Tuning(checkpoint_bytes=1), team=_team.join(), persistence_config=config)
"""


def test_a_killed_job_resumes_exactly_on_any_number_of_processes(tmp_path):
    """This mode keeps no input, so the state must come from checkpoints."""
    for life, count in enumerate([2, 3, 3, 1, 2]):
        with started(tmp_path, PERSISTED, "spawn", "-n", count) as job:
            for end in (200 * life + 100, 200 * life + 200):
                put(tmp_path, str(end), range(end - 100, end))
                shown = {(str(v),): 1 for v in range(end - 100)}
                wait_until(lambda shown=shown: net_rows(tmp_path / "buffered.csv") == shown or job.poll())
            (tmp_path / "in" / str(end - 100)).unlink() if life == 4 else None
            present = [v for v in range(end) if life < 4 or not 800 <= v < 900]
            pairs = Counter((str(v), str(len(present) // 5)) for v in present)
            wait_until(
                lambda pairs=pairs: Counter(row[:2] for row in net_rows(tmp_path / "joined.csv")) == pairs or job.poll()
            )
            assert set(net_rows(tmp_path / "joined.csv").values()) == {1}
            os.kill(process_id(tmp_path, life % count), signal.SIGKILL)
            assert job.wait(60) != 0
            wait_until(lambda count=count: all(is_gone(process_id(tmp_path, rank)) for rank in range(count)))
    assert net_rows(tmp_path / "windows.csv").items() >= {(str(start), "10"): 1 for start in range(0, 790, 10)}.items()
