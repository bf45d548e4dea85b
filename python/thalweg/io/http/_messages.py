"""For sinks in Python that need each change both as values and as JSON."""

from __future__ import annotations

from thalweg.io._sinks import TableSink

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from thalweg._engine import Pointer
    from thalweg._graph.lower import Frame, Lowering

    OnChange = Callable[[Pointer, dict[str, Any], int, bool], object]

MESSAGE = "<message>"


class MessageSink(TableSink):
    """Hands each change to a function. If it `wants_messages`, the row also has the change as JSON, under MESSAGE."""

    wants_messages = True

    def connect(self, lowering: Lowering) -> OnChange:
        """The function for one run."""
        raise NotImplementedError

    def build(self, lowering: Lowering, frame: Frame) -> None:
        message_name = MESSAGE if self.wants_messages else None
        callbacks = (self.connect(lowering), None, None)
        lowering.plan.subscribe(frame.table, callbacks, False, self.sort_by, message_name)
