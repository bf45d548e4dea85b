"""A run's server: the page, and the paths that Prometheus and an orchestrator ask for."""

from __future__ import annotations

from collections.abc import Callable
from http import HTTPStatus

from thalweg._monitoring import metrics
from thalweg._monitoring.dashboard import page_state
from thalweg._monitoring.observer import Observer
from thalweg._monitoring.server import Reply, Routes, Server

_METRICS_TYPE = "text/plain; version=0.0.4"


def server_for(observer: Callable[[], Observer], program: str, port: int, how_to_move: str) -> Server:
    def scrape() -> Reply:
        return Reply(metrics.as_text(metrics.metrics_of(observer().look())).encode(errors="replace"), _METRICS_TYPE)

    def status() -> Reply:
        return Reply(f"{metrics.as_text(metrics.status_metrics(observer().look()))}# EOF\n".encode(), _METRICS_TYPE)

    def readiness() -> Reply:
        if observer().look().status == "starting":
            return Reply(b"starting\n", status=HTTPStatus.SERVICE_UNAVAILABLE)
        return Reply(b"ok\n")

    probes: Routes = {"/metrics": scrape, "/status": status, "/healthz": lambda: Reply(b"ok\n"), "/readyz": readiness}
    return Server(port, lambda: page_state(observer().look(), program), probes, how_to_move)
