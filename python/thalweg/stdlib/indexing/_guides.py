"""What the approximate indexes share. Each is a `Guide`, which proposes rows for the engine to score."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

NO_SLOT = 0xFFFFFFFF
_GREATEST = 1e15  # So that sums of squares stay finite.


def as_matrix(numbers: memoryview, dimensions: int) -> Matrix:
    return np.frombuffer(numbers, np.float32).reshape(-1, dimensions).clip(-_GREATEST, _GREATEST)


def rounded(vectors: Matrix) -> tuple[NDArray[np.int8], Matrix]:
    """A byte for each number, and for each row what 1 stands for."""
    steps = np.maximum(np.abs(vectors).max(axis=1), 1 / _GREATEST) / 127
    return np.rint(vectors / steps[:, None]).astype(np.int8), steps
