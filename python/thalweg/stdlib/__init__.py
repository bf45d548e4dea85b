"""The standard library: algorithms and helpers that are written with tables' own methods."""

from thalweg._lazy import load_on_use

__all__ = ["graphs", "indexing", "ml", "ordered", "stateful", "statistical", "temporal", "utils", "viz"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.stdlib import graphs, indexing, ml, ordered, stateful, statistical, temporal, utils, viz
else:
    __getattr__, __dir__ = load_on_use(__name__, __all__)
