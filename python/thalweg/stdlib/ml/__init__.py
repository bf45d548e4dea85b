"""Nearest neighbours and classifiers on them, fuzzy joins, and hidden Markov models."""

from thalweg._lazy import load_on_use

__all__ = ["classifiers", "datasets", "hmm", "index", "smart_table_ops", "utils"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.stdlib.ml import classifiers, datasets, hmm, index, smart_table_ops, utils
else:
    __getattr__, __dir__ = load_on_use(__name__, __all__)
