"""`thalweg web-dashboard`."""

from __future__ import annotations

import json
import sys
import time

from thalweg._monitoring.dashboard import latest_record
from thalweg._monitoring.server import Server

_STALE_SECONDS = 30  # The file of a run that was killed still says that it is running.


def serve(folder: str, port: int) -> None:
    """Until Ctrl-C. The page follows a run that is still writing, and moves on to a later one."""

    def state() -> bytes:
        if not (record := latest_record(folder)):
            raise FileNotFoundError(
                f"no run has left its metrics in {folder}. One does after "
                f"pw.set_monitoring_config(detailed_metrics_dir={folder!r})"
            )
        content = json.loads(record.read_bytes())
        if content["status"] in ("starting", "running") and time.time() - record.stat().st_mtime > _STALE_SECONDS:
            content["status"] = "lost"
        return json.dumps(content).encode()

    try:
        state()
        server = Server(port, state, {}, "--port sets another")
    except OSError as failure:
        sys.exit(str(failure))
    print(f"The dashboard is at {server.url}", flush=True)
    try:
        server.serve()
    except KeyboardInterrupt:
        server.close()
