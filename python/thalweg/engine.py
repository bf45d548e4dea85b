"""The names that programs written for Pathway take from `pathway.engine`."""

from thalweg.stdlib.indexing import BruteForceKnnMetricKind, USearchMetricKind

__all__ = ["BruteForceKnnMetricKind", "USearchMetricKind"]
