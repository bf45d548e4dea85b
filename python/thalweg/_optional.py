"""Imports the packages that only some programs need."""

from __future__ import annotations

import importlib
import os

from thalweg import _engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """`extra` is the one in pyproject.toml that installs the module."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ModuleNotFoundError(f"this needs {module}: pip install 'thalweg[{extra}]'", name=module) from None


def use_bundled_library(name: str, package: str) -> None:
    """Has the engine load `lib<name>` from the wheel of `package`, if that is installed, and not from the system."""
    import glob
    from importlib.util import find_spec

    if (spec := find_spec(package)) and spec.origin:
        bundle = os.path.dirname(spec.origin) + ".libs"
        for path in glob.glob(f"{glob.escape(bundle)}/lib{name}-*.so*"):
            _engine.use_library(name, os.fsencode(path))
