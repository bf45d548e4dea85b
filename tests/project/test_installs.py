"""The source needs only compilers and Python, and the wheel only Python, to give a package that runs anywhere.

`THALWEG_TEST_PYTHONS` names more interpreters for the wheel to be tried on, with colons between them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from .checkout import ROOT, check_demo

pytestmark = pytest.mark.installs

TOOLCHAIN = ["ar", "as", "c++", "cc", "g++", "gcc", "git", "ld", "ranlib", "sh", "strip", "uname"]
PYTHONS = [sys.executable, *filter(None, os.environ.get("THALWEG_TEST_PYTHONS", "").split(os.pathsep))]


@pytest.fixture(scope="module")
def bare_environment(tmp_path_factory):
    """Has no CMake, Ninja or make."""
    folder = tmp_path_factory.mktemp("toolchain")
    for tool in TOOLCHAIN:
        (folder / tool).symlink_to(shutil.which(tool))
    return os.environ | {"PATH": str(folder), "PYTHONPATH": ""}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it stands, committed or not, without what it has built."""
    folder = tmp_path_factory.mktemp("repository")
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    git = ["git", f"--git-dir={folder / '.git'}", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    subprocess.run([*git, f"--work-tree={ROOT}", "add", "--all"], cwd=ROOT, check=True)
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "--message=The checkout"], cwd=folder, check=True)
    subprocess.run([*git, "checkout", "--quiet", "."], cwd=folder, check=True)
    return folder


class Venv:
    def __init__(self, folder: Path, environment: dict, python: str = sys.executable):
        self.root = folder / "venv"
        subprocess.run([python, "-m", "venv", self.root], check=True)
        self._folder = folder
        self._environment = environment
        self.python = self.root / "bin/python"

    def run(self, program: str, *arguments, **options) -> str:
        command = [self.root / "bin" / program, *arguments]
        ended = subprocess.run(
            command, cwd=self._folder, env=self._environment, stdout=subprocess.PIPE, text=True, timeout=900, **options
        )
        assert ended.returncode == 0, ended.stdout
        return ended.stdout

    def pip(self, *arguments) -> str:
        """Returns its log, which names the build requirements too."""
        return self.run("pip", "--verbose", *arguments, "--no-compile", stderr=subprocess.STDOUT)

    def check_pipeline(self) -> None:
        example = shutil.copytree(ROOT / "examples/alerts", self._folder / "example")
        check_demo([self.python, "demo.py"], cwd=example, env=self._environment)


def test_install_from_git_without_xxhash(repository, bare_environment, tmp_path):
    # The compiler looks here before the system's folders, so the system's header is out of reach.
    (tmp_path / "xxhash.h").write_text('#error "no xxhash.h on this system"\n')
    venv = Venv(tmp_path, bare_environment | {"C_INCLUDE_PATH": str(tmp_path)})
    assert "pyarrow" in venv.pip("install", f"git+{repository.as_uri()}")
    venv.check_pipeline()


def test_a_build_with_xxhash_does_without_pyarrow(repository, bare_environment, tmp_path):
    log = Venv(tmp_path, bare_environment).pip("install", "--dry-run", "--no-deps", repository)
    assert "Would install thalweg" in log
    assert "pyarrow" not in log


@pytest.fixture(scope="module")
def wheel():
    """What `make wheel` has built."""
    (built,) = ROOT.glob("dist/*.whl")
    return built


def test_the_wheel_is_small_and_serves_every_python(wheel):
    glibc = "2_28" if shutil.which("micromamba") else ""
    assert f"-cp310-abi3-manylinux_{glibc}" in wheel.name
    assert wheel.stat().st_size < 10_000_000


def test_the_wheel_has_one_library_which_names_no_folder_of_the_build(wheel):
    with zipfile.ZipFile(wheel) as files:
        libraries = [files.read(name) for name in files.namelist() if ".so" in Path(name).suffixes]
    assert [os.fsencode(ROOT) in library for library in libraries] == [False]


@pytest.fixture(scope="module", params=PYTHONS)
def installed(request, wheel, tmp_path_factory):
    venv = Venv(tmp_path_factory.mktemp("installed"), os.environ | {"PATH": "", "PYTHONPATH": ""}, request.param)
    venv.pip("install", "--only-binary=:all:", f"{wheel}[kafka,postgres]")
    return venv


def test_the_wheel_runs_the_demo(installed):
    installed.check_pipeline()


def libraries_from(venv: Venv, maps: str) -> set[str]:
    """Which of the engine's libraries a process has loaded from that environment, and not from the system."""
    return set(re.findall(rf" {re.escape(str(venv.root))}/.*/lib(mpi|pq|rdkafka)[-.]", maps))


def test_connectors_load_their_libraries_from_the_extras(installed, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/python")
    from kafka_cluster import Cluster
    from postgres_server import Database, PostgresServer

    with Cluster() as kafka, PostgresServer() as postgres:
        kafka.topic(name="rows")
        settings = map(json.dumps, [kafka.settings(), Database(postgres, "postgres").settings])
        rows, maps = installed.run("python", ROOT / "tests/project/through_connectors.py", *settings).split("\n", 1)
    assert rows == "[('Ä', 8), ('B', 10)]"
    assert libraries_from(installed, maps) == {"pq", "rdkafka"}


@pytest.mark.parametrize("command", ["pathway", "thalweg"])
def test_the_command_starts_processes_on_the_mpi_of_the_environment(command, installed, tmp_path):
    program = f"""
import os, pathlib, thalweg as pw
numbers = pw.debug.table_from_rows(pw.schema_from_types(n=int), [(n,) for n in range(100)])
pw.io.subscribe(numbers.reduce(n=pw.reducers.sum(numbers.n)), lambda key, row, time, is_addition: print(row))
pw.run()
pathlib.Path({str(tmp_path)!r}, str(os.getpid())).write_text(pathlib.Path("/proc/self/maps").read_text())
"""
    assert installed.run(command, "spawn", "-n", "2", installed.python, "-c", program) == "{'n': 4950}\n"
    assert [libraries_from(installed, maps.read_text()) for maps in tmp_path.iterdir()] == [{"mpi"}, {"mpi"}]
