"""Locality-sensitive hashing. A bucketer gives a vector `L` buckets, and near vectors are likely to share one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import thalweg as pw
from thalweg._caller import check_positive

Bucketer = Callable[[NDArray[Any]], Iterable[Any]]


def generate_euclidean_lsh_bucketer(d: int, M: int, L: int, A: float = 1.0, seed: int = 0) -> Bucketer:
    """For vectors of length `d`. Two share a bucket if they share a cell of length `A` along each of `M` lines."""
    check_positive(d=d, M=M, L=L, A=A)
    random = np.random.default_rng(seed)
    lines = random.standard_normal((L, M, d))
    lines /= np.linalg.norm(lines, axis=2, keepdims=True)
    shifts = random.uniform(0, A, (L, M))
    return _bucketer(lambda vector: np.floor((lines @ vector + shifts) / A), random, M)


def generate_cosine_lsh_bucketer(d: int, M: int, L: int, seed: int = 0) -> Bucketer:
    """For vectors of length `d`. Two share a bucket if they are on the same side of each of `M` planes."""
    check_positive(d=d, M=M, L=L)
    random = np.random.default_rng(seed)
    normals = random.standard_normal((L, M, d))
    return _bucketer(lambda vector: normals @ vector > 0, random, M)


def _bucketer(cells: Callable[[NDArray[Any]], NDArray[Any]], random: np.random.Generator, count: int) -> Bucketer:
    """Mixes the `count` cells of each bucket into one number, which may wrap around."""
    factors = random.integers(2**62, size=count) | 1
    return lambda vector: cells(np.asarray(vector)).astype(np.int64) @ factors


def lsh(data: pw.Table, bucketer: Bucketer, origin_id: str = "origin_id", include_data: bool = True) -> pw.Table:
    """A row for each bucket of each vector in the column `data`. `bucketing` is its position, and `band` its number."""

    @pw.udf
    def buckets(vector: Any) -> list[tuple[int, Any]]:
        return list(enumerate(bucketer(np.asarray(vector))))

    rows = data.select(data.data, bucket=buckets(data.data), origin=data.id).flatten(pw.this.bucket)
    return rows.select(
        **{origin_id: rows.origin},
        bucketing=rows.bucket[0],
        band=rows.bucket[1],
        **({"data": rows.data} if include_data else {}),
    )
