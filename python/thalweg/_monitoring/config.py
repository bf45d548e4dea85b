"""`set_monitoring_config`."""

from __future__ import annotations

import os

from thalweg._monitoring import monitor


def set_monitoring_config(
    *, server_endpoint: str | None = None, detailed_metrics_dir: str | os.PathLike[str] | None = None
) -> None:
    """Say where later runs send their metrics. Each call replaces both settings, and what the environment says.

    Args:
        server_endpoint: An OpenTelemetry collector that takes OTLP over gRPC, such as "http://localhost:4317".
            Metrics go there every minute, and when the run ends. It needs `thalweg[otel]`.
        detailed_metrics_dir: A folder in which each run keeps its figures, for `thalweg web-dashboard` to show.
    """
    if not isinstance(server_endpoint, str | None):
        raise TypeError(f'server_endpoint must be a str, such as "http://localhost:4317", not {server_endpoint!r}')
    folder = None if detailed_metrics_dir is None else os.path.abspath(os.fsdecode(detailed_metrics_dir))
    monitor.destinations = server_endpoint, folder
