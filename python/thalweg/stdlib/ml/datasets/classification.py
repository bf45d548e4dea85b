"""The MNIST digits. scikit-learn downloads them from OpenML, and keeps them for later calls."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

import thalweg as pw

__all__ = ["load_mnist_sample", "load_mnist_stream"]

_SIZE = 70_000
_TRAINING_SIZE = 60_000


def load_mnist_sample(sample_size: int = _SIZE) -> tuple[pw.Table, pw.Table, pw.Table, pw.Table]:
    """The images and labels to train on, and those to test on, which are a seventh of `sample_size`.

    An image is `data`, an array of 784 numbers from 0 to 1. Its `label` is a digit as text, under the same id.
    """
    fetch = importlib.import_module("sklearn.datasets").fetch_openml
    images, labels = fetch("mnist_784", version=1, return_X_y=True, as_frame=False)
    training = slice(min(sample_size, _SIZE) * _TRAINING_SIZE // _SIZE)
    test = slice(_TRAINING_SIZE, _TRAINING_SIZE + sample_size * (_SIZE - _TRAINING_SIZE) // _SIZE)
    return *_tables(images[training], labels[training]), *_tables(images[test], labels[test])


load_mnist_stream = load_mnist_sample


def _tables(images: NDArray[Any], labels: NDArray[Any]) -> tuple[pw.Table, pw.Table]:
    schema = pw.schema_from_types(data=NDArray[np.float64], label=str)
    table = pw.debug.table_from_rows(schema, list(zip(images / 255, labels, strict=True)))
    return table.select(table.data), table.select(table.label)
