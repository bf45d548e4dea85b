"""Names that Pathway has and Thalweg lacks. A program may import one, and is told when it uses it."""

from collections.abc import Callable
from typing import NoReturn


def refuse(name: str, advice: str) -> NoReturn:
    raise NotImplementedError(f"Thalweg has no {name} yet. {advice}")


def absent(names: str, advice: str) -> Callable[[str], type]:
    """The `__getattr__` for a module that lacks the classes in `names`."""

    def find(name: str) -> type:
        if name not in names.split():
            raise AttributeError(name)
        return type(name, (), {"__new__": lambda *args, **kwargs: refuse(name, advice)})

    return find
