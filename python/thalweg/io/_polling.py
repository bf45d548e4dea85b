"""The pauses of a connector that looks at its server now and then. Someone who waits for the run cuts them short."""

from __future__ import annotations

import threading

from thalweg._context import context_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._engine import Plan, _Table


class Polling:
    def __init__(self, plan: Plan, source: _Table) -> None:
        self._plan = plan
        self._is_asked = threading.Event()
        self._question = plan.ask_when_awaited(source, self._is_asked.set)
        self._owes_answer = self._has_ended = False
        context_of(plan).on_close(self._end)

    def rest(self, seconds: float) -> bool:
        """Follows a look, once all that it found has been handed in. Returns whether the run goes on."""
        if self._owes_answer:
            self._plan.answer(self._question)
        # The look that has just ended may have begun before a question, so only the next one answers that.
        self._owes_answer = not self._has_ended and self._is_asked.wait(seconds)
        if self._owes_answer:
            self._is_asked.clear()
        return not self._has_ended

    def _end(self) -> None:
        self._has_ended = True
        self._is_asked.set()
