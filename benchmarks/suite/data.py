"""Seeded input. A case asks for columns by name, and each name stands for one shape of data."""

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pathway as pw

Maker = Callable[[np.random.Generator, int], Any]

_YEAR_2024_S = 1_704_067_200
_ASCII = "abcdefghijklmnopqrstuvwxyzABCDE"
_FOREIGN = "абвгдежзийклмнопАБВГДéèüöñÉÜ水流川谷"


def _below(limit: int) -> Maker:
    return lambda rng, count: rng.integers(limit, size=count)


def _joined(*parts: str | Maker) -> Maker:
    def make(rng: np.random.Generator, count: int) -> pa.Array:
        texts = [part if isinstance(part, str) else pa.array(part(rng, count)).cast(pa.string()) for part in parts]
        return pc.binary_join_element_wise(*texts, "")

    return make


def _words(letters: str, shortest: int, longest: int) -> Maker:
    def make(rng: np.random.Generator, count: int) -> pa.Array:
        lengths = rng.integers(shortest, longest + 1, size=min(count, 5000))
        text = "".join(rng.choice(list(letters), size=len(lengths) + longest))
        vocabulary = pa.array([text[start : start + length] for start, length in enumerate(lengths)])
        return vocabulary.take(rng.integers(len(vocabulary), size=count))

    return make


def _with_nulls(make: Maker) -> Maker:
    return lambda rng, count: pc.if_else(rng.random(count) < 0.2, None, make(rng, count))


def _typed(make: Maker, *types: pa.DataType) -> Maker:
    return lambda rng, count: functools.reduce(pc.cast, types, pa.array(make(rng, count)))


def _distinct(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.permutation(count)


def _fractions(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.random(count)


def _prices(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.integers(100_000, size=count) / 100


def _flags(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.random(count) < 0.5


def _seconds(rng: np.random.Generator, count: int) -> np.ndarray:
    return _YEAR_2024_S + rng.integers(365 * 86_400, size=count)


def _event_times(rng: np.random.Generator, count: int) -> np.ndarray:
    """Distinct, 10 apart, and up to 2,000 out of order."""
    return 10 * np.argsort(np.arange(count) + rng.integers(200, size=count), kind="stable")


def _lists(make: Maker, length: int) -> Maker:
    return lambda rng, count: pa.FixedSizeListArray.from_arrays(make(rng, count * length), length)


_word = _words(_ASCII, 3, 10)
_document = _joined(
    *('{"id":', _distinct, ',"user":{"name":"', _word, '","address":{"zip":', _below(99_999), '}},"tags":["', _word),
    *('","b"],"paid":', _flags, ',"price":', _below(1000), ".5}"),
)

COLUMNS: dict[str, tuple[Any, Maker]] = {
    # Keys
    "n": (int, _distinct),
    "one": (int, _below(1)),
    "g": (int, _below(1000)),
    "many": (int, lambda rng, count: rng.integers(count // 10 + 1, size=count)),
    "ref": (int, lambda rng, count: rng.integers(count, size=count)),
    "skewed": (int, lambda rng, count: (rng.zipf(1.2, size=count) - 1) % count),
    "sparse": (int, lambda rng, count: _distinct(rng, count) * 2_654_435_761),
    "name": (str, _joined("customer-", _distinct)),
    "url": (str, _joined("https://example.com/a/rather/long/path/that/all/rows/share/", _distinct, "/index.html")),
    # Numbers
    "i": (int, _below(1_000_000)),
    "j": (int, lambda rng, count: rng.integers(1, 100, size=count)),
    "x": (float, _fractions),
    "y": (float, _fractions),
    "price": (float, _prices),
    "flag": (bool, _flags),
    "maybe_g": (int | None, _with_nulls(_below(1000))),
    "maybe_x": (float | None, _with_nulls(_fractions)),
    # Text
    "word": (str, _word),
    "maybe_word": (str | None, _with_nulls(_word)),
    "long": (str, _words(_ASCII + "    ", 100, 400)),
    "foreign": (str, _words(_FOREIGN, 5, 30)),
    "quoted": (str, _joined('a "', _word, '", and\n', _word)),
    "digits": (str, _typed(_below(10**9), pa.string())),
    "decimals": (str, _typed(_prices, pa.string())),
    "truth": (str, _typed(_flags, pa.string())),
    "stamp": (str, _typed(_seconds, pa.timestamp("s"), pa.string())),
    # Times
    "t": (int, _event_times),
    "epoch": (int, _seconds),
    "naive": (pw.DateTimeNaive, _typed(_seconds, pa.timestamp("s"), pa.timestamp("ns"))),
    "utc": (pw.DateTimeUtc, _typed(_seconds, pa.timestamp("s", "UTC"), pa.timestamp("ns", "UTC"))),
    "span": (pw.Duration, _typed(_below(10**6), pa.duration("s"), pa.duration("ns"))),
    # Nested values
    "numbers": (list[int], _typed(_lists(_below(1000), 4), pa.list_(pa.int64()))),
    "vector": (np.ndarray[tuple[int], np.dtype[np.float64]], _lists(_fractions, 64)),
    "doc": (pw.Json, _document),
}


def _definition(name: str) -> tuple[Any, Maker]:
    """A number after a name asks for another column of the same shape: `x2` is not `x`."""
    return COLUMNS[name.rstrip("0123456789")]


@functools.lru_cache(maxsize=64)
def _column(name: str, count: int, seed: int, position: int) -> pa.Array:
    return pa.array(_definition(name)[1](np.random.default_rng([seed, position, zlib.crc32(name.encode())]), count))


@dataclass(frozen=True)
class Rows:
    """One input of a case: the names of its columns, its share of the case's rows, and its primary key."""

    columns: str
    share: float = 1
    key: str | None = None

    def generate(self, count: int, seed: int, position: int) -> pa.Table:
        count = max(round(count * self.share), 1)
        return pa.table({name: _column(name, count, seed, position) for name in self.columns.split()})

    def schema(self, *, append_only: bool | None = None) -> Any:
        columns = {
            name: pw.column_definition(dtype=_definition(name)[0], primary_key=name == self.key)
            for name in self.columns.split()
        }
        return pw.schema_builder(columns, properties=pw.SchemaProperties(append_only=append_only))
