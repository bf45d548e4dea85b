"""Makes `pathway`, and every module below it, another name for `thalweg` and its modules."""

from __future__ import annotations

import sys

import thalweg

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from thalweg import *  # noqa: F403


def _real_name(alias: str) -> str:
    return "thalweg" + alias.removeprefix("pathway")


class _AliasImporter:
    """Without it, the import system would load a second copy of each module under the other name."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("pathway."):
            return None
        from importlib.util import find_spec, spec_from_loader

        return find_spec(_real_name(name)) and spec_from_loader(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        __import__(_real_name(module.__name__))
        sys.modules[module.__name__] = sys.modules[_real_name(module.__name__)]


if __name__ == "__main__":
    from thalweg._cli import main

    main()
else:
    sys.meta_path.insert(0, _AliasImporter())
    sys.modules[__name__] = thalweg
