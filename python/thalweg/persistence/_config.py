"""`Config`, and the one that the variables for record and replay describe."""

from __future__ import annotations

import os

from thalweg._caller import choose, switch, warn
from thalweg.persistence._backends import Backend
from thalweg.persistence._modes import PersistenceMode, SnapshotAccess

REPLAY_MODES = {"batch": PersistenceMode.BATCH, "speedrun": PersistenceMode.SPEEDRUN_REPLAY}


class Config:
    """Where and what a run persists.

    Args:
        backend: The storage. One run at a time can have it.
        snapshot_interval_ms: The least time between checkpoints. Every commit is stored, whatever this is.
        snapshot_access: Set it to record a run, or to replay one without storing more.
        persistence_mode: What to keep; see `pw.PersistenceMode`.
        continue_after_replay: Whether the sources are read once a replay has ended.
        worker_scaling_enabled: Is refused. To change the number of processes, restart the job with another.
        workload_tracking_window_ms: Has no effect.
    """

    def __init__(
        self,
        backend: Backend,
        *,
        snapshot_interval_ms: int = 0,
        snapshot_access: SnapshotAccess = SnapshotAccess.FULL,
        persistence_mode: PersistenceMode = PersistenceMode.PERSISTING,
        continue_after_replay: bool = True,
        worker_scaling_enabled: bool = False,
        workload_tracking_window_ms: int = 120000,
    ) -> None:
        for name, value, kind, example in [
            ("backend", backend, Backend, "pw.persistence.Backend.filesystem('state')"),
            ("snapshot_interval_ms", snapshot_interval_ms, int, "1000"),
            ("snapshot_access", snapshot_access, SnapshotAccess, "pw.persistence.SnapshotAccess.RECORD"),
            ("persistence_mode", persistence_mode, PersistenceMode, "pw.PersistenceMode.PERSISTING"),
        ]:
            if not isinstance(value, kind):
                raise TypeError(f"{name} must be a value such as {example}, not {value!r}")
        if snapshot_interval_ms < 0:
            raise ValueError(f"snapshot_interval_ms must be at least 0, not {snapshot_interval_ms}")
        if worker_scaling_enabled:
            raise ValueError(
                "a job does not change its number of processes by itself. Leave worker_scaling_enabled out, and "
                "restart the job with another number when you need one"
            )
        if persistence_mode is PersistenceMode.REALTIME_REPLAY:
            raise NotImplementedError(
                "Thalweg does not replay in real time. SPEEDRUN_REPLAY gives the same commits, without the waits"
            )
        if snapshot_access is SnapshotAccess.REPLAY and persistence_mode not in REPLAY_MODES.values():
            raise ValueError(f"a replay needs the mode BATCH or SPEEDRUN_REPLAY, not {persistence_mode.name}")
        self.backend = backend
        self.snapshot_interval_ms = snapshot_interval_ms
        self.snapshot_access = snapshot_access
        self.persistence_mode = persistence_mode
        self.continue_after_replay = continue_after_replay
        self.worker_scaling_enabled = worker_scaling_enabled
        self.workload_tracking_window_ms = workload_tracking_window_ms

    @classmethod
    def simple_config(
        cls,
        backend: Backend,
        snapshot_interval_ms: int = 0,
        snapshot_access: SnapshotAccess = SnapshotAccess.FULL,
        persistence_mode: PersistenceMode = PersistenceMode.PERSISTING,
        continue_after_replay: bool = True,
    ) -> Config:
        """Deprecated. Call `Config` itself."""
        warn("simple_config is deprecated: call pw.persistence.Config itself", DeprecationWarning)
        return cls(
            backend,
            snapshot_interval_ms=snapshot_interval_ms,
            snapshot_access=snapshot_access,
            persistence_mode=persistence_mode,
            continue_after_replay=continue_after_replay,
        )


def from_environment(folder: str) -> Config:
    accesses = {"record": SnapshotAccess.RECORD, "replay": SnapshotAccess.REPLAY}
    access = choose("PATHWAY_SNAPSHOT_ACCESS", os.environ.get("PATHWAY_SNAPSHOT_ACCESS", "").lower(), accesses)
    variable = "PATHWAY_PERSISTENCE_MODE" if os.environ.get("PATHWAY_PERSISTENCE_MODE") else "PATHWAY_REPLAY_MODE"
    return Config(
        Backend.filesystem(folder),
        snapshot_access=access,
        persistence_mode=choose(variable, (os.environ.get(variable) or "speedrun").lower(), REPLAY_MODES),
        continue_after_replay=switch("PATHWAY_CONTINUE_AFTER_REPLAY", default=False),
    )
