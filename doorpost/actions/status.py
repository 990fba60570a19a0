"""The state of the installation: its gallery, thresholds, workers and cameras."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

from common.alarm import Alarm
from doorpost.actions import alarms
from doorpost.actions.worker_alarms import CAMERA, worker_alarms
from doorpost.installation import Installation
from doorpost.redis.connection import without_password
from events.consumer_groups import group_lags_s
from events.schema import STREAM
from gallery.people import DEFAULT_SITE
from gallery.site_calibration import SiteCalibration, calibrate
from stream.scenes import DEFAULT_SCENE
from stream.worker.status import WorkerStatus, workers

OUTAGE = Alarm(
    "redis",
    "Doorpost cannot read the state of the cameras.",
    "Tell an admin, who can see the cause here.",
)
"""What a limited caller is told of a failure of Redis."""


class Thresholds:
    """The thresholds in force. A site is measured at most once, when it is first needed."""

    def __init__(self, host: Installation) -> None:
        self._host, self._head = host, host.gallery.head()
        self._curve = host.active_manifest().calibration
        counts = host.gallery.count_templates()
        self._counts = {site: counts[site] for site in counts if host.scope.reaches(site)}
        self._calibration = cache(self._calibrate)

    def of_sites(self) -> list[dict[str, Any]]:
        """Each site that has templates, and its threshold at the default scene.

        `rise` is what the likeness of its people adds to that threshold, and `learnt_rise` what a
        learnt template must score on top.
        """
        rows, scene, curve = [], self._host.settings.scene(DEFAULT_SCENE), self._curve
        for site, templates in sorted(self._counts.items()):
            if templates and curve and self._head and self._host.scope.has_all_of(site):
                measured = self._calibration(site)
                threshold = scene.threshold_for(curve, templates, measured.shift)
                rows.append(
                    {
                        "name": site,
                        "people_compared": measured.shift.people,
                        "threshold": round(threshold, 3),
                        "rise": round(threshold - scene.threshold_for(curve, templates), 3),
                        "learnt_rise": round(measured.handicap, 3),
                    }
                )
        return rows

    def of_scenes(self) -> list[dict[str, Any]]:
        """Each scene's threshold at the largest site. A pack without a calibration has none."""
        site = max(self._counts, key=self._counts.__getitem__, default=DEFAULT_SITE)
        curve, templates = self._curve, self._counts.get(site, 0)
        shift = self._calibration(site).shift
        return [
            {
                "name": name,
                "threshold": round(scene.threshold_for(curve, templates, shift), 3),
                "extrapolated": scene.extrapolated(curve, templates),
            }
            for name, scene in self._host.settings.all_scenes().items()
            if curve
        ]

    def _calibrate(self, site: str) -> SiteCalibration:
        if self._head is None or self._curve is None:
            return SiteCalibration()
        return calibrate(self._host.gallery, self._head.active, site, self._curve)


def workers_in_sight(host: Installation) -> list[WorkerStatus]:
    """The live workers, each with only what it says of the cameras at the caller's sites."""
    scope, running = host.scope, workers(host.redis)
    if not scope.is_limited:
        return running

    def narrowed(worker: WorkerStatus) -> WorkerStatus:
        cameras = [
            camera.model_copy(update={"preview": camera.preview and scope.has_all_of(camera.site)})
            for camera in worker.cameras
            if scope.reaches(camera.site)
        ]
        return worker.model_copy(update={"cameras": cameras, "settings": {}})

    return [narrowed(worker) for worker in running]


def current_alarms(host: Installation, of_host: Sequence[Alarm]) -> list[Alarm]:
    """All that the caller may see, also while Redis is down. `of_host` is from `host_alarms`."""
    # A frozen Redis would hold up the answer until its timeout.
    if not any(alarm.problem.startswith(alarms.REDIS_AWAY) for alarm in of_host):
        try:
            return _alarms_in_sight(host, workers_in_sight(host), of_host)
        except alarms.STORE_ERRORS as error:
            if all(alarm.kind != "redis" for alarm in of_host):
                of_host = [alarms.store_alarm("redis", error), *of_host]
    return [OUTAGE] if host.scope.is_limited else list(of_host)


def alarms_in_sight(host: Installation, running: Sequence[WorkerStatus]) -> list[str]:
    """The caller's alarms, to go beside a list of the cameras."""
    of_host = [] if host.scope.is_limited else alarms.host_alarms(host)
    return _beside_cameras(_alarms_in_sight(host, running, of_host))


def alarm_fields(found: Sequence[Alarm]) -> dict[str, Any]:
    """The alarms as `doorpost status --json` gives them."""
    return {"alarms": _beside_cameras(found), "all_alarms": list(map(asdict, found))}


def _alarms_in_sight(
    host: Installation, running: Sequence[WorkerStatus], of_host: Sequence[Alarm]
) -> list[Alarm]:
    """A limited caller gets only the alarms about workers and their own cameras.

    The others quote errors and settings, which may name any person or site.
    """
    if not host.scope.is_limited:
        return alarms.all_alarms(host, running, of_host)
    own = [camera["name"] for camera in describe_cameras(host, running)]
    return worker_alarms(running, own, host.active_manifest().model_id)


def _beside_cameras(found: Sequence[Alarm]) -> list[str]:
    """Leaves out that a camera is down, which the camera's own entry says."""
    return [str(alarm) for alarm in found if alarm.kind != CAMERA]


def describe_cameras(host: Installation, running: Sequence[WorkerStatus]) -> list[dict[str, Any]]:
    """Every camera that is configured or watched. Of two workers, the longer connected counts."""
    found: dict[str, dict[str, Any]] = {
        name: {"site": table.site, "worker": None, "status": None}
        for name, table in host.settings.cameras.items()
        if host.scope.reaches(table.site)
    }
    watched = [(camera, worker.name) for worker in running for camera in worker.cameras]
    for camera, worker in sorted(watched, key=lambda pair: pair[0].up_s):
        found[camera.name] = {"site": camera.site, "worker": worker, "status": camera}
    return [{"name": name, **found[name]} for name in sorted(found)]


def gather(host: Installation) -> dict[str, Any]:
    """What `doorpost status` shows."""
    head, running = host.gallery.head(), workers(host.redis)
    thresholds = Thresholds(host)
    return {
        "redis_url": without_password(host.redis_url),
        "embedded": host.embedded is not None,
        "data_dir": str(host.settings.data_dir),
        "model": host.active_manifest().model_id,
        "candidate": head.candidate.model_id if head and head.candidate else None,
        "previous": head.previous.model_id if head and head.previous else None,
        "people": host.gallery.count_people(),
        "templates": host.gallery.count_templates(),
        "events": host.redis.xlen(STREAM),
        "group_lags_s": group_lags_s(host.redis),
        "learning": host.settings.learning,
        "learnt": host.learnt.count(head.active) if head else 0,
        "sites": thresholds.of_sites(),
        "scenes": thresholds.of_scenes(),
        "workers": [
            worker.model_dump(mode="json", exclude={"offers", "settings"}) for worker in running
        ],
        **alarm_fields(alarms.all_alarms(host, running, alarms.host_alarms(host, thorough=True))),
    }
