"""/healthz, /readyz, and one /metrics for all of a host's workers."""

import secrets
from collections.abc import Iterator

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from common.errors import UsageError
from common.secret_files import read_secret
from doorpost.actions.alarms import KINDS
from doorpost.installation import Installation
from doorpost.runtime.background_jobs import BackgroundJobs
from doorpost.runtime.supervisor import Supervisor


class HostMetrics(Collector):
    """Each worker's latest metrics, told apart by the label `worker`."""

    def __init__(
        self, host: Installation, supervisor: Supervisor, jobs: BackgroundJobs | None
    ) -> None:
        self._host, self._supervisor, self._jobs = host, supervisor, jobs

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("doorpost_worker_up", "1 while it reports.", labels=["worker"])
        restarts = CounterMetricFamily("doorpost_worker_restarts", "Restarts.", labels=["worker"])
        merged: dict[str, Metric] = {}
        for number, worker in enumerate(self._supervisor.workers):
            report, label = worker.report, str(number)
            up.add_metric([label], report is not None)
            restarts.add_metric([label], worker.restarts)
            for own in report.metrics if report else ():
                family = merged.setdefault(own.name, Metric(own.name, own.documentation, own.type))
                for sample in own.samples:
                    family.add_sample(sample.name, {**sample.labels, "worker": label}, sample.value)
        expected = GaugeMetricFamily(
            "doorpost_camera_expected", "1 for each camera in the settings.", labels=["camera"]
        )
        ordered = (
            each.name for worker in self._supervisor.workers for each in worker.config.cameras
        )
        for name in sorted({*self._host.settings.cameras, *ordered}):
            expected.add_metric([name], 1)
        yield from (up, restarts, expected, self._alarms(), *merged.values())
        if self._jobs:
            yield from _job_metrics(self._jobs)

    def _alarms(self) -> Metric:
        reports = [worker.report for worker in self._supervisor.workers]
        raised = {kind for report in reports if report for kind in report.status.alarms}
        raised |= self._jobs.alarms.keys() if self._jobs else set()
        raised |= {"redis"} if self._supervisor.waiting == "Redis" else set()
        alarm = GaugeMetricFamily("doorpost_alarm", "1 while it stands.", labels=["kind"])
        for kind in KINDS:
            alarm.add_metric([kind], kind in raised)
        return alarm


def _job_metrics(jobs: BackgroundJobs) -> Iterator[Metric]:
    yield GaugeMetricFamily("doorpost_rejected_entries", "Set aside as malformed.", jobs.rejects)
    given_up = CounterMetricFamily("doorpost_sink_given_up", "Events it refused.", labels=["sink"])
    for name, delivery in jobs.sinks.deliveries.items():
        given_up.add_metric([name], delivery.given_up)
    lags = GaugeMetricFamily(
        "doorpost_group_lag_seconds", "Age of its oldest unread entry.", labels=["group"]
    )
    for name, lag_s in jobs.lags_s.items():
        lags.add_metric([name], lag_s)
    capped = GaugeMetricFamily(
        "doorpost_stream_capped", "1 for a day after the cap cost events.", jobs.capped
    )
    yield from (given_up, lags, capped)


def obstacles(supervisor: Supervisor) -> list[str]:
    """Why the host is not ready. Once workers run, a camera or store that is down is no reason."""
    if supervisor.waiting:
        return [f"waiting for {supervisor.waiting}"]
    found = []
    for number, worker in enumerate(supervisor.workers):
        if (report := worker.report) is None:
            found.append(f"worker {number}: starting")
        elif not report.status.ready:
            found.append(f"worker {number}: gallery {report.status.gallery}")
    return found


def routes(host: Installation, supervisor: Supervisor, jobs: BackgroundJobs | None) -> APIRouter:
    """These routes take no thread from the pool, so they answer however busy the API is."""
    router = APIRouter(include_in_schema=False, default_response_class=PlainTextResponse)
    settings = host.settings.http
    try:
        token = read_secret(settings.metrics_token, settings.metrics_token_file)
    except ValueError as error:
        raise UsageError(f"http.metrics_token: {error}.") from None

    @router.get("/healthz")
    async def healthz() -> str:
        return "ok\n"

    @router.get("/readyz")
    async def readyz() -> Response:
        waiting = obstacles(supervisor)
        return PlainTextResponse("\n".join(waiting or ["ready"]) + "\n", 503 if waiting else 200)

    @router.get("/metrics")
    async def metrics(request: Request) -> Response:
        given = request.headers.get("authorization", "").encode()
        if token and not secrets.compare_digest(given, f"Bearer {token}".encode()):
            return PlainTextResponse("This needs the metrics token.\n", 401)
        return Response(
            generate_latest(HostMetrics(host, supervisor, jobs)), media_type=CONTENT_TYPE_LATEST
        )

    return router
