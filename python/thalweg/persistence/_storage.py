"""A `Config` as one run has it: open, and in the engine's terms."""

from __future__ import annotations

import contextlib
import os

from thalweg import _engine
from thalweg._context import CACHE_VARIABLE
from thalweg.persistence._config import Config
from thalweg.persistence._modes import PersistenceMode, SnapshotAccess

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_LONGEST_INTERVAL_MS = 2**32 - 1
_BY_ACCESS = {SnapshotAccess.RECORD: _engine.RECORD, SnapshotAccess.OFFSETS_ONLY: _engine.RESUME_POSITIONS}
_BY_MODE = {
    PersistenceMode.PERSISTING: _engine.RESUME,
    PersistenceMode.OPERATOR_PERSISTING: _engine.RESUME,
    PersistenceMode.SELECTIVE_PERSISTING: _engine.RESUME,
    PersistenceMode.UDF_CACHING: _engine.RESUME_POSITIONS,
    PersistenceMode.BATCH: _engine.REPLAY_AS_BATCH,
    PersistenceMode.SPEEDRUN_REPLAY: _engine.REPLAY_AS_RECORDED,
}

# The program's own value of the variable, and then the folder of each run that is under way.
_announced: list[str | None] = []


class Storage:
    """Close it once the engine has let go of it."""

    def __init__(
        self, config: object, cache_folder: str | os.PathLike[str] | None, checkpoint_bytes: int, follows: bool
    ) -> None:
        if not isinstance(config, Config):
            raise TypeError(f"persistence_config must be a pw.persistence.Config, not {config!r}")
        mode = _BY_ACCESS.get(config.snapshot_access, _BY_MODE[config.persistence_mode])
        is_replay = mode in (_engine.REPLAY_AS_BATCH, _engine.REPLAY_AS_RECORDED)
        is_read_only = config.snapshot_access is SnapshotAccess.REPLAY
        self.may_resume = mode == _engine.RESUME
        self.needs_names = not self.may_resume or config.persistence_mode is PersistenceMode.SELECTIVE_PERSISTING
        self.stops_after_replay = is_replay and not config.continue_after_replay
        self.cache_folder = None if cache_folder is None else os.path.abspath(cache_folder)

        with contextlib.ExitStack() as stack:
            folder, mirror = config.backend._address, None
            if config.backend._connect and not follows:
                store = config.backend._connect()  # First, since it says what to install.
                from thalweg.persistence._mirror import Mirror
                from thalweg.persistence._working_copy import working_copy

                folder = stack.enter_context(working_copy())
                mirror = Mirror(store, config.backend._address, folder, is_read_only)
                stack.callback(mirror.close)
            elif not config.backend._connect:
                self.cache_folder = self.cache_folder or folder
                stack.enter_context(_announcing(folder))
            self.close = stack.pop_all().close
        self.for_engine = (
            os.fsencode(folder),
            mode,
            self.may_resume and config.persistence_mode is PersistenceMode.OPERATOR_PERSISTING,
            self.needs_names,
            is_read_only,
            self.stops_after_replay,
            min(config.snapshot_interval_ms, _LONGEST_INTERVAL_MS),
            checkpoint_bytes,
            mirror,
            os.fsencode(config.backend._address),
        )


@contextlib.contextmanager
def _announcing(folder: str) -> Iterator[None]:
    """Tells the program where it may keep caches of its own. Runs on several threads may end in any order."""
    if len(_announced) <= 1:
        _announced[:] = [os.environ.get(CACHE_VARIABLE)]
    _announced.append(folder)
    os.environ[CACHE_VARIABLE] = folder
    try:
        yield
    finally:
        del _announced[_announced.index(folder, 1)]
        if (latest := _announced[-1]) is None:
            os.environ.pop(CACHE_VARIABLE, None)
        else:
            os.environ[CACHE_VARIABLE] = latest
