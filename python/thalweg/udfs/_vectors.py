"""Calls a vectorised function: with an array for each argument, and again for each half of a batch that fails."""

from __future__ import annotations

import functools
import sys

from thalweg import _callables, _engine
from thalweg._arrow import is_arrow, take_arrow
from thalweg.udfs._chunks import call_in_turn, one_for_each_row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    from thalweg._context import RunContext
    from thalweg._dtype import DType
    from thalweg._engine import Batch

    _Reader = Callable[[Batch, int, int, int], object]  # Takes the argument's position, the first row and the count.

_DEFAULT_ROWS = 65_536
_MOST_ROWS = 2**24  # That the engine gathers. A larger max_batch_size is only never reached.

# glibc returns free memory to the system once there is twice as much as the largest block that was ever freed. Until
# that is large, each batch's temporaries fault their pages in anew, which can take several times as long as the call.
bytes(24 << 20)


class Vectorised:
    """A function of a batch from the engine, as `Plan.vector_udf` takes it."""

    def __init__(
        self,
        function: Callable[..., Any],
        readers: Sequence[_Reader],
        dtype: DType,
        max_batch_size: int | None,
        context: RunContext | None,
    ) -> None:
        """`context` is given if the function is async."""
        self._function = function
        self._readers = readers
        self._dtype = dtype
        self._size = min(max_batch_size or _DEFAULT_ROWS, _MOST_ROWS)
        self._call_all = functools.partial(context.event_loop().call_all if context else call_in_turn, function)
        self._overlaps = context is not None
        # Several small batches come together, to overlap or to share the cost of coming.
        self.gathered_rows = self._size * max(1, _DEFAULT_ROWS // self._size)

    def __call__(self, batch: Batch, row_count: int) -> None:
        parts = [(first, min(self._size, row_count - first)) for first in range(0, row_count, self._size)]
        self._compute(batch, parts)

    def _compute(self, batch: Batch, parts: list[tuple[int, int]]) -> None:
        if len(parts) > 1 and not self._overlaps:
            for part in parts:
                self._compute(batch, [part])
            return
        calls = [[read(batch, position, *part) for position, read in enumerate(self._readers)] for part in parts]
        answers, failures = self._call_all(calls)
        for index, (first, count) in enumerate(parts):
            failure = failures.get(index) or self._keep(batch, first, count, answers[index])
            if failure is None:
                continue
            if count == 1 or not isinstance(failure, Exception):
                batch.fail(first, failure)
            else:
                self._compute(batch, [(first, count // 2), (first + count // 2, count - count // 2)])

    def _keep(self, batch: Batch, first: int, count: int, answer: Any) -> Exception | None:
        try:
            answer = _without_pandas(answer)
            if is_arrow(answer):
                answer = take_arrow(answer)
                self._check_length(len(answer), count)
                batch.set_arrow(first, answer)
            elif (np := sys.modules.get("numpy")) and isinstance(answer, np.ndarray) and answer.ndim:
                from thalweg.udfs._numpy import set_results

                self._check_length(len(answer), count)
                set_results(batch, first, answer, self._dtype)
            else:
                batch.set_objects(first, tuple(one_for_each_row(answer, count, self._function)))
        except Exception as failure:
            return failure
        return None

    def _check_length(self, length: int, count: int) -> None:
        if length != count:
            name = _callables.name_of(self._function)
            raise ValueError(f"{name} was given a batch of {count} rows, and returned {length}")


def _without_pandas(answer: Any) -> Any:
    """A Series would need pyarrow to give Arrow data, and would then give a null for each NaN."""
    if (pd := sys.modules.get("pandas")) and isinstance(answer, pd.Series | pd.Index):
        if isinstance(answer.dtype, sys.modules["numpy"].dtype):
            return answer.to_numpy()
        return answer.to_numpy(dtype=object, na_value=None)
    return answer


class _CacheableArray:
    """Arrow data that a cache can tell by its values."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, batch: Batch, *where: int) -> None:
        self._array = batch.as_arrow(*where)
        self._values = batch.as_objects(*where)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._array.__arrow_c_array__()

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[type, tuple[list[Any]]]:
        return list, (self._values,)


def readers_for(form: str, name: str, dtypes: Iterable[DType], propagates_none: bool, is_cached: bool) -> list[_Reader]:
    """Refuses the arguments that cannot be given in that form."""
    readers: list[_Reader] = []
    for number, dtype in enumerate(dtypes, 1):
        if form == "arrow":
            _engine.arrow_schema([(f"argument {number} of {name}", dtype.for_engine)], _engine.ARROW_NATIVE)
            readers.append(_CacheableArray if is_cached else _engine.Batch.as_arrow)
        elif dtype.holds_none and dtype.kind != _engine.ANY and not propagates_none:
            raise TypeError(
                f"argument {number} of {name} is {dtype}, but a numpy array cannot hold None. "
                'Pass propagate_none=True or batch="arrow", or use pw.coalesce or pw.unwrap'
            )
        else:
            from thalweg.udfs._numpy import reader_of

            readers.append(reader_of(dtype))
    return readers
