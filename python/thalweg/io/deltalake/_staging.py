"""Where a persisted run keeps the changes that wait for the table's next version.

Each file holds the commits from one time up to another, and is named after both. Delta's readers and vacuums ignore a
folder whose name starts with an underscore.
"""

from __future__ import annotations

import contextlib
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg.io.deltalake._lake import Lake


class Staging:
    def __init__(self, lake: Lake, writer_id: str) -> None:
        self._lake = lake
        self._folder = f"_thalweg_staging/{writer_id}"
        self._paths: list[str] = []

    def recover(self, committed: int, acknowledged: int) -> tuple[list[Any], int]:
        """The changes that follow on from the time `committed`, and the time that they reach.

        The engine repeats all from `acknowledged` on, so files that reach further are left out. They may be torn.
        """
        import pyarrow.ipc

        names = [name for name in self._lake.names_in(self._folder) if re.fullmatch(r"\d+-\d+\.arrow", name)]
        batches, reached = [], committed
        self._paths = [f"{self._folder}/{name}" for name in names]
        for name, path in zip(names, self._paths, strict=True):
            start, end = map(int, name.removesuffix(".arrow").split("-"))
            if end > acknowledged:
                self._delete(path)
            elif start == reached:
                with self._lake.files.open_input_file(path) as file:
                    batches += pyarrow.ipc.open_stream(file.read()).read_all().to_batches()
                reached = end
        return batches, reached

    def add(self, batches: list[Any], start: int, end: int) -> None:
        import pyarrow.ipc

        path = f"{self._folder}/{start:020}-{end:020}.arrow"
        content = pyarrow.BufferOutputStream()
        with pyarrow.ipc.new_stream(content, batches[0].schema) as stream:
            stream.write_table(pyarrow.Table.from_batches(batches).combine_chunks())
        if self._lake.is_local:
            self._lake.files.create_dir(self._folder)
        # The package's files take only bytes, which is what pyarrow passes on from a buffer of its own.
        with self._lake.files.open_output_stream(path, buffer_size=content.tell() + 1) as file:
            file.write(content.getvalue())
        self._lake.sync([path])
        self._paths.append(path)

    def clear(self) -> None:
        while self._paths:
            self._delete(self._paths[-1])
            self._paths.pop()

    def _delete(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._lake.files.delete_file(path)
