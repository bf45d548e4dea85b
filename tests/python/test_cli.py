"""The `thalweg` command."""

import os
import subprocess
import sys
import sysconfig

import pytest

import thalweg as pw
from jobs import net_rows, outcome
from thalweg._cli import main


def thalweg(*arguments, **options):
    command = [sys.executable, "-m", "thalweg", *map(str, arguments)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120, **options)


@pytest.mark.parametrize("name", ["thalweg", "pathway"])
def test_it_is_installed_under_both_names(name):
    output = subprocess.check_output([os.path.join(sysconfig.get_path("scripts"), name), "--version"], text=True)
    assert output == f"thalweg, version {pw.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("spawn -n 0 python a.py", "at least 1"),
        ("spawn --threads two python a.py", "at least 1"),
        ("spawn", "needs a program"),
        ("spawn --hosts a,,b python a.py", "commas"),
        ("replay --mode slow python a.py", "batch"),
        ("spawn --addresses a:1,b:1 -pi 1 python a.py", "thalweg spawn --hosts a,b python a.py"),
    ],
)
def test_a_bad_value_is_a_usage_error(arguments, advice, capsys):
    with pytest.raises(SystemExit) as exit:
        main(arguments.split())
    assert exit.value.code == 2
    assert advice in capsys.readouterr().err


def test_a_missing_program_is_named():
    job = thalweg("spawn", "-n", 2, "no-such-program")
    assert job.returncode == 127
    assert "'no-such-program'" in job.stderr


def test_each_process_gets_the_variables_and_the_arguments_unchanged():
    script = 'printf "%s\\n" "$PATHWAY_PROCESS_ID/$PATHWAY_PROCESSES/$PATHWAY_THREADS $# $*"'
    job = thalweg("spawn", "-n", 2, "-t", 3, "sh", "-c", script, "sh", "-n", ":", "$(a) 'b'")
    assert sorted(job.stdout.splitlines()) == [f"{rank}/2/3 3 -n : $(a) 'b'" for rank in (0, 1)]


@pytest.mark.parametrize("count", [1, 2])
def test_a_failure_ends_the_rest_and_gives_its_status(count):
    script = f'[ "$PATHWAY_PROCESS_ID" = {count - 1} ] && exit 7; exec sleep 1000'
    assert thalweg("spawn", "-n", count, "sh", "-c", script).returncode == 7


def test_spawn_from_env():
    given = "-t 5 sh -c 'echo $PATHWAY_THREADS'"
    assert thalweg("spawn-from-env", env=os.environ | {"PATHWAY_SPAWN_ARGS": given}).stdout == "5\n"
    idle = thalweg("spawn-from-env")
    assert idle.returncode == 0
    assert "PATHWAY_SPAWN_ARGS" in idle.stderr


def test_a_recording_is_replayed_on_other_processes(tmp_path):
    program = """
        words = pw.io.plaintext.read("words", mode="static", name="words")
        pw.io.csv.write(words.groupby(words.data).reduce(words.data, n=pw.reducers.count()), "out.csv")
        pw.run()
    """
    (tmp_path / "words").write_text("a\nb\na\n")
    assert outcome(tmp_path, program, "spawn", "--record").returncode == 0
    (tmp_path / "words").write_text("c\n")
    assert outcome(tmp_path, program, "replay", "-n", 2, "--mode", "batch").returncode == 0
    assert net_rows(tmp_path / "out.csv") == {("a", "2"): 1, ("b", "1"): 1}


def test_a_program_runs_from_a_repository(tmp_path):
    (tmp_path / "requirements.txt").write_text("pathway[all]==0.33.0\n")
    (tmp_path / "app.py").write_text("import pathway\nprint(pathway.__name__)\n")
    git = "git init -q -b trial . && git add . && git -c user.name=a -c user.email=a@localhost commit -qm a"
    subprocess.run(git, shell=True, cwd=tmp_path, check=True)
    job = thalweg("spawn", "--repository-url", tmp_path, "--branch", "trial", sys.executable, "app.py")
    assert (job.returncode, job.stdout) == (0, "thalweg\n"), job.stderr
