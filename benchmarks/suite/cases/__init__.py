"""The cases. Each module here is a family, and lists its own in `CASES`."""

import importlib
import pkgutil

from ..case import Case


def all_cases() -> dict[str, Case]:
    """By their full names, such as `joins/left`."""
    families = [module.name for module in pkgutil.iter_modules(__path__)]
    return {
        f"{family}/{case.name}": case
        for family in families
        for case in importlib.import_module(f".{family}", __name__).CASES
    }
