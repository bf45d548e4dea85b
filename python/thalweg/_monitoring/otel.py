"""Sends the metrics to an OpenTelemetry collector, through the SDK's exporter for gRPC."""

from __future__ import annotations

import os
import threading
import time

from opentelemetry.exporter.otlp.proto.grpc.metric_exporter import OTLPMetricExporter
from opentelemetry.sdk.metrics import export
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

import thalweg
from thalweg._caller import number_from_environment
from thalweg._monitoring.metrics import Distribution, Metric, latency_ms, metrics_of
from thalweg._monitoring.observer import Observer, Overview

_INTERVAL_SECONDS = 60
_TIMEOUT_SECONDS = 3  # A collector that is down delays the end of a run by this.
_VARIABLES = {"service.namespace": "PATHWAY_SERVICE_NAMESPACE", "service.instance.id": "PATHWAY_SERVICE_INSTANCE_ID"}


class Exporter:
    """The SDK's instruments cannot observe a histogram that is counted elsewhere, so this fills its data classes."""

    def __init__(self, endpoint: str, run_id: str, program: str) -> None:
        self._interval = number_from_environment("PATHWAY_METRICS_READER_INTERVAL_SECONDS") or _INTERVAL_SECONDS
        attributes = {"service.version": thalweg.__version__, "service.instance.id": run_id, "run.id": run_id}
        attributes |= {name: os.environ[variable] for name, variable in _VARIABLES.items() if os.environ.get(variable)}
        self._resource = Resource.create(attributes)
        if str(self._resource.attributes["service.name"]).startswith("unknown_service"):
            self._resource = self._resource.merge(Resource({"service.name": program}))
        has_timeout = any(os.environ.get(f"OTEL_EXPORTER_OTLP_{part}TIMEOUT") for part in ("", "METRICS_"))
        self._exporter = OTLPMetricExporter(endpoint, timeout=None if has_timeout else _TIMEOUT_SECONDS)
        self._began_ns = time.time_ns()
        self._has_ended = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, observer: Observer) -> None:
        self._thread = threading.Thread(target=self._serve, args=[observer], name="thalweg exporter", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._has_ended.set()
        if self._thread:
            self._thread.join()
        self._exporter.shutdown()  # type: ignore[no-untyped-call,unused-ignore]

    def _serve(self, observer: Observer) -> None:
        is_last = False
        while not is_last:
            is_last = self._has_ended.wait(self._interval)
            overview = observer.look()
            metrics = [self._converted(each) for each in metrics_of(overview) + _pathways(overview) if each.samples]
            scope = export.ScopeMetrics(InstrumentationScope("thalweg", thalweg.__version__), metrics, "")
            self._exporter.export(export.MetricsData([export.ResourceMetrics(self._resource, [scope], "")]))

    def _converted(self, metric: Metric) -> export.Metric:
        times, cumulative = (self._began_ns, time.time_ns()), export.AggregationTemporality.CUMULATIVE
        numbers, histograms = [], []
        for labels, value in metric.samples:
            if isinstance(value, Distribution):
                summary = (sum(value.counts), value.total, value.counts, value.bounds)
                histograms.append(export.HistogramDataPoint(labels, *times, *summary, None, None))  # type: ignore[arg-type]
            else:
                numbers.append(export.NumberDataPoint(labels, *times, value))
        kinds: dict[str, export.Gauge | export.Sum | export.Histogram] = {
            "gauge": export.Gauge(numbers),
            "counter": export.Sum(numbers, cumulative, is_monotonic=True),
            "histogram": export.Histogram(histograms, cumulative),
        }
        return export.Metric(metric.name, metric.description, metric.unit, kinds[metric.kind])


def _pathways(overview: Overview) -> list[Metric]:
    """The gauges that Pathway sends, for the charts and alerts that are built on them."""
    user, system, *_ = os.times()
    gauges = [
        ("process.memory.usage", "By", overview.pace.process_bytes),
        ("process.cpu.utime", "s", user),
        ("process.cpu.stime", "s", system),
        ("latency.input", "ms", latency_ms(overview)),
        ("latency.output", "ms", latency_ms(overview)),
    ]
    return [Metric(name, "gauge", unit, "", [({}, value)]) for name, unit, value in gauges]
