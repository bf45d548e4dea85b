"""Sample data to try classifiers on."""

from thalweg.stdlib.ml.datasets import classification

__all__ = ["classification"]
