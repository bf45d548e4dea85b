"""`InteractiveCsvPlayer`."""

from __future__ import annotations

import sys
import threading

from thalweg._optional import import_extra
from thalweg.io.python._subject import ConnectorSubject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike


class InteractiveCsvPlayer(ConnectorSubject):
    """A subject for notebooks, which displays a slider, and sends the rows of a CSV file as far as that is moved.

    The source ends after the last row. The slider is also the attribute `slider`.
    """

    def __init__(self, csv_file: str | PathLike[str] = "") -> None:
        import pandas as pd

        super().__init__()
        panel = import_extra("panel", "viz")
        frame = pd.read_csv(csv_file).convert_dtypes()
        self._rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        self._has_news = threading.Event()
        self._is_stopped = False
        panel.extension()
        self.slider = panel.widgets.IntSlider(label="Rows to send", start=0, end=max(len(self._rows), 1), value=0)
        self.slider.param.watch(lambda event: self._has_news.set(), "value")
        if notebook := sys.modules.get("IPython.display"):
            notebook.display(self.slider)

    def run(self) -> None:
        """Send the rows, a commit for each move of the slider."""
        self._is_stopped = False
        sent_count = 0
        while sent_count < len(self._rows) and not self._is_stopped:
            for row in self._rows[sent_count : self.slider.value]:
                self.next(**{str(name): value for name, value in row.items()})
                sent_count += 1
            self.commit()
            if sent_count < len(self._rows):
                self._has_news.wait()
                self._has_news.clear()

    def on_stop(self) -> None:
        """Stop following the slider."""
        self._is_stopped = True
        self._has_news.set()
