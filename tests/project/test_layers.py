"""Which headers each part of the C code may include. docs/architecture.md gives the reasons."""

import re
from pathlib import Path

from .checkout import ROOT

# A folder under src/ may include from itself, and from those before it here.
LAYERS = "base team value column expr plan state index ops format connect persist runtime api".split()  # noqa: SIM905

# Headers with no call to the operating system. Any other belongs in src/base/os_*.
PORTABLE_HEADERS = {
    *("assert.h", "ctype.h", "errno.h", "float.h", "inttypes.h", "limits.h", "math.h", "stdalign.h", "stdarg.h"),
    *("stdatomic.h", "stdbool.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "wctype.h"),
    *("charconv", "fnmatch.h", "immintrin.h", "strings.h", "xxhash.h"),
}


def includes(*folders: str) -> list[tuple[Path, str, bool]]:
    """Each file's path, a header that it includes, and whether that is a system header."""
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".cc", ".h")]
    found = [
        (path.relative_to(ROOT), header, opening == "<")
        for path in sorted(files)
        for opening, header in re.findall(r'^\s*#\s*include\s*([<"])([^>"]+)', path.read_text(), re.MULTILINE)
    ]
    assert found
    return found


def is_in(folder: Path, header: str) -> bool:
    path = (ROOT / folder / header).resolve()
    return path.is_file() and path.is_relative_to(ROOT / folder)


def test_every_folder_of_the_engine_is_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir()} <= set(LAYERS)


def test_a_layer_includes_only_those_before_it():
    def is_allowed(path: Path, header: str) -> bool:
        allowed = ["thalweg", *LAYERS[: LAYERS.index(path.parts[1]) + 1]]
        return Path(header).parts[0] in allowed and ".." not in header

    own_headers = [(path, header) for path, header, is_system in includes("src") if not is_system]
    assert [include for include in own_headers if not is_allowed(*include)] == []


def test_users_of_the_engine_include_only_its_public_headers():
    offenders = [
        (path, header)
        for path, header, is_system in includes("include", "bindings", "examples", "benchmarks")
        if not (is_system or is_in(Path("include"), header) or is_in(path.parent, header))
    ]
    assert offenders == []


def test_only_the_os_files_reach_the_operating_system():
    offenders = [
        (path, header)
        for path, header, is_system in includes("include", "src")
        if is_system and header not in PORTABLE_HEADERS and not path.match("src/base/os_*")
    ]
    assert offenders == []
