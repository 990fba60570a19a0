"""The state of the installation: its gallery, thresholds, workers and cameras."""

from typing import Any

from doorpost.actions.alarms import all_alarms
from doorpost.installation import Installation
from doorpost.redis.connection import without_password
from events.consumer_groups import group_lags_s
from events.schema import STREAM
from stream.worker.status import workers


def scene_thresholds(host: Installation) -> list[dict[str, Any]]:
    """Each scene's threshold at the largest site. A pack without a calibration has none."""
    curve = host.active_manifest().calibration
    largest = max(host.store.count_templates().values(), default=0)
    return [
        {
            "name": name,
            "threshold": round(scene.threshold_for(curve, largest), 3),
            "extrapolated": scene.extrapolated(curve, largest),
        }
        for name, scene in host.settings.all_scenes().items()
        if curve
    ]


def gather(host: Installation) -> dict[str, Any]:
    """What `doorpost status` shows."""
    head, running = host.store.head(), workers(host.redis)
    return {
        "redis_url": without_password(host.redis_url),
        "embedded": host.embedded is not None,
        "data_dir": str(host.settings.data_dir),
        "model": host.active_manifest().model_id,
        "candidate": head.candidate.model_id if head and head.candidate else None,
        "previous": head.previous.model_id if head and head.previous else None,
        "people": host.store.count_people(),
        "templates": host.store.count_templates(),
        "events": host.redis.xlen(STREAM),
        "group_lags_s": group_lags_s(host.redis),
        "scenes": scene_thresholds(host),
        "workers": [
            worker.model_dump(mode="json", exclude={"offers", "settings"}) for worker in running
        ],
        "alarms": all_alarms(host, running, thorough=True),
    }
