"""Packs of ready-made parts for one kind of application."""

from thalweg._lazy import load_on_use

__all__ = ["llm"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.xpacks import llm
else:
    __getattr__, __dir__ = load_on_use(__name__, __all__)
