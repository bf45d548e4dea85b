"""The benchmarks that stand alone, since they need servers, processes or the C API."""

import re
import subprocess
import sys
from pathlib import Path

_FOLDER = Path(__file__).resolve().parents[1]
SOURCES = {path.stem: path for path in sorted([*_FOLDER.glob("*.py"), *_FOLDER.glob("*.c")])}


def summary(name: str) -> str:
    """The first sentence of the program's opening comment."""
    return re.search(r"\w.*?(?=[.:](\s|\"))", " ".join(SOURCES[name].read_text().split()))[0]


def run(name: str, arguments: list[str]) -> int:
    source, root = SOURCES[name], _FOLDER.parent
    if source.suffix == ".py":
        return subprocess.call([sys.executable, source, *arguments])
    built = subprocess.call(["make", "-C", root, "build-plain"])
    return built or subprocess.call([root / "build" / "plain" / name, *arguments])
