"""/healthz, /readyz, and one /metrics for all of a host's workers."""

import socket
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from doorpost.errors import ServiceError
from doorpost.office import Office
from doorpost.settings import HttpSettings
from doorpost.supervisor import Supervisor

TEXT = "text/plain; charset=utf-8"


class HostMetrics(Collector):
    """Each worker's latest metrics, told apart by the label `worker`."""

    def __init__(self, supervisor: Supervisor, office: Office | None) -> None:
        self._supervisor, self._office = supervisor, office

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("doorpost_worker_up", "1 while it reports.", labels=["worker"])
        restarts = CounterMetricFamily("doorpost_worker_restarts", "Restarts.", labels=["worker"])
        merged: dict[str, Metric] = {}
        for number, child in enumerate(self._supervisor.children):
            report, worker = child.report, str(number)
            up.add_metric([worker], report is not None)
            restarts.add_metric([worker], child.restarts)
            for own in report.metrics if report else ():
                family = merged.setdefault(own.name, Metric(own.name, own.documentation, own.type))
                for sample in own.samples:
                    family.add_sample(
                        sample.name, {**sample.labels, "worker": worker}, sample.value
                    )
        yield from (up, restarts, *merged.values())
        if self._office:
            yield from _office_metrics(self._office)


def _office_metrics(office: Office) -> Iterator[Metric]:
    yield GaugeMetricFamily("doorpost_rejected_entries", "Set aside as malformed.", office.rejects)
    given_up = CounterMetricFamily("doorpost_sink_given_up", "Events it refused.", labels=["sink"])
    for name, delivery in office.sinks.deliveries.items():
        given_up.add_metric([name], delivery.given_up)
    lags = GaugeMetricFamily(
        "doorpost_group_lag_seconds", "Age of its oldest unread entry.", labels=["group"]
    )
    for name, lag_s in office.lags_s.items():
        lags.add_metric([name], lag_s)
    capped = GaugeMetricFamily(
        "doorpost_stream_capped", "1 for a day after the cap cost events.", office.capped
    )
    yield from (given_up, lags, capped)


def obstacles(supervisor: Supervisor) -> list[str]:
    """Why the host is not ready. A camera that is down, or a Redis that is away, is no reason."""
    found = []
    for number, child in enumerate(supervisor.children):
        if (report := child.report) is None:
            found.append(f"worker {number}: starting")
        elif not report.status.ready:
            found.append(f"worker {number}: gallery {report.status.gallery}")
    return found


class MonitoringServer(ThreadingHTTPServer):
    def __init__(
        self, settings: HttpSettings, supervisor: Supervisor, office: Office | None
    ) -> None:
        self.supervisor, self.office = supervisor, office
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            raise ServiceError(
                f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
                "Is Doorpost running already? DOORPOST_HTTP__PORT sets another port."
            ) from None
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"http://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: MonitoringServer
    timeout = 10

    def do_GET(self) -> None:
        supervisor = self.server.supervisor
        match self.path.partition("?")[0]:
            case "/healthz":
                self._reply(HTTPStatus.OK, b"ok\n")
            case "/readyz" if waiting := obstacles(supervisor):
                self._reply(HTTPStatus.SERVICE_UNAVAILABLE, "\n".join([*waiting, ""]).encode())
            case "/readyz":
                self._reply(HTTPStatus.OK, b"ready\n")
            case "/metrics":
                body = generate_latest(HostMetrics(supervisor, self.server.office))
                self._reply(HTTPStatus.OK, body, CONTENT_TYPE_LATEST)
            case _:
                self._reply(HTTPStatus.NOT_FOUND, b"Try /healthz, /readyz or /metrics.\n")

    def _reply(self, status: HTTPStatus, body: bytes, content_type: str = TEXT) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes and scrapes would drown the log."""
