"""The state of the installation: its gallery, thresholds, workers and cameras."""

from collections.abc import Sequence
from typing import Any

from doorpost.actions.alarms import all_alarms
from doorpost.installation import Installation
from doorpost.redis.connection import without_password
from events.consumer_groups import group_lags_s
from events.schema import STREAM
from stream.worker.status import WorkerStatus, workers


def scene_thresholds(host: Installation) -> list[dict[str, Any]]:
    """Each scene's threshold at the largest site. A pack without a calibration has none."""
    curve = host.active_manifest().calibration
    largest = max(host.gallery.count_templates().values(), default=0)
    return [
        {
            "name": name,
            "threshold": round(scene.threshold_for(curve, largest), 3),
            "extrapolated": scene.extrapolated(curve, largest),
        }
        for name, scene in host.settings.all_scenes().items()
        if curve
    ]


def describe_cameras(host: Installation, running: Sequence[WorkerStatus]) -> list[dict[str, Any]]:
    """Every camera that is configured or watched. Of two workers, the longer connected counts."""
    found: dict[str, dict[str, Any]] = {
        name: {"site": table.site, "worker": None, "status": None}
        for name, table in host.settings.cameras.items()
    }
    watched = [(camera, worker.name) for worker in running for camera in worker.cameras]
    for camera, worker in sorted(watched, key=lambda pair: pair[0].up_s):
        found[camera.name] = {"site": camera.site, "worker": worker, "status": camera}
    return [{"name": name, **found[name]} for name in sorted(found)]


def gather(host: Installation) -> dict[str, Any]:
    """What `doorpost status` shows."""
    head, running = host.gallery.head(), workers(host.redis)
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
        "scenes": scene_thresholds(host),
        "workers": [
            worker.model_dump(mode="json", exclude={"offers", "settings"}) for worker in running
        ],
        "alarms": all_alarms(host, running, thorough=True),
    }
