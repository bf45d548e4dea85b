"""The installed C library, as a program outside the checkout uses it. It comes from the objects in build/plain."""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from .checkout import ROOT

pytestmark = pytest.mark.c_library

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
PROGRAMS = re.findall(r"```c\n(.*?)```\n(?:```text\n(.*?)```)?", (ROOT / "docs/c-api.md").read_text(), re.DOTALL)


class Installed:
    def __init__(self, prefix: Path):
        self.prefix = prefix
        self.environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        self.run("cmake", "--install", ROOT / "build/plain", "--component", "library", "--prefix", prefix)
        (self.library,) = prefix.rglob("libthalweg.so")
        self.headers = sorted((prefix / "include/thalweg").iterdir())
        self.environment |= {"PKG_CONFIG_PATH": f"{self.library.parent}/pkgconfig"}
        self.flags = shlex.split(self.run("pkg-config", "--cflags", "--libs", "thalweg"))

    def run(self, *command, cwd=None) -> str:
        done = subprocess.run(command, env=self.environment, cwd=cwd, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def compile(self, source: Path, program: Path, compiler=("cc", "-std=c11")) -> Path:
        self.run(*compiler, *STRICT, source, "-o", program, *self.flags, f"-Wl,-rpath,{self.library.parent}")
        return program


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installed(tmp_path_factory.mktemp("prefix"))


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "measurements.csv").write_text("name,value\nA,8\nB,10\n")
    (tmp_path / "thresholds.csv").write_text("name,threshold\nA,9\nB,9\n")
    return tmp_path


def alerts(folder: Path) -> list[str]:
    """The changes, without their times."""
    path = folder / "alerts.csv"
    lines = path.read_text().replace('"', "").split("\n")[1:-1] if path.exists() else []
    return [re.sub(r",\d+(,-?1)$", r"\1", line) for line in lines]


def test_it_exports_what_its_headers_declare_and_needs_no_python(installed):
    text = "".join(header.read_text() for header in installed.headers)
    declared = re.findall(r"^TW_API\s[^(;]*?(\w+)\(", text, re.MULTILINE)
    exported = installed.run("nm", "--dynamic", "--defined-only", "--format=just-symbols", installed.library).split()
    assert sorted(exported) == sorted(declared)
    assert all(name.startswith("tw_") for name in exported)

    dynamic = installed.run("readelf", "--dynamic", installed.library)
    version = installed.run("pkg-config", "--modversion", "thalweg").strip()
    assert f'__version__ = "{version}"' in (ROOT / "python/thalweg/__init__.py").read_text()
    assert f"[libthalweg.so.{version.rpartition('.')[0]}]" in dynamic
    assert "python" not in dynamic.lower()
    assert {path.name for path in installed.prefix.iterdir()} == {"include", installed.library.parent.name}


@pytest.mark.parametrize("compiler", [("cc", "-xc", "-std=c11"), ("c++", "-xc++", "-std=c++17")], ids=["C", "C++"])
def test_each_header_compiles_alone(installed, compiler):
    assert len(installed.headers) == len(list((ROOT / "include/thalweg").iterdir()))
    installed.run(*compiler, *STRICT, "-fsyntax-only", f"-I{installed.prefix}/include", *installed.headers)


def test_it_links_from_cpp(installed, tmp_path):
    source = tmp_path / "main.cc"
    source.write_text("#include <thalweg/thalweg.h>\nint main() { tw_plan_destroy(tw_plan_create()); }\n")
    installed.run(installed.compile(source, tmp_path / "main", ("c++", "-std=c++17")))


def test_the_example_builds_with_pkg_config_and_follows_an_edit(installed, inputs):
    source = ROOT / "examples/c/alerts.c"
    assert len(source.read_text().splitlines()) < 80

    def await_alerts(count: int) -> list[str]:
        deadline = time.monotonic() + 60
        while len(alerts(inputs)) < count and program.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)
        return alerts(inputs)

    with subprocess.Popen([installed.compile(source, inputs / "alerts")], cwd=inputs) as program:
        try:
            assert await_alerts(1) == ["B,10,1"]
            (inputs / "edited").write_text("name,threshold\nA,7\nB,11\n")
            (inputs / "edited").replace(inputs / "thresholds.csv")
            assert await_alerts(3) == ["B,10,1", "B,10,-1", "A,8,1"]
        finally:
            program.kill()


def test_the_example_builds_with_find_package(installed, inputs):
    build = inputs / "build"
    installed.run("cmake", "-GNinja", "-S", ROOT / "examples/c", "-B", build, f"-DCMAKE_PREFIX_PATH={installed.prefix}")
    installed.run("cmake", "--build", build)
    installed.run(build / "alerts", "--once", cwd=inputs)
    assert alerts(inputs) == ["B,10,1"]


@pytest.mark.parametrize("number", range(max(len(PROGRAMS), 1)))
def test_each_program_in_the_manual_prints_what_it_says(installed, tmp_path, number):
    code, output = PROGRAMS[number]
    (tmp_path / "main.c").write_text(code)
    assert installed.run(installed.compile(tmp_path / "main.c", tmp_path / "main"), cwd=tmp_path) == output
